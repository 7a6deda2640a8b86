package model

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/pjrt"
)

// device is one of a model's devices, with what a call needs there.
type device struct {
	*pjrt.Device
	// position is its place among the model's devices.
	position int
	isCPU    bool
	choose   pjrt.RunOption
	weights  []*pjrt.Buffer

	mu     sync.Mutex
	unused []standingSet
}

// newDevices returns the devices in the order in which calls prefer them. That is backwards, since plain runs use the
// first device unless they are told otherwise, and cannot go round a call that stalls there.
func newDevices(given []*pjrt.Device) (devices []*device) {
	for _, d := range slices.Backward(given) {
		devices = append(devices, &device{Device: d, position: len(devices), isCPU: d.Client().Platform() == "cpu", choose: pjrt.OnDevice(d)})
	}
	return devices
}

// turn is a call's place in the client's queue. The arguments depend on the device, so the call waits for one first,
// and then lends its ticket to the run. Turns are pooled, so a call allocates none of this.
type turn struct {
	ticket execution.Ticket
	lend   pjrt.RunOption
	device *device
	args   []*pjrt.Buffer
	opts   []pjrt.RunOption
}

// errOwnOptions refuses options of the caller's. A donation among them would close a weight for all later calls.
var errOwnOptions = invalidf("a model chooses the device and what to donate, so it takes neither OnDevice nor Donate")

var turns = sync.Pool{New: func() any {
	t := new(turn)
	t.lend = execution.LendTicket[pjrt.RunOption](&t.ticket, errOwnOptions)
	return t
}}

// awaitDevice returns a turn on a free device, which is home if that can be had. If it must wait, it counts r as waiting,
// unless r is nil. Unless it fails, end must follow.
func (v *version) awaitDevice(ctx context.Context, claims []execution.Claim, home *device, r *request) (*turn, error) {
	err := ctx.Err()
	if err != nil {
		return nil, err
	}
	t, position := turns.Get().(*turn), execution.NoHome
	if home != nil {
		position = home.position
	}
	if !t.ticket.JoinAny(v.queue, claims, position) && r != nil {
		err = r.beginWait()
	}
	if err == nil {
		position, err = t.ticket.Choose(ctx, v.life.Done(), claims, position)
	}
	if err != nil {
		t.end()
		if errors.Is(err, execution.ErrStopped) {
			err = errClosed
		}
		return nil, err
	}
	t.device = v.devices[position]
	return t, nil
}

// tryDevice is awaitDevice that gives nil in place of waiting.
func (v *version) tryDevice(claims []execution.Claim) *turn {
	t := turns.Get().(*turn)
	if !t.ticket.JoinAny(v.queue, claims, execution.NoHome) {
		t.end()
		return nil
	}
	position, _ := t.ticket.Choose(context.Background(), nil, claims, execution.NoHome) // It has nothing to wait for.
	t.device = v.devices[position]
	return t
}

func (t *turn) end() {
	t.ticket.Leave()
	clear(t.args)
	clear(t.opts)
	t.device = nil
	turns.Put(t)
}
