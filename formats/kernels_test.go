package formats

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// withAndWithoutAssembly runs some trials each way.
func withAndWithoutAssembly(trials int, trial func(r *rand.Rand)) {
	defer func(was bool) { UseAssembly = was }(UseAssembly)
	for _, UseAssembly = range []bool{UseAssembly, false} {
		r := rand.New(rand.NewPCG(1, 1))
		for range trials {
			trial(r)
		}
	}
}

func TestIntRangeIsTheLeastAndGreatest(t *testing.T) {
	withAndWithoutAssembly(1000, func(r *rand.Rand) {
		values, shift := make([]int64, 1+r.IntN(100)), r.IntN(64)
		for i := range values {
			values[i] = int64(r.Uint64()) >> shift
		}
		if low, high := IntRange(values); low != slices.Min(values) || high != slices.Max(values) {
			t.Fatalf("got %d and %d for %v", low, high, values)
		}
	})
}

func TestPackCopiesEachValueOnceAndNothingBeyondItsMemory(t *testing.T) {
	withAndWithoutAssembly(1000, func(r *rand.Rand) {
		src := make([]byte, 1+r.IntN(400))
		for i := range src {
			src[i] = byte(1 + r.IntN(255))
		}
		spans, want := make([]Span, r.IntN(50)), []byte("before")
		for i := range spans {
			start := r.IntN(len(src))
			spans[i] = Span{uint32(start), uint32(min(len(src), start+r.IntN(45)))}
			want = append(want, src[start:spans[i].End]...)
		}
		given, room := slices.Clone(spans), 6+r.IntN(600)
		memory := append([]byte("before"), make([]byte, room+64)...)
		got := Pack(memory[:6:room], src, spans)
		if !slices.Equal(got, want) || slices.Max(memory[room:]) != 0 {
			t.Fatalf("got %x, want %x", got, want)
		}
		for i, span := range spans {
			if !slices.Equal(got[span.Start:span.End], src[given[i].Start:given[i].End]) {
				t.Fatalf("value %d has the span %v", i, span)
			}
		}
	})
}

func TestTruesAndNegativesAreFoundInOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		flags, oneIn := make([]bool, r.IntN(70)), 1+r.IntN(30)
		var want []int32
		signs := make([]int32, len(flags))
		for i := range flags {
			flags[i] = r.IntN(oneIn) == 0
			if flags[i] {
				want, signs[i] = append(want, int32(i)), -1-r.Int32()
			}
		}
		if got := AppendTrue[int32](nil, flags); !slices.Equal(got, want) || AnyTrue(flags) != (len(want) > 0) {
			t.Fatalf("got %v, want %v", got, want)
		}
		if got := AppendNegative(nil, signs); !slices.Equal(got, want) {
			t.Fatalf("got the negative places %v, want %v", got, want)
		}
	}
}
