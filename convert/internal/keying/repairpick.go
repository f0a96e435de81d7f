package keying

import (
	"slices"

	"github.com/factkey/factkey/formats"
)

// pick lists the rows to look up: all, or those with a key that only stands in for a member.
func (r *Repair) pick() error {
	r.picked.reset(r.split, r.size)
	if r.plan.all {
		r.picked.rows = formats.Sequence(r.picked.rows, r.size)
		return nil
	}
	for i, s := range r.plan.plan.steps {
		if s.key < 0 || !r.plan.mayHaveUnknown(r.load, i) && !r.plan.mayHaveArrived(r.load, i) {
			continue
		}
		keys, err := r.split.Column(r.plan.published[s.key])
		if err != nil {
			return err
		}
		for row := range formats.Trues(r.mayStandIn(i, keys)) {
			if r.isStandIn(i, keys, row) {
				r.picked.rows = append(r.picked.rows, int32(row))
			}
		}
	}
	slices.Sort(r.picked.rows)
	r.picked.rows = slices.Compact(r.picked.rows)
	return nil
}

// mayStandIn marks every key that is special or stands in, and few others. The marks are valid until the next call.
func (r *Repair) mayStandIn(i int, keys *formats.Column) []bool {
	s, rules := r.plan.plan.steps[i], &r.plan.steps[i]
	if keys.Type.InBytes() || keys.Len == 0 || len(s.fallbacks) > 0 {
		return r.markAll(keys.Len)
	}
	r.marks = zeroed(r.marks, keys.Len)
	copy(r.marks, keys.Nulls)
	values := keys
	if keys.Dict != nil {
		values = keys.Dict
	}
	lowest, highest := formats.IntRange(values.Ints)
	mark := func(from, to int64) {
		if from <= highest && lowest <= to {
			markWithin(r.marks, keys.Flat(&r.flat).Ints, from, to)
		}
	}
	if len(rules.arrived) > 0 {
		mark(rules.lowest, rules.highest)
	}
	for _, special := range append(slices.Clone(rules.oldSpecials), s.dim.Schema.Unknown) {
		mark(special.Int(0), special.Int(0))
	}
	return r.marks
}

func markWithin(marks []bool, values []int64, from, to int64) {
	for row, value := range values[:len(marks)] {
		if uint64(value-from) <= uint64(to-from) {
			marks[row] = true
		}
	}
}

func (r *Repair) markAll(n int) []bool {
	r.marks = formats.Resize(r.marks, n)
	for row := range r.marks {
		r.marks[row] = true
	}
	return r.marks
}

// isStandIn reports whether a published key is the unknown one, or that of a member which has since arrived.
func (r *Repair) isStandIn(i int, keys *formats.Column, row int) bool {
	if keys.IsNull(row) {
		return false
	}
	s := r.plan.plan.steps[i]
	if len(s.fallbacks) > 0 && r.plan.steps[i].mayBeFound(s, keys, row) {
		return true
	}
	return r.plan.steps[i].hasArrived(keys, row) || keys.SameValue(row, s.dim.Schema.Unknown, 0) && r.plan.mayHaveUnknown(r.load, i)
}
