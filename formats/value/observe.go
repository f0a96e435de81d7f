package value

import (
	"bytes"

	"github.com/factkey/factkey/formats"
)

// Observe takes in the values of a String column. Once the column is certain to be text, it looks
// only at values that could settle a decimal mark or a date order for Spell.
func (p *Profile) Observe(text *formats.Column, s Settings) {
	o := observer{Profile: p, settings: s, calendar: s.calendar(), mark: '.'}
	text = text.Flat(&formats.Column{})
	for start := 0; start < text.Len; {
		end := start
		for end < len(text.Nulls) && !text.Nulls[end] {
			end++
		}
		if end >= len(text.Nulls) {
			end = text.Len
		}
		o.observeRun(text.Data, text.Spans[start:end])
		start = end + 1
	}
	o.flushShapes()
	p.ruleOutFamilies()
}

// observer is the state of one call of Observe.
type observer struct {
	*Profile
	settings Settings
	calendar calendar
	mark     byte // the one that plain numbers are scanned under
	plain    plainScanner
	scratch  [256]int64
	// Plain numbers of one shape tell the same, so they are counted and one stands for all.
	shapes [maxDigits + 1][maxDigits + 1][2]struct {
		text  []byte
		count int64
	}
}

func (o *observer) observeRun(data []byte, spans []formats.Span) {
	for len(spans) > 0 {
		done := 0
		switch {
		case o.isText():
			for _, span := range spans {
				if text := data[span.Start:span.End]; maySettleSpelling(text) {
					o.observe(text, 1)
				}
			}
			return
		case o.has(sawTrue|sawFalse) && !o.has(notBool):
			done = parseBools(o.scratch[:], data, spans[:min(len(spans), len(o.scratch))])
			o.counts.merge(strayCounts{words: int64(done), nonDates: int64(done)})
		case o.has(notTime) && (o.has(neverDates) || o.settings.DateFormat == ""): // only a format makes dates of plain numbers
			done = o.countShapes(data, spans)
			o.plain.used = done
		case o.has(sawValue) && !o.has(notTime) && !o.calendar.shadowISO:
			done = o.skipISO(data, spans[:min(len(spans), len(o.scratch))])
		}
		o.counts.values += int64(done)
		if done == 0 {
			isValue := o.observe(data[spans[0].Start:spans[0].End], 1)
			o.counts.values += int64(formats.Bit(isValue))
			o.ruleOutFamilies()
			done = 1
		}
		spans = spans[done:]
	}
}

// maySettleSpelling is a quick test that passes all numbers with a mark or a currency sign, and all dates that start with two numbers.
func maySettleSpelling(text []byte) bool {
	if len(text) == 0 || isLetter(text[0]) {
		return mayBeAccounting(text)
	}
	text = trim(text)
	if mayBeAccounting(text) {
		return true
	}
	lead := countDigits(text)
	switch rest := text[lead:]; {
	case len(rest) == 0 || isLetter(rest[0]):
		return false
	case rest[0] == '.' || rest[0] == ',':
		return true
	case lead == 0:
		return rest[0] == '-' || rest[0] == '+' || bytes.HasPrefix(rest, []byte(minusSign))
	default:
		return lead <= 3 && len(rest) > 1 && !isLetter(rest[1])
	}
}

// skipISO passes the leading ISO dates or timestamps that can tell nothing new.
func (o *observer) skipISO(data []byte, spans []formats.Span) int {
	switch {
	case !o.has(notBool) || !o.marks[0].refused || !o.marks[1].refused:
		return 0
	case o.has(sawClock):
		return parseTimestamps(o.scratch[:], data, spans, o.has(sawZoned))
	}
	return parseDates(o.scratch[:], data, spans)
}

// countShapes takes in the leading plain numbers.
func (o *observer) countShapes(data []byte, spans []formats.Span) int {
	if o.marks[0].refused {
		o.mark = ','
	}
	values := o.plain.scan(data, spans, o.mark)
	for i, v := range values {
		whole, integer := v.whole, 1
		if v.digits < pow10[v.scale] {
			whole = 0
		}
		if v.scale > 0 && v.digits%pow10[v.scale] != 0 {
			integer = 0
		}
		if v.whole+v.scale > safeFloatDigits && !o.isRoutine(v) {
			return i
		}
		shape := &o.shapes[whole][v.scale][integer]
		shape.count++
		if shape.count == 1 {
			shape.text = data[spans[i].Start:spans[i].End]
		}
	}
	return len(values)
}

// isRoutine reports whether a long number tells no more than its shape does.
func (o *observer) isRoutine(v plain) bool {
	if v.digits >= 1<<63 && v.scale == 0 {
		return false
	}
	if o.marks[0].refusesFloat || o.marks[1].refusesFloat {
		return true
	}
	_, kept := divideToFloat(v.digits, int(v.scale))
	return kept
}

func (o *observer) flushShapes() {
	for whole := range o.shapes {
		for scale := range o.shapes[whole] {
			for _, shape := range &o.shapes[whole][scale] {
				if shape.count > 0 {
					o.observe(shape.text, shape.count)
				}
			}
		}
	}
}

// observe takes in a text that stands for count values, and reports whether it is a value.
func (o *observer) observe(text []byte, count int64) bool {
	text = trim(text)
	switch {
	case len(text) == 0:
		return false
	case o.settings.isMissing(text):
		o.traits |= sawMissing | notBool
		return false
	}
	found := o.observeTime(text)
	if found&(sawZoned|sawUnzoned) == 0 {
		o.counts.nonDates += count
	} else if found&notTime != 0 && countDigits(text) < len(text) { // 20241231 may be an integer
		found |= neverDates
	}
	o.traits |= sawValue | boolTraits(text) | found
	o.observeNumber(text, count)
	return true
}

func boolTraits(text []byte) traits {
	switch value, inferable, _ := scanBool(text); {
	case !inferable:
		return notBool
	case len(text) > 1:
		return sawTrue | sawFalse
	case value:
		return sawTrue
	}
	return sawFalse
}

func (o *observer) observeTime(text []byte) traits {
	m, ok := o.calendar.scan(text)
	if !ok {
		return notTime
	}
	asDayFirst, asMonthFirst := m.orders()
	switch {
	case !asDayFirst && !asMonthFirst:
		return notTime
	case !m.unordered:
	case !asMonthFirst:
		o.dayFirstOnly.add(text, 1)
	case !asDayFirst:
		o.monthFirstOnly.add(text, 1)
	default:
		o.eitherOrder.add(text, 1)
	}
	found := sawUnzoned
	if m.zoned {
		found = sawZoned
	}
	if m.hasClock {
		found |= sawClock
	}
	if !m.isInferable() {
		found |= notTime
	}
	return found
}

func (o *observer) observeNumber(text []byte, count int64) {
	point, withPoint := o.read(text, '.', &o.marks[0])
	comma, withComma := o.read(text, ',', &o.marks[1])
	n, only := &point, &o.pointOnly
	if !withPoint {
		n, only = &comma, &o.commaOnly
	}
	switch {
	case withPoint || withComma:
	case IsWord(text):
		o.counts.words += count
		return
	default:
		o.traits |= neverNumbers
		return
	}
	if !n.isFinite() {
		return
	}
	o.traits |= sawFinite | numberTraits(n)
	if n.currency != nil {
		o.currencies = o.currencies.with(currencyCount{string(n.currency), count})
	}
	switch {
	case n.isLookalike():
		o.traits |= sawLookalike
	case !n.dependsOnMark():
	case withPoint && withComma:
		o.eitherMark.add(text, count)
		if !o.settings.doubtsPoint() {
			o.traits |= trustsPoint
		}
	default:
		only.add(text, count)
		if n.exponent >= 0 {
			only.integers += count
		}
	}
}

func numberTraits(n *number) (found traits) {
	if !n.isInferable() {
		found |= neverNumbers
	}
	if n.isDecimal() {
		found |= sawDecimal
	}
	if n.exponent < 0 {
		found |= sawFraction
	}
	if n.scientific {
		found |= sawExponent
	}
	if n.accounting {
		found |= sawAccounting
	}
	return found
}

// read scans text under one mark and records what it needs.
func (o *observer) read(text []byte, mark byte, shape *numberShape) (n number, ok bool) {
	if o.settings.Decimal == "" || o.settings.Decimal[0] == mark {
		n, ok = scanNumber(text, mark)
	}
	shape.refused = shape.refused || !ok || !n.isInferable()
	if shape.refused {
		return n, ok
	}
	_, fitsFloat := n.float(64, sameDigits)
	_, fitsInt64 := n.integer(formats.Int64)
	shape.merge(numberShape{
		whole: n.wholeDigits(), scale: n.scale,
		needsDecimals: n.needsDecimals, hasDecimals: n.hasMark || n.needsFloat() && n.isFinite() && !n.needsDecimals,
		needsFloat: n.needsFloat(), refusesFloat: !fitsFloat, refusesInt64: n.hasMark || !fitsInt64,
	})
	return n, true
}
