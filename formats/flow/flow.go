// Package flow passes a sequence of items through stages, some of which run in parallel and some
// in the order of the sequence. Whatever depends on earlier items belongs in the ordered
// stages, so that no result depends on scheduling.
package flow

import (
	"context"
	"errors"
	"io"
	"math"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
)

// Stage is one step for the item that a worker holds.
type Stage[W any] struct {
	// Ordered stages take one item at a time, in sequence.
	Ordered bool
	Do      func(worker *W) error
}

// Pipeline describes the work. A W is a worker's current item and its scratch memory; one
// worker takes an item through every stage, so the number of workers bounds memory.
type Pipeline[W any] struct {
	// Next puts the next item in the worker, or returns io.EOF. Calls never overlap.
	Next   func(worker *W) error
	Stages []Stage[W]
	// Done, if set, is called for each item that Next gave, however far it got.
	Done func(worker *W)
}

// Stop ends a pipeline without an error when a stage returns it, as fs.SkipAll ends a walk.
var Stop = errors.New("stop the pipeline") //nolint:revive,staticcheck // it is no failure

// Run returns the error of the earliest item that failed, after all earlier items have finished.
// As in Each, the caller is one of the workers, which spares short work the wait for another thread.
func (p Pipeline[W]) Run(ctx context.Context, threads int) error {
	r := &run[W]{Pipeline: p, turns: make([]int, len(p.Stages)), failedAt: math.MaxInt}
	r.changed.L = &r.mu
	r.spareFrom = math.MaxInt
	if threads > 1 {
		r.spareFrom = 2 * threads
	}
	for range threads - 1 {
		r.startWorker(ctx)
	}
	r.serve(ctx)
	r.workers.Wait()
	if errors.Is(r.err, Stop) {
		return nil
	}
	return r.err
}

type run[W any] struct {
	Pipeline[W]
	workers sync.WaitGroup
	// A spare worker keeps the cores busy while one waits its turn. It starts with this item, since its memory would not pay for a few.
	spareFrom int

	nextMu sync.Mutex
	taken  int
	ended  bool

	mu       sync.Mutex
	changed  sync.Cond
	turns    []int // by stage, the item whose turn it is
	failedAt int
	err      error
}

func (r *run[W]) startWorker(ctx context.Context) { r.workers.Go(func() { r.serve(ctx) }) }

func (r *run[W]) serve(ctx context.Context) {
	worker := new(W)
	for more := true; more; {
		more = r.work(ctx, worker)
	}
}

func (r *run[W]) work(ctx context.Context, worker *W) bool {
	item, ok := r.take(ctx, worker)
	if !ok {
		return false
	}
	if r.Done != nil {
		defer r.release(item, worker)
	}
	for i, stage := range r.Stages {
		if !r.await(i, item) {
			return false
		}
		if err := Guard(func() error { return stage.Do(worker) }); err != nil {
			r.fail(item, err)
			return false
		}
		if stage.Ordered {
			r.mu.Lock()
			r.turns[i]++
			r.mu.Unlock()
			r.changed.Broadcast()
		}
	}
	return true
}

func (r *run[W]) release(item int, worker *W) {
	err := Guard(func() error {
		r.Done(worker)
		return nil
	})
	if err != nil {
		r.fail(item, err)
	}
}

func (r *run[W]) take(ctx context.Context, worker *W) (item int, ok bool) {
	r.nextMu.Lock()
	defer r.nextMu.Unlock()
	r.mu.Lock()
	failed := r.err != nil
	r.mu.Unlock()
	if r.ended || failed {
		return 0, false
	}
	err := ctx.Err()
	if err == nil {
		err = Guard(func() error { return r.Next(worker) })
	}
	if err != nil {
		// Only a bare io.EOF is the end; a wrapped one is a fault of some file or connection.
		r.ended = true
		if err != io.EOF { //nolint:errorlint
			r.fail(r.taken, err)
		}
		return 0, false
	}
	if r.taken == r.spareFrom {
		r.startWorker(ctx)
	}
	r.taken++
	return r.taken - 1, true
}

// await waits for an item's turn, and reports false if an earlier item has failed.
func (r *run[W]) await(stage, item int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.Stages[stage].Ordered && r.turns[stage] != item && item < r.failedAt {
		r.changed.Wait()
	}
	return item < r.failedAt
}

func (r *run[W]) fail(item int, err error) {
	r.mu.Lock()
	if item < r.failedAt {
		r.failedAt, r.err = item, err
	}
	r.mu.Unlock()
	r.changed.Broadcast()
}

// Guard turns a panic into an error, so that a bug ends a run as cleanly as any other fault.
func Guard(do func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *fault.Error:
			err = cause // from Parallel, with the stack of its task
		default:
			bug := fault.New(fault.Internal, "internal error: %v", cause)
			bug.Stack = string(debug.Stack())
			err = bug.Fix("nothing was lost, but this is a bug in factkey; please report it with its stack")
		}
	}()
	return do()
}

// Each runs do(0) to do(n-1) on some threads, the caller's among them, and returns the error of the lowest that failed.
func Each(ctx context.Context, threads, n int, do func(i int) error) error {
	errs := make([]error, n)
	var taken atomic.Int64
	var failed atomic.Bool
	serve := func() {
		for !failed.Load() {
			i := int(taken.Add(1)) - 1
			if i >= n {
				return
			}
			errs[i] = ctx.Err()
			if errs[i] == nil {
				errs[i] = Guard(func() error { return do(i) })
			}
			if errs[i] != nil {
				failed.Store(true)
			}
		}
	}
	var workers sync.WaitGroup
	for range min(threads, n) - 1 {
		workers.Go(serve)
	}
	serve()
	workers.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// All runs some tasks, at once as far as there are threads, and returns the error of the first listed that failed.
func All(ctx context.Context, threads int, tasks ...func() error) error {
	return Each(ctx, threads, len(tasks), func(i int) error { return tasks[i]() })
}

// Parallel returns Each for work that cannot fail, and is too short to be worth interrupting.
func Parallel(threads int) func(n int, task func(i int)) {
	return func(n int, task func(i int)) {
		err := Each(context.Background(), threads, n, func(i int) error {
			task(i)
			return nil
		})
		if err != nil {
			panic(err) // a bug in a task, for the caller's Guard
		}
	}
}

// Item is a decoded split, with the worker's own scratch memory.
type Item[W any] struct {
	formats.Split
	Index   int // among the reader's splits
	Rows    int
	Scratch W
}

// Splits decodes each split of a reader and passes it through the stages.
func Splits[W any](ctx context.Context, reader formats.Reader, threads int, stages ...Stage[Item[W]]) error {
	decode := Stage[Item[W]]{Do: func(item *Item[W]) (err error) {
		item.Rows, err = item.Decode()
		return err
	}}
	next := 0
	return Pipeline[Item[W]]{
		Next: func(item *Item[W]) (err error) {
			item.Split, err = reader.Next()
			item.Index, next = next, next+1
			return err
		},
		Stages: append([]Stage[Item[W]]{decode}, stages...),
		Done:   func(item *Item[W]) { item.Release() },
	}.Run(ctx, threads)
}
