package rows

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/value"
)

// syntax is how the records of one file split into values.
type syntax struct {
	delimiter         []byte
	width, spare      int // width counts the spare columns too
	noQuotes, escapes bool
	header            []string // its trimmed names, and the dashes under it; either may come again
	rule              string
	anyCase           bool // the header may come again in another case
	padded, spaced    bool
	nullWords         []string
	startsDoubt       [256]bool // the first bytes of the fields that interpret may change
	spelling          value.Settings
}

func newSyntax(dialect csv.Dialect, settings job.CSV) *syntax {
	s := &syntax{delimiter: []byte(dialect.Delimiter), padded: dialect.Padded, nullWords: settings.Nulls, spelling: Spelling(settings)}
	s.spelling.Delimiter = dialect.Delimiter
	s.noQuotes, s.escapes, s.spaced = dialect.NoQuotes, dialect.Escapes, dialect.Spaced
	if s.nullWords == nil {
		s.nullWords = []string{"NULL", `\N`}
	} else if s.escapes {
		s.nullWords = append(slices.Clip(s.nullWords), `\N`)
	}
	for first := range s.startsDoubt {
		s.startsDoubt[first] = first == 0 || s.padded || s.spaced
	}
	for _, word := range s.nullWords {
		if word != "" {
			s.startsDoubt[word[0]] = true
		}
	}
	return s
}

// fieldsOf splits one record, which has its line end.
func (s *syntax) fieldsOf(record []byte) (fields []string) {
	b := block{syntax: s, text: slices.Clone(record)}
	b.splitRecord(0, len(record))
	for _, field := range b.fields {
		fields = append(fields, string(b.text[field.Start:field.End]))
	}
	return fields
}

// block is whole records of a CSV file.
type block struct {
	syntax *syntax
	// text ends with a line end. Splitting appends the values that had to be decoded.
	text   []byte
	totals bool // the first record is a row of totals
	// line is that of text[0], and subtotals are the lines of those from there on.
	line      int64
	subtotals []int64

	records       []formats.Span
	flaws         []Flaw
	fields        []formats.Span // width for each record; a quote stands before those that were quoted
	parsers       []*value.Parser
	parsed        *layout // the layout that the parsers are for
	scratch       formats.Column
	bad, doubtful []int32 // rows
}

// decode makes the columns that the file has.
func (b *block) decode(l *layout, columns []formats.Column) {
	b.split()
	if b.parsed != l {
		b.parsed, b.parsers = l, make([]*value.Parser, len(columns))
	}
	for i, position := range l.positions {
		field := l.spec.Columns[i].Field
		switch {
		case position < 0:
		case !isParsed(field.Type):
			b.gather(position, &columns[i], true)
		default:
			if b.parsers[i] == nil {
				b.parsers[i] = value.NewParser(field, b.syntax.spelling)
			}
			b.gather(position, &b.scratch, false)
			columns[i].Reset(field.Type)
			b.bad = b.parsers[i].Parse(&columns[i], b.text, b.scratch.Spans, b.scratch.Nulls, b.bad[:0])
			for _, row := range b.bad {
				b.flaws[row] = max(b.flaws[row], BadValue)
			}
		}
	}
}

func (b *block) split() {
	s, size := b.syntax, len(b.text)
	b.records, b.flaws, b.fields = b.records[:0], b.flaws[:0], b.fields[:0]
	line, counted, subtotals := b.line, uint32(0), b.subtotals
	for start := 0; start < size; {
		first := len(b.fields)
		end, stray := b.splitRecord(start, size)
		record := formats.Span{Start: uint32(start), End: uint32(end)}
		start = end + 1
		if b.isBlank(record) || b.repeatsHeader(record, b.fields[first:], stray) {
			b.fields = b.fields[:first]
			continue
		}
		isSubtotal := false
		if len(subtotals) > 0 {
			line, counted = line+countLines(b.text[counted:record.Start]), record.Start
			isSubtotal = line == subtotals[0]
			subtotals = subtotals[formats.Bit(isSubtotal):]
		}
		flaw := Sound
		if stray || isSubtotal || len(b.fields)-first != s.width || b.totals && record.Start == 0 || s.spare > 0 && b.fillsSpare() {
			flaw, b.fields = Malformed, append(b.fields[:first], make([]formats.Span, s.width)...)
		}
		b.records, b.flaws = append(b.records, record), append(b.flaws, flaw)
	}
}

func (b *block) isBlank(record formats.Span) bool {
	s := b.syntax
	for line := b.text[record.Start:record.End]; len(line) > 0; {
		if line[0] == s.delimiter[0] && bytes.HasPrefix(line, s.delimiter) {
			line = line[len(s.delimiter):]
		} else if s.width > 1 && (line[0] == ' ' || line[0] == '\t') {
			line = line[1:]
		} else {
			return false
		}
	}
	return true
}

func (b *block) repeatsHeader(record formats.Span, fields []formats.Span, stray bool) bool {
	s, line := b.syntax, b.text[record.Start:record.End]
	if len(line) >= len(byteOrderMark) && string(line[:len(byteOrderMark)]) == byteOrderMark {
		rest := line[len(byteOrderMark):]
		unmarked := block{syntax: s, text: append(slices.Clip(rest), '\n')}
		end, stray := unmarked.splitRecord(0, len(unmarked.text))
		return end == len(rest) && !stray && unmarked.areHeader(unmarked.fields)
	}
	return string(line) == s.rule || !stray && b.areHeader(fields)
}

func (b *block) areHeader(fields []formats.Span) bool {
	return slices.EqualFunc(fields, b.syntax.header, func(field formats.Span, name string) bool {
		if int(field.End-field.Start) < len(name) {
			return false
		}
		text := b.text[field.Start:field.End]
		if len(text) > len(name) {
			if text[0] != ' ' && text[len(text)-1] != ' ' {
				return false
			}
			text = bytes.Trim(text, " ")
		}
		return len(text) == len(name) && (string(text) == name || b.syntax.anyCase && bytes.EqualFold(text, []byte(name)))
	})
}

func (b *block) fillsSpare() bool {
	for _, field := range b.fields[len(b.fields)-b.syntax.spare:] {
		if len(bytes.Trim(b.text[field.Start:field.End], " \t")) > 0 {
			return true
		}
	}
	return false
}

// splitRecord appends the fields of a record, and returns the place of its line end. It is stray if text
// follows a closing quote, or a quote is not closed within size.
func (b *block) splitRecord(at, size int) (end int, stray bool) {
	text, delimiter, isUsual := b.text[:size], b.syntax.delimiter, b.syntax.isUsual()
	for ; ; at += len(delimiter) {
		if isUsual {
			var isEnded bool
			b.fields, at, isEnded = appendPlainFields(b.fields, text, at, delimiter[0])
			if isEnded {
				return at, stray
			}
		}
		var field formats.Span
		closing := at
		if isUsual && text[at] == '"' {
			closing += 1 + bytes.IndexByte(text[at+1:], '"')
		}
		if closing > at && (text[closing+1] == delimiter[0] || isLineEnd(text[closing+1])) {
			field, at = formats.Span{Start: uint32(at + 1), End: uint32(closing)}, closing+1
		} else {
			var isStray bool
			field, at, isStray = b.copyField(at, size)
			stray = stray || isStray
		}
		b.fields = append(b.fields, field)
		if isLineEnd(text[at]) {
			return at, stray
		}
	}
}

// appendPlainFields takes the fields from text[start] on, while there is room for them and they have no quote.
// It returns the place of the line end, or else that of the field at which it stopped.
func appendPlainFields(fields []formats.Span, text []byte, start int, delimiter byte) (_ []formats.Span, at int, isEnded bool) {
	const ones, lows, highs = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x8080808080808080
	n, fields, delimiters := len(fields), fields[:cap(fields)], uint64(delimiter)*ones
	for at = start; at+8 <= len(text); at += 8 {
		// The high bit marks each delimiter, and each byte up to the quote.
		word := binary.LittleEndian.Uint64(text[at : at+8])
		other := word ^ delimiters
		marks := ^((other&lows + lows | other) & (word&lows + (0x7f-'"')*ones | word)) & highs
		for ; marks != 0; marks &= marks - 1 {
			end := at + bits.TrailingZeros64(marks)>>3
			c := text[end]
			if c != delimiter && c != '"' && !isLineEnd(c) {
				continue
			}
			if c == '"' || uint(n) >= uint(len(fields)) {
				return fields[:n], start, false
			}
			fields[n] = formats.Span{Start: uint32(start), End: uint32(end)}
			n, start = n+1, end+1
			if c != delimiter {
				return fields[:n], end, true
			}
		}
	}
	return fields[:n], start, false
}

// gather makes a text column of one field of each record. Quotes protect a word for NULL only in a column of text.
func (b *block) gather(position int, into *formats.Column, isText bool) {
	s, n := b.syntax, len(b.records)
	into.Reset(formats.Of(formats.String))
	into.Borrow(b.text)
	into.Len, into.Spans = n, formats.Resize(into.Spans, n)
	if n == 0 {
		return
	}
	b.doubtful = formats.Resize(b.doubtful, n)
	for _, row := range s.pickFields(into.Spans, b.doubtful, b.text, b.fields[position:]) {
		field, null := b.interpret(into.Spans[row])
		if null || !isText && s.isNullWord(b.text[field.Start:field.End]) {
			field = formats.Span{}
			into.SetNull(int(row))
		}
		into.Spans[row] = field
	}
}

// pickFields fills spans with the first field of each record. It lists the rows whose field may not be its value.
func (s *syntax) pickFields(spans []formats.Span, doubtful []int32, text []byte, fields []formats.Span) []int32 {
	n, at, width, starts := 0, 0, s.width, &s.startsDoubt
	for row := range spans {
		field := fields[at]
		spans[row], doubtful[n] = field, int32(row)
		n += formats.Bit(field.Start == field.End) | formats.Bit(starts[text[field.Start]])
		at += width
	}
	return doubtful[:n]
}

func (s *syntax) isNullWord(word []byte) bool {
	return len(word) > 0 && slices.ContainsFunc(s.nullWords, func(null string) bool { return null == string(word) })
}

// interpret applies the rules for unquoted fields: words for NULL, padding, and bcp's zero byte for "".
func (b *block) interpret(field formats.Span) (_ formats.Span, null bool) {
	if field.Start > 0 && b.text[field.Start-1] == '"' {
		return field, false
	}
	if b.syntax.spaced && field.End > field.Start && b.text[field.Start] == ' ' {
		field.Start++
	}
	content := b.text[field.Start:field.End]
	word := content
	if b.syntax.padded {
		content = bytes.TrimRight(content, " ")
		word = bytes.TrimLeft(content, " ")
	}
	null = len(word) == 0 || b.syntax.isNullWord(word)
	if null || string(content) == "\x00" {
		return formats.Span{}, null
	}
	return formats.Span{Start: field.Start, End: field.Start + uint32(len(content))}, false
}
