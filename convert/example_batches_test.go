package convert_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/verify"
)

// The batch is published only if a second computation agrees, as under `factkey run --verify`.
func ExampleRun_verified() {
	ctx, j := context.Background(), exampleJob()
	defer os.RemoveAll(j.Dir)

	summary, err := convert.Run(ctx, j, convert.Options{Check: verify.BeforePublishing(verify.Options{})})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Status, summary.Batch)
	// Output:
	// ok 1
}

// An inferred customer arrives under another key, and its sale is repaired.
func ExampleRekey() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	put(j, "customer.csv", "customer_key,code\n1,C1\n2,C2\n3,C3\n")
	summary, err := convert.Rekey(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Facts["sales"].Rekeyed, "row repaired")
	// Output:
	// 1 row repaired
}

// The warehouse has renumbered two customers, and their sales follow.
func ExampleRekeyAll() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	put(j, "customer.csv", "customer_key,code\n2,C1\n1,C2\n")
	summary, err := convert.RekeyAll(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Facts["sales"].Rekeyed, "rows repaired")
	// Output:
	// 2 rows repaired
}

// The rows of a wrong file are taken out.
func ExampleWithdraw() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	summary, err := convert.Withdraw(ctx, j, convert.Options{}, convert.Withdrawal{Files: []string{"sales.csv"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Facts["sales"].Withdrawn, "rows withdrawn")
	// Output:
	// 3 rows withdrawn
}

// A withdrawal is taken back.
func ExampleRestore() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	if _, err := convert.Withdraw(ctx, j, convert.Options{}, convert.Withdrawal{Batch: 1}); err != nil {
		log.Fatal(err)
	}
	summary, err := convert.Restore(ctx, j, convert.Options{}, 1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Facts["sales"].Restored, "rows restored by batch", summary.Batch)
	// Output:
	// 3 rows restored by batch 3
}

// Two nights' files become one.
func ExampleCompact() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	put(j, "sales2.csv", "code,amount\nC2,7.00\n")
	if _, err := convert.Run(ctx, j, convert.Options{}); err != nil {
		log.Fatal(err)
	}
	summary, err := convert.Compact(ctx, j, convert.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(summary.RemovedPaths), "files became", len(summary.Paths))
	// Output:
	// 2 files became 1
}

// Everything after batch 0 is written as CSV for a warehouse.
func ExampleExport() {
	ctx, j := context.Background(), loadedJob()
	defer os.RemoveAll(j.Dir)

	stage := filepath.Join(j.Dir, "stage")
	exported, err := convert.Export(ctx, j, convert.Options{}, stage, 0)
	if err != nil {
		log.Fatal(err)
	}
	files, err := filepath.Glob(filepath.Join(stage, "*"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(files), "files lead to batch", exported.Batch)
	// Output:
	// 3 files lead to batch 1
}

// One batch is made in five steps. The calls of each loop could run at once, on any machines.
func ExamplePlanTasks() {
	ctx, j := context.Background(), exampleJob()
	defer os.RemoveAll(j.Dir)

	put(j, "sales2.csv", "code,amount\nC4,7.00\n")
	var o convert.Options
	plan, err := convert.PlanTasks(ctx, j, o, convert.SplitOptions{Tasks: 50})
	if err != nil {
		log.Fatal(err)
	}
	for task := range plan.Tasks {
		err = convert.ScanTask(ctx, j, o, task)
		if err != nil {
			log.Fatal(err)
		}
	}
	err = convert.IssueKeys(ctx, j, o)
	if err != nil {
		log.Fatal(err)
	}
	for task := range plan.Tasks {
		err = convert.ConvertTask(ctx, j, o, task)
		if err != nil {
			log.Fatal(err)
		}
	}
	summary, err := convert.CommitTasks(ctx, j, o)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Tasks, "tasks wrote", summary.Facts["sales"].Written, "rows")
	// Output:
	// 2 tasks wrote 4 rows
}
