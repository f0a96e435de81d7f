package derive

import (
	"bytes"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

const (
	microsPerSecond = 1_000_000
	microsPerMinute = 60 * microsPerSecond
	microsPerHour   = 60 * microsPerMinute
)

// civil returns the date of a day, counted from 1970-01-01. It reckons in years that start in March.
func civil(days int64) (year, month, day int64) {
	const daysPerEra = 146_097
	days += 719_468
	era := value.FloorDiv(days, daysPerEra)
	inEra := days - era*daysPerEra
	years := (inEra - inEra/1460 + inEra/36_524 - inEra/146_096) / 365
	inYear := inEra - (365*years + years/4 - years/100)
	months := (5*inYear + 2) / 153
	return era*400 + years + months/10, (months+2)%12 + 1, inYear - (153*months+2)/5 + 1
}

// toClock shows zoned times as the clocks of the job's zone do.
func toClock(c *call) { c.evaluator.program.zone.OnClock(c.ints(), c.args[0].Ints[:c.rows]) }

var noTime = &problem{"is not a date or time", "correct the value, or give its form in csv.date_format, or let the expression pass over such values with CASE or NULLIF"}

var noZone = &problem{"has an offset from UTC, and must meet a date or a time without a zone", value.ZoneRemedy}

// toMicros drops what is finer than a microsecond.
func toMicros(c *call) {
	bad := value.CastKey(&c.column, &c.args[0].Column, c.out.Type, value.Settings{}, nil)
	copy(c.ints(), c.column.Ints)
	for _, row := range bad {
		c.fail(int(row), noTime, c.spelling(0, int(row)))
	}
}

func toDays(c *call) {
	arg, out := c.args[0], c.ints()
	for row := range out {
		out[row] = value.FloorDiv(arg.integer(row), formats.MicrosPerDay)
	}
}

func toMidnights(c *call) {
	arg, out := c.args[0], c.ints()
	for row := range out {
		out[row] = arg.integer(row) * formats.MicrosPerDay
	}
}

func readTimes(c *call) {
	for row := range c.ints() {
		c.out.Ints[row] = readTime(c, row)
	}
}

// readTime returns the time on the job's clocks that a row's text gives.
func readTime(c *call, row int) int64 {
	text := c.args[0].text(row)
	if isBlank(text) {
		c.out.SetNull(row)
		return 0
	}
	micros, isZoned, ok := c.evaluator.times.Read(text)
	switch {
	case !ok:
		c.fail(row, noTime, text)
	case isZoned && c.evaluator.offsets != nil && !c.isConstant && c.evaluator.offsets.HasOffset(text):
		c.fail(row, noZone, text)
	case isZoned:
		instant := [1]int64{micros}
		c.evaluator.program.zone.OnClock(instant[:], instant[:])
		return instant[0]
	}
	return micros
}

func bindDate(b *binder, _ *term, args []*node) (*node, error) { return b.toTime(args[0], dateType) }

func year(days int64) int64 {
	y, _, _ := civil(days)
	return y
}

func month(days int64) int64 {
	_, m, _ := civil(days)
	return m
}

func bindDatePart(part func(days int64) int64) func(*binder, *term, []*node) (*node, error) {
	return func(b *binder, _ *term, args []*node) (*node, error) {
		date, err := b.toTime(args[0], dateType)
		if err != nil {
			return nil, err
		}
		return b.strict(integerType, func(c *call) {
			for row := range c.ints() {
				c.out.Ints[row] = part(c.args[0].integer(row))
			}
		}, date), nil
	}
}

func sinceMidnight(micros int64) int64 {
	return micros - value.FloorDiv(micros, formats.MicrosPerDay)*formats.MicrosPerDay
}

func bindHour(b *binder, _ *term, args []*node) (*node, error) {
	clock, err := b.toTimeOfDay(args[0])
	if err != nil {
		return nil, err
	}
	return b.strict(integerType, func(c *call) {
		for row := range c.ints() {
			c.out.Ints[row] = c.args[0].integer(row) / microsPerHour
		}
	}, clock), nil
}

func (b *binder) toTimeOfDay(n *node) (*node, error) {
	switch {
	case n.result == timeOfDayType:
		return n, nil
	case n.family() == numbers:
		return nil, refuse("a number is used as a time of day").Fix("write a time in quotes, as in '16:53', or declare the column's type in `types`")
	case n.family() == texts:
		b.usesZone = true
		return b.strict(timeOfDayType, readTimesOfDay, b.toText(n)), nil
	}
	clock, err := b.toTime(n, clockType)
	if err != nil {
		return nil, err
	}
	return b.strict(timeOfDayType, func(c *call) {
		for row := range c.ints() {
			c.out.Ints[row] = sinceMidnight(c.args[0].integer(row))
		}
	}, clock), nil
}

// readTimesOfDay takes one without a date by reading it as one of 1970-01-01.
func readTimesOfDay(c *call) {
	for row := range c.ints() {
		text := bytes.TrimSpace(c.args[0].text(row))
		micros, isZoned, ok := int64(0), false, false
		if colon := bytes.IndexByte(text, ':'); colon == 1 || colon == 2 {
			c.scratch[0] = append(append(c.scratch[0][:0], "1970-01-01 "...), text...)
			micros, isZoned, ok = c.evaluator.times.Read(c.scratch[0])
		}
		if !ok || isZoned {
			micros = readTime(c, row)
		}
		c.out.Ints[row] = sinceMidnight(micros)
	}
}
