package sqlengine_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/types"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine"
	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
	"github.com/factkey/factkey/formats/fault"
)

// scans records the columns that each pass over a table asked for.
type scans map[string][][]int

func (s scans) table(name string, columns []sqlengine.Column, rows ...sql.Row) *sqlengine.Table {
	return &sqlengine.Table{Name: name, Columns: columns, Size: 1000 * int64(len(rows)), Scan: func(wanted []int) (sqlengine.Rows, error) {
		s[name] = append(s[name], wanted)
		left := rows
		return sqlengine.Rows{Next: func() (row sql.Row, _ error) {
			if len(left) == 0 {
				return nil, io.EOF
			}
			row = sql.Row{}
			for _, column := range wanted {
				row = append(row, left[0][column])
			}
			left = left[1:]
			return row, nil
		}}, nil
	}}
}

func day(n int) time.Time { return time.Date(2024, 1, n, 0, 0, 0, 0, time.UTC) }

func sample() (*sqlengine.Engine, scans) {
	s := scans{}
	return sqlengine.New([]*sqlengine.Table{
		s.table("f", []sqlengine.Column{
			{Name: "n", Type: types.Int64}, {Name: "code", Type: types.LongText}, {Name: "site", Type: types.LongText}, {Name: "size", Type: types.Int64},
			{Name: "day", Type: types.Date}, {Name: "odd `name\".x", Type: types.LongText},
		},
			sql.Row{int64(1), "a", "x", int64(10), day(1), "p"},
			sql.Row{int64(2), "A", "X", int64(20), day(5), "q"},
			sql.Row{int64(3), "a ", "x", int64(9007199254740993), day(9), "r"},
			sql.Row{int64(4), nil, "x", nil, nil, "s"}),
		s.table("d", []sqlengine.Column{
			{Name: "sk", Type: types.Int64}, {Name: "code", Type: types.LongText}, {Name: "site", Type: types.LongText}, {Name: "size", Type: types.MustCreateColumnDecimalType(18, 2)},
			{Name: "starts", Type: types.DatetimeMaxPrecision}, {Name: "digits", Type: types.LongText},
		},
			sql.Row{int64(7), "a", "x", apd.New(1000, -2), day(1), "010"},
			sql.Row{int64(8), "A", "x", apd.New(2040, -2), day(6), "20"},
			sql.Row{int64(9), nil, "x", nil, nil, nil}),
	}), s
}

func run(t *testing.T, engine *sqlengine.Engine, query string) (string, error) {
	rows, err := runInOrder(t, engine, query)
	slices.Sort(rows)
	return strings.Join(rows, "; "), err
}

func runInOrder(t *testing.T, engine *sqlengine.Engine, query string) ([]string, error) {
	var rows []string
	var schema sql.Schema
	start := func(columns sql.Schema) error {
		schema = columns
		return nil
	}
	err := engine.Query(t.Context(), query, start, func(row sql.Row) error {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = "NULL"
			if value != nil {
				values[i] = scalar.Format(value, schema[i].Type)
			}
		}
		rows = append(rows, strings.Join(values, " "))
		return nil
	})
	return rows, err
}

func TestJoinsAreRightAndScanOnce(t *testing.T) {
	for condition, want := range map[string]string{
		"f.code = d.code":                     "1 7; 2 8",
		"f.code = d.code AND f.site = d.site": "1 7",
		"f.code COLLATE utf8mb4_0900_ai_ci = d.code AND f.site COLLATE utf8mb4_0900_ai_ci = d.site": "1 7; 1 8; 2 7; 2 8",
		"d.code = f.code COLLATE utf8mb4_0900_ai_ci":                                                "1 7; 1 8; 2 7; 2 8",
		"LOWER(f.code) = LOWER(d.code) AND d.starts <= f.day":                                       "1 7; 2 7",
		"f.size = d.size AND f.code = d.code":                                                       "1 7",
		"d.size = f.size AND f.code = d.code":                                                       "1 7",
		"f.day = d.starts AND f.site = d.site":                                                      "1 7",
		"f.size = d.digits AND f.code = d.code":                                                     "1 7; 2 8",
		"d.digits = f.size AND f.code = d.code":                                                     "1 7; 2 8",
	} {
		for _, join := range []string{"JOIN", "LEFT JOIN"} {
			engine, scans := sample()
			got, err := run(t, engine, fmt.Sprintf("SELECT n, sk FROM f %s d ON %s WHERE COALESCE(sk, 0) > 0", join, condition))
			if err != nil || got != want || len(scans["f"]) != 1 || len(scans["d"]) != 1 {
				t.Errorf("%s on %s: got %q, %v in scans %v; want %q", join, condition, got, err, scans, want)
			}
		}
	}
}

func TestQueries(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT COUNT(*) FROM f":                                                                                      "4",
		"SELECT COUNT(DISTINCT code) FROM F":                                                                          "3",
		"SELECT `odd ``name\".x` FROM f WHERE N = 2;":                                                                 "q",
		"SELECT SUM(size) FROM f":                                                                                     "9007199254741023",
		"SELECT SUM(size) + 1 FROM f HAVING SUM(size) > 2":                                                            "9007199254741024",
		"SELECT site, SUM(DISTINCT n DIV 3), SUM(n > 1) FROM f GROUP BY 1":                                            "X 0 1; x 1 2",
		"SELECT SUM(n) OVER (ORDER BY n) FROM f":                                                                      "1; 10; 3; 6",
		"SELECT SUM(n) / 4, AVG(n), SUM(n * 1e0) FROM f":                                                              "2.5 2.5 10",
		"SELECT SUM(size) FROM d":                                                                                     "30.40",
		"SELECT n FROM f WHERE code NOT IN (SELECT code FROM d)":                                                      "",
		"SELECT n FROM f WHERE code IN (SELECT code FROM d)":                                                          "1; 2",
		"SELECT n, sk FROM f LEFT JOIN d ON f.code <=> d.code":                                                        "1 7; 2 8; 3 NULL; 4 9",
		"SELECT n, sk FROM f RIGHT JOIN d USING (code, site)":                                                         "1 7; NULL 8; NULL 9",
		"SELECT a.n, b.n FROM f a JOIN f b ON a.n + 1 = b.n":                                                          "1 2; 2 3; 3 4",
		"SELECT n FROM f, d WHERE f.code = d.code AND sk > n + 5":                                                     "1; 2",
		"SELECT n FROM f WHERE (size, code) IN (SELECT size, code FROM d)":                                            "1",
		"SELECT n FROM f WHERE NOT EXISTS (SELECT 1 FROM d WHERE d.code = f.code AND d.size = f.size)":                "2; 3; 4",
		"SELECT n, (SELECT MAX(sk) FROM d JOIN f g ON g.code = d.code WHERE g.n <= f.n) FROM f":                       "1 7; 2 8; 3 8; 4 8",
		"SELECT n, top FROM f JOIN (SELECT site, MAX(sk) top FROM d GROUP BY 1) x ON x.site = f.site AND top > n + 5": "1 9; 3 9",
		"WITH RECURSIVE r AS (SELECT 1 AS i UNION ALL SELECT n + 1 FROM f JOIN r ON n = i AND n < 3) SELECT i FROM r": "1; 2; 3",
		"SHOW TABLES": "d; f",
	} {
		engine, _ := sample()
		if got, err := run(t, engine, query); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", query, got, err, want)
		}
	}
	for _, query := range []string{"DESCRIBE f", "EXPLAIN SELECT * FROM f", "EXPLAIN PLAN SELECT * FROM f", "SELECT column_name FROM information_schema.columns"} {
		engine, _ := sample()
		if got, err := run(t, engine, query); err != nil || !strings.Contains(got, "site") {
			t.Errorf("%s: got %q, %v", query, got, err)
		}
	}
}

func TestOnlyUsedColumnsAreRead(t *testing.T) {
	engine, scans := sample()
	if _, err := run(t, engine, "SELECT n FROM f WHERE site = 'x'"); err != nil || fmt.Sprint(scans["f"]) != "[[0 2]]" {
		t.Errorf("read %v, %v", scans["f"], err)
	}
}

func TestWritesAndFilesAreRefused(t *testing.T) {
	folder := t.TempDir()
	written, readable := filepath.Join(folder, "written"), filepath.Join(folder, "readable")
	if err := os.WriteFile(readable, []byte("1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	to, from := sqlengine.Literal(written), sqlengine.Literal(readable)
	for _, query := range []string{
		"", "SELEC 1", "SELECT * FROM nowhere", "SELECT nothing FROM f", "SELECT 1; DROP TABLE f",
		"DELETE FROM f", "UPDATE f SET n = 1", "INSERT INTO f (n) VALUES (1)", "DROP TABLE f", "CREATE VIEW v AS SELECT 1",
		"SET GLOBAL max_connections = 1", "EXPLAIN ANALYZE DELETE FROM f", "PREPARE p FROM 'SELECT 1'",
		"SELECT n FROM f INTO OUTFILE " + to, "SELECT n INTO DUMPFILE " + to + " FROM f LIMIT 1",
		"SELECT 1 UNION SELECT 2 INTO OUTFILE " + to, "(SELECT 1) INTO OUTFILE " + to,
		"WITH c AS (SELECT 1) SELECT * FROM c INTO OUTFILE " + to, "EXPLAIN ANALYZE SELECT 1 INTO OUTFILE " + to,
		"SELECT Load_File(" + from + ")", "SELECT (SELECT LOAD_FILE(" + from + "))", "LOAD DATA INFILE " + from + " INTO TABLE f",
	} {
		engine, _ := sample()
		_, err := run(t, engine, query)
		if found, ok := errors.AsType[*fault.Error](err); !ok || found.Class != fault.Usage {
			t.Errorf("%s: got %v", query, err)
		}
	}
	if _, err := os.Stat(written); err == nil {
		t.Error("a file was written")
	}
}

func TestSyntaxErrorSaysWhereAndWhatToDo(t *testing.T) {
	engine, _ := sample()
	_, err := run(t, engine, "SELEC 1")
	if got := fault.From(err); got.Problem != "syntax error at position 6 near 'SELEC'" || !strings.Contains(got.Remedy, "MySQL") {
		t.Errorf("got %q, with the remedy %q", got.Problem, got.Remedy)
	}
}

func TestErrorOfTableKeepsItsClass(t *testing.T) {
	engine := sqlengine.New([]*sqlengine.Table{{Name: "t", Columns: []sqlengine.Column{{Name: "n", Type: types.Int64}}, Scan: func([]int) (sqlengine.Rows, error) {
		return sqlengine.Rows{Next: func() (sql.Row, error) { return nil, io.ErrUnexpectedEOF }}, nil
	}}})
	if _, err := run(t, engine, "SELECT SUM(n) FROM t"); err == nil || fault.From(err).Class != fault.IO {
		t.Errorf("got %v", err)
	}
}

func TestQueriesThatShareAnEngineSeeTheirOwnTables(t *testing.T) {
	shared, _ := sample()
	var queries sync.WaitGroup
	for n := range int64(8) {
		queries.Go(func() {
			engine := shared.With([]*sqlengine.Table{scans{}.table("f", []sqlengine.Column{{Name: "n", Type: types.Int64}}, sql.Row{n})})
			got, err := run(t, engine, "SELECT a.n + b.n FROM f a JOIN f b ON a.n = b.n")
			if err != nil || got != fmt.Sprint(2*n) {
				t.Errorf("got %q, %v; want %d", got, err, 2*n)
			}
			if _, err := run(t, engine, "SELECT * FROM d"); err == nil {
				t.Error("found a table of the engine that it came from")
			}
		})
	}
	queries.Wait()
}

func TestLiteralStaysText(t *testing.T) {
	engine, _ := sample()
	for _, text := range []string{`'`, `\`, `\'; --`, "a\x00b\n", `50\% _`, `"é"`} {
		if got, err := run(t, engine, "SELECT "+sqlengine.Literal(text)); err != nil || got != text {
			t.Errorf("got %q, %v; want %q", got, err, text)
		}
	}
}
