package derive

import (
	"strings"
	"time"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// The specifiers of DATE_FORMAT that need only the day, and those that need the time too.
const daySpecifiers, clockSpecifiers = "YyMbmcdejWawUvx%", "HkhIlisSfpTr"

func bindDateFormat(b *binder, t *term, args []*node) (*node, error) {
	constant, err := b.constant(args[1], "the format of "+t.op)
	if err != nil {
		return nil, err
	}
	format, to := string(constant.Bytes(0)), dateType
	for at := 0; at < len(format); at++ {
		if format[at] != '%' {
			continue
		}
		at++
		switch {
		case at < len(format) && strings.IndexByte(clockSpecifiers, format[at]) >= 0:
			to = clockType
		case at == len(format) || strings.IndexByte(daySpecifiers, format[at]) < 0:
			return nil, refuse("%s does not support %.2s", t.op, format[at-1:]).
				Fix("use %%%s", strings.Join(strings.Split(daySpecifiers+clockSpecifiers, ""), " %"))
		}
	}
	arg, err := b.toTime(args[0], to)
	if err != nil {
		return nil, err
	}
	if to == dateType {
		return b.strict(textType, func(c *call) { formatDays(c, format) }, arg), nil
	}
	return b.strict(textType, func(c *call) {
		for row := range c.texts() {
			micros := c.args[0].integer(row)
			c.out.Spans[row] = c.addFormatted(format, value.FloorDiv(micros, formats.MicrosPerDay), sinceMidnight(micros))
			if c.overflows(c.out.Data) {
				return
			}
		}
	}, arg), nil
}

// formatDays spells each day once, since the rows of a split have few.
func formatDays(c *call, format string) {
	const remembered = 1 << 12
	days, spans := c.args[0], c.texts()
	c.spans = formats.Resize(c.spans, remembered)
	c.column.Ints = formats.Resize(c.column.Ints, remembered)
	known := c.column.Ints
	for place := range known {
		known[place] = int64(place + 1) // a day that has another place
	}
	for row := range spans {
		day := days.integer(row)
		place := day & (remembered - 1)
		if known[place] != day {
			known[place], c.spans[place] = day, c.addFormatted(format, day, 0)
			if c.overflows(c.out.Data) {
				return
			}
		}
		spans[row] = c.spans[place]
	}
}

func (c *call) addFormatted(format string, days, clock int64) formats.Span {
	start, m := len(c.out.Data), moment{days: days, clock: clock}
	m.year, m.month, m.day = civil(days)
	c.out.Data = m.appendFormat(c.out.Data, format)
	return spanFrom(start, c.out.Data)
}

// moment is a day, counted from 1970-01-01, with its date and the microseconds since its midnight.
type moment struct{ days, year, month, day, clock int64 }

func (m *moment) appendFormat(text []byte, format string) []byte {
	for at := 0; at < len(format); at++ {
		if format[at] == '%' {
			at++
			text = m.appendPart(text, format[at])
		} else {
			text = append(text, format[at])
		}
	}
	return text
}

func (m *moment) appendPart(text []byte, specifier byte) []byte {
	hour := m.clock / microsPerHour
	switch specifier {
	case 'Y':
		return appendDigits(text, m.year, 4)
	case 'y':
		return appendDigits(text, m.year%100, 2)
	case 'M':
		return append(text, time.Month(m.month).String()...)
	case 'b':
		return append(text, time.Month(m.month).String()[:3]...)
	case 'm':
		return appendDigits(text, m.month, 2)
	case 'c':
		return appendDigits(text, m.month, 1)
	case 'd':
		return appendDigits(text, m.day, 2)
	case 'e':
		return appendDigits(text, m.day, 1)
	case 'j':
		return appendDigits(text, daysIntoYear(m.days)+1, 3)
	case 'W':
		return append(text, time.Weekday(m.weekday()).String()...)
	case 'a':
		return append(text, time.Weekday(m.weekday()).String()[:3]...)
	case 'w':
		return appendDigits(text, m.weekday(), 1)
	case 'U':
		return appendDigits(text, (daysIntoYear(m.days)+7-m.weekday())/7, 2)
	case 'v':
		return appendDigits(text, daysIntoYear(m.thursday())/7+1, 2)
	case 'x':
		return appendDigits(text, year(m.thursday()), 4)
	case 'H':
		return appendDigits(text, hour, 2)
	case 'k':
		return appendDigits(text, hour, 1)
	case 'h', 'I':
		return appendDigits(text, (hour+11)%12+1, 2)
	case 'l':
		return appendDigits(text, (hour+11)%12+1, 1)
	case 'i':
		return appendDigits(text, m.clock/microsPerMinute%60, 2)
	case 's', 'S':
		return appendDigits(text, m.clock/microsPerSecond%60, 2)
	case 'f':
		return appendDigits(text, m.clock%microsPerSecond, 6)
	case 'p':
		return append(text, "AP"[hour/12], 'M')
	case 'T':
		return m.appendFormat(text, "%H:%i:%s")
	case 'r':
		return m.appendFormat(text, "%h:%i:%s %p")
	}
	return append(text, specifier)
}

// weekday counts from Sunday.
func (m *moment) weekday() int64 { return m.days + 4 - value.FloorDiv(m.days+4, 7)*7 }

// thursday returns the day that decides the year and number of a week in ISO 8601.
func (m *moment) thursday() int64 { return m.days - (m.weekday()+6)%7 + 3 }

// daysIntoYear is 0 on the first of January.
func daysIntoYear(days int64) int64 {
	y, m, d := civil(days)
	isLeap := y%4 == 0 && (y%100 != 0 || y%400 == 0)
	return [...]int64{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334}[m-1] + d - 1 + int64(formats.Bit(isLeap && m > 2))
}

// appendDigits pads a number with zeros.
func appendDigits(text []byte, n int64, width int) []byte {
	if n < 0 {
		text, n = append(text, '-'), -n
	}
	for ; width > 1 && n < powersOfTen[width-1]; width-- {
		text = append(text, '0')
	}
	return value.AppendInteger(text, n)
}
