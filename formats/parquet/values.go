package parquet

import (
	"encoding/binary"
	"unsafe"

	"github.com/factkey/factkey/formats"
)

// addValues appends n values of a page.
func (d *leafDecoder) addValues(at position, n int, inPlace bool) error {
	err := d.addStored(&at, n, inPlace)
	// Codes need nothing, since their dictionary has been converted.
	if err != nil || d.leaf.calendar == gregorian || at.encoding.usesDictionary() {
		return err
	}
	return toGregorian(d.values, n, d.leaf)
}

// addStored appends the values as the page has them.
func (d *leafDecoder) addStored(at *position, n int, inPlace bool) error {
	v, width := d.values, d.leaf.width()
	switch {
	case n == 0:
		return nil
	case at.encoding.usesDictionary():
		return d.addCoded(at.codes, n)
	case at.encoding == encodingDeltaLengths:
		return d.addDeltaTexts(at, n, inPlace)
	case at.encoding == encodingDeltas:
		v.Ints = append(v.Ints, at.numbers[:n]...)
		return nil
	case d.leaf.physical == typeBool:
		return readBounded(&at.bools, grow(&v.Ints, n), 2)
	case at.lacks(n, d.leaf):
		return errShortPage()
	case d.leaf.inBytes():
		return d.addBytes(at.values, n, inPlace)
	}
	src, dst := at.values, grow(&v.Ints, n)
	switch {
	case width == 8:
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint64(src[8*i : 8*i+8]))
		}
	case d.leaf.unsigned || d.leaf.physical == typeFloat:
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint32(src[4*i : 4*i+4]))
		}
	default:
		for i := range dst {
			dst[i] = int64(int32(binary.LittleEndian.Uint32(src[4*i : 4*i+4])))
		}
	}
	return nil
}

func (d *leafDecoder) addBytes(src []byte, n int, inPlace bool) error {
	v, width := d.values, d.leaf.width()
	if !inPlace {
		rest, err := skipBytes(src, n, width)
		if err != nil {
			return err
		}
		src = src[:len(src)-len(rest)]
		copy(grow(&v.Data, len(src)), src)
	}
	data, spans := v.Data, grow(&v.Spans, n)
	if len(data) > maxColumnBytes {
		return errLongColumn()
	}
	at := len(data) - len(src)
	if width > 0 {
		for i := range spans {
			spans[i] = formats.Span{Start: uint32(at + i*width), End: uint32(at + i*width + width)}
		}
		return nil
	}
	for i := range spans {
		start := at + 4
		if start > len(data) {
			return errShortPage()
		}
		at = start + lengthAt(data, at)
		spans[i] = formats.Span{Start: uint32(start), End: uint32(at)}
	}
	if at > len(data) {
		return errShortPage()
	}
	return nil
}

// skipBytes returns what follows n PLAIN byte values of a fixed width, or with their lengths if width is 0.
func skipBytes(src []byte, n, width int) ([]byte, error) {
	at := n * width
	if width == 0 {
		at, n = skipUsualLengths(src, n)
	}
	for ; width == 0 && n > 0; n-- {
		if at+4 > len(src) {
			return nil, errShortPage()
		}
		at += 4 + lengthAt(src, at)
	}
	if at > len(src) {
		return nil, errShortPage()
	}
	return src[at:], nil
}

// lengthAt loads a value's length, for which there is room. A bounds check would delay each load of the next.
func lengthAt(src []byte, at int) int {
	return int(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(src)), at))[:]))
}

// skipUsualLengths passes over values while nearly all have the length of the first. The processor
// then predicts the place of the next, and need not wait for each length.
func skipUsualLengths(src []byte, n int) (at, left int) {
	const mispredicted = 6 // what another length costs, in values
	if len(src) < 4 {
		return 0, n
	}
	usual, last := lengthAt(src, 0), len(src)-4
	for limit := n + 256; n > 0 && at <= last; n-- {
		length := lengthAt(src, at)
		if length == usual {
			at += 4 + usual
			continue
		}
		limit -= mispredicted
		if limit < n {
			break
		}
		at += 4 + length
	}
	return at, n
}

func (d *leafDecoder) addCoded(runs hybrid[int32], n int) error {
	v := d.values
	if v.Dict != nil {
		return readBounded(&runs, grow(&v.Codes, n), d.dictionary.Len)
	}
	d.scratch.codes = formats.Resize(d.scratch.codes, n)
	if err := readBounded(&runs, d.scratch.codes, d.dictionary.Len); err != nil {
		return err
	}
	if d.leaf.inBytes() {
		pick(grow(&v.Spans, n), d.dictionary.Spans, d.scratch.codes)
	} else {
		pick(grow(&v.Ints, n), d.dictionary.Ints, d.scratch.codes)
	}
	return nil
}

func pick[T int32 | int64 | formats.Span](dst, src []T, indexes []int32) {
	dst = dst[:len(indexes)]
	for i, index := range indexes {
		dst[i] = src[index]
	}
}
