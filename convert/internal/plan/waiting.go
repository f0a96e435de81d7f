package plan

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/control"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
)

// Waiting is a drop that is not loaded until its control file exists.
type Waiting struct {
	File        string `json:"file"`
	ControlFile string `json:"control_file"`
}

func (w Waiting) String() string {
	return fault.Printable(w.File) + " waits for its control file " + fault.Printable(w.ControlFile)
}

// setWaitingAside parts the files that can be selected from those that wait.
func (s *selector) setWaitingAside(ctx context.Context, files []source.File) (ready []source.File, waiting []Waiting, err error) {
	w, settings := s.workspace, s.fact.Settings
	if settings.Control.File == "" {
		return files, nil, nil
	}
	loaded := s.skippableContents()
	waits := make([]bool, len(files))
	err = flow.Each(ctx, w.Threads, len(files), func(i int) error {
		if isLoaded, err := s.isLoaded(ctx, files[i], loaded); err != nil || isLoaded {
			return err
		}
		hasArrived, err := control.HasFile(ctx, w.Finder, settings.Control, files[i].Name)
		waits[i] = !hasArrived
		return err
	})
	for i, file := range files {
		if waits[i] {
			waiting = append(waiting, Waiting{file.Name, settings.Control.FileOf(file.Name)})
		} else {
			ready = append(ready, file)
		}
	}
	return ready, waiting, err
}

// skippableContents returns, by stored size, the contents of which `repeated_files: skip` passes over a copy.
func (s *selector) skippableContents() map[int64][]source.Content {
	contents := map[int64][]source.Content{}
	for _, load := range s.workspace.Output.State.AllLoadsOf(s.fact.Name) {
		if s.fact.Settings.RepeatedFiles == job.RepeatedSkip && load.RetryOf == "" && load.Records() > 0 {
			contents[load.Input.StoredSize] = append(contents[load.Input.StoredSize], load.Input.Content)
		}
	}
	return contents
}

// isLoaded reports whether a file has been loaded as it now is, under its own name or as a copy that is skipped.
func (s *selector) isLoaded(ctx context.Context, file source.File, skippable map[int64][]source.Content) (bool, error) {
	known := skippable[file.Info.Size]
	if v := s.history.latest[file.Name]; v != nil {
		known = []source.Content{v.last.Input.Content}
	}
	if len(known) == 0 {
		return false, nil
	}
	current, err := s.workspace.Hashes.Of(ctx, file)
	return slices.Contains(known, current.Content), err
}

// bindControl finds the columns that the fact's control pattern names.
func (f *Fact) bindControl(w *workspace.Workspace) (err error) {
	if f.Settings.Control.Pattern == "" || len(f.Files()) == 0 {
		return nil
	}
	fields := make([]formats.Field, len(f.Columns))
	for i, column := range f.Columns {
		fields[i] = column.Field
	}
	options := f.CSVOptions()
	options.Expected = append(formats.Names(fields), options.Expected...)
	f.Control, err = control.New(control.Table{Job: w.Job, Path: "facts." + f.Name, Settings: &f.Settings.Table, CSV: options, Columns: fields, Threads: w.Threads})
	return err
}
