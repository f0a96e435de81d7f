package convert_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/status"
	"github.com/factkey/factkey/formats/store/storetest"
)

// Each step of a split batch is tried too early, and then the step that its error names.
func TestRemediesOfStepsOutOfOrderGiveTheBytesOfOneRun(t *testing.T) {
	p := newShop(t, "")
	whole := p.on(storetest.NewMemory())
	whole.do(convert.Run)

	p.refuses(taskOf(convert.ScanTask, 0), convert.UsageError, "run `split plan` first")
	p.do(planOf(convert.SplitOptions{Tasks: 2}))
	p.refuses(taskOf(convert.ScanTask, 2), convert.UsageError, "give one of those numbers")
	p.do(taskOf(convert.ScanTask, 1))
	p.refuses(issueKeys, convert.IOError, "let `split scan` finish for every task first")
	p.do(taskOf(convert.ScanTask, 0))
	p.refuses(taskOf(convert.ConvertTask, 1), convert.IOError, "run `split issue` first")
	p.doAll(issueKeys, taskOf(convert.ConvertTask, 1))
	p.refuses(convert.CommitTasks, convert.IOError, "let every `split convert` task finish first")
	p.doAll(taskOf(convert.ConvertTask, 0), convert.CommitTasks)
	p.holds(whole.published(), "after the remedies")
	p.verifies()
}

func TestRunThatWaitsForTheLockLoadsItsFile(t *testing.T) {
	p := newShop(t, "").onDisk()
	second := *p
	p.options.Check = func(context.Context, *job.Job, *txlog.Snapshot) error {
		second.write("drops/c.csv", salesHeader+"9,flo,nut,9.00\n")
		second.refuses(convert.Run, convert.IOError, "wait for it to end, then run again")
		return nil
	}
	p.do(convert.Run)
	second.do(convert.Run)
	second.hasColumn("facts/sales", "id", "1 2 4 7 8 9")
	second.verifies()
}

// removeStaged deletes the facts that wait for the first batch.
func (p *project) removeStaged() {
	for name := range p.files() {
		if strings.HasPrefix(name, "_factkey/work/") && strings.HasSuffix(name, ".staged") {
			p.must(os.Remove(filepath.Join(p.options.Output, name)))
		}
	}
}

func TestRemediesForDeletedStagedFiles(t *testing.T) {
	whole := newShop(t, "")
	whole.do(convert.Run)

	p := whole.onDisk()
	p.options.Check = func(context.Context, *job.Job, *txlog.Snapshot) error {
		p.removeStaged()
		return nil
	}
	p.refuses(convert.Run, convert.IOError, "run again")
	p.options.Check = nil
	p.do(convert.Run)
	p.holds(whole.published(), "after a second run")

	p = whole.onDisk()
	converts := []command{taskOf(convert.ConvertTask, 0), taskOf(convert.ConvertTask, 1)}
	p.doAll(planOf(convert.SplitOptions{Tasks: 2}), taskOf(convert.ScanTask, 0), taskOf(convert.ScanTask, 1), issueKeys)
	p.doAll(converts...)
	p.removeStaged()
	p.refuses(convert.CommitTasks, convert.IOError, "let every `split convert` task finish first")
	p.doAll(append(converts, convert.CommitTasks)...)
	p.holds(whole.published(), "after converting again")
}

func TestNextCommandFinishesAPublicationThatFailed(t *testing.T) {
	whole := newShop(t, "")
	whole.do(convert.Run)
	open := func(ctx context.Context, j *job.Job, o convert.Options) (*convert.Summary, error) {
		_, err := convert.Open(ctx, j, o)
		return nil, err
	}
	for name, next := range map[string]command{"run": convert.Run, "rekey": convert.RekeyAll, "split commit": convert.CommitTasks, "a reader": open} {
		p := whole.onDisk()
		// A link to nowhere, as to a volume that is not mounted.
		link := filepath.Join(p.options.Output, "facts")
		if err := os.Symlink(p.path("volume/facts"), link); err != nil {
			t.Skip(err)
		}
		_, err := p.try(convert.Run)
		if !errors.Is(err, txlog.ErrUnpublished) || !strings.Contains(err.Error(), "the next factkey command finishes the publication") {
			t.Fatalf("the run ends with %v", err)
		}
		if _, err := p.try(convert.Run); err == nil || !strings.Contains(err.Error(), "batch 1 is committed") {
			t.Fatalf("before the cause is mended, a run ends with %v", err)
		}
		w, err := convert.Open(t.Context(), p.job, p.options)
		p.must(err)
		told, err := status.Read(t.Context(), w)
		p.must(err)
		if len(told.Problems) != 1 || !strings.Contains(told.Problems[0], "batch 1 is committed") {
			t.Fatalf("before the cause is mended, the status has the problems %q", told.Problems)
		}
		p.must(os.Remove(link))
		p.do(next)
		p.holds(whole.published(), "after "+name)
		p.verifies()
	}
}
