package value

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"

	"github.com/factkey/factkey/formats"
)

// Parser reads the text of one column. It is used by one goroutine.
type Parser struct {
	field    formats.Field
	settings Settings
	calendar calendar
	mark     byte
	markOpen bool // nothing has settled the mark; it is the point for now
	fidelity fidelity
	alone    bool // no Spelling will ever be settled, so each value speaks for itself
	key      bool // CastKey's leniency
	plain    plainScanner
	form     numberForm
}

// NewParser returns a parser for a field of any type but Opaque. Text can only be checked.
func NewParser(field formats.Field, s Settings) *Parser {
	p := &Parser{field: field, settings: s, calendar: s.calendar(), mark: '.'}
	mark := cmp.Or(s.Decimal, field.DecimalMark)
	p.markOpen = mark == ""
	if !p.markOpen {
		p.mark = mark[0]
	}
	if field.Inferred {
		p.fidelity = sameDigits
	}
	p.form = newNumberForm(field.Type, p.mark)
	return p
}

// Parse appends one value for each span to dst, which has the field's type. nulls is empty, or
// marks the spans already known to be NULL. Blank text is NULL, and so are NA, N/A and #N/A in
// number and date columns. A value that does not fit is NULL too, and its index in spans is
// appended to bad.
func (p *Parser) Parse(dst *formats.Column, data []byte, spans []formats.Span, nulls []bool, bad []int32) []int32 {
	base := grow(dst, len(spans))
	for i := 0; i < len(spans); i++ {
		if i < len(nulls) && nulls[i] {
			continue // a run of NULLs need not restart the kernel
		}
		i += p.parseClean(dst, base+i, data, spans[i:])
		if i == len(spans) {
			break
		}
		if i < len(nulls) && nulls[i] {
			continue
		}
		text := trim(data[spans[i].Start:spans[i].End])
		if p.key || p.field.Key && !p.field.Guessed {
			text = bareKey(text)
		}
		if p.isNull(text) {
			setNull(dst, base+i)
		} else if !p.set(dst, base+i, text) {
			setNull(dst, base+i)
			bad = append(bad, int32(i))
		}
	}
	setNulls(dst, base, nulls)
	if p.field.Use != 0 {
		return p.CheckText(data, spans, nulls, bad)
	}
	return bad
}

// parseClean converts the leading values that are in their clean form.
func (p *Parser) parseClean(dst *formats.Column, row int, data []byte, spans []formats.Span) (done int) {
	if !formats.UseAssembly || dst.Type.InBytes() {
		return p.parseScalars(dst, row, data, spans)
	}
	// The scalar kernel gets past what stopped the vectors, and goes further each time that they take nothing.
	const group = 4
	for stretch := group; ; stretch *= 2 {
		if n := p.parseVectors(dst.Ints[row+done:], data, spans[done:]); n > 0 {
			done, stretch = done+n, group
		}
		n := p.parseScalars(dst, row+done, data, spans[done:min(done+stretch, len(spans))])
		done += n
		if n < stretch {
			return done
		}
	}
}

// parseScalars runs the scalar kernel for the type, if it has one.
func (p *Parser) parseScalars(dst *formats.Column, row int, data []byte, spans []formats.Span) int {
	switch t := &dst.Type; {
	case t.IsInteger():
		least, most := IntRange(*t)
		return parseIntegers(dst.Ints[row:], data, spans, least, most)
	case t.Kind == formats.Decimal || t.Kind == formats.Float64:
		return p.parsePlain(dst, row, data, spans)
	case t.Kind == formats.Bool:
		return parseBools(dst.Ints[row:], data, spans)
	case !t.IsTime() || t.Unit != formats.Micros || p.calendar.shadowISO:
		return 0
	}
	return p.parseCleanTimes(dst.Ints[row:], data, spans)
}

func (p *Parser) isNull(text []byte) bool {
	return len(text) == 0 || p.settings.isMissing(text) && (p.field.Type.IsNumber() || p.field.Type.IsTime() || p.field.Type.Kind == formats.Time)
}

// set stores trimmed text in a row, if it fits.
func (p *Parser) set(dst *formats.Column, row int, text []byte) bool {
	switch t := dst.Type; {
	case t.Kind == formats.Bool:
		return p.setBool(dst, row, text)
	case t.IsTime():
		return p.setTime(dst, row, text)
	case t.IsNumber():
		return p.setNumber(dst, row, text)
	case t.Kind == formats.Time:
		return p.setTimeOfDay(dst, row, text)
	case t.Kind == formats.UUID:
		return setUUID(dst, row, text)
	case bytes.HasPrefix(text, []byte("0x")) || bytes.HasPrefix(text, []byte(`\x`)):
		return setHex(dst, row, text[2:])
	}
	return setHex(dst, row, text)
}

func (p *Parser) setBool(dst *formats.Column, row int, text []byte) bool {
	value, inferable, ok := scanBool(text)
	if !ok {
		return !p.field.Inferred && p.setNumber(dst, row, text)
	}
	dst.Ints[row] = int64(formats.Bit(value))
	return inferable || !p.field.Inferred
}

// number reads text under the column's decimal mark.
func (p *Parser) number(text []byte) (number, bool) {
	n, ok := scanNumber(text, p.mark)
	switch {
	case !p.markOpen:
		return n, ok
	case !ok && p.alone:
		n, ok = scanNumber(text, ',')
		return n, ok && !n.isLookalike()
	case n.separator == ',' && !p.alone:
		return n, false
	}
	return n, ok && (!p.settings.doubtsPoint() || !n.hasTwoReadings())
}

func (p *Parser) setNumber(dst *formats.Column, row int, text []byte) bool {
	n, ok := p.number(text)
	t := dst.Type
	switch {
	case !ok && p.key && t.IsInteger():
		at, _, ok := p.instant(text)
		return ok && setCompactDate(dst, row, at.days)
	case !ok || p.field.Inferred && !p.infers(&n) || !p.admits(&n, text):
		return false
	case t.IsFloat():
		f, ok := n.float(floatSize(t), p.fidelity)
		dst.Ints[row] = floatToBits(f, floatSize(t))
		return ok
	case t.Kind != formats.Decimal:
		dst.Ints[row], ok = n.integer(t.Kind)
		return ok
	}
	unscaled, ok := n.unscaled(t.Precision, t.Scale)
	unscaled = unscaled.signed(n.negative)
	if t.InBytes() {
		setBytes(dst, row, unscaled.appendBigEndian(make([]byte, 0, 16)))
	} else {
		dst.Ints[row] = int64(unscaled.lo)
	}
	return ok
}

func (p *Parser) isKey() bool { return p.key || p.field.Key }

// admits refuses a second currency, and in a key the spellings that could find another member.
func (p *Parser) admits(n *number, text []byte) bool {
	if p.isKey() {
		return !n.accounting && !p.isRoundedKey(n, text)
	}
	return n.currency == nil || string(n.currency) == p.field.Currency
}

// isRoundedKey excuses a float that is too large to stand for any one integer.
func (p *Parser) isRoundedKey(n *number, text []byte) bool {
	if !p.isKey() || !n.scientific || !IsRounded(text) {
		return false
	}
	f, _ := n.float(64, nearestFloat)
	return !p.field.Type.IsFloat() || math.Abs(f) <= maxExactInteger
}

// infers reports whether Profile would let the spelling of n stand in a column like this one.
func (p *Parser) infers(n *number) bool {
	switch t := p.field.Type; {
	case t.IsFloat():
	case p.field.Guessed && (n.scale > t.Scale || n.needsFloat()):
		return false
	case t.Scale == 0 && (n.scientific || n.needsDecimals):
		return false
	}
	return n.isInferable() && (p.field.DecimalMark != "" || !n.isLookalike())
}

// setUUID reads 32 hex digits, with or without the usual hyphens and braces.
func setUUID(dst *formats.Column, row int, text []byte) bool {
	if len(text) > 2 && text[0] == '{' && text[len(text)-1] == '}' {
		text = text[1 : len(text)-1]
	}
	if len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		digits := make([]byte, 0, 32)
		for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
			digits = append(digits, group...)
		}
		text = digits
	}
	return len(text) == 32 && setHex(dst, row, text)
}

func setHex(dst *formats.Column, row int, text []byte) bool {
	start := len(dst.Data)
	data, err := hex.AppendDecode(dst.Data, text)
	dst.Data, dst.Spans[row] = data, formats.Span{Start: uint32(start), End: uint32(len(data))}
	return err == nil
}
