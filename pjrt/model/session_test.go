package model_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
)

func newSession(t *testing.T, m *model.Model, batch int) *model.Session {
	t.Helper()
	s, err := m.NewSession(map[string]int{"batch": batch})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func rows(x ...float32) model.Inputs { return model.Inputs{"x": array(x, len(x))} }

// store adds a value to a session of one row, and returns the row's sum.
func store(t *testing.T, s *model.Session, x float32, opts ...pjrt.RunOption) float32 {
	t.Helper()
	return values[float32](t, call(t, s, "store", rows(x), opts...), "sum", 1)[0]
}

func TestStateIsOverwrittenInPlace(t *testing.T) {
	s := newSession(t, weighted(t, 4), 1)
	before, err := s.State(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int32{1}, values[int32](t, before, "next"))

	store(t, s, 10)
	first, err := s.Address()
	require.NoError(t, err)
	for _, step := range [][2]float32{{20, 30}, {30, 60}} {
		assert.Equal(t, step[1], store(t, s, step[0]))
		later, err := s.Address()
		require.NoError(t, err)
		assert.Equal(t, first, later)
	}
	after, err := s.State(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []float32{0, 10, 20, 30, 0}, values[float32](t, after, "cache", 1, 4096)[:5])
	assert.Equal(t, []float32{3}, values[float32](t, call(t, s, "look", nil), "out0"))
}

func TestASessionHasTheSmallestSizeThatIsEnough(t *testing.T) {
	m := weighted(t, 1)
	s := newSession(t, m, 2)
	call(t, s, "store", rows(5))
	assert.Equal(t, []float32{6, 2, 3}, values[float32](t, call(t, s, "store", rows(1, 2, 3)), "sum", 3))

	_, err := newSession(t, m, 1).Call(t.Context(), "store", rows(1, 2))
	assert.ErrorContains(t, err, "the inputs have batch=2, which is too large: the session has batch=1")
	_, err = m.NewSession(map[string]int{"batch": 5})
	assert.ErrorContains(t, err, "batch=5 is out of range: the exported sizes are [1 4]")
	_, err = m.NewSession(map[string]int{"length": 2})
	assert.ErrorContains(t, err, `"length"; the names are ["batch"]`)
	largest, err := m.NewSession(nil)
	require.NoError(t, err)
	defer largest.Close()
	call(t, largest, "store", rows(1, 2, 3, 4))
}

func TestStateStartsFromItsFile(t *testing.T) {
	dir := modeltest.Copy(t, "small")
	editManifest(t, dir, `"shape":[],"fill":"00000000"}],"weights"`, `"shape":[]}],"state_file":"first.safetensors","weights"`)
	write(t, dir, "first.safetensors", modeltest.Safetensors(t, 0, modeltest.Tensor{Name: "state", Type: "F32", Data: []float32{100}}))
	m := load(t, newClient(t, 1), dir)
	for range 2 {
		s, err := m.NewSession(nil)
		require.NoError(t, err)
		assert.Equal(t, []float32{101}, values[float32](t, call(t, s, "add", model.Inputs{"amounts": array([]float32{1}, 1)}), "total"))
		require.NoError(t, s.Close())
	}
}

func TestNoTensorOfTheStateFileIsIgnored(t *testing.T) {
	client := newClient(t, 1)
	withFile := func(tensor modeltest.Tensor) string {
		dir := modeltest.Copy(t, "weighted")
		editManifest(t, dir, `"version":1`, `"version":1,"state_file":"first.safetensors"`)
		write(t, dir, "first.safetensors", modeltest.Safetensors(t, 0, tensor, modeltest.Tensor{Name: "__filler__.1", Type: "U8", Data: []uint8{0}}))
		return dir
	}
	s := newSession(t, load(t, client, withFile(modeltest.Tensor{Name: "next", Type: "I64", Data: []int64{7}})), 1)
	store(t, s, 1)
	state, err := s.State(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []int32{8}, values[int32](t, state, "next"), "the file comes before the fill value")

	for want, tensor := range map[string]modeltest.Tensor{
		`the tensor "Next", which is no part of the state`: {Name: "Next", Type: "I32", Data: []int32{7}},
		`tensor "next" is f32[]`:                           {Name: "next", Type: "F32", Data: []float32{7}},
		`"cache", and that part of the state is f32[batch`: {Name: "cache", Type: "F32", Shape: []int{1, 4096}, Data: make([]float32, 4096)},
	} {
		_, err := model.Load(t.Context(), client, withFile(tensor), model.Lazy())
		assert.ErrorContains(t, err, want)
	}
}

func TestStateLeavesADeviceThatStalls(t *testing.T) {
	client := newClient(t, 2)
	s := newSession(t, load(t, client, modeltest.Copy(t, "weighted")), 1)
	var home, moved sighting
	store(t, s, 1, into(&home))
	finish := occupy(t, client, home.device)
	assert.EqualValues(t, 3, store(t, s, 2, into(&moved)))
	assert.NotEqual(t, home.device, moved.device)

	// Now both are busy when it asks, and the one that comes free is not its own.
	finishHome := occupy(t, client, moved.device)
	sum := make(chan float32)
	go func() { sum <- store(t, s, 4) }()
	awaitWaiters(t, 1)
	require.NoError(t, finish())
	assert.EqualValues(t, 7, <-sum)
	require.NoError(t, finishHome())
}

func TestOnlyAFailureWhileRunningLosesTheState(t *testing.T) {
	client := newClient(t, 1)
	m := load(t, client, modeltest.Copy(t, "weighted"))
	s := newSession(t, m, 1)
	store(t, s, 1)

	_, err := s.Call(t.Context(), "store", rows(1), pjrt.Donate(0))
	require.Error(t, err)
	other := large(t, client)
	for _, block := range []func() func() error{
		func() func() error { return occupy(t, client, 0) },
		func() func() error { return stallLarge(t, other) },
		func() func() error {
			_, finish := stall(t, newSession(t, m, 1), "store", rows(1))
			return finish
		},
	} {
		finish := block()
		ctx, cancel := context.WithCancel(t.Context())
		waiting := make(chan error)
		go func() {
			_, err := s.Call(ctx, "store", rows(100))
			waiting <- err
		}()
		awaitWaiters(t, 1)
		cancel()
		require.ErrorIs(t, <-waiting, context.Canceled)
		require.NoError(t, finish())
	}
	// An option is the last thing to run before the program does.
	ctx, cancel := context.WithCancel(t.Context())
	_, err = s.Call(ctx, "store", rows(100), watcher.Update(func(func(sighting) error) (func(sighting) error, error) {
		cancel()
		return func(sighting) error { return errors.New("it started") }, nil
	}))
	require.ErrorIs(t, err, context.Canceled)
	assert.EqualValues(t, 3, store(t, s, 2))

	broken := errors.New("broken")
	_, err = s.Call(t.Context(), "store", rows(1), watcher.With(func(sighting) error { return broken }))
	require.ErrorIs(t, err, broken)
	_, err = s.Call(t.Context(), "store", rows(1))
	assert.Regexp(t, "state was lost when an earlier call failed .*broken", err)
	assert.Equal(t, pjrt.FailedPrecondition, pjrt.CodeOf(err))
}

func TestClosingASessionDuringItsCall(t *testing.T) {
	s := newSession(t, weighted(t, 1), 1)
	_, finish := stall(t, s, "store", rows(1))
	require.NoError(t, s.Close())
	assert.NoError(t, finish())
	_, err := s.State(t.Context())
	assert.ErrorContains(t, err, "the session is closed")
}

func TestSessionsShareFewerDevices(t *testing.T) {
	m := weighted(t, 2)
	var group sync.WaitGroup
	sessions := make([]*model.Session, 5)
	for i := range sessions {
		sessions[i] = newSession(t, m, 1)
		for range 20 {
			group.Go(func() {
				_, err := sessions[i].Call(t.Context(), "store", rows(float32(i)))
				assert.NoError(t, err)
			})
		}
	}
	group.Wait()
	for i, s := range sessions {
		assert.EqualValues(t, 20*i, store(t, s, 0))
	}
}
