package status

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/factkey/factkey/convert/internal/txlog"
)

// mostNamed is how many files one list names, however many it counts.
const mostNamed = 20

// Action is what a batch did with the rows of some input files.
type Action string

// The actions, in the order that a batch lists them.
const (
	Loaded    Action = "loaded"
	Retried   Action = "retried"   // rows that had been set aside
	Withdrawn Action = "withdrawn" // by withdraw or restore, or because the file was replaced
	Restored  Action = "restored"
	Rekeyed   Action = "rekeyed"
)

// Change is one thing that a batch did to one fact.
type Change struct {
	Action Action `json:"action"`
	Fact   string `json:"fact"`
	FileList
}

// FileList counts some input files and their rows, and names up to 20 of the files.
type FileList struct {
	Files int `json:"files"`
	Rows
	// Named starts with the files that have the most held and rejected rows.
	Named []InputFile `json:"named"`
}

// InputFile is one load of a file. `factkey withdraw` takes its name and batch.
type InputFile struct {
	Name  string `json:"name"`
	Batch int    `json:"batch"` // that first read it
	Rows
}

// Rows counts the rows that a change or a list is about. They are zero for Rekeyed, which no record counts.
type Rows struct {
	Written  int64 `json:"written"`
	Held     int64 `json:"held"`
	Rejected int64 `json:"rejected"`
}

func (r *Rows) add(other Rows) {
	r.Written += other.Written
	r.Held += other.Held
	r.Rejected += other.Rejected
}

func rowsOf(load *txlog.Load) Rows {
	return Rows{Written: load.Counts.Written, Held: load.Counts.Held, Rejected: load.Counts.Rejected}
}

// fileTally sums rows by the load that first read them.
type fileTally map[string]InputFile

func (t fileTally) add(load *txlog.Load, rows Rows) {
	file := t[load.First()]
	file.Name, file.Batch = load.Name(), load.FirstBatch()
	file.add(rows)
	t[load.First()] = file
}

func (t fileTally) list() FileList {
	list := FileList{Files: len(t)}
	files := make([]InputFile, 0, len(t))
	for _, id := range slices.Sorted(maps.Keys(t)) {
		files = append(files, t[id])
		list.add(t[id].Rows)
	}
	slices.SortStableFunc(files, func(a, b InputFile) int {
		return cmp.Or(cmp.Compare(b.Held+b.Rejected, a.Held+a.Rejected), cmp.Compare(b.Batch, a.Batch))
	})
	list.Named = slices.Clone(files[:min(len(files), mostNamed)])
	return list
}

// changesOf compares the loads of a record with those before it.
func changesOf(before *txlog.State, record *txlog.Record) []Change {
	type subject struct {
		action Action
		fact   string
	}
	tallies := map[subject]fileTally{}
	note := func(action Action, load *txlog.Load, rows Rows) {
		s := subject{action, load.Fact}
		if tallies[s] == nil {
			tallies[s] = fileTally{}
		}
		tallies[s].add(load, rows)
	}
	// Rows that were set aside may have been retried since, so only the published ones are counted again.
	published := func(load *txlog.Load) Rows { return Rows{Written: load.Counts.Written} }
	for _, load := range record.Loads {
		earlier := before.Loads[load.ID]
		switch {
		case load.Withdrawn:
		case load.Batch == record.Batch && load.RetryOf == "":
			note(Loaded, load, rowsOf(load))
		case load.Batch == record.Batch:
			note(Retried, load, rowsOf(load))
		case earlier == nil || earlier.Withdrawn || record.Kind == txlog.KindRestore && earlier.Rekeyed != load.Rekeyed:
			note(Restored, load, published(load))
		case load.Rekeyed == record.Batch:
			note(Rekeyed, load, Rows{})
		}
	}
	for _, load := range withdrawnBy(before, record) {
		note(Withdrawn, load, published(load))
	}
	changes := []Change{}
	for s, tally := range tallies {
		changes = append(changes, Change{Action: s.action, Fact: s.fact, FileList: tally.list()})
	}
	order := []Action{Loaded, Retried, Withdrawn, Restored, Rekeyed}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(slices.Index(order, a.Action)-slices.Index(order, b.Action), cmp.Compare(a.Fact, b.Fact))
	})
	return changes
}

// withdrawnBy returns the loads whose rows a batch took away, but not those that a full refresh only did again.
func withdrawnBy(before *txlog.State, record *txlog.Record) (loads []*txlog.Load) {
	type content struct{ fact, hash string }
	reloaded := map[content]bool{}
	gone := slices.Clone(record.Forgotten)
	for _, load := range record.Loads {
		if load.Withdrawn {
			gone = append(gone, load.Ref())
		} else if record.Kind == txlog.KindRefresh {
			reloaded[content{load.Fact, load.Input.Hash}] = true
		}
	}
	for _, ref := range gone {
		load := before.Loads[ref.ID]
		if load == nil || load.Withdrawn {
			continue
		}
		origin := cmp.Or(before.Loads[load.First()], load)
		if !reloaded[content{cmp.Or(record.Renamed.Facts[load.Fact], load.Fact), origin.Input.Hash}] {
			loads = append(loads, load)
		}
	}
	return loads
}

// setAside lists the files of a fact that now have held or rejected rows.
func setAside(state *txlog.State, fact string) FileList {
	tally := fileTally{}
	count := func(area txlog.Area, rows func(n int64) Rows) {
		for _, part := range state.PartsIn(area, fact) {
			if load := state.Loads[part.Load()]; load != nil && part.Rows > 0 {
				tally.add(load, rows(part.Rows))
			}
		}
	}
	count(txlog.Held, func(n int64) Rows { return Rows{Held: n} })
	count(txlog.Rejected, func(n int64) Rows { return Rows{Rejected: n} })
	return tally.list()
}

// stillWithdrawn lists the files of a fact whose latest load is withdrawn.
func stillWithdrawn(state *txlog.State, fact string) FileList {
	loads, latest := state.AllLoadsOf(fact), map[string]string{}
	for _, load := range loads {
		if load.RetryOf == "" {
			latest[load.Name()] = load.ID
		}
	}
	superseded := readAgain(loads)
	tally := fileTally{}
	for _, load := range loads {
		if load.Withdrawn && latest[load.Name()] == load.First() && !superseded[load.First()] {
			tally.add(load, Rows{Written: load.Counts.Written})
		}
	}
	return tally.list()
}

// readAgain marks the loads of another job's files whose rows a later batch has read too. That job renames what it rewrites.
func readAgain(loads []*txlog.Load) map[string]bool {
	type origin struct{ folder, load, stamp string }
	origins, lastRead := map[*txlog.Load][]origin{}, map[origin]int{}
	for _, load := range loads {
		if load.Upstream == nil {
			continue
		}
		for _, segment := range load.Upstream.Segments {
			o := origin{path.Dir(load.Name()), segment.Load, segment.Stamp}
			origins[load] = append(origins[load], o)
			lastRead[o] = max(lastRead[o], load.Batch)
		}
	}
	marks := map[string]bool{}
	for load, read := range origins {
		marks[load.ID] = !slices.ContainsFunc(read, func(o origin) bool { return lastRead[o] == load.Batch })
	}
	return marks
}
