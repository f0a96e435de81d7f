package export_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/jobtest"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
)

// project is a job in a folder, with a model of a warehouse that follows it.
type project struct {
	jobtest.Project
	batch int
	rows  [][]string
}

func newProject(t *testing.T, text string) *project { return &project{Project: jobtest.New(t, text)} }

func (p *project) exported(name string) [][]string {
	text, err := os.ReadFile(filepath.Join(p.Job.Dir, "stage", name))
	p.Must(err)
	return p.Records(string(text))
}

func (p *project) export(since, threads int) {
	exported, err := convert.Export(p.Context(), p.Job, convert.Options{Threads: threads}, p.Path("stage"), since)
	p.Must(err)
	p.batch = exported.Batch
}

func sorted(records [][]string) []string {
	lines := make([]string, len(records))
	for i, record := range records {
		lines[i] = strings.Join(record, ",")
	}
	slices.Sort(lines)
	return lines
}

// catchUp loads an export into the model, and compares that with what `sql` finds in the output.
func (p *project) catchUp(since, threads int) {
	p.Helper()
	p.export(since, threads)
	stale := sorted(p.exported("sales.delete.csv"))
	fresh := p.exported("sales.csv")
	p.rows = append(slices.DeleteFunc(p.rows, func(row []string) bool { return slices.Contains(stale, row[0]) }), fresh...)
	if got, want := sorted(p.rows), sorted(p.Query("SELECT load_id, id, code, sku, amount, region, ck, pk FROM sales")); !slices.Equal(got, want) {
		p.Fatalf("from batch %d to %d, the warehouse has\n%v\nand the output\n%v", since, p.batch, got, want)
	}
	var used, sent []string
	for _, row := range fresh {
		if key := row[6]; strings.HasPrefix(key, "-") {
			used = append(used, key)
		}
	}
	for _, row := range p.exported("inferred_c.csv") {
		sent = append(sent, row[0])
	}
	slices.Sort(used)
	slices.Sort(sent)
	if !slices.Equal(sent, slices.Compact(used)) {
		p.Fatalf("the rows use the members %v, and the export has %v", used, sent)
	}
}

const modelJob = `
dimensions:
  c: {source: c.csv, natural_key: code, surrogate_key: ck}
  p: {source: p.csv, natural_key: sku, surrogate_key: pk}
facts:
  sales:
    source: drops
    changed_files: replace
    audit: {load: load_id}
    partition_by: [%s]
    lookups: [{dimension: c, max_missing: 100%%}, {dimension: p, on_missing: hold}]
`

func TestAWarehouseFollowsRandomBatches(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			followRandomBatches(t, rand.New(rand.NewPCG(seed, 0)), []string{"region", "ck"}[seed%2])
		})
	}
}

func followRandomBatches(t *testing.T, random *rand.Rand, partition string) {
	p := newProject(t, fmt.Sprintf(modelJob, partition))
	ctx, o := t.Context(), convert.Options{}
	customers, products, id := "ck,code\n", "pk,sku\n", 0
	drop := func(n int) {
		text := "id,code,sku,amount,region\n"
		for i := range 1 + random.IntN(5) {
			id++
			code := []string{"", fmt.Sprint("C", random.IntN(12))}[min(random.IntN(8), 1)]
			text += fmt.Sprintf("%d,%s,P%d,%d,R%d\n", id, code, min(i, 1)*random.IntN(8), id, random.IntN(2))
		}
		p.Write(fmt.Sprintf("drops/%02d.csv", n), text)
	}
	for night := range 20 {
		if night%2 == 0 {
			customers += fmt.Sprintf("%d,C%d\n", night+1, night/2)
			products += fmt.Sprintf("%d,P%d\n", night+1, night/2)
			p.Write("c.csv", customers)
			p.Write("p.csv", products)
		}
		var err error
		switch step := random.IntN(9); {
		case night < 2 || step < 4:
			drop(random.IntN(night + 1))
			// Every so often the column is widened, which changes how its values are spelled.
			p.Job.Facts[0].Types = []job.ColumnType{{Column: "amount", Type: formats.Type{Kind: formats.Decimal, Precision: 9 + night/8, Scale: night / 8}}}
			_, err = convert.Run(ctx, p.Job, o)
		case step < 6:
			_, err = convert.Rekey(ctx, p.Job, o)
		case step == 6:
			if loads := p.Query("SELECT source_file FROM factkey_loads WHERE status = 'loaded'"); len(loads) > 1 {
				_, err = convert.Withdraw(ctx, p.Job, o, convert.Withdrawal{Files: loads[random.IntN(len(loads))]})
			}
		case step == 7:
			_, err = convert.Restore(ctx, p.Job, o, 1+random.IntN(max(p.batch, 1)))
		default:
			_, err = convert.Run(ctx, p.Job, convert.Options{FullRefresh: true})
		}
		p.Must(err)
		switch random.IntN(5) {
		case 0: // the warehouse misses a night
		case 1:
			p.catchUp(random.IntN(p.batch+1), 1)
		default:
			p.catchUp(p.batch, 3)
		}
	}
}

// In this output, batch 2 retried the held rows of the first load, and batch 3 rewrote its facts in place.
func TestChangesAreFoundInFormat1(t *testing.T) {
	p := newProject(t, `
dimensions:
  customer: {source: customer.csv, natural_key: code, surrogate_key: customer_key}
facts:
  sales: {source: drops, lookups: [{dimension: customer}]}
`)
	p.Must(os.CopyFS(p.Path("out"), os.DirFS("../../testdata/format1")))
	p.export(0, 2)
	var all, first [][]string
	for _, row := range p.exported("sales.csv") {
		all = append(all, row[1:])
		if row[0] == "00000001-0000001" {
			first = append(first, row)
		}
	}
	if want := p.Query("SELECT * FROM sales"); !slices.Equal(sorted(all), sorted(want)) {
		t.Errorf("got %v, want %v", all, want)
	}
	if got, want := sorted(p.exported("sales.delete.csv")), []string{"00000001-0000001", "00000001-0000002", "00000002-0000002"}; !slices.Equal(got, want) {
		t.Errorf("the loads are %v, want %v", got, want)
	}
	p.export(2, 2)
	if got := p.exported("sales.csv"); len(first) != 4 || !slices.Equal(sorted(got), sorted(first)) {
		t.Errorf("since the rekey: got %v, want the four rows of %v", got, first)
	}
}
