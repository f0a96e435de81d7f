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

	column, dictionary, picked formats.Column
}

// share is the rows that a chunk has of a partition.
type share struct {
	chunk *chunk
	rows  []int32
}

func (g *gatherer) start(buffer []*chunk, folders []string, last *formats.Column) {
	g.shares, g.rows, g.last = g.shares[:0], 0, last
	for _, folder := range folders {
		for _, c := range buffer {
			if rows := c.rows[folder]; len(rows) > 0 {
				g.shares, g.rows = append(g.shares, share{c, rows}), g.rows+len(rows)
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
		g.picked.Gather(s.chunk.columns[i], s.rows)
		g.column.Append(&g.picked)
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
		from, base := s.chunk.columns[i], int32(g.dictionary.Len)
		g.dictionary.Append(from.Dict)
		for _, row := range s.rows {
			c.Codes[at] = base + from.Codes[row]
			if from.IsNull(int(row)) {
				c.SetNull(at)
			}
			at++
		}
	}
}

func eachGathering(ctx context.Context, threads, n int, do func(i int, g *gatherer) error) error {
	// A gatherer is large, and most of a load's tables have no rows.
	if n == 0 {
		return nil
	}
	threads = max(min(threads, n), 1)
	free := make(chan *gatherer, threads)
	for range threads {
		free <- &gatherer{}
	}
	return flow.Each(ctx, threads, n, func(i int) error {
		g := <-free
		defer func() { free <- g }()
		return do(i, g)
	})
}
