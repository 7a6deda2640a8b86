package staging

import (
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/cuda"
	"github.com/xlacall/xlacall/internal/gpu/release"
)

// Pinned memory is slow to allocate, and freeing it can wait for the whole device. So blocks come in powers of
// two, all call sites share those of one size, and they are freed only after the last of those sites is closed.
var pools [64]pool

const smallestBlock = 4096

// pool holds the idle blocks of one size.
type pool struct {
	mu     sync.Mutex
	leases int
	idle   []*block
	// stocked has the contexts that have had a block for every call so far.
	stocked map[cuda.Context]bool
}

// block is pinned memory, or with no pool Go's memory. An idle one may still be the source of a call's results.
type block struct {
	pool    *pool
	memory  unsafe.Pointer
	context cuda.Context

	// If inFlight, the stream uses the memory until the event.
	inFlight bool
	stream   uintptr
	event    cuda.Event
}

// lease is one user's claim on the pools that it has taken from.
type lease struct {
	mu    sync.Mutex
	pools uint64 // a bit for each
}

// reserve adds a block of at least size bytes if the context has none, or has run short.
func (l *lease) reserve(context cuda.Context, size int) error {
	class := classOf(size)
	l.join(class)
	p := &pools[class]
	if p.setStocked(context, true) {
		return nil
	}
	event, err := context.NewEvent()
	if err == nil {
		var memory unsafe.Pointer
		if memory, err = context.AllocatePinned(1 << class); err == nil {
			(&block{pool: p, memory: memory, context: context, event: event}).makeIdle()
			return nil
		}
		_ = event.Destroy() // The first error matters more.
	}
	p.setStocked(context, false)
	return err
}

func classOf(size int) int { return bits.Len(uint(max(size, smallestBlock) - 1)) }

// setStocked returns the old value.
func (p *pool) setStocked(context cuda.Context, stocked bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stocked == nil {
		p.stocked = map[cuda.Context]bool{}
	}
	old := p.stocked[context]
	p.stocked[context] = stocked
	return old
}

// take returns a block of at least size bytes. A caller that will synchronize the stream before it touches the
// memory can have a block that this stream is still reading, so a chain of calls needs only one.
//
// If all blocks are taken, this call makes do with Go's memory, and the next initialize stage adds one.
func (l *lease) take(stream cuda.Stream, size int, willSynchronize bool) *block {
	class := classOf(size)
	l.join(class)
	p := &pools[class]
	if b := p.takeIdle(stream, willSynchronize); b != nil {
		return b
	}
	p.setStocked(stream.Context, false)
	memory := unsafe.Pointer(unsafe.SliceData(make([]byte, size+alignment)))
	return &block{memory: unsafe.Add(memory, -uintptr(memory)%alignment)}
}

func (l *lease) join(class int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pools&(1<<class) == 0 {
		l.pools |= 1 << class
		pools[class].addLeases(1)
	}
}

// end gives up the claim. Every block that was taken must have been released.
func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; l.pools != 0; l.pools &= l.pools - 1 {
		for _, b := range pools[bits.TrailingZeros64(l.pools)].addLeases(-1) {
			release.Later(b.free)
		}
	}
}

// addLeases returns the blocks that nobody has a claim on any more.
func (p *pool) addLeases(delta int) (unclaimed []*block) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leases += delta; p.leases == 0 {
		unclaimed, p.idle, p.stocked = p.idle, nil, nil
	}
	return unclaimed
}

func (p *pool) takeIdle(stream cuda.Stream, willSynchronize bool) *block {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, b := range slices.Backward(p.idle) {
		if b.context == stream.Context && (willSynchronize && b.stream == stream.Handle || b.landed()) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return b
		}
	}
	return nil
}

// landed reports whether the device has finished with the block.
func (b *block) landed() bool {
	if b.inFlight {
		done, _ := b.event.Done() // After an error the block stays out of use.
		b.inFlight = !done
	}
	return !b.inFlight
}

// release returns a block that no stream is using.
func (b *block) release() {
	b.inFlight = false
	b.makeIdle()
}

// releaseAfter returns a block that work queued on the stream may use. It waits for that work only if the
// memory is Go's.
func (b *block) releaseAfter(stream cuda.Stream) {
	switch {
	case b.pool == nil:
		_ = stream.Synchronize() // XLA meets the same error when it waits for the results.
		runtime.KeepAlive(b.memory)
	case stream.Record(b.event) == nil:
		b.inFlight, b.stream = true, stream.Handle
		b.makeIdle()
	case stream.Synchronize() == nil:
		b.release()
	}
	// Otherwise the context is broken, and nothing tells when the memory could be used again.
}

func (b *block) makeIdle() {
	if b.pool == nil {
		return
	}
	b.pool.mu.Lock()
	defer b.pool.mu.Unlock()
	b.pool.idle = append(b.pool.idle, b)
}

// free has no caller to report to. These calls fail only in a broken context, whose memory is lost anyway.
func (b *block) free() {
	if !b.inFlight || b.event.Synchronize() == nil {
		_ = b.context.FreePinned(b.memory)
	}
	_ = b.event.Destroy()
}
