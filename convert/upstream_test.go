package convert_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats/fault"
)

// chain is two jobs, of which the second reads the plain output of the first.
type chain struct {
	*rand.Rand
	first, second *project
	drops         []string
	rows, members int
	batch         int // the first job's latest
	// mayStop says that the first job has taken rows back since the second last ran.
	mayStop bool
}

func newChain(t *testing.T, seed int) *chain {
	c := &chain{Rand: rand.New(rand.NewPCG(uint64(seed), 2)), first: newProject(t).on(nil)}
	c.first.options.Output = c.first.path("first")
	c.second = c.first.onDisk()
	c.first.write("shop.csv", "shop,shop_key\nS0,100\n")
	c.first.setJob(fmt.Sprintf(`
keep_days: %d
dimensions:
  shop: {source: shop.csv, natural_key: shop, surrogate_key: shop_key}
facts:
  sales: {source: drops, changed_files: replace, partition_by: %s, lookups: [{dimension: shop, on_missing: %s}]}
`, []int{0, 3, 99}[c.IntN(3)], []string{"[]", "[]", "region", "shop_key"}[c.IntN(4)], []string{"infer", "unknown", "hold"}[c.IntN(3)]))
	c.second.setJob(fmt.Sprintf("facts:\n  sales: {source: first/facts/sales, changed_files: %s, repeated_files: %s}\n",
		[]string{"fail", "replace"}[seed%2], []string{"fail", "skip"}[c.IntN(2)]))
	return c
}

func (c *chain) writeDrop(name string) {
	text := "id,region,shop\n"
	for i := range 1 + c.IntN(4) {
		c.rows++
		text += fmt.Sprintf("%d,r%d,S%d\n", c.rows, c.IntN(2), i*c.IntN(c.members+3))
	}
	c.first.write(name, text)
}

func (c *chain) addDrop() {
	c.drops = append(c.drops, fmt.Sprintf("drops/%04d.csv", c.rows))
	c.writeDrop(c.drops[len(c.drops)-1])
}

func withdrawing(names ...string) command {
	return func(ctx context.Context, j *job.Job, o convert.Options) (*convert.Summary, error) {
		return convert.Withdraw(ctx, j, o, convert.Withdrawal{Files: names})
	}
}

// changeFirst makes one batch of the first job.
func (c *chain) changeFirst() {
	do, drop := command(convert.Run), c.drops[c.IntN(len(c.drops))]
	choice := c.IntN(12)
	switch choice {
	case 0, 1, 2:
		c.addDrop()
	case 3, 4, 5:
		do = convert.Compact
	case 6, 7:
		c.members++
		c.first.extend("shop.csv", fmt.Sprintf("S%d,%d\n", c.members, 100+c.members))
		do = convert.Rekey
	case 8:
		c.writeDrop(drop)
	case 9:
		do = withdrawing(drop)
	case 10:
		do = restoreTo(max(1, c.batch-1-c.IntN(3)))
	case 11:
		do = fullRefresh
	}
	c.first.passDays(1)
	c.mayStop = c.mayStop || choice >= 8
	done, err := c.first.try(do)
	c.first.t.Log("first:", choice, err)
	if err == nil {
		c.batch = done.Batch
		c.mayStop = c.mayStop || done.Fact("sales").Withdrawn > 0 // after a restore, a run replaces files again
	} else if choice != 9 && choice != 10 { // a restore may have forgotten that drop, or need expired files
		c.first.t.Fatal(err)
	}
}

var withdrawAdvice = regexp.MustCompile("`factkey withdraw JOB ([^`]*)`")

// runSecond takes the remedy if the run stops, and expects the rows of the first job.
func (c *chain) runSecond(do command) {
	p := c.second
	p.passDays(1)
	_, err := p.try(do)
	p.t.Log("second:", err)
	if err != nil {
		advice := withdrawAdvice.FindStringSubmatch(err.Error())
		if advice == nil || !c.mayStop || p.job.Facts[0].ChangedFiles == job.ChangedReplace {
			p.t.Fatal(err)
		}
		p.doAll(withdrawing(strings.Fields(strings.ReplaceAll(advice[1], "'", ""))...), do)
	}
	c.mayStop = false
	rowsOf := func(p *project) (rows []string) {
		for _, r := range p.table(p.published(), "facts/sales") {
			rows = append(rows, r.get("id")+":"+r.get("shop_key"))
		}
		return slices.Sorted(slices.Values(rows))
	}
	if got, want := rowsOf(p), rowsOf(c.first); !slices.Equal(got, want) {
		p.t.Fatalf("the second job has %v, want %v", got, want)
	}
}

func TestJobFollowsAnothersPlainOutput(t *testing.T) {
	for seed := range 12 * *wide {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			c := newChain(t, seed)
			c.addDrop()
			c.first.do(convert.Run)
			c.runSecond(convert.Run)
			for range 12 {
				for range 1 + c.IntN(3) {
					c.changeFirst()
				}
				c.runSecond([]command{convert.Run, fullRefresh}[c.IntN(8)/7])
			}
			c.second.verifies()
		})
	}
}

func TestMergedFilesWithoutTheirState(t *testing.T) {
	c := newChain(t, 0)
	c.first.setJob("facts:\n  sales: {source: drops}\n")
	c.addDrop()
	c.addDrop()
	c.first.do(convert.Run)
	c.runSecond(convert.Run)
	c.first.do(convert.Compact)
	c.first.must(os.RemoveAll(c.first.path("first/_factkey")))
	c.second.refuses(convert.Run, fault.Data, "merged or rewritten its files")
	c.mayStop = true
	c.runSecond(convert.Run)
}

func TestWithdrawnFileStaysOutOfAMerge(t *testing.T) {
	c := newChain(t, 0)
	c.first.setJob("facts:\n  sales: {source: drops}\n")
	for _, id := range []string{"1", "2"} {
		c.first.write("drops/"+id+".csv", "id\n"+id+"\n")
	}
	c.first.do(convert.Run)
	c.second.doAll(convert.Run, withdrawing("first/facts/sales/00000001-0000001.parquet"))
	c.first.write("drops/3.csv", "id\n3\n")
	c.first.doAll(convert.Run, convert.Compact)
	c.second.do(convert.Run)
	c.second.hasColumn("facts/sales", "id", "2 3")
}

func TestRowsToLoadAgainMustBeThere(t *testing.T) {
	c := newChain(t, 1)
	c.first.setJob("facts:\n  sales: {source: drops}\n")
	c.addDrop()
	c.addDrop()
	c.first.doAll(convert.Run, convert.Compact)
	c.runSecond(convert.Run)
	c.first.do(withdrawing(c.drops[0]))
	rewritten := c.first.path("first/facts/sales/00000001-0000001_00000003.parquet")
	c.first.must(os.Rename(rewritten, c.first.path("archived")))
	c.second.refuses(convert.Run, fault.Data, "rows that must be loaded again")
	c.first.must(os.Rename(c.first.path("archived"), rewritten))
	c.runSecond(convert.Run)
}

func TestUpstreamInABucketWhoseStateIsDenied(t *testing.T) {
	first, server := newLandedShop(t)
	second := newProject(t)
	second.setJob("facts:\n  sales: {source: 's3://lake/star/facts/sales/', changed_files: replace}\n")
	first.do(convert.Run)
	second.do(convert.Run)
	first.do(withdrawing("s3://landing/sales/a b+c.csv"))
	server.Allow("lake/star/facts/")
	second.refuses(convert.Run, fault.Data, "allow this job to read s3://lake/star/_factkey/")
	server.Allow("lake/star/")
	second.do(convert.Run)
	second.hasColumn("facts/sales", "n", "")
}
