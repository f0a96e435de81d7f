package draft

import (
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/convert/internal/hint"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// withDerived adds the links that a prefix or padding makes, each in place of its column's own.
func (e *extract) withDerived(links []link, key *column, index *lookup.Index, facts []*column) ([]link, error) {
	if key.isDate || key.filled == 0 || !isText(key) && !key.Type.IsInteger() || !key.isUnique() && !key.words.isKey() {
		return links, nil
	}
	affixes := hint.AffixesOf(key.probe)
	for _, fact := range facts {
		if fact.filled == 0 || fact.isDate || fact.twoWay || fact.words.isMeasure() || !isText(fact) && !fact.Type.IsInteger() {
			continue
		}
		affix, isFound := bestAffix(fact, key, index, slices.Concat(affixes, hint.SurplusOf(fact.probe)))
		if !isFound {
			continue
		}
		derived := &column{position: fact.position, sample: applied(affix, fact.sample), derivedFrom: fact, affix: affix}
		derived.Field = formats.Field{Name: fact.Name, Type: formats.Of(formats.String)}
		if _, err := derived.describe(); err != nil {
			return nil, err
		}
		if l, counts := e.derivedLink(derived, key, index); counts {
			links = append(slices.DeleteFunc(links, func(other link) bool { return other.fact == fact }), l)
		}
	}
	return links, nil
}

// bestAffix returns the affix by which most of a column's values are found, if that is clearly more than without one.
// It must lose none: a value that is a key as it stands would be taken for another member.
func bestAffix(fact, key *column, index *lookup.Index, affixes []hint.Affix) (best hint.Affix, isFound bool) {
	const fewRows = 200
	step := max(1, fact.probe.Len/fewRows)
	var picked []int32
	for row := 0; row < fact.probe.Len; row += step {
		picked = append(picked, int32(row))
	}
	given := rowsOf(fact.probe, picked)
	members := func(values *formats.Column) []int32 {
		var m lookup.Matches
		typed, _ := cast(values, key.Type)
		fault.Assert(index.Match([]*formats.Column{typed}, lookup.When{}, &m))
		return m.Rows
	}
	plain := members(given)
	most := given.Len / 20
	for _, affix := range affixes {
		gained, lost := 0, 0
		for row, member := range members(applied(affix, given)) {
			gained += formats.Bit(plain[row] < 0 && member >= 0)
			lost += formats.Bit(plain[row] >= 0 && member != plain[row])
		}
		if lost == 0 && gained > most {
			best, most, isFound = affix, gained, true
		}
	}
	return best, isFound
}

func applied(affix hint.Affix, values *formats.Column) *formats.Column {
	mended := &formats.Column{Type: formats.Of(formats.String)}
	for row := range values.Len {
		if text := value.Text(values, row); values.IsNull(row) || strings.TrimSpace(text) == "" {
			mended.AppendNulls(1)
		} else {
			mended.AppendString(affix.Apply(text))
		}
	}
	return mended
}

// derivedLink asks more than of a column as it stands, since with the right prefix any small number is a code.
func (e *extract) derivedLink(derived, key *column, index *lookup.Index) (link, bool) {
	links, _ := e.linksTo(key, index, []*column{derived})
	if len(links) == 0 {
		return link{}, false
	}
	l := links[0]
	// Every table may have an id of its own, however it is spelled.
	l.affinity = e.affinity(derived.derivedFrom, key)
	isNamed := l.affinity > unrelated && len(derived.words.subject()) > 0 || l.affinity == sameName && derived.words.has([]string{"code"})
	isRowNumber := derived.distinct == derived.filled
	l.couldBeChance = !isNamed
	return l, l.rate >= 0.5 && (isNamed || !isRowNumber && l.rate >= 0.9 && l.coverage() >= 0.8 && l.found >= 10)
}

// derived returns the columns that the lookups need derived.
func (d *draft) derived() (columns []*column) {
	for _, e := range d.paired() {
		for _, r := range e.key.roles {
			for _, c := range r.columns() {
				if c.derivedFrom != nil && !slices.Contains(columns, c) {
					columns = append(columns, c)
				}
			}
		}
	}
	return columns
}

// writeDerive also gives the derived columns their names.
func (d *draft) writeDerive(p *page) {
	columns, taken := d.derived(), namesOf(d.facts)
	if len(columns) == 0 {
		return
	}
	p.section("derive:", func() {
		for _, c := range columns {
			from := c.derivedFrom
			var changed []string
			for row := range c.sample.Len {
				if text := value.Text(from.sample, row); !c.sample.IsNull(row) && text != string(c.sample.Bytes(row)) {
					changed = append(changed, text)
				}
			}
			c.Name = taken.claim(joinNames(shorten(from.Name), "fixed"))
			p.check("%s is found %s, so that %s stands for %s.", fault.Quote(from.Name), c.affix.How, fault.Quote(changed[0]), fault.Quote(c.affix.Apply(changed[0])))
			p.set(humanize.YAML(c.Name), strconv.Quote(c.affix.Expression(from.Field, changed)))
		}
	})
}
