package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/keys"
	"github.com/factkey/factkey/convert/status"
	"github.com/factkey/factkey/formats/fault"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show what was loaded and what is outstanding", ArgsUsage: "JOB",
		Description: `Lists the facts, the latest batches with the files and extracts that they changed, what is held or
inferred, the drops that wait, an unfinished or split batch, what can be restored, and whether
rekey has work.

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
	if c.IsSet("as-of") && c.String("as-of") == "" {
		return fault.New(fault.Usage, "--as-of is empty").Fix("give a date, time or number, or leave it out")
	}
	return keys.Explain(c.Context, c.App.Writer, w, keys.Question{Dimension: c.Args().Get(1), Key: c.Args().Slice()[2:], AsOf: c.String("as-of")})
}
