package convert_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/delta"
	"github.com/factkey/factkey/formats/delta/deltatest"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/value"
)

// hasNested expects the JSON of each published value of a column.
func (p *project) hasNested(column string, want ...string) {
	p.t.Helper()
	var got []string
	all := p.published()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if !strings.HasPrefix(name, "facts/sales/") {
			continue
		}
		file, err := parquet.Open(name, strings.NewReader(all[name]), int64(len(all[name])))
		p.must(err)
		reader := file.Read([]int{formats.IndexOfField(file.Fields(), column)}, formats.Demand{})
		for left := int(file.Rows()); left > 0; {
			split, err := reader.Next()
			p.must(err)
			nested, err := split.Column(0)
			p.must(err)
			var text formats.Column
			p.must(parquet.OpaqueText(&text, nested))
			for row := range text.Len {
				got = append(got, value.Text(&text, row))
			}
			left -= text.Len
		}
	}
	if !slices.Equal(got, want) {
		p.t.Fatalf("%s is\n%q, want\n%q", column, got, want)
	}
}

func TestDeltaNestedColumnsFollowTheTable(t *testing.T) {
	listOf := func(element delta.Type) delta.Type { return delta.Type{Name: delta.ArrayType, Element: &element} }
	columns := func(fields ...delta.Field) []delta.Field {
		entry := delta.Type{Name: delta.StructType, Fields: fields}
		return []delta.Field{
			deltatest.Column("code", "string"),
			{Name: "lines", Type: listOf(entry)},
			{Name: "notes", Type: delta.Type{Name: delta.MapType, Key: &delta.Type{Name: "string"}, Element: &entry}},
		}
	}
	tags, price := delta.Field{Name: "tags", Type: listOf(delta.Type{Name: "long"})}, deltatest.Column("price", "decimal(20,2)")
	text := arrow.BinaryTypes.String
	stored := func(list func(arrow.DataType) *arrow.ListType, fields ...arrow.Field) []arrow.Field {
		entry := arrow.StructOf(fields...)
		return []arrow.Field{deltatest.Field("code", text), deltatest.Field("lines", list(entry)), deltatest.Field("notes", arrow.MapOf(text, entry))}
	}
	for _, isDropped := range []bool{false, true} {
		p := newProject(t)
		p.write("c.csv", "sk,code\n1,A\n")
		p.setJob(landingJob + map[bool]string{true: "    drop: [lines, notes]\n"}[isDropped])
		table := deltatest.Create(t, p.path("landing"), "id", columns(tags, price))
		p.do(convert.Run)

		// The fields are in another order, narrower and never NULL, and the table has dropped one.
		strict := stored(arrow.ListOfNonNullable, deltatest.Field("old", text),
			arrow.Field{Name: "PRICE", Type: &arrow.Decimal128Type{Precision: 5, Scale: 1}}, arrow.Field{Name: "tags", Type: arrow.ListOfNonNullable(arrow.PrimitiveTypes.Int32)})
		table.Append(table.Write(strict, `[{"code": "A", "lines": [{"old": "x", "PRICE": "-1.5", "tags": [1, -2]}, {"PRICE": "2.0", "tags": []}], "notes": []}, {"code": "A", "lines": []}]`, nil))
		partial := stored(arrow.ListOf, deltatest.Field("tags", arrow.ListOf(arrow.PrimitiveTypes.Int64)))
		table.Append(table.Write(partial, `[{"code": "A", "lines": [{"tags": [3, null, 4]}, null, {}], "notes": [{"key": "k", "value": {"tags": [5, 6]}}, {"key": "l"}]}]`, nil))
		table.Append(table.Write(partial[:1], `[{"code": "A"}]`, nil))
		p.do(convert.Run)
		p.verifies()
		lines := []string{`[{"tags":[1,-2],"price":-1.50},{"tags":[],"price":2.00}]`, `[]`, `[{"tags":[3,null,4],"price":null},null,{"tags":null,"price":null}]`, ""}
		if !isDropped {
			p.hasNested("lines", lines...)
			p.hasNested("notes", "[]", "", `[{"key":"k","value":{"tags":[5,6],"price":null}},{"key":"l","value":null}]`, "")
		}

		table.Alter(columns(tags, price, delta.Field{Name: "more", Type: tags.Type}), nil)
		table.Append(table.Write(stored(arrow.ListOf, deltatest.Field("more", arrow.ListOf(arrow.PrimitiveTypes.Int64))), `[{"code": "A", "lines": [{"more": [7]}]}]`, nil))
		if isDropped {
			p.do(convert.Run)
			p.verifies()
			continue
		}
		p.refuses(convert.Run, fault.Data, "the table now has the column as")
		p.do(fullRefresh)
		p.verifies()
		for i := range lines {
			lines[i] = strings.ReplaceAll(lines[i], "}", `,"more":null}`)
		}
		p.hasNested("lines", append(lines, `[{"tags":null,"price":null,"more":[7]}]`)...)
	}
}
