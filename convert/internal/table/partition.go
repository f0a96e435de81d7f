package table

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/internal/txlog"
)

// These bound a partitioned load, whatever the number of partitions. Tests lower them.
var (
	bufferBytes = 64 << 20
	maxOpen     = 32
	spillCount  = 32
)

// setApart numbers the files whose paths are one on a disk that ignores case.
func setApart(files []txlog.File) {
	twins := map[string][]*txlog.File{}
	for i := range files {
		folded := txlog.FoldPath(files[i].Path)
		twins[folded] = append(twins[folded], &files[i])
	}
	for _, same := range twins {
		slices.SortFunc(same, func(a, b *txlog.File) int { return strings.Compare(a.Path, b.Path) })
		for i, file := range same[1:] {
			file.Path = fmt.Sprintf("%s-%d.parquet", strings.TrimSuffix(file.Path, ".parquet"), i+2)
		}
	}
}

// partitioner gives each partition one file, with its rows in order. It buffers rows; when the
// buffer is full, the first partitions met stream to open files and the others are spilled by
// hash to temporary files, each of which is partitioned afterwards in the same way.
type partitioner struct {
	writer *Writer
	depth  uint64

	buffer []*chunk
	size   int
	open   map[string]*file
	spills []*spill
}

func (p *partitioner) add(ctx context.Context, c *chunk) error {
	p.buffer, p.size = append(p.buffer, c), p.size+c.size
	if p.size < bufferBytes {
		return nil
	}
	if p.open == nil {
		p.open, p.spills = map[string]*file{}, make([]*spill, spillCount)
	}
	return p.flush(ctx)
}

func (p *partitioner) buffered() []string {
	folders := map[string]bool{}
	for _, c := range p.buffer {
		for folder := range c.extents {
			folders[folder] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// flush empties the buffer into the open files and the spills.
func (p *partitioner) flush(ctx context.Context) error {
	var tasks []func(*gatherer) error
	spilled := make([][]string, spillCount)
	for _, folder := range p.buffered() {
		if p.open[folder] == nil && len(p.open) < maxOpen {
			created, err := p.writer.create(ctx, folder)
			if err != nil {
				return err
			}
			p.open[folder] = created
		}
		if open := p.open[folder]; open != nil {
			tasks = append(tasks, func(g *gatherer) error { return p.appendTo(open, folder, g) })
		} else {
			at := xxh3.HashStringSeed(folder, p.depth) % uint64(spillCount)
			spilled[at] = append(spilled[at], folder)
		}
	}
	for at, folders := range spilled {
		if len(folders) > 0 {
			tasks = append(tasks, func(g *gatherer) error { return p.spill(at, folders, g) })
		}
	}
	err := eachGathering(ctx, p.writer.target.Threads, len(tasks), func(i int, g *gatherer) error { return tasks[i](g) })
	p.empty()
	return err
}

// empty gives the buffer's memory back for reuse.
func (p *partitioner) empty() {
	for _, c := range p.buffer {
		p.writer.layout.chunks.Put(c)
	}
	p.buffer, p.size = nil, 0
}

func (p *partitioner) appendTo(f *file, folder string, g *gatherer) error {
	g.start(p.buffer, []string{folder}, nil)
	group, err := encode(&g.encoder, p.writer.layout.schema, len(p.writer.layout.stored), g, g.rows)
	if err != nil {
		return err
	}
	return f.append(group, g.rows)
}

func (p *partitioner) finish(ctx context.Context) ([]txlog.File, error) {
	if p.open == nil {
		return p.writeWhole(ctx)
	}
	if err := p.flush(ctx); err != nil {
		return nil, err
	}
	var files []txlog.File
	for _, folder := range slices.Sorted(maps.Keys(p.open)) {
		open := p.open[folder]
		delete(p.open, folder)
		finished, err := open.finish()
		if err != nil {
			return nil, err
		}
		files = append(files, finished)
	}
	for at, spilled := range p.spills {
		if spilled == nil {
			continue
		}
		inner := &partitioner{writer: p.writer, depth: p.depth + 1}
		more, err := inner.drain(ctx, spilled)
		if err != nil {
			inner.abort()
			return nil, err
		}
		spilled.close()
		p.spills[at], files = nil, append(files, more...)
	}
	return files, nil
}

// writeWhole writes the files of a load that fits in the buffer, each in one go.
func (p *partitioner) writeWhole(ctx context.Context) ([]txlog.File, error) {
	folders := p.buffered()
	files := make([]txlog.File, len(folders))
	// Small files wait mostly for the disk, so more are in flight than there are cores.
	err := eachGathering(ctx, 4*p.writer.target.Threads, len(folders), func(i int, g *gatherer) error {
		created, err := p.writer.create(ctx, folders[i])
		if err != nil {
			return err
		}
		if err := p.appendTo(created, folders[i], g); err != nil {
			created.staged.Abort()
			return err
		}
		files[i], err = created.finish()
		return err
	})
	p.empty()
	return files, err
}

func (p *partitioner) abort() {
	for _, open := range p.open {
		open.staged.Abort()
	}
	for _, spilled := range p.spills {
		if spilled != nil {
			spilled.close()
		}
	}
	p.open, p.spills, p.buffer = nil, nil, nil
}
