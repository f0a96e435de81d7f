package derive

import (
	"slices"
	"strings"
	"time"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/internal/lazy"
)

// dateLiteral matches the text that counts as a date or time when it stands beside one.
var dateLiteral = lazy.Regexp(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?$`)

// unify converts alternatives to the one type that holds them all.
func (b *binder) unify(args []*node) ([]*node, error) {
	to, err := commonType(args)
	converted := make([]*node, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		switch arg := args[i]; {
		case arg.isNull:
			converted[i] = b.null(to)
		case arg.result == to:
			converted[i] = arg
		case to == textType:
			converted[i] = b.toText(arg)
		case to.IsTime():
			converted[i], err = b.toTime(arg, to)
		default:
			converted[i], err = b.toNumber(arg, to)
		}
	}
	return converted, err
}

func commonType(args []*node) (formats.Type, error) {
	args = slices.DeleteFunc(slices.Clone(args), func(arg *node) bool { return arg.isNull })
	has := func(f family) bool {
		return slices.ContainsFunc(args, func(arg *node) bool { return arg.family() == f })
	}
	isText := func(arg *node) bool {
		return arg.family() == texts && (!has(times) || arg.literal == nil || !dateLiteral().MatchString(arg.literal.text))
	}
	hasClock := func(arg *node) bool {
		return arg.result != dateType && (arg.literal == nil || len(arg.literal.text) > len(time.DateOnly))
	}
	switch {
	case len(args) == 0:
		return textType, nil
	case !slices.ContainsFunc(args, func(arg *node) bool { return arg.result != args[0].result }):
		return args[0].result, nil
	case slices.ContainsFunc(args, isText):
		return textType, nil
	case has(times) && has(numbers):
		return textType, refuse("one alternative is a date or time, and another a number").Fix("write a date in quotes, as in '9999-12-31', or CAST one to the type of the other")
	case has(times) && slices.ContainsFunc(args, hasClock):
		return clockType, nil
	case has(times):
		return dateType, nil
	}
	return commonNumber(args), nil
}

func commonNumber(args []*node) formats.Type {
	var whole, scale int
	isInteger := true
	for _, arg := range args {
		t := arg.result
		digits := t.Precision - t.Scale
		switch {
		case t.IsFloat():
			return floatType
		case t.Kind == formats.Decimal:
		case arg.literal != nil && t == integerType:
			digits = len(strings.TrimLeft(arg.literal.text, "-0"))
		case t.Kind == formats.Uint64:
			digits = len("18446744073709551615")
		default:
			digits = len("9223372036854775807")
		}
		whole, scale = max(whole, digits), max(scale, t.Scale)
		isInteger = isInteger && t.Kind != formats.Decimal && t.Kind != formats.Uint64
	}
	if isInteger {
		return integerType
	}
	return formats.Type{Kind: formats.Decimal, Precision: min(whole+scale, formats.MaxPrecision), Scale: scale}
}

// choice binds CASE, from each condition and its result, and last the result for none.
func (b *binder) choice(args []*node) (*node, error) {
	var conditions, results []*node
	for i := 0; i+1 < len(args); i += 2 {
		condition, err := b.truth(args[i])
		if err != nil {
			return nil, err
		}
		conditions, results = append(conditions, condition), append(results, args[i+1])
	}
	results, err := b.unify(append(results, args[len(args)-1]))
	if err != nil {
		return nil, err
	}
	count := len(conditions)
	return b.lazy(results[0].result, func(c *call) {
		choose(c, func(row int) int {
			for i, condition := range c.args[:count] {
				if condition.integer(row) != 0 {
					return count + i
				}
				if condition.failureAt(row) != 0 {
					return i
				}
			}
			return 2 * count
		})
	}, slices.Concat(conditions, results)...), nil
}

func bindCoalesce(b *binder, _ *term, args []*node) (*node, error) {
	args, err := b.unify(args)
	if err != nil {
		return nil, err
	}
	return b.lazy(args[0].result, func(c *call) {
		choose(c, func(row int) int {
			i := 0
			for i < len(c.args)-1 && c.args[i].nullAt(row) && c.args[i].failureAt(row) == 0 {
				i++
			}
			return i
		})
	}, args...), nil
}

func bindNullIf(b *binder, _ *term, args []*node) (*node, error) {
	isSame, err := b.compare("=", args[0], args[1])
	if err != nil {
		return nil, err
	}
	return b.choice([]*node{isSame, b.null(args[0].result), args[0]})
}

// choose gives each row the value, or the failure, of the argument that is picked for it.
func choose(c *call, pick func(row int) int) {
	out, inBytes := &c.out, c.out.Type.InBytes()
	if !inBytes {
		c.ints()
	} else {
		c.texts()
		c.spans = formats.Resize(c.spans, len(c.args))
		for i, arg := range c.args {
			// A constant is copied once.
			if arg.mask == 0 && arg.Type == out.Type {
				start := len(out.Data)
				out.Data = append(out.Data, arg.text(0)...)
				c.spans[i] = spanFrom(start, out.Data)
			}
		}
	}
	for row := range c.rows {
		i := pick(row)
		switch arg := c.args[i]; {
		case arg.failureAt(row) != 0:
			out.setFailure(row, arg.failureAt(row))
		case arg.nullAt(row):
			out.SetNull(row)
		case !inBytes:
			out.Ints[row] = arg.integer(row)
		case arg.mask == 0:
			out.Spans[row] = c.spans[i]
		default:
			start := len(out.Data)
			out.Data = append(out.Data, arg.text(row)...)
			out.Spans[row] = spanFrom(start, out.Data)
			if c.overflows(out.Data) {
				return
			}
		}
	}
}
