// Package signature parses the signatures of NumPy's generalized ufuncs, such as "(m,n),(n)->(m)". Unlike NumPy's,
// an axis may be arithmetic on others, as in "(n)->(n+1)".
package signature

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Signature lists the core axes of each operand and result.
type Signature struct{ Operands, Results []Core }

// Core lists the core axes of one array. Each is a name, a size in decimal, or [Computed] from those.
type Core []string

// A space inside a name or a number is a missing comma.
var spaceAroundPunctuation = regexp.MustCompile(`\s*(->|[-+*/(),])\s*`)

// Parse reads a signature.
func Parse(text string) (Signature, error) {
	before, after, found := strings.Cut(spaceAroundPunctuation.ReplaceAllString(text, "$1"), "->")
	operands, operandsOK := parseCores(before)
	results, resultsOK := parseCores(after)
	if !found || !operandsOK || !resultsOK {
		return Signature{}, errors.New(`expected the axes of each operand in parentheses, then "->", then those of each result, as in "(n),(n)->()"`)
	}
	for _, axis := range slices.Concat(slices.Concat(operands, results)...) {
		if !wellFormed(axis) {
			return Signature{}, fmt.Errorf("expected a name, a size, or arithmetic on those with + - * / for each axis, got %q", axis)
		}
	}
	return Signature{operands, results}, nil
}

// Cut divides a text that starts with a signature from the words that follow it.
func Cut(text string) (signature, rest string) {
	for rest = text; ; {
		trimmed := strings.TrimLeft(rest, ", \t")
		if after, ok := strings.CutPrefix(trimmed, "->"); ok {
			rest = after
		} else if _, after, ok := cutGroup(trimmed); ok {
			rest = after
		} else {
			return strings.TrimSpace(text[:len(text)-len(trimmed)]), trimmed
		}
	}
}

// cutGroup returns what is inside the parentheses that start the text, and what follows them.
func cutGroup(text string) (inside, after string, ok bool) {
	depth := 0
	for i, r := range text {
		switch {
		case r == '(':
			depth++
		case depth == 0:
			return "", "", false
		case r == ')':
			if depth--; depth == 0 {
				return text[1:i], text[i+1:], true
			}
		}
	}
	return "", "", false
}

func parseCores(list string) (cores []Core, ok bool) {
	for more := list != ""; more; list, more = strings.CutPrefix(list, ",") {
		var inside string
		if inside, list, ok = cutGroup(list); !ok {
			return nil, false
		}
		var axes Core
		if inside != "" {
			axes = strings.Split(inside, ",")
		}
		cores = append(cores, axes)
	}
	return cores, list == ""
}

// String returns the axes in parentheses.
func (c Core) String() string { return "(" + strings.Join(c, ",") + ")" }

// String returns the signature without spaces.
func (s Signature) String() string { return joinCores(s.Operands) + "->" + joinCores(s.Results) }

// Names returns the names in all axes, each once.
func (s Signature) Names() []string { return Names(slices.Concat(s.Operands, s.Results)...) }

func joinCores(cores []Core) string {
	texts := make([]string, len(cores))
	for i, c := range cores {
		texts[i] = c.String()
	}
	return strings.Join(texts, ",")
}
