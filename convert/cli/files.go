package cli

import (
	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert/cli/heap"
	"github.com/factkey/factkey/convert/draft"
	"github.com/factkey/factkey/convert/job"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "print a job file drafted from the files themselves", ArgsUsage: "FACTS DIMENSION...",
		Description: `Each argument is a file, a folder or a glob. Quote a glob, so that it stays one argument.
Save the job in the folder where you ran the command, since its paths start there.

  factkey init "drops/sales_*.csv" dims/customer.csv dims/product.parquet > job.yaml`,
		Action: func(c *cli.Context) error {
			if err := needArguments(c, 1, -1); err != nil {
				return err
			}
			heap.Relax()
			return draft.Job(c.Context, c.App.Writer, c.Args().First(), c.Args().Tail(), draft.Options{})
		},
	}
}

func schemaCommand() *cli.Command {
	return &cli.Command{
		Name: "schema", Usage: "print the JSON Schema of the job file, for editors",
		Description: `An editor with a YAML language server then completes and checks a job that starts with
"# yaml-language-server: $schema=job.schema.json".

  factkey schema > job.schema.json`,
		Action: func(c *cli.Context) error {
			if err := needArguments(c, 0, 0); err != nil {
				return err
			}
			_, err := c.App.Writer.Write(job.Schema())
			return err
		},
	}
}
