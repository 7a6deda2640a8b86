package entry

/*
#cgo CFLAGS: -Wall -Wextra -Wno-unused-parameter -fvisibility=hidden
#include <stdlib.h>
#include "xlacall.h"

void xlacall_set_functions(xlacall_library *library);
*/
import "C"

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/cshim"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/host/catalog"
	"github.com/xlacall/xlacall/internal/host/foreign"
)

// Catalog holds the handlers that the entry point lists.
var Catalog catalog.Catalog

// opened keeps what was handed out, which can never be freed, so that opening again takes no more memory.
var opened = struct {
	sync.Mutex
	libraries map[openKey]*C.xlacall_library
}{libraries: map[openKey]*C.xlacall_library{}}

// openKey tells listings apart: a catalog only grows.
type openKey struct {
	handlers int
	problem  string
}

//export xlacall_go_open
func xlacall_go_open(version C.uint32_t) *C.xlacall_library {
	specs, err := Catalog.List()
	if version != C.XLACALL_LIBRARY_VERSION {
		// The Python package recognizes the first clause.
		err = fmt.Errorf("the host asks for version %d of the library interface, and the library has version %d: they are of "+
			"different releases of xlacall; rebuild the library with the host's release, or install the Python package xlacall 0.%[2]d",
			version, C.XLACALL_LIBRARY_VERSION)
	}
	key := openKey{handlers: len(specs)}
	if err != nil {
		key.problem = err.Error()
	}
	opened.Lock()
	defer opened.Unlock()
	if library := opened.libraries[key]; library != nil {
		return library
	}
	library := &allocate[C.xlacall_library](1)[0]
	library.size = C.sizeof_xlacall_library
	if err == nil {
		err = describeLibrary(library, specs)
	}
	if err != nil {
		library.error = errorText(err)
	}
	opened.libraries[key] = library
	return library
}

//export xlacall_go_declare
func xlacall_go_declare(request *C.char) *C.char {
	return C.CString(string(Catalog.Declare([]byte(C.GoString(request)))))
}

//export xlacall_go_close_value
func xlacall_go_close_value(handle C.uint64_t) *C.char {
	if err := foreign.CloseValue(uint64(handle)); err != nil {
		return errorText(err)
	}
	return nil
}

//export xlacall_go_live_values
func xlacall_go_live_values() C.size_t { return C.size_t(foreign.LiveValues()) }

//export xlacall_go_interrupt
func xlacall_go_interrupt() { foreign.Interrupt() }

//export xlacall_go_resume
func xlacall_go_resume() { foreign.Resume() }

func errorText(err error) *C.char { return C.CString(strings.ReplaceAll(err.Error(), "\x00", `\0`)) }

func describeLibrary(library *C.xlacall_library, specs []*handler.Spec) error {
	handlers, pointers := allocate[C.xlacall_handler](len(specs)), allocate[*C.xlacall_handler](len(specs))
	for i, spec := range specs {
		if err := describeHandler(&handlers[i], spec); err != nil {
			return fmt.Errorf("export %s: %w", spec.Name, err)
		}
		pointers[i] = &handlers[i]
	}
	library.ffi_oldest_minor, library.ffi_newest_minor = cshim.OldestFFIMinor, cshim.NewestFFIMinor
	library.handler_count, library.handlers = C.size_t(len(specs)), unsafe.SliceData(pointers)
	C.xlacall_set_functions(library)
	return nil
}

func describeHandler(h *C.xlacall_handler, spec *handler.Spec) (err error) {
	h.name, h.traits = C.CString(spec.Name), C.uint32_t(spec.Traits)
	if spec.SideEffects {
		h.side_effects = 1
	}
	h.description = C.CString(string(catalog.Describe(spec)))
	// xlacall_stages is laid out as XLA's own bundle.
	*(*abi.Bundle)(unsafe.Pointer(&h.host)), err = cshim.BundleOf(spec, true)
	if err == nil {
		*(*abi.Bundle)(unsafe.Pointer(&h.device)), err = cshim.BundleOf(spec, false)
	}
	return err
}

// allocate returns zeroed C memory. C.malloc never returns nil.
func allocate[T any](n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	memory := C.malloc(C.size_t(size))
	clear(unsafe.Slice((*byte)(memory), size))
	return unsafe.Slice((*T)(memory), n)
}
