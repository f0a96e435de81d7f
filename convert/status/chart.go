package status

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/factkey/factkey/convert/internal/humanize"
)

// The plot's place in a chart of 320 by 130 units.
const plotLeft, plotRight, plotTop, plotBottom = 46.0, 310.0, 10.0, 108.0

// chart is one lookup's match rate over the batches.
type chart struct {
	Fact, Lookup string
	Points       []point
	Floor        float64 // the rate at the foot of the plot, in percent
}

// point is the keys that one batch read for a lookup, without blank and retried ones.
type point struct {
	Batch         int
	Matched, Keys int64
	X, Y          float64
}

func (p point) rate() float64 { return 100 * float64(p.Matched) / float64(p.Keys) }

// Rate rounds down, so that 100% means every key.
func (p point) Rate() string {
	return strconv.FormatFloat(float64(p.Matched*10_000/p.Keys)/100, 'f', -1, 64) + "%"
}

func (p point) String() string {
	return fmt.Sprintf("batch %d: %s, %s of %s", p.Batch, p.Rate(), humanize.Number(p.Matched), humanize.Count(p.Keys, "key"))
}

// Latest returns the last point.
func (c *chart) Latest() point { return c.Points[len(c.Points)-1] }

func (s *Status) charts() (charts []*chart) {
	for _, b := range s.Batches {
		for _, load := range b.loads {
			for _, l := range load.Lookups {
				if l.Keys == 0 {
					continue
				}
				at := slices.IndexFunc(charts, func(c *chart) bool { return c.Fact == load.Fact && c.Lookup == l.Name })
				if at < 0 {
					at, charts = len(charts), append(charts, &chart{Fact: load.Fact, Lookup: l.Name})
				}
				charts[at].add(point{Batch: b.Batch, Matched: l.Matched, Keys: l.Keys})
			}
		}
	}
	for _, c := range charts {
		c.place()
	}
	return charts
}

func (c *chart) add(p point) {
	if last := len(c.Points) - 1; last >= 0 && c.Points[last].Batch == p.Batch {
		c.Points[last].Matched += p.Matched
		c.Points[last].Keys += p.Keys
		return
	}
	c.Points = append(c.Points, p)
}

// place scales the plot to the lowest rate, since a drop from 100% to 98% is worth seeing.
func (c *chart) place() {
	lowest := 100.0
	for _, p := range c.Points {
		lowest = min(lowest, p.rate())
	}
	for _, c.Floor = range []float64{99, 98, 95, 90, 80, 50, 0} {
		if c.Floor < lowest {
			break
		}
	}
	first, span := c.Points[0].Batch, float64(c.Latest().Batch-c.Points[0].Batch)
	for i, p := range c.Points {
		across := 0.5
		if span > 0 {
			across = float64(p.Batch-first) / span
		}
		c.Points[i].X = math.Round(plotLeft + across*(plotRight-plotLeft))
		c.Points[i].Y = math.Round(plotTop + (100-p.rate())/(100-c.Floor)*(plotBottom-plotTop))
	}
}
