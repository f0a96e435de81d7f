package keying

import (
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// findIssued settles the missing keys that earlier splits have met, so that the ordered step sees few but the new ones.
// The outcomes of the rows must be final.
func (r *Rows) findIssued() {
	for i, s := range r.plan.steps {
		res := &r.results[i]
		if len(res.missing) == 0 || len(s.awaits) > 0 {
			continue
		}
		known := s.dim.Issuer.Shared()
		if known == nil {
			continue
		}
		unknown := res.missing[:0]
		for block := range slices.Chunk(res.missing, lookup.PrefetchKeys) {
			known.Prefetch(block)
			for _, missing := range block {
				member := known.FindWith(res.probe.Key, missing, &r.filtered)
				if member < 0 {
					unknown = append(unknown, missing)
					continue
				}
				if r.mayInfer(res, missing.Row) {
					s.dim.Issuer.Reuse(known, member)
				}
				r.giveKey(s, res, missing.Row, known, member)
			}
		}
		res.missing = unknown
	}
}

// mayInfer reports whether a row makes a member, if its key has none.
func (r *Rows) mayInfer(res *result, row int32) bool {
	return res.actions[row] == infer && r.outcomes[row] == written
}

// giveKey gives a row the key of its member in a ledger. The exception of a row that was loaded before shows it too.
func (r *Rows) giveKey(s *step, res *result, row int32, ledger *lookup.Ledger, member int) {
	outcome := r.outcomes[row]
	if res.actions[row] == infer && (outcome == written || outcome == alreadyLoaded) {
		r.given[s.key].Set(int(row), ledger.Surrogate, member)
	}
	if s.dim.Issuer.IsEarlier(member) && !r.input.Retried && outcome != undecided {
		res.earlier++
	}
}

// issueKeys gives the written rows the keys of their inferred members, by row and then by lookup.
func (r *Rows) issueKeys() error {
	steps := r.plan.steps
	var waiting []int
	for i := range steps {
		if len(r.results[i].missing) > 0 {
			waiting = append(waiting, i)
		}
	}
	for len(waiting) > 0 {
		first := 0
		for at := 1; at < len(waiting); at++ {
			if r.results[waiting[at]].nextRow() < r.results[waiting[first]].nextRow() {
				first = at
			}
		}
		i := waiting[first]
		s, res := steps[i], &r.results[i]
		if res.next%lookup.PrefetchKeys == 0 {
			s.dim.Ledger().Prefetch(res.missing[res.next:min(res.next+lookup.PrefetchKeys, len(res.missing))])
		}
		missing := res.missing[res.next]
		res.next++
		if res.next == len(res.missing) {
			waiting = append(waiting[:first], waiting[first+1:]...)
		}
		member, err := r.memberOf(s, res, missing)
		if err != nil {
			return r.placed(fault.From(err), s, int(missing.Row))
		}
		if member >= 0 {
			r.giveKey(s, res, missing.Row, s.dim.Ledger(), member)
		}
	}
	for i, s := range steps {
		if len(r.results[i].missing) > 0 {
			s.dim.Issuer.Share()
		}
	}
	return nil
}

func (res *result) nextRow() int32 { return res.missing[res.next].Row }

// memberOf returns the ledger's member for a missing key, or -1. Only a written row makes one.
func (r *Rows) memberOf(s *step, res *result, missing lookup.Missing) (int, error) {
	row, key := int(missing.Row), res.probe.Key
	infers := res.actions[row] == infer
	if len(s.awaits) > 0 {
		// The key may hold one that was issued a moment ago, after the probe.
		given := make([]*formats.Column, len(res.source))
		for i, part := range res.source {
			given[i] = &formats.Column{Type: part.Type}
			given[i].AppendRow(part, row)
		}
		r.oneRow.Cast(s.dim, dimension.Query{Key: given, Settings: r.plan.settings})
		key = r.oneRow.Key
		switch {
		case len(r.oneRow.Invalid) > 0 && infers:
			return -1, fault.New(fault.Data, "the key of %s cannot hold the inferred key that this lookup reads", s.dim.Name).
				Fix("declare a wider type for it in `types`")
		case r.outcomes[row] == written && res.matches[row] == lookup.NotFound && s.dim.Index.MemberOf(key, 0) >= 0:
			owner := r.plan.steps[s.awaits[0]].dim.Name
			return -1, fault.New(fault.Data, "%s is the key of an inferred member that the extract of %s lacks, yet %s has a row for it",
				extract.QuoteKey(given, 0), owner, s.dim.Name).Fix("load the inferred members of %s and export it again; or if that row is for another member, remove it", owner)
		}
		missing = s.dim.Ledger().Describe(key, 0, missing.Start)
	}
	if !r.mayInfer(res, int32(row)) {
		return s.dim.Ledger().Find(key, missing), nil
	}
	return s.dim.Issuer.Infer(key, missing)
}
