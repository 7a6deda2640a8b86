// Package release puts off the freeing of pinned memory and device code. The driver may wait for a whole device to do
// either, while that device waits in a collective for work that another thread has yet to launch.
//
// XLA does not tell when an execution ends. So these things are freed at the next initialize stage, where XLA makes
// its own calls of that kind, or as soon as no executable with a handler is left.
package release

import "sync"

var state struct {
	sync.Mutex
	sites   int
	pending []func()
}

// Later arranges for free to be called when that is safe.
func Later(free func()) {
	state.Lock()
	state.pending = append(state.pending, free)
	state.Unlock()
	AddSites(0)
}

// AddSites counts the call sites on devices that have been made, or with a negative number closed.
func AddSites(n int) {
	state.Lock()
	state.sites += n
	none := state.sites == 0
	state.Unlock()
	if none {
		Now()
	}
}

// Now frees what is pending. The initialize stage calls it.
func Now() {
	state.Lock()
	pending := state.pending
	state.pending = nil
	state.Unlock()
	for _, free := range pending {
		free()
	}
}
