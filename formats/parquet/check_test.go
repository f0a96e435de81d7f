package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	reference "github.com/golang/snappy"
	"github.com/klauspost/compress/snappy"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// readStrictly has other decoders than ours read a file.
func readStrictly(data []byte) error {
	f, err := open(data)
	if err != nil {
		return err
	}
	for _, c := range f.groups[0].chunks {
		for _, p := range must(walkChunk(nil, &c, data[c.offset:c.offset+c.size])) {
			if codec, payload, _ := p.payload(); codec == compress.Codecs.Snappy {
				if _, err := snappy.DecodeStrict(nil, payload); err != nil {
					return err
				}
			}
		}
	}
	return guard("the copy", func() error {
		_, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
		return err
	})
}

func TestNoChangedByteIsCopiedIntoAPageThatCannotBeRead(t *testing.T) {
	random := rand.New(rand.NewPCG(14, 14))
	options := map[string]parquet.WriterProperty{
		"dictionary": parquet.WithDictionaryDefault(true), "plain": parquet.WithDictionaryDefault(false), "version 2": parquet.WithDataPageVersion(parquet.DataPageV2),
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		data := arrowFile(t, formats.Sequence(nil, 300), options[name], parquet.WithCompression(compress.Codecs.Snappy))
		refused := 0
		for range 1500 {
			broken, at := slices.Clone(data), random.IntN(len(data))
			broken[at] ^= byte(1 + random.IntN(255))
			f, err := open(broken)
			if err == nil {
				broken, _, err = rewrite(f, nil)
			}
			if err != nil {
				refused++
				if fault.From(err).Class != fault.Data {
					t.Errorf("%s, byte %d: %v is not a data fault", name, at, err)
				}
			} else if err := readStrictly(broken); err != nil {
				t.Errorf("%s, byte %d: %v", name, at, err)
			}
		}
		if refused == 0 || refused == 1500 {
			t.Errorf("%s: %d changes were refused", name, refused)
		}
	}
}

func TestAPageThatMiscountsIsNotCopied(t *testing.T) {
	data := arrowFile(t, formats.Sequence(nil, 300), parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithCompression(compress.Codecs.Snappy))
	// A header of version 2 has its 80 values, its NULLs and its 80 rows in a row.
	counts := regexp.MustCompile(`(?s)\x5c\x15.\x01\x15[^\x00]\x15`).FindIndex(data)
	for _, at := range []int{counts[1] - 2, counts[1] + 1} {
		broken := slices.Clone(data)
		broken[at] += 2
		copied, _, err := rewrite(must(open(broken)), nil)
		check(t, err)
		sameRows(t, copied, data)
	}
}

// agreeOnSnappy compares the walk of a block with a strict decoder.
func agreeOnSnappy(t *testing.T, block []byte) {
	size, header := binary.Uvarint(block)
	if header <= 0 || header > 5 || size > 1<<20 {
		return
	}
	want, err := snappy.DecodeStrict(nil, block)
	if snappyIsSound(block[header:], int(size)) != (err == nil) {
		t.Fatalf("%.99x: the decoder says %v", block, err)
	}
	if _, ours := decompress(nil, compress.Codecs.Snappy, block, int(size)); (ours == nil) != (err == nil) {
		t.Fatalf("%.99x: got %v, want %v", block, ours, err)
	}
	if err == nil {
		head := make([]byte, size*2/3)
		snappyHead(head, block[header:])
		if !bytes.HasPrefix(want, head) {
			t.Fatalf("%.99x starts with %.99x", block, head)
		}
	}
}

func TestTheSnappyWalkAgreesWithADecoder(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 15))
	for trial := range 60 {
		// Only a long block is walked in leaps.
		var text []byte
		for range random.IntN([]int{200, 60_000}[trial%2]) {
			number := random.Uint64() >> (trial + random.IntN(64-trial))
			if trial%4 < 2 {
				text = fmt.Append(text, number)
			} else {
				text = binary.LittleEndian.AppendUint64(text, number)
			}
		}
		block := reference.Encode(nil, text)
		if trial%3 == 0 {
			block = snappy.Encode(nil, text) // this encoder also copies from afar
		}
		agreeOnSnappy(t, block)
		for range 60 {
			broken := slices.Clone(block)
			broken[random.IntN(len(block))] = byte(random.IntN(2) * random.IntN(256))
			agreeOnSnappy(t, broken)
		}
	}
}

func FuzzSnappyWalk(f *testing.F) {
	f.Add(snappy.Encode(nil, bytes.Repeat([]byte("one, two, one, three"), 9)))
	f.Add(reference.Encode(nil, fmt.Append(nil, rand.New(rand.NewPCG(15, 16)).Perm(400))))
	f.Fuzz(agreeOnSnappy)
}

func TestPackedValuesAreBoundedAndCounted(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 16))
	for range 5000 {
		width, values := uint(1+random.IntN(32)), make([]int64, 1+random.IntN(130))
		for i := range values {
			values[i] = random.Int64N(1 << width)
		}
		packed, n := pack(nil, values, width), 1+random.IntN(len(values))
		highest := int(slices.Max(values[:n]))
		if packedBelow(packed, 0, n, width, highest) || !packedBelow(packed, 0, n, width, highest+1) {
			t.Fatalf("%v in %d bits", values[:n], width)
		}
		if first := random.IntN(n); width == 1 && countOnes(packed, first, n-first) != count(values[first:n], 1) {
			t.Fatalf("%v from %d", values[:n], first)
		}
	}
}

func BenchmarkSnappy(b *testing.B) {
	random := rand.New(rand.NewPCG(17, 17))
	var body []byte
	for range 1 << 17 {
		body = binary.LittleEndian.AppendUint64(body, random.Uint64N(100_000))
	}
	block := reference.Encode(nil, body)
	_, header := binary.Uvarint(block)
	for name, run := range map[string]func(){
		"walk":   func() { snappyIsSound(block[header:], len(body)) },
		"decode": func() { must(decompress(body[:0], compress.Codecs.Snappy, block, len(body))) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(block)))
			for b.Loop() {
				run()
			}
		})
	}
}
