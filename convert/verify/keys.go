package verify

import (
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/members"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// maxOtherGroups is how many groups beside the usual ones a lookup gathers before they are judged.
const maxOtherGroups = 1 << 18

// standard says what published keys are held to.
type standard uint8

const (
	exact standard = iota
	// repaired keys have been through a rekey, which leaves real keys as they were in their time.
	repaired
	// renewed keys have been through `rekey --all`, which also follows aliases and versions.
	renewed
)

// keyCheck has SQL judge the keys that one lookup gave, over all the loads that had the same members.
type keyCheck struct {
	fact     *fact
	lookup   *lookup
	standard standard
	groups   *groups
}

// groupKeys adds a sample of some placed rows of a chunk to the groups of each lookup.
func (f *fact) groupKeys(ch *chunk, placed, sample []int32, found *rows.Batch, from origin, by standard) error {
	for i, at := range ch.plan.outputs {
		if at == noColumn || ch.plan.keyOf(at) == nil {
			continue
		}
		l := ch.plan.keyOf(at)
		sample, by := sample, by
		if len(l.fallbacks) > 0 {
			sample = f.checkFoundKeys(ch, l, placed, sample, found.Columns[i], from, by)
			by = min(by, repaired) // a key that a fallback once found stays, whatever the row's code finds now
		}
		k := f.keyCheckOf(l, by)
		if k.groups != nil && (!k.lookup.hasMembersOf(l) || len(k.groups.others) > maxOtherGroups) {
			if err := f.judge(k); err != nil {
				return err
			}
		}
		if k.groups == nil {
			k.lookup, k.groups = l, newGroups(l, f.sampler.total)
		}
		k.groups.add(l, &ch.matches[l.number], placed, sample, found.Columns[i], from)
	}
	return nil
}

func (l *lookup) hasMembersOf(other *lookup) bool {
	return l.members == other.members && (l.batch == other.batch || !l.members.HasEarly())
}

func (f *fact) keyCheckOf(l *lookup, by standard) *keyCheck {
	at := slices.IndexFunc(f.keys, func(k *keyCheck) bool { return k.lookup.job.As == l.job.As && k.standard == by })
	if at < 0 {
		at, f.keys = len(f.keys), append(f.keys, &keyCheck{fact: f, lookup: l, standard: by})
	}
	return f.keys[at]
}

// judge has SQL judge the groups of some lookups, which then start afresh.
func (f *fact) judge(checks ...*keyCheck) error {
	verdicts, err := f.findWrongGroups(checks)
	if err != nil {
		return err
	}
	for _, k := range checks {
		k.report(verdicts[k])
		k.groups = nil
	}
	return nil
}

// report reports the groups that SQL found wrong, and the keys that have no member.
func (k *keyCheck) report(verdicts []verdict) {
	key := &formats.Column{Type: k.lookup.members.Surrogates.Type}
	for _, wrong := range verdicts {
		g := &wrong.group
		k.groups.setPublished(key, g.key)
		if k.standard == exact {
			k.fact.check(checkKeys).failRows(k.at(g).with(k.showExpected(wrong), show(key, 0)), g.rows)
		} else if wrong.matched && k.isStale(key, g) {
			k.fact.check(checkRekey).failRows(k.at(g).with(k.showExpected(wrong), show(key, 0)), g.rows)
		}
	}
	if k.standard == exact {
		k.checkMembers(verdicts)
	}
}

func (k *keyCheck) at(g *group) Mismatch {
	return Mismatch{File: k.groups.files[g.file], Record: g.record, Column: k.lookup.job.As}
}

func (k *keyCheck) showExpected(wrong verdict) string {
	switch {
	case wrong.hasKey:
		return fault.Quote(wrong.key)
	case wrong.infers:
		return "a key issued for a new member of " + fault.Quote(k.lookup.job.Dimension)
	}
	return "NULL"
}

// isStale reports whether a rekey should have changed the key of a group that now matches another. It leaves
// a real key as it was in its time. Whether that is the right member's is for ownerCheck to say.
func (k *keyCheck) isStale(key *formats.Column, g *group) bool {
	table := k.lookup.members
	if key.IsNull(0) {
		return false
	}
	if key.SameValue(0, &table.Surrogates, int(table.UnknownRow)) {
		return true
	}
	if table.IsSpecial(key, 0) || g.key.renamed == correctedCode {
		return false
	}
	_, issued := table.RowsWith(key, 0)
	isOwners := string(table.OwnerOf(key, 0)) == string(table.Keys.Key(g.key.natural))
	if k.standard != renewed || isOwners && !k.lookup.dimension.hasHistory() {
		return table.StandsIn(issued)
	}
	return true
}

// checkMembers looks for the member of each group. A key that SQL found to be a member's needs no search.
func (k *keyCheck) checkMembers(verdicts []verdict) {
	f, l := k.fact, k.lookup
	check, key := f.check(checkMembers), &formats.Column{Type: l.members.Surrogates.Type}
	var lacking []*group
	seek := func(g *group, isRight bool) {
		if g.key.isNull || isRight && g.key.isWithinPeriod() {
			return
		}
		k.groups.setPublished(key, g.key)
		isIssued := isRight && g.key.kept == members.None && l.job.OnMissing == job.Infer && !l.members.IsSpecial(key, 0)
		if l.dimension.findMember(l.members, key, 0, isIssued) != memberFound {
			lacking = append(lacking, g)
		}
	}
	isWrong := make([]bool, len(k.groups.others))
	for i := range verdicts {
		seek(&verdicts[i].group, false)
		if other := int(verdicts[i].number) - len(k.groups.usual); other >= 0 {
			isWrong[other] = true
		}
	}
	for i := range k.groups.others {
		g := &k.groups.others[i]
		f.sought += g.rows * int64(formats.Bit(!g.key.isNull))
		if !isWrong[i] {
			seek(g, true)
		}
	}
	for i := range k.groups.usual {
		f.sought += k.groups.usual[i].rows
	}
	slices.SortStableFunc(lacking, compareFirstRows)
	for _, g := range lacking {
		k.groups.setPublished(key, g.key)
		check.failRows(k.at(g).with(l.dimension.describeMembers(), show(key, 0)), g.rows)
	}
}
