package formula

import (
	"errors"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/dolthub/go-mysql-server/sql"
	"github.com/dolthub/go-mysql-server/sql/expression"
	"github.com/dolthub/go-mysql-server/sql/types"
	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"github.com/factkey/factkey/convert/verify/internal/sqlengine/scalar"
	"github.com/factkey/factkey/internal/lazy"
)

var errUnreadable = errors.New("a value cannot be read as its expression needs")

func (f *Formula) convert(arg operand, to sql.Type) operand {
	return operand{Expression: scalar.Convert(f.ctx, arg.Expression, to)}
}

func (f *Formula) text(arg operand) operand {
	if arg.isZoned {
		arg = f.local(arg)
	}
	return f.convert(arg, types.LongText)
}

// reading is a function of text, which is NULL where that is blank.
func (f *Formula) reading(arg operand, result sql.Type, read func(text string) (any, error)) operand {
	return strict(result, func(values sql.Row) (any, error) {
		text := strings.TrimSpace(values[0].(string))
		if text == "" {
			return nil, nil
		}
		return read(text)
	}, f.text(arg))
}

var numberText = lazy.Regexp(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$`)

// fraction gives the exact value of text or a number. A float has that of its shortest spelling.
func (f *Formula) fraction(arg operand) operand {
	return f.reading(arg, scalar.FractionType, func(text string) (any, error) {
		if !numberText().MatchString(text) {
			return nil, errUnreadable
		}
		exact, _ := new(big.Rat).SetString(text)
		return exact, nil
	})
}

func (f *Formula) float(arg operand) operand {
	if f.kind(arg) != scalar.Text {
		return f.convert(arg, scalar.FloatType)
	}
	return f.reading(arg, scalar.FloatType, func(text string) (any, error) {
		if !numberText().MatchString(text) {
			return nil, errUnreadable
		}
		return strconv.ParseFloat(text, 64)
	})
}

// integer rounds a number, but refuses text that has a fraction.
func (f *Formula) integer(arg operand) operand {
	if f.kind(arg) == scalar.Integer {
		// The engine holds an integer in any of Go's types.
		return strict(types.Int64, func(values sql.Row) (any, error) { return strconv.ParseInt(scalar.Format(values[0], nil), 10, 64) }, arg)
	}
	isText := f.kind(arg) == scalar.Text
	return strict(types.Int64, func(values sql.Row) (any, error) {
		exact := values[0].(*big.Rat)
		whole := scalar.Round(exact, 0).Num()
		if isText && !exact.IsInt() || !whole.IsInt64() {
			return nil, errUnreadable
		}
		return whole.Int64(), nil
	}, f.fraction(arg))
}

// onClock returns what the job's clocks show at an instant, as a time in UTC.
func (f *Formula) onClock(at time.Time) time.Time {
	if at.UTC().Year() < 0 || at.UTC().Year() > 10000 {
		return at.UTC() // it stands for an open end
	}
	at = at.In(f.zone)
	return time.Date(at.Year(), at.Month(), at.Day(), at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), time.UTC)
}

// local gives a date, or a time on the job's clocks.
func (f *Formula) local(arg operand) operand {
	switch {
	case arg.isZoned:
		return strict(types.DatetimeMaxPrecision, func(values sql.Row) (any, error) { return f.onClock(values[0].(time.Time)), nil }, arg)
	case f.isTime(arg):
		return arg
	}
	return f.reading(arg, types.DatetimeMaxPrecision, func(text string) (any, error) { return f.readTime(text) })
}

func (f *Formula) readTime(text string) (time.Time, error) {
	micros, isZoned, ok := f.times.Read([]byte(text))
	switch {
	case !ok:
		return time.Time{}, errUnreadable
	case isZoned:
		return f.onClock(time.UnixMicro(micros)), nil
	}
	return time.UnixMicro(micros).UTC(), nil
}

func size(digits *ast.SQLVal) int {
	if digits == nil {
		return -1
	}
	n, _ := strconv.Atoi(string(digits.Val)) // too many digits give the greatest int
	return n
}

func (f *Formula) cast(arg operand, to *ast.ConvertType) (operand, error) {
	switch name := strings.ToLower(to.Type); name {
	case "signed":
		return f.integer(arg), nil
	case "unsigned":
		return strict(types.Int64, func(values sql.Row) (any, error) {
			if values[0].(int64) < 0 {
				return nil, errUnreadable
			}
			return values[0], nil
		}, f.integer(arg)), nil
	case "decimal":
		return plain(scalar.Cast(name, size(to.Length), size(to.Scale))(f.ctx, []sql.Expression{f.fraction(arg).Expression}))
	case "double":
		return f.float(arg), nil
	case "date":
		return f.convert(f.local(arg), types.Date), nil
	case "time":
		return f.timeOfDay(arg), nil
	case "datetime":
		return f.convert(f.local(arg), types.DatetimeMaxPrecision), nil
	case "char":
		if to.Length == nil {
			return f.computed(f.text(arg)), nil
		}
		return f.call("left", []operand{arg, {Expression: expression.NewLiteral(int64(size(to.Length)), types.Int64)}})
	}
	return operand{}, unsupported(to)
}

// computed keeps a result from being taken for a literal.
func (f *Formula) computed(arg operand) operand {
	return operand{Expression: scalar.Labelled(f.ctx, "computed", arg.Expression)}
}

var clockText = lazy.Regexp(`^[^:]{1,2}:`)

func (f *Formula) timeOfDay(arg operand) operand {
	switch f.kind(arg) {
	case scalar.Time:
		return arg
	case scalar.Text:
		arg = f.reading(arg, types.DatetimeMaxPrecision, func(text string) (any, error) {
			micros, isZoned, ok := f.times.Read([]byte("1970-01-01 " + text))
			if clockText().MatchString(text) && ok && !isZoned {
				return time.UnixMicro(micros).UTC(), nil
			}
			return f.readTime(text)
		})
	}
	return f.convert(f.local(arg), scalar.TimeType)
}
