package keying

import (
	"github.com/factkey/factkey/formats"
)

// writeBack makes a copy of a published column with the results that rows take, unless none differs.
func (r *Repair) writeBack(i, slot int, isChanged []bool) error {
	s, given := r.plan.plan.steps[i], &r.rows.given[slot]
	if !r.plan.isPublished(slot) {
		for at, v := range r.verdicts[i] {
			isChanged[at] = isChanged[at] || v != keeps
		}
		return nil
	}
	if allAre(r.verdicts[i], keeps) {
		return nil
	}
	whole, err := r.split.Column(r.plan.published[slot])
	if err != nil {
		return err
	}
	repaired := &r.repaired[slot]
	if slot == s.key && !whole.Type.InBytes() && !formats.AnyTrue(whole.Nulls) && !formats.AnyTrue(given.Nulls) {
		repaired.values.Reset(whole.Type)
		repaired.values.Append(whole.Flat(&r.flat))
		repaired.isChanged = patchKeys(repaired.values.Ints, given.Ints, r.picked.rows, r.verdicts[i], isChanged)
		return nil
	}
	r.changed = r.changed[:0]
	for at, row := range r.picked.rows {
		if r.verdicts[i][at].takes(s, slot) && (given.Type.Kind == formats.Opaque || !whole.SameValue(int(row), given, at)) {
			r.changed = append(r.changed, int32(at))
			isChanged[at] = true
		}
	}
	if len(r.changed) > 0 {
		repaired.isChanged = true
		patch(&repaired.values, whole, given, r.picked.rows, r.changed)
	}
	return nil
}

// patchKeys is the rest of writeBack for integer keys without NULLs. It reports whether any has changed.
func patchKeys(keys, given []int64, rows []int32, verdicts []verdict, isChanged []bool) (isAnyChanged bool) {
	for at, row := range rows {
		if verdicts[at] != keeps && keys[row] != given[at] {
			keys[row], isChanged[at], isAnyChanged = given[at], true, true
		}
	}
	return isAnyChanged
}

// patch makes dst a copy of whole in which row rows[at] has the value given[at], for each at in changed.
func patch(dst, whole, given *formats.Column, rows, changed []int32) {
	dst.Reset(whole.Type)
	if whole.Type.Kind != formats.Opaque {
		dst.Append(whole)
		for _, at := range changed {
			dst.Set(int(rows[at]), given, int(at))
		}
		return
	}
	// Nested values cannot be overwritten, only gathered.
	both, order := &formats.Column{Type: whole.Type}, formats.Sequence(nil, whole.Len)
	both.Append(whole)
	both.Append(given)
	for _, at := range changed {
		order[rows[at]] = int32(whole.Len) + at
	}
	dst.AppendRows(both, order)
}

// Column implements table.Rows.
func (r *Repair) Column(i int) (*formats.Column, error) {
	slot := r.plan.plan.outputs[i]
	switch {
	case !r.plan.isPublished(slot):
		return r.rows.column(slot) // only a repair of all rows has new columns
	case r.repaired[slot].isChanged:
		return &r.repaired[slot].values, nil
	}
	return r.split.Column(r.plan.published[slot])
}

// Stored implements table.Rows.
func (r *Repair) Stored(i int) formats.Stored {
	slot := r.plan.plan.outputs[i]
	if !r.plan.isPublished(slot) || r.repaired[slot].isChanged {
		return nil
	}
	return r.split.Stored(r.plan.published[slot])
}
