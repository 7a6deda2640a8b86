package devicecode

import (
	"encoding/binary"
	"errors"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/status"
)

// Arguments holds the arguments of a launch. Its zero value is an empty list.
type Arguments struct {
	data    []byte
	offsets []uint32
	sizes   []int
}

// Add appends an argument, given as its bytes.
func (a *Arguments) Add(value []byte) {
	const alignment = 8
	a.offsets, a.sizes = append(a.offsets, uint32(len(a.data))), append(a.sizes, len(value))
	a.data = append(append(a.data, value...), make([]byte, -len(value)&(alignment-1))...)
}

// AddWord appends an address or a 64-bit number.
func (a *Arguments) AddWord(word uint64) {
	var value [8]byte
	binary.NativeEndian.PutUint64(value[:], word)
	a.Add(value[:])
}

// kernel is a kernel in one context, with what it allows.
type kernel struct {
	cuda.Kernel
	parameters      []int
	parametersKnown bool
	mostThreads     int
	// The dynamic shared memory that a launch may have now, and at most on request.
	grantedShared, mostShared int
}

func findKernel(context cuda.Context, module cuda.Module, name string) (*kernel, error) {
	found, err := module.Kernel(name)
	if failure, ok := errors.AsType[*cuda.Error](err); ok && failure.Result == cuda.NotFound {
		return nil, status.Errorf(status.NotFound, `the module has no such kernel; in CUDA C, declare it as extern "C" __global__`)
	} else if err != nil {
		return nil, err
	}
	k := &kernel{Kernel: found}
	var errs [4]error
	var staticShared, deviceShared int
	k.parameters, k.parametersKnown = found.ParameterSizes()
	k.mostThreads, errs[0] = found.Attribute(cuda.MaxThreads)
	k.grantedShared, errs[1] = found.Attribute(cuda.MaxDynamicSharedBytes)
	staticShared, errs[2] = found.Attribute(cuda.StaticSharedBytes)
	deviceShared, errs[3] = context.Attribute(cuda.MaxSharedBytesOptIn)
	k.mostShared = deviceShared - staticShared
	return k, errors.Join(errs[:]...)
}

// admit names what the driver would only call an invalid value, or would read beyond the arguments for.
// It also asks for more shared memory if the launch needs it.
func (k *kernel) admit(g cuda.Geometry, args *Arguments) error {
	if k.parametersKnown {
		if len(args.sizes) != len(k.parameters) {
			return status.Invalidf("expected %s, got %d", status.Count(len(k.parameters), "argument"), len(args.sizes))
		}
		for i, size := range k.parameters {
			if args.sizes[i] != size {
				return status.Invalidf("argument %d: expected %s, got %d", i, status.Count(size, "byte"), args.sizes[i])
			}
		}
	}
	if threads := int(g.Block[0]) * int(g.Block[1]) * int(g.Block[2]); threads > k.mostThreads {
		return status.Invalidf("a block has %d threads, and this kernel can have at most %d", threads, k.mostThreads)
	}
	if shared := int(g.SharedBytes); shared > k.grantedShared {
		if shared > k.mostShared {
			return status.Invalidf("a block asks for %d bytes of shared memory, and this GPU has %d left for it", shared, k.mostShared)
		}
		if err := k.SetAttribute(cuda.MaxDynamicSharedBytes, shared); err != nil {
			return err
		}
		k.grantedShared = shared
	}
	return nil
}
