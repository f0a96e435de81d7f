package job

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/factkey/factkey/formats/fault"
)

const backslashRemedy = `a backslash starts an escape within "double quotes"; use 'single quotes', or / in a path`

// parseYAML returns the one document in j.text.
func (j *Job) parseYAML() (*node, error) {
	// The parser reads YAML 1.2, but refuses the directive that says so.
	text := j.text
	if strings.HasPrefix(text, "%YAML 1.2") {
		text = "#" + text
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var root *node
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, j.syntaxError(err)
		}
		builder := treeBuilder{job: j, anchored: map[*yaml.Node]*node{}}
		body, err := builder.build(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case body.kind == nullNode:
		case root != nil:
			return nil, j.errorAt(body.line, "a job file holds one YAML document, and a second starts here").Fix("remove the --- above")
		default:
			root = body
		}
	}
	if root == nil || root.kind != mappingNode {
		return nil, j.errorAt(0, "the job file holds no settings").Fix("a job file is YAML with `dimensions` and `facts`; `factkey init` drafts one")
	}
	return root, nil
}

// syntaxError adds the likely cause to the parser's message.
func (j *Job) syntaxError(err error) *fault.Error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		syntax = &yaml.LoadError{Message: err.Error()}
	}
	line := int64(syntax.Mark.Line)
	text := j.line(line)
	if strings.HasPrefix(strings.TrimLeft(text, " "), "\t") && !strings.Contains(syntax.ContextMsg, "quoted") {
		return j.errorAt(line, "this line is indented with a tab, which YAML forbids").Fix("indent with spaces")
	}
	if strings.Contains(syntax.Message, "max depth") {
		return j.tooDeep(line)
	}
	// An unclosed bracket or quote, or a missing colon, is noticed only on a later line.
	if syntax.ContextMark.Line > 0 && !strings.Contains(syntax.ContextMsg, "block") {
		line = int64(syntax.ContextMark.Line)
	}
	failure := j.errorAt(line, "the job file is not valid YAML: %.200s", syntax.Message)
	if strings.Contains(text, `\`) && strings.Contains(text, `"`) {
		return failure.Fix("%s", backslashRemedy)
	}
	return failure.Fix("check the indentation and colons, and put quotes around a value that holds any of , : # | %% * [ ] { }")
}
