package dimension

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Query is some keys as a fact gives them, in any types.
type Query struct {
	Key []*formats.Column
	// Times says when each key is looked up in a history. If it is nil, that is at Now.
	Times *formats.Column
	Now   int64 // in UTC
	// Settings say how the fact spells numbers and dates in text.
	Settings value.Settings
}

// when reads the query's times, into scratch if they need a cast.
func (q Query) when(d *Dimension, scratch *formats.Column) lookup.When {
	clock := d.Schema.Clock
	when := lookup.When{Times: q.Times, Now: clock.At(q.Now), Inclusive: !d.Settings.ValidToExclusive}
	if q.Times != nil && d.Index.Bands != nil {
		fault.Assert(d.Index.Bands.Place(scratch, q.numbers()))
		when.Times = scratch
		return when
	}
	if q.Times != nil && !clock.IsOnScale(q.Times.Type) {
		// A value that is no time becomes NULL, and finds no version.
		clock.Read(scratch, q.Times, q.Settings)
		when.Times = scratch
	}
	return when
}

// numbers returns what picks each row's band. A value that is no number gives NULL.
func (q Query) numbers() *formats.Column {
	if q.Times.Type.IsNumber() {
		return q.Times
	}
	numbers := &formats.Column{Type: formats.Of(formats.Int64)}
	if q.Times.Type.Kind != formats.String {
		numbers.AppendNulls(q.Times.Len)
		return numbers
	}
	value.CastKey(numbers, q.Times, formats.Type{Kind: formats.Decimal, Precision: formats.MaxPrecision, Scale: formats.MaxIntPrecision}, q.Settings, nil)
	return numbers
}

// keylessCodes gives every row that has a value the one code of a dimension without a natural key.
func keylessCodes(codes, given *formats.Column, d *Dimension) {
	codes.Reset(d.Index.Key[0].Type)
	codes.Len, codes.Ints = given.Len, formats.Resize(codes.Ints, given.Len)
	clear(codes.Ints)
	codes.Nulls = append(codes.Nulls, given.Nulls...)
	for row := 0; given.Type.Kind == formats.String && row < given.Len; row++ {
		if len(bytes.TrimSpace(given.Bytes(row))) == 0 {
			codes.SetNull(row)
		}
	}
}

// Probe looks keys up in a dimension, and keeps its memory from one query to the next. The zero value is ready.
type Probe struct {
	// Given is the latest query's key, in the dimension's types. Invalid lists the rows that those cannot hold.
	Given   []*formats.Column
	Invalid []int32
	// Key is Given, with the codes that aliases stand for.
	Key     []*formats.Column
	Matches lookup.Matches
	When    lookup.When

	casts      []formats.Column
	times      formats.Column
	translator translator
	aliases    []int32 // by row, its row of the translation; nil if no row has one
}

// Cast fills Given and Invalid, and makes Key the same.
func (p *Probe) Cast(d *Dimension, q Query) {
	p.Given, p.Invalid = p.Given[:0], p.Invalid[:0]
	if len(p.casts) < len(q.Key) {
		p.casts = make([]formats.Column, len(q.Key))
	}
	for i, part := range q.Key {
		to := d.Index.Key[i].Type
		if d.Settings.IsKeyless() {
			keylessCodes(&p.casts[i], part, d)
			part = &p.casts[i]
		} else if part.Type != to && (part.Type.Kind != formats.Int32 || to.Kind != formats.Int64) {
			p.Invalid = value.CastKey(&p.casts[i], part, to, q.Settings, p.Invalid)
			part = &p.casts[i]
		}
		p.Given = append(p.Given, part)
	}
	p.Key = p.Given
	p.aliases = nil
}

// Match casts the keys, and returns each one's row of the extract, or why there is none.
func (p *Probe) Match(d *Dimension, q Query) []int32 {
	p.Cast(d, q)
	p.When = q.when(d, &p.times)
	if d.HasAliases() {
		p.Key, p.aliases = p.translator.translate(d.aliases, p.Given)
	}
	fault.Assert(d.Index.Match(p.Key, p.When, &p.Matches))
	// A corrected code is not in the extract, so only rows that missed can have one.
	if !d.HasAliases() && d.aliases.index != nil && slices.Contains(p.Matches.Rows, lookup.NotFound) {
		p.Key, p.aliases = p.translator.translate(d.aliases, p.Given)
		if p.aliases != nil {
			fault.Assert(d.Index.Match(p.Key, p.When, &p.Matches))
		}
	}
	for _, row := range p.Invalid {
		if !d.Index.Rules().IsBlank(q.Key, int(row)) {
			p.Matches.Rows[row] = lookup.Invalid
		}
	}
	p.refuseRounded()
	p.coverEarlyTimes(d)
	return p.Matches.Rows
}

// refuseRounded keeps a key that a spreadsheet has rounded from being a new member: it may stand for many.
func (p *Probe) refuseRounded() {
	if !slices.ContainsFunc(p.Key, mayBeRounded) {
		return
	}
	for row, match := range p.Matches.Rows {
		if match == lookup.NotFound && lookup.IsRounded(p.Key, row) {
			p.Matches.Rows[row] = lookup.Invalid
		}
	}
}

// mayBeRounded rules out a column of text without the plus of an exponent, where one search costs less than a look at its rows.
func mayBeRounded(part *formats.Column) bool {
	const bytesPerRow = 64
	data := cmp.Or(part.Dict, part).Data
	return part.Type.Kind == formats.String && (len(data) > bytesPerRow*part.Len || bytes.IndexByte(data, '+') >= 0)
}

// coverEarlyTimes treats a member that was once inferred as missing before its first real version,
// so that those times keep the key of its placeholder.
func (p *Probe) coverEarlyTimes(d *Dimension) {
	if len(d.onceInferred) == 0 {
		return
	}
	for row, match := range p.Matches.Rows {
		if match != lookup.NoVersion {
			continue
		}
		t, isTime := p.When.At(row)
		leader := d.Index.MemberOf(p.Key, row)
		if isTime && d.onceInferred[leader] && t < d.Index.FirstStart(leader) {
			p.Matches.Rows[row] = lookup.NotFound
		}
	}
}

// IsAliased reports whether `aliases` made a row of the latest match stand for another code.
func (p *Probe) IsAliased(d *Dimension, row int) bool {
	return p.aliases != nil && p.aliases[row] >= 0 && d.aliases.isAlias(int(p.aliases[row]))
}

// Missing describes a row of the latest match that has no member, so that its issued key can be found or made.
func (p *Probe) Missing(d *Dimension, row int32) lookup.Missing {
	missing := d.Index.Missing(p.Key, row, &p.Matches)
	if d.Issuer != nil && p.Matches.Rows[row] == lookup.NotFound {
		t, _ := p.When.At(int(row))
		if version, hasLeft := d.Issuer.registry.departedAt(d, p.Key, int(row), t); hasLeft {
			missing.Start = version.start
		}
	}
	return missing
}

// EarlierKey returns the key that `on_missing: infer` would give a row of the latest match without
// making one: that of an inferred member, or of one that has left the extract. keys is nil if there
// is none. Probes can call it at once while no key is issued.
func (p *Probe) EarlierKey(d *Dimension, row int32) (keys *formats.Column, at int) {
	if match := p.Matches.Rows[row]; d.Issuer == nil || match != lookup.NotFound && match != lookup.Ended {
		return nil, 0
	}
	missing := p.Missing(d, row)
	if member := d.Ledger().FindWith(p.Key, missing, &p.Matches); member >= 0 {
		return d.Ledger().Surrogate, member
	}
	if v := d.Issuer.departureFor(p.Key, missing); v != nil {
		return v.members.keys, v.entry
	}
	return nil, 0
}
