package plan

import (
	"fmt"
	"slices"

	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
)

// headerCheck lists the columns that a fact's files may have, and those that they must.
type headerCheck struct {
	known    formats.Positions
	required []string
	// settled columns were in the first file, or are dropped, so none of them is another's new name.
	settled formats.Positions
}

func newHeaderCheck(fact *job.Fact, columns []txlog.SourceColumn) headerCheck {
	dropped, optional, needed := formats.PositionsOf(fact.Drop), formats.PositionsOf(fact.Optional), formats.PositionsOf(neededColumns(fact))
	known, settled := slices.Clone(fact.Drop), slices.Clone(fact.Drop)
	var required []string
	for _, column := range columns {
		known = append(known, column.Name)
		if column.Optional {
			continue
		}
		settled = append(settled, column.Name)
		if optional.Of(column.Name) < 0 && (dropped.Of(column.Name) < 0 || needed.Of(column.Name) >= 0) {
			required = append(required, column.Name)
		}
	}
	return headerCheck{known: formats.PositionsOf(known), required: required, settled: formats.PositionsOf(settled)}
}

// CheckHeader refuses a file whose columns are not those of the fact.
func (f *Fact) CheckHeader(file source.File, fields []formats.Field) error {
	c := f.header
	if len(fields) == 0 {
		return nil // an empty file has no rows to get wrong
	}
	names := formats.Names(fields)
	present := formats.PositionsOf(names)
	for _, name := range c.required {
		if present.Of(name) < 0 {
			return inputs.MissingColumn(file, name, fields).Fix("%s", c.remedyForMissing(name, names))
		}
	}
	for _, name := range names {
		if c.known.Of(name) < 0 {
			err := fault.New(fault.Data, "this column is new: the files before this one do not have it").In(file.Name)
			err.Column = name
			return err.Fix("set `new_columns: add` or name it in `types` to load it, or name it in `drop` to leave it out")
		}
	}
	return nil
}

func (c headerCheck) remedyForMissing(missing string, names []string) string {
	remedy := fmt.Sprintf("correct the file, or set `optional: [%s]` to load the column as NULL", fault.Quote(missing))
	present := formats.PositionsOf(names)
	lacking := slices.DeleteFunc(slices.Clone(c.required), func(name string) bool { return present.Of(name) >= 0 })
	// Two new names at once are an ordinary change, however few the columns.
	if len(lacking) > max(2, len(c.required)/2) {
		return fmt.Sprintf("the file lacks %d of the fact's %d required columns. If it is not this fact's, move it away or narrow `source`; "+
			"otherwise correct its header, or list the columns in `rename` or `optional`", len(lacking), len(c.required))
	}
	newer := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return c.settled.Of(name) >= 0 })
	if len(newer) == 0 {
		return remedy
	}
	likeliest := job.Nearest(missing, newer)
	if likeliest == "" {
		likeliest = newer[len(newer)-1]
	}
	return fmt.Sprintf("if it has a new name, set `rename: {%s: %s}`; otherwise %s", fault.Quote(likeliest), fault.Quote(missing), remedy)
}
