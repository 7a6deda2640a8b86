// Package cpp has one handler twice, in C++ on XLA's own headers and in Go, and both read the same user
// data. "make test-cpp" builds it.
package cpp

// #cgo CXXFLAGS: -std=c++17
// #include <stdlib.h>
// #include "shift.h"
import "C"

import (
	"unsafe"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

var tenantType = xlaffi.NewType[unsafe.Pointer]("cpp.Tenant")

// newTenant returns a tenant in C memory, and the function that frees it.
func newTenant(offset float32) (tenant unsafe.Pointer, free func()) {
	tenant = C.malloc(C.sizeof_cpp_tenant)
	(*C.cpp_tenant)(tenant).offset = C.float(offset)
	return tenant, func() { C.free(tenant) }
}

func defineInCpp(client *pjrt.Client) (*xlaffi.Handler, error) {
	id, err := tenantType.ID(client)
	if err != nil {
		return nil, err
	}
	return xlaffi.DefineNative("shift_cpp", xlaffi.Native{Execute: C.cpp_shift_handler(C.int64_t(id))}), nil
}

type shiftParams struct {
	X      xlaffi.Arg[float32]
	Y      xlaffi.Result[float32] `xla:"like=X"`
	Factor float32                `xla:"factor"`
}

var shift = xlaffi.Define("shift", func(c xlaffi.Call, p shiftParams) error {
	tenant, err := tenantType.Require(c)
	if err != nil {
		return err
	}
	y := p.Y.Data()
	for i, x := range p.X.Data() {
		y[i] = x*p.Factor + *(*float32)(tenant)
	}
	return nil
}, xlaffi.WritesAll())
