package verify

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// The names of the checks.
const (
	checkFiles      = "files"
	checkRows       = "rows"
	checkValues     = "values"
	checkControl    = "control"
	checkKeys       = "keys"
	checkMembers    = "members"
	checkExceptions = "exceptions"
	checkRekey      = "rekey"
	checkOwners     = "remembered"
	checkInferred   = "inferred"
)

// shownMismatches is how many mismatches a check keeps: after a lost row, all later ones differ.
const shownMismatches = 10

// Report is the outcome of Run.
type Report struct {
	OK        bool        `json:"ok"`
	Batch     int         `json:"batch"` // the latest
	Checks    []*Check    `json:"checks"`
	Unchecked []Unchecked `json:"unchecked"`

	first *Mismatch // in the order of discovery, in which causes come before their effects
	// remedy, if it is set, replaces the usual one for a fault of the output.
	remedy string
	// unverified is a reason why the latest batch was not recomputed, and that fails it.
	unverified string
}

// Check is one kind of comparison, over one fact or one dimension.
type Check struct {
	Name      string `json:"name"`
	Fact      string `json:"fact,omitempty"`
	Dimension string `json:"dimension,omitempty"`
	OK        bool   `json:"ok"`
	Detail    string `json:"detail"` // what was compared
	// Failures counts the mismatches, of which the first few are listed.
	Failures   int64      `json:"failures"`
	Mismatches []Mismatch `json:"mismatches"`

	report *Report
}

// Mismatch is one difference between what the output should hold and what it does.
type Mismatch struct {
	Fact      string `json:"fact,omitempty"`
	Dimension string `json:"dimension,omitempty"`
	// File is the input that a record came from, or else the published file that is at fault.
	File   string `json:"file,omitempty"`
	Record int64  `json:"record,omitempty"` // 1 for the file's first
	Column string `json:"column,omitempty"`
	// Expected and Found are quoted values, NULL, or descriptions.
	Expected string `json:"expected"`
	Found    string `json:"found"`

	remedy string // for a fault of the input, not of the output
}

// Unchecked says why a batch could not be recomputed, or not all of it.
type Unchecked struct {
	Batch  int    `json:"batch"`
	Fact   string `json:"fact,omitempty"`
	Reason string `json:"reason"`
}

func (r *Report) add(check Check) *Check {
	check.OK, check.Mismatches, check.report = true, []Mismatch{}, r
	r.Checks = append(r.Checks, &check)
	return &check
}

// skip keeps the first reason for each batch and fact. A grave one fails the latest batch.
func (r *Report) skip(unchecked Unchecked, grave bool) {
	at, known := slices.BinarySearchFunc(r.Unchecked, unchecked, func(a, b Unchecked) int {
		return cmp.Or(cmp.Compare(a.Batch, b.Batch), cmp.Compare(a.Fact, b.Fact))
	})
	if !known {
		r.Unchecked = slices.Insert(r.Unchecked, at, unchecked)
	}
	if grave && unchecked.Batch == r.Batch {
		r.unverified = cmp.Or(r.unverified, unchecked.Reason)
	}
}

func (c *Check) fail(m Mismatch) {
	m.Fact, m.Dimension = c.Fact, c.Dimension
	c.failMore(1)
	if len(c.Mismatches) < shownMismatches {
		c.Mismatches = append(c.Mismatches, m)
	}
	if c.report.first == nil {
		c.report.first = new(m)
	}
}

// failRows lists the first of some rows that have the same mismatch.
func (c *Check) failRows(first Mismatch, rows int64) {
	c.fail(first)
	c.failMore(rows - 1)
}

// failMore counts mismatches beyond those that are listed.
func (c *Check) failMore(n int64) {
	c.Failures += n
	c.OK = c.Failures == 0
}

// BlamesInput reports whether the first failure is a fault of an input file.
func (r *Report) BlamesInput() bool { return r.first != nil && r.first.remedy != "" }

// Err returns an error of class fault.Data if a check failed or the latest batch could not be checked.
func (r *Report) Err() error {
	m := r.first
	if m != nil {
		return &fault.Error{
			Class: fault.Data, File: m.File, Record: m.Record, Column: m.Column,
			Problem: fmt.Sprintf("%s does not verify: expected %s, found %s", cmp.Or(m.Fact, m.Dimension, "the output"), m.Expected, m.Found),
			Remedy:  cmp.Or(m.remedy, r.remedy, "if published files were changed, put them back from a backup, or `withdraw` their loads and load those inputs again under other names"),
		}
	}
	if r.unverified != "" {
		return fault.New(fault.Data, "the latest batch, %d, cannot be verified: %s", r.Batch, r.unverified).
			Fix("put back what it read and wrote, or check each batch as it loads with `run --verify`")
	}
	return nil
}

// Print writes a line for each check, with its mismatches, and for each batch that was not checked.
func (r *Report) Print(w io.Writer) {
	line := func(format string, args ...any) { fmt.Fprintln(w, fault.Printable(fmt.Sprintf(format, args...))) }
	for _, check := range r.Checks {
		verdict := "ok"
		if !check.OK {
			verdict = "FAIL"
		}
		line("%-4s  %s: %s", verdict, strings.TrimSpace(check.Fact+check.Dimension+" "+check.Name), check.Detail)
		for _, m := range check.Mismatches {
			line("      %s", m.describe())
		}
		more := check.Failures - int64(len(check.Mismatches))
		if more > 0 {
			line("      and %d more", more)
		}
	}
	for _, unchecked := range r.Unchecked {
		line("skip  %s: %s", strings.TrimSpace(fmt.Sprintf("%s batch %d", unchecked.Fact, unchecked.Batch)), unchecked.Reason)
	}
}

func (m Mismatch) describe() string {
	return (&fault.Error{File: m.File, Record: m.Record, Column: m.Column, Problem: "expected " + m.Expected + ", found " + m.Found}).Error()
}

// show spells a value for a Mismatch.
func show(c *formats.Column, row int) string {
	if c.IsNull(row) {
		return "NULL"
	}
	return fault.Quote(value.Text(c, row))
}

// count spells a number of things.
func count(n int64, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

func (m Mismatch) with(expected, found string) Mismatch {
	m.Expected, m.Found = expected, found
	return m
}

// failIfData takes a file that cannot be read for what it holds as a mismatch, and returns any other error.
func (c *Check) failIfData(err error) error {
	if !isData(err) {
		return err
	}
	c.failUnreadable(err)
	return nil
}

func (c *Check) failUnreadable(err error) {
	cause := fault.From(err)
	c.fail(Mismatch{File: cause.File, Record: cause.Record, Column: cause.Column}.with("a readable file", "that "+cause.Problem))
}
