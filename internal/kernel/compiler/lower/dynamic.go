package lower

import (
	"go/token"
	"go/types"
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// dynamics is what function values and interfaces can be. The program is closed, so each has a tag, and a call
// through one is a call of a dispatcher, which tests the tag. The tag 0 is nil.
type dynamics struct {
	tagged      []candidate
	dispatchers []*dispatcher
}

// candidate is a function of that shape, or with no function, a type in a box. Its tag is 1 more than its index.
type candidate struct {
	*shape
	fn *ir.Func
}

// opaqueError is the tag of an error that only the Go function can make. No dispatcher has a target for it.
var opaqueError = ir.Index(-1)

type dispatcher struct {
	dispatcherKey
	fn *ir.Func
	// target returns the function for a candidate, or nil.
	target func(candidate) *ir.Func
	// seen counts the candidates that it has been asked about.
	seen int
	site *manifest.Site
}

type dispatcherKey struct {
	purpose string
	on      *shape
	fast    bool
}

func (l *lowerer) tagOf(c candidate) ir.Expr {
	if !slices.Contains(l.tagged, c) {
		l.tagged = append(l.tagged, c)
	}
	return ir.Index(1 + slices.Index(l.tagged, c))
}

func (l *lowerer) tagOfFunction(s *shape, fn *ir.Func) ir.Expr {
	return l.tagOf(candidate{l.shapeOfConcrete(s.signature()), fn})
}

// dispatcher returns a function whose first scalar is a tag. Each target takes the rest.
func (f *frame) dispatcher(purpose string, params, results []*shape, target func(candidate) *ir.Func) *ir.Func {
	key := dispatcherKey{purpose, params[0], f.fn.Fast}
	for _, d := range f.dispatchers {
		if d.dispatcherKey == key {
			return d.fn
		}
	}
	inner := f.newFrame(&ir.Func{Name: purpose, Pos: token.Position{Filename: f.line.File, Line: f.line.Number}, Targets: map[int64]*ir.Func{}}, f.scope)
	inner.params(params)
	site := inner.site(manifest.InGo, "a nil function or interface, or a look into an error")
	f.dispatchers = append(f.dispatchers, &dispatcher{dispatcherKey: key, fn: inner.finish(results, func() {}), target: target, site: site})
	return inner.fn
}

func (f *frame) callDispatcher(s *shape) *ir.Func {
	s = f.shapeOfConcrete(s.signature())
	params := slices.Insert(f.shapesOf(s.signature().Params()), 0, s)
	return f.dispatcher("call", params, f.shapesOf(s.signature().Results()), func(c candidate) *ir.Func {
		if c.shape != s {
			return nil
		}
		return c.fn
	})
}

// onBoxes returns a dispatcher whose target, for each type that suits, is made by build.
func (f *frame) onBoxes(purpose string, params, results []*shape, suits func(*shape) bool, build func(inner *frame, content place, args []value) []value) *ir.Func {
	return f.dispatcher(purpose, params, results, func(c candidate) *ir.Func {
		if c.fn != nil || !suits(c.shape) {
			return nil
		}
		inner := f.newFrame(&ir.Func{Name: c.goTypeName() + "." + purpose, Pos: f.fn.Pos, Fast: f.fn.Fast}, f.scope)
		content := c.unbox(inner.param("content", f.basic(types.UnsafePointer))[0])
		args := inner.params(params[1:])
		return inner.finish(results, func() { inner.exit.leave(build(inner, content, args)) })
	})
}

func (s *shape) implements(box *shape) bool {
	return types.Implements(s.goType, box.goType.Underlying().(*types.Interface))
}

func (f *frame) methodDispatcher(box *shape, m *types.Func) *ir.Func {
	params, results := slices.Insert(f.shapesOf(m.Signature().Params()), 0, box), f.shapesOf(m.Signature().Results())
	suits := func(s *shape) bool { return s.implements(box) }
	return f.onBoxes(m.Name(), params, results, suits, func(inner *frame, content place, args []value) []value {
		return inner.invokeMethod(inner.method(content, m, token.NoPos), args, token.NoPos)
	})
}

func (f *frame) box(x operand) value {
	tag := f.tagOf(candidate{shape: x.shape})
	switch {
	case x.kind == pointer:
		return value{tag, x.value[0]}
	case x.size == 0:
		return value{tag, ir.Nil}
	}
	return value{tag, f.store(x.goTypeName(), x.shape, x.value, usage{addressed: true}).address}
}

func (s *shape) unbox(content ir.Expr) place {
	if s.kind == pointer {
		return s.holding(value{content})
	}
	return place{shape: s, address: content}
}

func (f *frame) anyShape() *shape {
	return f.shapeOfConcrete(types.Universe.Lookup("any").Type().Underlying())
}

func (f *frame) equalBoxes(a, b value) ir.Expr {
	params, results := []*shape{f.anyShape(), f.basic(types.UnsafePointer)}, []*shape{f.basic(types.Bool)}
	comparable := func(s *shape) bool { return types.Comparable(s.goType) }
	equal := f.onBoxes("equal", params, results, comparable, func(inner *frame, content place, args []value) []value {
		return []value{{inner.equal(content, content.unbox(args[0][0]))}}
	})
	return f.shortCircuit(ir.And, ir.New(ir.Eq, a[0], b[0]), func() ir.Expr {
		return f.shortCircuit(ir.Or, ir.New(ir.Eq, a[0], ir.Index(0)), func() ir.Expr {
			return f.emitCall(equal, params, []value{a, b[1:]}, results, nil)[0][0]
		})
	})
}

// holds reports whether a box has a value of a type, or one that implements an interface.
func (f *frame) holds(box value, wanted *shape) ir.Expr {
	if wanted.kind != boxed {
		return ir.New(ir.Eq, box[0], f.tagOf(candidate{shape: wanted}))
	}
	params, results := []*shape{wanted}, []*shape{f.basic(types.Bool)}
	implements := f.onBoxes("implements", params, results, func(*shape) bool { return true }, func(_ *frame, content place, _ []value) []value {
		return []value{{ir.Truth(content.implements(wanted))}}
	})
	return f.shortCircuit(ir.And, ir.New(ir.Ne, box[0], ir.Index(0)), func() ir.Expr {
		return f.emitCall(implements, params, []value{box}, results, nil)[0][0]
	})
}

// contents returns the value in a box that is known to hold it.
func contents(box value, wanted *shape) value {
	if wanted.kind == boxed {
		return box
	}
	return wanted.unbox(box[1]).read()
}

// assert returns the value in a box, or zero if it holds no such thing.
func (f *frame) assert(box value, wanted *shape) (v value, ok ir.Expr) {
	ok = f.freeze("ok", f.holds(box, wanted))
	result := f.store("t", wanted, f.zero(wanted), usage{assigned: true})
	f.choose(ok, func() { f.write(result, contents(box, wanted), token.NoPos) }, nil)
	return result.read(), ok
}

// completeDispatchers gives each its body. A target may bring more tags and dispatchers.
func (l *lowerer) completeDispatchers() {
	for more := true; more; {
		more = false
		for i := 0; i < len(l.dispatchers); i++ {
			for d := l.dispatchers[i]; d.seen < len(l.tagged); d.seen, more = d.seen+1, true {
				if target := d.target(l.tagged[d.seen]); target != nil {
					d.fn.Targets[int64(d.seen+1)] = target
				}
			}
		}
	}
	for _, d := range l.dispatchers {
		d.build()
	}
}

func (d *dispatcher) build() {
	fn, done := d.fn, &ir.Label{Name: "return"}
	var results []*ir.Var
	for i, zero := range fn.Results {
		results = append(results, &ir.Var{Name: "result", T: zero.Type(), Mutable: true})
		fn.Body, fn.Results[i] = append(fn.Body, ir.Let(results[i], zero)), results[i]
	}
	var cases []ir.Stmt
	for _, tag := range slices.Sorted(maps.Keys(fn.Targets)) {
		call := &ir.Call{Func: fn.Targets[tag]}
		for _, param := range fn.Params[1:] {
			call.Args = append(call.Args, param)
		}
		then := []ir.Stmt{call}
		for i, result := range results {
			call.Results = append(call.Results, &ir.Var{Name: "t", T: result.T})
			then = append(then, ir.Set(result, call.Results[i]))
		}
		cases = append(cases, ir.When(ir.New(ir.Eq, fn.Params[0], ir.Int(ir.I64, tag)), append(then, &ir.Exit{Label: done})...))
	}
	fn.Body = append(fn.Body, &ir.Block{Label: done, Body: append(cases, ir.Fail(d.site))})
}
