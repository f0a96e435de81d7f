package draft

import (
	"math"
	"math/rand/v2"

	"github.com/factkey/factkey/formats"
)

// limit bounds a sample.
type limit struct{ rows, bytes int }

var (
	factLimit    = limit{rows: 100_000, bytes: 64 << 20}
	extractLimit = limit{rows: 1 << 20, bytes: 128 << 20}
)

// sampler keeps an even, repeatable sample of rows whose number is not known beforehand. Each row
// draws a lot, and is kept while its lot is under a bar that drops whenever the sample is too large.
type sampler struct {
	limit
	columns []*formats.Column
	lots    []uint64
	seen    int64

	random *rand.PCG
	bar    uint64
	picked []int32
}

func newSampler(fields []formats.Field, l limit) *sampler {
	s := &sampler{limit: l, columns: make([]*formats.Column, len(fields)), random: rand.NewPCG(1, 2), bar: math.MaxUint64}
	for i, field := range fields {
		if isComparable(field.Type) {
			s.columns[i] = &formats.Column{Type: field.Type}
		}
	}
	return s
}

func isComparable(t formats.Type) bool { return t.Kind != formats.Opaque }

// add offers the readable rows of a split.
func (s *sampler) add(split formats.Split, rows int) error {
	// A few rows at a time, since a dictionary can stand for far more bytes than the split holds.
	const step = 1024
	bad := split.Bad()
	s.picked = s.picked[:0]
	for row := range rows {
		if len(bad) > 0 && bad[0].Row == row {
			bad = bad[1:]
			continue
		}
		s.seen++
		if lot := s.random.Uint64(); lot <= s.bar {
			s.picked, s.lots = append(s.picked, int32(row)), append(s.lots, lot)
		}
		if len(s.picked) == step {
			if err := s.take(split); err != nil {
				return err
			}
		}
	}
	return s.take(split)
}

// take copies the picked rows.
func (s *sampler) take(split formats.Split) error {
	for i, kept := range s.columns {
		if kept != nil && len(s.picked) > 0 {
			rows, err := split.Column(i)
			if err != nil {
				return err
			}
			kept.AppendRows(rows, s.picked)
		}
	}
	for len(s.lots) > s.rows || s.size() > s.bytes {
		s.thin()
	}
	s.picked = s.picked[:0]
	return nil
}

func (s *sampler) size() (bytes int) {
	for _, c := range s.columns {
		if c != nil {
			bytes += c.Size()
		}
	}
	return bytes
}

// thin drops about half of the sample.
func (s *sampler) thin() {
	s.bar /= 2
	rows, lots := s.picked[:0], s.lots[:0]
	for row, lot := range s.lots {
		if lot <= s.bar {
			rows, lots = append(rows, int32(row)), append(lots, lot)
		}
	}
	s.picked, s.lots = rows, lots
	for i, c := range s.columns {
		if c != nil {
			s.columns[i] = rowsOf(c, rows)
		}
	}
}

// rowsOf returns a copy of some rows of a column.
func rowsOf(c *formats.Column, rows []int32) *formats.Column {
	picked := &formats.Column{Type: c.Type}
	picked.AppendRows(c, rows)
	return picked
}
