package parquet

import (
	"encoding/binary"

	"github.com/factkey/factkey/formats"
)

// adopt gives physical values that have no Dict the column's type, in which they may be held otherwise.
func adopt(c *formats.Column, t formats.Type) error {
	convert := t.Kind == formats.Decimal && c.Type.InBytes()
	c.Type = t
	if !convert {
		return nil
	}
	var wide []byte
	if t.InBytes() {
		wide = make([]byte, 0, 16*c.Len+padding)
	}
	for i, span := range c.Spans {
		high, low, fits := parseDecimal(c.Data[span.Start:span.End])
		switch {
		case !fits || !t.InBytes() && high != int64(low)>>63:
			return damaged("a value has more digits than %v allows", t)
		case !t.InBytes():
			c.Ints = append(c.Ints, int64(low))
		case !c.IsNull(i):
			wide = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(wide, uint64(high)), low)
			c.Spans[i] = formats.Span{Start: uint32(len(wide) - 16), End: uint32(len(wide))}
		}
	}
	if t.InBytes() {
		c.Data = wide[:len(wide)+padding]
	} else {
		c.Spans, c.Data = c.Spans[:0], c.Data[:0]
	}
	return nil
}

// parseDecimal reads a big-endian two's complement number of any length, and reports whether it fits 128 bits.
func parseDecimal(value []byte) (high int64, low uint64, fits bool) {
	if len(value) == 16 {
		return int64(binary.BigEndian.Uint64(value)), binary.BigEndian.Uint64(value[8:]), true
	}
	if len(value) > 0 && value[0] >= 0x80 {
		high, low = -1, ^uint64(0)
	}
	for _, b := range value {
		if high>>55 != high>>63 {
			return 0, 0, false
		}
		high, low = high<<8|int64(low>>56), low<<8|uint64(b)
	}
	return high, low, true
}
