// Package sqlengine runs read-only queries in go-mysql-server, over tables that stream their rows.
//
// The engine parses, binds and plans. Package rewrite gives it the expressions of package scalar, package
// operator runs the steps that bring rows together, and plan.go keeps it from plans that are known to be wrong.
//
// A query runs on the caller's goroutine and pulls one row at a time through its plan.
package sqlengine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	sqle "github.com/dolthub/go-mysql-server"
	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/analyzer"
	"github.com/dolthub/go-mysql-server/sql/expression"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/operator"
	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
	"github.com/factkey/factkey/formats/fault"
)

// Engine answers queries over a fixed set of tables.
type Engine struct {
	engine   *sqle.Engine
	database *database
}

// starting keeps calls of sqle.New apart, since each resets the library's global status variables.
var starting sync.Mutex

// New returns an engine with these tables.
func New(tables []*Table) *Engine {
	// The engine skips rules with this ID when it plans a subquery, which ours must see as part of the whole.
	a := analyzer.NewBuilder(provider{}).AddPostValidationRule(analyzer.TrackProcessId, beforeNumbering).Build()
	a.ExecBuilder.PriorityBuilder = operator.Builder{Engine: a.ExecBuilder}
	scalar.InitGlobals()
	starting.Lock()
	defer starting.Unlock()
	return &Engine{sqle.New(a, &sqle.Config{IsReadOnly: true, IsServerLocked: true}), &database{tables}}
}

// With returns an engine with other tables, at none of the cost of New. Both can run queries at once.
// Neither may then query information_schema, since the library would answer both with the tables of one.
func (e *Engine) With(tables []*Table) *Engine { return &Engine{e.engine, &database{tables}} }

// Query runs a statement, and hands its columns to start and then each row to each.
// Errors of the statement itself are of class fault.Usage.
func (e *Engine) Query(ctx context.Context, query string, start func(sql.Schema) error, each func(sql.Row) error) error {
	session := e.newSession(ctx)
	var schema sql.Schema
	var rows sql.RowIter
	err := guard(func() error {
		root, flags, err := e.plan(session, query)
		if err != nil {
			return err
		}
		schema, rows, _, err = e.engine.PrepQueryPlanForExecution(session, query, root, flags)
		return err
	})
	if err != nil {
		return err
	}
	defer rows.Close(session)

	var row sql.Row
	next := func() (err error) {
		row, err = rows.Next(session)
		if session.WarningCount() > 0 {
			// The engine warns where it has guessed at a value.
			return scalar.Refuse(session.Warnings()[0].Message, "correct the argument, or leave such values out with CASE")
		}
		return err
	}
	// Many faults show only at the first row; nothing is handed over before it.
	err = guard(next)
	if err == nil || errors.Is(err, io.EOF) {
		if err := start(schema); err != nil {
			return err
		}
	}
	for ; err == nil; err = guard(next) {
		if err := each(row); err != nil {
			return err
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// guard calls into the SQL engine, which answers some unusual statements with a panic.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.New(fault.Usage, "the SQL engine cannot run this statement: %v", cause)
		}
	}()
	err = call()
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if known, ok := errors.AsType[*fault.Error](err); ok {
		return known
	}
	wrong := fault.New(fault.Usage, "%v", err)
	switch {
	case expression.ErrIndexOutOfBounds.Is(err):
		return fault.New(fault.Usage, "the SQL engine lost track of a column in this query").Fix("use fewer nested subqueries, or joins in their place")
	case sql.ErrAmbiguousColumnName.Is(err):
		return wrong.Fix("put its table before it, as in sales.amount")
	case sql.ErrTableNotFound.Is(err):
		return wrong.Fix("list the tables with SHOW TABLES")
	case sql.ErrColumnNotFound.Is(err), sql.ErrTableColumnNotFound.Is(err):
		return wrong.Fix("list a table's columns with DESCRIBE and its name; put a name with spaces in `backticks`")
	}
	return wrong
}

// Literal spells text as an SQL string.
func Literal(text string) string {
	return fmt.Sprintf("'%s'", strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\0`).Replace(text))
}

func (e *Engine) newSession(ctx context.Context) *sql.Context {
	session := scalar.NewContext(context.WithValue(ctx, databaseKey{}, e.database))
	session.SetCurrentDatabase(databaseName)
	return session
}
