package csv

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/factkey/factkey/formats"
)

func TestKernelsAgreeWithTheirTwins(t *testing.T) {
	for seed := range 2000 {
		random := seeded(seed)
		alphabet := []byte(pick(random, "\",\r\n", "\",\n\xacxxxxxxxx", ",", "\n", "\"", "\",    x", "\","+strings.Repeat(" ", 90), "\"\",,\r\nabcdefghijklmnopqrstuvwxyz\x00\x01#-"))
		chunks := random.IntN(9)
		data := make([]byte, 3+chunks*chunkBytes)
		for i := range data {
			data[i] = pick(random, alphabet...)
		}
		data[2] = '\n'
		got, want := make([]marks, chunks), make([]marks, chunks)
		gotState, wantState, half := atRecordStart(), atRecordStart(), chunks/2
		classify(got[:half], data, 3, syntax{delimiter: []byte(",")}, &gotState)
		classify(got[half:], data, 3+half*chunkBytes, syntax{delimiter: []byte(",")}, &gotState)
		classifyPlain(want, data, 3, syntax{delimiter: []byte(",")}, &wantState)
		wantState.inLeadingSpaces, gotState.inLeadingSpaces = 0, 0
		if !slices.Equal(got, want) || gotState != wantState {
			t.Fatalf("seed %d: marks differ for %q", seed, data)
		}

		positions := func(kernel func(ends, records []uint32, chunks []marks, base uint32) int) []uint32 {
			ends, records := make([]uint32, len(data)+flattenSlack), make([]uint32, len(data)+flattenSlack)
			count := kernel(ends, records, want, uint32(seed))
			return append(ends[:countFields(want, chunks*chunkBytes)], records[:count]...)
		}
		if !slices.Equal(positions(flatten), positions(flattenPlain)) {
			t.Fatalf("seed %d: positions differ for %q", seed, data)
		}
	}
}

func TestGatheringAgreesWithItsTwin(t *testing.T) {
	hadAssembly := formats.UseAssembly
	defer func() { formats.UseAssembly = hadAssembly }()
	for seed := range 300 {
		random := seeded(seed)
		b, data := block{ends: []uint32{1<<32 - 1}}, []byte{}
		p := &plan{names: []string{"a", "b"}, syntax: syntax{delimiter: []byte(pick(random, ",", "||"))}}
		for row := range 1 + random.IntN(50) {
			data = append(data, pick(random, "", "NULL", "NULLS", `"NULL"`, `\N`, `\NN`, "N", "\x00", "\x00\x00", `""`, `"a"`, "text")...)
			data = append(data, p.syntax.delimiter...)
			b.rows, b.ends = append(b.rows, uint32(row)), append(b.ends, uint32(len(data)-1))
		}
		fields := b.column(append(data, make([]byte, chunkBytes)...), 0, p)
		gather := func(useAssembly bool) ([]formats.Span, []bool) {
			formats.UseAssembly = useAssembly
			spans, nulls := make([]formats.Span, len(b.rows)), make([]bool, len(b.rows))
			fields.gatherText(spans, nulls)
			return spans, nulls
		}
		gotSpans, gotNulls := gather(hadAssembly)
		if wantSpans, wantNulls := gather(false); !slices.Equal(gotSpans, wantSpans) || !slices.Equal(gotNulls, wantNulls) {
			t.Fatalf("seed %d: the fields of %q differ", seed, data)
		}
	}
}

func TestIndexEscape(t *testing.T) {
	for seed := range 2000 {
		random := seeded(seed)
		var text []byte
		for range random.IntN(120) {
			text = append(text, pick(random, "x", "N", `\N`)...)
		}
		want := -1
		if seed%4 > 0 {
			want, text = len(text), append(text, pick(random, `\`, `\\N`, `\n`+strings.Repeat("x", 70))...)
		}
		if got, plain := indexEscape(text), indexEscapePlain(text); got != want || plain != want {
			t.Fatalf("%s: got %d and %d, want %d", text, got, plain, want)
		}
	}
}

func TestValidUTF8(t *testing.T) {
	edges := []byte{'a', 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff}
	n := len(edges)
	for _, at := range []int{0, 14, 29, 31, 61, 62, 63, 125, 126, 127} {
		text := bytes.Repeat([]byte{'a'}, 131)
		for i := range n * n * n * n {
			copy(text[at:], []byte{edges[i%n], edges[i/n%n], edges[i/n/n%n], edges[i/n/n/n]})
			if validUTF8(text) != utf8.Valid(text) {
				t.Fatalf("wrong about % x at %d", text[at:at+4], at)
			}
		}
	}
	text := bytes.Repeat([]byte{'a'}, chunkBytes)
	for pair := range 1 << 16 {
		for _, rest := range []string{"aa", "\x80a", "\x80\x80"} {
			copy(text[9:], append([]byte{byte(pair >> 8), byte(pair)}, rest...))
			if validUTF8(text) != utf8.Valid(text) {
				t.Fatalf("wrong about % x", text[9:13])
			}
		}
	}
}
