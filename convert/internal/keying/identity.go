package keying

import (
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/unique"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// identityPart is one column of `unique`.
//
// A lookup's key stands for its member. A member of the extract is known by one of its keys, and
// any other by its code, so a row is recognised before any key is issued for it. A key does not
// tell the code of a row that is unknown or aliased, so the codes of those are stored beside it.
type identityPart struct {
	slot int
	step int // the lookup whose key it is, or -1
	// codes are the places of that lookup's inputs among the plan's identitySlots.
	codes []int
	// others gives the identity of each key that is not its member's own; it covers the first known members of the ledger.
	others map[lookup.Surrogate]dimension.Identity
	known  int
}

func (p *Plan) bindIdentity() error {
	for _, name := range p.Fact.Unique {
		slot, err := p.outputSlot(name, p.path("unique"))
		if err != nil {
			return err
		}
		p.identity = append(p.identity, identityPart{slot: slot, step: -1})
		p.identitySlots = append(p.identitySlots, slot)
	}
	for i := range p.identity {
		part := &p.identity[i]
		at := p.givenBy[part.slot]
		if at < 0 || p.steps[at].key != part.slot {
			continue
		}
		s := p.steps[at]
		if len(s.awaits) > 0 && s.settings.OnMissing == job.Infer {
			return p.job.Errorf(p.path("unique"), "%s may be inferred from another inferred key, so it cannot identify a fact", fault.Quote(p.Fact.Unique[i])).
				Fix("name the earlier lookup's key instead")
		}
		if s.dim.Schema.Bands || s.dim.Settings.IsKeyless() {
			return p.job.Errorf(p.path("unique"), "%s is the key of a band, which different rows share, so it cannot identify a fact", fault.Quote(p.Fact.Unique[i])).
				Fix("name the columns that its lookup reads instead")
		}
		part.step, part.others, part.known = at, s.dim.Identities(), s.dim.Ledger().Len()
		for _, input := range s.inputs {
			if !slices.Contains(p.identitySlots, input) {
				p.identitySlots = append(p.identitySlots, input)
			}
			part.codes = append(part.codes, slices.Index(p.identitySlots, input))
		}
	}
	return nil
}

// NoteIssuedKeys prepares the plan for Identities.Read of rows that use keys issued since it was
// made. Nothing else may use the plan or its dimensions meanwhile.
func (p *Plan) NoteIssuedKeys() {
	for i := range p.identity {
		part := &p.identity[i]
		if part.step < 0 {
			continue
		}
		d := p.steps[part.step].dim
		for ledger := d.Ledger(); part.known < ledger.Len(); part.known++ {
			part.others[lookup.SurrogateAt(ledger.Surrogate, part.known)] = d.IdentityOf(ledger.Key, part.known)
		}
	}
}

// IdentityFields returns the columns of `unique`, and then those that its lookups read.
func (p *Plan) IdentityFields() (fields []formats.Field) {
	for _, slot := range p.identitySlots {
		field := formats.Field{Name: p.slots[slot].Name, Type: p.slots[slot].Type}
		// A key may have the name of the dropped column that it was looked up by.
		for formats.IndexOfField(fields, field.Name) >= 0 {
			field.Name = "_" + field.Name
		}
		fields = append(fields, field)
	}
	return fields
}

func (p *Plan) identityNames() string {
	return strings.Join(formats.Names(p.IdentityFields()[:len(p.identity)]), ",")
}

// Identities turns the `unique` columns of some rows into identities. The zero value is ready.
type Identities struct {
	Batch   unique.Batch
	values  []*formats.Column // as in the output
	members []members         // by part
	columns []*formats.Column // what is compared
	// hasCode marks the rows whose codes are stored.
	hasCode []bool
	probe   dimension.Probe
}

// members is a key column in the form that is compared.
type members struct {
	keys    formats.Column // NULL for a key that stands for nobody; the unknown key for a member that is known by its code
	natural formats.Column // empty but for those
}

// Read takes the identities of rows that were written before, from a table with the plan's IdentityFields.
func (ids *Identities) Read(p *Plan, rows table.Rows, n int) error {
	if err := ids.load(p, rows.Column); err != nil {
		return err
	}
	for i, part := range p.identity {
		if part.step < 0 {
			continue
		}
		s, keys := p.steps[part.step], ids.values[i]
		var query dimension.Query
		for row := range n {
			isUnknown := keys.SameValue(row, s.dim.Schema.Unknown, 0)
			if keys.IsNull(row) || !isUnknown && !s.dim.HasAliases() && len(s.fallbacks) == 0 {
				continue
			}
			if query.Key == nil {
				if err := ids.castCodes(p, part, rows, &query); err != nil {
					return err
				}
			}
			if isUnknown || len(s.fallbacks) > 0 || s.dim.IsAliased(ids.probe.Given, row) {
				ids.members[i].setCode(s, row, query.Key, ids.probe.Given)
			}
		}
	}
	for row := range int32(n) {
		ids.Batch.Add(ids.columns, row)
	}
	return nil
}

func (ids *Identities) castCodes(p *Plan, part identityPart, rows table.Rows, query *dimension.Query) error {
	query.Settings = p.settings
	for _, at := range part.codes {
		column, err := rows.Column(at)
		if err != nil {
			return err
		}
		query.Key = append(query.Key, column)
	}
	ids.probe.Cast(p.steps[part.step].dim, *query)
	return nil
}

func (ids *Identities) load(p *Plan, column func(part int) (*formats.Column, error)) error {
	ids.Batch.Reset()
	ids.values, ids.columns = ids.values[:0], ids.columns[:0]
	if len(ids.members) < len(p.identity) {
		ids.members = make([]members, len(p.identity))
	}
	for i, part := range p.identity {
		values, err := column(i)
		if err != nil {
			return err
		}
		ids.values = append(ids.values, values)
		if part.step < 0 {
			ids.columns = append(ids.columns, values)
			continue
		}
		m := &ids.members[i]
		m.load(p.steps[part.step], part.others, values)
		ids.columns = append(ids.columns, &m.keys, &m.natural)
	}
	return nil
}

func (m *members) load(s *step, others map[lookup.Surrogate]dimension.Identity, keys *formats.Column) {
	m.keys.Reset(keys.Type)
	m.keys.Append(keys)
	m.natural.Reset(formats.Of(formats.Binary))
	m.natural.Len, m.natural.Spans = keys.Len, zeroed(m.natural.Spans, keys.Len)
	for row := range keys.Len {
		switch {
		case keys.IsNull(row):
		case s.dim.IsSpecial(&m.keys, row):
			m.keys.SetNull(row)
		case len(others) > 0:
			if identity, found := others[lookup.SurrogateAt(keys, row)]; found {
				m.set(s, row, identity)
			}
		}
	}
}

func (m *members) set(s *step, row int, identity dimension.Identity) {
	m.natural.Spans[row] = formats.Span{}
	if identity.Row >= 0 {
		m.keys.Set(row, s.dim.Index.Surrogate, int(identity.Row))
		return
	}
	m.keys.Set(row, s.dim.Schema.Unknown, 0)
	before := len(m.natural.Data)
	m.natural.Data = append(m.natural.Data, identity.Code...)
	m.natural.Spans[row] = formats.SpanFrom(before, m.natural.Data)
}

// setCode makes a row known by its code, as the fact gives it and in the dimension's types. A blank one stands for nobody.
func (m *members) setCode(s *step, row int, given, cast []*formats.Column) {
	rules := s.dim.Index.Rules()
	switch {
	case rules.IsBlank(given, row):
	case !rules.IsBlank(cast, row):
		m.set(s, row, s.dim.IdentityOf(cast, row))
	default:
		// The dimension's types cannot hold it.
		var text strings.Builder
		for _, part := range given {
			text.Write(rules.AppendFolded([]byte{0}, []byte(value.Text(part, row))))
		}
		m.set(s, row, dimension.Identity{Row: lookup.Invalid, Code: text.String()})
	}
}

// identify takes the identities of the rows that would be written, by the `unique` of a plan.
func (r *Rows) identify(p *Plan, ids *Identities) error {
	if err := ids.load(p, func(part int) (*formats.Column, error) { return r.column(p.identity[part].slot) }); err != nil {
		return err
	}
	ids.hasCode = zeroed(ids.hasCode, r.input.Rows)
	for i, part := range p.identity {
		if part.step < 0 {
			continue
		}
		s, res := r.plan.steps[part.step], &r.results[part.step]
		setCode := func(row int) {
			ids.members[i].setCode(s, row, res.source, res.probe.Given)
			ids.hasCode[row] = true
		}
		for _, row := range res.missed {
			if a := res.actions[row]; a == infer || a == unknown || a >= hold && r.promotes() {
				setCode(int(row))
			}
		}
		// Such a row is known by its own code too, so it is recognised once that finds a member.
		for _, row := range res.found {
			if isMiss(res.matches[row]) {
				setCode(int(row))
			}
		}
		for row := 0; s.dim.HasAliases() && row < r.input.Rows; row++ {
			if res.matches[row] >= 0 && res.probe.IsAliased(s.dim, row) {
				setCode(row)
			}
		}
	}
	for row, f := range r.outcomes {
		if f == written || r.promotes() {
			ids.Batch.Add(ids.columns, int32(row))
		}
	}
	return nil
}

func (r *Rows) skipLoaded(loaded *unique.Set) (err error) {
	if r.scratch, err = loaded.Insert(&r.identity.Batch, r.scratch[:0]); err != nil {
		return err
	}
	for _, row := range r.scratch {
		r.mark(row, alreadyLoaded)
	}
	if len(r.scratch) > 0 {
		r.listFlagged()
	}
	return nil
}

// Identities returns the written rows, with the plan's IdentityFields.
func (r *Rows) Identities() (table.Rows, int) {
	parts := len(r.plan.identity)
	own, n := r.selectWritten(r.plan.identitySlots[:parts])
	if parts == len(r.plan.identitySlots) {
		return own, n
	}
	coded := r.writtenRows(nil)
	for at, row := range coded {
		if !r.identity.hasCode[row] {
			coded[at] = -1
		}
	}
	return &identityRows{own: own, from: r, coded: coded}, n
}

// identityRows adds to the columns of `unique` the codes that are worth storing.
type identityRows struct {
	own    table.Rows
	from   *Rows
	coded  []int32 // by written row, its row of the split, or -1
	picked formats.Column
}

// Column implements table.Rows.
func (t *identityRows) Column(i int) (*formats.Column, error) {
	if i < len(t.from.plan.identity) {
		return t.own.Column(i)
	}
	column, err := t.from.column(t.from.plan.identitySlots[i])
	if err != nil {
		return nil, err
	}
	t.picked.Gather(column, t.coded)
	return &t.picked, nil
}

// Stored implements table.Rows.
func (t *identityRows) Stored(i int) formats.Stored {
	if i < len(t.from.plan.identity) {
		return t.own.Stored(i)
	}
	return nil
}
