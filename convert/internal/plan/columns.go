package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/keying"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/source"
)

// ChooseColumns decides the columns of each fact's files and tables, and binds its lookups.
func (b *Batch) ChooseColumns(ctx context.Context, w *workspace.Workspace, dimensions *dimension.Set, shortcuts func(*Fact) Shortcuts) error {
	for _, f := range b.Facts {
		c := &columnChooser{workspace: w, dimensions: dimensions, fact: f, refresh: b.Refresh, assumesNoUnits: shortcuts(f)&AssumeNoUnits != 0}
		err := c.choose(ctx, shortcuts(f)&SampleTypes != 0)
		if err == nil {
			f.widenForDelta(w.Job)
			err = f.bind(w, dimensions, b.Refresh)
		}
		if err != nil {
			// A column may seem to be missing only because the file that has it could not be read.
			return cmp.Or(f.Fault, err)
		}
	}
	return b.checkDeltaColumns(w.Job, dimensions)
}

type columnChooser struct {
	workspace      *workspace.Workspace
	dimensions     *dimension.Set
	fact           *Fact
	refresh        bool
	assumesNoUnits bool
}

func (c *columnChooser) choose(ctx context.Context, sample bool) error {
	chooseKnown := c.extendEarlier
	if c.fact.Earlier == nil || c.refresh && len(c.fact.Inputs) > 0 {
		chooseKnown = c.chooseAfresh
	}
	if err := chooseKnown(ctx, sample); err != nil {
		return err
	}
	return c.addNewColumns(ctx)
}

// inspect surveys the fact's files. If a later one has a fault, the plan ends before it. The files
// up to there are converted first: one may have an earlier fault, and their work is kept for the next run.
func (c *columnChooser) inspect(ctx context.Context, request source.Request) (source.Survey, error) {
	f := c.fact
	request.CSV, request.Threads = f.CSVOptions(), c.workspace.Threads
	request.Keys = f.Settings.LookupColumns()
	request.TakesWords = func(column string) bool { return formats.IndexOfName(request.Keys, column) >= 0 }
	for {
		files := f.Files()
		survey, err := source.Inspect(ctx, files, request)
		if err == nil || fault.From(err).Class != fault.Data {
			return survey, err
		}
		at := slices.IndexFunc(files, func(file source.File) bool { return file.Name == fault.From(err).File })
		if at <= 0 {
			return survey, err
		}
		f.Inputs = f.Inputs[:slices.IndexFunc(f.Inputs, func(input Input) bool { return input.RetryOf == "" && input.Name == files[at].Name })]
		f.Fault = err
	}
}

// extendEarlier keeps the columns of earlier batches, with the types that the job now declares.
func (c *columnChooser) extendEarlier(ctx context.Context, sample bool) error {
	f, settings := c.fact, c.fact.Settings
	if err := f.followRenames(c.workspace.Job); err != nil {
		return err
	}
	fixed := f.Earlier.Fields()
	if f.AppliesEdits {
		fixed = inputs.Retype(&settings.Table, fixed)
	}
	fields, err := inputs.Declare(c.workspace.Job, "facts."+f.Name, &settings.Table, fixed)
	if err != nil {
		return err
	}
	inputs.MarkUndeclared(&settings.Table, fields)
	if err := c.learnDurations(ctx, fields); err != nil {
		return err
	}
	var unspelled []string // no value has yet shown how their numbers or dates are written
	for i, field := range fields {
		column := txlog.SourceColumn{Optional: true}
		if i < len(f.Earlier.Source) {
			column = f.Earlier.Source[i]
		}
		column.Field = field
		f.Columns = append(f.Columns, column)
		isNumber := field.Type.IsInteger() || field.Type.Kind == formats.Decimal || field.Type.Kind == formats.Float64
		if isNumber && (field.DecimalMark+settings.CSV.Decimal == "" || field.Currency == "") || field.Type.IsTime() && field.DateOrder+settings.CSV.DateFormat == "" {
			unspelled = append(unspelled, field.Name)
		}
	}
	f.Guessed = sample && len(unspelled) > 0
	if sample || len(unspelled) == 0 || len(f.Files()) == 0 {
		return nil
	}
	survey, err := c.inspect(ctx, source.Request{Fixed: fields, Only: unspelled})
	inUnspelled, inFields := formats.PositionsOf(unspelled), formats.PositionsOf(formats.Names(fields))
	for _, found := range survey.Columns {
		if inUnspelled.Of(found.Name) >= 0 {
			f.Columns[inFields.Of(found.Name)].Spelling = found.Spelling
		}
	}
	return err
}

// chooseAfresh takes the columns from the files.
func (c *columnChooser) chooseAfresh(ctx context.Context, sample bool) error {
	f, j := c.fact, c.workspace.Job
	declared, err := inputs.Declare(j, "facts."+f.Name, &f.Settings.Table, nil)
	if err != nil {
		return err
	}
	survey, err := c.inspect(ctx, source.Request{Fixed: declared, Text: keying.TextColumns(f.Settings, c.dimensions), Sample: sample})
	if err != nil {
		return err
	}
	if len(survey.Columns) == 0 {
		return fault.New(fault.Data, "the file is empty, so the columns of %s are not known", f.Name).In(f.Inputs[0].Name).
			Fix("run again when a file with a header has arrived")
	}
	if f.Columns, err = c.columnsOf(survey, declared); err != nil {
		return err
	}
	fields := (&txlog.Fact{Source: f.Columns}).Fields()
	for _, name := range f.Settings.Drop {
		isFound := func(found source.Column) bool { return formats.NameKey(found.Name) == formats.NameKey(name) }
		switch {
		case f.Earlier != nil || f.Settings.IsDerived(name) || formats.IndexOfName(f.Settings.Optional, name) >= 0 || slices.ContainsFunc(survey.Columns, isFound):
		case !survey.Complete:
			return c.chooseAfresh(ctx, false) // a file that the sample left out may have it
		default:
			return inputs.NoColumn(j, f.Path("drop"), name, survey.Columns[0].FirstFile, formats.Names(fields))
		}
	}
	for _, notice := range inputs.Notices(f.Name, fields) {
		c.workspace.Notices.Add("%s", notice)
	}
	f.Guessed = !survey.Complete
	return nil
}

// columnsOf returns the columns of the first file, and those of later ones that are declared.
func (c *columnChooser) columnsOf(survey source.Survey, declared []formats.Field) (columns []txlog.SourceColumn, err error) {
	first := survey.Columns[0].FirstFile
	inDeclared, wasOptional := formats.PositionsOf(formats.Names(declared)), c.fact.optionalColumns()
	var names []string
	for _, found := range survey.Columns {
		if found.FirstFile != first && inDeclared.Of(found.Name) < 0 {
			continue // addNewColumns may take it in
		}
		names = append(names, found.Name)
		columns = append(columns, txlog.SourceColumn{Field: fieldOf(found), Optional: found.FirstFile != first || wasOptional[formats.NameKey(found.Name)]})
	}
	inFound := formats.PositionsOf(names)
	for _, field := range declared {
		switch {
		case inFound.Of(field.Name) >= 0:
		case wasOptional[formats.NameKey(field.Name)] || formats.IndexOfName(c.fact.Settings.Optional, field.Name) >= 0:
			columns = append(columns, txlog.SourceColumn{Field: field, Optional: true})
		default:
			return nil, inputs.NoColumn(c.workspace.Job, c.fact.Path("types."+field.Name), field.Name, first, names)
		}
	}
	return columns, nil
}

func fieldOf(found source.Column) formats.Field {
	if found.Empty && found.Type.Kind == formats.Opaque && !parquet.IsNested(found.Type) {
		found.Type = formats.Of(formats.String) // Parquet's type for a column of NULLs, which later files may fill
	}
	return found.Field
}

// optionalColumns says, by NameKey, which columns earlier batches let a file lack.
func (f *Fact) optionalColumns() map[string]bool {
	optional := map[string]bool{}
	if f.Earlier != nil {
		for _, column := range f.Earlier.Source {
			optional[formats.NameKey(column.Name)] = column.Optional
		}
	}
	return optional
}
