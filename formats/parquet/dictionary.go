package parquet

import (
	"bytes"
	"math"

	"github.com/factkey/factkey/formats"
)

const (
	maxDictionaryBytes = 64 << 20
	fewestToSample     = 1024 // values; below it, trying costs no more than sampling
)

// dictionaryBuilder decides whether a chunk gets a dictionary, and builds it.
type dictionaryBuilder struct {
	table   keyTable
	codes   []int32
	entries formats.Column // of the dictionary
	spelled formats.Column // values taken out of a column's own Dict
	used    []int32        // the codes of that Dict which occur
	places  []int32        // by code of that Dict, its new code; all zero between calls
	seen    []byte         // by value less the minimum
	direct  []int32        // likewise
	counts  []int32        // by code, in a sample

	mostBytes int // of the dictionary
}

// build takes values without NULLs. It returns a dictionary and their codes, or else the values
// spelled out and no codes. The results are valid until the next call.
func (b *dictionaryBuilder) build(values *formats.Column, l *leaf) (formats.Column, []int32) {
	inBytes, limit := l.inBytes(), values.Len/2
	if l.physical == typeBool {
		limit = 0
	}
	b.mostBytes = maxDictionaryBytes
	if inBytes && repeatsLongValues(values) {
		limit, b.mostBytes = values.Len, maxPageBytes
	}
	if values.Dict != nil {
		if b.recode(values, inBytes, limit) {
			return b.entries, b.codes
		}
		values = selectValues(&b.spelled, values.Dict, values.Codes, inBytes)
	}
	if limit > 0 && b.encode(values, inBytes, limit) {
		return b.entries, b.codes
	}
	return *values, nil
}

// repeatsLongValues reports whether values share so many bytes that only a dictionary keeps their chunk within memory.
func repeatsLongValues(values *formats.Column) bool {
	held := values
	if values.Dict != nil {
		held = values.Dict
	}
	text := *values
	text.Type = formats.Of(formats.Binary)
	size := text.MeanBytes() * values.Len
	return size > formats.SplitBytes && size > 2*len(held.Data)
}

// selectValues makes dst hold the given rows of src, sharing its bytes.
func selectValues(dst, src *formats.Column, rows []int32, inBytes bool) *formats.Column {
	dst.Len, dst.Data = len(rows), src.Data
	if inBytes {
		dst.Spans = formats.Resize(dst.Spans, len(rows))
		pick(dst.Spans, src.Spans, rows)
	} else {
		dst.Ints = formats.Resize(dst.Ints, len(rows))
		pick(dst.Ints, src.Ints, rows)
	}
	return dst
}

// recode builds the dictionary from the entries of a column's own Dict that occur, without repeats.
// Its time does not depend on the size of that Dict.
func (b *dictionaryBuilder) recode(values *formats.Column, inBytes bool, limit int) bool {
	if values.Dict.Len == 1 && limit > 0 { // a constant
		b.used = append(b.used[:0], 0)
		selectValues(&b.entries, values.Dict, b.used, inBytes)
		b.codes = formats.Resize(b.codes, values.Len)
		clear(b.codes)
		return !inBytes || plainSize(b.entries.Spans) <= b.mostBytes
	}
	if len(b.places) < values.Dict.Len {
		b.places = make([]int32, values.Dict.Len+values.Dict.Len/4)
	}
	places, used := b.places, b.used[:0]
	for _, code := range values.Codes {
		if places[code] == 0 {
			places[code], used = 1, append(used, code)
		}
	}
	b.used = used
	built := len(used) <= limit && b.number(selectValues(&b.spelled, values.Dict, used, inBytes), inBytes, len(used), len(used))
	if built {
		for i, code := range used {
			places[code] = b.codes[i]
		}
		b.codes = formats.Resize(b.codes, values.Len)
		pick(b.codes, places, values.Codes)
	}
	for _, code := range used {
		places[code] = 0
	}
	return built
}

// encode builds a dictionary of at most limit entries, unless the values are better off without.
func (b *dictionaryBuilder) encode(values *formats.Column, inBytes bool, limit int) bool {
	distinct := limit
	if values.Len >= fewestToSample {
		distinct = b.estimateDistinct(values, inBytes)
		if distinct > limit*9/10 && limit < values.Len {
			return false
		}
	}
	if !inBytes && runsBeatDictionary(values.Ints, distinct) {
		return false
	}
	return b.number(values, inBytes, min(distinct, limit), limit)
}

// number gives at least one value a code, in the quickest way.
func (b *dictionaryBuilder) number(values *formats.Column, inBytes bool, expected, limit int) bool {
	if !inBytes {
		if low, high := formats.IntRange(values.Ints); uint64(high-low) < uint64(min(8*values.Len, 1<<21)) {
			return b.index(values.Ints, low, int(high-low)+1, limit)
		}
	}
	return b.hash(values, inBytes, expected, limit)
}

// estimateDistinct applies Chao's estimator to a fixed pseudo-random sample. It goes by the values
// seen once and twice, so a few very common ones do not mislead it.
func (b *dictionaryBuilder) estimateDistinct(values *formats.Column, inBytes bool) int {
	rows := formats.Resize(b.used, 6*int(math.Sqrt(float64(values.Len))))
	for i := range rows {
		rows[i] = int32(mix(uint64(i+1)*golden, uint64(i)) >> 32 * uint64(values.Len) >> 32)
	}
	b.used, b.codes = rows, formats.Resize(b.codes, len(rows))
	if !b.table.code(b.codes, selectValues(&b.entries, values, rows, inBytes), inBytes, len(rows), len(rows)) {
		return values.Len
	}
	b.counts = formats.Resize(b.counts, len(b.table.firstRows))
	clear(b.counts)
	for _, code := range b.codes {
		b.counts[code]++
	}
	once, twice := count(b.counts, 1), count(b.counts, 2)
	return len(b.counts) + once*(once-1)/(2*(twice+1))
}

// runsBeatDictionary reports whether equal values are mostly neighbours, as in a sorted column with
// short runs. Compression then spends about five bytes on a run, less than its entry and codes take.
func runsBeatDictionary(values []int64, distinct int) bool {
	sample, changes := values[:min(len(values), fewestToSample)], 1
	for i := 1; i < len(sample); i++ {
		changes += formats.Bit(sample[i] != sample[i-1])
	}
	runs := changes * len(values) / len(sample)
	return distinct > len(values)/16 && 5*runs < 4*distinct+len(values)*int(widthOf(distinct))/8
}

// index builds a sorted dictionary of integers that lie in a small range, without hashing.
func (b *dictionaryBuilder) index(values []int64, low int64, span, limit int) bool {
	b.seen, b.direct = formats.Resize(b.seen, span), formats.Resize(b.direct, span)
	seen, direct := b.seen, b.direct
	clear(seen)
	markOffsets(seen, values, low)
	distinct := bytes.Count(seen, []byte{1})
	if distinct > limit {
		return false
	}
	entries, code := formats.Resize(b.entries.Ints, distinct), 0
	for offset, present := range seen {
		// The last offset is present, so code stays in range.
		entries[code], direct[offset] = low+int64(offset), int32(code)
		code += int(present)
	}
	b.entries.Ints, b.entries.Len, b.codes = entries, distinct, formats.Resize(b.codes, len(values))
	pickByOffset(b.codes, direct, values, low)
	return true
}

//go:noinline
func markOffsets(seen []byte, values []int64, low int64) {
	for ; len(values) >= 4; values = values[4:] {
		seen[values[0]-low], seen[values[1]-low], seen[values[2]-low], seen[values[3]-low] = 1, 1, 1, 1
	}
	for _, value := range values {
		seen[value-low] = 1
	}
}

//go:noinline
func pickByOffset(codes, direct []int32, values []int64, low int64) {
	codes = codes[:len(values)]
	for i, value := range values {
		codes[i] = direct[value-low]
	}
}

// hash builds a dictionary in the order in which values first occur.
func (b *dictionaryBuilder) hash(values *formats.Column, inBytes bool, expected, limit int) bool {
	b.codes = formats.Resize(b.codes, values.Len)
	if !b.table.code(b.codes, values, inBytes, expected, limit) {
		return false
	}
	selectValues(&b.entries, values, b.table.firstRows, inBytes)
	return !inBytes || plainSize(b.entries.Spans) <= b.mostBytes
}

// plainSize returns the size of byte values with their lengths.
func plainSize(spans []formats.Span) int { return 4*len(spans) + formats.TextBytes(spans) }
