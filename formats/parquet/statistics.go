package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/factkey/factkey/formats"
)

// maxBoundBytes is the length at which a minimum or maximum is shortened or left out.
const maxBoundBytes = 128

// statistics describes the values of a chunk.
type statistics struct {
	nulls              int64
	hasNulls           bool // the count is known
	hasBounds          bool
	minimum, maximum   string // PLAIN, without a length
	minExact, maxExact bool
}

func (s *statistics) write(w *thriftWriter) {
	if s.hasNulls {
		w.int64(3, s.nulls)
	}
	if s.hasBounds {
		w.string(5, s.maximum)
		w.string(6, s.minimum)
		w.bool(7, s.maxExact)
		w.bool(8, s.minExact)
	}
}

// readStatistics returns as much of a chunk's statistics as can be trusted.
func readStatistics(footer *metadata.FileMetaData, group, index int, l *leaf) (s statistics) {
	meta := footer.RowGroups[group].Columns[index].MetaData
	given := meta.Statistics
	if given == nil {
		return s
	}
	s.nulls = given.GetNullCount()
	s.hasNulls = given.IsSetNullCount() && s.nulls >= 0 && s.nulls <= meta.NumValues
	low, high := given.MinValue, given.MaxValue
	// Without a declared order, only that of signed integers is beyond doubt.
	signedInteger := (l.physical == typeInt32 || l.physical == typeInt64) && !l.unsigned
	ordered := index < len(footer.ColumnOrders) && footer.ColumnOrders[index].IsSetTYPE_ORDER() && l.physical != typeInt96
	if signedInteger && low == nil {
		low, high = given.Min, given.Max
	}
	width := l.width() + formats.Bit(l.physical == typeBool)
	if l.isUnordered || !ordered && !signedInteger || low == nil || high == nil || max(len(low), len(high)) > maxBoundBytes ||
		width > 0 && (len(low) != width || len(high) != width) {
		return s
	}
	if l.inBytes() {
		s.minimum, s.maximum = string(low), string(high)
		s.hasBounds = l.logical != logicalString || utf8.Valid(low) && utf8.Valid(high)
		s.minExact, s.maxExact = width > 0 || given.GetIsMinValueExact(), width > 0 || given.GetIsMaxValueExact()
		return s
	}
	bounds := []int64{int64(loadPartial(low)), int64(loadPartial(high))}
	if signedInteger && width == 4 {
		bounds[0], bounds[1] = int64(int32(bounds[0])), int64(int32(bounds[1]))
	}
	s.boundInts(bounds, l)
	return s
}

// bound sets the minimum and maximum of values that have no NULLs and no Dict.
func (s *statistics) bound(values *formats.Column, l *leaf) {
	switch {
	case values.Len == 0 || l.physical == typeInt96:
	case !l.inBytes():
		s.boundInts(values.Ints, l)
	case l.logical == logicalDecimal:
		s.boundDecimals(values)
	default:
		s.boundBytes(values, l.logical == logicalString)
	}
}

func (s *statistics) boundInts(values []int64, l *leaf) {
	var low, high int64
	switch {
	case l.physical == typeFloat || l.physical == typeDouble:
		var ordered bool
		low, high, ordered = floatRange(values, l.width())
		if !ordered {
			return
		}
	case l.unsigned:
		low, high = values[0], values[0]
		for _, value := range values {
			low, high = int64(min(uint64(low), uint64(value))), int64(max(uint64(high), uint64(value)))
		}
	default:
		low, high = formats.IntRange(values)
	}
	var plain [16]byte
	binary.LittleEndian.PutUint64(plain[:], uint64(low))
	binary.LittleEndian.PutUint64(plain[8:], uint64(high))
	width := max(1, l.width())
	s.setExact(plain[:width], plain[8:8+width])
}

func (s *statistics) setExact(low, high []byte) {
	s.hasBounds, s.minimum, s.maximum, s.minExact, s.maxExact = true, string(low), string(high), true, true
}

// floatRange returns the bits of the least and greatest float, with a zero as -0 and +0. Readers
// disagree on where NaN sorts, so values with a NaN among them have no range.
func floatRange(values []int64, width int) (low, high int64, ordered bool) {
	// Shifted to the top, with the other bits of negative numbers flipped, floats sort as integers.
	shift, infinity := uint(0), int64(math.Float64bits(math.Inf(1)))
	if width == 4 {
		shift, infinity = 32, int64(math.Float32bits(float32(math.Inf(1))))<<32
	}
	flip := func(v int64) int64 { return v ^ v>>63&math.MaxInt64 }
	low, high = math.MaxInt64, math.MinInt64
	for _, value := range values {
		key := flip(value << (shift & 63))
		low, high = min(low, key), max(high, key)
	}
	low = flip(low)
	if low == 0 {
		low = math.MinInt64
	}
	high = flip(high)
	if high == math.MinInt64 {
		high = 0
	}
	return low >> shift, high >> shift, max(low&math.MaxInt64, high&math.MaxInt64) <= infinity
}

func (s *statistics) boundDecimals(values *formats.Column) {
	less := func(a, b []byte) bool {
		return int8(a[0]) < int8(b[0]) || a[0] == b[0] && bytes.Compare(a, b) < 0
	}
	low, high := values.Bytes(0), values.Bytes(0)
	for row := range values.Len {
		if value := values.Bytes(row); less(value, low) {
			low = value
		} else if less(high, value) {
			high = value
		}
	}
	s.setExact(low, high)
}

// prefixMasks keeps the first n bytes of a little-endian word.
var prefixMasks = [9]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func (s *statistics) boundBytes(values *formats.Column, text bool) {
	data := values.Data
	low, high := values.Bytes(0), values.Bytes(0)
	// The first eight bytes settle nearly every comparison.
	lowHead := bits.ReverseBytes64(loadPartial(low))
	highHead := lowHead
	for row := 0; row < values.Len; row++ {
		row += countBetween(data, values.Spans[row:], lowHead, highHead)
		if row == values.Len {
			break
		}
		value := values.Bytes(row)
		if head := bits.ReverseBytes64(loadPartial(value)); head <= lowHead && bytes.Compare(value, low) < 0 {
			low, lowHead = value, head
		} else if head >= highHead && bytes.Compare(value, high) > 0 {
			high, highHead = value, head
		}
	}
	s.minExact, s.maxExact = len(low) <= maxBoundBytes, len(high) <= maxBoundBytes
	s.hasBounds, s.minimum, s.maximum = true, string(shorten(low, text)), string(shorten(high, text))
	if !s.maxExact {
		s.maximum, s.hasBounds = successor(s.maximum)
	}
	// DuckDB refuses a file whose text bounds are not UTF-8.
	s.hasBounds = s.hasBounds && (!text || utf8.ValidString(s.minimum) && utf8.ValidString(s.maximum))
}

// countBetween counts the leading values whose first eight bytes lie strictly between two others.
//
//go:noinline
func countBetween(data []byte, spans []formats.Span, low, high uint64) int {
	for i, span := range spans {
		if !formats.HasWords(data, span.Start) {
			return i
		}
		first, _ := formats.Words(data, span.Start, min(span.Len(), 8))
		if head := bits.ReverseBytes64(first); head <= low || head >= high {
			return i
		}
	}
	return len(spans)
}

func shorten(value []byte, text bool) []byte {
	end := min(len(value), maxBoundBytes)
	for text && end > 0 && end < len(value) && !utf8.RuneStart(value[end]) {
		end--
	}
	return value[:end]
}

// successor returns a string that is greater than all that start with prefix, and is UTF-8 if prefix is.
func successor(prefix string) (string, bool) {
	for prefix != "" {
		last, size := utf8.DecodeLastRuneInString(prefix)
		prefix = prefix[:len(prefix)-size]
		if last != utf8.RuneError && utf8.ValidRune(last+1) {
			return prefix + string(last+1), true
		}
	}
	return "", false
}
