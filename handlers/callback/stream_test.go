package callback_test

import (
	"context"
	"errors"
	"iter"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/handlers/callback"
	"github.com/xlacall/xlacall/pjrt"
)

// counter calls the callback "count" with 0, 1 and so on, below its argument.
const counter = `func.func @main(%end: tensor<i32>) -> tensor<i32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %last = stablehlo.while(%i = %zero) : tensor<i32> cond {
    %more = stablehlo.compare LT, %i, %end : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    stablehlo.custom_call @xlacall_callback(%i) {api_version = 4 : i32, has_side_effect = true, backend_config = {name = "count"}} : (tensor<i32>) -> ()
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  return %last : tensor<i32>
}`

func readAll(t *testing.T, stream iter.Seq2[[]*pjrt.HostArray, error], each func()) (values []int32, err error) {
	for operands, err := range stream {
		if err != nil {
			return values, err
		}
		value, err := pjrt.ArrayAs[int32](operands[0])
		require.NoError(t, err)
		values = append(values, value.At())
		each()
	}
	return values, nil
}

func TestStream(t *testing.T) {
	client := newClient(t)
	exe := compile(t, client, []byte(counter))
	count := func(ctx context.Context, end int32, send callback.Func) error {
		arg, err := pjrt.FromSlice(client, []int32{end})
		if err == nil {
			_, err = exe.Run(ctx, []*pjrt.Buffer{arg}, callback.Named("count", send))
		}
		return err
	}
	// stalled reads nothing more after the first value, until the program has ended.
	stalled := func(t *testing.T, limit int, end int32) ([]int32, error) {
		ended := make(chan struct{})
		return readAll(t, callback.Stream(t.Context(), limit, func(ctx context.Context, send callback.Func) error {
			defer close(ended)
			return count(ctx, end, send)
		}), func() { <-ended })
	}

	t.Run("the program does not wait for its reader", func(t *testing.T) {
		values, err := stalled(t, 4, 4)
		assert.NoError(t, err)
		assert.Equal(t, []int32{0, 1, 2, 3}, values)
	})
	t.Run("a full buffer ends it, after what fitted", func(t *testing.T) {
		values, err := stalled(t, 3, 100)
		assert.ErrorIs(t, err, callback.ErrSlowReader)
		assert.Equal(t, pjrt.ResourceExhausted, pjrt.CodeOf(err))
		assert.Contains(t, [][]int32{{0, 1, 2}, {0, 1, 2, 3}}, values)
	})
	t.Run("leaving the loop stops the program", func(t *testing.T) {
		var ended error
		for range callback.Stream(t.Context(), 1<<30, func(ctx context.Context, send callback.Func) error {
			ended = count(ctx, 1<<30, send)
			return ended
		}) {
			break
		}
		assert.ErrorIs(t, ended, context.Canceled)
	})
	t.Run("misuse", func(t *testing.T) {
		var kept callback.Func
		wantsResult := compile(t, client, scalars("xlacall_callback", `name = "n"`))
		_, err := readAll(t, callback.Stream(t.Context(), 1, func(ctx context.Context, send callback.Func) error {
			kept = send
			_, err := runScalars(ctx, wantsResult, callback.Named("n", send))
			return err
		}), nil)
		assert.ErrorContains(t, err, "a stream gives none")
		assert.ErrorContains(t, count(t.Context(), 1, kept), "its function has returned")
		_, err = stalled(t, 0, 1)
		assert.ErrorContains(t, err, "a limit of 1 or more")
		mine := errors.New("mine")
		assert.PanicsWithValue(t, mine, func() {
			_, _ = readAll(t, callback.Stream(t.Context(), 1, func(context.Context, callback.Func) error { panic(mine) }), nil)
		})
	})
}
