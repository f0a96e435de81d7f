package parquet

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/factkey/factkey/formats"
)

func TestCodesUnpackAsTheyWerePacked(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 9))
	for range 3000 {
		width, codes := uint(1+r.IntN(31)), make([]int32, 1+r.IntN(300))
		for i := range codes {
			codes[i] = int32(r.Uint32N(1 << width))
		}
		wide := make([]int64, len(codes)) // which no kernel takes
		for i, code := range codes {
			wide[i] = int64(code)
		}
		if !slices.Equal(pack(nil, codes, width), pack(nil, wide, width)) {
			t.Fatalf("%d codes of %d bits are packed in two ways", len(codes), width)
		}
		first := r.IntN(len(codes)) &^ (7 * r.IntN(2))
		got := make([]int32, r.IntN(len(codes)-first+1))
		unpack(got, slices.Clip(pack(nil, codes, width)), first, width)
		if !slices.Equal(got, codes[first:][:len(got)]) {
			t.Fatalf("%d codes of %d bits from %d on differ", len(got), width, first)
		}
	}
}

func TestSkippingTextsEndsBehindTheLast(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 1))
	for range 500 {
		var page []byte
		n, oneIn := r.IntN(2000), 1+r.IntN(20)
		for range n {
			length := 5 + r.IntN(9)*formats.Bit(r.IntN(oneIn) == 0)
			page = append(binary.LittleEndian.AppendUint32(page, uint32(length)), make([]byte, length)...)
		}
		if rest, err := skipBytes(append(page, "rest"...), n, 0); err != nil || string(rest) != "rest" {
			t.Fatalf("%d values leave %d bytes: %v", n, len(rest), err)
		}
		if _, err := skipBytes(page[:r.IntN(len(page)+1)], n+1, 0); err == nil {
			t.Fatalf("a page of at most %d values passes for one of %d", n, n+1)
		}
	}
}

func TestKeysAreCodedInTheOrderThatTheyOccur(t *testing.T) {
	defer func(was bool) { formats.UseAssembly = was }(formats.UseAssembly)
	hadAssembly, r := formats.UseAssembly, rand.New(rand.NewPCG(2, 2))
	for trial := range 200 {
		formats.UseAssembly = hadAssembly && trial%2 == 0
		texts, distinct := formats.Column{Type: formats.Of(formats.String)}, 1+r.IntN(3000)
		var want []int32
		codeOf := map[string]int32{}
		for range 1 + r.IntN(5000) {
			n := r.IntN(distinct)
			text := string(binary.AppendUvarint(make([]byte, n%23), uint64(n/23)))
			if _, isKnown := codeOf[text]; !isKnown {
				codeOf[text] = int32(len(codeOf))
			}
			texts.AppendString(text)
			want = append(want, codeOf[text])
		}
		got := make([]int32, texts.Len)
		if !new(keyTable).code(got, &texts, true, r.IntN(100), texts.Len) || !slices.Equal(got, want) {
			t.Fatalf("trial %d: the codes differ", trial)
		}
	}
}
