package table

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/source"
)

// Require finds a file of the output that cannot be done without. The purpose completes "it is
// needed to" in the error for one that was moved away.
func Require(ctx context.Context, out *txlog.Snapshot, file txlog.File, purpose string) (source.File, error) {
	found, err := out.Source(ctx, file)
	if !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	if file.Outdated {
		return found, fault.New(fault.Data, "this file was away when a batch rewrote its table, and it is needed to %s", purpose).In(file.Path).
			Fix("%s", out.State.RefitRemedy(file))
	}
	moved := fault.New(fault.Data, "this file is no longer in the output, and it is needed to %s", purpose).In(file.Path)
	if !txlog.IsPublished(file.Path) {
		return found, moved.Fix("restore it from a backup")
	}
	return found, moved.Fix("put it back; if it is lost, %s", out.State.ReloadRemedy(file))
}

// RequireIntact is Require for a file of the state, whose bytes must be those that were committed.
func RequireIntact(ctx context.Context, out *txlog.Snapshot, file txlog.File, purpose string) (source.File, error) {
	found, err := Require(ctx, out, file, purpose)
	if err != nil {
		return found, err
	}
	intact, err := txlog.IsIntact(ctx, found, file)
	if err != nil || intact {
		return found, err
	}
	return found, ErrDamaged(file, purpose)
}

// ErrDamaged is the error for a needed file of the state whose bytes have changed.
func ErrDamaged(file txlog.File, purpose string) error {
	return fault.New(fault.Data, "this file is damaged, or was overwritten by another, and it is needed to %s", purpose).In(file.Path).
		Fix("restore it from a backup")
}

// Scan passes the splits of a file through some stages. A bad row is an error.
func Scan[W any](ctx context.Context, file source.File, options csv.Options, fields []formats.Field, threads int, stages ...flow.Stage[flow.Item[W]]) error {
	return ScanFor(ctx, formats.Demand{}, file, options, fields, threads, stages...)
}

// ScanFor is Scan for stages that do other than hold the fields of each split.
func ScanFor[W any](ctx context.Context, demand formats.Demand, file source.File, options csv.Options, fields []formats.Field, threads int, stages ...flow.Stage[flow.Item[W]]) error {
	refuseBad := flow.Stage[flow.Item[W]]{Do: func(it *flow.Item[W]) error {
		if bad := it.Bad(); len(bad) > 0 {
			return bad[0].Fault
		}
		return nil
	}}
	return scan(ctx, demand, file, options, fields, threads, append([]flow.Stage[flow.Item[W]]{refuseBad}, stages...)...)
}

// ScanWithMisfits is Scan for a file in which a value that does not fit its field may count as NULL.
func ScanWithMisfits[W any](ctx context.Context, file source.File, options csv.Options, fields []formats.Field, threads int, stages ...flow.Stage[flow.Item[W]]) error {
	return scan(ctx, formats.Demand{}, file, options, fields, threads, stages...)
}

func scan[W any](ctx context.Context, demand formats.Demand, file source.File, options csv.Options, fields []formats.Field, threads int, stages ...flow.Stage[flow.Item[W]]) error {
	input, err := source.Open(ctx, file, options)
	if err != nil {
		return err
	}
	defer input.Close()
	reader, err := input.ReadFor(demand, fields, 0)
	if err != nil {
		return err
	}
	if err := flow.Splits(ctx, reader, threads, stages...); err != nil {
		return err
	}
	return input.Unchanged()
}

// Each calls visit with the columns of each split of a Parquet file, in order.
func Each(ctx context.Context, file source.File, fields []formats.Field, visit func(columns Columns, rows int) error) error {
	type item = flow.Item[struct{}]
	return Scan(ctx, file, csv.Options{}, fields, 1, flow.Stage[item]{Ordered: true, Do: func(it *item) error {
		columns, err := ColumnsOf(it.Split, len(fields))
		if err != nil {
			return err
		}
		return visit(columns, it.Rows)
	}})
}

// Search calls isLast with each row of one column of some Parquet files, and stops and reports it if that returns true.
func Search(ctx context.Context, files []source.File, field formats.Field, isLast func(values *formats.Column, row int) bool) (found bool, err error) {
	for i := 0; i < len(files) && !found && err == nil; i++ {
		err = Each(ctx, files[i], []formats.Field{field}, func(columns Columns, rows int) error {
			for row := range rows {
				if isLast(columns[0], row) {
					found = true
					return flow.Stop
				}
			}
			return nil
		})
	}
	return found, err
}

// ColumnsOf decodes the first n columns of a split.
func ColumnsOf(split formats.Split, n int) (columns Columns, err error) {
	columns = make(Columns, n)
	for i := range columns {
		if columns[i], err = split.Column(i); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// FieldsOf returns the columns of a Parquet file.
func FieldsOf(ctx context.Context, file source.File) ([]formats.Field, error) {
	input, err := source.Open(ctx, file, csv.Options{})
	if err != nil {
		return nil, err
	}
	defer input.Close()
	return input.Fields(), nil
}

// IntactIdentities finds some files of txlog.Identities, which can be done without. It returns nil unless all are there, undamaged, with some columns.
func IntactIdentities(ctx context.Context, out *txlog.Snapshot, files []txlog.File, columns []string) (all []source.File, _ error) {
	for _, file := range files {
		if load := out.State.Loads[file.Load()]; load != nil && !load.HasIdentities(columns) {
			return nil, nil
		}
		found, err := out.Source(ctx, file)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		if intact, err := txlog.IsIntact(ctx, found, file); err != nil || !intact {
			return nil, err
		}
		fields, err := FieldsOf(ctx, found)
		if err != nil || slices.ContainsFunc(columns, func(name string) bool { return formats.IndexOfField(fields, name) < 0 }) {
			return nil, err
		}
		all = append(all, found)
	}
	return all, nil
}
