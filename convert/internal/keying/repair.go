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

// pick lists the rows to look up: all, or those with a key that only stands in for a member.
func (r *Repair) pick() error {
	r.picked.reset(r.split, r.size)
	if r.plan.all {
		r.picked.rows = formats.Sequence(r.picked.rows, r.size)
		return nil
	}
	for i, s := range r.plan.plan.steps {
		if s.key < 0 || !r.plan.mayHaveUnknown(r.load, i) && !r.plan.mayHaveArrived(r.load, i) {
			continue
		}
		keys, err := r.split.Column(r.plan.published[s.key])
		if err != nil {
			return err
		}
		for row := range formats.Trues(r.mayStandIn(i, keys)) {
			if r.isStandIn(i, keys, row) {
				r.picked.rows = append(r.picked.rows, int32(row))
			}
		}
	}
	slices.Sort(r.picked.rows)
	r.picked.rows = slices.Compact(r.picked.rows)
	return nil
}

// mayStandIn marks every key that is special or stands in, and few others. The marks are valid until the next call.
func (r *Repair) mayStandIn(i int, keys *formats.Column) []bool {
	s, rules := r.plan.plan.steps[i], &r.plan.steps[i]
	if keys.Type.InBytes() || keys.Len == 0 || len(s.fallbacks) > 0 {
		return r.markAll(keys.Len)
	}
	r.marks = zeroed(r.marks, keys.Len)
	copy(r.marks, keys.Nulls)
	values := keys
	if keys.Dict != nil {
		values = keys.Dict
	}
	lowest, highest := formats.IntRange(values.Ints)
	mark := func(from, to int64) {
		if from <= highest && lowest <= to {
			markWithin(r.marks, keys.Flat(&r.flat).Ints, from, to)
		}
	}
	if len(rules.arrived) > 0 {
		mark(rules.lowest, rules.highest)
	}
	for _, special := range append(slices.Clone(rules.oldSpecials), s.dim.Schema.Unknown) {
		mark(special.Int(0), special.Int(0))
	}
	return r.marks
}

func markWithin(marks []bool, values []int64, from, to int64) {
	for row, value := range values[:len(marks)] {
		if uint64(value-from) <= uint64(to-from) {
			marks[row] = true
		}
	}
}

func (r *Repair) markAll(n int) []bool {
	r.marks = formats.Resize(r.marks, n)
	for row := range r.marks {
		r.marks[row] = true
	}
	return r.marks
}

// isStandIn reports whether a published key is the unknown one, or that of a member which has since arrived.
func (r *Repair) isStandIn(i int, keys *formats.Column, row int) bool {
	if keys.IsNull(row) {
		return false
	}
	s := r.plan.plan.steps[i]
	if len(s.fallbacks) > 0 && r.plan.steps[i].mayBeFound(s, keys, row) {
		return true
	}
	return r.plan.steps[i].hasArrived(keys, row) || keys.SameValue(row, s.dim.Schema.Unknown, 0) && r.plan.mayHaveUnknown(r.load, i)
}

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

// writeBack makes a copy of a published column with the results that rows take, unless none differs.
func (r *Repair) writeBack(i, slot int, isChanged []bool) error {
	s, given := r.plan.plan.steps[i], &r.rows.given[slot]
	if !r.plan.isPublished(slot) {
		for at, v := range r.verdicts[i] {
			isChanged[at] = isChanged[at] || v != keeps
		}
		return nil
	}
	if allAre(r.verdicts[i], keeps) {
		return nil
	}
	whole, err := r.split.Column(r.plan.published[slot])
	if err != nil {
		return err
	}
	repaired := &r.repaired[slot]
	if slot == s.key && !whole.Type.InBytes() && !formats.AnyTrue(whole.Nulls) && !formats.AnyTrue(given.Nulls) {
		repaired.values.Reset(whole.Type)
		repaired.values.Append(whole.Flat(&r.flat))
		repaired.isChanged = patchKeys(repaired.values.Ints, given.Ints, r.picked.rows, r.verdicts[i], isChanged)
		return nil
	}
	r.changed = r.changed[:0]
	for at, row := range r.picked.rows {
		if r.verdicts[i][at].takes(s, slot) && (given.Type.Kind == formats.Opaque || !whole.SameValue(int(row), given, at)) {
			r.changed = append(r.changed, int32(at))
			isChanged[at] = true
		}
	}
	if len(r.changed) > 0 {
		repaired.isChanged = true
		patch(&repaired.values, whole, given, r.picked.rows, r.changed)
	}
	return nil
}

// patchKeys is the rest of writeBack for integer keys without NULLs. It reports whether any has changed.
func patchKeys(keys, given []int64, rows []int32, verdicts []verdict, isChanged []bool) (isAnyChanged bool) {
	for at, row := range rows {
		if verdicts[at] != keeps && keys[row] != given[at] {
			keys[row], isChanged[at], isAnyChanged = given[at], true, true
		}
	}
	return isAnyChanged
}

// patch makes dst a copy of whole in which row rows[at] has the value given[at], for each at in changed.
func patch(dst, whole, given *formats.Column, rows, changed []int32) {
	dst.Reset(whole.Type)
	if whole.Type.Kind != formats.Opaque {
		dst.Append(whole)
		for _, at := range changed {
			dst.Set(int(rows[at]), given, int(at))
		}
		return
	}
	// Nested values cannot be overwritten, only gathered.
	both, order := &formats.Column{Type: whole.Type}, formats.Sequence(nil, whole.Len)
	both.Append(whole)
	both.Append(given)
	for _, at := range changed {
		order[rows[at]] = int32(whole.Len) + at
	}
	dst.AppendRows(both, order)
}

// Column implements table.Rows.
func (r *Repair) Column(i int) (*formats.Column, error) {
	slot := r.plan.plan.outputs[i]
	switch {
	case !r.plan.isPublished(slot):
		return r.rows.column(slot) // only a repair of all rows has new columns
	case r.repaired[slot].isChanged:
		return &r.repaired[slot].values, nil
	}
	return r.split.Column(r.plan.published[slot])
}

// Stored implements table.Rows.
func (r *Repair) Stored(i int) formats.Stored {
	slot := r.plan.plan.outputs[i]
	if !r.plan.isPublished(slot) || r.repaired[slot].isChanged {
		return nil
	}
	return r.split.Stored(r.plan.published[slot])
}
