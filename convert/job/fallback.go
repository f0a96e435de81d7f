package job

import (
	"slices"

	"github.com/factkey/factkey/formats/fault"
)

// Attempts returns the lookup, and then each of its fallbacks as a lookup that gives the same columns.
func (l *Lookup) Attempts() []Lookup {
	attempts := []Lookup{*l}
	for next := l.Else; next != nil; next = next.Else {
		attempts = append(attempts, l.attempt(next))
	}
	return attempts
}

// attempt has no policies of its own: a row that it misses is the first lookup's to decide.
func (l *Lookup) attempt(f *Fallback) Lookup {
	return Lookup{Dimension: f.Dimension, Columns: f.Columns, AsOf: f.AsOf, Else: f.Else, As: l.As, Take: l.Take, OnMissing: Ignore, OnBlank: Ignore}
}

// Attempts returns those of all the fact's lookups, in order.
func (f *Fact) Attempts() (attempts []Lookup) {
	for i := range f.Lookups {
		attempts = append(attempts, f.Lookups[i].Attempts()...)
	}
	return attempts
}

func (l *Lookup) completeFallbacks(at place) error {
	if len(l.Attempts()) > 1+maxFallbacks {
		return at.child("else").errorf("`else` is nested deeper than the limit of %d levels", maxFallbacks)
	}
	before := *l
	for f := l.Else; f != nil; f = f.Else {
		at = at.child("else")
		attempt, d := l.attempt(f), at.job.Dimension(f.Dimension)
		if d != nil && d.keepsHistory() && (!d.IsKeyless() || len(f.Columns) == 0) {
			fill(&attempt.AsOf, before.AsOf)
		}
		if err := attempt.completeOperands(at); err != nil {
			return err
		}
		switch {
		case l.As != "" && d.SurrogateKey == "":
			return at.child("dimension").errorf("`else` must fill the key column %s, and the dimension %s has no surrogate key", fault.Quote(l.As), fault.Quote(d.Name)).
				Fix("set `surrogate_key` on the dimension")
		case attempt.Dimension == before.Dimension && slices.EqualFunc(attempt.Columns, before.Columns, sameName) && sameName(attempt.AsOf, before.AsOf):
			return at.errorf("`else` repeats the lookup before it").Fix("give it another `dimension`, `columns` or `as_of`")
		}
		if f.Dimension != attempt.Dimension || f.AsOf != attempt.AsOf || len(f.Columns) == 0 {
			f.Dimension, f.Columns, f.AsOf = attempt.Dimension, attempt.Columns, attempt.AsOf
		}
		before = attempt
	}
	return nil
}
