package xlaffi

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/host/foreign"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/internal/status"
)

// Handler is a named custom-call target. It never changes, and is typically a package variable.
type Handler struct {
	specBox
	variants []*variant
	// backward is the Backward rule as a program calls it, and primal is the handler that such a one is the rule of.
	backward *Handler
	primal   *handler.Spec
}

type specBox = seal.Box[handler.Spec]

// variant is one function of a Handler. Only an overloaded Handler has several.
type variant struct {
	*plan
	options

	// These know the type of the params struct, so that a call needs no reflection.
	copyParams func(params unsafe.Pointer) unsafe.Pointer
	invoke     func(Call) error

	compiled handler.Compiled

	// Nil unless the handler is stateful.
	stateAttrs *dictPlan
	newState   func(attrs unsafe.Pointer) (state unsafe.Pointer, value any, err error)
}

// Define makes fn callable from XLA programs under the given name. XLA's term for an operation that runs code
// of your own is a custom call, and for its name the target: see https://openxla.org/xla/custom_call.
//
// The fields of the struct P are the call's operands, results and attributes, as the package's documentation
// describes:
//
//	type doubleParams struct {
//		X xlaffi.Arg[float32]
//		Y xlaffi.Result[float32] `xla:"like=X"`
//	}
//
//	var double = xlaffi.Define("double", func(_ xlaffi.Call, p doubleParams) error {
//		y := p.Y.Data()
//		for i, x := range p.X.Data() {
//			y[i] = 2 * x
//		}
//		return nil
//	})
//
// Define itself never fails: [Register] and [Handler.Err] report a mistake in P or in the options. XLA may call
// fn on several threads at once.
func Define[P any](name string, fn func(Call, P) error, opts ...Option) *Handler {
	if fn == nil {
		return failed(name, errors.New("the function is nil"))
	}
	invoke := func(c Call) error { return fn(c, *(*P)(c.invocation.binding.params)) }
	return define[P](name, &variant{invoke: invoke}, opts)
}

// DefineStateful is [Define] with a state, which init builds before the first call from the attributes that the
// struct A names. It is built once for each call site and shape: every place in a program that calls the handler
// has its own, and so does every compilation of that program. For one value that they all share, use a [Type].
//
// Concurrent calls share the state. If it is an [io.Closer], it is closed with the executable.
func DefineStateful[A, S, P any](name string, init func(A) (S, error), fn func(Call, S, P) error, opts ...Option) *Handler {
	if init == nil || fn == nil {
		return failed(name, errors.New("a function is nil"))
	}
	stateAttrs, err := planDict(reflect.TypeFor[A]())
	if err != nil {
		return failed(name, fmt.Errorf("the state's attributes: %w", err))
	}
	return define[P](name, &variant{
		invoke: func(c Call) error {
			return fn(c, *(*S)(c.invocation.state), *(*P)(c.invocation.binding.params))
		},
		stateAttrs: stateAttrs,
		newState: func(attrs unsafe.Pointer) (unsafe.Pointer, any, error) {
			state, err := init(*(*A)(attrs))
			return unsafe.Pointer(&state), state, err
		},
	}, opts)
}

func define[P any](name string, v *variant, opts []Option) *Handler {
	if err := v.configure(reflect.TypeFor[P](), opts); err != nil {
		return failed(name, err)
	}
	v.copyParams = copyOf[P]
	return newHandler(name, []*variant{v})
}

func copyOf[P any](params unsafe.Pointer) unsafe.Pointer { return unsafe.Pointer(new(*(*P)(params))) }

func (v *variant) configure(params reflect.Type, opts []Option) (err error) {
	if v.plan, err = planParams(params); err != nil {
		return err
	}
	if v.options, err = newOptions(opts, params); err != nil {
		return err
	}
	if err := v.checkSums(); err != nil || v.signature == nil {
		return err
	}
	return v.signature.checkFields(v.plan)
}

// Overload joins handlers that have one name and differ in their element types. A call site uses the
// first whose operands and results match in number and element type. The handlers must agree on all
// options but [Async], [WritesAll], [ResultShapes] and [Doc].
func Overload(hs ...*Handler) *Handler {
	if len(hs) == 0 {
		return failed("", errors.New("an overload needs a handler"))
	}
	name := hs[0].Name()
	var variants []*variant
	for i, h := range hs {
		switch {
		case h.Err() != nil:
			return &Handler{specBox: seal.New(&handler.Spec{Name: name, Err: h.Err()})}
		case h.Name() != name:
			return failed(name, fmt.Errorf("overload %d is named %q", i, h.Name()))
		case h.variants == nil:
			return failed(name, fmt.Errorf("overload %d is native", i))
		case h.variants[0].sharedOptions != hs[0].variants[0].sharedOptions:
			return failed(name, fmt.Errorf("overload %d has other options than overload 0", i))
		}
		variants = append(variants, h.variants...)
	}
	joined := newHandler(name, variants)
	for _, h := range hs {
		joined.spec().NoRule = cmp.Or(joined.spec().NoRule, h.spec().NoRule)
	}
	return joined
}

func newHandler(name string, variants []*variant) *Handler {
	if err := checkName(name); err != nil {
		return failed(name, err)
	}
	h := &Handler{variants: variants}
	spec := variants[0].spec(name)
	target := &foreign.Target{Name: name, Instantiate: func(r handler.Request) (handler.Site, error) { return instantiate(name, variants, r) }}
	for _, v := range variants {
		spec.Stateful = spec.Stateful || v.newState != nil
		target.KeepsOutcome = target.KeepsOutcome || v.async || v.constructs != ""
		spec.Doc = cmp.Or(spec.Doc, v.doc)
		spec.Overloads = append(spec.Overloads, v.describeParams())
	}
	// Only its effects can be the point of a handler that has no results, and XLA would drop every call.
	if !slices.ContainsFunc(variants, func(v *variant) bool { return len(v.results.all()) > 0 }) {
		spec.SideEffects = true
	}
	spec.Layouts = func(operands, results []handler.Shape) []handler.TaggedLayout {
		return taggedLayouts(variants, publicShapes(operands), publicShapes(results))
	}
	spec.Instantiate, spec.Compiled = target.NewSite, &variants[0].compiled
	spec.Declare = func(operands, results []handler.Shape, attrs attr.Dict) (handler.Declaration, error) {
		return declare(variants, operands, results, attrs)
	}
	h.specBox = seal.New(spec)
	if rule := variants[0].rules[handler.Backward]; rule != nil {
		h.backward = new(*rule)
		h.backward.primal = spec
	}
	return h
}

func checkName(name string) error {
	switch {
	case name == "":
		return errors.New("the name is empty")
	case !utf8.ValidString(name) || strings.ContainsRune(name, 0):
		return fmt.Errorf("the name %q is not plain text", name)
	case name[0] == '$':
		return errors.New("XLA reserves names that start with $")
	}
	return nil
}

func failed(name string, cause error) *Handler {
	return &Handler{specBox: seal.New(&handler.Spec{Name: name, Err: status.Invalidf("xlaffi: define %s: %w", name, cause)})}
}

var undefined = &handler.Spec{Err: status.Invalidf("xlaffi: the handler is nil, or was not made by Define")}

func (h *Handler) spec() *handler.Spec {
	if spec := seal.Open[handler.Spec](h); spec != nil {
		return spec
	}
	return undefined
}

// Name returns the name of the custom-call target.
func (h *Handler) Name() string { return h.spec().Name }

// Err returns what is wrong with the handler's definition, as [Register] would.
func (h *Handler) Err() error { return h.spec().Err }
