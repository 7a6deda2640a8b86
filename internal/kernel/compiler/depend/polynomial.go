package depend

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// symbol stands for an integer that is not known. A later symbol is greater, and only its bounds mention earlier ones.
type symbol rune

// polynomial maps each product of symbols, as a sorted string of them, to its coefficient, which is never 0.
type polynomial map[string]int64

// Past these limits a polynomial is replaced by a symbol, so that nothing overflows and no proof takes long.
const (
	maxTerms       = 12
	maxDegree      = 6
	maxCoefficient = 1 << 24
)

func constant(c int64) polynomial {
	if c == 0 {
		return polynomial{}
	}
	return polynomial{"": c}
}

func (s symbol) polynomial() polynomial { return polynomial{string(s): 1} }

func (p polynomial) constant() (c int64, ok bool) {
	return p[""], len(p) == 0 || len(p) == 1 && p[""] != 0
}

func (p polynomial) equal(q polynomial) bool { return maps.Equal(p, q) }

func (p polynomial) add(product string, c int64) {
	if p[product] += c; p[product] == 0 {
		delete(p, product)
	}
}

func (p polynomial) plus(q polynomial) polynomial {
	sum := polynomial{}
	maps.Copy(sum, p)
	for product, c := range q {
		sum.add(product, c)
	}
	return sum
}

func (p polynomial) minus(q polynomial) polynomial { return p.plus(q.times(constant(-1))) }

func (p polynomial) next() polynomial { return p.plus(constant(1)) }

func (p polynomial) previous() polynomial { return p.plus(constant(-1)) }

func (p polynomial) times(q polynomial) polynomial {
	result := polynomial{}
	for a, x := range p {
		for b, y := range q {
			product := []rune(a + b)
			slices.Sort(product)
			result.add(string(product), x*y)
		}
	}
	return result
}

// dividedBy returns nil unless each coefficient is a multiple of c.
func (p polynomial) dividedBy(c int64) polynomial {
	quotient := polynomial{}
	for product, coefficient := range p {
		if quotient[product] = coefficient / c; coefficient%c != 0 {
			return nil
		}
	}
	return quotient
}

// primitive divides p by the greatest common divisor of its coefficients.
func (p polynomial) primitive() polynomial {
	var divisor int64
	for _, c := range p {
		for c = max(c, -c); c != 0; {
			divisor, c = c, divisor%c
		}
	}
	return p.dividedBy(max(divisor, 1))
}

// modulo takes multiples of m from p, so as to drop the terms that m's leading term divides.
func (p polynomial) modulo(m polynomial) polynomial {
	byDegree := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(b, a)) }
	leading := slices.MinFunc(slices.Collect(maps.Keys(m)), byDegree)
	for _, product := range slices.SortedFunc(maps.Keys(p), byDegree) {
		rest, divides := product, true
		for _, s := range leading {
			divides = divides && strings.ContainsRune(rest, s)
			rest = strings.Replace(rest, string(s), "", 1)
		}
		if times := p[product] / m[leading]; divides && times != 0 {
			p = p.minus(m.times(polynomial{rest: times}))
		}
	}
	return p
}

func (p polynomial) tame() bool {
	for product, c := range p {
		if len([]rune(product)) > maxDegree || c > maxCoefficient || c < -maxCoefficient {
			return false
		}
	}
	return len(p) <= maxTerms
}

// latest returns the greatest symbol, or 0 for a constant.
func (p polynomial) latest() (latest symbol) {
	for product := range p {
		for _, s := range product {
			latest = max(latest, symbol(s))
		}
	}
	return latest
}

// split writes p as factor*s + rest. It fails if p has a power of s.
func (p polynomial) split(s symbol) (factor, rest polynomial, ok bool) {
	factor, rest = polynomial{}, polynomial{}
	for product, c := range p {
		switch strings.Count(product, string(s)) {
		case 0:
			rest[product] = c
		case 1:
			factor[strings.Replace(product, string(s), "", 1)] = c
		default:
			return nil, nil, false
		}
	}
	return factor, rest, true
}

// before returns the terms that have only symbols earlier than s.
func (p polynomial) before(s symbol) polynomial {
	part := polynomial{}
	for product, c := range p {
		if !strings.ContainsFunc(product, func(r rune) bool { return symbol(r) >= s }) {
			part[product] = c
		}
	}
	return part
}

// fact says that a polynomial is not negative. The facts of a path form a list, which later paths share.
type fact struct {
	of      polynomial
	about   symbol // its latest
	earlier *fact
}

func (f *fact) with(p polynomial) *fact {
	if p.latest() == 0 {
		return f
	}
	return &fact{p, p.latest(), f}
}

// withFactorsOf adds that no factor of a product is 0, given that the product is not.
func (f *fact) withFactorsOf(p polynomial) *fact {
	if len(p) != 1 {
		return f
	}
	for product := range p {
		for _, r := range product {
			if s := symbol(r).polynomial(); len(product) > len(string(r)) && !f.states(s.previous()) && f.states(s) {
				f = f.with(s.previous())
			}
		}
	}
	return f
}

// states reports whether p is one of the facts.
func (f *fact) states(p polynomial) bool {
	about := p.latest()
	for f != nil && (f.about != about || !f.of.equal(p)) {
		f = f.earlier
	}
	return f != nil
}

// common returns the facts that two paths share.
func (f *fact) common(g *fact) *fact {
	own := map[*fact]bool{}
	for ; f != nil; f = f.earlier {
		own[f] = true
	}
	for g != nil && !own[g] {
		g = g.earlier
	}
	return g
}

// atMost reports whether the facts show that p <= q.
func (f *fact) atMost(p, q polynomial) bool {
	steps := 200
	return f.prove(q.minus(p), &steps) || f.prove(q.minus(p).primitive(), &steps)
}

// prove shows that p is not negative, by putting a bound in the place of its latest symbol until none is left.
func (f *fact) prove(p polynomial, steps *int) bool {
	if c, ok := p.constant(); ok {
		return c >= 0
	}
	if *steps--; *steps < 0 || !p.tame() {
		return false
	}
	s := p.latest()
	factor, _, ok := p.split(s)
	if !ok {
		return false
	}
	for known := f; known != nil; known = known.earlier {
		if known.about != s {
			continue
		}
		if c, ok := p.minus(known.of).constant(); ok && c >= 0 {
			return true
		}
		// With a sign of 1 or -1, the fact is sign*s + something, and p - sign*factor*fact has no s.
		slope, _, _ := known.of.split(s)
		if sign, ok := slope.constant(); ok && (sign == 1 || sign == -1) {
			weight := factor.times(slope)
			if f.prove(weight, steps) && f.prove(p.minus(weight.times(known.of)), steps) {
				return true
			}
		}
	}
	return false
}
