package parquet

import (
	"io"
	"slices"

	"github.com/factkey/factkey/formats"
)

// keptBytes is how much a split keeps of the columns that were only peeked at, in case they are wanted again.
const keptBytes = 24 << 20

// Read returns a reader of the columns at the given positions in Fields. They keep the file's own types.
func (f *File) Read(columns []int, demand formats.Demand) formats.Reader {
	r := &reader{file: f, columns: slices.Clone(columns), demand: demand, groups: f.groups, isSpelled: make([]bool, len(f.leaves))}
	for i, column := range columns {
		for leaf := f.columns[column].first; leaf < f.columns[column].end; leaf++ {
			r.leaves = append(r.leaves, leaf)
			r.isSpelled[leaf] = r.isSpelled[leaf] || demand.Of(i).Copies > 0
		}
	}
	slices.Sort(r.leaves)
	r.leaves = slices.Compact(r.leaves)
	return r
}

type reader struct {
	file      *File
	columns   []int
	demand    formats.Demand
	leaves    []int         // of the columns
	isSpelled []bool        // by leaf: the demand has copies of it
	groups    []sourceGroup // not begun yet
	cutter    *cutter       // of the row group that is being cut, if any
}

// Next implements formats.Reader.
func (r *reader) Next() (formats.Split, error) {
	if r.cutter == nil || r.cutter.rowsLeft == 0 {
		r.cutter = nil
		if len(r.groups) == 0 {
			return nil, io.EOF
		}
		group := &r.groups[0]
		r.groups = r.groups[1:]
		isWhole, err := r.isWhole(group)
		if err != nil {
			return nil, err
		}
		if isWhole {
			return &split{reader: r, group: group, rows: int(group.rows)}, nil
		}
		if r.cutter, err = r.newCutter(group); err != nil {
			return nil, err
		}
	}
	rows, parts, err := r.cutter.cut()
	if err != nil {
		return nil, err
	}
	return &split{reader: r, rows: rows, parts: parts}, nil
}

func (r *reader) locate(err error, leaf int) error {
	return locate(err, r.file.name, r.file.leaves[leaf].path[0])
}

// split is a whole row group, or some of the rows of one.
type split struct {
	reader *reader
	rows   int
	group  *sourceGroup // if it is whole
	parts  []part       // by leaf, if it is not
	memory *splitMemory // nil until a column is decoded
	kept   int          // the bytes of the columns that it has decoded for good
}

type splitMemory struct {
	columns  []decodedColumn
	peeked   decodedColumn // a column that there was no room to keep
	peekedAt int
	scratch  scratch
}

type decodedColumn struct {
	column, dictionary formats.Column
	ready              bool
}

// forget keeps the column's own memory, and lets go of any page that it refers to.
func (d *decodedColumn) forget() {
	d.column.Reset(formats.Type{})
	d.dictionary.Reset(formats.Type{})
	d.ready = false
}

var splitMemories formats.Pool[splitMemory]

// Decode implements formats.Split.
func (s *split) Decode() (int, error) { return s.rows, nil }

// Bad implements formats.Split.
func (s *split) Bad() []formats.BadRow { return nil }

// Line implements formats.Split.
func (s *split) Line(int) int64 { return 0 }

// Stored implements formats.Split.
func (s *split) Stored(i int) formats.Stored {
	return &stored{s, i, s.reader.file, s.group, s.reader.columns[i], s.memory != nil && s.memory.columns[i].ready}
}

// Release implements formats.Split.
func (s *split) Release() {
	if s.memory != nil {
		for i := range s.memory.columns {
			s.memory.columns[i].forget()
		}
		s.memory.peeked.forget()
		splitMemories.Put(s.memory)
	}
	s.memory, s.parts = nil, nil
}

// Column implements formats.Split.
func (s *split) Column(i int) (*formats.Column, error) {
	if s.memory == nil {
		s.memory = splitMemories.Get()
		s.memory.columns = formats.Resize(s.memory.columns, len(s.reader.columns))
	}
	decoded := &s.memory.columns[i]
	if !decoded.ready {
		if err := s.decode(decoded, i); err != nil {
			return nil, err
		}
		s.kept += decoded.column.Size() + decoded.dictionary.Size()
	}
	return &decoded.column, nil
}

func (s *split) peek(i int) (*formats.Column, error) {
	m := s.memory
	if s.kept < keptBytes || m.columns[i].ready {
		return s.Column(i)
	}
	if !m.peeked.ready || m.peekedAt != i {
		m.peeked.ready, m.peekedAt = false, i
		if err := s.decode(&m.peeked, i); err != nil {
			return nil, err
		}
	}
	return &m.peeked.column, nil
}

func (s *split) decode(dst *decodedColumn, i int) error {
	f, index := s.reader.file, s.reader.columns[i]
	decode := s.decodeFlat
	if f.fields[index].Type.Kind == formats.Opaque {
		decode = s.decodeOpaque
	}
	if err := decode(dst, f.columns[index], f.fields[index].Type); err != nil {
		return locate(err, f.name, f.fields[index].Name)
	}
	dst.ready = true
	return nil
}

func (s *split) decodeFlat(dst *decodedColumn, source sourceColumn, t formats.Type) error {
	c := &dst.column
	if err := s.decodeLeaf(source.first, leafDecoder{values: c}, &dst.dictionary); err != nil {
		return err
	}
	// In a dictionary that is larger than the split, the values lie too far apart to pass over quickly.
	if s.group == nil && c.Dict != nil && c.Dict.Len > c.Len {
		c.Flatten()
	}
	if c.Dict == nil {
		return adopt(c, t)
	}
	if s.group == nil {
		// Other splits share the dictionary, so it must not change.
		own := *c.Dict
		if t.Kind == formats.Decimal {
			own.Spans, own.Ints = slices.Clone(own.Spans), slices.Clip(own.Ints)
		}
		c.Dict = &own
	}
	c.Type = t
	return adopt(c.Dict, t)
}

func (s *split) decodeOpaque(dst *decodedColumn, source sourceColumn, t formats.Type) error {
	c := &dst.column
	c.Reset(t)
	c.Len, c.Leaves = s.rows, make([]formats.Leaf, source.end-source.first)
	for i := range c.Leaves {
		l := &c.Leaves[i]
		if err := s.decodeLeaf(source.first+i, leafDecoder{values: &l.Values, levels: l}, new(formats.Column)); err != nil {
			return err
		}
		if len(l.Repetition) > 0 && (l.Repetition[0] != 0 || count(l.Repetition, 0) != s.rows) {
			return errNestedRows()
		}
		if !source.optional { // The column's type has an optional top.
			for entry := range l.Definition {
				l.Definition[entry]++
			}
		}
	}
	return nil
}

func errNestedRows() error {
	return damaged("its nested values do not make up the rows that its footer counts")
}

// decodeLeaf decodes the split's share of a primitive column. It may use dictionary for the chunk's.
func (s *split) decodeLeaf(index int, d leafDecoder, dictionary *formats.Column) (err error) {
	f, scratch := s.reader.file, &s.memory.scratch
	d.leaf, d.scratch = &f.leaves[index], scratch
	if s.group == nil {
		return s.parts[index].decode(&d, s.parts)
	}
	c := &s.group.chunks[index]
	scratch.chunk = formats.Resize(scratch.chunk, int(c.size))
	if err := f.readAt(scratch.chunk, c.offset); err != nil {
		return err
	}
	if scratch.pages, err = walkChunk(scratch.pages[:0], c, scratch.chunk); err != nil {
		return err
	}
	pages := scratch.pages
	if pages[0].kind == dictionaryPage {
		if err := decodeDictionary(dictionary, &pages[0], d.leaf); err != nil {
			return err
		}
		d.dictionary, pages = dictionary, pages[1:]
	}
	pages = slices.DeleteFunc(pages, func(p page) bool { return p.entries == 0 })
	everyPageCoded := !slices.ContainsFunc(pages, func(p page) bool { return !p.encoding.usesDictionary() })
	if err := d.start(everyPageCoded, c.entries); err != nil {
		return err
	}
	if d.leaf.inBytes() && !everyPageCoded {
		held := len(d.values.Data)
		grow(&d.values.Data, int(min(max(c.uncompressedSize, 0), formats.SplitBytes)))
		d.values.Data = d.values.Data[:held]
	}
	for i := range pages {
		if err := d.addPage(&pages[i]); err != nil {
			return err
		}
	}
	d.finish()
	return nil
}
