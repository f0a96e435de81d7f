package keying

import (
	"bytes"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/lookup"
)

// verdict is what a published row does with the result of looking it up again.
type verdict uint8

const (
	keeps verdict = iota
	// takesKey is for a member under another number: the values that were taken stay those of their time.
	takesKey
	takesAll
)

func (v verdict) takes(s *step, slot int) bool {
	return v == takesAll || v == takesKey && slot == s.key
}

func allAre[T ~uint8](values []T, one T) bool {
	return bytes.Count(formats.AsBytes(values), []byte{byte(one)}) == len(values)
}

// cause is why a row might take the result. It is found before the lookup's policies apply.
type cause uint8

const (
	noCause cause = iota
	// byInput rows are new to the lookup, or read a value that has changed. They take any result.
	byInput
	// byNoMember rows have the unknown key, or none. They take a member.
	byNoMember
	// byArrival rows have the key of a placeholder whose member has arrived.
	byArrival
	// byOtherMember rows belong to another member or version, and byNumber rows to their own under
	// another key. Both must end with a real or inferred key.
	byOtherMember
	byNumber
	// byFallback rows take the member that a fallback has found, and byFallbackNumber rows only its new key.
	byFallback
	byFallbackNumber
)

// judge gives the verdicts of one lookup on the picked rows.
type judge struct {
	repair   *Repair
	step     *step
	rules    *repairStep
	number   int
	result   *result
	owners   *dimension.Owners
	keys     *formats.Column // as published; nil if they were not
	causes   []cause
	verdicts []verdict
	// fallbackOwners tells, for each fallback, whose the published keys are in its dimension.
	fallbackOwners []dimension.Owners
}

func (r *Repair) newJudge(i int) (j *judge, err error) {
	s := r.plan.plan.steps[i]
	j = &judge{repair: r, step: s, rules: &r.plan.steps[i], number: i, result: &r.rows.results[i], owners: &r.owners[i], verdicts: r.verdicts[i]}
	r.causes = zeroed(r.causes, len(j.verdicts))
	j.causes = r.causes
	if s.key >= 0 && r.plan.isPublished(s.key) {
		j.keys, err = r.picked.Column(s.key)
	}
	return j, err
}

// weigh finds each row's cause, and a version for the rows that must have one.
func (j *judge) weigh() {
	plan, s := j.repair.plan, j.step
	lacksCode := slices.ContainsFunc(s.inputs, plan.isDropped)
	for row := range formats.Trues(j.sift()) {
		c := j.causeOf(row)
		isForced := c == byOtherMember || c == byNumber
		hasCode := !lacksCode || j.keys != nil && c != byNoMember && !j.owners.Codes()[0].IsNull(row)
		if c != noCause && (!hasCode || plan.isDropped(s.asOf) && !isForced) {
			j.repair.left[row] = true
			continue
		}
		j.causes[row] = c
		if match := j.result.matches[row]; isForced && (match == lookup.NoVersion || match == lookup.Ended) {
			j.result.matches[row] = j.nearestVersion(row)
		}
	}
}

// sift settles the two kinds of row that most files are made of: those that still have their
// member's key, and those whose member was only renumbered. It marks the others.
func (j *judge) sift() (isOpen []bool) {
	r := j.repair
	if j.keys == nil || j.rules.isNew || len(j.step.upstream) > 0 || len(j.step.fallbacks) > 0 {
		return r.markAll(len(j.causes))
	}
	isOpen = r.mayStandIn(j.number, j.keys)
	if r.plan.all {
		siftMatches(isOpen, j.verdicts, j.result.matches, j.owners.Rows, j.owners.Successors)
	}
	return isOpen
}

func siftMatches(isOpen []bool, verdicts []verdict, matches, owners, successors []int32) {
	for row, match := range matches {
		switch {
		case match < 0 || isOpen[row]:
			isOpen[row] = true
		case match == owners[row]:
		case match == successors[row]:
			verdicts[row] = takesKey
		default:
			isOpen[row] = true
		}
	}
}

func (j *judge) causeOf(row int) cause {
	switch {
	case j.rules.isNew || j.keys == nil && j.rules.isEdited || j.readsChangedValue(row):
		return byInput
	case j.keys == nil:
		return noCause
	case j.repair.plan.all:
		return j.causeOfAnyKey(row)
	case !j.repair.isStandIn(j.number, j.keys, row):
		return noCause
	case j.rules.isSpecial(j.keys, row):
		return byNoMember
	}
	return byArrival
}

func (j *judge) readsChangedValue(row int) bool {
	steps := j.repair.plan.plan.steps
	for _, at := range j.step.upstream {
		switch j.repair.verdicts[at][row] {
		case takesAll:
			return true
		case takesKey:
			if j.step.reads(steps[at].key) {
				return true
			}
		}
	}
	return false
}

func (j *judge) causeOfAnyKey(row int) cause {
	d, match := j.step.dim, j.result.matches[row]
	if j.rules.isSpecial(j.keys, row) {
		switch {
		case j.rules.isEdited:
			return byInput
		case !j.keys.IsNull(row) && !j.keys.SameValue(row, d.Schema.Unknown, 0):
			return noCause // it is blank, and stays so
		}
		return byNoMember
	}
	isMoved, hasArrived := j.owners.Moved[row], j.rules.hasArrived(j.keys, row)
	if !isMoved && !hasArrived && match >= 0 && match == j.owners.Rows[row] {
		return noCause
	}
	if match == lookup.Blank || match == lookup.Invalid {
		return j.causeWithoutCode(row)
	}
	isOwner := j.owners.Has(j.result.probe.Key, row)
	switch {
	case isMoved && isOwner && j.isSameVersion(row):
		return byNumber
	case isMoved:
		return byOtherMember
	case hasArrived:
		return byArrival
	case isOwner && match >= 0 && d.Index.HasHistory():
		return j.unlessSameKey(row, byOtherMember)
	case isOwner && j.rules.isEdited && match == lookup.NotFound && d.HadPlaceholder(j.owners.Keys, row):
		return byOtherMember // the new rules may make one member of two that were inferred
	case isOwner:
		return noCause
	case j.rules.isEdited || j.result.probe.IsAliased(d, row):
		return j.unlessSameKey(row, byOtherMember)
	case (match >= 0 || match == lookup.NotFound && j.repair.load.Aliased) && !j.owners.Codes()[0].IsNull(row):
		// The key is not its code's: an alias has been removed, or keys were renumbered before members were remembered.
		return j.unlessSameKey(row, byOtherMember)
	}
	return noCause
}

// isSameVersion reports whether a row's member has no other version for it than the one that its key stood for.
func (j *judge) isSameVersion(row int) bool {
	d, match := j.step.dim, j.result.matches[row]
	return !d.Index.HasHistory() || match == lookup.NotFound || match >= 0 && d.Index.StartOf(match) == j.owners.StartOf(d, row)
}

func (j *judge) unlessSameKey(row int, c cause) cause {
	if match := j.result.matches[row]; match >= 0 && j.keys.SameValue(row, j.step.dim.Index.Surrogate, int(match)) {
		return noCause
	}
	return c
}

// causeWithoutCode is for a real key whose row no longer gives a code. It stays, unless it now means another member.
func (j *judge) causeWithoutCode(row int) cause {
	if j.owners.Moved[row] {
		return byInput
	}
	return noCause
}

// nearestVersion stands in where no version covers a row that must not keep its key.
func (j *judge) nearestVersion(row int) int32 {
	d, probe := j.step.dim, &j.result.probe
	t, isTime := probe.When.At(row)
	if !isTime {
		t = j.owners.StartOf(d, row)
	}
	return d.Index.Nearest(d.Index.MemberOf(probe.Key, row), t)
}

// conclude turns the causes into verdicts, once the policies have been applied.
func (j *judge) conclude() error {
	if len(j.step.fallbacks) > 0 && j.keys != nil {
		if err := j.weighFallbacks(); err != nil {
			return err
		}
	}
	if allAre(j.causes, noCause) {
		return nil
	}
	s, res := j.step, j.result
	var published, given []*formats.Column
	for _, slot := range s.slots() {
		if !j.repair.plan.isPublished(slot) {
			continue
		}
		column, err := j.repair.picked.Column(slot)
		if err != nil {
			return err
		}
		published, given = append(published, column), append(given, &j.repair.rows.given[slot])
	}
	for row, c := range j.causes {
		if c == noCause {
			continue
		}
		match := res.matches[row]
		isAliasedAway := c == byArrival && match == lookup.NotFound && res.probe.IsAliased(s.dim, row)
		if (c == byOtherMember || c == byNumber || isAliasedAway) && match == lookup.NotFound {
			res.actions[row] = infer // whatever the policy: a real key never becomes the unknown one
			j.repair.rows.fillMiss(s, res, row)
		}
		infers := res.actions[row] == infer
		var takes bool
		switch c {
		case byInput:
			takes = j.rules.isNew || infers || differs(published, given, row)
		case byNoMember:
			takes = match >= 0 && differs(published, given, row) || infers && j.repair.plan.all
		case byArrival:
			takes = isAliasedAway || match >= 0 && j.awaitsMember(published, row) && differs(published, given, row)
		case byFallback:
			takes = differs(published, given, row)
		case byFallbackNumber:
			j.verdicts[row] = takesKey
		case byOtherMember, byNumber:
			takes = infers || differs(published[:1], given[:1], row)
		}
		switch {
		case c == byNumber && match >= 0 && s.dim.HadPlaceholder(j.owners.Keys, row) && j.hasPlaceholderValues(published, row):
			j.verdicts[row] = takesAll
		case c == byNumber && takes:
			j.verdicts[row] = takesKey
		case takes:
			j.verdicts[row] = takesAll
		}
	}
	return nil
}

// awaitsMember reports whether a row lacks the key of the member that it now matches, or has
// that key with the taken values of a placeholder. Any other row matched when it was written, and
// keeps the values of that time.
func (j *judge) awaitsMember(published []*formats.Column, row int) bool {
	d := j.step.dim
	// The key of a member that left and came back is a real one, which only --all changes.
	mayChangeKey := j.repair.plan.all || d.IsInferred(j.owners.Keys, row)
	return mayChangeKey && !j.keys.SameValue(row, d.Index.Surrogate, int(j.result.matches[row])) || j.hasPlaceholderValues(published, row)
}

func (j *judge) hasPlaceholderValues(published []*formats.Column, row int) bool {
	published = published[1:]
	for _, t := range j.step.takes {
		if !j.repair.plan.isPublished(t.slot) {
			continue
		}
		if !published[0].IsNull(row) && (t.inferred == nil || !published[0].SameValue(row, j.repair.rows.defaultOf(j.step, t), 0)) {
			return false
		}
		published = published[1:]
	}
	return true
}

// differs compares a row of two lists of columns. Nested values count as the same if both are NULL or neither is.
func differs(these, those []*formats.Column, row int) bool {
	for i, a := range these {
		b := those[i]
		if a.IsNull(row) != b.IsNull(row) || a.Type.Kind != formats.Opaque && !a.SameValue(row, b, row) {
			return true
		}
	}
	return false
}
