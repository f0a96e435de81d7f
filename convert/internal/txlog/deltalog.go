package txlog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/flow"
)

// Under `table_format: delta` the records still decide what the output is. Each says what its
// batch commits to the tables' logs, so that publishing it depends on nothing else.

const (
	// commitsPerCheckpoint leaves room for one that is missed because another writer took its version.
	commitsPerCheckpoint = 50
	// leastRetention is Delta's own default, in days, for how long VACUUM spares removed files.
	leastRetention = 7
)

// DeltaLog is a table's log as factkey's latest commit to it left it.
type DeltaLog struct {
	Batch int `json:"batch"`
	// Version is the one that the commit was to have. Another writer may have taken it meanwhile.
	Version int64 `json:"version"`
	// Schema is a digest of the columns and partitions, and Retention the days for which VACUUM was told to wait.
	Schema    string `json:"schema"`
	Retention int    `json:"retention"`
}

// DeltaCommit is what a batch does to one table's log.
type DeltaCommit struct {
	After DeltaLog `json:"after"`
	// Follows is the batch of the commit before it, or 0 in a new log.
	Follows int `json:"follows,omitempty"`
	// Add and Remove give the sizes of files by path. One that is in both has only changed its size.
	Add    map[string]int64 `json:"add,omitempty"`
	Remove map[string]int64 `json:"remove,omitempty"`

	SetsSchema    bool `json:"sets_schema,omitempty"`
	SetsRetention bool `json:"sets_retention,omitempty"`
	// Rearranges says that the table keeps its rows.
	Rearranges  bool `json:"rearranges,omitempty"`
	Checkpoints bool `json:"checkpoints,omitempty"`
}

func (s *State) applyLogs(record *Record) {
	for folder, commit := range record.Logs {
		if commit == nil || commit.Follows == 0 {
			delete(s.Logs, folder)
			maps.DeleteFunc(s.Listed, func(path string, _ int64) bool { return Area(folder).Holds(path) })
		}
		if commit == nil {
			continue
		}
		s.Logs[folder] = commit.After
		for path := range commit.Remove {
			delete(s.Listed, path)
		}
		maps.Copy(s.Listed, commit.Add)
	}
}

// HasLog reports whether a path lies in a Delta table, where removed files stay in place.
func (s *State) HasLog(path string) bool {
	_, found := s.Logs[TableOf(path)]
	return found
}

// sizesByTable holds the sizes of files by path, for each table's folder.
type sizesByTable map[string]map[string]int64

func (s sizesByTable) add(path string, size int64) {
	folder := TableOf(path)
	if s[folder] == nil {
		s[folder] = map[string]int64{}
	}
	s[folder][path] = size
}

func (s *State) listedByTable() sizesByTable {
	listed := sizesByTable{}
	for path, size := range s.Listed {
		listed.add(path, size)
	}
	return listed
}

// LogsAreDue reports whether the logs need a batch though no row does: `table_format` has changed,
// a log is gone, or files were moved away or put back.
func (s *Snapshot) LogsAreDue(ctx context.Context, j *job.Job) (bool, error) {
	s = s.Committed()
	commits, err := s.planLogs(ctx, j, &Record{Header: Header{Batch: s.State.Batch + 1}}, s.State)
	return len(commits) > 0, err
}

// planLogs returns the commits that take the logs to the state after a record. A nil one deletes its log.
func (s *Snapshot) planLogs(ctx context.Context, j *job.Job, r *Record, after *State) (map[string]*DeltaCommit, error) {
	// Only a dry run builds on a batch that is still being published.
	if j.TableFormat != job.DeltaTables && len(s.State.Logs) == 0 || s.pending != nil {
		return nil, nil
	}
	inventory, err := s.checkedInventory(ctx, j)
	if err != nil {
		return nil, err
	}
	p := logPlanner{base: s, job: j, record: r, after: after, inventory: inventory, listed: s.State.listedByTable(), wanted: sizesByTable{}, isAdded: map[string]bool{}}
	for _, file := range r.Added {
		p.isAdded[file.Path] = true
	}
	for path, file := range after.Files {
		size, isPresent := inventory.sizes[path]
		if p.isAdded[path] {
			size, isPresent = file.Size, true
		}
		// A reader fails on a file that the log lists and the folder lacks.
		if isPresent && IsPublished(path) && !file.Outdated && j.TableFormat == job.DeltaTables {
			p.wanted.add(path, size)
		}
	}
	folders := slices.Concat(slices.Collect(maps.Keys(s.State.Logs)), slices.Collect(maps.Keys(p.wanted)))
	slices.Sort(folders)
	folders = slices.Compact(folders)
	planned, isChanged := make([]*DeltaCommit, len(folders)), make([]bool, len(folders))
	err = flow.Each(ctx, storeCalls, len(folders), func(i int) (err error) {
		planned[i], isChanged[i], err = p.plan(ctx, folders[i])
		return err
	})
	commits := map[string]*DeltaCommit{}
	for i, folder := range folders {
		if isChanged[i] {
			commits[folder] = planned[i]
		}
	}
	return commits, err
}

type logPlanner struct {
	base           *Snapshot
	job            *job.Job
	record         *Record
	after          *State
	inventory      *Inventory
	listed, wanted sizesByTable
	isAdded        map[string]bool
}

func (p *logPlanner) plan(ctx context.Context, folder string) (_ *DeltaCommit, isChanged bool, err error) {
	earlier, listed, wanted := p.base.State.Logs[folder], p.listed[folder], p.wanted[folder]
	if p.job.TableFormat != job.DeltaTables {
		_, err := p.base.checkLog(ctx, folder, listed)
		return nil, true, err
	}
	schema, err := p.after.schemaOf(p.job, folder)
	if err != nil {
		return nil, false, err
	}
	digest := cmp.Or(schema.digest(), earlier.Schema)
	if p.inventory.hasLog[folder] && digest == earlier.Schema && maps.Equal(listed, wanted) {
		return nil, false, nil
	}
	// The log is read again, since converting may have taken long.
	head, err := p.base.checkLog(ctx, folder, listed)
	if err != nil {
		return nil, false, err
	}
	if head.version < 0 {
		if len(wanted) == 0 {
			return nil, true, nil
		}
		earlier, listed = DeltaLog{}, nil
	}
	c := &DeltaCommit{
		After:   DeltaLog{Batch: p.record.Batch, Version: head.version + 1, Schema: digest, Retention: max(*p.job.KeepDays, leastRetention)},
		Follows: earlier.Batch, Add: lacking(wanted, listed), Remove: lacking(listed, wanted),
	}
	c.SetsSchema = digest != earlier.Schema || head.table != nil && !schema.isWithin(&head.table.Metadata)
	c.SetsRetention = c.After.Retention != earlier.Retention
	c.Checkpoints = c.After.Version/commitsPerCheckpoint > earlier.Version/commitsPerCheckpoint
	c.Rearranges = p.rearranges(c)
	return c, true, nil
}

// rearranges is false for a compaction that also tells the log of files which were moved away or put back.
func (p *logPlanner) rearranges(c *DeltaCommit) bool {
	if p.record.Kind != KindCompact {
		return false
	}
	var gained int64
	for path := range c.Add {
		if !p.isAdded[path] {
			return false
		}
		gained += p.after.Files[path].Rows
	}
	for path := range c.Remove {
		gained -= p.base.State.Files[path].Rows
	}
	return gained == 0
}

// lacking returns the files of one set that another has not, or has with another size.
func lacking(files, in map[string]int64) map[string]int64 {
	rest := maps.Clone(files)
	maps.DeleteFunc(rest, func(path string, size int64) bool {
		other, found := in[path]
		return found && other == size
	})
	return rest
}
