package runner

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/kernel/device"
	"github.com/xlacall/xlacall/internal/status"
)

func errNoStream(f *Function) error {
	return status.Errorf(status.FailedPrecondition, "kernel %s: a launch on device buffers needs the handler's Call", f.Name)
}

func (f *Function) deviceError(cause error) error {
	return fmt.Errorf("kernel %s on the GPU: %w", f.Name, cause)
}

func (j *Job) runOnDevice(c Call) error {
	if err := j.separateOnDevice(c); err != nil {
		return j.fn.deviceError(err)
	}
	if j.fn.HostOnly() || j.fn.Mode != "" && !j.deviceJob().Sums(&j.fn.Function) {
		return j.runStaged(c)
	}
	k, err := j.fn.deviceKernel()
	if err != nil {
		return j.fn.deviceError(err)
	}
	switch fault, err := k.Run(c, j.deviceJob()); {
	case err != nil:
		return j.fn.deviceError(err)
	case fault == nil:
		return nil
	case j.fn.runsAgain(int(fault.Site)):
		return j.runStaged(c) // Any number of higher members may need Go too.
	default:
		return j.fn.faultError(int(fault.Member), int(fault.Site), int(fault.Index), int(fault.Length))
	}
}

// OnDevice reports whether an argument is in a GPU's memory.
func (j *Job) OnDevice() bool {
	for i := range j.Args {
		if j.Args[i].OnDevice {
			return true
		}
	}
	return false
}

func (j *Job) deviceJob() *device.Job {
	onDevice := device.Job{N: j.N, Batch: j.Batch, InOrder: j.inOrder, Args: make([]device.Argument, len(j.Args))}
	for i, a := range j.Args {
		onDevice.Args[i] = device.Argument{
			Data: a.Data, OnHost: a.Size > 0 && !a.OnDevice, Len: a.Len, Size: a.Size, Stored: a.Stored, Strides: a.Strides,
		}
	}
	return &onDevice
}

// Initialize gets a kernel's device code ready before the execution.
func (j *Job) Initialize() error {
	if j.N == 0 || !j.OnDevice() {
		return nil
	}
	k, err := j.fn.deviceKernel()
	if err != nil {
		return j.fn.deviceError(err)
	}
	j.inOrder = false // Only a launch may be in order, and the job may have served one.
	k.Prepare(j.deviceJob())
	return nil
}

// separateOnDevice copies each operand that is also a result, if a thread could see it change, or the host may
// have to start from it.
func (j *Job) separateOnDevice(c Call) (err error) {
	for i, p := range j.fn.Params {
		a := &j.Args[i]
		if result := j.aliasOf(a); result != nil && (device.InMemory(p) || j.fn.CanFail || j.fn.HostOnly()) {
			if result.initial, err = device.Duplicate(c, a.Data, a.extent(j.Batch)); err != nil {
				return fmt.Errorf("make a copy of %s on the device: %w", p.Name, err)
			}
			a.Data = result.initial
		}
	}
	return nil
}

// runStaged does a job that has device buffers on the host, and copies back what it writes.
func (j *Job) runStaged(c Call) error {
	stream, err := device.StreamOf(c)
	if err != nil {
		return j.fn.deviceError(err)
	}
	if stream.Capturing {
		return j.fn.deviceError(status.Errorf(status.FailedPrecondition, "it runs on the host, which XLA cannot replay; drop the option CommandBufferCompatible"))
	}
	// Buffers are the same or apart, and a launch that is given one twice must get one copy.
	copies := map[unsafe.Pointer]unsafe.Pointer{}
	download := func(data unsafe.Pointer, size int) unsafe.Pointer {
		if copies[data] == nil {
			copies[data] = allocate(size)
			err = errors.Join(err, stream.CopyToHost(copies[data], data, size))
		}
		return copies[data]
	}
	originals := slices.Clone(j.Args)
	for i := range j.Args {
		switch a, size := &j.Args[i], j.Args[i].extent(j.Batch); {
		case !a.OnDevice:
		case size == 0 || a.Written && !j.fn.Launch:
			if a.Data = allocate(size); a.initial != nil {
				a.initial = download(a.initial, size)
			}
		default:
			a.Data = download(a.Data, size)
		}
	}
	if err = errors.Join(err, stream.Synchronize()); err != nil {
		return j.fn.deviceError(fmt.Errorf("copy its arguments to the host: %w", err))
	}
	for _, a := range j.Args {
		if a.initial != nil {
			move(a.Data, a.initial, a.extent(j.Batch))
		}
	}

	if err := runOnHost(j, c); err != nil {
		return err
	}

	for i, a := range j.Args {
		if a.OnDevice && a.Written {
			err = errors.Join(err, stream.CopyToDevice(originals[i].Data, a.Data, a.extent(j.Batch)))
		}
	}
	if err = errors.Join(err, stream.Synchronize()); err != nil {
		return j.fn.deviceError(fmt.Errorf("copy its results from the host: %w", err))
	}
	return nil
}
