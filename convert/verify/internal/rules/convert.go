package rules

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/internal/lazy"
)

const compactDate = "20060102"

func isSigned(t formats.Type) bool { return t.IsInteger() && t.Kind < formats.Uint8 }

func isNumeric(t formats.Type) bool {
	return t.IsInteger() || t.IsFloat() || t.Kind == formats.Decimal || t.Kind == formats.Bool
}

// convert returns the canonical text, in the key's type, of a value that is not blank.
func (p Part) convert(text string) (string, bool) {
	from, to := p.From, p.To
	switch {
	case from.IsFloat() && to.IsFloat() && text == "-0":
		return "0", true
	case from == to, to.Kind == formats.String && from.Kind != formats.Binary:
		return text, true
	case from.Kind == formats.Binary && to.Kind == formats.UUID:
		return p.spelled(text, to)
	case from.Kind == formats.Binary:
		raw, _ := hex.DecodeString(text)
		if to.Kind == formats.String && len(raw) == 16 && (!utf8.Valid(raw) || bytes.ContainsFunc(raw, unicode.IsControl)) {
			return p.spelled(text, formats.Of(formats.UUID))
		}
		p.From = formats.Of(formats.String)
		return p.convert(string(raw))
	case to.Kind == formats.Binary && from.Kind == formats.String:
		return hex.EncodeToString([]byte(text)), true
	case to.Kind == formats.Binary && from.Kind == formats.UUID:
		return strings.ReplaceAll(text, "-", ""), true
	case to.Kind == formats.Time:
		return p.timeOfDay(text)
	case from.Kind == formats.String && !p.isPlainKey(text):
		return "", false
	case to.IsTime():
		at, ok := p.instant(text)
		return formatInstant(at, to), ok && (to.Unit != formats.Nanos || time.Unix(0, at.UnixNano()).Equal(at))
	case from.Kind == formats.String:
		if clean, ok := p.spelled(text, to); ok || !to.IsInteger() {
			return clean, ok
		}
		fallthrough
	case from.IsTime() && to.IsInteger():
		at, ok := p.instant(text)
		text, fits := convertNumber(strings.TrimLeft(at.Format(compactDate), "0"), formats.Of(formats.Int64), to)
		return text, ok && fits
	case isNumeric(from) && isNumeric(to):
		return convertNumber(text, from, to)
	}
	return "", false
}

// spelled reads a number or date as people write them.
func (p Part) spelled(text string, as formats.Type) (string, bool) {
	var written, clean formats.Column
	written.AppendString(text)
	p.Spelling.CustomNulls = true // in a text column, NA is a value
	if len(value.Cast(&clean, &written, as, p.Spelling, nil)) > 0 || clean.IsNull(0) {
		return "", false
	}
	return value.Text(&clean, 0), true
}

// instant reads a date, a timestamp, or a number such as 20241231: in UTC for a zoned key, and else as local time.
func (p Part) instant(text string) (time.Time, bool) {
	at, isZoned, ok := p.written(text)
	return reclock(at, isZoned, p.To.Kind == formats.TimestampTZ, p.Location), ok
}

// written reads a time as it stands.
func (p Part) written(text string) (at time.Time, isZoned, ok bool) {
	from := p.From
	if from.IsTime() {
		at, ok = ParseInstant(text)
		return at, from.Kind == formats.TimestampTZ, ok
	}
	if from.Kind == formats.String {
		p.Spelling.Zone = nil
		// Of all the types, only this one holds every year with every fraction.
		if clean, ok := p.spelled(text, formats.Type{Kind: formats.TimestampTZ, Unit: formats.Int96}); ok {
			at, ok = ParseInstant(clean)
			return at, hasZone().MatchString(text), ok
		}
		if short := belowNanos().ReplaceAllString(text, "$1"); short != text {
			return p.written(short)
		}
		from = formats.Of(formats.Int32)
		text, _ = p.spelled(text, from)
	}
	if !isNumeric(from) {
		return time.Time{}, false, false
	}
	digits, _ := convertNumber(text, from, formats.Of(formats.Int32))
	at, err := time.Parse(compactDate, digits)
	return at, false, err == nil
}

var (
	hasZone     = lazy.Regexp(`(?i)(\d|\s|[ap]m)(z|utc|gmt)(\s|$)|(:\d\d|\d{4})([.,]\d+)?\s*([ap]m)?\s*[+-]\d\d(:?\d\d){0,2}(\s+\d{4})?\s*$`)
	belowNanos  = lazy.Regexp(`([.,]\d{9})\d+`)
	belowMicros = lazy.Regexp(`([.,]\d{6})\d+`)
)

// timeOfDay reads a time of day, alone or in a timestamp.
func (p Part) timeOfDay(text string) (string, bool) {
	if p.From.Kind == formats.String {
		if clean, ok := p.spelled(belowMicros().ReplaceAllString(text, "$1"), p.To); ok {
			return clean, true
		}
	}
	at, ok := p.instant(text)
	return at.Format(time.TimeOnly + ".999999"), ok && strings.Contains(text, ":")
}

// ParseInstant reads the canonical text of a date or timestamp, whose year may have any size or sign.
func ParseInstant(text string) (time.Time, bool) {
	text, negative := strings.CutPrefix(strings.TrimSuffix(text, "Z"), "-")
	text, fraction, _ := strings.Cut(text, ".")
	var parts [7]int // year to second, then nanoseconds
	at := 0
	for _, c := range []byte(text) {
		if c >= '0' && c <= '9' {
			parts[at] = parts[at]*10 + int(c-'0')
		} else if at++; at > 5 {
			return time.Time{}, false
		}
	}
	if fraction != "" {
		parts[6], _ = strconv.Atoi((fraction + "00000000")[:9])
	}
	if negative {
		parts[0] = -parts[0]
	}
	return time.Date(parts[0], time.Month(parts[1]), parts[2], parts[3], parts[4], parts[5], parts[6], time.UTC), at >= 2
}

// formatInstant drops what is finer than the type.
func formatInstant(at time.Time, t formats.Type) string {
	if t.Kind == formats.Date {
		return at.Format(time.DateOnly)
	}
	layout := time.DateTime + ".999999999"
	switch t.Unit {
	case formats.Millis:
		layout = time.DateTime + ".999"
	case formats.Micros:
		layout = time.DateTime + ".999999"
	}
	if t.Kind == formats.TimestampTZ {
		return at.Format(layout) + "Z"
	}
	return at.Format(layout)
}

// convertNumber carries a number over to another type, if that holds it exactly.
func convertNumber(text string, from, to formats.Type) (string, bool) {
	if from.IsInteger() && to.IsInteger() {
		return text, fitsInteger(text, to.Kind)
	}
	if from.Kind == formats.Bool {
		text = map[string]string{"false": "0", "true": "1"}[text]
	}
	if to.IsFloat() {
		f, err := strconv.ParseFloat(text, floatBits(to))
		held := formats.Column{Type: to, Len: 1, Ints: []int64{int64(math.Float64bits(f))}}
		if to.Kind == formats.Float32 {
			held.Ints[0] = int64(math.Float32bits(float32(f)))
		}
		shortest := value.Text(&held, 0)
		return shortest, err == nil && (shortest == text || sameNumber(shortest, text))
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok || from.IsFloat() && !tellsIntegersApart(number, from) {
		return "", false
	}
	text = number.FloatString(to.Scale)
	switch {
	case !sameNumber(text, number.RatString()):
		return "", false
	case to.Kind == formats.Bool:
		return strconv.FormatBool(text == "1"), text == "0" || text == "1"
	case to.Kind == formats.Decimal:
		whole, _, _ := strings.Cut(strings.TrimLeft(text, "-0"), ".")
		return text, len(whole) <= to.Precision-to.Scale
	}
	return text, fitsInteger(text, to.Kind)
}

func sameNumber(a, b string) bool {
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}

func floatBits(t formats.Type) int {
	if t.Kind == formats.Float32 {
		return 32
	}
	return 64
}

// tellsIntegersApart reports whether a float is small enough to stand for one integer only.
func tellsIntegersApart(number *big.Rat, t formats.Type) bool {
	limit := int64(1) << 53
	if t.Kind == formats.Float32 {
		limit = 1 << 24
	}
	return new(big.Rat).Abs(number).Cmp(big.NewRat(limit, 1)) <= 0
}

func integerBits(kind formats.Kind) int {
	switch kind {
	case formats.Int8, formats.Uint8:
		return 8
	case formats.Int16, formats.Uint16:
		return 16
	case formats.Int32, formats.Uint32:
		return 32
	}
	return 64
}

func fitsInteger(text string, kind formats.Kind) bool {
	bits := integerBits(kind)
	if kind >= formats.Uint8 {
		_, err := strconv.ParseUint(text, 10, bits)
		return err == nil
	}
	_, err := strconv.ParseInt(text, 10, bits)
	return err == nil
}
