package depend

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// WritesAll reports whether a kernel writes every element of its results before it reads it, so that what they
// held makes no difference.
func WritesAll(e *ir.Entry) bool {
	t := trace(e)
	for _, arg := range e.Args {
		if arg.Written == nil {
			continue
		}
		if t.end == nil || slices.ContainsFunc(t.accessesOf(arg.Data), func(a access) bool { return !a.written && !a.defined }) {
			return false
		}
		if !t.end.written.holds(t.wholes[arg.Data], t.end.facts) {
			return false
		}
	}
	return true
}

// span is the elements of a buffer from lo to below hi, which are none unless lo is less.
type span struct {
	buffer *ir.Var
	lo, hi polynomial
}

func (s span) equal(other span) bool {
	return s.buffer == other.buffer && s.lo.equal(other.lo) && s.hi.equal(other.hi)
}

func (s span) contains(part span, facts *fact) bool {
	return s.buffer == part.buffer && facts.atMost(s.lo, part.lo) && facts.atMost(part.hi, s.hi)
}

// coverage is spans that are sure to have been written.
type coverage []span

// maxSpans keeps scattered writes from making the analysis slow.
const maxSpans = 48

// with adds a span, joined with those that it touches. That is right even where one of them runs backwards.
func (c coverage) with(added span) coverage {
	for i, s := range c {
		switch {
		case s.buffer != added.buffer:
		case s.equal(added):
			return c
		case s.hi.equal(added.lo):
			return slices.Delete(c, i, i+1).with(span{s.buffer, s.lo, added.hi})
		case added.hi.equal(s.lo):
			return slices.Delete(c, i, i+1).with(span{s.buffer, added.lo, s.hi})
		}
	}
	if len(c) == maxSpans {
		return c
	}
	return append(c, added)
}

func (c coverage) holds(part span, facts *fact) bool {
	return slices.ContainsFunc(c, func(s span) bool { return s.contains(part, facts) })
}

func (c coverage) common(other coverage) coverage {
	return slices.DeleteFunc(c, func(s span) bool { return !slices.ContainsFunc(other, s.equal) })
}

// withSwept adds what a loop writes, given what each iteration does. Its variable i goes from lo to below hi.
func (c coverage) withSwept(iteration coverage, i symbol, lo, hi polynomial, facts *fact) coverage {
	for _, s := range iteration {
		step, start, ok := s.lo.split(i)
		width := s.hi.minus(s.lo)
		switch {
		case !ok || max(s.lo.latest(), s.hi.latest()) != i || !facts.atMost(constant(0), width):
		case step.equal(width):
			c = c.with(span{s.buffer, start.plus(step.times(lo)), start.plus(step.times(hi))})
		case step.plus(width).equal(constant(0)):
			c = c.with(span{s.buffer, start.plus(step.times(hi.previous())), start.plus(step.times(lo.previous()))})
		}
	}
	return c
}
