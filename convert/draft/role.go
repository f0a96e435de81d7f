package draft

import (
	"cmp"
	"slices"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// role is one lookup: a fact column for each part of a natural key, and how the sample fared.
type role struct {
	links []link
	asOf  *column // nil for the batch time, or without history

	matched, missed, blank int
	noVersion              int    // of the missed
	firstMiss              int    // a row of the sample, or -1
	nullWord               string // a missing key that may stand for no value
	folded                 int    // matched only without regard to case or padding
}

func (r role) rate() float64 { return share(r.matched, r.matched+r.missed) }

// lead returns the link of the part that does most to identify a member.
func (r role) lead() link {
	return slices.MaxFunc(r.links, func(a, b link) int { return cmp.Compare(a.key.distinct, b.key.distinct) })
}

func (r role) couldBeChance() bool { return r.lead().couldBeChance }

// isDoubtful also counts numbers that are found among the surrogate keys, which any number may be.
func (r role) isDoubtful() bool {
	lead := r.lead()
	return lead.couldBeChance || isNamedSurrogate(lead.key) && !lead.toCalendar && lead.affinity < sameName
}

func (r role) coverage() (mean float64) {
	for _, l := range r.links {
		mean += l.coverage() / float64(len(r.links))
	}
	return mean
}

func (r role) columns() (columns []*column) {
	for _, l := range r.links {
		columns = append(columns, l.fact)
	}
	return columns
}

func (r role) score() float64 {
	score := r.rate()
	for i, l := range r.links {
		score += (l.score() - l.rate) / float64(len(r.links))
		// The parts of one role share a word, as from_country and from_store do, or lgIDwinner and teamIDwinner.
		for _, other := range r.links[:i] {
			if l.fact.words.subject().has(other.fact.words.subject()) {
				score += 0.02
			}
		}
	}
	return score
}

// apartFrom returns the part of a role whose columns no other role has.
func (r role) apartFrom(others []role) role {
	r.links = slices.DeleteFunc(slices.Clone(r.links), func(l link) bool {
		return slices.ContainsFunc(others, func(other role) bool {
			return slices.ContainsFunc(other.links, func(used link) bool { return used.fact.origin() == l.fact.origin() })
		})
	})
	return r
}

// ownColumn returns the fact column that sets a role apart from the key's others. They may share a year or a company.
func (k *naturalKey) ownColumn(r role) *column {
	others := slices.DeleteFunc(slices.Clone(k.roles), func(other role) bool { return slices.Equal(other.links, r.links) })
	if own := r.apartFrom(others); len(own.links) > 0 {
		return own.lead().fact
	}
	return r.lead().fact
}

// assignments lists the ways to give each part a fact column of its own, likeliest first.
func (e *extract) assignments(parts []*column) [][]link {
	const mostAssignments = 64
	all := [][]link{nil}
	for _, part := range parts {
		var longer [][]link
		for _, links := range all {
			for _, l := range e.links {
				isTaken := slices.ContainsFunc(links, func(other link) bool { return other.fact.origin() == l.fact.origin() })
				if l.key == part && !isTaken && (len(parts) == 1 || len(longer) < mostAssignments) {
					longer = append(longer, append(slices.Clone(links), l))
				}
			}
		}
		all = longer
	}
	return all
}

// findRoles returns the best assignment, and then those that look up the same key in another role.
func (d *draft) findRoles(k *naturalKey, assignments [][]link) (roles []role) {
	var tried []role
	for _, links := range assignments {
		if r := d.measure(k, links); r.matched > 0 && (r.rate() >= 0.5 || len(links) == 1 || r.lead().affinity > unrelated) {
			tried = append(tried, r)
		}
	}
	for len(tried) > 0 {
		// Of equally good ones, that with the most columns of its own mixes no two roles.
		merit := func(r role) float64 { return r.score() + 0.01*float64(len(r.apartFrom(roles).links)) }
		roles = append(roles, slices.MaxFunc(tried, func(a, b role) int { return cmp.Compare(merit(a), merit(b)) }))
		tried = slices.DeleteFunc(tried, func(r role) bool { return !r.isAnotherRole(roles) })
	}
	return roles
}

// isAnotherRole asks more of a second lookup than of the first: the extract is already accounted for.
func (r role) isAnotherRole(earlier []role) bool {
	const manyValues = 50
	first, own := earlier[0], r.apartFrom(earlier)
	if len(own.links) == 0 {
		return false
	}
	switch lead := own.lead(); {
	case len(r.links) > 1 && lead != r.lead():
		// It shares the part that has the most values, so the rest must be more than numbers that overlap.
		return r.rate() >= 0.9*first.rate() && (lead.affinity > unrelated || isText(lead.key) && !lead.couldBeChance)
	case len(r.links) > 1:
		return r.rate() >= 0.9*first.rate() && (!lead.couldBeChance || first.couldBeChance())
	case lead.couldBeChance:
		return r.rate() >= 0.9*first.rate() && lead.found >= manyValues
	case lead.toCalendar:
		return r.rate() >= 0.25*first.rate()
	}
	return r.rate() >= 0.5*first.rate()
}

// measure looks up the sample. With history, it picks the time at which the most rows match, or
// of nearly equal ones the first that is named like the event itself.
func (d *draft) measure(k *naturalKey, links []link) role {
	best := d.measureAt(k, links, nil)
	if !k.hasDates() {
		return best
	}
	bestMerit := best.rate() / 2
	for _, time := range d.times {
		r := d.measureAt(k, links, time)
		merit := r.rate()
		if time.words.has(laterWords) {
			merit -= 0.2
		} else if time.words.has(eventWords) {
			merit += 0.1
		}
		if merit > bestMerit+0.02 {
			best, bestMerit = r, merit
		}
	}
	return best
}

func (d *draft) measureAt(k *naturalKey, links []link, asOf *column) role {
	r := role{links: links, asOf: asOf, firstMiss: -1}
	var given, key []*formats.Column
	for _, l := range links {
		part, _ := cast(l.fact.sample, l.key.Type)
		given, key = append(given, l.fact.sample), append(key, part)
	}
	when := lookup.When{Now: d.now, Inclusive: true}
	if asOf != nil {
		when.Times, _ = cast(asOf.sample, formats.Of(formats.Timestamp))
	}
	var m lookup.Matches
	fault.Assert(k.index.Match(key, when, &m))
	for row, match := range m.Rows {
		switch {
		case match >= 0:
			r.matched++
		case match == lookup.Blank && k.index.Rules().IsBlank(given, row):
			r.blank++
		case match == lookup.NoVersion:
			r.missed, r.noVersion = r.missed+1, r.noVersion+1
		default:
			r.missed++
			if r.firstMiss < 0 {
				r.firstMiss = row
			}
			if r.nullWord == "" && given[0].Type.Kind == formats.String && slices.Contains(nullWords, string(given[0].Bytes(row))) {
				r.nullWord = string(given[0].Bytes(row))
			}
		}
	}
	r.folded = len(m.Folded)
	return r
}
