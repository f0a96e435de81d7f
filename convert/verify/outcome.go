package verify

import (
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/rows"
)

// outcome is where a row ends up.
type outcome uint8

// The first four are in order of precedence over a row's lookups.
const (
	written outcome = iota
	held
	rejected
	failed
	filtered
	skipped    // as already loaded
	readBefore // by an earlier load of a file that has grown
	outcomes
)

func (o outcome) String() string {
	return [...]string{"written", "held", "rejected", "stopping the run", "filtered", "skipped", "read before"}[o]
}

// areaOf gives the folder of each outcome that has one.
var areaOf = [...]area{written: factsArea, held: heldArea, rejected: rejectedArea}

func outcomeOf(policy job.Policy) outcome {
	switch policy {
	case job.Hold:
		return held
	case job.Reject:
		return rejected
	case job.Fail:
		return failed
	}
	return written
}

// decide works out the outcome of each row, apart from `unique`.
func (c *chunk) decide() {
	c.outcomes = zeroed(c.outcomes, c.batch.Len)
	for i, where := range c.plan.filters {
		if i == len(c.passing) {
			c.passing = append(c.passing, nil)
		}
		c.passing[i] = where.rule.Apply(c.passing[i], c.column(where.column), &c.scratch)
		for row, place := range c.passing[i] {
			if place < 0 {
				c.outcomes[row] = filtered
			}
		}
	}
	for row, flaw := range c.batch.Flaws {
		gravest := rejected
		if flaw == rows.Sound {
			if !c.missed[row] {
				continue
			}
			gravest = c.gravestPolicy(row)
		}
		if gravest != written {
			c.outcomes[row] = gravest
		}
	}
}

func (c *chunk) gravestPolicy(row int) (gravest outcome) {
	for _, l := range c.deciding(row) {
		gravest = max(gravest, outcomeOf(c.policy(l, row)))
	}
	return gravest
}

// policy returns what one of the deciding lookups does with a row. Only the real member can say whether a row passes a filter.
func (c *chunk) policy(l *lookup, row int) job.Policy {
	policy := c.matches[l.number].policy(l, row)
	if policy == job.Infer && slices.ContainsFunc(c.passing[:len(c.plan.filters)], func(places []int32) bool { return places[row] < 0 }) {
		return job.Hold
	}
	return policy
}

// deciding returns the lookups whose policies may apply to a row: all of them if it passes the filters, and
// otherwise those that it may have failed for want of.
func (c *chunk) deciding(row int) []*lookup {
	if !c.missed[row] {
		return nil
	}
	var wanting []*lookup
	for i, where := range c.plan.filters {
		if c.passing[i][row] >= 0 {
			continue
		}
		missed := slices.DeleteFunc(c.plan.columns[where.column].giver.feeders(), func(l *lookup) bool { return c.matches[l.number].reasons[row] == matched })
		if len(missed) == 0 {
			return nil
		}
		wanting = append(wanting, missed...)
	}
	if wanting == nil {
		return c.plan.lookups
	}
	slices.SortFunc(wanting, func(a, b *lookup) int { return a.number - b.number })
	return slices.Compact(wanting)
}

// exception is one that a row should have.
type exception struct {
	lookup *lookup // nil if it concerns the whole row
	reason reason
	action string
}

// appendExceptions appends those of a row. A lookup that holds a retried row is not logged again.
func (c *chunk) appendExceptions(all []exception, row int, retried bool) []exception {
	result := c.outcomes[row]
	switch {
	case result == readBefore:
		return all
	case result == skipped:
		return append(all, exception{reason: alreadyLoaded, action: "skip"})
	case c.batch.Flaws[row] != rows.Sound:
		return append(all, exception{reason: unreadableRow, action: string(job.Reject)})
	}
	for _, l := range c.deciding(row) {
		why := c.matches[l.number].reasons[row]
		policy := c.policy(l, row)
		isQuiet := why == blank && l.job.QuietBlanks && policy != job.Reject
		if policy == "" || isQuiet || policy == job.Hold && retried || result == held && policy != job.Hold {
			continue
		}
		logged := exception{lookup: l, reason: why, action: string(policy)}
		switch {
		case result == rejected:
			logged.action = string(job.Reject)
		case policy == job.Infer:
			logged.reason = inferred
		}
		all = append(all, logged)
	}
	return all
}

// cause returns the first lookup whose policy held or rejected a row.
func (c *chunk) cause(row int) exception {
	for _, l := range c.deciding(row) {
		why := c.matches[l.number].reasons[row]
		if c.batch.Flaws[row] == rows.Sound && outcomeOf(c.policy(l, row)) == c.outcomes[row] {
			return exception{lookup: l, reason: why}
		}
	}
	return exception{reason: unreadableRow}
}
