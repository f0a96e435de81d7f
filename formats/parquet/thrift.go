package parquet

import (
	"encoding/binary"
	"math"
)

// Wire types of Thrift's compact protocol.
const (
	wireStop = iota
	wireTrue
	wireFalse
	wireByte
	wireI16
	wireI32
	wireI64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
)

const maxThriftDepth = 32

// nextField and a wire type make the head of a field whose id follows the last.
const nextField = 1 << 4

// thriftReader reads Thrift's compact protocol without allocating. After a failure it reads zeros.
type thriftReader struct {
	data   []byte
	failed bool
}

func (r *thriftReader) fail() { r.data, r.failed = nil, true }

func (r *thriftReader) discard(n uint64) {
	if n > uint64(len(r.data)) {
		r.fail()
		return
	}
	r.data = r.data[n:]
}

func (r *thriftReader) byte() (b byte) {
	if len(r.data) > 0 {
		b = r.data[0]
	}
	r.discard(1)
	return b
}

func (r *thriftReader) uvarint() uint64 {
	value, n := binary.Uvarint(r.data)
	if n <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[n:]
	return value
}

func (r *thriftReader) int32(wire byte) int {
	value := r.uvarint()
	if wire != wireI32 || value > math.MaxUint32 {
		r.fail()
	}
	return int(int32(unzigzag(value)))
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// fields yields the id and wire type of each field of a struct. The caller reads or skips the value.
func (r *thriftReader) fields(yield func(id int, wire byte) bool) {
	for id := 0; ; {
		head := r.byte()
		if head == wireStop {
			return
		}
		id += int(head >> 4)
		if head>>4 == 0 {
			id = r.int32(wireI32)
		}
		if !yield(id, head&15) {
			return
		}
	}
}

// list reads the head of a list.
func (r *thriftReader) list() (element byte, n uint64) {
	head := r.byte()
	n = uint64(head >> 4)
	if n == 15 {
		n = r.uvarint()
	}
	return head & 15, n
}

// skip passes over the value of a field.
func (r *thriftReader) skip(wire byte, depth int) {
	if depth > maxThriftDepth {
		r.fail()
		return
	}
	switch wire {
	case wireTrue, wireFalse:
	case wireByte:
		r.discard(1)
	case wireI16, wireI32, wireI64:
		r.uvarint()
	case wireDouble:
		r.discard(8)
	case wireBinary:
		r.discard(r.uvarint())
	case wireList, wireSet:
		element, n := r.list()
		if element == wireTrue || element == wireFalse {
			r.discard(n)
			return
		}
		for ; n > 0 && !r.failed; n-- {
			r.skip(element, depth+1)
		}
	case wireStruct:
		for _, wire := range r.fields {
			r.skip(wire, depth+1)
		}
	default: // Parquet has no maps.
		r.fail()
	}
}

// thriftWriter appends structs in Thrift's compact protocol. The field ids of a struct must rise.
type thriftWriter struct {
	data  []byte
	last  [8]int // the latest field id of each open struct
	depth int
}

func (w *thriftWriter) field(id int, wire byte) {
	if step := id - w.last[w.depth]; step <= 15 {
		w.data = append(w.data, byte(step)<<4|wire)
	} else {
		w.data = binary.AppendVarint(append(w.data, wire), int64(id))
	}
	w.last[w.depth] = id
}

func (w *thriftWriter) bool(id int, value bool) {
	if value {
		w.field(id, wireTrue)
	} else {
		w.field(id, wireFalse)
	}
}

func (w *thriftWriter) int8(id, value int) {
	w.field(id, wireByte)
	w.data = append(w.data, byte(value))
}

func (w *thriftWriter) int32(id, value int) {
	w.field(id, wireI32)
	w.intElement(int64(value))
}

func (w *thriftWriter) int64(id int, value int64) {
	w.field(id, wireI64)
	w.intElement(value)
}

func (w *thriftWriter) string(id int, value string) {
	w.field(id, wireBinary)
	w.stringElement(value)
}

// list starts a field whose n elements follow.
func (w *thriftWriter) list(id int, wire byte, n int) {
	w.field(id, wireList)
	w.data = append(w.data, byte(min(n, 15))<<4|wire)
	if n >= 15 {
		w.data = binary.AppendUvarint(w.data, uint64(n))
	}
}

func (w *thriftWriter) intElement(value int64) { w.data = binary.AppendVarint(w.data, value) }

func (w *thriftWriter) stringElement(value string) {
	w.data = append(binary.AppendUvarint(w.data, uint64(len(value))), value...)
}

// begin opens a struct that is a field.
func (w *thriftWriter) begin(id int) {
	w.field(id, wireStruct)
	w.open()
}

// open opens a struct that is a list element or stands alone.
func (w *thriftWriter) open() {
	w.depth++
	w.last[w.depth] = 0
}

func (w *thriftWriter) end() {
	w.data = append(w.data, wireStop)
	w.depth--
}
