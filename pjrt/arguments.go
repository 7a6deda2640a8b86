package pjrt

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// XLA checks only an argument's size in bytes, and checks each device's arguments as it launches that
// device. If one fails then, the others wait in a collective until XLA aborts the process. So everything
// that could fail is checked here, for all devices, before any starts.

// siteFor returns the devices of one execution.
func (e *Executable) siteFor(args [][]*Buffer, chosen *Device) (*runSite, error) {
	if n := max(len(e.devices), 1); len(args) != n && (len(args) != 0 || len(e.params) != 0) {
		advice := ""
		if n > 1 {
			advice = ": give RunSharded or Start one list for each of Executable.Devices"
		}
		return nil, Errorf(InvalidArgument, "the executable runs on %s, and got arguments for %d%s", status.Count(n, "device"), len(args), advice)
	}
	if len(e.devices) > 0 {
		if chosen != nil && (len(e.devices) > 1 || chosen != e.devices[0]) {
			return nil, Errorf(InvalidArgument, "the executable was compiled for %s, so it cannot run on %s alone: "+
				"only one that is compiled with Portable can choose", nameDevices(e.client, e.devices...), nameDevices(e.client, chosen))
		}
		return &e.sites[0], nil
	}

	if e.replicas*e.partitions > 1 {
		return nil, Errorf(FailedPrecondition, "none of the executable's devices belongs to this process")
	}
	for i := 0; chosen == nil && len(args) > 0 && i < len(args[0]); i++ {
		if b := args[0][i]; b != nil && b.info != nil {
			chosen = b.info.device
		}
	}
	i := 0
	if chosen != nil {
		if i = slices.Index(e.client.devices, chosen); i < 0 {
			return nil, Errorf(InvalidArgument, "the executable cannot run on %s", nameDevices(e.client, chosen))
		}
	}
	return &e.sites[i], nil
}

// nameDevices names devices that all belong to c, or all do not.
func nameDevices(c *Client, devices ...*Device) string {
	if devices[0].client != c {
		return "a device of another client"
	}
	name := "device "
	if len(devices) > 1 {
		name = "devices "
	}
	return name + joinInts(collect(devices, (*Device).ID))
}

// holdArguments checks and holds every argument.
func (l *launch) holdArguments(args [][]*Buffer) error {
	e, devices := l.exe, l.devices
	for d, list := range args {
		if len(list) != len(e.params) {
			return Errorf(InvalidArgument, "got %s%s, and the program takes %d (%s)", status.Count(len(list), "argument"), inList(d, len(devices)),
				len(e.params), strings.Join(collect(e.Params(), Shape.String), ", "))
		}
		for i, b := range list {
			if err := l.holdArgument(b, &e.params[i], devices[d]); err != nil {
				return fmt.Errorf("argument %d%s: %w", i, inList(d, len(devices)), err)
			}
			l.Inputs[d*len(list)+i] = abi.Buffer(l.holds[len(l.holds)-1].Handle())
		}
	}
	return nil
}

func inList(d, lists int) string {
	if lists == 1 {
		return ""
	}
	return fmt.Sprintf(" of list %d", d)
}

func (l *launch) holdArgument(b *Buffer, param *bufferInfo, device *Device) (err error) {
	newToken := b == nil && param.shape.Type == dtype.Token
	if newToken {
		// The CPU plugin aborts when asked to make a token. JAX passes an empty array too.
		if b, err = FromSlice(device, []bool{}, 0); err != nil {
			return err
		}
		defer b.Close()
	}
	h, err := b.hold()
	if err != nil {
		return err
	}
	l.holds = append(l.holds, h)
	if b.info.device != device {
		c := l.exe.client
		return Errorf(InvalidArgument, "it is on %s, and must be on %s: upload or copy it there", nameDevices(c, b.info.device), nameDevices(c, device))
	}
	if newToken {
		return nil
	}
	if b.info.filled != nil {
		l.unready = append(l.unready, unreadyArgument{b, len(l.holds) - 2})
	}
	return checkArgument(b.info, param)
}

// narrower maps the types that NumPy and Go give by default to those that JAX does.
var narrower = map[dtype.Type]dtype.Type{dtype.F64: dtype.F32, dtype.S64: dtype.S32, dtype.U64: dtype.U32, dtype.C128: dtype.C64}

func checkArgument(arg, param *bufferInfo) error {
	got, want := arg.shape, param.shape
	switch {
	case !got.Equal(want):
		advice := ""
		if _, wide := narrower[got.Type]; wide && (narrower[got.Type] == want.Type || want.Type.Bits() == 32) {
			advice = fmt.Sprintf(": NumPy and Go make 64-bit numbers by default, and JAX exports 32-bit programs; "+
				"convert the array (in NumPy, x.astype(%q)), or export the program with jax_enable_x64", want.Type.NumPy())
		} else if want.Type == dtype.Token {
			advice = ": pass nil for a new token"
		}
		return Errorf(InvalidArgument, "expected %v, got %v%s", want, got, advice)
	case arg.vacant && !param.vacant:
		return errVacant
	case arg.dynamic && !param.dynamic:
		return Errorf(InvalidArgument, "expected %v, got an array whose dimensions are only bounded by that: download it and upload it again", want)
	case param.dynamic && !arg.dynamic:
		return Errorf(Unimplemented, "the parameter has a dynamic dimension, and PJRT cannot upload such an array: pass its size as another argument")
	case !arg.layout.Equal(param.layout) && !sameOrder(arg.layout, param.layout, want.Dims):
		return Errorf(InvalidArgument, "expected %v with layout %v, got layout %v, and XLA does not convert: "+
			"upload it with DeviceLayout, or give the parameter and the result that feeds it the same mhlo.layout_mode", want, layoutIn(*param), layoutIn(*arg))
	}
	return nil
}

// sameOrder reports whether two untiled layouts differ only in dimensions that do not move any element.
func sameOrder(a, b Layout, dims []int) bool {
	if len(a.Tiles)+len(a.ByteStrides)+len(b.Tiles)+len(b.ByteStrides) > 0 {
		return false
	}
	order := func(l Layout) []int {
		return slices.DeleteFunc(l.forRank(len(dims)).MinorToMajor, func(d int) bool { return dims[d] == 1 })
	}
	return slices.Contains(dims, 0) || slices.Equal(order(a), order(b))
}

type unreadyArgument struct {
	*Buffer
	position int // among those of all devices
}

// awaitArguments waits for the arguments that are still being filled. XLA would wait for them too, but
// with no regard for the context, and one that ends in an error would stop only its own device.
func (l *launch) awaitArguments() error {
	for _, arg := range l.unready {
		if err := arg.settle(l.record.Context()); err != nil {
			width := len(l.exe.params)
			return fmt.Errorf("argument %d%s: %w", arg.position%width, inList(arg.position/width, len(l.outputs)), err)
		}
	}
	return nil
}

func (e *Executable) checkDonated(donated []int) error {
	for _, i := range donated {
		if i < 0 || i >= len(e.params) {
			return Errorf(InvalidArgument, "argument %d is donated, and the program takes %s", i, status.Count(len(e.params), "argument"))
		}
	}
	for _, i := range e.mustDonate {
		if !slices.Contains(donated, i) {
			return Errorf(InvalidArgument, "argument %d: the program always overwrites it, so it needs the option Donate(%[1]d)", i)
		}
	}
	return nil
}

// withholdShared tells XLA which arguments it could overwrite but must not: all but the donated ones that nothing
// else holds. Those are closed, so no other use can start, and XLA never sees a buffer that is gone.
func (l *launch) withholdShared() {
	width := len(l.exe.params)
	for _, i := range l.exe.donatable {
		_, sole := slices.BinarySearch(l.settings.donated, i)
		for d := 0; sole && d < len(l.outputs); d++ {
			sole = l.holds[1+d*width+i].Sole()
		}
		if !sole {
			l.NotDonated = append(l.NotDonated, i)
		}
	}
}
