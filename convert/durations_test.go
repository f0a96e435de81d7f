package convert_test

import (
	"bytes"
	"encoding/base64"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/formats/fault"
)

// waitFile has one integer, whose type in Arrow the footer names.
func waitFile(t arrow.DataType, wait int64) string {
	var message, out bytes.Buffer
	fault.Assert(ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema([]arrow.Field{{Name: "wait", Type: t}}, nil))).Close())
	columns := schema.FieldList{schema.NewInt64Node("wait", parquet.Repetitions.Required, -1)}
	w := file.NewParquetWriter(&out, fault.Must(schema.NewGroupNode("schema", parquet.Repetitions.Required, columns, -1)))
	fault.Assert(w.AppendKeyValueMetadata("ARROW:schema", base64.StdEncoding.EncodeToString(message.Bytes())))
	group := fault.Must(w.AppendRowGroupChecked())
	fault.Must(fault.Must(group.NextColumn()).(*file.Int64ColumnChunkWriter).WriteBatch([]int64{wait}, nil, nil))
	fault.Assert(group.Close())
	fault.Assert(w.Close())
	return out.String()
}

func TestLaterBatchGivesAColumnItsUnit(t *testing.T) {
	p := newProject(t)
	p.setJob("dimensions: {wait: {source: wait.csv, natural_key: wait, surrogate_key: sk}}\nfacts: {calls: {source: drops, lookups: [{dimension: wait}]}}")
	p.write("wait.csv", "sk,wait\n1,1\n")
	p.write("drops/1.parquet", waitFile(arrow.PrimitiveTypes.Int64, 1))
	p.do(convert.Run)
	p.write("drops/2.parquet", waitFile(arrow.PrimitiveTypes.Int64, 2))
	p.write("drops/3.parquet", waitFile(arrow.FixedWidthTypes.Duration_s, 3))
	p.write("drops/4.parquet", waitFile(arrow.FixedWidthTypes.Duration_ms, 4))
	p.do(convert.Run)
	p.write("drops/5.parquet", waitFile(arrow.FixedWidthTypes.Duration_s, 5))
	p.do(convert.Run)
	p.hasColumn("facts/calls", "wait", "1 2 3000 4 5000")
}
