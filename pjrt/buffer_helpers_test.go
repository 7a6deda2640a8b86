package pjrt_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
)

// sure is for steps that the test is not about.
func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func errorOf[T any](_ T, err error) error { return err }

func openCPU(t testing.TB, opts ...pjrt.ClientOption) *pjrt.Client {
	t.Helper()
	client, err := pjrt.NewClient("cpu", opts...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	return client
}

// byBothRoutes runs fn on a client that reads buffers in place, and on one that has the plugin copy them.
func byBothRoutes(t *testing.T, fn func(*testing.T, *pjrt.Client)) {
	t.Run("in place", func(t *testing.T) { fn(t, openCPU(t)) })
	t.Run("by the plugin", func(t *testing.T) {
		client := openCPU(t)
		client.TreatAsRemote()
		fn(t, client)
	})
}

func assertRefused(t testing.TB, err error, code pjrt.Code, text string) {
	t.Helper()
	if assert.ErrorContains(t, err, text) {
		assert.Equal(t, code, pjrt.CodeOf(err), err)
	}
}

func assertHolds[T dtype.Element](t testing.TB, b *pjrt.Buffer, want ...T) {
	t.Helper()
	got, err := pjrt.ToSlice[T](t.Context(), b)
	require.NoError(t, err)
	assert.Equal(t, append([]T{}, want...), got)
}

func assertHappens(t testing.TB, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(testenv.Patience(t)):
		t.Fatal("it never happened")
	}
}

func runText(t testing.TB, client *pjrt.Client, program string, args ...*pjrt.Buffer) []*pjrt.Buffer {
	t.Helper()
	exe, err := client.Compile(t.Context(), []byte(program))
	require.NoError(t, err)
	defer exe.Close()
	results, err := exe.Run(t.Context(), args)
	require.NoError(t, err)
	return results
}

// doubling doubles an f32 vector, in its argument's memory if that is donated.
func doubling(t testing.TB, client *pjrt.Client, n int) *pjrt.Executable {
	return sure(client.Compile(t.Context(), fmt.Appendf(nil, `
func.func @main(%%x: tensor<%[1]dxf32> {tf.aliasing_output = 0 : i32}) -> tensor<%[1]dxf32> {
  %%y = stablehlo.add %%x, %%x : tensor<%[1]dxf32>
  return %%y : tensor<%[1]dxf32>
}`, n)))
}

func alignedFloats(values ...float32) pjrt.Array[float32] {
	array := sure(pjrt.NewArray[float32](len(values)))
	copy(array.Data(), values)
	return array
}
