package pjrt

import (
	"context"
	"slices"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/seal"
)

// A run enters the plugin only when the plugin would start it at once, and waits in the client's queue until then.
// This file holds the plugins' rules for that.
const (
	// The CPU plugin runs a program of fewer operations than inlineFlops on its caller's thread, up to
	// cpuRunsPerDevice at once. Other programs run one at a time on each device, and hold up the small ones too.
	inlineFlops      = 1000
	cpuRunsPerDevice = 32
	// An accelerator's stream runs one program at a time. A few more are let in so that it does not idle while
	// the host launches the next.
	acceleratorRunsPerDevice = 4
)

func (c *Client) openLanes() {
	c.queue, c.shardedLane = execution.NewQueue(), execution.NewLane(1)
	capacity := acceleratorRunsPerDevice
	if c.platform == cpuPlatform {
		capacity = cpuRunsPerDevice
	}
	for _, d := range c.devices {
		d.lane = execution.NewLane(capacity)
	}
}

// claims returns the lanes that a run on these devices needs.
//
// Runs on several devices take turns: when they come from several threads their replicas interleave, and each
// waits for the others' threads for ever. A CPU client may have just one thread for each device, so there they
// keep runs on one device out too, which would take a thread from a replica.
func (c *Client) claims(devices []*Device, inline bool) []execution.Claim {
	onEach := func(devices []*Device, mode execution.Mode) []execution.Claim {
		return collect(devices, func(d *Device) execution.Claim { return execution.Claim{Lane: d.lane, Mode: mode} })
	}
	switch cpu, sharded := c.platform == cpuPlatform, len(devices) > 1; {
	case cpu && sharded:
		return onEach(c.devices, execution.Exclusive)
	case cpu && inline:
		return onEach(devices, execution.Inline)
	case cpu:
		return onEach(devices, execution.Serial)
	case sharded:
		return append(onEach(devices, execution.Shared), execution.Claim{Lane: c.shardedLane, Mode: execution.Exclusive})
	}
	return onEach(devices, execution.Shared)
}

// deviceChoices lets package model ask the queue for any one of a portable executable's devices.
type deviceChoices = seal.Box[execution.Choices]

// choicesFor returns the claims of a run that may take any device. On an accelerator it takes only an empty one: behind
// another run it would wait in the stream, where it can neither move to a free device nor give up.
func (c *Client) choicesFor(inline bool) deviceChoices {
	return seal.New(&execution.Choices{Claims: collect(c.devices, func(d *Device) execution.Claim {
		if c.platform != cpuPlatform {
			return execution.Claim{Lane: d.lane, Mode: execution.Exclusive}
		}
		return c.claims([]*Device{d}, inline)[0]
	})})
}

// runsInline reports whether the CPU plugin would run the program on its caller's thread.
func (e *Executable) runsInline(api *cshim.API, handle abi.Executable) bool {
	if costs, err := readCosts(api, handle); err == nil {
		return costs["flops"] < inlineFlops
	}
	// Newer plugins do not tell their estimate. One operation for each element is the nearest guess.
	return !slices.ContainsFunc(slices.Concat(e.params, e.results), func(b bufferInfo) bool { return b.shape.Len() >= inlineFlops })
}

// enter precedes all work that waits for the client's threads or devices: see [execution.Queue.Enter].
func (c *Client) enter(ctx context.Context) (callers *execution.Lineage, err error) {
	if ctx == nil {
		return nil, errNilContext
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.queue.Enter()
}

// await waits for work of the client that has this queue, unless the caller is one of its handlers.
func await(ctx context.Context, queue *execution.Queue, done <-chan struct{}) error {
	if _, err := queue.Enter(); err != nil {
		return err
	}
	return queue.Await(ctx, done)
}
