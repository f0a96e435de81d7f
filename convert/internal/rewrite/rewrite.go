// Package rewrite changes what earlier batches published, without their inputs. Files never change
// in place: each function adds to a transaction the files that go, and those that take their place.
package rewrite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
)

// Rewriter rewrites files for one transaction.
type Rewriter struct {
	Workspace   *workspace.Workspace
	Dimensions  *dimension.Set
	Transaction *txlog.Transaction

	// spelling is that of the fact at hand, for text that gets another type.
	spelling csv.Options
}

// candidate is a published file that may need rewriting.
type candidate struct {
	file   txlog.File
	source source.File
	// edit, if set, changes the copy's reading and editing before it runs.
	edit func(*table.Copy)
	// intact is nil until the file has been hashed.
	intact *bool
}

func (c *candidate) isIntact(ctx context.Context) (bool, error) {
	if c.intact == nil {
		intact, err := txlog.IsIntact(ctx, c.source, c.file)
		if err != nil {
			return false, err
		}
		c.intact = &intact
	}
	return *c.intact, nil
}

// find returns the files that are in the output. Those that were moved away are passed over.
func (r Rewriter) find(ctx context.Context, files []txlog.File) (found []*candidate, away []txlog.File, err error) {
	all := make([]*candidate, len(files))
	err = flow.Each(ctx, 4*r.Workspace.Threads, len(files), func(i int) error {
		located, err := r.Workspace.Output.Source(ctx, files[i])
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		all[i] = &candidate{file: files[i], source: located}
		return err
	})
	for i, c := range all {
		if c != nil {
			found = append(found, c)
		} else if !files[i].Outdated {
			away = append(away, files[i])
		}
	}
	return found, away, err
}

// passOver leaves out files that are not there to be rewritten. Should they come back, they no longer fit their table.
func (r Rewriter) passOver(away []txlog.File) {
	if len(away) == 0 {
		return
	}
	r.noteRowsAway(away)
	for _, file := range away {
		r.Transaction.PassOver(file)
	}
	r.Workspace.Notices.Add("passed over %s of %s with %s, moved away earlier, such as %s; those rows stay as they were, wherever they are",
		humanize.Count(len(away), "file"), txlog.TableOf(away[0].Path), humanize.Count(txlog.RowsIn(away), "row"), away[0].Path)
}

// replace is the one way in which files are rewritten. With inOrder, one is finished before the next starts.
func (r Rewriter) replace(ctx context.Context, layout *table.Layout, candidates []*candidate, inOrder bool) error {
	threads := r.Workspace.Threads
	atOnce := 1
	// Many files get a thread each, and a few get all the threads in turn.
	if !inOrder && len(candidates) >= 4*threads {
		atOnce, threads = 2*threads, 1
	}
	return flow.Each(ctx, atOnce, len(candidates), func(i int) error { return r.replaceOne(ctx, layout, candidates[i], i, threads) })
}

// replaceOne rewrites the nth file of a table, without the loads that the batch has removed from it.
func (r Rewriter) replaceOne(ctx context.Context, layout *table.Layout, c *candidate, n, threads int) error {
	target := table.Target{Work: r.Transaction.Work, Load: c.file.Load(), Path: r.pathsFor(c.file, n), Threads: threads}
	copier := table.Copy{Layout: layout, Target: target, Segments: c.file.Segments, Only: r.Transaction.Staying(c.file), CSV: r.spelling, KeepEmpty: true}
	if c.edit != nil {
		c.edit(&copier)
	} else {
		// No row changes its partition, so chunks can be copied as they are.
		copier.Layout = layout.Unpartitioned()
		copier.Target.Path = func(string) string { return r.ownPath(c.file) }
	}
	var written []txlog.File
	// Hashing a file is serial, so it runs beside the copy. Its error comes first.
	check := func() error {
		if _, err := c.isIntact(ctx); err != nil {
			return err
		}
		return r.checkSegments(ctx, c)
	}
	err := flow.All(ctx, threads, check, func() (err error) {
		written, err = copier.Run(ctx, c.source)
		return explainMisfit(err)
	})
	if err != nil {
		return err
	}
	r.Transaction.Remove(c.file)
	return r.addCopies(ctx, c, written)
}

// addCopies adds the files that were made from a candidate. Their fresh digests must not hide that it had been changed.
func (r Rewriter) addCopies(ctx context.Context, c *candidate, copies []txlog.File) error {
	intact, err := c.isIntact(ctx)
	if err != nil {
		return err
	}
	if !intact {
		r.Workspace.Notices.Add("%s had been changed since it was published, so what is rewritten from it counts as changed too", c.file.Path)
	}
	for i := range copies {
		copies[i].Altered, copies[i].FirstBatch, copies[i].FormerOf = !intact, c.file.FirstBatch, c.file.FormerOf
	}
	r.Transaction.Add(copies...)
	return nil
}

// explainMisfit gives its remedy to the error for a published value that a new type cannot hold.
func explainMisfit(err error) error {
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Class == fault.Data && failure.Value != "" && failure.Column != "" && holdsRows(failure.File) {
		return failure.Fix("declare a type in `types` that this value fits, or set the `csv` format that it is written in; nothing was changed")
	}
	return err
}

// holdsRows reports whether a file has the rows of a published table.
func holdsRows(path string) bool {
	return txlog.IsPublished(path) || txlog.WholeHeld.Holds(path) || txlog.WholeRejected.Holds(path)
}

func (r Rewriter) ownPath(file txlog.File) string {
	return path.Dir(file.Path) + "/" + file.RewrittenName(r.Transaction.Work.Batch) + ".parquet"
}

// pathsFor names the files that take the place of the nth of a table: its own, and one for each other partition that its rows move to.
func (r Rewriter) pathsFor(file txlog.File, n int) func(partition string) string {
	folder := txlog.TableOf(file.Path)
	own := strings.TrimPrefix(path.Dir(file.Path)+"/", folder+"/")
	moved := table.PathIn(folder, fmt.Sprintf("%s-%s-%07d", file.Load(), txlog.Name(r.Transaction.Work.Batch), n+1))
	return func(partition string) string {
		if partition == own {
			return r.ownPath(file)
		}
		return moved(partition)
	}
}

// reshape rewrites all the files of a table whose columns have been widened or added to.
func (r Rewriter) reshape(ctx context.Context, area txlog.Area, name string, layout *table.Layout) error {
	candidates, away, err := r.find(ctx, r.Transaction.Remaining(area, name))
	if err != nil {
		return err
	}
	r.passOver(away)
	r.noteReshaped(area.Folder(name), candidates)
	return r.replace(ctx, layout, candidates, false)
}

func (r Rewriter) noteReshaped(folder string, files []*candidate) {
	var rows int64
	for _, c := range files {
		rows += c.file.Rows
	}
	if len(files) > 0 {
		r.Workspace.Notices.Add("the columns of %s have changed, so this batch rewrites %s to match, with %s",
			folder, humanize.Count(len(files), "published file"), humanize.Count(rows, "row"))
	}
}

// Members brings the files of inferred/ up to their dimensions' columns, and takes out the
// placeholders whose keys have gone to other members.
func (r Rewriter) Members(ctx context.Context) error {
	r.spelling = csv.Options{Zone: r.Workspace.Job.Zone()}
	for _, d := range r.Dimensions.All {
		isDropped := d.DroppedPlaceholders()
		if !d.IsReshaped() && isDropped == nil {
			continue
		}
		layout, err := table.NewLayout(d.Schema.Columns, nil, r.Workspace.Job.Compression)
		if err != nil {
			return err
		}
		if isDropped == nil {
			err = r.reshape(ctx, txlog.Inferred, d.Name, layout)
		} else {
			err = r.dropPlaceholders(ctx, d, layout, isDropped)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Rewriter) dropPlaceholders(ctx context.Context, d *dimension.Dimension, layout *table.Layout, isDropped func(*formats.Column, int) bool) error {
	candidates, _, err := r.find(ctx, r.Transaction.Remaining(txlog.Inferred, d.Name))
	if err != nil {
		return err
	}
	var chosen []*candidate
	for _, c := range candidates {
		hasAny, err := table.Search(ctx, []source.File{c.source}, layout.Fields[d.Schema.Surrogate], isDropped)
		if err != nil {
			return err
		}
		c.edit = func(copier *table.Copy) {
			copier.Fields, copier.KeepEmpty = layout.Fields, false
			copier.NewEditor = func(string) table.Editor {
				return table.Where(d.Schema.Surrogate, func(keys *formats.Column, row int) bool { return !isDropped(keys, row) })
			}
		}
		if hasAny || d.IsReshaped() {
			chosen = append(chosen, c)
		}
	}
	return r.replace(ctx, layout, chosen, false)
}
