package pjrt

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/internal/program/envelope"
	"github.com/xlacall/xlacall/internal/registry"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/internal/status"
)

// Topology describes a set of devices that need not be present, so that programs can be compiled for them
// ahead of time. It is a [Target], and is safe for concurrent use. The methods that return no error go on
// working after Close.
type Topology struct {
	target
	plugin                    *Plugin
	platform, platformVersion string
	devices                   []DeviceDescription
	attributes                map[string]any

	ref lifetime.Ref
	// owner is the client's, if there is one, and else the topology's own.
	owner  *lifetime.Owner
	client *Client
}

// NewTopology describes devices by a name and by [PluginOption] values, whose meanings are the plugin's.
// CUDA ignores the name, and takes "topology", such as "1x2x8" for one slice of two hosts with eight GPUs
// each, and "target_config", which is an attribute of a real client's topology. Like a program, that
// is trusted: XLA's compiler can crash on made-up figures. The CPU plugin does not support it.
func (p *Plugin) NewTopology(name string, opts ...ClientOption) (*Topology, error) {
	t, err := p.newTopology(name, opts)
	return t, during("create topology", err)
}

func (p *Plugin) newTopology(name string, opts []ClientOption) (*Topology, error) {
	if err := p.checkUsable(); err != nil {
		return nil, err
	}
	config, err := newClientConfig(opts)
	if err != nil {
		return nil, err
	}
	if config.store != nil {
		return nil, Errorf(InvalidArgument, "a topology takes no key-value store")
	}
	if p.isGPU() {
		if err := checkGPUTopology(config.options); err != nil {
			return nil, err
		}
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.TopologyCreateArgs{Name: abi.PinText(&pinner, name), Options: abi.PinNamedValues(&pinner, config.options)}
	if err := cshim.Call(p.api, abi.TopologyCreate, args); err != nil {
		return nil, err
	}
	return p.ownTopology(args.Topology)
}

func (p *Plugin) isGPU() bool { return cshim.Has(p.api, abi.GPURegisterCustomCall) }

// maxTopologyDevices is more than any cluster has. The plugin allocates for each device.
const maxTopologyDevices = 1 << 20

// checkGPUTopology refuses the options on which XLA's GPU plugins throw an exception.
func checkGPUTopology(options map[string]any) error {
	for _, name := range []string{"topology", "target_config", "host_target_machine_options"} {
		if value, given := options[name]; given {
			if _, ok := value.(string); !ok {
				return Errorf(InvalidArgument, "option %q: expected a string, got %T %[2]v", name, value)
			}
		}
	}
	if sizes, given := options["topology"].(string); given {
		devices := 1
		for size := range strings.SplitSeq(sizes, "x") {
			n, err := strconv.Atoi(strings.TrimSpace(size))
			if err != nil || n < 1 || n > maxTopologyDevices/devices {
				return Errorf(InvalidArgument, `option "topology": expected slices, hosts and devices, such as "1x2x8", and at most %d devices in all, got %q`,
					maxTopologyDevices, sizes)
			}
			devices *= n
		}
	}
	return nil
}

// DeserializeTopology reads what [Topology.Serialize] returned. Damaged data is a DataLoss error. The
// CPU plugin does not support it.
func (p *Plugin) DeserializeTopology(data []byte) (*Topology, error) {
	t, err := p.deserializeTopology(data)
	return t, during("deserialize topology", err)
}

func (p *Plugin) deserializeTopology(data []byte) (*Topology, error) {
	if err := p.checkUsable(); err != nil {
		return nil, err
	}
	header, payload, err := envelope.Open(data)
	switch {
	case errors.Is(err, envelope.ErrNotEnvelope) || header.Origin != envelope.Origin{}:
		return nil, Errorf(InvalidArgument, "the data is not a topology serialized by xlacall")
	case errors.Is(err, envelope.ErrNewer):
		return nil, Errorf(FailedPrecondition, "the topology is in a newer format: upgrade xlacall")
	case err != nil:
		return nil, Errorf(DataLoss, "the serialized topology was cut short or changed")
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	args := &abi.DeserializeTopologyArgs{Bytes: abi.Pin(&pinner, payload)}
	if err := cshim.Call(p.api, abi.TopologyDeserialize, args); err != nil {
		return nil, withoutCompiler(err)
	}
	return p.ownTopology(args.Topology)
}

// withoutCompiler gives the right code to the error of a plugin that can compile only on a client.
func withoutCompiler(err error) error {
	if CodeOf(err) == NotFound && strings.Contains(err.Error(), "No compiler") {
		return Errorf(Unimplemented, "the plugin has no ahead-of-time compiler: %w", err)
	}
	return err
}

func (p *Plugin) ownTopology(handle abi.Topology) (*Topology, error) {
	t := &Topology{plugin: p}
	t.owner = lifetime.NewOwner(&t.ref, uintptr(handle), cshim.Destructor(p.api, abi.TopologyDestroy))
	err := t.describe(handle)
	if err == nil && p.isGPU() && len(t.devices) > 0 && t.devices[0].Attributes["core_count"] == int64(0) {
		// The compiler would divide by that.
		err = Errorf(InvalidArgument, `option "target_config" describes no GPU: take it from the attributes of a client's topology`)
	}
	if err != nil {
		_ = t.Close() // The first error is the one to report.
		return nil, err
	}
	return t, nil
}

// Topology returns the topology of the client's devices, those of other processes included. It is closed
// with the client.
func (c *Client) Topology() (*Topology, error) {
	t, err := c.topology()
	return t, during("get topology", err)
}

func (c *Client) topology() (*Topology, error) {
	h, err := c.hold()
	if err != nil {
		return nil, err
	}
	defer h.Release()
	handle, err := cshim.Get(c.plugin.api, abi.ClientTopology, abi.Client(h.Handle()))
	if err != nil {
		return nil, err
	}
	t := &Topology{plugin: c.plugin, owner: c.owner, client: c}
	if err := t.describe(handle); err != nil {
		return nil, err
	}
	c.owner.Adopt(&t.ref, uintptr(handle), func(uintptr) error { return nil }) // The client frees it.
	return t, nil
}

func (t *Topology) describe(handle abi.Topology) error {
	q := &query{api: t.plugin.api}
	t.platform = askText(q, abi.TopologyPlatformName, handle)
	t.platformVersion = askText(q, abi.TopologyPlatformVersion, handle)
	t.attributes = abi.ReadNamedValues(ask(q, abi.TopologyAttributes, handle).Slice())
	for _, device := range ask(q, abi.TopologyDevices, handle).Slice() {
		t.devices = append(t.devices, describeDevice(q, device))
	}
	target := &registry.Target{Registry: t.plugin.registry, Platform: t.platform, Check: t.checkOpen}
	if t.client != nil {
		target.Run = t.client.runOnce
	}
	t.target = seal.New(target)
	return q.err
}

// Plugin returns the plugin that the topology belongs to.
func (t *Topology) Plugin() *Plugin { return orZero(t).plugin }

// Platform returns the name of the platform, such as "cuda".
func (t *Topology) Platform() string { return orZero(t).platform }

// PlatformVersion returns the platform's own account of its version. It need not be a client's.
func (t *Topology) PlatformVersion() string { return orZero(t).platformVersion }

// Devices describes the devices.
func (t *Topology) Devices() []DeviceDescription {
	return collect(orZero(t).devices, DeviceDescription.clone)
}

// Attributes depend on the platform. A value is a string, int64, []int64, float32 or bool.
func (t *Topology) Attributes() map[string]any {
	return DeviceDescription{Attributes: orZero(t).attributes}.clone().Attributes
}

// String returns the platform and the number of devices.
func (t *Topology) String() string {
	t = orZero(t)
	return fmt.Sprintf("%s with %s", t.platform, status.Count(len(t.devices), "device"))
}

// Serialize returns the topology in a form for [Plugin.DeserializeTopology].
func (t *Topology) Serialize() ([]byte, error) {
	h, err := t.hold()
	if err != nil {
		return nil, during("serialize topology", err)
	}
	defer h.Release()
	args := &abi.SerializeTopologyArgs{Topology: abi.Topology(h.Handle())}
	if err := cshim.Call(t.plugin.api, abi.TopologySerialize, args); err != nil {
		return nil, during("serialize topology", err)
	}
	defer cshim.CallDeleter(args.Deleter, args.Backing)
	return envelope.Seal(envelope.Header{}, args.Bytes.Slice()), nil
}

// Close closes the topology. That of a client stays with the client.
func (t *Topology) Close() error {
	switch {
	case t == nil || t.owner == nil:
		return nil
	case t.client != nil:
		return t.ref.Close()
	}
	return during("close topology", t.owner.Close())
}

// hold keeps the topology, and its client if it has one, alive until Release.
func (t *Topology) hold() (lifetime.Hold, error) {
	if t == nil || t.owner == nil {
		return lifetime.Hold{}, Errorf(InvalidArgument, "the topology is nil")
	}
	h, ok := t.ref.Acquire()
	if !ok {
		return h, errClosed("topology")
	}
	return h, nil
}

func (t *Topology) checkOpen() error {
	if t.ref.Closed() {
		return errClosed("topology")
	}
	return nil
}
