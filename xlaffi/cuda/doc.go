// Package cuda launches CUDA kernels from a handler, on the stream of its call. A kernel is CUDA C, PTX or a
// cubin. Your code needs no cgo, and your build no CUDA toolkit. To write the kernel itself in Go, see
// package kernel.
//
// # A handler that launches a kernel
//
// Make a [Module] once, typically as a package variable. Give the handler the option [xlaffi.DeviceMemory], so
// that its buffers stay on the GPU, and pass them to [Module.Launch]. The launch only enqueues the kernel: XLA
// runs it after the work that computes its operands, and before the work that reads its results.
//
// # Libraries
//
// NVIDIA's driver is opened when a handler first runs on a GPU. CUDA C also needs NVRTC, NVIDIA's run-time compiler, which
// "xlacall install cuda" and JAX's CUDA packages both bring. It is looked for beside the CUDA plugin, in xlacall's
// cache, in the active Python environment, and by the dynamic loader. The environment variable XLACALL_NVRTC
// names the file to use in place of that search.
//
// # Trust
//
// A kernel is trusted code, as C is. One that touches memory outside its buffers may overwrite other arrays, or
// make every later use of that GPU by the process fail.
//
// NVIDIA describes the language at https://docs.nvidia.com/cuda/cuda-c-programming-guide/ and the compiler's
// options at https://docs.nvidia.com/cuda/nvrtc/.
package cuda
