package keying

import (
	"bytes"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
)

// RepairCounts says what became of some published rows.
type RepairCounts struct {
	Changed int64
	// Unrepairable rows may need repair, but a column that their lookup reads was dropped.
	Unrepairable int64
	// Underived rows have a value that an expression of `derive` cannot use.
	Underived int64
}

// Repair is the table.Editor that looks up published facts again. It picks the rows whose keys may
// be due for others, and takes them through the steps of a load. After each step, a row either
// takes the result or keeps what it had; verdict.go has those rules.
type Repair struct {
	plan   *RepairPlan
	load   *txlog.Load
	counts *RepairCounts
	// Records, if it is set, numbers the rows for an `audit` that the file lacks. The editors of one file share it.
	Records *RecordNumbers

	split     formats.Split
	size      int
	picked    pickedRows
	rows      Rows
	verdicts  [][]verdict // by step and picked row
	left      []bool      // by picked row: it is unrepairable
	underived int

	owners   []dimension.Owners // by step
	recalled [][]formats.Column // by step, the codes that were put in place of the source's
	later    dimension.Probe
	causes   []cause
	marks    []bool
	flat     formats.Column
	changed  []int32
	repaired []repairedColumn // by slot
}

type repairedColumn struct {
	values    formats.Column
	isChanged bool
}

// NewRepair returns an editor for the facts of one load. It adds to counts as it resolves each split.
func (rp *RepairPlan) NewRepair(load *txlog.Load, counts *RepairCounts) *Repair {
	steps := len(rp.steps)
	return &Repair{
		plan: rp, load: load, counts: counts, picked: pickedRows{published: rp.published, slots: rp.plan.slots},
		verdicts: make([][]verdict, steps), owners: make([]dimension.Owners, steps), recalled: make([][]formats.Column, steps),
		repaired: make([]repairedColumn, len(rp.published)),
	}
}

// Prepare implements table.Editor.
func (r *Repair) Prepare(split formats.Split, rows int) error {
	r.split, r.size = split, rows
	if err := r.pick(); err != nil {
		return err
	}
	n := len(r.picked.rows)
	r.left = zeroed(r.left, n)
	r.rows.derived.Kept = r.plan.keptDerived
	input, err := r.rows.withDerived(r.plan.plan, Input{Split: &r.picked, Rows: n, File: r.load.Input.Name, Load: r.load})
	if err != nil {
		return err
	}
	r.underived = r.rows.derived.Forgive() // a published row stays
	r.rows.start(r.plan.plan, input)
	r.rows.loadTime = r.load.Time.UnixMicro()
	for i := range r.plan.steps {
		r.verdicts[i] = zeroed(r.verdicts[i], n)
		if n == 0 {
			continue
		}
		if err := r.runStep(i); err != nil {
			return err
		}
	}
	return nil
}

// WillChange reports whether the prepared split has a row to repair, and counts those that cannot be.
func (r *Repair) WillChange() (changes bool, unrepairable int64) {
	changes = slices.ContainsFunc(r.verdicts, func(rows []verdict) bool { return !allAre(rows, keeps) })
	return changes, countTrue(r.left)
}

func countTrue(flags []bool) int64 { return int64(bytes.Count(formats.AsBytes(flags), []byte{1})) }

func (r *Repair) runStep(i int) error {
	j, err := r.newJudge(i)
	if err != nil {
		return err
	}
	query, err := r.rows.query(j.step, j.result.source)
	if err != nil {
		return err
	}
	if j.keys != nil {
		r.owners[i].Find(j.step.dim, j.keys)
		r.recallCodes(i, &query)
	}
	r.match(i, query)
	j.weigh()
	if err := r.rows.apply(i); err != nil {
		return err
	}
	for _, t := range j.step.takes {
		r.rows.given[t.slot].MarkNestedNulls()
	}
	if err := j.conclude(); err != nil {
		return err
	}
	r.fillNewColumns(i)
	j.fillNewFromFallbacks()
	return r.keepOthers(i)
}

// recallCodes looks up the remembered owner of a key where the row's own code cannot serve: it was
// dropped, or has been corrected and may now be another member's, or a fallback found the member.
func (r *Repair) recallCodes(i int, query *dimension.Query) {
	s, owners := r.plan.plan.steps[i], &r.owners[i]
	if slices.ContainsFunc(s.inputs, r.plan.isDropped) {
		copy(query.Key, owners.Codes())
		return
	}
	if !s.dim.HasCorrections() && len(s.fallbacks) == 0 {
		return
	}
	r.later.Cast(s.dim, *query)
	var rows []int
	for row := range r.picked.rows {
		isKnown := !r.plan.steps[i].isSpecial(owners.Keys, row) && !owners.Codes()[0].IsNull(row)
		if isKnown && (s.dim.WasCorrected(r.later.Given, row) || r.followsOwner(i, row)) && !s.dim.IsAliased(r.later.Given, row) {
			rows = append(rows, row)
		}
	}
	if len(rows) == 0 {
		return
	}
	r.recalled[i] = formats.Resize(r.recalled[i], len(s.inputs))
	for part, owner := range owners.Codes() {
		codes := &r.recalled[i][part]
		codes.Reset(owner.Type)
		codes.Append(r.later.Given[part])
		for _, row := range rows {
			codes.Set(row, owner, row)
		}
		query.Key[part] = codes
	}
}

// match looks up `as_of: now` at the time of the load, and failing that now: a member that has arrived since may start later.
func (r *Repair) match(i int, query dimension.Query) {
	s := r.plan.plan.steps[i]
	atLoad := query
	atLoad.Now = r.rows.loadTime
	r.rows.match(i, atLoad)
	if !s.isAtBatchTime() {
		return
	}
	matches, keys := r.rows.results[i].matches, r.owners[i].Keys
	for row, match := range r.later.Match(s.dim, query) {
		if matches[row] < 0 && match >= 0 && (keys == nil || !r.plan.all || r.isStandIn(i, keys, row)) {
			matches[row] = match
		}
	}
}

// fillNewColumns takes the columns that are new to a lookup from the row of each published key, so
// that they tell of the same version.
func (r *Repair) fillNewColumns(i int) {
	s, owners := r.plan.plan.steps[i], &r.owners[i]
	if owners.Keys == nil {
		return
	}
	matches := r.rows.results[i].matches
	for _, t := range s.takes {
		if r.plan.isPublished(t.slot) {
			continue
		}
		given, own := &r.rows.given[t.slot], &formats.Column{}
		var rows []int32
		for row, at := range owners.Rows {
			if at >= 0 && at != matches[row] && r.verdicts[i][row] == keeps && !r.plan.steps[i].isSpecial(owners.Keys, row) {
				rows = append(rows, int32(row))
			}
		}
		if len(rows) > 0 {
			own.Gather(t.values, owners.Rows)
			patched := &formats.Column{}
			patch(patched, given, own, formats.Sequence(nil, given.Len), rows)
			*given = *patched
		}
	}
}

// keepOthers undoes a step for the rows that do not take its result, so that later steps read what
// was published, and no key is issued for them.
func (r *Repair) keepOthers(i int) error {
	s, res := r.plan.plan.steps[i], &r.rows.results[i]
	res.missed = slices.DeleteFunc(res.missed, func(row int32) bool { return r.verdicts[i][row] == keeps })
	for _, slot := range r.plan.steps[i].readLater {
		if !r.plan.isPublished(slot) {
			continue
		}
		published, err := r.picked.Column(slot)
		if err != nil {
			return err
		}
		for row, v := range r.verdicts[i] {
			if !v.takes(s, slot) {
				r.rows.given[slot].Set(row, published, row)
			}
		}
	}
	return nil
}

// Resolve implements table.Editor. It issues the keys that the repaired rows need.
func (r *Repair) Resolve() (table.Rows, int, error) {
	for slot := range r.repaired {
		r.repaired[slot].isChanged = false
	}
	r.fillNewAudit()
	changes, unrepairable := r.WillChange()
	r.counts.Unrepairable += unrepairable
	r.counts.Underived += int64(r.underived)
	if !changes {
		return r, r.size, nil
	}
	r.rows.decide()
	r.rows.count()
	if _, err := r.rows.Resolve(1, nil); err != nil {
		return nil, 0, err
	}
	r.marks = zeroed(r.marks, len(r.picked.rows))
	for i, s := range r.plan.plan.steps {
		for _, slot := range s.slots() {
			if err := r.writeBack(i, slot, r.marks); err != nil {
				return nil, 0, err
			}
		}
	}
	r.counts.Changed += countTrue(r.marks)
	return r, r.size, nil
}
