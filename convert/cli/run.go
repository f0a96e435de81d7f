package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

const mostThreads = 1024

func threadsFlag() cli.Flag {
	return &cli.IntFlag{Name: "threads", Usage: "use `N` cores; the result is the same for any number", DefaultText: "all, up to 16", Base: 10}
}

func factFlag(usage string) cli.Flag { return &cli.StringSliceFlag{Name: "fact", Usage: usage} }

func acceptFlag() cli.Flag {
	return &cli.StringSliceFlag{Name: "accept", Usage: "take this once an extract of `DIMENSION` that is past max_lost, or a re-encoded file of held or rejected rows"}
}

func batchFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		outputFlag(),
		switchFlag("json", "print the summary as one JSON object, on failure too"),
		switchFlag("quiet", "print only errors and notices"),
		threadsFlag(),
		switchFlag("dry-run", "give the full summary, and write nothing"),
	}, more...)
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "load what is new as one batch", ArgsUsage: "JOB",
		Description: `Keys the fact files that earlier batches have not loaded, and retries held rows.
The batch commits whole or not at all, so it is always safe to run again.

  factkey run job.yaml
  factkey run job.yaml --dry-run
  factkey run job.yaml --verify --json`,
		Flags: batchFlags(
			switchFlag("full-refresh", "rebuild from the inputs as they now are, keeping the issued keys"),
			switchFlag("retry-rejected", "try the rejected rows again, as held ones are"),
			factFlag("load only the fact `NAME`; may be repeated"),
			acceptFlag(),
			switchFlag("verify", "recompute the batch in SQL, and publish it only if the two agree"),
		),
		Action: func(c *cli.Context) error { return runBatch(c, convert.Run) },
	}
}

func rekeyCommand() *cli.Command {
	return &cli.Command{
		Name: "rekey", Usage: "repair published facts after a dimension or the job has changed", ArgsUsage: "JOB",
		Description: `Rewrites, as one batch, the files in which an inferred or unknown key now has a real member.
With --all it also moves the facts of renumbered, merged and back-dated members, and applies edits
of the job to the published rows. It needs no input files.

  factkey rekey job.yaml
  factkey rekey job.yaml --all --dry-run`,
		Flags: batchFlags(switchFlag("all", "repair real keys too, and apply the job's edits"), acceptFlag()),
		Action: func(c *cli.Context) error {
			if c.Bool("all") {
				return runBatch(c, convert.RekeyAll)
			}
			return runBatch(c, convert.Rekey)
		},
	}
}

func restoreCommand() *cli.Command {
	return &cli.Command{
		Name: "restore", Usage: "take the output back to what it was after an earlier batch", ArgsUsage: "JOB",
		Description: `Needs no input files, and is itself a batch that can be taken back. Issued keys stay issued.
The files that were loaded since count as new again, so mend or remove a wrong one before the next run.

  factkey status job.yaml
  factkey restore job.yaml --to 41 --dry-run
  factkey restore job.yaml --to 41`,
		Flags: batchFlags(&cli.IntFlag{Name: "to", Usage: "go back to batch `N`; 0 is the empty output", DefaultText: "none", Base: 10}),
		Action: func(c *cli.Context) error {
			if !c.IsSet("to") {
				return fault.New(fault.Usage, "restore needs the batch to go back to").Fix("give --to N; `factkey status` lists the batches")
			}
			return runBatch(c, func(ctx context.Context, j *job.Job, o convert.Options) (*convert.Summary, error) {
				return convert.Restore(ctx, j, o, c.Int("to"))
			})
		},
	}
}

// firstPhases say what each command is doing until it reports progress.
var firstPhases = map[string]string{"run": "reading the extracts and new files", "rekey": "repairing", "restore": "restoring", "withdraw": "withdrawing", "compact": "merging"}

type batchFunc func(context.Context, *job.Job, convert.Options) (*convert.Summary, error)

func runBatch(c *cli.Context, do batchFunc) error {
	if err := needArguments(c, 1, 1); err != nil {
		return err
	}
	return withJob(c, func(_ context.Context, j *job.Job, o convert.Options) error { return reportBatch(c, j, o, do) })
}

// reportBatch makes a batch, and shows its progress, notices and summary as the flags ask.
func reportBatch(c *cli.Context, j *job.Job, options convert.Options, do batchFunc) error {
	progress := &meter{}
	if !c.Bool("quiet") {
		progress = startMeter(os.Stderr, cmp.Or(firstPhases[c.Command.Name], "working"))
		defer progress.stop()
		options.Progress = progress.update
	}
	if c.Bool("verify") {
		options.Check = verifyBatch(c, options.Threads, progress)
	}
	summary, err := do(c.Context, j, options)
	progress.stop()
	for _, notice := range summary.Notices {
		notify(c, notice)
	}
	switch {
	case c.Bool("json"):
		return firstError(err, printJSON(c.App.Writer, summary))
	case err != nil || c.Bool("quiet"):
		return err
	}
	page := &summaryPage{summary: summary, job: j, command: c.Command.Name, chosen: options.Facts, verified: options.Check != nil}
	return page.print(c.App.Writer)
}

func firstError(first, second error) error {
	if first != nil {
		return first
	}
	return second
}

func notify(c *cli.Context, notice string) {
	fmt.Fprintln(c.App.ErrWriter, "notice:", fault.Printable(notice))
}

func batchOptions(c *cli.Context) (convert.Options, error) {
	options := convert.Options{Output: c.String("output"), Threads: c.Int("threads"), DryRun: c.Bool("dry-run"), FullRefresh: c.Bool("full-refresh")}
	options.Facts, options.RetryRejected = c.StringSlice("fact"), c.Bool("retry-rejected")
	options.Accept = c.StringSlice("accept")
	if c.IsSet("threads") {
		if options.Threads < 1 || options.Threads > mostThreads {
			return options, fault.New(fault.Usage, "--threads is %d", options.Threads).Fix("give a number from 1 to %d", mostThreads)
		}
	} else {
		options.Threads = workspace.DefaultThreads()
	}
	// Goroutines that only wait for the disk should not have to wait for a worker as well.
	runtime.GOMAXPROCS(min(options.Threads, runtime.GOMAXPROCS(0)) + 2)
	if c.Bool("verify") && options.DryRun {
		return options, fault.New(fault.Usage, "--verify checks the files that a batch writes, and --dry-run writes none").Fix("leave out one of the two")
	}
	return options, nil
}
