// Package headstart shortens the command's start-up.
//
// The SQL engine fills a large table of collation weights while its packages are initialised, one after another. This
// package imports so little that it comes early, and has a second core fill that table meanwhile.
package headstart

import (
	// Imported only to delay this package until just before package heap. Any earlier, the table would set off a collection.
	_ "github.com/cockroachdb/apd/v3"
	"github.com/dolthub/go-mysql-server/sql/encodings"
)

func init() {
	// The first weight that is asked for loads them all, under a sync.Once.
	go encodings.Utf8mb4_0900_ai_ci_RuneWeight('a')
}
