package depend

import "slices"

// division gives each owner the elements from start + step*owner up to those of its neighbour. If period is set, it
// also has those that lie a multiple of that away, as a column does in a matrix.
type division struct{ start, step, period polynomial }

func (d division) equal(other division) bool {
	return d.start.equal(other.start) && d.step.equal(other.step) && d.period.equal(other.period)
}

// fewGuesses bounds the starts and the periods that are tried.
const fewGuesses = 8

func guess(guesses []polynomial, p polynomial) []polynomial {
	if len(guesses) < fewGuesses && !slices.ContainsFunc(guesses, p.equal) {
		return append(guesses, p)
	}
	return guesses
}

// divide finds a division that all the accesses keep to. Symbols before own are the same for all owners.
func divide(accesses []access, owner, own symbol) (division, bool) {
	if len(accesses) == 0 {
		return division{}, false
	}
	step, _, ok := accesses[0].lo.split(owner)
	if !ok || len(step) == 0 || step.latest() >= own {
		return division{}, false
	}
	first := step.times(owner.polynomial())
	starts := []polynomial{constant(0)}
	for _, a := range accesses {
		starts = guess(starts, a.lo.before(own))
	}
	for _, width := range []polynomial{step, constant(0).minus(step)} {
		for _, start := range starts {
			lo := first.plus(start)
			if all(accesses, func(a access) bool { return span{a.buffer, lo, lo.plus(width)}.contains(a.span, a.facts) }) {
				return division{start: start, step: step}, true
			}
		}
	}
	return division{}, false
}

// divide finds a division among the iterations of a loop.
func (v visit) divide(accesses []access) (division, bool) {
	if d, ok := divide(accesses, v.index, v.index); ok {
		return d, true
	}
	for _, period := range v.periods(accesses) {
		folded := slices.Clone(accesses)
		for i, a := range folded {
			folded[i].lo = a.lo.modulo(period)
			folded[i].hi = folded[i].lo.plus(a.hi.minus(a.lo))
		}
		d, ok := divide(folded, v.index, v.index)
		if !ok {
			continue
		}
		all, facts := d.step.times(v.count), v.facts
		fits := func(size polynomial) bool {
			return facts.atMost(all, size) && facts.atMost(constant(0).minus(all), size)
		}
		if d.period = period; fits(period) || fits(constant(0).minus(period)) {
			return d, true
		}
	}
	return division{}, false
}

// periods guesses at the distance between rows: from the strides of inner loops, and from how far accesses lie apart.
func (v visit) periods(accesses []access) (periods []polynomial) {
	add := func(p polynomial) {
		if len(p) > 0 && p.latest() < v.index {
			periods = guess(periods, p)
		}
	}
	for _, a := range accesses {
		for rest := a.lo; rest.latest() > v.index; rest = rest.before(rest.latest()) {
			stride, _, _ := rest.split(rest.latest())
			add(stride)
		}
	}
	for _, a := range accesses {
		add(a.lo.minus(accesses[0].lo))
	}
	return periods
}
