package csv

import (
	"encoding/binary"
	"unsafe"

	"github.com/factkey/factkey/formats"
)

// fieldsOf is one column of a block. Its loops run once for every field of a file, so they do without
// bounds checks: each row has a position for every column, and the text is padded.
type fieldsOf struct {
	text unsafe.Pointer
	ends unsafe.Pointer // the block's ends, advanced by the column's number
	rows []uint32
	trim uint32 // the bytes of the separator before its last
}

func (b *block) column(data []byte, column int, p *plan) fieldsOf {
	f := fieldsOf{text: unsafe.Pointer(&data[0]), ends: unsafe.Pointer(&b.ends[column]), rows: b.rows}
	if column < len(p.names)-1 {
		f.trim = uint32(len(p.syntax.delimiter) - 1)
	}
	return f
}

// gatherAsWritten fills spans with the place of each field, any quotes included.
func (f *fieldsOf) gatherAsWritten(spans []formats.Span) {
	ends, trim, done := f.ends, f.trim, 0
	spans = spans[:len(f.rows)]
	if formats.UseAssembly {
		done = gatherAsWrittenAVX2(f, spans)
	}
	for i := done; i < len(spans); i++ {
		around := (*[2]uint32)(unsafe.Add(ends, uintptr(f.rows[i])*4))
		spans[i] = formats.Span{Start: around[0] + 1, End: around[1] - trim}
	}
}

// gather fills spans with the content of each field, without its outer quotes.
func (f *fieldsOf) gather(spans []formats.Span) {
	f.gatherAsWritten(spans)
	text := f.text
	for i, written := range spans[:len(f.rows)] {
		quoted := uint32(formats.Bit(*(*byte)(unsafe.Add(text, written.Start)) == '"'))
		spans[i] = formats.Span{Start: written.Start + quoted, End: written.End - quoted}
	}
}

// gatherText is gather that also marks the fields that are NULL by the default words.
func (f *fieldsOf) gatherText(spans []formats.Span, nulls []bool) {
	const null, backslashN = 'N' | 'U'<<8 | 'L'<<16 | 'L'<<24, '\\' | 'N'<<8
	f.gatherAsWritten(spans)
	text, done := f.text, 0
	spans, nulls = spans[:len(f.rows)], nulls[:len(f.rows)]
	if formats.UseAssembly {
		done = markTextAVX2(f, spans, nulls)
	}
	for i := done; i < len(spans); i++ {
		start, end := spans[i].Start, spans[i].End
		head := binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(text, start))[:])
		quoted := uint32(formats.Bit(byte(head) == '"'))
		spans[i], nulls[i] = formats.Span{Start: start + quoted, End: end - quoted}, start == end
		if head == null && end-start == 4 || uint16(head) == backslashN && end-start == 2 {
			spans[i].End, nulls[i] = start, true
		} else if byte(head) == 0 && end-start == 1 {
			spans[i].End = start // bcp's empty string
		}
	}
}

// appendBlank appends the rows whose field may be empty: it is short, and starts with nothing but a quote or a space.
func (f *fieldsOf) appendBlank(found []int) []int {
	for i := f.nextBlank(0); i < len(f.rows); i = f.nextBlank(i + 1) {
		found = append(found, i)
	}
	return found
}

//go:noinline
func (f *fieldsOf) nextBlank(from int) int {
	text, ends, trim := f.text, f.ends, f.trim
	for i, row := range f.rows[from:] {
		around := (*[2]uint32)(unsafe.Add(ends, uintptr(row)*4))
		start := around[0] + 1
		// The length in a hidden row wraps around.
		if length := around[1] - trim - start; length <= 2 && (length == 0 || *(*byte)(unsafe.Add(text, start)) <= '"') {
			return from + i
		}
	}
	return len(f.rows)
}
