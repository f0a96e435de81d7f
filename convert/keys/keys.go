// Package keys looks up natural keys as a load of a job would: under its rules for case, padding,
// history, bands and aliases, and among the keys that earlier batches have issued. It never issues
// a key or changes the output. The examples are those of convert.Open.
package keys

import (
	"context"
	"strings"
	"sync"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

// Set holds the dimensions of a job, as the extracts and the output were when it was opened.
// It and its dimensions are safe for concurrent use. Every error is a *convert.Error.
type Set struct {
	workspace *convert.Workspace
	// open is held for reading while an index is in use, since Close may unmap it.
	open       sync.RWMutex
	dimensions *dimension.Set // nil once it is closed
}

// Open reads every extract of a job. It refuses one that would stop a run. The caller closes the set.
func Open(ctx context.Context, w *convert.Workspace) (*Set, error) {
	return open(ctx, w, dimension.Options{})
}

func open(ctx context.Context, w *convert.Workspace, o dimension.Options) (*Set, error) {
	s := &Set{workspace: w}
	err := flow.Guard(func() (err error) {
		s.dimensions, err = dimension.Load(ctx, w, o)
		return err
	})
	if err != nil {
		return nil, fault.From(err)
	}
	return s, nil
}

// Close waits for the lookups that are under way, and releases the extracts. Later ones fail.
func (s *Set) Close() {
	s.open.Lock()
	defer s.open.Unlock()
	if s.dimensions != nil {
		s.dimensions.Close()
		s.dimensions = nil
	}
}

// use runs a function unless the set is closed.
func (s *Set) use(do func() error) error {
	s.open.RLock()
	defer s.open.RUnlock()
	if s.dimensions == nil {
		return fault.New(fault.Usage, "the keys have been closed").Fix("call Close after the last lookup")
	}
	if err := flow.Guard(do); err != nil {
		return fault.From(err)
	}
	return nil
}

// Dimension returns a dimension by its name in the job.
func (s *Set) Dimension(name string) (d *Dimension, err error) {
	if _, err := settingsOf(s.workspace.Job, name); err != nil {
		return nil, err
	}
	err = s.use(func() error {
		d = newDimension(s, s.dimensions.Named(name))
		return nil
	})
	return d, err
}

func settingsOf(j *job.Job, name string) (*job.Dimension, error) {
	if d := j.Dimension(name); d != nil {
		return d, nil
	}
	var names []string
	for _, d := range j.Dimensions {
		names = append(names, d.Name)
	}
	err := fault.New(fault.Usage, "the job has no dimension %s", fault.Quote(name))
	if near := job.Nearest(name, names); near != "" {
		return nil, err.Fix("did you mean %s?", near)
	} else if len(names) > 0 {
		return nil, err.Fix("name one of: %s", inputs.List(names))
	}
	return nil, err
}

func errParts(d *job.Dimension, given int) error {
	return fault.New(fault.Usage, "the key of %s has %s, not %d", d.Name, humanize.Count(len(d.NaturalKey), "part"), given).
		Fix("give one argument for each of: %s", strings.Join(d.NaturalKey, ", "))
}
