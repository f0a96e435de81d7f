package plan

import (
	"context"
	"path"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// original is a content that a file with a new name must not have.
type original struct {
	name string
	// isReplaced says that this batch withdraws it, so that a copy may be all that is left of its rows.
	isReplaced bool
}

// findRepeats returns the original of each input that repeats one, by the input's place. contents
// has the content of each input, or nothing where that is not known.
func (f *Fact) findRepeats(state *txlog.State, contents []txlog.Input) map[int]original {
	if f.Settings.RepeatedFiles == job.RepeatedLoad {
		return nil
	}
	originals := map[contentKey]original{}
	withdrawn := setOf(f.Withdrawn)
	for _, load := range state.AllLoadsOf(f.Name) {
		key, isReplaced := f.contentKeyOf(load.Input), withdrawn[load.ID]
		// Under skip, a resend stays skipped when its original has been corrected.
		outlastsRows := f.Settings.RepeatedFiles == job.RepeatedSkip && load.Upstream == nil
		if load.RetryOf != "" || (load.Withdrawn || isReplaced) && !outlastsRows {
			continue
		}
		if earlier, isKnown := originals[key]; !isKnown || earlier.isReplaced || isReplaced && !load.Withdrawn && earlier.name == load.Name() {
			originals[key] = original{load.Name(), isReplaced}
		}
	}
	for i, input := range f.Inputs {
		if !input.IsNew && input.RetryOf == "" {
			originals[f.contentKeyOf(contents[i])] = original{name: input.Name}
		}
	}
	repeats := map[int]original{}
	for i, input := range f.Inputs {
		if !input.IsNew || contents[i].Hash == "" {
			continue
		}
		key := f.contentKeyOf(contents[i])
		if first, isRepeat := originals[key]; isRepeat {
			repeats[i] = first
		} else {
			originals[key] = original{name: input.Name}
		}
	}
	return repeats
}

// MissedRepeat returns the name of a file that the CompareSizes shortcut let through, or "". loads has the finished load of each input.
func (f *Fact) MissedRepeat(state *txlog.State, loads []*txlog.Load) string {
	contents := make([]txlog.Input, len(loads))
	for i, load := range loads {
		contents[i] = load.Input
	}
	repeats := f.findRepeats(state, contents)
	for i, load := range loads {
		if _, isRepeat := repeats[i]; isRepeat && load.Records() > 0 {
			return load.Input.Name
		}
	}
	return ""
}

// dropRepeats applies `repeated_files` to the selected files.
func (s *selector) dropRepeats(ctx context.Context) error {
	f, w := s.fact, s.workspace
	contents, err := s.contentsThatMayRepeat(ctx)
	if err != nil {
		return err
	}
	repeats := f.findRepeats(w.Output.State, contents)
	present := map[string]bool{}
	for _, file := range s.found {
		present[file.Name] = true
	}
	var kept []Input
	var skipped []txlog.Input
	for i, input := range f.Inputs {
		first, isRepeat := repeats[i]
		if isRepeat {
			if isRepeat, err = inputs.HoldsRows(ctx, input.File, f.CSVOptions()); err != nil {
				return err
			}
		}
		switch {
		case !isRepeat:
			kept = append(kept, input)
		case f.Settings.RepeatedFiles != job.RepeatedSkip:
			return fault.New(fault.Data, "this file has the same bytes as %s", first.name).In(input.Name).
				Fix("set `repeated_files: skip` if it was sent twice, or `repeated_files: load` if its rows are new")
		case first.isReplaced && !w.Hashes.WasSkipped(f.Name, contents[i]):
			return fault.New(fault.Data, "this file has the bytes that %s had, and it comes just as those rows are being replaced", first.name).In(input.Name).
				Fix("if it is only a copy of the old file, move it out of the source for this run; if its rows are to stay, run once with `repeated_files: load`")
		case !present[first.name] && s.takesOver(contents[i], first.name):
		default:
			skipped = append(skipped, contents[i])
			w.Notices.Add("skipped %s, which has the same bytes as %s", fault.Printable(input.Name), fault.Printable(first.name))
		}
	}
	f.Inputs = kept
	w.Hashes.SetSkipped(f.Name, skipped)
	if len(f.Moved) > 0 {
		w.Notices.Add("%s: found %s in another folder, and will know them there from now on", f.Name, humanize.Count(len(f.Moved), "loaded file"))
	}
	return nil
}

// takesOver makes a copy stand for a loaded file that is gone, if it has that file's base name and latest content.
func (s *selector) takesOver(copied txlog.Input, gone string) bool {
	v := s.history.latest[gone]
	_, isTaken := s.fact.Moved[gone]
	if s.options.Refresh || isTaken || v == nil || v.last.Input.Content != copied.Content || path.Base(gone) != path.Base(copied.Name) {
		return false
	}
	if s.fact.Moved == nil {
		s.fact.Moved = map[string]string{}
	}
	s.fact.Moved[gone] = copied.Name
	return true
}

// contentsThatMayRepeat hashes the selected files, or with the shortcut only those that have the size of another.
func (s *selector) contentsThatMayRepeat(ctx context.Context) ([]txlog.Input, error) {
	f, hashes := s.fact, s.workspace.Hashes
	contents := make([]txlog.Input, len(f.Inputs))
	if f.Settings.RepeatedFiles == job.RepeatedLoad || len(f.Inputs) == 0 {
		return contents, nil
	}
	sizes := map[int64]int{}
	for _, load := range s.workspace.Output.State.AllLoadsOf(f.Name) {
		sizes[load.Input.StoredSize]++
		sizes[load.Input.Size]++
	}
	for _, input := range f.Inputs {
		sizes[input.Size]++
	}
	var places []int
	var files []source.File
	for i, input := range f.Inputs {
		if s.options.Shortcuts&CompareSizes == 0 || sizes[input.Size] > 1 || hashes.Knows(input.File) {
			places = append(places, i)
			files = append(files, input.File)
		}
	}
	hashed, err := hashes.OfEach(ctx, s.workspace.Threads, files)
	for i, at := range places {
		contents[at] = hashed[i]
	}
	return contents, err
}
