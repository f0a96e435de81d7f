// Package formula evaluates the text of a derived column with the SQL engine's expressions, a row at a time.
//
// It restates docs/shaping.md, and shares no code with the kernels that loaded the rows. Where the engine lacks a
// function, or has one that guesses at a value, functions.go and casts.go give it another.
package formula

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/expression"
	"github.com/dolthub/go-mysql-server/sql/types"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// Input is a column that an expression may name. The values of a zoned one are in UTC.
type Input struct {
	Name    string
	Type    sql.Type
	IsZoned bool
}

// Formula is an expression that one goroutine can evaluate.
type Formula struct {
	// Reads lists the inputs that it names. Eval takes their values in this order.
	Reads []int

	ctx    *sql.Context
	root   operand
	inputs []Input
	zone   *time.Location
	times  *value.TimeReader
}

// operand is an expression of the engine, whose types do not tell a zoned time from another.
type operand struct {
	sql.Expression
	isZoned bool
}

// Compile binds the text of an expression. Of two inputs with one name, the first counts.
func Compile(text string, inputs []Input, zone *time.Location, dateFormat string) (*Formula, error) {
	statement, err := ast.Parse("SELECT " + text)
	if err != nil {
		return nil, err
	}
	f := &Formula{ctx: scalar.NewContext(context.Background()), inputs: inputs, zone: zone, times: value.NewTimeReader(dateFormat)}
	selection, ok := statement.(*ast.Select)
	if !ok {
		return nil, unsupported(statement)
	}
	args, err := f.bindList(selection.SelectExprs)
	if err != nil {
		return nil, err
	}
	f.root = args[0]
	return f, nil
}

// Eval returns the result as the engine holds it, in UTC for a zoned time. An error means that the row is bad.
func (f *Formula) Eval(values sql.Row) (any, error) { return f.root.Eval(f.ctx, values) }

// Text spells a result that is not NULL.
func (f *Formula) Text(result any) string { return scalar.Format(result, f.root.Type(f.ctx)) }

func unsupported(node ast.SQLNode) error { return fmt.Errorf("%s is not supported", ast.String(node)) }

func plain(e sql.Expression, err error) (operand, error) { return operand{Expression: e}, err }

func expressions(args []operand) []sql.Expression {
	all := make([]sql.Expression, len(args))
	for i, arg := range args {
		all[i] = arg.Expression
	}
	return all
}

func (f *Formula) kind(arg operand) scalar.Kind { return scalar.KindOf(arg.Type(f.ctx)) }

func (f *Formula) isTime(arg operand) bool {
	return f.kind(arg) == scalar.Date || f.kind(arg) == scalar.Datetime
}

func (f *Formula) bindAll(list ...ast.Expr) (args []operand, err error) {
	for _, e := range list {
		arg, err := f.bind(e)
		if err != nil {
			return nil, err
		}
		args = append(args, arg)
	}
	return args, nil
}

func (f *Formula) bindList(list ast.SelectExprs) ([]operand, error) {
	var all []ast.Expr
	for _, item := range list {
		aliased, ok := item.(*ast.AliasedExpr)
		if !ok {
			return nil, unsupported(item)
		}
		all = append(all, aliased.Expr)
	}
	return f.bindAll(all...)
}

// with binds some operands, and builds an expression of them.
func (f *Formula) with(build func(args []operand) (operand, error), operands ...ast.Expr) (operand, error) {
	args, err := f.bindAll(operands...)
	if err != nil {
		return operand{}, err
	}
	return build(args)
}

func (f *Formula) bind(e ast.Expr) (operand, error) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return f.bind(e.Expr)
	case *ast.ColName:
		return f.column(e.Name.String())
	case *ast.NullVal:
		return plain(expression.NewLiteral(nil, types.Null), nil)
	case ast.BoolVal:
		return plain(expression.NewLiteral(bool(e), types.Boolean), nil)
	case *ast.SQLVal:
		return plain(literal(e))
	case *ast.UnaryExpr:
		return f.with(func(args []operand) (operand, error) { return plain(scalar.Negate(f.ctx, expressions(args))) }, e.Expr)
	case *ast.AndExpr:
		return f.connect(expression.NewAnd, e.Left, e.Right)
	case *ast.OrExpr:
		return f.connect(expression.NewOr, e.Left, e.Right)
	case *ast.NotExpr:
		return f.with(func(args []operand) (operand, error) {
			condition, err := f.truth(args[0])
			if err != nil {
				return operand{}, err
			}
			return plain(scalar.Negated(scalar.Truth)(f.ctx, []sql.Expression{condition.Expression}))
		}, e.Expr)
	case *ast.IsExpr:
		return f.with(func(args []operand) (operand, error) {
			isNull := func(values sql.Row) (any, error) { return (values[0] == nil) == (e.Operator == ast.IsNullStr), nil }
			return plain(scalar.NewCall(e.Operator, types.Boolean, expressions(args), isNull), nil)
		}, e.Expr)
	case *ast.ComparisonExpr:
		return f.comparison(e)
	case *ast.RangeCond:
		var between ast.Expr = &ast.AndExpr{Left: compared(e.Left, ast.GreaterEqualStr, e.From), Right: compared(e.Left, ast.LessEqualStr, e.To)}
		if e.Operator == ast.NotBetweenStr {
			between = &ast.NotExpr{Expr: between}
		}
		return f.bind(between)
	case *ast.CaseExpr:
		return f.choice(e)
	case *ast.ConvertExpr:
		return f.with(func(args []operand) (operand, error) { return f.cast(args[0], e.Type) }, e.Expr)
	case *ast.TrimExpr:
		return f.with(func(args []operand) (operand, error) { return f.trim(args, e.Dir), nil }, e.Str, e.Pattern)
	case *ast.SubstrExpr:
		var text ast.Expr = e.StrVal
		if e.Name != nil {
			text = e.Name
		}
		return f.with(func(args []operand) (operand, error) { return f.call("substring", args) }, text, e.From, e.To)
	case *ast.FuncExpr:
		args, err := f.bindList(e.Exprs)
		if err != nil {
			return operand{}, err
		}
		return f.call(e.Name.Lowered(), args)
	}
	return operand{}, unsupported(e)
}

func (f *Formula) column(name string) (operand, error) {
	at := slices.IndexFunc(f.inputs, func(input Input) bool { return formats.NameKey(input.Name) == formats.NameKey(name) })
	if at < 0 {
		return operand{}, fmt.Errorf("there is no column %s", name)
	}
	if !slices.Contains(f.Reads, at) {
		f.Reads = append(f.Reads, at)
	}
	return operand{expression.NewGetField(slices.Index(f.Reads, at), f.inputs[at].Type, name, true), f.inputs[at].IsZoned}, nil
}

func literal(e *ast.SQLVal) (sql.Expression, error) {
	text := string(e.Val)
	integer, notInteger := strconv.ParseInt(text, 10, 64)
	switch {
	case e.Type == ast.StrVal:
		return expression.NewLiteral(text, types.LongText), nil
	case notInteger == nil:
		return expression.NewLiteral(integer, types.Int64), nil
	case strings.ContainsAny(text, "eE"):
		float, err := strconv.ParseFloat(text, 64)
		return expression.NewLiteral(float, scalar.FloatType), err
	}
	return scalar.Number(text)
}
