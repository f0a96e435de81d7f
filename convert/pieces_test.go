package convert_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/store/storetest"
)

// backfill makes random inputs, with all that makes a file hard to cut.
type backfill struct {
	*project
	*rand.Rand
	// whole is the same job, loaded by `run`.
	whole               *project
	hasTrailer, hasTop  bool
	hasBadRows, hasFile bool
	ids                 int
}

func (b *backfill) one(choices ...string) string { return choices[b.IntN(len(choices))] }

func newBackfill(t *testing.T, seed int) *backfill {
	b := &backfill{project: newProject(t), Rand: rand.New(rand.NewPCG(uint64(seed), 3))}
	b.hasTrailer, b.hasTop, b.hasBadRows = b.IntN(4) == 0, b.IntN(4) == 0, b.IntN(2) == 0
	b.hasFile = !b.hasTrailer && b.IntN(4) == 0
	control := ""
	if b.hasTrailer {
		control = `control: {pattern: 'END "(?P<rows>\d+)'}`
	} else if b.hasFile {
		control = `control: {file: '../totals/{stem}.ctl', pattern: '(?P<rows>\d+)'}`
	}
	b.write("shop.csv", "shop,shop_key\nS0,100\nS1,101\n")
	b.setJob(fmt.Sprintf(`
dimensions:
  shop: {source: shop.csv, natural_key: shop, surrogate_key: shop_key}
facts:
  sales:
    source: drops
    changed_files: replace
    types: {id: int64, amount: int64, note: string}
    audit: {record: record_number}
    csv: {skip: %d, trailer: %d, quote: '"'}
    lookups: [{dimension: shop, on_missing: %s}]
    %s
    %s
    %s
`, formats.Bit(b.hasTop), 2*formats.Bit(b.hasTrailer), b.one("infer", "infer", "hold", "unknown", "reject"), control,
		b.one("", "bad_rows: reject", "bad_rows: reject", "bad_rows: reject\n    max_bad_rows: 2"), b.one("", "", "", "partition_by: shop_key", "drop: [amount]")))
	b.whole = b.on(storetest.NewMemory())
	return b
}

// csvText returns a file, and the number of its records.
func (b *backfill) csvText() (string, int) {
	lines, notes := []string{"id,shop,note,amount"}, []string{"plain", ""}
	if b.IntN(4) > 0 {
		notes = append(notes, `""`, `"a,b"`, "\"two\nlines\"", "\"\r\n\"", `5" nail`, "\"say \"\"hi\"\"\n\"\"\"", "\",\n,\"", "\"x\n1,S0,y,2\nz\n\"", `"Zoë"`)
	}
	rows := 20 + b.IntN(300)
	for range rows {
		b.ids++
		line := fmt.Sprintf("%d,S%d,%s,%d", b.ids, b.IntN(6), b.one(notes...), b.IntN(100))
		if b.hasBadRows && b.IntN(80) == 0 {
			line = b.one(line+"x", line+",more", "Subtotal,,,55")
		}
		lines = append(lines, line)
		if b.IntN(60) == 0 {
			lines = append(lines, b.one("", ",,,", lines[0]))
		}
	}
	switch b.IntN(12) {
	case 0:
		lines, rows = append(lines, "Total,,,999"), rows+1
	case 1:
		lines = append(lines, fmt.Sprintf("(%d rows affected)", rows-50*b.IntN(4)/3))
	case 2:
		lines[1+b.IntN(len(lines)-1)] += "\xff"
	}
	if b.hasTop {
		lines = slices.Insert(lines, 0, `a "title`)
	}
	if b.hasTrailer {
		lines = append(lines, `"closing`, fmt.Sprintf(`END "%d`, rows+b.IntN(8)/7))
	}
	end := b.one("\n", "\r\n", "\r")
	return b.one("", "\ufeff") + strings.Join(lines, end) + b.one("", end, end+end), rows
}

func (b *backfill) parquetBytes() (string, int) {
	rows := make([]row, 1+b.IntN(150))
	for i := range rows {
		b.ids++
		rows[i] = row{"id": fmt.Sprint(b.ids), "shop": fmt.Sprint("S", b.IntN(6)), "amount": "7"}
		if b.hasBadRows && b.IntN(60) == 0 {
			rows[i]["amount"] = "x"
		}
	}
	return b.asParquet(fieldsOf("id int64, shop string, note string, amount string"), rows), len(rows)
}

func (b *backfill) writeDrop(stem string) (name string) {
	name, generate := "drops/"+stem+".csv", b.csvText
	if !b.hasTrailer && b.IntN(4) == 0 {
		name, generate = "drops/"+stem+".parquet", b.parquetBytes
	}
	text, rows := generate()
	b.write(name, text)
	b.write("totals/"+stem+".ctl", fmt.Sprint(rows+b.IntN(12)/11))
	return name
}

// both makes a batch in each output, and expects the same outcome. It reports whether that was a success.
func (b *backfill) both(whole, divided command) bool {
	b.t.Helper()
	want, wantErr := b.whole.try(whole)
	got, err := b.try(divided)
	if wantErr != nil || err != nil {
		// Tasks run at once, so one that has a whole file can fail before an earlier file's fault shows.
		if wantErr == nil || err == nil || fault.From(err).File == fault.From(wantErr).File && fault.From(err).Error() != wantErr.Error() {
			b.t.Fatalf("got %v\nwant %v", err, wantErr)
		}
		b.t.Log("both fail:", err)
		return false
	}
	if !reflect.DeepEqual(got.Facts, want.Facts) || got.Exceptions != want.Exceptions || !maps.Equal(got.Inferred, want.Inferred) {
		b.t.Fatalf("the summary has %+v, want %+v", got.Facts["sales"], want.Facts["sales"])
	}
	gotRows, wantRows := b.rowsByFolder(), b.whole.rowsByFolder()
	for _, folder := range slices.Concat(slices.Sorted(maps.Keys(gotRows)), slices.Sorted(maps.Keys(wantRows))) {
		if !reflect.DeepEqual(gotRows[folder], wantRows[folder]) {
			b.t.Fatalf("%s has\n%v\nwant\n%v", folder, gotRows[folder], wantRows[folder])
		}
	}
	gotOutput, err := convert.Open(b.t.Context(), b.job, b.options)
	b.must(err)
	wantOutput, err := convert.Open(b.t.Context(), b.job, b.whole.options)
	b.must(err)
	for id, want := range wantOutput.Output.State.Loads {
		if got := gotOutput.Output.State.Loads[id]; !reflect.DeepEqual(got, want) {
			b.t.Fatalf("the load is %+v, want %+v", got, want)
		}
	}
	b.verifies()
	return true
}

func (p *project) rowsByFolder() map[string][]row {
	all, rows := p.published(), map[string][]row{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		rows[path.Dir(name)] = append(rows[path.Dir(name)], p.rowsOf(name, all[name])...)
	}
	return rows
}

func (b *backfill) inPieces() command {
	return scheduled(b.Rand, convert.SplitOptions{Tasks: 2 + b.IntN(8), PieceBytes: 1 + b.Int64N(300)})
}

func TestDividedFilesLoadAsWholeOnes(t *testing.T) {
	for seed := range 40 * *wide {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			b := newBackfill(t, seed)
			first := b.writeDrop("a")
			for i := range b.IntN(4) / 2 * (1 + b.IntN(2)) {
				b.writeDrop(fmt.Sprint("b", i))
			}
			if !b.both(convert.Run, b.inPieces()) {
				return
			}
			b.extend("shop.csv", "S2,102\nS3,103\n")
			later := []command{convert.Run, convert.Rekey, withdrawing(first), fullRefresh}
			for _, i := range b.Perm(len(later))[:3] {
				b.both(later[i], later[i])
			}
			b.writeDrop("a")
			b.both(convert.Run, b.inPieces())
			rows := b.rowsByFolder()
			b.do(convert.Compact)
			if !reflect.DeepEqual(b.rowsByFolder(), rows) {
				t.Fatal("compact has changed the rows")
			}
			b.verifies()
		})
	}
}

const piecesJob = "facts:\n  sales: {source: drops, types: {id: int64}}\n"

func numbered(from, to int) string {
	text := "id,note\n"
	for id := from; id < to; id++ {
		text += fmt.Sprintf("%d,\"a\nb\"\n", id)
	}
	return text
}

func TestDividedFileIsKnownForAResend(t *testing.T) {
	p, split := newProject(t), scheduled(seeded(), convert.SplitOptions{Tasks: 8, PieceBytes: 1})
	p.setJob(piecesJob)
	p.write("drops/a.csv", numbered(0, 500))
	p.write("drops/b.csv", numbered(1, 510))
	p.refuses(split, fault.Data, "holds most of the records of drops/a.csv, which is new too")
	p.must(os.Rename(p.path("drops/b.csv"), p.path("b.csv")))
	if files := p.do(split).Files["facts/sales"]; files != 8 {
		t.Fatalf("the load has %d files, want one from each task", files)
	}
	p.must(os.Rename(p.path("b.csv"), p.path("drops/b.csv")))
	p.refuses(split, fault.Data, "holds most of the records of drops/a.csv, which batch 1 loaded")
}

func TestCommitWaitsForEveryPiece(t *testing.T) {
	p := newProject(t)
	p.setJob(piecesJob)
	p.write("drops/a.csv", numbered(0, 100))
	steps := stepsAfterPlan()
	p.do(planOf(convert.SplitOptions{Tasks: 2, PieceBytes: 1}))
	p.doAll(steps[:4]...)
	p.refuses(convert.CommitTasks, fault.IO, "no task has converted this file")
	if read := p.do(convert.Run).Fact("sales").Written; read != 100 {
		t.Fatalf("a run after one piece wrote %d rows", read)
	}
}

func TestPlanSaysWhyAFileStaysWhole(t *testing.T) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	fmt.Fprint(packer, numbered(0, 100))
	packer.Close()
	for why, setUp := range map[string]func(p *project){
		"it is compressed":      func(p *project) { p.write("drops/a.csv", packed.String()) },
		"it is in windows-1252": func(p *project) { p.job.Facts[0].CSV.Encoding = "windows-1252" },
		"its first records have been loaded": func(p *project) {
			p.job.Facts[0].ChangedFiles = job.ChangedAppend
			p.do(convert.Run)
			p.write("drops/a.csv", numbered(0, 200))
		},
		// Read from any line end, this is sound both within quotes and outside them.
		"it does not show where": func(p *project) { p.write("drops/a.csv", "id,note\n"+strings.Repeat("1,\"\n\",\"\n\"\n", 50)) },
	} {
		p := newProject(t)
		p.setJob(piecesJob)
		p.write("drops/a.csv", numbered(0, 100))
		setUp(p)
		plan, err := convert.PlanTasks(t.Context(), p.job, p.options, convert.SplitOptions{Tasks: 4, PieceBytes: 1})
		if err != nil || plan.Tasks != 1 || !strings.Contains(strings.Join(plan.Notices, ""), "stays whole in one task, since "+why) {
			t.Errorf("%s: got %+v, %v", why, plan, err)
		}
	}
}

func TestDividedFileInABucket(t *testing.T) {
	p, server := newLandedShop(t)
	text := "code,note\n"
	for n := range 200 {
		text += fmt.Sprintf("%s,\"%d\nmore\"\n", []string{"ann", "ann", fmt.Sprint("new", n%7)}[n%3], n)
	}
	server.Put("landing/sales/a b+c.csv", text)
	server.Put("landing/sales/a b+c.ctl", "200")
	done := p.do(scheduled(seeded(), convert.SplitOptions{Tasks: 3, PieceBytes: 1}))
	if done.Files["facts/sales"] != 3 || done.Fact("sales").Written != 200 || done.Inferred["customer"] != 7 {
		t.Fatalf("the summary is %+v", done)
	}
	p.verifies()
}
