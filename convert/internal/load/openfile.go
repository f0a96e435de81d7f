package load

import (
	"context"
	"slices"
	"sync"

	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/resend"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/unique"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
)

// openFile is a load while it is in the pipeline.
type openFile struct {
	load     *load
	previous *openFile
	input    *source.Table
	content  func() (source.Content, error)
	hasher   *resend.Hasher // nil if its records are not sampled
	watch    *resend.Watch
	skipped  *unique.Set     // the identities of its skipped rows; made on first use
	values   []*source.Table // the files that retried skipped rows are read from
	writers  [len(plan.Tables{})]*table.Writer
	bad      badRows

	isStarted bool
	starting  sync.WaitGroup
	cutter    cutter

	// isConverted says that the file has been handed over to be finished in the background.
	isConverted bool
	// finished is closed once the receipt is saved, or is known never to be.
	finished chan struct{}
	isSaved  bool
	err      error
}

// fieldsOf returns how to read a load's input, and as which columns.
func (p *pipeline) fieldsOf(l *load) (csv.Options, []formats.Field) {
	fact := p.fact.plan
	if l.input.From() == txlog.Rejected {
		return csv.Options{Zone: fact.Settings.CSV.Zone()}, txlog.RejectedFields(fact.Keying.Shape.Fields())
	}
	if l.isRetry() {
		return csv.Options{Zone: fact.Settings.CSV.Zone()}, txlog.HeldFields(fact.Keying.Shape.Fields())
	}
	options, fields := fact.CSVOptions(), formats.WithKeys(fact.Keying.InputFields(), fact.Settings.LookupColumns())
	for i := range fields {
		fields[i].Guessed = fact.Guessed && fields[i].Inferred && (fact.Earlier == nil || p.batch.refresh)
	}
	if l.input.LacksTrailer {
		options.Trailer = fact.Settings.CSV.Trailer
	}
	options.Expected = append(formats.Names(fields), options.Expected...)
	return options, fields
}

func (p *pipeline) open(f *openFile) (reader formats.Reader, err error) {
	l := f.load
	options, fields := p.fieldsOf(l)
	if f.input, err = source.Open(p.ctx, l.input.File, options); err != nil {
		return nil, err
	}
	f.resume()
	if !l.isRetry() {
		if err := p.fact.plan.CheckHeader(l.input.File, f.input.Fields()); err != nil {
			return nil, err
		}
		if p.fact.plan.HasUnplannedUnit(f.input.Fields()) {
			return nil, errUnplannedUnit
		}
		if f.input.IsCSV() && p.fact.plan.SamplesRecords() {
			f.hasher = resend.NewHasher(l.input.Name, p.fact.plan.FileValues(l.input.Name), p.fact.plan.UnderFirstNames(fields))
		}
		f.content = sync.OnceValues(f.input.Content)
		if !f.input.IsCSV() && !l.pauses() {
			// Parquet is hashed by a pass of its own, which need not wait for the conversion. identify gets the result.
			p.finishing.Go(func() { _ = flow.Guard(func() error { _, err := f.content(); return err }) })
		}
	}
	for i, t := range p.tables {
		if t.Layout != nil {
			f.writers[i] = table.NewWriter(t.Layout, p.batch.target(p.fact, l, t.Area))
		}
	}
	if l.input.From() == txlog.Skips {
		return p.readSkipped(f)
	}
	demand := p.fact.plan.Keying.Demand(fields)
	if layout := p.tables[plan.Facts].Layout; layout != nil {
		demand = layout.Demand(demand)
	}
	if l.input.From() == txlog.Rejected {
		demand = demand.Holding()
	}
	reader, err = f.input.ReadFor(demand, fields, l.input.Skip)
	if err == nil && l.input.From() == txlog.Rejected {
		reader = p.rereadRejected(l, reader)
	}
	return reader, err
}

func (f *openFile) append(ctx context.Context, parts [len(plan.Tables{})]table.Part) error {
	for i, writer := range f.writers {
		if writer == nil {
			continue
		}
		if err := writer.Append(ctx, parts[i]); err != nil {
			return err
		}
	}
	return nil
}

// finish makes a load's files durable and saves its receipt.
func (p *pipeline) finish(f *openFile) error {
	l := f.load
	if err := p.measure(f); err != nil {
		return err
	}
	if facts := f.writers[plan.Facts]; facts != nil && !l.isRetry() {
		if err := facts.Create(p.ctx); err != nil {
			return err
		}
	}
	var files [len(plan.Tables{})][]txlog.File
	err := flow.Each(p.ctx, len(files)+1, len(files)+1, func(i int) (err error) {
		if i == len(files) {
			return p.identify(f)
		}
		if f.writers[i] != nil {
			files[i], err = f.writers[i].Finish(p.ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	l.receipt.Files = slices.Concat(files[:]...)
	if f.previous != nil {
		<-f.previous.finished
		if !f.previous.isSaved {
			return nil // its error is the one to report
		}
		l.receipt.Fingerprint = f.previous.load.after()
	}
	err = p.batch.work.Save(p.ctx, &l.receipt)
	f.isSaved = err == nil
	return err
}

// identify records the content of the input that a load has read, or how far it has got.
func (p *pipeline) identify(f *openFile) error {
	if l := f.load; l.pauses() {
		f.pause()
	} else if !l.isRetry() {
		content, err := f.content()
		if err != nil {
			return err
		}
		l.receipt.Load.Input = p.batch.workspace.Hashes.Input(l.input.File, content)
		l.receipt.Load.Dialect, l.receipt.Load.Body = f.input.Dialect(), f.input.Body()
		l.receipt.Load.Rename = p.fact.plan.Settings.Renames()
		if f.bad.count > 0 {
			l.receipt.Load.Header = p.headerOf(f)
		}
	}
	return f.input.Unchanged()
}

func (f *openFile) close() {
	for i, writer := range f.writers {
		if writer != nil {
			writer.Abort()
			f.writers[i] = nil
		}
	}
	if f.input != nil {
		_ = f.input.Close()
		f.input = nil
	}
	for _, values := range f.values {
		_ = values.Close()
	}
	if f.skipped != nil {
		f.skipped.Close()
	}
	f.values, f.skipped = nil, nil
}
