package lengths

import (
	"math"
	"slices"
)

// A value is a linear form: element 0 is its constant, and element i the multiple of unknown i. Bounds of an unknown
// are forms in earlier ones. Putting those in its place, the last first, keeps what two values have in common, so
// that end-start is known to be small though both are large.
type form []int

// bound limits an unknown from one side. Each of its forms does so, or if some is set at least one of them.
type bound struct {
	forms []form
	some  bool
}

type unknown struct{ below, above bound }

type prover struct {
	unknowns []unknown
	budget   int
	failed   bool
}

func prove(steps []step, count int, arg func(int) int) bool {
	const substitutions = 1 << 16
	p := &prover{unknowns: make([]unknown, 1), budget: substitutions}
	values := make([]form, len(steps))
	for i, s := range steps {
		switch n := s.numbers; s.op {
		case Const:
			values[i] = form{n[0]}
		case Arg:
			values[i] = form{arg(n[0])}
		case Count:
			values[i] = form{count}
		default:
			values[i] = p.apply(s.op, values[n[0]], values[n[1]], values[n[2]])
		}
		// Bounds that an int64 holds show that the function's own arithmetic does not wrap.
		if p.span(values[i]); p.failed {
			return false
		}
	}
	return true
}

func (p *prover) apply(op Op, a, b, c form) form {
	aLo, aHi := p.span(a)
	bLo, bHi := p.span(b)
	switch op {
	case Loop:
		return p.between(a, p.sum(b, -1, form{1}))
	case Add:
		return p.sum(a, 1, b)
	case Sub:
		return p.sum(a, -1, b)
	case Mul:
		if len(a) == 1 {
			return p.sum(form{0}, a[0], b)
		} else if len(b) == 1 {
			return p.sum(form{0}, b[0], a)
		}
		corners := []int{p.product(aLo, bLo), p.product(aLo, bHi), p.product(aHi, bLo), p.product(aHi, bHi)}
		return p.between(form{slices.Min(corners)}, form{slices.Max(corners)})
	case Div, Rem:
		switch p.require(aLo >= 0 && bLo > 0 && bHi > 0); {
		case p.failed:
			return a
		case op == Div:
			return p.between(form{aLo / bHi}, form{aHi / bLo})
		case len(a) == 1 && len(b) == 1:
			return form{a[0] % b[0]}
		}
		return p.add(unknown{bound{forms: []form{{0}}}, bound{forms: []form{a, p.sum(b, -1, form{1})}}})
	case Min, Max:
		if aHi <= bLo || bHi <= aLo {
			return map[bool]form{true: a, false: b}[aHi <= bLo == (op == Min)]
		}
		return p.add(unknown{bound{[]form{a, b}, op == Min}, bound{[]form{a, b}, op == Max}})
	case Less:
		return p.between(truth(aHi < bLo), truth(aLo < bHi))
	case Select:
		if len(a) == 1 {
			return map[bool]form{true: b, false: c}[a[0] != 0]
		}
		either := bound{[]form{b, c}, true}
		return p.add(unknown{either, either})
	case Fit:
		cLo, _ := p.span(c)
		p.require(aLo >= bHi && aHi <= cLo)
	case Check:
		p.require(aLo >= 0 && p.least(p.sum(b, -1, a)) > 0)
	default:
		p.require(false)
	}
	return a
}

func truth(holds bool) form {
	if holds {
		return form{1}
	}
	return form{0}
}

func (p *prover) require(holds bool) { p.failed = p.failed || !holds }

func (p *prover) between(lo, hi form) form {
	if slices.Equal(lo, hi) {
		return lo
	}
	return p.add(unknown{bound{forms: []form{lo}}, bound{forms: []form{hi}}})
}

func (p *prover) add(u unknown) form {
	p.unknowns = append(p.unknowns, u)
	return append(make(form, len(p.unknowns)-1), 1)
}

func (p *prover) span(f form) (least, most int) {
	return p.least(f), p.product(-1, p.least(p.sum(form{0}, -1, f)))
}

// least returns a number that f is never below.
func (p *prover) least(f form) int {
	last := len(f) - 1
	if p.require(p.budget > 0); last == 0 || p.failed {
		return f[0]
	}
	p.budget--
	b := p.unknowns[last].below
	if f[last] < 0 {
		b = p.unknowns[last].above
	}
	candidates := make([]int, len(b.forms))
	for i, limit := range b.forms {
		candidates[i] = p.least(p.sum(f[:last], f[last], limit))
	}
	if b.some {
		return slices.Min(candidates)
	}
	return slices.Max(candidates)
}

// sum returns a + k*b, which does not end in a multiple of 0.
func (p *prover) sum(a form, k int, b form) form {
	s := make(form, max(len(a), len(b)))
	copy(s, a)
	for i, x := range b {
		term := p.product(k, x)
		p.require(term < 0 == (s[i]+term < s[i]))
		s[i] += term
	}
	for len(s) > 1 && s[len(s)-1] == 0 {
		s = s[:len(s)-1]
	}
	return s
}

func (p *prover) product(x, y int) int {
	p.require(x == 0 || x*y/x == y && (x != -1 || y != math.MinInt))
	return x * y
}
