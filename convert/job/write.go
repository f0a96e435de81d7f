package job

import (
	"bytes"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// YAML returns a job file from which Load gives the same job, once it is saved in the folder Dir.
// It leaves out the settings that are unset or have their fixed default. It refuses a job that is
// not valid, and a value that a job file would read as another. Its errors are of type *fault.Error.
func (j *Job) YAML() ([]byte, error) {
	if err := j.Clone().Validate(); err != nil {
		return nil, err
	}
	root, err := section(j.settings()).write(place{job: j})
	if err != nil {
		return nil, err
	}
	if len(j.Facts) == 0 {
		return nil, j.errNoFacts()
	}
	data, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	if err != nil {
		return nil, fault.New(fault.Internal, "internal error: %v", err)
	}
	// Load takes this character for a sign of another encoding. It occurs only within double quotes.
	data = bytes.ReplaceAll(data, []byte("\uFFFD"), []byte(`\uFFFD`))
	if _, err := Parse(data, ""); err != nil { // the limits of a file
		return nil, err
	}
	return data, nil
}

// bare is a number or a bool.
func bare(word string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: word} }

// quoted puts quotes around any text that some reader could take for something else.
func quoted(at place, value string) (*yaml.Node, error) {
	if !utf8.ValidString(value) {
		return nil, at.errorf("%s is not UTF-8 text, which a job file must be", fault.Quote(value)).Fix("convert it to UTF-8")
	}
	n := bare(value)
	if humanize.YAML(value) != value {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n, nil
}

func errMisread(at place, value string) *fault.Error {
	return at.errorf("a job file would read %s as something else", fault.Quote(value))
}

func (t text) write(at place) (*yaml.Node, error) {
	value := *t.to
	if value == "" || value == t.fallback {
		return nil, nil
	}
	if t.convert != nil {
		if read, err := t.convert(value); err != nil || read != value {
			return nil, errMisread(at, value).Fix("give the very characters that are meant")
		}
	}
	return quoted(at, value)
}

func (l location) write(at place) (*yaml.Node, error) {
	path := filepath.ToSlash(*l.to)
	if strings.Contains(path, "${") || strings.Contains(path, `\`) {
		return nil, errMisread(at, path).Fix(`in a job file ${ starts a variable and \ parts folders; in a source, write ? for the $ or the \`)
	}
	l.to = &path
	return l.text.write(at)
}

func (l literal) write(at place) (*yaml.Node, error) {
	if l.nullIsWord && *l.to == "\u0085" {
		return nil, errMisread(at, *l.to).Fix("leave it out")
	}
	return quoted(at, *l.to)
}

func (c choice[T]) write(at place) (*yaml.Node, error) {
	return text{to: new(string(*c.to)), fallback: string(c.fallback)}.write(at)
}

// wordIf returns nil for a setting that has its default.
func wordIf(isSet bool, word string) (*yaml.Node, error) {
	if !isSet {
		return nil, nil
	}
	return bare(word), nil
}

func (f negated) write(place) (*yaml.Node, error) { return wordIf(*f.to, "false") }

func (f flag) write(place) (*yaml.Node, error) { return wordIf(*f.to, "true") }

func (c lineCount) write(place) (*yaml.Node, error) { return wordIf(*c.to != 0, strconv.Itoa(*c.to)) }

func (d days) write(place) (*yaml.Node, error) {
	if *d.to == nil {
		return nil, nil
	}
	return wordIf(**d.to != d.fallback, strconv.Itoa(**d.to))
}

func (l limit) write(place) (*yaml.Node, error) {
	v := *l.to
	if v == nil {
		return nil, nil
	}
	word := strconv.FormatFloat(v.Amount, 'f', -1, 64)
	if v.Percent {
		word += "%"
	}
	return bare(word), nil
}

func (c columnType) write(at place) (*yaml.Node, error) {
	name := c.to.String()
	if read, err := formats.ParseType(name); err != nil || read != *c.to || !read.IsDeclarable() {
		return nil, at.errorf("a job file cannot declare the type %s", fault.Quote(name)).Fix("use %s", formats.DeclarableNames)
	}
	return quoted(at, name)
}

// put adds an entry to a mapping, unless its field has nothing to write.
func put(mapping *yaml.Node, at place, name string, f field) error {
	value, err := f.write(at.child(name))
	if err != nil || value == nil {
		return err
	}
	key, err := quoted(at, name)
	mapping.Content = append(mapping.Content, key, value)
	return err
}

func unlessEmpty(n *yaml.Node) *yaml.Node {
	if len(n.Content) == 0 {
		return nil
	}
	return n
}

func (s section) write(at place) (*yaml.Node, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, setting := range s {
		if err := put(mapping, at, setting.name, setting.field); err != nil {
			return nil, err
		}
	}
	return unlessEmpty(mapping), nil
}

func (b block[T]) write(at place) (*yaml.Node, error) {
	if *b.to == nil {
		return nil, nil
	}
	return section(b.settings(*b.to)).write(at)
}

func (m named[T]) write(at place) (*yaml.Node, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for i := range *m.to {
		name, value := m.bind(&(*m.to)[i])
		if err := put(mapping, at, *name, value); err != nil {
			return nil, err
		}
	}
	return unlessEmpty(mapping), nil
}

func (l list[T]) write(at place) (*yaml.Node, error) {
	sequence := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for i := range *l.to {
		item, err := l.bind(&(*l.to)[i]).write(at.item(i))
		if err != nil {
			return nil, err
		}
		if item.Kind != yaml.ScalarNode {
			sequence.Style = 0
		}
		sequence.Content = append(sequence.Content, item)
	}
	if len(sequence.Content) == 1 && sequence.Style == yaml.FlowStyle {
		return sequence.Content[0], nil
	}
	return unlessEmpty(sequence), nil
}

func (w nullWords) write(at place) (*yaml.Node, error) {
	if *w.to != nil && len(*w.to) == 0 { // no word means NULL
		return &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}, nil
	}
	return w.list.write(at)
}

func (t takes) write(at place) (*yaml.Node, error) {
	return list[Take]{t.to, func(take *Take) field {
		if take.As == "" || take.As == take.Column {
			return text{to: &take.Column}
		}
		return section{{name: take.As, field: text{to: &take.Column}}}
	}}.write(at)
}
