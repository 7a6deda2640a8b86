// Package callback lets a program call Go closures.
//
// A handler is registered permanently. A callback is bound to one execution or executable and then released,
// so a service can make one for each request.
//
// # Calling one
//
// After [Register], a program chooses a callback by a "name" or an "index" attribute, and may pass any
// operands, results and further attributes:
//
//	stablehlo.custom_call @xlacall_callback(%loss)
//	  {api_version = 4 : i32, has_side_effect = true, backend_config = {name = "report"}}
//	  : (tensor<f32>) -> ()
//
// The target xlacall_callback runs the callback on XLA's thread, which is quickest. For a callback that waits,
// xlacall_callback_async runs it on a goroutine and leaves XLA's thread free.
//
// The package also serves the targets that JAX emits for its own callbacks, with cpu or gpu in place of *:
//
//	xla_ffi_python_*_callback              pure_callback, io_callback, debug.print and debug.callback
//	xla_ffi_partitioned_python_*_callback  the last two with partitioned=True
//	xla_buffer_python_*_callback           buffer_callback
//
// # On CUDA
//
// A callback gets copies of its buffers in host memory, as any handler does. Only a call of
// xla_buffer_python_gpu_callback, or of its twin that ends in _cmd_buffer, passes them in device memory: the
// callback hands [xlaffi.AnyBuffer.Pointer] to work that it launches on [xlaffi.Call.Stream].
//
// # Binding one
//
// [Named], [Indexed] and [Fallback] return options for [pjrt.Executable.Run]. In [pjrt.Defaults] they
// hold for every run of an executable. Bindings add up, and the last for a name or index wins, so a run's
// own overrides the executable's.
//
// [Log] is a ready-made callback that logs its operands. [Stream] hands them to a reader that may be slow.
package callback
