package model_test

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"runtime/pprof"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
	"github.com/xlacall/xlacall/tests/testenv"
)

// largeProgram has enough work for the CPU plugin to give it the device alone.
var largeProgram = []byte(`func.func @main() -> tensor<4096xf32> {
  %x = stablehlo.iota dim = 0 : tensor<4096xf32>
  %y = stablehlo.custom_call @model_probe(%x) {api_version = 4 : i32, has_side_effect = true,
    output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]}
    : (tensor<4096xf32>) -> tensor<4096xf32>
  %z = stablehlo.add %y, %y : tensor<4096xf32>
  return %z : tensor<4096xf32>
}`)

// large returns a model of that program.
func large(t *testing.T, client *pjrt.Client) *model.Model {
	t.Helper()
	m, err := model.LoadFS(t.Context(), client, fstest.MapFS{"program.mlir": {Data: largeProgram}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, m.Close()) })
	return m
}

func stallLarge(t *testing.T, m *model.Model) (finish func() error) {
	t.Helper()
	_, finish = stall(t, m, "main", nil)
	return finish
}

// occupy stalls a plain run of that program on a device.
func occupy(t *testing.T, client *pjrt.Client, device int) (finish func() error) {
	t.Helper()
	exe, err := client.Compile(t.Context(), largeProgram, pjrt.Portable())
	require.NoError(t, err)
	_, finish = stallWith(t, func(wait pjrt.RunOption) error {
		_, err := exe.Run(t.Context(), nil, wait, pjrt.OnDevice(client.Devices()[device]))
		return err
	})
	return finish
}

// awaitWaiters returns once n calls are in line for a device.
func awaitWaiters(t *testing.T, n int) {
	t.Helper()
	for deadline := testenv.Deadline(t); time.Now().Before(deadline); runtime.Gosched() {
		var stacks bytes.Buffer
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 2))
		waiting := 0
		for stack := range bytes.SplitSeq(stacks.Bytes(), []byte("\n\n")) {
			if bytes.Contains(stack, []byte("[select")) && bytes.Contains(stack, []byte("(*Ticket).Choose")) {
				waiting++
			}
		}
		if waiting == n {
			return
		}
	}
	require.FailNow(t, "the calls never waited")
}

func TestAStalledCallDelaysNoOther(t *testing.T) {
	m := weighted(t, 2)
	stalled, finish := stall(t, m, "look", nil)
	var seen sighting
	call(t, m, "look", nil, into(&seen))
	assert.Equal(t, sighting{stalled.address, 1 - stalled.device}, seen, "the idle device has the same weights")
	assert.NoError(t, finish())
}

func TestACallGoesRoundOtherModelsAndPlainRuns(t *testing.T) {
	client := newClient(t, 4)
	first, second := large(t, client), large(t, client)
	// A plain run has no choice of device, so calls leave the first one free for as long as they can.
	finishes := []func() error{stallLarge(t, first), occupy(t, client, 0), occupy(t, client, 2)}
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			var seen sighting
			_, err := second.Call(t.Context(), "main", nil, into(&seen))
			assert.NoError(t, err)
			assert.Equal(t, 1, seen.device)
		})
	}
	group.Wait()
	for _, finish := range finishes {
		assert.NoError(t, finish())
	}
}

func TestTinyCallsThatShareADeviceKeepTheirOwnInputs(t *testing.T) {
	m, err := model.LoadFS(t.Context(), newClient(t, 1), fstest.MapFS{"program.mlir": {Data: []byte(`
func.func @main(%x: tensor<2xf32>) -> tensor<f32> {
  %y = stablehlo.custom_call @model_look(%x) {api_version = 4 : i32} : (tensor<2xf32>) -> tensor<f32>
  %first = stablehlo.slice %x [0:1] : (tensor<2xf32>) -> tensor<1xf32>
  %z = stablehlo.reshape %first : (tensor<1xf32>) -> tensor<f32>
  %sum = stablehlo.add %y, %z : tensor<f32>
  return %sum : tensor<f32>
}`)}})
	require.NoError(t, err)
	defer m.Close()
	call(t, m, "main", model.Inputs{"in0": array([]float32{0, 0}, 2)})
	var slow model.Results
	_, finish := stallWith(t, func(wait pjrt.RunOption) (err error) {
		slow, err = m.Call(t.Context(), "main", model.Inputs{"in0": array([]float32{1, 2}, 2)}, wait)
		return err
	})
	assert.Equal(t, []float32{30}, values[float32](t, call(t, m, "main", model.Inputs{"in0": array([]float32{10, 20}, 2)}), "out0"))
	require.NoError(t, finish())
	assert.Equal(t, []float32{3}, values[float32](t, slow, "out0"))
}

func TestWaitingCallsHeedTheirContextsAndKeepTheirOrder(t *testing.T) {
	client := newClient(t, 1)
	models := []*model.Model{large(t, client), large(t, client)}
	finish := occupy(t, client, 0)
	ctx, cancel := context.WithCancel(t.Context())
	var mu sync.Mutex
	var order []int
	errs := make(chan error)
	for i, ctx := range []context.Context{t.Context(), ctx, t.Context(), t.Context()} {
		go func() {
			_, err := models[i%2].Call(ctx, "main", nil, watcher.With(func(sighting) error {
				mu.Lock()
				defer mu.Unlock()
				order = append(order, i)
				return nil
			}))
			errs <- err
		}()
		awaitWaiters(t, i+1)
	}
	cancel()
	assert.ErrorIs(t, <-errs, context.Canceled)
	assert.NoError(t, errors.Join(finish(), <-errs, <-errs, <-errs))
	assert.Equal(t, []int{0, 2, 3}, order)
}

func TestCloseEndsTheWaitingCallsAndLetsTheRunningOneFinish(t *testing.T) {
	m := large(t, newClient(t, 1))
	finish := stallLarge(t, m)
	waiting := make(chan error)
	go func() {
		_, err := m.Call(t.Context(), "main", nil)
		waiting <- err
	}()
	awaitWaiters(t, 1)
	require.NoError(t, m.Close())
	assert.ErrorContains(t, <-waiting, "the model is closed")
	assert.NoError(t, finish())
	_, err := m.Call(t.Context(), "main", nil)
	assert.Equal(t, pjrt.FailedPrecondition, pjrt.CodeOf(err))
}

func TestAHandlerCannotWaitForAModelOfItsOwnClient(t *testing.T) {
	client, dir := newClient(t, 1), modeltest.Copy(t, "weighted")
	m := load(t, client, dir)
	s := newSession(t, m, 1)
	var errs [4]error
	assert.EqualValues(t, 1, store(t, s, 1, watcher.With(func(sighting) error {
		_, errs[0] = m.Call(t.Context(), "look", nil)
		_, errs[1] = s.Call(t.Context(), "store", rows(1))
		_, errs[2] = s.State(t.Context())
		_, errs[3] = model.Load(t.Context(), client, dir)
		return nil
	})))
	for _, err := range errs {
		assert.ErrorContains(t, err, `called from handler "model_probe"`)
	}
	assert.EqualValues(t, 3, store(t, s, 2))
}
