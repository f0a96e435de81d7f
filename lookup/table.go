package lookup

import (
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/factkey/factkey/formats"
)

// Parallel runs task(0) to task(n-1), in any order and perhaps at once, and returns when all are done.
type Parallel func(n int, task func(i int))

// Serial is the Parallel that uses the calling goroutine alone.
func Serial(n int, task func(i int)) {
	for i := range n {
		task(i)
	}
}

// taskRows is how many rows of an extract one task handles.
const taskRows = 1 << 16

// Slots is the stored part of a table from keys to rows. The keys themselves stay in their columns.
type Slots struct {
	// Words holds row+1 in its low RowBits bits and some of the key's hash above them; 0 is empty.
	Words   []uint32 `json:"-"`
	RowBits int
	// Dense integer keys are not hashed: the key Lowest has the first word, and so on.
	Dense  bool
	Lowest int64
	// Width is the length of every key, if they are one text part laid end to end, and else 0.
	Width int
}

// table finds the row that has a key, by open addressing. It holds one row for each key.
type table struct {
	Slots
	rules Rules
	key   []*formats.Column // without dictionaries
}

// repeat is a row whose key the table holds under another row, the key's leader.
type repeat struct{ leader, row int32 }

func (t *table) rowMask() uint32 { return 1<<t.RowBits - 1 }

func (t *table) home(hash uint64) int { return int(hash >> 32 * uint64(len(t.Words)) >> 32) }

func (t *table) after(slot int) int {
	if slot+1 == len(t.Words) {
		return 0
	}
	return slot + 1
}

// newTable inserts every row that is not skipped or blank. Which row of a key leads is left to chance.
func newTable(key []*formats.Column, rules Rules, skipped []bool, o *Options) (t *table, repeats []repeat, err error) {
	rows := key[0].Len
	t = &table{key: key, rules: rules, Slots: Slots{RowBits: bits.Len(uint(rows)), Width: commonWidth(key)}}
	// Small tables can afford the room that keeps probes to one step.
	size := 2*rows + min(2*rows, 1<<18) + 1
	if len(key) == 1 && !key[0].Type.InBytes() {
		lowest, highest := intRange(key[0])
		if span := uint64(highest - lowest); lowest <= highest && span < uint64(size)+1<<16 {
			t.Dense, t.Lowest, size = true, lowest, int(span)+1
		}
	}
	if t.Words, err = o.Words(size); err != nil {
		return nil, nil, err
	}
	found := make([][]repeat, (rows+taskRows-1)/taskRows)
	o.Parallel(len(found), func(task int) {
		from, to := task*taskRows, min(rows, (task+1)*taskRows)
		if t.Dense {
			found[task] = t.insertDense(from, to, skipped)
		} else {
			found[task] = t.insertHashed(from, to, skipped)
		}
	})
	for _, some := range found {
		repeats = append(repeats, some...)
	}
	return t, repeats, nil
}

func commonWidth(key []*formats.Column) int {
	part := key[0]
	if len(key) > 1 || !part.Type.InBytes() || part.Len == 0 {
		return 0
	}
	width := part.Spans[0].End
	for row, span := range part.Spans {
		if start := uint32(row) * width; span != (formats.Span{Start: start, End: start + width}) {
			return 0
		}
	}
	return int(width)
}

// intRange returns the lowest and highest value; the lowest is the greater if there are none.
func intRange(c *formats.Column) (lowest, highest int64) {
	lowest, highest = math.MaxInt64, math.MinInt64
	for row, value := range c.Ints {
		if !c.IsNull(row) {
			lowest, highest = min(lowest, value), max(highest, value)
		}
	}
	return lowest, highest
}

func marked(marks []bool, row int) bool { return row < len(marks) && marks[row] }

func (t *table) insertDense(from, to int, skipped []bool) (repeats []repeat) {
	part := t.key[0]
	for row := from; row < to; row++ {
		if part.IsNull(row) || marked(skipped, row) {
			continue
		}
		word := &t.Words[part.Ints[row]-t.Lowest]
		if !atomic.CompareAndSwapUint32(word, 0, uint32(row+1)) {
			repeats = append(repeats, repeat{int32(atomic.LoadUint32(word)) - 1, int32(row)})
		}
	}
	return repeats
}

func (t *table) insertHashed(from, to int, skipped []bool) (repeats []repeat) {
	var hasher blockHasher
	var homes [blockRows]uint32
	hasher.start(t.rules, t.key)
	rowMask := t.rowMask()
	for ; from < to; from += blockRows {
		hashes := hasher.block(from, min(from+blockRows, to))
		for i, hash := range hashes {
			homes[i] = uint32(t.home(hash))
		}
		formats.Prefetch(t.Words, homes[:len(hashes)], 1)
		for i, hash := range hashes {
			row, tag := from+i, uint32(hash)&^rowMask
			if hash == blankHash || marked(skipped, row) {
				continue
			}
			for slot := int(homes[i]); ; slot = t.after(slot) {
				word := atomic.LoadUint32(&t.Words[slot])
				if word == 0 {
					if atomic.CompareAndSwapUint32(&t.Words[slot], 0, tag|uint32(row+1)) {
						break
					}
					word = atomic.LoadUint32(&t.Words[slot])
				}
				if word&^rowMask != tag {
					continue
				}
				leader := int(word&rowMask) - 1
				if same, _ := hasher.sameKey(t.key, leader, t.key, row); same {
					repeats = append(repeats, repeat{int32(leader), int32(row)})
					break
				}
			}
		}
	}
	return repeats
}

// find returns the slot and row of a non-blank key, or a row of NotFound.
func (t *table) find(c *comparer, key []*formats.Column, row int, hash uint64) (slot int, found int32, folded bool) {
	if t.Dense {
		if offset := uint64(key[0].Int(row) - t.Lowest); offset < uint64(len(t.Words)) && t.Words[offset] != 0 {
			return int(offset), int32(t.Words[offset]) - 1, false
		}
		return 0, NotFound, false
	}
	rowMask := t.rowMask()
	for slot = t.home(hash); t.Words[slot] != 0; slot = t.after(slot) {
		if word := t.Words[slot]; (word^uint32(hash))&^rowMask == 0 {
			found = int32(word&rowMask) - 1
			if same, folded := c.sameKey(t.key, int(found), key, row); same {
				return slot, found, folded
			}
		}
	}
	return 0, NotFound, false
}

// leaderOf returns the row that the table holds for one key, or Blank or NotFound.
func (t *table) leaderOf(c *comparer, key []*formats.Column, row int) int32 {
	hash := c.hashKey(key, row)
	if hash == blankHash {
		return Blank
	}
	_, leader, _ := t.find(c, key, row, hash)
	return leader
}

// lead makes a row the one that the table holds for its key.
func (t *table) lead(c *comparer, row int32) {
	slot, _, _ := t.find(c, t.key, int(row), c.hashKey(t.key, int(row)))
	t.Words[slot] = t.Words[slot]&^t.rowMask() | uint32(row+1)
}
