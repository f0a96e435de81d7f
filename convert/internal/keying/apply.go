package keying

import (
	"slices"
	"time"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/lookup"
)

// apply gives each row the columns of its member, or else what the step's policies say.
func (r *Rows) apply(i int) error {
	s, res := r.plan.steps[i], &r.results[i]
	res.actions = zeroed(res.actions, r.input.Rows)
	res.feeds = res.feeds[:0]
	if s.feedsFilter {
		res.feeds = zeroed(res.feeds, r.input.Rows)
	}
	r.followUpstream(s, res)

	res.missed = res.missed[:0]
	if s.key >= 0 && !s.dim.Schema.Unknown.Type.InBytes() {
		res.missed = fillKeys(&r.given[s.key], s.dim.Index, res.matches, res.missed)
	} else {
		if s.key >= 0 {
			r.given[s.key].Gather(s.dim.Index.Surrogate, res.matches)
			r.given[s.key].Own()
		}
		res.missed = formats.AppendNegative(res.missed, res.matches)
	}
	for _, t := range s.takes {
		t.gather(&r.given[t.slot], res.matches)
	}
	res.found, res.isFound = res.found[:0], res.isFound[:0]
	if len(s.fallbacks) > 0 {
		if err := r.findByFallbacks(s, res); err != nil {
			return err
		}
	}
	for _, row := range res.missed {
		if res.actions[row] == matched {
			res.actions[row] = s.policies[-res.matches[row]]
		}
		if res.actions[row] == infer && len(s.readsKeys) > 0 && r.readsSpecialKey(s, row) {
			res.actions[row] = unknown
		}
		r.fillMiss(s, res, int(row))
	}
	return nil
}

// readsSpecialKey reports whether a row looks up the unknown or blank key of an earlier lookup, which is no code of a new member.
func (r *Rows) readsSpecialKey(s *step, row int32) bool {
	return slices.ContainsFunc(s.readsKeys, func(at int) bool {
		earlier := r.plan.steps[at]
		return r.results[at].actions[row] != infer && earlier.dim.IsSpecial(&r.given[earlier.key], int(row))
	})
}

// fillKeys is Gather for integer keys, which spares the common case a second pass and a list of NULLs.
func fillKeys(dst *formats.Column, index *lookup.Index, matches, missed []int32) []int32 {
	dst.Reset(index.Surrogate.Type)
	dst.Len, dst.Ints = len(matches), formats.Resize(dst.Ints, len(matches))
	keys, values := dst.Ints[:len(matches)], index.Surrogate.Ints
	switch {
	case len(values) == 0:
		clear(keys)
	case index.Consecutive:
		first := values[0]
		for row, match := range matches {
			keys[row] = first + int64(match)
		}
	default:
		// No branch here, so that the loads overlap however many rows miss.
		for row, match := range matches {
			keys[row] = values[match&^(match>>31)]
		}
	}
	missed = formats.AppendNegative(missed[:0], matches)
	for _, row := range missed {
		keys[row] = 0
	}
	return missed
}

// followUpstream overrides the matches of rows whose key came from a lookup that missed.
func (r *Rows) followUpstream(s *step, res *result) {
	for _, at := range s.awaits {
		earlier := &r.results[at]
		for _, row := range earlier.missed {
			if earlier.actions[row] == infer && res.matches[row] != lookup.Blank {
				res.matches[row] = lookup.NotFound
			}
		}
	}
	for _, at := range s.upstream {
		earlier := &r.results[at]
		for _, row := range earlier.missed {
			if a := earlier.actions[row]; a == skipped || a >= hold {
				res.matches[row], res.actions[row] = lookup.NotFound, skipped
			}
		}
	}
}

// fillMiss gives a row that missed its key and taken columns, as far as they are known before keys are issued.
func (r *Rows) fillMiss(s *step, res *result, row int) {
	a := res.actions[row]
	switch {
	case s.key < 0:
	case a == infer && s.dim.Schema.NaturalPart() >= 0:
		r.given[s.key].Set(row, res.probe.Key[s.dim.Schema.NaturalPart()], row)
	case a == unknown || a == infer: // the unknown key stands in until one is issued
		r.given[s.key].Set(row, s.specialKey(res.matches[row]), 0)
	default:
		r.given[s.key].SetNull(row)
	}
	for _, t := range s.takes {
		if a == infer && t.inferred != nil {
			r.given[t.slot].Set(row, r.defaultOf(s, t), 0)
		}
	}
}

// defaultOf returns the value that a row takes from an inferred member, or nil for NULL.
func (r *Rows) defaultOf(s *step, t take) *formats.Column {
	if r.loadTime != r.plan.now && s.dim.Schema.IsStamped(t.column) {
		return s.dim.Schema.Stamp(t.column, time.UnixMicro(r.loadTime))
	}
	return t.inferred
}
