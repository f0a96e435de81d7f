package hint

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

const shownNear = 5

// Question is one key to explain.
type Question struct {
	Job       *job.Job // validated
	Output    *txlog.Snapshot
	Dimension *dimension.Dimension
	// Key has one value for each part of the natural key, as a fact's file would give it.
	Key []string
	// AsOf is the time of lookups in a dimension with history.
	AsOf time.Time
	// Number picks the band in a dimension of numeric bands.
	Number string
	// Refusal is the error with which a run would stop at the extracts, if Dimension had to be loaded leniently.
	Refusal error
}

// explanation is the answer to a Question.
type explanation struct {
	question  Question
	dimension *dimension.Dimension
	index     *lookup.Index
	// query is the key with the spelling by which it is read, and typed is the key in the dimension's types.
	query dimension.Query
	typed []*formats.Column
	probe dimension.Probe
	rows  [][]string
}

// Explain writes how a key compares, what the extract and the issued keys hold for it, its near
// matches, and what each lookup of the dimension would do with it.
func Explain(ctx context.Context, w io.Writer, q Question) error {
	e := &explanation{question: q, dimension: q.Dimension, index: q.Dimension.Index}
	e.read()
	if !q.Dimension.Settings.IsKeyless() {
		e.describeKey()
	}
	known := e.describeMember()
	if err := e.describeInferred(ctx); err != nil {
		return err
	}
	if !known && !q.Dimension.Settings.IsKeyless() {
		e.describeNear()
	}
	e.describeRefusal()
	e.describeOutcomes()
	var page humanize.Page
	page.Line("%s in %s", extract.QuoteKey(e.given(), 0), q.Dimension.Name)
	page.Table("ll", e.rows)
	return page.Print(w)
}

// say adds a line, with its label unless the lines above have it.
func (e *explanation) say(label, format string, args ...any) {
	if slices.ContainsFunc(e.rows, func(row []string) bool { return row[0] == label }) {
		label = ""
	}
	e.rows = append(e.rows, []string{label, fmt.Sprintf(format, args...)})
}

func (e *explanation) given() []*formats.Column {
	columns := make([]*formats.Column, len(e.question.Key))
	for i, part := range e.question.Key {
		columns[i] = &formats.Column{}
		columns[i].AppendString(part)
	}
	return columns
}

// use is a lookup of the dimension.
type use struct {
	fact   *job.Fact
	lookup job.Lookup
	// first is the lookup whose policies apply: another, if this one is its fallback.
	first job.Lookup
}

func (e *explanation) uses() (uses []use) {
	for i, fact := range e.question.Job.Facts {
		for _, first := range fact.Lookups {
			for _, l := range first.Attempts() {
				if e.question.Job.Dimension(l.Dimension) == e.dimension.Settings {
					uses = append(uses, use{&e.question.Job.Facts[i], l, first})
				}
			}
		}
	}
	return uses
}

// read types the key as the facts spell their values, or failing that as they are spelled by default.
func (e *explanation) read() {
	var spellings []value.Settings
	for _, u := range e.uses() {
		spellings = append(spellings, inputs.Settings(&u.fact.Table))
	}
	for _, settings := range append(spellings, value.Settings{Zone: e.question.Job.Zone()}) {
		e.query = dimension.Query{Key: e.given(), Now: e.question.AsOf.UnixMicro(), Settings: settings}
		e.probe.Cast(e.dimension, e.query)
		e.typed = e.probe.Key
		if len(e.probe.Invalid) == 0 {
			return
		}
	}
}

func (e *explanation) describeKey() {
	for i, field := range e.dimension.Schema.KeyFields() {
		part := e.typed[i]
		switch {
		case e.index.Rules().IsBlank(e.given()[i:i+1], 0):
			e.say("key", "%s (%s) is blank, so the key matches nothing", field.Name, field.Type)
		case part.IsNull(0):
			e.say("key", "%s (%s) cannot hold this value", field.Name, field.Type)
		case field.Type.Kind == formats.String:
			// Escapes show up the characters that only look alike.
			e.say("key", "%s (%s) compares as %+q, under case: %s and trim: %s",
				field.Name, field.Type, e.index.Rules().AppendFolded(nil, part.Bytes(0)), e.dimension.Settings.Case, e.dimension.Settings.Trim)
		default:
			e.say("key", "%s (%s) compares as %s", field.Name, field.Type, value.Text(part, 0))
		}
	}
}

// name describes a row of the extract.
func (e *explanation) name(row int32) string {
	key := extract.QuoteKey(e.index.Key, int(row))
	if e.dimension.Settings.IsKeyless() {
		key = fmt.Sprintf("record %d", row+1)
	}
	if e.index.Surrogate == nil || e.index.Surrogate.IsNull(int(row)) {
		return key
	}
	return fmt.Sprintf("%s, %s %s", key, e.dimension.Settings.SurrogateKey, value.Text(e.index.Surrogate, int(row)))
}

func (e *explanation) describeMember() (known bool) {
	row := newProbe(e.dimension).match(e.typed)[0]
	switch {
	case row < 0:
		e.say("member", "none in the extract, which has %s", humanize.Count(e.index.Key[0].Len, "row"))
		return false
	case !e.index.HasHistory():
		e.say("member", "%s", e.name(row))
	}
	for _, v := range e.index.VersionsOf(e.typed, 0) {
		label := "versions"
		if e.index.Bands != nil {
			label = "bands"
		}
		e.say(label, "%s, from %s to %s", e.name(v.Row), e.bound(v.From), e.bound(v.To))
	}
	return true
}

func (e *explanation) bound(at int64) string {
	switch {
	case at == lookup.Always || at == lookup.Forever:
		return "(open)"
	case e.index.Bands != nil:
		return e.index.Bands.Text(at)
	}
	spelled := e.dimension.Schema.Clock.Spell(&formats.Column{Type: formats.Of(formats.Timestamp), Len: 1, Ints: []int64{at}})
	if spelled.Type.Kind == formats.String {
		return value.Text(spelled, 0)
	}
	return moment(time.UnixMicro(at))
}

// spellAsOf shows the time in question on the history's clock.
func (e *explanation) spellAsOf() string {
	at := time.UnixMicro(e.dimension.Schema.Clock.At(e.question.AsOf.UnixMicro()))
	if e.asOf().Type.Unit == formats.Nanos {
		at = at.Add(time.Duration(e.question.AsOf.Nanosecond() % 1000))
	}
	return moment(at)
}

func moment(t time.Time) string {
	return strings.TrimSuffix(t.UTC().Format(time.DateTime+".999999999"), " 00:00:00")
}

func (e *explanation) describeInferred(ctx context.Context) error {
	ledger := e.dimension.Ledger()
	if ledger == nil {
		return nil
	}
	// A key is inferred once, and again each time that all its versions end.
	for _, start := range slices.Compact(slices.Sorted(slices.Values(ledger.Starts))) {
		member := ledger.Find(e.typed, ledger.Describe(e.typed, 0, start))
		if member < 0 {
			continue
		}
		record, err := e.question.Output.Record(ctx, e.dimension.Issuer.BatchOf(member))
		if err != nil {
			return err
		}
		arrival := "the extract still lacks it"
		if row := e.dimension.Issuer.Arrivals[member]; row >= 0 && ledger.Surrogate.SameValue(member, e.index.Surrogate, int(row)) {
			arrival = "it has arrived with that key"
		} else if row >= 0 {
			arrival = "it has arrived under another key, and `factkey rekey` repairs any facts that have the old one"
		}
		e.say("inferred", "as %s in batch %d, %s; %s", value.Text(ledger.Surrogate, member), record.Batch, humanize.Time(record.Time), arrival)
	}
	return nil
}

func (e *explanation) describeNear() {
	if e.index.Key[0].Len == 0 || e.index.Rules().IsBlank(e.given(), 0) {
		return
	}
	var shown []int32
	for _, n := range findNear(e.dimension, [][]string{e.question.Key}, true) {
		switch {
		case slices.Contains(shown, n.row) || len(shown) == shownNear:
			continue
		case n.how == butForWhere:
			e.say("excluded", "%s is in the extract, but the dimension's `where` leaves it out", e.name(n.row))
		default:
			e.say("near", "%s would match %s", e.name(n.row), n.how)
			e.describeRecipes(n)
		}
		shown = append(shown, n.row)
	}
}

func (e *explanation) describeRecipes(n near) {
	for _, u := range e.uses() {
		mended := Use{Fact: u.fact, Lookup: &u.lookup}
		if loaded := e.question.Output.State.Facts[u.fact.Name]; loaded != nil {
			mended.Source = formats.Names(loaded.Fields())
		}
		for _, line := range mended.recipe(e.dimension, [][]string{e.question.Key}, []near{n}) {
			e.say("near", "  %s", line)
		}
	}
}
