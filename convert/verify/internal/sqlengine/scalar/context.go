package scalar

import (
	"context"
	"sync"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/variables"
)

// InitGlobals sets a global that every new context reads. The first engine would set it otherwise, while other threads read it.
var InitGlobals = sync.OnceFunc(variables.InitStatusVariables)

// NewContext returns a session in which to evaluate expressions. It is safe while an engine starts.
func NewContext(ctx context.Context) *sql.Context {
	InitGlobals()
	return sql.NewContext(ctx)
}
