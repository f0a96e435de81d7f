package dimension

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/factkey/factkey/convert/internal/table"
	"github.com/factkey/factkey/convert/internal/txlog"
	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// earliest is 1900-01-01, where the history of an inferred member starts.
const earliest = -25567 * formats.MicrosPerDay

// stagePlaceholders writes the batch's new rows of inferred/. A dimension that is rebuilt gets them all again.
func (s *Set) stagePlaceholders(ctx context.Context, tx *txlog.Transaction, k *Issuer, due []int32) error {
	w, d := s.workspace, k.dimension
	rows := placeholders{job: w.Job, dimension: d, specials: k.newSpecialKeys(), members: due}
	if d.isRebuilt {
		rows.members = k.placeholdersFrom(0)
		if err := rows.stamps.recall(ctx, w.Output, k); err != nil {
			return err
		}
		tx.Remove(w.Output.State.FilesIn(txlog.Inferred, d.Name)...)
		for _, name := range k.files.adopted {
			tx.Remove(w.Output.State.FilesIn(txlog.Inferred, name)...)
			former := *w.Output.State.Dimensions[name]
			former.Special = nil
			tx.SetDimension(name, &former)
		}
	}
	n := rows.specials.Len + len(rows.members)
	if n == 0 {
		return nil
	}
	layout, err := table.NewLayout(d.Schema.Columns, nil, w.Job.Compression)
	if err != nil {
		return err
	}
	target := table.Target{Work: tx.Work, Path: table.PathIn(txlog.Inferred.Folder(d.Name), txlog.Name(k.batch)), Threads: w.Threads}
	files, err := table.Generate(ctx, layout, target, n, table.GroupRows, func(columns table.Columns, from, to int) error { return rows.slice(from, to).fill(columns) })
	tx.Add(files...)
	return err
}

// placeholdersFrom lists the members of the ledger that belong in the dimension's folder, from one on.
func (k *Issuer) placeholdersFrom(first int) []int32 {
	return slices.DeleteFunc(k.ownMembers(first), func(member int32) bool { return !k.needsPlaceholder(int(member)) })
}

// overduePlaceholders lists the members that needed none when they kept their keys, since the extract
// had those outside `where`, and whose rows it has lost since.
func (k *Issuer) overduePlaceholders(ctx context.Context, out *txlog.Snapshot) (overdue []int32, _ error) {
	d := k.dimension
	if d.isRebuilt {
		return nil, nil
	}
	for member, row := range k.Arrivals {
		isGone := k.registry.kept[member] && k.registry.owners[member] == k.number && row < 0 && !d.IsAliased(k.Ledger.Key, member)
		if isGone && k.needsPlaceholder(member) && !d.members.isUnused(k.Ledger.Surrogate, member) {
			overdue = append(overdue, int32(member))
		}
	}
	if len(overdue) == 0 {
		return nil, nil
	}
	var files []txlog.File
	for _, name := range append([]string{d.Name}, k.files.adopted...) {
		files = append(files, out.State.FilesIn(txlog.Inferred, name)...)
	}
	sources, err := out.Present(ctx, files)
	if err != nil || len(sources) < len(files) {
		return nil, err // a file that is away may have them
	}
	lacking := map[lookup.Surrogate]bool{}
	for _, member := range overdue {
		lacking[lookup.SurrogateAt(k.Ledger.Surrogate, int(member))] = true
	}
	// Usually they all have one, and no file need be read that is older than the first to leave.
	slices.Reverse(sources)
	_, err = table.Search(ctx, sources, d.Schema.Columns[d.Schema.Surrogate], func(keys *formats.Column, row int) bool {
		if !keys.IsNull(row) {
			delete(lacking, lookup.SurrogateAt(keys, row))
		}
		return len(lacking) == 0
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(overdue, func(member int32) bool { return !lacking[lookup.SurrogateAt(k.Ledger.Surrogate, int(member))] }), nil
}

// DroppedPlaceholders returns the test for the keys in inferred/ that now belong to other members, or nil if there are none.
func (d *Dimension) DroppedPlaceholders() func(keys *formats.Column, row int) bool {
	if d.Issuer == nil || d.isRebuilt {
		return nil
	}
	dropped := map[lookup.Surrogate]bool{}
	for _, peer := range d.Issuer.registry.dimensions {
		maps.Copy(dropped, peer.droppedPlaceholders)
	}
	if len(dropped) == 0 {
		return nil
	}
	return func(keys *formats.Column, row int) bool { return dropped[lookup.SurrogateAt(keys, row)] }
}

// newSpecialKeys returns the keys of the unknown and blank members that the dimension's folder is yet to have.
func (k *Issuer) newSpecialKeys() *formats.Column {
	schema := k.dimension.Schema
	keys := &formats.Column{Type: schema.Unknown.Type}
	for _, member := range k.ownSpecials() {
		switch {
		case !member.isNew:
		case member.key == value.Text(schema.Unknown, 0):
			keys.AppendRow(schema.Unknown, 0)
		default:
			keys.AppendRow(schema.Blank, 0)
		}
	}
	return keys
}

// placeholders are rows of inferred/: those of some special keys, then those of some members of the ledger.
type placeholders struct {
	job       *job.Job
	dimension *Dimension
	specials  *formats.Column
	members   []int32
	stamps    stamps
}

// slice returns some of the rows. The special ones are few enough to be all in the first slice.
func (p placeholders) slice(from, to int) placeholders {
	p.members = p.members[max(0, from-p.specials.Len) : to-p.specials.Len]
	if from > 0 {
		p.specials = &formats.Column{}
	}
	return p
}

func (p placeholders) fill(columns table.Columns) error {
	schema, ledger := p.dimension.Schema, p.dimension.Ledger()
	for at, column := range columns {
		var err error
		switch part := slices.Index(schema.Key, at); {
		case at == schema.Surrogate:
			column.AppendRows(p.specials, formats.Sequence(nil, p.specials.Len))
			column.AppendRows(ledger.Surrogate, p.members)
		case part >= 0:
			appendCopies(column, schema.Defaults[at], p.specials.Len)
			column.AppendRows(ledger.Key[part], p.members)
		case at == schema.Flag:
			err = p.appendFlags(column)
		case schema.Bands && (at == schema.From || at == schema.To):
			p.appendBounds(column, at)
		case at == schema.From:
			err = p.appendStarts(column)
		case at == schema.To && schema.Defaults[at] == nil:
			err = p.appendEnds(column)
		case schema.IsStamped(at):
			p.appendStamps(column, at)
		default:
			appendCopies(column, schema.Defaults[at], p.specials.Len+len(p.members))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// appendCopies appends a single value n times; nil stands for NULL.
func appendCopies(column, single *formats.Column, n int) {
	if single == nil {
		column.AppendNulls(n)
		return
	}
	column.AppendRows(single, make([]int32, n))
}

func (p placeholders) appendFlags(column *formats.Column) error {
	schema := p.dimension.Schema
	for i, n := range []int{p.specials.Len, len(p.members)} {
		flag, err := schema.Literal("inferred_flag", strconv.FormatBool(i == 1), schema.Flag)
		if err != nil {
			return err
		}
		appendCopies(column, flag, n)
	}
	return nil
}

func (p placeholders) appendStarts(column *formats.Column) error {
	starts := &formats.Column{Type: formats.Of(formats.Timestamp)}
	for range p.specials.Len {
		starts.AppendInt(earliest)
	}
	for _, member := range p.members {
		start := p.dimension.Ledger().Starts[member]
		if start == lookup.Always {
			start = earliest
		}
		if v, _ := p.dimension.Issuer.departureOf(int(member)); v != nil {
			start = max(v.history().start, earliest)
		}
		starts.AppendInt(start)
	}
	return p.appendTimes(column, starts, "valid_from", p.dimension.Settings.ValidFrom)
}

// appendEnds closes each version of a departed member where its next starts, so that their placeholders do not overlap.
func (p placeholders) appendEnds(column *formats.Column) error {
	ends := &formats.Column{Type: formats.Of(formats.Timestamp)}
	ends.AppendNulls(p.specials.Len)
	for _, member := range p.members {
		appendTime(ends, p.dimension.Issuer.endOf(int(member)))
	}
	if !slices.Contains(ends.Nulls, false) && len(ends.Nulls) > 0 {
		column.AppendNulls(ends.Len)
		return nil
	}
	return p.appendTimes(column, ends, "valid_to", p.dimension.Settings.ValidTo)
}

// appendBounds leaves the band of a placeholder open, unless it is one that a departed member had.
func (p placeholders) appendBounds(column *formats.Column, at int) {
	d := p.dimension
	appendCopies(column, d.Schema.Defaults[at], p.specials.Len)
	for _, member := range p.members {
		own, next := d.Issuer.departureOf(int(member))
		if at == d.Schema.To {
			own = next
		}
		bound := d.Schema.Defaults[at]
		if own != nil && own.history().start != lookup.Always {
			bound, _ = value.Literal(d.Index.Bands.Text(own.history().start), column.Type) // one that no longer fits is open
		}
		appendCopies(column, bound, 1)
	}
}

func (p placeholders) appendTimes(column, times *formats.Column, setting, name string) error {
	clock, spelling := p.dimension.Schema.Clock, value.Settings{Zone: p.job.Zone()}
	if clock.IsZoned && spelling.Zone != nil {
		times.Type = clock.Type()
	}
	// A text column gets 1900-01-01 without a time.
	if times.Type.Kind == formats.Timestamp && !slices.ContainsFunc(times.Ints, func(t int64) bool { return t%formats.MicrosPerDay != 0 }) {
		days := &formats.Column{}
		value.CastKey(days, times, formats.Of(formats.Date), value.Settings{}, nil)
		times = days
	}
	if times.Type.Kind != formats.Date {
		times = clock.Spell(times)
	}
	var cast formats.Column
	if bad := value.CastKey(&cast, times, column.Type, spelling, nil); len(bad) > 0 {
		return p.job.Errorf(p.dimension.Schema.Path(setting), "column %s is %s, and cannot hold the times of an inferred member",
			fault.Quote(name), column.Type).Fix("declare it in `types` as date or timestamp")
	}
	column.Append(&cast)
	return nil
}
