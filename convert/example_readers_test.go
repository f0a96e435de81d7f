package convert_test

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/draft"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/keys"
	"github.com/factkey/factkey/convert/status"
	"github.com/factkey/factkey/convert/verify"
)

// A workspace has the job with its defaults, and goes on showing the batch that was the latest when it was opened.
func ExampleWorkspace() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	later, err := convert.Run(ctx, j, convert.Options{FullRefresh: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(filepath.Base(w.Location), w.Job.Facts[0].Lookups[0].OnMissing)
	fmt.Println(w.Output.State.Batch, later.Batch)
	// Output:
	// out infer
	// 1 2
}

// A check of your own queries the output as it would be, and an error from it publishes nothing.
func ExampleSnapshot() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	count := func(ctx context.Context, j *job.Job, out *convert.Snapshot) error {
		fmt.Println("batch", out.State.Batch)
		return verify.Query(ctx, j, out, "select count(*) as sales from sales", "csv", os.Stdout)
	}
	_, err := convert.Run(ctx, j, convert.Options{FullRefresh: true, Check: count})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// batch 2
	// sales
	// 3
}

// Package status gives what `factkey status --json` prints.
func ExampleOpen_status() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	s, err := status.Read(ctx, w)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Batch, s.Facts[0].Rows, s.Dimensions[0].Outstanding.Count)
	fmt.Println(s.Batches[0].Changes[0].Action, s.Batches[0].Changes[0].Named[0].Name)
	// Output:
	// 1 3 1
	// loaded sales.csv
}

// The report is one HTML page.
func ExampleOpen_report() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var page strings.Builder
	err = status.Report(ctx, &page, w)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(strings.Contains(page.String(), "<title>factkey: sales</title>"))
	// Output:
	// true
}

// An error means that the checks could not be made. What they found is in the report.
func ExampleOpen_verify() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	report, err := verify.Run(ctx, w.Job, w.Output, verify.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.OK, report.Err())
	// Output:
	// true <nil>
}

// A query sees the facts, the dimensions and the exceptions.
func ExampleOpen_sql() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = verify.Query(ctx, w.Job, w.Output, "select code, customer_key from sales order by amount", "csv", os.Stdout)
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// code,customer_key
	// C3,-1000
	// C2,2
	// c1,1
}

// Package keys looks up one key or a slice, by the job's rules and among its issued keys.
func ExampleOpen_keys() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	set, err := keys.Open(ctx, w)
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	customer, err := set.Dimension("customer")
	if err != nil {
		log.Fatal(err)
	}
	match, err := customer.Find(" c2")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(match.Key, match.Outcome) // 2 matched

	codes := []string{"C1", "C3", "C9", ""}
	matches, err := customer.FindAll(keys.Of(codes...))
	if err != nil {
		log.Fatal(err)
	}
	for _, m := range matches {
		fmt.Println(m.Key, m.Outcome)
	}
	// Output:
	// 2 matched
	// 1 matched
	// -1000 inferred
	// -1 not found
	// -1 blank
}

// In a history, a time picks the version.
func ExampleOpen_keysInHistory() {
	ctx, j := context.Background(), exampleJob()
	defer os.RemoveAll(j.Dir)

	put(j, "customer.csv", "customer_key,code,since\n1,C1,2024-01-01\n2,C1,2025-03-01\n")
	j.Dimensions[0].ValidFrom, j.Facts[0].Lookups[0].AsOf = "since", job.Now
	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	set, err := keys.Open(ctx, w)
	if err != nil {
		log.Fatal(err)
	}
	defer set.Close()
	customer, err := set.Dimension("customer")
	if err != nil {
		log.Fatal(err)
	}
	match, err := customer.FindAt(time.Date(2024, 6, 1, 12, 0, 0, 0, time.UTC), "C1")
	if err != nil {
		log.Fatal(err)
	}
	matches, err := customer.FindAllAt(keys.Of("2025-03-04", "2023-12-31"), keys.Of("C1", "C1"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(match.Key, matches[0].Key, matches[1].Outcome)
	// Output:
	// 1 2 no version
}

// Explain tells a person why a key matches or not.
func ExampleOpen_explain() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	w, err := convert.Open(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = keys.Explain(ctx, os.Stdout, w, keys.Question{Dimension: "customer", Key: []string{"c1"}})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// "c1" in customer
	//   key      code (string) compares as "C1", under case: ignore and trim: both
	//   member   "C1", customer_key 1
	//   outcome  sales.customer_key: matches "C1", customer_key 1, by folding
}

// Package draft writes a job from the files themselves, as `factkey init` does.
func Example_init() {
	ctx, dir := context.Background(), exampleFolder()
	defer os.RemoveAll(dir)

	var text bytes.Buffer
	facts, extracts := filepath.Join(dir, "sales.csv"), []string{filepath.Join(dir, "customer.csv")}
	err := draft.Job(ctx, &text, facts, extracts, draft.Options{})
	if err != nil {
		log.Fatal(err)
	}
	j, err := job.Parse(text.Bytes(), "job.yaml")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(j.Dimensions[0].NaturalKey, j.Dimensions[0].SurrogateKey)
	// Output:
	// [code] customer_key
}
