package source

import (
	"context"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/flow"
)

// Each decodes every split of r, runs work on it and releases it, on some threads. It returns the
// first error in split order.
func Each(ctx context.Context, r formats.Reader, threads int, work func(index int, s formats.Split, rows int) error) error {
	type item = flow.Item[struct{}]
	return flow.Splits(ctx, r, threads, flow.Stage[item]{Do: func(it *item) error { return work(it.Index, it.Split, it.Rows) }})
}
