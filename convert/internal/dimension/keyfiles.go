package dimension

import (
	"context"
	"slices"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/lookup"
)

// keyFiles is where a dimension's issued keys came from.
type keyFiles struct {
	whole []txlog.File // those that were read without loss, and so can be merged
	// apart holds the members of the ledger that come from the others.
	apart map[int32]bool
	// areRenamed says that some of those have another name for the dimension or its key columns.
	areRenamed bool
	// adopted names the dimensions no longer in the job whose keys are among them.
	adopted []string
}

func (k *Issuer) keyFileFields() []formats.Field {
	return txlog.KeyFields(k.dimension.Schema.KeyFields(), k.Ledger.Surrogate.Type)
}

// readKeys adds a file of issued keys to the ledger.
func (k *Issuer) readKeys(ctx context.Context, out *txlog.Snapshot, file txlog.File) error {
	opened, err := k.dimension.openState(ctx, out, file, k.keyFileFields(), "know which keys were issued")
	if err != nil || opened == nil {
		return err
	}
	first, altered := k.Ledger.Len(), 0
	misfits, err := opened.each(ctx, func(columns table.Columns) { altered += k.addEarlierKeys(columns) })
	// A restore may take back what has become of a key, so its file is never merged.
	if misfits+altered > 0 {
		for member := first; member < k.Ledger.Len(); member++ {
			k.files.apart[int32(member)] = true
		}
		return err
	}
	k.files.whole = append(k.files.whole, file)
	k.files.areRenamed = k.files.areRenamed || opened.isRenamed || txlog.TableOf(file.Path) != txlog.Keys.Folder(k.dimension.Name)
	return err
}

// addEarlierKeys takes rows with the columns of txlog.KeyFields, and counts those that the log of codes alters.
func (k *Issuer) addEarlierKeys(columns table.Columns) (altered int) {
	parts, rules := len(k.Ledger.Key), k.dimension.Schema.Rules()
	code := copyCodes(make([]formats.Column, parts), columns[:parts])
	issued, starts, batches, kept := columns[parts], columns[parts+1], columns[parts+2], columns[parts+3]
	for row := range issued.Len {
		// After a change of types, a key that they cannot hold stands for nobody.
		if issued.IsNull(row) || rules.IsBlank(code, row) {
			continue
		}
		if !issued.Type.InBytes() {
			k.numbering.Counter.Use(issued.Int(row))
		}
		isRecoded := k.recode(code, issued, row)
		if k.isRevoked(code, issued, row) {
			altered++
			continue
		}
		altered += formats.Bit(isRecoded)
		start := int64(lookup.Always)
		if !starts.IsNull(row) {
			start = starts.Int(row)
		}
		fault.Must(k.Ledger.Restore(code, issued, row, start))
		k.registry.add(k.number, int(batches.Int(row)), !kept.IsNull(row) && kept.Int(row) != 0)
	}
	return altered
}

// recode overwrites the code of an issued key if that has been corrected, and reports whether it has.
func (k *Issuer) recode(code []*formats.Column, issued *formats.Column, row int) bool {
	for _, d := range k.registry.dimensions {
		if now, at, isRecoded := d.codes.codeNow(code, issued, row); isRecoded {
			for i, part := range code {
				part.Set(row, now[i], at)
			}
			return true
		}
	}
	return false
}

func (k *Issuer) isRevoked(code []*formats.Column, issued *formats.Column, row int) bool {
	return slices.ContainsFunc(k.registry.dimensions, func(d *Dimension) bool { return d.codes.isRevoked(code, issued, row) })
}

// stageKeys writes the keys that the batch has issued, and merges the earlier files when that is due.
func (k *Issuer) stageKeys(ctx context.Context, tx *txlog.Transaction) error {
	members := k.ownMembers(k.registry.earlier)
	if k.files.areRenamed || len(members) > 0 && len(k.files.whole) >= mostStateFiles {
		members = slices.DeleteFunc(k.ownMembers(0), func(member int32) bool { return k.files.apart[member] })
		tx.Remove(k.files.whole...)
	}
	return k.dimension.stageState(ctx, tx, txlog.Keys, k.keyFileFields(), len(members), func(columns table.Columns, from, to int) {
		k.fillKeyRows(columns, members[from:to])
	})
}

func (k *Issuer) fillKeyRows(columns table.Columns, members []int32) {
	for i, values := range append(slices.Clone(k.Ledger.Key), k.Ledger.Surrogate) {
		columns[i].Gather(values, members)
	}
	parts := len(k.Ledger.Key)
	starts, batches, kept := columns[parts+1], columns[parts+2], columns[parts+3]
	for _, member := range members {
		appendTime(starts, k.Ledger.Starts[member])
		batches.AppendInt(int64(k.BatchOf(int(member))))
		kept.AppendInt(int64(formats.Bit(k.registry.kept[member])))
	}
}

// appendTime appends NULL for an open end.
func appendTime(times *formats.Column, t int64) {
	if t == lookup.Always || t == lookup.Forever {
		times.AppendNulls(1)
	} else {
		times.AppendInt(t)
	}
}

func timeOr(times *formats.Column, row int, open int64) int64 {
	if times.IsNull(row) {
		return open
	}
	return times.Int(row)
}
