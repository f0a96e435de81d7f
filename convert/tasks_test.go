package convert_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/summary"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store/storetest"
)

// taskStep is convert.ScanTask or convert.ConvertTask.
type taskStep func(context.Context, *job.Job, convert.Options, int) error

func planOf(split convert.SplitOptions) command {
	return func(ctx context.Context, j *job.Job, o convert.Options) (*convert.Summary, error) {
		_, err := convert.PlanTasks(ctx, j, o, split)
		return nil, err
	}
}

func taskOf(step taskStep, task int) command {
	return func(ctx context.Context, j *job.Job, o convert.Options) (*convert.Summary, error) {
		return nil, step(ctx, j, o, task)
	}
}

func issueKeys(ctx context.Context, j *job.Job, o convert.Options) (*convert.Summary, error) {
	return nil, convert.IssueKeys(ctx, j, o)
}

// stepsAfterPlan returns the rest of a batch of two tasks, in order.
func stepsAfterPlan() []command {
	var scans, converts []command
	for task := range 2 {
		scans, converts = append(scans, taskOf(convert.ScanTask, task)), append(converts, taskOf(convert.ConvertTask, task))
	}
	return slices.Concat(scans, []command{issueKeys}, converts, []command{convert.CommitTasks})
}

func (p *project) doAll(steps ...command) {
	p.t.Helper()
	for _, step := range steps {
		p.do(step)
	}
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

// scheduled makes a batch as a careless scheduler would: its tasks run at once, shuffled, and some of them twice.
// It starts again when it is told to.
func scheduled(random *rand.Rand, split convert.SplitOptions) command {
	return func(ctx context.Context, j *job.Job, planning convert.Options) (*convert.Summary, error) {
		plan, err := convert.PlanTasks(ctx, j, planning, split)
		// The plan alone decides the batch time, and whether this is a full refresh.
		o := convert.Options{Store: planning.Store, Output: planning.Output, Threads: 1 + random.IntN(3)}
		all := func(step taskStep) error {
			tasks := slices.Concat(random.Perm(plan.Tasks), random.Perm(plan.Tasks)[:random.IntN(plan.Tasks+1)])
			failures := make([]error, len(tasks))
			var running sync.WaitGroup
			for i, task := range tasks {
				running.Go(func() { failures[i] = step(ctx, j, o, task) })
			}
			running.Wait()
			return errors.Join(failures...)
		}
		issue := func() error { return convert.IssueKeys(ctx, j, o) }
		for _, stage := range []func() error{func() error { return all(convert.ScanTask) }, issue, func() error { return all(convert.ConvertTask) }, issue} {
			if err == nil {
				err = stage()
			}
		}
		if err != nil && !split.ReadAll && strings.Contains(err.Error(), "--read-all") {
			split.ReadAll = true
			return scheduled(random, split)(ctx, j, planning)
		} else if err != nil {
			return nil, err
		}
		return convert.CommitTasks(ctx, j, o)
	}
}

// splitsAsItRuns makes the next batch in tasks, and on one machine in another output, and compares the two.
func (p *project) splitsAsItRuns(whole *project, split command) {
	p.t.Helper()
	want, err := convert.Run(p.t.Context(), p.job, convert.Options{Store: whole.options.Store, Time: p.options.Time, FullRefresh: p.options.FullRefresh})
	p.must(err)
	got := p.do(split)
	p.holds(whole.published(), fmt.Sprint("after batch ", want.Batch))
	sameCounts := func(a, b *summary.Fact) bool {
		return a.Counts == b.Counts && a.Files == b.Files && a.Reused == b.Reused
	}
	if got.Status != want.Status || got.Batch != want.Batch || got.Exceptions != want.Exceptions ||
		!maps.Equal(got.Inferred, want.Inferred) || !maps.Equal(got.Files, want.Files) || !maps.EqualFunc(got.Facts, want.Facts, sameCounts) {
		p.t.Fatalf("the summary is %+v, want %+v", got, want)
	}
	for name := range p.files() {
		// What a repeated task staged the first time waits for a batch that commits.
		if strings.HasPrefix(name, "_factkey/work/") && !strings.HasSuffix(name, ".staged") {
			p.t.Fatalf("the batch leaves %s behind", name)
		}
	}
}

// inventSplittable invents jobs until one has no setting that needs a single machine.
func (w *world) inventSplittable() {
	infersFromKey := func(l job.Lookup) bool { return l.Dimension == "area" && l.OnMissing == job.Infer }
	for w.invent(); slices.ContainsFunc(w.job.Facts, func(f job.Fact) bool {
		return len(f.Unique) > 0 || slices.ContainsFunc(f.Lookups, infersFromKey)
	}); {
		w.invent()
	}
}

func TestRandomJobsInTasks(t *testing.T) {
	eachSeed(t, 20, func(w *world) {
		w.inventSplittable()
		if w.IntN(6) == 0 {
			w.project = w.onDisk()
		}
		whole := w.on(storetest.NewMemory())
		for night := range 4 {
			for _, fact := range w.job.Facts {
				for range w.IntN(3) + max(0, 1-night) {
					w.addFile(fact.Name, w.IntN(25))
				}
			}
			for _, name := range slices.Sorted(maps.Keys(w.inputs)) {
				if strings.HasSuffix(name, ".csv") && w.IntN(5) == 0 {
					w.addFacts(w.inputs[name], 1+w.IntN(5))
				}
			}
			// Members arrive under keys that factkey cannot have issued.
			for _, name := range []string{"item", "shop", "rate"} {
				d := w.oracle.dimensions[name]
				member := w.randomMember(d)
				if name == "item" {
					member["item_key"] = fmt.Sprint(1000 * (night + 1))
				}
				w.addMember(d, member)
				w.export(d)
			}
			w.options.Time, w.options.FullRefresh = w.options.Time.Add(24*time.Hour), w.IntN(5) == 0
			w.splitsAsItRuns(whole, scheduled(w.Rand, convert.SplitOptions{Tasks: 1 + w.IntN(5)}))
		}
	})
}

func TestEveryFaultPointOfEveryStep(t *testing.T) {
	p := newShop(t, "    changed_files: replace\n    partition_by: segment\n")
	// The rows that a2.csv leaves in held/ stay there when they are retried.
	p.write("drops/a2.csv", salesHeader+"20,bob,washer,1.00\n")
	p.nextNight()
	p.write("drops/b.csv", salesHeader+"7,gus,nut,7.12\n")
	whole, _ := p.fork()
	whole.do(convert.Run)

	steps := append([]command{planOf(convert.SplitOptions{Tasks: 2})}, stepsAfterPlan()...)
	for at, step := range steps {
		counted, memory := p.fork()
		start := memory.Calls()
		counted.do(step)
		for n := range memory.Calls() - start {
			trial, memory := p.fork()
			// From that call on nothing reaches the store, as when a process is killed.
			memory.CutPowerAt(n + 1)
			when := fmt.Sprintf("step %d killed at call %d", at, n+1)
			if _, err := trial.try(step); err != nil && fault.From(err).Class != convert.IOError {
				t.Fatalf("%s: the error is not one to retry: %v", when, err)
			}
			memory.Restart()
			if !trial.isCommitted(2) {
				trial.holds(p.published(), when)
			}
			for _, next := range steps[at:] {
				if _, err := trial.try(next); err != nil {
					t.Fatalf("%s, then retried: %v", when, err)
				}
			}
			trial.holds(whole.published(), when+", then retried")
		}
		p.do(step)
	}
	p.verifies()
}

func TestSettingsThatCannotBeSplit(t *testing.T) {
	plan := planOf(convert.SplitOptions{Tasks: 2})
	newShop(t, "    unique: id\n").refuses(plan, convert.UsageError, "`unique` cannot be split")

	p := newShop(t, "")
	p.write("account.csv", "account_key,customer_key\n1,1\n")
	p.setJob(strings.Replace(shopJob, "facts:", "  account: {source: account.csv, natural_key: customer_key, surrogate_key: account_key}\nfacts:", 1) +
		"      - {dimension: account}\n")
	p.refuses(plan, convert.UsageError, "`on_missing: infer`")
	p.setJob(strings.Replace(p.read("job.yaml"), "{dimension: account}", "{dimension: account, on_missing: unknown}", 1))
	p.splitsAsItRuns(p.on(storetest.NewMemory()), scheduled(seeded(), convert.SplitOptions{Tasks: 2}))
}

func TestStepsOutOfOrder(t *testing.T) {
	p := newShop(t, "")
	p.refuses(planOf(convert.SplitOptions{Tasks: -1}), convert.UsageError, "at least one task")
	for _, step := range []command{taskOf(convert.ScanTask, 0), issueKeys, taskOf(convert.ConvertTask, 0)} {
		p.refuses(step, convert.UsageError, "run `split plan` first")
	}
	p.doAll(planOf(convert.SplitOptions{Tasks: 9}), taskOf(convert.ScanTask, 0))
	p.refuses(taskOf(convert.ScanTask, 2), convert.UsageError, "no task 2: the plan has 2")
	p.refuses(taskOf(convert.ScanTask, -1), convert.UsageError, "no task -1")
	p.refuses(issueKeys, convert.IOError, "task 1 has not been scanned")
	p.refuses(taskOf(convert.ConvertTask, 0), convert.IOError, "run `split issue` first")
	p.refuses(convert.CommitTasks, convert.IOError, "run `split issue` first")
	p.doAll(taskOf(convert.ScanTask, 1), issueKeys, taskOf(convert.ConvertTask, 1))
	p.refuses(convert.CommitTasks, convert.IOError, "drops/a.csv")
	p.doAll(taskOf(convert.ConvertTask, 0), convert.CommitTasks)
	p.hasColumn("facts/sales", "customer_key", "1 -1000 -1 -1001 2")

	if again := p.do(convert.CommitTasks); again.Status != convert.StatusNothingNew || again.Batch != 1 {
		t.Errorf("a repeated commit gives %+v", again)
	}
	p.refuses(taskOf(convert.ConvertTask, 0), convert.UsageError, "batch 2 has no plan")
}

func TestChangesAfterThePlan(t *testing.T) {
	for name, change := range map[string]func(*project){
		"the job":    func(p *project) { p.setJob(shopJob + "    drop: amount\n") },
		"an extract": func(p *project) { p.extend("customer.csv", "3,cy,trade\n") },
		"drops/b":    func(p *project) { p.extend("drops/b.csv", "9,flo,nut,9.00\n") },
	} {
		steps := stepsAfterPlan()
		for at, step := range steps {
			p := newShop(t, "")
			p.do(planOf(convert.SplitOptions{Tasks: 2}))
			p.doAll(steps[:at]...)
			change(p)
			p.refuses(step, convert.DataError, name)
			p.refuses(step, convert.DataError, "start again from `split plan`")
			p.splitsAsItRuns(p.on(storetest.NewMemory()), scheduled(seeded(), convert.SplitOptions{Tasks: 2}))
		}
	}
}

func TestFileThatArrivesAfterThePlanWaits(t *testing.T) {
	p := newShop(t, "")
	p.do(planOf(convert.SplitOptions{Tasks: 2}))
	p.write("drops/a1.csv", salesHeader+"9,flo,nut,9.00\n")
	p.doAll(stepsAfterPlan()...)
	p.hasColumn("facts/sales", "id", "1 2 4 7 8")
	p.do(convert.Run)
	p.hasColumn("facts/sales", "id", "1 2 4 7 8 9")
}

func TestRunTakesOverFromUnfinishedTasks(t *testing.T) {
	steps := stepsAfterPlan()
	for at := range steps {
		p := newShop(t, "")
		whole := p.on(storetest.NewMemory())
		whole.do(convert.Run)
		p.do(planOf(convert.SplitOptions{Tasks: 2}))
		p.doAll(steps[:at]...)
		p.doAll(convert.Run, convert.CommitTasks)
		p.holds(whole.published(), fmt.Sprint("after ", at, " steps"))
	}
}

func TestTooManyMissesFailBeforeConversion(t *testing.T) {
	p := newShop(t, "      - {dimension: customer, as: payer_key, max_missing: 2}\n")
	p.doAll(planOf(convert.SplitOptions{Tasks: 2}), taskOf(convert.ScanTask, 0), taskOf(convert.ScanTask, 1))
	p.refuses(issueKeys, convert.DataError, "max_missing")
}

func TestValueThatBeliesThePlannedTypes(t *testing.T) {
	p := newShop(t, "")
	p.write("drops/b.csv", salesHeader+strings.Repeat("7,bob,nut,7.00\n", 400_000)+"x8,bob,nut,8.00\n"+strings.Repeat("9,bob,nut,9.00\n", 100_000))
	p.do(planOf(convert.SplitOptions{Tasks: 1}))
	p.refuses(taskOf(convert.ScanTask, 0), convert.DataError, "--read-all")
	p.splitsAsItRuns(p.on(storetest.NewMemory()), scheduled(seeded(), convert.SplitOptions{Tasks: 2, ReadAll: true}))
}
