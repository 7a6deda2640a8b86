package pjrt_test

import (
	"context"
	"io"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

// startBlocked starts an execution of {1, 2} through a handler, and returns once that handler waits.
func (r rig) startBlocked() (x *pjrt.Execution, exe *pjrt.Executable, release func()) {
	exe = r.with(hookHandler).compile(callsProgram("hook"))
	block, entered, release := blocker()
	r.t.Cleanup(release)
	arg := r.vector(0, 1, 2)
	x, err := exe.Start(r.t.Context(), [][]*pjrt.Buffer{{arg}}, block)
	require.NoError(r.t, err)
	require.NoError(r.t, arg.Close())
	<-entered
	return x, exe, release
}

func TestWaitAbandonsOnlyTheWait(t *testing.T) {
	r := newRig(t)
	x, exe, release := r.startBlocked()
	require.NoError(t, exe.Close())
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := x.Wait(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	select {
	case <-x.Done():
		t.Fatal("the execution ended while its handler was running")
	default:
	}

	release()
	<-x.Done()
	results, err := x.Wait(ctx)
	require.NoError(t, err, "results that are there outrank an ended context")
	again, err := x.Wait(t.Context())
	require.NoError(t, err)
	require.Same(t, results[0][0], again[0][0])
	require.NoError(t, x.Close())
	require.Equal(t, []float32{1, 2}, r.floats(results[0][0]), "results that Wait returned are the caller's")
}

func TestStartReportsErrors(t *testing.T) {
	r := newRig(t).with(hookHandler)
	exe := r.compile(callsProgram("hook"))
	_, err := exe.Start(t.Context(), [][]*pjrt.Buffer{{r.vector(0, 1)}})
	requireFailure(t, err, pjrt.InvalidArgument, "pjrt: start: argument 0")

	x, err := exe.Start(t.Context(), r.shards(exe), hookType.With(func(xlaffi.Call, []float32) error { return io.ErrNoProgress }))
	require.NoError(t, err)
	_, err = x.Wait(t.Context())
	require.ErrorIs(t, err, io.ErrNoProgress)

	for _, none := range []*pjrt.Execution{nil, {}} {
		<-none.Done()
		_, err = none.Wait(t.Context())
		requireFailure(t, err, pjrt.InvalidArgument, "nil")
		require.NoError(t, none.Close())
	}
}

func TestCloseFreesResultsThatNobodyTook(t *testing.T) {
	for _, early := range []bool{true, false} {
		r := newRig(t)
		x, _, release := r.startBlocked()
		if early {
			require.NoError(t, x.Close())
		}
		release()
		<-x.Done()
		require.NoError(t, x.Close())
		require.Equal(t, 2, pjrt.LiveObjects(r.Client), "the client and the executable")
		_, err := x.Wait(t.Context())
		requireFailure(t, err, pjrt.FailedPrecondition, "the execution is closed")
	}
}

func TestClientClosedDuringAnExecution(t *testing.T) {
	if !testenv.IsChild(t) { // Alone, so that the count of clients is this test's.
		testenv.RunChild(t)
		return
	}
	r := newRig(t)
	x, exe, release := r.startBlocked()
	require.NoError(t, r.Close())
	require.NoError(t, r.Close())
	require.Equal(t, 1, lifetime.Owners())
	release()
	results, err := x.Wait(t.Context())
	require.NoError(t, err)
	require.Zero(t, lifetime.Owners())
	_, err = pjrt.ToSlice[float32](t.Context(), results[0][0])
	requireFailure(t, err, pjrt.FailedPrecondition, "the client is closed")
	require.NoError(t, exe.Close())
}

func TestForgottenArgumentsOutliveTheirExecutions(t *testing.T) {
	if !testenv.IsChild(t) { // Alone, so that a collection has little to scan.
		testenv.RunChild(t)
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(1))
	r := newRig(t).with(plusOne)
	exe := r.compile(callsProgram("plus_one"))
	const batch = 100
	for round := range 10_000 / batch {
		var executions [batch]*pjrt.Execution
		for i := range executions {
			x, err := exe.Start(t.Context(), [][]*pjrt.Buffer{{r.vector(0, float32(round), float32(i))}})
			require.NoError(t, err)
			executions[i] = x
		}
		runtime.GC()
		for i, x := range executions {
			results, err := x.Wait(t.Context())
			require.NoError(t, err)
			require.Equal(t, []float32{float32(round + 1), float32(i + 1)}, r.floats(results[0][0]))
		}
	}
	require.Eventually(t, func() bool {
		runtime.GC()
		return pjrt.LiveObjects(r.Client) == 2
	}, testenv.Patience(t), 10*time.Millisecond, "nothing was closed, so the collector must free all but the client and the executable")
	runtime.KeepAlive(exe)
}
