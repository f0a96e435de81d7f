package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// Options say what to select.
type Options struct {
	Refresh       bool
	RetryRejected bool
	Shortcuts     Shortcuts
	// Facts, if there are any, are the only ones to load.
	Facts []string
	// AcceptedFiles are those in held/ and rejected/ that are to be retried although their bytes have changed.
	AcceptedFiles []string
}

// Select decides which files a run reads, and which loads they replace.
func Select(ctx context.Context, w *workspace.Workspace, o Options) (*Batch, error) {
	chosen, err := Chosen(w.Job, o.Facts)
	if err != nil {
		return nil, err
	}
	b := &Batch{Refresh: o.Refresh, IsPartial: len(chosen) < len(w.Job.Facts)}
	for _, settings := range chosen {
		f := newFact(w, settings)
		s := &selector{workspace: w, options: o, fact: f, history: historyOf(w.Output.State, f.Name)}
		if err := s.selectInputs(ctx); err != nil {
			return nil, err
		}
		b.Waiting = append(b.Waiting, s.waiting...)
		if f.Earlier == nil && len(f.Inputs) == 0 {
			continue // its first drops are all waiting, so it has no columns yet
		}
		b.Facts = append(b.Facts, f)
	}
	return b, nil
}

// selector compares the source of one fact with its history.
type selector struct {
	workspace *workspace.Workspace
	options   Options
	fact      *Fact
	history   history
	found     []source.File
	waiting   []Waiting
	// upstreamOf describes, by name, the found files that other jobs have published.
	upstreamOf map[string]*txlog.Upstream
	// followed has the loads whose files another job has removed, and whose rows its state accounts for.
	followed map[string]bool
}

func (s *selector) selectInputs(ctx context.Context) (err error) {
	f := s.fact
	if s.found, err = s.workspace.FindInputs(ctx, f.Settings); err != nil {
		return err
	}
	if len(s.found) == 0 && f.Earlier == nil {
		return inputs.NoFiles(s.workspace.Job, f.Path("source"), f.Settings.Source)
	}
	fromTables, err := s.selectTables(ctx)
	if err != nil {
		return err
	}
	fromUpstream, err := s.selectUpstream(ctx)
	if err != nil {
		return err
	}
	// Hashing in parallel now spares each rule below from reading the files one at a time.
	loadedNames := slices.DeleteFunc(slices.Clone(s.found), func(file source.File) bool { return s.history.latest[file.Name] == nil })
	if _, err := s.workspace.Hashes.OfEach(ctx, s.workspace.Threads, loadedNames); err != nil {
		return err
	}
	rest := s.found
	if s.options.Refresh {
		if rest, err = s.selectReloads(ctx); err != nil {
			return err
		}
	}
	ready, waiting, err := s.setWaitingAside(ctx, rest)
	if err != nil {
		return err
	}
	s.waiting = waiting
	for _, drop := range waiting {
		s.workspace.Notices.Add("%s", drop)
	}
	for _, file := range ready {
		if err := s.selectFile(ctx, file); err != nil {
			return err
		}
	}
	slices.SortFunc(f.Inputs, func(a, b Input) int { return strings.Compare(a.Name, b.Name) })
	if err := s.dropRepeats(ctx); err != nil {
		return err
	}
	for i := range f.Inputs {
		f.Inputs[i].Upstream = s.upstreamOf[f.Inputs[i].Name]
	}
	f.Inputs = slices.Concat(fromUpstream, f.Inputs, fromTables)
	if s.options.Refresh {
		return nil
	}
	if err := s.refuseRewritten(); err != nil {
		return err
	}
	return s.selectRetries(ctx)
}

func (s *selector) selectFile(ctx context.Context, file source.File) error {
	input, v := inputOf(file), s.history.latest[file.Name]
	if v == nil {
		input.IsNew = true
		s.fact.Inputs = append(s.fact.Inputs, input)
		return nil
	}
	current, err := s.workspace.Hashes.Of(ctx, file)
	switch {
	case err != nil:
		return err
	case current.Content == v.last.Input.Content && v.last.Withdrawn:
		s.workspace.Notices.Add("passed over %s, which was withdrawn; it is loaded again once its content changes", fault.Printable(file.Name))
		return nil
	case current.Content == v.last.Input.Content && !s.options.Refresh:
		return nil
	case len(v.live()) == 0 || s.options.Refresh:
	case v.last.Records() == 0 && s.fact.Settings.ChangedFiles != job.ChangedReplace:
		input.IsNew = true // it was empty, so nothing can be lost or doubled
	default:
		if input, err = s.followChange(ctx, file, current, v); err != nil {
			return err
		}
	}
	s.fact.Inputs = append(s.fact.Inputs, input)
	return nil
}

// followChange applies `changed_files` to a loaded name with new content.
func (s *selector) followChange(ctx context.Context, file source.File, current txlog.Input, v *version) (Input, error) {
	input := inputOf(file)
	policy := s.fact.Settings.ChangedFiles
	if current.Size == 0 && v.hasRows() && policy != job.ChangedAppend {
		return input, fault.New(fault.Data, "batch %d loaded rows from this file, and it is now empty, which looks like a failed upload", v.last.Batch).In(file.Name).
			Fix("send it again; if its rows are to go, use `factkey withdraw`")
	}
	switch policy {
	case job.ChangedReplace:
		s.fact.Withdrawn = append(s.fact.Withdrawn, v.live()...)
		input.Replaces = true
		return input, nil
	case job.ChangedAppend:
		growth, err := source.Grew(ctx, file, v.last.Prefix())
		switch {
		case err != nil || growth == source.Rewritten:
			return input, err
		case growth == source.GrownMidRecord && !v.last.Withdrawn:
			// The last load ended on half a record. The file still has all its rows, so it is done again.
			s.workspace.Notices.Add("the last record of %s has grown since batch %d, so that batch's part of the file is loaded again", fault.Printable(file.Name), v.last.Batch)
			s.fact.Withdrawn = append(s.fact.Withdrawn, v.lastTail()...)
			input.Skip, input.Replaces = v.last.Skipped, true
		case v.last.Dialect == nil:
			// Nothing says which lines that load took for records, and it may have counted repeated headers.
			options := s.fact.CSVOptions()
			options.Trailer = 0
			input.Skip, err = source.CountRecords(ctx, file, v.last.Input.Size, options)
		default:
			input.Skip = v.last.Records()
		}
		return input, err
	}
	return input, fault.New(fault.Data, "batch %d loaded a file of this name, and its content has changed since", v.last.Batch).In(file.Name).
		Fix("set `changed_files: replace` if it is a correction, or `changed_files: append` if it holds new rows; "+
			"to replace it just this once, run `factkey withdraw JOB %s` first", fault.Printable(file.Name))
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
