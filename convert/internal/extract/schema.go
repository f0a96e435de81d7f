package extract

import (
	"slices"
	"strconv"
	"time"

	"github.com/factkey/factkey/convert/internal/derive"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/csv"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// Schema is the columns of a dimension, and the roles that the job gives them.
type Schema struct {
	Settings *job.Dimension
	// Columns are those of an inferred member: the extract's, and the flag.
	Columns []formats.Field
	// These are positions in Columns, or -1.
	Key                       []int
	Surrogate, From, To, Flag int
	// Bands says that From and To hold numbers rather than times.
	Bands bool
	// DerivedIn names the time zone of the derived columns, if any depends on one.
	DerivedIn string
	// Defaults holds, by position, the one value that placeholders have.
	Defaults map[int]*formats.Column
	// Unknown and Blank hold one surrogate key each. They are nil if there is no surrogate.
	Unknown, Blank *formats.Column
	// Numbering says how new keys are made. It has no counter.
	Numbering lookup.Numbering
	// Clock is known once the extract is read.
	Clock Clock

	job       *job.Job
	now       time.Time // of the batch
	taken     []int
	traits    timeTraits
	zoneUsers []string // the derived columns that depend on the zone
}

// Path returns the place of one of the dimension's settings in the job file.
func (s *Schema) Path(setting string) string { return "dimensions." + s.Settings.Name + "." + setting }

// Rules returns the rules by which keys compare.
func (s *Schema) Rules() lookup.Rules {
	trim := s.Settings.Trim
	return lookup.Rules{ExactCase: s.Settings.Case == job.CaseExact, KeepLeading: trim != job.TrimBoth, KeepTrailing: trim == job.TrimNone}
}

// KeyFields returns the parts of the natural key, with the types in which they compare.
func (s *Schema) KeyFields() []formats.Field {
	if s.Settings.IsKeyless() {
		return []formats.Field{txlog.KeylessField()}
	}
	fields := make([]formats.Field, len(s.Key))
	for i, at := range s.Key {
		fields[i] = s.Columns[at]
	}
	return fields
}

// TakenNames returns the columns that the job's lookups take.
func (s *Schema) TakenNames() (names []string) {
	for _, at := range s.taken {
		names = append(names, s.Columns[at].Name)
	}
	return names
}

// NaturalPart returns the part of the natural key that is the surrogate key too, or -1.
func (s *Schema) NaturalPart() int { return slices.Index(s.Key, s.Surrogate) }

// mention is a column of the extract that the job names, and where.
type mention struct {
	column, path string
	read         bool // lookups need its values
}

func (s *Schema) mentions() []mention {
	var all []mention
	add := func(column, path string, read bool) {
		if column != "" {
			all = append(all, mention{column, path, read})
		}
	}
	for _, name := range s.Settings.NaturalKey {
		add(name, s.Path("natural_key"), true)
	}
	add(s.Settings.SurrogateKey, s.Path("surrogate_key"), true)
	add(s.Settings.ValidFrom, s.Path("valid_from"), true)
	add(s.Settings.ValidTo, s.Path("valid_to"), true)
	for _, filter := range s.Settings.Where {
		add(filter.Column, s.Path("where."+filter.Column), true)
	}
	s.eachTake(func(column, path string) { add(column, path, true) })
	for _, name := range derive.Of(&s.Settings.Table).Reads() {
		add(name, s.Path("derive"), true)
	}
	for _, attribute := range s.Settings.Defaults {
		add(attribute.Column, s.Path("defaults."+attribute.Column), false)
	}
	for _, declared := range s.Settings.Types {
		add(declared.Column, s.Path("types."+declared.Column), false)
	}
	return all
}

func (s *Schema) eachTake(visit func(column, path string)) {
	j := s.job
	for _, fact := range j.Facts {
		for i, l := range fact.Lookups {
			for _, take := range l.Take {
				if slices.ContainsFunc(l.Attempts(), func(a job.Lookup) bool { return j.Dimension(a.Dimension) == s.Settings }) {
					visit(take.Column, "facts."+fact.Name+".lookups."+strconv.Itoa(i)+".take")
				}
			}
		}
	}
}

func (s *Schema) csvOptions() csv.Options {
	return s.Settings.CSVOptions(derive.Of(&s.Settings.Table).Sources(s.Settings.NaturalKey))
}

// bind finds the columns that the settings name, and checks that their types suit their roles.
func (s *Schema) bind() error {
	j := s.job
	position := func(name string) int {
		if name == "" {
			return -1
		}
		return formats.IndexOfField(s.Columns, name)
	}
	s.Key, s.taken = nil, nil
	for _, name := range s.Settings.NaturalKey {
		s.Key = append(s.Key, position(name))
		if s.Columns[position(name)].Type.Kind == formats.Opaque {
			return j.Errorf(s.Path("natural_key"), "%s cannot be a key", inputs.OpaqueProblem(s.Columns[position(name)])).Fix("%s", inputs.OpaqueRemedy(s.Columns[position(name)]))
		}
	}
	s.Surrogate = position(s.Settings.SurrogateKey)
	s.From, s.To = position(s.Settings.ValidFrom), position(s.Settings.ValidTo)
	s.Flag = position(s.Settings.InferredFlag)
	s.eachTake(func(column, _ string) {
		if at := position(column); !slices.Contains(s.taken, at) {
			s.taken = append(s.taken, at)
		}
	})
	for _, at := range []int{s.From, s.To} {
		if at >= 0 {
			if err := inputs.Ambiguity(s.Columns[at], "this column of "+s.Settings.Name, "a date"); err != nil {
				return err
			}
		}
	}
	s.Defaults = map[int]*formats.Column{}
	for _, attribute := range s.Settings.Defaults {
		if err := s.bindDefault(attribute, position(attribute.Column)); err != nil {
			return err
		}
	}
	if s.Surrogate < 0 {
		return nil
	}
	return s.bindSurrogate()
}

// Literal reads the text of a setting as a value of one of the columns.
func (s *Schema) Literal(setting, text string, column int) (*formats.Column, error) {
	field := s.Columns[column]
	literal, err := value.LiteralIn(text, field.Type, s.job.Zone())
	if err != nil {
		return nil, s.job.Errorf(s.Path(setting), "%s does not fit column %s, which is %s", fault.Quote(text), fault.Quote(field.Name), field.Type).
			Fix("change `%s`, or declare the column's type in `types`", setting)
	}
	return literal, nil
}

func (s *Schema) bindSurrogate() (err error) {
	j, field := s.job, s.Columns[s.Surrogate]
	t := field.Type
	isText := t.Kind == formats.String
	if !isText && !t.IsInteger() && (t.Kind != formats.Decimal || t.InBytes() || t.Scale > 0) {
		return j.Errorf(s.Path("surrogate_key"), "the surrogate key %s is %s, but must be an integer or text", fault.Quote(field.Name), t).
			Fix("declare it in `types` as int64 or string")
	}
	if s.Unknown, err = s.Literal("unknown_key", s.Settings.UnknownKey, s.Surrogate); err != nil {
		return err
	}
	if s.Blank, err = s.Literal("blank_key", s.Settings.BlankKey, s.Surrogate); err != nil {
		return err
	}
	switch part := s.NaturalPart(); {
	case part >= 0:
		s.Numbering.Scheme, s.Numbering.Part = lookup.Natural, part
	case isText || s.Settings.NewKeys == job.NewKeysHash && t.Kind == formats.Int64:
		s.Numbering.Scheme = lookup.Hashed
	case s.Settings.NewKeys == job.NewKeysHash:
		return j.Errorf(s.Path("new_keys"), "`new_keys: hash` needs an int64 or text surrogate key, and %s is %s", fault.Quote(field.Name), t).
			Fix("declare it in `types` as int64")
	case s.Settings.NewKeys == job.NewKeysNext:
		s.Numbering.Scheme = lookup.Next
	}
	return nil
}
