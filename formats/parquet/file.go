package parquet

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/factkey/factkey/formats"
)

// File is a Parquet file whose footer has been read. It is safe for concurrent use.
type File struct {
	name   string
	source io.ReaderAt
	rows   int64
	groups []sourceGroup
	*fileSchema
}

// fileSchema is what a footer says apart from its rows. Files may share one.
type fileSchema struct {
	fields  []formats.Field
	ids     []int32
	columns []sourceColumn
	leaves  []leaf
	// footer keeps what is needed to read row groups. head and tail are its bytes around them, if they lie as usual.
	footer     *metadata.FileMetaData
	head, tail []byte
}

// sourceColumn places a top-level column among the file's leaves.
type sourceColumn struct {
	first, end int
	optional   bool
}

type sourceGroup struct {
	rows   int64
	chunks []chunk // one for each leaf
}

// chunk is what a footer says about a column chunk.
type chunk struct {
	codec              compress.Compression
	offset, size       int64
	uncompressedSize   int64
	entries            int64  // values and NULLs
	dictionaryPageSize int64  // set only for writing
	encodings          uint32 // a bit for each encoding
	statistics
}

// Open reads the footer of a Parquet file. The name is for error messages.
func Open(name string, r io.ReaderAt, size int64) (*File, error) {
	return openLike(name, r, size, nil)
}

// OpenSibling is Open, and much quicker for a small file that was written as f was.
func (f *File) OpenSibling(name string, r io.ReaderAt, size int64) (*File, error) {
	return openLike(name, r, size, f.fileSchema)
}

func openLike(name string, r io.ReaderAt, size int64, likely *fileSchema) (*File, error) {
	f := &File{name: name, source: r}
	if err := f.readFooter(size, likely); err != nil {
		return nil, locate(err, name, "")
	}
	return f, nil
}

// FieldIDs returns the id of each of the Fields, or 0 for one that has none.
func (f *File) FieldIDs() []int32 { return f.ids }

// Fields returns the top-level columns. The caller does not change them.
func (f *File) Fields() []formats.Field { return f.fields }

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.rows }

// RowGroups returns the number of row groups that have rows.
func (f *File) RowGroups() int { return len(f.groups) }

// KeepRowGroups has Read give only some of them.
func (f *File) KeepRowGroups(from, to int) { f.groups = f.groups[from:to] }

func (f *File) readAt(buffer []byte, offset int64) error {
	n, err := f.source.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends at byte %d, sooner than when it was opened", offset+int64(n))
	}
	return err
}
