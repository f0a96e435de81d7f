package table

import (
	"context"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
)

// gatherer is the Rows of some partitions. It collects one column at a time from the buffered chunks.
type gatherer struct {
	encoder parquet.Encoder
	shares  []share
	rows    int
	last    *formats.Column // follows the chunks' columns

	column, dictionary, flat formats.Column
}

// share is the rows that a chunk has of a partition.
type share struct {
	chunk *chunk
	extent
}

// of returns a view of the share's rows of a column that is not nested.
func (s share) of(i int) *formats.Column {
	whole := &s.chunk.columns[i]
	return &formats.Column{
		Type: whole.Type, Len: s.rows(), Data: whole.Data, Dict: whole.Dict,
		Nulls: within(whole.Nulls, s.extent), Ints: within(whole.Ints, s.extent), Spans: within(whole.Spans, s.extent), Codes: within(whole.Codes, s.extent),
	}
}

// within cuts a slice that has an element for each row, or none.
func within[T any](slots []T, e extent) []T {
	if len(slots) == 0 {
		return nil
	}
	return slots[e.from:e.to]
}

func (g *gatherer) start(buffer []*chunk, folders []string, last *formats.Column) {
	g.shares, g.rows, g.last = g.shares[:0], 0, last
	for _, folder := range folders {
		for _, c := range buffer {
			if e, hasRows := c.extents[folder]; hasRows {
				g.shares, g.rows = append(g.shares, share{c, e}), g.rows+e.rows()
			}
		}
	}
}

// Column implements Rows.
func (g *gatherer) Column(i int) (*formats.Column, error) {
	first := g.shares[0].chunk.columns
	if i == len(first) {
		return g.last, nil
	}
	g.column.Reset(first[i].Type)
	if g.keepsDictionaries(i) {
		g.joinCodes(i)
		return &g.column, nil
	}
	for _, s := range g.shares {
		if g.column.Type.Kind == formats.Opaque {
			g.column.AppendRows(&s.chunk.columns[i], formats.RowsFrom(s.from, s.rows()))
		} else {
			g.column.Append(s.of(i).Flat(&g.flat))
		}
	}
	return &g.column, nil
}

// Stored implements Rows.
func (*gatherer) Stored(int) formats.Stored { return nil }

// keepsDictionaries reports whether every share of a column has a Dict, and these are less to copy than the values.
func (g *gatherer) keepsDictionaries(i int) bool {
	entries := 0
	for _, s := range g.shares {
		dictionary := s.chunk.columns[i].Dict
		if dictionary == nil {
			return false
		}
		entries += dictionary.Len
	}
	return entries <= g.rows/2
}

// joinCodes gives the column the shares' dictionaries, end to end.
func (g *gatherer) joinCodes(i int) {
	c := &g.column
	g.dictionary.Reset(c.Type)
	c.Len, c.Dict, c.Codes = g.rows, &g.dictionary, formats.Resize(c.Codes, g.rows)
	at := 0
	for _, s := range g.shares {
		from, base, codes := s.of(i), int32(g.dictionary.Len), c.Codes[at:]
		g.dictionary.Append(from.Dict)
		for row, code := range from.Codes {
			codes[row] = base + code
		}
		for row := range formats.Trues(from.Nulls) {
			c.SetNull(at + row)
		}
		at += from.Len
	}
}

// gatherers are large, and outlast each emptying of a buffer.
var gatherers formats.Pool[gatherer]

func eachGathering(ctx context.Context, threads, n int, do func(i int, g *gatherer) error) error {
	return flow.Each(ctx, threads, n, func(i int) error {
		g := gatherers.Get()
		defer gatherers.Put(g)
		return do(i, g)
	})
}
