package check

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
)

// Callee is what a call expression calls. At most one of Conversion, Native and Func is set.
type Callee struct {
	Conversion bool
	// Native names a built-in function, or one that is not translated from its source, such as "math.Sqrt".
	Native string
	Func   *types.Func
	// ForMath says that Func is package kernel's, and stands with float64 for a function of package math.
	ForMath bool
}

var (
	builtins   = []string{"len", "cap", "min", "max", "copy", "clear"}
	exactMath  = []string{"Sqrt", "FMA", "Abs", "Copysign", "Floor", "Ceil", "Trunc", "Round", "RoundToEven"}
	nativeMath = slices.Concat(exactMath, []string{
		"Float32bits", "Float32frombits", "Float64bits", "Float64frombits", "Inf", "NaN", "IsNaN", "IsInf", "Signbit", "Min", "Max",
	})
	nativeKernel = slices.Concat(exactMath, []string{"AtomicAdd", "AtomicMin", "AtomicMax", "is32", "rare"})
	nativeBits   = regexp.MustCompile(`^((OnesCount|LeadingZeros|TrailingZeros|Len|RotateLeft|Reverse|ReverseBytes)(8|16|32|64)?|(Add|Sub|Mul)(32|64)?)$`)
)

// CalleeOf resolves a call. The result is zero if the call is outside the subset.
func CalleeOf(p *source.Program, call *ast.CallExpr) Callee {
	if p.Info.Types[call.Fun].IsType() {
		return Callee{Conversion: true}
	}
	switch f := typeutil.Callee(p.Info, call).(type) {
	case *types.Builtin:
		if slices.Contains(builtins, f.Name()) {
			return Callee{Native: f.Name()}
		}
	case *types.Func:
		if f.Pkg() == nil {
			break
		}
		switch path, name := f.Pkg().Path(), f.Name(); {
		case path == "math" && slices.Contains(nativeMath, name), path == source.KernelPath && slices.Contains(nativeKernel, name),
			path == "math/bits" && nativeBits.MatchString(name):
			return Callee{Native: f.Pkg().Name() + "." + name}
		case path == "math":
			return Callee{Func: p.KernelFunc(name), ForMath: true}
		}
		if decl, ok := p.DeclOf(f); ok && !decl.File.Package.Standard() {
			return Callee{Func: f}
		}
	}
	return Callee{}
}
