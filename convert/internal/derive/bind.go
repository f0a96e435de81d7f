package derive

import (
	"slices"
	"strings"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
)

// binder turns terms into nodes.
type binder struct {
	program *Program
	fields  []formats.Field
	// zoned marks the derived slots whose values depend on the zone.
	zoned map[int]bool
	bound map[*term]*node

	// These tell of the definition at hand.
	later    List
	reads    []int
	usesZone bool
}

func newBinder(j *job.Job, table *job.Table, source []formats.Field) *binder {
	program := &Program{sources: len(source), zone: j.Zone(), dateFormat: table.CSV.DateFormat}
	return &binder{program: program, fields: slices.Clone(source), zoned: map[int]bool{}, bound: map[*term]*node{}}
}

// lazy adds a node whose kernel deals with the NULLs and failures of its arguments.
func (b *binder) lazy(result formats.Type, run kernel, args ...*node) *node {
	n := &node{id: b.program.nodes, result: result, args: args, run: run, reads: readsNothing}
	b.program.nodes++
	for _, arg := range args {
		switch {
		case arg.reads == n.reads || arg.reads == readsNothing || arg.reads == readsFile && !n.isConstant():
		case n.isConstant():
			n.reads = arg.reads
		default:
			n.reads = readsSeveral
		}
	}
	return n
}

func (b *binder) strict(result formats.Type, run kernel, args ...*node) *node {
	n := b.lazy(result, run, args...)
	n.isStrict = true
	return n
}

func (b *binder) bind(t *term) (*node, error) {
	if known := b.bound[t]; known != nil {
		return known, nil
	}
	args := make([]*node, len(t.args))
	for i, arg := range t.args {
		var err error
		args[i], err = b.bind(arg)
		if err != nil {
			return nil, err
		}
	}
	first := b.program.nodes
	n, err := b.build(t, args)
	if err != nil {
		return nil, err
	}
	b.bound[t] = n
	return n, b.checkConstants(n, first)
}

func (b *binder) build(t *term, args []*node) (*node, error) {
	switch t.op {
	case opColumn:
		return b.column(t)
	case opText, opNumber, opBool:
		return b.literal(t)
	case opNull:
		n := b.null(textType)
		n.isNull = true
		return n, nil
	case opAnd, opOr, opNot:
		return b.logic(t.op, args)
	case opIsNull:
		return b.lazy(boolType, isNull, args...), nil
	case opIn:
		return b.in(args[0], args[1:])
	case opCase:
		return b.choice(args)
	case opCast:
		return b.cast(t, args[0])
	}
	f, isFunction := functions[t.op]
	if !isFunction {
		return b.compare(t.op, args[0], args[1])
	}
	for i, arg := range args {
		var err error
		switch f.roleOf(i) {
		case asText:
			args[i] = b.toText(arg)
		case asInteger:
			args[i], err = b.toNumber(arg, integerType)
		case asTime:
			args[i], err = b.toLocal(arg)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.bind(b, t, args)
}

// checkConstants refuses a part that would fail for every row. It looks at the nodes from some ID on.
func (b *binder) checkConstants(n *node, first int) error {
	if n.id < first {
		return nil
	}
	if n.reads == readsNothing {
		_, err := b.constant(n, "")
		return err
	}
	for _, arg := range n.args {
		if err := b.checkConstants(arg, first); err != nil {
			return err
		}
	}
	return nil
}

// constant returns, as a single row, an argument that must be the same for all rows.
func (b *binder) constant(n *node, what string) (*formats.Column, error) {
	if n.reads != readsNothing {
		return nil, refuse("%s depends on the row", what).Fix("write it as a literal; to choose among several, use CASE")
	}
	e := newEvaluator(b.program, "")
	result := e.constants.eval(n)
	switch {
	case e.isTooLarge:
		return nil, errTooLarge()
	case result.failureAt(0) != 0:
		return nil, e.explain(result.failureAt(0)).Fix("correct the literal")
	case what != "" && result.IsNull(0):
		return nil, refuse("%s is NULL", what).Fix("write it as a literal")
	}
	return &result.Column, nil
}

func (b *binder) column(t *term) (*node, error) {
	slot := formats.IndexOfField(b.fields, t.text)
	if slot < 0 && isSourceFile(t) {
		n := b.lazy(textType, func(c *call) { c.out.AppendString(strings.ToValidUTF8(c.evaluator.file, "\uFFFD")) })
		n.reads = readsFile
		return n, nil
	}
	if slot < 0 {
		return nil, b.noColumn(t.text)
	}
	from := b.fields[slot].Type
	if from.Kind == formats.Opaque || from.Kind == formats.Binary {
		return nil, refuse("column %s holds bytes, or has a nested or rare type", fault.Quote(t.text)).Fix("choose another column; bytes that are text can be declared as string in `types`")
	}
	if !slices.Contains(b.reads, slot) {
		b.reads = append(b.reads, slot)
	}
	n := b.lazy(from, nil)
	n.reads = slot
	if from.IsTime() && from.Unit != formats.Micros {
		return b.strict(formats.Of(from.Kind), toMicros, n), nil
	}
	return n, nil
}

func (b *binder) literal(t *term) (*node, error) {
	to, text := textType, t.text
	switch t.op {
	case opBool:
		to = boolType
	case opNumber:
		to, text = numberLiteral(text)
	}
	single, err := value.Literal(text, to)
	if err != nil || to.Precision > formats.MaxPrecision {
		return nil, refuse("the number %s is too long", fault.Quote(t.text)).Fix("write it with at most %d digits, or in quotes as text", formats.MaxPrecision)
	}
	n := b.lazy(to, func(c *call) { c.out.AppendRow(single, 0) })
	n.literal = t
	return n, nil
}

func (b *binder) null(t formats.Type) *node {
	return b.lazy(t, func(c *call) { c.out.AppendNulls(1) })
}
