package parquet

import (
	"bytes"
	"sync"

	"github.com/factkey/factkey/formats"
)

const (
	// The cursors of a row group share readAheadBytes, and each reads at most cursorAheadBytes beyond a page.
	readAheadBytes   = 32 << 20
	cursorAheadBytes = 256 << 10
	// shortBytes is the length up to which every value of a dictionary counts as its longest, to spare reading the codes.
	shortBytes = 32
)

// cutter cuts a large row group into splits. It reads pages in order and hands each split those that hold its rows.
// It decompresses only the pages whose headers do not show where rows start or what they weigh.
type cutter struct {
	reader    *reader
	cursors   []*cursor // by leaf; nil for one that is not read
	splitRows int64     // the most in a split
	rowsLeft  int64
}

// cursor is the place in a chunk where the next split begins.
type cursor struct {
	leaf       *leaf
	walker     pageWalker
	dictionary func() (*formats.Column, error)
	// isSpelled says that the values of the dictionary are weighed each time that they occur. Only then is longest set.
	isSpelled bool
	longest   int

	page           *sharedPage
	unexpanded     *page         // page, for as long as one piece may take it whole
	used, usedRows int           // of page, what has been taken
	last           piece         // the latest that was
	repetitions    hybrid[int16] // of page, from used on
}

func (r *reader) newCursor(group *sourceGroup, leaf, cursors int) *cursor {
	l := &r.file.leaves[leaf]
	walker := pageWalker{file: r.file, chunk: &group.chunks[leaf], ahead: min(cursorAheadBytes, readAheadBytes/cursors)}
	return &cursor{leaf: l, walker: walker, isSpelled: r.isSpelled[leaf] && l.physical == typeBytes, page: &sharedPage{}}
}

func (r *reader) newCutter(group *sourceGroup) (*cutter, error) {
	splits := (group.rows + cutRows - 1) / cutRows
	c := &cutter{reader: r, cursors: make([]*cursor, len(group.chunks)), splitRows: (group.rows + splits - 1) / splits, rowsLeft: group.rows}
	for _, i := range r.leaves {
		c.cursors[i] = r.newCursor(group, i, len(r.leaves))
		if _, err := c.cursors[i].take(nil, 0); err != nil {
			return nil, r.locate(err, i)
		}
	}
	return c, nil
}

// cut returns the next split's number of rows, and its parts by leaf. It goes from one page's end to the next,
// so that heavy rows end a split sooner wherever they lie.
func (c *cutter) cut() (rows int, parts []part, err error) {
	r, most := c.reader, int(min(c.splitRows, c.rowsLeft))
	parts = make([]part, len(c.cursors))
	for room := float64(formats.SplitBytes); rows < most; {
		rowBytes := max(1, r.weigh(1, func(leaf int) extent { return c.cursors[leaf].page.rowExtent() }))
		if rows > 0 && rowBytes > room {
			break
		}
		step := min(most-rows, int(room/rowBytes))
		for _, i := range r.leaves {
			step = min(step, c.cursors[i].page.rows-c.cursors[i].usedRows)
		}
		step = max(step, 1)
		rows, room, c.rowsLeft = rows+step, room-float64(step)*rowBytes, c.rowsLeft-int64(step)
		for _, i := range r.leaves {
			cursor := c.cursors[i]
			parts[i].pieces, err = cursor.take(parts[i].pieces, step)
			if err == nil && c.rowsLeft == 0 && (cursor.used < cursor.page.entries || !cursor.walker.done()) {
				err = errNestedRows()
			}
			if err != nil {
				return 0, nil, r.locate(err, i)
			}
			parts[i].dictionary = cursor.dictionary
			// A split that went on from a huge page would need the next one too, and a copy of its text.
			if page := parts[i].pieces[len(parts[i].pieces)-1].page; page != cursor.page && page.extent.expanded > formats.SplitBytes {
				most = rows
			}
		}
	}
	return rows, parts, nil
}

// take adds the next rows to a split's pieces. It stops on the first entry of another row, or at the end.
func (c *cursor) take(pieces []piece, rows int) (_ []piece, err error) {
	for {
		if c.used == c.page.entries {
			if c.walker.done() {
				if rows > 0 {
					return nil, errNestedRows()
				}
				return pieces, nil
			}
			if err := c.turnPage(); err != nil {
				return nil, err
			}
			continue
		}
		n := min(rows, c.page.entries-c.used)
		started := n
		if c.leaf.maxRepetition > 0 {
			if n, started, err = c.measure(rows); err != nil {
				return nil, err
			}
		}
		if n == 0 {
			return pieces, nil
		}
		if len(pieces) == 0 || pieces[len(pieces)-1].page != c.page {
			pieces = append(pieces, c.nextPiece())
		}
		last := &pieces[len(pieces)-1]
		last.n += n
		if last.n == c.page.entries {
			last.whole = c.unexpanded
		}
		c.last = *last
		c.used, c.usedRows, rows = c.used+n, c.usedRows+started, rows-started
	}
}

// nextPiece returns an empty piece. Its start is found from that of the one before, so a long page is passed over only once.
func (c *cursor) nextPiece() piece {
	last, l := c.last, c.leaf
	if last.page != c.page {
		return piece{page: c.page, start: c.page.start}
	}
	c.unexpanded = nil
	return piece{page: c.page, start: sync.OnceValues(func() (position, error) {
		earlier, err := last.start()
		if err != nil {
			return earlier, err
		}
		return earlier.after(last.n, l)
	})}
}

// measure passes over the page's entries up to the start of one row too many. It returns their
// number and how many rows start among them.
func (c *cursor) measure(rows int) (n, started int, err error) {
	for left := c.page.entries - c.used; n < left; {
		// No more rows can start than there are entries, so only a step of one can go too far.
		step, ahead := max(1, min(rows-started, left-n)), c.repetitions
		starts, err := ahead.skip(step, 0)
		if err != nil || started+starts > rows {
			return n, started, err
		}
		c.repetitions, n, started = ahead, n+step, started+starts
	}
	return n, started, nil
}

func (c *cursor) turnPage() error {
	p, err := c.walker.next()
	if err != nil {
		return err
	}
	if p.size > cursorAheadBytes {
		c.walker.window = bytes.Clone(c.walker.window) // or it would keep the page's memory
	}
	l := c.leaf
	if p.kind == dictionaryPage {
		c.dictionary = sync.OnceValues(func() (*formats.Column, error) {
			dictionary := new(formats.Column)
			return dictionary, decodeDictionary(dictionary, &p, l)
		})
		return c.findLongest()
	}
	shared := &sharedPage{entries: p.entries, rows: p.entries, isCoded: p.encoding.usesDictionary(), isPrefixed: p.encoding == encodingDeltaPrefixes}
	shared.start = sync.OnceValues(func() (position, error) {
		shared.isBegun.Store(true)
		defer shared.isExpanded.Store(true)
		_, content, err := p.expand(nil, new([]int64), l)
		return content.start(l), err
	})
	c.page, c.unexpanded, c.used, c.usedRows, c.last = shared, &p, 0, 0, piece{}
	shared.extent = extentOf(l, int64(p.entries), int64(p.size), int64(p.uncompressedSize), shared.isCoded)
	if p.entries == 0 {
		return nil
	}
	return c.examinePage()
}

func (c *cursor) findLongest() error {
	if !c.isSpelled {
		return nil
	}
	dictionary, err := c.dictionary()
	if err != nil {
		return err
	}
	for _, span := range dictionary.Spans {
		c.longest = max(c.longest, int(span.End-span.Start))
	}
	return nil
}

// examinePage finds out what the header of a new page does not show.
func (c *cursor) examinePage() error {
	p, l := c.page, c.leaf
	hasLongValues := p.isCoded && c.longest > shortBytes
	if p.isCoded && !hasLongValues {
		p.extent.spelled += float64(p.entries * c.longest)
	}
	if l.maxRepetition == 0 && !p.isPrefixed && !hasLongValues {
		return nil
	}
	start, err := p.start()
	if err != nil {
		return err
	}
	if p.isPrefixed {
		p.extent = extentOf(l, int64(p.entries), int64(p.extent.stored), int64(len(start.values)), false)
	}
	// The splits now hold the page expanded, even if they only pass it on.
	c.unexpanded, p.extent.stored = nil, max(p.extent.stored, p.extent.expanded)
	if hasLongValues {
		dictionary, _ := c.dictionary() // findLongest has decoded it
		size, err := spelledBytes(start, p.entries, dictionary, l)
		if err != nil {
			return err
		}
		p.extent.spelled += float64(size)
	}
	if l.maxRepetition > 0 {
		c.repetitions = start.repetitions
		p.rows, err = start.repetitions.skip(p.entries, 0)
	}
	return err
}
