// Package export puts handlers into a shared library, for JAX or any other XLA host.
//
// # Building a library
//
// Call [Handlers] in an init function of a main package, and build it with
//
//	go build -buildmode=c-shared -o kernels.so .
//
// The library needs no plugin: it uses the XLA of whichever host loads it. One build serves every version
// of XLA's FFI from 0.1 to 0.6, that is jaxlib 0.6.2 to 0.12.2. The Python package must be of the same release.
//
// # Loading it
//
// The Python package xlacall registers the handlers and returns them as JAX functions:
//
//	lib = xlacall.load("kernels.so")
//	y = lib.scale(x, factor=3.0)
//
// Result shapes, layouts, aliases, side effects, batching, derivatives and docstrings come from each handler's tags
// and options. Another host calls the C function xlacall_open, which docs/cpp.md describes.
//
// # What differs from package pjrt
//
// A handler's context has no deadline and no values, and Ctrl-C cancels it. Its user data is built by a constructor
// from [xlaffi.DefineConstructor], and passed as an argument of the call. An error reaches the host as a code and a
// message, and one from closing a state is dropped. The Go runtime does not survive fork, so a forked child is
// refused. It cannot be unloaded either, so a library that is loaded again stays in memory beside the new one.
package export
