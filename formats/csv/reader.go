package csv

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strconv"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/internal/lazy"
)

const (
	// Short or wide records end a split early, because columns take memory by the row and cell.
	maxSplitRows  = 256 << 10
	maxSplitCells = 4 << 20
	// maxSplitBytes keeps positions well within 32 bits.
	maxSplitBytes = 1 << 30
	// pieceBytes are read and scanned at a time, while the read has left them in the cache.
	pieceBytes = 128 << 10
	// lookahead is read beyond a piece, so that a trailer is removed before it is scanned.
	lookahead = 2 * trailerBytes
	// trailerBytes is how close to the end of the file a trailer must be.
	trailerBytes = 128
	// endOfFileMark is the Ctrl-Z with which old tools end a file.
	endOfFileMark = "\x1a"
)

// plan is what the splits of one file share. Nothing in it changes but the tally.
type plan struct {
	file              string
	names             []string
	spare             int   // how many of the last names are of spare columns
	keys              []int // the places of the key columns
	syntax            syntax
	blank             string // the characters that make no row
	heading           *heading
	mayBeNoRow        [256]bool // the bytes that can start a blank line or a repeated header, after any quote
	opening           uint16    // stands in for the header's initials in mayBeNoRow; see heading.openings
	quoteGuard        *quoteGuard
	subtotals         *subtotalGuard
	doubtsBackslashes bool
	tally             *tally
	columns           []int
	fields            []formats.Field
	settings          value.Settings
	nulls             nullWords

	textOutputs [][]int // for each column of the file, the text columns that are made of it
}

func (f *File) newPlan(columns []int, fields []formats.Field) *plan {
	p := &plan{
		file: f.source.name, names: f.names, syntax: f.syntax,
		heading: f.heading, quoteGuard: f.quoteGuard, subtotals: f.subtotals, doubtsBackslashes: f.options.Escape == "", tally: &f.tally,
		columns: slices.Clone(columns), fields: slices.Clone(fields),
		settings: f.Settings(), nulls: newNullWords(f.options.Nulls, f.padded),
		textOutputs: make([][]int, len(f.names)),
		spare:       f.spare, keys: f.keyPositions(), blank: f.syntax.blankCharacters(),
	}
	if len(f.names) > 1 {
		p.blank += spaces
	}
	if f.options.Spaced {
		p.nulls.spaced, p.nulls.custom = true, true
	}
	initials, opening := f.heading.openings(f.syntax)
	p.opening = opening
	for _, b := range slices.Concat([]byte(spaces), f.syntax.delimiter[:1], initials) {
		p.mayBeNoRow[b] = true
	}
	for i, column := range columns {
		// A blank file has no columns, but may be asked for those of its siblings.
		if fields[i].Type.Kind == formats.String && len(f.names) > 0 {
			p.textOutputs[column] = append(p.textOutputs[column], i)
		}
	}
	return p
}

// mayPassOver is a quick test that every blank line and repeated header at data[at] passes.
func (p *plan) mayPassOver(data []byte, at uint32) bool {
	return p.mayBeNoRow[data[at]] || openingOf(data[at:]) == p.opening
}

// isEmptyRow reports whether a record has only delimiters and, unless the file has one column, spaces.
func (p *plan) isEmptyRow(record []byte) bool { return p.syntax.isBlank(record, len(p.names) > 1) }

// reader cuts a file into splits.
type reader struct {
	file        *File
	plan        *plan
	source      *source
	dialect     *Dialect
	options     Options
	splitBytes  int
	maxRows     int
	bufferBytes int // the size that the next split is expected to have
	splits      int // how many Next has returned
	stated      *statedCount
	finished    bool   // the end of the file has been tidied
	tail        []byte // holds what was read beyond the last split
	err         error  // what Next returns from now on
}

// AddToRows tells a later Read how many bytes its user adds to each row, which may end a split early.
func (f *File) AddToRows(bytes int) { f.addedBytes = bytes }

// Read returns the rows under the header. Output column i is the file's column columns[i], parsed as
// fields[i]. It may be called once.
func (f *File) Read(columns []int, fields []formats.Field) formats.Reader {
	o := f.options
	r := &reader{
		file:       f,
		plan:       f.newPlan(columns, fields),
		source:     f.source,
		dialect:    &f.dialect,
		options:    o,
		finished:   f.stopsShort,
		splitBytes: min(cmp.Or(max(o.SplitBytes, 0), usualSplitBytes(o.SizeHint)), maxSplitBytes),
		maxRows:    max(1, min(maxSplitRows, maxSplitCells/max(1, len(f.names)), formats.SplitBytes/max(1, f.addedBytes))),
	}
	if size := int64(r.splitBytes); o.SizeHint > size {
		splits := (o.SizeHint + size - 1) / size
		r.splitBytes = int(o.SizeHint/splits) + 1
	}
	if o.Plain != nil && f.source.raw != nil && o.SizeHint > 2*int64(r.splitBytes) {
		r.splitBytes = min(r.splitBytes, r.likelyRowsBytes())
		f.windows = &windows{plain: o.Plain, plan: r.plan, stride: int64(r.splitBytes), end: o.SizeHint, maxRows: r.maxRows}
	}
	f.source.enough = withOvershoot(r.splitBytes)
	if len(f.source.text) > pieceBytes {
		f.source.unread() // or each short split would copy all the rest
	}
	r.bufferBytes = int(min(max(o.SizeHint, 0), int64(r.splitBytes)))
	return r
}

// likelyRowsBytes returns a size that has somewhat fewer than maxRows rows, if the first records are typical.
func (r *reader) likelyRowsBytes() int {
	r.source.fill(firstReadBytes)
	text := r.source.text
	return max(len(r.plan.names)+1, len(text)/int(countLines(text)+1)) * r.maxRows * 7 / 8
}

// usualSplitBytes cuts a file of a few megabytes in several splits too, so that it uses several cores.
func usualSplitBytes(fileBytes int64) int {
	const fewestSplits, leastBytes = 4, 3 << 19
	if fileBytes <= 0 {
		return DefaultSplitBytes
	}
	return int(min(max(fileBytes/fewestSplits+1, leastBytes), DefaultSplitBytes))
}

// withOvershoot returns how much text may be read to find the end of a split of that size.
func withOvershoot(size int) int { return size + min(size, 2*pieceBytes) + lookahead }

// Next implements formats.Reader. The rows before a fault come first, as a split of their own.
func (r *reader) Next() (formats.Split, error) {
	if r.err != nil {
		return nil, r.err
	}
	s, source := &split{plan: r.plan}, r.source
	size, err := r.cut(s)
	r.err = err
	s.number = r.splits
	r.splits += formats.Bit(size > 0)
	if err == io.EOF { //nolint:errorlint // only a bare io.EOF ends a file
		r.err = cmp.Or(r.plan.tally.end(r.splits, r.stated), err)
	}
	if size == 0 {
		s.data, source.text = source.text, nil
		s.Release()
		return nil, r.err
	}
	r.tail = append(r.tail[:0], source.text[size:]...)
	s.firstLine = source.line
	s.data, s.size = source.text[:size+chunkBytes], size
	clear(s.data[size:])
	source.text, source.line = r.tail, source.line+int64(s.lines)
	r.bufferBytes = min(max(r.bufferBytes, size), r.splitBytes)
	s.totals = r.findTotals(s)
	if s.totals >= 0 {
		r.dialect.TotalsLine = s.firstLine + countLines(s.data[:s.totals])
	}
	if source.err != nil {
		r.err = source.err
	}
	return s, nil
}

// cut moves the source's text to the memory of a split, and finds the split's size and lines.
func (r *reader) cut(s *split) (size int, err error) {
	source := r.source
	search := cutSearch{source: source, syntax: r.plan.syntax, fill: r.fill, splitBytes: r.splitBytes, maxRows: r.maxRows}
	position := source.position()
	if windows := r.file.windows; windows != nil {
		search.splitBytes = int(windows.shareEnd(position) - position)
	}
	switch w := r.adoptWindow(position); {
	case w == nil:
		s.memory = textPool.Get()
		*s.memory = formats.Resize(*s.memory, max(withOvershoot(r.bufferBytes), len(source.text))+padding)
		source.moveTo(*s.memory)
	case w.size > 0 && w.offset+int64(w.guess) == position:
		s.memory, s.lines = w.memory, w.lines
		return w.size, nil
	default:
		s.memory = w.memory
	}
	size, err = search.run()
	s.lines = search.linesBefore(size)
	return size, err
}

// adoptWindow makes a window the source's text, if there is one that has more than was read already.
func (r *reader) adoptWindow(position int64) *window {
	source, windows := r.source, r.file.windows
	if windows == nil || source.ended || position == 0 {
		return nil
	}
	w := windows.take(position)
	switch {
	case w == nil:
		return nil
	case w.err != nil:
		source.fail(w.err)
	case w.offset+int64(len(w.text)) >= source.furthest:
		windows.plain.Overtake(w.offset, w.text)
		source.adopt(w.text[position-w.offset:])
		return w
	}
	textPool.Put(w.memory)
	return nil
}

// fill reads up to size bytes. At the end of the file it leaves whole lines followed by zeros.
func (r *reader) fill(size int) {
	source := r.source
	source.fill(size)
	if !source.ended {
		return
	}
	if !r.finished {
		r.finished = true
		r.file.noteTrailer()
		source.text = r.withoutTrailer(source.text)
		if n := len(source.text); n > 0 && !isLineEnd(source.text[n-1]) {
			source.text = append(source.text, '\n')
		}
	}
	clear(source.text[len(source.text):][:chunkBytes])
}

// withoutTrailer removes a final Ctrl-Z, and the row count that a SQL client prints last.
func (r *reader) withoutTrailer(text []byte) []byte {
	from := max(0, len(text)-trailerBytes)
	end := bytes.TrimRight(text[from:], endOfFileMark+lineEnds)
	if mark := bytes.Index(text[from+len(end):], []byte(endOfFileMark)); mark >= 0 {
		text = text[:from+len(end)+mark]
	}
	start := from + bytes.LastIndexAny(end, lineEnds) + 1
	line := text[start : from+len(end)]
	count, isCount := rowCount(line, len(r.plan.names))
	if !isCount || start == from && from > 0 || bytes.Contains(line, r.plan.syntax.delimiter) {
		return text
	}
	r.stated = &statedCount{line: Line{r.source.lineAt(start), string(line)}, rows: count}
	if len(r.plan.names) == 1 && bytes.HasSuffix(line, []byte("affected)")) {
		r.stated.gap = 1 // sqlcmd's blank line
	}
	r.dialect.TrailerLine = r.stated.line.Number
	r.dialect.PassedOver++
	return text[:start]
}

var countLine = lazy.Regexp(`^\((\d+) (\pL\D*)\)$`)

// rowCount reads a line such as "(3 rows affected)" or "(3 Zeilen betroffen)". In a file of one column, where it
// could be a value, it must speak of rows.
func rowCount(line []byte, columns int) (int64, bool) {
	if !bytes.HasPrefix(line, []byte("(")) {
		return 0, false
	}
	parts := countLine().FindSubmatch(line)
	if parts == nil || columns == 1 && !bytes.HasPrefix(parts[2], []byte("row")) {
		return 0, false
	}
	count, err := strconv.ParseInt(string(parts[1]), 10, 64)
	return count, err == nil
}
