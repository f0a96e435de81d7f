package convert

import (
	"cmp"
	"context"

	"github.com/factkey/factkey/convert/internal/engine"
	"github.com/factkey/factkey/convert/job"
)

// SplitOptions say how PlanTasks divides a batch.
type SplitOptions struct {
	// Tasks is the most tasks to make. Small files are not divided, so there may be fewer. The default is 1.
	Tasks int
	// ReadAll finds undeclared CSV types from every row, and repeated files from every byte.
	// Otherwise the plan guesses, and a step that finds a guess wrong fails and says so. A fact
	// with `bad_rows: reject` is always read whole, since its bad values are expected.
	ReadAll bool
	// PieceBytes is the least size of the pieces into which a large file is divided; 0 means 512 MiB.
	PieceBytes int64
}

// TaskPlan describes a batch that was split.
type TaskPlan struct {
	Batch int `json:"batch"`
	Tasks int `json:"tasks"` // they are numbered from 0
	Files int `json:"files"`
	// Notices are what Run would say of the files and their columns; the later steps do not repeat all of them.
	Notices []string `json:"notices"`
}

// PlanTasks is the first of five steps that make one batch on many machines, with the result of
// Run: PlanTasks; ScanTask for each task; IssueKeys; ConvertTask for each task; CommitTasks. The
// steps share only the output's store, and each can be repeated.
func PlanTasks(ctx context.Context, j *job.Job, o Options, split SplitOptions) (TaskPlan, error) {
	split.Tasks = cmp.Or(split.Tasks, 1)
	planned, err := engine.PlanTasks(ctx, j, o.forEngine(), engine.SplitOptions(split))
	return TaskPlan(planned), err
}

// ScanTask finds the members that one task's files need and the extracts lack.
func ScanTask(ctx context.Context, j *job.Job, o Options, task int) error {
	return engine.ScanTask(ctx, j, o.forEngine(), task)
}

// IssueKeys gives those members their keys, in input order, once every task has been scanned.
func IssueKeys(ctx context.Context, j *job.Job, o Options) error {
	return engine.IssueKeys(ctx, j, o.forEngine())
}

// ConvertTask converts one task's files against the issued keys.
func ConvertTask(ctx context.Context, j *job.Job, o Options, task int) error { //nolint:revive // named for its step, as ScanTask is
	return engine.ConvertTask(ctx, j, o.forEngine(), task)
}

// CommitTasks commits and publishes the batch, once every task has been converted.
func CommitTasks(ctx context.Context, j *job.Job, o Options) (*Summary, error) {
	return engine.CommitTasks(ctx, j, o.forEngine())
}
