package lookup

import (
	"cmp"
	"math"
	"slices"
	"unsafe"

	"github.com/factkey/factkey/formats"
)

// The open ends of a version.
const (
	Always  = math.MinInt64
	Forever = math.MaxInt64
)

// Version is the time, From <= t < To in microseconds, in which a row of the extract serves its key.
type Version struct {
	From, To    int64
	Row, Leader int32
}

// History lists the versions of every key.
type History struct {
	// The versions of the key led by row r are Versions[Starts[r]:Starts[r+1]], in order and disjoint.
	Starts   []uint32  `json:"-"`
	Versions []Version `json:"-"`
	// Instants cover nothing, but can serve as an inclusive end: versions that end as they start,
	// and the ends of those that overlap. They are ordered by leader and time.
	Instants []Version `json:"-"`
}

// When says at what time each key is looked up.
type When struct {
	Times     *formats.Column // dates, timestamps in microseconds, or the positions of Bands; nil to use Now
	Now       int64
	Inclusive bool // a version that ends at the time serves where none covers it
}

func (h *History) versionsOf(leader int32) []Version {
	return h.Versions[h.Starts[leader]:h.Starts[leader+1]]
}

// resolve turns leaders into the rows that serve at the times.
func (x *Index) resolve(m *Matches, when When) {
	formats.PrefetchFor(x.Starts, len(m.Rows))
	isCached := formats.PrefetchFor(x.Versions, len(m.Rows))
	for from := 0; from < len(m.Rows); from += blockRows {
		block := m.Rows[from:min(from+blockRows, len(m.Rows))]
		times, at, left := m.times[:len(block)], m.places[:len(block)], m.words[:len(block)]
		when.fill(times, from)
		if when.Times != nil && len(when.Times.Nulls) > 0 {
			for i, isNull := range when.Times.Nulls[from:][:len(block)] {
				if isNull && block[i] >= 0 {
					block[i] = NoVersion
				}
			}
		}
		longest := x.findVersions(block, at, left)
		if longest > fewVersions {
			guesses := m.guesses[:len(block)]
			interpolate(x.Versions, times, at, left, guesses)
			formats.Prefetch(x.Versions, guesses, int(unsafe.Sizeof(Version{})))
			longest = tryGuesses(x.Versions, times, at, left, guesses)
		} else if !isCached {
			formats.Prefetch(x.Versions, at, min(int(longest), 3)*int(unsafe.Sizeof(Version{})))
		}
		for ; longest > 1; longest -= longest / 2 {
			narrow(x.Versions, times, at, left)
		}
		for i := 0; i < len(block); i++ {
			i += takeCovering(x.Versions, block[i:], times[i:], at[i:])
			if i < len(block) {
				block[i] = x.uncovered(block[i], times[i], when)
			}
		}
	}
}

// findVersions gives the first of each leader's versions and their number, and returns the greatest number.
//
//go:noinline
func (h *History) findVersions(leaders []int32, at, left []uint32) (longest uint32) {
	starts := h.Starts
	at, left = at[:len(leaders)], left[:len(leaders)]
	for i, leader := range leaders {
		sign := leader >> 31
		first, end := starts[leader&^sign], starts[(leader+1)&^sign]
		at[i], left[i] = first, end-first
		longest = max(longest, end-first)
	}
	return longest
}

// Among more than fewVersions, a search starts from a guess. Long histories are mostly of daily or monthly values.
const fewVersions = 8

// interpolate guesses the version of each time as if they were evenly spaced. The first may have no start, so it does not count.
//
//go:noinline
func interpolate(versions []Version, times []int64, at, left, guesses []uint32) {
	at, left, guesses = at[:len(times)], left[:len(times)], guesses[:len(times)]
	for i, t := range times {
		guesses[i] = at[i]
		if left[i] < 3 {
			continue
		}
		second, last := versions[at[i]+1].From, versions[at[i]+left[i]-1].From
		if t >= second {
			share := float64(uint64(min(t, last)-second)) * float64(left[i]-2) / float64(uint64(last-second)|1)
			guesses[i] += 1 + min(uint32(share+0x1p-20), left[i]-2)
		}
	}
}

// tryGuesses cuts each range down to its guess, or else to one side of it, and returns the longest that is left.
//
//go:noinline
func tryGuesses(versions []Version, times []int64, at, left, guesses []uint32) (longest uint32) {
	at, left, guesses = at[:len(times)], left[:len(times)], guesses[:len(times)]
	for i, t := range times {
		if left[i] == 0 {
			continue
		}
		switch guess := guesses[i]; {
		case t < versions[guess].From:
			left[i] = max(guess-at[i], 1)
		case t < versions[guess].To:
			at[i], left[i] = guess, 1
		default:
			at[i], left[i] = guess, at[i]+left[i]-guess
		}
		longest = max(longest, left[i])
	}
	return longest
}

// narrow halves each range of left versions from at, towards the last that starts by its time or
// else the first. The binary searches advance together, so that their cache misses overlap, and do
// not branch on the times, which a processor could not predict.
//
//go:noinline
func narrow(versions []Version, times []int64, at, left []uint32) {
	at, left = at[:len(times)], left[:len(times)]
	for i, t := range times {
		half := left[i] / 2
		left[i] -= half
		if middle := uint(at[i] + half); middle < uint(len(versions)) {
			at[i] += half & -uint32(formats.Bit(versions[middle].From <= t))
		}
	}
}

// takeCovering replaces leaders by the rows of their versions. It stops at one whose version does
// not cover its time, and returns how many it passed.
//
//go:noinline
func takeCovering(versions []Version, leaders []int32, times []int64, at []uint32) int {
	times, at = times[:len(leaders)], at[:len(leaders)]
	for i, leader := range leaders {
		if leader < 0 {
			continue
		}
		if uint(at[i]) >= uint(len(versions)) {
			return i
		}
		v := &versions[at[i]]
		if v.Leader != leader || times[i] < v.From || times[i] >= v.To {
			return i
		}
		leaders[i] = v.Row
	}
	return len(leaders)
}

// At returns the time of one row in microseconds, unless it is NULL or the column holds no times.
func (w When) At(row int) (t int64, isTime bool) {
	switch {
	case w.Times == nil:
		return w.Now, true
	case !w.holdsTimes(row, 1) || w.Times.IsNull(row):
		return 0, false
	case w.Times.Type.Kind == formats.Date:
		return w.Times.Int(row) * formats.MicrosPerDay, true
	}
	return w.Times.Int(row), true
}

// Fill gives the times of some rows, from one on, in microseconds.
func (w When) Fill(times []int64, from int) error {
	if w.Times != nil && !w.holdsTimes(from, len(times)) {
		return refusal("When.Times has %d rows of type %s, and lacks %d times from row %d", w.Times.Len, w.Times.Type, len(times), from)
	}
	w.fill(times, from)
	return nil
}

func (w When) fill(times []int64, from int) {
	if w.Times == nil {
		for i := range times {
			times[i] = w.Now
		}
		return
	}
	scale := int64(1)
	if w.Times.Type.Kind == formats.Date {
		scale = formats.MicrosPerDay
	}
	if dict := w.Times.Dict; dict != nil {
		for i, code := range w.Times.Codes[from:][:len(times)] {
			times[i] = dict.Ints[code] * scale
		}
		return
	}
	for i, t := range w.Times.Ints[from:][:len(times)] {
		times[i] = t * scale
	}
}

// uncovered gives the match of a known key at a time that none of its versions covers.
func (x *Index) uncovered(leader int32, t int64, when When) int32 {
	h := &x.History
	ends := []int64{t, x.midnight(t, 0)}
	if x.Bands != nil {
		ends = ends[:1] // numbers have no days
	} else if row, found := x.endedInSameSecond(leader, t); found {
		return row
	}
	if when.Inclusive {
		for _, end := range ends {
			if i, found := slices.BinarySearchFunc(h.Instants, Version{Leader: leader, To: end}, byLeaderAndEnd); found {
				return h.Instants[i].Row
			}
			versions := h.versionsOf(leader)
			i, found := slices.BinarySearchFunc(versions, Version{Leader: leader, To: end}, byLeaderAndEnd)
			// A stretch that a preferred version cut short does not end where its row does.
			if found && (x.To == nil || timeOr(x.To, versions[i].Row, Forever) == end) {
				return versions[i].Row
			}
		}
	}
	if end := h.lastEnd(leader); when.Times == nil && end != Always && end <= t {
		return Ended
	}
	return NoVersion
}

func byLeaderAndEnd(a, b Version) int {
	return cmp.Or(cmp.Compare(a.Leader, b.Leader), cmp.Compare(a.To, b.To))
}

// lastEnd returns the end of a key's last version, or Always if it has none.
func (h *History) lastEnd(leader int32) int64 {
	end := int64(Always)
	if versions := h.versionsOf(leader); len(versions) > 0 {
		end = versions[len(versions)-1].To
	}
	next, _ := slices.BinarySearchFunc(h.Instants, Version{Leader: leader + 1, To: Always}, byLeaderAndEnd)
	if next > 0 && h.Instants[next-1].Leader == leader {
		end = max(end, h.Instants[next-1].To)
	}
	return end
}

// Era returns the latest moment up to t at which a lookup of some key changes its answer. Two
// times in one era give the same matches.
func (h *History) Era(t int64) int64 {
	era := int64(Always)
	for _, versions := range [][]Version{h.Versions, h.Instants} {
		for _, v := range versions {
			for _, edge := range [...]int64{v.From, v.To, min(v.To, t) + 1, min(v.To, t) + formats.MicrosPerDay} {
				if edge <= t {
					era = max(era, edge)
				}
			}
		}
	}
	return era
}

// VersionsOf returns the versions of one key in order of time, or nil if it has none.
func (x *Index) VersionsOf(key []*formats.Column, row int) []Version {
	leader := x.MemberOf(key, row)
	if leader < 0 || !x.HasHistory() {
		return nil
	}
	versions := slices.Clone(x.versionsOf(leader))
	i, _ := slices.BinarySearchFunc(x.Instants, Version{Leader: leader, To: Always}, byLeaderAndEnd)
	for ; i < len(x.Instants) && x.Instants[i].Leader == leader; i++ {
		if row := x.Instants[i].Row; timeOr(x.From, row, Always) == x.Instants[i].To {
			versions = append(versions, x.Instants[i])
		}
	}
	slices.SortFunc(versions, byTime)
	return versions
}

func byTime(a, b Version) int {
	if a.From != b.From {
		return cmp.Compare(a.From, b.From)
	}
	return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.Row, b.Row))
}
