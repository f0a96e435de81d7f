package csv

import (
	"cmp"
	"io"
	"unicode/utf8"

	"github.com/factkey/factkey/formats"
)

// cutSearch looks for the end of one split, a piece at a time.
type cutSearch struct {
	source *source
	syntax syntax
	fill   func(size int) // reads more of the source
	// The split ends with the record that takes it to either.
	splitBytes, maxRows int

	state       scanState
	chunks      []marks // of the current piece
	from, to    int     // its place in the source's text
	recordStart int     // where the last record known to be unfinished starts
	checked     int     // how much of the text is known to be UTF-8
}

var marksPool formats.Pool[[pieceBytes / chunkBytes]marks]

// run returns the size of the split. With an error, io.EOF included, that covers the whole records before it.
func (c *cutSearch) run() (int, error) {
	source, syntax := c.source, c.syntax
	scratch := marksPool.Get()
	defer marksPool.Put(scratch)
	c.state = atRecordStart()
	piece := min(pieceBytes, chunksOf(c.splitBytes)*chunkBytes)
	for ; ; c.from += piece {
		c.fill(c.from + piece + lookahead)
		if source.err != nil {
			return 0, source.err
		}
		text, rowsLeft := source.text, c.maxRows-c.state.lines
		c.to = min(c.from+piece, len(text))
		c.chunks = scratch[:chunksOf(c.to-c.from)]
		classify(c.chunks, text[:cap(text)], c.from, syntax, &c.state)

		if c.recordTooLong() {
			return c.recordStart, source.unfinished(c.recordStart, syntax)
		}
		cut := c.cutInPiece(rowsLeft)
		if at := c.checkUpTo(cmp.Or(cut, c.characterEnd())); at >= 0 {
			c.passRecordsBefore(at)
			return c.recordStart, source.undecodable(at)
		}
		if cut > 0 {
			return cut, nil
		}
		c.passRecordsBefore(c.to)
		switch {
		case c.to < len(text):
		case c.recordStart < len(text):
			return c.recordStart, source.unfinished(c.recordStart, syntax)
		default:
			return c.recordStart, io.EOF
		}
	}
}

// recordTooLong judges the record that reaches into the piece.
func (c *cutSearch) recordTooLong() bool {
	end := c.to
	if first := nthRecordEnd(c.chunks, 0, 1); first > 0 {
		end = c.from + first - 1
	}
	return end-c.recordStart > MaxRecordBytes
}

// cutInPiece returns the first record end at which the split has its fill of bytes or rows, or 0.
func (c *cutSearch) cutInPiece(rowsLeft int) int {
	cut := nthRecordEnd(c.chunks, max(0, c.splitBytes-1-c.from), 1)
	if c.state.lines >= c.maxRows {
		full := cmp.Or(nthRecordEnd(c.chunks, 0, rowsLeft), lastRecordEnd(c.chunks, c.to-c.from))
		cut = min(full, cmp.Or(cut, full))
	}
	if cut == 0 {
		return 0
	}
	return pastLineEnd(c.source.text, c.from+cut)
}

// characterEnd returns the end of the piece, or of the character that straddles it.
func (c *cutSearch) characterEnd() int {
	text, end := c.source.text, c.to
	for end < min(c.to+utf8.UTFMax-1, len(text)) && !utf8.RuneStart(text[end]) {
		end++
	}
	return end
}

// checkUpTo returns the position of the first byte before end that is not UTF-8, or -1.
func (c *cutSearch) checkUpTo(end int) int {
	start := c.checked
	c.checked = end
	if at := firstInvalid(c.source.text[start:end]); at >= 0 {
		return start + at
	}
	return -1
}

func (c *cutSearch) passRecordsBefore(limit int) {
	if last := lastRecordEnd(c.chunks, limit-c.from); last > 0 {
		c.recordStart = pastLineEnd(c.source.text, c.from+last)
	}
}

// linesBefore returns the number of lines before a record start.
func (c *cutSearch) linesBefore(at int) int {
	return c.state.lines - int(countLines(c.source.text[min(at, c.to):c.to]))
}
