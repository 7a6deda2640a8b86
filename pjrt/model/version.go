package model

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/cshim/heap"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/model/manifest"
	"github.com/xlacall/xlacall/pjrt"
)

// version is what one Load made. A call or a session keeps the version that it started on, whatever its Model serves later.
type version struct {
	client   *pjrt.Client
	config   *config
	manifest *manifest.Manifest
	entries  map[string]*entry
	devices  []*device
	// queue is the client's scheduler.
	queue *execution.Queue
	// firstState has the first values that the state file gives. Any other part starts as its fill value.
	firstState map[string]*pjrt.HostArray
	identity   identity

	// life ends at close. Compilations run in it, so that they outlast the call that asked for them.
	life context.Context
	end  context.CancelFunc
	// compilers has a value for each compilation under way.
	compilers chan struct{}

	// users counts the calls under way and the open sessions, and has the bit draining.
	users atomic.Int64
	// waiting counts the calls in the queue.
	waiting atomic.Int64

	mu    sync.Mutex
	owned []io.Closer
	// closed is closed once all is freed, and closeErr is set.
	closed   chan struct{}
	closeErr error
}

const draining = 1 << 62

// admit adds a user, unless the version takes no new ones. Unless it fails, release must follow.
func (v *version) admit() error {
	for {
		if err := v.checkOpen(); err != nil {
			return err
		}
		users := v.users.Load()
		if users&draining != 0 {
			return errDraining
		}
		if v.users.CompareAndSwap(users, users+1) {
			return nil
		}
	}
}

// retain adds a user on behalf of one that has been admitted.
func (v *version) retain() { v.users.Add(1) }

func (v *version) release() {
	if v.users.Add(-1) == draining {
		go v.close() //nolint:errcheck // Drain reports the error. The last request does not wait for the freeing.
	}
}

func (v *version) drain() {
	v.retain()
	v.users.Or(draining)
	v.release()
}

// own has close close c. If that is past, it closes c now and fails.
func (v *version) own(c io.Closer) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.life.Err() != nil {
		return errors.Join(errClosed, c.Close())
	}
	v.owned = append(v.owned, c)
	return nil
}

func (v *version) close() error {
	v.mu.Lock()
	first, owned := v.life.Err() == nil, v.owned
	v.end()
	v.owned = nil
	v.mu.Unlock()
	if !first {
		return nil
	}
	defer close(v.closed)
	v.closeErr = closeAll(owned)
	heap.Trim()
	return v.closeErr
}

func closeAll[C io.Closer](closers []C) (err error) {
	for _, c := range closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (v *version) checkOpen() error {
	switch {
	case v == nil:
		return errNilModel
	case v.life.Err() != nil:
		return errClosed
	}
	return nil
}
