package load

import (
	"context"
	"errors"
	"slices"

	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// A large input can be divided among tasks. Each piece goes through the pipeline as a load that resumes
// from a receipt, and pauses with another. A scan starts from nothing, and Issue adds the scans up to
// give each piece its true start. Issue also reads the input's last few records, and so ends the load
// as an undivided one ends: with its checks, its dialect and its hash.

// piece is the stretch of its input that a load reads.
type piece struct {
	source.Piece
	before txlog.Piece
	// number counts from 1. It is 0 for the rest after the pieces, which ends the load.
	number int
}

// pauses reports whether the load is to stop short of what needs its whole input.
func (l *load) pauses() bool { return l.piece != nil && l.piece.number > 0 }

// resumed returns the load of a divided input's ith piece, or with i == l.input.Pieces(), of the rest.
func (l *load) resumed(i int, start txlog.Receipt) *load {
	bounds := l.input.Bounds
	next := &load{input: l.input, receipt: txlog.Receipt{Load: cloneCounts(start.Load)}, piece: &piece{Piece: source.Piece{From: bounds[i], IsLast: true}}}
	if start.Piece != nil {
		next.piece.before = *start.Piece
	}
	if i < l.input.Pieces() {
		next.piece.To, next.piece.IsLast, next.piece.number = bounds[i+1], false, i+1
		next.input.Size /= int64(l.input.Pieces())
	}
	return next
}

func cloneCounts(record *txlog.Load) *txlog.Load {
	clone := *record
	clone.Lookups = slices.Clone(record.Lookups)
	return &clone
}

// resume puts an open file where the pieces before its own have left it.
func (f *openFile) resume() {
	if piece := f.load.piece; piece != nil {
		f.input.Narrow(piece.Piece, f.load.receipt.Load.Records(), piece.before.Passed)
		f.bad = badRows{count: piece.before.BadRows, first: piece.before.FirstBad}
	}
}

// pause notes in the receipt where the file stands.
func (f *openFile) pause() {
	paused := &txlog.Piece{Number: f.load.piece.number, Passed: f.input.Passed(), BadRows: f.bad.count, FirstBad: f.bad.first}
	paused.FirstBad.Cause = nil
	if f.watch != nil {
		paused.Witnesses = f.watch.Witnesses()
	}
	f.load.receipt.Piece = paused
}

// Divide sets the bounds of the inputs that are to be read in two or more pieces, as many as piecesOf wants for their sizes.
func (b *Batch) Divide(ctx context.Context, piecesOf func(size int64) int) (err error) {
	for _, f := range b.facts {
		for i, l := range f.loads {
			pieces, whyWhole := piecesOf(l.input.Size), ""
			switch {
			case pieces < 2 || l.isRetry():
			case l.input.Skip > 0:
				whyWhole = "its first records have been loaded"
			default:
				options, _ := newPipeline(ctx, b, f, nil, plan.Tables{}).fieldsOf(l)
				f.plan.Inputs[i].Bounds, whyWhole, err = source.Divide(ctx, l.input.File, options, pieces)
			}
			if err != nil {
				return err
			}
			if whyWhole != "" {
				b.workspace.Notices.Add("%s stays whole in one task, since %s", fault.Printable(l.input.Name), whyWhole)
			}
		}
	}
	return nil
}

// scanPiece leaves a fault in the data to Issue, which can say in which line and record it is.
func (b *Batch) scanPiece(ctx context.Context, f *factLoads, l *load, i int) (Scanned, Outcome, error) {
	part := l.resumed(i, l.receipt)
	outcome, err := b.convert(ctx, f, []*load{part}, plan.Tables{})
	if failure, isFault := errors.AsType[*fault.Error](err); isFault && failure.Class == fault.Data && i > 0 {
		return Scanned{HasFault: true}, Outcome{}, nil
	}
	return scannedOf(part), outcome, err
}

// Divided is what the tasks and the commit need to know of a divided input.
type Divided struct {
	// Starts has the load as it stands before each piece.
	Starts []txlog.Receipt `json:"starts"`
	// Whole is the finished load, without its files.
	Whole txlog.Receipt `json:"whole"`
}

// issuePieces adds up the scans of an input's pieces, and finishes its load. It leaves the batch's position as it was.
func (b *Batch) issuePieces(ctx context.Context, f *factLoads, l *load, scans []Scanned) (divided Divided, _ Outcome, _ error) {
	position := b.position
	defer func() { b.position = position }()
	sum := txlog.Receipt{Load: l.receipt.Load, Piece: &txlog.Piece{}}
	var members []byte
	for i := range l.input.Pieces() {
		if scans[i].HasFault {
			outcome, err := b.convert(ctx, f, []*load{l.resumed(i, sum)}, plan.Tables{})
			if err == nil && outcome.Failed == 0 {
				err = plan.ErrChanged("this file").In(l.input.Name)
			}
			return divided, outcome, err
		}
		if err := b.dimensions.Replay(scans[i].Members); err != nil {
			return divided, Outcome{}, err
		}
		// Only the rest needs the witnesses, and the commit gets them anew from the conversions.
		start := txlog.Receipt{Load: sum.Load, Piece: new(*sum.Piece)}
		start.Piece.Witnesses = nil
		divided.Starts, members = append(divided.Starts, start), append(members, scans[i].Members...)
		sum = followedBy(sum, scans[i])
	}
	rest := l.resumed(l.input.Pieces(), sum)
	outcome, err := b.convert(ctx, f, []*load{rest}, plan.Tables{})
	l.receipt = rest.receipt
	l.receipt.Fingerprint, l.receipt.FirstLogID = position.Fingerprint, position.LastLogID+1
	l.receipt.Members = append(members, rest.receipt.Members...)
	divided.Whole = l.receipt
	return divided, outcome, err
}

// followedBy adds to a paused load the scan of its next piece.
func followedBy(sum txlog.Receipt, scan Scanned) txlog.Receipt {
	record, piece := cloneCounts(sum.Load), *sum.Piece
	if piece.BadRows == 0 && scan.Piece.BadRows > 0 {
		piece.FirstBad = scan.Piece.FirstBad
		piece.FirstBad.Record += record.Records()
		if piece.FirstBad.Line > 0 {
			piece.FirstBad.Line += piece.Passed.Lines
		}
	}
	piece.BadRows += scan.Piece.BadRows
	piece.Passed = piece.Passed.Then(scan.Piece.Passed)
	piece.Witnesses = append(piece.Witnesses, scan.Piece.Witnesses...)
	record.Counts.Add(scan.Load.Counts)
	for i := range record.Lookups {
		record.Lookups[i].Add(scan.Load.Lookups[i])
	}
	record.Exceptions += scan.Load.Exceptions
	return txlog.Receipt{Load: record, Piece: &piece}
}

// convertPiece stages the files of one piece. The batch's position is that of its input.
func (b *Batch) convertPiece(ctx context.Context, f *factLoads, l *load, i int, divided Divided) (Outcome, error) {
	part := l.resumed(i, divided.Starts[i])
	part.piece.IsLast = i == l.input.Pieces()-1 // it takes in the rest
	b.position.LastLogID += part.receipt.Load.Exceptions
	return b.convert(ctx, f, []*load{part}, f.plan.Tables)
}

// joinPieces returns the receipt of a divided input, or nil unless each piece has one that agrees with its scan.
func (b *Batch) joinPieces(ctx context.Context, f *factLoads, l *load, divided Divided, receipts map[string]*txlog.Receipt) (*txlog.Receipt, error) {
	whole := divided.Whole
	whole.Piece, whole.Misses = &txlog.Piece{}, nil
	var files []txlog.File
	for i, end := range append(slices.Clone(divided.Starts[1:]), whole) {
		done := receipts[txlog.PieceName(whole.Load.ID, i+1)]
		if done == nil || done.Fingerprint != whole.Fingerprint || done.Load.Counts != end.Load.Counts || done.Load.Exceptions != end.Load.Exceptions {
			return nil, nil
		}
		files = append(files, done.Files...)
		whole.Piece.Witnesses = append(whole.Piece.Witnesses, done.Piece.Witnesses...)
		whole.Misses = addUpMisses(whole.Misses, done.Misses)
	}
	for _, t := range f.plan.Tables {
		joined, err := b.joinFiles(ctx, f, l, t, slices.DeleteFunc(slices.Clone(files), func(file txlog.File) bool { return !t.Area.Holds(file.Path) }))
		if err != nil {
			return nil, err
		}
		whole.Files = append(whole.Files, joined...)
	}
	return &whole, nil
}

// joinFiles leaves the facts in a file for each piece. Every other table has one file for a load.
func (b *Batch) joinFiles(ctx context.Context, f *factLoads, l *load, t plan.Table, files []txlog.File) ([]txlog.File, error) {
	switch {
	case len(files) < 2:
		return files, nil
	case t.Area == txlog.Facts && txlog.RowsIn(files) == 0:
		return files[:1], nil
	case t.Area == txlog.Facts:
		return slices.DeleteFunc(files, func(file txlog.File) bool { return file.Rows == 0 }), nil
	}
	staged := make([]source.File, len(files))
	for i, file := range files {
		var err error
		if staged[i], err = b.workspace.Output.Source(ctx, file); err != nil {
			return nil, err
		}
	}
	return table.Copy{Layout: t.Layout, Target: b.target(f, l, t.Area)}.Run(ctx, staged...)
}

func addUpMisses(sum, more []map[string]int64) []map[string]int64 {
	for i, sample := range more {
		if i == len(sum) {
			sum = append(sum, map[string]int64{})
		}
		for key, rows := range sample {
			sum[i][key] += rows
		}
	}
	return sum
}
