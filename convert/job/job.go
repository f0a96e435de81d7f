// Package job describes what to convert. Load reads a job file; a program can also build a Job,
// and write it as a job file with Job.YAML. The zero value of every setting is its default.
package job

import (
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
)

// Job is a whole job file.
type Job struct {
	File        string // the job file's path, for messages; empty for a job built in code
	Dir         string // the folder that relative paths start from
	Output      string // default "out"
	Compression string // "snappy" (default), "zstd", "gzip" or "none"
	TableFormat TableFormat
	KeepDays    *int   // for how many days removed files can be restored; default 30
	TimeZone    string // an IANA name such as "America/New_York"; by default UTC
	Dimensions  []Dimension
	Facts       []Fact

	lines map[string]int64 // line of each setting by its path, such as "facts.sales.lookups.0.columns"
	text  string           // the job file, for quoting a line
}

// Table holds the settings that facts and dimensions share.
type Table struct {
	Name    string
	Was     string   // its name in earlier batches
	Source  []string // files, globs, folders or s3:// addresses
	Rename  []Rename
	Derive  []Derived
	Types   []ColumnType
	CSV     CSV
	Where   []Filter
	Control Control
}

// Rename reads a source column under another name.
type Rename struct {
	From string
	To   string
}

// ColumnType declares the type of a column.
type ColumnType struct {
	Column string
	Type   formats.Type
}

// CSV says how a table's CSV files are written.
type CSV struct {
	Delimiter  string // by default found from the header
	Quote      csv.Quoting
	Escape     csv.Escaping
	NoHeader   bool
	Columns    []string
	Encoding   string
	Nulls      []string // when not nil, replaces the default words
	Decimal    string   // "." or ","
	DateFormat string   // such as "%d/%m/%Y"

	timeZone string // the job's
	Skip     int    // the first lines, which are passed over
	Trailer  int    // the last lines, which are passed over
	Totals   csv.Totals
}

// Filter keeps the rows whose column is among the values.
type Filter struct {
	Column string
	Values []string
}

// Dimension describes an extract and the rules of its keys.
type Dimension struct {
	Table
	Latest           bool     // read only the last snapshot that Source finds
	NaturalKey       []string // may be empty for bands
	SurrogateKey     string
	Case             Case
	Trim             Trim
	Duplicates       Duplicates
	UnknownKey       string // default "-1"
	BlankKey         string // default UnknownKey
	NewKeys          NewKeys
	InferredFlag     string // default "is_inferred"
	Defaults         []Default
	ValidFrom        string
	ValidTo          string
	ValidToExclusive bool // valid_to_inclusive: false
	Cache            Cache
	Aliases          *Aliases
	MaxLost          *Limit // nil for the default
}

// Aliases describes a table of codes that stand for other codes.
type Aliases struct {
	Source []string
	From   []string // one column for each part of the natural key
	To     []string
	CSV    CSV
}

// Default is an attribute of inferred and unknown members, as text.
type Default struct {
	Column string
	Value  string
}

// IsNow reports whether the default is the batch time, in a column of some type.
func (d Default) IsNow(column formats.Type) bool { return d.Value == Now && column.IsTime() }

// Fact describes staging files and how to key them.
type Fact struct {
	Table
	BadRows       Policy // Fail (default) or Reject
	ChangedFiles  ChangedFiles
	RepeatedFiles RepeatedFiles
	Unique        []string
	Existing      []string // the source of an extract of the target table
	Drop          []string
	PartitionBy   []string
	Lookups       []Lookup
	Optional      []string // the columns that a file may lack
	NewColumns    NewColumns
	MaxBadRows    *Limit // for each file; nil for the default
	Audit         Audit
}

// Audit names the columns that say where each row came from. One without a name is left out.
type Audit struct {
	Load   string
	Batch  string
	File   string
	Record string
}

// Lookup finds a member of a dimension for each row of a fact.
type Lookup struct {
	Dimension   string
	Columns     []string // default: the natural key's names
	As          string   // default: the surrogate key's name; empty when the dimension has none
	AsOf        string   // a column, or Now
	Take        []Take
	OnMissing   Policy // default Infer, or Ignore when the dimension has no surrogate key
	OnBlank     Policy // default Unknown, or Ignore when the dimension has no surrogate key
	QuietBlanks bool   // log_blanks: false
	MaxMissing  *Limit
	Else        *Fallback
}

// Fallback is another way to find the member of a row whose key is blank or missing.
type Fallback struct {
	Dimension string
	Columns   []string // default: the natural key's names
	AsOf      string   // default: that of the lookup before it, if the dimension keeps history
	Else      *Fallback
}

// Now is the AsOf, and the Value of a Default, that stands for the batch time.
const Now = "now"

// Take copies a column of the member into the fact.
type Take struct {
	As     string // default: Column
	Column string
}

// Limit is a number of rows, or a percentage of them.
type Limit struct {
	Amount  float64
	Percent bool
}

// IsExceeded reports whether a count, out of some total, is past the limit.
func (l *Limit) IsExceeded(count, total int64) bool {
	if l.Percent {
		// The margin keeps a share that is exactly the limit from failing by rounding.
		return float64(count)*100 > l.Amount*float64(total)*(1+1e-12)
	}
	return float64(count) > l.Amount
}

// Policy says what becomes of a row.
type Policy string

// The policies.
const (
	Infer   Policy = "infer"
	Unknown Policy = "unknown"
	Ignore  Policy = "ignore"
	Hold    Policy = "hold"
	Reject  Policy = "reject"
	Fail    Policy = "fail"
)

// The settings that choose among a few words.
type (
	// Case says whether text keys that differ in case are one key.
	Case string
	// Trim says which outer white space of a text key is ignored.
	Trim string
	// Duplicates says what two members with one natural key lead to.
	Duplicates string
	// NewKeys says how inferred members are numbered.
	NewKeys string
	// Cache says where a dimension's index is kept.
	Cache string
	// ChangedFiles says what a loaded name with new content means.
	ChangedFiles string
	// RepeatedFiles says what loaded content under a new name means.
	RepeatedFiles string
	// NewColumns says what a source column that earlier files lacked leads to.
	NewColumns string
	// TableFormat says how the output's tables are published.
	TableFormat string
)

// The words of those settings; the first of each is its default.
const (
	CaseIgnore Case = "ignore"
	CaseExact  Case = "exact"

	TrimBoth  Trim = "both"
	TrimRight Trim = "right"
	TrimNone  Trim = "none"

	DuplicatesFail Duplicates = "fail"
	DuplicatesMin  Duplicates = "min"
	DuplicatesMax  Duplicates = "max"
	// DuplicatesLatest lets the version that started last win.
	DuplicatesLatest Duplicates = "latest"

	NewKeysNegative NewKeys = "negative"
	NewKeysNext     NewKeys = "next"
	NewKeysHash     NewKeys = "hash"

	CacheMemory Cache = "memory"
	CacheDisk   Cache = "disk"

	ChangedFail    ChangedFiles = "fail"
	ChangedReplace ChangedFiles = "replace"
	ChangedAppend  ChangedFiles = "append"

	RepeatedFail RepeatedFiles = "fail"
	RepeatedSkip RepeatedFiles = "skip"
	RepeatedLoad RepeatedFiles = "load"

	NewColumnsFail NewColumns = "fail"
	NewColumnsAdd  NewColumns = "add"

	ParquetFolders TableFormat = "parquet"
	DeltaTables    TableFormat = "delta"
)
