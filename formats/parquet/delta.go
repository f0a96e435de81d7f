package parquet

import (
	"encoding/binary"
	"math/bits"

	"github.com/factkey/factkey/formats"
)

// DELTA_BINARY_PACKED holds the differences between neighbours, less the least of their block, in
// miniblocks that each have a bit width. DELTA_LENGTH_BYTE_ARRAY holds lengths so, and then all the bytes.
const (
	deltaMiniblock  = 128
	deltaMiniblocks = 8
	deltaBlock      = deltaMiniblock * deltaMiniblocks
	// maxDeltaBlock is far more values than any writer puts in a block.
	maxDeltaBlock = 1 << 20
	// maxDeltaRange keeps every width within what pack can write.
	maxDeltaRange = 1 << 54
)

// suitsDeltas reports whether appendDeltas can take some values, of which there is at least one.
func suitsDeltas(values []int64, l *leaf) bool {
	low, high := formats.IntRange(values)
	if l.physical == typeInt32 && !l.unsigned {
		return high-low < 1<<30 // some readers refuse a difference that 32 bits do not hold
	}
	return l.physical == typeInt64 && uint64(high-low) < maxDeltaRange
}

// appendDeltas encodes at least one value as DELTA_BINARY_PACKED.
func appendDeltas(dst []byte, values []int64) []byte {
	dst = binary.AppendUvarint(dst, deltaBlock)
	dst = binary.AppendUvarint(dst, deltaMiniblocks)
	dst = binary.AppendUvarint(dst, uint64(len(values)))
	dst = binary.AppendVarint(dst, values[0])
	var block [deltaBlock]int64
	for ; len(values) > 1; values = values[min(deltaBlock, len(values)-1):] {
		deltas := block[:min(deltaBlock, len(values)-1)]
		for i, next := range values[1:][:len(deltas)] {
			deltas[i] = next - values[i]
		}
		least, _ := formats.IntRange(deltas)
		fill(block[len(deltas):], least)
		dst = binary.AppendVarint(dst, least)
		widths := len(dst)
		dst = append(dst, make([]byte, deltaMiniblocks)...)
		for i := 0; i*deltaMiniblock < len(deltas); i++ {
			miniblock, used := block[i*deltaMiniblock:][:deltaMiniblock], int64(0)
			for at := range miniblock {
				miniblock[at] -= least
				used |= miniblock[at]
			}
			if used != 0 {
				width := bits.Len64(uint64(used))
				dst[widths+i] = byte(width)
				dst = pack(dst, miniblock, uint(width))
			}
		}
	}
	return dst
}

// readDeltas fills dst with all the values of a DELTA_BINARY_PACKED sequence, and returns what follows it.
func readDeltas(dst []int64, src []byte) (rest []byte, err error) {
	r := thriftReader{data: src} // for its varints
	block, miniblocks, total := r.uvarint(), r.uvarint(), r.uvarint()
	if block > maxDeltaBlock || miniblocks == 0 || block < miniblocks || block%(8*miniblocks) != 0 || total != uint64(len(dst)) {
		return nil, damaged("a page of deltas has an impossible header")
	}
	size := int(block / miniblocks)
	value := unzigzag(r.uvarint())
	dst[0], dst = value, dst[1:]
	for len(dst) > 0 && !r.failed {
		least := unzigzag(r.uvarint())
		widths := r.data[:min(uint64(len(r.data)), miniblocks)]
		r.discard(miniblocks)
		for ; len(widths) > 0 && len(dst) > 0; widths = widths[1:] {
			part, width := dst[:min(size, len(dst))], int(widths[0])
			if width > 64 || len(part)*width > 8*len(r.data) {
				return nil, errShortPage()
			}
			value = addUp(part, r.data, uint(width), value, least)
			// Some writers do not pad the last miniblock.
			r.discard(uint64(min(size*width/8, len(r.data))))
			dst = dst[len(part):]
		}
	}
	if r.failed {
		return nil, errShortPage()
	}
	return r.data, nil
}

// addUp gives the values of one miniblock, which follow value, and returns the last.
func addUp(dst []int64, packed []byte, width uint, value, least int64) int64 {
	if width == 0 {
		for i := range dst {
			value += least
			dst[i] = value
		}
		return value
	}
	unpack(dst, packed, 0, width)
	for i, delta := range dst {
		value += least + delta
		dst[i] = value
	}
	return value
}

func (e encoding) isDelta(l *leaf) bool {
	return e == encodingDeltas && (l.physical == typeInt32 || l.physical == typeInt64) || e == encodingDeltaLengths && l.physical == typeBytes
}

// expandDeltas decodes the n numbers of a page in a delta encoding. Lengths become the places in
// c.values where each value starts, and the last one ends.
func (c *pageContent) expandDeltas(scratch *[]int64, n int, l *leaf) (err error) {
	*scratch = formats.Resize(*scratch, n+1)
	numbers := (*scratch)[1:]
	if c.values, err = readDeltas(numbers, c.values); err != nil {
		return err
	}
	c.numbers = numbers
	switch {
	case l.physical == typeBytes:
		var end int64
		for i, length := range numbers {
			end += int64(uint32(length))
			numbers[i] = end
		}
		c.numbers = *scratch
		c.numbers[0] = 0
		if end > int64(len(c.values)) {
			return errShortPage()
		}
	case l.physical == typeInt32 && l.unsigned:
		for i, number := range numbers {
			numbers[i] = int64(uint32(number))
		}
	case l.physical == typeInt32:
		for i, number := range numbers {
			numbers[i] = int64(int32(number))
		}
	}
	return nil
}

// addDeltaTexts is addBytes for a page that expandDeltas has measured.
func (d *leafDecoder) addDeltaTexts(c *position, n int, inPlace bool) error {
	v, places := d.values, c.numbers[:n+1]
	base := int64(len(v.Data) - len(c.values))
	if !inPlace {
		base = int64(len(v.Data)) - places[0]
		v.Data = append(v.Data, c.values[places[0]:places[n]]...)
	}
	if len(v.Data) > maxColumnBytes {
		return errLongColumn()
	}
	spans, start := grow(&v.Spans, n), uint32(base+places[0])
	for i, place := range places[1:][:len(spans)] {
		end := uint32(base + place)
		spans[i] = formats.Span{Start: start, End: end}
		start = end
	}
	return nil
}

// deltas completes the body with a range of values in a delta encoding, and compresses it.
func (w *pageWriter) deltas(c *chunk, l *leaf, values *formats.Column, first, end int) encoding {
	chosen := encodingDeltas
	if l.physical == typeBytes {
		chosen = encodingDeltaLengths
		w.lengths = formats.Resize(w.lengths, end-first)
		w.spans = append(w.spans[:0], values.Spans[first:end]...)
		for i, span := range w.spans {
			w.lengths[i] = int64(span.End - span.Start)
		}
		w.body = formats.Pack(appendDeltas(w.body, w.lengths), values.Data, w.spans)
	} else {
		w.body = appendDeltas(w.body, values.Ints[first:end])
	}
	w.compressed = w.compress(w.compressed, c.codec, w.body)
	return chosen
}
