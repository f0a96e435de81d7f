// Package extract reads a dimension's extract into an index, in memory or in a cache on disk.
package extract

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/lookup"
)

// Extract is the files of one dimension, and once they are read, their index.
type Extract struct {
	Schema *Schema
	Files  []source.File
	Inputs []txlog.Input // the content of Files
	Index  *lookup.Index

	workspace *workspace.Workspace
	// fixed holds the columns that earlier batches chose. It is nil if this one chooses them.
	fixed    []formats.Field
	fileRows []int64
	checked  []int  // the Files whose control totals are checked
	cache    *cache // nil for an index in memory
}

// Open finds an extract's files and decides its columns. With earlier, those of an earlier batch
// stand, though with rebuild the job may give them other types and roles.
func Open(ctx context.Context, w *workspace.Workspace, settings *job.Dimension, earlier *txlog.Dimension, rebuild bool) (_ *Extract, err error) {
	e := &Extract{Schema: &Schema{Settings: settings, job: w.Job, now: w.Time}, workspace: w}
	if earlier != nil {
		e.fixed = earlier.Columns
		if rebuild {
			e.fixed = withoutOldFlag(inputs.Retype(&settings.Table, earlier.Columns), earlier.Rules, settings)
			e.fixed = e.Schema.withoutOldDerived(e.fixed, earlier.Rules)
		} else if !reflect.DeepEqual(earlier.Rules, txlog.RulesOf(settings)) {
			return nil, w.Job.Errorf("dimensions."+settings.Name, "the key rules or derived columns of %s differ from those that the published facts were keyed by", settings.Name).
				Fix("undo the change, or apply it to them with `factkey rekey --all`")
		} else if hasOtherZone(w.Job, earlier) {
			return nil, w.Job.Errorf("time_zone", "the published facts were keyed by columns of %s that were derived in the time zone %s, not %s", settings.Name, earlier.DerivedIn, zoneName(w.Job)).
				Fix("undo the change of `time_zone`, or apply it to them with `factkey rekey --all`")
		}
	}
	if e.Files, err = settings.Find(ctx, w.Finder); err != nil {
		return nil, err
	}
	if len(e.Files) == 0 {
		missing := inputs.NoFiles(w.Job, e.Schema.Path("source"), settings.Source)
		if w.Output.State.Dimensions[settings.Name] != nil {
			missing.Class = fault.Data
		}
		return nil, missing
	}
	if err := e.chooseChecked(ctx); err != nil {
		return nil, err
	}
	if e.Schema.Columns, err = inputs.Declare(w.Job, "dimensions."+settings.Name, &settings.Table, e.fixed); err != nil {
		return nil, err
	}
	// These roles choose the types of their columns.
	inputs.MarkUndeclared(&settings.Table, e.Schema.Columns, settings.SurrogateKey, settings.InferredFlag, settings.ValidFrom, settings.ValidTo)
	inFixed := formats.PositionsOf(formats.Names(e.fixed))
	if rebuild || slices.ContainsFunc(e.Schema.mentions(), func(m mention) bool { return inFixed.Of(m.column) < 0 }) {
		if err := e.survey(ctx, e.fixed); err != nil {
			return nil, err
		}
	}
	e.Schema.Columns, err = e.Schema.withDerived(e.Schema.Columns)
	if err != nil {
		return nil, err
	}
	if err := e.Schema.bind(); err != nil {
		return nil, err
	}
	if rebuild {
		earlier = nil
	}
	return e, e.chooseBands(ctx, earlier)
}

// NeedsRebuild reports whether the job gives a dimension key rules or types that its published members cannot simply be widened to.
func NeedsRebuild(j *job.Job, settings *job.Dimension, earlier *txlog.Dimension) bool {
	return !reflect.DeepEqual(earlier.Rules, txlog.RulesOf(settings)) || hasOtherZone(j, earlier) || inputs.Narrows(&settings.Table, earlier.Columns)
}

// withoutOldFlag leaves out a flag that has been given another name. If the extract has that column itself, the survey finds it again.
func withoutOldFlag(columns []formats.Field, earlier txlog.KeyRules, settings *job.Dimension) []formats.Field {
	return slices.DeleteFunc(columns, func(column formats.Field) bool {
		name := formats.NameKey(column.Name)
		return name == earlier.InferredFlag && name != formats.NameKey(settings.InferredFlag)
	})
}

// IndexOptions say how to index an extract.
type IndexOptions struct {
	// Issued, if not nil, tells the placeholders of inferred members from real ones.
	Issued *lookup.Ledger
	// KeepCache lets a cache that had to be built stay for later runs.
	KeepCache bool
}

// errBadValue is the cause of the error for a value that does not fit its column.
var errBadValue = errors.New("a value does not fit its type")

// Read builds the index, or takes it from its cache, and checks the control totals.
func (e *Extract) Read(ctx context.Context, o IndexOptions) error {
	if err := e.readIndex(ctx, o); err != nil {
		return err
	}
	return e.checkTotals(ctx)
}

func (e *Extract) readIndex(ctx context.Context, o IndexOptions) (err error) {
	// Hashing a file is serial, so it runs beside the indexing, unless a cache must be found by it.
	threads := e.workspace.Threads
	if e.Schema.Settings.Cache == job.CacheDisk {
		threads = 1
	}
	hash := func() (err error) {
		e.Inputs, err = e.workspace.Hashes.OfEach(ctx, e.workspace.Threads, e.Files)
		return err
	}
	err = flow.All(ctx, threads, hash, func() error { return e.index(ctx, o) })
	if !errors.Is(err, errBadValue) || e.fixed == nil {
		return err
	}
	// A later extract may be the first to show how a column spells its numbers or dates.
	before := e.Schema.Columns
	if err := e.survey(ctx, before); err != nil {
		return err
	}
	if slices.Equal(before, e.Schema.Columns) {
		return err
	}
	return e.index(ctx, o)
}

func (e *Extract) index(ctx context.Context, o IndexOptions) error {
	s, build := e.Schema, e.indexInMemory
	if s.Settings.Cache == job.CacheDisk {
		build = e.indexOnDisk
	}
	s.assumeTraits()
	for {
		err := build(ctx, o)
		isFine := errors.Is(err, errFineTimes)
		if !isFine && !errors.Is(err, errOtherTimes) {
			return err
		}
		e.Close()
		s.setTraits(s.traits)
		if !isFine {
			continue
		}
		if err := e.listFineBounds(ctx); err != nil {
			return err
		}
	}
}

// Close releases the cache files. The index must not be used afterwards.
func (e *Extract) Close() {
	if e.cache != nil {
		e.cache.close()
		e.cache = nil
	}
}

// Rows returns the number of rows in the extract.
func (e *Extract) Rows() int { return e.Index.Key[0].Len }

// Taken returns a column that some lookup takes, and its value for inferred members, or nil for NULL.
func (e *Extract) Taken(name string) (values, inferred *formats.Column) {
	at := formats.IndexOfField(e.Schema.Columns, name)
	return e.Index.Taken[slices.Index(e.Schema.taken, at)], e.Schema.Defaults[at]
}

// Notify says what a person should know about the extract.
func (e *Extract) Notify() {
	settings, notices := e.Schema.Settings, e.workspace.Notices
	if e.fixed == nil {
		for _, notice := range inputs.Notices(settings.Name, e.Schema.Columns) {
			notices.Add("%s", notice)
		}
	}
	if n := e.Index.Duplicates; n > 0 {
		notices.Add("%s: `duplicates: %s` set aside %d of the extract's rows", settings.Name, settings.Duplicates, n)
	}
	if n := e.Index.Reversed; n > 0 {
		notices.Add("%s: %d of the extract's versions end before they start, and cover nothing", settings.Name, n)
	}
}
