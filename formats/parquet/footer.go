package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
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

// readFooter takes the likely schema, if there is one, when the footer spells it in the same bytes.
func (f *File) readFooter(size int64, likely *fileSchema) error {
	data, start, err := f.footerBytes(size)
	if err != nil {
		return err
	}
	if footer := likely.withRowsOf(data); footer != nil {
		f.fileSchema = likely
		return f.readGroups(footer, start)
	}
	rowsFrom, rowsTo, err := checkFooter(data)
	if err != nil {
		return err
	}
	// Arrow's own constructor gives up on a whole file for one logical type that it does not know.
	footer := &metadata.FileMetaData{}
	allocate(&footer.FileMetaData)
	if err := guard("its footer", func() error { return footer.Read(context.Background(), protocolOf(data)) }); err != nil {
		return err
	}
	if footer.IsSetEncryptionAlgorithm() {
		return errEncrypted()
	}
	f.fileSchema = &fileSchema{footer: footer}
	if _, groups := parseRowFields(data[rowsFrom:rowsTo]); groups != nil {
		f.head, f.tail = bytes.Clone(data[:rowsFrom]), bytes.Clone(data[rowsTo:])
	}
	if err := f.readSchema(footer); err != nil {
		return err
	}
	f.noteDurations(footer)
	err = f.readGroups(footer, start)
	footer.RowGroups, footer.FileMetaData.Schema, footer.FileMetaData.KeyValueMetadata = nil, nil, nil
	return err
}

// footerBytes also returns where they start.
func (f *File) footerBytes(size int64) (data []byte, start int64, err error) {
	var tail [8]byte
	if size >= int64(len(magic)+len(tail)) {
		if err := f.readAt(tail[:], size-8); err != nil {
			return nil, 0, err
		}
	}
	switch string(tail[4:]) {
	case magic:
	case "PARE":
		return nil, 0, errEncrypted()
	default:
		return nil, 0, fault.New(fault.Data, "the file does not end as a Parquet file does: it is cut short, still being written, or of another format").
			Fix("copy or export the file again")
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	start = size - 8 - length
	if start < int64(len(magic)) || length > maxFooterBytes {
		return nil, 0, damaged("its footer claims %d bytes", length)
	}
	data = make([]byte, length)
	return data, start, f.readAt(data, start)
}

func protocolOf(data []byte) thrift.TProtocol {
	return thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(data)}, nil)
}

// withRowsOf returns the schema's footer with the rows of another, or nil unless only those differ.
func (s *fileSchema) withRowsOf(data []byte) *metadata.FileMetaData {
	if s == nil || s.head == nil {
		return nil
	}
	rest, hasHead := bytes.CutPrefix(data, s.head)
	rows, hasTail := bytes.CutSuffix(rest, s.tail)
	count, groups := parseRowFields(rows)
	if !hasHead || !hasTail || groups == nil {
		return nil
	}
	footer := &metadata.FileMetaData{FileMetaData: new(*s.footer.FileMetaData)}
	footer.NumRows = count
	if guard("its footer", func() error { return footer.ReadField4(context.Background(), protocolOf(groups)) }) != nil {
		return nil
	}
	return footer
}

// parseRowFields parts a footer's two fields about its rows. groups is nil if the bytes are anything else.
func parseRowFields(fields []byte) (count int64, groups []byte) {
	r := thriftReader{data: fields}
	isCount := r.byte() == nextField|wireI64
	count = unzigzag(r.uvarint())
	isList := r.byte() == nextField|wireList
	groups = r.data
	r.skip(wireList, 0)
	if !isCount || !isList || r.failed || len(r.data) > 0 {
		return 0, nil
	}
	return count, groups
}

// allocate makes a value of a type that Arrow keeps internal.
func allocate[T any](pointer **T) { *pointer = new(T) }

func errEncrypted() error {
	return fault.New(fault.Data, "the Parquet file is encrypted").Fix("export it without encryption")
}

// checkFooter makes sure that the counts which the library allocates or recurses by are honest. It
// returns the range from the end of the schema to the end of the row groups.
func checkFooter(data []byte) (rowsFrom, rowsTo int, err error) {
	const schemaField, rowGroupsField = 2, 4
	r := thriftReader{data: data}
	for id, wire := range r.fields {
		if id != schemaField || wire != wireList {
			r.skip(wire, 0)
			if id == rowGroupsField {
				rowsTo = len(data) - len(r.data)
			}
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
				return 0, 0, unsupported("its columns are nested more than %d deep", maxNesting)
			}
			if len(open) == 0 && elements > 1 {
				r.fail()
			}
		}
		if len(open) > 0 {
			r.fail()
		}
		rowsFrom = len(data) - len(r.data)
	}
	if r.failed {
		return 0, 0, damaged("its footer cannot be read")
	}
	return rowsFrom, max(rowsFrom, rowsTo), nil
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
