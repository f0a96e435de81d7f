package dimension

import (
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Owners tells whose some published keys are, and keeps its memory from one call to the next. The zero value is ready.
type Owners struct {
	// Keys are those that Find was given, in the dimension's type. Codes is NULL where the owner is not known.
	Keys  *formats.Column
	Codes []*formats.Column
	// Rows gives each key's row of the extract, if that is still its owner's; else a negative match.
	Rows []int32
	// Moved marks the keys that no longer serve their owners.
	Moved []bool

	cast    formats.Column
	codes   []formats.Column
	matches lookup.Matches
}

// castKeys returns published keys in the dimension's type, with NULL for those that it cannot hold.
func (d *Dimension) castKeys(scratch, keys *formats.Column) *formats.Column {
	if keys.Type == d.Schema.Unknown.Type {
		return keys
	}
	value.CastKey(scratch, keys, d.Schema.Unknown.Type, value.Settings{}, nil)
	return scratch
}

// Find fills the owners for some keys. Goroutines can call it at once, each with its own.
func (o *Owners) Find(d *Dimension, keys *formats.Column) {
	o.Keys = d.castKeys(&o.cast, keys)
	o.Moved = formats.Resize(o.Moved, keys.Len)
	clear(o.Moved)
	m := d.members
	if m == nil {
		o.Codes = []*formats.Column{o.Keys}
		o.Rows = fault.Must(d.Index.Members(o.Codes, &o.matches))
		return
	}
	if o.codes == nil {
		o.codes = make([]formats.Column, len(d.Index.Key))
	}
	o.Rows = fault.Must(m.surrogates.Find(o.Keys, &o.matches))
	o.Codes = o.Codes[:0]
	for i, part := range d.Index.Key {
		o.codes[i].Reset(part.Type)
		o.codes[i].AppendRows(part, o.Rows)
		o.Codes = append(o.Codes, &o.codes[i])
	}
	for i, row := range o.Rows {
		if o.Keys.IsNull(i) || row >= 0 && !m.inEntry.has(row) {
			continue
		}
		known, at, isMoved := d.ownerOf(lookup.SurrogateAt(o.Keys, i))
		if at < 0 {
			continue
		}
		o.Moved[i] = isMoved
		if isMoved {
			o.Rows[i] = lookup.NotFound
		}
		for p, part := range o.Codes {
			part.Set(i, known[p], at)
		}
	}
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

// ownerOf returns where the code of a key lies, if an entry or the ledger has it; else a row of -1.
func (d *Dimension) ownerOf(key lookup.Surrogate) (codes []*formats.Column, row int, isMoved bool) {
	m := d.members
	if at := m.entryOf(key); at >= 0 && (m.entries[at].isMoved || m.entries[at].state == absent) {
		return m.codes, at, m.entries[at].isMoved
	}
	shared := d.Issuer.registry
	if member, isIssued := shared.earlierByKey()[key]; isIssued && !d.Issuer.IsLoadedBack(member) {
		return shared.earlierCodes, member, false
	}
	return nil, -1, false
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
