// Package members holds the members that a batch could match in one dimension: which row serves each
// natural key when, and which key was issued for it. A Builder takes rows from anywhere.
package members

import (
	"sync"

	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/formats"
)

// None stands for no key, period or row.
const None int32 = -1

// Table is the members of a dimension. Goroutines can share it.
//
// Its rows are those of the extract, then the issued keys, then the unknown and the blank member, and then
// the keys that absent members keep.
// Natural keys are known by their numbers in Keys.
type Table struct {
	Keys       rules.Set
	Surrogates formats.Column // by row
	// Taken has the columns that lookups take, by formats.NameKey. After the extract's rows comes DefaultsRow.
	Taken                             map[string]*formats.Column
	DefaultsRow, UnknownRow, BlankRow int32

	// Ranks is nil unless the members are numeric bands. It then gives what stands for times.
	Ranks *rules.Ranks

	keyOfRow    []int32
	issuedRows  []int32 // by key, the row of its inferred member
	firstPeriod []int32 // by key, and one more
	periodRows  []int32
	// Without history these are empty, and each period is for ever.
	from, until []int64
	early       map[int32]earlyTime // by key
	// isReal marks, by issued row, the keys that stand in for nobody: they were kept, or have been given up.
	isReal []bool

	// These are by key. standsFor is nil if each stands for itself.
	standsFor          []int32
	aliased, corrected map[int32]int32
	wasCorrected       map[int32]bool
	kept               map[int32][]keptKey
	absent             map[string]int32 // by surrogate key

	indexing        sync.Once
	surrogates      rules.Set
	rowsOfSurrogate []surrogateRows
}

// earlyTime is the time before the first version of a member for which a batch had issued a key.
type earlyTime struct {
	rules.Period
	batch int32
}

// HasEarly reports whether any member of a history was inferred before it arrived.
func (t *Table) HasEarly() bool { return len(t.early) > 0 }

// Early returns the time that a member's placeholder still covers in a batch. It ends at Always if there is none.
func (t *Table) Early(key int32, batch int) rules.Period {
	early, found := t.early[key]
	if !found || int(early.batch) >= batch {
		return rules.Period{From: rules.Always, Until: rules.Always, Row: None}
	}
	return early.Period
}

type surrogateRows struct{ extract, issued int32 }

// PeriodCount returns the number of periods, which are numbered from 0 over all keys.
func (t *Table) PeriodCount() int { return len(t.periodRows) }

// PeriodAt returns the last period of a key that has begun at a time, or else its first. It is None if
// the extract lacks the key.
func (t *Table) PeriodAt(key int32, at int64) int32 {
	first := t.firstPeriod[key]
	n := t.firstPeriod[key+1] - first
	if n == 0 {
		return None
	}
	for ; n > 1; n -= n / 2 {
		first = laterIfBegun(t.from, first, n/2, at)
	}
	return first
}

// laterIfBegun moves some periods on, if that one has begun. A branch would be mispredicted half of the time.
func laterIfBegun(from []int64, period, by int32, at int64) int32 {
	return period + by&-int32(formats.Bit(from[period+by] <= at))
}

// PeriodsAt returns, in the memory of periods, PeriodAt for each key, or None. Times is empty without history.
func (t *Table) PeriodsAt(periods, keys []int32, times []int64) []int32 {
	periods = formats.Resize(periods, len(keys))
	firstPeriod, from := t.firstPeriod, t.from
	formats.Prefetch(firstPeriod, keys, 8)
	for row, key := range keys {
		periods[row] = None
		if key != None && firstPeriod[key] < firstPeriod[key+1] {
			periods[row] = firstPeriod[key]
		}
	}
	if len(from) == 0 {
		return periods
	}
	formats.Prefetch(from, periods, 24)
	for row, period := range periods {
		if period == None {
			continue
		}
		var at int64
		if row < len(times) {
			at = times[row]
		}
		// Most keys need no more than three steps. One too many does nothing, and costs less than a wrong guess of their number.
		n := firstPeriod[keys[row]+1] - period
		for step := 0; step < 3 || n > 1; step++ {
			period, n = laterIfBegun(from, period, n/2, at), n-n/2
		}
		periods[row] = period
	}
	formats.Prefetch(t.until, periods, 8)
	return periods
}

// Covers reports whether a time lies within a period of a history.
func (t *Table) Covers(period int32, at int64) bool {
	return t.from[period] <= at && at < t.until[period]
}

// Period returns the time of a period, and the row that serves in it.
func (t *Table) Period(period int32) rules.Period {
	if len(t.from) == 0 {
		return rules.Period{From: rules.Always, Until: rules.Forever, Row: t.periodRows[period]}
	}
	return rules.Period{From: t.from[period], Until: t.until[period], Row: t.periodRows[period]}
}

// RowOf returns the row that serves in a period, or None for None.
func (t *Table) RowOf(period int32) int32 {
	if period == None {
		return None
	}
	return t.periodRows[period]
}

// IsLast reports whether all versions of a key have ended once this period has.
func (t *Table) IsLast(key, period int32) bool {
	return period == t.firstPeriod[key+1]-1 && t.Period(period).Until != rules.Always
}

// IssuedRow returns the row of the inferred member that a lookup which misses a key should use, or None.
func (t *Table) IssuedRow(key int32) int32 {
	if key == None {
		return None
	}
	return t.issuedRows[key]
}

// StandsIn reports whether an issued row, which may be None, is a placeholder until its member arrives.
func (t *Table) StandsIn(row int32) bool { return row != None && !t.isReal[row-t.DefaultsRow] }

// NaturalKey returns the folded natural key of a row. It is empty for a blank one, and for None.
func (t *Table) NaturalKey(row int32) []byte {
	if row == None {
		return nil
	}
	return t.Keys.Key(t.keyOfRow[row])
}

// RowsWith returns the first row of the extract and the issued row that have a surrogate key, or None.
// The first call builds an index.
func (t *Table) RowsWith(surrogates *formats.Column, row int) (extract, issued int32) {
	t.indexing.Do(t.indexSurrogates)
	var buffer [32]byte
	number := t.surrogates.Find(rules.AppendValue(buffer[:0], surrogates, row))
	if number < 0 {
		return None, None
	}
	return t.rowsOfSurrogate[number].extract, t.rowsOfSurrogate[number].issued
}

func (t *Table) indexSurrogates() {
	t.surrogates.Grow(len(t.keyOfRow))
	t.rowsOfSurrogate = make([]surrogateRows, 0, len(t.keyOfRow))
	var buffer []byte
	for row := range int32(len(t.keyOfRow)) {
		if t.Surrogates.IsNull(int(row)) {
			continue
		}
		buffer = rules.AppendValue(buffer[:0], &t.Surrogates, int(row))
		number := t.surrogates.Add(buffer)
		if int(number) == len(t.rowsOfSurrogate) {
			t.rowsOfSurrogate = append(t.rowsOfSurrogate, surrogateRows{None, None})
		}
		rows := &t.rowsOfSurrogate[number]
		if row >= t.DefaultsRow {
			rows.issued = row
		} else if rows.extract == None {
			rows.extract = row
		}
	}
}

// IsSpecial reports whether a surrogate key is the unknown or the blank one.
func (t *Table) IsSpecial(surrogates *formats.Column, row int) bool {
	return surrogates.SameValue(row, &t.Surrogates, int(t.UnknownRow)) || surrogates.SameValue(row, &t.Surrogates, int(t.BlankRow))
}
