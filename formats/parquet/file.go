package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

const (
	maxFooterBytes = 1 << 30
	maxCount       = 1 << 48 // keeps sums of a footer's numbers from overflowing
)

// File is a Parquet file whose footer has been read. It is safe for concurrent use.
type File struct {
	name    string
	source  io.ReaderAt
	rows    int64
	fields  []formats.Field
	ids     []int32
	columns []sourceColumn
	leaves  []leaf
	groups  []sourceGroup
}

// sourceColumn places a top-level column among the file's leaves.
type sourceColumn struct {
	first, end int
	optional   bool
}

type sourceGroup struct {
	rows   int64
	chunks []chunk // one for each leaf
}

// chunk is what a footer says about a column chunk.
type chunk struct {
	codec              compress.Compression
	offset, size       int64
	uncompressedSize   int64
	entries            int64  // values and NULLs
	dictionaryPageSize int64  // set only for writing
	encodings          uint32 // a bit for each encoding
	statistics
}

// Open reads the footer of a Parquet file. The name is for error messages.
func Open(name string, r io.ReaderAt, size int64) (*File, error) {
	f := &File{name: name, source: r}
	if err := f.readFooter(size); err != nil {
		return nil, locate(err, name, "")
	}
	return f, nil
}

// Fields returns the top-level columns. The caller does not change them.
func (f *File) Fields() []formats.Field { return f.fields }

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.rows }

// RowGroups returns the number of row groups that have rows.
func (f *File) RowGroups() int { return len(f.groups) }

// KeepRowGroups has Read give only some of them.
func (f *File) KeepRowGroups(from, to int) { f.groups = f.groups[from:to] }

func (f *File) readAt(buffer []byte, offset int64) error {
	n, err := f.source.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends at byte %d, sooner than when it was opened", offset+int64(n))
	}
	return err
}

func (f *File) readFooter(size int64) error {
	var tail [8]byte
	if size >= int64(len(magic)+len(tail)) {
		if err := f.readAt(tail[:], size-8); err != nil {
			return err
		}
	}
	switch string(tail[4:]) {
	case magic:
	case "PARE":
		return errEncrypted()
	default:
		return fault.New(fault.Data, "the file does not end as a Parquet file does: it is cut short, still being written, or of another format").
			Fix("copy or export the file again")
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	start := size - 8 - length
	if start < int64(len(magic)) || length > maxFooterBytes {
		return damaged("its footer claims %d bytes", length)
	}
	data := make([]byte, length)
	if err := f.readAt(data, start); err != nil {
		return err
	}
	if err := checkFooter(data); err != nil {
		return err
	}
	// Arrow's own constructor gives up on a whole file for one logical type that it does not know.
	footer := &metadata.FileMetaData{}
	allocate(&footer.FileMetaData)
	protocol := thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}, nil)
	if err := guard("its footer", func() error { return footer.Read(context.Background(), protocol) }); err != nil {
		return err
	}
	if footer.IsSetEncryptionAlgorithm() {
		return errEncrypted()
	}
	if err := f.readSchema(footer); err != nil {
		return err
	}
	f.noteDurations(footer)
	return f.readGroups(footer, start)
}

// allocate makes a value of a type that Arrow keeps internal.
func allocate[T any](pointer **T) { *pointer = new(T) }

func errEncrypted() error {
	return fault.New(fault.Data, "the Parquet file is encrypted").Fix("export it without encryption")
}

// checkFooter makes sure that the counts which the library allocates or recurses by are honest.
func checkFooter(data []byte) error {
	r := thriftReader{data: data}
	for id, wire := range r.fields {
		if id != 2 || wire != wireList {
			r.skip(wire, 0)
			continue
		}
		var open []int // how many children each enclosing group still lacks
		_, elements := r.list()
		if elements == 0 {
			r.fail()
		}
		for ; elements > 0 && !r.failed; elements-- {
			children := 0
			for id, wire := range r.fields {
				if id == 5 {
					children = r.int32(wire)
				} else {
					r.skip(wire, 0)
				}
			}
			if len(open) > 0 {
				open[len(open)-1]--
			}
			open = append(open, children)
			for len(open) > 0 && open[len(open)-1] == 0 {
				open = open[:len(open)-1]
			}
			if len(open) > maxNesting {
				return unsupported("its columns are nested more than %d deep", maxNesting)
			}
			if len(open) == 0 && elements > 1 {
				r.fail()
			}
		}
		if len(open) > 0 {
			r.fail()
		}
	}
	if r.failed {
		return damaged("its footer cannot be read")
	}
	return nil
}

func (f *File) readSchema(footer *metadata.FileMetaData) error {
	count := int(footer.FileMetaData.Schema[0].GetNumChildren())
	if count > formats.MaxColumns {
		return fault.New(fault.Data, "the file has %d columns, and the limit is %d", count, formats.MaxColumns).
			Fix("export fewer columns")
	}
	names := make(map[string]string, count)
	for next := 1; len(f.fields) < count; {
		f.ids = append(f.ids, footer.FileMetaData.Schema[next].GetFieldID())
		n, err := readNode(footer, &next)
		if err != nil {
			return err
		}
		key := formats.NameKey(n.name)
		if other, taken := names[key]; taken {
			return fault.New(fault.Data, "the columns %s and %s have the same name, ignoring case and outer spaces", fault.Quote(other), fault.Quote(n.name)).
				Fix("rename one of them in the file")
		}
		names[key] = n.name
		first := len(f.leaves)
		f.leaves = n.appendLeaves(f.leaves, leaf{})
		f.fields = append(f.fields, formats.Field{Name: n.name, Type: typeOf(n)})
		f.columns = append(f.columns, sourceColumn{first, len(f.leaves), n.repetition == optional})
	}
	for i := range f.leaves {
		f.leaves[i].calendar = calendarOf(footer.KeyValueMetadata(), &f.leaves[i].shape)
	}
	return nil
}

// FieldIDs returns the id of each of the Fields, or 0 for one that has none.
func (f *File) FieldIDs() []int32 { return f.ids }

// readNode reads the schema element at *next and its descendants.
func readNode(footer *metadata.FileMetaData, next *int) (node, error) {
	element := footer.FileMetaData.Schema[*next]
	n := node{name: element.Name, repetition: repetition(element.GetRepetitionType())}
	isIgnored, err := ignoreUnknownType(footer, *next)
	if err != nil {
		return n, err
	}
	n.physical, n.annotation, n.isUnordered = typeGroup, readAnnotation(footer, *next), isIgnored
	*next++
	for range element.GetNumChildren() {
		child, err := readNode(footer, next)
		if err != nil {
			return n, err
		}
		n.children = append(n.children, child)
	}
	valid := n.repetition >= required && n.repetition <= repeated
	if len(n.children) == 0 {
		n.physical = physical(element.GetType())
		if n.physical == typeFixed {
			n.length = int(element.GetTypeLength())
		}
		valid = valid && element.IsSetType() && n.physical >= typeBool && (n.physical < typeFixed || n.length > 0)
	}
	if !valid {
		return n, damaged("the field %s has no valid type", fault.Quote(n.name))
	}
	if !utf8.ValidString(n.name) {
		return n, damaged("the name of the field %s is not UTF-8", fault.Quote(n.name))
	}
	return n, nil
}

// readGroups keeps what is needed of the row groups, whose chunks must lie before the offset end.
func (f *File) readGroups(footer *metadata.FileMetaData, end int64) error {
	for index, group := range footer.RowGroups {
		if group.NumRows < 0 || group.NumRows > maxCount-f.rows || len(group.Columns) != len(f.leaves) {
			return damaged("row group %d does not match the schema", index+1)
		}
		chunks := make([]chunk, len(f.leaves))
		for i, column := range group.Columns {
			meta, leaf := column.MetaData, &f.leaves[i]
			if column.GetFilePath() != "" {
				return unsupported("its rows are in other files")
			}
			if meta == nil || physical(meta.Type) != leaf.physical || meta.NumValues < group.NumRows || meta.NumValues > maxCount ||
				meta.NumValues > group.NumRows && (leaf.maxRepetition == 0 || group.NumRows == 0) {
				return damaged("column %s of row group %d does not match the schema or the row count", fault.Quote(leaf.path[0]), index+1)
			}
			c := chunk{
				codec: compress.Compression(meta.Codec), offset: meta.DataPageOffset, size: meta.TotalCompressedSize,
				uncompressedSize: min(meta.TotalUncompressedSize, maxCount), entries: meta.NumValues,
				statistics: readStatistics(footer, index, i, leaf),
			}
			for _, used := range meta.Encodings {
				c.encodings |= 1 << uint64(used)
			}
			// Some writers put zero for an offset that they do not have.
			if offset := meta.GetDictionaryPageOffset(); offset > 0 && (offset < c.offset || c.offset == 0) {
				c.offset = offset
			}
			if group.NumRows > 0 && (c.offset < int64(len(magic)) || c.size <= 0 || c.size > end-c.offset) {
				return damaged("column %s of row group %d lies outside the file", fault.Quote(leaf.path[0]), index+1)
			}
			chunks[i] = c
		}
		f.rows += group.NumRows
		if group.NumRows > 0 {
			f.groups = append(f.groups, sourceGroup{group.NumRows, chunks})
		}
	}
	// Some writers leave the total at zero.
	if footer.NumRows != f.rows && footer.NumRows != 0 {
		return damaged("its row groups hold %d rows, but its footer counts %d", f.rows, footer.NumRows)
	}
	return nil
}
