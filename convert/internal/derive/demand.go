package derive

import "github.com/factkey/factkey/formats"

// length estimates that of a node's text: some bytes of its own, and so many copies of each source column's value.
type length struct {
	bytes  int
	copies map[int]int // by slot
}

func (l *length) add(other length) {
	// An expression that doubles its text at each step must not overflow the sums.
	l.bytes = min(l.bytes+other.bytes, formats.SplitBytes)
	for slot, n := range other.copies {
		l.copies[slot] = min(l.copies[slot]+n, mostCopies)
	}
}

// mostCopies bounds an estimate that takes no account of LEFT, CASE and the like.
const mostCopies = 16

// Demand estimates the text that the program makes of each row: some bytes, and by slot, copies of the source's values.
// It has every slot that the program reads.
func (p *Program) Demand() (bytes int, copies map[int]int) {
	total, known := length{copies: map[int]int{}}, map[*node]length{}
	var lengthOf func(n *node) length
	lengthOf = func(n *node) length {
		l, isKnown := known[n]
		if isKnown {
			return l
		}
		l = length{copies: map[int]int{}}
		switch {
		case n.literal != nil:
			l.bytes = len(n.literal.text)
		case n.run == nil && n.reads >= p.sources:
			l = lengthOf(p.Columns[n.reads-p.sources].root)
		case n.run == nil:
			l.copies[n.reads] = 1
			total.add(length{copies: map[int]int{n.reads: 0}})
		default:
			l.bytes = n.padding
			for _, arg := range n.args {
				l.add(lengthOf(arg))
			}
			if n.result != textType {
				l = length{}
			}
			if !n.isConstant() {
				total.add(l)
				total.add(length{bytes: 8})
			}
		}
		known[n] = l
		return l
	}
	for _, column := range p.Columns {
		lengthOf(column.root)
	}
	return total.bytes, total.copies
}
