package verify

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/types"

	"github.com/factkey/factkey/convert/job"
	"github.com/factkey/factkey/convert/verify/internal/members"
	"github.com/factkey/factkey/convert/verify/internal/rules"
	"github.com/factkey/factkey/convert/verify/internal/sqlengine"
	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/formats/flow"
	"github.com/factkey/factkey/formats/value"
)

// shareGroups is the fewest groups that pay for planning the query once more, on another thread.
const shareGroups = 20_000

// verdict is what SQL says of a group whose published key is wrong.
type verdict struct {
	number          int32
	group           group
	key             string
	hasKey          bool
	matched, infers bool
}

// keyQuery returns the query that finds the groups of a lookup whose published key is wrong.
// Natural keys are numbers, and surrogate keys integers or text, so that the engine's coercions play no part.
func keyQuery(l *lookup) string {
	join, matches, lacksVersion := "m.natural_key = g.natural_key", "m.in_extract", "FALSE"
	if l.dimension.hasHistory() {
		join += " AND m.valid_from = g.period_start"
		matches, lacksVersion = "m.valid_from <= g.least_as_of AND g.greatest_as_of < m.valid_until", "m.in_extract"
	}
	if l.dimension.hasHistory() && l.job.AsOf == job.Now {
		lacksVersion += " AND NOT (m.is_last AND m.valid_until <= g.least_as_of)"
	}
	issued := "m.issued_key"
	if l.members.HasEarly() {
		const isEarly = "COALESCE(g.greatest_as_of < m.early_until, FALSE)"
		lacksVersion += " AND NOT " + isEarly
		issued = "CASE WHEN " + isEarly + " THEN m.early_key ELSE m.issued_key END"
	}
	special := func(why reason) string { return sqlLiteral(&l.members.Surrogates, l.specialRow(why)) }
	notFoundKey, infers := special(notFound), "FALSE"
	if l.job.OnMissing == job.Infer {
		notFoundKey = issued
		if l.members.HasKept() {
			notFoundKey = "COALESCE(g.kept_key, " + issued + ")"
		}
		infers = fmt.Sprintf("g.natural_key > %d AND NOT COALESCE(%s OR %s, FALSE)", blankKey, matches, lacksVersion)
	}
	expected := fmt.Sprintf(`CASE
    WHEN %s THEN m.surrogate_key
    WHEN g.natural_key = %d THEN %s
    WHEN g.natural_key IS NULL OR %s THEN %s
    ELSE %s END`, matches, blankKey, special(blank), lacksVersion, special(noVersion), notFoundKey)
	return fmt.Sprintf(`SELECT g.group_id, %[1]s AS expected_key,
  %[2]s AS matches, %[3]s AS infers
FROM key_groups g LEFT JOIN members m ON %[4]s
WHERE NOT g.published_key <=> %[1]s
  OR g.published_key IS NULL AND %[3]s`, expected, matches, infers, join)
}

func isSQLInteger(t formats.Type) bool { return t.IsInteger() && t.Kind != formats.Uint64 }

func sqlLiteral(keys *formats.Column, row int32) string {
	switch key := sqlKey(keys, row).(type) {
	case int64:
		return strconv.FormatInt(key, 10)
	case string:
		return sqlengine.Literal(key)
	}
	return "NULL"
}

// sqlKey returns a surrogate key as the SQL engine takes it.
func sqlKey(keys *formats.Column, row int32) any {
	switch {
	case row == members.None || keys.IsNull(int(row)):
		return nil
	case isSQLInteger(keys.Type):
		return keys.Ints[row]
	}
	return value.Text(keys, int(row))
}

func sqlKeyType(t formats.Type) sql.Type {
	if isSQLInteger(t) {
		return types.Int64
	}
	return types.LongText
}

// sqlColumn is a column of a table whose rows are of type T.
type sqlColumn[T any] struct {
	name  string
	kind  sql.Type
	value func(T) any
}

// newSQLTable returns a table, and the function that makes some columns of one of its rows.
func newSQLTable[T any](name string, size int, columns []sqlColumn[T]) (*sqlengine.Table, func(item T, wanted []int) sql.Row) {
	table := &sqlengine.Table{Name: name, Size: int64(size)}
	for _, column := range columns {
		table.Columns = append(table.Columns, sqlengine.Column{Name: column.name, Type: column.kind})
	}
	return table, func(item T, wanted []int) sql.Row {
		row := make(sql.Row, len(wanted))
		for i, at := range wanted {
			row[i] = columns[at].value(item)
		}
		return row
	}
}

// periodOf returns a period. A key that the extract lacks has an empty one, without a row.
func periodOf(table *members.Table, period int32) rules.Period {
	if period == members.None {
		return rules.Period{From: rules.Always, Until: rules.Always, Row: members.None}
	}
	return table.Period(period)
}

// membersTable has a row for each period in which one member serves a key, and one for each key that was only issued.
func membersTable(l *lookup) *sqlengine.Table {
	type member struct{ key, period int32 }
	t := l.members
	keyType := sqlKeyType(t.Surrogates.Type)
	table, rowOf := newSQLTable("members", t.PeriodCount(), []sqlColumn[member]{
		{"natural_key", types.Int64, func(m member) any { return int64(m.key) }},
		{"valid_from", types.Int64, func(m member) any { return periodOf(t, m.period).From }},
		{"valid_until", types.Int64, func(m member) any { return periodOf(t, m.period).Until }},
		{"in_extract", types.Boolean, func(m member) any { return m.period != members.None }},
		{"is_last", types.Boolean, func(m member) any { return m.period != members.None && t.IsLast(m.key, m.period) }},
		{"surrogate_key", keyType, func(m member) any { return sqlKey(&t.Surrogates, t.RowOf(m.period)) }},
		{"issued_key", keyType, func(m member) any { return sqlKey(&t.Surrogates, t.IssuedRow(m.key)) }},
		{"early_until", types.Int64, func(m member) any { return t.Early(m.key, l.batch).Until }},
		{"early_key", keyType, func(m member) any { return sqlKey(&t.Surrogates, t.Early(m.key, l.batch).Row) }},
	})
	table.Key = []string{"natural_key"}
	if l.dimension.hasHistory() {
		table.Key = append(table.Key, "valid_from")
	}
	table.Find = func(values sql.Row, wanted []int) sql.Row {
		key, _ := values[0].(int64)
		from, _ := values[len(values)-1].(int64)
		if key < 0 {
			return nil
		}
		return rowOf(member{int32(key), t.PeriodAt(int32(key), from)}, wanted)
	}
	return table
}

// groupsTable has the groups that have these numbers.
func (k *keyCheck) groupsTable(numbers []int32) *sqlengine.Table {
	t := k.lookup.members
	published := &formats.Column{Type: t.Surrogates.Type}
	var g group // that of the row which is being made
	unlessUntimed := func(at int64) any {
		if g.key.side == untimed {
			return nil
		}
		return at
	}
	const many = 1 << 30 // so that the groups stream, and the members are looked up
	table, rowOf := newSQLTable("key_groups", many, []sqlColumn[int32]{
		{"group_id", types.Int64, func(number int32) any { return int64(number) }},
		{"natural_key", types.Int64, func(int32) any {
			if g.key.natural == illegalKey {
				return nil
			}
			return int64(g.key.natural)
		}},
		{"period_start", types.Int64, func(int32) any { return periodOf(t, g.key.period).From }},
		{"least_as_of", types.Int64, func(int32) any { return unlessUntimed(g.least) }},
		{"greatest_as_of", types.Int64, func(int32) any { return unlessUntimed(g.greatest) }},
		{"kept_key", sqlKeyType(published.Type), func(int32) any { return sqlKey(&t.Surrogates, g.key.kept) }},
		{"published_key", sqlKeyType(published.Type), func(int32) any {
			if !g.key.isNull && isSQLInteger(published.Type) {
				return g.key.published
			}
			k.groups.setPublished(published, g.key)
			return sqlKey(published, 0)
		}},
	})
	table.Scan = func(wanted []int) (sqlengine.Rows, error) {
		left := numbers
		return sqlengine.Rows{Next: func() (sql.Row, error) {
			if len(left) == 0 {
				return nil, io.EOF
			}
			var err error
			if len(left)%prefetchRun == 0 {
				err = k.fact.run.ctx.Err()
			}
			number := left[0]
			left = left[1:]
			k.groups.get(number, &g)
			return rowOf(number, wanted), err
		}}, nil
	}
	return table
}

// share is some groups of one lookup, which a thread has SQL judge.
type share struct {
	check    *keyCheck
	engine   *sqlengine.Engine
	verdicts []verdict
}

// findWrongGroups runs the queries of some lookups side by side. The verdicts of each are in the order of the rows.
func (f *fact) findWrongGroups(checks []*keyCheck) (map[*keyCheck][]verdict, error) {
	v := f.run
	var shares []share
	for _, k := range checks {
		numbers := k.groups.all()
		total := len(numbers)
		n := min(v.options.Threads, total/shareGroups+1)
		for i := range n {
			tables := []*sqlengine.Table{k.groupsTable(numbers[total*i/n : total*(i+1)/n]), membersTable(k.lookup)}
			shares = append(shares, share{check: k, engine: v.engine().With(tables)})
		}
		if err := k.showSQL(shares[len(shares)-1].engine, total); err != nil {
			return nil, err
		}
	}
	err := flow.Each(v.ctx, v.options.Threads, len(shares), func(i int) error { return shares[i].run(v.ctx) })
	if isData(err) {
		// The statement is ours, so its failure says nothing about the output.
		err = fault.New(fault.Internal, "the query for the keys of %s failed: %v", f.job.Name, err).Fix("this is a bug in factkey; please report it")
	}
	verdicts := map[*keyCheck][]verdict{}
	for _, s := range shares {
		verdicts[s.check] = append(verdicts[s.check], s.verdicts...)
	}
	for _, list := range verdicts {
		slices.SortStableFunc(list, func(a, b verdict) int { return compareFirstRows(&a.group, &b.group) })
	}
	return verdicts, err
}

func (s *share) run(ctx context.Context) error {
	return s.engine.Query(ctx, keyQuery(s.check.lookup), func(sql.Schema) error { return nil }, func(row sql.Row) error {
		number, _ := row[0].(int64)
		wrong := verdict{number: int32(number), key: fmt.Sprint(row[1]), hasKey: row[1] != nil, matched: sql.IsTrue(row[2]), infers: sql.IsTrue(row[3])}
		s.check.groups.get(wrong.number, &wrong.group)
		s.verdicts = append(s.verdicts, wrong)
		return nil
	})
}

// showSQL prints the query, and its plan as a comment.
func (k *keyCheck) showSQL(engine *sqlengine.Engine, groups int) error {
	w := k.fact.run.options.ShowSQL
	if w == nil {
		return nil
	}
	query := keyQuery(k.lookup)
	heading := fmt.Sprintf("-- %s.%s: %s", k.fact.job.Name, k.lookup.job.As, count(int64(groups), "group"))
	for _, line := range append([]string{heading}, strings.Split(query+";", "\n")...) {
		fmt.Fprintln(w, fault.Printable(line))
	}
	steps, err := engine.Plan(k.fact.run.ctx, query)
	fmt.Fprintf(w, "-- plan: %s\n\n", strings.Join(steps, ", "))
	return err
}
