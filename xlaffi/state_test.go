package xlaffi_test

import (
	"context"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

type counted struct {
	value   float32
	onClose func() error
}

func (s *counted) Close() error { return s.onClose() }

// stateful is a handler that adds its state, the attribute v, and counts what happens to states.
type stateful struct {
	*xlaffi.Handler
	built, closed atomic.Int32
	// These may be set before use.
	onBuild, onClose func() error
	onCall           func()
}

func newStateful(name string, opts ...xlaffi.Option) *stateful {
	s := &stateful{onBuild: func() error { return nil }, onClose: func() error { return nil }, onCall: func() {}}
	s.Handler = xlaffi.DefineStateful(name, func(a value[float32]) (*counted, error) {
		s.built.Add(1)
		return &counted{a.V, func() error {
			s.closed.Add(1)
			return s.onClose()
		}}, s.onBuild()
	}, func(_ xlaffi.Call, state *counted, p unary) error {
		s.onCall()
		p.Y.Data()[0] = p.X.Data()[0] + state.value
		return nil
	}, opts...)
	return s
}

func (s *stateful) program(t *testing.T) []byte {
	return callSite(t, s.Handler, map[string]any{"v": 42.0}, f32(1)).Program()
}

func TestStateIsBuiltOncePerCallSiteAndClosedOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, opts ...xlaffi.Option) {
		s := newStateful(target(), opts...)
		register(t, s.Handler)
		exe := compile(t, []byte(`func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
  %y = `+op(t, callSite(t, s.Handler, map[string]any{"v": 42.0}, f32(1)), "%x")+`
  %z = `+op(t, callSite(t, s.Handler, map[string]any{"v": 100.0}, f32(1)), "%y")+`
  return %z : tensor<1xf32>
}`))
		assert.EqualValues(t, 2, s.built.Load())
		for range 3 {
			runtime.GC()
			assert.Equal(t, []float32{143}, download[float32](t, run(t, exe, vector[float32](t, 1))[0]))
		}
		assert.Zero(t, s.closed.Load())
		require.NoError(t, exe.Close())
		require.NoError(t, exe.Close())
		assert.EqualValues(t, 2, s.built.Load())
		assert.EqualValues(t, 2, s.closed.Load())
	})
}

func TestStateOutlivesARunThatIsUnderWay(t *testing.T) {
	s := newStateful(target())
	register(t, s.Handler)
	exe := compile(t, s.program(t))
	s.onCall = func() {
		assert.NoError(t, exe.Close())
		assert.Zero(t, s.closed.Load())
	}
	assert.Equal(t, []float32{43}, download[float32](t, run(t, exe, vector[float32](t, 1))[0]))
	assert.EqualValues(t, 1, s.closed.Load())
}

func TestStateIsClosedWithItsClientOrWhenForgotten(t *testing.T) {
	s := newStateful(target())
	register(t, s.Handler)
	client := newClient(t)
	compileOn(t, client, s.program(t))
	require.NoError(t, client.Close())
	assert.EqualValues(t, 1, s.closed.Load())

	_, err := cpu(t).Compile(t.Context(), s.program(t))
	require.NoError(t, err)
	eventually(t, func() bool { return s.closed.Load() == 2 })
}

func TestFaultsOfAStateAreErrors(t *testing.T) {
	for want, fault := range map[string]func() error{
		"sentinel":       func() error { return errSentinel },
		"panic: boom":    func() error { panic("boom") },
		"runtime.Goexit": func() error { runtime.Goexit(); return nil },
	} {
		s := newStateful(target())
		register(t, s.Handler)
		s.onClose = fault
		err := compile(t, s.program(t)).Close()
		assert.ErrorContains(t, err, "close the state of "+s.Name()+": "+want)

		s.onBuild = fault
		_, err = cpu(t).Compile(t.Context(), s.program(t))
		assert.ErrorContains(t, err, s.Name()+": build the state: "+want)
		if want == "sentinel" {
			assert.ErrorIs(t, err, errSentinel)
		}
		assert.EqualValues(t, 1, s.closed.Load(), "a state that failed to build is not closed")
	}
}

func TestAFailedCompilationClosesTheStatesThatItBuilt(t *testing.T) {
	s := newStateful(target())
	register(t, s.Handler)
	_, err := cpu(t).Compile(t.Context(), calling(s.Handler, `func.func @main(%x: tensor<1xf32>) -> tensor<1xf32> {
  %y = stablehlo.custom_call @TARGET(%x) {TYPED, backend_config = {v = 1.0}} : (tensor<1xf32>) -> tensor<1xf32>
  %z = stablehlo.custom_call @TARGET(%y) {TYPED} : (tensor<1xf32>) -> tensor<1xf32>
  return %z : tensor<1xf32>
}`))
	assert.ErrorContains(t, err, `missing attribute "v"`)
	assert.EqualValues(t, 1, s.built.Load())
	assert.EqualValues(t, 1, s.closed.Load())
}

func TestOnlyTheChosenOverloadBuildsItsState(t *testing.T) {
	name := target()
	chosen := newStateful(name)
	other := xlaffi.DefineStateful(name, func(value[float32]) (int, error) { panic("not chosen") },
		func(xlaffi.Call, int, struct{ X xlaffi.Arg[int8] }) error { return nil })
	register(t, xlaffi.Overload(other, chosen.Handler))
	exe := compile(t, chosen.program(t))
	for range 2 {
		assert.Equal(t, []float32{43}, download[float32](t, run(t, exe, vector[float32](t, 1))[0]))
	}
	require.NoError(t, exe.Close())
	assert.Equal(t, []int32{1, 1}, []int32{chosen.built.Load(), chosen.closed.Load()})
}

func TestTheInstantiateStageSeesAttributesContextAndDefaults(t *testing.T) {
	type params struct {
		unary
		N int `xla:"n"`
	}
	type key struct{}
	label := xlaffi.NewType[string]("test.Label")
	var stages []xlaffi.Stage
	h := define(t, func(c xlaffi.Call, p params) error {
		stages = append(stages, c.Stage())
		got, err := label.Require(c)
		assert.Equal(t, "default", got)
		if c.Stage() == xlaffi.Execute {
			return addOne(c, p.unary)
		}
		assert.Equal(t, "compiling", c.Context().Value(key{}))
		assert.Zero(t, p.X.Len())
		_, ordinalErr := c.DeviceOrdinal()
		assert.ErrorContains(t, ordinalErr, "no execution at the instantiate stage")
		if p.N < 0 {
			return errSentinel
		}
		return err
	}, xlaffi.AtStages(xlaffi.Instantiate, xlaffi.Prepare, xlaffi.Initialize))
	ctx, defaults := context.WithValue(t.Context(), key{}, "compiling"), pjrt.Defaults(label.With("default"))

	exe, err := cpu(t).Compile(ctx, callSite(t, h, map[string]any{"n": 1}, f32(1)).Program(), defaults)
	require.NoError(t, err)
	defer exe.Close()
	run(t, exe, vector[float32](t, 1))
	assert.Equal(t, []xlaffi.Stage{xlaffi.Instantiate, xlaffi.Execute}, stages)

	_, err = cpu(t).Compile(ctx, callSite(t, h, map[string]any{"n": -1}, f32(1)).Program(), defaults)
	assert.ErrorIs(t, err, errSentinel)
}

func TestCyclesWithFreshClosuresLeaveNothing(t *testing.T) {
	if !testenv.IsChild(t) {
		testenv.RunChild(t)
		return
	}
	action := xlaffi.NewType[func()]("test.Action")
	h := define(t, func(c xlaffi.Call, _ struct{}) error {
		fn, err := action.Require(c)
		if err == nil {
			fn()
		}
		return err
	}, xlaffi.SideEffects())
	program := callSite(t, h, nil).Program()
	var calls, freed atomic.Int32
	const cycles = 100
	for range cycles {
		captured := new([64]byte)
		runtime.AddCleanup(captured, func(int) { freed.Add(1) }, 0)
		exe, err := cpu(t).Compile(t.Context(), program, pjrt.Defaults(action.With(func() { calls.Add(1 + int32(captured[0])) })))
		require.NoError(t, err)
		run(t, exe)
		require.NoError(t, exe.Close())
	}
	assert.EqualValues(t, cycles, calls.Load())
	eventually(t, func() bool { return freed.Load() == cycles && cshim.Sites() == 0 })
}
