package lapack_test

import (
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/lapack"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

var attrText = regexp.MustCompile(`(\w+) = (\w+)`)

// inHarness makes the call with no aliases, so that the harness checks every result.
func (s site) inHarness(t *testing.T, inputs []array) ([]xt.Array, error) {
	handlers := lapack.Handlers()
	h := handlers[slices.IndexFunc(handlers, func(h *xlaffi.Handler) bool { return h.Name() == s.target })]
	config := xt.Config{Results: s.results, Attrs: map[string]any{}}
	for _, attr := range attrText.FindAllStringSubmatch(s.attrs, -1) {
		if n, err := strconv.Atoi(attr[2]); err == nil {
			config.Attrs[attr[1]] = n
		} else {
			config.Attrs[attr[1]] = attr[2] == "true"
		}
	}
	return xt.Run(t.Context(), h, config, convert(inputs, func(a array) xt.Array {
		return xt.Array{Dims: a.shape.Dims, Data: map[dtype.Type]any{
			dtype.S32:  convert(a.data, func(x complex128) int32 { return int32(real(x)) }),
			dtype.F32:  convert(a.data, func(x complex128) float32 { return float32(real(x)) }),
			dtype.F64:  convert(a.data, func(x complex128) float64 { return real(x) }),
			dtype.C64:  convert(a.data, func(x complex128) complex64 { return complex64(x) }),
			dtype.C128: a.data,
		}[a.shape.Type]}
	})...)
}

func TestEveryElementIsWrittenEvenIfTheRoutineFails(t *testing.T) {
	for _, e := range elementTypes {
		for _, n := range []int{0, 1, 5} {
			for _, s := range e.sites(n, 2) {
				for _, factor := range []float64{1, 0, math.NaN()} {
					inputs := s.inputs()
					for _, input := range inputs {
						if input.shape.Type != dtype.S32 {
							copy(input.data, convert(input.data, func(x complex128) complex128 { return x * complex(factor, 0) }))
						}
					}
					_, err := s.inHarness(t, inputs)
					assert.NoError(t, err, "order %d, times %v", n, factor)
				}
			}
		}
	}
}

func TestUnwantedVectorsAreZero(t *testing.T) {
	for _, e := range elementTypes {
		sites := e.sites(40, 2)
		for routine, without := range map[string]struct {
			attrs   string
			vectors []int
		}{
			"gesdd": {letters("mode", "N"), []int{2, 3}},
			"gees":  {letters("mode", "N", "sort", "N"), []int{1}},
		} {
			s := sites[routine]
			s.attrs = without.attrs
			results, err := s.inHarness(t, s.inputs())
			require.NoError(t, err)
			for _, i := range without.vectors {
				data := reflect.ValueOf(results[i].Data)
				assert.Equal(t, reflect.MakeSlice(data.Type(), data.Len(), data.Len()).Interface(), results[i].Data, s.target)
			}
		}
	}
}
