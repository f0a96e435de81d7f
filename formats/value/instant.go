package value

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/factkey/factkey/formats"
)

const (
	nanosPerSecond = int64(time.Second)
	secondsPerDay  = 86_400
	nanosPerDay    = secondsPerDay * nanosPerSecond
	julianEpoch    = 2_440_588 // the Julian day of 1970-01-01
)

// instant holds any date or timestamp, whatever its unit.
type instant struct {
	days  int64 // since 1970-01-01
	nanos int64 // since midnight
}

func newInstant(days, nanos int64) instant {
	carry := FloorDiv(nanos, nanosPerDay)
	return instant{days + carry, nanos - carry*nanosPerDay}
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// tick returns the nanoseconds in one unit of a date or timestamp type.
func tick(t formats.Type) int64 {
	switch {
	case t.Kind == formats.Date:
		return nanosPerDay
	case t.Unit == formats.Millis:
		return int64(time.Millisecond)
	case t.Unit == formats.Micros:
		return int64(time.Microsecond)
	}
	return 1
}

func instantAt(c *formats.Column, row int) instant {
	if c.Type.Unit == formats.Int96 {
		held := c.Bytes(row)
		return newInstant(int64(int32(binary.LittleEndian.Uint32(held[8:])))-julianEpoch, int64(binary.LittleEndian.Uint64(held)))
	}
	size := tick(c.Type)
	ticks, perDay := c.Int(row), nanosPerDay/size
	return newInstant(ticks/perDay, ticks%perDay*size)
}

// setInstant stores at in a row, if it fits. With floor, what is finer than the type is dropped.
func setInstant(c *formats.Column, row int, at instant, floor bool) bool {
	if c.Type.Unit == formats.Int96 {
		var held [12]byte
		julian := at.days + julianEpoch
		binary.LittleEndian.PutUint64(held[:], uint64(at.nanos))
		binary.LittleEndian.PutUint32(held[8:], uint32(julian))
		setBytes(c, row, held[:])
		return julian == int64(int32(julian))
	}
	size := tick(c.Type)
	perDay := nanosPerDay / size
	ticks := at.days*perDay + at.nanos/size
	c.Ints[row] = ticks
	overflows := FloorDiv(ticks, perDay) != at.days || c.Type.Kind == formats.Date && (ticks < math.MinInt32 || ticks > math.MaxInt32)
	return !overflows && (floor || at.nanos%size == 0)
}

// Indexed by month; a bad month has no days.
var (
	monthLengths = [16]uint8{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	sinceMarch   = [16]uint16{1: 306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275}
)

// civilDays returns the days from 1970-01-01 to a date, if it exists in the years 1 to 9999.
func civilDays(year, month, day uint32) (int64, bool) {
	if year-1 >= 9999 || month > 12 {
		return 0, false
	}
	if day-1 >= uint32(monthLengths[month]) && (month != 2 || day != 29 || !isLeap(year)) {
		return 0, false
	}
	return daysSinceEpoch(year, month, day), true
}

func isLeap(year uint32) bool { return year%4 == 0 && (year%100 != 0 || year%400 == 0) }

// daysSinceEpoch counts in years that start in March, which puts the leap day last.
func daysSinceEpoch(year, month, day uint32) int64 {
	year -= (month - 3) >> 31
	centuries := year / 100
	return int64(year*1461/4-centuries+centuries/4+uint32(sinceMarch[month&15])+day) - 719_469
}

// compactDays reads a date that is written as the integer 20241231.
func compactDays(n int64) (int64, bool) {
	if n < 1000_01_01 || n > 9999_12_31 {
		return 0, false
	}
	return civilDays(uint32(n/10000), uint32(n/100%100), uint32(n%100))
}

// compactDate is the inverse of compactDays.
func compactDate(days int64) (int64, bool) {
	year, month, day := civilDate(days)
	return int64(year*10000 + int(month)*100 + day), year >= 1 && year <= 9999
}

func civilDate(days int64) (year int, month time.Month, day int) {
	return time.Unix(days*secondsPerDay, 0).UTC().Date()
}
