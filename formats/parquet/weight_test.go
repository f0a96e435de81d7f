package parquet

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/factkey/factkey/formats"
)

// coded returns a column of texts, whose rows have the entries that a function chooses.
func coded(rows int, entry func(row int) int, entries ...string) *formats.Column {
	c := &formats.Column{Len: rows, Dict: &formats.Column{}}
	for _, text := range entries {
		c.Dict.AppendString(text)
	}
	for row := range rows {
		c.Codes = append(c.Codes, int32(entry(row)))
	}
	return c
}

func wideFile(t *testing.T, columns, rows int) (*File, *formats.Column) {
	column := coded(rows, func(row int) int { return row / 1000 % 3 }, "a", "b", "c")
	return must(open(writeFile(t, new(Encoder), "snappy", slices.Repeat([]*formats.Column{column}, columns)...))), column
}

func TestASplitThatIsHeldIsBoundedByItsDecodedBytes(t *testing.T) {
	f, _ := wideFile(t, 100, 200_000)
	check(t, eachSplit(f, func(s formats.Split, rows int) error {
		held := 0
		for i := range f.Fields() {
			held += must(s.Column(i)).HeldSize()
		}
		if held > formats.SplitBytes*9/8 {
			return fmt.Errorf("%d rows take %d bytes", rows, held)
		}
		return nil
	}))
}

func TestColumnsThatArePassedAreNotHeldTogether(t *testing.T) {
	f, want := wideFile(t, 100, 200_000)
	check(t, eachSplitFor(formats.DemandOfAll(100, formats.ColumnDemand{IsPassed: true}), f, func(s formats.Split, _ int) error {
		for i := range f.Fields() {
			if !sameColumn(must(formats.Peek(s, i)), want) {
				return fmt.Errorf("column %d changed, or was cut", i)
			}
		}
		held := 0
		for _, decoded := range s.(*split).memory.columns {
			held += decoded.column.Size()
		}
		if held > formats.SplitBytes {
			return fmt.Errorf("the split holds %d bytes", held)
		}
		return nil
	}))
}

func TestACutSplitDoesNotKeepThePagesOfPassedColumns(t *testing.T) {
	const columns, rows, textBytes = 12, 50_000, 200
	want := &formats.Column{}
	for row := range rows {
		want.AppendString(fmt.Sprintf("%*d", textBytes, row))
	}
	f := must(open(writeFile(t, new(Encoder), "zstd", slices.Repeat([]*formats.Column{want}, columns)...)))
	r := f.Read([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, formats.DemandOfAll(columns, formats.ColumnDemand{IsPassed: true})).(*reader)
	r.cutter = must(r.newCutter(&f.groups[0]))
	s := must(r.Next())
	defer s.Release()
	before := liveBytes()
	for i := range columns {
		if !sameColumn(must(formats.Peek(s, i)), want) {
			t.Fatalf("column %d changed, or was cut", i)
		}
	}
	if held := liveBytes() - before; held > 2*formats.SplitBytes {
		t.Errorf("the split holds %d bytes", held)
	}
	runtime.KeepAlive(want)
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestLongTextEndsASplitWhereverItLies(t *testing.T) {
	const rows = 60_000
	long := fmt.Sprintf("%8000d", 1)
	// The long values fill the first fifth, so an even cut would leave them together.
	textOf := func(row int) string { return long[:len(long)*formats.Bit(row < rows/5)] }
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	for row := range rows {
		builder.Append(textOf(row))
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	table := array.NewTableFromSlice(schema, [][]arrow.Array{{builder.NewArray()}})
	plain := parquet.WithDictionaryDefault(false)
	for name, options := range map[string][]parquet.WriterProperty{
		"plain": {plain}, "dictionary": nil, "prefixes": {plain, parquet.WithEncoding(parquet.Encodings.DeltaByteArray)},
	} {
		var out bytes.Buffer
		options = append(options, parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDataPageSize(16), parquet.WithBatchSize(500))
		check(t, pqarrow.WriteTable(table, &out, rows, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()))
		first, splits := 0, 0
		check(t, eachSplitFor(formats.DemandOfAll(1, formats.ColumnDemand{Copies: 1}), must(open(out.Bytes())), func(s formats.Split, n int) error {
			column, spelled := must(s.Column(0)), 0
			for row := range n {
				if string(column.Bytes(row)) != textOf(first+row) {
					return fmt.Errorf("%s: row %d changed", name, first+row)
				}
				spelled += len(column.Bytes(row))
			}
			if spelled > formats.SplitBytes*9/8 {
				t.Errorf("%s: %d rows have %d bytes", name, n, spelled)
			}
			first, splits = first+n, splits+1
			return nil
		}))
		if first != rows || splits > 10 {
			t.Errorf("%s: %d rows in %d splits", name, first, splits)
		}
	}
}

func TestManySplitsOfOnePageHaveItsValues(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for _, name := range []string{"string", "bool", "int32", "int64", "decimal(38,0)", "uuid"} {
		for trial := range 12 {
			want := randomColumn(random, name, 3000, []int{3, 600, 1 << 30}[trial%3], []float64{0, 0.3}[trial/3%2])
			f := must(open(writeFile(t, new(Encoder), []string{"snappy", Deltas}[trial/6], want)))
			// Later splits are decoded first, as another worker may do.
			var splits []formats.Split
			reader := f.Read([]int{0}, formats.Demand{RowBytes: formats.SplitBytes / 100})
			for split, err := reader.Next(); err == nil; split, err = reader.Next() {
				splits = append(splits, split)
			}
			for _, split := range slices.Backward(splits) {
				must(split.Column(0))
			}
			got := &formats.Column{Type: want.Type}
			for _, split := range splits {
				got.Append(must(split.Column(0)))
				split.Release()
			}
			if len(splits) < 30 || !sameColumn(got, want) {
				t.Errorf("%s, trial %d: the values of %d splits differ", name, trial, len(splits))
			}
		}
	}
}

func TestACommonLongValueIsWrittenOnceAmongDistinctOnes(t *testing.T) {
	const rows = 50_000
	entries := []string{fmt.Sprintf("%5000d", 0)}
	for row := range rows {
		entries = append(entries, fmt.Sprint(row))
	}
	column := coded(rows, func(row int) int { return row * formats.Bit(row%5 > 0) }, entries...)
	for _, form := range []*formats.Column{column, column.Flat(&formats.Column{})} {
		data := writeFile(t, new(Encoder), "none", form)
		if len(data) > 1<<20 || !sameColumn(must(readFile(data))[0], column) {
			t.Errorf("%d bytes were written, or the values changed", len(data))
		}
	}
}
