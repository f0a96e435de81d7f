package draft

import (
	"slices"
	"sync"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// link is a fact column whose values are found in a column of an extract.
type link struct {
	fact, key *column
	rate      float64 // the share of the fact's values that are found
	found     int     // how many different ones
	affinity  float64

	// couldBeChance marks numbers or short codes that no name supports.
	couldBeChance bool
	toCalendar    bool
}

// How far the names of two columns agree.
const (
	unrelated = 0
	related   = 0.7
	sameName  = 1
)

// coverage is the share of the key's values that the facts use, of those that the probe could show.
func (l link) coverage() float64 { return share(l.found, min(l.key.distinct, l.fact.probe.Len)) }

func (l link) score() float64 {
	score := l.rate + 0.4*l.affinity + 0.15*l.coverage()
	if l.couldBeChance {
		score -= 0.3
	}
	return score
}

func share[N int | int64](part, whole N) float64 { return float64(part) / float64(max(whole, 1)) }

func (e *extract) bestLink() (best float64) {
	for _, l := range e.links {
		best = max(best, l.score())
	}
	return best
}

// linksTo tries each fact column on one column of the extract, and keeps the overlaps that mean something.
func (e *extract) linksTo(key *column, index *lookup.Index, facts []*column) (links, faint []link) {
	if key.filled == 0 || key.Type.Kind == formats.Bool || !key.Type.IsInteger() && key.Type.IsNumber() && key.words.isMeasure() {
		return nil, nil
	}
	// A sample of a large extract holds only its share of the keys.
	held := 1.0
	if 2*key.distinct > key.filled {
		held = share(int64(e.sampled), e.rows)
	}
	keys := sync.OnceValue(func() []int64 {
		ints, _ := cast(key.sample, formats.Of(formats.Int64))
		return sortedInts(ints)
	})
	isCalendar := listsDays(key)
	var m lookup.Matches
	for _, fact := range facts {
		if fact.filled == 0 || fact.Type.Kind == formats.Bool {
			continue
		}
		probe, _ := cast(fact.probe, key.Type)
		fault.Assert(index.Match([]*formats.Column{probe}, lookup.When{}, &m))
		hits := slices.DeleteFunc(m.Rows, func(row int32) bool { return row < 0 })
		if len(hits) == 0 {
			continue
		}
		l := link{fact: fact, key: key, rate: min(1, share(len(hits), probe.Len)/held), found: countDistinct(hits), affinity: e.affinity(fact, key)}
		var counts bool
		switch {
		case key.isDate && (fact.isDate || !fact.Type.IsNumber()):
			// Dates overlap whatever they mean, so only a calendar is found by few of them.
			l.toCalendar = isCalendar && (l.affinity > unrelated || key.words.subject().last().has(dayWords) || key.position < 2)
			counts = l.toCalendar || l.rate >= 0.5
		case l.affinity > unrelated:
			counts = l.affinity == sameName || l.rate >= 0.1
		case fact.Type.IsNumber():
			l.couldBeChance, counts = true, l.spansKeys(keys(), held)
		default:
			const shortCode = 2
			l.couldBeChance = len(fact.probe.Data) <= shortCode*fact.probe.Len
			counts = l.rate >= 0.8 && l.found > 1 || !l.couldBeChance && (l.rate >= 0.5 || l.rate >= 0.05 && l.found >= 5)
		}
		if counts {
			links = append(links, l)
		} else if l.isFaint() {
			faint = append(faint, l)
		}
	}
	return links, faint
}

// withoutLookalikes drops the links of a number that is found as well in a column of its own name:
// store numbers are among the store keys too.
func withoutLookalikes(links []link) []link {
	namesake := map[*column]float64{}
	for _, l := range links {
		if l.affinity == sameName && l.fact.Type.IsNumber() && !l.fact.isDate {
			namesake[l.fact] = l.rate
		}
	}
	return slices.DeleteFunc(links, func(l link) bool { return l.affinity < sameName && namesake[l.fact] >= l.rate/2 })
}

// affinity compares the name of a fact column with that of a key, and with the extract's own.
func (e *extract) affinity(fact, key *column) float64 {
	subject, about := fact.words.subject(), key.words.subject()
	// Every table may have an id of its own.
	isTelling := len(subject) > 0 || fact.words.has([]string{"code"}) || len(fact.words) > 0 && !fact.Type.IsNumber()
	if isTelling && formats.NameKey(fact.Name) == formats.NameKey(key.Name) {
		return sameName
	}
	if len(about) == 0 || key.words.isKey() {
		about = append(about, wordsOf(e.name).subject()...)
	}
	switch {
	case fact.words.isMeasure() && key.words.isKey(), isOtherUnit(fact.words, key.words):
	case fact.words.isKey() && subject.isRelated(about), subject.last().isRelated(about):
		return related
	}
	return unrelated
}

// isOtherUnit tells apart the parts of a date that agree in name and, for a while, in value: in
// January a day is its day of the year too.
func isOtherUnit(fact, key words) bool {
	units := []string{"year", "quarter", "month", "week", "day"}
	at := slices.IndexFunc(key, func(word string) bool { return slices.Contains(units, word) })
	if at < 0 || !fact.has(units) {
		return false
	}
	lacks := func(word string) bool { return slices.Contains(key, word) && !slices.Contains(fact, word) }
	return lacks(key[at]) || lacks("fiscal") || key[at] == "day" && (lacks("year") || lacks("week"))
}

// spansKeys judges numbers by their values alone. Any small number is found among dense ids, so
// the values must either reach across the keys, or land on keys that are far apart.
func (l link) spansKeys(keys []int64, held float64) bool {
	if l.rate < 0.8 || l.found < 3 || l.fact.words.isMeasure() || l.fact.isDate {
		return false
	}
	ints, _ := cast(l.fact.probe, formats.Of(formats.Int64))
	values := sortedInts(ints)
	if len(values) == 0 || len(keys) == 0 || float64(l.found) < 0.6*held*float64(l.fact.probeDistinct) {
		return false
	}
	low, _ := slices.BinarySearch(keys, values[0])
	high, isKey := slices.BinarySearch(keys, values[len(values)-1])
	if isKey {
		high++
	}
	if high <= low {
		return false
	}
	width := float64(keys[high-1]) - float64(keys[low]) + 1
	if float64(high-low)/held < width/4 {
		return true
	}
	// The facts' own row number also runs through every id.
	isRowNumber := l.fact.distinct == l.fact.filled
	slack := max(0.1, min(0.3, 2/float64(l.fact.filled)))
	return !isRowNumber && share(high-low, len(keys)) >= 1-slack && share(len(values), min(high-low, ints.Len)) >= 0.1
}
