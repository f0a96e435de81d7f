package plan

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/factkey/factkey/convert/internal/txlog"
)

// fate is what has become, upstream, of the rows that a load read.
type fate uint8

const (
	rowsInPlace   fate = iota // in the file that the load read
	rowsMoved                 // unchanged, in other files
	rowsRewritten             // to be read again
	rowsRemoved               // some of them, at least
	rowsForgotten             // the load was withdrawn, and no longer keeps its rows out
)

// heldRows is a load of an upstream file.
type heldRows struct {
	load *txlog.Load
	path string
	read txlog.Upstream
	fate fate
	// isBack is set for a withdrawn load whose rows cannot be left out of the file that now has them.
	isBack bool
}

// piece stands for the rows of one upstream load in one folder, whatever their table is called.
type piece struct{ area, partition, load string }

func pieceOf(file, load string) piece {
	area, _, _ := strings.Cut(file, "/")
	return piece{area, strings.TrimPrefix(path.Dir(file), txlog.TableOf(file)), load}
}

func (h *heldRows) pieces() []piece {
	pieces := make([]piece, len(h.read.Segments))
	for i, segment := range h.read.Segments {
		pieces[i] = pieceOf(h.path, segment.Load)
	}
	return pieces
}

// rowTrace finds the rows of a fact's loads among the present files of an upstream output.
type rowTrace struct {
	state *txlog.State
	files *upstreamFiles
	// inPlace and wasLoaded are by path.
	inPlace, wasLoaded map[string]bool
	// holders has the loads that read each piece from a file which no longer stands for it.
	holders map[piece][]*heldRows
}

func traceRows(ctx context.Context, output *txlog.Snapshot, files *upstreamFiles) (*rowTrace, error) {
	t := &rowTrace{state: output.State, files: files, inPlace: map[string]bool{}, wasLoaded: map[string]bool{}, holders: map[piece][]*heldRows{}}
	lastRead := map[piece]int{}
	for _, held := range files.loads {
		held.read = t.readBy(held)
		t.wasLoaded[held.path] = true
		for _, p := range held.pieces() {
			lastRead[p] = max(lastRead[p], held.load.Batch)
		}
	}
	for _, held := range files.loads {
		file, isCurrent := t.state.Files[held.path]
		switch {
		case held.load.Withdrawn && slices.ContainsFunc(held.pieces(), func(p piece) bool { return lastRead[p] > held.load.Batch }):
			held.fate = rowsForgotten
		case !isCurrent || held.load.Skipped > 0 || file.Outdated && file.Rows != held.load.Records():
			held.fate = rowsMoved
		}
	}
	t.compare()
	if err := t.forgetRestored(ctx, output); err != nil {
		return nil, err
	}
	return t, nil
}

// readBy returns the rows that a load read. If it had no state to ask, the file's name must do.
func (t *rowTrace) readBy(held *heldRows) txlog.Upstream {
	if held.load.Upstream != nil {
		return *held.load.Upstream
	}
	span, _ := spanOf(held.path)
	written, _, _ := strings.Cut(span.last, "-")
	batch, _ := strconv.Atoi(written)
	if held.load.Records() == 0 {
		return txlog.Upstream{Batch: batch}
	}
	segment := t.state.Describe(txlog.Segment{Load: span.first, Rows: held.load.Records()})
	segment.Rekeyed = min(segment.Rekeyed, batch)
	return txlog.Upstream{Batch: batch, Segments: []txlog.UpstreamSegment{segment}}
}

// compare decides the fate of the loads whose files are gone.
func (t *rowTrace) compare() {
	held := map[piece]int64{}
	for _, h := range t.files.loads {
		t.inPlace[h.path] = t.inPlace[h.path] || h.fate == rowsInPlace
		if h.fate != rowsMoved {
			continue
		}
		for i, p := range h.pieces() {
			held[p] += h.read.Segments[i].Rows
			t.holders[p] = append(t.holders[p], h)
		}
	}
	if len(held) == 0 {
		return
	}
	present, anywhere := map[piece]int64{}, map[piece]bool{}
	for _, file := range t.state.Files {
		for _, segment := range file.Segments {
			p := pieceOf(file.Path, segment.Load)
			anywhere[piece{area: p.area, load: p.load}] = true
			if !t.inPlace[file.Path] {
				present[p] += segment.Rows
			}
		}
	}
	for _, h := range t.files.loads {
		if h.fate != rowsMoved {
			continue
		}
		for i, p := range h.pieces() {
			then := h.read.Segments[i]
			now := t.state.Describe(then.Segment)
			switch {
			case now.Stamp != then.Stamp || !anywhere[piece{area: p.area, load: p.load}]:
				h.fate = rowsRemoved
			case now.Rekeyed != then.Rekeyed || present[p] != held[p]:
				h.fate = max(h.fate, rowsRewritten)
			}
		}
		if h.load.Withdrawn && h.fate != rowsMoved {
			h.fate = rowsForgotten
		}
	}
}

// forgetRestored finds the withdrawn loads whose rows left the upstream too, and came back with a restore.
func (t *rowTrace) forgetRestored(ctx context.Context, output *txlog.Snapshot) error {
	withdrawn := slices.DeleteFunc(slices.Clone(t.files.loads), func(h *heldRows) bool { return !h.load.Withdrawn || h.fate == rowsForgotten })
	since := t.state.Batch
	for _, h := range withdrawn {
		since = min(since, h.read.Batch)
	}
	restoredBy, err := output.RestoredSince(ctx, since)
	for _, h := range withdrawn {
		if slices.ContainsFunc(h.read.Segments, func(s txlog.UpstreamSegment) bool { return restoredBy[s.Load] > h.read.Batch }) {
			t.inPlace[h.path] = t.inPlace[h.path] && h.fate != rowsInPlace
			h.fate = rowsForgotten
		}
	}
	return err
}

// isHeld reports whether the fact has a piece, or has withdrawn it on purpose.
func (t *rowTrace) isHeld(p piece) bool {
	holders := t.holders[p]
	return len(holders) > 0 && !slices.ContainsFunc(holders, func(h *heldRows) bool { return h.fate != rowsMoved })
}

// release has the rows of a piece read again, and reports whether that is news.
func (t *rowTrace) release(p piece) (isNews bool) {
	for _, h := range t.holders[p] {
		if h.fate != rowsMoved {
			continue
		}
		isNews, h.fate = true, rowsRewritten
		if h.load.Withdrawn {
			h.fate, h.isBack = rowsForgotten, true
		}
	}
	return isNews
}

// settle gives up held rows until those that remain are at the start of their files, since a load reads to the end.
func (t *rowTrace) settle(isRefresh bool) {
	for p, holders := range t.holders {
		if isRefresh && slices.ContainsFunc(holders, func(h *heldRows) bool { return !h.load.Withdrawn }) {
			t.release(p)
		}
	}
	for isNews := len(t.holders) > 0; isNews; {
		isNews = false
		for name := range t.files.found {
			if t.inPlace[name] {
				continue
			}
			file := t.state.Files[name]
			for _, segment := range file.Segments[t.heldSegments(file):] {
				isNews = t.release(pieceOf(name, segment.Load)) || isNews
			}
		}
	}
}

// heldSegments counts those at the start of a file that need not be read.
func (t *rowTrace) heldSegments(file txlog.File) int {
	for i, segment := range file.Segments {
		if t.inPlace[file.Path] || !t.isHeld(pieceOf(file.Path, segment.Load)) {
			return i
		}
	}
	return len(file.Segments)
}

// unread returns the number of rows at the start of a file that the fact has, and describes the others.
func (t *rowTrace) unread(file txlog.File) (skip int64, rest *txlog.Upstream) {
	rest = &txlog.Upstream{Batch: t.state.Batch}
	held := t.heldSegments(file)
	for i, segment := range file.Segments {
		if i < held {
			skip += segment.Rows
		} else {
			rest.Segments = append(rest.Segments, t.state.Describe(segment))
		}
	}
	return skip, rest
}

// isOrdinary reports whether the rules for any file will do: it is loaded under its name, or all its rows are new.
func (t *rowTrace) isOrdinary(file txlog.File) bool {
	hasHolder := func(segment txlog.Segment) bool { return len(t.holders[pieceOf(file.Path, segment.Load)]) > 0 }
	return t.inPlace[file.Path] || !t.wasLoaded[file.Path] && !slices.ContainsFunc(file.Segments, hasHolder)
}

// neededButAway returns a file that was not found, and has rows which the batch is about to withdraw.
func (t *rowTrace) neededButAway() (name string, isAway bool) {
	isStale := func(h *heldRows) bool { return h.fate == rowsRewritten || h.fate == rowsRemoved }
	if !slices.ContainsFunc(t.files.loads, isStale) {
		return "", false
	}
	for _, file := range t.state.Files {
		_, isFound := t.files.found[file.Path]
		isNeeded := func(s txlog.Segment) bool { return slices.ContainsFunc(t.holders[pieceOf(file.Path, s.Load)], isStale) }
		if !isFound && !t.inPlace[file.Path] && slices.ContainsFunc(file.Segments, isNeeded) {
			name = max(name, file.Path)
		}
	}
	return name, name != ""
}

// namesOf returns the files of the loads that have met some fates.
func (t *rowTrace) namesOf(fates ...fate) (names []string) {
	for _, h := range t.files.loads {
		if slices.Contains(fates, h.fate) {
			names = append(names, h.load.Name())
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
