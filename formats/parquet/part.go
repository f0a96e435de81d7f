package parquet

import (
	"sync/atomic"

	"github.com/factkey/factkey/formats"
)

// sharedPage is a data page that several splits may need. The first to do so expands it.
type sharedPage struct {
	entries, rows       int
	isCoded, isPrefixed bool
	extent              extent
	start               func() (position, error)
	isBegun, isExpanded atomic.Bool
}

// piece is a run of a page's entries.
type piece struct {
	page  *sharedPage
	start func() (position, error)
	n     int
	// whole is set if it is all of a page that the cutter has not expanded. Nothing then keeps the expansion.
	whole *page
}

// part is a split's share of a primitive column.
type part struct {
	pieces     []piece
	dictionary func() (*formats.Column, error) // nil if the chunk has none
}

func (p *sharedPage) rowExtent() (e extent) {
	e.add(p.extent, 1/float64(max(p.rows, 1)))
	return e
}

// helpExpand expands a split's other pages for as long as another split is at one that it needs.
func helpExpand(parts []part, needed *sharedPage) {
	for _, part := range parts {
		for _, piece := range part.pieces {
			if !needed.isBegun.Load() || needed.isExpanded.Load() {
				return
			}
			if piece.whole == nil && !piece.page.isBegun.Swap(true) {
				_, _ = piece.page.start() // whoever needs the page gets its error
			}
		}
	}
}

// decode fills a column. The parts of all leaves are given so that it has work while it waits.
func (p *part) decode(d *leafDecoder, all []part) (err error) {
	if p.dictionary != nil {
		if d.dictionary, err = p.dictionary(); err != nil {
			return err
		}
	}
	everyPageCoded, entries := true, int64(0)
	for _, piece := range p.pieces {
		everyPageCoded, entries = everyPageCoded && piece.page.isCoded, entries+int64(piece.n)
	}
	if err := d.start(everyPageCoded, entries); err != nil {
		return err
	}
	for _, piece := range p.pieces {
		if piece.whole != nil {
			if err := d.addPage(piece.whole); err != nil {
				return err
			}
			continue
		}
		if piece.page.extent.expanded > formats.SplitBytes/8 {
			helpExpand(all, piece.page)
		}
		start, err := piece.start()
		if err != nil {
			return err
		}
		if len(p.pieces) == 1 && d.leaf.physical == typeBytes && start.encoding == encodingPlain {
			return d.borrow(start, piece.n)
		}
		if err := d.add(start, piece.n, false); err != nil {
			return err
		}
	}
	d.finish()
	return nil
}
