package lookup_test

import (
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

const halfDay = formats.MicrosPerDay / 2

type version struct{ from, to int64 }

// plainMatch is the rule of docs/matching.md for one key whose surrogate keys rise with the rows,
// when the lowest wins. It does not say which of several versions that end at t serves.
func plainMatch(versions []version, t int64, inclusive bool) (covering int, ending map[int32]bool) {
	ending = map[int32]bool{}
	for row, v := range versions {
		if v.from <= t && t < v.to {
			return row, nil
		}
		wholeDay := v.to%formats.MicrosPerDay == 0 && v.to <= t && t < v.to+formats.MicrosPerDay
		if inclusive && v.from <= v.to && (v.to == t || wholeDay) {
			ending[int32(row)] = true
		}
	}
	return -1, ending
}

func TestVersionsAgreeWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		extract := lookup.Extract{Key: []*formats.Column{texts()}, Surrogate: ints(formats.Int64), From: ints(formats.Timestamp), To: ints(formats.Timestamp)}
		edge := func(c *formats.Column, open int64) int64 {
			if rapid.IntRange(0, 5).Draw(t, "open") == 5 {
				c.AppendNulls(1)
				return open
			}
			c.AppendInt(rapid.Int64Range(-6, 6).Draw(t, "time") * halfDay)
			return c.Ints[c.Len-1]
		}
		var versions []version
		overlap := false
		for row := range rapid.IntRange(1, 7).Draw(t, "versions") {
			extract.Key[0].AppendString("k")
			extract.Surrogate.AppendInt(int64(row))
			v := version{edge(extract.From, lookup.Always), edge(extract.To, lookup.Forever)}
			for _, other := range versions {
				overlap = overlap || max(v.from, other.from) < min(v.to, other.to)
			}
			versions = append(versions, v)
		}
		if _, err := lookup.Build(extract, lookup.Options{}); (err != nil) != overlap {
			t.Fatalf("overlap is %t, but Build gave %v", overlap, err)
		}
		index, err := lookup.Build(extract, lookup.Options{Pick: lookup.PickLowest})
		if err != nil {
			t.Fatal(err)
		}
		inclusive := rapid.Bool().Draw(t, "inclusive")
		var m lookup.Matches
		for step := int64(-15); step <= 17; step++ {
			for _, at := range []int64{step * halfDay / 2, step*halfDay/2 - 1} {
				fault.Assert(index.Match([]*formats.Column{texts("K")}, lookup.When{Times: ints(formats.Timestamp, at), Inclusive: inclusive}, &m))
				covering, ending := plainMatch(versions, at, inclusive)
				got := m.Rows[0]
				if covering >= 0 && got != int32(covering) || len(ending) > 0 && !ending[got] || covering < 0 && len(ending) == 0 && got != lookup.NoVersion {
					t.Fatalf("at %d got %d, want %d or one of %v", at, got, covering, ending)
				}
				// Within an era the answer stands still.
				fault.Assert(index.Match([]*formats.Column{texts("K")}, lookup.When{Times: ints(formats.Timestamp, index.Era(at)), Inclusive: inclusive}, &m))
				if m.Rows[0] != got {
					t.Fatalf("at %d got %d, but %d at the start of its era", at, got, m.Rows[0])
				}
			}
		}
	})
}

func TestLongHistoriesAgreeWithAScan(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 2))
		extract := lookup.Extract{Key: []*formats.Column{ints(formats.Int64)}, Surrogate: ints(formats.Int64), From: ints(formats.Timestamp), To: ints(formats.Timestamp)}
		// The versions are evenly spaced, nearly so, or far from it.
		unevenness := []int64{1, 3, 1000}[seed%3]
		keys, times := ints(formats.Int64, -1), ints(formats.Timestamp, 0)
		for key := range int64(8) {
			from := -random.Int64N(50) * halfDay
			for v := range random.IntN(40) {
				next := from + (2+random.Int64N(unevenness))*halfDay
				extract.Key[0].AppendInt(key)
				extract.Surrogate.AppendInt(int64(extract.Surrogate.Len))
				extract.From.AppendInt(from)
				extract.To.AppendInt(next - random.Int64N(2)*halfDay)
				if v == 0 && key%2 == 0 {
					extract.From.SetNull(extract.From.Len - 1)
				}
				for _, at := range []int64{from - 1, from, next - 1, next} {
					keys.AppendInt(key)
					times.AppendInt(at)
				}
				from = next
			}
		}
		var m lookup.Matches
		fault.Assert(fault.Must(lookup.Build(extract, lookup.Options{})).Match([]*formats.Column{keys}, lookup.When{Times: times}, &m))
		for i, got := range m.Rows {
			want, at := -1, times.Ints[i]
			for row, key := range extract.Key[0].Ints {
				if key == keys.Ints[i] && (extract.From.IsNull(row) || extract.From.Ints[row] <= at) && at < extract.To.Ints[row] {
					want = row
				}
			}
			if max(int(got), -1) != want {
				t.Fatalf("seed %d: key %d at %d has row %d, not %d", seed, keys.Ints[i], at, want, got)
			}
		}
	}
}

func TestOneSidedHistories(t *testing.T) {
	const day = formats.MicrosPerDay
	edges := ints(formats.Timestamp, 20*day, 10*day)
	for name, c := range map[string]struct {
		from, to *formats.Column
		want     [3]int32 // on days 5, 15 and 25
	}{
		"valid_from": {from: edges, want: [3]int32{lookup.NoVersion, 1, 0}},
		"valid_to":   {to: edges, want: [3]int32{1, 0, lookup.Ended}},
	} {
		index, err := lookup.Build(lookup.Extract{Key: []*formats.Column{texts("k", "k")}, Surrogate: ints(formats.Int64, 1, 2), From: c.from, To: c.to}, lookup.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var m lookup.Matches
		for i, want := range c.want {
			fault.Assert(index.Match([]*formats.Column{texts("k")}, lookup.When{Now: int64(5+10*i) * day}, &m))
			if m.Rows[0] != want {
				t.Errorf("%s on day %d: got %d, want %d", name, 5+10*i, m.Rows[0], want)
			}
		}
	}
}
