//go:build go1.28 || xlacall_safe

package execution

const (
	canStopGoexit = false
	// unwindingOffset is that of the stack's lower bound, which Go's ABI fixes. It is read, and then ignored.
	unwindingOffset = 0 //nolint:unused // The assembly uses it.
)
