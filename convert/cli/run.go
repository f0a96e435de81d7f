package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

func outputFlag() cli.Flag {
	return &cli.StringFlag{Name: "output", Usage: "use `DIR` (or s3://bucket/prefix) in place of the job's output"}
}

func batchFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		outputFlag(),
		&cli.BoolFlag{Name: "json", Usage: "print the summary as one JSON object, on failure too"},
		&cli.BoolFlag{Name: "quiet", Usage: "print only errors and notices"},
		&cli.IntFlag{Name: "threads", Usage: "use `N` cores; the result is the same for any number", DefaultText: "all, up to 16"},
		&cli.BoolFlag{Name: "dry-run", Usage: "give the full summary, and write nothing"},
	}, more...)
}

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "load what is new as one batch", ArgsUsage: "JOB",
		Flags:  batchFlags(&cli.BoolFlag{Name: "full-refresh", Usage: "rebuild from the inputs as they now are, keeping the issued keys"}),
		Action: func(c *cli.Context) error { return runBatch(c, convert.Run) },
	}
}

func rekeyCommand() *cli.Command {
	return &cli.Command{
		Name: "rekey", Usage: "repair published facts after late members have arrived", ArgsUsage: "JOB",
		Flags:  batchFlags(),
		Action: func(c *cli.Context) error { return runBatch(c, convert.Rekey) },
	}
}

type batchFunc func(context.Context, *job.Job, convert.Options) (*convert.Summary, error)

func runBatch(c *cli.Context, do batchFunc) error {
	summary, err := startBatch(c, do)
	if summary == nil {
		summary = convert.NewSummary(nil)
		summary.Fail(err)
	}
	for _, notice := range summary.Notices {
		fmt.Fprintln(c.App.ErrWriter, "notice:", notice)
	}
	if c.Bool("json") {
		return errors.Join(err, printJSON(c.App.Writer, summary))
	}
	return err
}

func startBatch(c *cli.Context, do batchFunc) (*convert.Summary, error) {
	if err := needArguments(c, 1, 1); err != nil {
		return nil, err
	}
	options := convert.Options{Output: c.String("output"), Threads: c.Int("threads"), DryRun: c.Bool("dry-run"), FullRefresh: c.Bool("full-refresh")}
	if c.IsSet("threads") {
		if options.Threads < 1 || options.Threads > 1024 {
			return nil, fault.New(fault.Usage, "--threads is %d", options.Threads).Fix("give a number from 1 to 1024")
		}
		runtime.GOMAXPROCS(min(options.Threads, runtime.NumCPU()))
	}
	j, err := job.Load(c.Args().First())
	if err != nil {
		return nil, err
	}
	return do(c.Context, j, options)
}
