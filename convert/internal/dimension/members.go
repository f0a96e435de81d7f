package dimension

import (
	"math"
	"slices"
	"sync"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/lookup"
)

// members remembers which member each key in the published facts stands for.
//
// Nearly always the extract says the same, and then a mark on its row is all that memory holds.
// Every other key has an entry. A key that factkey issued needs neither: the ledger says whose it
// is, and it counts as used unless an entry says otherwise.
type members struct {
	dimension  *Dimension
	surrogates *lookup.Surrogates
	files      []txlog.File // newest first
	// mustRewrite says that no file still holds, so the batch writes all the members afresh.
	mustRewrite bool
	// isLost says that the files could not be read.
	isLost bool
	// hasLost says that the extract is past `max_lost`, which a repair then accepts.
	hasLost bool

	// These are by row of the extract.
	used    bitmap
	changed bitmap // since its file was written
	// filed holds, for each of the files, the rows whose key it is the newest to have, and has as the extract does.
	filed []bitmap
	// inEntry holds the rows whose key is remembered otherwise than the extract has it.
	inEntry   bitmap
	periods   []period
	versionOf func() []int32 // see versionsByRow
	// outdated holds the rows whose facts have times that other versions have since taken.
	outdated map[int32]bool

	mu      sync.Mutex // guards the entries while facts are scanned
	entries []entry
	codes   codeList
	keys    *formats.Column
	// The first entries have ascending integer keys, as all do if they come from a sorted extract. byKey has the others.
	ascending int
	byKey     map[lookup.Surrogate]int
	former    func() formerKeys
	// hasUnusedEntries spares loads a lookup for every inferred key.
	hasUnusedEntries bool
}

// noSource is the source of an entry that says only what the ledger does, so that merging files need not write it.
const noSource = math.MaxInt32

// state is what a file says of a key.
type state uint8

const (
	// present keys are in the extract, under the same code.
	present state = iota
	// absent keys were there once.
	absent
	// issued keys were made by factkey, and have not been seen in the extract.
	issued
	// unused keys are no longer in any fact.
	unused
)

// entry is a remembered key that has no agreeing row in the extract. Its code and key are in the same row of members.codes and keys.
type entry struct {
	state  state
	isUsed bool
	row    int32 // of the extract, with that key; else negative
	source int32 // one more than its file's place in files; 0 if it is new
	// isChanged says that its file no longer holds, and isSettled that a row of the extract has taken its place.
	isChanged, isSettled bool
	// isMoved says that the facts with this key are due for another.
	isMoved bool
	lostIn  int32
	history keyHistory
}

// keyHistory is what is remembered of a key in a dimension with versions.
type keyHistory struct {
	start       int64
	first, last int64  // the times that facts have; first is the greater if none is known
	others      uint64 // see otherVersions
	isOutdated  bool
}

var noHistory = keyHistory{start: lookup.Always, first: lookup.Forever, last: lookup.Always}

func newMembers(d *Dimension) *members {
	rows := d.Extract.Rows()
	m := &members{
		dimension: d, surrogates: d.Index.Surrogates(flow.Parallel(d.threads)),
		used: newBitmap(rows), changed: newBitmap(rows), inEntry: newBitmap(rows), outdated: map[int32]bool{},
		codes: d.newCodeList(), keys: &formats.Column{Type: d.Schema.Unknown.Type}, byKey: map[lookup.Surrogate]int{},
	}
	m.former = sync.OnceValue(m.findFormerKeys)
	if d.Index.HasHistory() {
		m.periods = formats.Allocate[period](rows)
		formats.Touch(m.periods, flow.Parallel(d.threads))
		m.versionOf = sync.OnceValue(m.versionsByRow)
	}
	return m
}

// hasOwnKeys reports whether the dimension has keys that could come to mean another member. One
// whose key is its code, such as a calendar, has none.
func (d *Dimension) hasOwnKeys() bool {
	return d.Schema.Surrogate >= 0 && (len(d.Schema.Key) > 1 || d.Schema.NaturalPart() < 0)
}

// reserve makes room for the first n entries.
func (m *members) reserve(n int) {
	m.entries = formats.Allocate[entry](n)[:0]
	for _, column := range append(slices.Clone(m.codes), m.keys) {
		column.Reserve(n)
	}
}

// addEntry remembers a key, unless there is an entry for it already.
func (m *members) addEntry(code []*formats.Column, keys *formats.Column, row int, e entry) *entry {
	key := lookup.SurrogateAt(keys, row)
	n := len(m.entries)
	if m.ascending == n && !m.keys.Type.InBytes() && (n == 0 || m.keys.Ints[n-1] < key.Int) {
		m.ascending++
	} else if at, found := m.placeOf(key); found {
		return &m.entries[at]
	} else {
		m.byKey[key] = n
	}
	m.codes.add(code, row)
	m.keys.AppendRow(keys, row)
	m.entries = append(m.entries, e)
	m.hasUnusedEntries = m.hasUnusedEntries || !e.isUsed
	return &m.entries[len(m.entries)-1]
}

func (m *members) placeOf(key lookup.Surrogate) (at int, found bool) {
	if at, found = m.byKey[key]; found {
		return at, true
	}
	return slices.BinarySearch(m.keys.Ints[:m.ascending], key.Int)
}

// entryOf returns the entry that says whose a key is, or -1.
func (m *members) entryOf(key lookup.Surrogate) int {
	at, found := m.placeOf(key)
	if !found || m.entries[at].isSettled {
		return -1
	}
	return at
}

// rowOf returns the row of the extract that has one key, or a negative match.
func (m *members) rowOf(keys *formats.Column, row int) int32 {
	return m.surrogates.FindOne(keys, row)
}

// isAbsent reports whether an entry is a member that facts use, which the extract had and no longer has under that key.
func (e *entry) isAbsent() bool { return e.state == absent && e.isUsed && !e.isSettled && !e.isMoved }

// absentCodes returns the folded codes of those. The members may be nil.
func (m *members) absentCodes() map[string]bool {
	codes := map[string]bool{}
	for at := 0; m != nil && at < len(m.entries); at++ {
		if m.entries[at].isAbsent() {
			codes[m.dimension.fold(m.codes, at)] = true
		}
	}
	return codes
}

func (m *members) hasMoved(keys *formats.Column, row int) bool {
	at := m.entryOf(lookup.SurrogateAt(keys, row))
	return at >= 0 && m.entries[at].isMoved
}

// isUnused reports whether no fact has an issued key any more. The members may be nil.
func (m *members) isUnused(keys *formats.Column, row int) bool {
	if m == nil || !m.hasUnusedEntries {
		return false
	}
	at := m.entryOf(lookup.SurrogateAt(keys, row))
	return at >= 0 && !m.entries[at].isUsed
}
