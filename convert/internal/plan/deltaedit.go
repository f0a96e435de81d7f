package plan

import (
	"fmt"
	"maps"
	"slices"

	"github.com/factkey/factkey/formats/delta"
)

// edit is the files that one commit removes and adds, for one purpose.
type edit struct {
	removed []string // the decoded paths of live files
	added   []*delta.Add
	// partitions spells the partition values of each removed file, where the log gives them.
	partitions map[string]string
}

func partitionOf(values delta.Map) string { return fmt.Sprintf("%q", map[string]string(values)) }

// byPartition splits an edit whose rows all stay in their partitions. It stays whole if its actions do not bear that out.
func (e edit) byPartition() []edit {
	var parts []edit
	places := map[string]int{}
	for _, path := range e.removed {
		partition, isGiven := e.partitions[path]
		if !isGiven {
			return []edit{e}
		}
		if _, isKnown := places[partition]; !isKnown {
			places[partition] = len(parts)
			parts = append(parts, edit{})
		}
		parts[places[partition]].removed = append(parts[places[partition]].removed, path)
	}
	for _, add := range e.added {
		at, isKnown := places[partitionOf(add.PartitionValues)]
		if !isKnown {
			return []edit{e}
		}
		parts[at].added = append(parts[at].added, add)
	}
	return parts
}

// apply follows one commit.
func (t *trace) apply(commit delta.Commit) {
	partitions := map[string]string{}
	moves, data := edit{partitions: partitions}, edit{partitions: partitions}
	editFor := map[bool]*edit{false: &moves, true: &data} // by dataChange
	isRemoved, isAdded := map[string]bool{}, map[string]bool{}
	remove := func(path string, dataChange bool) {
		if !isRemoved[path] {
			isRemoved[path] = true
			editFor[dataChange].removed = append(editFor[dataChange].removed, path)
		}
	}
	for _, action := range commit.Actions {
		if r := action.Remove; r != nil && t.has(r.ID()) {
			remove(r.ID().Path, r.DataChange)
			if r.PartitionValues != nil {
				partitions[r.ID().Path] = partitionOf(r.PartitionValues)
			}
		}
	}
	for _, action := range commit.Actions {
		add := action.Add
		if add == nil {
			continue
		}
		id := add.ID()
		switch {
		case isAdded[id.Path]:
			continue
		case t.has(id) && !isRemoved[id.Path]:
			continue // it only has new statistics
		case t.holder[id.Path] != nil:
			remove(id.Path, add.DataChange)
		}
		isAdded[id.Path] = true
		editFor[add.DataChange].added = append(editFor[add.DataChange].added, add)
	}
	if len(moves.removed) > 0 && len(moves.added) > 0 && !sharePath(moves, data) {
		for _, part := range moves.byPartition() {
			t.rearrange(part, false)
		}
	} else {
		// Rows cannot move from nowhere or to nowhere, whatever the actions claim.
		data.removed, data.added = append(data.removed, moves.removed...), append(data.added, moves.added...)
	}
	t.changeData(commit, data)
}

// sharePath reports whether one edit adds a file that another removes.
func sharePath(adds, removes edit) bool {
	isRemoved := setOf(removes.removed)
	return slices.ContainsFunc(adds.added, func(add *delta.Add) bool { return isRemoved[add.ID().Path] })
}

// rearrange moves rows to other files, and with isPurge loses some on the way.
func (t *trace) rearrange(e edit, isPurge bool) {
	g := t.merge(t.take(e.removed))
	for _, add := range e.added {
		t.put(g, add)
	}
	for _, path := range e.removed {
		t.retired[path] = g
	}
	g.isPurged = g.isPurged || isPurge
	if len(g.loads) == 0 && !g.isPurged {
		t.dissolve(g, "") // the newer files serve as well, and outlast a VACUUM
	}
}

func (t *trace) changeData(commit delta.Commit, e edit) {
	info := infoOf(commit)
	cause := fmt.Sprintf("version %d of the table", commit.Version)
	if info.Operation != "" {
		cause += " (" + info.Operation + ")"
	}
	switch {
	case isRestore(info):
		t.goBack(e, cause+" went back to an earlier state of rows")
	case len(e.removed) > 0 && (onlyDeletes(info) || e.onlyMarksRows()):
		t.delete(e, cause+" deleted rows")
	default:
		t.update(e, cause+" updated or overwrote rows")
	}
}

// onlyMarksRows reports whether every file that is added is a removed one with a deletion vector.
func (e edit) onlyMarksRows() bool {
	isRemoved := setOf(e.removed)
	return !slices.ContainsFunc(e.added, func(add *delta.Add) bool { return add.DeletionVector == nil || !isRemoved[add.ID().Path] })
}

// delete follows an edit whose added files hold what is left of the removed ones.
func (t *trace) delete(e edit, cause string) {
	if !t.keepsDeleted {
		t.update(e, cause)
		return
	}
	if slices.ContainsFunc(e.removed, func(path string) bool { return slices.ContainsFunc(t.holder[path].loads, hasRows) }) {
		t.purges = append(t.purges, cause)
	}
	if !e.onlyMarksRows() {
		for _, part := range e.byPartition() {
			t.rearrange(part, true)
		}
		return
	}
	// No row has changed its file, so the groups can stay apart.
	marked := map[string]*delta.Add{}
	for _, add := range e.added {
		marked[add.ID().Path] = add
	}
	for _, path := range e.removed {
		g := t.take([]string{path})[0]
		g.isPurged, t.retired[path] = true, g
		if add := marked[path]; add != nil {
			t.put(g, add)
		}
	}
}

// update follows an edit whose added files may hold any rows. One that removes nothing is an append.
func (t *trace) update(e edit, cause string) {
	touched := t.take(e.removed)
	for _, add := range e.added {
		g := t.retired[add.ID().Path]
		for g != nil && g.mergedInto != nil {
			g = g.mergedInto
		}
		if g != nil && g.isPurged {
			touched = append(touched, g)
		}
	}
	for _, g := range touched {
		t.dissolve(g, cause)
	}
	for _, add := range e.added {
		t.addNew(add)
	}
}

// goBack follows an edit that returns to an earlier version. The rows that come back may be those that the output kept.
func (t *trace) goBack(e edit, cause string) {
	if len(e.added) == 0 {
		t.delete(e, cause)
		return
	}
	for _, g := range t.ordered() {
		if g.isPurged {
			t.dissolve(g, cause)
		}
	}
	t.update(e, cause)
}

// editTo returns the difference between the live files and others.
func (t *trace) editTo(files []*delta.Add) (e edit) {
	stays := map[string]bool{}
	for _, add := range files {
		if id := add.ID(); t.has(id) {
			stays[id.Path] = true
		} else {
			e.added = append(e.added, add)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.holder)) {
		if !stays[path] {
			e.removed = append(e.removed, path)
		}
	}
	return e
}

// jump goes to other files when no commits tell the way.
func (t *trace) jump(files []*delta.Add, cause string) {
	if e := t.editTo(files); len(e.removed) > 0 && e.onlyMarksRows() {
		t.delete(e, cause)
	} else {
		t.update(e, cause)
	}
}
