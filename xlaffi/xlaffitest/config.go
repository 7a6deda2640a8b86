package xlaffitest

import (
	"errors"

	"github.com/xlacall/xlacall/pjrt"
)

// Config is what a program and its host would decide. The zero value suits a handler that declares its
// results and needs no attributes.
type Config struct {
	// Attrs holds bools, numbers, strings, slices of numbers and maps like this one.
	Attrs map[string]any
	// Results may be nil if the handler declares them. For no results, make it empty.
	Results []pjrt.Shape
	// Aliases maps a result to the operand whose memory it shares. Nil means those that the handler's tags
	// declare, and an empty map none.
	Aliases map[int]int
	// Options apply to every call and to the instantiate stage, as those of [pjrt.Defaults] do. They carry
	// user data.
	Options []pjrt.RunOption

	// DeviceOrdinal and RunID are what the handler's Call reports. [pjrt.LaunchID] overrides RunID.
	DeviceOrdinal int
	RunID         int64
	// AllStages runs the prepare and initialize stages before each call, as a GPU does and the CPU does not.
	AllStages bool
	// Device, if not nil, holds the buffers in place of host memory. It implies AllStages.
	Device *Device

	// AllowUnwritten accepts elements that a handler with the option xlaffi.WritesAll leaves alone, as in a result
	// that is only its scratch memory. They hold junk.
	AllowUnwritten bool

	// GradientTolerance is the relative error that [CheckGradients] accepts. Zero picks it by the least
	// precise element type: about 5e-6 for f64, 4e-3 for f32, 0.08 for f16 and 0.16 for bf16.
	GradientTolerance float64
	// GradientSamples is the most numbers of one operand that [CheckGradients] tries. Zero means 256.
	GradientSamples int

	// FormTolerance is how far the two forms of a compiled kernel may differ where they need not give the same
	// bits, as a fraction of the result's largest magnitude. Zero picks it by the element type: about 1e-8 for
	// f64, 2e-4 for f32, 0.02 for f16 and 0.06 for bf16. Infinity accepts any values.
	FormTolerance float64
}

// The faults that the harness finds. [errors.Is] finds them in its errors, whose text says where they are.
var (
	// ErrUnwritten means that a handler with the option xlaffi.WritesAll left an element alone, or read it first.
	ErrUnwritten = errors.New("unwritten result")
	// ErrReadOnly means that the handler changed an operand, some dims or an array attribute.
	ErrReadOnly = errors.New("write to read-only data")
	// ErrStrayWrite means that the handler wrote outside a buffer, or to one whose call had ended.
	ErrStrayWrite = errors.New("stray write")
	// ErrDeclaration means that the handler runs, but would fail under JAX's vmap or when differentiated.
	ErrDeclaration = errors.New("mistake in the declaration")
	// ErrForms means that a compiled kernel and the Go function that it was generated from disagree.
	ErrForms = errors.New("compiled code differs from Go")
	// ErrGradient means that finite differences do not confirm a derivative rule.
	ErrGradient = errors.New("unconfirmed gradient")
)
