package dimension

import (
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// A column with fallbacks holds keys of several dimensions. Each key is remembered by the first of
// them that has it as a member, whichever lookup found it. That needs no code, which may have been
// dropped; and a second index over one extract is not stopped by, say, two customers' swapped addresses.

// Claims shares out some keys among the dimensions of one lookup. It keeps its memory from one call to the next.
type Claims struct {
	// Keys are those that no dimension has claimed yet. The others are NULL.
	Keys formats.Column

	reader usageReader
	times  formats.Column
}

// Start takes the keys in some rows of a column.
func (c *Claims) Start(keys *formats.Column, rows []int32) {
	c.Keys.Reset(keys.Type)
	c.Keys.AppendRows(keys, rows)
}

// claim takes out the keys of a dimension's members, and returns their rows of its extract.
func (c *Claims) claim(d *Dimension) (rows []int32) {
	keys := d.castKeys(&c.reader.cast, &c.Keys)
	if d.members == nil {
		rows = fault.Must(d.Index.Members([]*formats.Column{keys}, &c.reader.matches))
	} else {
		rows = fault.Must(d.members.surrogates.Find(keys, &c.reader.matches))
	}
	for i, row := range rows {
		switch {
		case row < 0:
		case d.Index.IsExcluded(row) || d.Index.IsBlank(row):
			rows[i] = lookup.NotFound
		default:
			c.Keys.SetNull(i)
		}
	}
	return rows
}

// Use notes that written facts have those of the keys that are a dimension's. Only the query's times count.
func (c *Claims) Use(d *Dimension, query Query) {
	d.Use(c.claim(d), query.when(d, &c.times))
}

// Remembers reports whether the dimension knew one of the keys as a member's before, and does not merely have it in its extract.
func (o *Owners) Remembers(d *Dimension, row int) bool {
	at := o.Rows[row]
	if at >= 0 {
		return d.members == nil || d.members.used.has(at)
	}
	return d.members != nil && !o.Codes()[0].IsNull(row)
}

// reserveFallbackKeys keeps a dimension from issuing a key that one of its fallbacks could give.
func (s *Set) reserveFallbackKeys() {
	for _, fact := range s.workspace.Job.Facts {
		for _, l := range fact.Lookups {
			for next := l.Else; next != nil && l.As != ""; next = next.Else {
				counter, fallback := s.Named(l.Dimension).Issuer.numbering.Counter, s.Named(next.Dimension)
				counter.Use(fallback.Issuer.numbering.Counter.Lowest)
				counter.Use(fallback.Issuer.numbering.Counter.Highest)
			}
		}
	}
}
