package value

import (
	"fmt"
	"strings"

	"github.com/factkey/factkey/formats/fault"
)

// calendar reads dates by the job's date_format, if any, and then by the customary spellings.
type calendar struct {
	format    string // with only the directives that match knows
	order     string // what the format says of dates that start with two numbers
	hasClock  bool
	shadowISO bool // the format reads 2024-01-02 as February, so year-first dates follow it alone
}

// Directives that stand for others.
var synonyms = map[byte]string{
	'F': "%Y-%m-%d", 'T': "%H:%M:%S", 'R': "%H:%M", 'D': "%m/%d/%y",
	'e': "%d", 'B': "%b", 'h': "%b", 'A': "%a", 'k': "%H", 'l': "%I", 'P': "%p", 'Z': "%z",
}

const directives = "YymdbjaHIpMSfz%"

// CheckDateFormat reports what is wrong with a strftime-style format such as "%d/%m/%Y".
func CheckDateFormat(format string) error {
	_, err := newCalendar(format)
	return err
}

func newCalendar(format string) (calendar, error) {
	expanded, used, err := expandFormat(format)
	if err != nil {
		return calendar{}, err
	}
	count := func(set string) (n int) {
		for _, directive := range set {
			n += strings.Count(used, string(directive))
		}
		return n
	}
	switch {
	case count("Yy") != 1 || count("mbj") != 1 || count("dj") != 1:
		return calendar{}, fmt.Errorf(`%s must give the year, month and day once each, as "%%d/%%m/%%Y" does`, fault.Quote(format))
	case count("I") != count("p"):
		return calendar{}, fmt.Errorf("%s needs %%I and %%p together; %%H is the hour of a 24-hour clock", fault.Quote(format))
	case count("HI") > 1 || count("M") > count("HI") || count("S") > count("M") || count("f") > count("S") || count("z") > count("HI"):
		return calendar{}, fmt.Errorf(`%s must give a time from the hour down, each part once, as "%%H:%%M:%%S" does`, fault.Quote(format))
	}
	c := calendar{format: expanded, hasClock: count("HI") > 0}
	year, month, day := strings.IndexAny(used, "Yy"), strings.IndexByte(used, 'm'), strings.IndexByte(used, 'd')
	switch {
	case month < 0:
	case year < day && day < month:
		c.shadowISO = true
	case day < month && month < year:
		c.order = dayFirst
	case month < day && day < year:
		c.order = monthFirst
	}
	return c, nil
}

// expandFormat replaces synonyms, and lists the directives in their order.
func expandFormat(format string) (expanded, used string, err error) {
	var out, letters []byte
	for rest := strings.TrimSpace(format); rest != ""; {
		literal, directive, found := strings.Cut(rest, "%")
		out = append(out, literal...)
		if !found {
			break
		}
		directive = strings.TrimLeft(directive, "-#:") // padding is optional anyway
		switch {
		case directive != "" && synonyms[directive[0]] != "":
			out = append(out, synonyms[directive[0]]...)
			letters = append(letters, synonyms[directive[0]]...)
		case directive != "" && strings.IndexByte(directives, directive[0]) >= 0:
			out = append(out, '%', directive[0])
			letters = append(letters, directive[0])
		default:
			return "", "", fmt.Errorf("%s has an unknown directive; use %%Y %%y %%m %%b %%d %%j %%a %%H %%I %%p %%M %%S %%f %%z or %%%%", fault.Quote(format))
		}
		rest = directive[1:]
	}
	return string(out), string(letters), nil
}

func (s Settings) calendar() calendar {
	if s.DateFormat == "" {
		return calendar{}
	}
	c, _ := newCalendar(s.DateFormat) // the job's format has passed CheckDateFormat
	return c
}

// scan reads trimmed text. Whether the date exists is left to moment.in.
func (c *calendar) scan(text []byte) (moment, bool) {
	if c.format != "" {
		if m, ok := c.match(text); ok {
			return m, true
		}
	}
	var m moment
	in := cursor{text}
	if c.shadowISO && countDigits(text) >= 4 || !in.date(&m) || !in.timeOfDay(&m) {
		return m, false
	}
	if m.unordered && c.order == monthFirst {
		m.day, m.month = m.month, m.day
	}
	m.unordered = m.unordered && c.order == ""
	return m, true
}

// match reads text by the format. A format without a time lets a customary one follow.
func (c *calendar) match(text []byte) (m moment, ok bool) {
	in := cursor{text}
	var hour, minute, second, yearDay, weekday uint32
	var twelveHour, afternoon bool
	for i := 0; i < len(c.format); i++ {
		if c.format[i] != '%' {
			if c.format[i] == ' ' {
				in.skipSpace()
			} else if !in.skip(c.format[i]) {
				return m, false
			}
			continue
		}
		i++
		fewest := c.fewestDigits(i)
		switch c.format[i] {
		case 'Y':
			ok = in.number(&m.year, 4, 4)
		case 'y':
			ok = in.number(&m.year, 2, 2)
			m.year = 1969 + (m.year+31)%100 // as POSIX has it: 69 is 1969, 68 is 2068
		case 'm':
			ok = in.number(&m.month, fewest, 2)
		case 'b':
			ok = in.name(&m.month, monthNames)
		case 'd':
			ok = in.number(&m.day, fewest, 2)
		case 'j':
			ok = in.number(&yearDay, 2*fewest-1, 3)
		case 'a':
			ok = in.name(&weekday, weekdayNames)
		case 'H', 'I':
			ok = in.number(&hour, fewest, 2)
		case 'p':
			afternoon, twelveHour = in.meridiem()
			ok = twelveHour
		case 'M':
			ok = in.number(&minute, fewest, 2)
		case 'S':
			ok = in.number(&second, fewest, 2)
		case 'f':
			ok = in.fraction(&m)
		case 'z':
			ok = in.zone(&m)
		default:
			ok = in.skip('%')
		}
		if !ok {
			return m, false
		}
	}
	if yearDay > 0 {
		m.setYearDay(yearDay)
	}
	if !c.hasClock {
		return m, in.timeOfDay(&m)
	}
	if twelveHour {
		hour = hourOfDay(hour, afternoon)
	}
	return m, m.addClock(hour, minute, second) && len(in.rest) == 0
}

// fewestDigits makes numbers that touch keep their padding, since 2024111 would have two readings.
func (c *calendar) fewestDigits(at int) int {
	isNumeric := func(i int) bool {
		return i >= 1 && i < len(c.format) && c.format[i-1] == '%' && strings.IndexByte("YymdjHIMSf", c.format[i]) >= 0
	}
	if isNumeric(at-2) || isNumeric(at+2) {
		return 2
	}
	return 1
}

// setYearDay leaves the month at zero if the year has no such day.
func (m *moment) setYearDay(yearDay uint32) {
	if first, ok := civilDays(m.year, 1, 1); ok {
		if year, month, day := civilDate(first + int64(yearDay) - 1); year == int(m.year) {
			m.month, m.day = uint32(month), uint32(day)
		}
	}
}
