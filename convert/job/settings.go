package job

import (
	"slices"

	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/value"
)

// The tables in this file are the one description of the job file. Reading, writing, defaults, the
// check of each single setting and the JSON Schema all come from them.

func (j *Job) settings() []setting {
	return []setting{
		{"output", optional, locationOf(&j.Output, "out"), "The folder or s3:// address that receives the results."},
		{"compression", optional, choose(&j.Compression, "snappy", "zstd", "gzip", "none"), "The codec of the Parquet files."},
		{"table_format", optional, choose(&j.TableFormat, ParquetFolders, DeltaTables), "Whether each output folder is plain Parquet files or a Delta table."},
		{"keep_days", optional, days{&j.KeepDays, 30}, "For how many days the files that a batch removes are kept, so that it can be taken back."},
		{"time_zone", optional, text{to: &j.TimeZone, check: checkZone}, "The zone in which a zoned time has its date, and in which a time without a zone is meant; by default UTC."},
		{"dimensions", optional, named[Dimension]{&j.Dimensions, func(d *Dimension) (*string, field) {
			return &d.Name, section(d.settings())
		}}, "The dimension extracts, by name."},
		{"facts", optional, named[Fact]{&j.Facts, func(f *Fact) (*string, field) {
			return &f.Name, section(f.settings())
		}}, "The facts to convert, by name, in the order that they load."},
	}
}

func (t *Table) settings() []setting {
	return []setting{
		{"source", required, paths(&t.Source), "Files, globs, folders or s3:// addresses; CSV or Parquet."},
		{"was", optional, text{to: &t.Was}, "The name that it had in earlier batches."},
		{"rename", optional, named[Rename]{&t.Rename, func(r *Rename) (*string, field) {
			return &r.From, text{to: &r.To}
		}}, "The source columns to read under other names, as name_in_the_file: name_in_the_job."},
		{"types", optional, named[ColumnType]{&t.Types, func(c *ColumnType) (*string, field) {
			return &c.Column, columnType{&c.Type}
		}}, "The types of columns; the others are found from the first batch."},
		{"csv", optional, section(t.CSV.settings()), "How the CSV files are written."},
		{"control", optional, section(t.Control.settings()), "Where each file's count of records and its sums are stated."},
		{"derive", optional, named[Derived]{&t.Derive, func(d *Derived) (*string, field) {
			return &d.Column, text{to: &d.Expression}
		}}, "Columns to add after the source's, in order, as name: SQL expression."},
		{"where", optional, named[Filter]{&t.Where, func(f *Filter) (*string, field) {
			return &f.Column, list[string]{&f.Values, func(kept *string) field { return literal{to: kept} }}
		}}, "Keeps only the rows whose columns are among these values."},
	}
}

func (c *CSV) settings() []setting {
	return []setting{
		{"delimiter", optional, text{to: &c.Delimiter, convert: delimiter}, "The characters between fields, or tab; by default found from the header."},
		{"quote", optional, among(&c.Quote, csv.Quoted, csv.Unquoted), "Whether quotes enclose fields, even where that seems to swallow records, or are ordinary characters."},
		{"escape", optional, among(&c.Escape, csv.Escaped, csv.Unescaped), "Whether backslashes start escapes, or are ordinary characters even where they seem to."},
		{"header", optional, negated{&c.NoHeader}, "Whether the files have a header line."},
		{"columns", optional, columns(&c.Columns), "The names of the columns, in file order, in place of any header's."},
		{"encoding", optional, text{to: &c.Encoding, check: csv.CheckEncoding}, "The character encoding, if not UTF-8 or UTF-16 with a byte order mark."},
		{"nulls", optional, nullWords{list[string]{&c.Nulls, func(word *string) field { return literal{to: word, nullIsWord: true} }}}, "The words that mean NULL, in place of the usual ones."},
		{"decimal", optional, among(&c.Decimal, ".", ","), "The decimal mark; by default found from the values."},
		{"date_format", optional, text{to: &c.DateFormat, check: value.CheckDateFormat}, "How dates are written, such as %d/%m/%Y."},
		{"skip", optional, lineCount{&c.Skip}, "How many lines to pass over at the start of each file."},
		{"trailer", optional, lineCount{&c.Trailer}, "How many lines to pass over at the end of each file."},
		{"totals", optional, among(&c.Totals, csv.NoTotals), "Says that the files have no rows of totals, so that a row which looks like one is a record."},
	}
}

func (d *Dimension) settings() []setting {
	return slices.Concat(d.Table.settings(), []setting{
		{"latest", optional, flag{&d.Latest}, "Whether to read only the last file or column=value folder that the source finds."},
		{"natural_key", optional, columns(&d.NaturalKey), "The columns that identify a member in the source system. Only bands may have none."},
		{"surrogate_key", optional, text{to: &d.SurrogateKey}, "The column whose value the facts receive."},
		{"case", optional, choose(&d.Case, CaseIgnore, CaseExact), "Whether text keys that differ only in case are one key."},
		{"trim", optional, choose(&d.Trim, TrimBoth, TrimRight, TrimNone), "Which outer white space of a text key is ignored."},
		{"duplicates", optional, choose(&d.Duplicates, DuplicatesFail, DuplicatesMin, DuplicatesMax, DuplicatesLatest), "Whether two members with one key fail the run, or which wins: by its surrogate key, or the version that started last."},
		{"unknown_key", optional, text{to: &d.UnknownKey, fallback: "-1"}, "The surrogate key of the unknown member."},
		{"blank_key", optional, text{to: &d.BlankKey}, "The surrogate key given for a blank natural key; by default unknown_key."},
		{"new_keys", optional, choose(&d.NewKeys, NewKeysNegative, NewKeysNext, NewKeysHash), "How inferred members are numbered."},
		{"inferred_flag", optional, text{to: &d.InferredFlag, fallback: "is_inferred"}, "The column that marks an inferred member."},
		{"defaults", optional, named[Default]{&d.Defaults, func(d *Default) (*string, field) {
			return &d.Column, literal{to: &d.Value}
		}}, "The attributes of inferred and unknown members; in a date or time column, now is the batch time."},
		{"valid_from", optional, text{to: &d.ValidFrom}, "The column at which a version or band starts."},
		{"valid_to", optional, text{to: &d.ValidTo}, "The column at which a version or band ends."},
		{"valid_to_inclusive", optional, negated{&d.ValidToExclusive}, "Whether a version serves at its very end, where no other does."},
		{"cache", optional, choose(&d.Cache, CacheMemory, CacheDisk), "Where the index of the members is kept."},
		{"aliases", optional, block[Aliases]{&d.Aliases, (*Aliases).settings}, "A table of codes that stand for other codes."},
		{"max_lost", optional, limit{&d.MaxLost}, "The most rows or used keys that a new extract may lose: a count or a percentage; by default 10%, and never fewer than 20."},
	})
}

func (a *Aliases) settings() []setting {
	return []setting{
		{"source", required, paths(&a.Source), "Files, globs, folders or s3:// addresses; CSV or Parquet."},
		{"from", required, columns(&a.From), "The columns that hold the code which stands for another."},
		{"to", required, columns(&a.To), "The columns that hold the code which it stands for."},
		{"csv", optional, section(a.CSV.settings()), "How the CSV files are written."},
	}
}

func (a *Audit) settings() []setting {
	return []setting{
		{"load", optional, text{to: &a.Load}, "The column for the ID of the load that first read the row."},
		{"batch", optional, text{to: &a.Batch}, "The column for the number of that load's batch."},
		{"file", optional, text{to: &a.File}, "The column for the name of the row's source file."},
		{"record", optional, text{to: &a.Record}, "The column for the row's record number in that file."},
	}
}

func (f *Fact) settings() []setting {
	return slices.Concat(f.Table.settings(), []setting{
		{"bad_rows", optional, choose(&f.BadRows, Fail, Reject), "What becomes of a row that cannot be read."},
		{"max_bad_rows", optional, limit{&f.MaxBadRows}, "The most bad rows that one file may have under bad_rows: reject; by default half, when that is 20 or more."},
		{"optional", optional, columns(&f.Optional), "The source columns that a file may lack."},
		{"new_columns", optional, choose(&f.NewColumns, NewColumnsFail, NewColumnsAdd), "What a source column that earlier files lacked leads to."},
		{"audit", optional, section(f.Audit.settings()), "Columns that say where each row came from."},
		{"changed_files", optional, choose(&f.ChangedFiles, ChangedFail, ChangedReplace, ChangedAppend), "What new content under a loaded name means."},
		{"repeated_files", optional, choose(&f.RepeatedFiles, RepeatedFail, RepeatedSkip, RepeatedLoad), "What loaded content under a new name means."},
		{"unique", optional, columns(&f.Unique), "The output columns that identify a fact; a repeated row is skipped."},
		{"existing", optional, paths(&f.Existing), "An extract of the target table, whose rows count as loaded."},
		{"drop", optional, columns(&f.Drop), "The source and derived columns to leave out."},
		{"partition_by", optional, columns(&f.PartitionBy), "The columns that split the output into Hive folders."},
		{"lookups", optional, list[Lookup]{&f.Lookups, func(l *Lookup) field { return section(l.settings()) }}, "The lookups, in the order that they run."},
	})
}

func (l *Lookup) settings() []setting {
	return []setting{
		{"dimension", required, text{to: &l.Dimension}, "The name of the dimension."},
		{"columns", optional, columns(&l.Columns), "The fact's columns that hold the natural key; by default the key's own names."},
		{"as", optional, text{to: &l.As}, "The name of the key column in the output; by default the surrogate key's."},
		{"as_of", optional, text{to: &l.AsOf}, "The column whose time picks the version, or whose number picks the band; or now."},
		{"take", optional, takes{&l.Take}, "The member's columns to copy, as a list or as output_name: column."},
		{"on_missing", optional, among(&l.OnMissing, Infer, Unknown, Ignore, Hold, Reject, Fail), "What becomes of a row whose key is not found; by default infer, or ignore without a surrogate key."},
		{"on_blank", optional, among(&l.OnBlank, Unknown, Ignore, Reject, Fail), "What becomes of a row whose key is blank; by default unknown, or ignore without a surrogate key."},
		{"log_blanks", optional, negated{&l.QuietBlanks}, "Whether blank keys are logged as exceptions."},
		{"max_missing", optional, limit{&l.MaxMissing}, "The most misses that a batch may have: a row count, or a percentage such as 2%."},
		elseSetting(&l.Else, maxFallbacks),
	}
}

// maxFallbacks is how deep `else` may nest. It keeps the JSON Schema finite.
const maxFallbacks = 4

func elseSetting(to **Fallback, depth int) setting {
	return setting{"else", optional, block[Fallback]{to, func(f *Fallback) []setting {
		settings := []setting{
			{"dimension", required, text{to: &f.Dimension}, "The name of the dimension."},
			{"columns", optional, columns(&f.Columns), "The fact's columns that hold its natural key; by default the key's own names."},
			{"as_of", optional, text{to: &f.AsOf}, "The column that picks the version or band, or now; by default that of the lookup before."},
		}
		if depth > 1 {
			settings = append(settings, elseSetting(&f.Else, depth-1))
		}
		return settings
	}}, "The lookup to try for a row whose key is blank or missing."}
}
