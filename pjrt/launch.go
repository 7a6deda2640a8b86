package pjrt

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/lifetime"
)

// launch is all that one execution needs besides its record and its results. It is pooled, so a run allocates
// none of it.
type launch struct {
	*launchMemory
	*runSite
	exe      *Executable
	record   *execution.Record
	settings launchSettings
	ticket   execution.Ticket
	// holds has the executable, and then the arguments of one device after another's.
	holds []lifetime.Hold
	// unready are the arguments to wait for before the launch.
	unready []unreadyArgument
	// donated are the arguments to close before the launch.
	donated []*Buffer
	ids     launchIDs
	pinner  runtime.Pinner
}

// launchMemory is the part that C knows, and that a cleanup frees when the pool drops the launch.
type launchMemory struct {
	cshim.Launch
	slot     execution.Slot
	contexts contextCache
}

func (p *Plugin) takeLaunch() *launch {
	if l, ok := p.launches.Get().(*launch); ok {
		return l
	}
	l := &launch{launchMemory: &launchMemory{slot: execution.NewSlot()}}
	runtime.AddCleanup(l, func(m *launchMemory) {
		m.contexts.free(p)
		m.slot.Free()
		m.Free()
	}, l.launchMemory)
	return l
}

// prepare checks an execution, holds all that it uses, and gets in line for its devices. Unless it fails,
// release must follow.
func (e *Executable) prepare(ctx context.Context, args [][]*Buffer, opts []RunOption) (*launch, error) {
	h, err := e.hold()
	if err != nil {
		return nil, err
	}
	l := e.client.plugin.takeLaunch()
	l.exe, l.holds = e, append(l.holds, h)
	if err = l.configure(ctx, opts); err == nil {
		err = l.fill(args)
	}
	if err != nil {
		l.release()
		return nil, err
	}
	// A run that waits for an argument must not hold up the run that may be about to fill it.
	if !slices.ContainsFunc(l.unready, func(arg unreadyArgument) bool { return !arg.info.filled.IsReady() }) {
		l.join()
	}
	return l, nil
}

func (l *launch) join() {
	if !l.settings.turn.Joined() {
		l.settings.turn.Join(l.exe.client.queue, l.claims)
	}
}

// configure makes the record, and applies the options.
func (l *launch) configure(ctx context.Context, opts []RunOption) error {
	e := l.exe
	callers, err := e.client.enter(ctx)
	if err != nil {
		return err
	}
	defaults := e.defaults.Load()
	if defaults == nil {
		return errClosed("executable")
	}
	l.record = execution.NewRecord(ctx)
	l.record.Lineage, l.settings.turn = e.client.queue.Lineage(callers), &l.ticket
	l.record.DeferErrors = e.collectives && e.replicas*e.partitions > 1
	if err := execution.ApplyAll(*defaults, &l.record.Settings, &l.settings); err != nil {
		return err
	}
	if err := execution.ApplyAll(opts, &l.record.Settings, &l.settings); err != nil {
		return err
	}
	l.record.Ticket = l.settings.turn
	return l.checkHostCallbacks()
}

// fill checks the arguments, and writes what Execute takes.
func (l *launch) fill(args [][]*Buffer) (err error) {
	e, settings := l.exe, &l.settings
	if l.runSite, err = e.siteFor(args, settings.device); err != nil {
		return err
	}
	slices.Sort(settings.donated)
	if err := e.checkDonated(settings.donated); err != nil {
		return err
	}
	l.Reset(len(l.devices), len(e.params), len(e.results))
	if err := l.holdArguments(args); err != nil {
		return err
	}
	l.Args.Executable = abi.LoadedExecutable(l.holds[0].Handle())
	if len(e.devices) == 0 {
		l.Args.Device = l.devices[0].handle
	}
	if l.Options.LaunchID = l.record.LaunchID; l.record.LaunchID == 0 && e.client.isWholeJob() {
		l.Options.LaunchID = l.ids.next()
	}
	if l.Options.Context, err = l.contexts.get(e.client.plugin, l.slot, l.record.Values, &l.pinner); err != nil {
		return err
	}
	for _, list := range args {
		for _, i := range settings.donated {
			l.donated = append(l.donated, list[i])
		}
	}
	return nil
}

// closeDonated comes as late as it can, so that a run that never starts costs its caller nothing.
func (l *launch) closeDonated() {
	for _, b := range l.donated {
		_ = b.Close() // It is held, so nothing is freed yet.
	}
}

// run waits for its turn, executes, and returns the results of one device after another's.
func (l *launch) run() ([]*Buffer, error) {
	c := l.exe.client
	if err := l.awaitArguments(); err != nil {
		return nil, err
	}
	l.join()
	err := l.settings.turn.Wait(l.record.Context(), l.record.Lineage)
	if err == nil {
		err = l.execute()
	}
	l.settings.turn.Leave()
	if failure := l.record.Failure(); failure != nil {
		err = failure
	}
	if err != nil {
		for _, handle := range l.Outputs {
			if handle != 0 {
				_ = c.freeBuffer(uintptr(handle)) // The execution's error is the one to report.
			}
		}
		return nil, err
	}
	results := make([]*Buffer, 0, len(l.Outputs))
	for _, infos := range l.outputs {
		for i := range infos {
			results = append(results, newBuffer(l.Outputs[len(results)], &infos[i]))
		}
	}
	return results, nil
}

func (l *launch) execute() error {
	c := l.exe.client
	if len(l.devices) > 1 && l.exe.collectives && c.isWholeJob() {
		release, err := claimLaunchID(c.plugin, l.Options.LaunchID)
		if err != nil {
			return err
		}
		defer release()
	}
	l.closeDonated()
	l.withholdShared()
	l.slot.Publish(l.record)
	defer l.slot.Publish(nil)
	defer l.record.Alert().End()
	if len(l.settings.hostCallbacks) > 0 {
		return l.runWithHostCallbacks()
	}
	return l.Run(c.plugin.api)
}

func (l *launch) runSharded() ([][]*Buffer, error) {
	all, err := l.run()
	if err != nil {
		return nil, during("run", err)
	}
	results, width := make([][]*Buffer, len(l.outputs)), len(l.exe.results)
	for d := range results {
		results[d] = all[d*width : (d+1)*width : (d+1)*width]
	}
	return results, nil
}

// release lets go of the executable, the arguments and the user data.
func (l *launch) release() {
	p := l.exe.client.plugin
	l.pinner.Unpin()
	l.ticket.Leave()
	if l.record != nil {
		l.record.End()
	}
	l.settings = launchSettings{donated: l.settings.donated[:0]}
	for _, h := range l.holds {
		h.Release()
	}
	clear(l.holds)
	clear(l.unready)
	clear(l.donated)
	l.donated = l.donated[:0]
	l.exe, l.runSite, l.record, l.holds, l.unready = nil, nil, nil, l.holds[:0], l.unready[:0]
	p.launches.Put(l)
}

// XLA matches the replicas of a collective by their launch ID, across all clients of the process. Two
// launches that share one, as all would by default, read and write each other's memory.

const (
	firstAutomaticID = 1 << 30
	idBlock          = 256
)

var reservedIDs atomic.Uint32

// launchIDs hands out IDs from a block of its own, so that concurrent runs share no counter.
type launchIDs struct{ last, left uint32 }

func (ids *launchIDs) next() int32 {
	if ids.left == 0 {
		ids.last, ids.left = reservedIDs.Add(idBlock), idBlock
	}
	ids.left--
	return firstAutomaticID | int32((ids.last-ids.left)%firstAutomaticID)
}

// isWholeJob reports whether the client has no peers in other processes, whose launch IDs it must match.
func (c *Client) isWholeJob() bool { return len(c.devices) == len(c.allDevices) }

type launchKey struct {
	plugin *Plugin
	id     int32
}

var collectiveLaunches sync.Map // launchKey to struct{}

func claimLaunchID(p *Plugin, id int32) (release func(), err error) {
	key := launchKey{p, id}
	if _, taken := collectiveLaunches.LoadOrStore(key, struct{}{}); taken {
		return nil, Errorf(Aborted, "another client is running collectives with launch ID %d, and XLA would mix the two: choose another, or none", id)
	}
	return func() { collectiveLaunches.Delete(key) }, nil
}

const cachedContexts = 4

// contextCache keeps the execute contexts of one launch. Nothing can be taken off a context, but it holds only
// the number of the launch's slot in place of each Go value, so a run with the same types can use it again.
type contextCache struct {
	entries [cachedContexts]struct {
		handle abi.ExecuteContext
		items  []contextItem
	}
	oldest int
	wanted []contextItem
}

type contextItem struct {
	key  *execution.Key
	data uintptr
}

// get returns a context that carries the slot and the user data, whose pointers it pins.
func (c *contextCache) get(p *Plugin, slot execution.Slot, values []execution.Value, pinner *runtime.Pinner) (abi.ExecuteContext, error) {
	c.wanted = c.wanted[:0]
	for _, v := range values {
		item := contextItem{v.Key, uintptr(slot)}
		if v.Pointer != nil {
			pinner.Pin(v.Pointer)
			item.data = uintptr(v.Pointer)
		}
		c.wanted = append(c.wanted, item)
	}
	for i := range c.entries {
		if e := &c.entries[i]; e.handle != 0 && slices.Equal(e.items, c.wanted) {
			return e.handle, nil
		}
	}
	handle, err := newContext(p, slot, c.wanted)
	if err != nil {
		return 0, err
	}
	e := &c.entries[c.oldest]
	c.oldest = (c.oldest + 1) % cachedContexts
	err = destroyContext(p, e.handle)
	e.handle, e.items = handle, append(e.items[:0], c.wanted...)
	return handle, err
}

func (c *contextCache) free(p *Plugin) {
	for _, e := range c.entries {
		_ = destroyContext(p, e.handle) // This runs in a cleanup, with nobody to tell.
	}
}

// newContext returns zero if the plugin has no user data and none is wanted.
func newContext(p *Plugin, slot execution.Slot, items []contextItem) (abi.ExecuteContext, error) {
	recordType, err := p.registry.RecordType()
	if err != nil || recordType == 0 && len(items) == 0 {
		return 0, err
	}
	data := []abi.UserData{{TypeID: recordType, Data: uintptr(slot)}}
	for _, item := range items {
		id, err := p.registry.TypeID(item.key)
		if err != nil {
			return 0, err
		}
		data = append(data, abi.UserData{TypeID: id, Data: item.data})
	}
	var created abi.On[abi.ExecuteContext]
	if err := cshim.Call(p.api, abi.ExecuteContextCreate, &created); err != nil {
		return 0, fmt.Errorf("create the execute context: %w", err)
	}
	for _, d := range data {
		if err := cshim.Call(p.api, abi.UserDataAdd, &abi.UserDataAddArgs{Context: created.Object, UserData: d}); err != nil {
			return 0, errors.Join(fmt.Errorf("add user data: %w", err), destroyContext(p, created.Object))
		}
	}
	return created.Object, nil
}

func destroyContext(p *Plugin, handle abi.ExecuteContext) error {
	if handle == 0 {
		return nil
	}
	return cshim.Do(p.api, abi.ExecuteContextDestroy, handle)
}
