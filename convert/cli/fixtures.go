package cli

import (
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/fixtures"
	"github.com/factkey/factkey/formats/fault"
)

func fixturesCommand() *cli.Command {
	o := fixtures.DefaultOptions()
	rate := func(name string, into *float64, usage string) cli.Flag {
		return &cli.Float64Flag{Name: name, Value: *into, Destination: into, Usage: "the `RATE`, from 0 to 1, of " + usage}
	}
	return &cli.Command{
		Name: "fixtures", Usage: "write seeded data with its expected keys, for your job or a retail star", ArgsUsage: "DIR",
		Description: `The same options give the same bytes. No file is ever replaced.

  factkey fixtures star --rows 100000 --late 0.05
  factkey run star/job.yaml

With --job, the data has the columns and types of that job's files, and none of their values.
Copy each folder of DIR/nights over DIR in turn, and run DIR/job.yaml after each.

  factkey fixtures test --job job.yaml --nights 3`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "job", Usage: "generate for the job in `FILE`", DefaultText: "the retail star", TakesFile: true},
			&cli.IntFlag{Name: "nights", Destination: &o.Nights, Usage: "write `N` nights, each in a folder of its own", DefaultText: "1 with --job", Base: 10},
			&cli.Int64Flag{Name: "seed", Value: o.Seed, Destination: &o.Seed, Usage: "generate from the seed `N`", Base: 10},
			&cli.IntFlag{Name: "rows", Value: o.Rows, Destination: &o.Rows, Usage: "write `N` rows of each fact each night; the dimensions grow with them", Base: 10},
			&cli.StringFlag{Name: "format", Destination: &o.Format, Usage: "write the inputs as `FORMAT`: csv or parquet", DefaultText: "that of the job's files, or csv"},
			rate("late", &o.LateRate, "keys that the extracts lack"),
			rate("blank", &o.BlankRate, "blank keys"),
			rate("miscased", &o.MiscasedRate, "text keys in lower case or with outer spaces"),
			rate("duplicates", &o.DuplicateRate, "members with a second row in the extract, and of rows sent twice under unique"),
		},
		Action: func(c *cli.Context) error { return runFixtures(c, o) },
	}
}

func runFixtures(c *cli.Context, o fixtures.Options) (err error) {
	if err := needArguments(c, 1, 1); err != nil {
		return err
	}
	if c.IsSet("nights") && o.Nights == 0 {
		return fault.New(fault.Usage, "--nights is 0").Fix("give a number from 1 to %d", fixtures.MaxNights)
	}
	if c.IsSet("job") {
		o.Job, err = job.Load(c.String("job"))
		if err != nil {
			return err
		}
	}
	o.Notify = func(notice string) { notify(c, notice) }
	dir := c.Args().First()
	if err := fixtures.GenerateContext(c.Context, dir, o); err != nil {
		return err
	}
	var page humanize.Page
	if o.Job == nil && o.Nights == 0 {
		page.Line("Wrote %s with their dimensions and expected keys. The job is %s", humanize.Count(o.Rows, "sale"), filepath.Join(dir, "job.yaml"))
	} else {
		page.Line("Wrote %s of extracts, drops and expected keys into %s", humanize.Count(max(o.Nights, 1), "night"), filepath.Join(dir, "nights"))
		page.Line("Copy each night's folder over %s in turn, and run %s after each.", dir, filepath.Join(dir, "job.yaml"))
	}
	return page.Print(c.App.Writer)
}
