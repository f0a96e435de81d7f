package unique

import (
	"encoding/binary"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/formats"
)

// Digest stands for all the values of a row.
type Digest [16]byte

// AppendDigests appends the digests of some rows, by their first n columns, of which it needs only one at a time.
// It appends zeros if a column is nested, and those equal no other.
func AppendDigests(digests []Digest, from formats.Columns, n int, rows []int32) ([]Digest, error) {
	digests = append(digests, make([]Digest, len(rows))...)
	added := digests[len(digests)-len(rows):]
	var data []byte
	for i := range n {
		column, err := formats.Peek(from, i)
		if err != nil || column.Type.Kind == formats.Opaque {
			clear(added)
			return digests, err
		}
		inBytes := column.Type.InBytes()
		for at, row := range rows {
			data = append(data[:0], added[at][:]...)
			switch {
			case column.IsNull(int(row)):
			case inBytes:
				data = append(append(data, 1), column.Bytes(int(row))...)
			default:
				data = binary.LittleEndian.AppendUint64(data, uint64(column.Int(int(row))))
			}
			added[at] = xxh3.Hash128(data).Bytes()
		}
	}
	return digests, nil
}

// Place is where a skipped row is stored: in the file of which load, and as which row of it.
type Place struct {
	Load string
	Row  int64
}

// Catalog finds stored rows by their digests. Its set's file has a digest for every stored row, in
// order, so an offset there tells the place. It is not safe for concurrent use.
type Catalog struct {
	set  *Set
	rows int64
	// next is the row after the last one found. Rows are mostly resent in their old order.
	next  int64
	files []Place // each load, with the number of rows before its file
}

// NewCatalog returns a catalog with room for about this many rows.
func NewCatalog(expected int64) *Catalog { return &Catalog{set: NewSet(expected)} }

// Close removes the scratch file.
func (c *Catalog) Close() { c.set.Close() }

// Add notes the next row of a load's file. The files come one after another.
func (c *Catalog) Add(load string, digest Digest) (Place, error) {
	if len(c.files) == 0 || c.files[len(c.files)-1].Load != load {
		c.files = append(c.files, Place{load, c.rows})
	}
	place := Place{load, c.rows - c.files[len(c.files)-1].Row}
	c.rows++
	isRepeat, err := c.set.insert(binary.LittleEndian.Uint64(digest[:]), digest[:])
	if err != nil || !isRepeat {
		return place, err
	}
	c.set.tail = append(c.set.tail, digest[:]...)
	if len(c.set.tail) >= tailBytes {
		err = c.set.flush()
	}
	return place, err
}

// Find returns the place of a stored row with this digest.
func (c *Catalog) Find(digest Digest) (place Place, isStored bool, err error) {
	if digest == (Digest{}) {
		return place, false, nil
	}
	row, err := c.rowOf(digest)
	if err != nil || row < 0 {
		return place, false, err
	}
	c.next = row + 1
	file := c.files[sort.Search(len(c.files), func(i int) bool { return c.files[i].Row > row })-1]
	return Place{file.Load, row - file.Row}, true, nil
}

func (c *Catalog) rowOf(digest Digest) (int64, error) {
	const size = int64(len(digest))
	if c.next > 0 && c.next < c.rows {
		if isNext, err := c.set.holdsAt(c.next*size, digest[:]); isNext || err != nil {
			return c.next, err
		}
	}
	c.next = 0
	offset, err := c.set.find(binary.LittleEndian.Uint64(digest[:]), digest[:])
	if offset < 0 {
		return -1, err
	}
	return offset / size, err
}
