package runner

import (
	"bytes"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"github.com/xlacall/xlacall/internal/status"
)

const (
	// arenaSize is what one member may allocate. It is only address space until it is used.
	arenaSize = 1 << 30
	// An arena of which more than this was used goes back to the system when the call ends.
	keptSize = 16 << 20
)

// mark lies at keptSize. Compiled code zeroes what it takes, so the mark is gone if the arena was used that far.
// It is longer than any gap that alignment leaves.
var mark = bytes.Repeat([]byte{0xa5}, 256)

// arena is the memory from which one thread's compiled code allocates.
type arena struct {
	memory  []byte
	cleanup runtime.Cleanup
}

var spareArenas sync.Pool

func newArena() (*arena, error) {
	memory, err := syscall.Mmap(-1, 0, arenaSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		return nil, status.Errorf(status.ResourceExhausted, "reserve %d GiB of address space for what it allocates: %w", arenaSize>>30, err)
	}
	copy(memory[keptSize:], mark)
	a := &arena{memory: memory}
	a.cleanup = runtime.AddCleanup(a, unmap, memory)
	return a, nil
}

func unmap(memory []byte) { _ = syscall.Munmap(memory) } // It fails only for memory that is not mapped.

func (a *arena) bounds() (top, end uintptr) {
	top = uintptr(unsafe.Pointer(unsafe.SliceData(a.memory)))
	return top, top + arenaSize
}

// arenas are those of one job that no worker has at the moment. They stay with the job, so that a large one is
// not mapped anew for each range.
type arenas struct {
	mu   sync.Mutex
	idle []*arena
}

func (s *arenas) take() (*arena, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		a := s.idle[last]
		s.idle = s.idle[:last]
		return a, nil
	}
	if a, ok := spareArenas.Get().(*arena); ok {
		return a, nil
	}
	return newArena()
}

func (s *arenas) put(a *arena) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle = append(s.idle, a)
}

func (s *arenas) release() {
	for i, a := range s.idle {
		if bytes.HasPrefix(a.memory[keptSize:], mark) {
			spareArenas.Put(a)
		} else {
			a.cleanup.Stop()
			unmap(a.memory)
		}
		s.idle[i] = nil
	}
	s.idle = s.idle[:0]
}
