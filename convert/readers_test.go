package convert_test

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/status"
	"github.com/factkey/factkey/convert/verify"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/formats/store/storetest"
)

// looks runs the readers on a workspace, and returns the batch that they saw and its number of facts.
func (p *project) looks(w *convert.Workspace) (batch int, facts int64, err error) {
	ctx := p.t.Context()
	if _, err := status.Read(ctx, w); err != nil {
		return 0, 0, err
	}
	if err := status.Report(ctx, io.Discard, w); err != nil {
		return 0, 0, err
	}
	report, err := verify.Run(ctx, w.Job, w.Output, verify.Options{})
	if err != nil || !report.OK {
		return 0, 0, errors.Join(err, report.Err())
	}
	for _, file := range w.Output.State.FilesIn(txlog.Facts, "sales") {
		found, err := w.Output.Source(ctx, file)
		if err != nil {
			return 0, 0, err
		}
		data, err := store.ReadAll(ctx, found.Store, found.Info.Name)
		if err != nil {
			return 0, 0, err
		}
		facts += int64(len(p.rowsOf(file.Path, string(data))))
	}
	return w.Output.State.Batch, facts, nil
}

// viewer is a bucket for a user who may only read.
type viewer struct{ *bucket }

func (viewer) Move(context.Context, string, string) error { return fs.ErrPermission }
func (viewer) Remove(context.Context, string) error       { return fs.ErrPermission }

func TestReadersDuringABatch(t *testing.T) {
	t.Parallel()
	p := newShop(t, "")
	p.do(convert.Run)
	p.write("drops/c.csv", salesHeader+"9,flo,nut,9.00\n")
	factsAfter := map[int]int64{1: 5, 2: 6}
	early, err := convert.Open(t.Context(), p.job, p.options)
	p.must(err)

	memory := p.options.Store.(*storetest.Memory)
	reader, stalling, seen := p.on(viewer{&bucket{Memory: memory}}), &bucket{Memory: memory, remaining: 1}, map[int]bool{}
	stalling.meanwhile = func() {
		stalling.remaining = 3
		w, err := convert.Open(t.Context(), reader.job, reader.options)
		if err != nil {
			t.Error(err)
			return
		}
		batch, facts, err := reader.looks(w)
		seen[batch] = true
		if err != nil || facts != factsAfter[batch] {
			t.Errorf("a reader sees %d facts in batch %d: %v", facts, batch, err)
		}
	}
	p.on(stalling).do(fullRefresh)
	if len(seen) != 2 {
		t.Errorf("the readers saw only the batches %v", seen)
	}
	if batch, facts, err := p.looks(early); err != nil || batch != 1 || facts != factsAfter[1] {
		t.Errorf("a reader that opened before the batch sees %d facts in batch %d: %v", facts, batch, err)
	}
}

func TestReaderCannotWrite(t *testing.T) {
	p := newShop(t, "")
	p.do(convert.Run)
	before, ctx := p.files(), t.Context()
	w, err := convert.Open(ctx, p.job, p.options)
	p.must(err)
	if _, commits := any(w.Output).(interface {
		Commit(context.Context, *txlog.Record) error
	}); commits {
		t.Error("a snapshot can commit")
	}
	// The store of one of its files is the only one that a snapshot hands out.
	found, err := w.Output.Source(ctx, w.Output.State.FilesIn(txlog.Facts, "sales")[0])
	p.must(err)
	for _, err := range []error{found.Store.PutOnce(ctx, recordName(2), nil), found.Store.Put(ctx, found.Name, nil), found.Store.Remove(ctx, found.Name)} {
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("a write gives %v", err)
		}
	}
	p.equalFiles(p.files(), before, "after the reader")
}

func TestBugEndsWithStatus4AndAStack(t *testing.T) {
	p := newShop(t, "")
	want := p.uninterrupted()
	for place, breaks := range map[string]func(*convert.Options){
		"a worker": func(o *convert.Options) { o.Progress = func(convert.Progress) { panic("a bug") } },
		"the commit": func(o *convert.Options) {
			o.Check = func(context.Context, *job.Job, *convert.Snapshot) error { panic("a bug") }
		},
	} {
		broken, _ := p.fork()
		sound := *broken
		breaks(&broken.options)
		summary, err := broken.try(convert.Run)
		if err == nil || fault.From(err).Class != 4 || !strings.Contains(fault.From(err).Stack, "readers_test.go") || summary.Status != convert.StatusFailed {
			t.Fatalf("a panic in %s gives %s and %#v", place, summary.Status, err)
		}
		sound.holds(files{}, "after the panic")
		sound.do(convert.Run) // the lock is free again
		sound.holds(want, "after the next run")
	}
}
