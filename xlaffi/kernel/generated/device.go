package generated

import (
	"fmt"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/kernel/device"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/xlaffi"
)

// deviceKernels maps a *compiled to its *device.Kernel, from its first call on a GPU.
var deviceKernels sync.Map

// deviceOptions keeps a kernel's buffers on the GPU. XLA may also replay its launch, if no overload needs more.
func (f *compiled) deviceOptions() []xlaffi.Option {
	needsMore := func(other *compiled) bool { return other.Name == f.Name && !device.OnlyLaunches(&other.Function) }
	if slices.ContainsFunc(f.pkg.functions, needsMore) {
		return []xlaffi.Option{xlaffi.DeviceMemory()}
	}
	return []xlaffi.Option{xlaffi.DeviceMemory(), xlaffi.CommandBufferCompatible()}
}

func (f *compiled) deviceKernel() (*device.Kernel, error) {
	k, ok := deviceKernels.Load(f)
	if !ok {
		text, err := f.pkg.cudaSource()
		if err != nil {
			return nil, fmt.Errorf("the program holds no %s; run xlacall gen: %w", manifest.CUDAFile, err)
		}
		k, _ = deviceKernels.LoadOrStore(f, device.New(text, &f.Function))
	}
	return k.(*device.Kernel), nil
}

func (j *job) runOnDevice(c xlaffi.Call) error {
	onDevice := device.Job{N: j.n, Batch: j.batch, InOrder: j.inOrder, Args: make([]device.Argument, len(j.args))}
	for i, a := range j.args {
		onDevice.Args[i] = device.Argument{
			Data: a.data, OnHost: a.size > 0 && !a.onDevice, Len: a.len, Size: a.size, Stored: a.stored, Strides: a.strides,
		}
	}
	var fault *device.Fault
	k, err := j.fn.deviceKernel()
	if err == nil {
		fault, err = k.Run(c, &onDevice)
	}
	switch {
	case err != nil:
		return fmt.Errorf("kernel %s on the GPU: %w", j.fn.Name, err)
	case fault != nil:
		return j.fn.faultError(int(fault.Site), int(fault.Index), int(fault.Length))
	}
	return nil
}
