// Package rewrite changes a parsed query so that the engine binds its operators and functions to
// those of packages scalar and operator.
package rewrite

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
)

// Rewriter rewrites one query, once for each time that it is bound.
type Rewriter struct {
	// IsStored reports whether there is a table of some name.
	IsStored func(name string) bool

	columns setColumns
	common  commonTables
	selects int
	// spellings has the texts among the literals, under their lower case.
	spellings map[string][]string
}

// Rewrite changes a statement in place.
func (r *Rewriter) Rewrite(statement ast.SelectStatement) error {
	r.columns.restart()
	r.spellings = map[string][]string{}
	r.common = commonTables{isStored: r.IsStored}
	err := r.visit(reflect.ValueOf(statement))
	r.common.rename()
	return err
}

// Widened reports whether binding has found a wider type for a column of a set operation.
// If so, the query must be parsed, rewritten and bound again.
func (r *Rewriter) Widened() bool { return r.columns.widened }

// visit rewrites the parts of a node, and then the node.
func (r *Rewriter) visit(node reflect.Value) error {
	if (node.Kind() == reflect.Pointer || node.Kind() == reflect.Interface) && node.IsNil() {
		return nil
	}
	if node.Type() == reflect.TypeFor[*ast.Select]() {
		spellOutHaving(node.Interface().(*ast.Select))
	}
	for _, part := range partsOf(node) {
		if err := r.visit(part); err != nil {
			return err
		}
	}
	switch {
	case node.Kind() == reflect.Pointer:
		return r.clause(node.Interface())
	case node.Type() == exprType && node.CanSet():
		e, err := r.expression(node.Interface().(ast.Expr))
		if err != nil {
			return err
		}
		node.Set(reflect.ValueOf(e))
	}
	return nil
}

// clause rewrites a node that is not an expression.
func (r *Rewriter) clause(node any) error {
	switch node := node.(type) {
	case *ast.Where:
		node.Expr = truth(node.Expr)
	case *ast.JoinTableExpr:
		if node.Condition.On != nil {
			node.Condition.On = truth(node.Condition.On)
		}
	case *ast.Frame:
		// The engine takes this frame, in ROWS, for one that was left out of a named window.
		if end := node.Extent.End; node.Extent.Start.Type == ast.UnboundedPreceding && end != nil && end.Type == ast.UnboundedFollowing {
			node.Unit = ast.RangeUnit
		}
	case *ast.Select:
		sortDistinctByName(node)
		checkAmbiguity(node)
		bindAggregatesOnce(node.Having)
		r.selects++
		return qualifyAggregates(node, r.selects)
	case *ast.SetOp:
		return r.columns.unify(node)
	case *ast.CommonTableExpr:
		r.common.defined = append(r.common.defined, node)
	case *ast.With:
		return checkOffsets(node)
	case *ast.AliasedTableExpr:
		r.common.uses = append(r.common.uses, node)
		if node.Lateral {
			return scalar.Refuse("LATERAL is not supported", "use a correlated subquery in the SELECT list, or a window function")
		}
	case *ast.JSONTableExpr:
		return scalar.Unsupported("json_table")
	}
	return nil
}

// deferred is an expression that is built when the engine has bound its operands.
type deferred struct {
	name     string
	build    scalar.Builder
	operands ast.Exprs
}

func inject(name string, build scalar.Builder, operands ...ast.Expr) ast.Expr {
	return ast.InjectedExpr{Expression: &deferred{name, build, operands}, Children: operands}
}

func (d *deferred) WithResolvedChildren(ctx context.Context, children []any) (any, error) {
	args := make([]sql.Expression, len(children))
	for i, child := range children {
		args[i] = child.(sql.Expression)
	}
	return d.build(ctx.(*sql.Context), args)
}

// String is how the engine tells one subquery from another.
func (d *deferred) String() string {
	return fmt.Sprintf("%s(%s)", strings.ToLower(d.name), ast.String(d.operands))
}
