package plan

import (
	"context"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/store"
)

// Withdrawal names the loads to withdraw.
type Withdrawal struct {
	// Files are named as in source_file. Without a batch, each means its latest content.
	Files []string
	// Batch, unless it is 0, picks the loads of that batch, or narrows the files to it.
	Batch int
}

// Withdraw plans a batch that removes loads. It looks at no source.
func Withdraw(ctx context.Context, w *workspace.Workspace, what Withdrawal) (*Batch, error) {
	b := Published(w)
	isLoaded := map[string]bool{}
	for _, f := range b.Facts {
		chosen := map[string]bool{}
		h := historyOf(w.Output.State, f.Name)
		for _, name := range what.Files {
			for _, load := range h.loadsNamed(name, what.Batch) {
				isLoaded[name] = true
				chosen[load.First()] = true
			}
		}
		for _, load := range w.Output.State.LoadsOf(f.Name) {
			if len(what.Files) == 0 && load.Batch == what.Batch && load.RetryOf == "" {
				chosen[load.ID] = true
			}
			if chosen[load.First()] {
				f.Withdrawn = append(f.Withdrawn, load.ID)
			}
		}
	}
	for _, name := range what.Files {
		if isLoaded[name] {
			continue
		}
		if fact := b.leftFactWith(w.Output.State, Withdrawal{[]string{name}, what.Batch}); fact != "" {
			return nil, fault.New(fault.Data, "this file was loaded by %s, which is no longer in the job", fact).In(name).Fix("put that fact back in the job for this command")
		}
		return nil, errNotLoaded(w, name, what.Batch)
	}
	if fact := b.leftFactWith(w.Output.State, what); fact != "" {
		w.Notices.Add("%s is no longer in the job, so its rows stay; put it back to withdraw those too", fact)
	}
	b.Facts = slices.DeleteFunc(b.Facts, func(f *Fact) bool { return len(f.Withdrawn) == 0 })
	for _, f := range b.Facts {
		if err := f.selectSkipped(ctx, w); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// leftFactWith returns a fact that has left the job although a withdrawal names rows of it, or "".
func (b *Batch) leftFactWith(state *txlog.State, what Withdrawal) string {
	isNamed := func(load *txlog.Load) bool {
		hasName := slices.ContainsFunc(what.Files, func(name string) bool { return goesBy(load, name) })
		return load.RetryOf == "" && (hasName || len(what.Files) == 0) && (what.Batch == 0 || load.Batch == what.Batch)
	}
	inJob := b.FactNames()
	for _, name := range slices.Sorted(maps.Keys(state.Facts)) {
		if !slices.Contains(inJob, name) && slices.ContainsFunc(state.LoadsOf(name), isNamed) {
			return name
		}
	}
	return ""
}

// loadsNamed returns the loads that read a file in one batch, or with 0, those of its latest content.
func (h history) loadsNamed(name string, batch int) (loads []*txlog.Load) {
	for _, v := range slices.Backward(h.versions) {
		if !slices.ContainsFunc(v.loads, func(load *txlog.Load) bool { return goesBy(load, name) }) {
			continue
		}
		if batch == 0 {
			return v.loads
		}
		for _, load := range v.loads {
			if load.Batch == batch && load.RetryOf == "" {
				loads = append(loads, load)
			}
		}
	}
	return loads
}

// goesBy accepts the name that a file was loaded under, and the one that it has moved to.
func goesBy(load *txlog.Load, name string) bool {
	clean := source.NameOf(path.Clean(filepath.ToSlash(name)))
	name = store.Canonical(name)
	return slices.ContainsFunc([]string{load.Input.Name, load.Name()}, func(known string) bool { return known == name || known == clean })
}

func errNotLoaded(w *workspace.Workspace, name string, batch int) error {
	known := map[string]bool{}
	latest := 0
	for _, fact := range w.Job.Facts {
		for _, load := range w.Output.State.AllLoadsOf(fact.Name) {
			known[load.Name()] = true
			if load.RetryOf == "" && goesBy(load, name) {
				latest = max(latest, load.Batch)
			}
		}
	}
	if latest > 0 {
		return fault.New(fault.Data, "batch %d has no load of this file", batch).In(name).Fix("the latest that has is batch %d", latest)
	}
	err := fault.New(fault.Data, "the output has no load of a file of this name").In(name)
	names := slices.Sorted(maps.Keys(known))
	near := job.Nearest(name, names)
	namesakes := slices.DeleteFunc(names, func(other string) bool { return path.Base(other) != filepath.Base(name) })
	if n := len(namesakes); n > 1 {
		// To offer just one would invite withdrawing the wrong file.
		return err.Fix("give its folder too: %s have that name, such as %s and %s",
			humanize.Count(n, "loaded file"), fault.Printable(namesakes[0]), fault.Printable(namesakes[n-1]))
	}
	if len(namesakes) == 1 {
		near = namesakes[0]
	}
	if near != "" {
		return err.Fix("did you mean %s?", fault.Printable(near))
	}
	return err.Fix("name it as `source` finds it, from the job's folder, or pick its loads with --batch")
}
