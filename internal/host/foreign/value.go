package foreign

import (
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/status"
)

// Keeper takes over the value that a constructor has built, and returns its handle.
type Keeper func(execution.Value) (handle uint64)

// KeeperKey is the user data in which a constructor finds its [Keeper]. A host that could never release the
// value gives none.
var KeeperKey = &execution.Key{Name: "xlacall.Keeper"}

var keeper = execution.Value{Key: KeeperKey, Go: Keeper(keep)}

// kept is a value with a count of its users: each running call, and the host until it closes the handle.
type kept struct {
	execution.Value
	users atomic.Int64
}

var (
	// firstHandle is random, so that a handle from another library or process matches none of this one's.
	firstHandle = rand.Uint64()>>2 + 1

	tableMu    sync.RWMutex
	table      = map[uint64]*kept{}
	nextHandle = firstHandle

	liveValues atomic.Int64
)

func keep(v execution.Value) uint64 {
	k := &kept{Value: v}
	k.users.Store(1)
	liveValues.Add(1)
	tableMu.Lock()
	defer tableMu.Unlock()
	handle := nextHandle
	table[handle] = k
	nextHandle++
	return handle
}

func acquire(handle uint64) (*kept, error) {
	tableMu.RLock()
	defer tableMu.RUnlock()
	switch k := table[handle]; {
	case k != nil:
		k.users.Add(1)
		return k, nil
	case handle >= firstHandle && handle < nextHandle:
		return nil, status.Errorf(status.FailedPrecondition, "its user data is closed")
	}
	return nil, status.Errorf(status.NotFound, "its user data was built by another library or process, or before the library was reloaded")
}

func (k *kept) release() error {
	if k.users.Add(-1) > 0 {
		return nil
	}
	defer liveValues.Add(-1)
	closer, ok := k.Go.(io.Closer)
	if !ok {
		return nil
	}
	if err := execution.Guard(closer.Close); err != nil {
		return fmt.Errorf("close user data %q: %w", k.Key.Name, err)
	}
	return nil
}

// CloseValue makes a handle invalid. The value is released now, or when the last call that has it ends; only in
// the first case can its error be returned. Closing again does nothing.
func CloseValue(handle uint64) error {
	tableMu.Lock()
	k := table[handle]
	delete(table, handle)
	tableMu.Unlock()
	if k == nil {
		return nil
	}
	return k.release()
}

// LiveValues counts the values that are not released, for leak checks.
func LiveValues() int { return int(liveValues.Load()) }
