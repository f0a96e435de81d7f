package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats/delta"
)

// group is some files of a Delta table, with the loads and unread files that have the same rows.
// The log says which files took the place of which, but not where each row went.
type group struct {
	files  map[string]delta.FileID // live, by path
	loads  []*txlog.Load           // withdrawn ones too, whose rows are passed over
	unread []unreadFile
	// isPurged says that the table has deleted some of those rows.
	isPurged   bool
	mergedInto *group
}

// unreadFile is a file that was added to the table, with its place in the order of those.
type unreadFile struct {
	add     *delta.Add // nil for a file that is known only by its ID, and has since been removed
	order   int
	reloads []string // in a full refresh: see Input
}

func hasRows(load *txlog.Load) bool { return !load.Withdrawn && load.Counts.Read > 0 }

func (g *group) paths() []string { return slices.Sorted(maps.Keys(g.files)) }

func (g *group) size() int { return len(g.files) + len(g.loads) + len(g.unread) }

// change is why the table no longer has the rows of some loads as they were read.
type change struct {
	cause string // a clause
	loads []*txlog.Load
}

// trace follows the rows of a table through its commits, each taken as edits. It reads no file.
type trace struct {
	// keepsDeleted passes over deletions. Otherwise they are changes.
	keepsDeleted bool

	groups map[*group]bool
	holder map[string]*group // by the decoded path of a live file
	// retired has, by decoded path, the groups of files that the table has removed and could add again.
	retired map[string]*group
	added   int
	// actions has those that added the files, where they are known. Holdings keep only IDs.
	actions map[delta.FileID]*delta.Add

	changes []change
	purges  []string // the causes of the deletions of loaded rows that were passed over
}

func newTrace(keepsDeleted bool, latest []*delta.Add) *trace {
	t := &trace{keepsDeleted: keepsDeleted, groups: map[*group]bool{}, holder: map[string]*group{}, retired: map[string]*group{}, actions: map[delta.FileID]*delta.Add{}}
	for _, add := range latest {
		t.actions[add.ID()] = add
	}
	return t
}

func (t *trace) newGroup() *group {
	g := &group{files: map[string]delta.FileID{}}
	t.groups[g] = true
	return g
}

func (t *trace) put(g *group, add *delta.Add) {
	id := add.ID()
	t.actions[id] = cmp.Or(t.actions[id], add)
	t.hold(g, id)
}

func (t *trace) hold(g *group, id delta.FileID) { g.files[id.Path], t.holder[id.Path] = id, g }

// addNew takes in a file whose rows no load has.
func (t *trace) addNew(add *delta.Add) {
	id := add.ID()
	t.actions[id] = cmp.Or(t.actions[id], add)
	t.addUnread(id)
}

func (t *trace) addUnread(id delta.FileID) {
	g := t.newGroup()
	t.hold(g, id)
	t.added++
	g.unread = []unreadFile{{add: t.actions[id], order: t.added}}
}

// has reports whether a logical file is live.
func (t *trace) has(id delta.FileID) bool {
	g := t.holder[id.Path]
	return g != nil && g.files[id.Path] == id
}

// take removes live files, and returns their groups.
func (t *trace) take(paths []string) (groups []*group) {
	seen := map[*group]bool{}
	for _, path := range paths {
		g := t.holder[path]
		delete(g.files, path)
		delete(t.holder, path)
		if !seen[g] {
			seen[g] = true
			groups = append(groups, g)
		}
	}
	return groups
}

// merge joins groups into the largest, so that a table which is compacted daily costs no more each day.
func (t *trace) merge(groups []*group) *group {
	whole := slices.MaxFunc(groups, func(a, b *group) int { return cmp.Compare(a.size(), b.size()) })
	for _, part := range groups {
		if part == whole {
			continue
		}
		for _, id := range part.files {
			t.hold(whole, id)
		}
		whole.loads, whole.unread = append(whole.loads, part.loads...), append(whole.unread, part.unread...)
		whole.isPurged = whole.isPurged || part.isPurged
		part.mergedInto = whole
		delete(t.groups, part)
	}
	return whole
}

// dissolve gives up a group's loads, and takes its files for new.
func (t *trace) dissolve(g *group, cause string) {
	if !t.groups[g] {
		return
	}
	delete(t.groups, g)
	if len(g.loads) > 0 {
		t.changes = append(t.changes, change{cause, g.loads})
	}
	for _, path := range g.paths() {
		t.addUnread(g.files[path])
	}
}

// ordered returns the groups by their first load, and then those without loads by their first file.
func (t *trace) ordered() []*group {
	for g := range t.groups {
		slices.SortFunc(g.loads, func(a, b *txlog.Load) int { return strings.Compare(a.ID, b.ID) })
		slices.SortFunc(g.unread, func(a, b unreadFile) int { return cmp.Compare(a.order, b.order) })
	}
	return slices.SortedFunc(maps.Keys(t.groups), func(a, b *group) int {
		switch {
		case len(a.loads) > 0 && len(b.loads) > 0:
			return strings.Compare(a.loads[0].ID, b.loads[0].ID)
		case len(a.loads) > 0 || len(b.loads) > 0:
			return cmp.Compare(len(b.loads), len(a.loads))
		}
		return cmp.Compare(a.unread[0].order, b.unread[0].order)
	})
}
