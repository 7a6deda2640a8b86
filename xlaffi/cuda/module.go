package cuda

import (
	"fmt"
	"runtime"
	"slices"

	driver "github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/gpu/devicecode"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/xlaffi"
)

// Module is a set of kernels. Making one needs no GPU, and a mistake in it is an error of [Module.Launch].
// It is safe for concurrent use.
//
// Every open module is compiled and loaded on a GPU before the next program with an [xlaffi.DeviceMemory] handler
// executes there. So make it earlier: as a package variable, as a state, or at the stage [xlaffi.Initialize]. One that
// is made during an execution is loaded by its launch, which can deadlock a program that has collectives.
type Module struct{ code *devicecode.Module }

// FromSource returns the module for a text in CUDA C. Declare each kernel as extern "C" __global__.
// The options go to NVRTC, such as "--use_fast_math" or "-DWIDTH=64".
//
// The text may include CUDA's own headers, such as cuda_fp16.h, but not those of the C library.
func FromSource(source string, options ...string) *Module {
	s := devicecode.Source{Text: source, Options: slices.Clone(options)}
	return newModule(devicecode.FromSource(func() (devicecode.Source, error) { return s, nil }, false))
}

// FromImage returns the module for compiled code: PTX, a cubin or a fatbin. It needs no NVRTC. PTX runs on its
// own architecture and all later ones, and a cubin only on its own generation of GPUs. The image is copied.
func FromImage(image []byte) *Module { return newModule(devicecode.FromImage(image)) }

func newModule(code *devicecode.Module) *Module {
	m := &Module{code}
	// Close waits for the GPU, which must not hold up other cleanups.
	runtime.AddCleanup(m, func(code *devicecode.Module) { go func() { _ = code.Close() }() }, code)
	return m
}

// Compile compiles CUDA C as [FromSource] would, and returns an image for [FromImage]. It needs NVRTC but no GPU,
// so a test can check a kernel's text with it. An architecture such as "sm_90" gives a cubin, and one such as
// "compute_75" gives PTX. The error carries NVRTC's log.
func Compile(source, architecture string, options ...string) ([]byte, error) {
	image, err := devicecode.Source{Text: source, Options: options}.Compile(architecture)
	if err != nil {
		return nil, fmt.Errorf("cuda: compile for %s: %w", architecture, err)
	}
	return image, nil
}

// Launch enqueues the named kernel on the call's stream, and returns without waiting for it.
// The handler must have the option [xlaffi.DeviceMemory]. On the CPU the error is [errors.ErrUnsupported].
//
// There is one argument for each parameter of the kernel:
//
//	Go                                    CUDA C
//	an operand or a result of the call    a pointer to its elements
//	unsafe.Pointer, from AllocateDevice   a pointer
//	int8, int16, int32, int64             signed char, short, int, long long
//	uint8, uint16, uint32, uint64         their unsigned forms
//	float32, float64, bool                float, double, bool
//	dtype.Float16, dtype.BFloat16         __half, __nv_bfloat16
//	a struct or array of numbers          a struct with the same fields
//
// A plain int is refused, since C's is shorter. The number of arguments and the size of each are checked, if the
// driver is that of CUDA 12.4 or later. Their types cannot be: an int32 passes for a float.
func (m *Module) Launch(c xlaffi.Call, kernel string, config Config, args ...any) error {
	if err := m.launch(c, kernel, config, args); err != nil {
		return fmt.Errorf("cuda: launch %s: %w", kernel, err)
	}
	return nil
}

func (m *Module) launch(c xlaffi.Call, kernel string, config Config, args []any) error {
	if m == nil || m.code == nil {
		return status.Invalidf("the module is nil, or was not made by FromSource or FromImage")
	}
	defer runtime.KeepAlive(m)
	geometry, err := config.geometry()
	if err != nil {
		return err
	}
	handle, err := c.Stream()
	if err != nil {
		return err
	}
	var encoded devicecode.Arguments
	for i, arg := range args {
		if err := encode(&encoded, arg); err != nil {
			return fmt.Errorf("argument %d: %w", i, err)
		}
	}
	stream, err := driver.StreamOf(handle)
	if err != nil {
		return err
	}
	return m.code.Launch(stream, kernel, geometry, &encoded)
}

// Close waits for the kernels that were launched. Later launches fail. The code leaves each GPU before the next
// execution of a program with a handler, or with the last such program.
// A module that is no longer reachable is closed in the background. As the state of [xlaffi.DefineStateful],
// a module is closed with its executable.
//
// If XLA has recorded a launch for replay, as [xlaffi.CommandBufferCompatible] allows, the code stays on that
// GPU until the process ends.
func (m *Module) Close() error {
	if m == nil || m.code == nil {
		return nil
	}
	if err := m.code.Close(); err != nil {
		return fmt.Errorf("cuda: close module: %w", err)
	}
	return nil
}
