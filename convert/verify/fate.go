package verify

import (
	"slices"

	"github.com/dolthub/go-mysql-server/sql"

	"github.com/factkey/factkey/convert/job"
)

// fate is where a row ends up.
type fate int

// The first four are in order of precedence over a row's lookups.
const (
	written fate = iota
	held
	rejected
	failed
	filtered
	skipped // as already loaded
)

func (f fate) String() string {
	return [...]string{"written", "held", "rejected", "stopping the run", "filtered", "skipped"}[f]
}

// entry is an exception that a row should have.
type entry struct {
	lookup    *recipeLookup // nil if it concerns the whole row
	reason    reason
	action    string
	surrogate any
}

func (l *recipeLookup) reasonIn(result sql.Row) reason { return reason(result[l.reason].(string)) }

// decide returns the fate of a row that could be read, and appends its exceptions.
// A lookup that would hold a retried row is not logged again.
func (r *recipe) decide(result sql.Row, retried bool, entries []entry) (fate, []entry) {
	deciding, passes := r.applyFilters(result)
	outcome := written
	for _, l := range deciding {
		switch l.policy(l.reasonIn(result)) {
		case job.Hold:
			outcome = max(outcome, held)
		case job.Reject:
			outcome = max(outcome, rejected)
		case job.Fail:
			outcome = failed
		}
	}
	if outcome == written && !passes {
		outcome = filtered
	}

	for _, l := range deciding {
		why := l.reasonIn(result)
		policy := l.policy(why)
		if policy == "" || why == blank && l.QuietBlanks && policy != job.Reject ||
			policy == job.Hold && retried || outcome == held && policy != job.Hold {
			continue
		}
		logged := entry{lookup: l, reason: why, action: string(policy)}
		switch {
		case outcome == rejected:
			logged.action = string(job.Reject)
		case outcome == filtered && policy == job.Infer:
			logged.action = string(job.Ignore)
		case outcome == written && l.As != "":
			if logged.surrogate = result[l.surrogate]; policy == job.Infer {
				logged.reason = inferred
			}
		}
		entries = append(entries, logged)
	}
	return outcome, entries
}

// applyFilters reports whether a row passes, and returns the lookups whose policies then apply: all of
// them if it does, and otherwise those that it may have failed for want of.
func (r *recipe) applyFilters(result sql.Row) (deciding []*recipeLookup, passes bool) {
	passes = true
	for _, filter := range r.filters {
		if sql.IsTrue(result[filter.passes]) {
			continue
		}
		missed := slices.DeleteFunc(filter.giver.feeders(), func(l *recipeLookup) bool { return l.reasonIn(result) == matched })
		if len(missed) == 0 {
			return nil, false
		}
		deciding, passes = append(deciding, missed...), false
	}
	if passes {
		return r.lookups, true
	}
	slices.SortFunc(deciding, func(a, b *recipeLookup) int { return a.number - b.number })
	return slices.Compact(deciding), false
}

// feeders returns the lookups that a lookup's columns depend on, and the lookup itself.
func (l *recipeLookup) feeders() []*recipeLookup {
	if l == nil {
		return nil
	}
	all := []*recipeLookup{l}
	for i := 0; i < len(all); i++ {
		for _, needed := range all[i].needs {
			if !slices.Contains(all, needed) {
				all = append(all, needed)
			}
		}
	}
	return all
}
