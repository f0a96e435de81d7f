package rewrite

import (
	"cmp"
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// memberTable is a dimension's folder of inferred/ at one time.
type memberTable struct {
	dimension *txlog.Dimension
	files     []txlog.File
	// codes are its files in txlog.Codes, which list the issued keys that had been given up by then.
	codes []txlog.File
}

// restoreDimension takes back all that is known of a dimension, but for the keys that it has issued.
func (r Rewriter) restoreDimension(ctx context.Context, past *txlog.Past, name string) error {
	tx, state := r.Transaction, r.Workspace.Output.State
	now := memberTable{state.Dimensions[name], state.FilesIn(txlog.Inferred, name), state.FilesIn(txlog.Codes, name)}
	then := memberTable{past.State.Dimensions[name], past.State.FilesIn(txlog.Inferred, name), past.State.FilesIn(txlog.Codes, name)}
	if then.dimension == nil {
		if len(now.files)+len(state.FilesIn(txlog.Keys, name)) == 0 {
			tx.SetDimension(name, nil)
		}
		return nil
	}
	restored := *then.dimension
	restored.Lowest, restored.Highest = now.dimension.Lowest, now.dimension.Highest
	restored.Special = slices.Clone(now.dimension.Special)
	for _, key := range then.dimension.Special {
		if !slices.Contains(restored.Special, key) {
			restored.Special = append(restored.Special, key)
		}
	}
	isGone := func(file txlog.File) bool { return state.Files[file.Path].Path == "" }
	if slices.ContainsFunc(slices.Concat(then.files, then.codes), isGone) || !formats.SameShape(now.dimension.Columns, then.dimension.Columns) {
		var err error
		if restored.Columns, err = r.mergeMembers(ctx, past, name, then, now); err != nil {
			return err
		}
	}
	tx.SetDimension(name, &restored)
	return nil
}

// mergeMembers is for a folder that has been rewritten since. It gets its old files back, and one
// more with the members that those lack. It returns the columns that the folder then has.
func (r Rewriter) mergeMembers(ctx context.Context, past *txlog.Past, name string, then, now memberTable) ([]formats.Field, error) {
	tx := r.Transaction
	added, err := r.copyLacking(ctx, name, then, now.files)
	if err == nil {
		tx.Add(added...)
		tx.Remove(slices.DeleteFunc(now.files, func(file txlog.File) bool { return past.State.Files[file.Path].Path != "" })...)
		return then.dimension.Columns, r.revive(ctx, past, then.files)
	}
	if fault.From(err).Class != fault.Data {
		return nil, err
	}
	r.Workspace.Notices.Add("%s keeps its present columns, since a member that was inferred after batch %d does not fit the earlier ones", txlog.Inferred.Folder(name), past.State.Batch)
	added, err = r.copyLacking(ctx, name, now, then.files)
	tx.Add(added...)
	return now.dimension.Columns, err
}

// copyLacking stages, in the columns of one table, the members of some other files whose keys it
// lacks. A key that it has given up to another member stays out.
func (r Rewriter) copyLacking(ctx context.Context, name string, base memberTable, others []txlog.File) ([]txlog.File, error) {
	columns := base.dimension.Columns
	surrogate := formats.IndexOfField(columns, base.dimension.Rules.SurrogateKey)
	if surrogate < 0 {
		return nil, nil
	}
	known := map[string]bool{}
	revoked := formats.Field{Name: txlog.RevokedKeyColumn, Type: columns[surrogate].Type}
	if err := cmp.Or(r.addKeys(ctx, known, base.files, columns[surrogate]), r.addKeys(ctx, known, base.codes, revoked)); err != nil {
		return nil, err
	}
	sources, err := r.Workspace.Output.Present(ctx, others)
	if err != nil {
		return nil, err
	}
	layout, err := table.NewLayout(columns, nil, r.Workspace.Job.Compression)
	if err != nil {
		return nil, err
	}
	work := r.Transaction.Work
	isLacking := func(keys *formats.Column, row int) bool { return !keys.IsNull(row) && !known[value.Text(keys, row)] }
	return table.Copy{
		Layout: layout, Target: table.Target{Work: work, Path: table.PathIn(txlog.Inferred.Folder(name), txlog.Name(work.Batch)), Threads: r.Workspace.Threads},
		Fields: columns, NewEditor: func(string) table.Editor { return table.Where(surrogate, isLacking) },
	}.Run(ctx, sources...)
}

// addKeys adds the values of one column of some files to a set.
func (r Rewriter) addKeys(ctx context.Context, set map[string]bool, files []txlog.File, field formats.Field) error {
	sources, err := r.Workspace.Output.Present(ctx, files)
	if err != nil {
		return err
	}
	_, err = table.Search(ctx, sources, field, func(keys *formats.Column, row int) bool {
		set[value.Text(keys, row)] = true
		return false
	})
	return err
}
