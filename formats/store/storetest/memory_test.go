package storetest_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/factkey/factkey/formats/store"
	"github.com/factkey/factkey/formats/store/storetest"
)

func TestMemoryConforms(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return storetest.NewMemory() })
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// halfSynced returns a store with one change of each kind synced, and one not.
func halfSynced(t *testing.T) *storetest.Memory {
	m, ctx := storetest.NewMemory(), t.Context()
	for _, name := range []string{"a/moved", "a/moving", "b/removed", "c/removing"} {
		must(t, m.Put(ctx, name, []byte("x")))
	}
	writer, err := m.Create(ctx, "a/closed")
	must(t, err)
	_, err = writer.Write([]byte("abcd"))
	must(t, err, writer.Close(), m.Sync(ctx, "a", "b", "c"),
		m.Move(ctx, "a/moved", "b/moved"), m.Move(ctx, "a/moving", "c/moving"),
		m.Remove(ctx, "b/removed"), m.Remove(ctx, "c/removing"), m.Put(ctx, "b/sub/new", nil), m.Sync(ctx, "a", "b"))
	return m
}

func TestRebootForgetsWhatWasNotSynced(t *testing.T) {
	m := halfSynced(t)
	m.Restart()
	if got := fmt.Sprintf("%s", m.Snapshot()); got != "map[a/closed:abcd b/moved:x b/sub/new: c/moving:x]" {
		t.Errorf("after Restart: %s", got)
	}
	m.Reboot()
	if got := fmt.Sprintf("%s", m.Snapshot()); got != "map[a/closed: a/moving:x b/moved:x c/removing:x]" {
		t.Errorf("after Reboot: %s", got)
	}
}

func TestSeededRebootsVaryWithinThePromises(t *testing.T) {
	outcomes := map[string]bool{}
	for seed := range uint64(200) {
		m, twin := halfSynced(t), halfSynced(t)
		m.RebootSeeded(seed)
		twin.RebootSeeded(seed)
		files := m.Snapshot()
		if files["b/moved"] == nil || files["b/removed"] != nil || files["a/moving"] == nil && files["c/moving"] == nil ||
			fmt.Sprint(files) != fmt.Sprint(twin.Snapshot()) {
			t.Fatalf("seed %d left %s", seed, files)
		}
		outcomes[fmt.Sprint(files)] = true
	}
	if len(outcomes) < 20 {
		t.Errorf("only %d outcomes", len(outcomes))
	}
}

func TestInjectedFailures(t *testing.T) {
	m, ctx := storetest.NewMemory(), t.Context()
	staleUnlock, err := m.Lock(ctx, "lock")
	must(t, err)
	m.FailAt(2)
	m.CutPowerAt(4)
	for i, fails := range []bool{false, true, false, true, true} {
		if err := m.Put(ctx, fmt.Sprint(i), nil); errors.Is(err, storetest.ErrInjected) != fails {
			t.Errorf("call %d gave %v", i+1, err)
		}
	}
	if m.Calls() != 6 || len(m.Snapshot()) != 2 {
		t.Errorf("%d calls left %s", m.Calls(), m.Snapshot())
	}
	m.Reboot()
	_, err = m.Lock(ctx, "lock")
	must(t, err)
	staleUnlock()
	if _, err := m.Lock(ctx, "lock"); !errors.Is(err, store.ErrLocked) {
		t.Errorf("a held lock gave %v", err)
	}
}
