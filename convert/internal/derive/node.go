package derive

import "github.com/factkey/factkey/formats"

var (
	textType      = formats.Of(formats.String)
	boolType      = formats.Of(formats.Bool)
	integerType   = formats.Of(formats.Int64)
	floatType     = formats.Of(formats.Float64)
	dateType      = formats.Of(formats.Date)
	clockType     = formats.Of(formats.Timestamp)
	timeOfDayType = formats.Of(formats.Time)
	zonedType     = formats.Of(formats.TimestampTZ)
)

// family groups the types that mix. A UUID or a time of day mixes as its text.
type family uint8

const (
	nulls family = iota
	numbers
	times
	texts
)

// What a node reads, if not one slot.
const (
	readsNothing = -1 - iota
	readsFile
	readsSeveral
)

// node is one step of a program.
type node struct {
	id     int
	result formats.Type
	args   []*node
	// run is nil for a column.
	run kernel
	// isStrict says that a row is NULL, or has failed, wherever an argument is or has.
	isStrict bool
	// reads is the one slot that its value depends on, or a constant above.
	reads int
	// isNull marks the word NULL, which has no type of its own.
	isNull bool
	// literal is the term of one.
	literal *term
	// padding is the most characters that it pads its text to.
	padding int
}

func (n *node) family() family {
	switch t := n.result; {
	case n.isNull:
		return nulls
	case t.IsTime():
		return times
	case t.IsInteger() || t.Kind == formats.Bool || t.Kind == formats.Decimal || t.IsFloat():
		return numbers
	}
	return texts
}

func (n *node) isConstant() bool { return n.reads == readsNothing || n.reads == readsFile }
