package load

import (
	"context"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/resend"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats/fault"
)

// The loads of a batch can be shared among processes. What one load needs of those before it, the
// keys that they issued and its own position, comes from a scan that writes nothing.

// Task is a run of the batch's inputs and their pieces, counted over all its facts.
type Task struct{ From, To int }

// Scanned is what a scan found in one input or piece.
type Scanned struct {
	Load *txlog.Load `json:"load"`
	// Members are the missing members that no earlier input of the task has, as a journal.
	Members []byte `json:"members"`
	// Repeats is that of the receipt, as far as one task can tell.
	Repeats []string      `json:"repeats,omitempty"`
	Totals  *txlog.Totals `json:"totals,omitempty"`
	Piece   *txlog.Piece  `json:"piece,omitempty"`
	// HasFault says that the data of a piece stopped the task. Nothing else is then set.
	HasFault bool `json:"has_fault,omitempty"`
}

// Issued is what the tasks need of each other's inputs.
type Issued struct {
	Members []byte `json:"members"`
	// Starts gives the position of each load, by its ID.
	Starts map[string]Position `json:"starts"`
	// Samples gives the sample of each load's records, by its ID.
	Samples map[string]resend.Sample `json:"samples"`
	// Divided has the divided inputs, by the IDs of their loads.
	Divided map[string]Divided `json:"divided,omitempty"`
}

// Converted reports which of the batch's inputs and pieces have a receipt from this plan, in the order that tasks count them.
func (i *Issued) Converted(receipts map[string]*txlog.Receipt) (converted []bool) {
	for _, id := range slices.Sorted(maps.Keys(i.Starts)) {
		has := func(name string) bool {
			return receipts[name] != nil && receipts[name].Fingerprint == i.Starts[id].Fingerprint
		}
		divided, isDivided := i.Divided[id]
		if !isDivided {
			converted = append(converted, has(id))
		}
		for piece := range divided.Starts {
			converted = append(converted, has(txlog.PieceName(id, piece+1)))
		}
	}
	return converted
}

// share is what a task takes through one pipeline: some whole inputs of a fact, or one piece of a divided input.
type share struct {
	fact  *factLoads
	loads []*load
	piece int // from 0
}

func (s share) isPiece() bool { return len(s.loads[0].input.Bounds) > 0 }

func (b *Batch) sharesOf(task Task) (shares []share) {
	before := 0
	for _, f := range b.facts {
		for _, l := range f.loads {
			for i := max(0, task.From-before); i < min(l.input.Pieces(), task.To-before); i++ {
				next := share{f, []*load{l}, i}
				if last := len(shares) - 1; last >= 0 && shares[last].fact == f && !shares[last].isPiece() && !next.isPiece() {
					shares[last].loads = append(shares[last].loads, l)
				} else {
					shares = append(shares, next)
				}
			}
			before += l.input.Pieces()
		}
	}
	return shares
}

// Scan looks up a task's rows without writing them.
func (b *Batch) Scan(ctx context.Context, task Task) (found []Scanned, outcome Outcome, err error) {
	for _, s := range b.sharesOf(task) {
		if s.isPiece() {
			var scan Scanned
			scan, outcome, err = b.scanPiece(ctx, s.fact, s.loads[0], s.piece)
			found = append(found, scan)
		} else {
			outcome, err = b.convert(ctx, s.fact, s.loads, plan.Tables{})
			for _, l := range s.loads {
				found = append(found, scannedOf(l))
			}
		}
		if err != nil || outcome.Failed != 0 || found[len(found)-1].HasFault {
			break
		}
	}
	return found, outcome, err
}

func scannedOf(l *load) Scanned {
	r := l.receipt
	return Scanned{Load: r.Load, Members: r.Members, Repeats: r.Repeats, Totals: r.Totals, Piece: r.Piece}
}

// Issue gives keys to the members that the scans of all loads found, in order. A batch that is
// bound to fail does so here, before anything is converted. Its work must be dry.
func (b *Batch) Issue(ctx context.Context, found []Scanned) (*Issued, Outcome, error) {
	issued := &Issued{Starts: map[string]Position{}, Samples: map[string]resend.Sample{}, Divided: map[string]Divided{}}
	for _, f := range b.facts {
		b.startFact(f)
		for _, l := range f.loads {
			id := l.receipt.Load.ID
			if len(l.input.Bounds) == 0 {
				l.receipt = txlog.Receipt{
					Fingerprint: b.position.Fingerprint, Load: found[0].Load, Members: found[0].Members, Repeats: found[0].Repeats, Totals: found[0].Totals,
				}
			} else {
				divided, outcome, err := b.issuePieces(ctx, f, l, found)
				if err != nil || outcome.Failed != 0 {
					return nil, outcome, err
				}
				issued.Divided[id] = divided
			}
			found = found[l.input.Pieces():]
			issued.Starts[id], issued.Samples[id] = b.position, l.receipt.Load.Sample
			issued.Members = append(issued.Members, l.receipt.Members...)
			if err := b.pass(l); err != nil {
				return nil, Outcome{}, err
			}
		}
		if outcome, err := b.check(ctx, f, summary.New(nil)); err != nil || outcome.Failed != 0 {
			return nil, outcome, err
		}
	}
	return issued, Outcome{}, nil
}

// Convert stages a task's files, with the keys that were issued.
func (b *Batch) Convert(ctx context.Context, task Task, issued *Issued) (outcome Outcome, err error) {
	if err := b.dimensions.Replay(issued.Members); err != nil {
		return Outcome{}, err
	}
	indexed := map[*factLoads]int{} // how many of a fact's loads have their samples in its index
	for _, s := range b.sharesOf(task) {
		f, first := s.fact, s.loads[0]
		at := slices.Index(f.loads, first)
		for _, earlier := range f.loads[indexed[f]:at] {
			b.indexSample(f, earlier, issued.Samples[earlier.receipt.Load.ID])
		}
		b.position = issued.Starts[first.receipt.Load.ID]
		if s.isPiece() {
			indexed[f] = at
			outcome, err = b.convertPiece(ctx, f, first, s.piece, issued.Divided[first.receipt.Load.ID])
		} else {
			indexed[f] = at + len(s.loads)
			outcome, err = b.convert(ctx, f, s.loads, f.plan.Tables)
		}
		if err != nil || outcome.Failed != 0 {
			break
		}
	}
	return outcome, err
}

// Collect is Run for a batch whose tasks have converted every input.
func (b *Batch) Collect(ctx context.Context, issued *Issued, receipts map[string]*txlog.Receipt, into *summary.Summary) (Outcome, error) {
	if err := b.dimensions.Replay(issued.Members); err != nil {
		return Outcome{}, err
	}
	// A task that issued a key of its own read other rows than its scan did.
	maps.DeleteFunc(receipts, func(_ string, receipt *txlog.Receipt) bool { return len(receipt.Members) > 0 })
	for _, f := range b.facts {
		for _, l := range f.loads {
			id := l.receipt.Load.ID
			if divided, isDivided := issued.Divided[id]; isDivided {
				var err error
				if receipts[id], err = b.joinPieces(ctx, f, l, divided, receipts); err != nil {
					return Outcome{}, err
				}
			}
		}
		b.startFact(f)
		reused, err := b.reuse(ctx, f, receipts)
		if err != nil {
			return Outcome{}, err
		}
		if reused < len(f.loads) {
			return Outcome{}, fault.New(fault.IO, "no task has converted this file, as it now is").In(f.loads[reused].input.Name).
				Fix("let every `split convert` task finish first")
		}
		for _, l := range f.loads {
			l.isReused = false // the tasks are this run's
		}
		if outcome, err := b.check(ctx, f, into); err != nil || outcome.Failed != 0 {
			return outcome, err
		}
	}
	return Outcome{}, nil
}
