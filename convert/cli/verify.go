package cli

import (
	"context"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/cli/heap"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify"
	"github.com/factkey/factkey/formats/fault"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name: "verify", Usage: "recompute the result in SQL and compare it with the published values", ArgsUsage: "JOB",
		Description: `Prints a line for each check, and names the batches that can no longer be recomputed.
Fails if a value differs, or if a published file has changed and cannot be recomputed.

  factkey verify job.yaml
  factkey verify job.yaml --sample 100000 --json`,
		Flags: []cli.Flag{
			outputFlag(),
			switchFlag("json", "print the checks as one JSON object"),
			switchFlag("show-sql", "print the queries too; to stderr with --json"),
			&cli.Int64Flag{Name: "sample", Usage: "judge the keys of `N` rows of each fact; all else is still checked in full", DefaultText: "all", Base: 10},
			&cli.Uint64Flag{Name: "seed", Usage: "pick the sample by `N`", Base: 10},
		},
		Action: withWorkspace(1, 1, runVerify),
	}
}

func runVerify(c *cli.Context, w *convert.Workspace) error {
	options := verify.Options{Sample: c.Int64("sample"), Seed: c.Uint64("seed")}
	if c.IsSet("sample") && options.Sample < 1 {
		return fault.New(fault.Usage, "--sample is %d", options.Sample).Fix("give 1 or more, or leave it out to check every row")
	}
	if c.Bool("show-sql") {
		options.ShowSQL = c.App.Writer
		if c.Bool("json") {
			options.ShowSQL = c.App.ErrWriter
		}
	}
	progress := startMeter(os.Stderr, "verifying")
	progress.begin("verifying")
	options.Progress = progress.updateChecks
	report, err := verify.Run(c.Context, w.Job, w.Output, options)
	progress.stop()
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return firstError(report.Err(), printJSON(c.App.Writer, report))
	}
	report.Print(c.App.Writer)
	return report.Err()
}

// verifyBatch is the check of --verify. It shows its progress, and the checks if they fail.
func verifyBatch(c *cli.Context, threads int, progress *meter) func(context.Context, *job.Job, *convert.Snapshot) error {
	check := verify.BeforePublishing(verify.Options{Threads: threads, Progress: progress.updateChecks})
	return func(ctx context.Context, j *job.Job, out *convert.Snapshot) error {
		progress.begin("verifying")
		err := check(ctx, j, out)
		if disagreement, ok := errors.AsType[*verify.Disagreement](err); ok {
			progress.stop()
			disagreement.Report.Print(c.App.ErrWriter)
		}
		return err
	}
}

func (m *meter) updateChecks(p verify.Progress) { m.update(convert.Progress(p)) }

func sqlCommand() *cli.Command {
	return &cli.Command{
		Name: "sql", Usage: "query the output, read-only, in MySQL's dialect", ArgsUsage: "JOB QUERY",
		Description: `The tables are each fact, each dimension (its extract, plus the inferred members that it lacks),
inferred_<dimension>, held_<fact>, rejected_<fact> and exceptions.

  factkey sql job.yaml "show tables"
  factkey sql job.yaml "select reason, count(*) from exceptions group by reason"
  factkey sql job.yaml "select * from inferred_customer" --format csv`,
		Flags: []cli.Flag{outputFlag(), &cli.StringFlag{Name: "format", Value: "table", Usage: "print the result as `FORMAT`: table, csv or json"}},
		Action: withWorkspace(2, 2, func(c *cli.Context, w *convert.Workspace) error {
			heap.Relax()
			return verify.Query(c.Context, w.Job, w.Output, c.Args().Get(1), c.String("format"), c.App.Writer)
		}),
	}
}
