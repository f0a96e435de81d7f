// Package cli is the factkey command: its flags, messages and exit statuses. It is a client of package convert.
package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/flow"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

// Main runs the command and returns its exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt ends the process at once, which is safe too.
	context.AfterFunc(ctx, stop)
	app := newApp(os.Stdout, os.Stderr)
	err := flow.Guard(func() error { return app.RunContext(ctx, flagsFirst(app, args)) })
	if err == nil {
		return 0
	}
	failure := fault.From(err)
	fmt.Fprintln(os.Stderr, "factkey:", failure)
	return int(failure.Class)
}

func newApp(stdout, stderr io.Writer) *cli.App {
	app := &cli.App{
		Name:      "factkey",
		Usage:     "convert staging fact files and dimension extracts into keyed Parquet",
		Version:   convert.Version(),
		Writer:    stdout,
		ErrWriter: stderr,
		Commands:  []*cli.Command{runCommand(), rekeyCommand()},

		ExitErrHandler: func(*cli.Context, error) {}, // Main chooses the status
		OnUsageError:   usageError,
	}
	app.Action = func(c *cli.Context) error {
		if c.NArg() == 0 {
			return fault.New(fault.Usage, "no command was given").Fix("see `factkey --help`")
		}
		var names []string
		for _, command := range app.Commands {
			names = append(names, command.Name)
		}
		err := fault.New(fault.Usage, "there is no command %s", fault.Quote(c.Args().First())).Fix("see `factkey --help`")
		if near := job.Nearest(c.Args().First(), names); near != "" {
			return err.Fix("did you mean `factkey %s`?", near)
		}
		return err
	}
	for _, command := range app.Commands {
		command.OnUsageError, command.HideHelpCommand = usageError, true
	}
	return app
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fault.New(fault.Usage, "%v", err).Fix("see `%s --help`", c.Command.HelpName)
}

// flagsFirst moves a command's flags before its arguments, since the parser stops at the first argument.
func flagsFirst(app *cli.App, args []string) []string {
	if len(args) < 2 || app.Command(args[1]) == nil {
		return args
	}
	var flags, rest []string
	for tail := args[2:]; len(tail) > 0; tail = tail[1:] {
		arg := tail[0]
		switch {
		case arg == "--":
			rest, tail = append(rest, tail[1:]...), tail[:1]
		case len(arg) < 2 || arg[0] != '-' || arg[1] >= '0' && arg[1] <= '9':
			rest = append(rest, arg)
		case takesValue(app.Command(args[1]), strings.TrimLeft(arg, "-")):
			if len(tail) == 1 {
				return slices.Concat(args[:2], flags, tail) // the parser reports the missing value
			}
			flags, tail = append(flags, arg, tail[1]), tail[1:]
		default:
			flags = append(flags, arg)
		}
	}
	if len(rest) > 0 {
		flags = append(flags, "--")
	}
	return slices.Concat(args[:2], flags, rest)
}

func takesValue(command *cli.Command, name string) bool {
	return slices.ContainsFunc(command.Flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}

// needArguments checks the number of arguments; a negative most allows any number.
func needArguments(c *cli.Context, least, most int) error {
	if c.NArg() < least || most >= 0 && c.NArg() > most {
		return fault.New(fault.Usage, "%s takes %s, and got %d arguments", c.Command.Name, c.Command.ArgsUsage, c.NArg()).
			Fix("see `factkey %s --help`", c.Command.Name)
	}
	return nil
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
