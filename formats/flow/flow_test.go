package flow_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

func TestOrderAndFirstErrorDoNotDependOnScheduling(t *testing.T) {
	const items = 200
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		first := random.IntN(2 * items) // half the runs do not fail
		later, threads := first+1+random.IntN(3), 1+random.IntN(8)
		var given, done atomic.Int64
		var order []int
		err := flow.Pipeline[int]{
			Next: func(item *int) error {
				*item = int(given.Load())
				if *item == items {
					return io.EOF
				}
				given.Add(1)
				return nil
			},
			Stages: []flow.Stage[int]{
				{Do: func(item *int) error {
					runtime.Gosched()
					if *item == later {
						return errors.New("a later item, which may well fail sooner")
					}
					return nil
				}},
				{Ordered: true, Do: func(item *int) error {
					if *item == first {
						return fmt.Errorf("item %d", first)
					}
					order = append(order, *item)
					return nil
				}},
			},
			Done: func(*int) { done.Add(1) },
		}.Run(t.Context(), threads)
		if first < items && fmt.Sprint(err) != fmt.Sprint("item ", first) || first >= items && err != nil {
			t.Fatalf("seed %d: got %v, and item %d is the first to fail", seed, err, first)
		}
		if len(order) != min(first, items) || !slices.IsSorted(order) || done.Load() != given.Load() {
			t.Fatalf("seed %d: %d of %d items were released, and the order was %v", seed, done.Load(), given.Load(), order)
		}
	}
}

func TestPanicInDoneEndsThePipeline(t *testing.T) {
	for _, threads := range []int{1, 4} {
		err := flow.Pipeline[int]{
			Next:   func(*int) error { return nil },
			Stages: []flow.Stage[int]{{Ordered: true, Do: func(*int) error { return nil }}},
			Done:   func(*int) { panic("bug") },
		}.Run(t.Context(), threads)
		if fault.From(err).Class != fault.Internal {
			t.Errorf("%d threads: got %v", threads, err)
		}
	}
}

func TestPanicBecomesAnError(t *testing.T) {
	err := flow.Each(t.Context(), 4, 10, func(i int) error {
		if i == 3 {
			panic("bug")
		}
		return nil
	})
	if bug := fault.From(err); bug.Class != fault.Internal || !strings.Contains(bug.Stack, "TestPanicBecomesAnError") {
		t.Fatalf("got %v", err)
	}
}
