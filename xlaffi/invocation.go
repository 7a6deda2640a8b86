package xlaffi

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// invocation is the working memory of one call at a time. Reusing it is why a call allocates nothing.
type invocation struct {
	scope   execution.Scope
	frame   *abi.CallFrame
	host    handler.Host
	binding binding // empty before the first call
	state   unsafe.Pointer
	// recordable says that the handler is CommandBufferCompatible. Asking the site would cost cache misses.
	recordable bool
	resources

	site     *site
	next     atomic.Pointer[invocation]
	detached detachedHost
}

func (call *invocation) init(s *site) *invocation {
	call.site, call.scope.Target = s, s.name
	call.recordable = s.variants[0].traits&abi.TraitCommandBufferCompatible != 0
	return call
}

// Serve runs a stage after instantiation. Every call of a handler comes this way.
func (s *site) Serve(r handler.Request) error {
	stage := Stage(r.Frame.Stage)
	if stage != Execute && (stage == Prepare || !s.variants[0].stages[stage]) {
		return s.serveWithoutBuffers(r)
	}

	call := &s.first
	generation, idle := call.scope.Claim()
	if !idle {
		call, generation = s.claimAnother()
	}
	if call.inUse.Load() {
		call.awaitStragglers()
	}
	c := call.begin(r, generation)

	var err error
	if c.record != nil && !c.record.Routine() {
		err = c.record.Admit()
	}
	b := &call.binding
	if err == nil && !b.load(r.Frame, generation) {
		err = c.bind()
	}
	if err == nil && (b.starts != nil || !b.planned) && stage == Execute {
		err = c.startResults()
	}
	if err != nil {
		return c.refuse(err)
	}

	if b.async && stage == Execute {
		return c.start()
	}
	return c.complete()
}

// claimAnother returns an invocation that no other call is using.
func (s *site) claimAnother() (*invocation, uint64) {
	for call := s.first.next.Load(); call != nil; call = call.next.Load() {
		if generation, idle := call.scope.Claim(); idle {
			return call, generation
		}
	}
	call := new(invocation).init(s)
	generation, _ := call.scope.Claim()
	for {
		second := s.first.next.Load()
		if call.next.Store(second); s.first.next.CompareAndSwap(second, call) {
			return call, generation
		}
	}
}

// begin gives a claimed invocation to a request.
func (call *invocation) begin(r handler.Request, generation uint64) Call {
	call.frame, call.host = r.Frame, r.Host
	return Call{call, generation, r.Record, Stage(r.Frame.Stage)}
}

// end invalidates the call's views. The invocation may belong to another call afterwards.
func (call *invocation) end() {
	if call.inUse.Load() {
		call.releaseAndEnd()
		return
	}
	call.scope.End()
	if call.inUse.Load() {
		call.awaitStragglers()
	}
}

// bind makes every check of a call site, at its first call.
func (c Call) bind() error {
	call := c.invocation
	s, operands, results := call.site, shapesOf(&call.frame.Operands), shapesOf(&call.frame.Results)
	i, err := choose(s.variants, operands, results)
	if err != nil {
		return err
	}
	v, candidate := s.variants[i], &s.candidates[i]
	if candidate.err != nil {
		return candidate.err
	}
	if _, err := v.settle(candidate.params, operands, results); err != nil {
		return err
	}
	if call.state, err = s.stateOf(i, c.record); err != nil {
		return err
	}
	call.binding = newBinding(v, candidate.params, operands, results, &call.scope, call.host.HostMemory())
	call.binding.load(call.frame, c.generation)
	return nil
}

// refuse ends a call whose function will not run.
func (c Call) refuse(cause error) error {
	defer c.invocation.end()
	return c.report(cause, func() { zeroFrame(&c.invocation.frame.Results) })
}

// start continues the call on a goroutine.
func (c Call) start() error {
	call := c.invocation
	finish, err := call.host.Defer(call.frame)
	if err != nil {
		return c.refuse(err)
	}
	call.detached.capture(call.host, call.frame)
	call.host, call.frame = &call.detached, nil
	go func() { finish(c.complete()) }()
	return nil
}

// complete runs the user's function and ends the call.
func (c Call) complete() (err error) {
	call := c.invocation
	if c.record != nil && c.record.Observer != nil && c.stage == Execute {
		err = c.runObserved()
	} else {
		err = execution.CallIn(&call.scope, c.record, call.binding.invoke, c)
	}
	if err != nil {
		err = c.report(err, call.zeroResults)
	} else if call.binding.offers && c.stage == Execute {
		call.offerShortcut()
	}
	call.end()
	return err
}

func (c Call) runObserved() error {
	call := c.invocation
	ordinal, _ := call.host.DeviceOrdinal(call.frame) // A host without ordinals has one device.
	start := time.Now()
	err := execution.CallIn(&call.scope, c.record, call.binding.invoke, c)
	c.record.Observer.Observe(call.site.name, ordinal, start, time.Since(start), err)
	return err
}

// report returns what to tell the host of a failed call. If the error must stay hidden from XLA, the
// program goes on, and gets zeros in place of half-written results.
func (c Call) report(cause error, zeroResults func()) error {
	err := c.invocation.site.failure(c.record, "call", cause)
	if c.record == nil || !c.record.DeferErrors {
		return err
	}
	if c.invocation.host.HostMemory() {
		zeroResults()
	}
	return nil
}

func (call *invocation) zeroResults() {
	for i := range call.binding.results {
		clear(call.binding.results[i].bytes())
	}
}

func zeroFrame(results *abi.BufferList) {
	for i, shape := range shapesOf(results) {
		if shape.Type != dtype.Token {
			clear(unsafe.Slice((*byte)(results.Slice()[i].Data), shape.Type.DeviceSize(shape.Len())))
		}
	}
}
