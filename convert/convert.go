// Package convert turns staging fact files and dimension extracts into keyed Parquet.
//
// Load a job with job.Load, or build a job.Job, and pass it to Run. Each call of Run, Rekey,
// Withdraw, Restore or Compact is one batch, which commits whole or not at all, and returns a
// Summary. Every error is an *Error, whose Class says who must act.
//
// Open opens an output for the packages that read one: status, keys and verify. Package draft
// writes a job from the files themselves.
package convert

import (
	"context"
	"time"

	"github.com/factkey/factkey/convert/internal/engine"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
)

// Error is a fault with its file, line, column, value and remedy.
type Error = fault.Error

// The classes of Error. Their values are the command's exit statuses.
const (
	DataError     = fault.Data     // the data breaks a rule
	UsageError    = fault.Usage    // the job or the options are wrong
	IOError       = fault.IO       // storage failed, a lock is held or the context ended; a retry may succeed
	InternalError = fault.Internal // factkey has a bug
)

type (
	// Summary says what a call did. `factkey run --json` prints it.
	Summary = summary.Summary
	// Progress is how much of a batch's input has been converted.
	Progress = summary.Progress
)

// Snapshot is an output as one batch left it. It stays readable while later batches commit, and needs no closing.
// Open gives one as Workspace.Output, and Options.Check gets one of the batch that is about to commit.
//
// Pass it to verify.Run to check it, or to verify.Query to read its rows. These fields may be read:
//
//	State.Batch  int        the batch; 0 before the first
//	State.Time   time.Time  that batch's time
//
// Its other fields and methods are factkey's own, and may change in any release.
type Snapshot = txlog.Snapshot

// Workspace is a job and a Snapshot of its output, as Open returns them. It needs no closing.
//
// Pass it to status.Read, status.Report, keys.Open or keys.Explain. These fields may be read:
//
//	Job       *job.Job   a validated copy of the job, with its defaults filled in
//	Output    *Snapshot  for verify.Run and verify.Query
//	Location  string     the output's folder or address; empty with Options.Store
//	Time      time.Time  Options.Time or its default, from which ages and current versions are reckoned
//
// Its other fields and methods are factkey's own, and may change in any release.
type Workspace = workspace.Workspace

// The statuses of a Summary.
const (
	StatusOK         = summary.OK
	StatusNothingNew = summary.NothingNew
	StatusFailed     = summary.Failed
)

// Options adjust a call. The zero value is the default.
type Options struct {
	// Output replaces the job's output. A relative path starts from the working directory.
	Output string
	// Store, if set, holds the output in place of the folder or bucket.
	Store store.Store
	// Threads is about how many cores to use; by default all, up to 16. It never changes the result.
	Threads int
	// Time is the batch time; by default SOURCE_DATE_EPOCH, or else now.
	Time time.Time
	// DryRun does everything but write.
	DryRun bool
	// FullRefresh rebuilds the output from the inputs as they now are, and keeps the issued keys.
	FullRefresh bool
	// RetryRejected makes Run and PlanTasks try the rejected rows again, as they do held ones.
	RetryRejected bool
	// Facts, if there are any, are the only ones that Run and PlanTasks load.
	Facts []string
	// Accept names the dimensions whose extracts are right, although they are past `max_lost`,
	// and the files in held/ and rejected/ whose rows are right, although their bytes have changed.
	Accept []string
	// Check sees the output as it would be after the batch. If it fails, nothing is published.
	// verify.BeforePublishing returns one. A dry run does not call it.
	Check func(ctx context.Context, j *job.Job, out *Snapshot) error
	// Progress is told how far the batch has got. Calls do not overlap, and must be quick.
	Progress func(Progress)
}

func (o Options) forEngine() engine.Options {
	return engine.Options{
		Workspace: workspace.Options{Output: o.Output, Store: o.Store, Threads: o.Threads, Time: o.Time, Version: Version()},
		DryRun:    o.DryRun, FullRefresh: o.FullRefresh,
		RetryRejected: o.RetryRejected, Facts: o.Facts, Accept: o.Accept, Check: o.Check, Progress: o.Progress,
	}
}

// Run loads what is new as one batch. Like the other batches, it returns a summary on failure too.
func Run(ctx context.Context, j *job.Job, o Options) (*Summary, error) {
	return engine.Run(ctx, j, o.forEngine())
}

// Rekey repairs, as one batch, the published facts whose inferred or unknown keys now have real members.
func Rekey(ctx context.Context, j *job.Job, o Options) (*Summary, error) {
	return engine.Rekey(ctx, j, o.forEngine(), false)
}

// RekeyAll is Rekey for real keys too: those that were renumbered, merged or given other versions.
// It also applies edits of the job to the published rows, and needs none of their inputs.
func RekeyAll(ctx context.Context, j *job.Job, o Options) (*Summary, error) {
	return engine.Rekey(ctx, j, o.forEngine(), true)
}

// Withdrawal names the loads to withdraw: those of some files, of one batch, or of some files in one batch.
type Withdrawal struct {
	// Files are named as in source_file. Without a batch, each means its latest content.
	Files []string
	// Batch, unless it is 0, picks the loads of that batch, or narrows the files to it.
	Batch int
}

// Withdraw removes, as one batch, the facts, held rows and rejected rows of some loads. It needs none of their files.
func Withdraw(ctx context.Context, j *job.Job, o Options, what Withdrawal) (*Summary, error) {
	return engine.Withdraw(ctx, j, o.forEngine(), plan.Withdrawal(what))
}

// Restore makes the output, as one batch, what it was after an earlier one. Issued keys stay issued.
func Restore(ctx context.Context, j *job.Job, o Options, batch int) (*Summary, error) {
	return engine.Restore(ctx, j, o.forEngine(), batch)
}

// Compact merges, as one batch, the small files of each table. It changes no row, and needs no input or extract.
func Compact(ctx context.Context, j *job.Job, o Options) (*Summary, error) {
	return engine.Compact(ctx, j, o.forEngine())
}

// Open opens a job's output for reading. It sees the latest committed batch, even while others run.
func Open(ctx context.Context, j *job.Job, o Options) (*Workspace, error) {
	w, err := workspace.Read(ctx, j, o.forEngine().Workspace)
	if err != nil {
		return nil, fault.From(err)
	}
	return w, nil
}
