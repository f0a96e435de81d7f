package dimension

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/factkey/factkey/convert/batch"
	"github.com/factkey/factkey/convert/flow"
	"github.com/factkey/factkey/convert/table"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/value"
	"github.com/factkey/factkey/lookup"
)

// warehouseTable is what the dimensions with one source and surrogate key share.
type warehouseTable struct {
	counter lookup.Counter
	special []special
}

// special is an unknown or blank member that facts use.
type special struct {
	key   string
	owner *Dimension // the one whose inferred/ folder holds it; nil if the extract does
	isNew bool
}

// book is the ledger that dimensions with one table and the same key rules share.
type book struct {
	*warehouseTable
	ledger *lookup.Ledger
	// For each member: the dimension that met it first, and the batch.
	owners, batches []int32
	restored        int // the members of earlier batches
}

// restoreLedgers gives each dimension its book, with the keys that earlier batches issued.
func (s *Set) restoreLedgers(ctx context.Context) error {
	tables, books := map[string]*warehouseTable{}, map[string]*book{}
	for _, d := range s.All {
		if d.surrogate < 0 {
			continue
		}
		tableKey := formats.NameKey(d.SurrogateKey)
		for _, file := range d.files {
			tableKey += "\n" + file.Name
		}
		if tables[tableKey] == nil {
			tables[tableKey] = &warehouseTable{}
		}
		types := make([]formats.Type, len(d.key))
		for i, field := range d.KeyFields() {
			types[i] = field.Type
		}
		rules := batch.RulesOf(d.Dimension)
		bookKey := fmt.Sprintf("%q", []string{
			tableKey, fmt.Sprintf("%q", rules.NaturalKey), rules.Case, rules.Trim, rules.ValidFrom, rules.ValidTo,
			fmt.Sprintf("%q", d.Where), fmt.Sprint(types, d.Unknown.Type),
		})
		if books[bookKey] == nil {
			books[bookKey] = &book{warehouseTable: tables[tableKey], ledger: lookup.NewLedger(d.rules(), types, d.Unknown.Type)}
		}
		d.book = books[bookKey]
		d.Ledger, d.numbering.Counter = d.book.ledger, &d.book.counter
		if err := d.restore(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (d *Dimension) keyFileFields() []formats.Field {
	return batch.KeyFields(d.KeyFields(), d.Unknown.Type)
}

func (d *Dimension) restore(ctx context.Context) error {
	out, b := d.set.env.Out, d.book
	// A dimension that was renamed still has its old keys in use.
	for name, earlier := range out.State.Dimensions {
		sameTable := len(earlier.Extract) > 0 && earlier.Extract[0].Name == d.files[0].Name && earlier.Rules.SurrogateKey == formats.NameKey(d.SurrogateKey)
		if name == d.Name || sameTable {
			b.counter.Use(earlier.Lowest)
			b.counter.Use(earlier.Highest)
		}
	}
	if !d.isFirst() {
		for _, key := range d.earlier.Special {
			b.special = append(b.special, special{key: key, owner: d})
		}
	}
	for _, file := range out.State.FilesIn(batch.Keys, d.Name) {
		if err := d.restoreFile(ctx, file); err != nil {
			return err
		}
	}
	b.restored = b.ledger.Len()
	return nil
}

func (d *Dimension) restoreFile(ctx context.Context, file batch.File) error {
	keys, err := table.Open(ctx, d.set.env.Out, file, "know which keys were issued")
	if err != nil {
		return err
	}
	defer keys.Close()
	fields, parts := d.keyFileFields(), len(d.key)
	// Keys issued under another natural key stay on file, for the day that it comes back.
	sameName := func(a, b formats.Field) bool { return formats.NameKey(a.Name) == formats.NameKey(b.Name) }
	if !slices.EqualFunc(keys.Fields(), fields, sameName) {
		return nil
	}
	reader, err := keys.Read(fields, 0)
	if err != nil {
		return err
	}
	b, whole := d.book, true
	type item = flow.Item[struct{}]
	err = flow.Splits(ctx, reader, 1, flow.Stage[item]{Ordered: true, Do: func(it *item) (err error) {
		columns := make([]*formats.Column, len(fields))
		for i := range columns {
			if columns[i], err = it.Column(i); err != nil {
				return err
			}
		}
		issued, starts, batches := columns[parts], columns[parts+1], columns[parts+2]
		whole = whole && len(it.Bad()) == 0
		for row := range it.Rows {
			// After a change of types, a key that they cannot hold stands for nobody.
			if issued.IsNull(row) || d.rules().IsBlank(columns[:parts], row) {
				continue
			}
			start := int64(lookup.Always)
			if !starts.IsNull(row) {
				start = starts.Int(row)
			}
			b.ledger.Restore(columns[:parts], issued, row, start)
			b.owners, b.batches = append(b.owners, int32(d.number)), append(b.batches, int32(batches.Int(row)))
			if !issued.Type.InBytes() {
				b.counter.Use(issued.Int(row))
			}
		}
		return nil
	}})
	if whole {
		d.keyFiles = append(d.keyFiles, file)
	}
	return err
}

// reconcile compares the issued keys with the extract.
func (d *Dimension) reconcile(ctx context.Context) error {
	if d.book == nil {
		return nil
	}
	for _, key := range slices.Concat([]int64{d.Index.LowestKey, d.Index.HighestKey}, d.Unknown.Ints, d.Blank.Ints) {
		d.book.counter.Use(key)
	}
	if err := d.explain(ctx, d.Ledger.CheckAgainst(d.Index)); err != nil {
		return err
	}
	for member, row := range d.Ledger.Arrivals(d.Index) {
		switch {
		case row >= 0 && d.Ledger.Surrogate.SameValue(member, d.Index.Surrogate, int(row)):
			d.LoadedBack = true
		case int(d.book.owners[member]) != d.number:
		case row < 0:
			d.Outstanding++
		default:
			d.Superseded.Count++
			d.Superseded.Digest += xxh3.HashString(value.Text(d.Ledger.Surrogate, member))
		}
	}
	return nil
}

func (d *Dimension) explain(ctx context.Context, err error) error {
	if collision, ok := errors.AsType[*lookup.Collision](err); ok {
		return d.explainCollision(ctx, collision)
	}
	return err
}

// Unrepaired returns about how many inferred members have arrived under another key since published facts were last rid of such keys.
func (d *Dimension) Unrepaired() int64 {
	if d.Superseded.Count == 0 || d.isFirst() || d.Superseded == d.earlier.Repaired {
		return 0
	}
	return max(d.Superseded.Count-d.earlier.Repaired.Count, 1)
}

// OutstandingByBatch counts the inferred members that the extract still lacks, by the batch that inferred them.
func (d *Dimension) OutstandingByBatch() map[int]int64 {
	counts := map[int]int64{}
	if d.book != nil {
		for member, row := range d.Ledger.Arrivals(d.Index) {
			if row < 0 && int(d.book.owners[member]) == d.number {
				counts[d.BatchOf(member)]++
			}
		}
	}
	return counts
}

// BatchOf returns the batch that inferred a member of the ledger.
func (d *Dimension) BatchOf(member int) int { return int(d.book.batches[member]) }

// IsEarlier reports whether a member of the ledger was inferred before this batch.
func (d *Dimension) IsEarlier(member int) bool { return member < d.book.restored }

// Infer returns the ledger's member for a missing key, and issues a key if it has none. It is the
// only place where keys are made, and is called in input order.
func (d *Dimension) Infer(key []*formats.Column, missing lookup.Missing) (int, error) {
	if member := d.Ledger.Find(key, missing); member >= 0 {
		return member, nil
	}
	member, err := d.Ledger.Issue(key, missing, d.numbering)
	if err != nil || member == math.MaxInt32 {
		overflow := fault.New(fault.Data, "no key is left for the new member %s of %s: its surrogate key %s is %s",
			QuoteKey(key, int(missing.Row)), d.Name, fault.Quote(d.SurrogateKey), d.Unknown.Type)
		return 0, overflow.Fix("declare a wider type for it in `types`, or change `new_keys`")
	}
	if d.numbering.Scheme == lookup.Natural && (d.Unknown.SameValue(0, d.Ledger.Surrogate, member) || d.Blank.SameValue(0, d.Ledger.Surrogate, member)) {
		return 0, fault.New(fault.Data, "the new member %s of %s would have the key of the unknown or blank member", QuoteKey(key, int(missing.Row)), d.Name).
			Fix("add that member to the extract, or change `unknown_key` or `blank_key`")
	}
	d.book.owners, d.book.batches = append(d.book.owners, int32(d.number)), append(d.book.batches, int32(d.set.batch))
	d.set.journal = append(d.set.journal, entry{int32(d.number), int32(member)})
	return member, nil
}

// UseSpecial notes that a written fact has the unknown key, or the blank key. It is called in input order.
func (d *Dimension) UseSpecial(blank bool) {
	key, member := d.Unknown, unknownMember
	if blank {
		key, member = d.Blank, blankMember
	}
	text := value.Text(key, 0)
	if slices.ContainsFunc(d.book.special, func(s special) bool { return s.key == text }) {
		return
	}
	used := special{key: text, isNew: true}
	if !d.Index.HasSurrogate(key) {
		used.owner = d
	}
	d.book.special = append(d.book.special, used)
	d.set.journal = append(d.set.journal, entry{int32(d.number), member})
}

// checkNewKeys refuses new keys that were not counted, and so might be taken.
func (d *Dimension) checkNewKeys(ctx context.Context) error {
	if d.Ledger.Len() == d.book.restored || d.numbering.Scheme != lookup.Hashed && d.numbering.Scheme != lookup.Natural {
		return nil
	}
	if _, err := d.Ledger.Members(); err != nil {
		return d.explain(ctx, err)
	}
	err := d.explain(ctx, d.Ledger.CheckAgainst(d.Index))
	if collision, ok := errors.AsType[*fault.Error](err); ok {
		collision.Problem = strings.Replace(collision.Problem, "factkey issued it", "factkey would issue it", 1)
	}
	return err
}
