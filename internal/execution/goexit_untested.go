//go:build go1.28

package execution

// On a Go that has not been tested, nothing is written to the runtime, and a Goexit goes on.
const (
	canStopGoexit = false
	// unwindingOffset is that of the stack's lower bound, which Go's ABI fixes. It is read, and then ignored.
	unwindingOffset = 0 //nolint:unused // The assembly uses it.
)
