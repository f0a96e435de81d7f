package keying

import (
	"strings"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/internal/lazy"
)

// output is the scratch memory for a split's output tables. Each is valid until the next is asked for.
type output struct {
	selection  selection
	extras     [4]formats.Column
	exceptions exceptionTable
}

// selection is some rows of some slots, then any extra columns.
type selection struct {
	from   *Rows
	slots  []int
	all    bool
	rows   []int32
	extras []formats.Column
	picked formats.Column
}

// Column implements table.Rows.
func (s *selection) Column(i int) (*formats.Column, error) {
	if i >= len(s.slots) {
		return &s.extras[i-len(s.slots)], nil
	}
	if s.all {
		return s.from.column(s.slots[i])
	}
	column, err := s.from.peek(s.slots[i])
	if err != nil {
		return nil, err
	}
	s.picked.Gather(column, s.rows)
	return &s.picked, nil
}

// peek is column for one that need stay valid only until the next is asked for.
func (r *Rows) peek(slot int) (*formats.Column, error) {
	if r.plan.givenBy[slot] >= 0 {
		return r.column(slot)
	}
	return formats.Peek(r.input.Split, slot)
}

// Stored implements table.Rows.
func (s *selection) Stored(i int) formats.Stored {
	if !s.all || i >= len(s.slots) || s.from.plan.givenBy[s.slots[i]] >= 0 {
		return nil
	}
	return s.from.input.Split.Stored(s.slots[i])
}

func (r *Rows) selectWritten(slots []int) (table.Rows, int) {
	s := &r.output.selection
	s.from, s.slots, s.all = r, slots, r.tally.Counts.Written == int64(r.input.Rows)
	if !s.all {
		s.rows = r.writtenRows(s.rows)
	}
	return s, int(r.tally.Counts.Written)
}

func (r *Rows) writtenRows(rows []int32) []int32 {
	rows = formats.Resize(rows, len(r.outcomes)+1)
	n := 0
	for row, f := range r.outcomes {
		rows[n] = int32(row)
		n += formats.Bit(f == written)
	}
	return rows[:n]
}

// Facts returns the written rows, with the columns of the plan's Shape.Output.
func (r *Rows) Facts() (table.Rows, int) {
	r.fillAudit()
	return r.selectWritten(r.plan.outputs)
}

// Held returns the held rows, with the columns of the plan's Shape.HeldFields.
func (r *Rows) Held() (table.Rows, int) { return r.setAside(held, held, hold, r.plan.Shape.Dropped) }

// Rejected returns the rejected rows, with the columns of the plan's Shape.RejectedFields.
func (r *Rows) Rejected() (table.Rows, int) {
	return r.setAside(rejected, unreadable, reject, r.plan.Shape.Dropped)
}

// WholeHeld returns the held rows, with the columns of txlog.HeldFields.
func (r *Rows) WholeHeld() (table.Rows, int) { return r.setAside(held, held, hold, nil) }

// WholeRejected returns the rejected rows, with the columns of txlog.RejectedFields.
func (r *Rows) WholeRejected() (table.Rows, int) {
	return r.setAside(rejected, unreadable, reject, nil)
}

func (r *Rows) setAside(one, other outcome, cause action, dropped []string) (table.Rows, int) {
	s, extras := &r.output.selection, r.output.extras[:]
	s.from, s.all, s.rows, s.extras, s.slots = r, false, s.rows[:0], extras, nil
	isDropped := formats.PositionsOf(dropped)
	for slot, column := range r.plan.Shape.Source {
		if len(dropped) == 0 || isDropped.Of(column.Name) < 0 {
			s.slots = append(s.slots, slot)
		}
	}
	reasons, files, records, raw := &extras[0], &extras[1], &extras[2], &extras[3]
	reasons.Reset(formats.Of(formats.String))
	records.Reset(formats.Of(formats.Int64))
	raw.Reset(formats.Of(formats.String))
	reasons.Dict = &formats.Column{}
	codes := map[kind]int32{}
	bad := r.input.Split.Bad()
	for _, row := range r.flaggedRows {
		f := r.outcomes[row]
		if f != one && f != other {
			continue
		}
		s.rows = append(s.rows, row)
		records.AppendInt(r.recordOf(int(row)))
		code := int32(reasons.Dict.Len)
		if f == unreadable {
			problem := r.plan.publicProblem(bad[0])
			if column := bad[0].Fault.Column; column != "" {
				problem = column + ": " + problem
			}
			reasons.Dict.AppendString(reasonNames[reasonUnreadable] + ": " + problem)
			if len(dropped) > 0 || bad[0].InDerived {
				raw.AppendNulls(1)
			} else {
				raw.AppendString(bad[0].Raw)
			}
			bad = bad[1:]
		} else {
			i := r.firstWith(cause, int(row))
			k := kind{step: int16(i), reason: reasonOf(r.results[i].matches[row])}
			if known, ok := codes[k]; ok {
				code = known
			} else {
				codes[k] = code
				reasons.Dict.AppendString(reasonNames[k.reason] + ": " + r.plan.steps[i].describe(k.reason))
			}
			raw.AppendNulls(1)
		}
		reasons.Codes = append(reasons.Codes, code)
	}
	file := &formats.Column{}
	file.AppendString(r.input.File)
	files.Repeat(file, len(s.rows))
	reasons.Len = len(s.rows)
	return s, len(s.rows)
}

const hiddenMisfit = "the value does not fit the column's type"

var quotedValue = lazy.Regexp(`"(\\.|[^"\\])*"`)

// PublicReason is publicProblem for the error_reason of a row that was rejected before some columns were dropped.
func PublicReason(reason string, dropped []string) string {
	problem, isBad := ProblemOf(reason)
	if !isBad {
		return reason
	}
	prefix := strings.TrimSuffix(reason, problem)
	for end := range problem {
		if strings.HasPrefix(problem[end:], ": ") && formats.IndexOfName(dropped, problem[:end]) >= 0 {
			return prefix + problem[:end] + ": " + hiddenMisfit
		}
	}
	// The text no longer tells a bad value from a broken record, in which a field may run on into any other.
	return prefix + quotedValue().ReplaceAllString(problem, "a value")
}

// publicProblem says what is wrong with a bad row, without any text that may be a dropped column's.
func (p *Plan) publicProblem(bad formats.BadRow) string {
	f := bad.Fault
	switch {
	case len(p.Shape.Dropped) == 0:
	case !bad.BadValue && f.Value != "":
		// In a broken record, a field may run on into any other.
		return strings.ReplaceAll(f.Problem, fault.Quote(f.Value), "a value")
	case bad.BadValue && formats.IndexOfName(p.Shape.Dropped, f.Column) >= 0:
		return hiddenMisfit
	}
	return f.Problem
}

// ProblemOf returns what the error_reason of a rejected row says was wrong with it, if it was a bad row.
func ProblemOf(reason string) (problem string, isBad bool) {
	return strings.CutPrefix(reason, reasonNames[reasonUnreadable]+": ")
}
