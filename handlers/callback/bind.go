package callback

import (
	"slices"
	"strconv"

	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/xlaffi"
)

// Named binds fn to the calls whose "name" attribute is name. In JAX, xlacall.named gives a callback one.
func Named(name string, fn Func, opts ...Option) pjrt.RunOption {
	return bind(key{kind: byName, name: name}, fn, opts)
}

// Indexed binds fn to the calls whose "index" attribute is index. JAX numbers the callbacks of a program
// from 0, in the order in which it lowers them.
func Indexed(index uint64, fn Func, opts ...Option) pjrt.RunOption {
	return bind(key{kind: byIndex, index: index}, fn, opts)
}

// Fallback binds fn to the calls that have no binding of their own.
func Fallback(fn Func, opts ...Option) pjrt.RunOption { return bind(key{}, fn, opts) }

// Option is an option of a binding.
type Option struct{ stages []xlaffi.Stage }

// AtStages has the callback called at these stages too, on the terms of [xlaffi.AtStages]. The instantiate
// stage is part of compiling, so only a callback in [pjrt.Defaults] sees it. XLA gives the prepare stage no
// user data, so on a GPU no callback is found there.
func AtStages(stages ...xlaffi.Stage) Option { return Option{slices.Clone(stages)} }

type keyKind int

const (
	fallback keyKind = iota
	byName
	byIndex
)

type key struct {
	kind  keyKind
	name  string
	index uint64
}

func (k key) String() string {
	switch k.kind {
	case byName:
		return strconv.Quote(k.name)
	case byIndex:
		return strconv.FormatUint(k.index, 10)
	}
	return "fallback"
}

// binding is the head of a list, the latest first. It never changes.
type binding struct {
	key     key
	fn      Func
	stages  []xlaffi.Stage
	earlier *binding
}

// One type holds all bindings, since XLA never forgets a type, and a program may make any number of names.
var bindings = xlaffi.NewType[*binding]("xlacall.callback.Bindings")

func bind(k key, fn Func, opts []Option) pjrt.RunOption {
	var stages []xlaffi.Stage
	for _, o := range opts {
		stages = append(stages, o.stages...)
	}
	return bindings.Update(func(earlier *binding) (*binding, error) {
		if fn == nil {
			return nil, pjrt.Errorf(pjrt.InvalidArgument, "callback: bind %v: the function is nil", k)
		}
		for _, stage := range stages {
			if stage < xlaffi.Instantiate || stage > xlaffi.Execute {
				return nil, pjrt.Errorf(pjrt.InvalidArgument, "callback: bind %v: there is no %v", k, stage)
			}
		}
		return &binding{k, fn, stages, earlier}, nil
	})
}

// find returns the latest binding of k, or else the latest fallback, or else nil.
func (b *binding) find(k key) (found *binding) {
	for ; b != nil; b = b.earlier {
		if b.key == k {
			return b
		}
		if b.key.kind == fallback && found == nil {
			found = b
		}
	}
	return found
}

// BindsCallback lets package model find a missing callback before a program runs.
func (b *binding) BindsCallback(name string) bool {
	return b.find(key{kind: byName, name: name}) != nil
}

func (b *binding) keys() (keys []string) {
	for ; b != nil; b = b.earlier {
		keys = append(keys, b.key.String())
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
