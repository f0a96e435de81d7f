package convert_test

import (
	"strings"
	"testing"

	"github.com/factkey/factkey/convert"
)

// These settings are the ones that random jobs leave alone.

func TestDimensionsWithOneSourceShareTheirKeys(t *testing.T) {
	p := newProject(t)
	p.setJob(`
dimensions:
  buyer: {source: party.csv, natural_key: code, surrogate_key: key}
  payer: {source: party.csv, natural_key: code, surrogate_key: key}
  named: {source: party.csv, natural_key: name, surrogate_key: key}
facts:
  f:
    source: f/*.csv
    lookups:
      - {dimension: buyer, columns: buyer, as: buyer_key}
      - {dimension: payer, columns: payer, as: payer_key}
      - {dimension: named, as: named_key}`)
	p.write("party.csv", "key,code,name\n1,a,Ann\n")
	p.write("f/1.csv", "buyer,payer,name\na,b,Cy\nB,,\n")
	p.do(convert.Run)
	p.write("f/2.csv", "buyer,payer,name\nb,d,cy\n,a,Ed\n")
	for _, do := range []command{convert.Run, fullRefresh} {
		p.do(do)
		p.hasColumn("facts/f", "buyer_key", "1 -1000 -1000 -1")
		p.hasColumn("facts/f", "payer_key", "-1000 -1 -1002 1")
		p.hasColumn("facts/f", "named_key", "-1001 -1 -1001 -1003")
		if members := p.column("inferred", "key"); len(strings.Fields(members)) != 5 {
			t.Errorf("inferred/ has the keys %s; want the unknown and four others, once each", members)
		}
		p.verifies()
	}
}

func TestExistingRowsAreSkipped(t *testing.T) {
	p := newShop(t, "    unique: [id, customer_key]\n    existing: target.csv\n")
	p.write("target.csv", "customer_key,id,note\n1,1,loaded\n1,8,another customer\n-1,4,blank\n")
	if got := p.do(convert.Run).Facts["sales"].AlreadyLoaded; got != 1 {
		t.Errorf("%d rows are skipped, want 1", got)
	}
	p.hasColumn("facts/sales", "id", "2 4 7 8")
	p.verifies()
	p.refuses(fullRefresh, convert.UsageError, "existing")
}

func TestChangedAndRepeatedFiles(t *testing.T) {
	change := func(p *project) { p.write("drops/b.csv", salesHeader+"9,ann,nut,1.00\n") }
	repeat := func(p *project) { p.write("drops/c.csv", p.read("drops/b.csv")) }
	for setting, c := range map[string]struct {
		event func(*project)
		ids   string
	}{
		"changed_files: replace": {change, "1 2 4 9"},
		"changed_files: append":  {change, "1 2 4 7 8 9"},
		"repeated_files: skip":   {repeat, "1 2 4 7 8"},
		"repeated_files: load":   {repeat, "1 2 4 7 8 7 8"},
	} {
		p := newShop(t, "")
		p.do(convert.Run)
		c.event(p)
		p.refuses(convert.Run, convert.DataError, setting)
		p.setJob(shopJob + "    " + setting)
		p.do(convert.Run)
		p.hasColumn("facts/sales", "id", c.ids)
	}
}

func TestMaxMissing(t *testing.T) {
	for _, c := range []struct {
		setting         string
		matched, missed int
		fails           bool
	}{
		{"", 0, 19, false}, {"", 0, 20, true}, {"", 1, 998, false}, {"", 500, 500, false}, {"", 499, 501, true},
		{", on_missing: ignore", 0, 20, false},
		{", max_missing: 2", 9, 2, false}, {", max_missing: 2", 9, 3, true},
		{", max_missing: 7%", 93, 7, false}, {", max_missing: 7%", 92, 8, true},
	} {
		p := newShop(t, "")
		p.setJob(strings.NewReplacer(", take: segment", c.setting, "drops/*", "f").Replace(shopJob))
		p.write("f.csv", "code,sku\n,nut\n"+strings.Repeat("ann,nut\n", c.matched)+strings.Repeat("zed,nut\n", c.missed))
		if c.fails {
			p.refuses(convert.Run, convert.DataError, "max_missing")
		} else {
			p.do(convert.Run)
		}
	}
}
