package signature

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	name  = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)
	size  = regexp.MustCompile(`^(0|[1-9][0-9]{0,17})$`)
	token = regexp.MustCompile(`[-+*/()]|[^-+*/()]+`)
)

// Computed reports whether an axis is arithmetic, such as "n+1", and not just a name or a size.
func Computed(axis string) bool { return strings.ContainsAny(axis, "+-*/(") }

// Names returns the names in the axes of these arrays, each once. They include those in arithmetic.
func Names(cores ...Core) (names []string) {
	for _, axis := range slices.Concat(cores...) {
		for word := range strings.FieldsFuncSeq(axis, func(r rune) bool { return strings.ContainsRune("+-*/()", r) }) {
			if isSize := '0' <= word[0] && word[0] <= '9'; !isSize && !slices.Contains(names, word) {
				names = append(names, word)
			}
		}
	}
	return names
}

// Evaluate returns the size of an axis of a parsed signature, given that of each name in it. Division rounds down.
func Evaluate(axis string, sizeOf func(name string) int) (int, error) {
	e := evaluator{tokens: token.FindAllString(axis, -1), sizeOf: sizeOf}
	value := e.sum()
	if e.err == nil && value < 0 {
		return 0, fmt.Errorf("it is %d, and a size cannot be negative", value)
	}
	return value, e.err
}

func wellFormed(axis string) bool {
	e := evaluator{tokens: token.FindAllString(axis, -1), sizeOf: func(string) int { return 1 }}
	e.sum()
	return !e.malformed && len(e.tokens) == 0
}

// evaluator computes as it parses.
type evaluator struct {
	tokens    []string
	sizeOf    func(string) int
	malformed bool
	err       error
}

// take consumes the next token if it is one of these.
func (e *evaluator) take(wanted ...string) (taken string) {
	if len(e.tokens) > 0 && slices.Contains(wanted, e.tokens[0]) {
		taken, e.tokens = e.tokens[0], e.tokens[1:]
	}
	return taken
}

func (e *evaluator) sum() int     { return e.chain(e.product, "+", "-") }
func (e *evaluator) product() int { return e.chain(e.factor, "*", "/") }

func (e *evaluator) chain(operand func() int, operators ...string) int {
	value := operand()
	for op := e.take(operators...); op != ""; op = e.take(operators...) {
		if right := operand(); e.err == nil {
			value, e.err = apply(value, op, right)
		}
	}
	return value
}

func (e *evaluator) factor() (value int) {
	switch {
	case e.take("(") != "":
		value = e.sum()
		e.malformed = e.take(")") == "" || e.malformed
	case len(e.tokens) > 0 && name.MatchString(e.tokens[0]):
		value = e.sizeOf(e.take(e.tokens[0]))
	case len(e.tokens) > 0 && size.MatchString(e.tokens[0]):
		value, _ = strconv.Atoi(e.take(e.tokens[0])) // It has few enough digits.
	default:
		e.malformed = true
	}
	return value
}

func apply(a int, op string, b int) (int, error) {
	exact, estimate := a*b, float64(a)*float64(b)
	switch op {
	case "+":
		exact, estimate = a+b, float64(a)+float64(b)
	case "-":
		exact, estimate = a-b, float64(a)-float64(b)
	case "/":
		if b == 0 {
			return 0, errors.New("it divides by zero")
		}
		if a%b != 0 && (a < 0) != (b < 0) {
			return a/b - 1, nil
		}
		return a / b, nil
	}
	if math.Abs(estimate) > 1<<62 {
		return 0, errors.New("it is too large")
	}
	return exact, nil
}
