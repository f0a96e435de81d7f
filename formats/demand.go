package formats

// SplitBytes is about the most memory that a reader lets a split take, where it is free to choose the bounds.
const SplitBytes = 32 << 20

// Demand tells a reader what will be done with its rows, so that it can bound a split by the memory that this takes.
// A wrong one costs memory or time, and changes no value. The zero value is for holding every column of a split at once.
type Demand struct {
	// Columns is by column, and may be short.
	Columns []ColumnDemand
	// RowBytes are added to each row from elsewhere.
	RowBytes int
	// IsUncompressed says that the rows are written without compression.
	IsUncompressed bool
}

// ColumnDemand is what will be done with one column.
type ColumnDemand struct {
	// IsPassed says that it is only copied to an output or read by Peek.
	IsPassed bool
	// Copies counts how often each row's value is spelled out, even if rows share it in a dictionary.
	Copies int
}

// DemandOfAll returns the same demand of n columns.
func DemandOfAll(n int, each ColumnDemand) Demand {
	d := Demand{Columns: make([]ColumnDemand, n)}
	for i := range d.Columns {
		d.Columns[i] = each
	}
	return d
}

// Of returns the demand of a column.
func (d Demand) Of(column int) ColumnDemand {
	if column < len(d.Columns) {
		return d.Columns[column]
	}
	return ColumnDemand{}
}

// Holding returns the demand of a user who holds even the columns that are passed.
func (d Demand) Holding() Demand {
	columns := make([]ColumnDemand, len(d.Columns))
	for i, column := range d.Columns {
		columns[i].Copies = column.Copies
	}
	d.Columns = columns
	return d
}
