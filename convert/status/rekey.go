package status

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/engine"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
)

// mostTriedRows is how many published rows a status will read to learn whether rekey has work.
const mostTriedRows = 20_000_000

// Rekey says whether `factkey rekey` has work. Each field is nil if it is not known.
type Rekey struct {
	HasWork *bool  `json:"has_work"`
	Rows    *int64 `json:"rows"`
	// All says that `factkey rekey --all` has work: other versions cover times that published facts have.
	All bool `json:"all"`
}

// checkRekey tries a rekey, since only the rows can tell whether an unknown key now has a member.
func (s *Status) checkRekey(ctx context.Context, w *convert.Workspace, dimensions *dimension.Set) error {
	s.Rekey.All = slices.ContainsFunc(dimensions.All, func(d *dimension.Dimension) bool { return d.Outdated() > 0 })
	hasFallbacks := slices.ContainsFunc(w.Job.Facts, func(f job.Fact) bool { return len(f.Attempts()) > len(f.Lookups) })
	var suspects, repairs int64
	for _, load := range w.Output.State.Loads {
		hasMisses := slices.ContainsFunc(load.Lookups, func(l summary.LookupCounts) bool { return l.Inferred+l.Unknown > 0 })
		// A fallback may now find the member of a blank key.
		hasBlanks := hasFallbacks && slices.ContainsFunc(load.Lookups, func(l summary.LookupCounts) bool { return l.Blank > 0 })
		if !load.Withdrawn && (hasMisses || hasBlanks || load.RekeyedAll > 0) {
			suspects += load.Counts.Written
		}
	}
	if slices.ContainsFunc(dimensions.All, func(d *dimension.Dimension) bool { return d.Unrepaired() > 0 }) {
		s.Rekey.HasWork = new(true)
	}
	if suspects > mostTriedRows {
		return nil
	}
	if suspects > 0 {
		var err error
		if repairs, err = engine.RowsToRekey(ctx, w, dimensions); err != nil {
			return s.addProblem("rekey would fail: ", err)
		}
	}
	s.Rekey.HasWork, s.Rekey.Rows = new(repairs > 0), &repairs
	return nil
}

// Pending reports whether there is known to be work.
func (r Rekey) Pending() bool { return r.All || r.HasWork != nil && *r.HasWork }

// String says it in a sentence.
func (r Rekey) String() string {
	switch {
	case r.All:
		return "Versions have changed for times that published facts have, so `factkey rekey --all` has work."
	case r.HasWork == nil:
		return "Whether rekey has work is not known; `factkey rekey --dry-run` tells."
	case !*r.HasWork:
		return "Rekey has nothing to repair."
	case r.Rows == nil:
		return "Inferred members have arrived under other keys, so `factkey rekey` has work."
	}
	return "Late members have arrived, so `factkey rekey` has work: " + humanize.Count(*r.Rows, "row") + " to repair."
}
