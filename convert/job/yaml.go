package job

import (
	"errors"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// Limits on a document's shape. Past them the YAML parser's time and memory are far from linear.
const (
	maxDepth      = 16
	maxPathLength = 1024 // bytes in the keys that lead to a value
)

// parseYAML returns the one document in j.text.
func (j *Job) parseYAML() (root *node, err error) {
	defer func() {
		if recover() != nil { // the parser panics on some malformed documents
			root, err = nil, j.errorAt(0, "the job file is not valid YAML")
		}
	}()
	tokens := lexer.Tokenize(j.text)
	if err := j.checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, j.syntaxError(err)
	}
	builder := treeBuilder{job: j, anchors: map[string]*node{}}
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			return nil, j.errorAt(lineOf(document.Body), "a job file holds one YAML document, and a second starts here").Fix("remove the --- above")
		}
		if root, err = builder.build(document.Body); err != nil {
			return nil, err
		}
	}
	if root == nil || root.kind != mappingNode {
		return nil, j.errorAt(0, "the job file holds no settings").Fix("a job file is YAML with `dimensions` and `facts`; `factkey init` drafts one")
	}
	return root, nil
}

// level is a list or mapping that is open at some token.
type level struct {
	indent     int // 0 within brackets or braces
	entries    int
	pathLength int
}

// checkShape enforces the limits on tokens, before the parser can spend time on them.
func (j *Job) checkShape(tokens token.Tokens) error {
	open, brackets := []level{{}}, 0
	start := 0 // the column at which the current key starts
	for i, t := range tokens {
		if i == 0 || tokens[i-1].Position.Line != t.Position.Line || tokens[i-1].Type == token.SequenceEntryType {
			start = t.Position.Column
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
			open = append(open, level{pathLength: open[len(open)-1].pathLength})
		case token.SequenceEndType, token.MappingEndType:
			if brackets > 0 {
				brackets--
				open = open[:len(open)-1]
			}
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			if brackets == 0 {
				open = indentTo(open, start, t.Type == token.SequenceEntryType)
				start = t.Position.Column + 1
			}
			if t.Type == token.MappingValueType && i > 0 && len(open) > 1 {
				inner := &open[len(open)-1]
				inner.entries++
				inner.pathLength = open[len(open)-2].pathLength + len(tokens[i-1].Value)
			}
		}
		switch inner, line := open[len(open)-1], int64(t.Position.Line); {
		case len(open) > maxDepth+1:
			return j.errorAt(line, "settings are nested deeper than the limit of %d levels", maxDepth)
		case inner.entries > formats.MaxColumns:
			return j.errorAt(line, "a mapping has more than the limit of %d entries", formats.MaxColumns)
		case inner.pathLength > maxPathLength:
			return j.errorAt(line, "the names that lead to this setting exceed the limit of %d bytes", maxPathLength)
		}
	}
	return nil
}

// indentTo closes and opens block levels for an entry at a column. A list may be as far indented
// as the key above it, so it counts as half a column deeper.
func indentTo(open []level, column int, isList bool) []level {
	indent := 2 * max(column, 1)
	if isList {
		indent++
	}
	for open[len(open)-1].indent > indent {
		open = open[:len(open)-1]
	}
	if inner := open[len(open)-1]; inner.indent < indent {
		open = append(open, level{indent: indent, pathLength: inner.pathLength})
	}
	return open
}

// syntaxError adds the likely cause to the parser's message.
func (j *Job) syntaxError(err error) *fault.Error {
	line, message := int64(0), err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		line, message = int64(syntax.GetToken().Position.Line), syntax.GetMessage()
	}
	failure := j.errorAt(line, "the job file is not valid YAML: %.200s", message)
	text := j.line(line)
	switch indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]; {
	case strings.Contains(indent, "\t"):
		return j.errorAt(line, "this line is indented with a tab, which YAML forbids").Fix("indent with spaces")
	case strings.Contains(text, `\`) && strings.Contains(text, `"`):
		return failure.Fix("%s", backslashRemedy)
	}
	return failure.Fix("check the indentation, and put quotes around a value that holds any of , : # | %% * [ ] { }")
}

const backslashRemedy = `a backslash starts an escape within "double quotes"; use 'single quotes', or / in a path`
