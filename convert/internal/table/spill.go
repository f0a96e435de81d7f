package table

import (
	"context"
	"io"
	"strconv"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/store"
)

// spill is a temporary Parquet file of rows that wait for their partition's turn. Its last column is the partition's folder.
type spill struct {
	file   *store.Scratch
	schema *parquet.Schema
	writer *parquet.Writer
}

func newSpill(layout *Layout) (*spill, error) {
	fields := append(layout.StoredFields(), formats.Field{})
	for i := range fields {
		fields[i].Name = strconv.Itoa(i)
	}
	schema, err := parquet.NewSchema(fields, "snappy")
	if err != nil {
		return nil, err
	}
	file, err := store.NewScratch()
	if err != nil {
		return nil, err
	}
	return &spill{file: file, schema: schema, writer: parquet.NewWriter(file, schema)}, nil
}

func (s *spill) close() { s.file.Discard() }

// spill writes the buffered rows of some partitions to one of the spills.
func (p *partitioner) spill(at int, folders []string, g *gatherer) (err error) {
	if p.spills[at] == nil {
		if p.spills[at], err = newSpill(p.writer.layout); err != nil {
			return err
		}
	}
	names := &formats.Column{Dict: &formats.Column{}}
	for code, folder := range folders {
		names.Dict.AppendString(folder)
		for _, c := range p.buffer {
			for range c.extents[folder].rows() {
				names.Codes = append(names.Codes, int32(code))
			}
		}
	}
	names.Len = len(names.Codes)
	g.start(p.buffer, folders, names)
	group, err := encode(&g.encoder, p.spills[at].schema, len(p.writer.layout.stored)+1, g, names.Len)
	if err != nil {
		return err
	}
	return p.spills[at].writer.Give(group)
}

// drain partitions the rows of a spill and returns their files.
func (p *partitioner) drain(ctx context.Context, s *spill) ([]txlog.File, error) {
	if err := s.writer.Close(); err != nil {
		return nil, err
	}
	size, err := s.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	spilled, err := parquet.Open(s.file.Name(), s.file, size)
	if err != nil {
		return nil, err
	}
	all := make([]int, len(spilled.Fields()))
	for i := range all {
		all[i] = i
	}
	type item = flow.Item[*chunk]
	err = flow.Splits(ctx, spilled.Read(all, formats.Demand{}), p.writer.target.Threads,
		flow.Stage[item]{Do: func(it *item) (err error) {
			it.Scratch, err = p.writer.layout.chunkOfSpill(it.Split)
			return err
		}},
		flow.Stage[item]{Ordered: true, Do: func(it *item) error { return p.add(ctx, it.Scratch) }})
	if err != nil {
		return nil, err
	}
	return p.finish(ctx)
}

func (l *Layout) chunkOfSpill(split formats.Split) (*chunk, error) {
	names, err := split.Column(len(l.stored))
	if err != nil {
		return nil, err
	}
	c := l.chunks.Get()
	c.order, c.extents = formats.Sequence(c.order, names.Len), map[string]extent{}
	// The rows of a partition lie together.
	for start, end := 0, 1; end <= names.Len; end++ {
		if end == names.Len || !names.SameValue(start, names, end) {
			c.extents[string(names.Bytes(start))], start = extent{start, end}, end
		}
	}
	return c, c.fill(split, l.Unpartitioned().stored)
}
