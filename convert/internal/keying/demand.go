package keying

import (
	"slices"

	"github.com/factkey/factkey/formats"
)

// stepBytes is about what a lookup takes for each row: its match, its key, and the scratch memory of both.
const stepBytes = 32

// Demand says what keying does with some fields, which are found among the slots by name.
func (p *Plan) Demand(fields []formats.Field) formats.Demand {
	d := formats.DemandOfAll(len(fields), formats.ColumnDemand{IsPassed: true})
	var copies map[int]int
	if p.derived != nil {
		d.RowBytes, copies = p.derived.Demand()
	}
	d.RowBytes += stepBytes*len(p.steps) + p.takenBytes()
	positions := formats.PositionsOf(formats.Names(fields))
	for slot, field := range p.slots {
		at := positions.Of(field.Name)
		if at < 0 {
			continue
		}
		n, isDerivedFrom := copies[slot]
		column := &d.Columns[at]
		column.Copies += n + formats.Bit(slices.Contains(p.identitySlots, slot))
		column.IsPassed = column.IsPassed && !isDerivedFrom && !p.holds(slot)
	}
	return d
}

// holds reports whether a lookup, a filter or `unique` keeps a column decoded.
func (p *Plan) holds(slot int) bool {
	return p.givenBy[slot] >= 0 || slices.Contains(p.identitySlots, slot) ||
		slices.ContainsFunc(p.steps, func(s *step) bool { return s.reads(slot) }) ||
		slices.ContainsFunc(p.filters, func(f filter) bool { return f.slot == slot })
}

// takenBytes returns about what the taken columns add to a row. Rows share the text of their members,
// so that counts only where the extracts have more of it than a split may hold.
func (p *Plan) takenBytes() int {
	var slots, text, allText int
	count := func(values *formats.Column) {
		switch {
		case values.Len == 0:
		case values.Type.Kind == formats.Opaque:
			slots += values.Size() / values.Len
		default:
			text, allText = text+len(values.Data)/values.Len, allText+len(values.Data)
		}
	}
	for _, s := range p.steps {
		for _, t := range s.takes {
			slots += 8
			count(t.values)
		}
		for _, f := range s.fallbacks {
			for _, values := range f.values {
				count(values)
			}
		}
	}
	if allText <= formats.SplitBytes/2 {
		return slots
	}
	return slots + 2*text // as a column, and encoded
}

// Demand is that of repairing the Fields.
func (rp *RepairPlan) Demand() formats.Demand { return rp.plan.Demand(rp.Fields) }
