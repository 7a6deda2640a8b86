// Package device runs the generator's kernels on a GPU. The generated C has a function for a range of members.
// This package writes a CUDA entry point around it, for the element types and the broadcasting that a call has, and
// has NVRTC compile the two together.
package device

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/internal/kernel/lengths"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Kernel is one generated function. Like the function, its device code lasts as long as the process.
type Kernel struct {
	text     string
	fn       *manifest.Function
	modules  sync.Map // a layout's key to the function that makes its module once
	launches *devicecode.Module
	// safe tells from a job's lengths that no check can fail. It is nil if that depends on more.
	safe *lengths.Proof
}

// New returns the kernel for a function in the text of a [manifest.CUDAFile], given the package's [Launches].
func New(text string, fn *manifest.Function, launches *devicecode.Module) *Kernel {
	return &Kernel{text: text, fn: fn, launches: launches, safe: lengths.Parse(fn.Lengths)}
}

// Prepare makes the module that a job will need, for the initialize stage to load.
func (k *Kernel) Prepare(job *Job) { k.module(layoutOf(k.fn, job)) }

// OnlyLaunches reports whether a call of a kernel is always one launch, with no memory of its own and no wait.
// What is in memory may need a copy: it may hold 16-bit floats, or be an operand that a call site has aliased to a result.
func OnlyLaunches(fn *manifest.Function) bool {
	return !fn.CanFail && !slices.ContainsFunc(fn.Params, InMemory) && !slices.ContainsFunc(fn.Params, isSummed)
}

// InMemory reports whether a thread works on a parameter where it lies. Any other is one real number, which the
// thread reads before it writes a result.
func InMemory(p manifest.Param) bool {
	return p.Slice || p.Width > 0 || p.Type == "c64" || p.Type == "c128"
}

// Job is one call of a kernel. No operand that is [InMemory] shares memory with a kernel's result.
type Job struct {
	// N is the number of members or indices, and Batch the axes that the members span.
	N     int
	Batch []int
	// InOrder gives all the indices of a launch to one thread.
	InOrder bool
	// Args has an entry for each of the function's parameters.
	Args []Argument
}

// Argument is the value of a parameter.
type Argument struct {
	Data unsafe.Pointer
	// OnHost says that the data is a Go slice, which is copied to the device, and back if the function writes it.
	OnHost bool
	// Len is the number of elements of one member, or a scalar's bits.
	Len int
	// Size is the number of bytes of an element, and Stored its type if the function computes in a wider one.
	Size   int
	Stored dtype.Type
	// Strides has, for each axis of the batch, the elements between two members.
	Strides []int
}

// elements returns the size of the whole array.
func (a Argument) elements(batch []int) int {
	n := a.Len
	for axis, stride := range a.Strides {
		n += (batch[axis] - 1) * stride
	}
	return n
}

// Call is what a kernel needs of the handler's call.
type Call interface {
	Stream() (uintptr, error)
	AllocateDevice(size, alignment int) (unsafe.Pointer, error)
}

// StreamOf returns the call's stream.
func StreamOf(c Call) (cuda.Stream, error) {
	handle, err := c.Stream()
	if err != nil {
		return cuda.Stream{}, err
	}
	return cuda.StreamOf(handle)
}

// Duplicate enqueues a copy of device memory, which lasts as long as the call.
func Duplicate(c Call, data unsafe.Pointer, size int) (unsafe.Pointer, error) {
	stream, err := StreamOf(c)
	if err != nil {
		return nil, err
	}
	own, err := c.AllocateDevice(size, groupAlignment)
	if err != nil {
		return nil, err
	}
	return own, stream.Copy(own, data, size)
}

// Fault is a check that failed. It has the layout of xkd_report.
type Fault struct {
	Member, _           int64
	Site, Index, Length int64
}

// Run enqueues the job on the call's stream, and replaces the data of arguments that it had to move. It waits for the
// device only if a check may fail, or the job has data on the host. It returns the fault of the lowest member, if any.
func (k *Kernel) Run(c Call, job *Job) (*Fault, error) {
	if job.N <= 0 {
		return nil, nil
	}
	if err := job.checkHostSlices(k.fn); err != nil {
		return nil, err
	}
	stream, err := StreamOf(c)
	if err != nil {
		return nil, err
	}
	l := layoutOf(k.fn, job)
	r := run{Call: c, stream: stream, module: k.module(l)}
	r.mayFail = k.fn.CanFail && !k.safe.Holds(job.N, func(param int) int { return job.Args[param].Len })
	fault, err := r.enqueue(k.fn, l, job)
	if r.hostMemory != nil {
		if waitErr := r.stream.Synchronize(); err == nil {
			err = waitErr
		}
		runtime.KeepAlive(r.hostMemory)
	}
	if err != nil || fault == nil || fault.Member < 0 {
		return nil, err
	}
	return fault, nil
}

// checkHostSlices refuses a written Go slice that shares memory with another, since their copies would not.
func (job *Job) checkHostSlices(fn *manifest.Function) error {
	end := func(a Argument) uintptr { return uintptr(a.Data) + uintptr(a.Len*a.Size) }
	for i, a := range job.Args {
		for j, b := range job.Args {
			if i != j && a.OnHost && b.OnHost && fn.Params[i].Role == manifest.Result && max(uintptr(a.Data), uintptr(b.Data)) < min(end(a), end(b)) {
				return status.Invalidf("the Go slices %s and %s overlap, and a GPU gets a copy of each; pass separate ones", fn.Params[i].Name, fn.Params[j].Name)
			}
		}
	}
	return nil
}

func (k *Kernel) module(l layout) *devicecode.Module {
	if k.fn.Launch {
		return k.launches
	}
	key := l.key()
	module, ok := k.modules.Load(key)
	if !ok {
		module, _ = k.modules.LoadOrStore(key, sync.OnceValue(func() *devicecode.Module {
			return devicecode.FromSource(func() (devicecode.Source, error) {
				return source(k.text, entryPoint(k.fn, l)+folds(k.fn), l.lanes), nil
			}, true)
		}))
	}
	return module.(func() *devicecode.Module)()
}

// run is the work of one job on one stream.
type run struct {
	Call
	stream  cuda.Stream
	module  *devicecode.Module
	mayFail bool
	// hostMemory is what copies on the stream still use.
	hostMemory []unsafe.Pointer
	// afterwards enqueues what must follow the kernel.
	afterwards []func() error
}

// enqueue returns where the fault will be once the stream has got that far.
func (r *run) enqueue(fn *manifest.Function, l layout, job *Job) (fault *Fault, err error) {
	for i, p := range fn.Params {
		switch arg, half := &job.Args[i], halfTypes[l.args[i].half]; {
		case p.Summed:
			err = r.separate(job, arg, p)
		case arg.OnHost:
			err = r.upload(arg, p.Role == manifest.Result)
		case InMemory(p) && half != "":
			err = r.widen(arg, half, arg.elements(job.Batch), !fn.WritesAll || p.Role == manifest.Operand, p.Role == manifest.Result)
		}
		if err != nil {
			return nil, fmt.Errorf("make a copy of %s on the device: %w", p.Name, err)
		}
	}
	var report unsafe.Pointer
	if r.mayFail {
		if fault, report, err = r.newReport(); err != nil {
			return nil, fmt.Errorf("prepare to report a failed check: %w", err)
		}
	}
	words := job.words(fn, l, uintptr(report))
	switch {
	case l.inOrder:
		err = r.launch(entryName(fn, l), 1, 1, words)
	case l.lanes > 1:
		err = r.launch(entryName(fn, l), job.N*blocksForEach(fn, job), l.lanes, words)
	default:
		err = r.spread(entryName(fn, l), (job.N-1)/l.width+1, words)
	}
	for _, finish := range r.afterwards {
		if err == nil {
			err = finish()
		}
	}
	return fault, err
}

func (r *run) allocate(size int) (unsafe.Pointer, error) {
	return r.AllocateDevice(size, groupAlignment)
}

func (r *run) newReport() (fault *Fault, report unsafe.Pointer, err error) {
	const size = int(unsafe.Sizeof(Fault{}))
	if report, err = r.allocate(size); err != nil {
		return nil, nil, err
	}
	fault = new(Fault)
	r.hostMemory = append(r.hostMemory, unsafe.Pointer(fault))
	r.afterwards = append(r.afterwards, func() error { return r.stream.CopyToHost(unsafe.Pointer(fault), report, size) })
	return fault, report, r.stream.Fill(report, 0xff, size)
}

func (r *run) upload(arg *Argument, written bool) (err error) {
	host, size := arg.Data, arg.Len*arg.Size
	if arg.Data, err = r.allocate(size); err != nil {
		return err
	}
	r.hostMemory = append(r.hostMemory, host)
	if written {
		r.afterwards = append(r.afterwards, func() error { return r.stream.CopyToHost(host, arg.Data, size) })
	}
	return r.stream.CopyToDevice(arg.Data, host, size)
}

// widen puts a copy in float32 in the place of an array of 16-bit floats.
func (r *run) widen(arg *Argument, half string, n int, read, written bool) (err error) {
	stored := arg.Data
	if arg.Data, err = r.allocate(4 * n); err != nil {
		return err
	}
	if written {
		r.afterwards = append(r.afterwards, func() error { return r.convert(half+"_narrow", stored, arg.Data, n) })
	}
	if !read {
		return nil
	}
	return r.convert(half+"_widen", arg.Data, stored, n)
}

func (r *run) convert(kernel string, to, from unsafe.Pointer, n int) error {
	var words devicecode.Arguments
	words.AddWord(uint64(uintptr(to)))
	words.AddWord(uint64(uintptr(from)))
	words.AddWord(uint64(n))
	return r.spread(kernel, n, &words)
}

// spread starts at least that many threads. If they are few they go into small blocks, which reach the whole GPU.
func (r *run) spread(kernel string, threads int, words *devicecode.Arguments) error {
	const enoughBlocks = 512
	block := largestBlock
	for block > warp && threads < block*enoughBlocks {
		block /= 2
	}
	return r.launch(kernel, threads/block+min(threads%block, 1), block, words)
}

func (r *run) launch(kernel string, blocks, block int, words *devicecode.Arguments) error {
	if blocks > math.MaxInt32 {
		return status.Invalidf("it needs %d blocks of %d threads, and a GPU starts at most %d", blocks, block, math.MaxInt32)
	}
	geometry := cuda.Geometry{Grid: [3]uint32{uint32(blocks), 1, 1}, Block: [3]uint32{uint32(block), 1, 1}}
	return r.module.Launch(r.stream, kernel, geometry, words)
}
