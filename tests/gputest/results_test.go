//go:build gpu

package gputest_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/tests/mockcuda"
	"github.com/xlacall/xlacall/xlaffi"
)

// These copy the first element and leave the others alone.

func keepFirstOnHost(_ xlaffi.Call, p params) error {
	p.Y.Data()[0] = p.X.Data()[0]
	return nil
}

func keepFirstOnDevice(c xlaffi.Call, p params) error {
	return enqueueCopy(c, p.Y.Pointer(), p.X.Pointer(), 4)
}

func TestResultsStartAtZero(t *testing.T) {
	const inPlace = ", output_operand_aliases = [#stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>]"
	client := gpuClient(t)
	for _, h := range []*xlaffi.Handler{
		xlaffi.Define(unique("staged"), keepFirstOnHost),
		xlaffi.Define(unique("staged_async"), keepFirstOnHost, xlaffi.Async()),
		xlaffi.Define(unique("on_device"), keepFirstOnDevice, xlaffi.DeviceMemory()),
	} {
		require.NoError(t, xlaffi.Register(client, h))
		// The calls before it leave their data in the memory that XLA and the staging use again.
		cleared := compile(t, client, calling(tripled, tripled, h.Name()))
		aliased := compile(t, client, calling(tripled, tripled, h.Name()+inPlace))
		for range 2 {
			requireResult(t, []float32{9, 18, 27, 36}, aliased)
			requireResult(t, []float32{9, 0, 0, 0}, cleared)
		}
	}
}

func TestAGraphClearsTheResults(t *testing.T) {
	client, calls := gpuClient(t), 0
	recordable := []xlaffi.Option{xlaffi.DeviceMemory(), xlaffi.CommandBufferCompatible()}
	all := xlaffi.Define(unique("copy_all"), func(c xlaffi.Call, p params) error {
		return enqueueCopy(c, p.Y.Pointer(), p.X.Pointer(), p.X.Size())
	}, append(recordable, xlaffi.WritesAll())...)
	first := xlaffi.Define(unique("copy_first"), func(c xlaffi.Call, p params) error {
		calls++
		return keepFirstOnDevice(c, p)
	}, recordable...)
	require.NoError(t, xlaffi.Register(client, all, first))
	// Each replay fills the memory of the last result before the last call gets it.
	exe := compile(t, client, calling(append(slices.Repeat([]string{all.Name()}, 6), first.Name())...))
	const runs = 8
	for range runs {
		requireResult(t, []float32{1, 0, 0, 0}, exe)
	}
	require.Less(t, calls, runs)
}

func TestWritesAllQueuesNoClearing(t *testing.T) {
	if !mockcuda.Active() {
		t.Skip("only the mock says what memory held before")
	}
	client := gpuClient(t)
	h := xlaffi.Define(unique("promises"), keepFirstOnDevice, xlaffi.DeviceMemory(), xlaffi.WritesAll())
	require.NoError(t, xlaffi.Register(client, h))
	got, err := run(t, compile(t, client, calling(tripled, tripled, h.Name())))
	require.NoError(t, err)
	require.NotContains(t, got, float32(0))
}
