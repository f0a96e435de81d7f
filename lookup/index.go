package lookup

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// MaxRows is the most rows that an extract may have.
const MaxRows = 1 << 30

// Extract is the part of a dimension that lookups use. No column has a Dict.
type Extract struct {
	Key       []*formats.Column
	Surrogate *formats.Column // nil if the dimension has none
	From, To  *formats.Column // timestamps in microseconds; either or both may be nil
	Zone      *value.Zone     // the one whose days count, if those are in UTC
	Bands     *Bands          // if not nil, From and To hold its positions instead
	Taken     []*formats.Column
	Excluded  []bool // the rows that may not match; empty if there are none
}

// HasHistory reports whether the members have versions.
func (e *Extract) HasHistory() bool { return e.From != nil || e.To != nil }

// Pick says which of two members with one key wins.
type Pick int

// The picks.
const (
	PickNone Pick = iota // it is a Conflict
	PickLowest
	PickHighest
	PickLatest // the version that starts last, and then the highest key
)

// Options say how to build an Index.
type Options struct {
	Rules Rules
	Pick  Pick
	// Issued, if not nil, tells the placeholders of inferred members from real ones.
	Issued *Ledger
	// Parallel defaults to Serial.
	Parallel Parallel
	// Words returns zeroed memory for a table; by default from the heap.
	Words func(n int) ([]uint32, error)
}

func (o *Options) fillDefaults() {
	if o.Parallel == nil {
		o.Parallel = Serial
	}
	if o.Words == nil {
		o.Words = func(n int) ([]uint32, error) {
			words := formats.Allocate[uint32](n)
			formats.Touch(words, o.Parallel)
			return words, nil
		}
	}
}

// LayoutVersion changes whenever a Layout built by an earlier release would give wrong answers.
const LayoutVersion = 4

// Layout is all that Build works out. Its slices hold no pointers, so they can be kept in a file.
type Layout struct {
	Slots
	History
	// Lowest and Highest bound the integer surrogate keys of all rows, and zero.
	LowestKey, HighestKey int64
	// Ascending is set if each row's surrogate key is an integer above that of the row before, and Consecutive if by one.
	Ascending, Consecutive bool
	// SharesKeys is set if two rows that may match have one surrogate key.
	SharesKeys bool
	Duplicates int64 // rows that lost to Options.Pick
	Reversed   int64 // versions that end before they start
}

// Index finds the members of a dimension. It does not change, so goroutines can share it.
type Index struct {
	Extract
	Layout
	table table
	// bySurrogate is the table that Build checked the surrogate keys with, if it serves Surrogates too.
	bySurrogate *table
}

// Problem is a way in which an extract breaks the rules.
type Problem int

// The problems.
const (
	DuplicateKey Problem = iota
	OverlappingVersions
	NullSurrogate
	SharedSurrogate
)

// Conflict is the first row of an extract that breaks the rules, with the earlier row that it clashes with.
type Conflict struct {
	Problem      Problem
	Row, Earlier int
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("rows %d and %d of the extract conflict", c.Earlier+1, c.Row+1)
}

// builder carries the work of Build.
type builder struct {
	*Index
	options  Options
	isOnHeap bool
	comparer comparer
	conflict *Conflict
	issued   map[Surrogate]bool // filled when it is first needed
	// These bound the issued keys, if they are integers.
	lowestIssued, highestIssued int64
}

// Build checks an extract and indexes it. A broken rule is returned as a *Conflict.
func Build(extract Extract, o Options) (*Index, error) {
	err := extract.check()
	if err == nil && o.Issued != nil && extract.Surrogate != nil {
		err = o.Issued.checkExtract(&extract)
	}
	if err != nil {
		return nil, err
	}
	isOnHeap := o.Words == nil
	o.fillDefaults()
	b := builder{Index: &Index{Extract: extract}, options: o, isOnHeap: isOnHeap, comparer: comparer{rules: o.Rules}}
	if err := b.checkSurrogates(); err != nil {
		return nil, err
	}
	t, repeats, err := newTable(extract.Key, o.Rules, extract.Excluded, &o)
	if err != nil {
		return nil, err
	}
	b.table, b.Slots = *t, t.Slots
	if extract.HasHistory() {
		b.buildHistory(repeats)
	} else {
		eachGroup(repeats, b.pickMember)
	}
	if b.conflict != nil {
		return nil, b.conflict
	}
	return b.Index, nil
}

// Restore returns the index that Build gave for this extract and these rules.
func Restore(extract Extract, rules Rules, layout Layout) (*Index, error) {
	if err := extract.check(); err != nil {
		return nil, err
	}
	return &Index{Extract: extract, Layout: layout, table: table{Slots: layout.Slots, rules: rules, key: extract.Key}}, nil
}

// Rules returns the rules by which the index compares keys.
func (x *Index) Rules() Rules { return x.table.rules }

// IsBlank reports whether a row of the extract has a blank key.
func (x *Index) IsBlank(row int32) bool { return x.HasBlanks && x.Rules().IsBlank(x.Key, int(row)) }

// Match finds the member for each key. The parts have the types of the extract's key. With
// history, when says at what time. Columns that do not fit are an error, and make every match Invalid.
func (x *Index) Match(key []*formats.Column, when When, m *Matches) error {
	if err := x.Check(key, when); err != nil {
		return m.refuse(rowsOf(key...), err)
	}
	x.table.probe(key, m)
	if x.HasHistory() {
		x.resolve(m, when)
	}
	return nil
}

// HasSurrogate reports whether any row of the extract has this surrogate key.
func (x *Index) HasSurrogate(key *formats.Column) bool {
	if !holds(key, 0, x.Surrogate) || !key.Type.InBytes() && (key.Int(0) < x.LowestKey || key.Int(0) > x.HighestKey) {
		return false
	}
	for row := range x.Surrogate.Len {
		if x.Surrogate.SameValue(row, key, 0) {
			return true
		}
	}
	return false
}

// report keeps the conflict that comes first in the extract.
func (b *builder) report(problem Problem, one, other int32) {
	found := Conflict{problem, int(max(one, other)), int(min(one, other))}
	if b.conflict == nil || found.Row < b.conflict.Row {
		b.conflict = &found
	}
}

// eachGroup calls visit with the rows of each repeated key, in order.
func eachGroup(repeats []repeat, visit func(rows []int32)) {
	slices.SortFunc(repeats, func(a, b repeat) int { return cmp.Compare(a.leader, b.leader) })
	var rows []int32
	for i, r := range repeats {
		rows = append(rows, r.row)
		if i+1 == len(repeats) || repeats[i+1].leader != r.leader {
			rows = append(rows, r.leader)
			slices.Sort(rows)
			visit(rows)
			rows = rows[:0]
		}
	}
}

func (b *builder) checkSurrogates() error {
	keys := b.Surrogate
	if keys == nil {
		return nil
	}
	for row, null := range keys.Nulls {
		if null && !marked(b.Excluded, row) {
			b.report(NullSurrogate, int32(row), int32(row))
			break
		}
	}
	ascending := !keys.Type.InBytes() && isAscending(keys.Ints, b.options.Parallel)
	switch {
	case keys.Type.InBytes() || keys.Len == 0:
	case ascending:
		b.LowestKey, b.HighestKey = min(0, keys.Ints[0]), max(0, keys.Ints[keys.Len-1])
	default:
		lowest, highest := intRange(keys, b.options.Parallel)
		b.LowestKey, b.HighestKey = min(0, lowest), max(0, highest)
	}
	b.Ascending = ascending && len(keys.Nulls) == 0
	b.Consecutive = b.Ascending && keys.Len > 0 && keys.Ints[keys.Len-1]-keys.Ints[0] == int64(keys.Len-1)
	if ascending || len(b.Key) == 1 && b.Key[0] == keys {
		b.SharesKeys = !ascending
		return nil
	}
	t, repeats, err := newTable([]*formats.Column{keys}, exact, b.Excluded, &b.options)
	b.SharesKeys = len(repeats) > 0
	if b.isOnHeap && !b.SharesKeys && len(b.Excluded) == 0 {
		b.bySurrogate = t
	}
	eachGroup(repeats, func(rows []int32) {
		for _, row := range rows[1:] {
			if !b.options.Rules.Same(b.Key, int(rows[0]), b.Key, int(row)) {
				b.report(SharedSurrogate, rows[0], row)
				return
			}
		}
	})
	return err
}

// pickMember settles which of the rows with one key is the member.
func (b *builder) pickMember(rows []int32) {
	if slices.ContainsFunc(rows, func(row int32) bool { return !b.isPlaceholder(row) }) {
		rows = slices.DeleteFunc(rows, b.isPlaceholder)
	} else {
		rows = b.firstIssued(rows)
	}
	winner := slices.MinFunc(rows, b.preference)
	for _, row := range rows {
		if b.alike(winner, row) {
			continue
		}
		b.Duplicates++
		if b.options.Pick == PickNone {
			b.report(DuplicateKey, winner, row)
		}
	}
	b.table.lead(&b.comparer, winner)
}

// firstIssued narrows placeholders that newer key rules have made one member to those with the key that the ledger gives it.
func (b *builder) firstIssued(rows []int32) []int32 {
	ledger := b.options.Issued
	m := Missing{Row: rows[0], hash: b.comparer.hashKey(b.Key, int(rows[0])), Start: Always}
	member := ledger.Find(b.Key, m)
	isOther := func(row int32) bool { return !ledger.Surrogate.SameValue(member, b.Surrogate, int(row)) }
	if member < 0 || !slices.ContainsFunc(rows, func(row int32) bool { return !isOther(row) }) {
		return rows
	}
	return slices.DeleteFunc(rows, isOther)
}

// isPlaceholder goes by the key alone, since the warehouse may have corrected the natural key. CheckAgainst judges that.
func (b *builder) isPlaceholder(row int32) bool {
	ledger := b.options.Issued
	if ledger == nil || b.Surrogate == nil {
		return false
	}
	if b.issued == nil {
		b.issued = make(map[Surrogate]bool, ledger.Len())
		b.lowestIssued, b.highestIssued = ledger.Range()
		for member := range ledger.Len() {
			b.issued[SurrogateAt(ledger.Surrogate, member)] = true
		}
	}
	if keys := b.Surrogate; !keys.Type.InBytes() && (keys.Ints[row] < b.lowestIssued || keys.Ints[row] > b.highestIssued) {
		return false
	}
	return b.issued[SurrogateAt(b.Surrogate, int(row))]
}

// alike reports whether no lookup could tell two rows with one key apart.
func (b *builder) alike(one, other int32) bool {
	differs := func(c *formats.Column) bool {
		// Opaque values cannot be compared, so they count as different.
		return c.Type.Kind == formats.Opaque || !c.SameValue(int(one), c, int(other))
	}
	return one == other || (b.Surrogate == nil || !differs(b.Surrogate)) && !slices.ContainsFunc(b.Taken, differs)
}

// preference orders rows with one key, the winner first.
func (b *builder) preference(one, other int32) int {
	order := 0
	switch keys := b.Surrogate; {
	case b.options.Pick == PickNone || keys == nil:
	case keys.Type.InBytes():
		order = bytes.Compare(keys.Bytes(int(one)), keys.Bytes(int(other)))
	case keys.Type.Kind == formats.Uint64:
		order = cmp.Compare(uint64(keys.Ints[one]), uint64(keys.Ints[other]))
	default:
		order = cmp.Compare(keys.Ints[one], keys.Ints[other])
	}
	switch b.options.Pick {
	case PickHighest:
		order = -order
	case PickLatest:
		order = cmp.Or(cmp.Compare(b.StartOf(other), b.StartOf(one)), -order)
	}
	return cmp.Or(order, cmp.Compare(one, other))
}
