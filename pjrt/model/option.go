package model

import (
	"io/fs"
	"math"
	"slices"
	"time"

	"github.com/xlacall/xlacall/pjrt"
)

// Option is an option of [Load] and [LoadFS].
type Option struct{ apply func(*config) error }

type config struct {
	devices        []*pjrt.Device
	cache          string
	lazy           bool
	compileOptions []pjrt.CompileOption
	weights        fs.FS
	weightsFile    string
	mapWeights     bool
	batchWait      time.Duration
	noBatching     bool
	maxWaiting     int64
	observers      []func(Event)
}

// Devices gives the devices that calls are spread over. The default is all of the client's. Give models
// different devices if one must never take them all from another.
func Devices(devices ...*pjrt.Device) Option {
	devices = slices.Clone(devices)
	return Option{func(c *config) error {
		if c.devices = devices; len(devices) == 0 {
			return invalidf("the option Devices has no device")
		}
		return nil
	}}
}

// Cache keeps the compiled programs in the folder dir, on the terms of [pjrt.Client.CompileCached].
func Cache(dir string) Option {
	return Option{func(c *config) error {
		if c.cache = dir; dir == "" {
			return invalidf("the option Cache has no folder")
		}
		return nil
	}}
}

// Lazy compiles each program when a call first needs it. That call then reports what is wrong with the program, such
// as a missing handler. If its context ends first, the compilation goes on for the next call.
func Lazy() Option {
	return Option{func(c *config) error {
		c.lazy = true
		return nil
	}}
}

// CompileOptions passes options to each compilation, such as [pjrt.Override], or [pjrt.Defaults] for user data that
// all calls share.
func CompileOptions(opts ...pjrt.CompileOption) Option {
	opts = slices.Clone(opts)
	return Option{func(c *config) error {
		c.compileOptions = append(c.compileOptions, opts...)
		return nil
	}}
}

// Weights reads the weights from the file name in folder, in place of the model's own. It is a safetensors file, or
// the index of several, such as model.safetensors.index.json. Each weight must be there with the name and shape that
// it was exported with. It needs that type too, except that integers of another type, and float64 for a float32, are
// converted if every value fits. Other tensors are ignored.
func Weights(folder fs.FS, name string) Option {
	return Option{func(c *config) error {
		if c.weights, c.weightsFile = folder, name; folder == nil || !fs.ValidPath(name) {
			return invalidf("the option Weights needs a folder and a relative path in it, and got %v and %q", folder, name)
		}
		return nil
	}}
}

// MapWeights maps the files of the weights into memory in place of reading them, so that Load is faster and processes
// that serve the same files share one copy. On the CPU the model then computes with whatever the files hold: writing to
// one changes its results, and shortening one, as cp does, ends the process. Deleting a file is safe, and so is exporting
// to the folder again.
//
// A tensor is still read if it needs converting, does not start at a multiple of 64 bytes, or is not in a file on disk.
func MapWeights() Option {
	return Option{func(c *config) error {
		c.mapWeights = true
		return nil
	}}
}

const defaultBatchWait = 2 * time.Millisecond

// BatchWait sets how long a call may wait for others to join it, while its entry point is busy and a device is free. The
// default is 2 ms. With 0, only calls that wait for a device anyway are joined.
func BatchWait(d time.Duration) Option {
	return Option{func(c *config) error {
		if c.batchWait = d; d < 0 {
			return invalidf("the option BatchWait needs a duration of 0 or more, and got %v", d)
		}
		return nil
	}}
}

// NoBatching gives each call a run of its own, even if its entry point was exported with a batch axis.
func NoBatching() Option {
	return Option{func(c *config) error {
		c.noBatching = true
		return nil
	}}
}

// MaxWaiting refuses a call at once, with [ErrQueueFull], if it would have to wait and n calls of the model are waiting
// already: for a device, a batch, a compilation or their session. By default there is no limit.
func MaxWaiting(n int) Option {
	return Option{func(c *config) error {
		if c.maxWaiting = int64(n); n < 1 {
			return invalidf("the option MaxWaiting needs a limit of 1 or more, and got %d", n)
		}
		return nil
	}}
}

func newConfig(client *pjrt.Client, opts []Option) (*config, error) {
	c := &config{devices: client.AddressableDevices(), batchWait: defaultBatchWait, maxWaiting: math.MaxInt64}
	if len(c.devices) == 0 {
		return nil, invalidf("the client is nil or has no device")
	}
	for _, o := range opts {
		if o.apply != nil {
			if err := o.apply(c); err != nil {
				return nil, err
			}
		}
	}
	for i, d := range c.devices {
		if d.Client() != client || !d.IsAddressable() || slices.Contains(c.devices[:i], d) {
			return nil, invalidf("device %d of the option Devices is not one of the client's addressable devices, or is there twice", i)
		}
	}
	return c, nil
}
