package value

import "github.com/factkey/factkey/formats"

// The vector kernels convert four values at a time, and stop at a group that has one in any other
// form. The scalar kernels are their twins: they accept all that these do, with the same results.

// vector is a constant for the vector kernels.
type vector [32]byte

// repeated fills a vector with a pattern whose length divides 32.
func repeated(pattern ...byte) (v vector) {
	for at := 0; at < len(v); at += len(pattern) {
		copy(v[at:], pattern)
	}
	return v
}

func eachWord(n int64) vector { return repeated(formats.AsBytes([]int64{n})...) }

// toZero is the index with which a shuffle gives a zero.
const toZero = 0x80

// numberBytes is the longest number that the vector kernel reads.
const numberBytes = 16

// numberForm describes numbers with a fixed count of decimals, in the 16 bytes that end where they do.
type numberForm struct {
	pattern  [numberBytes]byte // XOR with it leaves digit values, and zero for the mark
	limit    [numberBytes]byte // the most that it may leave
	closeGap [numberBytes]byte // the shuffle that drops the mark
	shortest byte              // the length of zero, or 0 for a type that has no such form
	least    int64
	most     int64
}

func newNumberForm(t formats.Type, mark byte) (f numberForm) {
	if !t.IsInteger() && (t.Kind != formats.Decimal || t.InBytes() || t.Scale+len("0.") > numberBytes) {
		return f
	}
	f.least, f.most = IntRange(t)
	for i := range byte(numberBytes) {
		f.pattern[i], f.limit[i], f.closeGap[i] = '0', 9, i
	}
	f.shortest = 1
	if t.Kind == formats.Decimal && t.Scale > 0 {
		at := numberBytes - 1 - t.Scale
		f.pattern[at], f.limit[at] = mark, 0
		copy(f.closeGap[1:], f.closeGap[:at])
		f.closeGap[0] = toZero
		f.shortest = byte(t.Scale + len("0."))
	}
	return f
}

type vectorConstants struct {
	sixteenWords, sixteens, secondLength, distances          vector
	minuses, zeroChars, tens, hundreds, myriads, eightDigits vector

	dateLength, datePattern, dateLimit, nines, dateDigits      vector
	twelve, three, monthLengths, sinceMarchLow, sinceMarchHigh vector
	fourYears, perCentury, epoch                               vector
}

var vectors = func() vectorConstants {
	v := vectorConstants{
		sixteenWords: eachWord(numberBytes), sixteens: repeated(numberBytes), secondLength: repeated(8),
		distances: repeated(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0),
		minuses:   repeated('-'), zeroChars: repeated('0'), nines: repeated(9),
		tens: repeated(10, 1), hundreds: repeated(100, 0, 1, 0), myriads: eachWord(10000 | 1<<16 | 10000<<32 | 1<<48), eightDigits: eachWord(1e8),

		dateLength: eachWord(10), datePattern: eachWord(datePattern), dateLimit: repeated(9, 9, 9, 9, 0, 9, 9, 0),
		dateDigits: repeated(0, 1, 2, 3, 5, 6, toZero, toZero, 8, 9, 10, 11, 13, 14, toZero, toZero),
		twelve:     eachWord(12), three: eachWord(3), monthLengths: repeated(monthLengths[:]...),
		fourYears: eachWord(1461), perCentury: eachWord(1<<19/100 + 1), epoch: eachWord(719_469),
	}
	for i := range v.sinceMarchLow {
		days := sinceMarch[i%len(sinceMarch)]
		v.sinceMarchLow[i], v.sinceMarchHigh[i] = byte(days), byte(days>>8)
	}
	return v
}()

// parseVectors runs the vector kernel for the type, if it has one.
func (p *Parser) parseVectors(out []int64, data []byte, spans []formats.Span) int {
	t := &p.field.Type
	mayBeThousands := t.Scale == 3 && p.markOpen && p.settings.doubtsPoint()
	switch {
	case t.Kind == formats.Date && !p.calendar.shadowISO:
		return readDates(out[:len(spans)], data, spans, &vectors)
	case p.form.shortest > 0 && !mayBeThousands:
		return readNumbers(out[:len(spans)], data, spans, &p.form, &vectors)
	}
	return 0
}
