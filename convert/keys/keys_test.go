package keys_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/keys"
	"github.com/factkey/factkey/convert/verify"
	"github.com/factkey/factkey/formats/fault"
)

type files map[string]string

// write returns the job among the files.
func (f files) write(dir string) *job.Job {
	for name, text := range f {
		fault.Assert(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return fault.Must(job.Load(filepath.Join(dir, "job.yaml")))
}

func open(t testing.TB, j *job.Job) *keys.Set {
	set := fault.Must(keys.Open(t.Context(), fault.Must(convert.Open(t.Context(), j, convert.Options{}))))
	t.Cleanup(set.Close)
	return set
}

func query(j *job.Job, statement string) [][]string {
	var out strings.Builder
	w := fault.Must(convert.Open(context.Background(), j, convert.Options{}))
	fault.Assert(verify.Query(context.Background(), j, w.Output, statement, "csv", &out))
	return fault.Must(csv.NewReader(strings.NewReader(out.String())).ReadAll())[1:]
}

const nightlyJob = `
dimensions:
  item:
    source: item.csv
    natural_key: [shop, code]
    surrogate_key: item_key
    valid_from: since
    blank_key: 0
    defaults: {name: late}
    aliases: {source: aliases.csv, from: [shop, old], to: [shop, code]}
    cache: disk
facts:
  sales:
    source: sales*.csv
    lookups: [{dimension: item, as_of: day, take: name, max_missing: 100%}]
`

// The oracle is a load: each night, the keys are looked up first and then loaded.
func TestKeysAreThoseOfALoad(t *testing.T) {
	const members, rows = 40, 3000
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	seen, given := map[keys.Outcome]int{}, map[string]bool{}
	for night := range 3 {
		extract := "item_key,shop,code,since,name\n"
		for n := 3 * night; n < members+3*night; n++ { // members leave, and late ones arrive
			extract += fmt.Sprintf("%d,%d,É%d,2025-01-05,old %[3]d\n%d,%[2]d,É%[3]d,2025-01-20,\n", 2*n+1, n%2, n, 2*n+2)
		}
		sales := "id,shop,code,day\n"
		shops, codes, days := make([]int, rows), make([]string, rows), make([]time.Time, rows)
		for i := range rows {
			n := random.IntN(members + 10 + 5*night)
			shops[i], days[i] = n%2, time.Date(2025, 1, 1+random.IntN(30), 0, 0, 0, 0, time.UTC)
			codes[i] = []string{fmt.Sprint("É", n), fmt.Sprint(" é", n), "was", " ", "1.2E+15"}[random.IntN(5)]
			sales += fmt.Sprintf("%d,%d,%s,%s\n", night*rows+i, shops[i], codes[i], days[i].Format(time.DateOnly))
		}
		j := files{"job.yaml": nightlyJob, "item.csv": extract, "aliases.csv": "shop,old,code\n0,WAS,É20\n", fmt.Sprint("sales", night, ".csv"): sales}.write(dir)

		item := fault.Must(open(t, j).Dimension("item"))
		answers := make([][]keys.Match, 4)
		var group sync.WaitGroup
		for i := range answers {
			group.Go(func() {
				answers[i] = fault.Must(item.FindAllAt(keys.Of(days...), keys.Of(shops...), keys.Of(codes...)))
			})
		}
		group.Wait()
		fault.Must(convert.Run(t.Context(), j, convert.Options{}))

		earlier := maps.Clone(given)
		loaded := query(j, fmt.Sprintf("select item_key, coalesce(name, '') from sales where id >= %d order by id", night*rows))
		for i, m := range answers[0] {
			key, name := loaded[i][0], loaded[i][1]
			seen[m.Outcome]++
			given[key] = true
			taken, _, err := item.Take(m, "name")
			isRight := strconv.FormatInt(m.Key, 10) == key && taken == name && err == nil
			if m.Outcome == keys.NotFound { // the load made a new key
				isRight = m.Key == -1 && !earlier[key] && strings.HasPrefix(key, "-10")
			}
			if !isRight || m != answers[1+i%3][i] || m != fault.Must(item.FindAt(days[i], strconv.Itoa(shops[i]), codes[i])) {
				t.Fatalf("night %d: %d %q at %s gives %+v and %q, but the load gives %q", night, shops[i], codes[i], days[i], m, taken, loaded[i])
			}
		}
	}
	if len(seen) != int(keys.Invalid)+1 {
		t.Errorf("only these outcomes occurred: %v", seen)
	}
}

var shop = files{
	"job.yaml": `
dimensions:
  day: {source: day.csv, natural_key: date, surrogate_key: day_key}
  shop: {source: shop.csv, natural_key: id, surrogate_key: shop_key}
  rate: {source: rate.csv, natural_key: code, surrogate_key: rate_key, valid_from: since}
  band: {source: band.csv, surrogate_key: band_key, valid_from: low}
  plain: {source: shop.csv, natural_key: id}
facts:
  sales: {source: sales.csv, lookups: [{dimension: plain, take: shop_key}]}
`,
	"day.csv":  "day_key,date\n1,2025-03-01\n2,2025-03-02\n",
	"shop.csv": "shop_key,id\nS7,7\n",
	"rate.csv": "rate_key,code,since\n1,EUR,2025-03-01\n2,EUR,2025-03-02\n",
	"band.csv": "band_key,low\n1,0\n2,9.99\n",
}

var (
	midnight = time.Date(2025, 3, 2, 0, 0, 0, 0, time.UTC)
	inTokyo  = midnight.Add(-time.Hour).In(time.FixedZone("JST", 9*3600))
)

func spell(matches []keys.Match, err error) string {
	if err != nil {
		return fmt.Sprint("error ", fault.From(err).Class, ": ", err)
	}
	var words []string
	for _, m := range matches {
		words = append(words, fmt.Sprintf("%s %d%s", m.Outcome, m.Key, m.Text))
	}
	return strings.Join(words, ", ")
}

func TestValuesOfEveryType(t *testing.T) {
	set := open(t, shop.write(t.TempDir()))
	in := func(name string) *keys.Dimension { return fault.Must(set.Dimension(name)) }
	euros := keys.Of("eur", "eur")
	for _, c := range [][2]string{
		{spell(in("day").FindAll(keys.Of("2025-03-02", "tea", "", "2025-03-03"))), "matched 2, invalid -1, blank -1, not found -1"},
		{spell(in("day").FindAll(keys.Of(midnight, midnight.Add(-1), time.Time{}))), "matched 2, matched 1, blank -1"},
		{spell(in("day").FindAll(keys.Of[int32](20250301, 5))), "matched 1, invalid -1"},
		{spell(in("shop").FindAll(keys.Of(7.0, 7.5))), "matched 0S7, invalid 0-1"},
		{spell(in("shop").FindAll(keys.Of[uint64](7, 1<<63))), "matched 0S7, invalid 0-1"},
		{spell(in("plain").FindAll(keys.Of[int64](7, 8))), "matched 0, not found 0"},
		{spell(in("rate").FindAll(euros)), "matched 2, matched 2"},
		{spell(in("rate").FindAllAt(keys.Of(midnight.Add(-1), time.Time{}), euros)), "matched 1, no version -1"},
		{spell(in("rate").FindAllAt(keys.Of("2025-02-28", "2025-03-02"), euros)), "no version -1, matched 2"},
		{spell(in("band").FindAll(keys.Of(9.98, 9.99, -1))), "matched 1, matched 2, no version -1"},
		{spell(in("band").FindAllAt(keys.Of("9.990", ""))), "matched 2, blank -1"},
		{spell(in("day").FindAll(keys.Column{})), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestRefusals(t *testing.T) {
	set := open(t, shop.write(t.TempDir()))
	in := func(name string) *keys.Dimension { return fault.Must(set.Dimension(name)) }
	day, euro := in("day"), keys.Of("EUR")
	_, errName := set.Dimension("dya")
	_, _, errTake := in("plain").Take(keys.Match{}, "name")
	cases := [][2]string{
		{spell(nil, errName), "error 2: the job has no dimension \"dya\"\n  fix: did you mean day?"},
		{spell(nil, errTake), "name one of: shop_key"},
		{spell(day.FindAll()), "has 1 part, not 0"},
		{spell(day.FindAllAt(keys.Of(midnight), keys.Of(midnight))), "keeps no history"},
		{spell(day.FindAll(keys.Of(inTokyo))), "set `time_zone`"},
		{spell(day.FindAll(keys.Of(inTokyo.Format(time.RFC3339)))), "set `time_zone`"},
		{spell(in("rate").FindAllAt(keys.Of(inTokyo), euro)), "set `time_zone`"},
		{spell(in("rate").FindAllAt(keys.Of(midnight, midnight), euro)), "has 2 values, and the first part of the key has 1"},
		{spell(in("rate").FindAllAt(keys.Of(1.5), euro)), "a float64 is none"},
		{spell(in("rate").FindAllAt(keys.Of("2025-03-01", "soon"), keys.Of("a", "b"))), `error 1: record 2, column "as_of": "soon" is not a date`},
		{spell(in("band").FindAll(keys.Of(midnight))), "a number picks the band"},
		{spell(in("band").FindAllAt(keys.Of(1), euro)), "has no natural key"},
	}
	set.Close()
	for _, c := range append(cases, [2]string{spell(day.FindAll(euro)), "have been closed"}) {
		if !strings.Contains(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestInstantsTakeTheJobsZone(t *testing.T) {
	j := shop.write(t.TempDir())
	j.TimeZone = "Asia/Tokyo"
	set := open(t, j)
	times := keys.Of(inTokyo, inTokyo.UTC(), midnight.Add(-9*time.Hour-1))
	days := spell(fault.Must(set.Dimension("day")).FindAll(times))
	rates := spell(fault.Must(set.Dimension("rate")).FindAllAt(times, keys.Of(slices.Repeat([]string{"EUR"}, 3)...)))
	if want := "matched 2, matched 2, matched 1"; days != want || rates != want {
		t.Errorf("got %q and %q, want %q", days, rates, want)
	}
}

func TestOpenRefusesWhatARunWould(t *testing.T) {
	dir := t.TempDir()
	j := files{"job.yaml": plainJob, "shop.csv": "shop_key,code\n1,A\n2,B\n", "sales.csv": "code\nA\nB\n"}.write(dir)
	fault.Must(convert.Run(t.Context(), j, convert.Options{}))
	files{"shop.csv": "shop_key,code\n2,A\n1,B\n"}.write(dir)
	_, err := keys.Open(t.Context(), fault.Must(convert.Open(t.Context(), j, convert.Options{})))
	if failure, ok := errors.AsType[*convert.Error](err); !ok || failure.Class != convert.DataError {
		t.Errorf("a renumbered extract gives %v", err)
	}
}

const plainJob = `
dimensions:
  shop: {source: shop.csv, natural_key: code, surrogate_key: shop_key}
facts:
  sales: {source: sales.csv, lookups: [{dimension: shop}]}
`

// BenchmarkFind looks up text keys among 100,000 members. One in a hundred is missing.
func BenchmarkFind(b *testing.B) {
	const members, sought = 100_000, 1_000_000
	var extract strings.Builder
	for n := range members {
		fmt.Fprintf(&extract, "%d,C%07d\n", n+1, n)
	}
	d := fault.Must(open(b, files{"job.yaml": plainJob, "shop.csv": "shop_key,code\n" + extract.String()}.write(b.TempDir())).Dimension("shop"))
	random, codes := rand.New(rand.NewPCG(1, 2)), make([]string, sought)
	for i := range codes {
		codes[i] = fmt.Sprintf("C%07d", random.IntN(members*101/100))
	}
	b.Run("slice", func(b *testing.B) {
		for b.Loop() {
			fault.Must(d.FindAll(keys.Of(codes...)))
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N*sought), "ns/key")
	})
	b.Run("one", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			fault.Must(d.Find(codes[i%sought]))
		}
	})
}
