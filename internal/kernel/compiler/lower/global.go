package lower

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/interpret"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// globals is the package variables that are used. One that generated code can name is read where the Go program
// has it. Any other must never change, and the generator computes it.
type globals struct {
	shared    map[*types.Var]place
	constants []*constantVariable
}

type constantVariable struct {
	object *types.Var
	table  *ir.Var
	// steps give it its value: its initializer, and then init functions.
	steps []*ir.Func
	// problem is why it is no constant, once that is known.
	problem *string
}

func (f *frame) global(v *types.Var, pos token.Pos) place {
	s := f.shapeOfConcrete(v.Type())
	if f.canName(v) && isData(v.Type(), map[types.Type]bool{}) {
		return f.sharedVariable(v, s)
	}
	i := slices.IndexFunc(f.constants, func(c *constantVariable) bool { return c.object == v })
	if i < 0 {
		table := &ir.Var{Name: v.Name(), T: s.unit, Kind: ir.Table, Extent: ir.Index(s.units())}
		i, f.constants = len(f.constants), append(f.constants, &constantVariable{object: v, table: table, problem: new("")})
		f.defineConstant(f.constants[i], s)
	}
	f.refuseFor(pos, f.constants[i].problem)
	return place{shape: s, address: ir.AddressOf(f.constants[i].table, ir.Index(0))}
}

// canName reports whether the generated Go file can take a variable's address.
func (l *lowerer) canName(v *types.Var) bool {
	path := v.Pkg().Path()
	if internal := strings.LastIndex("/"+path+"/", "/internal/"); internal >= 0 && (internal == 0 || !strings.HasPrefix(l.Root.PkgPath+"/", path[:internal])) {
		return path == l.Root.PkgPath
	}
	return path == l.Root.PkgPath || v.Exported()
}

// isData reports whether compiled code holds values of a type as Go does.
func isData(t types.Type, seen map[types.Type]bool) bool {
	if seen[t] {
		return true
	}
	seen[t] = true
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() != types.UnsafePointer && t.Kind() != types.Invalid
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return !isData(field.Type(), seen) })
	case *types.Pointer, *types.Slice, *types.Array:
		return isData(t.(interface{ Elem() types.Type }).Elem(), seen)
	}
	return false
}

func (l *lowerer) sharedVariable(v *types.Var, s *shape) place {
	if p, ok := l.shared[v]; ok {
		return p
	}
	shared := &ir.Shared{Variable: manifest.Variable{Name: v.Name()}}
	if v.Pkg().Path() != l.Root.PkgPath {
		shared.Package = v.Pkg().Path()
	}
	shared.Data = &ir.Var{Name: v.Name(), T: s.unit, Kind: ir.Buffer, Extent: ir.Index(s.units()), Shared: shared}
	p := place{shape: s, address: ir.AddressOf(shared.Data, ir.Index(0))}
	if s.kind == slice {
		shared.Len = &ir.Var{Name: "len(" + v.Name() + ")", T: ir.I64, Shared: shared}
		shared.Cap = &ir.Var{Name: "cap(" + v.Name() + ")", T: ir.I64, Shared: shared}
		shared.Data.T, shared.Data.Extent = s.element().unit, ir.Exactly(ir.Mul, shared.Cap, ir.Index(s.element().units()))
		p = s.holding(value{p.address, shared.Len, shared.Cap})
	}
	if l.shared == nil {
		l.shared = map[*types.Var]place{}
	}
	l.shared[v], l.Shared = p, append(l.Shared, shared.Variable)
	return p
}

func (c *constantVariable) refuse(why string) {
	*c.problem = fmt.Sprintf("a kernel cannot use the package variable %s.%s, since %s; pass its value as a parameter, or add the option plain",
		c.object.Pkg().Name(), c.object.Name(), why)
}

func (l *lowerer) defineConstant(c *constantVariable, s *shape) {
	described, ok := l.VariableOf(c.object)
	switch {
	case !ok:
		c.refuse("only the running program has its value")
		return
	case described.Change.IsValid():
		c.refuse(fmt.Sprintf("%v may change it", l.Position(described.Change)))
		return
	}
	l.noteCompiled(described.Decl)
	if errs := l.TypeErrors(described.Decl); errs != nil {
		*c.problem = errors.Join(errs...).Error()
		return
	}
	if values := described.Spec.Values; len(values) > 0 {
		i := slices.IndexFunc(described.Spec.Names, func(name *ast.Ident) bool { return name.Pos() == c.object.Pos() })
		if len(values) > 1 {
			values, i = values[i:i+1], 0
		}
		f := l.startUp(described.Decl, c.object.Name(), values[0])
		f.initializer = true
		c.steps = append(c.steps, f.finish(nil, func() {
			f.begin(values...)
			f.write(place{shape: s, address: ir.AddressOf(c.table, ir.Index(0))}, f.assignable(f.operands(values)[i], s), c.object.Pos())
		}))
	}
	for _, decl := range described.Inits {
		c.steps = append(c.steps, l.function(callee{Func: l.Info.Defs[decl.Node.(*ast.FuncDecl).Name].(*types.Func)}, false, called))
	}
}

func (l *lowerer) startUp(decl source.Decl, name string, code ast.Node) *frame {
	f := l.newFrame(&ir.Func{Name: name, Pos: l.Position(code.Pos())}, &scope{pkg: decl.File.Package, name: name})
	f.usages = f.usagesIn(code)
	return f
}

// computeConstants runs the steps of each constant, and of any other when it is first used.
func (l *lowerer) computeConstants() {
	const mostSteps = 100_000_000
	machine, outcomes := interpret.New(mostSteps), map[*ir.Func]error{}
	machine.Initialize = func(table *ir.Var) {
		c := l.constants[slices.IndexFunc(l.constants, func(c *constantVariable) bool { return c.table == table })]
		for _, step := range c.steps {
			if _, started := outcomes[step]; !started {
				outcomes[step] = nil
				_, outcomes[step] = machine.Call(step)
			}
		}
	}
	for _, c := range l.constants {
		machine.Touch(c.table)
	}
	for _, c := range l.constants {
		for _, step := range c.steps {
			if outcomes[step] != nil {
				c.refuse(fmt.Sprintf("the generator cannot compute it (%v)", outcomes[step]))
			}
		}
		if *c.problem == "" {
			machine.Freeze(c.table)
		}
	}
}
