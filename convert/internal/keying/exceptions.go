package keying

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/factkey/factkey/convert/internal/extract"
	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// reason is the `type` of an exception.
type reason uint8

const (
	reasonBlank reason = 1 + iota
	reasonInferred
	reasonNotFound
	reasonNoVersion
	reasonInvalidKey
	reasonUnreadable
	reasonAlreadyLoaded
)

var reasonNames = [...]string{"", "blank", "inferred", "not_found", "no_version", "invalid_key", "unreadable_row", "already_loaded"}

// event is one exception.
type event struct {
	row  int32
	kind kind
}

// kind is what the exceptions of many rows have in common.
type kind struct {
	step   int16 // -1 for one about the whole row
	reason reason
	action action
}

func reasonOf(match int32) reason {
	switch match {
	case lookup.Blank:
		return reasonBlank
	case lookup.NoVersion:
		return reasonNoVersion
	case lookup.Invalid:
		return reasonInvalidKey
	}
	return reasonNotFound
}

// logRow lists the exceptions of one row; docs/matching.md has the rules.
func (r *Rows) logRow(row int32) {
	f := r.outcomes[row]
	if r.input.From == txlog.Rejected && (f == rejected || f == unreadable) {
		return // it was logged when it was first rejected
	}
	switch f {
	case filtered, stillSkipped:
		return
	case unreadable:
		r.events = append(r.events, event{row, kind{-1, reasonUnreadable, reject}})
		return
	case alreadyLoaded:
		r.events = append(r.events, event{row, kind{-1, reasonAlreadyLoaded, skipped}})
		return
	}
	for i, s := range r.plan.steps {
		a := r.results[i].actions[row]
		if a <= skipped {
			continue
		}
		k := kind{int16(i), reasonOf(r.results[i].matches[row]), a}
		switch {
		case a == hold && r.input.Retried, f == held && a != hold, k.reason == reasonBlank && s.settings.QuietBlanks && a != reject:
			continue
		case f == rejected:
			k.action = reject
		case a == infer:
			k.reason = reasonInferred
		}
		r.events = append(r.events, event{row, k})
	}
}

func (s *step) describe(why reason) string {
	switch why {
	case reasonBlank:
		return fmt.Sprintf("%s is blank", s.columns)
	case reasonInferred:
		return fmt.Sprintf("%s is not in %s, so the member is inferred", s.columns, s.dim.Name)
	case reasonNoVersion:
		if s.dim.Settings.IsKeyless() {
			return fmt.Sprintf("%s is in no band of %s", s.columns, s.dim.Name)
		}
		return fmt.Sprintf("%s has no version in %s as of %s", s.columns, s.dim.Name, s.settings.AsOf)
	case reasonInvalidKey:
		return fmt.Sprintf("%s does not fit the key type of %s", s.columns, s.dim.Name)
	}
	return fmt.Sprintf("%s is not in %s", s.columns, s.dim.Name)
}

// missError is the error of a row that a lookup's policy fails.
func (r *Rows) missError(row int) error {
	i := r.firstWith(fail, row)
	s, res := r.plan.steps[i], &r.results[i]
	why, key := reasonOf(res.matches[row]), extract.QuoteKey(res.source, row)
	err := fault.New(fault.Data, "%s (%s)", s.describe(why), key).Fix("add the member to the extract, or set `on_missing` to infer, unknown, ignore, hold or reject")
	if why == reasonBlank {
		err = err.Fix("fill it in, or set `on_blank` to unknown, ignore or reject")
	}
	err.Value = value.Text(res.source[0], row)
	return r.placed(err, s, row)
}

func (r *Rows) firstWith(a action, row int) int {
	i := 0
	for r.results[i].actions[row] != a {
		i++
	}
	return i
}

func (r *Rows) placed(err *fault.Error, s *step, row int) *fault.Error {
	err.File, err.Record, err.Line, err.Column = r.input.File, r.recordOf(row), r.input.Split.Line(row), s.columns
	return err
}

// The columns of txlog.ExceptionFields.
const (
	logID = iota
	batchNumber
	loggedAt
	tableName
	columnName
	sourceFile
	recordID
	typeNumber
	reasonName
	dimensionName
	naturalKey
	surrogateKey
	actionName
	message
	exceptionColumns
)

// byKind are the columns that depend on an exception's kind alone, and so share the codes of one dictionary.
var byKind = []int{columnName, typeNumber, reasonName, dimensionName, actionName, message}

// LoggedAt returns the column of the exceptions that holds the batch time, and that time as a single row.
func LoggedAt(t time.Time) (int, *formats.Column) {
	return loggedAt, &formats.Column{Type: formats.Of(formats.TimestampTZ), Len: 1, Ints: []int64{t.UnixMicro()}}
}

// exceptionTable is the scratch memory of Exceptions.
type exceptionTable struct {
	columns, entries [exceptionColumns]formats.Column
	codes            []int32
	kinds            []int32 // the code plus one of each kind met
	text             []byte
}

// Exceptions returns the split's exceptions, numbered from firstID.
func (r *Rows) Exceptions(batchID int, firstID int64) (table.Rows, int) {
	t, n := &r.output.exceptions, len(r.events)
	result := make(table.Columns, exceptionColumns)
	for i, field := range txlog.ExceptionFields() {
		t.columns[i].Reset(field.Type)
		t.entries[i].Reset(field.Type)
		result[i] = &t.columns[i]
	}
	if n == 0 {
		return result, 0
	}
	t.entries[batchNumber].AppendInt(int64(batchID))
	t.entries[loggedAt].AppendInt(r.plan.now)
	t.entries[tableName].AppendString(r.plan.Fact.Name)
	t.entries[sourceFile].AppendString(r.input.File)
	for _, constant := range []int{batchNumber, loggedAt, tableName, sourceFile} {
		t.columns[constant].Repeat(&t.entries[constant], n)
	}
	t.codes, t.kinds = t.codes[:0], zeroed(t.kinds, (len(r.plan.steps)+1)<<6)
	bad := r.input.Split.Bad()
	for i, e := range r.events {
		t.columns[logID].AppendInt(firstID + int64(i))
		t.columns[recordID].AppendInt(r.recordOf(int(e.row)))
		code := &t.kinds[int(e.kind.step+1)<<6|int(e.kind.reason)<<3|int(e.kind.action)]
		if e.kind.reason == reasonUnreadable {
			*code, bad = r.addKind(e.kind, &bad[0]), bad[1:]
		} else if *code == 0 {
			*code = r.addKind(e.kind, nil)
		}
		t.codes = append(t.codes, *code-1)
		r.appendKeys(e)
	}
	for _, at := range byKind {
		column := &t.columns[at]
		column.Len, column.Dict, column.Codes = n, &t.entries[at], append(column.Codes, t.codes...)
	}
	for i, e := range r.events {
		if e.kind.step < 0 {
			t.columns[dimensionName].SetNull(i)
			if len(t.columns[columnName].Bytes(i)) == 0 {
				t.columns[columnName].SetNull(i)
			}
		}
	}
	return result, n
}

// addKind adds an entry to the dictionaries and returns their length.
func (r *Rows) addKind(k kind, unreadable *formats.BadRow) int32 {
	var columns, dimension, text string
	switch {
	case unreadable != nil:
		columns, text = unreadable.Fault.Column, r.plan.publicProblem(*unreadable)
	case k.step < 0:
		columns, text = r.plan.identityNames(), "a row equal in these columns was loaded before"
	default:
		s := r.plan.steps[k.step]
		columns, dimension, text = s.columns, s.dim.Name, s.describe(k.reason)
	}
	entries := &r.output.exceptions.entries
	entries[columnName].AppendString(columns)
	entries[typeNumber].AppendInt(int64(k.reason))
	entries[reasonName].AppendString(reasonNames[k.reason])
	entries[dimensionName].AppendString(dimension)
	entries[actionName].AppendString(actionNames[k.action])
	entries[message].AppendString(text)
	return int32(entries[message].Len)
}

func (r *Rows) appendKeys(e event) {
	t, row := &r.output.exceptions, int(e.row)
	var key []*formats.Column
	surrogate := -1
	if e.kind.step >= 0 {
		key = r.results[e.kind.step].source
		if r.outcomes[row] == written {
			surrogate = r.plan.steps[e.kind.step].key
		}
	} else if e.kind.reason == reasonAlreadyLoaded {
		key = r.identity.values
	}
	switch {
	case len(key) == 0:
		t.columns[naturalKey].AppendNulls(1)
	case len(key) == 1:
		t.appendText(naturalKey, key[0], row)
	default:
		t.text = appendJSON(t.text[:0], key, row)
		t.columns[naturalKey].AppendShared(t.text)
	}
	if surrogate < 0 {
		t.columns[surrogateKey].AppendNulls(1)
	} else {
		t.appendText(surrogateKey, &r.given[surrogate], row)
	}
}

func (t *exceptionTable) appendText(at int, c *formats.Column, row int) {
	if c.IsNull(row) || c.Type.Kind == formats.String {
		t.columns[at].AppendRow(c, row)
		return
	}
	t.text = value.AppendText(t.text[:0], c, row)
	t.columns[at].AppendShared(t.text)
}

// appendJSON appends a composite key as an array of strings and nulls.
func appendJSON(buf []byte, key []*formats.Column, row int) []byte {
	separator := byte('[')
	for _, part := range key {
		buf, separator = append(buf, separator), ','
		if part.IsNull(row) {
			buf = append(buf, "null"...)
			continue
		}
		start := len(buf)
		buf = value.AppendText(append(buf, '"'), part, row)
		if text := buf[start+1:]; bytes.ContainsFunc(text, func(char rune) bool { return char < ' ' || char == '"' || char == '\\' }) {
			quoted, _ := json.Marshal(string(text)) // a string always marshals
			buf = append(buf[:start], quoted...)
		} else {
			buf = append(buf, '"')
		}
	}
	return append(buf, ']')
}

// SampleMisses counts the keys that each lookup did not find, in both samples and news, until a lookup's sample has limit keys.
func (r *Rows) SampleMisses(samples, news []map[string]int64, limit int) {
	known := map[string]string{} // counting under a key that is made anew would copy it for each row
	for i := range r.plan.steps {
		res := &r.results[i]
		for _, row := range res.missed {
			if len(samples[i]) >= limit {
				break
			}
			if match := res.matches[row]; match == lookup.Blank || match == lookup.NoVersion || res.actions[row] == skipped {
				continue
			}
			text := &r.output.exceptions.text
			if len(res.source) == 1 {
				*text = value.AppendText((*text)[:0], res.source[0], int(row))
			} else {
				*text = appendJSON((*text)[:0], res.source, int(row))
			}
			key, isKnown := known[string(*text)]
			if !isKnown {
				key = string(*text)
				known[key] = key
			}
			samples[i][key]++
			news[i][key]++
		}
	}
}
