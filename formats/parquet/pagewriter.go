package parquet

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"golang.org/x/sys/cpu"

	"github.com/factkey/factkey/formats"
)

// A data page ends with the row that takes it to either bound.
const (
	pageBytes   = 1 << 20
	pageEntries = 1 << 18
)

// pageWriter encodes and compresses the pages of chunks.
type pageWriter struct {
	compressor
	snappy           valueSnappy
	body, compressed []byte
	lengths          []int64
	spans            []formats.Span
}

// writeChunk appends a chunk with the levels of source. If there are codes, values is their dictionary.
func (w *pageWriter) writeChunk(dst []byte, c *chunk, l *leaf, source *formats.Leaf, values *formats.Column, codes []int32, prefersDeltas bool) []byte {
	w.snappy.chosen = false
	header := pageHeader{kind: dataPage}
	if len(codes) > 0 {
		header.encoding = encodingPlainDictionary
		w.body = w.body[:0]
		w.plain(c, l, values, 0, values.Len)
		dst = w.appendPage(dst, c, pageHeader{kind: dictionaryPage, encoding: encodingPlainDictionary, entries: values.Len})
	}
	mayUseDeltas := prefersDeltas && len(codes) == 0 && values.Len > 0 && (l.physical == typeBytes || !l.inBytes() && suitsDeltas(values.Ints, l))
	for entry, value := 0, 0; entry < source.Values.Len; {
		limit := pageEntries
		if len(codes) == 0 {
			limit = plainFit(l, values, value)
		}
		entries, n := pageExtent(l, source, entry, limit)
		w.body = w.body[:0]
		w.levels(source.Repetition, entry, entries, 0, l.maxRepetition)
		w.levels(source.Definition, entry, entries, l.maxDefinition, l.maxDefinition)
		switch {
		case len(codes) > 0:
			width := max(1, widthOf(values.Len-1))
			w.body = appendHybrid(append(w.body, byte(width)), codes[value:value+n], width)
			w.compressed = w.compress(w.compressed, c.codec, w.body)
		case mayUseDeltas && n > 0:
			header.encoding = w.deltas(c, l, values, value, value+n)
		default:
			header.encoding = encodingPlain
			w.plain(c, l, values, value, value+n)
		}
		header.entries = entries
		dst = w.appendPage(dst, c, header)
		entry, value = entry+entries, value+n
	}
	return dst
}

// plainFit returns how many PLAIN values from first on fill a page.
func plainFit(l *leaf, values *formats.Column, first int) int {
	if l.physical != typeBytes {
		return max(1, pageBytes/max(1, l.width()))
	}
	size := 0
	for i, span := range values.Spans[first:] {
		size += 4 + int(span.End-span.Start)
		if size >= pageBytes {
			return i + 1
		}
	}
	return pageEntries
}

// pageExtent returns the number of entries, and of values among them, in a page of whole rows that
// starts at the entry first and should hold at most limit values.
func pageExtent(l *leaf, source *formats.Leaf, first, limit int) (entries, values int) {
	left := source.Values.Len - first
	if len(source.Definition) == 0 {
		entries = min(left, limit, pageEntries)
		return entries, entries
	}
	levels := source.Definition[first:]
	for most := min(left, pageEntries); entries < most && values < limit; {
		step := min(most-entries, limit-values)
		values += l.countDefined(levels[entries : entries+step])
		entries += step
	}
	for ; first+entries < len(source.Repetition) && source.Repetition[first+entries] != 0; entries++ {
		values += formats.Bit(levels[entries] == l.maxDefinition)
	}
	return entries, values
}

// countDefined returns how many definition levels are those of values.
func (l *leaf) countDefined(levels []int16) int {
	if l.maxDefinition == 1 {
		return bytes.Count(formats.AsBytes(levels), []byte{1})
	}
	return count(levels, l.maxDefinition)
}

// levels adds n levels to the body. If there are none, each is implied.
func (w *pageWriter) levels(levels []int16, first, n int, implied, maxLevel int16) {
	if maxLevel == 0 {
		return
	}
	start, width := len(w.body), widthOf(int(maxLevel))
	w.body = append(w.body, 0, 0, 0, 0)
	if len(levels) == 0 {
		w.body = appendRepeated(w.body, uint32(implied), n, width)
	} else {
		w.body = appendHybrid(w.body, levels[first:first+n], width)
	}
	binary.LittleEndian.PutUint32(w.body[start:], uint32(len(w.body)-start-4))
}

// plain completes the body with a range of values, and compresses it.
func (w *pageWriter) plain(c *chunk, l *leaf, values *formats.Column, first, end int) {
	start := len(w.body)
	switch {
	case l.physical == typeBool:
		w.body = pack(w.body, values.Ints[first:end], 1)
	case l.physical == typeBytes:
		w.body = appendPlainBytes(w.body, values.Data, values.Spans[first:end])
	case l.inBytes():
		for _, span := range values.Spans[first:end] {
			w.body = append(w.body, values.Data[span.Start:span.End]...)
		}
	case l.width() == 4:
		out := grow(&w.body, 4*(end-first))
		for i, value := range values.Ints[first:end] {
			binary.LittleEndian.PutUint32(out[4*i:4*i+4], uint32(value))
		}
	case !cpu.IsBigEndian:
		w.body = append(w.body, formats.AsBytes(values.Ints[first:end])...)
	default:
		w.body, _ = binary.Append(w.body, binary.LittleEndian, values.Ints[first:end]) // integers always fit
	}
	if c.codec == compress.Codecs.Snappy && (l.physical == typeBytes || l.physical == typeInt64) {
		w.compressed = w.snappy.compress(w.compressed, w.body, start, l.physical == typeBytes)
	} else {
		w.compressed = w.compress(w.compressed, c.codec, w.body)
	}
}

func appendPlainBytes(dst, data []byte, spans []formats.Span) []byte {
	out, at := grow(&dst, plainSize(spans)+plainBlock), 0
	for len(spans) > 0 {
		var done int
		done, at = putShortValues(out, at, data, spans)
		for spans = spans[done:]; len(spans) > 0 && (spans[0].Len() > plainBlock || int(spans[0].Start)+plainBlock > len(data)); spans = spans[1:] {
			binary.LittleEndian.PutUint32(out[at:], spans[0].Len())
			at += 4 + copy(out[at+4:], data[spans[0].Start:spans[0].End])
		}
	}
	return dst[:len(dst)-plainBlock]
}

// plainBlock is moved for each short value, and the next value overwrites the excess.
const plainBlock = 2 * formats.ShortText

//go:noinline
func putShortValues(out []byte, at int, data []byte, spans []formats.Span) (done, end int) {
	type half = [formats.ShortText]byte
	to, from, lastStart := unsafe.Pointer(unsafe.SliceData(out)), unsafe.Pointer(unsafe.SliceData(data)), len(data)-plainBlock
	for i, span := range spans {
		start, length := int(span.Start), int(span.Len())
		if length > plainBlock || start > lastStart {
			return i, at
		}
		binary.LittleEndian.PutUint32((*[4]byte)(unsafe.Add(to, at))[:], uint32(length))
		*(*half)(unsafe.Add(to, at+4)) = *(*half)(unsafe.Add(from, start))
		*(*half)(unsafe.Add(to, at+4+formats.ShortText)) = *(*half)(unsafe.Add(from, start+formats.ShortText))
		at += 4 + length
	}
	return len(spans), at
}

// appendPage appends the page that was last compressed.
func (w *pageWriter) appendPage(dst []byte, c *chunk, h pageHeader) []byte {
	h.size, h.uncompressedSize = len(w.compressed), len(w.body)
	t := thriftWriter{data: dst}
	t.open()
	t.int32(1, h.kind)
	t.int32(2, h.uncompressedSize)
	t.int32(3, h.size)
	t.int32(4, int(int32(crc32.ChecksumIEEE(w.compressed))))
	t.begin(5 + h.kind)
	t.int32(1, h.entries)
	t.int32(2, int(h.encoding))
	if h.kind == dataPage {
		t.int32(3, int(encodingRLE))
		t.int32(4, int(encodingRLE))
	}
	t.end()
	t.end()
	c.countPage(&h, len(t.data)-len(dst))
	return append(t.data, w.compressed...)
}
