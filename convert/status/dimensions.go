package status

import (
	"context"
	"slices"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/txlog"
)

// Dimension is the state of a dimension's inferred members.
type Dimension struct {
	Name string `json:"name"`
	// Inferred counts every member that was ever inferred.
	Inferred int64 `json:"inferred"`
	// Rows and Outstanding, the inferred members that the extract lacks, are nil if the extract is missing or refused.
	Rows        *int64   `json:"rows"`
	Outstanding *Backlog `json:"outstanding"`
	// Files counts the extract's files, and Named has up to 20 of them.
	Files int      `json:"files"`
	Named []string `json:"named"`
	// Changed is set if they differ from those that a batch last read.
	Changed *ExtractChange `json:"changed"`
}

func (s *Status) readDimensions(ctx context.Context, w *convert.Workspace) error {
	for _, d := range w.Job.Dimensions {
		s.Dimensions = append(s.Dimensions, Dimension{Name: d.Name, Named: []string{}, Inferred: txlog.RowsIn(w.Output.State.FilesIn(txlog.Keys, d.Name))})
	}
	set, err := dimension.Load(ctx, w, dimension.Options{})
	if err != nil {
		return s.readApart(ctx, w, err)
	}
	defer set.Close()
	if err := s.describeDimensions(ctx, w, set); err != nil {
		return err
	}
	return s.checkRekey(ctx, w, set)
}

// readApart describes the dimensions that are sound, after one has kept them from being loaded together.
func (s *Status) readApart(ctx context.Context, w *convert.Workspace, refusal error) error {
	groups := dimension.Groups(w)
	if err := s.addProblem("", refusal); err != nil || len(groups) == 1 {
		return err
	}
	for _, group := range groups {
		if err := s.readGroup(ctx, w, group); err != nil {
			return err
		}
	}
	return nil
}

func (s *Status) readGroup(ctx context.Context, w *convert.Workspace, names []string) error {
	set, err := dimension.Load(ctx, w, dimension.Options{Only: names})
	if err != nil {
		return s.addProblem("", err)
	}
	defer set.Close()
	return s.describeDimensions(ctx, w, set)
}

func (s *Status) describeDimensions(ctx context.Context, w *convert.Workspace, set *dimension.Set) error {
	times := map[int]time.Time{}
	for _, load := range w.Output.State.Loads {
		times[load.Batch] = load.Time
	}
	for _, d := range set.All {
		waiting := map[time.Time]int64{}
		for n, members := range d.Outstanding() {
			if _, known := times[n]; !known {
				record, err := w.Output.Record(ctx, n)
				if err != nil {
					return err
				}
				times[n] = record.Time
			}
			waiting[times[n].UTC()] += members
		}
		at := slices.IndexFunc(s.Dimensions, func(listed Dimension) bool { return listed.Name == d.Name })
		described := &s.Dimensions[at]
		described.Rows = new(int64(d.Extract.Rows()))
		described.Outstanding = new(s.backlog(waiting))
		described.describeExtract(set, w.Output.State.Dimensions[d.Name])
	}
	return nil
}
