package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/factkey/factkey/convert/internal/keying"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
)

// after returns the fingerprint of the next load. Keys are issued in order, so that covers this one's input too.
func (l *load) after() string {
	record := l.receipt.Load
	return txlog.Chain(l.receipt.Fingerprint, record.Input.Name, record.Input.Hash, record.RetryOf, string(record.RetryFrom), fmt.Sprint(record.Skipped))
}

// pass moves the batch's position beyond a load that some other attempt or process has finished.
func (b *Batch) pass(l *load) error {
	b.position = Position{Fingerprint: l.after(), LastLogID: b.position.LastLogID + l.receipt.Load.Exceptions}
	b.progress.past(l)
	return b.dimensions.Replay(l.receipt.Members)
}

// reuse takes over the work of earlier attempts, for as many loads from the first as it still holds, and returns their number.
func (b *Batch) reuse(ctx context.Context, f *factLoads, receipts map[string]*txlog.Receipt) (int, error) {
	for i, l := range f.loads {
		planned := l.receipt.Load
		receipt := receipts[planned.ID]
		if holds, err := b.stillHolds(ctx, l, receipt); err != nil || !holds {
			return i, err
		}
		l.receipt = *receipt
		b.reusedFacts = append(b.reusedFacts, slices.DeleteFunc(slices.Clone(receipt.Files), isNoFact)...)
		l.isReused = !b.work.Owns(receipt)
		if receipt.Piece != nil {
			watch := b.samples(f).Watch()
			watch.Add(receipt.Piece.Witnesses)
			l.receipt.Repeats = watch.Repeated()
		}
		b.indexSample(f, l, receipt.Load.Sample)
		f.addMisses(receipt.Misses)
		if err := b.pass(l); err != nil {
			return i, err
		}
		if record := l.receipt.Load; !record.Time.Equal(planned.Time) {
			record.Time, record.Since = planned.Time, planned.Since
			if err := b.restamp(ctx, f, l); err != nil {
				return i, err
			}
		}
		if f.written != nil {
			f.stagedSkipped = append(f.stagedSkipped, slices.DeleteFunc(slices.Clone(l.receipt.Files), func(file txlog.File) bool { return !txlog.Skipped.Holds(file.Path) })...)
			if err := b.newIdentityReader(f).readStaged(ctx, l.receipt.Files); err != nil {
				return i, err
			}
		}
	}
	return len(f.loads), nil
}

// ReusedFacts returns the files of facts that another attempt or process converted.
func (b *Batch) ReusedFacts() []txlog.File { return b.reusedFacts }

func isNoFact(file txlog.File) bool { return !txlog.Facts.Holds(file.Path) }

func (b *Batch) stillHolds(ctx context.Context, l *load, receipt *txlog.Receipt) (bool, error) {
	if receipt == nil || receipt.Fingerprint != b.position.Fingerprint || receipt.FirstLogID != b.position.LastLogID+1 {
		return false, nil
	}
	done, planned := receipt.Load, l.receipt.Load
	switch {
	case done.Input.Name != planned.Input.Name || done.RetryOf != planned.RetryOf || done.RetryFrom != planned.RetryFrom || done.Skipped != planned.Skipped:
		return false, nil
	case l.isRetry():
		return true, nil
	case done.Input.StoredSize != l.input.Size:
		return false, nil
	}
	b.workspace.Hashes.Remember(done.Input)
	current, err := b.workspace.Hashes.Of(ctx, l.input.File)
	return current.Content == done.Input.Content, err
}

// restamp gives the exceptions of an earlier attempt this one's batch time.
func (b *Batch) restamp(ctx context.Context, f *factLoads, l *load) error {
	files := l.receipt.Files
	at := slices.IndexFunc(files, func(file txlog.File) bool { return txlog.Exceptions.Holds(file.Path) })
	if at < 0 {
		return nil
	}
	staged, err := b.workspace.Output.Source(ctx, files[at])
	if err != nil {
		return err
	}
	layout := f.plan.Tables[plan.Exceptions].Layout
	column, loggedAt := keying.LoggedAt(b.workspace.Time)
	copied, err := table.Copy{
		Layout: layout, Target: b.target(f, l, txlog.Exceptions), KeepEmpty: true,
		Fields: layout.Fields, NewEditor: func(string) table.Editor { return table.Constant(column, loggedAt) },
	}.Run(ctx, staged)
	if err == nil {
		files[at] = copied[0]
	}
	return err
}

// target says where a load's files in one area go.
func (b *Batch) target(f *factLoads, l *load, area txlog.Area) table.Target {
	id := l.receipt.Load.ID
	name := id
	if l.pauses() && area == txlog.Facts {
		name = txlog.PieceName(id, l.piece.number)
	}
	return table.Target{Work: b.work, Load: id, Path: table.PathIn(area.Folder(f.plan.Name), name), Threads: b.workspace.Threads}
}
