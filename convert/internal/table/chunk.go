package table

import (
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/value"
)

// partitioningBytes is about what a row takes, beside its columns, until it is in a chunk.
const partitioningBytes = 32

// maxFolderName is the longest name that common file systems allow.
const maxFolderName = 255

// chunk is a copy of some rows, sorted by partition.
type chunk struct {
	columns []formats.Column // the stored ones
	order   []int32          // the place that each row had
	extents map[string]extent
	size    int
}

// extent is where a chunk has the rows of one partition.
type extent struct{ from, to int }

func (e extent) rows() int { return e.to - e.from }

func (l *Layout) newChunk(rows Rows, n int) (*chunk, error) {
	g := groupings.Get()
	defer groupings.Put(g)
	folders, err := g.foldersOf(l, rows, n)
	if err != nil {
		return nil, err
	}
	c := l.chunks.Get()
	c.sort(g.groups, folders)
	return c, c.fill(rows, l.stored)
}

// sort orders some rows by the folders of their groups, and otherwise leaves them as they come.
func (c *chunk) sort(groups []int64, folders []string) {
	names := slices.Compact(slices.Sorted(slices.Values(folders)))
	ranks := make([]int, len(folders))
	for group, folder := range folders {
		ranks[group], _ = slices.BinarySearch(names, folder)
	}
	next := make([]int, len(names)) // at first, the number of rows
	for _, group := range groups {
		next[ranks[group]]++
	}
	c.extents = make(map[string]extent, len(names))
	from := 0
	for rank, rows := range next {
		c.extents[names[rank]], next[rank] = extent{from, from + rows}, from
		from += rows
	}
	order := formats.Resize(c.order, len(groups))
	for row, group := range groups {
		at := &next[ranks[group]]
		order[*at] = int32(row)
		*at++
	}
	c.order = order
}

// fill copies some columns, in the chunk's order. They keep a Dict that is not most of them.
func (c *chunk) fill(rows Rows, columns []int) error {
	c.columns, c.size = formats.Resize(c.columns, len(columns)), 4*len(c.order)
	for i, at := range columns {
		from, err := formats.Peek(rows, at)
		if err != nil {
			return err
		}
		// The gather passes over the column once for each partition.
		formats.PrefetchAll(from.Ints)
		formats.PrefetchAll(from.Spans)
		own := &c.columns[i]
		own.Gather(from, c.order)
		switch {
		case own.Dict == nil:
			own.Own()
		case own.Dict.Len > own.Len/2:
			own.Flatten()
		default:
			own.Dict = own.Dict.Clone()
		}
		c.size += own.HeldSize()
	}
	return nil
}

// grouping numbers rows by their raw values, so that each folder name is spelled once. It holds scratch memory.
type grouping struct {
	groups, keys []int64 // by row
	dense        []int32
}

var groupings formats.Pool[grouping]

// foldersOf fills the groups, and returns the folder of each. Several may have the same.
func (g *grouping) foldersOf(l *Layout, rows Rows, n int) ([]string, error) {
	g.groups, g.keys = formats.Resize(g.groups, n), formats.Resize(g.keys, n)
	clear(g.groups)
	folders := []string{""}
	for _, at := range l.partitions {
		column, err := formats.Peek(rows, at)
		if err != nil {
			return nil, err
		}
		kinds := g.numberValues(column)
		for row, key := range g.keys {
			g.keys[row] = g.groups[row]*kinds + key
		}
		var divided []string
		for _, row := range g.number(g.keys) {
			name := source.PartitionFolder(l.Fields[at].Name, column, row)
			if len(name) > maxFolderName {
				err := fault.New(fault.Data, "the value %s is too long for a folder name", fault.Quote(value.Text(column, row)))
				err.Column = l.Fields[at].Name
				return nil, err.Fix("choose another column for `partition_by`")
			}
			divided = append(divided, folders[g.groups[row]]+name+"/")
		}
		g.groups, g.keys, folders = g.keys, g.groups, divided
	}
	return folders, nil
}

// numberValues gives the rows keys below kinds, which are the same only where their values are.
func (g *grouping) numberValues(column *formats.Column) (kinds int64) {
	switch {
	case column.Dict != nil:
		for row := range g.keys {
			g.keys[row] = int64(column.Codes[row])
		}
		kinds = int64(column.Dict.Len)
	case column.Type.InBytes():
		known := map[string]int64{}
		for row := range g.keys {
			key, isKnown := known[string(column.Bytes(row))]
			if !isKnown {
				key = int64(len(known))
				known[string(column.Bytes(row))] = key
			}
			g.keys[row] = key
		}
		kinds = int64(len(known))
	default:
		copy(g.keys, column.Ints)
		kinds = int64(len(g.number(g.keys)))
	}
	for row := range formats.Trues(column.Nulls) {
		g.keys[row] = kinds
	}
	return kinds + 1
}

// number replaces distinct keys by 0, 1 and so on, as they first occur. It returns the row where each does.
func (g *grouping) number(keys []int64) (firstRows []int) {
	low, high := formats.IntRange(keys)
	if uint64(high-low) > uint64(len(keys)) {
		known := map[int64]int64{}
		for row, key := range keys {
			n, isKnown := known[key]
			if !isKnown {
				n = int64(len(firstRows))
				known[key], firstRows = n, append(firstRows, row)
			}
			keys[row] = n
		}
		return firstRows
	}
	g.dense = formats.Resize(g.dense, int(high-low)+1)
	known := g.dense // by key less the lowest, one more than its number
	clear(known)
	for row, key := range keys {
		if known[key-low] == 0 {
			firstRows = append(firstRows, row)
			known[key-low] = int32(len(firstRows))
		}
		keys[row] = int64(known[key-low] - 1)
	}
	return firstRows
}
