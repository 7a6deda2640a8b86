package handler

import "github.com/xlacall/xlacall/pjrt/dtype"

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

// TaggedLayout is the layout that a handler expects of one operand or result.
type TaggedLayout struct {
	Name         string
	Result       bool
	Index        int
	MinorToMajor []int
}
