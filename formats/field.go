package formats

import (
	"slices"
	"strings"
)

// Field is a named column of a table, with the way that its values are spelled in CSV.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
	Spelling
	// Use is set only while an input is read.
	Use Use `json:"-"`
}

// Use is what lookups and filters ask of a column's values beyond their type. A value that falls
// short makes a bad row, but stays as it is.
type Use uint8

// The last two are for a job without a time zone, which cannot relate an offset to a wall clock.
const (
	AsTime    Use = 1 << iota // each is a date or time
	OnlyUTC                   // none is text with an offset other than zero
	OnlyZoned                 // none is a date, or a time without a zone
)

// Under returns what is left of a use in a job that has a time zone, or has none.
func (u Use) Under(hasZone bool) Use {
	if hasZone {
		return u & AsTime
	}
	return u
}

// Spelling is what the values of a CSV column showed about their form. An empty part is not settled yet.
type Spelling struct {
	// Inferred marks a type that nobody declared. Such a column refuses the spellings that would
	// have given it another type, such as 007 for an integer.
	Inferred bool `json:"inferred,omitempty"`
	// Guessed marks an inferred type that only a sample has borne out. Such a column also refuses
	// zeros past its scale, which change no value but would have given it a longer scale.
	Guessed bool `json:"-"`
	// DecimalMark is "." or ",".
	DecimalMark string `json:"decimal_mark,omitempty"`
	// Currency is the one currency sign that the column's numbers may have.
	Currency string `json:"currency,omitempty"`
	// Key marks a column that is read as a key. ="7" is then 7, and a number that a spreadsheet has rounded is refused.
	Key bool `json:"-"`
	// DateOrder is "dmy" or "mdy", for dates that start with two numbers.
	DateOrder string `json:"date_order,omitempty"`
	// Ambiguous names the setting, "date_format" or "decimal", for want of which the column stayed text.
	Ambiguous string `json:"ambiguous,omitempty"`
	// Zoned marks a history's column of text whose times have a zone.
	Zoned bool `json:"zoned,omitempty"`
	// Duration is the unit, "s", "ms", "us" or "ns", that a Parquet file has given for an integer.
	Duration string `json:"duration,omitempty"`
}

// WithKeys returns a copy of fields in which those with these names are keys.
func WithKeys(fields []Field, names []string) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Key = IndexOfName(names, fields[i].Name) >= 0
	}
	return fields
}

// NameKey returns the form in which column names are compared: without case or outer space.
func NameKey(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// IndexOfName returns the position of a column name, or -1.
func IndexOfName(names []string, name string) int {
	key := NameKey(name)
	return slices.IndexFunc(names, func(other string) bool { return NameKey(other) == key })
}

// IndexOfField returns the position of the field with that name, or -1.
func IndexOfField(fields []Field, name string) int {
	key := NameKey(name)
	return slices.IndexFunc(fields, func(field Field) bool { return NameKey(field.Name) == key })
}

// Positions finds many names in time that does not grow with the number of columns.
type Positions map[string]int

// PositionsOf indexes distinct names.
func PositionsOf(names []string) Positions {
	positions := make(Positions, len(names))
	for i, name := range names {
		positions[NameKey(name)] = i
	}
	return positions
}

// Of returns the position of a name, or -1.
func (p Positions) Of(name string) int {
	if at, found := p[NameKey(name)]; found {
		return at
	}
	return -1
}

// Names returns the names of the fields.
func Names(fields []Field) []string {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return names
}

// SameShape reports whether two lists of fields have the same names and types, in the same order.
func SameShape(a, b []Field) bool {
	return slices.EqualFunc(a, b, func(x, y Field) bool { return x.Name == y.Name && x.Type == y.Type })
}
