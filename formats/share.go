package formats

import (
	"bytes"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats/fault"
)

// longBytes is the length from which a value is worth looking for among those that a column has stored.
const longBytes = 128

// maxDataBytes is the most that a Span can address. Tests lower it.
var maxDataBytes uint64 = math.MaxUint32

// SpanFrom returns the span from start to the end of data. Beyond what a Span can address it panics
// with a fault, as Go does when memory runs out. Every command runs under flow.Guard, which returns that fault.
func SpanFrom(start int, data []byte) Span {
	checkAddressable(len(data))
	return Span{uint32(start), uint32(len(data))}
}

func checkAddressable(size int) {
	if uint64(size) > maxDataBytes {
		panic(errTooMuchText())
	}
}

func errTooMuchText() *fault.Error {
	return fault.New(fault.Data, "a column has more than 4 GiB of text in rows that must be held together").
		Fix("leave the column of long values out, with `drop` or by not taking it")
}

// AppendShared is AppendBytes for a value that may come many times. Rows share the copy of a long one.
func (c *Column) AppendShared(value []byte) {
	c.Spans = append(c.Spans, c.Share(value))
	c.grow(1)
}

// Share returns the place of a copy of value in Data, which for a long value may be one that it made before.
func (c *Column) Share(value []byte) Span {
	if len(value) < longBytes {
		return c.store(value)
	}
	hash := xxh3.Hash(value)
	span := c.long[hash]
	if int(span.End) <= len(c.Data) && bytes.Equal(c.Data[span.Start:span.End], value) {
		return span
	}
	if c.long == nil {
		c.long = map[uint64]Span{}
	}
	span = c.store(value)
	c.long[hash] = span
	return span
}

func (c *Column) store(value []byte) Span {
	start := len(c.Data)
	c.Data = append(c.Data, value...)
	return SpanFrom(start, c.Data)
}

// adopt appends to dst what some spans need of src, and points them there. Values that repeat
// so much as to outweigh all of src go on sharing their bytes, in a copy of the whole.
func adopt(dst, src []byte, spans []Span) []byte {
	if TextBytes(spans) <= len(src) {
		return Pack(dst, src, spans)
	}
	start := len(dst)
	dst = append(dst, src...)
	base := SpanFrom(start, dst).Start
	for i := range spans {
		spans[i].Start += base
		spans[i].End += base
	}
	return dst
}

// MeanBytes estimates the length of a row's value from a regular sample, which meets any value that is common. It is 0 unless they are held in bytes.
func (c *Column) MeanBytes() int {
	if c.Len == 0 || !c.Type.InBytes() {
		return 0
	}
	const samples = 509
	size, rows := 0, 0
	for row := 0; row < c.Len; row += c.Len/samples + 1 {
		size, rows = size+len(c.Bytes(row)), rows+1
	}
	return size / rows
}
