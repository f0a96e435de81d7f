// Package cli is the factkey command: its flags, messages and exit statuses. It is a client of package convert.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	_ "github.com/factkey/factkey/convert/cli/headstart" // for a quicker start
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/store"
)

// Main runs the command and returns its exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt ends the process at once, which is safe too.
	context.AfterFunc(ctx, stop)
	ctx = store.WithShutdown(ctx)
	stdout := &results{Writer: os.Stdout}
	app := newApp(stdout, os.Stderr)
	l := readLine(app, args)
	err := firstError(flow.Guard(func() error { return app.RunContext(ctx, l.flagsFirst()) }), stdout.err)
	if err == nil {
		return 0
	}
	failure := fault.From(err)
	if _, fromParser := err.(cli.ExitCoder); fromParser { //nolint:errorlint // the parser does not wrap its errors
		failure = fault.New(fault.Usage, "%v", err).Fix("see `factkey --help`")
	}
	if errors.Is(failure, context.Canceled) && failure.Remedy == "" {
		failure = fault.New(fault.IO, "stopped by a signal")
	}
	if l.wantsJSON && !stdout.used {
		_ = printFailure(stdout, l.command, failure) // the failure matters more than a fault in telling it
	}
	fmt.Fprintln(os.Stderr, "factkey:", failure)
	fmt.Fprint(os.Stderr, failure.Stack)
	return int(failure.Class)
}

// results is stdout. It keeps the first error, so that a result cut short never passes for a whole one.
type results struct {
	io.Writer
	used bool
	err  error
}

func (r *results) Write(data []byte) (int, error) {
	n, err := r.Writer.Write(data)
	r.used, r.err = true, firstError(r.err, err)
	return n, err
}

// printFailure gives --json its one object when a command fails before it has a result.
func printFailure(w io.Writer, command *cli.Command, failure error) error {
	if command.Name != "verify" && command.Name != "status" {
		failed := summary.New(nil)
		failed.Version = convert.Version()
		failed.Fail(failure)
		return printJSON(w, failed)
	}
	return printJSON(w, struct {
		OK    bool   `json:"ok"`
		Error string `json:"error"`
	}{Error: failure.Error()})
}

func commands() []*cli.Command {
	return []*cli.Command{
		runCommand(),
		verifyCommand(),
		sqlCommand(),
		rekeyCommand(),
		withdrawCommand(),
		restoreCommand(),
		compactCommand(),
		exportCommand(),
		splitCommand(),
		statusCommand(),
		reportCommand(),
		explainCommand(),
		initCommand(),
		fixturesCommand(),
		schemaCommand(),
		completionCommand(),
	}
}

const description = `Draft a job from your files, try it, load it, and look at the result:

  factkey init "drops/sales_*.csv" dims/customer.csv dims/product.csv > job.yaml
  factkey run job.yaml --dry-run
  factkey run job.yaml --verify
  factkey status job.yaml

Flags go before or after a command's arguments. The exit status is 0 when done or nothing is new,
1 when the data breaks a rule, 2 for a wrong command line or job file, 3 for an I/O fault or
a held lock, which is worth a retry, and 4 for a bug in factkey.`

func newApp(stdout, stderr io.Writer) *cli.App {
	app := &cli.App{
		Name:        "factkey",
		HelpName:    "factkey",
		Usage:       "convert staging fact files and dimension extracts into keyed Parquet",
		UsageText:   "factkey COMMAND [options] ARGUMENTS",
		Description: description,
		Version:     convert.Version(),
		Writer:      stdout,
		ErrWriter:   stderr,
		Commands:    append(commands(), helpCommand()),
		Flags:       []cli.Flag{cli.HelpFlag},

		ExitErrHandler: func(*cli.Context, error) {}, // Main chooses the status
		OnUsageError:   usageError,
		Action: func(c *cli.Context) error {
			if c.NArg() == 0 {
				return fault.New(fault.Usage, "no command was given").Fix("see `factkey --help`")
			}
			return noCommand(c)
		},
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	return app
}

// helpCommand replaces the parser's own, whose mistakes have another wording and status.
func helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Usage: "describe the commands, or one of them", ArgsUsage: "[COMMAND]",
		Action: func(c *cli.Context) error {
			switch err := needArguments(c, 0, 1); {
			case err != nil:
				return err
			case c.NArg() == 0:
				return cli.ShowAppHelp(c)
			case c.App.Command(c.Args().First()) == nil:
				return noCommand(c)
			}
			return cli.ShowCommandHelp(c.Lineage()[1], c.Args().First())
		},
	}
}

func noCommand(c *cli.Context) error {
	var names []string
	for _, command := range c.App.Commands {
		names = append(names, command.Name)
	}
	err := fault.New(fault.Usage, "there is no command %s", fault.Quote(c.Args().First())).Fix("see `factkey --help`")
	if near := job.Nearest(c.Args().First(), names); near != "" {
		return err.Fix("did you mean `factkey %s`?", near)
	}
	return err
}
