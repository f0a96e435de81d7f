package csv

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/factkey/factkey/formats/fault"
)

const (
	// padding is the room kept behind buffered text for a final line end and for wide loads.
	padding = 2 * chunkBytes
	// firstReadBytes is enough for most headers.
	firstReadBytes = 8 << 10
	// decodeReadBytes spares the input the small reads of a transform.Reader.
	decodeReadBytes = 64 << 10
)

// source is a file as UTF-8, with the part of it that has been read but not yet handed on.
type source struct {
	name     string
	encoding string // for messages
	input    io.Reader
	text     []byte    // starts where a record starts
	line     int64     // the line of text[0]
	raw      io.Reader // the file's own bytes; nil if input gives others
	taken    int64     // the offset in input of the end of text
	furthest int64     // the greatest that taken has been
	enough   int       // the most text that a usual split needs
	ended    bool      // input has no more
	err      error     // why, unless it simply came to its end
}

// newSource reads any byte order mark, which outranks the named encoding.
func newSource(name string, input io.Reader, encodingName string) (*source, error) {
	s := &source{name: name, encoding: encodingName, input: input, raw: input, line: 1}
	s.fill(firstReadBytes)
	if s.err != nil {
		return nil, s.err
	}
	declared, size := byteOrderMark(s.text)
	marked := size > 0
	if marked {
		s.encoding, s.text = declared, s.text[size:]
	}
	from, err := FindEncoding(s.encoding)
	if err != nil {
		return nil, fault.New(fault.Usage, "%v", err).In(name)
	}
	if from == unicode.UTF8 {
		s.encoding = "UTF-8"
		return s, nil
	}
	if !marked && losesLineEnds(from, s.text) {
		return nil, fault.New(fault.Data, "the text does not read as %s", s.encoding).In(name).
			Fix("correct `encoding`; UTF-16 without a byte order mark is utf-16le or utf-16be")
	}
	s.unread()
	s.raw = nil
	s.input = transform.NewReader(bufio.NewReaderSize(s.input, decodeReadBytes), newStrictDecoder(from))
	return s, nil
}

// unread puts the buffered text back before the input.
func (s *source) unread() {
	var all io.Reader = bytes.NewReader(s.text)
	if !s.ended {
		all = io.MultiReader(all, s.input)
	}
	s.taken -= int64(len(s.text))
	s.input, s.text, s.ended = all, nil, false
}

// fill reads until text has size bytes or the input ends, and never further, so that what is
// buffered does not depend on how the input portions its reads.
func (s *source) fill(size int) {
	for len(s.text) < size && !s.ended {
		if len(s.text)+padding >= cap(s.text) {
			s.grow()
		}
		n, err := s.input.Read(s.text[len(s.text):min(size, cap(s.text)-padding)])
		s.text = s.text[:len(s.text)+n]
		s.taken += int64(n)
		s.furthest = max(s.furthest, s.taken)
		s.ended = err != nil
		if s.ended && !errors.Is(err, io.EOF) {
			s.fail(err)
		}
	}
}

func (s *source) fail(err error) {
	failure := *fault.From(err)
	if failure.File == "" {
		failure.File = s.name
	}
	s.ended, s.err = true, &failure
}

// position returns the offset in the input of the start of text.
func (s *source) position() int64 { return s.taken - int64(len(s.text)) }

// adopt goes on with text that was read elsewhere, and ends where raw now is.
func (s *source) adopt(text []byte) {
	s.taken = s.position() + int64(len(text))
	s.input, s.text, s.furthest = s.raw, text, s.taken
}

// grow doubles the buffer, but stops once at the size that is likely to be enough.
func (s *source) grow() {
	size := max(2*len(s.text), firstReadBytes)
	if len(s.text) < s.enough && s.enough < 2*size {
		size = s.enough
	}
	s.moveTo(make([]byte, size+padding))
}

// moveTo copies the buffered text to another buffer.
func (s *source) moveTo(buffer []byte) { s.text = append(buffer[:0], s.text...) }

// skip drops the first size bytes of the buffered text.
func (s *source) skip(size int) {
	s.line += countLines(s.text[:size])
	s.text = s.text[size:]
}

// lineAt returns the number of the line that holds text[at].
func (s *source) lineAt(at int) int64 { return s.line + countLines(s.text[:at]) }

// faultAt returns a fault of the line that holds text[at].
func (s *source) faultAt(at int, format string, args ...any) *fault.Error {
	err := fault.New(fault.Data, format, args...).In(s.name)
	err.Line, err.Excerpt = s.lineAt(at), excerpt(s.text, at)
	return err
}

func (s *source) undecodable(at int) *fault.Error {
	return s.faultAt(at, "the text is not valid %s", s.encoding).
		Fix("name the file's encoding, as in `csv: {encoding: windows-1252}`")
}

func (s *source) tooLong(start int) *fault.Error {
	return s.faultAt(start, "the record is longer than the limit of %d MiB", MaxRecordBytes>>20).
		Fix("check that the file is CSV and has line ends")
}

// unfinished explains why the record at text[start] has no end within the file or the limit.
func (s *source) unfinished(start int, x syntax) *fault.Error {
	text := s.text[:min(len(s.text), start+MaxRecordBytes+1)]
	open, isTooLong := parseRecord(text, start, x, 0).openQuote, len(text)-start > MaxRecordBytes
	if open < 0 && x.escapes && !isTooLong {
		return s.faultAt(start, "a backslash escapes the end of the file").Fix("have the whole file sent again, or set `csv.escape: none`")
	}
	if open < 0 {
		return s.tooLong(start)
	}
	remedy := "close the quote, and write a quote within a quoted field as two; or set `csv.quote: none` if quotes are ordinary characters"
	if !x.escapes && bytes.Contains(text[open:], []byte(`\"`)) {
		remedy = "set `csv.escape: '\\'` if \\\" stands for a quote; otherwise " + remedy
	}
	if isTooLong {
		return s.faultAt(open, "a quote is still open after %d MiB, the limit for a record", MaxRecordBytes>>20).Fix("%s", remedy)
	}
	return s.faultAt(open, "a quote opens here and is never closed").Fix("%s", remedy)
}
