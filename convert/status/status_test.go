package status

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/summary"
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

func TestThousandsOfFilesTakeFewLines(t *testing.T) {
	record := &txlog.Record{Header: txlog.Header{Batch: 1}}
	var waiting []Waiting
	for n := range 5000 {
		name := strconv.Itoa(n) + ".csv"
		waiting = append(waiting, Waiting{File: name})
		record.Loads = append(record.Loads, &txlog.Load{
			ID: "00000001-" + strconv.Itoa(n), Batch: 1, Fact: "sales", Input: txlog.Input{Name: name}, Counts: summary.Counts{Written: 2, Rejected: int64(n / 4999)},
		})
	}
	changes := changesOf(&txlog.State{}, record)
	s := &Status{Batch: 1, Batches: []Batch{{Batch: 1, Changes: changes}}, Facts: []Fact{{SetAside: changes[0].FileList}}, Waiting: waiting}
	var text strings.Builder
	if err := s.Print(&text); err != nil {
		t.Fatal(err)
	}
	if want := "10,000  4999.csv, 0.csv, 1.csv and 4,997 more"; !strings.Contains(text.String(), want) || text.Len() > 2000 || len(changes[0].Named) != mostNamed {
		t.Errorf("want %q in a short text, got %.3000s", want, text.String())
	}
}

func TestRestoreAdvice(t *testing.T) {
	for marks, want := range map[string]string{
		"xx":             "go back to batch 1.",
		"x.":             "No earlier batch",
		"xxx..x.xx":      "batches 1 to 2, 5, 7 to 8.",
		".x.x.x.x.x.x.x": "batches 1, …, 5, 7, 9, 11, 13.",
	} {
		var restorable []bool
		for _, mark := range marks {
			restorable = append(restorable, mark == 'x')
		}
		s := &Status{Batch: len(marks), Restorable: rangesOf(restorable)}
		if got := s.restoreAdvice(); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", marks, got, want)
		}
	}
}

func TestOnlyAMessagesOwnBackticksMarkCode(t *testing.T) {
	for message, want := range map[string]string{
		"`a b` or `c: '\"'`, then \"d\"": "[a b] or [c: '\"'], then \"d\"",
		"the key \"x `y` z\"; use `a`":   "the key \"x `y` z\"; use [a]",
		"bad\n  | 1, `y`\n  fix: `a`":    "bad\n  | 1, `y`\n  fix: [a]",
		"o`b`c.csv: use `a`":             "o`b`c.csv: use [a]",
		"a lone ` stays":                 "a lone ` stays",
	} {
		var got strings.Builder
		for _, s := range spansOf(message) {
			if s.IsCode {
				s.Text = "[" + s.Text + "]"
			}
			got.WriteString(s.Text)
		}
		if got.String() != want {
			t.Errorf("got %q, want %q", got.String(), want)
		}
	}
}
