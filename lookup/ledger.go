package lookup

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// Scheme says how new keys are made.
type Scheme int

// The schemes.
const (
	Negative Scheme = iota // downward from firstNegative
	Next                   // upward from the highest key in use
	Hashed                 // from the folded natural key
	Natural                // a part of the natural key itself
)

const firstNegative = -1000

// ErrOverflow is returned when the surrogate's type cannot hold the next key.
var ErrOverflow = errors.New("no surrogate key is left")

// Counter bounds the integer keys in use, and zero. The ledgers of one table share one.
type Counter struct{ Lowest, Highest int64 }

// Use marks a key as in use.
func (c *Counter) Use(key int64) { c.Lowest, c.Highest = min(c.Lowest, key), max(c.Highest, key) }

// Numbering is how one dimension makes keys.
type Numbering struct {
	Scheme  Scheme
	Part    int // for Natural
	Counter *Counter
	// IsTaken, if it is set, rules out Hashed keys. The next one down then serves.
	IsTaken func(Surrogate) bool
}

// Ledger lists the keys that were issued for one dimension, each to one natural key. Members are
// numbered in the order of issue. One goroutine uses it at a time; others can use a Snapshot.
type Ledger struct {
	Key       []*formats.Column // as first seen, trimmed
	Surrogate *formats.Column
	// Starts is Always, or for a member that follows ended versions, their end.
	Starts []int64

	comparer  comparer
	slots     []uint64 // the high half of the hash, then member+1; snapshots share them
	hasStarts bool     // some start is not Always
}

// NewLedger returns an empty ledger.
func NewLedger(rules Rules, key []formats.Type, surrogate formats.Type) *Ledger {
	l := &Ledger{Surrogate: &formats.Column{Type: surrogate}, comparer: comparer{rules: rules}, slots: make([]uint64, 64)}
	for _, t := range key {
		l.Key = append(l.Key, &formats.Column{Type: t})
	}
	return l
}

// Snapshot returns the members so far. Goroutines can call its FindWith and Prefetch, and read its columns, while l gains more.
func (l *Ledger) Snapshot() *Ledger {
	snapshot := &Ledger{Surrogate: new(*l.Surrogate), Starts: l.Starts, comparer: comparer{rules: l.comparer.rules}, slots: l.slots, hasStarts: l.hasStarts}
	for _, part := range l.Key {
		snapshot.Key = append(snapshot.Key, new(*part))
	}
	return snapshot
}

// Len returns the number of members.
func (l *Ledger) Len() int { return len(l.Starts) }

// Missing is a key that the extract lacks, ready to be looked up in a ledger.
type Missing struct {
	Row   int32
	hash  uint64
	Start int64
}

// Missing describes one row of a probe whose match was NotFound or Ended. Unlike the ledger's
// methods it can run in parallel.
func (x *Index) Missing(key []*formats.Column, row int32, m *Matches) Missing {
	if !holdsKey(key, int(row), x.Key) || int(row) >= len(m.Rows) {
		return Missing{Row: row, hash: blankHash}
	}
	c := &m.hasher.comparer
	c.rules = x.table.rules
	missing := Missing{Row: row, hash: c.hashKey(key, int(row)), Start: Always}
	if m.Rows[row] == Ended {
		missing.Start = x.lastEnd(x.table.leaderOf(c, key, int(row)))
	}
	return missing
}

// Describe is Index.Missing for a key that does not come from a probe.
func (l *Ledger) Describe(key []*formats.Column, row int, start int64) Missing {
	if !holdsKey(key, row, l.Key) {
		return Missing{Row: int32(row), hash: blankHash}
	}
	return Missing{Row: int32(row), hash: l.comparer.hashKey(key, row), Start: start}
}

func (l *Ledger) home(hash uint64) int { return int(hash >> 32 * uint64(len(l.slots)) >> 32) }

// PrefetchKeys is the most keys that Prefetch takes.
const PrefetchKeys = 256

// Prefetch starts to load what finding these keys will need.
func (l *Ledger) Prefetch(keys []Missing) {
	var block [PrefetchKeys]uint32
	places := block[:len(keys)]
	for i, key := range keys {
		places[i] = uint32(l.home(key.hash))
	}
	for i, slot := range places {
		word := atomic.LoadUint64(&l.slots[slot])
		places[i] = (uint32(word) - 1) | -uint32(formats.Bit(word>>32 != keys[i].hash>>32)) // the likely member, if any
	}
	if l.hasStarts {
		formats.Prefetch(l.Starts, places, 1)
	}
	for _, column := range []*formats.Column{l.Surrogate, l.Key[0]} {
		formats.Prefetch(column.Ints, places, 1)
		formats.Prefetch(column.Spans, places, 1)
	}
	for i, member := range places {
		if spans := l.Key[0].Spans; int(member) < len(spans) {
			places[i] = spans[member].Start
		}
	}
	formats.Prefetch(l.Key[0].Data, places, formats.ShortText)
}

// search returns the first member with the key that accept takes, or -1.
func (l *Ledger) search(c *comparer, key []*formats.Column, row int, hash uint64, accept func(member int) bool) int {
	for slot := l.home(hash); ; slot = (slot + 1) & (len(l.slots) - 1) {
		word := atomic.LoadUint64(&l.slots[slot])
		if word == 0 {
			return -1
		}
		if member := int(uint32(word)) - 1; word>>32 == hash>>32 && member < l.Len() {
			if same, _ := c.sameKey(l.Key, member, key, row); same && accept(member) {
				return member
			}
		}
	}
}

// Find returns the member that a key was issued as, or -1.
func (l *Ledger) Find(key []*formats.Column, m Missing) int { return l.find(&l.comparer, key, m) }

// FindWith is Find in the caller's scratch memory. Goroutines can call it at once on a ledger that gains no member.
func (l *Ledger) FindWith(key []*formats.Column, m Missing, scratch *Matches) int {
	c := &scratch.hasher.comparer
	c.rules = l.comparer.rules
	return l.find(c, key, m)
}

func (l *Ledger) find(c *comparer, key []*formats.Column, m Missing) int {
	if m.hash == blankHash || !holdsKey(key, int(m.Row), l.Key) {
		return -1
	}
	return l.search(c, key, int(m.Row), m.hash, func(member int) bool { return !l.hasStarts && m.Start == Always || l.Starts[member] == m.Start })
}

// Issue makes a key for a natural key that Find does not know, and returns the new member.
func (l *Ledger) Issue(key []*formats.Column, m Missing, n Numbering) (int, error) {
	row, t := int(m.Row), l.Surrogate.Type
	if err := checkRow(key, row, l.Key); err != nil {
		return -1, err
	}
	if err := l.checkIssue(n); err != nil {
		return -1, err
	}
	var issued int64
	switch n.Scheme {
	case Natural:
		l.appendTrimmed(l.Surrogate, key[n.Part], row)
		return l.add(key, m), nil
	case Hashed:
		issued = l.hashed(key, m)
		for n.IsTaken != nil && n.IsTaken(surrogateOf(issued, t)) {
			issued--
		}
	case Next:
		if _, highest := value.IntRange(t); n.Counter.Highest >= highest {
			return 0, ErrOverflow
		}
		issued = n.Counter.Highest + 1
	case Negative:
		if lowest, _ := value.IntRange(t); n.Counter.Lowest <= lowest || firstNegative < lowest {
			return 0, ErrOverflow
		}
		issued = min(firstNegative, n.Counter.Lowest-1)
	}
	if t.InBytes() {
		l.Surrogate.AppendString(strconv.FormatInt(issued, 10))
	} else {
		l.Surrogate.AppendInt(issued)
		n.Counter.Use(issued)
	}
	return l.add(key, m), nil
}

// Restore adds a key that was issued earlier, and returns its member. If the rules have changed so
// that its natural key is now that of an earlier member, the earlier one goes on being found.
func (l *Ledger) Restore(key []*formats.Column, surrogate *formats.Column, row int, start int64) (int, error) {
	if err := checkRow(key, row, l.Key); err != nil {
		return -1, err
	}
	if !holds(surrogate, row, l.Surrogate) {
		return -1, refusal("the surrogate keys have no row %d of the ledger's type, %s", row, l.Surrogate.Type)
	}
	l.Surrogate.AppendRow(surrogate, row)
	m := l.Describe(key, row, start)
	if l.Find(key, m) >= 0 {
		m.hash = blankHash
	}
	return l.add(key, m), nil
}

func (l *Ledger) appendTrimmed(dst, src *formats.Column, row int) {
	if src.Type.Kind == formats.String && !src.IsNull(row) {
		dst.AppendBytes(l.comparer.rules.Trim(src.Bytes(row)))
	} else {
		dst.AppendRow(src, row)
	}
}

func (l *Ledger) add(key []*formats.Column, m Missing) int {
	for i, part := range key {
		l.appendTrimmed(l.Key[i], part, int(m.Row))
	}
	l.Starts = append(l.Starts, m.Start)
	l.hasStarts = l.hasStarts || m.Start != Always
	if 2*l.Len() > len(l.slots) {
		old := l.slots
		// Doubling everything now spares the many smaller copies that append would make.
		l.Starts = slices.Grow(l.Starts, l.Len())
		for _, column := range append([]*formats.Column{l.Surrogate}, l.Key...) {
			column.Ints, column.Spans = slices.Grow(column.Ints, len(column.Ints)), slices.Grow(column.Spans, len(column.Spans))
			column.Data = slices.Grow(column.Data, len(column.Data))
		}
		l.slots = formats.Allocate[uint64](2 * len(old))
		for _, word := range old {
			if word != 0 {
				*l.freeSlot(word) = word
			}
		}
	}
	if m.hash != blankHash {
		atomic.StoreUint64(l.freeSlot(m.hash), m.hash&^math.MaxUint32|uint64(l.Len()))
	}
	return l.Len() - 1
}

func (l *Ledger) freeSlot(hash uint64) *uint64 {
	slot := l.home(hash)
	for l.slots[slot] != 0 {
		slot = (slot + 1) & (len(l.slots) - 1)
	}
	return &l.slots[slot]
}

// hashed derives a key from the folded text of a natural key. Separate jobs and releases must
// agree on it, so it never changes: docs/state.md gives the recipe.
func (l *Ledger) hashed(key []*formats.Column, m Missing) int64 {
	l.comparer.left = l.comparer.rules.AppendMember(l.comparer.left[:0], key, int(m.Row), m.Start)
	return firstNegative - int64(xxh3.Hash(l.comparer.left)>>2)
}

// AppendMember appends bytes that are the same for all spellings of one inferred member, and for no other.
func (r Rules) AppendMember(dst []byte, key []*formats.Column, row int, start int64) []byte {
	var text [64]byte
	for _, part := range key {
		before := len(dst)
		dst = r.AppendFolded(dst, value.AppendText(text[:0], part, row))
		dst = binary.LittleEndian.AppendUint32(dst, uint32(len(dst)-before))
	}
	if start != Always {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(start))
	}
	return dst
}

// Range returns the lowest and highest integer key issued; the lowest is the greater if there is none.
func (l *Ledger) Range() (lowest, highest int64) { return intRange(l.Surrogate, Serial) }
