package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/load"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats/fault"
)

// Run loads what is new as one batch.
func Run(ctx context.Context, j *job.Job, o Options) (*summary.Summary, error) {
	return batchCommand(ctx, j, o, func(c *command) error {
		p, err := c.load(ctx)
		if err == nil {
			err = c.updateLogs(ctx)
		}
		if err != nil || c.summary.Status == summary.OK {
			return err
		}
		return cmp.Or(c.reportIdle(ctx, p), c.noteNames(ctx))
	})
}

// load attempts the batch with every shortcut, and again without each one that proves wrong.
func (c *command) load(ctx context.Context) (*plan.Batch, error) {
	shortcuts := plan.AllShortcuts
	for {
		p, err := c.selectInputs(ctx, shortcuts)
		if err != nil {
			return nil, err
		}
		if isIdle, err := c.isIdle(ctx, p); err != nil || isIdle {
			return p, err
		}
		outcome, err := c.attempt(ctx, kindOf(p), p, shortcuts)
		if err != nil || outcome.Failed == 0 {
			return p, err
		}
		if shortcuts&outcome.Failed == 0 {
			return nil, fault.New(fault.IO, "the inputs changed while they were read").In(outcome.Where).Fix("run again once they are completely written")
		}
		shortcuts &^= outcome.Failed
		c.summary = summary.New(c.workspace.Job)
	}
}

func (c *command) selectInputs(ctx context.Context, shortcuts plan.Shortcuts) (*plan.Batch, error) {
	o := c.options
	if o.FullRefresh && o.RetryRejected {
		return nil, fault.New(fault.Usage, "a full refresh reads the rejected rows from their inputs, so it has none to retry").Fix("leave out --retry-rejected or --full-refresh")
	}
	return plan.Select(ctx, c.workspace, plan.Options{
		Refresh: o.FullRefresh, RetryRejected: o.RetryRejected, Shortcuts: shortcuts, Facts: o.Facts, AcceptedFiles: o.Accept,
	})
}

// attempt converts the inputs of a plan and commits the batch, unless a shortcut fails.
func (c *command) attempt(ctx context.Context, kind txlog.Kind, p *plan.Batch, shortcuts plan.Shortcuts) (none load.Outcome, _ error) {
	w := c.workspace
	receipts, err := c.receipts(ctx)
	if err != nil {
		return none, err
	}
	if len(receipts) > 0 {
		shortcuts &^= plan.SampleTypes | plan.AssumeNoUnits // finished work may rest on types that took every row to find
	}
	dimensions, err := c.loadDimensions(ctx, dimension.Options{Refresh: p.RefreshesAll()})
	if err != nil {
		return none, err
	}
	defer dimensions.Close()
	if err := p.ChooseColumns(ctx, w, dimensions, func(*plan.Fact) plan.Shortcuts { return shortcuts }); err != nil {
		return none, err
	}
	loads := load.New(w, p, dimensions, c.work, load.Options{Progress: c.options.Progress})
	if outcome, err := loads.Run(ctx, receipts, c.summary); err != nil || outcome.Failed != 0 {
		return outcome, err
	}
	unneeded, err := c.finish(ctx, batch{kind: kind, plan: p, dimensions: dimensions, loads: loads})
	if err != nil || c.summary.Status == summary.OK {
		return none, err
	}
	return none, c.discard(ctx, unneeded)
}

func kindOf(p *plan.Batch) txlog.Kind {
	if p.Refresh {
		return txlog.KindRefresh
	}
	return txlog.KindLoad
}

// receipts returns the finished work of earlier attempts, and clears away the rest where no rival can own it.
func (c *command) receipts(ctx context.Context) (map[string]*txlog.Receipt, error) {
	receipts, orphans, err := c.work.Receipts(ctx)
	if err != nil || !c.workspace.IsLocal() {
		return receipts, err
	}
	return receipts, c.work.RemoveOrphans(ctx, orphans)
}

// discard removes the work of a batch that came to nothing. A commit sweeps up for itself.
func (c *command) discard(ctx context.Context, receipts []*txlog.Receipt) error {
	for _, receipt := range receipts {
		if err := c.work.Discard(ctx, receipt); err != nil {
			return err
		}
	}
	return nil
}

// isIdle reports whether a run can end without reading the extracts. A changed one is worth reading
// even with nothing to load, since it may clash with the issued keys.
func (c *command) isIdle(ctx context.Context, p *plan.Batch) (bool, error) {
	if p.HasWork() || !c.workspace.Output.Renaming().IsZero() || !c.workspace.Output.State.IsUpTo(c.workspace.Job, p.FactNames()) {
		return false, nil
	}
	changed, gone, err := c.changedExtracts(ctx)
	return len(changed) == 0 || len(gone) > 0, err
}

// reportIdle says whether the published facts may be out of date.
func (c *command) reportIdle(ctx context.Context, p *plan.Batch) error {
	const advice = "the published facts are as they were: `factkey rekey` repairs inferred and unknown keys, and `rekey --all` any that are wrong"
	w, state := c.workspace, c.workspace.Output.State
	if !state.IsUpTo(w.Job, p.FactNames()) {
		w.Notices.Add("the job has changed since batch %d, and %s", state.Batch, advice)
	}
	changed, gone, err := c.changedExtracts(ctx)
	if err != nil {
		return err
	}
	for _, name := range changed {
		w.Notices.Add("the extract of %s has changed since batch %d, and %s", name, state.Batch, advice)
	}
	for _, name := range gone {
		w.Notices.Add("the extract of %s is gone, and the next batch will need it", name)
	}
	return c.saveHashes(ctx)
}

// changedExtracts names the dimensions whose extracts are not those of the last batch.
func (c *command) changedExtracts(ctx context.Context) (changed, gone []string, err error) {
	w := c.workspace
	sameContent := func(a, b txlog.Input) bool { return a.Content == b.Content }
	for _, d := range w.Job.Dimensions {
		current, err := c.contentOf(ctx, d.Find)
		if err != nil {
			return nil, nil, err
		}
		var aliases []txlog.Input
		if d.Aliases != nil {
			if aliases, err = c.contentOf(ctx, d.Aliases.Find); err != nil {
				return nil, nil, err
			}
		}
		if earlier := w.Output.State.Dimensions[d.Name]; len(current) == 0 {
			gone = append(gone, d.Name)
		} else if earlier != nil && !slices.EqualFunc(slices.Concat(earlier.Extract, earlier.Aliases), slices.Concat(current, aliases), sameContent) {
			changed = append(changed, d.Name)
		}
	}
	return changed, gone, nil
}

func (c *command) contentOf(ctx context.Context, find job.FindFunc) ([]txlog.Input, error) {
	w := c.workspace
	files, err := find(ctx, w.Finder)
	if err != nil {
		return nil, err
	}
	return w.Hashes.OfEach(ctx, w.Threads, files)
}
