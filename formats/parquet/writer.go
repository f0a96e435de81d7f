package parquet

import (
	"encoding/binary"
	"io"
	"math/bits"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// createdBy has the form that parquet-java needs before it trusts the statistics of text. Its
// version is that of this writer's layout, so that equal input gives equal bytes across releases.
const createdBy = "factkey version 1.0.0 (build go)"

// Schema is the columns and compression of an output file. It is immutable.
type Schema struct {
	codec         compress.Compression
	prefersDeltas bool
	fields        []formats.Field
	leaves        []leaf
	firstLeaves   []int // of each field, and then the number of leaves
	elements      []byte
	elementCount  int
	groups        formats.Pool[RowGroup]
}

// Deltas is a compression for files that are read far more often than they are written: no codec,
// but the delta encodings for integers and text. Older readers lack those, so no job can ask for it.
const Deltas = "deltas"

// NewSchema prepares to write the fields, all as optional columns, with the compression snappy, zstd, gzip, none or Deltas.
func NewSchema(fields []formats.Field, compression string) (*Schema, error) {
	s := &Schema{fields: append([]formats.Field(nil), fields...), firstLeaves: []int{0}}
	switch compression {
	case "snappy":
		s.codec = compress.Codecs.Snappy
	case "zstd":
		s.codec = compress.Codecs.Zstd
	case "gzip":
		s.codec = compress.Codecs.Gzip
	case Deltas:
		s.codec, s.prefersDeltas = compress.Codecs.Uncompressed, true
	case "none":
		s.codec = compress.Codecs.Uncompressed
	default:
		return nil, fault.New(fault.Usage, "%s is not a compression", fault.Quote(compression)).Fix("set compression to snappy, zstd, gzip or none")
	}
	if len(fields) == 0 {
		return nil, fault.New(fault.Usage, "a Parquet file needs at least one column")
	}
	root := node{name: "schema", shape: shape{physical: typeGroup}, children: make([]node, len(fields))}
	for i, field := range fields {
		n, err := nodeOf(field)
		if err != nil {
			return nil, &fault.Error{Class: fault.Usage, Column: field.Name, Problem: err.Error()}
		}
		root.children[i] = n
		s.leaves = n.appendLeaves(s.leaves, leaf{})
		s.firstLeaves = append(s.firstLeaves, len(s.leaves))
	}
	var w thriftWriter
	s.elementCount = root.write(&w)
	s.elements = w.data
	return s, nil
}

// Writer writes a Parquet file from encoded row groups.
type Writer struct {
	out        io.Writer
	schema     *Schema
	offset     int64
	rows       int64
	groups     thriftWriter // the footer's entries for the row groups so far
	groupCount int
	mayBeOld   bool  // some date or time is one that Spark asks the calendar of
	err        error // the first failure, after which nothing more is written
}

// NewWriter returns a writer of one file.
func NewWriter(w io.Writer, s *Schema) *Writer { return &Writer{out: w, schema: s} }

func (w *Writer) write(data []byte) {
	if w.err == nil {
		_, w.err = w.out.Write(data)
		w.offset += int64(len(data))
	}
}

func (w *Writer) start() {
	if w.offset == 0 {
		w.write([]byte(magic))
	}
}

// paddedFrom is the size of a row group that zeros follow up to a whole disk page. The next can then
// go to the disk without being copied. The format allows gaps, and parquet-java leaves them too.
const paddedFrom = 1 << 20

// Append writes the next row group, unless it has no rows. It does not release g.
func (w *Writer) Append(g *RowGroup) error {
	if w.enter(g) {
		w.write(g.data)
	}
	return w.err
}

// Give is Append for a row group that is of no more use. It releases g.
func (w *Writer) Give(g *RowGroup) error {
	if !w.enter(g) {
		g.Release()
		return w.err
	}
	if len(g.data) >= paddedFrom {
		g.data = append(g.data, make([]byte, -(w.offset+int64(len(g.data)))&(formats.DiskPage-1))...)
	}
	w.offset += int64(len(g.data))
	w.err = formats.Give(w.out, g.data, g.Release)
	return w.err
}

// enter adds a row group to the footer, and reports whether its bytes are to follow.
func (w *Writer) enter(g *RowGroup) bool {
	if w.err == nil && len(g.chunks) != len(w.schema.leaves) {
		w.err = errMisuse("a row group has %d of %d primitive columns", len(g.chunks), len(w.schema.leaves))
	}
	if w.err != nil || g.rows == 0 {
		return false
	}
	w.start()
	t := &w.groups
	t.open()
	t.list(1, wireStruct, len(g.chunks))
	var uncompressedSize int64
	for i := range g.chunks {
		g.chunks[i].write(t, &w.schema.leaves[i], w.offset)
		uncompressedSize += g.chunks[i].uncompressedSize
		w.mayBeOld = w.mayBeOld || g.chunks[i].mayBeOld(&w.schema.leaves[i])
	}
	t.int64(2, uncompressedSize)
	t.int64(3, int64(g.rows))
	t.int64(5, w.offset)
	t.int64(6, int64(len(g.data)))
	t.end()
	w.rows += int64(g.rows)
	w.groupCount++
	return w.err == nil
}

// write appends a ColumnChunk whose row group starts at base.
func (c *chunk) write(t *thriftWriter, l *leaf, base int64) {
	t.open()
	t.int64(2, 0) // deprecated, but required
	t.begin(3)
	t.int32(1, int(l.physical))
	t.list(2, wireI32, bits.OnesCount32(c.encodings))
	for rest := c.encodings; rest != 0; rest &= rest - 1 {
		t.intElement(int64(bits.TrailingZeros32(rest)))
	}
	t.list(3, wireBinary, len(l.path))
	for _, name := range l.path {
		t.stringElement(name)
	}
	t.int32(4, int(c.codec))
	t.int64(5, c.entries)
	t.int64(6, c.uncompressedSize)
	t.int64(7, c.size)
	t.int64(9, base+c.offset+c.dictionaryPageSize)
	if c.dictionaryPageSize > 0 {
		t.int64(11, base+c.offset)
	}
	if c.hasNulls || c.hasBounds {
		t.begin(12)
		c.statistics.write(t)
		t.end()
	}
	t.end()
	t.end()
}

// Close writes the footer. It does not close the underlying writer.
func (w *Writer) Close() error {
	s := w.schema
	t := thriftWriter{data: make([]byte, 0, len(s.elements)+len(w.groups.data)+3*len(s.leaves)+128)}
	t.open()
	t.int32(1, 1)
	t.list(2, wireStruct, s.elementCount)
	t.data = append(t.data, s.elements...)
	t.int64(3, w.rows)
	t.list(4, wireStruct, w.groupCount)
	t.data = append(t.data, w.groups.data...)
	if w.mayBeOld {
		writeCalendar(&t)
	}
	t.string(6, createdBy)
	t.list(7, wireStruct, len(s.leaves))
	for range s.leaves {
		t.open()
		t.begin(1) // each column sorts as its type defines
		t.end()
		t.end()
	}
	t.end()
	w.start()
	w.write(append(binary.LittleEndian.AppendUint32(t.data, uint32(len(t.data))), magic...))
	return w.err
}
