package extract

import (
	"context"
	"errors"
	"slices"

	"github.com/factkey/factkey/convert/internal/derive"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

var picks = map[job.Duplicates]lookup.Pick{
	job.DuplicatesMin: lookup.PickLowest, job.DuplicatesMax: lookup.PickHighest, job.DuplicatesLatest: lookup.PickLatest,
}

func (e *Extract) indexInMemory(ctx context.Context, o IndexOptions) error {
	var collectors []collector
	for _, column := range e.Schema.indexColumns() {
		collectors = append(collectors, &memoryCollector{formats.Column{Type: e.Schema.typeOf(column)}, e.workspace.Threads})
	}
	return e.build(ctx, o, collectors, nil)
}

// build reads the extract into the collectors and indexes it.
func (e *Extract) build(ctx context.Context, o IndexOptions, collectors []collector, words func(int) ([]uint32, error)) error {
	r := e.newReader(collectors)
	if err := r.prepare(); err != nil {
		return err
	}
	r.watchTimes()
	e.fileRows = nil
	for _, file := range e.Files {
		before := r.rows
		if err := r.readFile(ctx, file, len(e.Files) == 1); err != nil {
			return err
		}
		e.fileRows = append(e.fileRows, int64(r.rows-before))
	}
	if err := r.watch.finish(); err != nil {
		return err
	}
	columns := make([]*formats.Column, len(collectors))
	for i, c := range collectors {
		var err error
		if columns[i], err = c.column(); err != nil {
			return err
		}
	}
	extract := e.Schema.extractOf(columns)
	extract.Excluded = r.excluded
	var interrupted error
	options := lookup.Options{
		Rules: e.Schema.Rules(), Issued: o.Issued, Words: words,
		Pick: picks[e.Schema.Settings.Duplicates],
		Parallel: func(n int, task func(int)) {
			interrupted = errors.Join(interrupted, flow.Each(ctx, e.workspace.Threads, n, func(i int) error { task(i); return nil }))
		},
	}
	index, err := lookup.Build(extract, options)
	if interrupted != nil {
		return interrupted
	}
	if conflict, ok := errors.AsType[*lookup.Conflict](err); ok {
		return e.explainConflict(ctx, extract, conflict)
	}
	e.Index = index
	return err
}

// reader makes one pass over an extract's files.
type reader struct {
	schema     *Schema
	threads    int
	columns    []indexColumn
	collectors []collector

	// fields are those that are stored in the files, and then the derived ones.
	fields, stored []formats.Field
	derived        *derive.Program // nil without `derive`
	filters        []*lookup.Filter
	watch          timeWatch
	rows           int
	excluded       []bool
}

func (e *Extract) newReader(collectors []collector) *reader {
	return &reader{schema: e.Schema, threads: e.workspace.Threads, columns: e.Schema.indexColumns(), collectors: collectors}
}

func (r *reader) prepare() error {
	for _, m := range r.schema.mentions() {
		if m.read && formats.IndexOfField(r.fields, m.column) < 0 {
			r.fields = append(r.fields, r.schema.Columns[formats.IndexOfField(r.schema.Columns, m.column)])
		}
	}
	if err := r.prepareDerived(); err != nil {
		return err
	}
	for _, where := range r.schema.Settings.Where {
		filter, err := inputs.Filter(r.schema.job, r.schema.Path("where"), where, r.fields[formats.IndexOfField(r.fields, where.Column)])
		if err != nil {
			return err
		}
		r.filters = append(r.filters, filter)
		if at := formats.IndexOfField(r.stored, where.Column); at >= 0 && r.schema.job.Zone() == nil {
			r.stored[at].Use |= inputs.FilterUse(where, r.stored[at].Type)
		}
	}
	return nil
}

// part is what one split gives.
type part struct {
	columns  []*formats.Column
	scratch  []formats.Column
	excluded []int32
	matches  lookup.Matches
	derived  derive.Split
	times    []partTimes
	fault    *fault.Error // its Record counts from the start of the split
}

func (r *reader) readFile(ctx context.Context, file source.File, isOnly bool) error {
	options := r.schema.csvOptions()
	options.Expected = formats.Names(r.schema.Columns)
	table, err := source.Open(ctx, file, options)
	if err != nil {
		return err
	}
	defer table.Close()
	if len(table.Fields()) == 0 && isOnly {
		return errNoHeader(file)
	}
	for _, field := range r.stored {
		isFlag := r.schema.Flag >= 0 && field.Name == r.schema.Columns[r.schema.Flag].Name
		if formats.IndexOfField(table.Fields(), field.Name) < 0 && len(table.Fields()) > 0 && !isFlag {
			return inputs.MissingColumn(file, field.Name, table.Fields()).
				Fix("export it again with that column; if it has a new name, set `rename: {new_name: %s}`", fault.Quote(field.Name))
		}
	}
	reader, err := table.Read(formats.WithKeys(r.stored, r.schema.Settings.NaturalKey), 0)
	if err != nil {
		return err
	}
	first := r.rows
	type item = flow.Item[part]
	err = flow.Splits(ctx, reader, r.threads,
		flow.Stage[item]{Do: func(it *item) error {
			split, err := r.withDerived(&it.Scratch, it.Split, it.Rows, file.Name)
			if err != nil {
				return err
			}
			return r.convert(split, &it.Scratch)
		}},
		flow.Stage[item]{Ordered: true, Do: func(it *item) error {
			if err := r.watch.add(&it.Scratch); err != nil {
				return err
			}
			if failure := it.Scratch.fault; failure != nil {
				failure.File, failure.Record = file.Name, failure.Record+int64(r.rows-first)
				return failure
			}
			return r.collect(&it.Scratch, it.Rows, first+int(max(table.Rows(), 0)))
		}})
	if err != nil {
		return err
	}
	return table.Unchanged()
}

func (r *reader) convert(split formats.Split, p *part) error {
	p.times = p.times[:0]
	if bad := split.Bad(); len(bad) > 0 {
		p.fault = new(*bad[0].Fault)
		p.fault.Record = int64(bad[0].Row + 1)
		if bad[0].BadValue {
			p.fault.Cause = errors.Join(errBadValue, p.fault.Cause)
		}
		return nil
	}
	p.columns, p.excluded = p.columns[:0], p.excluded[:0]
	if p.scratch == nil {
		p.scratch = make([]formats.Column, len(r.columns))
	}
	for i, k := range r.columns {
		name := r.schema.Columns[k.column].Name
		column, err := split.Column(formats.IndexOfField(r.fields, name))
		if err != nil {
			return err
		}
		if k.asTime {
			r.watch.observe(p, k.column, column)
			p.fault = r.castTimes(&p.scratch[i], column, k, split)
			if p.fault != nil {
				return nil //nolint:nilerr // the collector reports it, once it knows the line
			}
			column = &p.scratch[i]
		}
		p.columns = append(p.columns, column)
	}
	if r.schema.blankIsDouble() {
		keys, err := split.Column(formats.IndexOfField(r.fields, r.schema.Columns[r.schema.Surrogate].Name))
		if err != nil {
			return err
		}
		for row := range keys.Len {
			if keys.SameValue(row, r.schema.Blank, 0) {
				p.excluded = append(p.excluded, int32(row))
			}
		}
	}
	for i, filter := range r.filters {
		column, err := split.Column(formats.IndexOfField(r.fields, r.schema.Settings.Where[i].Column))
		if err != nil {
			return err
		}
		p.excluded = fault.Must(filter.Failing(p.excluded, column, &p.matches))
	}
	return nil
}

// castTimes reads a column of a history as times, and returns the fault of the first value that is none.
func (r *reader) castTimes(times, given *formats.Column, column indexColumn, split formats.Split) *fault.Error {
	bad := r.schema.Clock.Read(times, given, inputs.Settings(&r.schema.Settings.Table))
	// PostgreSQL's words for an open end stay NULL.
	open := "infinity"
	if column.column == r.schema.From {
		open = "-infinity"
	}
	at := slices.IndexFunc(bad, func(row int32) bool { return value.Text(given, int(row)) != open })
	if at < 0 {
		return nil
	}
	row := int(bad[at])
	text := value.Text(given, row)
	err := fault.New(fault.Data, "%s is not a date or time", fault.Quote(text)).Fix("correct it, or set csv.date_format, or list it in csv.nulls if it means an open end; for bands, declare both bounds as numbers in `types`")
	if value.IsSerial([]byte(text)) {
		err = fault.New(fault.Data, "%s%s", fault.Quote(text), value.SerialProblem).Fix(value.SerialRemedy)
	}
	err.Column, err.Value = r.schema.Columns[column.column].Name, text
	err.Record, err.Line = int64(row+1), split.Line(row)
	return err
}

func (r *reader) collect(p *part, rows, total int) error {
	if rows == 0 {
		return nil
	}
	if max(r.rows+rows, total) > lookup.MaxRows {
		return fault.New(fault.Data, "the extract of %s has more than %d rows", r.schema.Settings.Name, lookup.MaxRows).Fix("export fewer members")
	}
	for i, c := range r.collectors {
		if err := c.add(p.columns[i], total); err != nil {
			return err
		}
	}
	if len(r.filters) > 0 || r.schema.blankIsDouble() {
		r.excluded = append(r.excluded, make([]bool, rows)...)
		for _, row := range p.excluded {
			r.excluded[r.rows+int(row)] = true
		}
	}
	r.rows += rows
	return nil
}
