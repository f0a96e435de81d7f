package verify

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/factkey/factkey/convert/verify/internal/members"
	"github.com/factkey/factkey/convert/verify/internal/rows"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/value"
)

// earliest is 1900-01-01, where the history of an inferred member starts.
const earliest = -25567 * formats.MicrosPerDay

// inferredCheck compares a dimension's files in inferred/ with the keys that it has issued.
type inferredCheck struct {
	run       *verifier
	dimension *dimension
	check     *Check
	// fileBatches wrote the files, in order. That of a full refresh or a restore has the members of earlier batches too.
	fileBatches []int

	// The members that should be in the files under check, by the numbers of their surrogate keys.
	surrogates rules.Set
	parts      []formats.Column
	starts     formats.Column // NULL for a member from the start
	batches    []int32        // of their files; 0 for the unknown and blank members, which come first
	issuedIn   []int32        // the batches that issued them
	kinds      []placeholderKind
	seen       []bool
	buffer     []byte
	// justKept has the keys that were kept with the latest extract, which must have those that lack a placeholder.
	justKept rules.Set
	// isInexact says that some value of the file under check could not be recomputed.
	isInexact bool
}

type placeholderKind uint8

const (
	inferredMember placeholderKind = iota
	// A member that keeps its own key has a placeholder once the extract lacks that key, which may be in a later batch.
	keptMember
	// The placeholder of a revoked key goes, unless its file was away or has been restored.
	revokedMember
	// A revoked key that another member has kept since may have the placeholder of either, and a corrected one either code.
	eitherMember
)

func kindOf(issued *issuedKeys, row int) placeholderKind {
	switch {
	case issued.recoded[row]:
		return eitherMember
	case issued.isKept(row):
		return keptMember
	case issued.revoked[row]:
		return revokedMember
	}
	return inferredMember
}

func (v *verifier) checkInferred(d *dimension) error {
	folder := inferredArea.Folder(d.job.Name)
	all := v.state.files[folder]
	files := slices.DeleteFunc(slices.Clone(all), func(f *file) bool { return !v.inScope(f.batch) })
	hasNewKeys := slices.ContainsFunc(v.state.files[keysArea.Folder(d.job.Name)], func(f *file) bool { return v.inScope(f.batch) })
	lacksFile := len(all) == 0 && len(d.state.Special) > 0
	if len(files)+len(v.state.foreign[folder]) == 0 && !hasNewKeys && !lacksFile {
		return nil
	}
	c := &inferredCheck{run: v, dimension: d, check: v.report.add(Check{Name: checkInferred, Dimension: d.job.Name})}
	for _, f := range all {
		c.fileBatches = append(c.fileBatches, f.batch)
	}
	slices.Sort(c.fileBatches)
	v.checkForeign(c.check, folder)
	if err := v.inspect(files); err != nil {
		return err
	}
	if err := c.readIssued(); err != nil {
		return err
	}
	var total int64
	unread := map[int]bool{}
	for _, f := range files {
		checkFile(c.check, f, d.state.Columns, nil)
		checkTypes(c.check, f, d.state.Columns)
		if f.gone {
			v.skip(f.batch, "", unavailable{reason: f.path + " was moved away"})
		}
		unread[f.batch] = f.gone || f.damage != nil
		if !unread[f.batch] {
			total += f.footer.Rows
			if err := c.check.failIfData(c.compareFile(f)); err != nil {
				return err
			}
		}
	}
	checkBytes(c.check, files)
	c.noteLost(unread, len(files) < len(all))
	c.check.Detail = fmt.Sprintf("%s, each once and as it was inferred", count(total, "member"))
	if !hasNewKeys {
		return nil
	}
	return v.checkIssuedOnce(d, c.check)
}

func (c *inferredCheck) readIssued() error {
	d := c.dimension
	c.starts.Reset(formats.Of(formats.Timestamp))
	for _, field := range d.fields(d.job.NaturalKey) {
		c.parts = append(c.parts, formats.Column{Type: field.Type})
	}
	var defaults []*formats.Column
	for i, name := range d.job.NaturalKey {
		defaults = append(defaults, members.Default(d.job, name, c.parts[i].Type))
	}
	for _, key := range d.state.Special {
		c.expect(rules.Literal(key, d.surrogateType()), defaults, rules.Null(c.starts.Type), 0, 0, inferredMember)
	}
	return c.run.scanIssued(d, d.keyer, 0, func(issued *issuedKeys) {
		for row, batch := range issued.batches.Ints {
			kind := kindOf(issued, row)
			if kind == keptMember && c.run.inScope(c.fileOf(int(batch))) && c.run.state.hasSameExtract(int(batch), d.job.Name) {
				c.justKept.Add(rules.AppendValue(nil, issued.surrogates, row))
			}
			// Earlier releases issued keys for codes that are now blank.
			isBlanked := issued.void[row] && !issued.surrogates.IsNull(row) && len(issued.parts) == 1 && issued.parts[0].Type.Kind == formats.String
			if isBlanked {
				kind = eitherMember
			}
			if (!issued.void[row] || issued.revoked[row] || isBlanked) && (c.run.inScope(c.fileOf(int(batch))) || issued.isKept(row)) {
				c.expect(issued.surrogates, issued.parts, issued.starts, row, int(batch), kind)
			}
		}
	})
}

// fileOf returns the batch whose file should have the members that a batch inferred.
func (c *inferredCheck) fileOf(batch int) int {
	if at, _ := slices.BinarySearch(c.fileBatches, batch); at < len(c.fileBatches) {
		return c.fileBatches[at]
	}
	return batch
}

func (c *inferredCheck) expect(surrogates *formats.Column, parts []*formats.Column, starts *formats.Column, row, batch int, kind placeholderKind) {
	c.buffer = rules.AppendValue(c.buffer[:0], surrogates, row)
	number := c.surrogates.Add(c.buffer)
	if int(number) < len(c.batches) {
		if c.kinds[number] != inferredMember {
			c.kinds[number] = eitherMember
		}
		return // checkIssuedOnce judges that
	}
	for i := range c.parts {
		c.parts[i].AppendRow(parts[i], row)
	}
	c.starts.AppendRow(starts, row)
	c.issuedIn = append(c.issuedIn, int32(batch))
	if batch > 0 {
		batch = c.fileOf(batch)
	}
	c.batches, c.seen = append(c.batches, int32(batch)), append(c.seen, false)
	c.kinds = append(c.kinds, kind)
}

func (c *inferredCheck) compareFile(f *file) error {
	d := c.dimension
	if f.footer.Rows != f.rows {
		c.check.fail(Mismatch{File: f.path}.with(count(f.rows, "member"), strconv.FormatInt(f.footer.Rows, 10)))
	}
	// Defaults are known only while the job is as it was.
	withDefaults := c.run.state.hadSameJobThroughout(f)
	type item = rows.Item[struct{}]
	scanner := rows.Scanner[struct{}]{Threads: c.run.options.Threads}
	err := scanner.Scan(rows.NewReader(c.run.ctx, publishedSpec(d.state.Columns), f.source), rows.Stage[struct{}]{Ordered: true, Do: func(it *item) error {
		from := origin{file: f.path, records: make([]int64, it.Batch.Len)}
		for row := range from.records {
			from.records[row] = it.Before + int64(row) + 1
		}
		c.compareBatch(&it.Batch, from, f.batch, withDefaults)
		return nil
	}})
	f.recomputed = withDefaults && !c.isInexact
	c.isInexact = false
	return err
}

func (c *inferredCheck) compareBatch(batch *rows.Batch, from origin, number int, withDefaults bool) {
	d := c.dimension
	keyAt := formats.IndexOfField(d.state.Columns, d.job.SurrogateKey)
	known, numbers := c.identify(batch, keyAt, from, number)
	found := gatherAll(batch.Columns, known)
	records := make([]int64, len(known))
	for i, row := range known {
		records[i] = from.records[row]
	}
	differences := differences{from: origin{from.file, records}}
	for at, field := range d.state.Columns {
		if at == keyAt {
			continue
		}
		expected := c.expectedColumn(field, found[at], numbers, number, withDefaults)
		if expected != nil {
			differences.compare(c.check, field.Name, "", expected, formats.Sequence(nil, len(known)), found[at])
		}
	}
	differences.report()
}

// identify returns the rows that hold an expected member for the first time, and the numbers of those members.
func (c *inferredCheck) identify(batch *rows.Batch, keyAt int, from origin, fileBatch int) (known, numbers []int32) {
	keys := batch.Columns[keyAt]
	for row := range batch.Len {
		c.buffer = rules.AppendValue(c.buffer[:0], keys, row)
		number, at := c.surrogates.Find(c.buffer), from.at(row, c.dimension.job.SurrogateKey)
		switch {
		case batch.Flaws[row] != rows.Sound:
			c.check.fail(from.at(row, "").with("values of the recorded types", "others"))
		case number < 0 || keys.IsNull(row) || c.batches[number] != 0 && int(c.batches[number]) != fileBatch && c.kinds[number] != eitherMember && c.kinds[number] != keptMember:
			c.check.fail(at.with("a key that was issued in this batch", show(keys, row)))
		case c.seen[number]:
			c.check.fail(at.with("each member once", show(keys, row)+" again"))
		case c.kinds[number] == eitherMember:
			c.seen[number], c.isInexact = true, true
		default:
			c.seen[number] = true
			known, numbers = append(known, int32(row)), append(numbers, number)
		}
	}
	return known, numbers
}

// expectedColumn returns what a column should hold for some members, or nil if that is not known.
func (c *inferredCheck) expectedColumn(field formats.Field, found *formats.Column, numbers []int32, batch int, withDefaults bool) *formats.Column {
	d, name := c.dimension, formats.NameKey(field.Name)
	expected := &formats.Column{Type: found.Type}
	part := formats.IndexOfName(d.job.NaturalKey, name)
	switch {
	case part >= 0:
		expected.AppendRows(&c.parts[part], numbers)
		for row, number := range numbers {
			if c.batches[number] == 0 && (!withDefaults || d.isStamped(name)) || d.keyer.IsTrimmed(found, expected, row) {
				expected.Set(row, found, row)
			}
		}
	case name == formats.NameKey(d.job.InferredFlag):
		flags := map[bool]*formats.Column{false: rules.Literal("false", field.Type), true: rules.Literal("true", field.Type)}
		for _, number := range numbers {
			expected.AppendRow(flags[c.batches[number] != 0], 0)
		}
	case name == formats.NameKey(d.job.ValidFrom) && !d.state.Bands:
		c.appendStarts(expected, found, numbers)
	case withDefaults && d.isStamped(name):
		c.appendStamps(expected, found, numbers, batch)
	case withDefaults:
		expected.Gather(members.Default(d.job, name, found.Type), make([]int32, len(numbers)))
		if name == formats.NameKey(d.job.ValidTo) || name == formats.NameKey(d.job.ValidFrom) {
			c.acceptKeptEnds(expected, found, numbers)
		}
	default:
		return nil
	}
	return expected
}

// acceptKeptEnds lets the placeholder of a member that has left end where its next version started, and keep its band.
func (c *inferredCheck) acceptKeptEnds(expected, found *formats.Column, numbers []int32) {
	expected.Own()
	for row, number := range numbers {
		if c.kinds[number] == keptMember && (expected.IsNull(row) || c.dimension.state.Bands) {
			expected.Set(row, found, row)
			c.isInexact = true
		}
	}
}

// appendStarts appends the start of each member. Text may spell a midnight with or without its time.
func (c *inferredCheck) appendStarts(expected, found *formats.Column, numbers []int32) {
	var times formats.Column
	rules.Clock{}.Moments(&times, found, value.Settings{})
	isFine := len(c.dimension.fineColumns()) > 0
	start := &formats.Column{Type: c.starts.Type, Len: 1, Ints: []int64{0}}
	for row, number := range numbers {
		start.Ints[0] = earliest
		if !c.starts.IsNull(int(number)) {
			start.Ints[0] = c.starts.Ints[number]
		}
		// Kept keys of one member that start together are filed some microseconds apart.
		const mostTies = 1000
		lead := start.Ints[0] - timeOr(&times, row, start.Ints[0]+1)
		if lead == 0 || isFine && max(lead, -lead) < mostTies || c.kinds[number] == keptMember && lead > 0 && lead < mostTies {
			expected.AppendRow(found, row)
		} else {
			expected.AppendRow(rules.Part{From: start.Type, To: found.Type}.Convert(start, 0), 0)
		}
	}
}

// noteLost remembers the members that were not found, for the check that each key has one. Those in files
// that were not read count as found.
func (c *inferredCheck) noteLost(unread map[int]bool, partial bool) {
	for _, isUnread := range unread {
		partial = partial || isUnread
	}
	for number, batch := range c.batches {
		switch {
		case c.seen[number] || unread[int(batch)] || batch == 0 && partial:
		case c.kinds[number] == inferredMember:
			c.dimension.lost.Add(c.surrogates.Key(int32(number)))
		case c.kinds[number] == keptMember && c.justKept.Find(c.surrogates.Key(int32(number))) >= 0:
			c.dimension.unplaced.Add(c.surrogates.Key(int32(number)))
		}
	}
}
