package extract

import (
	"math"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

// collector gathers one column of the extract.
type collector interface {
	// add appends some rows, of about total in all; 0 if that is not known.
	add(rows *formats.Column, total int) error
	column() (*formats.Column, error)
}

type memoryCollector struct {
	values  formats.Column
	threads int
}

func (c *memoryCollector) add(rows *formats.Column, total int) error {
	if c.values.Len+rows.Len > max(cap(c.values.Ints), cap(c.values.Spans)) && c.values.Type.Kind != formats.Opaque {
		c.reserve(rows, max(total, 2*c.values.Len, c.values.Len+rows.Len))
		if c.values.Len == 0 && total > 0 {
			c.touch()
		}
	}
	// A split has less than 2 GiB of text, so only a large column can overflow.
	if len(c.values.Data) > math.MaxInt32 {
		if err := checkSize(len(c.values.Data) + len(rows.Clone().Flat(&formats.Column{}).Data)); err != nil {
			return err
		}
	}
	c.values.Append(rows)
	return nil
}

// reserve makes room for n rows like these, so that a large column is not copied as it grows.
func (c *memoryCollector) reserve(rows *formats.Column, n int) {
	if !c.values.Type.InBytes() {
		c.values.Ints = append(formats.Allocate[int64](n)[:0], c.values.Ints...)
		return
	}
	sample, bytes := min(rows.Len, 1024), 0
	for row := range sample {
		bytes += len(rows.Bytes(row * (rows.Len / sample)))
	}
	// Pages that are never written cost nothing, so the estimate is generous.
	estimate := min(len(c.values.Data)+(n-c.values.Len)*(bytes/sample+1)*5/4, math.MaxUint32)
	c.values.Spans = append(formats.Allocate[formats.Span](n)[:0], c.values.Spans...)
	c.values.Data = append(formats.Allocate[byte](estimate)[:0], c.values.Data...)
}

// touch spares appending, which is serial, the wait for the pages of an empty column.
func (c *memoryCollector) touch() {
	parallel := flow.Parallel(c.threads)
	formats.Touch(c.values.Ints[:cap(c.values.Ints)], parallel)
	formats.Touch(c.values.Spans[:cap(c.values.Spans)], parallel)
	formats.Touch(c.values.Data[:cap(c.values.Data)*2/3], parallel) // the rest may never be needed
}

func (c *memoryCollector) column() (*formats.Column, error) { return &c.values, nil }

func checkSize(bytes int) error {
	if uint64(bytes) > math.MaxUint32 {
		return fault.New(fault.Data, "a key or taken column of the extract holds more than 4 GiB of text").Fix("export fewer members, or take fewer columns")
	}
	return nil
}
