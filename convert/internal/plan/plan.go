// Package plan decides what a batch will do before any row is converted: which files it reads,
// which loads it withdraws, and the columns of every table.
//
// Select needs only the state and the sources. ChooseColumns then needs the extracts too. The
// result is one value, which a split batch stores as JSON and each of its steps reopens.
package plan

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/factkey/factkey/convert/internal/control"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/keying"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// Batch is the plan of one batch.
type Batch struct {
	// Refresh rebuilds the facts from the inputs as they now are.
	Refresh bool    `json:"full_refresh"`
	Facts   []*Fact `json:"facts"` // in job order
	// IsPartial says that some facts of the job were left out by name.
	IsPartial bool `json:"partial"`
	// Waiting lists the drops that are left for want of a control file.
	Waiting []Waiting `json:"-"`
}

// Fact is what a batch does with one fact.
type Fact struct {
	Name string `json:"name"`
	// Inputs are in load order: the retries, then the files by name. Files that replace others go before retried skipped rows.
	Inputs []Input `json:"inputs"`
	// Withdrawn lists the IDs of the loads whose rows the batch removes for good.
	Withdrawn []string `json:"withdrawn"`
	// Moved gives the new name of each loaded file that has been found under another.
	Moved   map[string]string    `json:"moved"`
	Columns []txlog.SourceColumn `json:"columns"`
	// Holdings are those of the Delta tables in the source, and OtherHoldings those of tables that have left it.
	Holdings      []TableHoldings `json:"holdings,omitempty"`
	OtherHoldings txlog.Holdings  `json:"other_holdings,omitempty"`
	// Guessed says that some types or spellings have not been checked against every value.
	Guessed bool `json:"guessed"`
	// AssumesNoUnits says that the footers of the new files have not been read for the units of durations.
	AssumesNoUnits bool `json:"-"`

	// AppliesEdits lets the job differ from the published files in any way that their rows can answer. IsEdited says that it does.
	AppliesEdits bool `json:"-"`
	IsEdited     bool `json:"-"`
	// Renamed gives the new names of the source columns that the batch renames. Earlier has them already, and the files do not.
	Renamed formats.Renames `json:"-"`

	Settings *job.Fact   `json:"-"`
	Earlier  *txlog.Fact `json:"-"` // nil before its first batch
	// Fault is that of the file after the last input. It ends the batch once those have been converted.
	Fault  error        `json:"-"`
	Keying *keying.Plan `json:"-"`
	Tables Tables       `json:"-"`
	// Control is nil if there are no totals to check.
	Control *control.Check `json:"-"`
	// FileValues spells what `derive` takes from the name of a file.
	FileValues func(file string) string `json:"-"`

	header headerCheck
}

// Input is a file to read: one of the source, or rows that an earlier load set aside.
type Input struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Modified stands in for the file's version, which on a shared disk can differ between machines.
	Modified time.Time `json:"modified"`
	// Skip counts the records at the start that earlier loads have read.
	Skip int64 `json:"skip"`
	// IsNew is set for a name that was never loaded, which may be a repeat of other content.
	IsNew bool `json:"is_new"`
	// Replaces is set for a file whose earlier content the batch withdraws.
	Replaces bool `json:"replaces"`
	// Reloads lists the IDs of the loads that a full refresh does again from this file.
	Reloads []string `json:"reloads"`
	// LacksTrailer is set for one of those that has not changed, and was loaded to its last line. It is from before `control`.
	LacksTrailer bool `json:"lacks_trailer"`
	// RetryOf is the ID of the load whose set-aside rows the file has. Name is then its path in the output.
	RetryOf string `json:"retry_of"`
	// IsAccepted lets such a file have other bytes than were published. The retry then always replaces it.
	IsAccepted bool `json:"is_accepted"`
	// Delta is set for a file of a Delta table.
	Delta *source.DeltaRef `json:"delta,omitempty"`
	// Upstream is set for a file that another job has published in a plain folder.
	Upstream *txlog.Upstream `json:"upstream,omitempty"`
	// Bounds are those of its pieces, if the tasks of a split batch divide it; see source.Divide.
	Bounds []int64 `json:"bounds,omitempty"`

	File source.File `json:"-"`
}

// Pieces returns the number of parts that tasks can take of the input.
func (i Input) Pieces() int { return max(1, len(i.Bounds)-1) }

func inputOf(file source.File) Input {
	return Input{Name: file.Name, Size: file.Info.Size, Modified: file.Info.Modified.UTC(), Delta: file.Delta.Ref(), File: file}
}

// Shortcuts are what a plan may assume to spare a pass over the files. Converting them shows whether it was right.
type Shortcuts uint8

// The shortcuts.
const (
	// SampleTypes guesses undeclared types and spellings from some of the rows.
	SampleTypes Shortcuts = 1 << iota
	// CompareSizes takes a new file for no repeat if no other has its size. A compressed copy slips through.
	CompareSizes
	// AssumeNoUnits takes it that no new file has durations in a column that has had only plain integers.
	AssumeNoUnits

	AllShortcuts = SampleTypes | CompareSizes | AssumeNoUnits
)

func newFact(w *workspace.Workspace, settings *job.Fact) *Fact {
	f := &Fact{Name: settings.Name, Settings: settings, Earlier: w.Output.State.Facts[settings.Name]}
	f.noteFileValues(w.Job)
	return f
}

// Published returns the plan of a batch that reads no input, for the facts that have been loaded.
func Published(w *workspace.Workspace) *Batch {
	b := &Batch{}
	for i := range w.Job.Facts {
		if f := newFact(w, &w.Job.Facts[i]); f.Earlier != nil {
			b.Facts = append(b.Facts, f)
		}
	}
	return b
}

// HasWork reports whether there is anything to read, withdraw or rename.
func (b *Batch) HasWork() bool {
	return b.Refresh || slices.ContainsFunc(b.Facts, func(f *Fact) bool { return len(f.Inputs)+len(f.Withdrawn)+len(f.Moved) > 0 })
}

// Files returns the inputs that are files of the source.
func (f *Fact) Files() (files []source.File) {
	for _, input := range f.Inputs {
		if input.RetryOf == "" {
			files = append(files, input.File)
		}
	}
	return files
}

// Path returns the place of one of the fact's settings in the job file.
func (f *Fact) Path(setting string) string { return "facts." + f.Name + "." + setting }

// CSVOptions returns how to read the fact's files.
func (f *Fact) CSVOptions() csv.Options {
	options := f.Settings.CSVOptions(keying.SourceColumns(f.Settings))
	options.Expected = f.Settings.Drop
	return options
}

// Spelling says how to read the fact's stored text as a type that it has been given since.
func (f *Fact) Spelling() csv.Options { return (&job.Table{CSV: f.Settings.CSV}).CSVOptions(nil) }

// Reopen completes a plan that was stored, for the job that it was made for. The files must be as they were.
func (b *Batch) Reopen(ctx context.Context, w *workspace.Workspace, dimensions *dimension.Set) error {
	for _, f := range b.Facts {
		f.Settings = &w.Job.Facts[slices.IndexFunc(w.Job.Facts, func(fact job.Fact) bool { return fact.Name == f.Name })]
		f.Earlier = w.Output.State.Facts[f.Name]
		if err := f.findAgain(ctx, w); err != nil {
			return err
		}
		if err := f.bind(w, dimensions, b.Refresh); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fact) findAgain(ctx context.Context, w *workspace.Workspace) error {
	found, err := w.FindInputs(ctx, f.Settings)
	if err != nil {
		return err
	}
	byName := make(map[string]source.File, len(found))
	for _, file := range found {
		byName[file.Name] = file
	}
	for i := range f.Inputs {
		input := &f.Inputs[i]
		if input.RetryOf != "" {
			part, _ := w.Output.State.PartOf(txlog.TableOf(input.Name), input.RetryOf)
			if input.File, err = requireRetried(ctx, w, part, input.IsAccepted); err != nil {
				return err
			}
			continue
		}
		file, isThere := byName[input.Name]
		if input.Delta != nil {
			// The table may have moved on, but the batch keeps to the version that it planned for.
			file, err = w.Finder.Resolve(ctx, input.Delta)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			isThere = err == nil && file.Delta.Ref().Schema == input.Delta.Schema
		}
		if !isThere || file.Info.Size != input.Size || !file.Info.Modified.Equal(input.Modified) {
			return ErrChanged("this file").In(input.Name)
		}
		input.File = file
	}
	return nil
}

// ErrChanged returns the error for something that is no longer as a stored plan found it.
func ErrChanged(what string) *fault.Error {
	return fault.New(fault.Data, "%s has changed since the batch was planned", what).Fix("start again from `split plan`")
}
