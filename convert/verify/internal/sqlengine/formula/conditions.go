package formula

import (
	"slices"
	"time"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/expression"
	"github.com/dolthub/go-mysql-server/sql/types"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
	"github.com/factkey/factkey/internal/lazy"
)

func compared(x ast.Expr, operator string, y ast.Expr) ast.Expr {
	return &ast.ComparisonExpr{Left: x, Operator: operator, Right: y}
}

func (f *Formula) comparison(e *ast.ComparisonExpr) (operand, error) {
	list, isList := e.Right.(ast.ValTuple)
	if !isList {
		return f.with(func(args []operand) (operand, error) { return f.compare(e.Operator, args[0], args[1]) }, e.Left, e.Right)
	}
	either := compared(e.Left, ast.EqualStr, list[0])
	for _, item := range list[1:] {
		either = &ast.OrExpr{Left: either, Right: compared(e.Left, ast.EqualStr, item)}
	}
	if e.Operator == ast.NotInStr {
		either = &ast.NotExpr{Expr: either}
	}
	return f.bind(either)
}

// compare reads text as the other side's kind, and leaves the rest to the engine.
func (f *Formula) compare(operator string, x, y operand) (operand, error) {
	args := []operand{x, y}
	for i, arg := range args {
		switch other := []operand{y, x}[i]; {
		case arg.isZoned && other.isZoned, f.kind(other) == scalar.Null:
		case f.kind(arg) == scalar.Time || f.kind(other) == scalar.Time:
			args[i] = f.timeOfDay(arg)
		case f.isTime(other) || arg.isZoned:
			args[i] = f.local(arg)
		case f.kind(arg) == scalar.Text && f.kind(other) == scalar.Float:
			args[i] = f.float(arg)
		case f.kind(arg) == scalar.Text && f.kind(other).IsNumber():
			args[i] = f.fraction(arg)
		}
	}
	return f.eager(args, func(fields []sql.Expression) (sql.Expression, error) { return scalar.Compare(operator)(f.ctx, fields) })
}

// eager builds an expression of the engine whose arguments are all evaluated first. The engine's own may stop at a NULL.
func (f *Formula) eager(args []operand, build func(fields []sql.Expression) (sql.Expression, error)) (operand, error) {
	fields := make([]sql.Expression, len(args))
	for i, arg := range args {
		fields[i] = expression.NewGetField(i, arg.Type(f.ctx), "argument", true)
	}
	e, err := build(fields)
	if err != nil {
		return operand{}, err
	}
	return strict(e.Type(f.ctx), func(values sql.Row) (any, error) { return e.Eval(f.ctx, values) }, args...), nil
}

// strict is a function that is NULL when any argument is.
func strict(result sql.Type, apply func(values sql.Row) (any, error), args ...operand) operand {
	return operand{Expression: scalar.NewCall("derive", result, expressions(args), func(values sql.Row) (any, error) {
		if scalar.HasNull(values) {
			return nil, nil
		}
		return apply(values)
	})}
}

func (f *Formula) truth(arg operand) (operand, error) {
	return f.compare(ast.NotEqualStr, arg, operand{Expression: expression.NewLiteral(int64(0), types.Int64)})
}

func (f *Formula) connect(join func(left, right sql.Expression) sql.Expression, left, right ast.Expr) (operand, error) {
	return f.with(func(args []operand) (_ operand, err error) {
		for i := 0; i < len(args) && err == nil; i++ {
			args[i], err = f.truth(args[i])
		}
		if err != nil {
			return operand{}, err
		}
		return plain(join(args[0].Expression, args[1].Expression), nil)
	}, left, right)
}

var dateLiteral = lazy.Regexp(`^[0-9]{4}(-[0-9]{2}){2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?)?$`)

// alternatives prepares the results of a choice for the engine to find their common type, and says whether that is zoned.
func (f *Formula) alternatives(args []operand) (_ []sql.Expression, isZoned bool) {
	spelled := func(arg operand) string {
		constant, _ := arg.Expression.(*expression.Literal)
		if constant == nil || f.kind(arg) != scalar.Text {
			return ""
		}
		return dateLiteral().FindString(constant.Value().(string))
	}
	isText := func(arg operand) bool {
		if f.kind(arg) == scalar.Time {
			return slices.ContainsFunc(args, func(other operand) bool { return f.kind(other) != scalar.Time && f.kind(other) != scalar.Null })
		}
		return f.kind(arg) == scalar.Text && (spelled(arg) == "" || !slices.ContainsFunc(args, f.isTime))
	}
	if !slices.ContainsFunc(args, func(arg operand) bool { return !arg.isZoned && f.kind(arg) != scalar.Null }) {
		return expressions(args), slices.ContainsFunc(args, f.isTime)
	}
	converted := slices.Clone(args)
	for i, arg := range args {
		switch {
		case slices.ContainsFunc(args, isText):
			converted[i] = f.text(arg)
		case len(spelled(arg)) == len(time.DateOnly):
			converted[i] = f.convert(f.local(arg), types.Date)
		case spelled(arg) != "" || arg.isZoned:
			converted[i] = f.local(arg)
		}
	}
	return expressions(converted), false
}

func (f *Formula) choice(e *ast.CaseExpr) (operand, error) {
	var conditions, results []ast.Expr
	for _, when := range e.Whens {
		condition := when.Cond
		if e.Expr != nil {
			condition = compared(e.Expr, ast.EqualStr, when.Cond)
		}
		conditions, results = append(conditions, condition), append(results, when.Val)
	}
	results = append(results, e.Else)
	if e.Else == nil {
		results[len(results)-1] = &ast.NullVal{}
	}
	return f.with(func(args []operand) (operand, error) {
		return f.choose(args[:len(conditions)], args[len(conditions):])
	}, slices.Concat(conditions, results)...)
}

func (f *Formula) choose(conditions, results []operand) (_ operand, err error) {
	for i, condition := range conditions {
		conditions[i], err = f.truth(condition)
		if err != nil {
			return operand{}, err
		}
	}
	values, isZoned := f.alternatives(results)
	e, err := scalar.Case(f.ctx, slices.Concat(expressions(conditions), values))
	return f.chosen(e, results, isZoned), err
}

// chosen takes a choice among NULLs alone for text.
func (f *Formula) chosen(e sql.Expression, results []operand, isZoned bool) operand {
	if e != nil && !slices.ContainsFunc(results, func(result operand) bool { return f.kind(result) != scalar.Null }) {
		return f.text(operand{Expression: e})
	}
	return operand{e, isZoned}
}
