package keying

import (
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/lookup"
)

// A published row does not say which lookup found its member. A real key that is not its code's
// counts as a fallback's: it stays, like any real key, until its member has another.

// mayBeFound reports whether a published key stands in for a member that a fallback could find.
func (rs *repairStep) mayBeFound(s *step, keys *formats.Column, row int) bool {
	isInRange := keys.Type.InBytes() || rs.lowest <= keys.Int(row) && keys.Int(row) <= rs.highest
	return s.dim.IsSpecial(keys, row) || isInRange && s.dim.IsInferred(keys, row)
}

// followsOwner reports whether a row goes where its key's member has gone, whatever its own code now finds.
func (r *Repair) followsOwner(i, row int) bool {
	s, rules, owners := r.plan.plan.steps[i], &r.plan.steps[i], &r.owners[i]
	hasGone := owners.Moved[row] || rules.hasArrived(owners.Keys, row)
	return len(s.fallbacks) > 0 && hasGone && (!rules.isEdited || s.dim.Index.Rules().IsBlank(r.later.Given, row))
}

// weighFallbacks revises the causes that the lookup's own dimension gave, once its fallbacks have been tried.
func (j *judge) weighFallbacks() error {
	j.fallbackOwners = make([]dimension.Owners, len(j.step.fallbacks))
	var owned []ownedKeys
	for n, f := range j.step.fallbacks {
		j.fallbackOwners[n].Find(f.step.dim, j.keys)
		query, err := j.repair.rows.query(f.step, nil)
		if err != nil {
			return err
		}
		owned = append(owned, j.findOwners(n, query))
	}
	for row, c := range j.causes {
		if c != byInput && !j.repair.left[row] {
			j.causes[row] = j.reviseCause(row, c, owned)
		}
	}
	j.result.missed = slices.DeleteFunc(j.result.missed, func(row int32) bool { return j.causes[row] == byFallbackNumber })
	return nil
}

// ownedKeys is what one fallback's dimension says of the published keys.
type ownedKeys struct {
	// given is each row's code, and owner the lookup of the code that its key stood for.
	given, owner dimension.Probe
}

func (j *judge) findOwners(n int, query dimension.Query) (o ownedKeys) {
	d := j.step.fallbacks[n].step.dim
	query.Now = j.repair.rows.loadTime
	o.given.Cast(d, query)
	query.Key = j.fallbackOwners[n].Codes()
	o.owner.Match(d, query)
	return o
}

func (j *judge) reviseCause(row int, c cause, owned []ownedKeys) cause {
	d, res, all := j.step.dim, j.result, j.repair.plan.all
	isFound := res.isFound[row]
	if j.rules.isSpecial(j.keys, row) {
		if isFound && (all || !j.keys.IsNull(row)) {
			return byFallback
		}
		return c
	}
	if !j.owners.Remembers(d, row) {
		for n := range owned {
			if all && j.fallbackOwners[n].Moved[row] {
				return j.followMoved(row, n, &owned[n].owner)
			}
		}
	}
	isOwn := !j.owners.Codes()[0].IsNull(row) && d.Index.Rules().Same(j.owners.Codes(), row, res.probe.Key, row)
	switch {
	case isFound && (j.owners.Moved[row] || isOwn && d.IsInferred(j.owners.Keys, row)):
		return byFallback
	case isFound && !isOwn && j.findsOtherMember(row):
		return byFallback
	case isFound:
		return noCause
	case !all || isOwn || j.owners.Moved[row] || res.probe.IsAliased(d, row):
		return c
	case slices.ContainsFunc(j.step.attempts()[1:], j.lacksOperand):
		return noCause // the fallback that found it cannot be tried again
	case j.rules.isEdited:
		return c
	case j.repair.load.Aliased && res.matches[row] >= 0 && !j.isFallbacksOwn(row, owned):
		return c // an alias has been removed
	}
	return noCause
}

// followMoved gives a row the new key of a member that only a fallback's dimension has.
func (j *judge) followMoved(row, n int, owner *dimension.Probe) cause {
	f, match := j.step.fallbacks[n], owner.Matches.Rows[row]
	if match == lookup.NoVersion || match == lookup.Ended {
		x := f.step.dim.Index
		match = x.Nearest(x.MemberOf(owner.Key, row), j.fallbackOwners[n].StartOf(f.step.dim, row))
	}
	if match < 0 {
		return byInput // its key now means another member, so any result is better
	}
	j.result.actions[row] = matched
	for i, slot := range j.step.slots() {
		j.repair.rows.given[slot].Set(row, f.values[i], int(match))
	}
	return byFallbackNumber
}

// findsOtherMember reports whether the fallback that found a row has reason to change the key that it has.
func (j *judge) findsOtherMember(row int) bool {
	n, at := j.result.finderOf(row)
	f, a, owners := j.step.fallbacks[n], &j.result.attempts[n], &j.fallbackOwners[n]
	d := f.step.dim
	switch {
	case j.keys.SameValue(row, f.values[0], int(a.matches[at])):
		return false
	case d.IsInferred(owners.Keys, row):
		return true
	case !j.repair.plan.all:
		return false
	}
	hasOtherVersion := f.step.asOf >= 0 && !owners.Codes()[0].IsNull(row) && d.Index.Rules().Same(owners.Codes(), row, a.probe.Key, at)
	return j.rules.isEdited || hasOtherVersion || a.probe.IsAliased(d, at) || j.result.probe.IsAliased(j.step.dim, row)
}

// isFallbacksOwn reports whether a row's key is that of the code which it has for some fallback.
func (j *judge) isFallbacksOwn(row int, owned []ownedKeys) bool {
	for n, f := range j.step.fallbacks {
		codes := j.fallbackOwners[n].Codes()
		if !codes[0].IsNull(row) && f.step.dim.Index.Rules().Same(codes, row, owned[n].given.Given, row) {
			return true
		}
	}
	return false
}

func (j *judge) lacksOperand(s *step) bool {
	return slices.ContainsFunc(s.inputs, j.repair.plan.isDropped) || j.repair.plan.isDropped(s.asOf)
}

// fillNewFromFallbacks is fillNewColumns for the keys that only a fallback's extract has.
func (j *judge) fillNewFromFallbacks() {
	for i, slot := range j.step.slots() {
		if j.fallbackOwners == nil || j.repair.plan.isPublished(slot) {
			continue
		}
		for row, v := range j.verdicts {
			n := slices.IndexFunc(j.fallbackOwners, func(o dimension.Owners) bool { return o.Rows[row] >= 0 })
			if n >= 0 && v == keeps && j.owners.Rows[row] < 0 && !j.rules.isSpecial(j.keys, row) {
				j.repair.rows.given[slot].Set(row, j.step.fallbacks[n].values[i], int(j.fallbackOwners[n].Rows[row]))
			}
		}
	}
}
