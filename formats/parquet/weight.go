package parquet

import (
	"slices"

	"github.com/factkey/factkey/formats"
)

const (
	// A row group within wholeRows and formats.SplitBytes is one split.
	wholeRows = 1<<20 + 1<<16
	// copiedBytes is the bound instead where chunks may be copied, which is worth more memory.
	copiedBytes = 128 << 20
	// A larger row group is cut into splits of at most cutRows and about formats.SplitBytes.
	cutRows = 1 << 18
	// mostShrinkage is how much smaller a column is taken to get when it is compressed again, perhaps with another codec.
	mostShrinkage = 16
)

// extent is the bytes that some values take in each of their forms.
type extent struct {
	stored, expanded float64 // in pages
	decoded          float64 // in a column
	spelled          float64 // end to end, with each value of a dictionary as often as it occurs
}

// extentOf estimates that of some entries from the sizes of their pages. Runs and dictionaries make those far smaller than a column.
func extentOf(l *leaf, entries, stored, expanded int64, isCoded bool) extent {
	slot := 8 - 4*formats.Bit(isCoded)
	if l.maxRepetition > 0 || l.maxDefinition > 1 {
		slot = 12
	}
	e := extent{stored: float64(stored), expanded: float64(expanded), decoded: float64(entries) * float64(slot)}
	if l.inBytes() {
		e.decoded += e.expanded
	}
	e.spelled = max(e.decoded, float64(entries)*float64(max(l.width(), 8)))
	return e
}

func (e *extent) add(other extent, times float64) {
	e.stored += other.stored * times
	e.expanded += other.expanded * times
	e.decoded += other.decoded * times
	e.spelled += other.spelled * times
}

// weigh returns the memory that some rows take on their way through the reader's user, given the extent of each leaf.
func (r *reader) weigh(rows int64, extentOfLeaf func(leaf int) extent) float64 {
	weight, largestPassed := float64(rows)*float64(r.demand.RowBytes), 0.0
	for i, column := range r.columns {
		var e extent
		for leaf := r.file.columns[column].first; leaf < r.file.columns[column].end; leaf++ {
			e.add(extentOfLeaf(leaf), 1)
		}
		demand := r.demand.Of(i)
		weight += float64(demand.Copies) * e.spelled
		switch {
		case !demand.IsPassed:
			weight += e.decoded
			continue
		case r.demand.IsUncompressed:
			weight += e.expanded
		default:
			weight += max(e.stored, e.expanded/mostShrinkage)
		}
		largestPassed = max(largestPassed, e.decoded)
	}
	return weight + largestPassed
}

// isWhole reports whether a row group is one split. The footer settles that, except for text whose length it does not show.
func (r *reader) isWhole(group *sourceGroup) (bool, error) {
	if group.rows > wholeRows {
		return false, nil
	}
	limit := float64(formats.SplitBytes)
	if slices.ContainsFunc(r.demand.Columns, func(c formats.ColumnDemand) bool { return c.IsPassed }) {
		limit = copiedBytes
	}
	extents := make([]extent, len(group.chunks))
	fits := func() bool { return r.weigh(group.rows, func(leaf int) extent { return extents[leaf] }) <= limit }
	var doubtful []int
	for _, i := range r.leaves {
		c, l := &group.chunks[i], &r.file.leaves[i]
		extents[i] = extentOf(l, c.entries, c.size, max(c.size, c.uncompressedSize), false)
		isCoded := c.encodings&(1<<encodingPlainDictionary|1<<encodingRLEDictionary) != 0
		if l.physical == typeBytes && (isCoded && r.isSpelled[i] || c.encodings&(1<<encodingDeltaPrefixes) != 0) {
			doubtful = append(doubtful, i)
		}
	}
	if !fits() {
		return false, nil
	}
	for _, i := range doubtful {
		// No value is longer than its chunk, so a small one need not be read.
		if float64(group.chunks[i].entries)*extents[i].expanded <= limit/float64(16*len(doubtful)) {
			continue
		}
		first := r.newCursor(group, i, 1)
		if _, err := first.take(nil, 0); err != nil {
			return false, r.locate(err, i)
		}
		entries := float64(group.chunks[i].entries)
		extents[i].spelled += entries * float64(first.longest)
		if first.page.isPrefixed {
			extents[i] = extent{}
			extents[i].add(first.page.extent, entries/float64(first.page.entries))
		}
	}
	return fits(), nil
}

// spelledBytes returns the length of the values that the codes of a page stand for.
func spelledBytes(at position, entries int, dictionary *formats.Column, l *leaf) (size int, err error) {
	if l.maxDefinition > 0 {
		if entries, err = at.definitions.skip(entries, l.maxDefinition); err != nil {
			return 0, err
		}
	}
	var block [1024]int32
	for ; entries > 0; entries -= len(block) {
		codes := block[:min(entries, len(block))]
		if err := readBounded(&at.codes, codes, dictionary.Len); err != nil {
			return 0, err
		}
		for _, code := range codes {
			size += len(dictionary.Bytes(int(code)))
		}
	}
	return size, nil
}
