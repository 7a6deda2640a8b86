// Command library holds the handlers that the checks from JAX call on a GPU.
package main

import (
	"errors"
	"sync"

	"github.com/xlacall/xlacall/handlers/rmsnorm"
	"github.com/xlacall/xlacall/internal/cshim/cuda"
	_ "github.com/xlacall/xlacall/tests/mockcuda" // It tells the mock when a handler executes.
	"github.com/xlacall/xlacall/xlaffi"
	"github.com/xlacall/xlacall/xlaffi/export"
)

type params struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"like=X"`
}

type scaleAttrs struct {
	Factor float32 `xla:"factor"`
}

func factorOf(a scaleAttrs) (float32, error) { return a.Factor, nil }

func scale(_ xlaffi.Call, factor float32, p params) error {
	for i, x := range p.X.Data() {
		if x < 0 {
			return errors.New("an element is negative")
		}
		p.Y.Data()[i] = factor * x
	}
	return nil
}

func echo(_ xlaffi.Call, p struct {
	X xlaffi.AnyArg
	Y xlaffi.AnyResult `xla:"like=X"`
}) error {
	copy(p.Y.Bytes(), p.X.Bytes())
	return nil
}

func bumpFirst(_ xlaffi.Call, p struct {
	X xlaffi.Arg[float32]
	Y xlaffi.Result[float32] `xla:"alias=X"`
}) error {
	p.Y.Data()[0] += 100
	return nil
}

func deviceOrdinal(c xlaffi.Call, p params) error {
	ordinal, err := c.DeviceOrdinal()
	for i := range p.Y.Data() {
		p.Y.Data()[i] = float32(ordinal)
	}
	return err
}

// where fills its result with ones if it is in host memory, and otherwise with zeros.
func where(c xlaffi.Call, p params) error {
	if p.Y.IsHost() {
		for i := range p.Y.Data() {
			p.Y.Data()[i] = 1
		}
		return nil
	}
	stream, err := streamOf(c)
	if err != nil {
		return err
	}
	return stream.Fill(p.Y.Pointer(), 0, p.Y.Size())
}

func streamOf(c xlaffi.Call) (cuda.Stream, error) {
	handle, err := c.Stream()
	if err != nil {
		return cuda.Stream{}, err
	}
	return cuda.StreamOf(handle)
}

var count = xlaffi.NewType[int]("gputest.count")

func newCount(_ xlaffi.Call, p struct{ N xlaffi.Arg[int32] }) (int, error) {
	return int(p.N.Data()[0]), nil
}

func addCount(c xlaffi.Call, p params) error {
	n, err := count.Require(c)
	for i, x := range p.X.Data() {
		p.Y.Data()[i] = x + float32(n)
	}
	return err
}

// keepFirst keeps as many elements as its user data says, and sets the others to zero on the device.
func keepFirst(c xlaffi.Call, p params) error {
	n, err := count.Require(c)
	if err != nil {
		return err
	}
	stream, err := streamOf(c)
	if err != nil {
		return err
	}
	return errors.Join(stream.Fill(p.Y.Pointer(), 0, p.Y.Size()), stream.Copy(p.Y.Pointer(), p.X.Pointer(), 4*min(n, p.X.Len())))
}

var digits struct {
	sync.Mutex
	number int32
}

// appendDigit has an effect that shows the order of its calls.
func appendDigit(_ xlaffi.Call, p struct {
	Digit  xlaffi.Arg[int32]    `xla:"rank=0"`
	Number xlaffi.Result[int32] `xla:"rank=0"`
}) error {
	digits.Lock()
	defer digits.Unlock()
	digits.number = 10*digits.number + p.Digit.Data()[0]
	p.Number.Data()[0] = digits.number
	return nil
}

func init() {
	export.Handlers(rmsnorm.Handlers()...)
	export.Handlers(
		xlaffi.DefineStateful("scale", factorOf, scale),
		xlaffi.DefineStateful("scale_async", factorOf, scale, xlaffi.Async()),
		xlaffi.Define("echo", echo),
		xlaffi.Define("bump_first", bumpFirst),
		xlaffi.Define("device_ordinal", deviceOrdinal),
		xlaffi.Define("where", where, xlaffi.DeviceMemory()),
		xlaffi.DefineConstructor("new_count", count, newCount),
		xlaffi.Define("add_count", addCount),
		xlaffi.Define("keep_first", keepFirst, xlaffi.DeviceMemory()),
		xlaffi.Define("append_digit", appendDigit, xlaffi.Ordered()),
	)
}

func main() {}
