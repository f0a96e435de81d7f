package convert_test

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/store/storetest"
)

const (
	longRows  = 12_000
	longBytes = 10_000
	// spelledBytes is what a copy of one long text for each row would take.
	spelledBytes = longRows * longBytes
)

// newLongTexts returns a project whose facts repeat three long notes, and whose customers have long terms. One in five is late.
func newLongTexts(t *testing.T, fact string) *project {
	p := newProject(t)
	p.writeTerms(4)
	ids, codes, notes := &formats.Column{Type: formats.Of(formats.Int64)}, &formats.Column{}, &formats.Column{Len: longRows, Dict: &formats.Column{}}
	for n := range 3 {
		notes.Dict.AppendString(strings.Repeat(fmt.Sprint(n), longBytes))
	}
	for row := range longRows {
		ids.AppendInt(int64(row))
		codes.AppendString(fmt.Sprint("c", row%5))
		notes.Codes = append(notes.Codes, int32(row%3))
	}
	schema, err := parquet.NewSchema([]formats.Field{{Name: "id", Type: ids.Type}, {Name: "code"}, {Name: "note"}}, "zstd")
	p.must(err)
	var encoder parquet.Encoder
	var file bytes.Buffer
	encoder.Begin(schema, longRows)
	writer := parquet.NewWriter(&file, schema)
	p.must(errors.Join(encoder.Add(ids), encoder.Add(codes), encoder.Add(notes), writer.Append(encoder.Finish()), writer.Close()))
	p.write("sales.parquet", file.String())
	p.setJob("dimensions:\n  customer: {source: customer.csv, natural_key: code, surrogate_key: customer_key}\n" +
		"facts:\n  sales: {source: sales.parquet, " + fact + "}\n")
	return p
}

func (p *project) writeTerms(customers int) {
	text := "customer_key,code,terms\n"
	for n := range customers {
		text += fmt.Sprintf("%d,c%d,%s\n", n+1, n, strings.Repeat(string(rune('a'+n)), longBytes))
	}
	p.write("customer.csv", text)
}

// This test is not parallel, since it counts the allocations of the whole process.
func TestLongTextIsNotCopiedForEachRow(t *testing.T) {
	for name, fact := range map[string]string{
		"take":        "lookups: [{dimension: customer, take: terms}]",
		"partitioned": "lookups: [{dimension: customer, take: terms}], partition_by: [customer_key]",
		"held":        "lookups: [{dimension: customer, take: terms, on_missing: hold}], where: {code: [c0, c1, c4]}",
		"rejected":    "lookups: [{dimension: customer, on_missing: reject}]",
		"exceptions":  "lookups: [{dimension: customer, columns: [note], on_missing: unknown, max_missing: 100%}]",
	} {
		t.Run(name, func(t *testing.T) {
			p := newLongTexts(t, fact)
			for i, do := range []command{convert.Run, convert.RekeyAll, convert.Run, convert.Compact} {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				p.do(do)
				runtime.ReadMemStats(&after)
				if allocated := after.TotalAlloc - before.TotalAlloc; allocated > spelledBytes/3 {
					t.Errorf("step %d allocated %d bytes", i, allocated)
				}
				p.writeTerms(5)
			}
			p.verifies()
		})
	}
}

func TestDerivedTextEndsASplitAtTheSameRowsForAnyThreads(t *testing.T) {
	t.Parallel()
	p := newLongTexts(t, `lookups: [{dimension: customer}], drop: [joined], derive: {joined: "CONCAT(note, id)", ending: "RIGHT(joined, 9)"}`)
	p.do(convert.Run)
	p.verifies()
	alone := p.on(storetest.NewMemory())
	alone.options.Threads = 1
	alone.do(convert.Run)
	p.equalFiles(alone.published(), p.published(), "with one thread")
	groups := 0
	for name, data := range p.published() {
		if !strings.HasPrefix(name, "facts/") {
			continue
		}
		file, err := parquet.Open(name, strings.NewReader(data), int64(len(data)))
		p.must(err)
		reader := file.Read(nil, formats.Demand{})
		for _, err := reader.Next(); err == nil; _, err = reader.Next() {
			groups++
		}
	}
	if groups < spelledBytes/formats.SplitBytes {
		t.Errorf("%d bytes of text were derived in %d splits", spelledBytes, groups)
	}
}
