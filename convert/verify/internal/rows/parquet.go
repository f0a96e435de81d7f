package rows

import (
	"context"
	"fmt"
	"strconv"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/formats/value"
)

// parquetFile reads an input with factkey's own decoder, which knows every file that a run accepts.
type parquetFile struct {
	stored store.File
	file   *parquet.File
	splits formats.Reader
	// reshapers has, by position, those of the nested columns that a Delta table has in another way.
	reshapers map[int]*parquet.Reshaper

	split     formats.Split
	columns   []*formats.Column // of the split, for each position that the file has
	rows, row int
	rowBytes  int // about what a row of the split has of text
	window    []int32
}

func openParquet(name string, stored store.File) (format, error) {
	file, err := parquet.Open(name, stored, stored.Info().Size)
	return &parquetFile{stored: stored, file: file}, err
}

// CountRows returns the number of rows of a Parquet file. Any other file is an error of class fault.Data.
func CountRows(ctx context.Context, file source.File) (int64, error) {
	stored, err := file.Store.Open(ctx, file.Info.Name)
	if err != nil {
		return 0, err
	}
	defer stored.Close()
	opened, err := parquet.Open(file.Name, stored, stored.Info().Size)
	if err != nil {
		return 0, err
	}
	return opened.Rows(), nil
}

func (f *parquetFile) names() []string { return formats.Names(f.file.Fields()) }

func (f *parquetFile) next(positions []int, limit int, into *Batch) error {
	for f.row == f.rows {
		if err := f.nextSplit(positions, into.layout.spec.Columns); err != nil {
			return err
		}
	}
	into.Len = min(limit, f.rows-f.row, batchBytes/f.rowBytes+1)
	f.window = window(f.window, f.row, into.Len)
	f.row += into.Len
	columns := f.columns
	for i, position := range positions {
		if position >= 0 {
			into.stored[i].Reset(columns[0].Type)
			into.stored[i].AppendRows(columns[0], f.window)
			columns = columns[1:]
		}
	}
	return nil
}

// window returns n row numbers from the first on, in the memory of rows.
func window(rows []int32, first, n int) []int32 {
	rows = formats.Resize(rows, n)
	for i := range rows {
		rows[i] = int32(first + i)
	}
	return rows
}

func (f *parquetFile) nextSplit(positions []int, all []Column) error {
	var present []int
	var wanted []Column
	for i, position := range positions {
		if position >= 0 {
			present, wanted = append(present, position), append(wanted, all[i])
		}
	}
	if f.splits == nil {
		f.splits = f.file.Read(present, formats.DemandOfAll(len(present), formats.ColumnDemand{Copies: 1}))
	}
	f.release()
	split, err := f.splits.Next()
	if err != nil {
		return err
	}
	f.split, f.row, f.rowBytes, f.columns = split, 0, 1, f.columns[:0]
	f.rows, err = split.Decode()
	if err != nil {
		return err
	}
	for i := range present {
		column, err := split.Column(i)
		if err != nil {
			return err
		}
		if reshaper := f.reshapers[present[i]]; reshaper != nil {
			stored := column
			column = new(formats.Column)
			if !reshaper.Reshape(column, stored) {
				return fault.New(fault.Data, "the table's type cannot hold the values within column %s", fault.Quote(wanted[i].Name))
			}
		}
		switch unit, want := f.file.Fields()[present[i]].Duration, wanted[i]; {
		case unit != "" && want.Duration != "" && unit != want.Duration:
			column = inUnit(column, unit, want.Duration)
		case value.TimeUnit(column.Type) > 0 && want.Type.Kind != formats.Opaque:
			text := new(formats.Column)
			value.Cast(text, column, formats.Of(formats.String), value.Settings{}, nil)
			column = text
		case column.Type.Kind == formats.Opaque:
			column = flatten(column)
		}
		f.columns, f.rowBytes = append(f.columns, column), f.rowBytes+column.MeanBytes()
	}
	return nil
}

// inUnit returns durations as decimals in another unit.
func inUnit(durations *formats.Column, from, to string) *formats.Column {
	places := map[string]int{"s": 0, "ms": 3, "us": 6, "ns": 9}
	var text formats.Column
	for row := range durations.Len {
		if durations.IsNull(row) {
			text.AppendNulls(1)
		} else {
			text.AppendString(fmt.Sprintf("%de%d", durations.Int(row), places[to]-places[from]))
		}
	}
	exact := new(formats.Column)
	value.Cast(exact, &text, formats.Type{Kind: formats.Decimal, Precision: formats.MaxPrecision, Scale: max(places[from]-places[to], 0)}, value.Settings{}, nil)
	return exact
}

func (f *parquetFile) release() {
	if f.split != nil {
		f.split.Release()
		f.split = nil
	}
}

func (f *parquetFile) close() {
	f.release()
	f.stored.Close()
}

// flatten spells each row of a nested column as the entries of its leaves: text that is equal for equal
// values, whichever tool wrote them. An entry is its repetition level, then its value or its definition level.
func flatten(nested *formats.Column) *formats.Column {
	flat := new(formats.Column)
	next := make([]int, len(nested.Leaves))
	var text []byte
	for range nested.Len {
		text = text[:0]
		null := true
		for i := range nested.Leaves {
			leaf := &nested.Leaves[i]
			for first := next[i]; next[i] == first || next[i] < len(leaf.Repetition) && leaf.Repetition[next[i]] > 0; next[i]++ {
				entry := next[i]
				if entry > first {
					text = strconv.AppendInt(append(text, ','), int64(leaf.Repetition[entry]), 10)
				}
				if leaf.Values.IsNull(entry) {
					text = strconv.AppendInt(append(text, '?'), int64(leaf.Definition[entry]), 10)
				} else {
					text = value.AppendText(append(text, '='), &leaf.Values, entry)
				}
				null = null && entry == first && leaf.Values.IsNull(entry) && leaf.Definition[entry] == 0
			}
			text = append(text, ';')
		}
		if null {
			flat.AppendNulls(1)
		} else {
			flat.AppendShared(text)
		}
	}
	return flat
}
