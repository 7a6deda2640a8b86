package xlaffi

import (
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/handler"
)

// offerShortcut lets the host serve a site's later calls in C, if the handler has a way to. The call has succeeded, so
// its types, shapes and attributes are right, and the host need only see that the next call has the same.
func (call *invocation) offerShortcut() {
	b := &call.binding
	b.offers = false
	host, ok := call.host.(handler.ShortcutHost)
	if !ok || slices.ContainsFunc(b.starts, func(s start) bool { return s.operand != nil }) {
		return
	}
	shortcut := b.variant.compiled.PlanShortcut(b.params)
	if shortcut == nil {
		return
	}
	for i, arg := range shortcut.Args {
		shortcut.Args[i].Buffer = slices.IndexFunc(b.descriptors, func(d descriptor) bool { return d.view != nil && unsafe.Pointer(d.view) == arg.Field })
	}
	shortcut.Cleared = map[int]int{}
	for i := range b.descriptors {
		if d := &b.descriptors[i]; slices.Contains(b.starts, start{result: d}) {
			shortcut.Cleared[i] = d.size()
		}
	}
	host.Install(call.frame, shortcut)
}
