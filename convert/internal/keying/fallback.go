package keying

import (
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// fallback is one `else` of a lookup.
type fallback struct {
	// step says what it reads. It has no slots or policies of its own.
	step *step
	// values holds, for each of the lookup's slots, the extract's column in the slot's type.
	values []*formats.Column
}

func (p *Plan) bindFallbacks(s *step, dimensions *dimension.Set, path string) error {
	for _, settings := range s.settings.Attempts()[1:] {
		path += ".else"
		next, err := p.newStep(settings, dimensions.Named(settings.Dimension), path)
		if err != nil {
			return err
		}
		f := fallback{step: next}
		add := func(name string, own, first *formats.Column) error {
			values, fits := castWhole(own, first.Type)
			if !fits {
				return p.job.Errorf(path, "column %s is %s in %s, and `else` cannot fill it from %s, where it is %s", fault.Quote(name), first.Type, s.dim.Name, next.dim.Name, own.Type).
					Fix("declare one type for it in the `types` of both dimensions; a nested or rare type cannot be taken with `else`")
			}
			f.values = append(f.values, values)
			return nil
		}
		if settings.As != "" {
			if err := add(s.dim.Settings.SurrogateKey, next.dim.Index.Surrogate, s.dim.Index.Surrogate); err != nil {
				return err
			}
		}
		for _, taken := range settings.Take {
			own, _ := next.dim.Extract.Taken(taken.Column)
			first, _ := s.dim.Extract.Taken(taken.Column)
			if err := add(taken.Column, own, first); err != nil {
				return err
			}
		}
		s.fallbacks, s.upstream = append(s.fallbacks, f), append(s.upstream, next.upstream...)
	}
	return nil
}

// castWhole returns a column in another type, if that holds every value.
func castWhole(c *formats.Column, to formats.Type) (_ *formats.Column, fits bool) {
	if c.Type == to {
		return c, to.Kind != formats.Opaque
	}
	cast := &formats.Column{}
	return cast, len(value.Cast(cast, c, to, value.Settings{}, nil)) == 0 && to.Kind != formats.Opaque
}

// attempts returns a step, and then its fallbacks.
func (s *step) attempts() []*step {
	attempts := []*step{s}
	for _, f := range s.fallbacks {
		attempts = append(attempts, f.step)
	}
	return attempts
}

func (p *Plan) attempts() (attempts []*step) {
	for _, s := range p.steps {
		attempts = append(attempts, s.attempts()...)
	}
	return attempts
}

// attempt is one fallback's work on a split. It sees only the rows that the lookups before it missed.
type attempt struct {
	rows    []int32 // of the split, in order
	matches []int32 // by place in rows

	probe, later dimension.Probe
	columns      []formats.Column
}

// findByFallbacks gives the rows that a step missed the members that its fallbacks find. Those rows
// move from missed to found, and keep the negative match of the step itself.
func (r *Rows) findByFallbacks(s *step, res *result) error {
	for len(res.attempts) < len(s.fallbacks) {
		res.attempts = append(res.attempts, attempt{})
	}
	slots := s.slots()
	res.isFound = zeroed(res.isFound, r.input.Rows)
	for n, f := range s.fallbacks {
		a := &res.attempts[n]
		a.rows, a.matches = a.rows[:0], nil
		for _, row := range res.missed {
			if res.actions[row] != skipped && !res.isFound[row] && !r.awaitsKey(f.step, row) {
				a.rows = append(a.rows, row)
			}
		}
		if err := r.try(f.step, a); err != nil {
			return err
		}
		for at, match := range a.matches {
			res.isFound[a.rows[at]] = match >= 0
		}
		for i, slot := range slots {
			formats.Prefetch(f.values[i].Ints, a.matches, 1)
			for at, match := range a.matches {
				if match >= 0 {
					r.given[slot].Set(int(a.rows[at]), f.values[i], int(match))
				}
			}
		}
	}
	missed := res.missed[:0]
	for _, row := range res.missed {
		if res.isFound[row] {
			res.found = append(res.found, row)
		} else {
			missed = append(missed, row)
		}
	}
	res.missed = missed
	return nil
}

// awaitsKey reports whether a row's key is one that an earlier lookup infers, which no extract can have.
func (r *Rows) awaitsKey(s *step, row int32) bool {
	return slices.ContainsFunc(s.awaits, func(at int) bool { return r.results[at].actions[row] == infer })
}

func (r *Rows) try(s *step, a *attempt) error {
	if len(a.rows) == 0 {
		return nil
	}
	query, err := r.query(s, nil)
	if err != nil {
		return err
	}
	if err := r.refuseSerials(s); err != nil {
		return err
	}
	a.columns = formats.Resize(a.columns, len(query.Key)+1)
	for part, column := range query.Key {
		query.Key[part] = gathered(&a.columns[part], column, a.rows)
	}
	query.Times = gathered(&a.columns[len(query.Key)], query.Times, a.rows)
	query.Now = r.loadTime
	a.matches = a.probe.Match(s.dim, query)
	if !s.isAtBatchTime() || r.loadTime == r.plan.now {
		return nil
	}
	// A member that has arrived since the rows were loaded may start later.
	query.Now = r.plan.now
	for at, match := range a.later.Match(s.dim, query) {
		if a.matches[at] < 0 {
			a.matches[at] = match
		}
	}
	return nil
}

// gathered returns some rows of a column, in scratch. It returns nil for nil.
func gathered(scratch, column *formats.Column, rows []int32) *formats.Column {
	if column == nil {
		return nil
	}
	scratch.Gather(column, rows)
	return scratch
}

// finderOf returns the fallback that found a row, and the row's place in its attempt.
func (res *result) finderOf(row int) (n, at int) {
	for n := range res.attempts {
		at, wasTried := slices.BinarySearch(res.attempts[n].rows, int32(row))
		if wasTried && res.attempts[n].matches[at] >= 0 {
			return n, at
		}
	}
	return -1, -1
}

// useFoundMembers is UseMembers for the rows that a step's fallbacks found.
func (r *Rows) useFoundMembers(s *step, res *result) {
	rows := slices.DeleteFunc(append(r.scratch[:0], res.found...), func(row int32) bool { return r.outcomes[row] != written })
	r.scratch = rows
	r.claims.Start(&r.given[s.key], rows)
	var times formats.Column
	for _, next := range s.attempts() {
		query := dimension.Query{Now: r.plan.now, Settings: r.plan.settings}
		if next.asOf >= 0 {
			column, err := r.column(next.asOf)
			if err != nil {
				return // so this fallback was not tried, and found none of the rows
			}
			query.Times = gathered(&times, column, rows)
		}
		r.claims.Use(next.dim, query)
		if len(r.claims.Keys.Nulls) > 0 && !slices.Contains(r.claims.Keys.Nulls, false) {
			return
		}
	}
}

// isMiss reports whether a match is that of a key which the fact gives, but which finds no member.
func isMiss(match int32) bool { return match < 0 && match != lookup.Blank }
