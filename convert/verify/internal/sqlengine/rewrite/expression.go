package rewrite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/planbuilder"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
)

// expression returns what stands for an expression whose operands have been rewritten.
func (r *Rewriter) expression(e ast.Expr) (ast.Expr, error) {
	switch e := e.(type) {
	case *ast.ColName, *ast.NullVal, ast.BoolVal, *ast.ParenExpr, ast.ValTuple, *ast.Subquery, *ast.IntervalExpr, *ast.CollateExpr:
		return e, nil
	case *ast.SQLVal:
		return r.literal(e), nil
	case *ast.ExistsExpr:
		return inject("", scalar.Exists, e), nil
	case *ast.AndExpr:
		return &ast.AndExpr{Left: truth(e.Left), Right: truth(e.Right)}, nil
	case *ast.OrExpr:
		return &ast.OrExpr{Left: truth(e.Left), Right: truth(e.Right)}, nil
	case *ast.XorExpr:
		return compare(ast.NotEqualStr, not(e.Left), not(e.Right)), nil
	case *ast.NotExpr:
		return not(e.Expr), nil
	case *ast.IsExpr:
		if e.Operator != ast.IsNullStr && e.Operator != ast.IsNotNullStr {
			e.Expr = truth(e.Expr)
		}
		return e, nil
	case *ast.ComparisonExpr:
		return comparison(e), nil
	case *ast.RangeCond:
		between := &ast.AndExpr{Left: truth(compare(ast.GreaterEqualStr, e.Left, e.From)), Right: truth(compare(ast.LessEqualStr, e.Left, e.To))}
		if e.Operator == ast.NotBetweenStr {
			return not(between), nil
		}
		return between, nil
	case *ast.BinaryExpr:
		if build, ok := scalar.BitOperations[e.Operator]; ok {
			return inject(e.Operator, build, e.Left, e.Right), nil
		}
		return inject(e.Operator, scalar.Arithmetic(e.Operator), e.Left, e.Right), nil
	case *ast.UnaryExpr:
		return unary(e), nil
	case *ast.CaseExpr:
		return choice(e), nil
	case *ast.ConvertExpr:
		return inject("as "+ast.String(e.Type), scalar.Cast(e.Type.Type, size(e.Type.Length), size(e.Type.Scale)), e.Expr), nil
	case *ast.FuncExpr:
		return r.function(e)
	case *ast.GroupConcatExpr:
		return groupConcat(e)
	case *ast.TimestampFuncExpr:
		if strings.EqualFold(e.Name, "timestampadd") {
			return call("date_add", e.Expr2, &ast.IntervalExpr{Expr: e.Expr1, Unit: e.Unit}), nil
		}
		return inject(e.Name+e.Unit, scalar.TimestampDiff(e.Unit), e.Expr1, e.Expr2), nil
	case *ast.ExtractFuncExpr:
		return call(strings.ToLower(e.Unit), e.Expr), nil
	case *ast.TrimExpr:
		return &ast.TrimExpr{Str: text(e.Str), Pattern: text(e.Pattern), Dir: e.Dir}, nil
	case *ast.SubstrExpr:
		return substring(e), nil
	}
	return nil, scalar.Refuse(fmt.Sprintf("%s is not supported", ast.String(e)), "see docs/sql.md for what is")
}

func truth(e ast.Expr) ast.Expr { return inject("", scalar.Truth, e) }

func not(e ast.Expr) ast.Expr { return inject("not", scalar.Negated(scalar.Truth), e) }

func text(e ast.Expr) ast.Expr { return inject("text", scalar.AsText, e) }

func call(name string, args ...ast.Expr) ast.Expr {
	return inject(name, scalar.Function(name), args...)
}

func compare(operator string, x, y ast.Expr) ast.Expr {
	return inject(operator, scalar.Compare(operator), x, y)
}

// labelled keeps the engine from rewriting an expression, or taking it for another.
func labelled(label string, e ast.Expr) ast.Expr {
	return inject(label, func(ctx *sql.Context, args []sql.Expression) (sql.Expression, error) {
		return scalar.Labelled(ctx, label, args[0]), nil
	}, e)
}

// literal labels those that the engine prints alike, or alike but for case. Otherwise it would compute
// SUM(code = 'a') and SUM(code = 'A') as one.
func (r *Rewriter) literal(e *ast.SQLVal) ast.Expr {
	value := string(e.Val)
	lower := strings.ToLower(value)
	_, notInteger := strconv.ParseInt(value, 10, 64)
	switch {
	case e.Type == ast.StrVal:
		if !slices.Contains(r.spellings[lower], value) {
			r.spellings[lower] = append(r.spellings[lower], value)
		}
		if n := slices.Index(r.spellings[lower], value); n > 0 {
			return labelled(fmt.Sprint("spelling ", n), e)
		}
	case e.Type == ast.FloatVal && strings.Contains(lower, "e"):
		return labelled("float", e)
	case e.Type == ast.FloatVal, e.Type == ast.IntVal && notInteger != nil:
		return inject(value, func(*sql.Context, []sql.Expression) (sql.Expression, error) { return scalar.Number(value) })
	}
	return e
}

func comparison(e *ast.ComparisonExpr) ast.Expr {
	switch e.Operator {
	case ast.InStr:
		return inject("in", scalar.In, e.Left, e.Right)
	case ast.RegexpStr:
		return call("regexp_like", e.Left, e.Right)
	case ast.LikeStr:
		// Without ESCAPE, the engine turns a pattern into a comparison and leaves its backslashes in.
		if e.Escape == nil {
			e.Escape = ast.NewStrVal([]byte(`\`))
		}
		return &ast.ComparisonExpr{Operator: e.Operator, Left: text(e.Left), Right: text(e.Right), Escape: e.Escape}
	case ast.NotInStr, ast.NotRegexpStr, ast.NotLikeStr:
		e.Operator = strings.TrimPrefix(e.Operator, "not ")
		return not(comparison(e))
	}
	return compare(e.Operator, e.Left, e.Right)
}

func unary(e *ast.UnaryExpr) ast.Expr {
	switch e.Operator {
	case ast.UMinusStr:
		return inject("-", scalar.Negate, e.Expr)
	case ast.BangStr:
		return not(e.Expr)
	}
	return e
}

func choice(e *ast.CaseExpr) ast.Expr {
	var conditions, results ast.Exprs
	for _, when := range e.Whens {
		condition := when.Cond
		if e.Expr != nil {
			condition = compare(ast.EqualStr, e.Expr, when.Cond)
		}
		conditions, results = append(conditions, condition), append(results, when.Val)
	}
	if e.Else == nil {
		e.Else = &ast.NullVal{}
	}
	return inject("case", scalar.Case, slices.Concat(conditions, results, ast.Exprs{e.Else})...)
}

// size returns a length or scale of a type, or -1 if there is none.
func size(digits *ast.SQLVal) int {
	if digits == nil {
		return -1
	}
	n, _ := strconv.Atoi(string(digits.Val)) // too many digits give the greatest int
	return n
}

func substring(e *ast.SubstrExpr) ast.Expr {
	args := ast.Exprs{e.StrVal, e.From}
	if e.Name != nil {
		args[0] = e.Name
	}
	if e.To != nil {
		args = append(args, e.To)
	}
	return call("substring", args...)
}

func isAggregate(name string) bool {
	is, _ := planbuilder.IsMySQLAggregateFuncName(nil, name)
	return is
}

func (r *Rewriter) function(e *ast.FuncExpr) (ast.Expr, error) {
	name := e.Name.Lowered()
	if name == "count" && len(e.Exprs) == 1 && !e.Distinct && ast.String(e.Exprs) == "*" {
		e.Exprs = selectExprs(ast.NewIntVal([]byte("1")))
	}
	args, err := arguments(name, e.Exprs)
	isWindow, _ := planbuilder.IsMySQLWindowFuncName(nil, name)
	switch {
	case err != nil:
		return e, err
	case len(args) == 0 && isAggregate(name):
		return nil, scalar.CheckArity(name, nil, 1, 1)
	case isWindow, isAggregate(name) && e.Over == nil:
		return e, nil
	case e.Over != nil, e.Distinct:
		return nil, scalar.Unsupported(name)
	}
	return call(name, args...), nil
}

func groupConcat(e *ast.GroupConcatExpr) (ast.Expr, error) {
	const name = "group_concat"
	parts, err := arguments(name, e.Exprs)
	if err != nil {
		return nil, err
	}
	separator := ","
	if !e.Separator.DefaultSeparator {
		separator = e.Separator.SeparatorString
	}
	args := ast.Exprs{call("concat", parts...), ast.NewHexVal(fmt.Appendf(nil, "%x", separator))}
	for _, order := range e.OrderBy {
		if _, ok := order.Expr.(*ast.SQLVal); ok {
			return nil, scalar.Refuse("GROUP_CONCAT cannot be ordered by a position", "order it by an expression")
		}
		args = append(args, order.Expr, ast.BoolVal(order.Direction == ast.DescScr))
	}
	return &ast.FuncExpr{Name: ast.NewColIdent(name), Distinct: e.Distinct != "", Exprs: selectExprs(args...)}, nil
}

func arguments(name string, list ast.SelectExprs) (ast.Exprs, error) {
	args := make(ast.Exprs, len(list))
	for i, item := range list {
		aliased, ok := item.(*ast.AliasedExpr)
		if !ok {
			return nil, scalar.Refuse(fmt.Sprintf("%s does not take %s", strings.ToUpper(name), ast.String(item)), "name the columns")
		}
		args[i] = aliased.Expr
	}
	return args, nil
}

func selectExprs(args ...ast.Expr) ast.SelectExprs {
	list := make(ast.SelectExprs, len(args))
	for i, arg := range args {
		list[i] = &ast.AliasedExpr{Expr: arg}
	}
	return list
}
