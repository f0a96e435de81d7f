package parquet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/factkey/factkey/formats"
)

func readWithArrow(t *testing.T, data []byte) arrow.Table {
	table, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	check(t, err)
	return table
}

// arrowFile has Arrow write flat and nested rows whose values follow from their numbers.
func arrowFile(t testing.TB, numbers []int32, options ...parquet.WriterProperty) []byte {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int64},
		{Name: "text", Type: arrow.BinaryTypes.String, Nullable: true},
		{Name: "real", Type: arrow.PrimitiveTypes.Float64, Nullable: true},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 20, Scale: 2}, Nullable: true},
		{Name: "tags", Type: arrow.ListOf(arrow.BinaryTypes.String), Nullable: true},
		{Name: "at", Type: arrow.StructOf(arrow.Field{Name: "time", Type: arrow.FixedWidthTypes.Time32ms, Nullable: true})},
	}, nil)
	var rows []string
	for _, n := range numbers {
		tags := []string{"null", "[]", `["a",null]`, fmt.Sprintf(`["%d","b","c"]`, n)}[n%4]
		text := []string{"null", `""`, fmt.Sprintf(`"row %d"`, n)}[n%3]
		rows = append(rows, fmt.Sprintf(`{"id":%d,"text":%s,"real":%d.5,"price":"%d.25","tags":%s,"at":{"time":%d}}`, n, text, n, 9-n, tags, n%7))
	}
	table := must(array.TableFromJSON(memory.DefaultAllocator, schema, []string{"[" + strings.Join(rows, ",") + "]"}))
	var out bytes.Buffer
	options = append(options, parquet.WithDataPageSize(300), parquet.WithBatchSize(40))
	check(t, pqarrow.WriteTable(table, &out, 1<<20, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()))
	return out.Bytes()
}

// rewrite writes the given rows of each split, or with none given copies what it can.
func rewrite(f *File, pick []int32) (_ []byte, copied int, _ error) {
	return rewriteFor(formats.Demand{}, f, pick)
}

func rewriteFor(demand formats.Demand, f *File, pick []int32) (_ []byte, copied int, _ error) {
	var out bytes.Buffer
	var e Encoder
	schema := must(NewSchema(f.Fields(), "snappy"))
	w := NewWriter(&out, schema)
	err := eachSplitFor(demand, f, func(s formats.Split, rows int) error {
		if pick != nil {
			rows = len(pick)
		}
		e.Begin(schema, rows)
		for i := range f.Fields() {
			if pick == nil {
				if done, err := e.Copy(s.Stored(i)); err != nil {
					return err
				} else if done {
					copied++
					continue
				}
			}
			c, err := s.Column(i)
			if err != nil {
				return err
			}
			if pick != nil {
				picked := new(formats.Column)
				picked.Gather(c, pick)
				c = picked
			}
			if err := e.Add(c); err != nil {
				return err
			}
		}
		return w.Append(e.Finish())
	})
	err = errors.Join(err, w.Close())
	return out.Bytes(), copied, err
}

func sameRows(t *testing.T, got, want []byte) {
	t.Helper()
	a, b := readWithArrow(t, got), readWithArrow(t, want)
	for i := range int(b.NumCols()) {
		if !array.ChunkedEqual(a.Column(i).Data(), b.Column(i).Data()) {
			t.Errorf("column %s changed", b.Column(i).Name())
		}
	}
}

func TestArrowFilesAreCopiedGatheredAndCut(t *testing.T) {
	codecs, encodings, plain := compress.Codecs, parquet.Encodings, parquet.WithDictionaryDefault(false)
	all, picked := formats.Sequence(nil, 500), []int32{499, 3, 3, 0, 250, 2}
	for _, codec := range []compress.Compression{codecs.Snappy, codecs.Uncompressed, codecs.Gzip, codecs.Zstd, codecs.Brotli, codecs.Lz4Raw} {
		for _, version := range []parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2} {
			for name, options := range map[string][]parquet.WriterProperty{
				"dictionary": nil, "plain": {plain}, "fallback": {parquet.WithDictionaryPageSizeLimit(400)},
				"delta": {plain, parquet.WithEncodingFor("id", encodings.DeltaBinaryPacked), parquet.WithEncodingFor("text", encodings.DeltaByteArray)},
				"split": {plain, parquet.WithEncodingFor("real", encodings.ByteStreamSplit), parquet.WithEncodingFor("text", encodings.DeltaLengthByteArray)},
			} {
				t.Run(fmt.Sprint(codec, "/", version, "/", name), func(t *testing.T) {
					source := arrowFile(t, all, append(options, parquet.WithCompression(codec), parquet.WithDataPageVersion(version))...)
					f := must(open(source))
					got, copied, err := rewrite(f, nil)
					check(t, err)
					sameRows(t, got, source)
					if want := 3 * formats.Bit(codec == codecs.Snappy); copied != want {
						t.Errorf("%d columns were copied, want %d", copied, want)
					}
					got, _, err = rewrite(f, picked)
					check(t, err)
					sameRows(t, got, arrowFile(t, picked))

					// Splits of some pages, and of less than one.
					for _, rows := range []int{200, 7} {
						demand := formats.DemandOfAll(len(f.Fields()), formats.ColumnDemand{Copies: 1})
						demand.RowBytes = formats.SplitBytes / rows
						got, copied, err = rewriteFor(demand, f, nil)
						check(t, err)
						sameRows(t, got, source)
						if groups := len(must(open(got)).groups); copied > 0 || groups <= len(all)/rows {
							t.Errorf("%d splits of at most %d rows, with %d columns copied", groups, rows, copied)
						}
					}
				})
			}
		}
	}
}

func TestAPageWithNothingToDecompressIsNotCopied(t *testing.T) {
	nulls := &formats.Column{Type: formats.Of(formats.Int64)}
	nulls.AppendNulls(3)
	usual, levels := writeFile(t, new(Encoder), "snappy", nulls), []byte{3 << 1, 0}
	var page thriftWriter
	page.open()
	for i, n := range []int{dataPageV2, len(levels), len(levels)} {
		page.int32(i+1, n)
	}
	page.begin(8)
	for i, n := range []int{3, 3, 3, int(encodingPlain), len(levels), 0} {
		page.int32(i+1, n)
	}
	page.end()
	page.end()
	f := must(open(slices.Concat(usual[:4], page.data, levels, usual[4:])))
	c := &f.groups[0].chunks[0]
	c.offset, c.size, c.dictionaryPageSize = 4, int64(len(page.data)+len(levels)), 0
	got, copied, err := rewrite(f, nil)
	check(t, err)
	if copied != 0 {
		t.Error("the page was copied")
	}
	sameRows(t, got, usual)
}
