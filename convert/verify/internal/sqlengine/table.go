package sqlengine

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/operator"
	"github.com/factkey/factkey/formats/fault"
)

const databaseName = "factkey"

// Table is a read-only table whose rows are made as they are asked for.
type Table struct {
	Name    string
	Columns []Column
	// Size estimates the number of rows, so that a join keeps its smaller side in memory.
	Size int64
	// Scan starts a pass over the table that gives only these columns.
	Scan func(columns []int) (Rows, error)
	// Find, if not nil, returns these columns of the one row that has these values in the columns of Key, or nil.
	// A table with Find needs no Scan, if queries only join it on its key.
	Key  []string
	Find func(key sql.Row, columns []int) sql.Row
}

// Column is a column of a Table.
type Column struct {
	Name string
	Type sql.Type
}

// Rows is one pass over a table.
type Rows struct {
	Next  func() (sql.Row, error) // io.EOF ends the pass
	Close func()                  // optional
}

// provider gives the library the database of whichever query asks, so that queries can share it.
type provider struct{}

// databaseKey is where a query's context holds its database.
type databaseKey struct{}

func (provider) HasDatabase(_ *sql.Context, name string) bool {
	return strings.EqualFold(name, databaseName)
}

func (provider) AllDatabases(ctx *sql.Context) []sql.Database {
	if d, ok := ctx.Value(databaseKey{}).(*database); ok {
		return []sql.Database{d}
	}
	return nil
}

func (p provider) Database(ctx *sql.Context, name string) (sql.Database, error) {
	all := p.AllDatabases(ctx)
	if len(all) == 0 || !p.HasDatabase(ctx, name) {
		return nil, sql.ErrDatabaseNotFound.New(name)
	}
	return all[0], nil
}

// Function implements sql.FunctionProvider. It answers for every name, so no query reaches a built-in
// function, such as LOAD_FILE, except through package scalar.
func (provider) Function(_ *sql.Context, qualifier, name string) (sql.Function, bool) {
	return operator.Function(qualifier, strings.ToLower(name)), true
}

// database is the only one that a query sees.
type database struct{ tables []*Table }

func (d *database) Name() string { return databaseName }

func (d *database) GetTableNames(*sql.Context) ([]string, error) {
	names := make([]string, len(d.tables))
	for i, table := range d.tables {
		names[i] = table.Name
	}
	return names, nil
}

func (d *database) table(name string) *Table {
	at := slices.IndexFunc(d.tables, func(table *Table) bool { return strings.EqualFold(table.Name, name) })
	if at < 0 {
		return nil
	}
	return d.tables[at]
}

func (d *database) GetTableInsensitive(_ *sql.Context, name string) (sql.Table, bool, error) {
	table := d.table(name)
	if table == nil {
		return nil, false, nil
	}
	whole := &view{table: table}
	for i, column := range table.Columns {
		whole.uncut = append(whole.uncut, &sql.Column{
			Name: column.Name, Type: column.Type, Nullable: true, Source: table.Name, DatabaseSource: databaseName,
		})
		whole.add(i)
	}
	return whole, true, nil
}

// view is a Table cut down to the columns that a query uses.
type view struct {
	table   *Table
	names   []string // nil for all columns
	columns []int
	schema  sql.Schema
	uncut   sql.Schema // of the whole table; the views that are cut from it share its columns
}

var (
	_ sql.ProjectedTable  = (*view)(nil)
	_ sql.PrimaryKeyTable = (*view)(nil)
	_ sql.StatisticsTable = (*view)(nil)
)

func (v *view) Name() string                   { return v.table.Name }
func (v *view) String() string                 { return v.table.Name }
func (v *view) Schema(*sql.Context) sql.Schema { return v.schema }
func (v *view) Collation() sql.CollationID     { return sql.Collation_utf8mb4_0900_bin }
func (v *view) Projections() []string          { return v.names }

func (v *view) WithProjections(_ *sql.Context, names []string) (sql.Table, error) {
	positions := make(map[string]int, len(v.table.Columns))
	cut := &view{table: v.table, names: names, uncut: v.uncut}
	for i, column := range v.table.Columns {
		positions[strings.ToLower(column.Name)] = i
		if names == nil {
			cut.add(i)
		}
	}
	for _, name := range names {
		i, found := positions[strings.ToLower(name)]
		if !found {
			return nil, sql.ErrTableColumnNotFound.New(v.table.Name, name)
		}
		cut.add(i)
	}
	return cut, nil
}

// PrimaryKeySchema has no key. It is where the engine finds the columns that were cut.
func (v *view) PrimaryKeySchema(*sql.Context) sql.PrimaryKeySchema {
	return sql.NewPrimaryKeySchema(v.uncut)
}

func (v *view) add(i int) {
	v.columns = append(v.columns, i)
	v.schema = append(v.schema, v.uncut[i])
}

// RowCount is never exact, so COUNT(*) reads the files.
func (v *view) RowCount(*sql.Context) (uint64, bool, error) { return uint64(v.table.Size), false, nil }

func (v *view) DataLength(*sql.Context) (uint64, error) {
	return uint64(v.table.Size) * uint64(len(v.schema)) * 8, nil
}

type onlyPartition struct{}

func (onlyPartition) Key() []byte { return nil }

func (v *view) Partitions(*sql.Context) (sql.PartitionIter, error) {
	return sql.PartitionsToPartitionIter(onlyPartition{}), nil
}

func (v *view) PartitionRows(*sql.Context, sql.Partition) (sql.RowIter, error) {
	rows, err := v.table.Scan(v.columns)
	if err != nil {
		return nil, fault.From(err)
	}
	return rowIter{rows}, nil
}

// rowIter gives every error of a table its class, which tells it from an error of the statement.
type rowIter struct{ rows Rows }

func (r rowIter) Next(*sql.Context) (sql.Row, error) {
	row, err := r.rows.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fault.From(err)
	}
	return row, err
}

func (r rowIter) Close(*sql.Context) error {
	if r.rows.Close != nil {
		r.rows.Close()
	}
	return nil
}
