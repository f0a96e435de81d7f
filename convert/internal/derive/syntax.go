package derive

import (
	"strconv"
	"strings"

	ast "github.com/dolthub/vitess/go/vt/sqlparser"

	"github.com/factkey/factkey/formats"
	"github.com/factkey/factkey/formats/fault"
	"github.com/factkey/factkey/internal/lazy"
)

// term is an expression as it was written, before its columns have types.
type term struct {
	// op is one of the constants below, a comparison such as "<=", or a function's name in upper case.
	op string
	// text is a column's name, a literal's value, the sides that TRIM works on, or the type of a CAST.
	text string
	// length and scale are those of the type of a CAST, or -1.
	length, scale int
	args          []*term
}

const (
	opColumn = "column"
	opText   = "text"
	opNumber = "number"
	opBool   = "bool"
	opNull   = "null"
	opAnd    = "AND"
	opOr     = "OR"
	opNot    = "NOT"
	opIsNull = "IS NULL"
	opIn     = "IN"
	opCast   = "CAST"
	// The arguments of opCase are each condition and its result, and last the result for none.
	opCase = "CASE"
)

// maxTerms bounds an expression in which CASE and BETWEEN repeat their operands.
const maxTerms = 100_000

// String spells a term so that spaces, brackets and the case of names make no difference. Digests of it are stored.
func (t *term) String() string {
	text := t.text
	if t.op == opColumn {
		text = formats.NameKey(text)
	}
	parts := []string{strconv.Quote(text)}
	if t.op == opCast {
		parts = append(parts, strconv.Itoa(t.length), strconv.Itoa(t.scale))
	}
	for _, arg := range t.args {
		parts = append(parts, arg.String())
	}
	return t.op + "(" + strings.Join(parts, " ") + ")"
}

// walk visits a term, and then its arguments if visit returns true.
func (t *term) walk(visit func(*term) bool) {
	if visit(t) {
		for _, arg := range t.args {
			arg.walk(visit)
		}
	}
}

func apply(op string, args ...*term) *term { return &term{op: op, args: args} }

func refuse(format string, args ...any) *fault.Error { return fault.New(fault.Usage, format, args...) }

const quotingRemedy = "write one SQL expression, with text in single quotes, and `backticks` around a column's name that is an SQL word or has spaces or other signs"

func parse(text string) (_ *term, err error) {
	if err := checkPitfalls(text); err != nil {
		return nil, err
	}
	defer func() {
		if recover() != nil { // the parser answers some malformed text so
			err = refuse("this is not an SQL expression").Fix("%s", quotingRemedy)
		}
	}()
	statement, err := ast.Parse("SELECT " + text)
	if err != nil {
		return nil, refuse("this is not an SQL expression%s", nearOf(err)).Fix("%s", quotingRemedy)
	}
	e := onlyExpression(statement)
	if e == nil {
		return nil, refuse("this is more than one expression").Fix("%s", quotingRemedy)
	}
	t, err := termOf(e)
	if err != nil {
		return nil, err
	}
	terms := 0
	t.walk(func(*term) bool {
		terms++
		return terms <= maxTerms
	})
	if terms > maxTerms {
		return nil, refuse("the expression is too large").Fix("give its parts names of their own under `derive`, and `drop` them")
	}
	return t, nil
}

var nearWord = lazy.Regexp(`near '(?s)(.+)'$`)

func nearOf(syntaxError error) string {
	match := nearWord().FindStringSubmatch(syntaxError.Error())
	if match == nil {
		return ""
	}
	return ": it goes wrong near " + fault.Quote(match[1])
}

var quotedOrPipes = lazy.Regexp(`(?s)'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|` + "`[^`]*`" + `|\|\|`)

// checkPitfalls refuses two things that MySQL accepts with another meaning than most people intend.
func checkPitfalls(text string) error {
	// A pattern that lost the backslash before one of these would still compile, and match something else.
	needBackslash := "dDsSwWpPBAz123456789"
	if strings.Contains(strings.ToUpper(text), "REGEXP_") {
		needBackslash += "b.+*?()[]{}|^$"
	}
	for _, token := range quotedOrPipes().FindAllString(text, -1) {
		if token == "||" {
			return refuse("|| means OR in MySQL's dialect").Fix("join text with CONCAT(a, b), or write OR")
		}
		for at := 0; at < len(token) && token[0] != '`'; at++ {
			if token[at] != '\\' {
				continue
			}
			at++
			if strings.IndexByte(needBackslash, token[at]) >= 0 {
				return refuse(`SQL text does not keep the backslash of \%c`, token[at]).Fix(`double the backslash, as in '\\%c'; in YAML's double quotes, write four`, token[at])
			}
		}
	}
	return nil
}

// onlyExpression returns nil unless a statement selects one expression, and has no other clause.
func onlyExpression(statement ast.Statement) ast.Expr {
	selection, ok := statement.(*ast.Select)
	if !ok || len(selection.SelectExprs) != 1 {
		return nil
	}
	item, ok := selection.SelectExprs[0].(*ast.AliasedExpr)
	selection.SelectExprs = nil
	if !ok || !item.As.IsEmpty() || strings.TrimSpace(ast.String(selection)) != "select" {
		return nil
	}
	return item.Expr
}

func unsupported(what string) error {
	return refuse("%s is not supported", what).Fix("use columns, literals, comparisons, AND, OR, NOT, IS NULL, IN, CASE, CAST and %s", functionNames())
}

func termOf(e ast.Expr) (*term, error) {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return termOf(e.Expr)
	case *ast.ColName:
		if e.Qualifier.IsEmpty() && !strings.HasPrefix(e.Name.String(), "@") {
			return &term{op: opColumn, text: e.Name.String()}, nil
		}
	case *ast.NullVal:
		return apply(opNull), nil
	case ast.BoolVal:
		return &term{op: opBool, text: strconv.FormatBool(bool(e))}, nil
	case *ast.SQLVal:
		switch e.Type {
		case ast.StrVal:
			return &term{op: opText, text: string(e.Val)}, nil
		case ast.IntVal, ast.FloatVal:
			return &term{op: opNumber, text: string(e.Val)}, nil
		}
	case *ast.UnaryExpr:
		literal, ok := e.Expr.(*ast.SQLVal)
		if ok && e.Operator == ast.UMinusStr && literal.Type == ast.FloatVal {
			return &term{op: opNumber, text: "-" + string(literal.Val)}, nil
		}
	case *ast.AndExpr:
		return applyTo(opAnd, e.Left, e.Right)
	case *ast.OrExpr:
		return applyTo(opOr, e.Left, e.Right)
	case *ast.NotExpr:
		return applyTo(opNot, e.Expr)
	case *ast.IsExpr:
		switch e.Operator {
		case ast.IsNullStr:
			return applyTo(opIsNull, e.Expr)
		case ast.IsNotNullStr:
			return negated(applyTo(opIsNull, e.Expr))
		}
	case *ast.ComparisonExpr:
		return comparisonOf(e)
	case *ast.RangeCond:
		return rangeOf(e)
	case *ast.CaseExpr:
		return caseOf(e)
	case *ast.ConvertExpr:
		return castOf(e)
	case *ast.TrimExpr:
		t, err := applyTo("TRIM", e.Str, e.Pattern)
		if err == nil {
			t.text = map[string]string{ast.Leading: leading, ast.Trailing: trailing}[e.Dir]
		}
		return t, err
	case *ast.SubstrExpr:
		if e.Name != nil {
			return applyTo("SUBSTRING", e.Name, e.From, e.To)
		}
		return applyTo("SUBSTRING", e.StrVal, e.From, e.To)
	case *ast.FuncExpr:
		return callOf(e)
	case *ast.BinaryExpr:
		return nil, unsupported("the operator " + strings.ToUpper(e.Operator))
	}
	return nil, unsupported(fault.Quote(ast.String(e)))
}

func applyTo(op string, operands ...ast.Expr) (*term, error) {
	t := apply(op)
	for _, operand := range operands {
		arg, err := termOf(operand)
		if err != nil {
			return nil, err
		}
		t.args = append(t.args, arg)
	}
	return t, nil
}

func negated(t *term, err error) (*term, error) { return apply(opNot, t), err }

func comparisonOf(e *ast.ComparisonExpr) (*term, error) {
	list, isList := e.Right.(ast.ValTuple)
	switch {
	case e.Operator == ast.InStr && isList:
		return applyTo(opIn, append([]ast.Expr{e.Left}, list...)...)
	case e.Operator == ast.NotInStr && isList:
		return negated(applyTo(opIn, append([]ast.Expr{e.Left}, list...)...))
	case e.Operator == ast.InStr, e.Operator == ast.NotInStr:
		return nil, unsupported("a subquery")
	case orders[e.Operator] != 0:
		return applyTo(e.Operator, e.Left, e.Right)
	}
	return nil, unsupported(strings.ToUpper(e.Operator))
}

func rangeOf(e *ast.RangeCond) (*term, error) {
	parts, err := applyTo("", e.Left, e.From, e.To)
	if err != nil {
		return nil, err
	}
	between := apply(opAnd, apply(">=", parts.args[0], parts.args[1]), apply("<=", parts.args[0], parts.args[2]))
	if e.Operator == ast.NotBetweenStr {
		return apply(opNot, between), nil
	}
	return between, nil
}

func caseOf(e *ast.CaseExpr) (*term, error) {
	var operands []ast.Expr
	for _, when := range e.Whens {
		operands = append(operands, when.Cond, when.Val)
	}
	if e.Else == nil {
		e.Else = &ast.NullVal{}
	}
	t, err := applyTo(opCase, append(operands, e.Else)...)
	if err != nil || e.Expr == nil {
		return t, err
	}
	subject, err := termOf(e.Expr)
	for i := range e.Whens {
		t.args[2*i] = apply("=", subject, t.args[2*i])
	}
	return t, err
}

func castOf(e *ast.ConvertExpr) (*term, error) {
	if !strings.EqualFold(e.Name, opCast) {
		return nil, unsupported(strings.ToUpper(e.Name))
	}
	t, err := applyTo(opCast, e.Expr)
	if err != nil {
		return nil, err
	}
	t.text, t.length, t.scale = strings.ToUpper(e.Type.Type), sizeOf(e.Type.Length), sizeOf(e.Type.Scale)
	_, isKnown := castTarget(t)
	if !isKnown || e.Type.Charset != "" {
		return nil, refuse("CAST to %s is not supported", strings.ToUpper(ast.String(e.Type))).
			Fix("cast to SIGNED, UNSIGNED, DECIMAL(p, s) of up to %d digits, DOUBLE, CHAR, DATE, TIME or DATETIME", formats.MaxPrecision)
	}
	return t, nil
}

func sizeOf(digits *ast.SQLVal) int {
	if digits == nil {
		return -1
	}
	n, _ := strconv.Atoi(string(digits.Val)) // too many digits give the greatest int
	return n
}

func callOf(e *ast.FuncExpr) (*term, error) {
	name := strings.ToUpper(e.Name.String())
	if name == "SUBSTR" {
		name = "SUBSTRING"
	}
	f, isKnown := functions[name]
	if !isKnown {
		return nil, unsupported("the function " + name)
	}
	var operands []ast.Expr
	for _, item := range e.Exprs {
		if aliased, ok := item.(*ast.AliasedExpr); ok && aliased.As.IsEmpty() {
			operands = append(operands, aliased.Expr)
		}
	}
	if len(operands) < len(e.Exprs) || !f.takes(len(operands)) || e.Distinct || e.Over != nil || !e.Qualifier.IsEmpty() {
		return nil, refuse("%s does not take these arguments", name).Fix("write %s(%s)", name, f.usage)
	}
	return applyTo(name, operands...)
}
