package rows

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// blankAtEnd is what the lines below a trailer may consist of.
const blankAtEnd = ",;|\t \x1a"

// Line is a line of a file.
type Line struct {
	File   string
	Number int64
	Text   string
}

// csvFile reads a CSV file in a dialect that is already known.
type csvFile struct {
	stream     io.Closer
	text       *text
	dialect    csv.Dialect
	syntax     *syntax
	columns    []string
	passedOver []Line
	lastLine   Line // of the declared trailer
}

func findDialect(ctx context.Context, file source.File, spec Spec) (*csv.Dialect, error) {
	options := csv.Options{
		Delimiter: spec.CSV.Delimiter, NoHeader: spec.CSV.NoHeader, Columns: spec.CSV.Columns, Encoding: spec.CSV.Encoding,
		Quote: spec.CSV.Quote, Escape: spec.CSV.Escape,
		Skip: spec.CSV.Skip, Trailer: spec.CSV.Trailer, Totals: spec.CSV.Totals, KeyColumns: spec.Header, Rename: spec.Rename,
	}
	for _, column := range spec.Columns {
		options.Expected = append(options.Expected, column.Name)
	}
	return source.DialectOf(ctx, file, options)
}

func openCSV(ctx context.Context, file source.File, spec Spec) (format, error) {
	if spec.Dialect.Delimiter == "" {
		return nil, fault.New(fault.Data, "the recorded dialect has no delimiter").In(file.Name)
	}
	stream, err := source.Bytes(ctx, file)
	if err != nil {
		return nil, err
	}
	var content io.Reader = stream
	if spec.Size > 0 {
		content = io.LimitReader(stream, spec.Size)
	}
	f := &csvFile{stream: stream, dialect: *spec.Dialect, syntax: newSyntax(*spec.Dialect, spec.CSV)}
	f.text, err = newText(file.Name, content, f.dialect, f.syntax)
	if err == nil {
		err = f.readTop(spec.CSV.Columns)
	}
	if err != nil {
		stream.Close()
		return nil, err
	}
	return f, nil
}

// readTop reads the lines above the first record, and names the columns.
func (f *csvFile) readTop(given []string) error {
	for f.text.line <= int64(f.dialect.Skip) && !f.text.atEnd() {
		f.text.nextLine()
	}
	if f.dialect.Skip > 0 && !f.text.atEnd() {
		f.text.unread = bytes.TrimPrefix(f.text.unread, []byte(byteOrderMark))
	}
	var header []string
	for f.text.line < f.dialect.FirstLine && !f.text.atEnd() {
		if f.text.line != f.dialect.HeaderLine {
			line := f.passOver()
			if header != nil {
				f.syntax.rule = line
			}
		} else if record, err := f.text.nextRecord(); err != nil {
			return err
		} else {
			header = f.syntax.fieldsOf(record)
		}
	}
	for _, name := range header {
		f.syntax.header = append(f.syntax.header, strings.Trim(name, " "))
	}
	f.syntax.anyCase = len(header) > 1 && slices.ContainsFunc(f.syntax.header, func(name string) bool { return len(name) > 2 })
	switch {
	case len(given) > 0:
		f.columns = given
	case f.dialect.RowNames:
		f.columns = nameColumns(append([]string{""}, header...), f.dialect.Spare)
	default:
		f.columns = nameColumns(header, f.dialect.Spare)
	}
	f.syntax.width, f.syntax.spare = len(f.columns)+f.dialect.Spare, f.dialect.Spare
	return f.text.err
}

// nameColumns leaves out the spare columns, and calls an unnamed one after its place.
func nameColumns(header []string, spare int) []string {
	names, taken := header[:max(0, len(header)-spare)], formats.PositionsOf(header)
	for i, name := range names {
		if strings.TrimSpace(name) == "" {
			names[i] = "column" + strconv.Itoa(i+1)
			for taken.Of(names[i]) >= 0 {
				names[i] += "_"
			}
		}
	}
	return names
}

// passOver returns the next line, and keeps it for doubtfulLines unless the job says that it is no record.
func (f *csvFile) passOver() string {
	line := Line{File: f.text.name, Number: f.text.line}
	line.Text = string(f.text.nextLine())
	// The declared lines are the last, but a count of rows may stand between TrailerLine and them.
	if f.dialect.Trailer > 0 && line.Number >= f.dialect.TrailerLine && strings.Trim(line.Text, blankAtEnd) != "" {
		f.lastLine = Line{line.File, line.Number, strings.TrimRight(line.Text, "\r\n\x1a")}
	}
	if line.Text != "" && (f.dialect.Trailer == 0 || line.Number < f.dialect.TrailerLine) {
		f.passedOver = append(f.passedOver, line)
	}
	return line.Text
}

func (f *csvFile) names() []string { return f.columns }

func (f *csvFile) close() { f.stream.Close() }

func (f *csvFile) next(_ []int, _ int, into *Batch) (err error) {
	trailer := f.dialect.TrailerLine
	for (trailer > 0 && f.text.line >= trailer || len(f.columns) == 0) && !f.text.atEnd() {
		f.passOver()
	}
	b := &into.block
	b.syntax, b.totals = f.syntax, f.text.line == f.dialect.TotalsLine
	next, _ := slices.BinarySearch(f.dialect.SubtotalLines, f.text.line)
	b.line, b.subtotals = f.text.line, f.dialect.SubtotalLines[next:]
	b.text, err = f.text.nextRecords(b.text, f.dialect.TotalsLine, trailer)
	return err
}

// doubtfulLines returns the passed-over lines that fit the file's columns and their types, and are no captions.
func (f *csvFile) doubtfulLines(l *layout) []Line {
	return slices.DeleteFunc(f.passedOver, func(line Line) bool {
		var batch Batch
		batch.reset(l)
		batch.block.syntax, batch.block.text = f.syntax, []byte(line.Text+"\n")
		batch.Decode()
		return batch.Len != 1 || batch.Flaws[0] != Sound || f.couldBeCaption(line, l)
	})
}

// couldBeCaption reports whether a line has a single value, or mostly text, or text first in half of its values.
// Text fits any text column, so only a run's look at the rows below can tell such a line from a record.
func (f *csvFile) couldBeCaption(line Line, l *layout) bool {
	var isTyped []bool
	typed := 0
	for position, field := range f.syntax.fieldsOf([]byte(line.Text + "\n")) {
		if strings.TrimSpace(field) != "" {
			column := slices.Index(l.positions, position)
			isFigure := column >= 0 && isParsed(l.spec.Columns[column].Type) && strings.ContainsAny(field, "0123456789")
			isTyped = append(isTyped, isFigure)
			typed += formats.Bit(isFigure)
		}
	}
	return len(isTyped) < 2 || 2*typed < len(isTyped) || 2*typed == len(isTyped) && !isTyped[0]
}
