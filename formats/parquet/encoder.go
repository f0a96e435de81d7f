package parquet

import (
	"fmt"
	"slices"

	"github.com/factkey/factkey/formats"
)

// RowGroup is an encoded row group. It depends on neither its Encoder nor the columns it was made from.
type RowGroup struct {
	rows   int
	data   []byte
	chunks []chunk // with offsets into data
	home   *formats.Pool[RowGroup]
}

// Release gives the row group's memory back for reuse.
func (g *RowGroup) Release() { g.home.Put(g) }

// Encoder encodes row groups, one column at a time. The zero value is ready for use by one goroutine.
// The bytes that it makes depend only on the schema, the values and the form of their columns.
type Encoder struct {
	schema *Schema
	group  *RowGroup
	column int // the next one

	// The rest is scratch memory.
	definitions  []int16
	present      formats.Column
	dictionaries dictionaryBuilder
	pageWriter   pageWriter
	pages        []page
	checker      pageChecker
}

func errMisuse(format string, args ...any) error {
	return fmt.Errorf("cannot write Parquet: "+format, args...)
}

// Begin starts a row group. Each column of the schema must follow, in order, through Add or Copy.
func (e *Encoder) Begin(s *Schema, rows int) {
	// Groups of one schema are of much the same size, so they share their memory with no others.
	g := s.groups.Get()
	*g = RowGroup{rows: rows, data: g.data[:0], chunks: g.chunks[:0], home: &s.groups}
	e.group = g
	e.schema, e.column = s, 0
}

// reserve gives a new row group its likely size, since growing from nothing would copy often and leave garbage.
func (e *Encoder) reserve(size int) {
	if g := e.group; g.data == nil {
		g.data = formats.Allocate[byte](min(size, formats.SplitBytes))[:0]
	}
}

// Finish returns the row group.
func (e *Encoder) Finish() *RowGroup {
	g := e.group
	e.group = nil
	return g
}

// leaves returns those of the next column.
func (e *Encoder) leaves() []leaf {
	return e.schema.leaves[e.schema.firstLeaves[e.column]:e.schema.firstLeaves[e.column+1]]
}

// Add encodes the next column, which may be in any form.
func (e *Encoder) Add(c *formats.Column) error {
	if e.column == len(e.schema.fields) {
		return errMisuse("a row group has too many columns")
	}
	field, leaves := e.schema.fields[e.column], e.leaves()
	if c.Type != field.Type || c.Len != e.group.rows || len(c.Leaves) != 0 && len(c.Leaves) != len(leaves) {
		return errMisuse("column %q has %d rows of %v, not %d of %v", field.Name, c.Len, c.Type, e.group.rows, field.Type)
	}
	for i := range leaves {
		var err error
		switch {
		case c.Type.Kind != formats.Opaque:
			err = e.addLeaf(&leaves[i], e.flatLevels(c), true)
		case len(c.Leaves) > 0:
			err = e.addLeaf(&leaves[i], &c.Leaves[i], false)
		default:
			e.definitions = formats.Resize(e.definitions, c.Len)
			clear(e.definitions)
			err = e.addLeaf(&leaves[i], &formats.Leaf{Definition: e.definitions, Values: formats.Column{Len: c.Len}}, false)
		}
		if err != nil {
			return err
		}
	}
	e.column++
	return nil
}

// flatLevels returns a flat column as a leaf, which has no definition levels if it has no NULLs.
func (e *Encoder) flatLevels(c *formats.Column) *formats.Leaf {
	l := &formats.Leaf{Values: *c}
	if formats.AnyTrue(c.Nulls) {
		e.definitions = formats.Resize(e.definitions, c.Len)
		l.Definition = e.definitions
		fill(l.Definition[min(len(c.Nulls), c.Len):], 1)
		setDefined(l.Definition, c.Nulls[:min(len(c.Nulls), c.Len)])
	}
	return l
}

//go:noinline
func setDefined(levels []int16, nulls []bool) {
	levels = levels[:len(nulls)]
	for row, null := range formats.AsBytes(nulls)[:len(levels)] {
		levels[row] = int16(null ^ 1)
	}
}

// addLeaf encodes one chunk.
func (e *Encoder) addLeaf(l *leaf, source *formats.Leaf, withStatistics bool) error {
	values := e.presentValues(l, source)
	var codes []int32
	values, codes = e.dictionaries.build(&values, l)
	if width := l.width(); l.inBytes() && width > 0 {
		if slices.ContainsFunc(values.Spans, func(span formats.Span) bool { return int(span.End-span.Start) != width }) {
			return errMisuse("a value of column %q does not have %d bytes", l.path[0], width)
		}
	}
	g := e.group
	e.reserve(min(4*g.rows*len(e.schema.leaves), formats.SplitBytes/4))
	c := chunk{codec: e.schema.codec, offset: int64(len(g.data)), entries: int64(source.Values.Len), encodings: 1 << encodingRLE}
	if withStatistics {
		c.hasNulls, c.nulls = true, c.entries-int64(max(values.Len, len(codes)))
		c.bound(&values, l)
	}
	g.data = e.pageWriter.writeChunk(g.data, &c, l, source, &values, codes, e.schema.prefersDeltas)
	c.size = int64(len(g.data)) - c.offset
	g.chunks = append(g.chunks, c)
	return nil
}

// presentValues returns the leaf's values without the slots of NULLs.
func (e *Encoder) presentValues(l *leaf, source *formats.Leaf) formats.Column {
	v, levels, kept := &source.Values, source.Definition, &e.present
	present := formats.Column{Len: v.Len, Data: v.Data, Dict: v.Dict}
	if len(levels) > 0 {
		present.Len = l.countDefined(levels)
	}
	switch {
	case present.Len == 0:
		present.Dict = nil
	case v.Dict != nil:
		present.Codes = compact(&kept.Codes, v.Codes[:v.Len], levels, l.maxDefinition, present.Len)
	case l.inBytes():
		present.Spans = compact(&kept.Spans, v.Spans[:v.Len], levels, l.maxDefinition, present.Len)
	default:
		present.Ints = compact(&kept.Ints, v.Ints[:v.Len], levels, l.maxDefinition, present.Len)
	}
	return present
}

// compact returns the n values whose level is defined, using scratch unless that is all of them.
func compact[T int32 | int64 | formats.Span](scratch *[]T, values []T, levels []int16, defined int16, n int) []T {
	if n == len(values) {
		return values
	}
	*scratch = formats.Resize(*scratch, n+1)
	kept, at := *scratch, 0
	for i, level := range levels {
		kept[at] = values[i]
		at += formats.Bit(level == defined)
	}
	return kept[:n]
}
