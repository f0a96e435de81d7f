package status

import (
	"maps"
	"slices"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/txlog"
)

// ExtractChange says that an extract, or its aliases, had other content than the time before.
type ExtractChange struct {
	Dimension string `json:"dimension"`
	// Files counts the files that were new, changed or gone, and Named has up to 20 of them.
	Files int      `json:"files"`
	Named []string `json:"named"`
	// RowsBefore and Rows count the extract's rows. Each is nil if it is not known.
	RowsBefore *int64 `json:"rows_before"`
	Rows       *int64 `json:"rows"`
}

// compareExtract returns nil if the files of a dimension are as they were.
func compareExtract(name string, before *txlog.Dimension, inputs []txlog.Input, rows *int64) *ExtractChange {
	if before == nil {
		return nil
	}
	earlier := slices.Concat(before.Extract, before.Aliases)
	names := withOtherContent(inputs, earlier)
	if len(names) == 0 {
		names = withOtherContent(earlier, inputs)
	}
	if len(names) == 0 {
		return nil
	}
	return &ExtractChange{Dimension: name, Files: len(names), Named: firstNames(names), RowsBefore: before.Rows, Rows: rows}
}

// withOtherContent names the inputs whose content none of some others has. A new name alone is no change.
func withOtherContent(inputs, others []txlog.Input) (names []string) {
	known := map[string]bool{}
	for _, other := range others {
		known[other.Hash] = true
	}
	for _, input := range inputs {
		if !known[input.Hash] {
			names = append(names, input.Name)
		}
	}
	return names
}

func firstNames(names []string) []string {
	return append([]string{}, names[:min(len(names), mostNamed)]...)
}

func extractChangesOf(before *txlog.State, record *txlog.Record) []ExtractChange {
	changes := []ExtractChange{}
	if record.Kind == txlog.KindRestore {
		return changes // it reads no extract
	}
	for _, name := range slices.Sorted(maps.Keys(record.Dimensions)) {
		d := record.Dimensions[name]
		if d == nil {
			continue
		}
		if change := compareExtract(name, before.Dimensions[name], slices.Concat(d.Extract, d.Aliases), d.Rows); change != nil {
			changes = append(changes, *change)
		}
	}
	return changes
}

// describeExtract names the files of an extract, and says how they differ from those that a batch last read.
func (d *Dimension) describeExtract(set *dimension.Set, recorded *txlog.Dimension) {
	var names []string
	for _, input := range set.Named(d.Name).Extract.Inputs {
		names = append(names, input.Name)
	}
	d.Files, d.Named = len(names), firstNames(names)
	d.Changed = compareExtract(d.Name, recorded, set.InputsOf(d.Name), d.Rows)
}
