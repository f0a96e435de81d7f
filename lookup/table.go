package lookup

import (
	"math"
	"math/bits"
	"slices"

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
	// HasBlanks says that some row has a blank key, and so is not in the table.
	HasBlanks bool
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
	t = &table{key: key, rules: rules, Slots: Slots{RowBits: bits.Len(uint(rows)), Width: commonWidth(key, o.Parallel)}}
	// Small tables can afford the room that keeps probes to one step.
	size := 2*rows + min(2*rows, 1<<18) + 1
	if len(key) == 1 && !key[0].Type.InBytes() {
		lowest, highest := intRange(key[0], o.Parallel)
		if span := uint64(highest - lowest); lowest <= highest && span < uint64(size)+1<<16 {
			t.Dense, t.Lowest, size = true, lowest, int(span)+1
		}
	}
	if t.Words, err = o.Words(size); err != nil {
		return nil, nil, err
	}
	if t.Dense {
		return t, t.insertDense(skipped, o.Parallel), nil
	}
	return t, t.insertHashed(skipped, o.Parallel), nil
}

// inTasks gives each run of taskRows rows to a task, and returns their results in order.
func inTasks[T any](rows int, parallel Parallel, task func(from, to int) T) []T {
	results := make([]T, (rows+taskRows-1)/taskRows)
	parallel(len(results), func(i int) { results[i] = task(i*taskRows, min(rows, (i+1)*taskRows)) })
	return results
}

func commonWidth(key []*formats.Column, parallel Parallel) int {
	part := key[0]
	if len(key) > 1 || !part.Type.InBytes() || part.Len == 0 {
		return 0
	}
	width := part.Spans[0].End
	areEven := inTasks(part.Len, parallel, func(from, to int) bool {
		start := uint32(from) * width
		for _, span := range part.Spans[from:to] {
			if span != (formats.Span{Start: start, End: start + width}) {
				return false
			}
			start += width
		}
		return true
	})
	if slices.Contains(areEven, false) {
		return 0
	}
	return int(width)
}

// intRange returns the lowest and highest value; the lowest is the greater if there are none.
func intRange(c *formats.Column, parallel Parallel) (lowest, highest int64) {
	ranges := inTasks(len(c.Ints), parallel, func(from, to int) [2]int64 {
		low, high := int64(math.MaxInt64), int64(math.MinInt64)
		nulls := c.Nulls
		for i, value := range c.Ints[from:to] {
			if !marked(nulls, from+i) {
				low, high = min(low, value), max(high, value)
			}
		}
		return [2]int64{low, high}
	})
	lowest, highest = math.MaxInt64, math.MinInt64
	for _, bounds := range ranges {
		lowest, highest = min(lowest, bounds[0]), max(highest, bounds[1])
	}
	return lowest, highest
}

// isAscending reports whether each value is above the one before.
func isAscending(values []int64, parallel Parallel) bool {
	return !slices.Contains(inTasks(len(values), parallel, func(from, to int) bool {
		some := values[max(from-1, 0):to]
		for i := 1; i < len(some); i++ {
			if some[i-1] >= some[i] {
				return false
			}
		}
		return true
	}), false)
}

func marked(marks []bool, row int) bool { return row < len(marks) && marks[row] }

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
			if same, folded := t.hasKey(c, found, key, row); same {
				return slot, found, folded
			}
		}
	}
	return 0, NotFound, false
}

// hasKey is sameKey for a row of the table. Keys of one width are found without a load of their span.
func (t *table) hasKey(c *comparer, ours int32, key []*formats.Column, row int) (same, folded bool) {
	if t.Width == 0 {
		return c.sameKey(t.key, int(ours), key, row)
	}
	left, right := t.key[0].Data[int(ours)*t.Width:][:t.Width], key[0].Bytes(row)
	if string(left) == string(right) {
		return true, false
	}
	same = c.sameText(t.key[0].Type, left, right)
	return same, same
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
