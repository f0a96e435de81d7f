package draft

import (
	"context"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

const (
	// probeRows is how many values of a fact column are tried on each column of an extract.
	probeRows = 2000
	// mostCandidates bounds the columns of a wide extract that are tried as keys.
	mostCandidates = 64
)

// profile is what the sample and the name of a column show.
type profile struct {
	words            words
	filled, distinct int
	isDate           bool

	probe         *formats.Column // some values that are not blank
	probeDistinct int
}

// isUnique allows for a few duplicates.
func (p *profile) isUnique() bool { return p.filled > 0 && 10*p.distinct >= 9*p.filled }

// study profiles the columns of the facts and the extracts, and links them.
func (d *draft) study(ctx context.Context, extracts []*extract) error {
	columns := d.facts.usable()
	err := flow.Each(ctx, d.Threads, len(columns), func(i int) error {
		_, err := columns[i].describe()
		return err
	})
	if err != nil {
		return err
	}
	d.times = d.facts.columnsWhere(func(c *column) bool { return c.isDate && formats.NameKey(c.Name) != "now" })
	for _, e := range extracts {
		if err := e.study(ctx, columns); err != nil {
			return err
		}
	}
	return nil
}

func (e *extract) study(ctx context.Context, facts []*column) error {
	// The column that marks inferred members can have no other role.
	columns := slices.DeleteFunc(e.usable(), func(c *column) bool { return formats.NameKey(c.Name) == defaultFlag })
	if len(columns) > mostCandidates {
		isTelling := func(c *column) bool { return c.Type.IsTime() || wordsOf(c.Name).isKey() || c.position == 0 }
		telling := slices.DeleteFunc(slices.Clone(columns), func(c *column) bool { return !isTelling(c) })
		columns = append(telling, slices.DeleteFunc(columns, isTelling)...)[:mostCandidates]
	}
	links, faint := make([][]link, len(columns)), make([][]link, len(columns))
	err := flow.Each(ctx, e.threads, len(columns), func(i int) error {
		columns[i].mendType()
		index, err := columns[i].describe()
		if err != nil {
			return err
		}
		links[i], faint[i] = e.linksTo(columns[i], index, facts)
		if links[i], err = e.withDerived(links[i], columns[i], index, facts); err != nil {
			return err
		}
		return columns[i].countByCase()
	})
	e.links, e.faint = withoutLookalikes(slices.Concat(links...)), slices.Concat(faint...)
	e.histories = e.findHistories()
	return err
}

// usable returns the columns that every file has and that can be compared.
func (t *table) usable() []*column {
	return t.columnsWhere(func(c *column) bool { return c.sample != nil && c.lackedBy == "" })
}

// mendType undoes what exports do to keys: integers saved as floats or in too small a type, and
// a calendar's dates saved as midnights, which no other time of day would find.
func (c *column) mendType() {
	isKey := wordsOf(c.Name).isKey()
	var to formats.Kind
	switch kind := c.Type.Kind; {
	case kind == formats.Timestamp || kind == formats.TimestampTZ:
		to = formats.Date
	case (isKey && c.Type.IsNumber() || c.position == 0 && c.Type.IsInteger()) && kind != formats.Int32 && kind != formats.Int64:
		to = formats.Int64
	default:
		return
	}
	var mended formats.Column
	if len(value.Cast(&mended, c.sample, formats.Of(to), value.Settings{}, nil)) > 0 {
		return
	}
	field := formats.Field{Name: c.Name, Type: mended.Type, Spelling: formats.Spelling{DecimalMark: c.DecimalMark, DateOrder: c.DateOrder}}
	if to == formats.Date {
		days := &column{sample: &mended}
		days.Field = field
		if _, err := days.describe(); err != nil || !listsDays(days) {
			return
		}
	}
	c.Field, c.sample, c.retyped = field, &mended, true
}

// describe fills in the profile, and returns an index of the sample.
func (c *column) describe() (*lookup.Index, error) {
	key := []*formats.Column{c.sample}
	index, err := lookup.Build(lookup.Extract{Key: key}, lookup.Options{})
	if err != nil {
		return nil, err
	}
	var m lookup.Matches
	fault.Assert(index.Match(key, lookup.When{}, &m))
	var filled []int32
	for row, member := range m.Rows {
		if member >= 0 {
			filled = append(filled, int32(row))
		}
	}
	probed, members := make([]int32, min(len(filled), probeRows)), make([]int32, min(len(filled), probeRows))
	for i := range probed {
		// Rows at a fixed step could fall in with a cycle in the data.
		low, high := i*len(filled)/len(probed), (i+1)*len(filled)/len(probed)
		probed[i] = filled[low+int(uint32(i)*2654435761>>8)%(high-low)]
		members[i] = m.Rows[probed[i]]
	}
	c.words, c.filled, c.probe, c.probeDistinct = wordsOf(c.Name), len(filled), rowsOf(c.sample, probed), countDistinct(members)
	c.distinct = countFirsts(m.Rows)
	c.isDate = holdsDates(c)
	return index, nil
}

func countDistinct(members []int32) int {
	return len(slices.Compact(slices.Sorted(slices.Values(members))))
}

// cast converts a column as a lookup does, and returns the rows that the type cannot hold too.
func cast(c *formats.Column, to formats.Type) (*formats.Column, []int32) {
	if c.Type == to {
		return c, nil
	}
	var converted formats.Column
	bad := value.CastKey(&converted, c, to, value.Settings{}, nil)
	return converted.Flat(&formats.Column{}), bad
}

// sortedInts returns the distinct values of a column that is held in ints.
func sortedInts(c *formats.Column) []int64 {
	ints := make([]int64, 0, c.Len)
	for row := range c.Len {
		if !c.IsNull(row) {
			ints = append(ints, c.Int(row))
		}
	}
	slices.Sort(ints)
	return slices.Compact(ints)
}
