package keys

import (
	"math"
	"slices"
	"time"

	"github.com/factkey/factkey/formats"
)

// Value is a type in which a key, a time or a band's number can be given.
//
// Text is read as a fact's file would be: "17" finds the integer 17, and "2025-03-04" that date.
// Its decimal mark is a point. A time.Time is an instant, whose date is that in the job's
// `time_zone`; the zero one is blank.
type Value interface {
	string | int | int32 | int64 | uint64 | float64 | bool | time.Time
}

// Column is one part of many keys, or their times. The zero value has no rows.
type Column struct {
	rows int
	// fill gives dst the rows from one up to another.
	fill func(dst *formats.Column, from, to int)
	// zoned returns a time that is not in UTC, if there is one. It is nil for other types.
	zoned func() (time.Time, bool)
}

// Of returns a column that refers to some values. It does not copy them.
func Of[T Value](values ...T) Column {
	switch values := any(values).(type) {
	case []string:
		return Column{rows: len(values), fill: func(dst *formats.Column, from, to int) {
			dst.Reset(formats.Of(formats.String))
			for _, text := range values[from:to] {
				dst.AppendString(text)
			}
		}}
	case []int:
		return inInts(values, formats.Int64, widened)
	case []int32:
		return inInts(values, formats.Int64, widened)
	case []int64:
		return inInts(values, formats.Int64, widened)
	case []uint64:
		return inInts(values, formats.Uint64, widened)
	case []float64:
		return inInts(values, formats.Float64, func(f float64) int64 { return int64(math.Float64bits(f)) })
	case []bool:
		return inInts(values, formats.Bool, func(b bool) int64 { return int64(formats.Bit(b)) })
	default:
		return ofTimes(values.([]time.Time))
	}
}

func widened[N int | int32 | int64 | uint64](n N) int64 { return int64(n) }

func inInts[T Value](values []T, kind formats.Kind, bits func(T) int64) Column {
	return Column{rows: len(values), fill: func(dst *formats.Column, from, to int) {
		dst.Reset(formats.Of(kind))
		dst.Len, dst.Ints = to-from, formats.Resize(dst.Ints, to-from)
		for row, v := range values[from:to] {
			dst.Ints[row] = bits(v)
		}
	}}
}

func ofTimes(times []time.Time) Column {
	micros := inInts(times, formats.TimestampTZ, time.Time.UnixMicro)
	fill := func(dst *formats.Column, from, to int) {
		some := times[from:to]
		if slices.ContainsFunc(some, func(t time.Time) bool { return t.Nanosecond()%1000 != 0 }) {
			spell(dst, some)
		} else {
			micros.fill(dst, from, to)
		}
		for row, t := range some {
			if t.IsZero() {
				dst.SetNull(row)
			}
		}
	}
	zoned := func() (time.Time, bool) {
		for _, t := range times {
			if _, offset := t.Zone(); offset != 0 && !t.IsZero() {
				return t, true
			}
		}
		return time.Time{}, false
	}
	return Column{rows: len(times), fill: fill, zoned: zoned}
}

// spell gives times as text, which alone has both their range and their nanoseconds.
func spell(dst *formats.Column, times []time.Time) {
	dst.Reset(formats.Of(formats.String))
	var text [len(time.RFC3339Nano)]byte
	for _, t := range times {
		dst.AppendBytes(t.UTC().AppendFormat(text[:0], time.RFC3339Nano))
	}
}
