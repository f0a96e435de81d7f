package dimension

import (
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Owners tells whose some published keys are, and keeps its memory from one call to the next. The zero value is ready.
type Owners struct {
	// Keys are those that Find was given, in the dimension's type.
	Keys *formats.Column
	// Rows gives each key's row of the extract, if that is still its owner's; else a negative match.
	Rows []int32
	// Moved marks the keys that no longer serve their owners.
	Moved []bool
	// Successors gives the owner's row of the extract, for a real key that was merely renumbered; else a negative match.
	Successors []int32

	dimension *Dimension
	entries   []int32           // by key, the entry that has its owner's code; else negative
	codes     []*formats.Column // empty until they are asked for

	cast, oddKeys       formats.Column
	odd                 []int32
	copies              []formats.Column
	matches, oddMatches lookup.Matches
}

// formerKeys are the entries as Owners needs them, close together: after a renumbering, every fact has one.
type formerKeys struct {
	index   *lookup.Surrogates
	entries []formerKey
}

type formerKey struct {
	successor        int32
	isOwned, isMoved bool
}

func (m *members) findFormerKeys() formerKeys {
	d := m.dimension
	former := formerKeys{lookup.NewSurrogates(new(*m.keys), flow.Parallel(d.threads)), make([]formerKey, len(m.entries))}
	for at, row := range fault.Must(d.Index.Members(m.codes, &lookup.Matches{})) {
		e := &m.entries[at]
		isRenumbered := e.isMoved && row >= 0 && !d.Index.HasHistory() && !d.HadPlaceholder(m.keys, at) && !m.keys.SameValue(at, d.Index.Surrogate, int(row))
		if !isRenumbered {
			row = lookup.NotFound
		}
		former.entries[at] = formerKey{row, !e.isSettled && (e.isMoved || e.state == absent), e.isMoved}
	}
	return former
}

// castKeys returns published keys in the dimension's type, with NULL for those that it cannot hold.
func (d *Dimension) castKeys(scratch, keys *formats.Column) *formats.Column {
	if keys.Type == d.Schema.Unknown.Type {
		return keys
	}
	value.CastKey(scratch, keys, d.Schema.Unknown.Type, value.Settings{}, nil)
	return scratch
}

// Find fills the owners for some keys. Goroutines can call it at once, each with its own, while no entry changes.
func (o *Owners) Find(d *Dimension, keys *formats.Column) {
	o.dimension, o.Keys, o.codes = d, d.castKeys(&o.cast, keys), o.codes[:0]
	o.Moved, o.Successors, o.entries = formats.Resize(o.Moved, keys.Len), notFound(o.Successors, keys.Len), notFound(o.entries, keys.Len)
	clear(o.Moved)
	m := d.members
	if m == nil {
		o.codes = append(o.codes, o.Keys)
		o.Rows = fault.Must(d.Index.Members(o.codes, &o.matches))
		return
	}
	o.Rows = fault.Must(m.surrogates.Find(o.Keys, &o.matches))
	if len(m.entries) == 0 {
		return
	}
	o.odd = m.inEntry.placesOf(o.Rows, o.odd)
	o.oddKeys.Gather(o.Keys, o.odd)
	former := m.former()
	entries := fault.Must(former.index.Find(&o.oddKeys, &o.oddMatches))
	formats.Prefetch(former.entries, entries, 1)
	for i, at := range entries {
		if at < 0 || !former.entries[at].isOwned {
			continue
		}
		row, key := o.odd[i], former.entries[at]
		o.entries[row], o.Moved[row], o.Successors[row] = at, key.isMoved, key.successor
		if key.isMoved {
			o.Rows[row] = lookup.NotFound
		}
	}
}

func notFound(rows []int32, n int) []int32 {
	rows = formats.Resize(rows, n)
	for i := range rows {
		rows[i] = lookup.NotFound
	}
	return rows
}

// Codes returns the owners' codes, with NULL where the owner is not known.
func (o *Owners) Codes() []*formats.Column {
	if len(o.codes) > 0 {
		return o.codes
	}
	key := o.dimension.Index.Key
	o.copies = formats.Resize(o.copies, len(key))
	for i, part := range key {
		o.copies[i].Reset(part.Type)
		o.copies[i].AppendRows(part, o.Rows)
		o.codes = append(o.codes, &o.copies[i])
	}
	for row := range o.Rows {
		if codes, at := o.formerCode(row); at >= 0 {
			for i, part := range o.codes {
				part.Set(row, codes[i], at)
			}
		}
	}
	return o.codes
}

// Has reports whether the owner of a key has the code in that row of some others. It is quicker than Codes for a few rows.
func (o *Owners) Has(given []*formats.Column, row int) bool {
	x := o.dimension.Index
	if len(o.codes) > 0 {
		return x.Rules().Same(o.codes, row, given, row)
	}
	codes, at := o.formerCode(row)
	if at < 0 {
		codes, at = x.Key, int(o.Rows[row])
	}
	if at < 0 {
		return x.Rules().IsBlank(given, row)
	}
	return x.Rules().Same(codes, at, given, row)
}

// formerCode returns where the code of a key lies, if an entry or the ledger has it; else a row of -1.
func (o *Owners) formerCode(row int) (codes []*formats.Column, at int) {
	d := o.dimension
	if o.entries[row] >= 0 {
		return d.members.codes, int(o.entries[row])
	}
	if o.Keys.IsNull(row) || o.Rows[row] >= 0 && !d.members.inEntry.has(o.Rows[row]) {
		return nil, -1
	}
	shared := d.Issuer.registry
	if member, isIssued := shared.earlierByKey()[lookup.SurrogateAt(o.Keys, row)]; isIssued && !d.Issuer.IsLoadedBack(member) {
		return shared.earlierCodes, member
	}
	return nil, -1
}

// StartOf returns the start of the version that a key stood for, as far as that is known.
func (o *Owners) StartOf(d *Dimension, row int) int64 {
	if o.Rows[row] >= 0 {
		return d.Index.StartOf(o.Rows[row])
	}
	if d.members != nil {
		if at := d.members.entryOf(lookup.SurrogateAt(o.Keys, row)); at >= 0 {
			return d.members.entries[at].history.start
		}
	}
	return lookup.Always
}

// AddVersions notes, for each member that some keys of the extract stand for, the first row with one of them.
func (d *Dimension) AddVersions(byMember map[int32]int32, keys *formats.Column) {
	if d.members == nil {
		return
	}
	for _, row := range fault.Must(d.members.surrogates.Find(d.castKeys(&formats.Column{}, keys), &lookup.Matches{})) {
		if row < 0 || d.Index.IsExcluded(row) {
			continue
		}
		member := d.Index.MemberOf(d.Index.Key, int(row))
		if first, isKnown := byMember[member]; !isKnown || row < first {
			byMember[member] = row
		}
	}
}

// IsInferred reports whether factkey made a key up in an earlier batch, and has not given it up.
func (d *Dimension) IsInferred(keys *formats.Column, row int) bool {
	shared := d.Issuer.registry
	member, found := shared.earlierByKey()[lookup.SurrogateAt(keys, row)]
	return found && !shared.kept[member]
}

// HadPlaceholder reports whether a key had a placeholder before this batch.
func (d *Dimension) HadPlaceholder(keys *formats.Column, row int) bool {
	return d.Issuer.gave(keys, row) || d.droppedPlaceholders[lookup.SurrogateAt(keys, row)]
}

// WasCorrected reports whether a code has ever been corrected to another. Facts that have it may
// then be older than the member which has it now.
func (d *Dimension) WasCorrected(code []*formats.Column, row int) bool {
	if len(d.codes.corrected) == 0 {
		return false
	}
	_, found := d.codes.corrected[d.fold(code, row)]
	return found
}

// HasCorrections reports whether any code has.
func (d *Dimension) HasCorrections() bool { return len(d.codes.corrected) > 0 }

// Identity is what a member is known by when rows are compared: its row of the extract, or else its folded code.
type Identity struct {
	Row  int32
	Code string
}

// IdentityOf returns that of a code. One that `aliases` lists keeps its own, so that the rows of two merged members stay distinct.
func (d *Dimension) IdentityOf(code []*formats.Column, row int) Identity {
	code, row = d.resolveCorrected(code, row)
	if leader := d.Index.MemberOf(code, row); leader >= 0 && !d.IsAliased(code, row) {
		return Identity{Row: leader}
	}
	return Identity{Row: lookup.NotFound, Code: d.fold(code, row)}
}

func (d *Dimension) resolveCorrected(code []*formats.Column, row int) ([]*formats.Column, int) {
	if len(d.aliases.rows) == d.aliases.declared {
		return code, row
	}
	folded := d.fold(code, row)
	if at, isInForce := d.aliases.rows[folded]; isInForce && at >= d.aliases.declared {
		return d.codes.now, d.codes.corrected[folded]
	}
	return code, row
}

// Identities returns that of each key which is not itself the one that its member is known by.
func (d *Dimension) Identities() map[lookup.Surrogate]Identity {
	x, identities := d.Index, map[lookup.Surrogate]Identity{}
	add := func(key lookup.Surrogate, identity Identity) {
		if identity.Row >= 0 && lookup.SurrogateAt(x.Surrogate, int(identity.Row)) == key {
			delete(identities, key)
		} else {
			identities[key] = identity
		}
	}
	for key, leader := range x.OtherKeys() {
		add(key, d.IdentityOf(x.Key, int(leader)))
	}
	for at := range d.aliases.declared {
		if leader := x.MemberOf(d.aliases.from, at); leader >= 0 {
			add(lookup.SurrogateAt(x.Surrogate, int(leader)), d.IdentityOf(d.aliases.from, at))
		}
	}
	ledger := d.Ledger()
	for member := range ledger.Len() {
		if !d.Issuer.IsLoadedBack(member) {
			add(lookup.SurrogateAt(ledger.Surrogate, member), d.IdentityOf(ledger.Key, member))
		}
	}
	for at := 0; d.members != nil && at < len(d.members.entries); at++ {
		if m := d.members; m.entries[at].isAbsent() {
			add(lookup.SurrogateAt(m.keys, at), d.IdentityOf(m.codes, at))
		}
	}
	return identities
}
