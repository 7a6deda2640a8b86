package lapack

import (
	"bytes"
	"slices"

	"github.com/xlacall/xlacall/handlers/lapack/internal/matrix"
	"github.com/xlacall/xlacall/xlaffi"
)

// gesvd is the singular value decomposition. It serves gesdd too, which differs only in algorithm.
type gesvd[E element, R realElement, T scalar] struct {
	A       xlaffi.Arg[E]
	Scratch xlaffi.Result[E]
	Values  xlaffi.Result[R]
	U, VT   xlaffi.Result[E]
	Info    xlaffi.Result[int32]
	Mode    letter `xla:"mode"` // A for square factors, S for thin ones, N for none
}

// vectors returns the numbers of left and right singular vectors.
func (p gesvd[E, R, T]) vectors(s size) (left, right int) {
	if p.Mode == 'A' {
		return s.m, s.n
	}
	return s.k, s.k
}

func (p gesvd[E, R, T]) Check() problem {
	s := problemOf("operand a", p.A.Dims(), iterative)
	s.oneOf("mode", p.Mode, "ASN")
	s.expect("result scratch", p.Scratch.Dims(), s.m, s.n)
	s.expect("result s", p.Values.Dims(), s.k)
	if left, right := p.vectors(s.size); p.Mode != 'N' {
		s.expect("result u", p.U.Dims(), s.m, left)
		s.expect("result vt", p.VT.Dims(), right, s.n)
	}
	s.expect("result info", p.Info.Dims())
	return s
}

func (p gesvd[E, R, T]) Solve(w *worker[T]) {
	c := &w.cursor
	a, values := update[T](c, p.Scratch.Data(), p.A.Data(), w.m, w.n), view[float64](c, p.Values.Data(), w.k, 1)
	var u, vt matrix.Dense[T]
	if left, right := p.vectors(w.size); p.Mode != 'N' {
		u, vt = view[T](c, p.U.Data(), w.m, left), view[T](c, p.VT.Data(), right, w.n)
	} else if c.member == 0 {
		clearUnused(p.U, p.A)
		clearUnused(p.VT, p.A)
	}
	p.Info.Data()[c.member] = int32(w.Gesvd(a, values.Col(0), u, vt))
	store(c, p.Scratch.Data(), a)
	store(c, p.Values.Data(), values)
	store(c, p.U.Data(), u)
	store(c, p.VT.Data(), vt)
}

var zeroPage [4096]byte

// clearUnused zeroes a result that mode N has no use for. JAX may still allocate m x m elements for it, and pages
// that are only read take no memory. An alias of the operand keeps its contents, which other members need.
func clearUnused[E element](result xlaffi.Result[E], operand xlaffi.Arg[E]) {
	if result.Aliases(operand.AnyBuffer) {
		return
	}
	for page := range slices.Chunk(result.Bytes(), len(zeroPage)) {
		if !bytes.Equal(page, zeroPage[:len(page)]) {
			clear(page)
		}
	}
}
