package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/load"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats/fault"
)

// splitStep is one step's view of a batch that PlanTasks has split.
type splitStep struct {
	command    *command
	stored     *taskPlan
	dimensions *dimension.Set
}

type scanNote struct {
	Inputs []load.Scanned `json:"inputs"`
}

// ScanTask finds the members that one task's files need and the extracts lack.
func ScanTask(ctx context.Context, j *job.Job, o Options, task int) error {
	return taskStep(ctx, j, o, task, func(s *splitStep) error {
		c := s.command
		found, outcome, err := s.loads(txlog.NewDryWork(c.workspace.Output)).Scan(ctx, s.stored.Tasks[task])
		if err := cmp.Or(err, refuseShortcut(outcome)); err != nil {
			return err
		}
		return txlog.PutNote(ctx, c.work, s.stored.scanName(task), &scanNote{found})
	})
}

// IssueKeys gives those members their keys, in input order, once every task has been scanned.
func IssueKeys(ctx context.Context, j *job.Job, o Options) error {
	return sharedStep(ctx, j, o, func(s *splitStep) error {
		work := s.command.work
		var found []load.Scanned
		for task := range s.stored.Tasks {
			note, err := txlog.GetNote[scanNote](ctx, work, s.stored.scanName(task))
			if errors.Is(err, fs.ErrNotExist) {
				return fault.New(fault.IO, "task %d has not been scanned", task).Fix("let `split scan` finish for every task first")
			} else if err != nil {
				return err
			}
			found = append(found, note.Inputs...)
		}
		issued, outcome, err := s.loads(txlog.NewDryWork(s.command.workspace.Output)).Issue(ctx, found)
		if err := cmp.Or(err, refuseShortcut(outcome)); err != nil {
			return err
		}
		if err := s.dimensions.CheckNewKeys(ctx); err != nil {
			return err
		}
		return txlog.PutNote(ctx, work, s.stored.keysName(), issued)
	})
}

// ConvertTask converts one task's files against the issued keys.
func ConvertTask(ctx context.Context, j *job.Job, o Options, task int) error {
	return taskStep(ctx, j, o, task, func(s *splitStep) error {
		issued, err := s.issued(ctx)
		if err != nil {
			return err
		}
		outcome, err := s.loads(s.command.work).Convert(ctx, s.stored.Tasks[task], issued)
		return cmp.Or(err, refuseShortcut(outcome))
	})
}

// CommitTasks commits and publishes the batch, once every task has been converted.
func CommitTasks(ctx context.Context, j *job.Job, o Options) (*summary.Summary, error) {
	o.DryRun = false
	return batchCommand(ctx, j, o, func(c *command) error {
		isPlanned, err := c.withPlan(ctx, func(s *splitStep) error { return s.commit(ctx) })
		if err == nil && !isPlanned {
			c.workspace.Notices.Add("no split batch is waiting to be committed")
		}
		return err
	})
}

func (s *splitStep) commit(ctx context.Context) error {
	c := s.command
	issued, err := s.issued(ctx)
	if err != nil {
		return err
	}
	receipts, _, err := c.work.Receipts(ctx)
	if err != nil {
		return err
	}
	loads := s.loads(c.work)
	outcome, err := loads.Collect(ctx, issued, receipts, c.summary)
	if err := cmp.Or(err, refuseShortcut(outcome)); err != nil {
		return err
	}
	if _, err := c.finish(ctx, batch{kind: kindOf(s.stored.Batch), plan: s.stored.Batch, dimensions: s.dimensions, loads: loads}); err != nil {
		return err
	}
	if err := c.updateLogs(ctx); err != nil || c.summary.Status == summary.OK {
		return err
	}
	// The batch came to nothing. The plan goes first, so that no step misses the rest.
	notes := []string{planName, s.stored.keysName()}
	for task := range s.stored.Tasks {
		notes = append(notes, s.stored.scanName(task))
	}
	if err := c.work.RemoveNotes(ctx, notes...); err != nil {
		return err
	}
	return c.discard(ctx, slices.Collect(maps.Values(receipts)))
}

// loads numbers the planned loads. Their receipts lack their members, so no ordinary run may take them for its own.
func (s *splitStep) loads(work *txlog.Work) *load.Batch {
	return load.New(s.command.workspace, s.stored.Batch, s.dimensions, work, load.Options{Salt: s.stored.ID, Progress: s.command.options.Progress})
}

func (s *splitStep) issued(ctx context.Context) (*load.Issued, error) {
	issued, err := txlog.GetNote[load.Issued](ctx, s.command.work, s.stored.keysName())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.IO, "the keys have not been issued").Fix("run `split issue` first")
	}
	return issued, err
}

// refuseShortcut returns the error for a plan that proved wrong: no step can make another for all.
func refuseShortcut(outcome load.Outcome) error {
	const remedy = "start again from `split plan --read-all`"
	switch outcome.Failed {
	case 0:
		return nil
	case plan.SampleTypes:
		return fault.New(fault.Data, "a value of %s does not fit its column, whose type or format the plan chose without reading every row", outcome.Where).Fix(remedy)
	}
	return fault.New(fault.Data, "this file has the same bytes as another, which the plan could not tell without reading it").In(outcome.Where).Fix(remedy)
}

// sharedStep runs without the lock, beside others. It writes only files of its own in the batch's work folder.
func sharedStep(ctx context.Context, j *job.Job, o Options, do func(*splitStep) error) error {
	_, err := execute(ctx, j, o, shared, func(c *command) error {
		isPlanned, err := c.withPlan(ctx, do)
		if err == nil && !isPlanned {
			return fault.New(fault.Usage, "batch %d has no plan", c.work.Batch).Fix("run `split plan` first")
		}
		return err
	})
	return err
}

func taskStep(ctx context.Context, j *job.Job, o Options, task int, do func(*splitStep) error) error {
	return sharedStep(ctx, j, o, func(s *splitStep) error {
		if task < 0 || task >= len(s.stored.Tasks) {
			return fault.New(fault.Usage, "there is no task %d: the plan has %d, numbered from 0", task, len(s.stored.Tasks)).Fix("give one of those numbers")
		}
		return do(s)
	})
}

// withPlan sets up the batch as it was planned, if it was, and runs one step of it.
func (c *command) withPlan(ctx context.Context, do func(*splitStep) error) (isPlanned bool, err error) {
	stored, err := txlog.GetNote[taskPlan](ctx, c.work, planName)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	w := c.workspace
	w.Time = stored.Time
	c.options.Accept = stored.Accept
	dimensions, err := c.loadDimensions(ctx, dimension.Options{Refresh: stored.Batch.RefreshesAll()})
	if err != nil {
		return true, err
	}
	defer dimensions.Close()
	if planFingerprint(w, dimensions) != stored.Fingerprint {
		return true, plan.ErrChanged("the job, an extract or the version of factkey")
	}
	if err := stored.Batch.Reopen(ctx, w, dimensions); err != nil {
		return true, err
	}
	return true, do(&splitStep{command: c, stored: stored, dimensions: dimensions})
}
