// Package generated runs compiled kernels. Only the files that "xlacall gen" writes call it, and it changes with
// that command. The author of a kernel needs package kernel instead.
package generated
