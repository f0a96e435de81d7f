// Package formats defines what every reader and writer shares: column types,
// columns in memory, and the splits that a file is read in.
package formats

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/internal/lazy"
)

// Kind is the family of a column's type.
type Kind uint8

// The kinds that a job file cannot name come only from Parquet files: see IsDeclarable.
const (
	String      Kind = iota // bytes: UTF-8
	Bool                    // ints: 0 or 1
	Int32                   // ints
	Int64                   // ints
	Float64                 // ints: IEEE 754 bits
	Decimal                 // unscaled; ints up to MaxIntPrecision digits, else 16 big-endian bytes
	Date                    // ints: days since 1970-01-01
	Timestamp               // ints: Units since 1970-01-01, wall clock; or bytes, see Int96
	TimestampTZ             // ints: Units since 1970-01-01 UTC
	Int8                    // ints
	Int16                   // ints
	Uint8                   // ints
	Uint16                  // ints
	Uint32                  // ints
	Uint64                  // ints: the same 64 bits
	Float32                 // ints: IEEE 754 bits of the float32
	UUID                    // 16 bytes
	Binary                  // bytes
	Opaque                  // leaves: nested and rare types, which are only passed through
	Time                    // ints: microseconds since midnight
)

var kindNames = []string{
	"string", "bool", "int32", "int64", "float64", "decimal", "date", "timestamp", "timestamptz",
	"int8", "int16", "uint8", "uint16", "uint32", "uint64", "float32", "uuid", "binary", "parquet", "time",
}

// Unit is the resolution of a timestamp.
type Unit uint8

// Int96 values are held as Parquet stores them, 12 bytes each, because no int64 spans their range and precision.
const (
	Micros Unit = iota
	Millis
	Nanos
	Int96
)

var unitNames = []string{"us", "ms", "ns", "int96"}

// Limits of decimal precision.
const (
	MaxIntPrecision = 18
	MaxPrecision    = 38
)

// MaxColumns is the most columns that a file may have.
const MaxColumns = 16384

// MicrosPerDay converts dates to timestamps.
const MicrosPerDay = 86_400_000_000

// Type is the type of a column. Equal types compare equal with ==.
type Type struct {
	Kind             Kind
	Unit             Unit   // timestamps only
	Precision, Scale int    // decimals only
	Native           string // Opaque only: the Parquet schema of the column, without its name
}

// Of returns the type of a kind that takes no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// InBytes reports whether values are held in Column.Data rather than Column.Ints.
func (t Type) InBytes() bool {
	return t.Kind == String || t.Kind == UUID || t.Kind == Binary || t.Unit == Int96 ||
		t.Kind == Decimal && t.Precision > MaxIntPrecision
}

// IsNumber reports whether the type is an integer, a decimal or a float.
func (t Type) IsNumber() bool { return t.IsInteger() || t.Kind == Decimal || t.IsFloat() }

// IsFloat reports whether the type is a float of either size.
func (t Type) IsFloat() bool { return t.Kind == Float32 || t.Kind == Float64 }

// IsInteger reports whether the type is a signed or unsigned integer of any width.
func (t Type) IsInteger() bool {
	return t.Kind == Int32 || t.Kind == Int64 || t.Kind >= Int8 && t.Kind <= Uint64
}

// IsTime reports whether the type is a date or a timestamp.
func (t Type) IsTime() bool { return t.Kind >= Date && t.Kind <= TimestampTZ }

// IsDeclarable reports whether a job file can name the type.
func (t Type) IsDeclarable() bool {
	return t.Kind <= TimestampTZ && t.Unit == Micros || t.Kind == Time || t.Kind == UUID
}

// DeclarableNames lists those types for a message.
const DeclarableNames = "string, bool, int32, int64, float64, decimal(p,s), date, time, timestamp, timestamptz or uuid"

// String spells the type as a job file does.
func (t Type) String() string {
	name := kindNames[t.Kind]
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("%s(%d,%d)", name, t.Precision, t.Scale)
	case t.Kind == Opaque:
		return name + "(" + t.Native + ")"
	case t.Unit != Micros:
		return name + "(" + unitNames[t.Unit] + ")"
	}
	return name
}

// MarshalText implements encoding.TextMarshaler.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

var decimalParameters = lazy.Regexp(`^\s*(\d{1,3})\s*(?:,\s*(\d{1,3})\s*)?$`)

// ParseType is the inverse of Type.String.
func ParseType(text string) (Type, error) {
	name, rest, hasParameters := strings.Cut(strings.TrimSpace(text), "(")
	parameters, closed := strings.CutSuffix(rest, ")")
	index := slices.Index(kindNames, strings.ToLower(strings.TrimSpace(name)))
	if index >= 0 && hasParameters == closed {
		t := Type{Kind: Kind(index)}
		unit := slices.Index(unitNames, parameters)
		switch {
		case t.Kind == Decimal:
			return parseDecimalType(text, parameters)
		case t.Kind == Opaque && parameters == "int64 time(us,local)": // Parquet's name for it
			return Of(Time), nil
		case t.Kind == Opaque && hasParameters:
			t.Native = parameters
			return t, nil
		case t.Kind != Opaque && !hasParameters:
			return t, nil
		case t.IsTime() && t.Kind != Date && unit >= 0:
			t.Unit = Unit(unit)
			return t, nil
		}
	}
	return Type{}, fmt.Errorf("%q is not a type; use %s", text, DeclarableNames)
}

func parseDecimalType(text, parameters string) (Type, error) {
	t := Type{Kind: Decimal}
	if match := decimalParameters().FindStringSubmatch(parameters); match != nil {
		t.Precision, _ = strconv.Atoi(match[1])
		t.Scale, _ = strconv.Atoi(match[2])
	}
	if t.Precision < 1 || t.Precision > MaxPrecision || t.Scale > t.Precision {
		return Type{}, fmt.Errorf("%q is not a type; write decimal(p,s) with 1 to %d digits in all, s of them after the point", text, MaxPrecision)
	}
	return t, nil
}
