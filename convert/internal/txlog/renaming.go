package txlog

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/job"
)

// Renaming gives the new names of some facts and dimensions, by their old ones.
type Renaming struct {
	Facts      map[string]string `json:"facts,omitempty"`
	Dimensions map[string]string `json:"dimensions,omitempty"`
}

// IsZero reports whether nothing is renamed.
func (r Renaming) IsZero() bool { return len(r.Facts)+len(r.Dimensions) == 0 }

// Fact returns the name that a fact has afterwards.
func (r Renaming) Fact(name string) string { return cmp.Or(r.Facts[name], name) }

// Dimension returns the name that a dimension has afterwards.
func (r Renaming) Dimension(name string) string { return cmp.Or(r.Dimensions[name], name) }

// Reversed returns the renaming that takes this one back.
func (r Renaming) Reversed() Renaming {
	reverse := func(names map[string]string) map[string]string {
		reversed := make(map[string]string, len(names))
		for from, to := range names {
			reversed[to] = from
		}
		return reversed
	}
	return Renaming{Facts: reverse(r.Facts), Dimensions: reverse(r.Dimensions)}
}

// Then returns the renaming that has the effect of this one and then another.
func (r Renaming) Then(next Renaming) Renaming {
	chain := func(first, second map[string]string) map[string]string {
		both, rest := map[string]string{}, maps.Clone(second)
		for from, between := range first {
			both[from] = cmp.Or(second[between], between)
			delete(rest, between)
		}
		for from, to := range rest {
			// A name that the first had freed has since gone to something new, which had no name before.
			both[from] = cmp.Or(both[from], to)
		}
		maps.DeleteFunc(both, func(from, to string) bool { return from == to })
		return both
	}
	return Renaming{Facts: chain(r.Facts, next.Facts), Dimensions: chain(r.Dimensions, next.Dimensions)}
}

// Job returns a copy of a job with the new names.
func (r Renaming) Job(j *job.Job) *job.Job {
	renamed := j.Clone()
	for i := range renamed.Dimensions {
		renamed.Dimensions[i].Name = r.Dimension(renamed.Dimensions[i].Name)
	}
	for i := range renamed.Facts {
		fact := &renamed.Facts[i]
		fact.Name = r.Fact(fact.Name)
		for k := range fact.Lookups {
			fact.Lookups[k].Dimension = r.Dimension(fact.Lookups[k].Dimension)
			for next := fact.Lookups[k].Else; next != nil; next = next.Else {
				next.Dimension = r.Dimension(next.Dimension)
			}
		}
	}
	return renamed
}

// Renamed returns the output as it will be once the next batch has renamed some facts and
// dimensions. Its files have their new paths, and are read where they still are. A transaction
// that builds on it carries the renaming out.
func (s *Snapshot) Renamed(r Renaming) *Snapshot {
	if r.IsZero() {
		return s
	}
	view := &Snapshot{
		State: s.State.clone(), Completed: s.Completed, Stuck: s.Stuck, store: s.store, pending: s.pending, staged: s.staged,
		committed: s, renaming: r, storedAt: map[string]string{},
	}
	view.State.renameShapes(r)
	view.State.renameLoads(r)
	for stored, file := range s.State.Files {
		folder := s.State.renamedFolder(r, file)
		if folder == path.Dir(stored) {
			continue
		}
		// The old name of the file could be one that this folder has had for other bytes.
		file.Path = folder + "/" + file.RewrittenName(s.State.Batch+1) + ".parquet"
		delete(view.State.Files, stored)
		view.State.Files[file.Path] = file
		view.storedAt[file.Path] = stored
	}
	return view
}

// Committed returns the output without any renaming that waits for the next batch.
func (s *Snapshot) Committed() *Snapshot { return cmp.Or(s.committed, s) }

// Renaming returns what the next batch is to rename.
func (s *Snapshot) Renaming() Renaming { return s.renaming }

// renamedFolder serves every area, since each names its tables after their fact or dimension.
func (s *State) renamedFolder(r Renaming, file File) string {
	table, folder := TableOf(file.Path), path.Dir(file.Path)
	area, name := path.Split(table)
	isFact := s.Facts[name] != nil && (s.Dimensions[name] == nil || file.Load() != "")
	switch {
	case Exceptions.Holds(file.Path):
		return folder
	case isFact:
		name = r.Fact(name)
	default:
		name = r.Dimension(name)
	}
	return area + name + strings.TrimPrefix(folder, table)
}

func (s *State) renameShapes(r Renaming) {
	facts, dimensions := map[string]*Fact{}, map[string]*Dimension{}
	for name, shape := range s.Facts {
		output := slices.Clone(shape.Output)
		for i := range output {
			output[i].Origin = r.origin(output[i].Origin)
		}
		if !slices.Equal(output, shape.Output) {
			shape = new(*shape)
			shape.Output = output
		}
		facts[r.Fact(name)] = shape
	}
	for name, dimension := range s.Dimensions {
		dimensions[r.Dimension(name)] = dimension
	}
	s.Facts, s.Dimensions = facts, dimensions
}

func (s *State) renameLoads(r Renaming) {
	for id, load := range s.Loads {
		lookups := slices.Clone(load.Lookups)
		for i := range lookups {
			lookups[i].Dimension = r.Dimension(lookups[i].Dimension)
		}
		if r.Fact(load.Fact) != load.Fact || !slices.Equal(lookups, load.Lookups) {
			renamed := *load
			renamed.Fact, renamed.Lookups = r.Fact(load.Fact), lookups
			s.Loads[id] = &renamed
		}
	}
}

// Following returns the output under the names that a job gives it through `was`.
func (s *Snapshot) Following(j *job.Job) *Snapshot {
	r := Renaming{Facts: map[string]string{}, Dimensions: map[string]string{}}
	for _, fact := range j.Facts {
		if was := EarlierName(s.State.Facts, &fact.Table); was != "" && s.State.Facts[fact.Name] == nil {
			r.Facts[was] = fact.Name
		}
	}
	for _, dimension := range j.Dimensions {
		if was := EarlierName(s.State.Dimensions, &dimension.Table); was != "" && s.State.Dimensions[dimension.Name] == nil {
			r.Dimensions[was] = dimension.Name
		}
	}
	view := s.Renamed(r)
	if !r.IsZero() {
		view.keepDigests(r.Reversed().Job(j), j)
	}
	return view
}

// EarlierName returns the one among some known names that a table's `was` means, or "".
func EarlierName[T any](known map[string]*T, t *job.Table) string {
	if t.Was == "" || known[t.Was] != nil {
		return t.Was
	}
	for _, name := range slices.Sorted(maps.Keys(known)) {
		if name != t.Name && strings.EqualFold(name, t.Was) {
			return name
		}
	}
	return ""
}

// keepDigests spares the loads from looking out of date only because the digests cover names.
func (s *Snapshot) keepDigests(before, after *job.Job) {
	extractsIn := func(state *State) func(string) []Input {
		return func(name string) []Input { return cmp.Or(state.Dimensions[name], &Dimension{}).Extract }
	}
	translated := map[string]string{}
	for i := range after.Facts {
		translated[RulesDigest(before, &before.Facts[i])] = RulesDigest(after, &after.Facts[i])
		translated[ExtractsDigest(&before.Facts[i], extractsIn(s.committed.State))] = ExtractsDigest(&after.Facts[i], extractsIn(s.State))
	}
	for id, load := range s.State.Loads {
		if load == s.committed.State.Loads[id] {
			continue // it is shared with the committed state, and names nothing that is renamed
		}
		for _, digest := range []*string{&load.Rules, &load.Extracts, &load.RekeyedWith} {
			*digest = cmp.Or(translated[*digest], *digest)
		}
	}
}
