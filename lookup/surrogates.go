package lookup

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/factkey/factkey/formats"
)

// Surrogates finds the row of an extract that has a surrogate key. Where several have it, that is
// the first which may match. It does not change, so goroutines can share it.
type Surrogates struct {
	index *Index
	// table is built when it is first needed. Keys that come in order find ascending ones without it.
	table func() *table
	// ranks serves instead for ascending keys with small gaps, and stays in the cache.
	ranks func() []rank
}

// Surrogates returns an index of the extract's surrogate keys. parallel may be nil.
func (x *Index) Surrogates(parallel Parallel) *Surrogates {
	return &Surrogates{index: x, ranks: sync.OnceValue(func() []rank { return ranksOf(x.Surrogate.Ints) }), table: sync.OnceValue(func() *table {
		if x.bySurrogate != nil {
			return x.bySurrogate
		}
		options := Options{Parallel: parallel}
		options.fillDefaults()
		t, repeats, _ := newTable([]*formats.Column{x.Surrogate}, exact, nil, &options) // memory from the heap cannot fail
		eachGroup(repeats, func(rows []int32) {
			first := slices.IndexFunc(rows, func(row int32) bool { return !x.IsExcluded(row) })
			t.lead(&comparer{rules: exact}, rows[max(first, 0)])
		})
		return t
	})}
}

// NewSurrogates returns an index of some keys that are no extract's. The column has no Dict, and must not change.
func NewSurrogates(keys *formats.Column, parallel Parallel) *Surrogates {
	x := &Index{Extract: Extract{Surrogate: keys}}
	x.Ascending = !keys.Type.InBytes() && len(keys.Nulls) == 0 && isAscending(keys.Ints, parallel)
	return x.Surrogates(parallel)
}

// Find returns the row of each key, or a negative match. The keys have the type of the extract's.
func (s *Surrogates) Find(keys *formats.Column, m *Matches) ([]int32, error) {
	x := s.index
	if err := x.checkSurrogateKeys(keys); err != nil {
		err = m.refuse(rowsOf(keys), err)
		return m.Rows, err
	}
	m.Rows = formats.Resize(m.Rows, keys.Len)
	if x.Ascending {
		keys = keys.Flat(&m.flat)
	}
	switch {
	case x.Consecutive:
		findConsecutive(x.Surrogate.Ints, keys.Ints[:keys.Len], m.Rows)
	case x.Ascending && slices.IsSorted(keys.Ints):
		findSorted(x.Surrogate.Ints, keys.Ints[:keys.Len], m.Rows)
	case x.Ascending && hasSmallGaps(x.Surrogate.Ints):
		findRanked(s.ranks(), x.Surrogate.Ints[0], keys.Ints[:keys.Len], m.Rows)
	default:
		s.table().probe([]*formats.Column{keys}, m)
	}
	for row, isNull := range keys.Nulls {
		if isNull {
			m.Rows[row] = Blank
		}
	}
	return m.Rows, nil
}

func findConsecutive(all, keys []int64, rows []int32) {
	first := all[0]
	for i, key := range keys {
		rows[i] = NotFound
		if offset := uint64(key - first); offset < uint64(len(all)) {
			rows[i] = int32(offset)
		}
	}
}

// rank says which of 64 consecutive numbers are keys, and how many keys are lower.
type rank struct {
	present uint64
	lower   int32
}

// hasSmallGaps reports whether the ranks of some ascending keys take no more memory than their table would.
func hasSmallGaps(all []int64) bool {
	return len(all) > 0 && uint64(all[len(all)-1]-all[0]) < 32*uint64(len(all))
}

func ranksOf(all []int64) []rank {
	ranks := make([]rank, uint64(all[len(all)-1]-all[0])/64+1)
	for row, key := range slices.Backward(all) {
		offset := uint64(key - all[0])
		ranks[offset/64] = rank{ranks[offset/64].present | 1<<(offset%64), int32(row)}
	}
	return ranks
}

func findRanked(ranks []rank, first int64, keys []int64, rows []int32) {
	rows = rows[:len(keys)]
	for i, key := range keys {
		rows[i] = NotFound
		if offset := uint64(key - first); offset/64 < uint64(len(ranks)) {
			r := ranks[offset/64]
			upTo := r.present << (63 - offset%64)
			// A key that is absent gives NotFound, which is all ones.
			rows[i] = (r.lower + int32(bits.OnesCount64(upTo)) - 1) | int32(upTo>>63-1)
		}
	}
}

// findSorted merges two ascending lists. The next key is usually a few steps on.
func findSorted(all, keys []int64, rows []int32) {
	const fewSteps = 32
	at := 0
	for i, key := range keys {
		if at+fewSteps < len(all) && all[at+fewSteps] < key {
			ahead, _ := slices.BinarySearch(all[at:], key)
			at += ahead
		}
		for at < len(all) && all[at] < key {
			at++
		}
		rows[i] = NotFound
		if at < len(all) && all[at] == key {
			rows[i] = int32(at)
		}
	}
}

// FindOne is Find for one key that is not NULL.
func (s *Surrogates) FindOne(keys *formats.Column, row int) int32 {
	if !holds(keys, row, s.index.Surrogate) {
		return Invalid
	}
	if !s.index.Ascending {
		return s.table().leaderOf(&comparer{rules: exact}, []*formats.Column{keys}, row)
	}
	if at, found := slices.BinarySearch(s.index.Surrogate.Ints, keys.Int(row)); found {
		return int32(at)
	}
	return NotFound
}

// IsExcluded reports whether a row of the extract may not match.
func (e *Extract) IsExcluded(row int32) bool { return marked(e.Excluded, int(row)) }

// Members returns the MemberOf of each key.
func (x *Index) Members(key []*formats.Column, m *Matches) ([]int32, error) {
	if err := checkKey(key, x.Key); err != nil {
		err = m.refuse(rowsOf(key...), err)
		return m.Rows, err
	}
	x.table.probe(key, m)
	return m.Rows, nil
}

// Same reports whether two natural keys are one key. Two blank ones are, and two of unlike types are not.
func (r Rules) Same(a []*formats.Column, aRow int, b []*formats.Column, bRow int) bool {
	if !holdsKey(a, aRow, b) || !holdsKey(b, bRow, a) {
		return false
	}
	aBlank, bBlank := r.IsBlank(a, aRow), r.IsBlank(b, bRow)
	if aBlank || bBlank {
		return aBlank && bBlank
	}
	same, _ := (&comparer{rules: r}).sameKey(a, aRow, b, bRow)
	return same
}
