package source

import (
	"io"
	"strings"
	"sync"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// textSettings apply to text that has no CSV file around it: partition values and Parquet strings.
func textSettings(o csv.Options) value.Settings {
	return value.Settings{Decimal: o.Decimal, DateFormat: o.DateFormat, CustomNulls: o.Nulls != nil, Zone: o.Zone}
}

// Read returns the file's rows as the given fields, without the first skip records. It is called
// at most once. Fields are found by name, ignoring case and outer spaces; one that the file lacks
// is NULL. A value that its field's type cannot hold exactly makes a bad row.
func (t *Table) Read(fields []formats.Field, skip int64) (formats.Reader, error) {
	return t.ReadFor(formats.Demand{}, fields, skip)
}

// ReadFor is Read for a user who does other than hold the fields of each split.
func (t *Table) ReadFor(demand formats.Demand, fields []formats.Field, skip int64) (formats.Reader, error) {
	if t.IsCSV() && t.own == 0 {
		return noRows{}, nil
	}
	r := &adapter{table: t, skip: skip, passed: t.recordsBefore, outputs: make([]output, len(fields))}
	var (
		columns []int
		asked   []formats.Field
		demands []formats.ColumnDemand
		adapts  = skip > 0
	)
	for k, field := range fields {
		out := &r.outputs[k]
		out.field = field
		switch i, has := t.index[formats.NameKey(field.Name)]; {
		case has && i >= t.own:
			t.setPartition(out, t.partition(i))
		case !has || isNullType(t.fields[i].Type) && t.fields[i].Type != field.Type:
			out.constant = &formats.Column{Type: field.Type}
			out.constant.AppendNulls(1)
		default:
			stored := t.fields[i].Type
			if rows, isDelta := t.parquet.(*deltaRows); isDelta {
				stored = rows.keepStored(i, field)
			}
			if unit := t.fields[i].Duration; field.Duration != "" && unit != field.Duration {
				out.unit = unit
			}
			out.column, out.cast = len(columns), !t.IsCSV() && (stored != field.Type || out.unit != "")
			out.check = !t.IsCSV() && value.MayRefuse(field.Use, stored)
			if out.cast && t.Rows() > 0 && !isConvertible(stored, field.Type) {
				return nil, inconvertible(stored, field).In(t.file.Name)
			}
			each := demand.Of(k)
			each.IsPassed = each.IsPassed && !out.cast && !out.check && skip == 0
			each.Copies += formats.Bit(out.cast)
			columns, asked, demands = append(columns, i), append(asked, field), append(demands, each)
		}
		adapts = adapts || out.cast || out.check || out.constant != nil
	}
	demand.Columns = demands
	if t.IsCSV() {
		t.csv.AddToRows(demand.RowBytes)
		r.inner = t.csv.Read(columns, asked)
	} else {
		r.inner = t.parquet.Read(columns, demand)
	}
	if !adapts {
		return r.inner, nil
	}
	return r, nil
}

type noRows struct{}

func (noRows) Next() (formats.Split, error) { return nil, io.EOF }

// output says where the values of a field come from.
type output struct {
	field formats.Field

	column int // in the inner reader
	cast   bool
	check  bool   // against the field's Use
	unit   string // of durations that are stored in another than the field's

	constant *formats.Column // of one row; if not nil, there is no inner column
	text     string          // the constant as its folder spells it
	misfit   *fault.Error    // why that is no value of the field
}

func (t *Table) setPartition(out *output, partition Partition) {
	text := partition.text()
	out.constant, out.text = &formats.Column{Type: out.field.Type}, partition.Value
	var bad []int32
	if isParsed(out.field.Type) {
		bad = value.NewParser(out.field, t.textSettings).Parse(out.constant, text.Data, text.Spans, text.Nulls, nil)
	} else {
		bad = value.Cast(out.constant, text, out.field.Type, t.textSettings, nil)
		bad = value.NewParser(out.field, t.textSettings).CheckValues(text, bad)
	}
	if len(bad) > 0 {
		out.misfit = t.misfit(out.field, text, 0)
		out.misfit.Problem = "the partition value " + out.misfit.Problem
	}
}

// isNullType reports whether a type is Parquet's for a column of NULLs alone, which pyarrow and Polars write.
func isNullType(t formats.Type) bool {
	_, annotation, _ := strings.Cut(t.Native, " ")
	return annotation == "null"
}

func isParsed(t formats.Type) bool {
	return t.Kind != formats.String && t.Kind != formats.Binary && t.Kind != formats.Opaque
}

// adapter adds constants to the splits of a reader, casts their columns and skips their first records.
type adapter struct {
	table   *Table
	inner   formats.Reader
	outputs []output
	skip    int64
	passed  int64     // the records that Next has counted
	spare   sync.Pool // of released splits
}

func (r *adapter) Next() (formats.Split, error) {
	for {
		inner, err := r.inner.Next()
		if err != nil {
			return nil, err
		}
		rows, first := notDecoded, 0
		before := r.passed
		// Only decoding counts a split's records. For Parquet that costs nothing, and its faults have no line to go by.
		if r.skip > 0 || !r.table.IsCSV() {
			if rows, err = inner.Decode(); err != nil {
				inner.Release()
				return nil, err
			}
			first = int(min(r.skip, int64(rows)))
			r.passed += int64(rows)
			r.skip -= int64(first)
			if first == rows {
				inner.Release()
				continue
			}
		}
		s, _ := r.spare.Get().(*adaptedSplit)
		if s == nil {
			s = &adaptedSplit{adapter: r, columns: make([]adaptedColumn, len(r.outputs))}
		}
		s.split, s.total, s.first, s.before = inner, rows, first, before
		return s, nil
	}
}
