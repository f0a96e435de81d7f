// Package verify gives a second opinion on an output: it recomputes from the inputs what each row should
// have got, compares that with the published values, and has SQL judge the keys. It also answers users' queries.
//
// It shares no matching code with package lookup and does not read records with the CSV scanner, so that a
// fault there cannot confirm itself. docs/verify.md describes the checks.
package verify

import (
	"cmp"
	"context"
	"io"
	"runtime"
	"sync"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/query"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/convert/verify/internal/sqlengine"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
)

// maxThreads is where more cores stop paying for their memory.
const maxThreads = 16

// Snapshot is convert.Snapshot: the Output of what convert.Open returns.
type Snapshot = txlog.Snapshot

// Options say how much to check.
type Options struct {
	// Sample, if positive, is how many rows of each fact have their keys judged. Seed picks them.
	Sample int64
	Seed   uint64
	// LatestOnly checks the latest batch alone, as a run does before it publishes.
	LatestOnly bool
	// ShowSQL, if not nil, receives the queries.
	ShowSQL io.Writer
	// Threads is about how many cores to use; by default all, up to 16. It never changes the report.
	Threads int
	// Progress is told how far the checks have got. Calls do not overlap, and must be quick.
	Progress func(Progress)
}

// verifier is one call of Run.
type verifier struct {
	ctx      context.Context
	job      *job.Job
	state    *state
	options  Options
	report   *Report
	progress progress

	finder     *source.Finder
	dimensions map[string]*dimension
	engine     func() *sqlengine.Engine
}

// Run checks an output against its job and inputs. The output may be a view of a batch that is not yet
// committed. What the checks find is in the report; an error means that they could not be made.
func Run(ctx context.Context, j *job.Job, out *Snapshot, o Options) (report *Report, err error) {
	err = guard(j, out, func(j *job.Job) (err error) {
		report, err = checkOutput(ctx, j, out, o)
		return err
	})
	if err != nil && ctx.Err() != nil {
		stopped := fault.New(fault.IO, "stopped before the checks were finished").Fix("run again")
		stopped.Cause = ctx.Err()
		return nil, stopped
	}
	return report, err
}

// guard gives a function a copy of the job that has its defaults, and makes its error a *fault.Error.
func guard(j *job.Job, out *Snapshot, do func(*job.Job) error) error {
	if j == nil || out == nil {
		return fault.New(fault.Usage, "no job or no output was given").Fix("pass the Job and the Output of what convert.Open returns")
	}
	j = j.Clone()
	if err := j.Validate(); err != nil {
		return err
	}
	if err := flow.Guard(func() error { return do(j) }); err != nil {
		return fault.From(err)
	}
	return nil
}

func checkOutput(ctx context.Context, j *job.Job, out *Snapshot, o Options) (*Report, error) {
	var bookmarks rows.Bookmarks
	defer bookmarks.Close()
	ctx = rows.WithBookmarks(ctx, &bookmarks)
	s, err := readState(ctx, j, out)
	if err != nil {
		return nil, err
	}
	if s.batch == 0 {
		return nil, fault.New(fault.Data, "there is nothing to verify, since no batch has been loaded").In(j.Output).Fix("run the job first")
	}
	o.Threads = cmp.Or(max(o.Threads, 0), min(runtime.GOMAXPROCS(0), maxThreads))
	v := &verifier{
		ctx: ctx, job: j, state: s, options: o, finder: source.NewFinder(j.Dir),
		engine: sync.OnceValue(func() *sqlengine.Engine { return sqlengine.New(nil) }),
		report: &Report{Batch: s.batch, Checks: []*Check{}, Unchecked: []Unchecked{}},
	}
	// The engine is needed last, so it starts beside the checks.
	startEngine := func() error {
		v.engine()
		return nil
	}
	if err := flow.All(ctx, o.Threads, v.run, startEngine); err != nil {
		return nil, err
	}
	v.report.OK = v.report.Err() == nil
	return v.report, nil
}

func (v *verifier) run() error {
	v.startProgress()
	if err := v.state.readHistory(v.options.LatestOnly); err != nil {
		return err
	}
	if !v.options.LatestOnly {
		if err := v.state.findForeignFiles(); err != nil {
			return err
		}
	}
	for _, d := range v.makeDimensions() {
		if err := v.checkInferred(d); err != nil {
			return err
		}
	}
	for i := range v.job.Facts {
		if err := v.checkFact(&v.job.Facts[i]); err != nil {
			return err
		}
	}
	if v.options.LatestOnly {
		return nil
	}
	if err := v.checkDeltaLogs(); err != nil {
		return err
	}
	return v.checkOtherFiles()
}

// Query writes the result of a read-only statement in MySQL's dialect, as "table" (or ""), "csv" or "json".
// A faulty or refused statement, or another format, is an error of class fault.Usage.
func Query(ctx context.Context, j *job.Job, out *Snapshot, statement, format string, w io.Writer) error {
	return guard(j, out, func(j *job.Job) error { return query.Run(ctx, j, out, statement, cmp.Or(format, "table"), w) })
}

// inScope reports whether a batch is to be checked.
func (v *verifier) inScope(batch int) bool { return !v.options.LatestOnly || batch == v.state.batch }

// covers reports whether a load is to be checked.
func (v *verifier) covers(l *load) bool { return v.inScope(l.batch) || v.inScope(l.rekeyed) }

// isData reports whether an error lies in what a file holds, which is a finding rather than a hindrance.
func isData(err error) bool { return err != nil && fault.From(err).Class < fault.IO }
