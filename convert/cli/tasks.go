package cli

import (
	"context"
	"flag"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

// splitStep is one of the steps of `factkey split`, which names it in its first argument.
type splitStep struct {
	name      string
	arguments []string
	flags     []string // beside --output and --threads
	do        func(c *cli.Context, task string) error
}

func splitSteps() []splitStep {
	return []splitStep{
		{"plan", []string{"JOB"}, []string{"tasks", "piece-bytes", "read-all", "full-refresh", "retry-rejected", "fact", "accept"}, planTasks},
		{"scan", []string{"JOB", "TASK"}, nil, oneTask(convert.ScanTask)},
		{"issue", []string{"JOB"}, nil, func(c *cli.Context, _ string) error { return withJob(c, convert.IssueKeys) }},
		{"convert", []string{"JOB", "TASK"}, nil, oneTask(convert.ConvertTask)},
		{"commit", []string{"JOB"}, []string{"json", "quiet", "verify"}, func(c *cli.Context, _ string) error { return runBatch(c, convert.CommitTasks) }},
	}
}

func splitCommand() *cli.Command {
	return &cli.Command{
		Name: "split", Usage: "load one batch as tasks that a cluster's scheduler runs", ArgsUsage: "STEP JOB [TASK]",
		Description: `Gives the result of ` + "`factkey run`" + ` in five steps, which share only the output. Each can be
repeated. Tasks are numbered from 0, and those of one step may run at once on any machines.

  factkey split plan job.yaml --tasks 50   print the number of tasks, as JSON
  factkey split scan job.yaml TASK         for each task: find the missing members
  factkey split issue job.yaml             give those members their keys
  factkey split convert job.yaml TASK      for each task: convert its files
  factkey split commit job.yaml            publish the batch; takes --json and --quiet`,
		Flags: slices.DeleteFunc(batchFlags(
			switchFlag("verify", "commit: recompute the batch in SQL, and publish it only if the two agree"),
			&cli.IntFlag{Name: "tasks", Usage: "plan: make at most `N` tasks", DefaultText: "none", Base: 10},
			&cli.Int64Flag{Name: "piece-bytes", Usage: "plan: divide large files into pieces of at least `N` bytes", DefaultText: "512 MiB", Base: 10},
			&cli.StringSliceFlag{Name: "accept", Usage: "plan: take this once an extract of `DIMENSION` that is past max_lost, or a re-encoded file of held or rejected rows"},
			switchFlag("read-all", "plan: find undeclared CSV types and repeated files from every row"),
			switchFlag("retry-rejected", "plan: try the rejected rows again, as held ones are"),
			factFlag("plan: load only the fact `NAME`; may be repeated"),
			switchFlag("full-refresh", "plan: rebuild from the inputs as they now are, keeping the issued keys"),
		), func(f cli.Flag) bool { return f.Names()[0] == "dry-run" }),
		Action: runStep,
	}
}

func runStep(c *cli.Context) error {
	steps := splitSteps()
	at := slices.IndexFunc(steps, func(s splitStep) bool { return s.name == c.Args().First() })
	if at < 0 {
		return fault.New(fault.Usage, "split takes a step first: plan, scan, issue, convert or commit").Fix("see `factkey split --help`")
	}
	step := steps[at]
	if err := step.checkLine(c, steps); err != nil {
		return err
	}
	// The step sees the line of a batch command, whose one argument is the job.
	jobOnly := flag.NewFlagSet(step.name, flag.ContinueOnError)
	if err := jobOnly.Parse([]string{"--", c.Args().Get(1)}); err != nil {
		return err
	}
	inner := cli.NewContext(c.App, jobOnly, c)
	inner.Command = c.Command
	return step.do(inner, c.Args().Get(2))
}

func (s splitStep) checkLine(c *cli.Context, steps []splitStep) error {
	if given := c.NArg() - 1; given != len(s.arguments) {
		return fault.New(fault.Usage, "split %s takes %s, and got %s", s.name, strings.Join(s.arguments, " "), humanize.Count(given, "argument")).
			Fix("see `factkey split --help`")
	}
	for _, other := range steps {
		if at := slices.IndexFunc(other.flags, c.IsSet); at >= 0 && other.name != s.name {
			return fault.New(fault.Usage, "split %s has no flag --%s", s.name, other.flags[at]).Fix("give it to `split %s`", other.name)
		}
	}
	return nil
}

func planTasks(c *cli.Context, _ string) error {
	split := convert.SplitOptions{PieceBytes: c.Int64("piece-bytes"), Tasks: c.Int("tasks"), ReadAll: c.Bool("read-all")}
	if split.Tasks < 1 {
		return fault.New(fault.Usage, "split plan needs the number of tasks").Fix("give --tasks N, with N at least 1")
	}
	return withJob(c, func(ctx context.Context, j *job.Job, o convert.Options) error {
		plan, err := convert.PlanTasks(ctx, j, o, split)
		if err != nil {
			return err
		}
		for _, notice := range plan.Notices {
			notify(c, notice)
		}
		return printJSON(c.App.Writer, plan)
	})
}

func oneTask(do func(context.Context, *job.Job, convert.Options, int) error) func(*cli.Context, string) error {
	return func(c *cli.Context, task string) error {
		number, err := strconv.Atoi(task)
		if err != nil {
			return fault.New(fault.Usage, "the task is %s", fault.Quote(task)).Fix("give its number, counting from 0")
		}
		return withJob(c, func(ctx context.Context, j *job.Job, o convert.Options) error { return do(ctx, j, o, number) })
	}
}

func withJob(c *cli.Context, do func(context.Context, *job.Job, convert.Options) error) error {
	options, err := batchOptions(c)
	if err != nil {
		return err
	}
	j, err := job.Load(c.Args().First())
	if err != nil {
		return err
	}
	return do(c.Context, j, options)
}
