package source

import (
	"io"
	"sync"

	"github.com/factkey/factkey/formats"
)

// RowRange narrows a Parquet file to some consecutive rows.
type RowRange struct {
	First, Rows int64
	// Cache is shared by the ranges of files whose bytes never change.
	Cache *ColumnCache
}

// ColumnCache keeps the latest decoded columns, so that the many ranges within one row group do not each decode it.
// The zero value is ready, and safe for concurrent use.
type ColumnCache struct {
	mu      sync.Mutex
	columns map[columnKey]*formats.Column
	oldest  []columnKey
	size    int
}

const cachedBytes = 128 << 20

type columnKey struct {
	file     string
	firstRow int64
	rows     int
	column   int
}

func (c *ColumnCache) get(key columnKey, decode func() (*formats.Column, error)) (*formats.Column, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if column := c.columns[key]; column != nil {
		return column, nil
	}
	decoded, err := decode()
	if err != nil {
		return nil, err
	}
	column := decoded.Clone()
	for c.size > cachedBytes {
		c.size -= c.columns[c.oldest[0]].HeldSize()
		delete(c.columns, c.oldest[0])
		c.oldest = c.oldest[1:]
	}
	if c.columns == nil {
		c.columns = map[columnKey]*formats.Column{}
	}
	c.columns[key], c.oldest, c.size = column, append(c.oldest, key), c.size+column.HeldSize()
	return column, nil
}

// rangedFile is a typedFile with only the rows of a range.
type rangedFile struct {
	whole typedFile
	name  string
	rows  RowRange
}

func (f *rangedFile) Fields() []formats.Field { return f.whole.Fields() }

func (f *rangedFile) Rows() int64 { return max(0, min(f.rows.Rows, f.whole.Rows()-f.rows.First)) }

func (f *rangedFile) Read(columns []int, demand formats.Demand) formats.Reader {
	return &rangeReader{file: f, whole: f.whole.Read(columns, demand.Holding()), columns: columns}
}

type rangeReader struct {
	file    *rangedFile
	whole   formats.Reader
	columns []int
	passed  int64
}

func (r *rangeReader) Next() (formats.Split, error) {
	from, to := r.file.rows.First, r.file.rows.First+r.file.rows.Rows
	for r.passed < to {
		split, err := r.whole.Next()
		if err != nil {
			return nil, err
		}
		rows, err := split.Decode()
		if err != nil {
			split.Release()
			return nil, err
		}
		start := r.passed
		r.passed += int64(rows)
		first, end := max(from, start), min(to, r.passed)
		switch {
		case end-first == int64(rows):
			return split, nil
		case first < end:
			cached := &cachedSplit{Split: split, reader: r, firstRow: start, rows: rows}
			return rangeSplit{formats.NewWindow(cached, int(first-start), int(end-first)), split}, nil
		}
		split.Release()
	}
	return nil, io.EOF
}

// cachedSplit takes its columns from the cache.
type cachedSplit struct {
	formats.Split
	reader   *rangeReader
	firstRow int64
	rows     int
}

func (s *cachedSplit) Column(i int) (*formats.Column, error) {
	file := s.reader.file
	return file.rows.Cache.get(columnKey{file.name, s.firstRow, s.rows, s.reader.columns[i]}, func() (*formats.Column, error) { return s.Split.Column(i) })
}

func (*cachedSplit) Stored(int) formats.Stored { return nil }

// rangeSplit is a window that owns its split.
type rangeSplit struct {
	*formats.Window
	whole formats.Split
}

func (s rangeSplit) Release() { s.whole.Release() }
