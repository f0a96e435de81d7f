package cli

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

func switchFlag(name, usage string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, DisableDefaultText: true}
}

func outputFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "output", Usage: "use `DIR` (or s3://bucket/prefix) in place of the job's output", TakesFile: true,
		Action: func(_ *cli.Context, dir string) error {
			if dir != "" {
				return nil
			}
			// An unset shell variable must not send a trial run to the job's real output.
			return fault.New(fault.Usage, "--output is empty").Fix("name a folder, or leave the flag out")
		},
	}
}

// line is a command line, taken apart.
type line struct {
	program   string
	command   *cli.Command // nil if the line names none
	flags     []string     // with their values
	arguments []string
	wantsJSON bool
}

// readLine sorts a command's flags from its arguments, since the parser stops at the first argument.
func readLine(app *cli.App, args []string) line {
	l := line{program: args[0], arguments: args[1:]}
	if len(args) < 2 || app.Command(args[1]) == nil {
		return l
	}
	l.command, l.arguments = app.Command(args[1]), nil
	for tail := args[2:]; len(tail) > 0; tail = tail[1:] {
		arg := tail[0]
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch flag := l.flag(name); {
		case arg == "--":
			l.arguments, tail = append(l.arguments, tail[1:]...), tail[:1]
		case !looksLikeFlag(arg, name):
			l.arguments = append(l.arguments, arg)
		case flag == nil || hasValue || !flag.TakesValue():
			l.flags = append(l.flags, arg)
			if name == "json" && flag != nil {
				l.wantsJSON, _ = strconv.ParseBool(cmp.Or(value, "true"))
			}
		case len(tail) == 1 || strings.HasPrefix(tail[1], "--"):
			l.flags = append(l.flags, arg+"=") // the value was forgotten, and every flag refuses an empty one
		default:
			l.flags, tail = append(l.flags, arg, tail[1]), tail[1:]
		}
	}
	return l
}

// looksLikeFlag tells flags from negative numbers, and from queries that start with a comment.
func looksLikeFlag(arg, name string) bool {
	return strings.HasPrefix(arg, "-") && name != "" && !strings.ContainsAny(name[:1], "0123456789") && !strings.ContainsAny(name, " \t\r\n")
}

func (l line) flag(name string) cli.DocGenerationFlag {
	at := slices.IndexFunc(l.command.Flags, func(flag cli.Flag) bool { return slices.Contains(flag.Names(), name) })
	if at < 0 {
		return nil
	}
	flag, _ := l.command.Flags[at].(cli.DocGenerationFlag)
	return flag
}

// flagsFirst returns the line as the parser needs it.
func (l line) flagsFirst() []string {
	switch {
	case l.command == nil:
		return append([]string{l.program}, l.arguments...)
	case slices.ContainsFunc(l.flags, func(flag string) bool { return flag == "-h" || flag == "-help" || flag == "--help" }):
		return []string{l.program, l.command.Name, "--help"} // the parser would take an argument for a help topic
	}
	return slices.Concat([]string{l.program, l.command.Name}, l.flags, []string{"--"}, l.arguments)
}

// usageError rewords what the flag parser reports.
func usageError(c *cli.Context, err error, _ bool) error {
	failure := fault.New(fault.Usage, "%s", strings.NewReplacer("for flag -", "for --", "for -", "for --", ": parse error", "").Replace(err.Error()))
	failure.Remedy = "see `" + c.Command.HelpName + " --help`"
	name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: -")
	if !unknown {
		failure.Remedy = cmp.Or(numberRemedy(c.Command, err), failure.Remedy)
		return failure
	}
	var names []string
	for _, flag := range c.Command.Flags {
		names = append(names, flag.Names()[0])
	}
	failure.Problem = c.Command.HelpName + " has no flag --" + name
	if near := job.Nearest(name, names); near != "" {
		return failure.Fix("did you mean --%s?", near)
	}
	if len(c.Command.Subcommands) > 0 {
		return failure.Fix("put the command first, as in `factkey run job.yaml --json`")
	}
	return failure
}

// numberRemedy says how to write a number that the parser could not read. It is empty for other errors.
func numberRemedy(command *cli.Command, err error) string {
	for _, flag := range command.Flags {
		if !strings.HasSuffix(err.Error(), " -"+flag.Names()[0]+": parse error") {
			continue
		}
		switch flag.(type) {
		case *cli.Float64Flag:
			return "write a number from 0 to 1, such as 0.05 for 5%"
		case *cli.IntFlag, *cli.Int64Flag:
			if strings.HasSuffix(flag.Names()[0], "-bytes") {
				return "write the bytes in digits alone, such as 4194304 for 4 MiB"
			}
			return "write a whole number, in digits alone"
		}
	}
	return ""
}

// needArguments checks the number of arguments; a negative most allows any number.
func needArguments(c *cli.Context, least, most int) error {
	if c.NArg() < least || most >= 0 && c.NArg() > most {
		return fault.New(fault.Usage, "%s takes %s, and got %s", c.Command.Name, cmp.Or(c.Command.ArgsUsage, "no arguments"), humanize.Count(c.NArg(), "argument")).
			Fix("see `factkey %s --help`", c.Command.Name)
	}
	return nil
}

// withWorkspace is the action of a command that reads the output of the job in its first argument.
func withWorkspace(least, most int, do func(*cli.Context, *convert.Workspace) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := needArguments(c, least, most); err != nil {
			return err
		}
		j, err := job.Load(c.Args().First())
		if err != nil {
			return err
		}
		w, err := convert.Open(c.Context, j, convert.Options{Output: c.String("output")})
		if err != nil {
			return err
		}
		for _, notice := range w.Notices.All() {
			notify(c, notice)
		}
		return do(c, w)
	}
}

func printJSON[T any](w io.Writer, value T) error {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(w, fault.PrintableJSON(encoded.String()))
	return err
}
