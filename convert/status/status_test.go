package status

import (
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestCommonKeysOutlastManyRareOnes(t *testing.T) {
	m := &misses{keys: map[missingKey]sightings{}, limit: 100}
	for n := range 10_000 {
		m.add([]byte("shop"), []byte(strconv.Itoa(n)), 1)
		if n%10 == 0 {
			m.add([]byte("shop"), []byte("common"), 2)
		}
		if len(m.keys) > m.limit {
			t.Fatalf("%d keys are kept", len(m.keys))
		}
	}
	rows := m.grid().Rows
	if want := []string{"shop", `"common"`, "1,000", "2"}; !slices.Equal(rows[1], want) || rows[0][2] != "rows, at least" {
		t.Errorf("got %q, want %q as a lower bound", rows[:2], want)
	}
}

func TestBacklogByAge(t *testing.T) {
	s := &Status{Time: time.Date(2025, 3, 10, 0, 0, 0, 0, time.UTC)}
	counts := map[time.Time]int64{}
	for days, count := range map[int]int64{-1: 1, 0: 2, 1: 10, 6: 20, 7: 100, 29: 200, 30: 1000} {
		counts[s.Time.AddDate(0, 0, -days)] = count
	}
	g := ageGrid("fact")
	g.addBacklog("sales", new(s.backlog(counts)))
	if want := []string{"sales", "3", "30", "300", "1,000"}; !slices.Equal(g.Rows[1], want) {
		t.Errorf("got %q, want %q", g.Rows[1], want)
	}
}

func TestChartStaysInItsPlot(t *testing.T) {
	for _, matched := range []int64{0, 49_999, 99_000, 99_999, 100_000} {
		c := &chart{Points: []point{{Batch: 3, Matched: 1, Keys: 1}, {Batch: 9, Matched: matched, Keys: 100_000}}}
		c.place()
		if p := c.Latest(); p.X != plotRight || p.Y < plotTop || p.Y > plotBottom || (p.Rate() == "100%") != (matched == p.Keys) {
			t.Errorf("%s is at %v, %v", p, p.X, p.Y)
		}
	}
}
