package extract

import (
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// indexColumn is a column of the extract that lookups need, perhaps as a time.
type indexColumn struct {
	column int
	asTime bool
}

// indexColumns lists each needed column once.
func (s *Schema) indexColumns() []indexColumn {
	var all []indexColumn
	add := func(k indexColumn) {
		if k.column >= 0 && !slices.Contains(all, k) {
			all = append(all, k)
		}
	}
	for _, at := range slices.Concat(s.Key, []int{s.Surrogate}, s.taken) {
		add(indexColumn{column: at})
	}
	add(indexColumn{s.From, !s.Bands})
	add(indexColumn{s.To, !s.Bands})
	return all
}

func (s *Schema) typeOf(k indexColumn) formats.Type {
	if k.asTime {
		return formats.Of(formats.Timestamp)
	}
	return s.Columns[k.column].Type
}

// extractOf arranges columns that are in the order of indexColumns.
func (s *Schema) extractOf(columns []*formats.Column) lookup.Extract {
	all := s.indexColumns()
	find := func(k indexColumn) *formats.Column {
		if k.column < 0 {
			return nil
		}
		return columns[slices.Index(all, k)]
	}
	e := lookup.Extract{Surrogate: find(indexColumn{column: s.Surrogate}), From: find(indexColumn{s.From, !s.Bands}), To: find(indexColumn{s.To, !s.Bands})}
	if s.Clock.IsZoned {
		e.Zone = s.Clock.zone
	}
	if s.Bands {
		fault.Assert(e.MakeBands())
	}
	if s.Settings.IsKeyless() {
		e.Key = append(e.Key, s.keylessCodes(e))
	}
	for _, at := range s.Key {
		e.Key = append(e.Key, find(indexColumn{column: at}))
	}
	for _, at := range s.taken {
		e.Taken = append(e.Taken, find(indexColumn{column: at}))
	}
	return e
}

// blankIsDouble reports whether `defaults` gives the blank member the natural key of the unknown
// one. When both are loaded back, the blank one is then set aside rather than refused as a duplicate.
func (s *Schema) blankIsDouble() bool {
	return s.Blank != nil && !s.Blank.SameValue(0, s.Unknown, 0) && !slices.ContainsFunc(s.Key, func(at int) bool { return s.Defaults[at] == nil })
}
