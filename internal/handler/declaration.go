package handler

import (
	"slices"

	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Shape converts to and from pjrt.Shape.
type Shape struct {
	Type dtype.Type
	Dims []int
}

// Array is an operand or result of a declared call.
type Array struct {
	Shape Shape
	// Layout lists the axes from minor to major.
	Layout []int
	// Alias is the operand whose memory a result takes over, or -1.
	Alias int
	// Core is the number of core axes, if the handler has a signature.
	Core int
	// Differentiable says that the array is floating-point or complex, and not tagged as having no derivative.
	Differentiable bool
	// Sum says that a result may lack batch axes, over which the handler then adds it up.
	Sum bool
}

// CoreDims returns the sizes of the core axes.
func (a Array) CoreDims() []int { return a.Shape.Dims[len(a.Shape.Dims)-a.Core:] }

// Declaration is what a call site must say for given operands and attributes.
type Declaration struct {
	Operands, Results []Array
	// Batch holds the broadcast batch axes. It is nil unless the handler has a signature.
	Batch []int
	// Overload is the index of the overload that serves the call.
	Overload int
	// WritesAll says that this overload has promised to write every element, so its results are not cleared.
	WritesAll bool
}

// Whole returns the shape of one of its arrays with every axis of the batch.
func (d Declaration) Whole(a Array) Shape {
	if d.Batch == nil {
		return a.Shape
	}
	return Shape{a.Shape.Type, slices.Concat(d.Batch, a.CoreDims())}
}

// TaggedLayout is the layout that a handler expects of one operand or result.
type TaggedLayout struct {
	Name         string
	Result       bool
	Index        int
	MinorToMajor []int
}
