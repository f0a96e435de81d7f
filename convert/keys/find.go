package keys

import (
	"math"
	"sync"
	"time"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// chunkRows is how many keys are converted and matched at once, so that they stay in the cache.
const chunkRows = 2048

// Dimension looks keys up in one dimension of a Set.
type Dimension struct {
	set      *Set
	own      *dimension.Dimension
	spelling value.Settings
	scratch  sync.Pool
}

// scratch is the memory of one call.
type scratch struct {
	probe dimension.Probe
	key   []*formats.Column
	times formats.Column
}

func newDimension(set *Set, own *dimension.Dimension) *Dimension {
	d := &Dimension{set: set, own: own, spelling: value.Settings{Decimal: ".", Zone: set.workspace.Job.Zone()}}
	d.scratch.New = func() any {
		s := &scratch{key: make([]*formats.Column, len(own.Index.Key))}
		for i := range s.key {
			s.key[i] = &formats.Column{}
		}
		return s
	}
	return d
}

// Find looks up one key, given as text with an argument for each part. In a history it finds the
// version at the workspace's time. Bands without a natural key take the value that picks one.
func (d *Dimension) Find(key ...string) (Match, error) { return first(d.FindAll(columnsOf(key)...)) }

// FindAt is Find for the version at a time.
func (d *Dimension) FindAt(at time.Time, key ...string) (Match, error) {
	return first(d.FindAllAt(Of(at), columnsOf(key)...))
}

func columnsOf(key []string) []Column {
	columns := make([]Column, len(key))
	for i := range key {
		columns[i] = Of(key[i : i+1]...)
	}
	return columns
}

func first(matches []Match, err error) (Match, error) {
	if err != nil {
		return Match{}, err
	}
	return matches[0], nil
}

// FindAll is Find for many keys, with a column for each part. It returns a match for each, in order.
func (d *Dimension) FindAll(key ...Column) ([]Match, error) {
	if d.own.Settings.IsKeyless() && len(key) == 1 {
		return d.find(&key[0], key)
	}
	return d.find(nil, key)
}

// FindAllAt is FindAll with a time for each key, or a number if the dimension has bands.
func (d *Dimension) FindAllAt(asOf Column, key ...Column) ([]Match, error) {
	if d.own.Settings.IsKeyless() && len(key) == 0 {
		key = []Column{asOf}
	} else if d.own.Settings.IsKeyless() {
		return nil, d.errKeyless()
	}
	return d.find(&asOf, key)
}

func (d *Dimension) find(asOf *Column, key []Column) (matches []Match, err error) {
	err = d.set.use(func() error {
		if err := d.checkShape(asOf, key); err != nil {
			return err
		}
		matches = make([]Match, key[0].rows)
		s := d.scratch.Get().(*scratch)
		defer d.scratch.Put(s)
		for from := 0; from < len(matches); from += chunkRows {
			to := min(from+chunkRows, len(matches))
			query, err := d.query(s, asOf, key, from, to)
			if err != nil {
				return err
			}
			d.match(&s.probe, query, matches[from:to])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return matches, nil
}

// query converts and checks some rows.
func (d *Dimension) query(s *scratch, asOf *Column, key []Column, from, to int) (dimension.Query, error) {
	q := dimension.Query{Key: s.key, Now: d.set.workspace.Time.UnixMicro(), Settings: d.spelling}
	for part, given := range key {
		given.fill(s.key[part], from, to)
		if uint64(len(s.key[part].Data)) > math.MaxUint32 {
			return q, fault.New(fault.Data, "%d keys in a row are longer together than the limit of 4 GiB", to-from)
		}
		if err := d.checkValues(s.key[part], d.keyField(part), from); err != nil {
			return q, err
		}
	}
	if asOf == nil {
		return q, nil
	}
	asOf.fill(&s.times, from, to)
	q.Times = &s.times
	if err := d.checkAsOfType(asOf, s.times.Type); err != nil {
		return q, err
	}
	return q, d.checkValues(&s.times, d.asOfField(), from)
}

func (d *Dimension) match(probe *dimension.Probe, query dimension.Query, matches []Match) {
	schema := d.own.Schema
	for i, row := range probe.Match(d.own, query) {
		m := &matches[i]
		m.row, m.Outcome = row, outcomeOf(row)
		switch m.Outcome {
		case Matched:
			m.setKey(d.own.Index.Surrogate, int(row))
		case Blank:
			m.setKey(schema.Blank, 0)
		default:
			keys, at := probe.EarlierKey(d.own, int32(i))
			if keys == nil {
				m.setKey(schema.Unknown, 0)
				continue
			}
			m.Outcome = Inferred
			m.setKey(keys, at)
		}
	}
}

// Take returns, as text, what a lookup's `take` would give for one of this dimension's matches.
// Some lookup of the job must take the column. For NULL, isSet is false.
func (d *Dimension) Take(m Match, column string) (text string, isSet bool, err error) {
	err = d.set.use(func() error {
		taken := d.own.Schema.TakenNames()
		if formats.IndexOfName(taken, column) < 0 {
			problem := fault.New(fault.Usage, "no lookup of the job takes %s from %s", fault.Quote(column), d.own.Name).Fix("add it to the `take` of one")
			if len(taken) > 0 {
				problem = problem.Or("name one of: " + inputs.List(taken))
			}
			return problem
		}
		values, inferred := d.own.Extract.Taken(column)
		row := int(m.row)
		switch {
		case m.Outcome == Inferred:
			values, row = inferred, 0
		case m.Outcome != Matched:
			return nil
		case row >= values.Len:
			return fault.New(fault.Usage, "the match is not one of %s", d.own.Name)
		}
		if values != nil && values.Type.Kind == formats.Opaque {
			return fault.New(fault.Usage, "the column %s has no text, and can only be passed through", fault.Quote(column))
		}
		if values != nil && !values.IsNull(row) {
			text, isSet = value.Text(values, row), true
		}
		return nil
	})
	return text, isSet, err
}
