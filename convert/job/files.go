package job

import (
	"context"

	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/source"
)

// FindFunc is the Find method of a table, a dimension or its aliases.
type FindFunc func(context.Context, *source.Finder) ([]source.File, error)

// Find returns the data files of a table: those that its source finds, without its control files.
func (t *Table) Find(ctx context.Context, finder *source.Finder) ([]source.File, error) {
	found, err := finder.Find(ctx, t.Source)
	return t.Control.dataFiles(found), err
}

// Find returns the files of the extract.
func (d *Dimension) Find(ctx context.Context, finder *source.Finder) ([]source.File, error) {
	files, err := d.Table.Find(ctx, finder)
	if d.Latest {
		files = source.Latest(files)
	}
	return files, err
}

// Find returns the files of the aliases.
func (a *Aliases) Find(ctx context.Context, finder *source.Finder) ([]source.File, error) {
	return finder.Find(ctx, a.Source)
}

// CSVOptions returns how to read the table's CSV files, whose header holds the key columns.
func (t *Table) CSVOptions(keyColumns []string) csv.Options {
	c := t.Layout()
	return csv.Options{
		Delimiter: c.Delimiter, NoHeader: c.NoHeader, Columns: c.Columns, Encoding: c.Encoding,
		Quote: c.Quote, Escape: c.Escape, Skip: c.Skip, Trailer: c.Trailer, Totals: c.Totals,
		Nulls: c.Nulls, Decimal: c.Decimal, DateFormat: c.DateFormat, Zone: c.Zone(), KeyColumns: keyColumns, Rename: t.Renames(),
	}
}
