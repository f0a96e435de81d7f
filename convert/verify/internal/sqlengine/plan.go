package sqlengine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/analyzer"
	"github.com/dolthub/go-mysql-server/sql/expression"
	"github.com/dolthub/go-mysql-server/sql/plan"
	"github.com/dolthub/go-mysql-server/sql/planbuilder"
	"github.com/dolthub/go-mysql-server/sql/transform"
	"github.com/dolthub/vitess/go/vt/sqlparser"
	"github.com/dolthub/vitess/go/vt/vterrors"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/rewrite"
	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
	"github.com/factkey/factkey/formats/fault"
)

var settings = map[string]string{
	"time_zone": "+00:00", // wherever the program runs
	"sql_mode":  "",       // checkGroups stands in for ONLY_FULL_GROUP_BY
}

// plan returns the steps that answer a query.
func (e *Engine) plan(ctx *sql.Context, query string) (sql.Node, *sql.QueryFlags, error) {
	for name, value := range settings {
		if err := ctx.SetSessionVariable(ctx, name, value); err != nil {
			return nil, nil, err
		}
	}
	root, flags, err := e.bind(ctx, query)
	if err != nil {
		return nil, nil, err
	}
	if err := checkGroups(ctx, root, sql.ColSet{}); err != nil {
		return nil, nil, err
	}
	for _, change := range []transform.NodeFunc{settleTypes, keepWhere, keepOrder} {
		root, _, err = everyNode(ctx, root, change)
		if err != nil {
			return nil, nil, err
		}
	}
	root, err = e.engine.Analyzer.Analyze(ctx, root, nil, flags)
	if err != nil {
		return nil, nil, err
	}
	root, _, err = transform.NodeWithOpaque(ctx, root, useKey)
	return root, flags, err
}

// bind resolves the names in a query. It starts again until the columns of set operations have their types.
func (e *Engine) bind(ctx *sql.Context, query string) (sql.Node, *sql.QueryFlags, error) {
	rewriter := rewrite.Rewriter{IsStored: func(name string) bool { return e.database.table(name) != nil }}
	for {
		statement, selection, err := parse(query)
		if err == nil && selection != nil {
			err = rewriter.Rewrite(selection)
		}
		if err != nil {
			return nil, nil, err
		}
		root, flags, err := planbuilder.New(ctx, e.engine.Analyzer.Catalog, nil).BindOnly(statement, query, nil)
		if !rewriter.Widened() {
			return root, flags, err
		}
	}
}

// parse returns a statement that only reads, and the SELECT that it runs or explains, if any.
func parse(query string) (sqlparser.Statement, sqlparser.SelectStatement, error) {
	statement, err := sqlparser.Parse(query)
	if errors.Is(err, sqlparser.ErrEmpty) {
		return nil, nil, errors.New("the query is empty")
	} else if err != nil {
		return nil, nil, errSyntax(err)
	}
	subject := statement
	if explain, ok := statement.(*sqlparser.Explain); ok {
		subject = explain.Statement
		explain.Plan = true // without it, the engine gives a row of placeholders
	}
	switch subject := subject.(type) {
	case *sqlparser.Show:
		return statement, nil, sqlparser.Walk(checkReadOnly, subject)
	case sqlparser.SelectStatement:
		return statement, subject, sqlparser.Walk(checkReadOnly, subject)
	}
	return nil, nil, fault.New(fault.Usage, "queries are read-only, so this statement is refused").Fix("use SELECT, SHOW, DESCRIBE or EXPLAIN")
}

func errSyntax(err error) error {
	if syntax, ok := vterrors.AsSyntaxError(err); ok {
		return fault.New(fault.Usage, "%s", syntax.Message).Fix("write one statement, in MySQL's dialect")
	}
	return err
}

func checkReadOnly(node sqlparser.SQLNode) (bool, error) {
	if inner, ok := node.(sqlparser.SelectStatement); ok && inner.GetInto() != nil {
		return false, fault.New(fault.Usage, "queries are read-only, so SELECT ... INTO is refused").Fix("use --format csv and redirect the output")
	}
	return true, nil
}

// settleTypes deals with what the engine adds as it binds, which no rewriting of the query reaches:
// the equalities of USING, and the casts that align SELECT * with another branch of a set operation.
func settleTypes(ctx *sql.Context, node sql.Node) (sql.Node, transform.TreeIdentity, error) {
	return inExpressions(ctx, node, func(ctx *sql.Context, e sql.Expression) (sql.Expression, transform.TreeIdentity, error) {
		switch e := e.(type) {
		case *expression.Equals:
			if !e.Left().Type(ctx).Equals(e.Right().Type(ctx)) {
				equals, err := scalar.Compare("=")(ctx, e.Children())
				return equals, transform.NewTree, err
			}
		case *expression.Convert:
			from, to := scalar.KindOf(e.Child.Type(ctx)), scalar.KindOf(e.Type(ctx))
			if from != scalar.Null && (from != to || !slices.Contains([]scalar.Kind{scalar.Integer, scalar.Text}, from)) {
				return nil, transform.SameTree, scalar.Refuse("the branches of a set operation differ in type", "name the columns in place of *")
			}
		}
		return e, transform.SameTree, nil
	})
}

// beforeNumbering is the analyzer rule that runs last, before each column is given its place in a row.
func beforeNumbering(ctx *sql.Context, _ *analyzer.Analyzer, root sql.Node, _ *plan.Scope, _ analyzer.RuleSelector, _ *sql.QueryFlags) (sql.Node, transform.TreeIdentity, error) {
	root, _, err := hashJoins(ctx, root, true)
	if err != nil {
		return nil, transform.SameTree, err
	}
	return everyNode(ctx, root, unnumber)
}

// unnumber makes it an error to read a column for which the engine then finds no place. It would read another.
func unnumber(ctx *sql.Context, node sql.Node) (sql.Node, transform.TreeIdentity, error) {
	return inExpressions(ctx, node, func(_ *sql.Context, e sql.Expression) (sql.Expression, transform.TreeIdentity, error) {
		if field, ok := e.(*expression.GetField); ok {
			return field.WithIndex(-1), transform.NewTree, nil
		}
		return e, transform.SameTree, nil
	})
}

// Plan lists the steps of a query that bear on its time and memory: the tables that it scans, its joins,
// and whatever else holds rows. Each follows those that feed it.
func (e *Engine) Plan(ctx context.Context, query string) (steps []string, err error) {
	var visit func(sql.Node)
	visit = func(node sql.Node) {
		for _, child := range node.Children() {
			visit(child)
		}
		switch node := node.(type) {
		case *plan.ResolvedTable:
			steps = append(steps, "scan "+node.Name())
		case *finder:
			steps = append(steps, "find in "+node.view.Name())
		case *plan.JoinNode:
			steps = append(steps, node.Op.String())
		case *plan.CachedResults, *plan.Sort, *plan.GroupBy, *plan.Window, *plan.Distinct:
			steps = append(steps, strings.TrimPrefix(fmt.Sprintf("%T", node), "*plan."))
		}
	}
	err = guard(func() error {
		root, _, err := e.plan(e.newSession(ctx), query)
		if err == nil {
			visit(root)
		}
		return err
	})
	return steps, err
}
