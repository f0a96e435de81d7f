package csv

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/factkey/factkey/formats/flow"
)

// A line end in the middle of a file either ends a record or lies within quotes. Reading on under both
// assumptions settles where a record ends: the two readings meet, or one runs past the limit for a record.

const (
	// longestSearch is how far beyond its place a bound is sought.
	longestSearch = 2*MaxRecordBytes + 1<<20
	// searchesAtOnce bounds the memory of that.
	searchesAtOnce = 2
	// endBytes must hold the trailer and the last record.
	endBytes = 1 << 20
)

// WhyWhole says, as a clause, why the file cannot be read in pieces, or returns "".
func (f *File) WhyWhole() string {
	switch {
	case f.source.encoding != "UTF-8":
		return "it is in " + f.source.encoding
	case f.syntax.escapes:
		return "it has backslash escapes"
	case len(f.names) == 0:
		return "it has no columns"
	}
	return ""
}

// Bounds returns up to pieces+1 offsets at which records start, in order and about evenly spaced. The first is
// that of the first row. The last leaves a short rest, which has the last record and all that follows it.
func (f *File) Bounds(ctx context.Context, file *io.SectionReader, pieces int) ([]int64, error) {
	first, err := f.firstRowAt(file)
	if err != nil {
		return nil, err
	}
	limit, err := f.lastRowAt(file)
	if err != nil {
		return nil, err
	}
	search := boundSearch{file: file, syntax: f.syntax, limit: limit}
	var last int64
	for back := int64(16); last == 0 && back < min(limit-first, longestSearch) && err == nil; back *= 8 {
		last, err = search.after(limit - back)
	}
	if err != nil || last == 0 {
		return nil, err
	}
	bounds := make([]int64, pieces-1)
	err = flow.Each(ctx, searchesAtOnce, len(bounds), func(i int) (err error) {
		bounds[i], err = search.after(first + int64(float64(last-first)*float64(i+1)/float64(pieces)))
		return err
	})
	bounds = append(slices.DeleteFunc(bounds, func(at int64) bool { return at == 0 || at > last }), first, last)
	slices.Sort(bounds)
	return slices.Compact(bounds), err
}

// firstRowAt returns the offset of the dialect's FirstLine.
func (f *File) firstRowAt(file *io.SectionReader) (int64, error) {
	text := io.NewSectionReader(file, 0, file.Size())
	top := &source{name: f.source.name, input: text, line: 1}
	for top.line < f.dialect.FirstLine {
		if end := bytes.IndexAny(top.text, lineEnds); end >= 0 {
			skipLine(top, end)
		} else if top.ended {
			break
		} else {
			top.fill(2*len(top.text) + firstReadBytes)
		}
	}
	top.fill(len(utf8Mark))
	if top.err != nil {
		return 0, top.err
	}
	if top.line == int64(f.dialect.Skip)+1 {
		top.text = bytes.TrimPrefix(top.text, []byte(utf8Mark))
	}
	read, err := text.Seek(0, io.SeekCurrent)
	return read - int64(len(top.text)), err
}

// lastRowAt returns the start of a line above any trailer, row count and row of totals, or 0.
func (f *File) lastRowAt(file *io.SectionReader) (int64, error) {
	from := max(0, file.Size()-endBytes)
	text, err := readFrom(file, from, endBytes)
	if err != nil {
		return 0, err
	}
	if f.options.Trailer > 0 {
		text = text[:StartOfTrailer(text, f.options.Trailer)]
	}
	for range 2 {
		text = bytes.TrimRight(text, f.syntax.blankCharacters()+spaces+lineEnds+endOfFileMark)
		text = text[:startOfLast(text, 1)]
	}
	if len(text) == 0 {
		return 0, nil
	}
	return from + int64(len(text)), nil
}

func readFrom(file *io.SectionReader, from, most int64) ([]byte, error) {
	text := make([]byte, min(most, file.Size()-from))
	_, err := io.ReadFull(io.NewSectionReader(file, from, most), text)
	return text, err
}

// boundSearch finds record ends without reading what comes before them.
type boundSearch struct {
	file   *io.SectionReader
	syntax syntax
	limit  int64 // the last offset that it may give
}

// after returns an offset beyond from at which a record is sure to start, or 0.
func (b boundSearch) after(from int64) (int64, error) {
	// The first size serves a file with quotes, and the third one without.
	for _, size := range []int64{64 << 10, 1 << 20, MaxRecordBytes + 1<<20, longestSearch} {
		text, err := readFrom(b.file, from, size)
		if err != nil {
			return 0, err
		}
		isEnd := from+int64(len(text)) == b.file.Size()
		at, needsMore := b.within(text, int(min(b.limit-from, int64(len(text)))), isEnd)
		switch {
		case at > 0 && from+int64(at) <= b.limit:
			return from + int64(at), nil
		case !needsMore || isEnd:
			return 0, nil
		}
	}
	return 0, nil
}

// within is after for a stretch of the file, which it changes.
func (b boundSearch) within(text []byte, limit int, isEnd bool) (at int, needsMore bool) {
	end := bytes.IndexAny(text, lineEnds)
	if end < 0 || end+len(lineEnds) >= len(text) {
		return 0, true
	}
	start := pastLineEnd(text, end+1)
	if b.syntax.noQuotes {
		return start, false
	}
	// The line end becomes the quote that opens the second reading.
	const outside, inside = 0, 1
	text[start-1] = '"'
	next, firstEnd := [2]int{outside: start, inside: start - 1}, [2]int{outside: start}
	for next[outside] != next[inside] {
		behind := outside
		if next[inside] < next[outside] {
			behind = inside
		}
		if next[behind] >= limit {
			return 0, limit == len(text)
		}
		r := parseRecord(text, next[behind], b.syntax, 0)
		if r.end-r.start > MaxRecordBytes || r.openQuote >= 0 && isEnd {
			return firstEnd[inside-behind], false
		}
		if r.end+1 >= len(text) {
			return 0, true
		}
		next[behind] = pastLineEnd(text, r.end+1)
		if firstEnd[behind] == 0 {
			firstEnd[behind] = next[behind]
		}
	}
	return next[outside], false
}
