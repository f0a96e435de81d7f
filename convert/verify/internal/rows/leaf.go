package rows

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/factkey/factkey/formats"
)

// leafScratch turns the values that arrow-go decodes into columns.
type leafScratch struct {
	definition, repetition []int16

	bools   []bool
	int32s  []int32
	int64s  []int64
	floats  []float32
	doubles []float64
	int96s  []parquet.Int96
	arrays  []parquet.ByteArray
	fixed   []parquet.FixedLenByteArray
}

var (
	errShortChunk = errors.New("a column has fewer values than the footer counts")
	errWideNumber = errors.New("a decimal has more digits than its type")
)

// pageReader is the method ReadBatchInPage. Its bytes are valid only until it is called again.
type pageReader[T any] func(entries int64, values []T, definition, repetition []int16) (read int64, present int, err error)

// readPages reads n entries and their levels, and passes the values that are not NULL to add.
func readPages[T any](s *leafScratch, read pageReader[T], buffer *[]T, n int, add func([]T)) error {
	*buffer = formats.Resize(*buffer, n)
	for done := 0; done < n; {
		entries, present, err := read(int64(n-done), *buffer, s.definition[done:], s.repetition[done:])
		if err != nil {
			return err
		} else if entries == 0 {
			return errShortChunk
		}
		add((*buffer)[:present])
		done += int(entries)
	}
	return nil
}

// read appends n entries of a leaf to a column, whose type says how to hold them.
func (s *leafScratch) read(chunk file.ColumnChunkReader, n int, into *formats.Column) error {
	s.definition, s.repetition = formats.Resize(s.definition, n), formats.Resize(s.repetition, n)
	if err := s.readValues(chunk, n, into); err != nil {
		return err
	}
	first := into.Len
	into.Len += n
	if len(into.Ints)+len(into.Spans) == into.Len && len(into.Nulls) == 0 {
		return nil
	}
	into.Nulls = append(into.Nulls, make([]bool, into.Len-len(into.Nulls))...)
	nulls, present := into.Nulls[first:], chunk.Descriptor().MaxDefinitionLevel()
	for i, level := range s.definition {
		nulls[i] = present > 0 && level < present
	}
	if into.Type.InBytes() {
		into.Spans = spread(into.Spans, first, nulls)
	} else {
		into.Ints = spread(into.Ints, first, nulls)
	}
	return nil
}

// spread moves the values from first on to the places of their rows, and leaves zeros for the NULLs.
func spread[T any](values []T, first int, nulls []bool) []T {
	from := len(values)
	values = slices.Grow(values, len(nulls))[:first+len(nulls)]
	var zero T
	for i, null := range slices.Backward(nulls) {
		if null {
			values[first+i] = zero
		} else {
			from--
			values[first+i] = values[from]
		}
	}
	return values
}

func (s *leafScratch) readValues(chunk file.ColumnChunkReader, n int, into *formats.Column) error {
	fits := true
	var err error
	switch chunk := chunk.(type) {
	case *file.Int64ColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.int64s, n, func(values []int64) { into.Ints = append(into.Ints, values...) })
	case *file.Int32ColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.int32s, n, func(values []int32) { appendInt32s(into, values) })
	case *file.BooleanColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.bools, n, appending(into, func(truth bool) int64 {
			if truth {
				return 1
			}
			return 0
		}))
	case *file.Float32ColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.floats, n, appending(into, func(f float32) int64 { return int64(math.Float32bits(f)) }))
	case *file.Float64ColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.doubles, n, appending(into, func(f float64) int64 { return int64(math.Float64bits(f)) }))
	case *file.Int96ColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.int96s, n, func(values []parquet.Int96) {
			for i := range values {
				appendBytes(into, values[i][:])
			}
		})
	case *file.ByteArrayColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.arrays, n, func(values []parquet.ByteArray) { fits = appendArrays(into, values) && fits })
	case *file.FixedLenByteArrayColumnChunkReader:
		err = readPages(s, chunk.ReadBatchInPage, &s.fixed, n, func(values []parquet.FixedLenByteArray) { fits = appendArrays(into, values) && fits })
	}
	if err == nil && !fits {
		return errWideNumber
	}
	return err
}

func appending[T any](into *formats.Column, convert func(T) int64) func([]T) {
	return func(values []T) {
		for _, v := range values {
			into.Ints = append(into.Ints, convert(v))
		}
	}
}

func appendInt32s(into *formats.Column, values []int32) {
	mask, first := int64(-1), len(into.Ints)
	if into.Type.Kind == formats.Uint32 {
		mask = math.MaxUint32
	}
	into.Ints = slices.Grow(into.Ints, len(values))[:first+len(values)]
	ints := into.Ints[first:][:len(values)]
	for i, v := range values {
		ints[i] = int64(v) & mask
	}
}

func appendBytes(into *formats.Column, value []byte) {
	into.Spans = append(into.Spans, into.Share(value))
}

// appendArrays reports whether the column's type holds all the values.
func appendArrays[T ~[]byte](into *formats.Column, values []T) bool {
	if into.Type.Kind == formats.Decimal {
		return !slices.ContainsFunc(values, func(v T) bool { return !appendDecimal(into, v) })
	}
	first := len(into.Spans)
	into.Spans = slices.Grow(into.Spans, len(values))[:first+len(values)]
	spans := into.Spans[first:]
	for i := 0; i < len(values); i++ {
		i += copyShort(&into.Data, spans[i:], values[i:])
		if i < len(values) {
			spans[i] = into.Share(values[i])
		}
	}
	return true
}

// copyShort appends the leading values of 4 to 16 bytes to data while it has room, and counts them. It moves each
// as two words that overlap, which needs no call.
func copyShort[T ~[]byte](data *[]byte, spans []formats.Span, values []T) (done int) {
	at, room := len(*data), (*data)[:min(cap(*data), math.MaxInt32)]
	for ; done < len(values); done++ {
		from := []byte(values[done])
		length := len(from)
		if length < 4 || length > 16 || at+length > len(room) {
			break
		}
		to := room[at : at+length]
		if length >= 8 {
			binary.LittleEndian.PutUint64(to, binary.LittleEndian.Uint64(from))
			binary.LittleEndian.PutUint64(to[length-8:length], binary.LittleEndian.Uint64(from[length-8:length]))
		} else {
			binary.LittleEndian.PutUint32(to, binary.LittleEndian.Uint32(from))
			binary.LittleEndian.PutUint32(to[length-4:length], binary.LittleEndian.Uint32(from[length-4:length]))
		}
		spans[done] = formats.Span{Start: uint32(at), End: uint32(at + length)}
		at += length
	}
	*data = (*data)[:at]
	return done
}

// appendDecimal takes a big-endian number in two's complement, of any length.
func appendDecimal(into *formats.Column, number []byte) (fits bool) {
	width := 8
	if into.Type.InBytes() {
		width = 16
	}
	var sign byte
	if len(number) > 0 && number[0] >= 0x80 {
		sign = 0xff
	}
	for len(number) > width && number[0] == sign {
		number = number[1:]
	}
	if len(number) > width || len(number) == width && number[0]&0x80 != sign&0x80 {
		return false
	}
	var buffer [16]byte
	held := buffer[:width]
	for i := range width - len(number) {
		held[i] = sign
	}
	copy(held[width-len(number):], number)
	if width == 8 {
		into.Ints = append(into.Ints, int64(binary.BigEndian.Uint64(held)))
	} else {
		appendBytes(into, held)
	}
	return true
}
