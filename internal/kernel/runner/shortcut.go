package runner

import (
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/handler"
)

// MayStayInC reports whether the entry can run with no help from Go. One that polls may take any time.
func (f *Function) MayStayInC() bool {
	return !f.Plain && !f.Launch && !f.Polls && !f.Recurses && f.Mode == ""
}

// Shortcut returns the job as one call of the entry, or nil if it needs more: other cores, copies of its arguments,
// or a package variable that points to memory which must be pinned anew for each call.
func (j *Job) Shortcut() *handler.Shortcut {
	if j.N == 0 || slices.ContainsFunc(j.fn.Variables, func(i int) bool { return len(j.variables[i].layout.parts) > 0 }) {
		return nil
	}
	j.longest = minLoopLength
	for i := range j.Args {
		if a := &j.Args[i]; a.OnDevice {
			return nil
		} else if a.Size > 0 {
			j.longest = max(j.longest, a.Len)
		}
	}
	groups := (j.N-1)/j.lanes() + 1
	if groups > 1 && (j.fn.measured() || j.grain(groups) < groups) {
		return nil
	}
	w := worker{Job: j, Args: j.Args, acrossRuns: true}
	shortcut := &handler.Shortcut{Entry: j.fn.Code, Members: j.N, Args: make([]handler.ShortcutArg, len(j.Args))}
	for i := range j.Args {
		a, arg := &j.Args[i], &shortcut.Args[i]
		switch arg.Len = a.Len; {
		case a.Strides == nil:
			if a.Size > 0 {
				arg.Constant = unsafe.Slice((*byte)(a.Data), a.Len*a.Size)
			}
		case a.half() || !a.even(j.Batch) || w.gathers(i) || j.aliasOf(a) != nil, a.Written && j.N > 1 && a.step() != a.Len:
			return nil
		case j.fn.Params[i].Packed:
			arg.Step = a.Len
		default:
			arg.Step = a.step()
		}
	}
	for _, i := range j.fn.Variables {
		shortcut.Variables = append(shortcut.Variables, make([]unsafe.Pointer, max(i+1-len(shortcut.Variables), 0))...)
		shortcut.Variables[i] = j.variables[i].address
	}
	return shortcut
}
