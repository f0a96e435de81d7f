package status

import (
	"bufio"
	"context"
	_ "embed"
	"html/template"
	"io"
	"math"

	"github.com/factkey/factkey/convert"
	"github.com/factkey/factkey/convert/internal/humanize"
	"github.com/factkey/factkey/convert/internal/inputs"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
)

//go:embed report.html
var reportTemplate string

var webPage = room{batches: recentBatches, names: mostNamed}

// page is what the template shows.
type page struct {
	*Status
	Title, Headline, Made string
	Warnings, Notes       []remark
	Unread                []string // the dimensions whose extracts are missing or refused
	Totals                []total
	Charts                []*chart
	MovedFiles            int

	FactGrid, MissingGrid, MemberAges, HeldAges     grid
	BatchGrid, ChangeGrid, AsideGrid, DimensionGrid grid
}

type total struct {
	Label, Value string
	Alert        bool
}

// Report writes one HTML page that needs no other file and runs no script.
func Report(ctx context.Context, out io.Writer, w *convert.Workspace) error {
	if err := flow.Guard(func() error { return report(ctx, out, w) }); err != nil {
		return fault.From(err)
	}
	return nil
}

func report(ctx context.Context, out io.Writer, w *convert.Workspace) error {
	s, err := Read(ctx, w)
	if err != nil {
		return err
	}
	missing, err := readMisses(ctx, w.Output, s.Batch-recentBatches+1)
	if err != nil {
		return err
	}
	p := page{
		Status: s, Headline: s.headline(), Made: humanize.Time(s.Time), Warnings: s.warnings(webPage), Notes: s.notes(webPage),
		Charts: s.charts(), MovedFiles: missing.moved,
		FactGrid: s.factGrid(), MissingGrid: missing.grid(), MemberAges: ageGrid("dimension"), HeldAges: ageGrid("fact"),
		BatchGrid: s.batchGrid(webPage), ChangeGrid: s.changeGrid(webPage), AsideGrid: s.asideGrid(webPage), DimensionGrid: s.dimensionGrid(webPage),
	}
	p.sumUp()
	functions := template.FuncMap{"spans": spansOf, "isRight": func(g grid, column int) bool { return g.Align[column] == 'r' }}
	layout, err := template.New("report").Funcs(functions).Parse(reportTemplate)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out)
	if err := layout.Execute(buffered, p); err != nil {
		return err
	}
	return buffered.Flush()
}

// sumUp fills in the title, the totals and the backlogs.
func (p *page) sumUp() {
	var read, rows, held, rejected, outstanding int64
	var names []string
	for _, f := range p.Facts {
		names = append(names, f.Name)
		read, rows, held, rejected = read+f.Read, rows+f.Rows, held+f.Held.Count, rejected+f.Rejected
		p.HeldAges.addBacklog(f.Name, &f.Held)
	}
	p.Title = inputs.List(names)
	for _, d := range p.Dimensions {
		if d.Outstanding == nil {
			p.Unread = append(p.Unread, d.Name)
			continue
		}
		outstanding += d.Outstanding.Count
		p.MemberAges.addBacklog(d.Name, d.Outstanding)
	}
	members := total{"members outstanding", humanize.Number(outstanding), outstanding > 0}
	if len(p.Unread) > 0 {
		members.Value = "?"
	}
	p.Totals = []total{
		{"rows read", humanize.Number(read), false}, {"rows published", humanize.Number(rows), false},
		{"rows held", humanize.Number(held), held > 0}, {"rows rejected", humanize.Number(rejected), rejected > 0}, members,
	}
}

// ageLimits are the days below which each column of an ageGrid counts.
var ageLimits = [...]int{1, 7, 30, math.MaxInt}

func ageGrid(what string) grid {
	return grid{"lrrrr", [][]string{{what, "under a day", "1–6 days", "7–29 days", "older"}}}
}

func (g *grid) addBacklog(name string, b *Backlog) {
	if b.Count == 0 {
		return
	}
	var counts [len(ageLimits)]int64
	column := len(counts) - 1
	for _, cohort := range b.ByBatch {
		for column > 0 && cohort.AgeDays < ageLimits[column-1] {
			column--
		}
		counts[column] += cohort.Count
	}
	g.Rows = append(g.Rows, append([]string{name}, numbers(counts[:]...)...))
}
