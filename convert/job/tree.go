package job

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/factkey/factkey/formats/fault"
)

const (
	// maxWeight bounds a document with its aliases written out. No file within MaxFileSize reaches it without them.
	maxWeight  = 8 * MaxFileSize
	nodeWeight = 8
)

type nodeKind int

const (
	nullNode nodeKind = iota // nothing, or one of YAML's words for it, which is kept as text
	scalarNode
	listNode
	mappingNode
)

// node is a YAML value with aliases and merges resolved. A scalar is its text, never a number or bool.
type node struct {
	kind    nodeKind
	line    int64
	text    string
	items   []*node
	entries []entry
	weight  int // about the bytes that it would take written out
}

type entry struct {
	key   string
	line  int64
	value *node
}

// treeBuilder turns the parser's syntax tree into nodes.
type treeBuilder struct {
	job     *Job
	anchors map[string]*node
	aliased int // the weight of all aliases so far
}

func lineOf(syntax ast.Node) int64 { return int64(syntax.GetToken().Position.Line) }

func scalar(kind nodeKind, line int64, text string) *node {
	return &node{kind: kind, line: line, text: text, weight: nodeWeight + len(text)}
}

func (b *treeBuilder) build(syntax ast.Node) (*node, error) {
	if syntax == nil {
		return scalar(nullNode, 0, ""), nil
	}
	line := lineOf(syntax)
	switch syntax := syntax.(type) {
	case *ast.MappingNode:
		return b.mapping(line, syntax.Values)
	case *ast.MappingValueNode:
		return b.mapping(line, []*ast.MappingValueNode{syntax})
	case *ast.SequenceNode:
		return b.list(line, syntax.Values)
	case *ast.MappingKeyNode:
		return b.build(syntax.Value)
	case *ast.AnchorNode:
		value, err := b.build(syntax.Value)
		b.anchors[syntax.Name.GetToken().Value] = value
		return value, err
	case *ast.AliasNode:
		return b.alias(line, syntax.Value.GetToken().Value)
	case *ast.TagNode:
		return b.tagged(line, syntax)
	case *ast.LiteralNode:
		return scalar(scalarNode, line, strings.TrimRight(syntax.Value.Value, "\n")), nil
	case *ast.NullNode:
		if syntax.Token.Type == token.ImplicitNullType {
			return scalar(nullNode, line, ""), nil
		}
		return scalar(nullNode, line, syntax.Token.Value), nil
	}
	return scalar(scalarNode, line, syntax.GetToken().Value), nil
}

func (b *treeBuilder) alias(line int64, name string) (*node, error) {
	value := b.anchors[name]
	if value == nil {
		return nil, b.job.errorAt(line, "%s refers to no earlier anchor", fault.Quote("*"+name)).
			Fix("put quotes around a value that starts with *")
	}
	if b.aliased += value.weight; b.aliased > maxWeight {
		return nil, b.job.errorAt(line, "the aliases expand to more than the limit of %d MiB", maxWeight>>20)
	}
	return value, nil
}

func (b *treeBuilder) tagged(line int64, syntax *ast.TagNode) (*node, error) {
	tag := syntax.Start.Value
	if !slices.Contains([]string{"!", "!!str", "!!int", "!!float", "!!bool", "!!timestamp", "!!seq", "!!map"}, tag) {
		return nil, b.job.errorAt(line, "the YAML tag %s is not supported", fault.Quote(tag)).
			Fix("put quotes around a value that starts with !")
	}
	value, err := b.build(syntax.Value)
	if err == nil && value.kind == nullNode && tag == "!!str" {
		value = scalar(scalarNode, line, value.text)
	}
	return value, err
}

func (b *treeBuilder) list(line int64, values []ast.Node) (*node, error) {
	list := &node{kind: listNode, line: line, weight: nodeWeight}
	for _, syntax := range values {
		item, err := b.build(syntax)
		if err != nil {
			return nil, err
		}
		list.items = append(list.items, item)
		list.weight += item.weight
	}
	return list, nil
}

func (b *treeBuilder) mapping(line int64, pairs []*ast.MappingValueNode) (*node, error) {
	mapping := &node{kind: mappingNode, line: line, weight: nodeWeight}
	lines := map[string]int64{}
	var merged []entry
	for _, pair := range pairs {
		key, err := b.build(pair.Key)
		if err != nil {
			return nil, err
		}
		value, err := b.build(pair.Value)
		if err != nil {
			return nil, err
		}
		line := lineOf(pair.Key)
		mapping.weight += key.weight + value.weight
		switch {
		case pair.Key.Type() == ast.MergeKeyType:
			for _, source := range value.asList() {
				if source.kind != mappingNode {
					return nil, b.job.errorAt(line, "<< can only merge mappings").Fix("write it as <<: *anchor")
				}
				merged = append(merged, source.entries...)
			}
		case key.kind > scalarNode:
			return nil, b.job.errorAt(line, "a list or mapping cannot be a name")
		case lines[key.text] > 0:
			return nil, b.job.errorAt(line, "%s is a duplicate; it was already set on line %d", fault.Quote(key.text), lines[key.text]).
				Fix("remove one of the two")
		default:
			lines[key.text] = line
			mapping.entries = append(mapping.entries, entry{key.text, line, value})
		}
	}
	// A mapping's own entries beat merged ones, and an earlier merge beats a later one.
	var inherited []entry
	for _, e := range merged {
		if lines[e.key] == 0 {
			lines[e.key] = e.line
			inherited = append(inherited, e)
		}
	}
	mapping.entries = append(inherited, mapping.entries...)
	return mapping, nil
}

// asList lets a single value stand for a list of one.
func (n *node) asList() []*node {
	if n.kind == listNode {
		return n.items
	}
	return []*node{n}
}
