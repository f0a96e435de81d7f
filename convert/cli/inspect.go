package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/hint"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/status"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show what was loaded and what is outstanding", ArgsUsage: "JOB",
		Description: `Lists the facts, the latest batches with the files and extracts that they changed, what is held or
inferred, the unfinished work of a failed run, what can be restored, and whether rekey has work.

  factkey status job.yaml
  factkey status job.yaml --json`,
		Flags: []cli.Flag{outputFlag(), switchFlag("json", "print the status as one JSON object")},
		Action: withWorkspace(1, 1, func(c *cli.Context, w *convert.Workspace) error {
			s, err := status.Read(c.Context, w)
			if err != nil {
				return err
			}
			if c.Bool("json") {
				return printJSON(c.App.Writer, s)
			}
			return s.Print(c.App.Writer)
		}),
	}
}

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print the status as one HTML page, with match rates and missing keys", ArgsUsage: "JOB",
		Description: `The page needs no other file and runs no script, so it can be mailed as it is.

  factkey report job.yaml > report.html`,
		Flags:  []cli.Flag{outputFlag()},
		Action: withWorkspace(1, 1, func(c *cli.Context, w *convert.Workspace) error { return status.Report(c.Context, c.App.Writer, w) }),
	}
}

func explainCommand() *cli.Command {
	return &cli.Command{
		Name: "explain", Usage: "say why a key matches or not", ArgsUsage: "JOB DIMENSION KEY...",
		Description: `Shows how the key compares, its member or versions, its near matches, and what each lookup would
do with it. Give one KEY for each part of the natural key, after "--" if one starts with a dash.

  factkey explain job.yaml customer "c-0042 "
  factkey explain job.yaml store DE 17
  factkey explain job.yaml product TEA-01 --as-of 2025-03-04
  factkey explain job.yaml price_band 9.99`,
		Flags: []cli.Flag{
			outputFlag(),
			&cli.StringFlag{Name: "as-of", Usage: "pick the version at `TIME`, a date or timestamp; for bands, a number", DefaultText: "now"},
		},
		Action: withWorkspace(3, -1, explain),
	}
}

func explain(c *cli.Context, w *convert.Workspace) error {
	q := hint.Question{Job: w.Job, Output: w.Output, Key: c.Args().Slice()[2:], AsOf: w.Time}
	d := w.Job.Dimension(c.Args().Get(1))
	if d == nil {
		return noDimension(w.Job, c.Args().Get(1))
	}
	asOf, hasAsOf := c.String("as-of"), c.IsSet("as-of")
	switch {
	case d.IsKeyless() && len(q.Key) == 1 && !hasAsOf:
		asOf, hasAsOf = q.Key[0], true
	case d.IsKeyless():
		return fault.New(fault.Usage, "%s has no natural key", d.Name).Fix("give just the value that picks the band, without --as-of")
	case len(q.Key) != len(d.NaturalKey):
		return fault.New(fault.Usage, "the key of %s has %s, not %d", d.Name, humanize.Count(len(d.NaturalKey), "part"), len(q.Key)).
			Fix("give one argument for each of: %s", strings.Join(d.NaturalKey, ", "))
	}
	dimensions, err := dimension.Load(c.Context, w, dimension.Lenient(w.Job))
	if err != nil {
		return err
	}
	defer dimensions.Close()
	q.Dimension = dimensions.Named(d.Name)
	if q.Dimension.Schema.Bands {
		if _, err := strconv.ParseFloat(asOf, 64); err != nil {
			return fault.New(fault.Usage, "a number picks the band of %s, and %s is none", d.Name, fault.Quote(asOf)).Fix("give one such as 9.99; after a natural key, give it in --as-of")
		}
		q.Number = asOf
	} else if hasAsOf && asOf != job.Now {
		given, at := &formats.Column{}, &formats.Column{}
		given.AppendString(asOf)
		value.CastKey(at, given, formats.Of(formats.TimestampTZ), value.Settings{Zone: q.Job.Zone()}, nil)
		if at.IsNull(0) {
			return fault.New(fault.Usage, "--as-of is %s, which is not a date or time", fault.Quote(asOf)).Fix("write it as 2025-03-31 or \"2025-03-31 18:00:00\"")
		}
		nanos := value.NewTimeScanner(value.Settings{}).Nanos(given, 0)
		q.AsOf = time.UnixMicro(at.Int(0)).Add(time.Duration(nanos))
	}
	return hint.Explain(c.Context, c.App.Writer, q)
}

func noDimension(j *job.Job, name string) error {
	var names []string
	for _, d := range j.Dimensions {
		names = append(names, d.Name)
	}
	err := fault.New(fault.Usage, "the job has no dimension %s", fault.Quote(name))
	if near := job.Nearest(name, names); near != "" {
		return err.Fix("did you mean %s?", near)
	} else if len(names) > 0 {
		return err.Fix("name one of: %s", inputs.List(names))
	}
	return err
}
