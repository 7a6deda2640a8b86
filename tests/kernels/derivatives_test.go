package kernels

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/kernel/compiler"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// array is one of an entry's buffers, with the slope that the reference gives it.
type array struct {
	values, slopes, sizes []float64
}

// trial runs the entries of one random kernel, whose operands are a, b, k, u and s and whose results are ya and yb.
type trial struct {
	*rand.Rand
	kinks int
}

const (
	trialLength, trialWidth = 140, 37
	// The kernel's parameters: five operands, two results, and an attribute.
	operandCount, paramCount = 5, 8
)

func (tr *trial) numbers(count int) []float64 {
	numbers := make([]float64, count)
	for i := range numbers {
		numbers[i] = float64(float32(tr.NormFloat64()))
	}
	return numbers
}

// run gives an entry the arrays by the places of its arguments, and returns what it writes, or nil after a fault.
func (tr *trial) run(e *ir.Entry, given map[int]array) (written []array) {
	m, values := &duals{tables: map[*ir.Var]uint64{}}, map[*ir.Var]dual{}
	for i, arg := range e.Args {
		values[arg.Len], values[arg.Step] = dual{Const: ir.Index(trialLength)}, dual{Const: ir.Index(trialLength)}
		if arg.Data == nil {
			values[arg.Len] = dual{Const: ir.Index(trialWidth)}
			continue
		}
		t := arg.Data.T
		values[arg.Data] = address(m.allocate(trialLength * t.Size()))
		for k, x := range given[i].values {
			element := dual{Const: ir.Int(t, int64(x))}
			if t.IsFloat() {
				element.Const = ir.Float(t, x)
			}
			if given[i].slopes != nil {
				element.slope, element.size = given[i].slopes[k], math.Abs(given[i].slopes[k])
			}
			m.at(values[arg.Data].Bits)[k*t.Size()] = element
		}
	}
	if !m.run(e, values) {
		return nil
	}
	tr.kinks += m.kinks
	for _, arg := range e.Args {
		if arg.Written != nil {
			var a array
			for k := range trialLength {
				element := m.at(values[arg.Data].Bits)[k*arg.Data.T.Size()]
				a = array{append(a.values, element.Float()), append(a.slopes, element.slope), append(a.sizes, element.size)}
			}
			written = append(written, a)
		}
	}
	return written
}

// agree compares a weighted sum of arrays with one of the reference's slopes.
func agree(got []array, gotWeights [][]float64, want []array, wantWeights [][]float64) error {
	var sum, wanted, size float64
	for i, weights := range gotWeights {
		for k, w := range weights {
			sum += w * got[i].values[k]
		}
	}
	for i, weights := range wantWeights {
		for k, w := range weights {
			wanted, size = wanted+w*want[i].slopes[k], size+math.Abs(w)*want[i].sizes[k]
		}
	}
	if !(math.Abs(sum-wanted) <= 2e-6*size) {
		return fmt.Errorf("got %v, and the reference has %v, from terms of %v", sum, wanted, size)
	}
	return nil
}

// compare holds a kernel's derivatives against dual numbers. plain has the entries before they were scheduled.
// It reports whether the data allowed that.
func (tr *trial) compare(t *testing.T, plain, final []*ir.Entry) bool {
	t.Helper()
	const kernel, forward, backward, forward2, backward2 = 0, 1, 2, 3, 4
	inputs := []int{0, 1, 4}
	like := func(count int) (arrays [][]float64) {
		for i := range count {
			arrays = append(arrays, tr.numbers([]int{trialLength, trialLength, 1}[i]))
		}
		return arrays
	}
	x, v, u, vu, w := like(3), like(3), like(3), like(3), like(2)
	integers := make([]float64, trialLength)
	for i := range integers {
		integers[i] = float64(tr.IntN(trialLength - 2))
	}
	// args places the operands with their slopes, the results' cotangents, and then further arrays.
	args := func(slopes, cotangents [][]float64, further ...array) map[int]array {
		given := map[int]array{2: {values: integers}, 3: {values: integers}}
		for i, place := range inputs {
			if given[place] = (array{values: x[i]}); slopes != nil {
				given[place] = array{values: x[i], slopes: slopes[i]}
			}
		}
		for i, cotangent := range cotangents {
			given[operandCount+i] = array{values: cotangent}
		}
		for i, a := range further {
			given[paramCount+i] = a
		}
		return given
	}
	arrays := func(values ...[][]float64) (all []array) {
		for _, numbers := range slices.Concat(values...) {
			all = append(all, array{values: numbers})
		}
		return all
	}

	tr.kinks = 0
	first := tr.run(plain[kernel], args(v, nil))
	if first == nil {
		for _, e := range final[1:] {
			assert.Zero(t, len(tr.run(e, args(nil, nil))), "%s must fail where its kernel does", e.Name)
		}
	}
	if first == nil || tr.kinks > 0 {
		return false
	}
	check := func(e *ir.Entry, given map[int]array, gotWeights [][]float64, want []array) {
		if got := tr.run(e, given); assert.NotNil(t, got, "%s fails", e.Name) {
			assert.NoError(t, agree(got, gotWeights, want, w), e.Name)
		}
	}
	check(final[forward], args(nil, nil, arrays(v)...), w, first)
	check(final[backward], args(nil, w), v, first)

	moving := arrays(v)
	for i := range moving {
		moving[i].slopes = vu[i]
	}
	if second := tr.run(plain[forward], args(u, nil, moving...)); second != nil && tr.kinks == 0 {
		check(final[forward2], args(nil, nil, arrays(v, u, vu)...), w, second)
		// After the tangents come the cotangents of the results' tangents. Those results are given again, and ignored.
		given := args(nil, nil, arrays(v)...)
		given[paramCount+3], given[paramCount+4] = array{values: w[0]}, array{values: w[1]}
		check(final[backward2], given, slices.Concat(u, vu), second)
	}
	return true
}

func TestDerivativesOfRandomFunctionsAgreeWithDualNumbers(t *testing.T) {
	m := newModule(t, map[string]string{"functions.go": randomKernels(*seed, *functions, true)})
	require.NoError(t, os.CopyFS(m.dir, os.DirFS("testdata/random")))
	if *keep != "" {
		defer func() { assert.NoError(t, os.CopyFS(filepath.Join(*keep, "derivatives"), os.DirFS(m.dir))) }()
	}
	// The passes change the program in place, so it is generated once up to each stage.
	entries := map[string]map[string][]*ir.Entry{}
	errStop := errors.New("enough")
	for _, stage := range []string{"derive", compiler.Passes()[len(compiler.Passes())-1]} {
		entries[stage] = map[string][]*ir.Entry{}
		_, err := compiler.Generate(t.Context(), m.dir, func(pass string, p *ir.Program) error {
			if err := p.Verify(); err != nil || pass != stage {
				return err
			}
			for _, e := range p.Entries {
				name, _, _ := strings.Cut(e.Name, "_")
				entries[stage][name] = append(entries[stage][name], e)
			}
			return errStop
		})
		require.ErrorIs(t, err, errStop)
	}
	compared := 0
	for i := range *functions {
		name, tr := fmt.Sprint("kernel", i), &trial{Rand: rand.New(rand.NewPCG(*seed, uint64(i)))}
		for range 2 {
			if tr.compare(t, entries["derive"][name], entries[compiler.Passes()[len(compiler.Passes())-1]][name]) {
				compared++
			}
		}
	}
	t.Logf("%d of %d trials were compared", compared, 2**functions)
	assert.Greater(t, compared, *functions/2)
}
