package rows

import (
	"context"
	"errors"
	"io"
	"strings"

	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/store"
)

// arrowFile reads a Parquet file with arrow-go.
type arrowFile struct {
	name    string
	stored  *watchedFile
	reader  *file.Reader
	columns []arrowColumn
	fields  []formats.Field // as factkey reads the schema, which spells out that of a nested column

	group    int   // the next row group
	left     int   // the rows of the current one that are still to come
	passed   int64 // the rows before those
	rowBytes int   // about what a row of the current one takes in the pages that are read
	scratch  leafScratch
}

// arrowColumn is a top-level column, and its place in the current row group.
type arrowColumn struct {
	node   schema.Node
	kind   formats.Type
	leaves []int

	chunk  file.ColumnChunkReader // if it is flat
	nested []*nestedLeaf          // otherwise
}

// watchedFile remembers a fault of the store, which arrow-go's errors do not tell from damage.
type watchedFile struct {
	file store.File
	err  error
}

func (w *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := w.file.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

// Footer is what a Parquet file says of itself.
type Footer struct {
	Names []string
	Types []formats.Type
	Rows  int64
}

// ReadFooter opens a Parquet file with arrow-go.
func ReadFooter(ctx context.Context, from source.File) (Footer, error) {
	stored, err := from.Store.Open(ctx, from.Info.Name)
	if err != nil {
		return Footer{}, err
	}
	defer stored.Close()
	f, err := openArrow(from.Name, stored)
	if err != nil {
		return Footer{}, err
	}
	footer := Footer{Names: f.names(), Rows: f.reader.NumRows()}
	for _, column := range f.columns {
		footer.Types = append(footer.Types, column.kind)
	}
	return footer, nil
}

func openArrow(name string, stored store.File) (*arrowFile, error) {
	size := stored.Info().Size
	// arrow-go allocates whatever a footer asks for, so a damaged one is refused first.
	footer, err := parquet.Open(name, stored, size)
	if err != nil {
		return nil, err
	}
	f := &arrowFile{name: name, fields: footer.Fields(), stored: &watchedFile{file: stored}}
	// Pages are read as they are needed, since another tool may have written one huge row group.
	properties := arrowparquet.NewReaderProperties(&pages)
	properties.BufferedStreamEnabled = true
	return f, f.guard(func() (err error) {
		f.reader, err = file.NewParquetReader(io.NewSectionReader(f.stored, 0, size), file.WithReadProps(properties))
		if err != nil {
			return err
		}
		columns := f.reader.MetaData().Schema
		for leaf := range columns.NumColumns() {
			root := columns.ColumnRoot(leaf)
			if leaf == 0 || root != f.columns[len(f.columns)-1].node {
				f.columns = append(f.columns, arrowColumn{node: root, kind: typeOf(root)})
			}
			last := &f.columns[len(f.columns)-1]
			last.leaves = append(last.leaves, leaf)
		}
		return nil
	})
}

// guard calls into arrow-go, which answers some damage with a panic.
func (f *arrowFile) guard(call func() error) (err error) {
	damaged := func(cause any) error {
		return fault.New(fault.Data, "the Parquet file is damaged: %v", cause).In(f.name)
	}
	defer func() {
		cause := recover()
		if cause != nil {
			err = damaged(cause)
		}
		if f.stored.err != nil {
			err = f.stored.err
		}
	}()
	if err := call(); err != nil {
		return damaged(err)
	}
	return nil
}

func (f *arrowFile) names() (names []string) {
	for _, column := range f.columns {
		names = append(names, column.node.Name())
	}
	return names
}

// synonyms takes out of a nested schema what writers choose freely, and which gives no value another meaning.
var synonyms = strings.NewReplacer(`"item"`, `"element"`, ",utc)", ",local)", "required ", "optional ",
	" int(32,signed)", "", " int(64,signed)", "")

// isRetyped reports whether a column is nested or rare, here or as wanted, and not the same in both. Its flattened
// values could then be equal and yet mean others: a time in another unit, or the fields of a struct renamed.
func (f *arrowFile) isRetyped(position int, want formats.Type) bool {
	return synonyms.Replace(f.fields[position].Type.Native) != synonyms.Replace(want.Native)
}

func (f *arrowFile) close() {
	for i := range f.columns {
		f.columns[i].release()
	}
	f.stored.file.Close()
}

func (c *arrowColumn) release() {
	if c.chunk != nil {
		c.chunk.Close()
	}
	for _, leaf := range c.nested {
		leaf.chunk.Close()
	}
	c.chunk, c.nested = nil, nil
}

func (f *arrowFile) next(positions []int, limit int, into *Batch) error {
	err := f.guard(func() error {
		for i, position := range positions {
			if position >= 0 {
				into.stored[i].Reset(FlatType(f.columns[position].kind))
			}
		}
		for room := batchBytes; room > 0 && into.Len < limit && (f.left > 0 || f.group < f.reader.NumRowGroups()); {
			if f.left == 0 {
				if err := f.openGroup(positions); err != nil {
					return err
				}
			}
			n := min(limit-into.Len, f.left, room/f.rowBytes+1)
			room -= n * f.rowBytes
			if err := f.read(positions, n, into.stored); err != nil {
				return err
			}
			into.Len, f.left = into.Len+n, f.left-n
			f.passed += int64(n)
		}
		return nil
	})
	if err == nil && into.Len == 0 {
		return io.EOF
	}
	for i, position := range positions {
		if position >= 0 && f.isRetyped(position, into.layout.spec.Columns[i].Type) {
			into.retyped = append(into.retyped, i)
		}
	}
	return err
}

func (f *arrowFile) openGroup(positions []int) error {
	group := f.reader.RowGroup(f.group)
	f.group, f.left, f.rowBytes = f.group+1, int(group.NumRows()), 1
	for _, position := range positions {
		if position < 0 || f.left == 0 {
			continue
		}
		column := &f.columns[position]
		column.release()
		if err := column.open(group); err != nil {
			return err
		}
		for _, leaf := range column.leaves {
			size := f.reader.MetaData().RowGroups[f.group-1].Columns[leaf].MetaData.TotalUncompressedSize
			f.rowBytes += int(min(max(size, 0)/int64(f.left), batchBytes))
		}
	}
	return nil
}

func (c *arrowColumn) open(group *file.RowGroupReader) (err error) {
	if c.kind.Kind != formats.Opaque {
		c.chunk, err = group.Column(c.leaves[0])
		return err
	}
	for _, index := range c.leaves {
		leaf, err := openLeaf(group, index)
		if err != nil {
			return err
		}
		c.nested = append(c.nested, leaf)
	}
	return nil
}

func (f *arrowFile) read(positions []int, n int, into []formats.Column) error {
	readInto := make(map[int]*formats.Column, len(positions)) // a spec may name a column twice
	for i, position := range positions {
		if position < 0 || n == 0 {
			continue
		}
		column, earlier := &f.columns[position], readInto[position]
		switch {
		case earlier != nil:
			into[i].AppendRows(earlier, window(nil, earlier.Len-n, n))
		case column.nested != nil:
			flat, err := f.scratch.readNested(column, n)
			if err != nil {
				return err
			}
			into[i].Append(flat)
		default:
			if err := f.scratch.read(column.chunk, n, &into[i]); err != nil {
				return err
			}
		}
		readInto[position] = &into[i]
	}
	return nil
}

var (
	plainKinds = map[arrowparquet.Type]formats.Kind{
		arrowparquet.Types.Boolean: formats.Bool, arrowparquet.Types.Int32: formats.Int32, arrowparquet.Types.Int64: formats.Int64,
		arrowparquet.Types.Float: formats.Float32, arrowparquet.Types.Double: formats.Float64,
		arrowparquet.Types.ByteArray: formats.Binary, arrowparquet.Types.FixedLenByteArray: formats.Binary,
	}
	signedKinds   = map[int8]formats.Kind{8: formats.Int8, 16: formats.Int16, 32: formats.Int32, 64: formats.Int64}
	unsignedKinds = map[int8]formats.Kind{8: formats.Uint8, 16: formats.Uint16, 32: formats.Uint32, 64: formats.Uint64}
	units         = map[schema.TimeUnitType]formats.Unit{schema.TimeUnitMillis: formats.Millis, schema.TimeUnitMicros: formats.Micros, schema.TimeUnitNanos: formats.Nanos}
)

// typeOf returns the type of a top-level column, as arrow-go understands its schema.
func typeOf(node schema.Node) formats.Type {
	primitive, isPrimitive := node.(*schema.PrimitiveNode)
	if !isPrimitive || node.RepetitionType() == arrowparquet.Repetitions.Repeated {
		return formats.Of(formats.Opaque)
	}
	if primitive.PhysicalType() == arrowparquet.Types.Int96 {
		return formats.Type{Kind: formats.Timestamp, Unit: formats.Int96}
	}
	switch logical := node.LogicalType().(type) {
	case schema.NoLogicalType:
		return formats.Of(plainKinds[primitive.PhysicalType()])
	case schema.StringLogicalType, schema.EnumLogicalType:
		return formats.Of(formats.String)
	case schema.DateLogicalType:
		return formats.Of(formats.Date)
	case schema.UUIDLogicalType:
		return formats.Of(formats.UUID)
	case schema.IntLogicalType:
		if logical.IsSigned() {
			return formats.Of(signedKinds[logical.BitWidth()])
		}
		return formats.Of(unsignedKinds[logical.BitWidth()])
	case schema.TimestampLogicalType:
		if logical.IsAdjustedToUTC() {
			return formats.Type{Kind: formats.TimestampTZ, Unit: units[logical.TimeUnit()]}
		}
		return formats.Type{Kind: formats.Timestamp, Unit: units[logical.TimeUnit()]}
	case schema.TimeLogicalType:
		if logical.TimeUnit() == schema.TimeUnitMicros && !logical.IsAdjustedToUTC() {
			return formats.Of(formats.Time)
		}
	case schema.DecimalLogicalType:
		if logical.Precision() <= formats.MaxPrecision {
			return formats.Type{Kind: formats.Decimal, Precision: int(logical.Precision()), Scale: int(logical.Scale())}
		}
	}
	return formats.Of(formats.Opaque)
}
