package extract

import (
	"context"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
)

// Aliases is a dimension's table of codes that stand for other codes, in the types of its natural key.
type Aliases struct {
	From, To []*formats.Column
	Inputs   []txlog.Input

	options  csv.Options
	files    []source.File
	fileRows []int64
}

// ReadAliases reads the dimension's `aliases`. Without that setting the table is empty.
func (e *Extract) ReadAliases(ctx context.Context) (_ *Aliases, err error) {
	w, settings, parts := e.workspace, e.Schema.Settings.Aliases, e.Schema.KeyFields()
	a := &Aliases{From: table.NewColumns(parts), To: table.NewColumns(parts)}
	if settings == nil {
		return a, nil
	}
	names := slices.Concat(settings.From, settings.To)
	a.options = (&job.Table{CSV: settings.CSV}).CSVOptions(names)
	if a.files, err = w.Finder.Find(ctx, settings.Source); err != nil {
		return nil, err
	}
	if len(a.files) == 0 {
		missing := inputs.NoFiles(w.Job, e.Schema.Path("aliases.source"), settings.Source)
		if earlier := w.Output.State.Dimensions[e.Schema.Settings.Name]; earlier != nil && len(earlier.Aliases) > 0 {
			missing.Class = fault.Data
		}
		return nil, missing
	}
	if a.Inputs, err = w.Hashes.OfEach(ctx, w.Threads, a.files); err != nil {
		return nil, err
	}
	fields := slices.Concat(parts, parts)
	for i := range fields {
		fields[i].Name = names[i]
	}
	for _, file := range a.files {
		if err := a.readFile(ctx, file, fields); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func (a *Aliases) readFile(ctx context.Context, file source.File, fields []formats.Field) error {
	input, err := source.Open(ctx, file, a.options)
	if err != nil {
		return err
	}
	defer input.Close()
	if len(input.Fields()) == 0 {
		return errNoHeader(file)
	}
	for _, field := range fields {
		if formats.IndexOfField(input.Fields(), field.Name) < 0 {
			return inputs.MissingColumn(file, field.Name, input.Fields()).Fix("name its columns in `from` and `to` of `aliases`")
		}
	}
	reader, err := input.Read(formats.WithKeys(fields, formats.Names(fields)), 0)
	if err != nil {
		return err
	}
	var rows int64
	type item = flow.Item[struct{}]
	err = flow.Splits(ctx, reader, 1, flow.Stage[item]{Ordered: true, Do: func(it *item) error {
		if bad := it.Bad(); len(bad) > 0 {
			failure := new(*bad[0].Fault)
			failure.Record = rows + int64(bad[0].Row) + 1
			if bad[0].BadValue {
				return failure.Fix("correct it, or declare the dimension's natural key as string in `types` and run `factkey rekey --all`")
			}
			return failure
		}
		columns, err := table.ColumnsOf(it.Split, len(fields))
		if err != nil {
			return err
		}
		for i, column := range slices.Concat(a.From, a.To) {
			column.Append(columns[i])
		}
		rows += int64(it.Rows)
		return nil
	}})
	a.fileRows = append(a.fileRows, rows)
	if err != nil {
		return err
	}
	return input.Unchanged()
}

// ErrorAt returns a data error at a row of the table.
func (a *Aliases) ErrorAt(ctx context.Context, row int, format string, args ...any) *fault.Error {
	return place(ctx, fault.New(fault.Data, format, args...), a.files, a.fileRows, a.options, row)
}

// Chain spells some rows' codes, each of which leads to the next.
func (a *Aliases) Chain(rows []int) string {
	const most = 6
	var codes []string
	for _, row := range rows[:min(len(rows), most)] {
		codes = append(codes, QuoteKey(a.From, row))
	}
	if len(rows) > most {
		codes = append(codes, "…")
	}
	return strings.Join(append(codes, codes[0]), " to ")
}
