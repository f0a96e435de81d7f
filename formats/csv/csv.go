// Package csv reads delimited text into columns, and writes columns as CSV.
//
// A record ends at CR, LF or both. A field is quoted only if a quote is its first byte other than
// spaces; it then runs to the next quote that is not doubled. Any other quote is a character.
//
// Open finds the delimiter and the header. A Reader then cuts the rest into splits at true record
// ends, which takes one cheap pass that also counts lines and checks the encoding.
// Each split is decoded on its own, in blocks that fit the processor's cache: bit masks mark the
// separators, the masks become positions, and the positions become one column after another.
package csv

import (
	"io"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

const (
	// DefaultSplitBytes is the usual size of a split.
	DefaultSplitBytes = 10 << 20
	// MaxRecordBytes is the most that one record may hold, without its line end.
	MaxRecordBytes = 64 << 20
)

// Options says how a file is written and how to cut it.
type Options struct {
	Delimiter  string // by default found from the header
	Quote      Quoting
	Escape     Escaping
	NoHeader   bool     // the first record is data
	Columns    []string // the names of the columns, in place of any header's
	Encoding   string   // of a file without a byte order mark; by default UTF-8
	Nulls      []string // when not nil, replaces the default words
	Decimal    string   // "." or ","
	DateFormat string   // such as "%d/%m/%Y"
	Skip       int      // the first lines, which are passed over whatever they hold
	Trailer    int      // the same for the last lines
	Totals     Totals
	// Spaced drops a space from the start of each unquoted field. Without a Delimiter, the top of the file decides.
	Spaced bool

	// Zone is the one in which times meet a declared type of the other kind.
	Zone *value.Zone
	// Rename applies after Columns. KeyColumns and Expected use the new names.
	Rename formats.Renames
	// KeyColumns identify the header: it is the first line that holds them all. If there are none,
	// or no line near the top has them, the most plausible line is taken.
	KeyColumns []string
	// Expected names columns that are kept even if they are unnamed, last and empty, such as "column8".
	Expected []string
	// SplitBytes is the size to aim at for a split; 0 means DefaultSplitBytes.
	SplitBytes int
	// SizeHint is the number of bytes expected, or 0. It sizes buffers and evens out the splits.
	SizeHint int64
	// Plain, with an exact SizeHint, lets several cores read a large file.
	Plain Plain
	// Reopen gives the same bytes again. Without it, a row of totals cannot be told from a record.
	Reopen func() (io.ReadCloser, error)
}

// File is a CSV file whose header has been read.
type File struct {
	options    Options
	source     *source
	syntax     syntax
	names      []string
	spare      int      // how many of the last names are of spare columns
	padded     bool     // spaces fill the fields to the widths of a rule under the header
	heading    *heading // nil without a header
	quoteGuard *quoteGuard
	subtotals  *subtotalGuard
	tally      tally
	dialect    Dialect
	keeper     *trailerKeeper // nil without Options.Trailer
	lastLine   Line
	windows    *windows // nil if the file is read in order
	addedBytes int      // see AddToRows
	stopsShort bool     // the source is a piece that ends before the file does
}

// Open reads as much of r as it takes to find the header. The name serves error messages.
func Open(name string, r io.Reader, o Options) (*File, error) {
	if err := CheckDelimiter(o.Delimiter, o.Escape); err != nil {
		return nil, err.In(name)
	}
	if o.Escape == Escaped && o.Nulls != nil {
		o.Nulls = append(slices.Clip(o.Nulls), nullMark)
	}
	source, err := newSource(name, r, o.Encoding)
	if err != nil {
		return nil, err
	}
	f := &File{options: o, source: source, tally: tally{file: name}}
	if o.Trailer > 0 {
		source.unread()
		f.keeper = &trailerKeeper{input: source.input, lines: o.Trailer}
		source.input, source.raw = f.keeper, nil
	}
	err = f.readHeader()
	if source.err != nil {
		return nil, source.err
	}
	if err != nil {
		return nil, err
	}
	f.dialect.FirstLine = source.line
	return f, nil
}

// Close waits for any reads of Options.Plain that are still under way.
func (f *File) Close() {
	if f.windows != nil {
		f.windows.close()
	}
}

// Names returns the names of the columns, but for spare ones. A blank file has none.
func (f *File) Names() []string { return f.names[:len(f.names)-f.spare] }

// Settings returns what a parser needs to know of the file.
func (f *File) Settings() value.Settings {
	return value.Settings{
		Decimal:     f.options.Decimal,
		DateFormat:  f.options.DateFormat,
		Delimiter:   string(f.syntax.delimiter),
		CustomNulls: f.options.Nulls != nil,
		Zone:        f.options.Zone,
	}
}
