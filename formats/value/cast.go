package value

import (
	"bytes"
	"fmt"
	"math"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// Cast sets dst to src converted exactly to a type. Values that the type cannot hold become NULL,
// and their rows are appended to bad. Text is parsed with s; a text with two readings is bad.
// dst may share the bytes of src and may have a Dict.
func Cast(dst, src *formats.Column, to formats.Type, s Settings, bad []int32) []int32 {
	return caster{settings: s}.cast(dst, src, to, bad)
}

// CastKey is Cast for comparing with keys of a type. It also lets a timestamp find its date or
// a coarser timestamp, and dates and integers such as 20241231 find each other. Blank text gives
// NULL and is not bad.
func CastKey(dst, src *formats.Column, to formats.Type, s Settings, bad []int32) []int32 {
	s.CustomNulls = true // in a column that stayed text, NA is a value
	return caster{settings: s, key: true}.cast(dst, src, to, bad)
}

// Literal returns a column of one row from a scalar of the job file.
func Literal(text string, to formats.Type) (*formats.Column, error) { return LiteralIn(text, to, nil) }

// LiteralIn is Literal for a job with a time zone.
func LiteralIn(text string, to formats.Type, zone *Zone) (*formats.Column, error) {
	var src, dst formats.Column
	src.AppendString(text)
	if truth := isWord(src.Data, "true"); to.IsInteger() && (truth || isWord(src.Data, "false")) {
		src.Reset(formats.Of(formats.Bool))
		src.AppendInt(int64(formats.Bit(truth)))
	}
	if len(Cast(&dst, &src, to, Settings{Decimal: ".", CustomNulls: true, Zone: zone}, nil)) > 0 {
		return nil, fmt.Errorf("%s does not fit %s", fault.Quote(text), to)
	}
	return &dst, nil
}

type caster struct {
	settings Settings
	key      bool
	spelling formats.Spelling // of the input's column that text is read for, if there is one
}

func (c caster) shift(from, to formats.Type) shift {
	return c.settings.Zone.shift(isZoned(from), isZoned(to))
}

func (c caster) cast(dst, src *formats.Column, to formats.Type, bad []int32) []int32 {
	dst.Reset(to)
	from := src.Type
	switch {
	case from == to && (!c.key || to.Kind != formats.String):
		share(dst, src)
		return bad
	case TimeUnit(from) > 0 && to.Kind == formats.Time:
		return c.castStoredTimes(dst, src, bad)
	case TimeUnit(from) > 0 && to.Kind == formats.String:
		storedTimesToText(dst, src)
		return bad
	case from.Kind == formats.Opaque || to.Kind == formats.Opaque:
		dst.AppendNulls(src.Len)
		return refuseAll(src, bad)
	case src.Dict != nil && src.Dict.Len > src.Len:
		return c.cast(dst, src.Flat(&formats.Column{}), to, bad)
	case src.Dict != nil:
		return c.castDict(dst, src, bad)
	case to.Kind == formats.String:
		c.castToString(dst, src)
		return bad
	case to.Kind == formats.Binary && (from.Kind == formats.UUID || from.Kind == formats.String && c.key):
		share(dst, src)
		c.nullBlanks(dst, from)
		return bad
	case c.spelling.Inferred:
		field := formats.Field{Type: to, Spelling: c.spelling}
		return NewParser(field, c.settings).Parse(dst, src.Data, src.Spans[:src.Len], src.Nulls, bad)
	case from.Kind == formats.String || from.Kind == formats.Binary && to.Kind != formats.UUID && c.key:
		return c.parser(to, c.settings, sameDigits).Parse(dst, src.Data, src.Spans[:src.Len], src.Nulls, bad)
	}
	grow(dst, src.Len)
	clean, convert := c.kernel(from, to), c.converter(dst, src)
	for row := 0; row < src.Len; row++ {
		if clean != nil {
			row += clean(dst.Ints[row:], src.Ints[row:src.Len])
			if row == src.Len {
				break
			}
		}
		if !src.IsNull(row) && !convert(row) {
			setNull(dst, row)
			bad = append(bad, int32(row))
		}
	}
	setNulls(dst, 0, src.Nulls)
	return bad
}

// share gives dst the values of src. It copies the slices that Column.Reset would reuse.
func share(dst, src *formats.Column) {
	dst.Len, dst.Dict, dst.Leaves = src.Len, src.Dict, src.Leaves
	dst.Nulls = append(dst.Nulls, src.Nulls...)
	switch {
	case src.Dict != nil:
		dst.Codes = append(dst.Codes, src.Codes...)
	case src.Type.InBytes():
		dst.Spans = append(dst.Spans, src.Spans...)
		dst.Borrow(src.Data)
	default:
		dst.Ints = append(dst.Ints, src.Ints...)
	}
}

func refuseAll(src *formats.Column, bad []int32) []int32 {
	if src.Type.Kind == formats.Opaque && len(src.Leaves) == 0 {
		return bad
	}
	for row := range src.Len {
		if !src.IsNull(row) {
			bad = append(bad, int32(row))
		}
	}
	return bad
}

func (c caster) castDict(dst, src *formats.Column, bad []int32) []int32 {
	dict := new(formats.Column)
	badCodes := c.cast(dict, src.Dict, dst.Type, nil)
	if len(dict.Nulls) == 0 {
		share(dst, src)
		dst.Dict = dict
		return bad
	}
	// A Dict cannot hold NULL.
	dst.Gather(dict, src.Codes)
	setNulls(dst, 0, src.Nulls)
	isBad := make([]bool, dict.Len)
	for _, code := range badCodes {
		isBad[code] = true
	}
	for row, code := range src.Codes {
		if isBad[code] && !src.IsNull(row) {
			bad = append(bad, int32(row))
		}
	}
	return bad
}

func (c caster) castToString(dst, src *formats.Column) {
	defer c.nullBlanks(dst, src.Type)
	if src.Type.Kind == formats.String {
		share(dst, src)
		return
	}
	grow(dst, src.Len)
	isSigned := src.Type.IsInteger() && src.Type.Kind != formats.Uint64
	for row := range dst.Spans {
		start := len(dst.Data)
		switch {
		case isSigned:
			dst.Data = AppendInteger(dst.Data, src.Ints[row])
		case c.key && src.Type.Kind == formats.Binary && isPlainUUID(src.Bytes(row)):
			dst.Data = appendUUID(dst.Data, src.Bytes(row))
		case c.key && src.Type.Kind == formats.Binary && utf8.Valid(src.Bytes(row)):
			dst.Data = append(dst.Data, src.Bytes(row)...) // some writers leave text columns unmarked
		default:
			dst.Data = AppendText(dst.Data, src, row)
		}
		dst.Spans[row] = formats.SpanFrom(start, dst.Data)
	}
	setNulls(dst, 0, src.Nulls)
}

// isPlainUUID tells sixteen bytes from text of that length, which a UUID next to never is.
func isPlainUUID(held []byte) bool {
	isNoText := func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }
	return len(held) == 16 && bytes.ContainsFunc(held, isNoText)
}

// nullBlanks makes NULL of the keys that were blank text.
func (c caster) nullBlanks(dst *formats.Column, from formats.Type) {
	if !c.key || from.Kind != formats.String && from.Kind != formats.Binary {
		return
	}
	for row, span := range dst.Spans {
		if len(trim(dst.Data[span.Start:span.End])) == 0 {
			setNull(dst, row)
		}
	}
}

func (c caster) parser(to formats.Type, s Settings, want fidelity) *Parser {
	p := NewParser(formats.Field{Type: to, Spelling: c.spelling}, s)
	p.fidelity, p.alone, p.key = want, true, c.key
	return p
}

// converter returns the general routine that casts one row, between types other than String.
func (c caster) converter(dst, src *formats.Column) func(row int) bool {
	from, to := src.Type, dst.Type
	shift := c.shift(from, to)
	switch {
	case from.IsTime() && to.IsTime():
		return func(row int) bool { return setInstant(dst, row, shift.instant(instantAt(src, row)), c.key) }
	case from.IsTime() && to.IsInteger() && c.key:
		return func(row int) bool { return setCompactDate(dst, row, shift.instant(instantAt(src, row)).days) }
	case from.IsTime() && from.Kind != formats.Date && to.Kind == formats.Time && c.key:
		return func(row int) bool {
			dst.Ints[row] = shift.instant(instantAt(src, row)).nanos / int64(time.Microsecond)
			return true
		}
	case from.IsFloat() && to.IsFloat() && !c.key:
		return func(row int) bool {
			f := floatFromBits(src.Ints[row], floatSize(from))
			dst.Ints[row] = floatToBits(f, floatSize(to))
			return math.IsNaN(f) || floatFromBits(dst.Ints[row], floatSize(to)) == f
		}
	case from.Kind == formats.Binary && to.Kind == formats.UUID:
		return func(row int) bool {
			if id := src.Bytes(row); len(id) == 16 {
				setBytes(dst, row, id)
				return true
			}
			return setUUID(dst, row, trim(src.Bytes(row)))
		}
	case (from.IsNumber() || from.Kind == formats.Bool) && (to.IsNumber() || to.Kind == formats.Bool || to.IsTime() && c.key):
		return c.numberConverter(dst, src)
	}
	return func(int) bool { return false }
}

// numberConverter goes through canonical text, which is exact for every number type.
func (c caster) numberConverter(dst, src *formats.Column) func(row int) bool {
	var p *Parser
	var text []byte
	digits := *src
	if src.Type.Kind == formats.Bool {
		digits.Type.Kind = formats.Int64
	}
	return func(row int) bool {
		if p == nil {
			p = c.parser(dst.Type, Settings{Decimal: ".", Zone: c.settings.Zone}, shortestFloat)
		}
		if src.Type.IsFloat() && !dst.Type.IsFloat() && !isCountable(src.Ints[row], floatSize(src.Type)) {
			return false
		}
		text = AppendText(text[:0], &digits, row)
		return p.set(dst, row, text)
	}
}

// isCountable reports whether a float is small enough to tell neighbouring integers apart.
func isCountable(held int64, size int) bool {
	limit := float64(maxExactInteger)
	if size == 32 {
		limit = 1 << 24
	}
	return math.Abs(floatFromBits(held, size)) <= limit
}
