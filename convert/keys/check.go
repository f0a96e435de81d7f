package keys

import (
	"time"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

func (d *Dimension) errKeyless() error {
	return fault.New(fault.Usage, "%s has no natural key", d.own.Name).Fix("give just the value that picks the band")
}

// checkShape refuses a call whose columns are too many, too few, of unequal lengths, or in need of a zone.
func (d *Dimension) checkShape(asOf *Column, key []Column) error {
	settings := d.own.Settings
	switch {
	case settings.IsKeyless() && len(key) != 1:
		return d.errKeyless()
	case !settings.IsKeyless() && len(key) != len(settings.NaturalKey):
		return errParts(settings, len(key))
	case asOf == nil && d.own.Schema.Bands:
		return fault.New(fault.Usage, "a number picks the band of %s", d.own.Name).Fix("give it to FindAllAt")
	case asOf != nil && !d.own.Index.HasHistory():
		return fault.New(fault.Usage, "%s keeps no history, so no time can pick a version", d.own.Name).Fix("use Find or FindAll")
	}
	for part, given := range key {
		if err := d.checkColumn(given, d.keyField(part), key[0].rows); err != nil {
			return err
		}
	}
	if asOf == nil {
		return nil
	}
	return d.checkColumn(*asOf, d.asOfField(), key[0].rows)
}

func (d *Dimension) checkColumn(given Column, field formats.Field, rows int) error {
	if given.rows != rows {
		return fault.New(fault.Usage, "%s has %s, and the first part of the key has %d", fault.Quote(field.Name), humanize.Count(given.rows, "value"), rows).
			Fix("give one value for each key")
	}
	if given.zoned == nil || field.Use&formats.OnlyUTC == 0 {
		return nil
	}
	if t, isZoned := given.zoned(); isZoned {
		err := fault.New(fault.Data, "%s has an offset from UTC, and must meet a date or a time without a zone", t.Format(time.RFC3339Nano))
		err.Column, err.Cause = field.Name, value.ErrNoZone
		return err.Fix(value.ZoneRemedy).Or("give the time in UTC")
	}
	return nil
}

// keyField names a part of the key, with what a load asks of its values.
func (d *Dimension) keyField(part int) formats.Field {
	if d.own.Settings.IsKeyless() {
		return d.asOfField()
	}
	return formats.Field{Name: d.own.Settings.NaturalKey[part], Use: d.own.Schema.KeyUse(part).Under(d.spelling.Zone != nil)}
}

func (d *Dimension) asOfField() formats.Field {
	field := formats.Field{Name: "as_of"}
	if !d.own.Schema.Bands {
		field.Use = (formats.AsTime | d.own.Schema.AsOfUse()).Under(d.spelling.Zone != nil)
	}
	return field
}

func (d *Dimension) checkAsOfType(asOf *Column, t formats.Type) error {
	isText := t.Kind == formats.String && asOf.zoned == nil
	switch {
	case d.own.Schema.Bands && !t.IsNumber() && !isText:
		return fault.New(fault.Usage, "a number picks the band of %s", d.own.Name).Fix("give numbers, or text such as \"9.99\"")
	case !d.own.Schema.Bands && (t.IsFloat() || t.Kind == formats.Bool):
		return fault.New(fault.Usage, "a date or time picks the version of %s, and a %s is none", d.own.Name, t).Fix("give a time.Time, or text such as \"2025-03-31\"")
	}
	return nil
}

// checkValues refuses the first value that would make a bad row in a load. The column starts at some row of the call.
func (d *Dimension) checkValues(c *formats.Column, field formats.Field, from int) error {
	if !value.MayRefuse(field.Use, c.Type) {
		return nil
	}
	field.Type = c.Type
	parser := value.NewParser(field, d.spelling)
	bad := parser.CheckValues(c, nil)
	if len(bad) == 0 {
		return nil
	}
	err := parser.Explain([]byte(value.Text(c, int(bad[0]))))
	err.Record = int64(from) + int64(bad[0]) + 1
	if err.Cause == nil { // the settings of a fact's CSV do not apply here
		return err.Fix("write it as 2025-03-31 or \"2025-03-31 18:00:00\"")
	}
	return err
}
