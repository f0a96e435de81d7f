package txlog

import (
	"slices"
	"strings"

	"github.com/factkey/factkey/formats"
)

// Dimension is what is remembered of a dimension, apart from its issued keys.
type Dimension struct {
	// Columns are the extract's, as inferred members have them: with the flag. A record leaves
	// them out while they stay the same.
	Columns []formats.Field `json:"columns,omitempty"`
	Rules   KeyRules        `json:"rules"`
	// Bands says that `valid_from` and `valid_to` hold numbers, and no dates such as 20240131.
	Bands bool `json:"bands,omitempty"`
	// DerivedIn names the time zone of its derived columns, if any depends on one.
	DerivedIn string `json:"derived_in,omitempty"`
	// Filter spells the dimension's `where`.
	Filter  string  `json:"where,omitempty"`
	Extract []Input `json:"extract"`
	// Rows counts the extract's. It is nil until the members that facts use have been recorded.
	Rows *int64 `json:"rows,omitempty"`
	// Control is the ControlDigest of the setting that the extract was checked by.
	Control string `json:"control,omitempty"`
	// Aliases are the files of its `aliases`.
	Aliases []Input `json:"aliases,omitempty"`
	// KeySpace is the same for dimensions that have shared their issued keys.
	KeySpace string `json:"key_space,omitempty"`
	// Lowest and Highest bound every integer key ever issued, and zero.
	Lowest  int64 `json:"lowest_key"`
	Highest int64 `json:"highest_key"`
	// Special lists the unknown and blank keys whose members were written to inferred/.
	Special []string `json:"special_keys,omitempty"`
	// Repaired describes the superseded keys that published facts are known to be rid of.
	Repaired KeySet `json:"repaired,omitzero"`
}

// KeyRules are the settings of a dimension that only `rekey --all` or a full refresh may change.
type KeyRules struct {
	NaturalKey   []string `json:"natural_key"`
	SurrogateKey string   `json:"surrogate_key,omitempty"`
	Case         string   `json:"case"`
	Trim         string   `json:"trim"`
	UnknownKey   string   `json:"unknown_key"`
	BlankKey     string   `json:"blank_key"`
	InferredFlag string   `json:"inferred_flag"`
	ValidFrom    string   `json:"valid_from,omitempty"`
	ValidTo      string   `json:"valid_to,omitempty"`
	// Derived has a digest of each derived column's expression.
	Derived map[string]string `json:"derived,omitempty"`
}

// KeySet stands for a set of keys by its size and a sum of hashes.
type KeySet struct {
	Count  int64  `json:"count"`
	Digest uint64 `json:"digest,string"`
}

// Fact is the shape of a fact, which its first batch fixes.
type Fact struct {
	Source  []SourceColumn  `json:"source"`
	Derived []DerivedColumn `json:"derived,omitempty"`
	// Output includes the partition columns, which the files themselves leave out.
	Output      []OutputColumn `json:"output"`
	PartitionBy []string       `json:"partition_by,omitempty"`
	// Dropped names the columns that held/ and rejected/ leave out. With any, raw_record is NULL.
	Dropped []string `json:"dropped,omitempty"`
	// TimeZone is the job's.
	TimeZone string `json:"time_zone,omitempty"`
}

// Fields returns the source columns as plain fields.
func (f *Fact) Fields() []formats.Field {
	fields := make([]formats.Field, len(f.Source))
	for i, column := range f.Source {
		fields[i] = column.Field
	}
	return fields
}

// OutputFields returns the output columns as plain fields.
func (f *Fact) OutputFields() []formats.Field {
	fields := make([]formats.Field, len(f.Output))
	for i, column := range f.Output {
		fields[i] = column.Field
	}
	return fields
}

// SourceColumn is a column of a fact's input files.
type SourceColumn struct {
	formats.Field
	// Optional columns were added after the first file; a file without one gives NULL.
	Optional bool `json:"optional,omitempty"`
	// FormerNames are those that it was published under, oldest first. Samples of records and the reasons of rejected rows go by them.
	FormerNames []string `json:"former_names,omitempty"`
}

// FormerNamesOf returns those of a source column.
func (f *Fact) FormerNamesOf(name string) []string {
	for _, column := range f.Source {
		if len(column.FormerNames) > 0 && formats.NameKey(column.Name) == formats.NameKey(name) {
			return column.FormerNames
		}
	}
	return nil
}

// WithFormerNames adds to the names of some columns all that they have had.
func (f *Fact) WithFormerNames(names []string) []string {
	all := slices.Clip(names)
	for _, name := range names {
		all = append(all, f.FormerNamesOf(name)...)
	}
	return all
}

// OutputColumn is a column of a fact's published files.
type OutputColumn struct {
	formats.Field
	// Origin describes the lookup, `derive` or `audit` setting that gives the column. It is empty for a source column.
	Origin string `json:"origin,omitempty"`
}

const auditPrefix = "audit:" // a lookup's origin may start so too, but has brackets

// AuditOrigin returns the Origin of the column that a key of `audit` gives.
func AuditOrigin(setting string) string { return auditPrefix + setting }

// AuditSetting returns the key of `audit` that gives the column, or "".
func (c OutputColumn) AuditSetting() string {
	setting, isAudit := strings.CutPrefix(c.Origin, auditPrefix)
	if !isAudit || strings.Contains(setting, "(") {
		return ""
	}
	return setting
}
