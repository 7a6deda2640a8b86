// Package ongpu makes a call on the CUDA plugin that a test would otherwise make with package xlaffitest.
// It needs an NVIDIA GPU or the mock driver.
package ongpu

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/pjrt"
	_ "github.com/xlacall/xlacall/tests/mockcuda" // It tells the mock when a handler executes.
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/xlaffitest"
)

// Client returns the process's CUDA client, which takes device memory only as it needs it.
var Client = sync.OnceValues(func() (*pjrt.Client, error) {
	return pjrt.NewClient("cuda", pjrt.PluginOption("preallocate", false))
})

// Run calls a handler that declares its results, on the last device so that the first is not taken for granted.
func Run(ctx context.Context, h *xlaffi.Handler, attrs map[string]any, operands ...xlaffitest.Array) ([]*pjrt.HostArray, error) {
	client, err := Client()
	if err != nil {
		return nil, err
	}
	devices := client.AddressableDevices()
	args := make([]*pjrt.Buffer, len(operands))
	for i, operand := range operands {
		host, err := hostArrayOf(operand)
		if err != nil {
			return nil, err
		}
		if args[i], err = pjrt.FromHost(devices[len(devices)-1], host); err != nil {
			return nil, err
		}
		defer args[i].Close()
	}
	eager := xlaffi.NewEager(client, 1)
	defer eager.Close()
	buffers, err := eager.Call(ctx, h, args, attrs)
	results := make([]*pjrt.HostArray, len(buffers))
	for i, buffer := range buffers {
		var errRead error
		results[i], errRead = buffer.ToHost(ctx)
		err = errors.Join(err, errRead, buffer.Close())
	}
	return results, err
}

func hostArrayOf(a xlaffitest.Array) (*pjrt.HostArray, error) {
	elements := reflect.ValueOf(a.Data)
	data := unsafe.Slice((*byte)(elements.UnsafePointer()), elements.Len()*int(elements.Type().Elem().Size()))
	return pjrt.HostArrayOf(a.Shape().Type, data, a.Dims...)
}

// Compare reports the first element in which the GPU's results differ from those on the CPU. With no tolerance they
// must have the same bits, but any NaN equals any other. A tolerance applies to floats, and is relative beyond 1.
func Compare(cpu []xlaffitest.Array, gpu []*pjrt.HostArray, tolerance float64) error {
	if len(cpu) != len(gpu) {
		return fmt.Errorf("the CPU has %d results, and the GPU %d", len(cpu), len(gpu))
	}
	for r, result := range gpu {
		if result.Shape().String() != cpu[r].Shape().String() {
			return fmt.Errorf("result %d is %v on the CPU, and %v on the GPU", r, cpu[r].Shape(), result.Shape())
		}
		want := reflect.ValueOf(cpu[r].Data)
		got := reflect.SliceAt(want.Type().Elem(), unsafe.Pointer(unsafe.SliceData(result.Bytes())), result.Len())
		for i := range want.Len() {
			if a, b := want.Index(i).Interface(), got.Index(i).Interface(); !agree(a, b, tolerance) {
				return fmt.Errorf("element %d of result %d is %v on the CPU, and %v on the GPU", i, r, a, b)
			}
		}
	}
	return nil
}

func agree(a, b any, tolerance float64) bool {
	x, isFloat := floatOf(a)
	y, _ := floatOf(b)
	switch {
	case !isFloat:
		return a == b
	case math.IsNaN(x) || math.IsNaN(y):
		return math.IsNaN(x) && math.IsNaN(y)
	case tolerance == 0 || math.IsInf(x, 0):
		return math.Float64bits(x) == math.Float64bits(y)
	}
	return math.Abs(x-y) <= tolerance*max(1, math.Abs(x))
}

func floatOf(element any) (x float64, ok bool) {
	switch element := element.(type) {
	case float32:
		return float64(element), true
	case float64:
		return element, true
	case interface{ Float64() float64 }:
		return element.Float64(), true
	}
	return 0, false
}
