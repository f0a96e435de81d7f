package derive

import (
	"slices"

	"github.com/factkey/factkey/formats"
)

func (b *binder) cast(t *term, arg *node) (*node, error) {
	to, _ := castTarget(t)
	switch {
	case to == textType && t.length >= 0:
		length := b.lazy(integerType, func(c *call) { c.out.AppendInt(int64(t.length)) })
		return b.strict(textType, left, b.toText(arg), length), nil
	case to == textType:
		return b.toText(arg), nil
	case to.IsTime():
		return b.toTime(arg, to)
	case to == timeOfDayType:
		return b.toTimeOfDay(arg)
	}
	n, err := b.toNumber(arg, to)
	if err != nil || t.text != "UNSIGNED" {
		return n, err
	}
	return b.strict(to, refuseNegative, n), nil
}

func (b *binder) toText(n *node) *node {
	switch {
	case n.isNull:
		return b.null(textType)
	case n.result == textType:
		return n
	case n.result == zonedType:
		n = b.onClock(n)
	}
	return b.strict(textType, spell, n)
}

func (b *binder) toNumber(n *node, to formats.Type) (*node, error) {
	switch n.family() {
	case nulls:
		return b.null(to), nil
	case times:
		return nil, refuse("a date or time is used as a number").Fix("spell it first, as in CAST(DATE_FORMAT(day, '%%Y%%m%%d') AS SIGNED)")
	case texts:
		n = b.toText(n)
	}
	if n.result == to {
		return n, nil
	}
	return b.strict(to, castNumber, n), nil
}

// toLocal gives a date, or a time on the clock of the job's zone.
func (b *binder) toLocal(n *node) (*node, error) {
	switch {
	case n.isNull:
		return b.null(dateType), nil
	case n.result == zonedType:
		return b.onClock(n), nil
	case n.family() == times:
		return n, nil
	case n.family() == numbers && !n.result.IsInteger():
		return nil, refuse("a value of type %s is used as a date or time", n.result).Fix("declare the column's type in `types`")
	}
	b.usesZone = true // text may have an offset
	return b.strict(clockType, readTimes, b.toText(n)), nil
}

func (b *binder) onClock(zoned *node) *node {
	b.usesZone = true
	b.noteOnClock(zoned)
	return b.strict(clockType, toClock, zoned)
}

// noteOnClock adds the source's zoned columns among which a node chooses to the program's OnClock.
func (b *binder) noteOnClock(n *node) {
	p := b.program
	switch {
	case n.result.Kind != formats.TimestampTZ:
	case n.run != nil || n.reads < 0:
		for _, arg := range n.args {
			b.noteOnClock(arg)
		}
	case n.reads >= p.sources:
		b.noteOnClock(p.Columns[n.reads-p.sources].root)
	case !slices.Contains(p.OnClock, n.reads):
		p.OnClock = append(p.OnClock, n.reads)
	}
}

// toTime gives a date or a zoneless time, as asked.
func (b *binder) toTime(n *node, to formats.Type) (*node, error) {
	n, err := b.toLocal(n)
	switch {
	case err != nil || n.result == to:
		return n, err
	case to == dateType:
		return b.strict(to, toDays, n), nil
	}
	return b.strict(to, toMidnights, n), nil
}
