package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/factkey/factkey/formats"
)

// stored is a top-level column of a split.
type stored struct {
	split  *split
	at     int // among the split's columns
	file   *File
	group  *sourceGroup // nil unless the split is all of it
	column int
	// isDecoded is set once the column has been decoded, which proves its pages sound.
	isDecoded bool
}

// StoredType implements formats.Stored.
func (s *stored) StoredType() formats.Type { return s.file.fields[s.column].Type }

// Peek implements formats.Stored.
func (s *stored) Peek() (*formats.Column, error) { return s.split.peek(s.at) }

// Copy adds the next column by copying its chunks undecoded. It adds nothing and returns false if they
// are not as the output has them; the caller then decodes the column and calls Add.
func (e *Encoder) Copy(c formats.Stored) (bool, error) {
	s, isParquet := c.(*stored)
	if !isParquet || !e.canCopy(s) {
		return false, nil
	}
	source := s.file.columns[s.column]
	g := e.group
	if g.data == nil {
		const addedBytes = 32 // for each row: room for its keys
		size := addedBytes * g.rows
		for i := range s.group.chunks {
			size += int(s.group.chunks[i].size)
		}
		e.reserve(size + size/16)
	}
	data, chunks := len(g.data), len(g.chunks)
	for i, chunk := range s.group.chunks[source.first:source.end] {
		if s.StoredType().Kind == formats.Opaque {
			chunk.statistics = statistics{}
		}
		copied, err := e.copyChunk(s, chunk, &s.file.leaves[source.first+i])
		if err != nil {
			return false, locate(err, s.file.name, s.file.fields[s.column].Name)
		}
		if !copied {
			g.data, g.chunks = g.data[:data], g.chunks[:chunks]
			return false, nil
		}
	}
	e.column++
	return true, nil
}

func (e *Encoder) canCopy(s *stored) bool {
	source := s.file.columns[s.column]
	if e.column == len(e.schema.fields) || e.schema.fields[e.column].Type != s.StoredType() ||
		!source.optional || s.group == nil || s.group.rows != int64(e.group.rows) {
		return false
	}
	for i, want := range e.leaves() {
		have, c := &s.file.leaves[source.first+i], &s.group.chunks[source.first+i]
		if have.physical != want.physical || have.length != want.length || c.codec != e.schema.codec || have.calendar != gregorian && c.mayBeOld(have) {
			return false
		}
	}
	return true
}

func (e *Encoder) copyChunk(s *stored, c chunk, l *leaf) (copied bool, err error) {
	g := e.group
	start := len(g.data)
	data := grow(&g.data, int(c.size))
	if err := s.file.readAt(data, c.offset); err != nil {
		return false, err
	}
	if e.pages, err = walkChunk(e.pages[:0], &c, data); err != nil {
		return false, err
	}
	defer clear(e.pages)
	if c.codec != compress.Codecs.Uncompressed && slices.ContainsFunc(e.pages, lacksPayload) {
		return false, nil
	}
	if slices.ContainsFunc(e.pages, func(p page) bool { return miscounts(&p, l) }) {
		return false, nil
	}
	if !s.isDecoded {
		if err := e.checker.check(e.pages, &c, l, g.rows); err != nil {
			return false, err
		}
	}
	c.offset, c.uncompressedSize, c.encodings = int64(start), 0, 1<<encodingRLE
	for i := range e.pages {
		c.countPage(&e.pages[i].pageHeader, e.pages[i].headerSize)
	}
	g.chunks = append(g.chunks, c)
	return true, nil
}

// lacksPayload reports whether a page claims to be compressed, but has no bytes to decompress. Some readers refuse that.
func lacksPayload(p page) bool {
	return !p.uncompressed && p.size == p.repetitionBytes+p.definitionBytes
}

// miscounts reports whether a page's header has other NULLs or rows than its levels. Some readers go by the header, which no checksum covers.
func miscounts(p *page, l *leaf) bool {
	if p.kind != dataPageV2 {
		return false
	}
	levels, _ := p.divide(nil, l) // those of version 2 are not compressed, and cannot be missing
	present, rows, err := countLevels(&levels, p.entries, l)
	return err != nil || p.nulls != p.entries-present || p.rows != rows
}

// countPage enters a page in the chunk's metadata, all but the chunk's size.
func (c *chunk) countPage(h *pageHeader, headerSize int) {
	c.uncompressedSize += int64(headerSize + h.uncompressedSize)
	c.encodings |= 1 << h.encoding
	if h.kind == dictionaryPage {
		c.dictionaryPageSize = int64(headerSize + h.size)
	}
}
