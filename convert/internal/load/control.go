package load

import (
	"context"

	"github.com/factkey/factkey/convert/internal/control"
	"github.com/factkey/factkey/formats/source"
)

// measure takes the totals of a file that has been read. Those in its last line are checked at once. The
// others go into its receipt, since a control file can change between attempts, and cover several tasks' files.
func (p *pipeline) measure(f *openFile) error {
	check, l := p.fact.plan.Control, f.load
	if check == nil || l.isRetry() || l.pauses() || l.input.LacksTrailer && p.fact.plan.Settings.Control.IsTrailer() && f.input.LastLine().Number == 0 {
		return nil
	}
	// A pass uses every thread, so several at once would only take more memory.
	p.measuring.Lock()
	defer p.measuring.Unlock()
	totals, err := check.Measure(p.ctx, l.input.File, l.receipt.Load.Records())
	if err != nil {
		return err
	}
	if p.fact.plan.Settings.Control.IsTrailer() {
		return check.CompareTrailer(f.input, control.Counted{Name: l.input.Name, Totals: totals})
	}
	l.receipt.Totals = totals
	return nil
}

// checkControlFiles holds a fact's finished loads against their control files.
func (b *Batch) checkControlFiles(ctx context.Context, f *factLoads) error {
	if f.plan.Control == nil {
		return nil
	}
	// What a full refresh loads again needs none.
	reloaded := map[source.Content]bool{}
	for _, earlier := range b.workspace.Output.State.AllLoadsOf(f.plan.Name) {
		reloaded[earlier.Input.Content] = b.refresh
	}
	var files []control.Counted
	for _, l := range f.loads {
		if l.receipt.Totals != nil && (l.input.IsNew || !reloaded[l.receipt.Load.Input.Content]) {
			files = append(files, control.Counted{Name: l.input.Name, Totals: l.receipt.Totals})
		}
	}
	return f.plan.Control.CompareFiles(ctx, b.workspace.Finder, files)
}
