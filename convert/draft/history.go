package draft

import (
	"context"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// history is a way to tell the rows of one member apart. The zero value is none.
type history struct {
	from, to *column
	flag     *column // in place of dates
	current  string  // the flag's value in the current row
	byName   bool
}

func (h history) hasDates() bool { return h.from != nil || h.to != nil }

func (h history) uses(c *column) bool { return c == h.from || c == h.to || c == h.flag }

// isDeclared reports whether the names leave no doubt that rows are versions. A start_date alone may be an attribute.
func (h history) isDeclared() bool {
	return h.byName && (h.from != nil && h.from.words.has(versionWords) || h.to != nil && h.to.words.has(versionWords))
}

// findHistories lists the ways that the extract's columns allow, likeliest first.
func (e *extract) findHistories() (found []history) {
	const mostTimes = 8
	times := e.columnsWhere(func(c *column) bool {
		if !c.isDate && (c.probe == nil || c.filled > 0) {
			return false
		}
		_, bad := cast(c.sample, formats.Of(formats.Timestamp))
		return len(bad) == 0
	})
	named := func(keep func(*column) bool) *column {
		at := slices.IndexFunc(times, func(c *column) bool { return keep(c) && c.words.has(versionWords) })
		if at < 0 {
			at = slices.IndexFunc(times, keep)
			if at < 0 {
				return nil
			}
		}
		return times[at]
	}
	from := named(func(c *column) bool { return c.filled > 0 && c.words.has(startWords) && !c.words.has(endWords) })
	to := named(func(c *column) bool { return c.words.has(endWords) })
	if from != nil && to != nil {
		found = append(found, history{from: from, to: to, byName: true})
	}
	times = times[:min(len(times), mostTimes)]
	for _, start := range times {
		for _, end := range times {
			if start != end && (start != from || end != to) && looksLikeSpans(start, end) {
				found = append(found, history{from: start, to: end})
			}
		}
	}
	if from != nil {
		found = append(found, history{from: from, byName: true})
	} else if to != nil {
		found = append(found, history{to: to, byName: true})
	}
	for _, c := range e.columns {
		if current := currentValue(c); current != "" {
			found = append(found, history{flag: c, current: current})
		}
	}
	return found
}

// looksLikeSpans reports whether most ends follow their starts, and meet the start of some other row or are open.
func looksLikeSpans(start, end *column) bool {
	if 2*start.filled < start.sample.Len || end.filled == 0 {
		return false
	}
	from, _ := cast(start.sample, formats.Of(formats.Date))
	to, _ := cast(end.sample, formats.Of(formats.Date))
	starts := sortedInts(from)
	reversed, joined := 0, 0
	for row, day := range to.Ints {
		if to.IsNull(row) {
			joined++
			continue
		}
		if !from.IsNull(row) && day < from.Ints[row] {
			reversed++
		}
		if next, _ := slices.BinarySearch(starts, day); next == len(starts) || starts[next] <= day+1 {
			joined++
		}
	}
	return 20*reversed <= end.filled && 10*joined >= 8*to.Len
}

// currentValue returns the value by which a flag such as is_current marks a row, or "".
func currentValue(c *column) string {
	if c.filled == 0 || c.distinct > 3 {
		return ""
	}
	marks := []string{"current"}
	if c.words.has(currentWords) || len(c.words) == 0 {
		marks = append(marks, "y", "yes", "true", "t", "1", "active", "x", "j")
	}
	for row := range c.probe.Len {
		if text := strings.TrimSpace(value.Text(c.probe, row)); slices.Contains(marks, strings.ToLower(text)) {
			return text
		}
	}
	return ""
}

// view gives the engine's view of the extract under a key and a history, without a surrogate key.
func (e *extract) view(ctx context.Context, key []*column, h history) (x lookup.Extract, err error) {
	read := func(c *column) (rows *formats.Column) {
		if c != nil && err == nil {
			rows, err = e.all(ctx, c)
		}
		return rows
	}
	for _, part := range key {
		x.Key = append(x.Key, read(part))
	}
	x.From, x.To = read(h.from), read(h.to)
	flags := read(h.flag)
	if err != nil {
		return x, err
	}
	for _, times := range []**formats.Column{&x.From, &x.To} {
		if *times != nil {
			*times, _ = cast(*times, formats.Of(formats.Timestamp))
		}
	}
	if flags != nil {
		x.Excluded, err = notCurrent(flags, h)
	}
	return x, err
}

func notCurrent(flags *formats.Column, h history) ([]bool, error) {
	filter, err := inputs.Filter(&job.Job{}, "where", job.Filter{Column: h.flag.Name, Values: []string{h.current}}, h.flag.Field)
	if err != nil {
		return nil, err
	}
	excluded := make([]bool, flags.Len)
	for _, row := range fault.Must(filter.Failing(nil, flags, &lookup.Matches{})) {
		excluded[row] = true
	}
	return excluded, nil
}

// chooseHistory gives the key the first history that explains its repeats without losing the facts.
func (d *draft) chooseHistory(ctx context.Context, e *extract, plain *naturalKey) (*naturalKey, error) {
	if plain.isCalendar {
		return plain, nil
	}
	best := plain
	for _, h := range e.histories {
		if slices.ContainsFunc(plain.parts, h.uses) || plain.repeats == 0 && !h.isDeclared() && (!h.byName || h.from == nil || h.to == nil) {
			continue
		}
		k, err := e.index(ctx, plain.parts, h, plain.index.Rules())
		if err != nil {
			return nil, err
		}
		for _, r := range plain.roles {
			k.roles = append(k.roles, d.measure(k, r.links))
		}
		// Where hardly a key repeats, dates that may be mere attributes must cost next to nothing.
		keeps := 0.98
		if h.isDeclared() || plain.uniqueness() < 0.95 {
			keeps = 0.5
		}
		explains := h.byName || 4*k.repeats <= plain.repeats
		if !explains || k.roles[0].rate() < keeps*plain.roles[0].rate() {
			continue
		}
		if best == plain || k.fit() > best.fit()+0.02 {
			best = k
		}
		// Gaps between sound versions are the extract's own word; another reading would paper over them.
		if best.uniqueness() >= 0.9 && 100*best.index.Reversed <= e.rows {
			break
		}
	}
	return best, nil
}

func (k *naturalKey) fit() float64 { return k.uniqueness() * k.roles[0].rate() }
