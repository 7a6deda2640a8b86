package runner

import (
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

// arena is the memory from which one thread's compiled code allocates.
type arena struct {
	memory  []byte
	cleanup runtime.Cleanup
}

var spareArenas sync.Pool

func newArena() (*arena, error) {
	memory, err := syscall.Mmap(-1, 0, arenaSize+8, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	if err != nil {
		return nil, status.Errorf(status.ResourceExhausted, "reserve %d GiB of address space for what it allocates: %w", arenaSize>>30, err)
	}
	a := &arena{memory: memory}
	a.cleanup = runtime.AddCleanup(a, unmap, memory)
	return a, nil
}

func unmap(memory []byte) { _ = syscall.Munmap(memory) } // It fails only for memory that is not mapped.

func (a *arena) bounds() (top, end uintptr) {
	top = uintptr(unsafe.Pointer(unsafe.SliceData(a.memory)))
	return top, top + arenaSize
}

// highest returns the end of all that was ever allocated, which compiled code keeps after the arena's own end.
func (a *arena) highest() uintptr { return *(*uintptr)(unsafe.Pointer(&a.memory[arenaSize])) }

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
		if top, _ := a.bounds(); a.highest() <= top+keptSize {
			spareArenas.Put(a)
		} else {
			a.cleanup.Stop()
			unmap(a.memory)
		}
		s.idle[i] = nil
	}
	s.idle = s.idle[:0]
}
