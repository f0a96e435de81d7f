package table

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/value"
)

// randomColumn has few values, among them NULL and the empty text, and perhaps a Dict that repeats them.
func randomColumn(random *rand.Rand, t formats.Type, n int) *formats.Column {
	values, step := &formats.Column{Type: t}, []int64{1, 1 << 61}[random.IntN(2)]
	for range 6 {
		if t.InBytes() {
			values.AppendString([]string{"", "a", "A", "b/c"}[random.IntN(4)])
		} else {
			values.AppendInt((random.Int64N(7) - 3) * step)
		}
	}
	column := &formats.Column{Type: t, Len: n, Dict: values}
	for row := range n {
		column.Codes = append(column.Codes, random.Int32N(6))
		if random.IntN(20) == 0 {
			column.SetNull(row)
		}
	}
	if random.IntN(2) == 0 {
		column.Flatten()
	}
	return column
}

func TestChunksGiveEachFolderItsRowsInOrder(t *testing.T) {
	number := formats.Of(formats.Int64)
	fields := []formats.Field{{Name: "a"}, {Name: "b", Type: number}, {Name: "text"}, {Name: "n", Type: number}}
	layout := fault.Must(NewLayout(fields, []string{"b", "a"}, "snappy"))
	type cell struct {
		isNull bool
		text   string
	}
	cellAt := func(column *formats.Column, row int) cell {
		if column.IsNull(row) {
			return cell{isNull: true}
		}
		return cell{text: value.Text(column, row)}
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 5))
		p, want := &partitioner{writer: &Writer{layout: layout}}, map[string][2][]cell{}
		for range 3 {
			n := 1 + random.IntN([]int{10, 2000}[seed%2])
			var columns Columns
			for _, field := range fields {
				columns = append(columns, randomColumn(random, field.Type, n))
			}
			for row := range n {
				folder := source.PartitionFolder("b", columns[1], row) + "/" + source.PartitionFolder("a", columns[0], row) + "/"
				want[folder] = [2][]cell{append(want[folder][0], cellAt(columns[2], row)), append(want[folder][1], cellAt(columns[3], row))}
			}
			p.buffer = append(p.buffer, fault.Must(layout.newChunk(columns, n)))
		}
		var g gatherer
		got := map[string][2][]cell{}
		for _, folder := range p.buffered() {
			g.start(p.buffer, []string{folder}, nil)
			var cells [2][]cell
			for i := range cells {
				column := fault.Must(g.Column(i))
				for row := range column.Len {
					cells[i] = append(cells[i], cellAt(column, row))
				}
			}
			got[folder] = cells
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the partitions differ", seed)
		}
		p.empty()
	}
}
