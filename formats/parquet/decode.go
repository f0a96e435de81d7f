package parquet

import (
	"math"
	"slices"

	"github.com/factkey/factkey/formats"
)

// Limits on what one split may hold of one primitive column.
const (
	maxEntries     = 1 << 26
	maxColumnBytes = math.MaxInt32
)

// leafDecoder turns the pages of one primitive column into its physical values and levels.
type leafDecoder struct {
	leaf       *leaf
	values     *formats.Column
	levels     *formats.Leaf   // nil for a flat column
	dictionary *formats.Column // nil if the chunk has none
	scratch    *scratch
}

// scratch is memory that is needed only while a column is decoded.
type scratch struct {
	chunk, page []byte
	pages       []page
	definitions []int16
	codes       []int32
	numbers     []int64
}

// start prepares for the data pages. A column keeps its dictionary only if every page uses it.
func (d *leafDecoder) start(everyPageCoded bool, entries int64) error {
	if entries > maxEntries {
		return unsupported("a few of its rows hold %d nested values, and the limit is %d", entries, maxEntries)
	}
	d.values.Reset(d.leaf.rawType())
	switch {
	case d.dictionary == nil || d.dictionary.Len == 0:
	case everyPageCoded:
		d.values.Dict = d.dictionary
	default: // The dictionary's spans then hold for the column too.
		d.values.Data = append(d.values.Data, d.dictionary.Data...)
	}
	// Growing page by page would copy often and leave garbage. The count is only claimed so far, so it is not trusted far.
	switch v, n := d.values, int(min(entries, wholeRows)); {
	case v.Dict != nil:
		v.Codes = formats.Resize(v.Codes, n)[:0]
	case d.leaf.inBytes():
		v.Spans = formats.Resize(v.Spans, n)[:0]
	default:
		v.Ints = formats.Resize(v.Ints, n)[:0]
	}
	return nil
}

func (d *leafDecoder) finish() {
	if d.leaf.inBytes() && d.values.Dict == nil {
		d.values.Data = append(d.values.Data, make([]byte, padding)...)
	}
}

// decodeDictionary decodes a dictionary page into dst.
func decodeDictionary(dst *formats.Column, p *page, l *leaf) (err error) {
	if p.entries > p.uncompressedSize*8 || p.entries > maxEntries {
		return errShortPage()
	}
	dst.Reset(l.rawType())
	var content pageContent
	if dst.Data, content, err = p.expand(dst.Data, nil, l); err != nil {
		return err
	}
	d := leafDecoder{leaf: l, values: dst}
	err = d.addValues(content.start(l), p.entries, true)
	dst.Len = p.entries
	if !l.inBytes() {
		dst.Data = dst.Data[:0]
	}
	d.finish()
	return err
}

// addPage decodes a whole data page. Byte values stay where they are decompressed.
func (d *leafDecoder) addPage(p *page) error {
	inPlace := d.leaf.inBytes() && !p.encoding.usesDictionary()
	buffer := &d.values.Data
	if !inPlace {
		buffer = &d.scratch.page
		*buffer = (*buffer)[:0]
	}
	expanded, content, err := p.expand(*buffer, &d.scratch.numbers, d.leaf)
	if err != nil {
		return err
	}
	*buffer = expanded
	return d.add(content.start(d.leaf), p.entries, inPlace)
}

// borrow decodes n entries of PLAIN text, which are all of the column's. The values stay in their page.
func (d *leafDecoder) borrow(at position, n int) error {
	v := d.values
	v.Borrow(at.values)
	if err := d.add(at, n, true); err != nil {
		return err
	}
	for _, span := range slices.Backward(v.Spans) {
		if span.End > 0 {
			v.Borrow(at.values[:min(int(span.End)+padding, len(at.values))])
			break
		}
	}
	return nil
}

// add decodes n entries of a page. If inPlace, the page's values end d.values.Data.
func (d *leafDecoder) add(at position, n int, inPlace bool) error {
	definitions, present, err := d.addLevels(at, n)
	if err != nil {
		return err
	}
	if err := d.addValues(at, present, inPlace); err != nil {
		return err
	}
	v, start := d.values, d.values.Len
	v.Len += n
	if present == n {
		if len(v.Nulls) > 0 {
			v.Nulls = append(v.Nulls, make([]bool, n)...)
		}
		return nil
	}
	v.Nulls = append(v.Nulls, make([]bool, v.Len-len(v.Nulls))...)
	nulls, defined := v.Nulls[start:], d.leaf.maxDefinition
	for i, level := range definitions {
		nulls[i] = level != defined
	}
	switch {
	case v.Dict != nil:
		v.Codes = spread(v.Codes, start, nulls)
	case d.leaf.inBytes():
		v.Spans = spread(v.Spans, start, nulls)
	default:
		v.Ints = spread(v.Ints, start, nulls)
	}
	return nil
}

// spread moves the values from start on apart, to leave a zero for each NULL.
func spread[T int32 | int64 | formats.Span](values []T, start int, nulls []bool) []T {
	from := len(values) - start
	grow(&values, len(nulls)-from)
	slots := values[start:]
	var choice [2]T
	for i := len(nulls) - 1; i >= 0; i-- {
		present := formats.Bit(!nulls[i])
		from -= present
		choice[1] = slots[from]
		slots[i] = choice[present]
	}
	return values
}

// grow lengthens a slice by n elements with unspecified contents, and returns those.
func grow[T byte | int16 | int32 | int64 | formats.Span](s *[]T, n int) []T {
	start := len(*s)
	if start+n > cap(*s) {
		*s = append(formats.Allocate[T](max(start+n+n/16, start+start/2))[:0], *s...)
	}
	*s = (*s)[:start+n]
	return (*s)[start:]
}

// addLevels decodes the levels of n entries. It returns their definition levels, unless all are of
// values, and the number of values among them.
func (d *leafDecoder) addLevels(at position, n int) (definitions []int16, present int, err error) {
	l := d.leaf
	if l.maxRepetition > 0 {
		if err := readBounded(&at.repetitions, grow(&d.levels.Repetition, n), int(l.maxRepetition)+1); err != nil {
			return nil, 0, err
		}
	}
	if d.levels != nil {
		definitions = grow(&d.levels.Definition, n)
	}
	if l.maxDefinition == 0 {
		clear(definitions)
		return nil, n, nil
	}
	counter := at.definitions
	if present, err = counter.skip(n, l.maxDefinition); err != nil || present == n && d.levels == nil {
		return nil, present, err
	}
	if d.levels == nil {
		d.scratch.definitions = formats.Resize(d.scratch.definitions, n)
		definitions = d.scratch.definitions
	}
	return definitions, present, readBounded(&at.definitions, definitions, int(l.maxDefinition)+1)
}

// readBounded reads levels or codes that must be less than limit.
func readBounded[T packable](h *hybrid[T], dst []T, limit int) error {
	for len(dst) > 0 {
		if err := h.advance(); err != nil {
			return err
		}
		n := min(len(dst), h.left)
		if !h.isBelow(n, limit) {
			return errOutOfRange()
		}
		h.readRun(dst[:n])
		dst = dst[n:]
	}
	return nil
}
