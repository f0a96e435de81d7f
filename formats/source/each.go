package source

import (
	"context"
	"io"
	"sync"

	"github.com/factkey/factkey/formats"
)

// Each decodes every split of r, runs work on it and releases it, on up to threads goroutines.
// It returns the first error in split order.
func Each(ctx context.Context, r formats.Reader, threads int, work func(index int, s formats.Split, rows int) error) error {
	return inOrder(ctx, threads, func(index int) (func() error, error) {
		split, err := r.Next()
		return func() error {
			defer split.Release()
			rows, err := split.Decode()
			if err != nil {
				return err
			}
			return work(index, split, rows)
		}, err
	})
}

// forEach runs work for 0 to n-1 on up to threads goroutines, and returns the first error in that order.
func forEach(ctx context.Context, n, threads int, work func(index int) error) error {
	return inOrder(ctx, min(n, threads), func(index int) (func() error, error) {
		if index == n {
			return nil, io.EOF
		}
		return func() error { return work(index) }, nil
	})
}

// inOrder takes tasks from next, one call at a time until io.EOF, and runs them in parallel. After
// an error it takes no more but lets the others finish, since an earlier one may yet fail.
func inOrder(ctx context.Context, threads int, next func(index int) (func() error, error)) error {
	var (
		mutex      sync.Mutex
		taken      int
		first      error // io.EOF counts as an error after the last task
		firstIndex int
	)
	record := func(index int, err error) {
		if err != nil && (first == nil || index < firstIndex) {
			first, firstIndex = err, index
		}
	}
	take := func() (task func() error, index int) {
		mutex.Lock()
		defer mutex.Unlock()
		if first != nil {
			return nil, 0
		}
		index, taken = taken, taken+1
		err := ctx.Err()
		if err == nil {
			task, err = next(index)
		}
		if record(index, err); err != nil {
			return nil, 0
		}
		return task, index
	}
	worker := func() {
		for task, index := take(); task != nil; task, index = take() {
			if err := task(); err != nil {
				mutex.Lock()
				record(index, err)
				mutex.Unlock()
			}
		}
	}
	var workers sync.WaitGroup
	for range threads - 1 {
		workers.Go(worker)
	}
	worker()
	workers.Wait()
	if first == io.EOF && firstIndex == taken-1 { //nolint:errorlint // only a bare io.EOF ends the tasks
		return nil
	}
	return first
}
