package convert_test

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/parquet"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/value"
)

// row holds canonical text by column, and lacks the columns that are NULL.
type row map[string]string

// null stands for NULL where a value is needed.
const null = "\x00"

func (r row) get(column string) string {
	if text, found := r[column]; found {
		return text
	}
	return null
}

func (r row) set(column, text string) {
	r[column] = text
	if text == null {
		delete(r, column)
	}
}

func (r row) only(columns ...string) row {
	part := row{}
	for _, column := range columns {
		part.set(column, r.get(column))
	}
	return part
}

// asCSV quotes every value, so that the empty string differs from NULL.
func asCSV(fields []formats.Field, rows []row) string {
	text := strings.Join(formats.Names(fields), ",") + "\n"
	for _, r := range rows {
		cells := make([]string, len(fields))
		for i, field := range fields {
			if cell, found := r[field.Name]; found {
				cells[i] = `"` + cell + `"`
			}
		}
		text += strings.Join(cells, ",") + "\n"
	}
	return text
}

// asParquet writes row groups of a few rows.
func (p *project) asParquet(fields []formats.Field, rows []row) string {
	schema, err := parquet.NewSchema(fields, "snappy")
	p.must(err)
	var data bytes.Buffer
	var encoder parquet.Encoder
	writer := parquet.NewWriter(&data, schema)
	for group := range slices.Chunk(rows, 4) {
		encoder.Begin(schema, len(group))
		for _, field := range fields {
			column := &formats.Column{Type: field.Type}
			for _, r := range group {
				if text, found := r[field.Name]; !found {
					column.AppendNulls(1)
				} else if field.Type.Kind == formats.String {
					column.AppendString(text)
				} else {
					literal, err := value.Literal(text, field.Type)
					p.must(err)
					column.AppendRow(literal, 0)
				}
			}
			p.must(encoder.Add(column))
		}
		p.must(writer.Append(encoder.Finish()))
	}
	p.must(writer.Close())
	return data.String()
}

// rowsOf reads a CSV or Parquet file, with the columns of its partition folders.
func (p *project) rowsOf(name, data string) (rows []row) {
	if strings.HasSuffix(name, ".csv") {
		records, err := csv.NewReader(strings.NewReader(data)).ReadAll()
		p.must(err)
		for _, record := range records[1:] {
			rows = append(rows, row{})
			for i, text := range record {
				rows[len(rows)-1][records[0][i]] = text
			}
		}
		return rows
	}
	file, err := parquet.Open(name, strings.NewReader(data), int64(len(data)))
	p.must(err)
	all := make([]int, len(file.Fields()))
	for i := range all {
		all[i] = i
	}
	for reader := file.Read(all, formats.Demand{}); int64(len(rows)) < file.Rows(); {
		split, err := reader.Next()
		p.must(err)
		count, err := split.Decode()
		p.must(err)
		for at := range count {
			r := row{}
			for i, field := range file.Fields() {
				column, err := split.Column(i)
				p.must(err)
				if !column.IsNull(at) {
					r[field.Name] = value.Text(column, at)
				}
			}
			for _, partition := range source.PartitionsOf(name) {
				if !partition.Null {
					r[partition.Column] = partition.Value
				}
			}
			rows = append(rows, r)
		}
		split.Release()
	}
	return rows
}
