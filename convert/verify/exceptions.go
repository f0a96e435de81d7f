package verify

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// The columns of the exception log.
const (
	logID = iota
	logBatch
	logTime
	logFact
	logColumns
	logFile
	logRecord
	logType
	logReason
	logDimension
	logNaturalKey
	logSurrogate
	logAction
	logMessage
)

// exceptionLog compares the exceptions of one load, which are in the order of its records.
type exceptionLog struct {
	of     *comparison
	check  *Check
	fields []formats.Field
	cursor *rows.Cursor
	more   bool // the cursor is at an exception
	nextID int64
	// Messages are for people, and a release may reword them. So they count only in a file whose bytes have changed.
	checkWording bool

	columnNames map[*lookup]string
	expected    []exception
	text        []byte
}

func openLog(c *comparison) *exceptionLog {
	f := c.fact
	e := &exceptionLog{
		of: c, check: f.check(checkExceptions), fields: fieldsIn(exceptionsArea, f.shape), nextID: f.run.state.firstLogIDs[c.load.id],
		checkWording: c.load.hasChanged(exceptionsArea), columnNames: map[*lookup]string{nil: c.plan.namesOf(c.plan.unique)},
	}
	for _, l := range c.plan.lookups {
		e.columnNames[l] = c.plan.namesOf(l.key)
	}
	e.cursor = rows.Open(f.run.ctx, publishedSpec(e.fields), present(c.load.files[exceptionsArea])...)
	e.more = e.cursor.Next()
	return e
}

func (e *exceptionLog) record() int64 { return e.cursor.Columns[logRecord].Int(e.cursor.Row) }

func (e *exceptionLog) advance() {
	e.of.fact.logged++
	e.nextID++
	e.more = e.cursor.Next()
}

func (e *exceptionLog) compare(ch *chunk) {
	for row, record := range ch.records {
		if !ch.missed[row] && ch.outcomes[row] == written {
			continue
		}
		e.refuseUpTo(record - 1)
		e.expected = ch.appendExceptions(e.expected[:0], row, e.of.input.isHeld)
		for _, want := range e.expected {
			if e.more && e.record() == record {
				e.compareOne(ch, row, want)
				e.advance()
			} else {
				e.check.fail(Mismatch{File: e.of.load.input, Record: record}.with("an exception for "+want.describe(), "none"))
			}
		}
	}
}

// refuseUpTo reports the exceptions that are left, up to a record.
func (e *exceptionLog) refuseUpTo(record int64) {
	for e.more && e.record() <= record {
		e.check.fail(Mismatch{File: e.of.load.input, Record: e.record()}.with("no further exception", "one for "+show(e.cursor.Columns[logReason], e.cursor.Row)))
		e.advance()
	}
}

func (e *exceptionLog) finish() error {
	e.refuseUpTo(math.MaxInt64)
	return e.cursor.Err()
}

func (x exception) describe() string {
	if x.lookup == nil {
		return x.reason.String()
	}
	return fmt.Sprintf("%s in %s", x.reason, x.lookup.job.Dimension)
}

func (e *exceptionLog) compareOne(ch *chunk, row int, want exception) {
	c, l := e.of, want.lookup
	e.expectInt(logID, e.nextID)
	e.expectInt(logBatch, int64(c.load.batch))
	e.expectInt(logTime, c.load.time.UnixMicro())
	e.expectText(logFact, c.fact.run.state.factAt(c.load.batch, c.fact.job.Name))
	e.expectText(logFile, c.load.input)
	e.expectInt(logType, int64(want.reason))
	e.expectText(logReason, want.reason.String())
	e.expectText(logAction, want.action)
	if e.cursor.Flaw() != rows.Sound {
		e.fail(logID, "values of the recorded types")
	}
	switch want.reason {
	case unreadableRow:
		e.expectNull(logDimension)
		e.expectNull(logNaturalKey)
	case alreadyLoaded:
		e.expectNull(logDimension)
		e.expectKey(ch, row, nil, c.plan.unique)
	default:
		e.expectText(logDimension, l.loggedAs)
		e.expectKey(ch, row, l, l.key)
	}
	if l != nil && l.gives != noColumn && ch.outcomes[row] == written {
		keys, at := ch.keyOfMiss(l, row)
		e.expectValue(logSurrogate, keys, at)
	} else {
		e.expectNull(logSurrogate)
	}
	if !e.checkWording {
		return
	}
	if message, known := c.plan.message(want); known {
		e.expectText(logMessage, message)
	} else {
		c.inexact[exceptionsArea] = true
	}
}

// expectKey compares the names and values of a lookup's columns, or of those of `unique`.
func (e *exceptionLog) expectKey(ch *chunk, row int, l *lookup, columns []int) {
	e.expectText(logColumns, e.columnNames[l])
	if slices.ContainsFunc(columns, func(at int) bool { return !e.knowsText(ch, row, at) }) {
		e.of.inexact[exceptionsArea] = true
		return
	}
	if len(columns) == 1 {
		e.expectValue(logNaturalKey, ch.column(columns[0]), row)
		return
	}
	parts := make([]string, len(columns))
	for i, at := range columns {
		parts[i] = jsonOf(ch.column(at), row)
	}
	e.expectText(logNaturalKey, "["+strings.Join(parts, ",")+"]")
}

// knowsText reports whether the text that the log has for a column can be told. It cannot if the column had
// another type then, or is an inferred key that had not been issued.
func (e *exceptionLog) knowsText(ch *chunk, row, at int) bool {
	giver := ch.plan.columns[at].giver
	if giver == nil {
		return at >= len(e.of.fact.shape.Source) || len(e.of.input.spec.Columns[at].Widened) == 0
	}
	return giver.gives != at || !ch.infers(giver, row) || ch.outcomes[row] == written && giver.dimension.surrogatePart() < 0
}

func jsonOf(c *formats.Column, row int) string {
	if c.IsNull(row) {
		return "null"
	}
	text := value.Text(c, row)
	if !strings.ContainsFunc(text, func(r rune) bool { return r == '\\' || r == '"' || r < ' ' }) {
		return `"` + text + `"`
	}
	escaped, _ := json.Marshal(text) // a string always marshals
	return string(escaped)
}

func (e *exceptionLog) expectInt(column int, n int64) {
	found := e.cursor.Columns[column]
	if found.IsNull(e.cursor.Row) || found.Int(e.cursor.Row) != n {
		e.fail(column, show(&formats.Column{Type: found.Type, Len: 1, Ints: []int64{n}}, 0))
	}
}

func (e *exceptionLog) expectText(column int, text string) {
	found := e.cursor.Columns[column]
	if found.IsNull(e.cursor.Row) || string(found.Bytes(e.cursor.Row)) != text {
		e.fail(column, fault.Quote(text))
	}
}

func (e *exceptionLog) expectNull(column int) {
	if !e.cursor.Columns[column].IsNull(e.cursor.Row) {
		e.fail(column, "NULL")
	}
}

func (e *exceptionLog) expectValue(column int, values *formats.Column, row int) {
	if values.IsNull(row) {
		e.expectNull(column)
		return
	}
	e.text = value.AppendText(e.text[:0], values, row)
	e.expectText(column, string(e.text))
}

func (e *exceptionLog) fail(column int, expected string) {
	at := Mismatch{File: e.of.load.input, Record: e.record(), Column: e.fields[column].Name}
	e.check.fail(at.with(expected+" in its exception", show(e.cursor.Columns[column], e.cursor.Row)))
}
