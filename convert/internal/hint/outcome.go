package hint

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

func (e *explanation) describeRefusal() {
	if e.question.Refusal == nil {
		return
	}
	for line := range strings.SplitSeq("fails at present: "+e.question.Refusal.Error(), "\n") {
		e.say("run", "%s", strings.TrimSpace(line))
	}
	e.say("run", "the outcome below holds only once the extracts have been accepted as they are")
}

func (e *explanation) describeOutcomes() {
	if e.index.Bands != nil {
		e.say("as of", "%s", e.question.Number)
	} else if e.index.HasHistory() {
		e.say("as of", "%s", e.spellAsOf())
	}
	uses := e.uses()
	if len(uses) == 0 {
		e.say("outcome", "no fact looks up this dimension")
	}
	for _, u := range uses {
		e.say("outcome", "%s.%s: %s", u.fact.Name, cmp.Or(u.first.As, u.first.Dimension), e.outcome(u))
	}
}

// asOf returns the time in question as a fact's column, in nanoseconds if it has any and they can count it.
func (e *explanation) asOf() *formats.Column {
	at := e.question.AsOf
	if at.Nanosecond()%1000 == 0 || !time.Unix(0, at.UnixNano()).Equal(at) {
		return &formats.Column{Type: formats.Of(formats.TimestampTZ), Len: 1, Ints: []int64{at.UnixMicro()}}
	}
	return &formats.Column{Type: formats.Type{Kind: formats.TimestampTZ, Unit: formats.Nanos}, Len: 1, Ints: []int64{at.UnixNano()}}
}

func (e *explanation) outcome(u use) string {
	l, query := u.lookup, e.query
	if e.index.Bands != nil {
		query.Times = &formats.Column{}
		query.Times.AppendString(e.question.Number)
	} else if l.AsOf != "" && l.AsOf != job.Now {
		query.Times = e.asOf()
	}
	row := e.probe.Match(e.dimension, query)[0]
	why, setting, policy, special := "not found", "on_missing", l.OnMissing, e.dimension.Schema.Unknown
	switch {
	case row >= 0 && len(e.probe.Matches.Folded) > 0:
		return "matches " + e.name(row) + ", by folding"
	case row >= 0:
		return "matches " + e.name(row)
	case e.index.Rules().IsBlank(e.given(), 0):
		why, setting, policy, special = "blank", "on_blank", l.OnBlank, e.dimension.Schema.Blank
	case row == lookup.Invalid:
		why = "invalid key"
	case row == lookup.NoVersion && e.index.Bands != nil:
		why = "in no band"
	case row == lookup.NoVersion:
		why = "no version at that time"
	case row == lookup.Ended:
		why = "every version has ended"
	}
	if l.Else != nil {
		why += fmt.Sprintf("; `else` tries %s by %s, and may find it. If not,", l.Else.Dimension, strings.Join(l.Else.Columns, ", "))
	} else {
		why += ", so"
	}
	if l.Else != u.first.Else {
		return fmt.Sprintf("%s the row follows the policy of its first lookup, in %s", why, u.first.Dimension)
	}
	var result string
	switch {
	case policy == job.Infer && (row == lookup.NotFound || row == lookup.Ended):
		result = "gets a new inferred member"
		if keys, at := e.probe.EarlierKey(e.dimension, 0); keys != nil {
			result = "gets the inferred key " + value.Text(keys, at)
		}
	case special != nil && (policy == job.Infer || policy == job.Unknown):
		result = "gets the key " + value.Text(special, 0)
	default:
		result = cmp.Or(map[job.Policy]string{job.Hold: "waits in held/", job.Reject: "goes to rejected/", job.Fail: "stops the run"}[policy], "gets NULL")
	}
	return fmt.Sprintf("%s the row %s (%s: %s)", why, result, setting, policy)
}
