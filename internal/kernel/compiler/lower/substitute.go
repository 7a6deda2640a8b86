package lower

import (
	"go/types"
	"slices"
)

// substitution fills in the type parameters of one instance of a generic function.
type substitution struct {
	context *types.Context
	// replaced starts with the type parameters.
	replaced map[types.Type]types.Type
}

func (l *lowerer) substitute(signature *types.Signature, args []types.Type) substitution {
	s := substitution{l.context, map[types.Type]types.Type{}}
	for i, param := range slices.AppendSeq(slices.Collect(signature.RecvTypeParams().TypeParams()), signature.TypeParams().TypeParams()) {
		s.replaced[param] = args[i]
	}
	return s
}

// concrete returns t with no type parameters in it.
func (s substitution) concrete(t types.Type) types.Type {
	if t = types.Unalias(t); len(s.replaced) == 0 {
		return t
	}
	if s.replaced[t] == nil {
		s.replaced[t] = s.rebuild(t)
	}
	return s.replaced[t]
}

func (s substitution) list(list *types.TypeList) (args []types.Type) {
	for t := range list.Types() {
		args = append(args, s.concrete(t))
	}
	return args
}

func (s substitution) rebuild(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Pointer:
		return types.NewPointer(s.concrete(t.Elem()))
	case *types.Slice:
		return types.NewSlice(s.concrete(t.Elem()))
	case *types.Array:
		return types.NewArray(s.concrete(t.Elem()), t.Len())
	case *types.Map:
		return types.NewMap(s.concrete(t.Key()), s.concrete(t.Elem()))
	case *types.Chan:
		return types.NewChan(t.Dir(), s.concrete(t.Elem()))
	case *types.Struct:
		var fields []*types.Var
		var tags []string
		for i, field := range slices.Collect(t.Fields()) {
			fields, tags = append(fields, types.NewField(field.Pos(), field.Pkg(), field.Name(), s.concrete(field.Type()), field.Embedded())), append(tags, t.Tag(i))
		}
		return types.NewStruct(fields, tags)
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, s.tuple(t.Params()), s.tuple(t.Results()), t.Variadic())
	case *types.Interface:
		var methods []*types.Func
		for m := range t.Methods() {
			methods = append(methods, types.NewFunc(m.Pos(), m.Pkg(), m.Name(), s.rebuild(m.Signature()).(*types.Signature)))
		}
		return types.NewInterfaceType(methods, nil).Complete()
	case *types.Named:
		return s.named(t)
	}
	return t
}

func (s substitution) tuple(t *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range t.Variables() {
		vars = append(vars, types.NewParam(v.Pos(), v.Pkg(), v.Name(), s.concrete(v.Type())))
	}
	return types.NewTuple(vars...)
}

func (s substitution) named(t *types.Named) types.Type {
	switch name := t.Obj(); {
	case t.TypeArgs().Len() > 0:
		instance, _ := types.Instantiate(s.context, t.Origin(), s.list(t.TypeArgs()), false) // Only validation fails.
		return instance
	case name.Pkg() != nil && name.Parent() != name.Pkg().Scope():
		// Each instance of a function has local types of its own.
		local := types.NewNamed(types.NewTypeName(name.Pos(), name.Pkg(), name.Name(), nil), nil, nil)
		s.replaced[t] = local
		local.SetUnderlying(s.concrete(t.Underlying()))
		return local
	}
	return t
}
