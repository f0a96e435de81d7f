package source

import (
	"bufio"
	"context"
	"io"

	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/store"
)

// requestBytes is how much of a piece is fetched from a bucket at a time.
const requestBytes = 32 << 20

// Piece is a stretch of a file between two bounds that Divide gave: offsets in CSV, and row groups in Parquet.
type Piece struct {
	From, To int64
	// IsLast has it go on to the end of the file, whatever To says.
	IsLast bool
}

// Divide returns the bounds of two or more pieces, up to so many, or else a clause that says why there are none.
// The last bound leaves a rest that is short, and in Parquet empty.
func Divide(ctx context.Context, f File, o csv.Options, pieces int) (bounds []int64, whyWhole string, err error) {
	t, err := Open(ctx, f, o)
	if err != nil {
		return nil, "", err
	}
	defer t.Close()
	if t.IsCSV() {
		return t.divideCSV(ctx, pieces)
	}
	file, isPlain := t.parquet.(*parquet.File)
	if !isPlain {
		return nil, "it belongs to a Delta table", nil
	}
	groups := file.RowGroups()
	pieces = min(pieces, groups)
	if pieces < 2 {
		return nil, "it has one row group", nil
	}
	for i := range pieces + 1 {
		bounds = append(bounds, int64(i*groups/pieces))
	}
	return bounds, "", nil
}

func (t *Table) divideCSV(ctx context.Context, pieces int) (bounds []int64, whyWhole string, err error) {
	if _, isCompressed := t.stream.(*aheadReader); isCompressed {
		return nil, "it is compressed", nil
	}
	if why := t.csv.WhyWhole(); why != "" {
		return nil, why, nil
	}
	bounds, err = t.csv.Bounds(ctx, io.NewSectionReader(t.in, 0, t.in.file.Info().Size), pieces)
	if err != nil || len(bounds) < 3 {
		return nil, "it does not show where its records end unless it is read from the top", inFile(t.file.Name, err)
	}
	return bounds, "", nil
}

// Narrow has Read give only the rows of a piece, as they follow so many records, of which a CSV file has shown some things.
func (t *Table) Narrow(piece Piece, records int64, before csv.Passed) {
	t.recordsBefore = records
	if file, isParquet := t.parquet.(*parquet.File); isParquet {
		if piece.IsLast {
			piece.To = int64(file.RowGroups())
		}
		file.KeepRowGroups(int(piece.From), int(piece.To))
		return
	}
	if piece.IsLast {
		piece.To = t.in.file.Info().Size
	}
	size := piece.To - piece.From
	var text io.Reader = io.NewSectionReader(t.in, piece.From, size)
	if store.IsRemote(t.file.Name) {
		text = bufio.NewReaderSize(text, int(min(size, requestBytes)))
	}
	t.csv.Resume(text, size, before, piece.IsLast)
}

// Passed describes a CSV file up to the end of the piece that has been read.
func (t *Table) Passed() csv.Passed {
	if !t.IsCSV() {
		return csv.Passed{}
	}
	return t.csv.Passed()
}
