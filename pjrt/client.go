package pjrt

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"runtime"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/internal/registry"
	"github.com/xlacall/xlacall/internal/seal"
)

// Client compiles and runs programs on a plugin's devices. It is safe for concurrent use. What it says of
// itself and of its devices is read when it is created, and stays available after Close.
type Client struct {
	target
	plugin          *Plugin
	platform        string
	platformVersion string
	processIndex    int
	devices         []*Device // the addressable ones
	allDevices      []*Device
	memories        []*Memory
	// sharesHostMemory says that Go can read a buffer where it lies.
	sharesHostMemory bool

	ref        lifetime.Ref
	owner      *lifetime.Owner
	freeBuffer func(uintptr) error

	queue *execution.Queue
	// shardedLane admits an accelerator's runs on several devices one at a time.
	shardedLane *execution.Lane
}

const cpuPlatform = "cpu"

// NewClient loads the plugin "cpu" or "cuda", or the one at a path, and creates a client.
func NewClient(plugin string, opts ...ClientOption) (*Client, error) {
	p, err := LoadPlugin(plugin)
	if err != nil {
		return nil, err
	}
	return p.NewClient(opts...)
}

// NewClient creates a client. A plugin can have several at once, each with devices and threads of its own.
func (p *Plugin) NewClient(opts ...ClientOption) (*Client, error) {
	c, err := p.newClient(opts)
	return c, during("create client", err)
}

func (p *Plugin) newClient(opts []ClientOption) (*Client, error) {
	if err := p.checkUsable(); err != nil {
		return nil, err
	}
	config, err := newClientConfig(opts)
	if err != nil {
		return nil, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := abi.ClientCreateArgs{Options: abi.PinNamedValues(&pinner, config.options)}
	peers := newCoordination(config.store, &args)
	if err := environment.createClient(p, &args, config.store != nil); err != nil {
		return nil, peers.failed(err)
	}
	c := &Client{plugin: p, freeBuffer: cshim.Destructor(p.api, abi.BufferDestroy)}
	c.owner = lifetime.NewOwner(&c.ref, uintptr(args.Client), peers.around(cshim.Destructor(p.api, abi.ClientDestroy)))
	if err = c.describe(args.Client); err == nil {
		err = peers.checkUsed(c.platform)
	}
	if err != nil {
		_ = c.Close() // The first error is the one to report.
		return nil, err
	}
	c.target = seal.New(&registry.Target{Registry: p.registry, Platform: c.platform, Check: c.checkOpen, Run: c.runOnce, Queue: c.queue})
	return c, nil
}

func (c *Client) describe(handle abi.Client) error {
	q := &query{api: c.plugin.api}
	c.platform = askText(q, abi.ClientPlatformName, handle)
	c.platformVersion = askText(q, abi.ClientPlatformVersion, handle)
	c.processIndex = int(ask(q, abi.ClientProcessIndex, handle))
	c.sharesHostMemory = c.platform == cpuPlatform
	c.describeDevices(q, handle)
	c.openLanes()
	return q.err
}

// Plugin returns the plugin that the client was created on.
func (c *Client) Plugin() *Plugin { return orZero(c).plugin }

// Platform returns the name of the platform, such as "cpu" or "cuda".
func (c *Client) Platform() string { return orZero(c).platform }

// PlatformVersion returns the platform's own account of its version, such as that of CUDA.
func (c *Client) PlatformVersion() string { return orZero(c).platformVersion }

// ProcessIndex returns this process's number among those that share the devices, and 0 if it is alone.
func (c *Client) ProcessIndex() int { return orZero(c).processIndex }

// Close closes the client and all the buffers and executables made from it. Executions under way finish
// first, without blocking Close.
func (c *Client) Close() error {
	if c == nil || c.owner == nil {
		return nil
	}
	return during("close client", c.owner.Close())
}

// hold keeps the client alive until Release.
func (c *Client) hold() (lifetime.Hold, error) {
	if c == nil {
		return lifetime.Hold{}, Errorf(InvalidArgument, "the client is nil")
	}
	h, ok := c.ref.Acquire()
	if !ok {
		return h, errClosed("client")
	}
	return h, nil
}

func (c *Client) checkOpen() error {
	if c.ref.Closed() {
		return errClosed("client")
	}
	return nil
}

// runOnce compiles and runs a program that has no parameters and no results.
func (c *Client) runOnce(program string) error {
	e, err := c.Compile(context.Background(), []byte(program))
	if err != nil {
		return err
	}
	defer e.Close()
	_, err = e.Run(context.Background(), nil)
	return err
}

// ClientOption is an option of [NewClient] and of [Plugin.NewTopology].
type ClientOption struct{ apply func(*clientConfig) error }

type clientConfig struct {
	options map[string]any
	store   KeyValueStore
}

func newClientConfig(opts []ClientOption) (*clientConfig, error) {
	config := &clientConfig{options: map[string]any{}}
	for _, o := range opts {
		if o.apply != nil {
			if err := o.apply(config); err != nil {
				return nil, err
			}
		}
	}
	return config, nil
}

const (
	cpuDeviceCountOption = "cpu_device_count"
	// maxCPUDevices keeps the plugin, which starts a thread for each device, from exhausting the machine.
	maxCPUDevices = 1024
)

// CPUDeviceCount gives a CPU client n devices, from 1 to 1,024. The pinned plugin has 4 by default.
func CPUDeviceCount(n int) ClientOption { return PluginOption(cpuDeviceCountOption, n) }

// PluginOption passes an option that the plugin defines, such as CUDA's "preallocate". The value is a
// string, a bool, an integer, a float or a slice of integers. The last value for a name counts. The CPU
// plugin ignores names that it does not know.
func PluginOption(name string, value any) ClientOption {
	converted, err := namedValue(name, value)
	if n, _ := converted.(int64); name == cpuDeviceCountOption && (n < 1 || n > maxCPUDevices) {
		err = Errorf(InvalidArgument, "%q: expected an integer from 1 to %d, got %T %#[3]v", name, maxCPUDevices, value)
	}
	return ClientOption{func(config *clientConfig) error {
		if err != nil {
			return fmt.Errorf("option %w", err)
		}
		config.options[name] = converted
		return nil
	}}
}

// namedValue converts value to one of the five types that a plugin takes.
func namedValue(name string, value any) (any, error) {
	if name == "" {
		return nil, Errorf(InvalidArgument, `"": the name is empty`)
	}
	v := reflect.ValueOf(value)
	if n, ok := asInt64(v); ok {
		return n, nil
	}
	switch v.Kind() {
	case reflect.String:
		return v.String(), nil
	case reflect.Bool:
		return v.Bool(), nil
	case reflect.Float32, reflect.Float64:
		return float32(v.Float()), nil
	case reflect.Slice:
		_, ok := asInt64(reflect.Zero(v.Type().Elem()))
		list := make([]int64, v.Len())
		for i := 0; ok && i < len(list); i++ {
			list[i], ok = asInt64(v.Index(i))
		}
		if ok {
			return list, nil
		}
	}
	return nil, Errorf(InvalidArgument, "%q: expected a string, bool, float, int64 or slice of int64, got %T %[2]v", name, value)
}

func asInt64(v reflect.Value) (int64, bool) {
	switch {
	case v.CanInt():
		return v.Int(), true
	case v.CanUint():
		return int64(v.Uint()), v.Uint() <= math.MaxInt64
	}
	return 0, false
}

// Target is what handlers are registered with: a [*Client] or a [*Topology]. It stands for its plugin
// and platform, so a registration holds for all clients and topologies of that plugin.
type Target interface {
	sealedTarget
}

type sealedTarget = seal.Holder[registry.Target]

// target makes the type that embeds it a Target.
type target = seal.Box[registry.Target]
