package lifetime_test

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/lifetime"
	"github.com/xlacall/xlacall/tests/testenv"
)

// heap stands for C memory, and fails the test on a double free or a wrong order.
type heap struct {
	t         *testing.T
	last      atomic.Uintptr
	live      sync.Map
	count     atomic.Int64
	ownerGone atomic.Bool
}

func (h *heap) newOwner(self *lifetime.Ref) *lifetime.Owner {
	return lifetime.NewOwner(self, 0, func(uintptr) error {
		assert.Zero(h.t, h.count.Load(), "the owner goes last")
		assert.False(h.t, h.ownerGone.Swap(true), "the owner goes once")
		return nil
	})
}

func (h *heap) adopt(owner *lifetime.Owner) *lifetime.Ref {
	ref, handle := new(lifetime.Ref), h.last.Add(1)
	h.live.Store(handle, true)
	h.count.Add(1)
	owner.Adopt(ref, handle, func(handle uintptr) error {
		_, ok := h.live.LoadAndDelete(handle)
		assert.True(h.t, ok, "freed twice")
		h.count.Add(-1)
		return nil
	})
	return ref
}

func TestAHoldDelaysTheFreeingOfAnObjectAndItsOwner(t *testing.T) {
	h, self := &heap{t: t}, new(lifetime.Ref)
	owner := h.newOwner(self)
	held, idle := h.adopt(owner), h.adopt(owner)
	hold, ok := held.Acquire()
	require.True(t, ok)
	assert.Equal(t, 3, owner.Objects())

	require.NoError(t, owner.Close())
	assert.True(t, self.Closed() && held.Closed() && idle.Closed())
	assert.EqualValues(t, 1, h.count.Load())
	assert.True(t, h.adopt(owner).Closed(), "a late object is closed at once")
	assert.False(t, h.ownerGone.Load())

	hold.Release()
	assert.True(t, h.ownerGone.Load())
}

func TestCloseReturnsTheErrorOfFreeingOnce(t *testing.T) {
	errFree := errors.New("free")
	var self, ref lifetime.Ref
	owner := lifetime.NewOwner(&self, 0, func(uintptr) error { return errFree })
	owner.Adopt(&ref, 1, func(uintptr) error { return errFree })
	assert.ErrorIs(t, ref.Close(), errFree)
	assert.NoError(t, ref.Close())
	assert.ErrorIs(t, owner.Close(), errFree)
	assert.NoError(t, owner.Close())
}

func TestForgottenObjectsAreFreedBeforeTheirOwner(t *testing.T) {
	h := &heap{t: t}
	func() {
		self := new(lifetime.Ref)
		owner := h.newOwner(self)
		for range 10 {
			h.adopt(owner)
			require.NoError(t, h.adopt(owner).Close())
		}
		runtime.KeepAlive(self)
	}()
	require.Eventually(t, func() bool {
		runtime.GC()
		return h.ownerGone.Load()
	}, testenv.Patience(t), time.Millisecond)
}

func TestClosesInAnyOrderFromAnyGoroutine(t *testing.T) {
	for seed := range uint64(50) {
		h, self := &heap{t: t}, new(lifetime.Ref)
		owner := h.newOwner(self)
		var slots [4]atomic.Pointer[lifetime.Ref]
		for i := range slots {
			slots[i].Store(h.adopt(owner))
		}
		var wg sync.WaitGroup
		for worker := range uint64(4) {
			wg.Go(func() {
				random := rand.New(rand.NewPCG(seed, worker))
				for range 500 {
					slot := &slots[random.IntN(len(slots))]
					switch choice := random.IntN(1000); {
					case choice == 0:
						assert.NoError(t, owner.Close())
					case choice < 300:
						assert.NoError(t, slot.Load().Close())
					case choice < 600:
						if hold, ok := self.Acquire(); ok {
							slot.Store(h.adopt(owner))
							hold.Release()
						}
					default:
						if hold, ok := slot.Load().Acquire(); ok {
							runtime.Gosched()
							_, alive := h.live.Load(hold.Handle())
							assert.True(t, alive && !h.ownerGone.Load(), "freed while held")
							hold.Release()
						}
					}
				}
			})
		}
		wg.Wait()
		require.NoError(t, owner.Close())
		require.Eventually(t, h.ownerGone.Load, testenv.Patience(t), time.Millisecond, "a cleanup may have been under way")
	}
}
