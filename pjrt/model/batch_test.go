package model_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/trace"
)

// The model "joined" computes y = x * factor + shift. It returns y transposed, and what the callback "first" makes of
// y's first column. Before all that, model_probe sees the whole batch, and after it, model_late does.

// shift gives the amount to add to a row.
var shift = xlaffi.NewType[func(xlaffi.Call) (float32, error)]("model_test.Shift")

func shiftBy(amount float32) pjrt.RunOption {
	return shift.With(func(xlaffi.Call) (float32, error) { return amount, nil })
}

type likeParams struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"like=X"`
}

var shiftRows = xlaffi.Define("model_shift", func(c xlaffi.Call, p likeParams) error {
	return c.EachRow(p.X.Dim(0), func(c xlaffi.Call, row int) error {
		fn, err := shift.Require(c)
		if err != nil {
			return err
		}
		amount, err := fn(c)
		for i := row * p.X.Dim(1); i < (row+1)*p.X.Dim(1); i++ {
			p.Y.Data()[i] = p.X.Data()[i] + amount
		}
		return err
	})
})

const poison = 666

var errPoison = errors.New("poison")

var late = xlaffi.Define("model_late", func(_ xlaffi.Call, p likeParams) error {
	if copy(p.Y.Data(), p.X.Data()); slices.Contains(p.X.Data(), -poison) {
		return errPoison
	}
	return nil
})

func negateFirst(_ xlaffi.Call, p callback.Params) error {
	x, errX := xlaffi.View[float32](p.Args[0].AnyBuffer)
	y, errY := xlaffi.View[float32](p.Results[0].AnyBuffer)
	for i := range x {
		y[i] = -x[i]
	}
	return errors.Join(errX, errY)
}

var negate = callback.Named("first", negateFirst)

// journal keeps a model's events.
type journal struct {
	mu     sync.Mutex
	events []model.Event
	// waits has a value for each call that has begun to wait.
	waits chan struct{}
}

func newJournal() *journal { return &journal{waits: make(chan struct{}, 1000)} }

func (j *journal) observe(e model.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.events = append(j.events, e); e.Kind == model.WaitBegan {
		j.waits <- struct{}{}
	}
}

// take returns the events of one kind, and forgets them.
func (j *journal) take(kind model.EventKind) (taken []model.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = slices.DeleteFunc(j.events, func(e model.Event) bool {
		if e.Kind == kind {
			taken = append(taken, e)
		}
		return e.Kind == kind
	})
	return taken
}

// runs returns how many calls each run served.
func (j *journal) runs() (calls []int) {
	for _, e := range j.take(model.RunEnded) {
		calls = append(calls, e.Calls)
	}
	return calls
}

// crowd is the model "joined" on one device, which a test holds while it lines up calls.
type crowd struct {
	*journal
	client  *pjrt.Client
	model   *model.Model
	release func() error
}

func newCrowd(t *testing.T, opts ...model.Option) *crowd {
	c := &crowd{journal: newJournal(), client: newClient(t, 1)}
	var err error
	c.model, err = model.Load(t.Context(), c.client, "testdata/joined", append(opts, model.Observe(c.observe), model.Cache(sharedCache))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.model.Close()) })
	c.release = occupy(t, c.client, 0)
	return c
}

func scaled(factor float32, x []float32, dims ...int) model.Inputs {
	return model.Inputs{"x": array(x, dims...), "factor": array([]float32{factor})}
}

func row(x float32) model.Inputs { return scaled(1, []float32{x}, 1, 1) }

type pending func() (model.Results, error)

// start returns once the call waits for the device.
func (c *crowd) start(ctx context.Context, inputs model.Inputs, opts ...pjrt.RunOption) pending {
	joined := c.model.Joined("shift")
	wait := background(func() (model.Results, error) { return c.model.Call(ctx, "shift", inputs, opts...) })
	<-c.waits
	for joined >= 0 && c.model.Joined("shift") <= joined {
		time.Sleep(50 * time.Microsecond)
	}
	return wait
}

func background(call pending) pending {
	wait := sync.OnceValues(call)
	go wait() //nolint:errcheck // The test calls it again for the outcome.
	return wait
}

func (p pending) requireFirst(t *testing.T, want ...float32) model.Results {
	t.Helper()
	results, err := p()
	require.NoError(t, err)
	assert.Equal(t, want, values[float32](t, results, "first", len(want)))
	return results
}

func (p pending) err() error {
	_, err := p()
	return err
}

func TestWaitingCallsShareARunAndKeepTheirOwnRows(t *testing.T) {
	c := newCrowd(t)
	var shapes []string
	sideways, err := array([]float32{1, 3, 2, 4}, 2, 2).WithStrides(0, []int{2, 2}, []int{4, 8})
	require.NoError(t, err)
	short := c.start(t.Context(), scaled(2, []float32{5}, 1, 1), shiftBy(100), negate)
	long := c.start(t.Context(), model.Inputs{"x": sideways, "factor": array([]float32{2})}, shiftBy(10),
		callback.Named("first", func(call xlaffi.Call, p callback.Params) error {
			shapes = append(shapes, p.Args[0].String(), p.Args[1].String(), p.Results[0].String())
			return negateFirst(call, p)
		}))
	require.NoError(t, c.release())

	assert.Equal(t, []float32{110}, values[float32](t, short.requireFirst(t, -110), "columns", 1, 1))
	assert.Equal(t, []float32{12, 16, 14, 18}, values[float32](t, long.requireFirst(t, -12, -16), "columns", 2, 2))
	assert.Equal(t, []string{"f32[2,1]", "f32[]", "f32[2]"}, shapes)
	runs := c.take(model.RunEnded)
	require.Len(t, runs, 1)
	assert.Equal(t, []int{2, 3, 4}, []int{runs[0].Calls, runs[0].Rows, runs[0].Size})
}

func TestOnlyCallsThatFitAreJoined(t *testing.T) {
	c := newCrowd(t)
	inputs := []model.Inputs{row(1), scaled(1, []float32{2, 0, 0}, 1, 3), scaled(3, []float32{1}, 1, 1), row(4), row(5), row(6), row(7)}
	var calls []pending
	for _, in := range inputs {
		calls = append(calls, c.start(t.Context(), in, shiftBy(0), negate))
	}
	require.NoError(t, c.release())
	for i, p := range calls {
		p.requireFirst(t, -float32(i+1))
	}
	assert.ElementsMatch(t, []int{4, 1, 1, 1}, c.runs(), "another length, another factor and a fifth row each need their own run")
}

func TestAnIdleModelAddsNoWaitAndHidesThePadding(t *testing.T) {
	j := newJournal()
	m := must(model.Load(t.Context(), newClient(t, 1), "testdata/joined", model.BatchWait(time.Hour), model.Observe(j.observe)))
	defer m.Close()
	asked := 0
	counted := shift.With(func(xlaffi.Call) (float32, error) {
		asked++
		return 1, nil
	})
	for range 2 {
		results := call(t, m, "shift", scaled(1, []float32{1, 2}, 2, 1), counted, negate)
		assert.Equal(t, []float32{-2, -3}, values[float32](t, results, "first", 2))
	}
	assert.Equal(t, 4, asked)
	assert.Empty(t, j.take(model.WaitBegan))
}

func TestABusyModelWaitsForAFullBatchOrUntilItIsIdle(t *testing.T) {
	c := &crowd{journal: newJournal()}
	c.model = load(t, newClient(t, 2), "testdata/joined", model.BatchWait(time.Hour), model.Observe(c.observe))
	_, finish := stallWith(t, func(wait pjrt.RunOption) error {
		_, err := c.model.Call(t.Context(), "shift", row(0), wait, shiftBy(0), negate)
		return err
	})
	<-c.waits // It waited for the compiler.
	var calls []pending
	for range 4 {
		calls = append(calls, background(func() (model.Results, error) { return c.model.Call(t.Context(), "shift", row(1), shiftBy(0), negate) }))
	}
	for _, p := range calls {
		p.requireFirst(t, -1)
		<-c.waits
	}
	assert.Equal(t, []int{4}, c.runs())
	last := c.start(t.Context(), row(2), shiftBy(0), negate)
	require.NoError(t, finish())
	last.requireFirst(t, -2)
}

func TestOneCallsFailureFailsNoOther(t *testing.T) {
	mine := errors.New("mine")
	for name, c := range map[string]struct {
		opts []pjrt.RunOption
		want string
	}{
		"handler":     {[]pjrt.RunOption{shift.With(func(xlaffi.Call) (float32, error) { return 0, mine }), negate}, "model_shift: mine"},
		"panic":       {[]pjrt.RunOption{shift.With(func(xlaffi.Call) (float32, error) { panic(mine) }), negate}, "panic: mine"},
		"callback":    {[]pjrt.RunOption{shiftBy(0), callback.Named("first", func(xlaffi.Call, callback.Params) error { return mine })}, `"first": mine`},
		"user data":   {[]pjrt.RunOption{negate}, `no user data "model_test.Shift"`},
		"no callback": {[]pjrt.RunOption{shiftBy(0)}, `callback "first" is not bound`},
		"option":      {[]pjrt.RunOption{shiftBy(0), negate, pjrt.Donate(0)}, "neither OnDevice nor Donate"},
	} {
		t.Run(name, func(t *testing.T) {
			crowd := newCrowd(t)
			before, bad := crowd.start(t.Context(), row(1), shiftBy(1), negate), crowd.start(t.Context(), row(0), c.opts...)
			after := crowd.start(t.Context(), row(2), shiftBy(2), negate)
			require.NoError(t, crowd.release())
			before.requireFirst(t, -2)
			after.requireFirst(t, -4)
			assert.ErrorContains(t, bad.err(), c.want)
			assert.Equal(t, 3, crowd.runs()[0])
		})
	}
}

func TestOneCallsDeadlineFailsNoOther(t *testing.T) {
	c := newCrowd(t)
	early, leave := context.WithCancel(t.Context())
	during, stop := context.WithCancel(t.Context())
	leaver := c.start(early, row(1), shiftBy(0), negate)
	stopped := c.start(during, row(2), shift.With(func(call xlaffi.Call) (float32, error) {
		stop()
		assert.Error(t, call.Context().Err(), "the row has its own call's context")
		return 0, nil
	}), callback.Named("first", func(xlaffi.Call, callback.Params) error { return errors.New("called after its context ended") }))
	stayer := c.start(t.Context(), row(3), shiftBy(0), negate)
	leave()
	assert.ErrorIs(t, leaver.err(), context.Canceled)
	require.NoError(t, c.release())
	assert.ErrorIs(t, stopped.err(), context.Canceled)
	stayer.requireFirst(t, -3)
	assert.Equal(t, []int{2}, c.runs())
}

func TestAfterABatchFailsEachCallRunsAlone(t *testing.T) {
	c := newCrowd(t)
	var runs atomic.Int32
	// All calls have the same watcher, so a handler gets it with no regard to rows.
	strict := watcher.With(func(sighting) error {
		if runs.Add(1) == 1 {
			return errPoison
		}
		return nil
	})
	a, b := c.start(t.Context(), row(1), strict, shiftBy(0), negate), c.start(t.Context(), row(2), strict, shiftBy(0), negate)
	require.NoError(t, c.release())
	a.requireFirst(t, -1)
	b.requireFirst(t, -2)
	assert.Equal(t, []int{2, 1, 1}, c.runs())
}

func TestNoCallbackIsRepeated(t *testing.T) {
	c := newCrowd(t)
	a, b := c.start(t.Context(), row(1), shiftBy(0), negate), c.start(t.Context(), row(poison), shiftBy(0), negate)
	require.NoError(t, c.release())
	for _, err := range []error{a.err(), b.err()} {
		assert.Equal(t, pjrt.Aborted, pjrt.CodeOf(err))
		assert.ErrorContains(t, err, "model_late: poison")
	}
	assert.Equal(t, []int{2}, c.runs())
}

func TestAHandlerThatIgnoresRowsNeverGetsAnothersUserData(t *testing.T) {
	c := newCrowd(t)
	var seen atomic.Int32
	own := watcher.With(func(sighting) error {
		seen.Add(1)
		return nil
	})
	a, b := c.start(t.Context(), row(1), own, shiftBy(0), negate), c.start(t.Context(), row(2), shiftBy(0), negate)
	require.NoError(t, c.release())
	a.requireFirst(t, -1)
	b.requireFirst(t, -2)
	assert.EqualValues(t, 1, seen.Load())
	runs := c.take(model.RunEnded)
	require.Len(t, runs, 3)
	assert.ErrorContains(t, runs[0].Err, `user data "model_test.Watcher": the joined calls have different values`)
	assert.Equal(t, -1, c.model.Joined("shift"), "no more batches are wasted")
}

func TestJoinedCallsBuildOnTheDefaultsAndReleaseTheirValues(t *testing.T) {
	c := newCrowd(t, model.CompileOptions(pjrt.Defaults(negate, shiftBy(10))))
	released, recorder := false, new(trace.Recorder)
	own := shift.PerRun(func() (func(xlaffi.Call) (float32, error), error) {
		return func(xlaffi.Call) (float32, error) { return 20, nil }, nil
	}, func(func(xlaffi.Call) (float32, error)) { released = true })
	a, b := c.start(t.Context(), row(1), callback.Named("other", negateFirst)), c.start(t.Context(), row(2), own)
	traced := c.start(t.Context(), row(3), recorder.RunOption())
	require.NoError(t, c.release())
	a.requireFirst(t, -11)
	b.requireFirst(t, -22)
	traced.requireFirst(t, -13)
	assert.True(t, released)
	assert.Len(t, recorder.Events(), 4, "a traced call has a run of its own")
	assert.Len(t, c.take(model.HandlerEnded), 8, "the observer sees that run too")
}

func TestNoBatching(t *testing.T) {
	c := newCrowd(t, model.NoBatching())
	a, b := c.start(t.Context(), row(1), shiftBy(0), negate), c.start(t.Context(), row(2), shiftBy(0), negate)
	require.NoError(t, c.release())
	a.requireFirst(t, -1)
	b.requireFirst(t, -2)
	assert.Equal(t, []int{1, 1}, c.runs())
}

func TestCloseEndsABatchThatWaits(t *testing.T) {
	c := newCrowd(t)
	a, b := c.start(t.Context(), row(1), shiftBy(0), negate), c.start(t.Context(), row(2), shiftBy(0), negate)
	require.NoError(t, c.model.Close())
	assert.ErrorContains(t, a.err(), "the model is closed")
	assert.ErrorContains(t, b.err(), "the model is closed")
	assert.NoError(t, c.release())
}

func TestAMissingCallbackIsAnErrorBeforeTheProgramRuns(t *testing.T) {
	m := load(t, newClient(t, 1), "testdata/joined", model.Cache(sharedCache))
	info := must(m.Describe("shift"))
	assert.Equal(t, []string{"first"}, info.CallbackNames)
	assert.Equal(t, "batch", info.Batch)
	var seen sighting
	_, err := m.Call(t.Context(), "shift", row(1), into(&seen), shiftBy(0), callback.Named("frist", negateFirst))
	assert.Equal(t, pjrt.NotFound, pjrt.CodeOf(err))
	assert.ErrorContains(t, err, `callback "first" is not bound`)
	assert.Zero(t, seen)
	assert.Equal(t, []float32{-1}, values[float32](t, call(t, m, "shift", row(1), shiftBy(0), callback.Fallback(negateFirst)), "first", 1))
}
