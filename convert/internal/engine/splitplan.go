package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/factkey/factkey/convert/internal/dimension"
	"github.com/factkey/factkey/convert/internal/load"
	"github.com/factkey/factkey/convert/internal/plan"
	"github.com/factkey/factkey/convert/internal/sealed"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/internal/workspace"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

const planName = "plan.json"

// taskPlan fixes everything that the steps of a split batch must agree on.
type taskPlan struct {
	ID   string    `json:"id"` // a digest of the rest
	Time time.Time `json:"time"`
	// Fingerprint covers the version of factkey, the job and the extracts.
	Fingerprint string      `json:"fingerprint"`
	Batch       *plan.Batch `json:"batch"`
	Tasks       []load.Task `json:"tasks"`
	Accept      []string    `json:"accept"`
}

func (p *taskPlan) scanName(task int) string { return fmt.Sprintf("%s-scan-%d.json", p.ID, task) }

func (p *taskPlan) keysName() string { return p.ID + "-keys.json" }

// Planned describes a batch that was split.
type Planned struct {
	Batch, Tasks, Files int
	Notices             []string
}

// SplitOptions are those of package convert.
type SplitOptions struct {
	Tasks      int
	ReadAll    bool
	PieceBytes int64
}

// defaultPieceBytes keeps a piece worth the dimensions that its task must load, and the search for its bounds.
const defaultPieceBytes = 512 << 20

// PlanTasks stores the plan of a batch.
func PlanTasks(ctx context.Context, j *job.Job, o Options, split SplitOptions) (planned Planned, err error) {
	if split.PieceBytes < 0 {
		return planned, fault.New(fault.Usage, "the size of a piece is %d", split.PieceBytes).Fix("give 1 or more bytes")
	}
	if split.Tasks < 1 || o.DryRun {
		return planned, fault.New(fault.Usage, "a split batch needs at least one task, and cannot be a dry run")
	}
	shortcuts := plan.AllShortcuts &^ plan.AssumeNoUnits // footers cost little beside a task that fails
	if split.ReadAll {
		shortcuts = 0
	}
	s, err := batchCommand(ctx, j, o, func(c *command) error {
		stored, err := c.planTasks(ctx, split, shortcuts)
		if err != nil {
			return err
		}
		planned = Planned{Batch: c.work.Batch, Tasks: len(stored.Tasks)}
		for _, f := range stored.Batch.Facts {
			planned.Files += len(f.Inputs)
		}
		return cmp.Or(txlog.PutNote(ctx, c.work, planName, stored), c.saveHashes(ctx))
	})
	planned.Notices = s.Notices
	return planned, err
}

func (c *command) planTasks(ctx context.Context, split SplitOptions, shortcuts plan.Shortcuts) (*taskPlan, error) {
	w := c.workspace
	chosen, err := plan.Chosen(w.Job, c.options.Facts)
	if err != nil {
		return nil, err
	}
	for _, fact := range chosen {
		if len(fact.Unique) > 0 {
			return nil, w.Job.Errorf("facts."+fact.Name+".unique", "a batch with `unique` cannot be split: each row must be compared with all before it").
				Fix("use `factkey run`, or remove `unique` for the backfill")
		}
	}
	p, err := c.selectInputs(ctx, shortcuts)
	if err != nil {
		return nil, err
	}
	dimensions, err := c.loadDimensions(ctx, dimension.Options{Refresh: p.RefreshesAll()})
	if err != nil {
		return nil, err
	}
	defer dimensions.Close()
	err = p.ChooseColumns(ctx, w, dimensions, func(f *plan.Fact) plan.Shortcuts {
		if f.Settings.BadRows == job.Reject {
			return 0 // its bad values are expected, and would each fail a task
		}
		return shortcuts
	})
	if err != nil {
		return nil, err
	}
	var total int64
	for _, f := range p.Facts {
		if err := cmp.Or(f.Fault, refuseChainedInference(w.Job, f)); err != nil {
			return nil, err
		}
		for _, input := range f.Inputs {
			total += input.Size
		}
	}
	piecesOf := func(size int64) int {
		shares := math.Round(float64(size) / float64(total+1) * float64(split.Tasks))
		return int(min(int64(shares), size/cmp.Or(split.PieceBytes, defaultPieceBytes)))
	}
	if err := load.New(w, p, dimensions, c.work, load.Options{}).Divide(ctx, piecesOf); err != nil {
		return nil, err
	}
	stored := &taskPlan{Time: w.Time, Fingerprint: planFingerprint(w, dimensions), Batch: p, Tasks: divide(sizesOf(p), split.Tasks), Accept: c.options.Accept}
	data, err := json.Marshal(stored)
	stored.ID = sealed.Digest(data)[:16]
	return stored, err
}

func refuseChainedInference(j *job.Job, f *plan.Fact) error {
	i := f.Keying.InfersFromInferred()
	if i < 0 {
		return nil
	}
	return j.Errorf(f.Path("lookups."+strconv.Itoa(i)+".on_missing"),
		"a batch cannot be split while this lookup has `on_missing: infer` and reads a key that an earlier one infers").Fix("use `factkey run`, or choose another policy")
}

func planFingerprint(w *workspace.Workspace, dimensions *dimension.Set) string {
	fingerprint := txlog.Chain(w.Version, txlog.JobDigest(w.Job))
	for i := range w.Job.Facts {
		fingerprint = txlog.Chain(fingerprint, txlog.ExtractsDigest(&w.Job.Facts[i], dimensions.InputsOf))
	}
	return fingerprint
}

// sizesOf returns the size of each input, or of each of its pieces.
func sizesOf(p *plan.Batch) (sizes []int64) {
	for _, f := range p.Facts {
		for _, input := range f.Inputs {
			for range input.Pieces() {
				sizes = append(sizes, input.Size/int64(input.Pieces()))
			}
		}
	}
	return sizes
}

// divide makes at most n tasks of about equal size from a run of files and pieces.
func divide(sizes []int64, n int) (tasks []load.Task) {
	var total, done float64
	for _, size := range sizes {
		total += float64(size + 1)
	}
	from := 0
	for i, size := range sizes {
		done += float64(size + 1)
		if i == len(sizes)-1 || len(tasks) < n-1 && done+float64(sizes[i+1])/2 >= total*float64(len(tasks)+1)/float64(n) {
			tasks = append(tasks, load.Task{From: from, To: i + 1})
			from = i + 1
		}
	}
	return slices.Clip(tasks)
}
