package verify

import (
	"context"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

// Disagreement is the cause of the error with which BeforePublishing stops a batch.
type Disagreement struct{ Report *Report }

func (d *Disagreement) Error() string { return d.Report.Err().Error() }

// BeforePublishing returns the value for convert.Options.Check that does what `run --verify` does:
// it recomputes the new batch, and lets it be published only if the two agree.
func BeforePublishing(o Options) func(context.Context, *job.Job, *Snapshot) error {
	o.LatestOnly = true
	return func(ctx context.Context, j *job.Job, out *Snapshot) error {
		report, err := Run(ctx, j, out, o)
		if err != nil || report.OK {
			return err
		}
		failure := fault.From(report.Err())
		failure.Cause = &Disagreement{report}
		if report.BlamesInput() {
			return failure
		}
		return failure.Fix("nothing was published; unless a file was changed during the run, this is a fault in factkey, so please report it")
	}
}
