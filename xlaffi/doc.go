// Package xlaffi turns Go functions into XLA custom calls.
//
// XLA compiles programs of array operations. A custom call is an operation that runs code of your own
// (https://openxla.org/xla/custom_call), a handler is that code, and a call site is one place in a program that
// calls it.
//
// # Defining a handler
//
// [Define] takes a name and a function whose second parameter is a struct. The struct's fields say what a
// call must have, and every call is checked against them:
//
//	type scaleParams struct {
//		X      xlaffi.Arg[float32]
//		Y      xlaffi.Result[float32] `xla:"like=X"`
//		Factor float32                `xla:"factor,default=1"`
//	}
//
// [Register] makes the handler callable from the programs of a [pjrt.Client]. Package export puts it in
// a library for JAX, and package xlaffitest runs it on Go slices with no plugin.
//
// # Operands and results
//
// Operands and results are matched with fields in order. [Arg] and [Result] have one element type,
// [PackedArg] and [PackedResult] one of fewer than 8 bits, and [AnyArg] and [AnyResult] any. A slice of
// the last two takes all that remain. [TokenArg] and [TokenResult] take tokens. [Overload] picks among
// functions by element type. A tag may add these, separated by commas:
//
//	rank=2           exactly that many dimensions; rank=2+ means at least
//	like=X           the dimensions of the operand field X, and its element type unless the field has one
//	alias=X          like X and in its memory: the result starts with X's contents
//	layout=colmajor  the last two axes are column-major; also rowmajor, or minor to major as in {1,2,0}
//	nograd           a floating-point operand that has no derivative
//	sum              a result that a call site may have added up over the batch: see [Signature]
//
// A result starts at zero, or as its operand if it is an alias. A handler that writes every element can save the
// clearing with the option [WritesAll].
//
// The call sites that this module writes obey the layout tag, and [pjrt.Client.Compile] refuses one that does not.
//
// # Batches
//
// A [Signature] such as "(n),(n)->()" says that the handler does the same work for each member of a batch. Result
// shapes, broadcasting, vmap and sharding follow from it, and [Arg.At] and [Result.At] give one member.
//
// # Attributes
//
// A field tagged with a name takes that attribute. It may be a bool, an integer, a float, a string, a
// slice of numbers, a named type over those, or a struct or [Attrs] for a nested dictionary. A number
// converts to the field's type if it is in range, but a float never becomes an integer.
//
//	xla:"eps"                 required
//	xla:"eps,optional"        the zero value if absent
//	xla:"axes,default=0,1"    that value if absent
//	xla:"-"                   not an attribute
//
// An untagged [Attrs] field takes all attributes. Without one, an unknown attribute is an error. Attributes
// are checked when the program is compiled. An embedded struct contributes its fields.
//
// # During a call
//
// [Call] gives the context, the device and [Call.ParallelFor]. [Scratch] gives working memory, a [Type]
// the execution's user data, and [DefineStateful] a state for each call site. A handler that waits should
// have the option [Async].
//
// An error that the function returns comes back from Run, where [errors.Is] finds it. A panic becomes an
// error with its stack.
//
// Under JAX, user data comes from a constructor: see [DefineConstructor].
//
// # Derivatives
//
// JAX differentiates a handler through rules, which are handlers too: [Backward] for reverse mode, [Forward] for
// forward mode, [Partials] for an element-wise function, and [Linear] or [Symmetric] for a linear one. A tangent is
// a small change of an array, and a cotangent is the gradient of the final loss by an array. Each has that
// array's shape. These hold for every rule:
//
//   - It is registered and exported along with its handler. Give it rules of its own for second derivatives.
//   - An operand has a derivative if it is floating-point or complex and has no nograd tag. JAX treats the other
//     operands as constants.
//   - It sees the values of the handler's attributes, defaults included, and needs fields only for those it uses.
//   - If the handler has a [Signature], the cotangent of a broadcast operand is a sum over the batch. A rule adds it up
//     itself if the result has the tag "sum", which is fastest. Otherwise it gives one for each member, and the host
//     adds them. A rule without a signature of its own gets operands that are already broadcast.
//   - If the handler takes batches, so must the rule, unless it fixes a rank, has side effects or declares its own
//     [Batching].
//
// A backward rule may have an int64 field with the tag xla:"xlacall.unwanted,default=0". The host sets bit i of it if
// it will ignore result i, which the rule then need not compute. [Handler.Backward] gives a Go program the rule.
//
// # Writing the call site
//
// Tags and options such as [ResultShapes], [SideEffects] and [Ordered] declare all that a call site must say.
// [Handler.CallSite] writes the StableHLO from them, and [Eager] calls a handler on buffers directly.
package xlaffi
