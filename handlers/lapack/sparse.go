package lapack

import (
	"slices"

	"github.com/xlacall/xlacall/handlers/lapack/internal/csr"
	"github.com/xlacall/xlacall/xlaffi"
)

type (
	sparseElement interface{ element | int32 | int64 }
	sparseIndex   interface{ int32 | int64 }
)

// csrProduct multiplies a matrix in compressed sparse rows by a vector or a row-major matrix.
type csrProduct[E sparseElement, I sparseIndex] struct {
	Values          xlaffi.Arg[E]
	Starts, Columns xlaffi.Arg[I]
	Dense           xlaffi.Arg[E]
	Product         xlaffi.Result[E]
}

func sparseHandler() *xlaffi.Handler {
	return xlaffi.Overload(slices.Concat(sparseHandlers[int32](), sparseHandlers[int64]())...)
}

func sparseHandlers[I sparseIndex]() []*xlaffi.Handler {
	const name = "cpu_csr_sparse_dense_ffi"
	return []*xlaffi.Handler{
		xlaffi.Define(name, multiplySparse[float32, I], xlaffi.WritesAll()),
		xlaffi.Define(name, multiplySparse[float64, I], xlaffi.WritesAll()),
		xlaffi.Define(name, multiplySparse[complex64, I], xlaffi.WritesAll()),
		xlaffi.Define(name, multiplySparse[complex128, I], xlaffi.WritesAll()),
		xlaffi.Define(name, multiplySparse[int32, I], xlaffi.WritesAll()),
		xlaffi.Define(name, multiplySparse[int64, I], xlaffi.WritesAll()),
	}
}

func (p csrProduct[E, I]) check() error {
	values, starts, columns, dense, product := p.Values.Dims(), p.Starts.Dims(), p.Columns.Dims(), p.Dense.Dims(), p.Product.Dims()
	switch {
	case len(values) != 1 || !slices.Equal(values, columns):
		return invalid("operands data and indices have dimensions %v and %v, want two vectors of one length", values, columns)
	case len(starts) != 1 || starts[0] == 0:
		return invalid("operand indptr has dimensions %v, want a vector with one element more than there are rows", starts)
	case len(dense) != 1 && len(dense) != 2:
		return invalid("operand rhs has dimensions %v, want a vector or a matrix", dense)
	case len(product) != len(dense) || product[0] != starts[0]-1 || !slices.Equal(product[1:], dense[1:]):
		return invalid("result product has dimensions %v, want %v", product, slices.Concat([]int{starts[0] - 1}, dense[1:]))
	case slices.ContainsFunc([]xlaffi.AnyBuffer{p.Values.AnyBuffer, p.Starts.AnyBuffer, p.Columns.AnyBuffer, p.Dense.AnyBuffer}, p.Product.Aliases):
		return invalid("result product shares memory with an operand, which is still read while it is written")
	}
	return nil
}

func multiplySparse[E sparseElement, I sparseIndex](c xlaffi.Call, p csrProduct[E, I]) error {
	if err := p.check(); err != nil {
		return err
	}
	values, starts, columns, dense, product := p.Values.Data(), p.Starts.Data(), p.Columns.Data(), p.Dense.Data(), p.Product.Data()
	if len(product) == 0 {
		return nil
	}
	rows, depth := len(starts)-1, p.Dense.Dims()[0]
	width := len(product) / rows
	const workPerElement = 8 // a scattered read, against a multiplication in a dense kernel
	grain := max(1, shareWork/(workPerElement*width*(len(values)/rows+1)))
	return c.ParallelFor(rows, grain, func(lo, hi int) error {
		if err := checkRows(starts, columns, lo, hi); err != nil {
			return err
		}
		clear(product[lo*width : hi*width])
		if width >= vectorWidth {
			if done, err := csr.Multiply(values, starts[lo:hi+1], columns, dense, product[lo*width:hi*width], width); done {
				return err
			}
		}
		for i := lo; i < hi; i++ {
			row := product[i*width:][:width]
			for k := starts[i]; k < starts[i+1]; k++ {
				// JAX pads a sparse matrix with indices past its edge.
				if column, value := int(columns[k]), values[k]; column < depth {
					for j, x := range dense[column*width:][:width] {
						row[j] += value * x
					}
				}
			}
		}
		return nil
	})
}

// vectorWidth is the least width of a dense matrix for which the compiled kernel is used.
const vectorWidth = 16

func checkRows[I sparseIndex](starts, columns []I, lo, hi int) error {
	for i := lo; i < hi; i++ {
		start, end := int(starts[i]), int(starts[i+1])
		if start < 0 || start > end || end > len(columns) {
			return invalid("operand indptr gives row %d the range [%d, %d), want one within [0, %d)", i, start, end, len(columns))
		}
		for k, column := range columns[start:end] {
			if column < 0 {
				return invalid("operand indices holds %d at position %d, want no negative column", column, start+k)
			}
		}
	}
	return nil
}
