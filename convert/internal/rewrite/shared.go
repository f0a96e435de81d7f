package rewrite

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

// TrimShared rewrites the shared files that the batch has taken some loads out of. It comes after
// every other rewrite, since those leave such rows out as they go.
func (r Rewriter) TrimShared(ctx context.Context) error {
	tx := r.Transaction
	candidates, _, err := r.find(ctx, tx.PartlyRemoved())
	if err != nil {
		return err
	}
	threads := r.Workspace.Threads
	err = flow.Each(ctx, threads, len(candidates), func(i int) error {
		c := candidates[i]
		c.source.Partitions = nil
		fields, err := table.FieldsOf(ctx, c.source)
		if err != nil {
			return cmp.Or(r.checkSegments(ctx, c), err)
		}
		layout, err := table.NewLayout(fields, nil, r.Workspace.Job.Compression)
		if err != nil {
			return cmp.Or(r.checkSegments(ctx, c), err)
		}
		return r.replaceOne(ctx, layout, c, i, max(1, threads/len(candidates)))
	})
	if err != nil {
		return err
	}
	away := map[string][]txlog.File{}
	for _, file := range tx.PartlyRemoved() {
		away[txlog.TableOf(file.Path)] = append(away[txlog.TableOf(file.Path)], file)
	}
	for _, folder := range slices.Sorted(maps.Keys(away)) {
		r.passOver(away[folder])
	}
	return nil
}

// noteRowsAway tells of the facts that a batch removes from shared files which are not there to be rewritten.
func (r Rewriter) noteRowsAway(away []txlog.File) {
	isUntouched := func(file txlog.File) bool { return !txlog.Facts.Holds(file.Path) || r.Transaction.Staying(file) == nil }
	if files := slices.DeleteFunc(slices.Clone(away), isUntouched); len(files) > 0 {
		r.Workspace.Notices.Add("this batch removes some of the facts in %s that had been moved away, such as %s; delete those rows wherever they went",
			humanize.Count(len(files), "file"), files[0].Path)
	}
}

// checkSegments refuses to take a load out of a shared file that another hand has changed. Loads
// are known there only by the places of their rows, so other rows might go.
func (r Rewriter) checkSegments(ctx context.Context, c *candidate) error {
	// Exceptions are only a log, and the full refresh that removes them is the last resort.
	if r.Transaction.Staying(c.file) == nil || txlog.Exceptions.Holds(c.file.Path) {
		return nil
	}
	if intact, err := c.isIntact(ctx); err != nil || intact {
		return err
	}
	return fault.New(fault.Data, "this file has been changed since it was published, so the rows of its loads can no longer be told apart").In(c.file.Path).
		Fix("put the original back from a backup; if it is lost, move this file out of the output, then %s", r.Workspace.Output.State.ReloadRemedy(c.file))
}
