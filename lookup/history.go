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

const versionBytes = int(unsafe.Sizeof(Version{}))

// History lists the versions of every key.
type History struct {
	Keys int
	// The versions of the key led by row r are Versions[Starts[r]:Starts[r+1]], in order and disjoint.
	Starts   []uint32  `json:"-"`
	Versions []Version `json:"-"`
	// Instants cover nothing, but can serve as an inclusive end: versions that end as they start,
	// and the ends of those that overlap. They are ordered by leader and time.
	Instants []Version `json:"-"`
}

// When says at what time each key is looked up.
type When struct {
	Times     *formats.Column // dates, or timestamps in microseconds; nil to use Now
	Now       int64
	Inclusive bool // a version that ends at the time serves where none covers it
}

func (h *History) versionsOf(leader int32) []Version {
	return h.Versions[h.Starts[leader]:h.Starts[leader+1]]
}

// resolve turns leaders into the rows that serve at the times.
func (x *Index) resolve(m *Matches, when When) {
	rows := m.Rows
	h, scale := &x.History, int64(1)
	if when.Times != nil && when.Times.Type.Kind == formats.Date {
		scale = formats.MicrosPerDay
	}
	starts, counts := &m.places, &m.words
	// Bring in a typical key's versions, or if it has many, the middle one, where the search begins.
	typical := len(h.Versions) / max(h.Keys, 1)
	reach, middle := min(max(typical, 1), 4)*versionBytes, h.Versions
	if typical > 4 {
		reach, middle = 1, h.Versions[typical/2:]
	}
	for from := 0; from < len(rows); from += blockRows {
		block := rows[from:min(from+blockRows, len(rows))]
		formats.Prefetch(h.Starts, block, 8)
		for i, leader := range block {
			at := max(leader, 0)
			starts[i], counts[i] = h.Starts[at], h.Starts[min(int(at)+1, len(h.Starts)-1)]-h.Starts[at]
		}
		formats.Prefetch(middle, starts[:len(block)], reach)
		for i, leader := range block {
			if leader < 0 {
				continue
			}
			t := when.Now
			if when.Times != nil {
				if when.Times.IsNull(from + i) {
					block[i] = NoVersion
					continue
				}
				t = when.Times.Int(from+i) * scale
			}
			if versions := h.Versions[starts[i]:][:counts[i]]; len(versions) > 0 {
				if v := &versions[lastStarted(versions, t)]; v.From <= t && t < v.To {
					block[i] = v.Row
					continue
				}
			}
			block[i] = x.uncovered(leader, t, when)
		}
	}
}

// lastStarted returns the last version that starts by t, or the first. It does not branch on the
// times, which a processor could not predict.
func lastStarted(versions []Version, t int64) int {
	at := 0
	for left := len(versions); left > 1; {
		half := left / 2
		// Halving both times keeps their difference from overflowing; the low bits settle a tie.
		from := versions[at+half].From
		later := (t>>1 - from>>1 - (from&^t)&1) >> 63
		at += half &^ int(later)
		left -= half
	}
	return at
}

// uncovered gives the match of a known key at a time that none of its versions covers.
func (x *Index) uncovered(leader int32, t int64, when When) int32 {
	h := &x.History
	if when.Inclusive {
		midnight := t - (t%formats.MicrosPerDay+formats.MicrosPerDay)%formats.MicrosPerDay
		for _, end := range []int64{t, midnight} {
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
