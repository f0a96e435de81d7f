package txlog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// State is the sum of the records up to some batch. It does not change once it has been handed out.
type State struct {
	Header
	// Head is the digest of the latest record.
	Head       string                `json:"head"`
	Names      *Names                `json:"names,omitempty"`
	Dimensions map[string]*Dimension `json:"dimensions"`
	Facts      map[string]*Fact      `json:"facts"`
	Loads      map[string]*Load      `json:"loads"` // by ID
	Files      map[string]File       `json:"files"` // by path
	Holdings   Holdings              `json:"holdings,omitempty"`
	// Kept gives, by path, the time at which each kept file was removed. It is in removed/, or still in its Delta table.
	Kept map[string]time.Time `json:"kept"`
	// Logs has the Delta tables by folder, and Listed the sizes of the files that their logs list, by path.
	Logs   map[string]DeltaLog `json:"logs,omitempty"`
	Listed map[string]int64    `json:"listed,omitempty"`

	// These are made on first use, so that no caller has to pass over every file for each table.
	sorted      sync.Once
	filesOf     map[string][]File  // by table
	loadsOfFact map[string][]*Load // withdrawn ones too
	parts       sync.Map           // the []File of each table that has been asked for
}

func newState() *State {
	return &State{
		Header: Header{Version: FormatVersion}, Dimensions: map[string]*Dimension{}, Facts: map[string]*Fact{},
		Loads: map[string]*Load{}, Files: map[string]File{}, Kept: map[string]time.Time{}, Holdings: Holdings{},
		Logs: map[string]DeltaLog{}, Listed: map[string]int64{},
	}
}

func (s *State) clone() *State {
	return &State{
		Header: s.Header, Head: s.Head, Names: s.Names, Dimensions: maps.Clone(s.Dimensions), Facts: maps.Clone(s.Facts),
		Loads: maps.Clone(s.Loads), Files: maps.Clone(s.Files), Kept: maps.Clone(s.Kept), Holdings: maps.Clone(s.Holdings),
		Logs: maps.Clone(s.Logs), Listed: maps.Clone(s.Listed),
	}
}

// after returns the state that a record leads to.
func (s *State) after(record *Record) *State {
	next := s.clone()
	next.apply(record)
	return next
}

func (s *State) apply(record *Record) {
	s.Header = record.Header
	s.Head = record.digest
	s.Names = cmp.Or(record.Names, s.Names)
	for name, dimension := range record.Dimensions {
		s.applyDimension(name, dimension)
	}
	maps.Copy(s.Facts, record.Facts)
	maps.DeleteFunc(s.Facts, func(_ string, fact *Fact) bool { return fact == nil })
	s.Holdings.Apply(record.Holdings)
	for _, load := range record.Forgotten {
		delete(s.Holdings, load.ID)
		delete(s.Loads, load.ID)
	}
	if len(s.Loads)+len(s.Files) == 0 {
		// A first batch is often a backfill, and growing a map leaves much garbage.
		s.Loads, s.Files = make(map[string]*Load, len(record.Loads)), make(map[string]File, len(record.Added))
	}
	for _, load := range record.Loads {
		s.Loads[load.ID] = load
	}
	s.applyFiles(record)
	s.applyLogs(record)
}

func (s *State) applyDimension(name string, changed *Dimension) {
	if changed == nil {
		delete(s.Dimensions, name)
		return
	}
	whole := *changed
	if earlier := s.Dimensions[name]; earlier != nil && whole.Columns == nil {
		whole.Columns = earlier.Columns
	}
	s.Dimensions[name] = &whole
}

func (s *State) applyFiles(record *Record) {
	for _, file := range record.Amended {
		s.Files[file.Path] = file
	}
	for _, path := range record.Removed {
		delete(s.Files, path)
		s.Kept[path] = record.Time
	}
	for _, path := range slices.Concat(record.Missing, record.Expired) {
		delete(s.Kept, path)
	}
	for _, file := range record.Added {
		file.Staged = ""
		s.Files[file.Path] = file
		delete(s.Kept, file.Path)
	}
}

func (s *State) sort() {
	s.filesOf = map[string][]File{}
	for path, file := range s.Files {
		table := TableOf(path)
		s.filesOf[table] = append(s.filesOf[table], file)
	}
	for _, files := range s.filesOf {
		slices.SortFunc(files, CompareLoads)
	}
	s.loadsOfFact = map[string][]*Load{}
	for _, load := range slices.SortedFunc(maps.Values(s.Loads), byID) {
		s.loadsOfFact[load.Fact] = append(s.loadsOfFact[load.Fact], load)
	}
}

func byID(a, b *Load) int { return strings.Compare(a.ID, b.ID) }

// AllLoadsOf returns the loads of a fact in load order, withdrawn ones too.
func (s *State) AllLoadsOf(fact string) []*Load {
	s.sorted.Do(s.sort)
	return slices.Clone(s.loadsOfFact[fact])
}

// LoadsOf returns the loads of a fact that were not withdrawn, in load order.
func (s *State) LoadsOf(fact string) []*Load {
	return slices.DeleteFunc(s.AllLoadsOf(fact), func(load *Load) bool { return load.Withdrawn })
}

// IsLive reports whether the state knows a load, and has not withdrawn it.
func (s *State) IsLive(id string) bool { return s.Loads[id] != nil && !s.Loads[id].Withdrawn }

// FilesIn returns the files of one fact or dimension in an area, in load order.
func (s *State) FilesIn(area Area, name string) []File {
	s.sorted.Do(s.sort)
	return slices.Clone(s.filesOf[area.Folder(name)])
}
