package cshim

// #include "ffi.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/gpu/staging"
	"github.com/xlacall/xlacall/internal/handle"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
)

// MaxHandlers is the number of Go handlers that one process can register.
const MaxHandlers = C.XLACALL_HANDLERS

var trampolines struct {
	specs [MaxHandlers]atomic.Pointer[handler.Spec]

	mu      sync.Mutex
	numbers map[*handler.Spec]int
}

// BundleOf returns the C functions through which a host calls spec. A Go handler takes its trampolines
// permanently, the same ones each time, since XLA has no way to unregister.
func BundleOf(spec *handler.Spec, hostMemory bool) (abi.Bundle, error) {
	if spec.Native != nil {
		return *spec.Native, nil
	}
	trampolines.mu.Lock()
	defer trampolines.mu.Unlock()
	index, ok := trampolines.numbers[spec]
	if !ok {
		if index = len(trampolines.numbers); index == MaxHandlers {
			return abi.Bundle{}, status.Errorf(status.ResourceExhausted,
				"a process can register %d handlers, and none is ever removed; for short-lived functions use handlers/callback", MaxHandlers)
		}
		if trampolines.numbers == nil {
			trampolines.numbers = map[*handler.Spec]int{}
		}
		trampolines.numbers[spec] = index
		trampolines.specs[index].Store(spec)
	}
	if !hostMemory {
		index += MaxHandlers
	}
	function := uintptr(C.xlacall_trampoline(C.uint32_t(index), C.uint32_t(spec.Traits)))
	bundle := abi.Bundle{Instantiate: function, Execute: function}
	if spec.Prepare {
		bundle.Prepare = function
	}
	if spec.Initialize || !hostMemory { // Package staging has work of its own there.
		bundle.Initialize = function
	}
	return bundle, nil
}

type offloadKey struct {
	api  *C.xlacall_ffi_api
	spec *handler.Spec
}

// offloadable is the set of handlers that xlacall_go_register_offloaded has seen.
var offloadable sync.Map

// A GPU plugin compiles the calls that a program offloads to the host with a CPU compiler of its own, and aborts
// the process if its own registry has no handler for the platform "Host". JAX has no way to register one there.
// So that is done here, when the plugin first queries a handler for device memory.
//
//export xlacall_go_register_offloaded
func xlacall_go_register_offloaded(api *C.xlacall_ffi_api, index C.uint32_t) {
	spec := trampolines.specs[index%MaxHandlers].Load()
	if _, seen := offloadable.LoadOrStore(offloadKey{api, spec}, nil); seen {
		return
	}
	if bundle, err := BundleOf(spec, true); err == nil {
		// This fails only if the name is taken, and then offloaded calls have a handler.
		_ = (&Host{api: api}).Register(spec.Name, "Host", bundle, spec.Traits)
	}
}

// site is the Go half of the state that XLA keeps for a call site.
type site struct {
	handler.Site
	host *Host
}

// failedSite puts off the error of an offloaded call's instantiation, on which the compiler would abort.
type failedSite struct{ err error }

func (s failedSite) Serve(handler.Request) error         { return s.err }
func (s failedSite) Audit(_, _ []handler.Shape) []string { return nil }
func (s failedSite) Close() error                        { return nil }

var sites handle.Table[site]

// Sites counts the call sites that XLA has not destroyed, for leak checks.
func Sites() int { return sites.Len() }

//export xlacall_go_instantiate
func xlacall_go_instantiate(frame *C.xlacall_frame, index, record C.uint32_t, offloaded C.int, id *C.uint32_t) C.uintptr_t {
	spec, host := trampolines.specs[index%MaxHandlers].Load(), &Host{api: frame.api, hostMemory: index < MaxHandlers}
	instantiate := spec.Instantiate
	if !host.hostMemory {
		instantiate = func(r handler.Request) (handler.Site, error) { return staging.Instantiate(spec, r) }
	}
	s, err := instantiate(request(frame, host, record))
	if err != nil {
		if offloaded == 0 {
			return host.newError(err)
		}
		s = failedSite{err}
	}
	host.site, host.handler = uint32(sites.Add(&site{s, host})), uint32(index)
	*id = C.uint32_t(host.site)
	return 0
}

//export xlacall_go_serve
func xlacall_go_serve(frame *C.xlacall_frame, id, record C.uint32_t) C.uintptr_t {
	s := sites.Get(handle.ID(id))
	if err := s.Serve(request(frame, s.host, record)); err != nil {
		return s.host.newError(err)
	}
	return 0
}

//export xlacall_go_close_site
func xlacall_go_close_site(id C.uint32_t) {
	_ = sites.Remove(handle.ID(id)).Close() // A deleter has no way to fail; pjrt asks the site again.
}

func request(frame *C.xlacall_frame, host *Host, record C.uint32_t) handler.Request {
	return handler.Request{Frame: (*abi.CallFrame)(unsafe.Pointer(frame)), Host: host, Record: execution.Slot(record).Record()}
}
