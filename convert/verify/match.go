package verify

import (
	"encoding/binary"
	"time"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/members"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// chunk is a batch of rows on its way through a plan, and a worker's scratch memory.
type chunk struct {
	plan  *plan
	batch *rows.Batch
	now   time.Time // of the load

	matches  []match // by lookup
	given    []formats.Column
	gathered []bool
	missed   []bool // by row: some lookup did not simply match

	outcomes   []outcome
	passing    [][]int32 // by filter and row; negative if the row fails
	identities []identity
	records    []int64
	placed     [rejected + 1][]int32 // the rows of each outcome that has a folder
	published  [rejected + 1]rows.Batch
	sample     []int32
	scratch    formats.Column
	owners     ownerScratch
	derived    derivations
}

// match is what one lookup finds for each row.
type match struct {
	keys, times formats.Column
	// numbers are those of the natural keys that the rows' stand for, or members.None. given has their own, if any may differ.
	numbers, given []int32
	periods        []int32
	reasons        []reason
	// The rows of the members that give the key and the taken columns. They are empty until a column needs them.
	keyRows, takenRows []int32
	// readsSpecial is empty, or marks the rows that look up the unknown or blank key of an earlier lookup.
	readsSpecial []bool
	// fallbacks has what each `else` finds. foundBy is empty without any, or gives by row one more than the number of that which counts.
	fallbacks []match
	foundBy   []uint8
}

// policy returns what the lookup does with a row, whatever the filters say.
func (m *match) policy(l *lookup, row int) job.Policy {
	policy := l.policy(m.reasons[row])
	if policy == job.Infer && m.cannotInfer(row) {
		return job.Unknown
	}
	return policy
}

func (m *match) cannotInfer(row int) bool { return len(m.readsSpecial) > 0 && m.readsSpecial[row] }

// match makes a plan's lookups for a batch of rows.
func (c *chunk) match(p *plan, batch *rows.Batch, now time.Time, spelling value.Settings) {
	c.plan, c.batch, c.now = p, batch, now
	for len(c.matches) < len(p.lookups) {
		c.matches = append(c.matches, match{})
	}
	for len(c.given) < len(p.columns) {
		c.given = append(c.given, formats.Column{})
	}
	c.gathered, c.missed = zeroed(c.gathered, len(p.columns)), zeroed(c.missed, batch.Len)
	for _, l := range p.lookups {
		m := &c.matches[l.number]
		c.find(l, m, spelling)
		c.tryFallbacks(l, m, spelling)
		c.markSpecialOperands(l)
		m.keyRows, m.takenRows = m.keyRows[:0], m.takenRows[:0]
		for row := range m.misses {
			c.missed[row] = true
		}
	}
}

// find looks each row up in one dimension.
func (c *chunk) find(l *lookup, m *match, spelling value.Settings) {
	l.keyer.Fold(&m.keys, c.columns(l.key))
	m.times.Reset(formats.Of(formats.Int64))
	if l.asOf != noColumn {
		l.dimension.fillTimes(&m.times, c.column(l.asOf), l.members.Ranks, spelling)
	} else if l.job.AsOf == job.Now {
		now := l.dimension.clock.Now(c.now)
		for range c.batch.Len {
			m.times.AppendInt(now)
		}
	}
	m.findPeriods(l)
	m.markRounded(l, c.columns(l.key))
	c.followChain(l, m.reasons)
}

func zeroed[T any](s []T, n int) []T {
	s = formats.Resize(s, n)
	clear(s)
	return s
}

func (m *match) findPeriods(l *lookup) {
	m.numbers = l.members.Keys.FindAll(m.numbers, &m.keys)
	if l.members.HasAliases() || l.members.HasCorrections() {
		m.given = append(m.given[:0], m.numbers...)
		l.members.Translate(m.numbers)
	} else {
		m.given = nil
	}
	m.periods = l.members.PeriodsAt(m.periods, m.numbers, m.times.Ints)
	m.reasons = zeroed(m.reasons, m.keys.Len)
	for row, period := range m.periods {
		if period == members.None {
			m.reasons[row] = m.whyAbsent(row)
		}
	}
	if !l.dimension.hasHistory() {
		return
	}
	for row, period := range m.periods {
		if period != members.None && (m.times.IsNull(row) || !l.members.Covers(period, m.timeOf(row))) {
			m.reasons[row] = m.whyUncovered(l, row)
		}
	}
}

// misses yields the rows that did not match. Most do, so it passes over eight at a time.
func (m *match) misses(yield func(row int) bool) {
	reasons := formats.AsBytes(m.reasons)
	for row := 0; row < len(reasons); row++ {
		for row+8 < len(reasons) && binary.LittleEndian.Uint64(reasons[row:]) == uint64(matched) {
			row += 8
		}
		if m.reasons[row] != matched && !yield(row) {
			return
		}
	}
}

// markRounded makes invalid the keys that the extract lacks, and that a spreadsheet has rounded.
func (m *match) markRounded(l *lookup, operands []*formats.Column) {
	for row := range m.misses {
		if m.reasons[row] == notFound && m.periods[row] == members.None && !m.isAliased(l, row) && l.keyer.IsRounded(operands, row) {
			m.reasons[row] = invalidKey
		}
	}
}

func (m *match) timeOf(row int) int64 {
	if m.times.Len == 0 {
		return 0
	}
	return m.times.Ints[row]
}

func (m *match) whyAbsent(row int) reason {
	switch {
	case m.keys.IsNull(row):
		return invalidKey
	case len(m.keys.Bytes(row)) == 0:
		return blank
	}
	return notFound
}

func (m *match) whyUncovered(l *lookup, row int) reason {
	at, period := m.timeOf(row), l.members.Period(m.periods[row])
	switch {
	case m.times.IsNull(row):
	case m.isEarly(l, row):
		return notFound
	case l.job.AsOf == job.Now && period.Until <= at && l.members.IsLast(m.numbers[row], m.periods[row]):
		return notFound
	}
	return noVersion
}

// isEarly reports whether a row's time is before the first version of a member that was once inferred.
func (m *match) isEarly(l *lookup, row int) bool {
	return m.periods[row] != members.None && !m.times.IsNull(row) && m.timeOf(row) < l.members.Early(m.numbers[row], l.batch).Until
}

func (c *chunk) markSpecialOperands(l *lookup) {
	m := &c.matches[l.number]
	m.readsSpecial = m.readsSpecial[:0]
	for i, at := range l.key {
		giver := c.plan.keyOf(at)
		if l.specials[i] == nil || l.job.OnMissing != job.Infer {
			continue
		}
		if len(m.readsSpecial) == 0 {
			m.readsSpecial = zeroed(m.readsSpecial, len(m.reasons))
		}
		for row, why := range m.reasons {
			if why == notFound && (giver == nil || !c.infers(giver, row)) && isOneOf(l.specials[i], c.column(at), row) {
				m.readsSpecial[row] = true
			}
		}
	}
}

// followChain applies what earlier lookups mean for one that reads their columns.
func (c *chunk) followChain(l *lookup, reasons []reason) {
	for _, at := range l.key {
		giver := c.plan.keyOf(at)
		if giver == nil || giver.job.OnMissing != job.Infer || giver.dimension.surrogatePart() >= 0 {
			continue
		}
		// No extract can hold a key that was issued in its absence.
		for row := range reasons {
			if c.infers(giver, row) && reasons[row] != blank {
				reasons[row] = notFound
			}
		}
	}
	for _, needed := range l.needs {
		for row, why := range c.matches[needed.number].reasons {
			if why == notMade || why != matched && outcomeOf(needed.policy(why)) != written {
				reasons[row] = notMade
			}
		}
	}
}
