package keying

import (
	"errors"
	"slices"

	"github.com/factkey/factkey/convert/internal/derive"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// uses returns, by slot, what the lookups and filters ask of a column's values.
func (p *Plan) uses() []formats.Use {
	uses, hasZone := make([]formats.Use, len(p.slots)), p.job.Zone() != nil
	ask := func(slot int, use formats.Use) {
		use = use.Under(hasZone)
		if slot < 0 {
			return
		}
		if t := p.slots[slot].Type; t.Kind == formats.TimestampTZ || value.MayRefuse(use, t) {
			uses[slot] |= use
		}
	}
	for _, s := range p.attempts() {
		if !s.dim.Schema.Bands {
			ask(s.asOf, formats.AsTime|s.dim.Schema.AsOfUse())
		}
		if s.dim.Settings.IsKeyless() {
			continue
		}
		for part, slot := range s.inputs {
			ask(slot, s.dim.Schema.KeyUse(part))
		}
	}
	for i, f := range p.filters {
		ask(f.slot, inputs.FilterUse(p.Fact.Where[i], p.slots[f.slot].Type))
	}
	if p.derived != nil {
		for _, slot := range p.derived.OnClock {
			ask(slot, formats.OnlyUTC)
		}
	}
	// A derived zoned time is a choice among others, and only their text shows an offset.
	for slot := len(p.slots) - 1; slot >= 0; slot-- {
		at := p.derivedAt(slot)
		if at < 0 || p.slots[slot].Type.Kind != formats.TimestampTZ {
			continue
		}
		for _, read := range p.derived.Columns[at].Reads {
			if p.slots[read].Type.Kind == formats.TimestampTZ {
				ask(read, uses[slot]&formats.OnlyUTC)
			}
		}
	}
	return uses
}

// InputFields returns the source columns as they are read from an input, with what the lookups and filters ask of them.
func (p *Plan) InputFields() []formats.Field {
	fields, uses := p.Shape.Fields(), p.uses()
	for slot := range fields {
		fields[slot].Use |= uses[slot]
	}
	return fields
}

// missingZone returns the fault of the first row that only needs `time_zone`. Rejecting it would
// put aside a sound row, and most likely many.
func (r *Rows) missingZone() *fault.Error {
	if r.wasRefused() {
		return nil
	}
	for _, bad := range r.input.Split.Bad() {
		if errors.Is(bad.Fault, value.ErrNoZone) {
			bad.Fault.Record = r.recordOf(bad.Row)
			return bad.Fault
		}
	}
	return nil
}

// DependsOnZone reports whether the same source values could get other keys or derived values in another time zone.
func (p *Plan) DependsOnZone() bool {
	if p.derived != nil && slices.ContainsFunc(p.derived.Columns, func(c derive.Column) bool { return c.UsesZone }) {
		return true
	}
	// Text may hold times of either kind.
	differs := func(t formats.Type, zoned bool) bool {
		return t.Kind == formats.String || zoned != (t.Kind == formats.TimestampTZ)
	}
	for _, s := range p.attempts() {
		isZoned := s.dim.Schema.Clock.IsZoned
		if s.isAtBatchTime() && !isZoned || s.asOf >= 0 && !s.dim.Schema.Bands && differs(p.slots[s.asOf].Type, isZoned) {
			return true
		}
		if s.dim.Settings.IsKeyless() {
			continue
		}
		for part, slot := range s.inputs {
			given, key := p.slots[slot].Type, s.dim.Schema.KeyFields()[part]
			takesTimes := key.Type.IsTime() || key.Type.Kind == formats.Time || key.Type.IsInteger() && given.IsTime()
			if takesTimes && differs(given, key.Type.Kind == formats.TimestampTZ) {
				return true
			}
		}
	}
	return false
}
