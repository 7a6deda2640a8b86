package pjrt

import (
	"bytes"
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/execution"
)

// Coordinate gives a client the store through which it meets the other processes of its job. Which process
// it is, and of how many, are options of the plugin's: "node_id" and "num_nodes" for CUDA. NewClient then
// waits for the others. If it fails, errors.Is finds the store's own error. The context of Get ends at the
// plugin's timeout, or when the client is destroyed. The CPU plugin does not support it.
func Coordinate(store KeyValueStore) ClientOption {
	return ClientOption{func(config *clientConfig) error {
		if store == nil {
			return Errorf(InvalidArgument, "the key-value store is nil")
		}
		config.store = store
		return nil
	}}
}

// coordination stands between a plugin and a user's store. It is nil for a client that has none.
type coordination struct {
	store KeyValueStore
	// waits ends before the client is destroyed, since that joins the threads that may be in Get.
	waits    context.Context
	endWaits context.CancelFunc
	withdraw func()

	used    atomic.Bool
	failure atomic.Pointer[error]
}

func newCoordination(store KeyValueStore, args *abi.ClientCreateArgs) *coordination {
	if store == nil {
		return nil
	}
	c := &coordination{store: store}
	c.waits, c.endWaits = context.WithCancel(context.Background())
	c.withdraw = cshim.OfferKeyValues(args, c)
	return c
}

// failed ends the coordination of a client that could not be created, and adds the store's own error, of
// which the plugin kept only the text.
func (c *coordination) failed(err error) error {
	if c == nil {
		return err
	}
	c.endWaits()
	c.withdraw()
	if failure := c.failure.Load(); failure != nil {
		return &storeError{err, *failure}
	}
	return err
}

// storeError reads as the plugin's error, and also unwraps to the store's.
type storeError struct {
	error
	cause error
}

func (e *storeError) Unwrap() []error { return []error{e.error, e.cause} }

// checkUsed refuses a client that would run alone while its user believes that it is part of a job.
func (c *coordination) checkUsed(platform string) error {
	if c != nil && platform == cpuPlatform && !c.used.Load() {
		return Errorf(Unimplemented, "the plugin ignores the key-value store, so it cannot span processes")
	}
	return nil
}

// around returns destroy, extended to end the coordination.
func (c *coordination) around(destroy func(uintptr) error) func(uintptr) error {
	if c == nil {
		return destroy
	}
	return func(client uintptr) error {
		c.endWaits()
		defer c.withdraw()
		return destroy(client)
	}
}

func (c *coordination) call(operation, key string, fn func() error) error {
	c.used.Store(true)
	err := execution.Guard(fn)
	if err != nil {
		err = fmt.Errorf("key-value store: %s %q: %w", operation, key, err)
		c.failure.Store(&err)
	}
	return err
}

func (c *coordination) Get(key string, timeout time.Duration) (value []byte, err error) {
	ctx := c.waits
	if timeout >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err = c.call("get", key, func() (err error) {
		value, err = c.store.Get(ctx, key)
		return err
	})
	return value, err
}

func (c *coordination) TryGet(key string) (value []byte, err error) {
	found := false
	err = c.call("look for", key, func() (err error) {
		value, found, err = c.store.TryGet(context.Background(), key)
		return err
	})
	if err == nil && !found {
		err = Errorf(NotFound, "key-value store: %q is not set", key)
	}
	return value, err
}

func (c *coordination) Put(key string, value []byte) error {
	return c.call("put", key, func() error { return c.store.Put(context.Background(), key, value) })
}

// KeyValueStore is how the processes of one job find each other: each gives its client a store that
// reaches the same keys, such as a few lines over etcd or Redis. Two jobs must not share keys.
//
// The plugin calls it from several threads at once. An error, with the code that [CodeOf] finds in it, goes
// to the plugin, and so does a panic. Neither side changes a value after passing it.
//
// This interface will never gain a method. Whatever PJRT adds will be an optional interface beside it.
type KeyValueStore interface {
	// Put sets a key.
	Put(ctx context.Context, key string, value []byte) error
	// Get waits until some process has set the key, or ctx ends.
	Get(ctx context.Context, key string) ([]byte, error)
	// TryGet does not wait. A key that is not set is no error.
	TryGet(ctx context.Context, key string) (value []byte, found bool, err error)
}

// InMemoryStore is a [KeyValueStore] for clients in one process, or for a server to hold its keys in. The
// zero value is empty and ready for use.
type InMemoryStore struct {
	mu      sync.Mutex
	values  map[string][]byte
	changed chan struct{} // closed at the next Put; nil if nobody waits
}

// Put sets a key, in place of any earlier value.
func (s *InMemoryStore) Put(ctx context.Context, key string, value []byte) error {
	if err := s.check(ctx); err != nil {
		return during("put key", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.values == nil {
		s.values = map[string][]byte{}
	}
	s.values[key] = bytes.Clone(value)
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	return nil
}

// Get waits until the key is set, or ctx ends.
func (s *InMemoryStore) Get(ctx context.Context, key string) ([]byte, error) {
	if err := s.check(ctx); err != nil {
		return nil, during("get key", err)
	}
	for {
		value, changed := s.lookUp(key)
		if changed == nil {
			return value, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, during("get key", ctx.Err())
		}
	}
}

// TryGet returns the key's value, if it is set.
func (s *InMemoryStore) TryGet(ctx context.Context, key string) (value []byte, found bool, err error) {
	if err := s.check(ctx); err != nil {
		return nil, false, during("get key", err)
	}
	value, changed := s.lookUp(key)
	return value, changed == nil, nil
}

func (s *InMemoryStore) check(ctx context.Context) error {
	if s == nil {
		return Errorf(InvalidArgument, "the store is nil")
	}
	if ctx == nil {
		return errNilContext
	}
	return nil
}

// lookUp returns the value, or else a channel to wait on before looking again.
func (s *InMemoryStore) lookUp(key string) ([]byte, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if value, found := s.values[key]; found {
		return bytes.Clone(value), nil
	}
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return nil, s.changed
}
