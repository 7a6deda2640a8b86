// Package model loads a model that the Python package exported from JAX, and calls it by the names of its inputs and
// results. It needs no Python.
//
// A model is a folder. It has one or more entry points, a program for each entry point at each exported size, and the
// weights, which all of them share. Each of these calls also returns an error:
//
//	m, err := model.Load(ctx, client, "minilm")
//	results, err := m.Call(ctx, "embed", model.Inputs{"ids": ids, "mask": mask})
//	embedding, err := model.Result[float32](results, "embedding")
//
// Register the handlers that the model calls before you load it.
//
// # Sizes
//
// XLA compiles only fixed shapes, so an axis such as "batch" is exported at a few sizes, and [Model.Call] picks the
// smallest program that fits the inputs. If every input with that axis declared a fill value, Call pads the inputs
// and trims the results. Otherwise the inputs must have one of the exported sizes.
//
// # State
//
// A stateful entry point reads and replaces arrays that stay on the device between calls, such as the KV cache of a
// language model. Each [Session] has its own state.
// [Session.Fork] copies a session, and [Session.Save] writes one for [Model.RestoreSession].
//
// # Many requests
//
// A [Model] is safe for concurrent use. All models and plain runs of a client wait in one queue. Each call takes a
// device that is free, or waits for one until its context ends, so a run that is slow holds up no call while devices
// remain. [pjrt.CPUDeviceCount] sets how many devices the CPU appears as. More of them cost no more memory for weights.
//
// A handler that calls a model on the client that runs the handler gets an error.
//
// [MaxWaiting] bounds the queue, [Observe] feeds metrics, and [Model.Swap] and [Model.Drain] replace a model under load.
//
// # Batching
//
// If an entry point was exported with a batch axis, calls that arrive while it is busy are joined along that axis, share
// one run, and each get their own rows of the results. A call of an idle entry point starts at once. See [BatchWait] and
// [NoBatching].
//
// Each call keeps its context, user data and callbacks. A callback gets only its own call's rows, and a handler reaches
// the user data of a row through xlaffi's Call.EachRow. An error in either fails that call alone. If the run fails as a
// whole, each call runs again by itself, unless a callback or a handler with side effects has been given its rows: that
// call is an Aborted error.
//
// # Starting quickly
//
// Loading compiles every program. [Cache] keeps the executables on disk for the next start, and [Lazy] compiles each
// only when it is first needed.
//
// Programs and cached executables are trusted code, as in package pjrt.
package model
