package plan

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// selectReloads finds a file for every content whose rows are in the output, so that a full refresh
// loses none. It returns the files that stand for no such content.
func (s *selector) selectReloads(ctx context.Context) (rest []source.File, err error) {
	if len(s.fact.Settings.Existing) > 0 {
		return nil, s.workspace.Job.Errorf(s.fact.Path("existing"), "a full refresh would skip the rows that are in `existing` because factkey loaded them, and so lose them").
			Fix("remove `existing` for this run")
	}
	unclaimed := make(map[string]source.File, len(s.found))
	for _, file := range s.found {
		unclaimed[file.Name] = file
	}
	var homeless []*version
	for _, v := range s.history.versions {
		if !v.hasRows() || s.followed[v.last.ID] {
			continue
		}
		file, isThere := unclaimed[v.last.Name()]
		isClaimed := false
		if isThere && s.history.latest[file.Name] == v {
			if isClaimed, err = s.claimOwnName(ctx, file, v); err != nil {
				return nil, err
			}
		}
		if isClaimed {
			delete(unclaimed, file.Name)
		} else {
			homeless = append(homeless, v)
		}
	}
	rest = slices.DeleteFunc(slices.Clone(s.found), func(file source.File) bool { return unclaimed[file.Name].Name == "" })
	if len(homeless) == 0 {
		return rest, nil
	}
	return s.claimByContent(ctx, homeless, rest)
}

// claimOwnName reports whether the file of a version's name holds its rows or replaces them.
func (s *selector) claimOwnName(ctx context.Context, file source.File, v *version) (bool, error) {
	current, err := s.workspace.Hashes.Of(ctx, file)
	switch {
	case err != nil:
		return false, err
	case current.Content == v.last.Input.Content:
	case s.fact.Settings.ChangedFiles == job.ChangedAppend:
		if growth, err := source.Grew(ctx, file, v.last.Prefix()); err != nil || growth == source.Rewritten {
			return false, err
		}
	default:
		input, err := s.followChange(ctx, file, current, v)
		s.fact.Inputs = append(s.fact.Inputs, input)
		return true, err
	}
	s.reload(file, current.Content, v)
	return true, nil
}

// claimByContent finds the versions that were renamed or compressed. One file stands for one version.
func (s *selector) claimByContent(ctx context.Context, versions []*version, files []source.File) (rest []source.File, err error) {
	contents, err := s.workspace.Hashes.OfEach(ctx, s.workspace.Threads, files)
	if err != nil {
		return nil, err
	}
	spare := map[contentKey][]source.File{}
	for i, content := range contents {
		key := s.fact.contentKeyOf(content)
		spare[key] = append(spare[key], files[i])
	}
	claimed := map[string]bool{}
	for _, v := range versions {
		key := s.fact.contentKeyOf(v.last.Input)
		if len(spare[key]) == 0 {
			return nil, fault.New(fault.Data, "the file that batch %d loaded under this name is gone, so a full refresh would lose its rows", v.last.Batch).
				In(v.last.Name()).Fix("put it back where `source` finds it, under any name; or if its rows are to go, `factkey withdraw` it first, with --batch %d. "+
				"To repair keys or apply an edit of the job, `factkey rekey --all` needs no inputs", v.last.Batch)
		}
		file := spare[key][0]
		spare[key] = spare[key][1:]
		claimed[file.Name] = true
		s.reload(file, v.last.Input.Content, v)
	}
	return slices.DeleteFunc(files, func(file source.File) bool { return claimed[file.Name] }), nil
}

func (s *selector) reload(file source.File, content source.Content, v *version) {
	input := inputOf(file)
	input.Reloads = v.live()
	input.LacksTrailer = content == v.last.Input.Content && (v.last.Dialect == nil || v.last.Dialect.Trailer == 0)
	s.fact.Inputs = append(s.fact.Inputs, input)
	if v.lacksPart() {
		s.workspace.Notices.Add("%s is loaded whole, with the part of it that was withdrawn", fault.Printable(file.Name))
	}
}
