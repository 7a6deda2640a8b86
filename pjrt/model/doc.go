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
//
// # Many requests
//
// A [Model] is safe for concurrent use. All models and plain runs of a client wait in one queue. Each call takes a
// device that is free, or waits for one until its context ends, so a run that is slow holds up no call while devices
// remain. [pjrt.CPUDeviceCount] sets how many devices the CPU appears as. More of them cost no more memory for weights.
//
// A handler that calls a model on the client that runs the handler gets an error.
//
// # Starting quickly
//
// Loading compiles every program. [Cache] keeps the executables on disk for the next start, and [Lazy] compiles each
// only when it is first needed.
//
// Programs and cached executables are trusted code, as in package pjrt.
package model
