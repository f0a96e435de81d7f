package verify

import (
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/members"
	"github.com/factkey/factkey/formats"
)

func (m *match) pickMembers(l *lookup) {
	if len(m.keyRows) > 0 {
		return
	}
	m.keyRows = formats.Resize(m.keyRows, len(m.reasons))
	for row, period := range m.periods {
		m.keyRows[row] = l.members.RowOf(period)
	}
	m.takenRows = append(m.takenRows, m.keyRows...)
	for row := range m.misses {
		m.keyRows[row], m.takenRows[row] = m.standIns(l, row)
	}
}

// standIns returns the rows of the members that give the key and the taken columns to a row that did not match.
func (m *match) standIns(l *lookup, row int) (keyRow, takenRow int32) {
	why := m.reasons[row]
	switch {
	case m.policy(l, row) == job.Infer:
		return m.issuedRow(l, row), l.members.DefaultsRow
	case why == notFound && m.cannotInfer(row):
		return l.members.UnknownRow, members.None
	}
	return l.specialRow(why), members.None
}

// keyOfMiss returns where to find the key of a row that did not match. It seldom has to make the whole column.
func (c *chunk) keyOfMiss(l *lookup, row int) (_ *formats.Column, at int) {
	keyRow, _ := c.matches[l.number].standIns(l, row)
	if keyRow == members.None || l.members.Surrogates.IsNull(int(keyRow)) {
		return c.column(l.gives), row
	}
	return &l.members.Surrogates, int(keyRow)
}

func (m *match) issuedRow(l *lookup, row int) int32 {
	if m.isEarly(l, row) {
		return l.members.Early(m.numbers[row], l.batch).Row
	}
	if kept := m.keptRow(l, row); kept != members.None {
		return kept
	}
	return l.members.IssuedRow(m.numbers[row])
}

// keptRow returns the key that a row's member had before it left the extract, or members.None.
func (m *match) keptRow(l *lookup, row int) int32 {
	if m.times.Len > 0 && m.times.IsNull(row) {
		return l.members.KeptRow(m.numbers[row], 0)
	}
	return l.members.KeptRow(m.numbers[row], m.timeOf(row))
}

func (m *match) isAliased(l *lookup, row int) bool {
	return m.given != nil && l.members.IsAliased(m.given[row])
}

// infers reports whether a row's key is that of an inferred member.
func (c *chunk) infers(l *lookup, row int) bool {
	return c.matches[l.number].policy(l, row) == job.Infer
}

func (c *chunk) columns(places []int) []*formats.Column {
	columns := make([]*formats.Column, len(places))
	for i, at := range places {
		columns[i] = c.column(at)
	}
	return columns
}

// column returns a column of the plan. One that a lookup gives is made when it is first needed.
func (c *chunk) column(at int) *formats.Column {
	source, given := c.plan.columns[at], &c.given[at]
	l := source.giver
	switch {
	case source.audit != "":
		return given
	case l == nil:
		return c.batch.Columns[at]
	case c.gathered[at]:
	case source.taken != "":
		c.matches[l.number].pickMembers(l)
		given.Gather(l.members.Taken[source.taken], c.matches[l.number].takenRows)
		c.fillStamps(l, source.taken, given)
		c.fillFound(l, given, func(t *members.Table) *formats.Column { return t.Taken[source.taken] })
	default:
		c.matches[l.number].pickMembers(l)
		given.Gather(&l.members.Surrogates, c.matches[l.number].keyRows)
		c.fillUnissued(l, given)
		c.fillFound(l, given, func(t *members.Table) *formats.Column { return &t.Surrogates })
	}
	c.gathered[at] = true
	return given
}

// fillUnissued gives a key to the rows that would infer a member if they were written, since later lookups
// are still made for them.
func (c *chunk) fillUnissued(l *lookup, keys *formats.Column) {
	part := l.dimension.surrogatePart()
	for row, null := range keys.Nulls {
		switch {
		case !null || !c.infers(l, row):
		case part >= 0:
			keys.Set(row, l.keyer.Parts[part].Convert(c.column(l.key[part]), row), 0)
		default:
			keys.Set(row, &l.members.Surrogates, int(l.members.UnknownRow))
		}
	}
}
