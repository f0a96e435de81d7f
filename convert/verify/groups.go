package verify

import (
	"cmp"
	"slices"

	"github.com/factkey/factkey/convert/verify/internal/members"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/formats"
)

// Natural keys that have no number among the members. SQL sees an invalid one as NULL.
const (
	absentKey  = members.None
	blankKey   = members.None - 1
	illegalKey = members.None - 2
)

// prefetchRun rows are grouped together. A byte numbers them.
const prefetchRun = 256

// groupKey is what the rows of a group have in common.
type groupKey struct {
	published       int64 // the key itself, or the number of one that is held in bytes
	natural, period int32
	kept            int32 // the row of the key that an absent member keeps, or members.None
	side            side
	renamed         renamed
	isNull          bool // the published key
}

// renamed says what has become of the natural key that a row itself has.
type renamed uint8

const (
	ownCode renamed = iota
	aliasedCode
	correctedCode // at some time, so it may be another member's now
)

// side says where a row's as_of lies, seen from the period that is nearest.
type side uint8

const (
	within side = iota
	before
	after
	early // before the first version of a member that was once inferred
	untimed
)

// group is rows that have one natural key and one published key.
type group struct {
	key       groupKey
	timeRange // of as_of
	rows      int64
	// Where its first row is.
	record int64
	file   int32
}

// tally is the usual group of a period: rows that matched by their own code, and have the key that the first of them has.
type tally struct {
	published, rows, record int64
	natural, file           int32
}

type timeRange struct{ least, greatest int64 }

// groups gathers the rows of one lookup. There is one group for each period of a member, and few others.
// A usual group has the number of its period, and the others follow.
type groups struct {
	usual   []tally     // by period; empty if the rows are too few to pay for it
	times   []timeRange // the same, in a history
	others  []group
	numbers map[groupKey]int32 // places in others
	texts   rules.Set          // the published keys, if they are held in bytes
	files   []string

	// For a run of rows: their published keys, and the periods of those that may be in a usual group, or members.None.
	published [prefetchRun]int64
	periods   [prefetchRun]int32
	left      [prefetchRun]uint8
}

func newGroups(l *lookup, rows int64) *groups {
	const periodsPerRow = 32 // about as many tallies cost as much as one other group
	g, periods := &groups{numbers: map[groupKey]int32{}}, l.members.PeriodCount()
	if rows < int64(periods/periodsPerRow) {
		return g
	}
	g.usual = formats.Allocate[tally](periods)
	if l.dimension.hasHistory() {
		g.times = slices.Repeat([]timeRange{{rules.Forever, rules.Always}}, periods)
	}
	return g
}

// add takes the rows of a sample of some placed rows, whose published keys are in found.
func (g *groups) add(l *lookup, m *match, placed, sample []int32, found *formats.Column, from origin) {
	if len(g.files) == 0 || g.files[len(g.files)-1] != from.file {
		g.files = append(g.files, from.file)
	}
	for run := range slices.Chunk(sample, prefetchRun) {
		g.startRun(l, m, placed, run, found)
		for _, j := range g.addUsual(m, placed, run, from.records) {
			row := int(placed[run[j]])
			key := groupKey{published: g.published[j], isNull: found.IsNull(int(run[j])), natural: m.numbers[row], period: m.periods[row], kept: members.None, renamed: m.renamed(l, row)}
			if m.reasons[row] != matched {
				key.natural, key.side = m.classify(l, row)
				key.kept = m.keptRow(l, row)
			}
			into, at := g.other(key, from.records[row]), m.timeOf(row)
			into.least, into.greatest, into.rows = min(into.least, at), max(into.greatest, at), into.rows+1
		}
	}
}

// startRun finds the key and the period of each row, and loads their groups, so that the cache misses overlap.
func (g *groups) startRun(l *lookup, m *match, placed, run []int32, found *formats.Column) {
	periods, published := g.periods[:len(run)], g.published[:len(run)]
	if ints := found.Ints; len(ints) > 0 {
		for j, i := range run {
			published[j] = ints[i]
		}
	} else {
		for j, i := range run {
			published[j] = int64(g.texts.Add(found.Bytes(int(i))))
		}
	}
	all, reasons := m.periods, m.reasons
	for j, i := range run {
		row := placed[i]
		periods[j] = all[row]
		if reasons[row] != matched {
			periods[j] = members.None
		}
	}
	if m.given != nil || len(found.Nulls) > 0 {
		for j, i := range run {
			if found.IsNull(int(i)) || m.renamed(l, int(placed[i])) != ownCode {
				periods[j] = members.None
			}
		}
	}
	formats.Prefetch(g.usual, periods, 1)
	formats.Prefetch(g.times, periods, 1)
}

// addUsual counts the rows of a run that belong to usual groups, and returns the places of the others.
func (g *groups) addUsual(m *match, placed, run []int32, records []int64) []uint8 {
	usual, left := g.usual, 0
	for j, period := range g.periods[:len(run)] {
		if uint(period) < uint(len(usual)) {
			into := &usual[period]
			if into.rows == 0 {
				row := placed[run[j]]
				into.published, into.record, into.natural, into.file = g.published[j], records[row], m.numbers[row], int32(len(g.files)-1)
			}
			if into.published == g.published[j] {
				into.rows++
				continue
			}
		}
		g.periods[j], g.left[uint8(left)] = members.None, uint8(j)
		left++
	}
	if len(g.times) > 0 {
		for j, period := range g.periods[:len(run)] {
			if period != members.None {
				into, at := &g.times[period], m.timeOf(int(placed[run[j]]))
				into.least, into.greatest = min(into.least, at), max(into.greatest, at)
			}
		}
	}
	return g.left[:left]
}

func (m *match) renamed(l *lookup, row int) renamed {
	switch {
	case m.given == nil:
	case m.isAliased(l, row):
		return aliasedCode
	case l.members.WasCorrected(m.given[row]):
		return correctedCode
	}
	return ownCode
}

// classify returns the natural key and the side of a row that did not match.
func (m *match) classify(l *lookup, row int) (natural int32, _ side) {
	why := m.whyAbsent(row)
	switch {
	case why == blank:
		return blankKey, within
	case why == invalidKey || m.reasons[row] == invalidKey || m.cannotInfer(row):
		return illegalKey, within
	case m.periods[row] == members.None:
		return m.numbers[row], within
	case m.times.IsNull(row):
		return m.numbers[row], untimed
	case m.isEarly(l, row):
		return m.numbers[row], early
	case m.timeOf(row) < l.members.Period(m.periods[row]).From:
		return m.numbers[row], before
	}
	return m.numbers[row], after
}

func (k groupKey) isWithinPeriod() bool { return k.period != members.None && k.side == within }

// other returns a group that is not a usual one. If it is new, the record is its first.
func (g *groups) other(key groupKey, record int64) *group {
	number, known := g.numbers[key]
	if !known {
		number = int32(len(g.others))
		g.numbers[key] = number
		g.others = append(g.others, group{key: key, timeRange: timeRange{rules.Forever, rules.Always}, record: record, file: int32(len(g.files) - 1)})
	}
	return &g.others[number]
}

// get fills in the group that has a number.
func (g *groups) get(number int32, into *group) {
	if int(number) >= len(g.usual) {
		*into = g.others[int(number)-len(g.usual)]
		return
	}
	t := &g.usual[number]
	*into = group{key: groupKey{published: t.published, natural: t.natural, period: number, kept: members.None}, rows: t.rows, record: t.record, file: t.file}
	if len(g.times) > 0 {
		into.timeRange = g.times[number]
	}
}

// all returns the numbers of the groups, in an order that passes through the members once.
func (g *groups) all() []int32 {
	numbers := make([]int32, 0, len(g.usual)+len(g.others))
	for period := range g.usual {
		if g.usual[period].rows > 0 {
			numbers = append(numbers, int32(period))
		}
	}
	for i := range g.others {
		numbers = append(numbers, int32(len(g.usual)+i))
	}
	return numbers
}

// compareFirstRows orders groups as their first rows were added.
func compareFirstRows(a, b *group) int {
	return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.record, b.record))
}

// setPublished makes a column of one row hold a group's published key.
func (g *groups) setPublished(into *formats.Column, key groupKey) {
	into.Reset(into.Type)
	switch {
	case key.isNull:
		into.AppendNulls(1)
	case into.Type.InBytes():
		into.AppendBytes(g.texts.Key(int32(key.published)))
	default:
		into.AppendInt(key.published)
	}
}
