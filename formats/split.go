package formats

import "github.com/factkey/factkey/formats/fault"

// Reader cuts one file into splits. Their bounds depend on the file's content and the Demand, never on
// timing or the number of threads, because each becomes a row group of the output.
type Reader interface {
	// Next returns the next split, or io.EOF. Calls never overlap, so it does only the work that
	// must be done in order. Earlier splits stay valid.
	Next() (Split, error)
}

// Split is a run of consecutive records. One goroutine uses it at a time; different splits of a
// file are used in parallel. Columns are numbered as they were asked of the Reader.
type Split interface {
	// Decode must be called first. It returns the number of records, bad ones included.
	Decode() (rows int, err error)
	// Bad lists the unreadable records in order. Their unreadable fields are NULL.
	Bad() []BadRow
	// Column returns a column, decoding it if need be. The caller does not change it.
	Column(i int) (*Column, error)
	// Stored returns a column as the file stores it, which a writer of the same format may be able to copy, or nil.
	Stored(i int) Stored
	// Line returns the line of the file on which a row starts, or 0 if the format has no lines.
	// It serves error messages and may be slow.
	Line(row int) int64
	// Release gives the split's memory back for reuse; its columns are no longer valid.
	Release()
}

// Stored is a column of a split, still encoded and compressed.
type Stored interface {
	// StoredType is the type that the column would have if it were decoded.
	StoredType() Type
	// Peek decodes the column. The result is valid only until another of its split is peeked at.
	Peek() (*Column, error)
}

// Columns gives columns on demand, as a Split does.
type Columns interface {
	Column(i int) (*Column, error)
	Stored(i int) Stored
}

// Peek returns a column that need stay valid only until the next is asked for, so that a wide split is never decoded all at once.
func Peek(from Columns, i int) (*Column, error) {
	if stored := from.Stored(i); stored != nil {
		return stored.Peek()
	}
	return from.Column(i)
}

// BadRow is a record with the wrong number of fields, or with a value that does not fit its type.
type BadRow struct {
	Row      int
	Raw      string // the record as the file has it, without its line end
	BadValue bool   // the fields were all there, but one does not fit
	// InDerived says that every field was read, but a column could not be derived from them. Raw is then empty.
	InDerived bool
	Fault     *fault.Error
}
