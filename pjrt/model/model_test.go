package model_test

import (
	"context"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
)

// retrained returns the model "weighted" with another scale, of which "look" gives 30.
func retrained(t *testing.T, client *pjrt.Client) *model.Model {
	dir, scale := modeltest.Copy(t, "weighted"), modeltest.Scale
	scale.Data = []float32{20, 30}
	write(t, dir, "model.safetensors", modeltest.Safetensors(t, 0, scale, modeltest.Bias))
	return load(t, client, dir)
}

func look(t *testing.T, c caller) float32 {
	t.Helper()
	return values[float32](t, call(t, c, "look", nil), "out0")[0]
}

// beginDrain starts the draining, and does not wait for it.
func beginDrain(t *testing.T, m *model.Model) {
	t.Helper()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, m.Drain(ended), context.Canceled)
}

func TestCallsAndSessionsFinishOnTheVersionThatTheyStartedOn(t *testing.T) {
	client := newClient(t, 2)
	m, other := load(t, client, modeltest.Copy(t, "weighted")), retrained(t, client)
	s := newSession(t, m, 1)
	assert.EqualValues(t, 1, store(t, s, 1))
	_, finish := stall(t, m, "look", nil)

	require.NoError(t, m.Swap(other))
	beginDrain(t, other)
	assert.EqualValues(t, 30, look(t, m))
	assert.EqualValues(t, 30, look(t, newSession(t, m, 1)))
	assert.EqualValues(t, 3, look(t, s))
	assert.EqualValues(t, 3, store(t, s, 2))
	_, callErr := other.Call(t.Context(), "look", nil)
	_, sessionErr := other.NewSession(nil)
	for _, err := range []error{callErr, sessionErr, m.Swap(other)} {
		assert.Equal(t, pjrt.Unavailable, pjrt.CodeOf(err))
	}

	fork := must(s.Fork(t.Context()))
	require.NoError(t, s.Close())
	require.NoError(t, finish())
	assert.EqualValues(t, 7, store(t, fork, 4))
	require.NoError(t, fork.Close())
	require.NoError(t, other.Drain(t.Context()))
	_, err := other.Describe("look")
	assert.ErrorContains(t, err, "the model is closed")
	assert.EqualValues(t, 30, look(t, m))
}

func TestDrainLetsWaitingCallsRun(t *testing.T) {
	c := newCrowd(t)
	waiting := c.start(t.Context(), row(1), shiftBy(0), negate)
	beginDrain(t, c.model)
	require.NoError(t, c.release())
	require.NoError(t, c.model.Drain(t.Context()))
	waiting.requireFirst(t, -1)
}

func TestAForgottenSessionDoesNotHoldUpADrain(t *testing.T) {
	m := weighted(t, 1)
	must(m.NewSession(nil))
	runtime.GC()
	assert.NoError(t, m.Drain(t.Context()))
}

func TestSwapGoesBackAndRefusesWhatWouldFailCalls(t *testing.T) {
	client := newClient(t, 1)
	m, other := load(t, client, modeltest.Copy(t, "weighted")), retrained(t, client)
	checkWeights(t, m)
	require.NoError(t, m.Swap(other))
	require.NoError(t, m.Swap(other))
	require.NoError(t, m.Swap(m))

	for want, edit := range map[string][2]string{
		"it is missing":                {`"name":"scale"`, `"name":"resize"`},
		`no input "mask" like s32[`:    {`"name":"mask"`, `"name":"valid"`},
		`no result "scaled" like f32[`: {`"name":"scaled"`, `"name":"y"`},
	} {
		dir := modeltest.Copy(t, "weighted")
		editManifest(t, dir, edit[0], edit[1])
		assert.ErrorContains(t, m.Swap(load(t, client, dir)), want)
	}
	require.NoError(t, other.Close())
	assert.ErrorContains(t, m.Swap(other), "the other model: the model is closed")
	assert.ErrorContains(t, m.Swap(nil), "is nil")
	assert.ErrorContains(t, new(model.Model).Drain(t.Context()), "is nil")
	checkWeights(t, m)
}
