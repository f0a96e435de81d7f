package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/s2"
)

func expandsAsTheLibraryDoes(t *testing.T, block []byte) {
	t.Helper()
	size, err := snappy.DecodedLen(block)
	if err != nil || size > 1<<20 {
		return
	}
	want, wantErr := snappy.Decode(nil, block)
	const beyond = "untouched"
	memory := append(make([]byte, size), beyond...)
	err = expandSnappy(memory[:size], block)
	if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(memory[:size], want) || string(memory[size:]) != beyond {
		t.Fatalf("got error %v, want %v, or other bytes, for %.99x", err, wantErr, block)
	}
}

// repetitive returns bytes with repeats of every length, near and far.
func repetitive(r *rand.Rand, size int) (text []byte) {
	for len(text) < size {
		for range 1 + r.IntN(1<<r.IntN(8)) {
			text = append(text, byte(r.Uint32()))
		}
		offset := 1 + r.IntN(min(len(text), 1<<r.IntN(18)))
		for range r.IntN(1 << r.IntN(9)) {
			text = append(text, text[len(text)-offset])
		}
	}
	return text
}

func TestSnappyExpandsAsTheLibraryDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for trial := range 3000 {
		encode := []func(dst, src []byte) []byte{snappy.Encode, s2.EncodeSnappyBetter}[trial%2]
		block := encode(nil, repetitive(r, 1<<r.IntN(18)))
		expandsAsTheLibraryDoes(t, block)
		block[r.IntN(len(block))] = byte(r.Uint32() >> r.IntN(32))
		expandsAsTheLibraryDoes(t, block)
		expandsAsTheLibraryDoes(t, block[:r.IntN(len(block))])
	}
}

func FuzzExpandSnappy(f *testing.F) {
	f.Add(snappy.Encode(nil, repetitive(rand.New(rand.NewPCG(1, 1)), 2000)))
	f.Fuzz(expandsAsTheLibraryDoes)
}
