// Package derive computes the columns of a table's `derive` setting.
//
// Parse reads the expressions into a List, which can tell what they read. List.Bind checks them against
// the types of the source's columns, and gives a Program of kernels. A Split runs that over the rows of another.
package derive

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// SourceFile is the name under which an expression sees its row's file, unless a column has that name.
const SourceFile = "source_file"

// List is the derived columns of one table, in order.
type List []definition

type definition struct {
	name string
	// key is the name as the job file spells it.
	key  string
	term *term
}

// Check refuses the first expression of a job that is wrong whatever the columns' types.
func Check(j *job.Job) error {
	for i := range j.Dimensions {
		if _, err := parseTable(j, "dimensions", &j.Dimensions[i].Table); err != nil {
			return err
		}
	}
	for i := range j.Facts {
		if _, err := parseTable(j, "facts", &j.Facts[i].Table); err != nil {
			return err
		}
	}
	return nil
}

// Of returns the derived columns of a table whose job has passed Check.
func Of(t *job.Table) List {
	list, _ := parseTable(&job.Job{}, "", t)
	return list
}

func parseTable(j *job.Job, section string, t *job.Table) (list List, err error) {
	for _, derived := range t.Derive {
		d := definition{name: strings.TrimSpace(derived.Column), key: derived.Column}
		d.term, err = parse(derived.Expression)
		if err != nil {
			return nil, d.place(j, section+"."+t.Name, err)
		}
		list = append(list, d)
	}
	return list, nil
}

// place gives an error the line of a definition. The path is its table's in the job file.
func (d definition) place(j *job.Job, path string, err error) error {
	problem := fault.From(err)
	return j.Errorf(path+".derive."+d.key, "derived column %s: %s", fault.Quote(d.name), problem.Problem).Fix("%s", problem.Remedy)
}

func (l List) index(name string) int {
	return slices.IndexFunc(l, func(d definition) bool { return formats.NameKey(d.name) == formats.NameKey(name) })
}

// Has reports whether a column is derived.
func (l List) Has(name string) bool { return l.index(name) >= 0 }

// Reads returns the source columns that the expressions name.
func (l List) Reads() []string {
	names := make([]string, len(l))
	for i, d := range l {
		names[i] = d.name
	}
	return l.Sources(names)
}

// Sources returns some names, with the source columns that each derived one reads in its place.
func (l List) Sources(names []string) (sources []string) {
	if len(l) == 0 {
		return names
	}
	seen := map[string]bool{}
	var add func(name string)
	add = func(name string) {
		if seen[formats.NameKey(name)] {
			return
		}
		seen[formats.NameKey(name)] = true
		at := l.index(name)
		if at < 0 {
			sources = append(sources, name)
			return
		}
		l[at].term.walk(func(t *term) bool {
			if t.op == opColumn && !isSourceFile(t) {
				add(t.text)
			}
			return true
		})
	}
	for _, name := range names {
		add(name)
	}
	return sources
}

func isSourceFile(t *term) bool { return t.op == opColumn && formats.NameKey(t.text) == SourceFile }

// Digests returns, by NameKey, what changes with a column's expression or with those of the derived columns that it reads.
func (l List) Digests() map[string]string {
	if len(l) == 0 {
		return nil
	}
	digests := map[string]string{}
	for _, d := range l {
		text := d.term.String()
		d.term.walk(func(t *term) bool {
			if t.op == opColumn {
				text += digests[formats.NameKey(t.text)]
			}
			return true
		})
		digests[formats.NameKey(d.name)] = digest(text)
	}
	return digests
}

func digest(text string) string { return fmt.Sprintf("%016x", xxh3.HashString(text)) }

// TextColumns returns the source columns whose values are used as text, by the expressions or through some
// columns that are wanted as text. Were one read as a number or date, it could lose its spelling.
func (l List) TextColumns(wanted []string) (names []string) {
	isText := map[string]bool{}
	var mark func(t *term)
	mark = func(t *term) {
		if t.op == opColumn && !isText[formats.NameKey(t.text)] {
			isText[formats.NameKey(t.text)] = true
			if at := l.index(t.text); at >= 0 {
				mark(l[at].term)
			} else if len(l) == 0 || !isSourceFile(t) {
				names = append(names, t.text)
			}
		}
		for _, alternative := range t.alternatives() {
			mark(alternative)
		}
	}
	for _, name := range wanted {
		mark(&term{op: opColumn, text: name})
	}
	for _, d := range l {
		d.term.walk(func(t *term) bool {
			for _, arg := range t.textArguments() {
				mark(arg)
			}
			return true
		})
	}
	return names
}

// alternatives returns the arguments of which a term gives one.
func (t *term) alternatives() (results []*term) {
	switch t.op {
	case "COALESCE":
		return t.args
	case "NULLIF":
		return t.args[:1]
	case opCase:
		for i := 1; i < len(t.args); i += 2 {
			results = append(results, t.args[i])
		}
		return append(results, t.args[len(t.args)-1])
	}
	return nil
}

func (t *term) textArguments() (args []*term) {
	isWord := func(arg *term) bool {
		return arg.op == opText && arg.text != "" && !dateLiteral().MatchString(arg.text) && !new(number).scan([]byte(arg.text))
	}
	isText := func(arg *term) bool { return arg.op == opText && !dateLiteral().MatchString(arg.text) }
	switch {
	case t.op == opCast && t.text == "CHAR":
		return t.args
	case t.op == opIn || t.op == "NULLIF" || orders[t.op] != 0:
		if slices.ContainsFunc(t.args, isWord) {
			return t.args
		}
	case slices.ContainsFunc(t.alternatives(), isText):
		return t.alternatives()
	}
	f, isFunction := functions[t.op]
	for i, arg := range t.args {
		if isFunction && f.roleOf(i) == asText {
			args = append(args, arg)
		}
	}
	return args
}
