package convert_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"testing/fstest"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/job"
)

// exampleFolder makes a folder with a job file, an extract and a file of facts.
func exampleFolder() string {
	dir, err := os.MkdirTemp("", "example")
	if err == nil {
		err = os.CopyFS(dir, fstest.MapFS{
			"customer.csv": {Data: []byte("customer_key,code\n1,C1\n2,C2\n")},
			"sales.csv":    {Data: []byte("code,amount\nc1,9.50\nC2,3.00\nC3,1.25\n")},
			"job.yaml": {Data: []byte(`
dimensions:
  customer: {source: customer.csv, natural_key: code, surrogate_key: customer_key}
facts:
  sales:
    source: sales*.csv
    lookups: [{dimension: customer}]
`)},
		})
	}
	if err != nil {
		log.Fatal(err)
	}
	return dir
}

// exampleJob loads the job of such a folder. The caller removes its Dir.
func exampleJob() *job.Job {
	j, err := job.Load(filepath.Join(exampleFolder(), "job.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	return j
}

// loadedJob is exampleJob after its first batch, which has inferred the customer C3.
func loadedJob() *job.Job {
	j := exampleJob()
	if _, err := convert.Run(context.Background(), j, convert.Options{}); err != nil {
		log.Fatal(err)
	}
	return j
}

// put writes a file beside a job.
func put(j *job.Job, name, text string) {
	if err := os.WriteFile(filepath.Join(j.Dir, name), []byte(text), 0o600); err != nil {
		log.Fatal(err)
	}
}

// A job file is loaded and run twice. The second run finds nothing new.
func Example() {
	dir := exampleFolder()
	defer os.RemoveAll(dir)

	j, err := job.Load(filepath.Join(dir, "job.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		summary, err := convert.Run(context.Background(), j, convert.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %d written, %d inferred\n", summary.Status, summary.Facts["sales"].Written, summary.Inferred["customer"])
	}
	// Output:
	// ok: 3 written, 1 inferred
	// nothing_new: 0 written, 0 inferred
}

// A job needs no file. Every setting that is left out has its default.
func ExampleRun_jobInCode() {
	dir := exampleFolder()
	defer os.RemoveAll(dir)

	j := &job.Job{
		Dir: dir,
		Dimensions: []job.Dimension{{
			Table:        job.Table{Name: "customer", Source: []string{"customer.csv"}},
			NaturalKey:   []string{"code"},
			SurrogateKey: "customer_key",
		}},
		Facts: []job.Fact{{
			Table:   job.Table{Name: "sales", Source: []string{"sales.csv"}},
			Lookups: []job.Lookup{{Dimension: "customer", OnMissing: job.Hold}},
		}},
	}
	summary, err := convert.Run(context.Background(), j, convert.Options{DryRun: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, lookup := range summary.Facts["sales"].Lookups {
		fmt.Printf("%s: %d matched, %d of them by folding; %d held\n", lookup.Name, lookup.Matched, lookup.Folded, lookup.Held)
	}
	// Output:
	// customer_key: 2 matched, 1 of them by folding; 1 held
}

// The class of an error says who must act, and its fields say where.
func ExampleError() {
	j := exampleJob()
	defer os.RemoveAll(j.Dir)

	j.Facts[0].Lookups[0].OnMissing = job.Fail

	_, err := convert.Run(context.Background(), j, convert.Options{})
	if failure, ok := errors.AsType[*convert.Error](err); ok {
		switch failure.Class {
		case convert.DataError:
			fmt.Printf("mend %s: line %d has %s = %s\n", failure.File, failure.Line, failure.Column, failure.Value)
		case convert.UsageError:
			fmt.Println("mend the job:", failure.Remedy)
		case convert.IOError:
			fmt.Println("try again later")
		}
	}
	// Output:
	// mend sales.csv: line 4 has code = C3
}
