package verify_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/verify"
)

// Right output must pass, whatever the policies, filters and histories, and as extracts change between batches.
func TestRandomJobsPass(t *testing.T) {
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		folder, err := os.MkdirTemp(root, "")
		p := project{t, folder}
		p.must(err)
		defer os.RemoveAll(folder)
		one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
		policies := func() string {
			return fmt.Sprintf("on_missing: %s, on_blank: %s, log_blanks: %s, max_missing: 100%%",
				one("infer", "unknown", "ignore", "hold", "reject"), one("unknown", "ignore", "reject"), one("true", "false"))
		}
		p.write("job.yaml", fmt.Sprintf(`
dimensions:
  item: {source: item.csv, natural_key: code, surrogate_key: item_key, duplicates: %s, types: {starts: date, ends: date, code: string, kind: string}, %s, %s}
  kind: {source: kind.csv, natural_key: kind, surrogate_key: kind_key, blank_key: 0, new_keys: %s}
  zone: {source: zone.csv, natural_key: [zone, floor], surrogate_key: zone_key}
  twin: {source: zone.csv, natural_key: [zone, floor], surrogate_key: zone_key, %s}
  area: {source: area.csv, natural_key: zone_key, surrogate_key: %s}
facts:
  f:
    source: f/*.csv
    types: {n: int32, day: timestamp, floor: string, code: string, zone: string}
    bad_rows: reject
    lookups:
      - {dimension: item, as_of: %s, take: kind, %s}
      - {dimension: kind, take: label, %s}
      - {dimension: zone, %s}
      - {dimension: twin, columns: [zone, n], as: twin_key, %s}
      - {dimension: area, as: area_key, take: size, %s}
    %s
    %s
    %s`,
			one("min", "max"), one("valid_from: starts", "valid_from: starts, valid_to: ends", "valid_from: starts, valid_to: ends, valid_to_inclusive: false"),
			one("case: exact", "trim: right", "trim: none", "defaults: {kind: k}", "where: {kind: [K, m]}"), one("negative", "hash"),
			one("unknown_key: -2", "case: exact"), one("zone_key, unknown_key: -5, blank_key: -6", "area_key"),
			one("day", "day", "now"), policies(), policies(), policies(), policies(), policies(),
			one("", "", "where: {kind: K}", "where: {label: [big], zone: [N, S]}", "where: {n: [1, 2]}", "where: {size: 5}", "where: {kind: K, label: big}", "where: {size: 5, label: [big], kind: [k, m]}"),
			one("", "", "unique: [n, item_key]", "unique: [day]"), one("", "", "partition_by: label", "drop: code")))

		lines := func(header string, most int, line func(i int) string) string {
			for i := range rapid.IntRange(1, most).Draw(t, "lines") {
				header += "\n" + line(i+1)
			}
			return header
		}
		code := func() string { return one("a", "A", "b", " b", "b ", "c", "d", "", " ") }
		day := func() string { return one("2024-01-01", "2024-01-02", "2024-01-03", "2024-01-05", "") }
		items := "item_key,code,starts,ends,kind"
		for number := range rapid.IntRange(1, 3).Draw(t, "batches") {
			if number == 0 || rapid.Bool().Draw(t, "new extracts") {
				items = lines(items, 5, func(i int) string {
					return fmt.Sprintf("%d,%s,%s,%s,%s", 100*number+i, code(), day(), day(), one("k", "K", "m", "x", ""))
				})
				if number > 0 && rapid.Bool().Draw(t, "load back") {
					placeholders, err := p.query("SELECT item_key, code, starts, ends, kind FROM inferred_item WHERE is_inferred", "csv")
					p.must(err)
					items += "\n" + strings.SplitN(placeholders, "\n", 2)[1]
				}
				p.write("item.csv", items)
				p.write("area.csv", "area_key,zone_key,size\n7,1,5\n"+one("8,2,6", "9,-1,5"))
				p.write("kind.csv", "kind_key,kind,label\n1,k,big\n"+fmt.Sprintf(one("%d0,m,small", "%d0,x,big"), number+1))
				p.write("zone.csv", "zone_key,zone,floor\n1,N,1\n"+one("2,S,1", "3,N,2"))
			}
			p.write(fmt.Sprintf("f/%d.csv", number), lines("n,code,day,zone,floor,batch", 12, func(int) string {
				return fmt.Sprintf("%s,%s,%s,%s,%s,%d", one("1", "2", "3", "1", "2", "x"), code(),
					one(day(), day(), "2024-01-03 12:00:00"), one("N", "n", "S", ""), one("1", "01", "2", "x"), number)
			}))
			_, err := convert.Run(t.Context(), p.job(), checked())
			if err == nil && !strings.Contains(p.read("job.yaml"), "drop:") && rapid.Bool().Draw(t, "rekey") {
				_, err = convert.Rekey(t.Context(), p.job(), checked())
			}
			if err != nil {
				t.Fatalf("%v\n%s", err, p.dump(number))
			}
			for _, sample := range []int64{0, 2} {
				if report, printed := p.verify(verify.Options{Sample: sample}); !report.OK {
					t.Fatalf("%s\n%s", printed, p.dump(number))
				}
			}
		}
	})
}

func (p project) dump(lastBatch int) string {
	text := p.read("job.yaml") + "\n" + p.read("item.csv") + "\n" + p.read("kind.csv") + "\n" + p.read("zone.csv")
	for number := range lastBatch + 1 {
		text += "\n" + p.read(fmt.Sprintf("f/%d.csv", number))
	}
	return text
}
