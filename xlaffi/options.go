package xlaffi

import (
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/pjrt"
)

// Option is an option of [Define].
type Option struct{ apply func(*options) error }

type options struct {
	sharedOptions
	async       bool
	writesAll   bool
	rule        func(params unsafe.Pointer) ([]pjrt.Shape, error)
	ruleParams  reflect.Type
	signature   *cores
	hasBatching bool
	doc         string
}

// sharedOptions are those that XLA or JAX knows once per name.
type sharedOptions struct {
	stages        [Execute]bool
	traits        uint32
	deviceMemory  bool
	sideEffects   bool
	ordered       bool
	batching      BatchMethod
	signatureText string
	rules         [len(handler.Rules{})]*Handler
	symmetric     bool
	savesResults  bool
	skipsZeros    bool
	constructs    string
}

func newOptions(opts []Option, params reflect.Type) (options, error) {
	var o options
	for _, opt := range opts {
		if opt.apply != nil {
			if err := opt.apply(&o); err != nil {
				return o, err
			}
		}
	}
	if o.async && o.deviceMemory {
		return o, errors.New("the options Async and DeviceMemory exclude each other: work on a stream is asynchronous already")
	}
	if o.signature != nil && o.hasBatching {
		return o, errors.New("the options Signature and Batching exclude each other: a signature says how to batch")
	}
	if o.ruleParams != nil && o.ruleParams != params {
		return o, fmt.Errorf("the rule of ResultShapes takes %v, and the handler takes %v", o.ruleParams, params)
	}
	return o, o.checkRules()
}

func (o *options) spec(name string) *handler.Spec {
	spec := &handler.Spec{
		Name:             name,
		Prepare:          o.stages[Prepare],
		Initialize:       o.stages[Initialize],
		AnyMemory:        o.deviceMemory,
		SideEffects:      o.sideEffects,
		Ordered:          o.ordered,
		Batching:         batchMethodNames[o.batching],
		DeclaresBatching: o.hasBatching,
		Signature:        o.signatureText,
		SkipsZeros:       o.skipsZeros,
		SavesResults:     o.savesResults,
		Constructs:       o.constructs,
	}
	if o.deviceMemory { // Any other handler waits for the stream, which XLA cannot record.
		spec.Traits = o.traits
	}
	for kind, rule := range o.rules {
		if rule != nil {
			spec.Rules[kind] = rule.spec()
		}
	}
	if o.symmetric {
		spec.Rules[handler.Transpose] = spec
	}
	// Several operands may have batches of different ranks, which one more leading axis would misalign.
	if o.signature != nil && len(o.signature.Operands) == 1 {
		spec.Batching = handler.BroadcastAll
	}
	return spec
}

func setting(set func(*options)) Option {
	return Option{func(o *options) error {
		set(o)
		return nil
	}}
}

// Async runs each call on a goroutine of its own and gives XLA a future, so that a handler that waits
// leaves XLA's thread free. Buffers stay valid until the function returns.
//
// XLA may then run other operations meanwhile, but need not: its CPU backend runs a small program's one
// by one. So a call must not depend on another call of the same execution having started. On CUDA, XLA's
// thread waits for the call.
func Async() Option { return setting(func(o *options) { o.async = true }) }

// WritesAll declares that a call which succeeds writes every element of every result, and reads none before it has
// written it. Results then start as whatever their memory last held, which saves the time to clear them. An aliased
// result still starts as its operand. Package xlaffitest fails a handler that breaks this promise.
func WritesAll() Option { return setting(func(o *options) { o.writesAll = true }) }

// AtStages has the function called at these stages too, where [Call.Stage] tells them apart. There the
// params have their attributes, but buffers only at [Initialize]. XLA's CPU backend skips [Prepare] and
// [Initialize]. User data and the context do not reach [Prepare].
func AtStages(stages ...Stage) Option {
	var wanted [Execute + 1]bool
	for _, s := range stages {
		if s < Instantiate || s > Execute {
			return Option{func(*options) error { return fmt.Errorf("there is no %v", s) }}
		}
		wanted[s] = true
	}
	return setting(func(o *options) {
		for s := range o.stages {
			o.stages[s] = o.stages[s] || wanted[s]
		}
	})
}

// DeviceMemory declares that the handler copes with buffers outside host memory, typically by passing
// [AnyBuffer.Pointer] to work that it launches on [Call.Stream]. Without it, a handler on CUDA gets copies of
// its buffers in host memory.
func DeviceMemory() Option { return setting(func(o *options) { o.deviceMemory = true }) }

// CommandBufferCompatible lets XLA record the work that a [DeviceMemory] handler launches in a CUDA graph, and
// replay it without calling the handler. So the handler must launch the same work for the same buffers, and must
// not wait for the stream. A replay sees no cancellation and reports no error. On a device, [Call.AllocateDevice]
// fails, and so does reading user data at the execute stage. Without DeviceMemory the option does nothing.
func CommandBufferCompatible() Option {
	return setting(func(o *options) { o.traits |= abi.TraitCommandBufferCompatible })
}

// SideEffects declares that a call must happen even if its results are unused, and once for each time
// that it is written. A handler with no results always has it. It does not order calls: [Ordered] does.
//
// A hand-written call site must say has_side_effect = true, or [pjrt.Client.Compile] refuses it. A call with results
// may leave that out if the handler takes any number of them.
func SideEffects() Option { return setting(func(o *options) { o.sideEffects = true }) }

// Ordered is [SideEffects] for a handler whose calls must also happen in the order of the program. XLA keeps
// an order only between operations that pass a token on, so the host adds one, which the handler never
// sees. JAX does that by itself; in Go, write the calls with [CallSite.OrderedOp].
func Ordered() Option { return setting(func(o *options) { o.sideEffects, o.ordered = true, true }) }

// ResultShapes declares the shapes of all results, where "like" tags do not suffice. The rule gets the
// handler's params with their attributes and the shapes of their operands, but no data and no results.
// It may reject them with an error. A call site whose results differ from the rule's is an error. With a
// [Signature], the rule sees and returns the shapes of one member of the batch.
func ResultShapes[P any](rule func(P) ([]pjrt.Shape, error)) Option {
	return Option{func(o *options) error {
		if rule == nil {
			return errors.New("the rule of ResultShapes is nil")
		}
		o.rule = func(params unsafe.Pointer) ([]pjrt.Shape, error) { return rule(*(*P)(params)) }
		o.ruleParams = reflect.TypeFor[P]()
		return nil
	}}
}

// BatchMethod is how JAX's vmap maps a handler over a batch.
type BatchMethod int

// The batch methods.
const (
	// Sequential calls the handler once for each member of the batch. It suits any handler, and is the default.
	Sequential BatchMethod = iota
	// BroadcastAll calls it once, with the batch as a new leading axis of every operand and result.
	BroadcastAll
	// ExpandDims is like BroadcastAll, but that axis has size 1 in an operand that is not batched.
	ExpandDims
)

var batchMethodNames = [...]string{handler.Sequential, handler.BroadcastAll, "expand_dims"}

// Batching declares how the handler is mapped over a batch. A [Signature] does that too, and more.
func Batching(method BatchMethod) Option {
	return Option{func(o *options) error {
		if method < 0 || int(method) >= len(batchMethodNames) {
			return fmt.Errorf("there is no batch method %d", method)
		}
		o.batching, o.hasBatching = method, true
		return nil
	}}
}

// Doc describes the handler to those who call it from Python, where the text becomes its docstring. A field of
// the params is described by a tag of the form doc:"the learning rate".
func Doc(text string) Option { return setting(func(o *options) { o.doc = text }) }
