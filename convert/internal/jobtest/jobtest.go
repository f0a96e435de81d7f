// Package jobtest sets up a job in a temporary folder, for the tests of packages that need a real output.
package jobtest

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify"
)

// Project is a job with its inputs and its output. Any error ends the test.
type Project struct {
	testing.TB
	Job *job.Job
}

// New returns the project of a job file.
func New(tb testing.TB, jobFile string) Project {
	tb.Helper()
	j, err := job.Parse([]byte(jobFile), filepath.Join(tb.TempDir(), "job.yaml"))
	p := Project{tb, j}
	p.Must(err)
	return p
}

// Must ends the test if there is an error.
func (p Project) Must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// Path returns where a file of the project is.
func (p Project) Path(name string) string { return filepath.Join(p.Job.Dir, name) }

// Write makes a file, and its folder.
func (p Project) Write(name, text string) {
	p.Helper()
	p.Must(os.MkdirAll(filepath.Dir(p.Path(name)), 0o700))
	p.Must(os.WriteFile(p.Path(name), []byte(text), 0o600))
}

// Open opens the output.
func (p Project) Open() *convert.Workspace {
	p.Helper()
	w, err := convert.Open(p.Context(), p.Job, convert.Options{})
	p.Must(err)
	return w
}

// Query returns the rows that `sql` finds.
func (p Project) Query(statement string) [][]string {
	p.Helper()
	w := p.Open()
	var text strings.Builder
	p.Must(verify.Query(p.Context(), w.Job, w.Output, statement, "csv", &text))
	return p.Records(text.String())
}

// Records returns those of some CSV, without its header.
func (p Project) Records(text string) [][]string {
	p.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	p.Must(err)
	return records[1:]
}
