package plan

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/internal/lazy"
)

// A source may be the plain output of another job, the upstream. Its files come and go as it merges,
// rekeys and corrects them, so the plan goes by its state, which says whose rows each file has.

// upstreamName parts the name of a published file into the output's folder, with its slash, and the path within.
var upstreamName = lazy.Regexp(`^(.*/)?((?:(?:facts|held|rejected)/[^/]+(?:/[^/]*=[^/]*)*|exceptions)/\d{8}-\d{7}[-_\d]*\.parquet)$`)

// upstreamFiles are what a fact has to do with one other output.
type upstreamFiles struct {
	found map[string]source.File // by path within that output
	loads []*heldRows
}

// selectUpstream takes from the found files those of other outputs that are more than simply new or loaded, and returns the inputs among them.
func (s *selector) selectUpstream(ctx context.Context) (inputs []Input, err error) {
	s.upstreamOf, s.followed = map[string]*txlog.Upstream{}, map[string]bool{}
	outputs := s.upstreamOutputs()
	for _, root := range slices.Sorted(maps.Keys(outputs)) {
		output, err := s.peekUpstream(ctx, root)
		if errors.Is(err, fs.ErrPermission) {
			err = s.refuseUnexplained(root, outputs[root])
		}
		if err != nil {
			return nil, err
		}
		if output == nil {
			continue
		}
		more, err := s.follow(ctx, root, output, outputs[root])
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, more...)
	}
	return inputs, nil
}

func (s *selector) upstreamOutputs() map[string]*upstreamFiles {
	outputs := map[string]*upstreamFiles{}
	outputAt := func(root string) *upstreamFiles {
		if outputs[root] == nil {
			outputs[root] = &upstreamFiles{found: map[string]source.File{}}
		}
		return outputs[root]
	}
	for _, file := range s.found {
		if root, path, isPublished := cutUpstream(file.Name); isPublished {
			outputAt(root).found[path] = file
		}
	}
	for _, v := range s.history.versions {
		root, path, isPublished := cutUpstream(v.last.Name())
		if !isPublished || v.last.Delta != nil || outputs[root] == nil && !s.workspace.Finder.Reaches(s.fact.Settings.Source, v.last.Name()) {
			continue
		}
		for _, load := range v.loads {
			if load.RetryOf == "" {
				outputAt(root).loads = append(outputAt(root).loads, &heldRows{load: load, path: path})
			}
		}
	}
	return outputs
}

func cutUpstream(name string) (root, path string, isPublished bool) {
	if !strings.HasSuffix(name, ".parquet") {
		return "", "", false
	}
	parts := upstreamName().FindStringSubmatch(name)
	if parts == nil {
		return "", "", false
	}
	return parts[1], source.PathOf(parts[2]), true
}

// peekUpstream returns nil for a folder that has the files of an output without its state.
func (s *selector) peekUpstream(ctx context.Context, root string) (*txlog.Snapshot, error) {
	folder, err := s.workspace.Finder.OpenFolder(ctx, root)
	if err != nil {
		return nil, err
	}
	output, err := txlog.PeekRecords(ctx, folder)
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		failure := fault.From(err)
		return nil, failure.In(root + failure.File)
	}
	return output, err
}

// refuseUnexplained stops at loaded files that are gone from an output whose state may not be read.
func (s *selector) refuseUnexplained(root string, files *upstreamFiles) error {
	var gone []string
	for _, held := range files.loads {
		_, isFound := files.found[held.path]
		if !isFound && hasRows(held.load) {
			gone = append(gone, held.load.Name())
		}
	}
	if len(gone) == 0 || s.fact.Settings.RepeatedFiles == job.RepeatedLoad {
		return nil
	}
	return fault.New(fault.Data, "this output has lost %s, and its state, which would say what became of those rows, may not be read",
		humanize.Count(len(gone), "loaded file")).In(root).
		Fix("allow this job to read %s_factkey/. Or, if that job has replaced them, %s; if they were only moved away, set `repeated_files: load`", fault.Printable(root), withdrawFirst(gone))
}

// follow applies to the fact what has happened in one other output.
func (s *selector) follow(ctx context.Context, root string, output *txlog.Snapshot, files *upstreamFiles) (inputs []Input, err error) {
	state := output.State
	t, err := traceRows(ctx, output, files)
	if err != nil {
		return nil, err
	}
	for _, held := range files.loads {
		if state.HasLog(held.path) && held.fate != rowsRemoved {
			held.fate = rowsInPlace // its table has since been given a log, whose files can only be read whole; see refuseRewritten
		}
	}
	if removed := t.namesOf(rowsRemoved); len(removed) > 0 && s.fact.Settings.ChangedFiles != job.ChangedReplace {
		return nil, fault.New(fault.Data, "the job that writes this output has withdrawn or replaced rows that are in %s", humanize.Count(len(removed), "loaded file")).In(root).
			Fix("set `changed_files: replace` to mirror it; to accept just this change, %s", withdrawFirst(removed))
	}
	t.settle(s.options.Refresh)
	if away, isAway := t.neededButAway(); isAway {
		return nil, fault.New(fault.Data, "this file has rows that must be loaded again, but it is not there").In(root+away).
			Fix("if the job that writes it is running, run again afterwards; otherwise put it back, or if its rows are to go, %s", withdrawFirst(t.namesOf(rowsRemoved, rowsRewritten)))
	}
	s.withdrawStale(root, t)

	taken := map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(files.found)) {
		found := files.found[path]
		file, isCurrent := state.Files[path]
		if _, isKept := state.Kept[path]; !isCurrent && !isKept {
			return nil, fault.New(fault.IO, "the job that writes this folder has no record of this file").In(found.Name).
				Fix("if that job is running, run again afterwards; otherwise move the file out of its output")
		}
		input := inputOf(found)
		input.Skip, input.Upstream = t.unread(file)
		switch {
		case isCurrent && input.Skip == 0 && t.isOrdinary(file):
			s.upstreamOf[found.Name] = input.Upstream
			continue
		case isCurrent && input.Skip < file.Rows:
			input.Replaces = true
			inputs = append(inputs, input)
		}
		taken[found.Name] = true
	}
	s.found = slices.DeleteFunc(s.found, func(file source.File) bool { return taken[file.Name] })
	return inputs, nil
}

// withdrawStale withdraws the loads whose rows are gone or are to be read again, with their retries.
func (s *selector) withdrawStale(root string, t *rowTrace) {
	w := s.workspace
	stale := map[string]bool{}
	for _, held := range t.files.loads {
		s.followed[held.load.ID] = held.fate != rowsInPlace
		stale[held.load.ID] = held.fate == rowsRemoved || held.fate == rowsRewritten
		if held.isBack {
			w.Notices.Add("%s was withdrawn, but its rows have been merged with others, and so are loaded again", fault.Printable(held.load.Name()))
		}
	}
	for _, load := range w.Output.State.LoadsOf(s.fact.Name) {
		if stale[load.First()] {
			s.fact.Withdrawn = append(s.fact.Withdrawn, load.ID)
		}
	}
	if rewritten := t.namesOf(rowsRewritten); len(rewritten) > 0 && !s.options.Refresh {
		w.Notices.Add("%s: the job that writes %s has rewritten %s, whose rows are loaded again in their place",
			s.fact.Name, fault.Printable(cmp.Or(root, "this folder")), humanize.Count(len(rewritten), "loaded file"))
	}
}
