package job

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/factkey/factkey/formats/fault"
)

// field ties a value in the job file to its place in a Job.
type field interface {
	// read stores the value.
	read(at place, n *node) error
	// complete fills in the default and checks the value, whether it was read or set by a program.
	complete(at place, need need) error
	// write returns the value as a job file gives it, or nil if that leaves it out.
	write(at place) (*yaml.Node, error)
	schema() *schema
}

// need says whether a value may be left out.
type need bool

const (
	optional need = false
	required need = true
)

type setting struct {
	name  string
	need  need
	field field
	about string
}

func missing(at place) *fault.Error {
	return at.errorf("the setting `%s` is missing or empty", at.name).Fix("set `%s` in %s", at.name, parentPath(at))
}

func parentPath(at place) string { return at.path[:max(0, strings.LastIndexByte(at.path, '.'))] }

// expect checks that a value is of the wanted kind, which the example shows.
func expect(at place, n *node, kind nodeKind, example string) error {
	switch n.kind {
	case kind:
		return nil
	case nullNode:
		return valueless(at, n)
	}
	return at.errorf("`%.80s` must be %s", at.name, example)
}

func valueless(at place, n *node) *fault.Error {
	err := at.errorf("`%.80s` has no value", at.name)
	if n.text != "" {
		return err.Fix("give it one or remove it; for the word itself, write '%s' in quotes", n.text)
	}
	return err.Fix("give it one or remove it; a value such as | or # needs quotes")
}

// section is a mapping of known settings.
type section []setting

func (s section) read(at place, n *node) error {
	if err := expect(at, n, mappingNode, "a mapping of settings, such as `"+s[0].name+": ...`"); err != nil {
		return err
	}
	for _, e := range n.entries {
		i := slices.IndexFunc(s, func(known setting) bool { return known.name == e.key })
		if i < 0 {
			return s.unknown(at, e)
		}
		if err := s[i].field.read(at.child(e.key).seenAt(e.line), e.value); err != nil {
			return err
		}
	}
	return nil
}

func (s section) names() []string {
	names := make([]string, len(s))
	for i, setting := range s {
		names[i] = setting.name
	}
	return names
}

func (s section) unknown(at place, e entry) *fault.Error {
	err := at.job.errorAt(e.line, "unknown setting %s", fault.Quote(e.key))
	if at.path != "" {
		err.Problem += " in " + at.path
	}
	if homes := homesOf(e.key); homes != "" && Nearest(e.key, s.names()) == "" {
		return err.Fix("`%s` is a setting of %s; move it there, or check its indentation", e.key, homes)
	}
	return suggest(err, e.key, s.names())
}

// homesOf says which sections have a setting of this name.
func homesOf(name string) string {
	var homes []string
	for title, s := range map[string]section{
		"the job": new(Job).settings(), "a dimension": new(Dimension).settings(), "a fact": new(Fact).settings(),
		"a lookup": new(Lookup).settings(), "`csv`": new(CSV).settings(), "`audit`": new(Audit).settings(),
	} {
		if slices.Contains(s.names(), name) {
			homes = append(homes, title)
		}
	}
	slices.Sort(homes)
	return strings.Join(homes, " or ")
}

func (s section) complete(at place, _ need) error {
	for _, setting := range s {
		if err := setting.field.complete(at.child(setting.name), setting.need); err != nil {
			return err
		}
	}
	return nil
}

// block is a section that may be left out whole, though it has required settings.
type block[T any] struct {
	to       **T
	settings func(*T) []setting
}

func (b block[T]) read(at place, n *node) error {
	*b.to = new(T)
	return section(b.settings(*b.to)).read(at, n)
}

func (b block[T]) complete(at place, need need) error {
	if *b.to == nil {
		return nil
	}
	return section(b.settings(*b.to)).complete(at, need)
}

// named is a mapping whose keys are the user's names, kept in order.
type named[T any] struct {
	to   *[]T
	bind func(*T) (name *string, value field)
}

func (m named[T]) read(at place, n *node) error {
	if err := expect(at, n, mappingNode, "a mapping, with `name: ...` for each entry"); err != nil {
		return err
	}
	for _, e := range n.entries {
		var item T
		name, value := m.bind(&item)
		*name = e.key
		if err := value.read(at.child(e.key).seenAt(e.line), e.value); err != nil {
			return err
		}
		*m.to = append(*m.to, item)
	}
	return nil
}

func (m named[T]) complete(at place, _ need) error {
	seen := nameSet{}
	for i := range *m.to {
		name, value := m.bind(&(*m.to)[i])
		if strings.TrimSpace(*name) == "" {
			return at.errorf("`%s` has an entry without a name", at.name)
		}
		if !seen.add(*name) {
			return repeated(at.child(*name), at.name, *name)
		}
		if err := value.complete(at.child(*name), required); err != nil {
			return err
		}
	}
	return nil
}

// list is a sequence, or one value that stands for a sequence of one.
type list[T any] struct {
	to   *[]T
	bind func(*T) field
}

func columns(to *[]string) field {
	return list[string]{to, func(name *string) field { return text{to: name} }}
}

func paths(to *[]string) field {
	return list[string]{to, func(path *string) field { return locationOf(path, "") }}
}

func (l list[T]) read(at place, n *node) error {
	items := n.asList()
	*l.to = make([]T, len(items))
	for i, item := range items {
		itemAt := at.item(i)
		if n.kind == listNode && item.line != at.job.lines[at.path] {
			itemAt.seenAt(item.line)
		}
		if err := l.bind(&(*l.to)[i]).read(itemAt, item); err != nil {
			return err
		}
	}
	return nil
}

func (l list[T]) complete(at place, need need) error {
	if need == required && len(*l.to) == 0 {
		return missing(at)
	}
	for i := range *l.to {
		if err := l.bind(&(*l.to)[i]).complete(at.item(i), required); err != nil {
			return err
		}
	}
	return nil
}

// nullWords is a list in which YAML's own words for nothing are plain words.
type nullWords struct{ list[string] }

func (w nullWords) read(at place, n *node) error {
	if n.kind == nullNode && n.text != "NULL" {
		return valueless(at, n)
	}
	return w.list.read(at, n)
}

// takes is a list of columns and `output_name: column` mappings, or just one of those.
type takes struct{ to *[]Take }

func (t takes) read(at place, n *node) error {
	for _, item := range n.asList() {
		entries := item.entries
		if item.kind != mappingNode {
			entries = []entry{{line: item.line, value: item}}
		}
		for _, e := range entries {
			take := Take{As: e.key}
			if err := (text{to: &take.Column}).read(at.item(len(*t.to)).seenAt(e.line), e.value); err != nil {
				return err
			}
			*t.to = append(*t.to, take)
		}
	}
	return nil
}

func (t takes) complete(at place, _ need) error {
	for i := range *t.to {
		take := &(*t.to)[i]
		if err := (text{to: &take.Column}).complete(at.item(i), required); err != nil {
			return err
		}
		fill(&take.As, take.Column)
	}
	return nil
}
