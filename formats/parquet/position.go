package parquet

import "cmp"

// position is a place among the entries of a data page, with the state of each of its decoders there.
type position struct {
	encoding                 encoding
	repetitions, definitions hybrid[int16]

	// The values from here on are in one of these. Runs that are unsound are left empty, and so fail when they are read.
	values  []byte  // for DELTA_LENGTH_BYTE_ARRAY, all of them
	numbers []int64 // see expandDeltas
	codes   hybrid[int32]
	bools   hybrid[int64]
}

// start returns the position of the page's first entry.
func (c pageContent) start(l *leaf) position {
	p := position{
		encoding: c.encoding, values: c.values, numbers: c.numbers,
		repetitions: newLevels(c.repetitions, l.maxRepetition), definitions: newLevels(c.definitions, l.maxDefinition),
	}
	switch {
	case c.encoding.usesDictionary():
		if len(c.values) > 0 && c.values[0] <= 32 {
			p.codes = hybrid[int32]{width: uint(c.values[0]), data: c.values[1:]}
		}
	case l.physical != typeBool:
	case c.encoding == encodingRLE:
		runs, _ := c.cutRuns(encodingRLE)
		p.bools = hybrid[int64]{width: 1, data: runs}
	default:
		p.bools = hybrid[int64]{width: 1, packed: c.values, left: 8 * len(c.values)}
	}
	return p
}

// after returns the position n entries on.
func (p position) after(n int, l *leaf) (_ position, err error) {
	if l.maxRepetition > 0 {
		if err := p.repetitions.pass(n); err != nil {
			return p, err
		}
	}
	if l.maxDefinition > 0 {
		if n, err = p.definitions.skip(n, l.maxDefinition); err != nil {
			return p, err
		}
	}
	switch {
	case n == 0:
	case p.encoding.usesDictionary():
		err = p.codes.pass(n)
	case p.encoding == encodingDeltas || p.encoding == encodingDeltaLengths:
		p.numbers = p.numbers[n:]
	case l.physical == typeBool:
		err = p.bools.pass(n)
	default:
		p.values, err = skipBytes(p.values, n, l.width())
	}
	return p, err
}

// lacks reports whether there are too few bytes for n PLAIN values.
func (p *position) lacks(n int, l *leaf) bool { return n*cmp.Or(l.width(), 4) > len(p.values) }

// pass passes over n values without reading them.
func (h *hybrid[T]) pass(n int) error {
	for n > 0 {
		if err := h.advance(); err != nil {
			return err
		}
		step := min(n, h.left)
		n, h.left, h.index = n-step, h.left-step, h.index+step
	}
	return nil
}
