package model_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/xlaffi"
)

func TestEverySizeUpToTheLimitIsPaddedAndTrimmed(t *testing.T) {
	m := weighted(t, 1)
	for batch, exportedBatch := range []int32{1, 1, 4, 4, 4} {
		for length, exportedLength := range []int32{2, 2, 2, 8, 8, 8, 8, 8, 8} {
			x, mask, scaled, product := []float32{}, []int32{}, []float32{}, []int32{}
			for range batch {
				product = append(product, 1<<length)
				for range length {
					v := float32(len(x))
					x, mask, scaled = append(x, v), append(mask, 2), append(scaled, 2*v+0.5, 3*v-1)
				}
			}
			results := call(t, m, "scale", model.Inputs{"x": array(x, batch, length), "mask": array(mask, batch, length)})
			assert.Equal(t, scaled, values[float32](t, results, "scaled", batch, length, 2))
			assert.Equal(t, product, values[int32](t, results, "product", batch))
			assert.Equal(t, []int32{exportedBatch, exportedLength}, values[int32](t, results, "size", 2))
		}
	}
}

func TestAnInputWithStridesIsPadded(t *testing.T) {
	columns, err := array([]float32{1, 2, 3, 4}, 2, 2).WithStrides(0, []int{2, 2}, []int{4, 8})
	require.NoError(t, err)
	results := call(t, weighted(t, 1), "scale", model.Inputs{"x": columns, "mask": array(make([]int32, 4), 2, 2)})
	assert.Equal(t, []float32{2.5, 2, 6.5, 8, 4.5, 5, 8.5, 11}, values[float32](t, results, "scaled", 2, 2, 2))
}

func TestAResultThatIsAnInputOutlastsTheNextCall(t *testing.T) {
	client := newClient(t, 1)
	for _, size := range []int{1, 5000} {
		program := fmt.Appendf(nil, "func.func @main(%%x: tensor<%dxi32>) -> tensor<%[1]dxi32> { return %%x : tensor<%[1]dxi32> }", size)
		m, err := model.LoadFS(t.Context(), client, fstest.MapFS{"program.mlir": {Data: program}})
		require.NoError(t, err)
		var results []model.Results
		for i := range int32(3) {
			results = append(results, call(t, m, "main", model.Inputs{"in0": array(slices.Repeat([]int32{i}, size), size)}))
		}
		for i, r := range results {
			assert.Equal(t, slices.Repeat([]int32{int32(i)}, size), values[int32](t, r, "out0", size))
		}
		require.NoError(t, m.Close())
	}
}

func TestAWrongCallGivesTheRightNamesAndSizes(t *testing.T) {
	m := weighted(t, 1)
	x, mask := array([]float32{1}, 1, 1), array([]int32{1}, 1, 1)
	for _, c := range []struct {
		entry  string
		inputs model.Inputs
		want   string
	}{
		{"scael", nil, `model: call scael: there is no entry point "scael"; the names are ["scale" "flatten" "report" "look" "store"]`},
		{"scale", model.Inputs{"x": x}, `input "mask" is missing or nil; the names are ["x" "mask"]`},
		{"scale", model.Inputs{"x": x, "mask": nil}, `input "mask" is missing or nil`},
		{"scale", model.Inputs{"x": x, "Mask": mask}, `there is no input "Mask"; the names are ["x" "mask"]`},
		{"scale", model.Inputs{"x": x, "mask": mask, "y": x}, `there is no input "y"`},
		{"scale", model.Inputs{"x": mask, "mask": x}, `input "x": expected f32[batch,length], got s32[1,1]`},
		{"scale", model.Inputs{"x": array([]float32{1}, 1), "mask": mask}, `expected f32[batch,length], got f32[1]`},
		{"scale", model.Inputs{"x": x, "mask": array([]int32{1, 1}, 1, 2)}, `input "mask": expected s32[batch,length] with length=1, as in "x", got s32[1,2]`},
		{"scale", model.Inputs{"x": array(make([]float32, 9), 1, 9), "mask": array(make([]int32, 9), 1, 9)}, `length=9, which is too large: the exported sizes are [2 8]`},
		{"flatten", model.Inputs{"x": array(make([]float32, 4), 2, 2)}, `batch=2, and the exported sizes are [1 4]: to have them padded, export each with a fill value`},
		{"flatten", model.Inputs{"x": x}, `expected f32[batch,2], got f32[1,1]`},
		{"store", nil, `stateful: call it on a session`},
	} {
		_, err := m.Call(t.Context(), c.entry, c.inputs)
		assert.ErrorContains(t, err, c.want)
		assert.Equal(t, pjrt.InvalidArgument, pjrt.CodeOf(err), c.want)
	}

	results := call(t, m, "flatten", model.Inputs{"x": array([]float32{1, 2}, 1, 2)})
	assert.Equal(t, []float32{2, 4}, values[float32](t, results, "out0", 2))
	_, err := results.Array("out")
	assert.ErrorContains(t, err, `there is no result "out"; the names are ["out0"]`)
	_, err = model.Result[int32](results, "out0")
	assert.ErrorContains(t, err, "the array is f32[2], not s32")
}

func TestDescribe(t *testing.T) {
	info, err := weighted(t, 1).Describe("store")
	require.NoError(t, err)
	assert.Equal(t, model.EntryInfo{
		Name: "store", Stateful: true, Sizes: map[string][]int{"batch": {1, 4}}, Targets: []string{"model_probe"},
		Inputs:  []model.ArrayInfo{{Name: "x", Type: dtype.F32, Dims: []int{-1}, Axes: []string{"batch"}}},
		Results: []model.ArrayInfo{{Name: "sum", Type: dtype.F32, Dims: []int{-1}, Axes: []string{"batch"}}},
	}, info)
}

func TestRunOptionsPassThrough(t *testing.T) {
	m := weighted(t, 2)
	var reported []float32
	results := call(t, m, "report", model.Inputs{"x": array([]float32{7})}, callback.Indexed(0, func(_ xlaffi.Call, p callback.Params) error {
		x, err := xlaffi.View[float32](p.Args[0].AnyBuffer)
		reported = append(reported, x...)
		return err
	}))
	assert.Equal(t, []float32{7}, reported)
	assert.Equal(t, []float32{8}, values[float32](t, results, "out0"))

	mine := errors.New("mine")
	_, err := m.Call(t.Context(), "look", nil, watcher.With(func(sighting) error { return mine }))
	assert.ErrorIs(t, err, mine)
	_, err = m.Call(t.Context(), "look", nil, pjrt.ExecuteContext(pjrt.Donate(1)))
	assert.ErrorContains(t, err, "neither OnDevice nor Donate")
	assert.Equal(t, []float32{3}, values[float32](t, call(t, m, "look", nil), "out0"))
}

func TestNilIsAnError(t *testing.T) {
	var m *model.Model
	var s *model.Session
	var none context.Context
	_, callErr := m.Call(t.Context(), "look", nil)
	_, describeErr := new(model.Model).Describe("look")
	_, newErr := m.NewSession(nil)
	_, sessionErr := s.Call(t.Context(), "look", nil)
	_, stateErr := s.State(t.Context())
	_, contextErr := weighted(t, 1).Call(none, "look", nil)
	_, clientErr := model.Load(t.Context(), nil, "testdata/small")
	_, folderErr := model.LoadFS(t.Context(), newClient(t, 1), nil)
	for _, err := range []error{callErr, describeErr, newErr, sessionErr, stateErr, contextErr, clientErr, folderErr} {
		assert.ErrorContains(t, err, "is nil")
	}
	assert.NoError(t, errors.Join(m.Close(), s.Close()))
}
