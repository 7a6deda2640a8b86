package model_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/model"
	"github.com/xlacall/xlacall/tests/modeltest"
)

func TestAFullQueueRefusesAtOnce(t *testing.T) {
	for name, opt := range map[string]model.Option{"joined": {}, "alone": model.NoBatching()} {
		t.Run(name, func(t *testing.T) {
			c := newCrowd(t, model.MaxWaiting(2), opt)
			a, b := c.start(t.Context(), row(1), shiftBy(0), negate), c.start(t.Context(), row(2), shiftBy(0), negate)
			_, err := c.model.Call(t.Context(), "shift", row(3), shiftBy(0), negate)
			assert.ErrorIs(t, err, model.ErrQueueFull)
			assert.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(err))
			require.NoError(t, c.release())
			a.requireFirst(t, -1)
			b.requireFirst(t, -2)
			call(t, c.model, "shift", row(3), shiftBy(0), negate)

			var lengths []int
			for _, e := range append(c.take(model.WaitBegan), c.take(model.WaitEnded)...) {
				lengths = append(lengths, e.Waiting)
			}
			assert.ElementsMatch(t, []int{1, 2, 1, 0}, lengths)
		})
	}
}

func TestARefusedCallLeavesItsSessionAsItWas(t *testing.T) {
	j := newJournal()
	m := load(t, newClient(t, 2), modeltest.Copy(t, "weighted"), model.MaxWaiting(1), model.Observe(j.observe))
	s := newSession(t, m, 1)
	_, finish := stall(t, s, "store", rows(1))
	<-j.waits // It waited for the compiler.
	second := background(func() (model.Results, error) { return s.Call(t.Context(), "store", rows(2)) })
	<-j.waits
	_, err := s.Call(t.Context(), "store", rows(100))
	assert.ErrorIs(t, err, model.ErrQueueFull)
	require.NoError(t, finish())
	require.NoError(t, second.err())
	assert.EqualValues(t, 7, store(t, s, 4))
}

func TestAnObserverSeesEachHandlerRunAndCall(t *testing.T) {
	j := newJournal()
	m := load(t, newClient(t, 1), modeltest.Copy(t, "weighted"), model.Observe(func(model.Event) { panic("dropped") }), model.Observe(j.observe))
	call(t, m, "look", nil)
	_, failed := m.Call(t.Context(), "look", nil, watcher.With(func(sighting) error { return errPoison }))
	_, unknown := m.Call(t.Context(), "whatever a client sent", nil)

	handlers, runs, calls := j.take(model.HandlerEnded), j.take(model.RunEnded), j.take(model.CallEnded)
	require.Equal(t, []int{2, 2, 3}, []int{len(handlers), len(runs), len(calls)})
	assert.Equal(t, "model_look", handlers[0].Handler)
	for _, events := range [][]model.Event{handlers, runs, calls} {
		assert.Equal(t, "look", events[0].Entry)
		assert.NoError(t, events[0].Err)
		assert.ErrorIs(t, events[1].Err, errPoison)
	}
	assert.LessOrEqual(t, handlers[0].Duration, runs[0].Duration)
	assert.Less(t, runs[0].Duration, calls[0].Duration)
	assert.Equal(t, failed, calls[1].Err)
	assert.Equal(t, model.Event{Kind: model.CallEnded, Err: unknown, Duration: calls[2].Duration}, calls[2])
}

func TestWrongOptionsOfServing(t *testing.T) {
	client := newClient(t, 1)
	for name, opt := range map[string]model.Option{"MaxWaiting": model.MaxWaiting(0), "BatchWait": model.BatchWait(-1), "Observe": model.Observe(nil)} {
		_, err := model.Load(t.Context(), client, "testdata/small", opt)
		assert.ErrorContains(t, err, "the option "+name)
	}
	for old, replacement := range map[string]string{`"batch":"batch"`: `"batch":"width"`, `"shape":["length","batch"]`: `"shape":["length",4]`, `,"fill":"00000000"`: ``} {
		dir := modeltest.Copy(t, "joined")
		editManifest(t, dir, old, replacement)
		_, err := model.Load(t.Context(), client, dir)
		assert.ErrorContains(t, err, `entry point "shift": "batch" is`)
	}
}
