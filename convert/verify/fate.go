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
// A retried row is not logged for being held again.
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
		if policy == "" || why == blank && l.QuietBlanks && policy != job.Reject || outcome == held && (retried || policy != job.Hold) {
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
		missed := missedFeeders(filter.giver, result, nil)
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

// missedFeeders appends a lookup that did not match, and those that missed before it and feed it.
func missedFeeders(l *recipeLookup, result sql.Row, missed []*recipeLookup) []*recipeLookup {
	if l == nil || l.reasonIn(result) == matched || slices.Contains(missed, l) {
		return missed
	}
	for _, needed := range l.needs {
		missed = missedFeeders(needed, result, missed)
	}
	return append(missed, l)
}
