package load_test

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/jobtest"
	"github.com/factkey/factkey/convert/verify"
)

const uniqueJob = `output: out
dimensions:
  shop: {source: shop.csv, natural_key: code, surrogate_key: shop_key}
facts:
  sales:
    source: drops/*.csv
    unique: id
    changed_files: replace
    repeated_files: load
    types: {id: int64, amount: int64}
    audit: {file: file}
    lookups: [{dimension: shop}]
`

type project struct{ jobtest.Project }

func newProject(t *testing.T) *project {
	p := &project{jobtest.New(t, uniqueJob)}
	p.Write("shop.csv", "shop_key,code\n1,A\n")
	return p
}

type sale struct{ id, amount int }

func (p *project) load(name string, sales []sale) {
	p.Helper()
	text := &strings.Builder{}
	text.WriteString("id,code,amount\n")
	for _, s := range sales {
		fmt.Fprintf(text, "%d,A,%d\n", s.id, s.amount)
	}
	p.Write(name, text.String())
	_, err := convert.Run(p.Context(), p.Job, convert.Options{})
	p.Must(err)
}

func (p *project) withdraw(name string) {
	p.Helper()
	p.Must(os.Remove(p.Path(name)))
	_, err := convert.Withdraw(p.Context(), p.Job, convert.Options{}, convert.Withdrawal{Files: []string{name}})
	p.Must(err)
}

func (p *project) lines(statement string) (lines []string) {
	for _, row := range p.Query(statement) {
		lines = append(lines, strings.Join(row, ","))
	}
	return lines
}

// model keeps every row of every file. The holder of an id keeps it until it leaves.
type model struct {
	order   []string
	files   map[string][]sale
	holders map[int]string
}

func (m *model) remove(name string) {
	m.order = slices.DeleteFunc(m.order, func(other string) bool { return other == name })
	maps.DeleteFunc(m.holders, func(_ int, holder string) bool { return strings.HasSuffix(holder, name) })
	delete(m.files, name)
}

func (m *model) offer(names ...string) {
	for _, name := range names {
		for _, s := range m.files[name] {
			if m.holders[s.id] == "" {
				m.holders[s.id] = fmt.Sprintf("%d,%d,%s", s.id, s.amount, name)
			}
		}
	}
}

func TestSkippedRowsAgainstAModel(t *testing.T) {
	for seed := range uint64(4) {
		random, p := rand.New(rand.NewPCG(seed, 1)), newProject(t)
		m := &model{files: map[string][]sale{}, holders: map[int]string{}}
		for step := range 20 {
			name := fmt.Sprintf("drops/%d.csv", random.IntN(5))
			wasLoaded := m.files[name] != nil
			m.remove(name)
			if wasLoaded && random.IntN(2) == 0 {
				p.withdraw(name)
			} else {
				sales := []sale{{100 + step, 0}}
				for range 12 {
					sales = append(sales, sale{random.IntN(10), random.IntN(2)})
				}
				p.load(name, sales)
				m.files[name], m.order = sales, append(m.order, name)
				m.offer(name)
			}
			m.offer(m.order...)
			got, want := slices.Sorted(slices.Values(p.lines("select id, amount, file from sales"))), slices.Sorted(maps.Values(m.holders))
			if !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: the facts are\n%v, want\n%v", seed, step, got, want)
			}
		}
		report, err := verify.Run(t.Context(), p.Job, p.Open().Output, verify.Options{})
		p.Must(err)
		p.Must(report.Err())
	}
}

func TestRowsThatAreResentEveryNightAreStoredOnce(t *testing.T) {
	p := newProject(t)
	var sales []sale
	for id := range 300_000 { // several splits
		sales = append(sales, sale{id, id * 7 % 1000})
	}
	var sizes []int64
	for night := range 4 {
		p.load(fmt.Sprintf("drops/%d.csv", night), sales)
		var size int64
		p.Must(filepath.WalkDir(p.Path("out/_factkey"), func(_ string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			info, err := entry.Info()
			size += info.Size()
			return err
		}))
		sizes = append(sizes, size)
	}
	if growth := sizes[3] - sizes[1]; growth > 40_000 {
		t.Errorf("two more nights of the same rows add %d bytes to the state: %v", growth, sizes)
	}
	p.withdraw("drops/1.csv")
	p.withdraw("drops/0.csv")
	got := p.lines("select count(*), sum(amount), min(file), max(file) from sales where amount = id * 7 % 1000")
	if want := "300000,149850000,drops/2.csv,drops/2.csv"; got[0] != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
