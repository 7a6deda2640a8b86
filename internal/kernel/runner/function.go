// Package runner runs the functions of a generated package: compiled or in Go, on the CPU's cores or on a GPU.
// Package xlaffi/kernel/generated turns a handler's params, or a launch's arguments, into a [Job] for it.
package runner

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/xlacall/xlacall/internal/cshim/kernelcall"
	"github.com/xlacall/xlacall/internal/kernel/device"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/status"
)

// Function is one Go function, with one choice of types.
type Function struct {
	manifest.Function
	// Code is the entry for this processor, and nil for a plain function.
	Code unsafe.Pointer

	// kernel is the function that this one is a derivative of.
	kernel       *Function
	sites        []manifest.Site
	deviceKernel func() (*device.Kernel, error)
	// pace has the bits of a float64: the cost of a member for each element, when it was last measured.
	pace atomic.Uint64
}

// Link ties a package's functions to its tables of entries. It reports whether the C compiler has kept Go's arithmetic.
func Link(m manifest.Package, tables unsafe.Pointer, cudaSource func() (string, error)) (functions []*Function, sound bool) {
	launches := device.Launches(cudaSource, m.Functions)
	for _, described := range m.Functions {
		f := &Function{Function: described, sites: m.Sites}
		f.deviceKernel = sync.OnceValues(func() (*device.Kernel, error) {
			text, err := cudaSource()
			if err != nil {
				return nil, fmt.Errorf("the program holds no %s; run xlacall gen: %w", manifest.CUDAFile, err)
			}
			return device.New(text, &f.Function, launches), nil
		})
		if functions = append(functions, f); f.Mode != "" {
			f.kernel = functions[f.Kernel]
		}
	}
	compiled := slices.DeleteFunc(slices.Clone(functions), func(f *Function) bool { return f.Plain })
	if len(compiled) == 0 {
		return functions, true
	}
	entries := kernelcall.Entries(tables, len(compiled)+1)
	for i, f := range compiled {
		f.Code = entries[i]
	}
	return functions, kernelcall.Call(entries[len(compiled)], nil, 0, 0, new(kernelcall.Thread))
}

// HostOnly reports whether the function has no code for a GPU.
func (f *Function) HostOnly() bool { return f.Staged || f.Plain }

// runsAgain reports whether Go takes over a member that stopped at a site. An index of a launch may have written
// anywhere by then.
func (f *Function) runsAgain(site int) bool { return !f.Launch && f.sites[site].Fault == manifest.InGo }

// failure names the member of the batch, or the index of the launch, that an error belongs to.
func (f *Function) failure(member int, cause error) error {
	unit := "member"
	if f.Launch {
		unit = "index"
	}
	return fmt.Errorf("kernel %s: %s %d: %w", f.Name, unit, member, cause)
}

// faultError words a failed check as Go's run time does. For a slice expression, limit is one more than the bound.
func (f *Function) faultError(member, site, index, limit int) error {
	s := f.sites[site]
	code, cause := status.OutOfRange, string(s.Fault)
	switch s.Fault {
	case manifest.Index:
		cause = fmt.Sprintf("index out of range [%d] with length %d", index, limit)
	case manifest.SliceEnd:
		cause = fmt.Sprintf("slice bounds out of range [:%d] with capacity %d", index, limit-1)
	case manifest.SliceOrder:
		cause = fmt.Sprintf("slice bounds out of range [%d:%d]", index, limit-1)
	case manifest.Divide:
		code, cause = status.InvalidArgument, "integer divide by zero"
	case manifest.Shift:
		code, cause = status.InvalidArgument, "negative shift amount"
	case manifest.Memory:
		code, cause = status.ResourceExhausted, fmt.Sprintf("no room for %d elements, since one call of a compiled function may allocate at most %d GiB", index, arenaSize>>30)
	case manifest.Depth:
		code, cause = status.ResourceExhausted, "the recursion is too deep for the thread's stack"
	case manifest.InGo:
		code, cause = status.Internal, "a compiled launch cannot go on from here; with the option plain, it reports what Go does"
	}
	return f.failure(member, status.Errorf(code, "%s:%d: %s: %s", s.File, s.Line, s.Code, cause))
}
