package keying

import (
	"slices"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/unique"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/lookup"
)

// Resolve does what depends on the earlier splits, so it is called in input order: it reports the
// first fault, finds the rows that were loaded before, and issues keys. firstRecord numbers the
// first row; loaded is nil without `unique`.
func (r *Rows) Resolve(firstRecord int64, loaded *unique.Set) (*Tally, error) {
	r.firstRecord, r.records = firstRecord, nil
	if r.input.Retried {
		var err error
		if r.records, err = r.input.Split.Column(len(r.plan.Shape.Source) + len(r.plan.Shape.Derived) + 2); err != nil {
			return nil, err
		}
	}
	if r.promotes() {
		if err := r.keepUnwanted(loaded); err != nil {
			return nil, err
		}
	}
	if err := r.firstFault(); err != nil {
		return nil, err
	}
	if loaded != nil {
		if err := r.skipLoaded(loaded); err != nil {
			return nil, err
		}
		if r.input.Vacancies != nil {
			if err := r.fillVacancies(); err != nil {
				return nil, err
			}
		}
		r.count()
	}
	if err := r.issueKeys(); err != nil {
		return nil, err
	}
	for i, s := range r.plan.steps {
		r.tally.Lookups[i].Missed -= r.results[i].earlier
		for blank, used := range r.tally.special[i] {
			if used {
				s.dim.Issuer.UseSpecial(blank == 1)
			}
		}
	}
	return &r.tally, nil
}

// UseMembers tells the dimensions which of their members the written rows of a resolved split have.
func (r *Rows) UseMembers() {
	for i, s := range r.plan.steps {
		if s.key < 0 {
			continue
		}
		res := &r.results[i]
		rows := res.matches
		if r.tally.Counts.Written < int64(r.input.Rows) {
			r.scratch = append(r.scratch[:0], rows...)
			rows = r.scratch
			for _, row := range r.flaggedRows {
				if r.outcomes[row] != written {
					rows[row] = lookup.NotFound
				}
			}
		}
		s.dim.Use(rows, res.probe.When)
		if len(res.found) > 0 {
			r.useFoundMembers(s, res)
		}
	}
}

func (r *Rows) recordOf(row int) int64 {
	if r.records != nil {
		return r.records.Int(row)
	}
	return r.firstRecord + int64(row)
}

// firstFault returns the error of the first row that stops the run.
func (r *Rows) firstFault() error {
	if err := r.missingZone(); err != nil {
		return err
	}
	firstBad := r.input.Rows
	if bad := r.input.Split.Bad(); len(bad) > 0 && !r.rejectsBadRows() {
		firstBad = bad[0].Row
	}
	if r.plan.mayFail() {
		for _, row := range r.flaggedRows {
			if int(row) < firstBad && r.outcomes[row] == failed {
				return r.missError(int(row))
			}
		}
	}
	if firstBad == r.input.Rows {
		return nil
	}
	err := r.input.Split.Bad()[0].Fault.Or("set `bad_rows: reject` to put such rows aside")
	err.Record = r.recordOf(firstBad)
	return err
}

// wasRefused reports whether the rows were rejected or skipped before. Their input may be gone, so a failure would have no remedy.
func (r *Rows) wasRefused() bool { return r.input.Retried && r.input.From != txlog.Held }

// rejectsBadRows holds for held rows as for new ones: one can be bad by an edited expression, or by a value that it takes.
func (r *Rows) rejectsBadRows() bool { return r.wasRefused() || r.plan.Fact.BadRows == job.Reject }

func (p *Plan) mayFail() bool {
	for _, s := range p.steps {
		if slices.Contains(s.policies[:], fail) {
			return true
		}
	}
	return false
}
