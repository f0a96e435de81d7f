package formula

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/expression"
	"github.com/dolthub/go-mysql-server/sql/expression/function"
	"github.com/dolthub/go-mysql-server/sql/types"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
	"github.com/factkey/factkey/internal/lazy"
)

// parameters spells what each function takes, as text, integers, dates or times, and times of day. The last repeats.
var parameters = map[string]string{
	"concat": "t", "upper": "t", "lower": "t", "replace": "t", "left": "ti", "right": "ti", "substring": "ti", "substr": "ti",
	"lpad": "tit", "rpad": "tit", "regexp_substr": "ttiit", "regexp_replace": "tttiit",
	"date": "d", "year": "d", "month": "d", "hour": "h", "date_format": "dt",
}

func (f *Formula) call(name string, args []operand) (operand, error) {
	switch {
	case name == "coalesce":
		values, isZoned := f.alternatives(args)
		e, err := scalar.Function(name)(f.ctx, values)
		return f.chosen(e, args, isZoned), err
	case name == "nullif" && len(args) == 2:
		isSame, err := f.compare(ast.EqualStr, args[0], args[1])
		if err != nil {
			return operand{}, err
		}
		return f.choose([]operand{isSame}, []operand{{Expression: expression.NewLiteral(nil, types.Null)}, args[0]})
	case parameters[name] == "":
		return operand{}, scalar.Unsupported(name)
	}
	kinds := parameters[name]
	for i, arg := range args {
		args[i] = map[byte]func(operand) operand{'t': f.text, 'i': f.integer, 'd': f.local, 'h': f.timeOfDay}[kinds[min(i, len(kinds)-1)]](arg)
	}
	switch name {
	case "lpad", "rpad":
		return strict(types.LongText, func(values sql.Row) (any, error) { return pad(name, values) }, args...), nil
	case "regexp_substr":
		return search(substringOf, 2, args), nil
	case "regexp_replace":
		return search(replaced, 3, args), nil
	case "substring", "substr":
		args = f.withinText(args)
	}
	return f.eager(args, func(fields []sql.Expression) (sql.Expression, error) { return scalar.Function(name)(f.ctx, fields) })
}

// withinText bounds the position and length of SUBSTRING, which the engine adds up without a care for overflow.
func (f *Formula) withinText(args []operand) []operand {
	const beyondAnyText = 1 << 40
	for i, arg := range args[1:] {
		args[1+i] = strict(types.Int64, func(values sql.Row) (any, error) {
			return max(min(values[0].(int64), beyondAnyText), -beyondAnyText), nil
		}, arg)
	}
	return args
}

func (f *Formula) trim(args []operand, sides string) operand {
	trimmed, _ := f.eager([]operand{f.text(args[0]), f.text(args[1])}, func(fields []sql.Expression) (sql.Expression, error) {
		return function.NewTrim(fields[0], fields[1], sides), nil
	})
	return f.convert(trimmed, types.LongText)
}

// pad never shortens, as the engine's would.
func pad(name string, values sql.Row) (any, error) {
	const longest = 1024
	text, length, filler := values[0].(string), values[1].(int64), []rune(values[2].(string))
	if length > longest {
		return nil, errors.New("the padding is too long")
	}
	lacking := int(max(length, 0)) - utf8.RuneCountInString(text)
	if lacking <= 0 || len(filler) == 0 {
		return text, nil
	}
	padding := string(slices.Repeat(filler, lacking)[:lacking])
	if name == "lpad" {
		return padding + text, nil
	}
	return text + padding, nil
}

// search stands in for the engine's regular expressions, which are ICU's in a build with cgo, and which in one
// without it know no groups and count positions in bytes. The options start at some argument.
func search(finish func(head, rest string, matches [][]int, occurrence int, values sql.Row) any, options int, args []operand) operand {
	var pattern *regexp.Regexp
	return strict(types.LongText, func(values sql.Row) (_ any, err error) {
		given := slices.Concat(values[options:], sql.Row{int64(1), int64(0), ""}[len(values)-options:])
		if pattern == nil {
			flags := strings.NewReplacer("c", "(?-i)", "i", "(?i)", "m", "(?m)", "n", "(?s)").Replace(given[2].(string))
			pattern, err = regexp.Compile(flags + values[1].(string))
		}
		if err != nil || given[0].(int64) < 1 {
			return nil, fmt.Errorf("the search is malformed: %w", err)
		}
		text := []rune(values[0].(string))
		skipped := min(given[0].(int64)-1, int64(len(text)))
		rest := string(text[skipped:])
		return finish(string(text[:skipped]), rest, pattern.FindAllStringSubmatchIndex(rest, -1), int(given[1].(int64)), values), nil
	}, args...)
}

func substringOf(_, text string, matches [][]int, occurrence int, _ sql.Row) any {
	occurrence = max(occurrence, 1)
	if len(matches) < occurrence {
		return nil
	}
	return text[matches[occurrence-1][0]:matches[occurrence-1][1]]
}

var replacementPart = lazy.Regexp(`(?s)\\.|\$[0-9]`)

func replaced(head, text string, matches [][]int, occurrence int, values sql.Row) any {
	result := text
	for i, match := range slices.Backward(matches) {
		if occurrence != 0 && occurrence != i+1 {
			continue
		}
		replacement := replacementPart().ReplaceAllStringFunc(values[2].(string), func(part string) string {
			if part[0] == '\\' {
				return part[1:]
			}
			group := 2 * int(part[1]-'0')
			if group >= len(match) || match[group] < 0 {
				return ""
			}
			return text[match[group]:match[group+1]]
		})
		result = result[:match[0]] + replacement + result[match[1]:]
	}
	return head + result
}
