package xlaffitest_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
	xt "github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

var earlyStages = xlaffi.AtStages(xlaffi.Instantiate, xlaffi.Prepare, xlaffi.Initialize)

func TestStages(t *testing.T) {
	execution := []string{"prepare 0 2", "initialize 3 2", "execute 3 2"}
	tests := []struct {
		option    xlaffi.Option
		allStages bool
		want      []string
	}{
		{earlyStages, true, slices.Concat([]string{"instantiate 0 2"}, execution, execution)},
		{earlyStages, false, []string{"instantiate 0 2", "execute 3 2", "execute 3 2"}},
		{xlaffi.AtStages(xlaffi.Prepare), true, []string{"prepare 0 2", "execute 3 2", "prepare 0 2", "execute 3 2"}},
		{xlaffi.Option{}, true, []string{"execute 3 2", "execute 3 2"}},
	}
	for _, test := range tests {
		for _, mode := range []xlaffi.Option{{}, xlaffi.Async()} {
			var seen []string
			h := xlaffi.Define("stages", func(c xlaffi.Call, p scaleParams) error {
				seen = append(seen, fmt.Sprint(c.Stage(), p.X.Len(), p.Factor))
				if c.Stage() == xlaffi.Execute {
					clear(p.Y.Data())
				}
				return nil
			}, test.option, mode)
			site := mustSite(t, h, xt.Config{AllStages: test.allStages, Attrs: map[string]any{"factor": 2.0}})
			for range 2 {
				_, err := site.Run(t.Context(), []xt.Array{xt.Vector[float32](1, 2, 3)})
				require.NoError(t, err)
			}
			assert.Equal(t, test.want, seen)
		}
	}
}

func TestAFailingStageIsTheLast(t *testing.T) {
	for stage := xlaffi.Instantiate; stage <= xlaffi.Execute; stage++ {
		var last xlaffi.Stage
		h := xlaffi.Define("fails", func(c xlaffi.Call, _ struct{}) error {
			if last = c.Stage(); last == stage {
				return errSentinel
			}
			return nil
		}, earlyStages)
		_, err := xt.Run(t.Context(), h, xt.Config{AllStages: true})
		require.ErrorIs(t, err, errSentinel)
		assert.Equal(t, stage, last)
	}
}

func onDevice(t *testing.T, device *xt.Device, fn func(xlaffi.Call, scaleParams) error, opts ...xlaffi.Option) ([]xt.Array, error) {
	h := xlaffi.Define("gpu", fn, append(opts, xlaffi.DeviceMemory())...)
	return xt.Run(t.Context(), h, xt.Config{Device: device}, xt.Vector[float32](1, 2))
}

func launchCopy(c xlaffi.Call, device *xt.Device, dst, src unsafe.Pointer, n int) error {
	stream, err := c.Stream()
	return errors.Join(err, device.Launch(stream, func() error {
		to, errTo := xt.DeviceSlice[float32](device, dst, n)
		from, errFrom := xt.DeviceSlice[float32](device, src, n)
		copy(to, from)
		return errors.Join(errTo, errFrom)
	}))
}

func TestDeviceMemoryHasNoHostSlice(t *testing.T) {
	_, err := onDevice(t, &xt.Device{}, func(_ xlaffi.Call, p scaleParams) error {
		assert.False(t, p.X.IsHost())
		_, err := xlaffi.View[float32](p.X.AnyBuffer)
		assert.ErrorContains(t, err, "device memory")
		assert.Panics(t, func() { p.X.Bytes() })
		p.Y.Data()[0] = 1
		return nil
	})
	assert.ErrorContains(t, err, "result 0 (Y) is in device memory")
}

func TestAllocationsLastUntilTheStreamHasUsedThem(t *testing.T) {
	device := &xt.Device{}
	var temporary unsafe.Pointer
	out, err := onDevice(t, device, func(c xlaffi.Call, p scaleParams) (err error) {
		temporary, err = c.AllocateDevice(8, 4096)
		assert.Zero(t, uintptr(temporary)%4096)
		assert.Equal(t, 8, device.Allocated())
		return errors.Join(err, launchCopy(c, device, temporary, p.X.Pointer(), 2), launchCopy(c, device, p.Y.Pointer(), temporary, 2))
	})
	require.NoError(t, err)
	assert.Equal(t, xt.Vector[float32](1, 2), out[0])
	assert.Zero(t, device.Allocated())
	_, err = xt.DeviceSlice[float32](device, temporary, 2)
	assert.Equal(t, pjrt.OutOfRange, pjrt.CodeOf(err))
}

func TestAllocationsAreFreedAtEveryStageAndAfterAPanic(t *testing.T) {
	device, allocations := &xt.Device{}, 0
	_, err := onDevice(t, device, func(c xlaffi.Call, _ scaleParams) error {
		if _, err := c.AllocateDevice(100, 16); err == nil {
			allocations++
		}
		if c.Stage() == xlaffi.Execute {
			panic("oops")
		}
		return nil
	}, earlyStages)
	require.ErrorContains(t, err, "oops")
	assert.Equal(t, 3, allocations, "all but the instantiate stage")
	assert.Zero(t, device.Allocated())
}

func TestDeviceRefusals(t *testing.T) {
	device := &xt.Device{Limit: 64}
	allocate := func(size, alignment int) func(xlaffi.Call, scaleParams) error {
		return func(c xlaffi.Call, _ scaleParams) error {
			_, err := c.AllocateDevice(size, alignment)
			return err
		}
	}
	for want, fn := range map[string]func(xlaffi.Call, scaleParams) error{
		"do not fit in the device's 64 free bytes": allocate(65, 1),
		"a power of two":   allocate(8, 3),
		"unwritten result": allocate(0, 1),
		"0x0 is not the stream of a call": func(xlaffi.Call, scaleParams) error {
			return device.Launch(0, func() error { return nil })
		},
		"on the stream: xlaffitest: 3 elements of f32": func(c xlaffi.Call, p scaleParams) error {
			return launchCopy(c, device, p.Y.Pointer(), p.X.Pointer(), 3)
		},
	} {
		_, err := onDevice(t, device, fn, xlaffi.WritesAll())
		assert.ErrorContains(t, err, want)
	}
}

func TestHostHasNoStreamOrAllocator(t *testing.T) {
	_, err := onDevice(t, nil, func(c xlaffi.Call, _ scaleParams) error {
		_, err := c.AllocateDevice(8, 8)
		assert.ErrorIs(t, err, errors.ErrUnsupported)
		_, err = c.Stream()
		return err
	})
	assert.ErrorIs(t, err, errors.ErrUnsupported)
}

func TestAliasOnADeviceMustBeInTheCallSite(t *testing.T) {
	h := xlaffi.Define("in_place", func(xlaffi.Call, struct {
		X xlaffi.AnyArg
		Y xlaffi.AnyResult `xla:"alias=X"`
	}) error {
		return nil
	}, xlaffi.DeviceMemory())
	x := xt.Vector(1.0)
	assert.Equal(t, x, mustRun(t, h, xt.Config{Device: &xt.Device{}}, x)[0])
	_, err := xt.Run(t.Context(), h, xt.Config{Device: &xt.Device{}, Aliases: map[int]int{}}, x)
	assert.ErrorContains(t, err, "add output_operand_aliases")
}
