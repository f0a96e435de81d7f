// Package inputs holds what reading a fact's files and a dimension's have in common: settings,
// declared types, and the errors for columns and files that are not there.
package inputs

import (
	"context"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/source"
	"github.com/factkey/factkey/formats/value"
)

// Settings returns how to read the numbers and dates that a table holds as text.
func Settings(t *job.Table) value.Settings {
	return value.Settings{Decimal: t.CSV.Decimal, DateFormat: t.CSV.DateFormat, CustomNulls: t.CSV.Nulls != nil, Zone: t.CSV.Zone()}
}

// Declare returns the fields that earlier batches fixed, with the types that the table declares:
// widened where they are known, and else added at the end. The path is the table's in the job file.
func Declare(j *job.Job, path string, t *job.Table, fixed []formats.Field) ([]formats.Field, error) {
	fields, inFixed := slices.Clone(fixed), formats.PositionsOf(formats.Names(fixed))
	for _, declared := range t.Types {
		at := inFixed.Of(declared.Column)
		if at < 0 {
			fields = append(fields, formats.Field{Name: strings.TrimSpace(declared.Column), Type: declared.Type})
			continue
		}
		field := &fields[at]
		if field.Type != declared.Type && !value.Widens(field.Type, declared.Type) {
			return nil, j.Errorf(path+".types."+declared.Column, "column %s was loaded as %s, and %s is not a wider type",
				fault.Quote(field.Name), field.Type, declared.Type).Fix("declare a wider type; or if every published value fits this one, apply it with `factkey rekey --all`")
		}
		field.Type, field.Inferred, field.Ambiguous = declared.Type, false, ""
	}
	return fields, nil
}

// NoColumn returns the error for a setting that names a column which a source does not have.
func NoColumn(j *job.Job, path, column, source string, names []string) *fault.Error {
	err := j.Errorf(path, "%s has no column %s", source, fault.Quote(column))
	if near := job.Nearest(column, names); near != "" {
		return err.Fix("did you mean %s?", fault.Quote(near))
	}
	return err.Fix("name one of its columns: %s", List(names))
}

// List joins names for a message, leaving out the end of a long list.
func List(names []string) string {
	const most = 30
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}

// NoFiles returns the error for a source that finds nothing.
func NoFiles(j *job.Job, path string, patterns []string) *fault.Error {
	return j.Errorf(path, "no file matches %s", List(patterns)).Fix("correct the path; it starts from the job file's folder")
}

// Ambiguity returns the error for a column that is needed as a date or number but stayed text, or nil.
func Ambiguity(field formats.Field, table, need string) error {
	if field.Ambiguous == "" {
		return nil
	}
	err := fault.New(fault.Data, "%s is needed as %s, but its values can be read in two ways", table, need)
	err.Column = field.Name
	return err.Fix("%s", ambiguityRemedy(field))
}

func ambiguityRemedy(field formats.Field) string {
	if field.Ambiguous == "decimal" {
		return `set csv.decimal to "." or ","`
	}
	return `set csv.date_format, such as "%d/%m/%Y" or "%m/%d/%Y"`
}

// Notices returns a line for each column that stayed text for want of a setting, or whose points
// may mark thousands.
func Notices(table string, fields []formats.Field) []string {
	var notices []string
	comma := slices.IndexFunc(fields, func(field formats.Field) bool { return field.DecimalMark == "," })
	for _, field := range fields {
		if comma >= 0 && field.Inferred && field.Type.Kind == formats.Decimal && field.Type.Scale == 3 && field.DecimalMark != "," {
			notices = append(notices, "column "+fault.Quote(field.Name)+" of "+table+" is read with a decimal point, though "+
				fault.Quote(fields[comma].Name)+` has a decimal comma; if its points mark thousands, set csv.decimal to ","`)
		}
		if field.Ambiguous != "" {
			notices = append(notices, "column "+fault.Quote(field.Name)+" of "+table+
				" stays text, since its values can be read in two ways; to type it, "+ambiguityRemedy(field))
		}
	}
	return notices
}

// Line returns the line on which a file's record starts, or 0. It reads the file again.
func Line(ctx context.Context, file source.File, options csv.Options, record int64) int64 {
	table, err := source.Open(ctx, file, options)
	if err != nil {
		return 0
	}
	defer table.Close()
	if !table.IsCSV() {
		return 0
	}
	return firstRecord(table, record-1, func(split formats.Split) int64 { return split.Line(0) })
}

// HoldsRows reports whether a file has any record.
func HoldsRows(ctx context.Context, file source.File, options csv.Options) (bool, error) {
	options.SplitBytes = 1 << 16
	table, err := source.Open(ctx, file, options)
	if err != nil {
		return false, err
	}
	defer table.Close()
	return firstRecord(table, 0, func(formats.Split) int64 { return 1 }) > 0, nil
}

// firstRecord returns what measure says of the split that starts after some records, or 0 if there is none.
func firstRecord(table *source.Table, skip int64, measure func(formats.Split) int64) (result int64) {
	reader, err := table.Read(nil, skip)
	for err == nil && result == 0 {
		var split formats.Split
		split, err = reader.Next()
		if err == nil {
			var rows int
			rows, err = split.Decode()
			if err == nil && rows > 0 {
				result = measure(split)
			}
			split.Release()
		}
	}
	return result
}

// MissingColumn returns the error for a file that lacks a column which earlier files have.
func MissingColumn(file source.File, column string, found []formats.Field) *fault.Error {
	err := fault.New(fault.Data, "this column is missing; the file has %s", List(formats.Names(found))).In(file.Name)
	err.Column = column
	return err
}

// OpaqueProblem says why a column of a passed-through type cannot be looked at.
func OpaqueProblem(field formats.Field) string {
	if value.TimeUnit(field.Type) > 0 {
		return "column " + fault.Quote(field.Name) + " holds times of day in a form that must be declared in `types`, and until then"
	}
	return "column " + fault.Quote(field.Name) + " has a nested or rare type, which"
}

// OpaqueRemedy says what to do about a passed-through column whose values are needed.
func OpaqueRemedy(field formats.Field) string {
	if value.TimeUnit(field.Type) > 0 {
		return "set types: {" + fault.Quote(field.Name) + ": time}"
	}
	return "choose another column"
}
