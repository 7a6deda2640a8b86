// Package lengths proves, from the lengths and scalars of one call, that none of a function's checks can fail. The
// host then need not wait for a GPU to learn the outcome. A proof that fails costs only that wait.
//
// The checks are stored in the manifest as steps, such as "arg 0,count,const 0,loop 2 1,check 3 0". Each step has
// an operation and numbers, which for most are the positions of earlier steps.
package lengths

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"sync"
)

// Op is the operation of a step. Values are whole numbers, and one that an int64 cannot hold ends the proof.
type Op string

// The operations, with what follows each.
const (
	Const  Op = "const"  // a number
	Arg    Op = "arg"    // the index of a parameter: its length, or its value if it is a scalar
	Count  Op = "count"  // nothing: the number of members or indices
	Loop   Op = "loop"   // a b: any value from a to below b
	Add    Op = "add"    // a b
	Sub    Op = "sub"    // a b
	Mul    Op = "mul"    // a b
	Div    Op = "div"    // a b: the proof ends unless a is 0 or more and b is positive
	Rem    Op = "rem"    // a b: the same
	Min    Op = "min"    // a b
	Max    Op = "max"    // a b
	Less   Op = "less"   // a b: 1 or 0
	Select Op = "select" // c a b: a unless c is 0
	Fit    Op = "fit"    // a b c: a, but the proof ends unless it lies from b to c
	Check  Op = "check"  // a b: the proof ends unless a lies from 0 to below b
)

var arities = map[Op]int{Const: 1, Arg: 1, Count: 0, Loop: 2, Add: 2, Sub: 2, Mul: 2, Div: 2, Rem: 2, Min: 2, Max: 2, Less: 2, Select: 3, Fit: 3, Check: 2}

// Builder writes steps. Its zero value has none.
type Builder struct {
	steps []string
	known map[string]int
}

// Step adds a step unless there is one with the same value, and returns its position.
func (b *Builder) Step(op Op, numbers ...int) int {
	text := strings.TrimSpace(string(op) + " " + strings.Trim(fmt.Sprint(numbers), "[]"))
	if at, ok := b.known[text]; ok && op != Loop {
		return at
	}
	if b.known == nil {
		b.known = map[string]int{}
	}
	b.known[text], b.steps = len(b.steps), append(b.steps, text)
	return len(b.steps) - 1
}

// Len returns the number of steps.
func (b *Builder) Len() int { return len(b.steps) }

// String returns the text for [Parse].
func (b *Builder) String() string { return strings.Join(b.steps, ",") }

type step struct {
	op      Op
	numbers [3]int
}

// Proof is the checks of one function. It is safe for concurrent use, and a nil one never holds.
type Proof struct {
	steps []step

	mu       sync.Mutex
	outcomes map[string]bool // by the inputs of recent calls
}

// Parse returns nil for a text that it does not understand, such as an empty one.
func Parse(text string) *Proof {
	p := &Proof{outcomes: map[string]bool{}}
	for line := range strings.SplitSeq(text, ",") {
		words := strings.Split(line, " ")
		s := step{op: Op(words[0])}
		if arity, ok := arities[s.op]; !ok || arity != len(words)-1 {
			return nil
		}
		for i, word := range words[1:] {
			n, err := strconv.Atoi(word)
			if s.numbers[i] = n; err != nil || s.op != Const && (n < 0 || s.op != Arg && n >= len(p.steps)) {
				return nil
			}
		}
		p.steps = append(p.steps, s)
	}
	return p
}

// Holds reports whether every check passes in a call of count members or indices, whose parameters arg gives.
func (p *Proof) Holds(count int, arg func(param int) int) bool {
	if p == nil {
		return false
	}
	key := binary.AppendVarint(make([]byte, 0, 64), int64(count))
	for _, s := range p.steps {
		if s.op == Arg {
			key = binary.AppendVarint(key, int64(arg(s.numbers[0])))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	holds, known := p.outcomes[string(key)]
	if !known {
		const mostOutcomes = 256
		if len(p.outcomes) == mostOutcomes {
			clear(p.outcomes)
		}
		holds = prove(p.steps, count, arg)
		p.outcomes[string(key)] = holds
	}
	return holds
}
