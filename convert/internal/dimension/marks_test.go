package dimension

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSetAllSetsJustItsRows(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 100 {
		size := 1 + r.IntN(100_000)
		marks, want := newBitmap(size), []int32{}
		for range 3 {
			rows := make([]int32, r.IntN(8000))
			for i := range rows {
				rows[i] = max(int32(r.IntN(size+size/10)-size/10), -1-int32(i%4))
			}
			marks.setAll(rows)
			want = append(want, slices.DeleteFunc(rows, func(row int32) bool { return row < 0 })...)
		}
		slices.Sort(want)
		if got := marks.rows(); !slices.Equal(got, slices.Compact(want)) {
			t.Fatalf("%d of %d bits are set, or the wrong ones", len(got), size)
		}
	}
}
