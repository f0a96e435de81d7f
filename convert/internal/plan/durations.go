package plan

import (
	"cmp"
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/source"
)

// learnDurations gives a unit to the integer columns that have had none, from the first new Parquet file to name one.
func (c *columnChooser) learnDurations(ctx context.Context, fields []formats.Field) error {
	if !slices.ContainsFunc(fields, func(field formats.Field) bool { return field.Type.Kind == formats.Int64 && field.Duration == "" }) {
		return nil
	}
	if c.assumesNoUnits {
		c.fact.AssumesNoUnits = true
		return nil
	}
	units, err := source.Durations(ctx, c.fact.Files(), c.fact.CSVOptions(), c.workspace.Threads)
	for i := range fields {
		fields[i].Duration = cmp.Or(fields[i].Duration, units[formats.NameKey(fields[i].Name)])
	}
	return err
}

// HasUnplannedUnit reports whether the columns of a new file belie AssumeNoUnits.
func (f *Fact) HasUnplannedUnit(given []formats.Field) bool {
	return f.AssumesNoUnits && slices.ContainsFunc(given, func(field formats.Field) bool {
		return field.Duration != "" && slices.ContainsFunc(f.Columns, func(column txlog.SourceColumn) bool {
			return column.Duration == "" && formats.NameKey(column.Name) == formats.NameKey(field.Name)
		})
	})
}
