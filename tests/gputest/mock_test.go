//go:build gpu

package gputest_test

import (
	"errors"
	"runtime/debug"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/tests/mockcuda"
	"github.com/xlacall/xlacall/tests/testenv"
	"github.com/xlacall/xlacall/xlaffi"
)

// The other tests find a missing wait or context only if the mock has these properties.
func TestTheMockIsStrict(t *testing.T) {
	mockcuda.Only(t)
	client := gpuClient(t)
	require.NoError(t, xlaffi.Register(client, deviceHook))
	requireResult(t, []float32{1, 2, 3, 4}, compile(t, client, calling("device_hook")), hook.With(func(c xlaffi.Call, p params) error {
		defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
		assert.Panics(t, func() { t.Log(*(*float32)(p.X.Pointer())) })

		stream, err := streamOf(c)
		if err != nil {
			return err
		}
		var pinned unsafe.Pointer
		_, err = stream.Context.AllocatePinned(16)
		assert.ErrorContains(t, err, "NOT_PERMITTED")
		_, err = stream.Context.Load([]byte(".entry k() { ret; }"))
		assert.ErrorContains(t, err, "NOT_PERMITTED")
		mockcuda.Allow(func() { pinned, err = stream.Context.AllocatePinned(16) })
		if err != nil {
			return err
		}
		values := unsafe.Slice((*float32)(pinned), 4)
		clear(values)
		assert.NoError(t, stream.CopyToHost(pinned, p.Y.Pointer(), 16))
		assert.Equal(t, []float32{0, 0, 0, 0}, values)
		assert.NoError(t, stream.Synchronize())
		assert.Equal(t, []float32{1, 2, 3, 4}, values)

		assert.ErrorContains(t, stream.CopyToHost(pinned, p.Y.Pointer(), 1<<40), "INVALID_VALUE")
		if devices := client.AddressableDevices(); assert.Len(t, devices, 2) {
			handle, errHandle := devices[1].ExternalReadyStream()
			other, errStream := cuda.StreamOf(handle)
			assert.NoError(t, errors.Join(errHandle, errStream))
			other.Context = stream.Context
			assert.ErrorContains(t, other.Synchronize(), "INVALID_HANDLE")
		}
		assert.ErrorContains(t, stream.Context.FreePinned(pinned), "NOT_PERMITTED")
		mockcuda.Allow(func() { err = stream.Context.FreePinned(pinned) })
		return err
	}))
}

// A fault breaks the context, so each case has a process of its own.
func TestTheMockFailsAtWhatItDoesNotModel(t *testing.T) {
	mockcuda.Only(t)
	for name, instruction := range map[string]string{
		"none":     "add.s32 %r0, %r1, %r1",
		"opcode":   "mul24.lo.s32 %r0, %r1, %r1",
		"suffix":   "prmt.b32.f4e %r0, %r1, %r1, %r1",
		"type":     "add.s16x2 %r0, %r1, %r1",
		"clamping": "add.sat.s32 %r0, %r1, %r1",
		"operands": "bar.sync 1, 64",
	} {
		t.Run(name, func(t *testing.T) {
			if !testenv.IsChild(t) {
				testenv.RunChild(t)
				return
			}
			handle, err := gpuClient(t).Devices()[0].ExternalReadyStream()
			require.NoError(t, err)
			stream, err := cuda.StreamOf(handle)
			require.NoError(t, err)
			module, err := stream.Context.Load([]byte(".entry k() { .reg .b32 %r<2>; " + instruction + "; ret; }"))
			require.NoError(t, err)
			kernel, err := module.Kernel("k")
			require.NoError(t, err)
			require.NoError(t, stream.Launch(kernel, cuda.Geometry{Grid: [3]uint32{1, 1, 1}, Block: [3]uint32{1, 1, 1}}, nil, nil))
			if err := stream.Synchronize(); name == "none" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, "ILLEGAL_INSTRUCTION")
			}
		})
	}
}
