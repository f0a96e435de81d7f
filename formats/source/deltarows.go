package source

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/delta"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/value"
)

// logSpelling is how a table's log writes values, whatever the job says of its CSV.
var logSpelling = value.Settings{Decimal: ".", CustomNulls: true}

// deltaRows reads a data file as its table has it.
type deltaRows struct {
	name    string
	file    *parquet.File // nil for a table without files
	deleted *roaring.Bitmap
	fields  []formats.Field // the table's
	origins []origin        // of each of the fields
}

// origin says where the values of a table's column come from.
type origin struct {
	place int // in the file, or -1
	// constant is the value in every row, if it has no place.
	constant *formats.Column
	// reshaper is for a nested column that the file stores in another way.
	reshaper *parquet.Reshaper
	// refusal waits until the values are asked for, since those of a dropped column seldom are.
	refusal error
}

func openDeltaRows(ctx context.Context, f File, in *input) (_ *deltaRows, err error) {
	d := &deltaRows{name: f.Name}
	if f.Delta.Add != nil {
		if d.file, err = parquet.Open(f.Name, in, in.file.Info().Size); err != nil {
			return nil, err
		}
		if d.deleted, err = f.Deleted(ctx, d.file.Rows()); err != nil {
			return nil, err
		}
	}
	placeOf := d.finder()
	for _, column := range f.Delta.Table.Columns {
		if err := d.addColumn(f, column, placeOf(column)); err != nil {
			problem := fault.From(err)
			problem.Column = column.Name
			return nil, problem
		}
	}
	return d, nil
}

// finder returns a function that gives the place of a column in the file, or -1.
func (d *deltaRows) finder() func(delta.Column) int {
	if d.file == nil {
		return func(delta.Column) int { return -1 }
	}
	names, ids := formats.PositionsOf(formats.Names(d.file.Fields())), d.file.FieldIDs()
	hasIDs := slices.ContainsFunc(ids, func(id int32) bool { return id != 0 })
	return func(column delta.Column) int {
		switch {
		case column.IsPartition:
			return -1
		case column.ByID && hasIDs:
			return slices.Index(ids, column.Metadata.ID)
		}
		return names.Of(column.Stored)
	}
}

func (d *deltaRows) addColumn(f File, column delta.Column, place int) (err error) {
	declared := column.ValueType()
	from := origin{place: place}
	switch {
	case place < 0:
		from.constant, err = partitionValue(f, formats.Field{Name: column.Name, Type: declared})
	case declared.Kind == formats.Opaque:
		from.reshaper, err = column.Reshaper(d.file.Fields()[place])
	default:
		// Some writers store nanoseconds, which the table's type could not hold.
		if stored := d.file.Fields()[place].Type; stored.Unit == formats.Nanos && declared.IsTime() {
			declared.Unit = formats.Nanos
		}
	}
	d.fields = append(d.fields, formats.Field{Name: column.Name, Type: declared})
	d.origins = append(d.origins, from)
	return err
}

// partitionValue returns a column of one row, which is NULL if the field is no partition column.
func partitionValue(f File, field formats.Field) (*formats.Column, error) {
	constant := &formats.Column{Type: field.Type}
	at := indexOfPartition(f.Partitions, field.Name)
	switch {
	case at < 0 || f.Partitions[at].Null:
		constant.AppendNulls(1)
	case field.Type.Kind == formats.Binary:
		constant.AppendString(f.Partitions[at].Value)
	case len(value.Cast(constant, f.Partitions[at].text(), field.Type, logSpelling, nil)) > 0:
		return nil, fault.New(fault.Data, "the table's log gives this file the partition value %s, which is no %s", fault.Quote(f.Partitions[at].Value), field.Type).
			Fix("write that partition of the table again")
	}
	return constant, nil
}

// Fields returns the table's columns.
func (d *deltaRows) Fields() []formats.Field { return d.fields }

// Rows returns the number of rows that are not deleted.
func (d *deltaRows) Rows() int64 {
	if d.file == nil {
		return 0
	}
	return d.file.Rows() - int64(d.deleted.GetCardinality())
}

// keepStored spares a column the change to the table's type if it is wanted as the file has it, as Spark's INT96 may be.
// It returns the type in which the column is then read.
func (d *deltaRows) keepStored(column int, wanted formats.Field) formats.Type {
	field, from := &d.fields[column], &d.origins[column]
	switch {
	case field.Type == wanted.Type:
	case from.place >= 0 && d.file.Fields()[from.place].Type == wanted.Type:
		field.Type, from.reshaper = wanted.Type, nil
	case field.Type.Kind == formats.Opaque && wanted.Type.Kind == formats.Opaque:
		err := fault.New(fault.Data, "the table now has the column as %s, and it was loaded as %s", field.Type, wanted.Type).In(d.name)
		err.Column = wanted.Name
		field.Type, from.refusal = wanted.Type, err.Fix("load the table again with `run --full-refresh`")
	}
	return field.Type
}

// Read returns a reader of the columns at some positions in Fields.
func (d *deltaRows) Read(columns []int, demand formats.Demand) formats.Reader {
	if d.file == nil {
		return noRows{}
	}
	r := &deltaReader{rows: d, columns: columns, deleted: d.deleted.Iterator()}
	var places []int
	var demands []formats.ColumnDemand
	for i, column := range columns {
		r.inner = append(r.inner, len(places))
		if place := d.origins[column].place; place >= 0 {
			each := demand.Of(i)
			each.IsPassed = each.IsPassed && d.deleted.IsEmpty() && d.isAsStored(column)
			places, demands = append(places, place), append(demands, each)
		}
	}
	demand.Columns = demands
	r.stored = d.file.Read(places, demand)
	return r
}

// isAsStored reports whether the file has a column just as the table does.
func (d *deltaRows) isAsStored(column int) bool {
	from := &d.origins[column]
	return from.place >= 0 && from.reshaper == nil && from.refusal == nil && d.file.Fields()[from.place].Type == d.fields[column].Type
}

type deltaReader struct {
	rows    *deltaRows
	columns []int
	inner   []int // for each of the columns that the file has, its number in stored
	stored  formats.Reader
	deleted roaring.IntPeekable
	passed  int64 // the file's rows before the next split
}

// Next implements formats.Reader.
func (r *deltaReader) Next() (formats.Split, error) {
	for {
		stored, err := r.stored.Next()
		if err != nil {
			return nil, err
		}
		total, err := stored.Decode()
		if err != nil {
			stored.Release()
			return nil, err
		}
		s := &deltaSplit{reader: r, stored: stored, rows: total, kept: r.keep(total)}
		if s.kept != nil {
			s.rows = len(s.kept)
		}
		if s.rows > 0 {
			return s, nil
		}
		stored.Release()
	}
}

// keep returns those of the next rows that are not deleted, or nil for all.
func (r *deltaReader) keep(rows int) []int32 {
	first := r.passed
	r.passed += int64(rows)
	if !r.deleted.HasNext() || int64(r.deleted.PeekNext()) >= r.passed {
		return nil
	}
	kept := make([]int32, 0, rows)
	for row := range rows {
		if r.deleted.HasNext() && int64(r.deleted.PeekNext()) == first+int64(row) {
			r.deleted.Next()
		} else {
			kept = append(kept, int32(row))
		}
	}
	return kept
}

type deltaSplit struct {
	reader *deltaReader
	stored formats.Split
	rows   int
	kept   []int32      // nil if no row is deleted
	memory *deltaMemory // nil until a column is made
}

type deltaMemory struct{ columns []deltaColumn }

type deltaColumn struct {
	ready          *formats.Column
	gathered, cast formats.Column
}

var deltaMemories formats.Pool[deltaMemory]

func (s *deltaSplit) Decode() (int, error)  { return s.rows, nil }
func (s *deltaSplit) Bad() []formats.BadRow { return nil }
func (s *deltaSplit) Line(int) int64        { return 0 }

func (s *deltaSplit) Column(i int) (_ *formats.Column, err error) {
	if s.memory == nil {
		s.memory = deltaMemories.Get()
		s.memory.columns = formats.Resize(s.memory.columns, len(s.reader.columns))
	}
	c := &s.memory.columns[i]
	if c.ready == nil {
		c.ready, err = s.make(i, c)
	}
	return c.ready, err
}

func (s *deltaSplit) make(i int, c *deltaColumn) (*formats.Column, error) {
	d, at := s.reader.rows, s.reader.columns[i]
	from := &d.origins[at]
	if from.refusal != nil {
		return nil, from.refusal
	}
	if from.constant != nil {
		c.gathered.Repeat(from.constant, s.rows)
		return &c.gathered, nil
	}
	column, err := s.stored.Column(s.reader.inner[i])
	if err != nil {
		return nil, err
	}
	if s.kept != nil {
		c.gathered.Gather(column, s.kept)
		column = &c.gathered
	}
	field := d.fields[at]
	switch {
	case from.reshaper != nil:
		if !from.reshaper.Reshape(&c.cast, column) {
			problem := fault.New(fault.Data, "the file has values within this column that the table's type cannot hold").In(d.name)
			problem.Column = field.Name
			return nil, problem.Fix("write that file of the table again, or name the column in `drop`")
		}
	case column.Type == field.Type:
		return column, nil
	case column.Type.Kind == formats.Binary && field.Type.Kind == formats.String:
		return column.AsText(), nil // some writers leave text unmarked
	case isNullType(column.Type):
		c.cast.Reset(field.Type)
		c.cast.AppendNulls(s.rows)
	case len(value.Cast(&c.cast, column, field.Type, logSpelling, nil)) > 0:
		problem := fault.New(fault.Data, "the file stores the column as %s, with values that the table's %s cannot hold", column.Type, field.Type).In(d.name)
		problem.Column = field.Name
		return nil, problem.Fix("write that file of the table again, or set types: {%s: %q}", fault.Quote(field.Name), column.Type)
	}
	return &c.cast, nil
}

func (s *deltaSplit) Stored(i int) formats.Stored {
	if s.kept != nil || !s.reader.rows.isAsStored(s.reader.columns[i]) {
		return nil
	}
	return s.stored.Stored(s.reader.inner[i])
}

func (s *deltaSplit) Release() {
	s.stored.Release()
	if s.memory != nil {
		for i := range s.memory.columns {
			s.memory.columns[i].ready = nil
		}
		deltaMemories.Put(s.memory)
		s.memory = nil
	}
}
