package keying

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// NewPlan binds a fact whose files have these columns.
func NewPlan(j *job.Job, fact *job.Fact, source []txlog.SourceColumn, dimensions *dimension.Set, now time.Time) (*Plan, error) {
	p := &Plan{Fact: fact, Shape: &txlog.Fact{Source: source, Dropped: append([]string(nil), fact.Drop...), TimeZone: j.TimeZone}, job: j, settings: inputs.Settings(&fact.Table), now: now.UnixMicro()}
	for slot, column := range source {
		p.slots, p.givenBy = append(p.slots, column.Field), append(p.givenBy, -1)
		if formats.IndexOfName(fact.Drop, column.Name) < 0 {
			p.outputs, p.Shape.Output = append(p.outputs, slot), append(p.Shape.Output, txlog.OutputColumn{Field: column.Field})
		}
	}
	if err := p.bindDerived(); err != nil {
		return nil, err
	}
	for i := range fact.Lookups {
		if err := p.addStep(i, dimensions); err != nil {
			return nil, err
		}
	}
	for _, bind := range []func() error{p.bindFilters, p.bindAudit, p.bindPartitions, p.bindIdentity} {
		if err := bind(); err != nil {
			return nil, err
		}
	}
	p.bindChecks()
	return p, nil
}

func (p *Plan) path(setting string) string { return "facts." + p.Fact.Name + "." + setting }

// slotOf finds a column by name; one that a lookup gave hides a dropped source column.
func (p *Plan) slotOf(name, path string) (int, error) {
	for slot := len(p.slots) - 1; slot >= 0; slot-- {
		if formats.NameKey(p.slots[slot].Name) != formats.NameKey(name) {
			continue
		}
		if p.slots[slot].Type.Kind == formats.Opaque {
			return 0, p.job.Errorf(path, "%s can only be passed through", inputs.OpaqueProblem(p.slots[slot])).Fix("%s", inputs.OpaqueRemedy(p.slots[slot]))
		}
		return slot, nil
	}
	return 0, inputs.NoColumn(p.job, path, name, "fact "+p.Fact.Name, formats.Names(p.slots))
}

// newStep binds the columns that a lookup reads.
func (p *Plan) newStep(settings job.Lookup, dim *dimension.Dimension, path string) (*step, error) {
	s := &step{settings: settings, policies: policiesOf(settings), dim: dim, asOf: -1, key: -1}
	var names []string
	for part, name := range s.settings.Columns {
		slot, err := p.use(s, name, path+".columns")
		if err == nil && dim.Schema.KeyFields()[part].Type.Kind != formats.String && !dim.Settings.IsKeyless() {
			err = inputs.Ambiguity(p.slots[slot], "this column of "+p.Fact.Name, "a key of "+dim.Name)
		}
		if err != nil {
			return nil, err
		}
		s.inputs, names = append(s.inputs, slot), append(names, p.slots[slot].Name)
	}
	s.columns = strings.Join(names, ",")
	s.settings.Columns = names
	if s.settings.AsOf == "" || s.settings.AsOf == job.Now {
		return s, p.checkBands(s, path+".as_of")
	}
	return s, p.bindAsOf(s, path+".as_of")
}

func (p *Plan) addStep(i int, dimensions *dimension.Set) error {
	path, dim := p.path("lookups."+strconv.Itoa(i)), dimensions.Named(p.Fact.Lookups[i].Dimension)
	s, err := p.newStep(p.Fact.Lookups[i], dim, path)
	if err != nil {
		return err
	}
	if err := p.bindFallbacks(s, dimensions, path); err != nil {
		return err
	}
	origin := txlog.LookupOrigin(s.settings)
	p.steps = append(p.steps, s)
	if s.settings.As != "" {
		s.key = len(p.slots)
		if err := p.give(s.settings.As, dim.Schema.Unknown.Type, origin, path+".as"); err != nil {
			return err
		}
	}
	for _, taken := range s.settings.Take {
		values, inferred := dim.Extract.Taken(taken.Column)
		s.takes = append(s.takes, newTake(len(p.slots), formats.IndexOfField(dim.Schema.Columns, taken.Column), values, inferred))
		if err := p.give(taken.As, values.Type, formats.NameKey(taken.Column)+" of "+origin, path+".take"); err != nil {
			return err
		}
	}
	return nil
}

// use returns the slot of a column that a step reads, and notes where it comes from.
func (p *Plan) use(s *step, name, path string) (int, error) {
	slot, err := p.slotOf(name, path)
	if err != nil || p.givenBy[slot] < 0 {
		return slot, err
	}
	at := p.givenBy[slot]
	s.upstream = append(s.upstream, at)
	if p.steps[at].key == slot {
		s.readsKeys = append(s.readsKeys, at)
	}
	if giver := p.steps[at]; giver.key == slot && giver.settings.OnMissing == job.Infer && giver.dim.Schema.NaturalPart() < 0 {
		s.awaits = append(s.awaits, at)
	}
	return slot, nil
}

func (p *Plan) bindAsOf(s *step, path string) (err error) {
	if s.asOf, err = p.use(s, s.settings.AsOf, path); err != nil {
		return err
	}
	if s.dim.Schema.Bands {
		return p.checkBands(s, path)
	}
	field := p.slots[s.asOf]
	if t := field.Type; !t.IsTime() && !t.IsInteger() && t.Kind != formats.String {
		return p.job.Errorf(path, "column %s is %s, not a date or time", fault.Quote(field.Name), t).
			Fix("name another column, or declare its type in `types`; if it holds Excel serial numbers, %s", value.SerialRemedy)
	}
	return inputs.Ambiguity(field, "this column of "+p.Fact.Name, "a date")
}

// give adds a column that the latest step gives.
func (p *Plan) give(name string, t formats.Type, origin, path string) error {
	if formats.IndexOfField(p.Shape.OutputFields(), name) >= 0 {
		return p.job.Errorf(path, "fact %s already has a column %s", p.Fact.Name, fault.Quote(name)).
			Fix("give the new one another name with `as` or `take: {name: column}`, or `rename` or `drop` the source's")
	}
	field := formats.Field{Name: name, Type: t}
	p.outputs, p.Shape.Output = append(p.outputs, len(p.slots)), append(p.Shape.Output, txlog.OutputColumn{Field: field, Origin: origin})
	p.slots, p.givenBy = append(p.slots, field), append(p.givenBy, len(p.steps)-1)
	return nil
}

func (p *Plan) bindFilters() error {
	for _, where := range p.Fact.Where {
		path := p.path("where." + where.Column)
		slot, err := p.slotOf(where.Column, path)
		if err != nil {
			return err
		}
		f := filter{slot: slot}
		if at := p.givenBy[slot]; at >= 0 {
			if p.steps[at].key == slot {
				return p.job.Errorf(path, "`where` cannot test the key column %s: a new member has no key until its row is kept", fault.Quote(where.Column)).
					Fix("test a source column, or one that the lookup takes")
			}
			f.feeders = []int{at}
			for i := 0; i < len(f.feeders); i++ {
				feeder := p.steps[f.feeders[i]]
				feeder.feedsFilter = true
				for _, earlier := range feeder.upstream {
					if !slices.Contains(f.feeders, earlier) {
						f.feeders = append(f.feeders, earlier)
					}
				}
			}
		}
		if f.values, err = inputs.Filter(p.job, p.path("where"), where, p.slots[slot]); err != nil {
			return err
		}
		p.filters = append(p.filters, f)
	}
	return nil
}

// outputSlot is slotOf for a column that must be in the output.
func (p *Plan) outputSlot(name, path string) (int, error) {
	if fields := p.Shape.OutputFields(); formats.IndexOfField(fields, name) < 0 {
		return 0, inputs.NoColumn(p.job, path, name, "the output of "+p.Fact.Name, formats.Names(fields))
	}
	return p.slotOf(name, path)
}

func (p *Plan) bindPartitions() error {
	for _, name := range p.Fact.PartitionBy {
		slot, err := p.outputSlot(name, p.path("partition_by"))
		if err != nil {
			return err
		}
		p.Shape.PartitionBy = append(p.Shape.PartitionBy, p.slots[slot].Name)
	}
	if len(p.Shape.PartitionBy) == len(p.outputs) {
		return p.job.Errorf(p.path("drop"), "no column of %s is left for its files", p.Fact.Name).Fix("keep one out of `drop` and `partition_by`")
	}
	return nil
}
