package value

// Profile records what the text values of one column allow. The zero value has seen nothing.
type Profile struct {
	traits traits
	marks  [2]numberShape // under the point, and under the comma
	counts strayCounts

	// These go on being gathered once the column is text, because its type may be declared.
	pointOnly, commaOnly, eitherMark          evidence
	dayFirstOnly, monthFirstOnly, eitherOrder evidence
	currencies                                currencies
}

// traits are facts that one value is enough to establish.
type traits uint32

const (
	sawValue     traits = 1 << iota // other than blanks and NA words
	sawMissing                      // an NA word
	notBool                         // a value that no undeclared bool column has
	sawTrue                         // t, or a whole word
	sawFalse                        // f, or a whole word
	notTime                         // a value that no undeclared date or timestamp column has
	sawClock                        // a time of day
	sawZoned                        // a timestamp with a zone
	sawUnzoned                      // a date or timestamp without one
	sawFinite                       // a number other than Inf and NaN
	sawLookalike                    // see number.isLookalike
	trustsPoint                     // a number with two readings, in a file where the point is the default
	sawDecimal                      // see number.isDecimal
	sawFraction                     // a number that is not whole
	sawExponent
	sawAccounting
	neverNumbers // the column is not one of numbers, whatever strays are left out
	neverDates
)

// numberShape is what a column's values need when read under one decimal mark.
type numberShape struct {
	whole, scale  int
	refused       bool // some value is not a number
	needsFloat    bool
	needsDecimals bool
	hasDecimals   bool // some value has a fraction written, or needs a float
	refusesFloat  bool
	refusesInt64  bool
}

// evidence counts the values that speak for one reading.
type evidence struct {
	count    int64
	integers int64  // those that are whole numbers
	example  string // the least, so that the order of merging does not matter
}

// Merge adds what other has seen. The order of merging does not matter.
func (p *Profile) Merge(other *Profile) {
	p.traits |= other.traits
	for i := range p.marks {
		p.marks[i].merge(other.marks[i])
	}
	p.pointOnly.merge(other.pointOnly)
	p.commaOnly.merge(other.commaOnly)
	p.eitherMark.merge(other.eitherMark)
	p.dayFirstOnly.merge(other.dayFirstOnly)
	p.monthFirstOnly.merge(other.monthFirstOnly)
	p.eitherOrder.merge(other.eitherOrder)
	for _, currency := range other.currencies {
		p.currencies = p.currencies.with(currency)
	}
	p.counts.merge(other.counts)
	p.ruleOutFamilies()
}

// Empty reports whether no value has been seen, apart from NULLs and blanks.
func (p *Profile) Empty() bool { return !p.has(sawValue) && !p.has(sawMissing) }

func (p *Profile) has(all traits) bool { return p.traits&all == all }

func (p *Profile) mayBeTime() bool { return !p.has(notTime) && !p.has(sawZoned|sawUnzoned) }

// isText reports whether neither further values nor the lack of its strays can give the column another type.
func (p *Profile) isText() bool {
	return p.has(notBool|neverNumbers|neverDates) && !p.mayBeTime() && p.marks[0].refused && p.marks[1].refused
}

func (s *numberShape) merge(other numberShape) {
	*s = numberShape{
		whole: max(s.whole, other.whole), scale: max(s.scale, other.scale),
		refused:       s.refused || other.refused,
		needsFloat:    s.needsFloat || other.needsFloat,
		needsDecimals: s.needsDecimals || other.needsDecimals,
		hasDecimals:   s.hasDecimals || other.hasDecimals,
		refusesFloat:  s.refusesFloat || other.refusesFloat,
		refusesInt64:  s.refusesInt64 || other.refusesInt64,
	}
}

func (e *evidence) merge(other evidence) {
	if other.count > 0 && (e.count == 0 || other.example < e.example) {
		e.example = other.example
	}
	e.count += other.count
	e.integers += other.integers
}

func (e *evidence) add(text []byte, count int64) {
	if e.count == 0 || string(text) < e.example {
		e.example = string(text)
	}
	e.count += count
}
