package load

import (
	"github.com/factkey/factkey/convert/internal/resend"
)

// samples returns the index of the fact's earlier files, which the batch's own join as they are read.
func (b *Batch) samples(f *factLoads) *resend.Index {
	if f.samples == nil {
		f.samples = f.plan.IndexSamples(b.workspace.Output.State)
	}
	return f.samples
}

// indexSample lets the loads after this one be compared with it.
func (b *Batch) indexSample(f *factLoads, l *load, sample resend.Sample) {
	if len(sample) > 0 {
		b.samples(f).Add(l.receipt.Load.ID, sample)
	}
}

// watchRecords compares a split with the earlier files. It is called in input order.
func (p *pipeline) watchRecords(w *worker) {
	f := w.file
	if f.hasher == nil {
		return
	}
	if f.watch == nil {
		f.watch = p.batch.samples(p.fact).Watch()
		if piece := f.load.piece; piece != nil {
			f.watch.Add(piece.before.Witnesses)
		}
	}
	if w.size > 0 {
		f.watch.Add(w.hashes)
	}
	if w.isLast && !f.load.pauses() {
		receipt := &f.load.receipt
		receipt.Load.Sample, receipt.Repeats = f.watch.Sample(), f.watch.Repeated()
		p.batch.indexSample(p.fact, f.load, receipt.Load.Sample)
		f.watch = nil
	}
}
