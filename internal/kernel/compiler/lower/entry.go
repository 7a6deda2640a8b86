package lower

import (
	"fmt"
	"go/ast"
	"slices"
	"strconv"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/signature"
)

// maxPacked is the largest fixed core that the run time repeats in memory when it is broadcast, so that
// vector code can count on the distance between members.
const maxPacked = 16

// entry makes the loop over members or indices, with the kernel's function as its body.
func (l *lowerer) entry(instance *Instance) {
	k := instance.Kernel
	var typeArgs []*shape
	for _, t := range instance.TypeArgs {
		typeArgs = append(typeArgs, scalarShape(basicTypes[t.Kind()]))
	}
	f := (&builder{lowerer: l, fast: k.Fast}).newFrame(k.Object, typeArgs, nil)
	e := &ir.Entry{Name: f.name(), Pos: l.Position(k.Func.Pos()), Fast: k.Fast, Lo: &ir.Var{Name: "lo", T: ir.I64}, Hi: &ir.Var{Name: "hi", T: ir.I64}}
	e.Loop = &ir.For{Var: &ir.Var{Name: "member", T: ir.I64}, Lo: e.Lo, Hi: e.Hi, Pos: e.Pos}
	instance.Entry, e.Operands = e, len(k.Signature.Operands)

	var args, returned value
	if k.Launch {
		e.Loop.Var.Name = f.params()[0].Name()
		args = value{e.Loop.Var}
	}
	lengths := map[string]ir.Expr{}
	for _, p := range k.Params {
		switch v := f.argument(instance, p, lengths); {
		case p.Returned:
			returned = append(returned, v...)
		default:
			args = append(args, v...)
		}
	}
	for i, p := range k.Params {
		if len(p.Core) > 1 {
			e.Args[i].Size = sizeOf(p.Core, lengths)
		}
	}
	e.Loop.Body = f.capture(func() {
		results := f.expand(args)
		for i, target := range returned {
			f.write(place{scalarShape(target.Type()), []ir.Expr{target}}, results[i:], k.Pos)
		}
	})
	f.emit(e.Loop)
	e.Body, e.CanFail, e.Inexact = f.body, ir.CanFail(f.body), f.inexact || k.Fast
	f.noteWrites(instance)
}

// argument adds a parameter to the entry and the manifest, and returns its value for one member. Arrays with
// the same core get the same length, which spares most of their checks.
func (f *frame) argument(instance *Instance, p *check.Param, lengths map[string]ir.Expr) value {
	k, e, t := instance.Kernel, instance.Entry, f.shapeOf(p.Element).t
	arg := ir.Arg{Len: &ir.Var{Name: p.Name + "_len", T: ir.I64}}
	described := manifest.Param{Name: p.Name, Role: p.Role, Type: t.String(), Slice: p.Slice, Field: max(slices.Index(k.Fields, p), 0), Rank: len(p.Core)}
	defer func() { e.Args, instance.Params = append(e.Args, arg), append(instance.Params, described) }()

	if p.Role == manifest.Dimension {
		described.Field = slices.IndexFunc(k.Fields, func(operand *check.Param) bool { return slices.Contains(operand.Core, p.Name) })
		core := k.Fields[described.Field].Core
		described.Rank = len(core) - slices.Index(core, p.Name)
	}
	if !p.Slice && (p.Role == manifest.Dimension || p.Role == manifest.Attribute) {
		arg.Len.Name, arg.Len.T = p.Name, t
		arg.Dimension = slices.Contains(slices.Concat(slices.Concat(k.Signature.Operands, k.Signature.Results)...), p.Name)
		axis := signature.Core{p.Name}.String()
		if length := lengths[axis]; length != nil {
			return value{length}
		}
		lengths[axis] = arg.Len
		return value{arg.Len}
	}
	arg.Data = &ir.Var{Name: p.Name, T: t, Kind: ir.Buffer, Extent: arg.Len, Distinct: !k.Launch}
	if k.Launch || p.Role == manifest.Attribute {
		return value{arg.Data, ir.Index(0), arg.Len, arg.Len}
	}

	length := lengths[p.Core.String()]
	if size, fixed := fixedSize(p.Core); fixed {
		length, described.Packed = ir.Index(size), size <= maxPacked
	} else if length == nil {
		length, lengths[p.Core.String()] = arg.Len, arg.Len
	}
	if p.Role == manifest.Result {
		arg.Written = length
	}
	step := length
	if !described.Packed && p.Role == manifest.Operand {
		arg.Step = &ir.Var{Name: p.Name + "_step", T: ir.I64}
		step, e.Loop.Steps = arg.Step, append(e.Loop.Steps, arg.Step)
	}
	arg.Data.Extent = e.Hi
	if step != ir.Index(1) {
		arg.Data.Extent = ir.Exactly(ir.Add, ir.Exactly(ir.Mul, ir.Exactly(ir.Sub, e.Hi, ir.Index(1)), step), length)
	}
	offset := ir.Exactly(ir.Mul, e.Loop.Var, step)
	if !p.Slice {
		return value{&ir.Load{Base: arg.Data, Index: offset}}
	}
	return value{arg.Data, offset, length, length}
}

// sizeOf returns the product of a core's axes, or nil if the function does not have one of them.
func sizeOf(core signature.Core, lengths map[string]ir.Expr) ir.Expr {
	var size ir.Expr = ir.Index(1)
	for _, axis := range core {
		length := lengths[signature.Core{axis}.String()]
		if n, err := strconv.Atoi(axis); err == nil {
			length = ir.Index(n)
		} else if length == nil {
			return nil
		}
		size = ir.New(ir.Mul, size, length)
	}
	return size
}

func fixedSize(core signature.Core) (size int, fixed bool) {
	size = 1
	for _, axis := range core {
		n, err := strconv.Atoi(axis)
		if err != nil {
			return 0, false
		}
		size *= n
	}
	return size, true
}

// noteWrites finds the slices that a launch writes, and refuses a kernel that writes to its input.
func (f *frame) noteWrites(instance *Instance) {
	origins := f.origins(instance.Entry.Body, f.decl)
	for s := range ir.Statements(instance.Entry.Body) {
		store, ok := s.(*ir.Store)
		if move, isMove := s.(*ir.Move); isMove {
			store, ok = &ir.Store{Base: move.To, Pos: move.Pos}, true
		}
		for i, arg := range instance.Entry.Args {
			switch p := &instance.Params[i]; {
			case !ok || p.Role == manifest.Result || arg.Data != store.Base && !origins[store.Base][arg.Data]:
			case instance.Kernel.Launch:
				p.Role = manifest.Result
			default:
				panic(refusalError{fmt.Errorf("%v: this writes to the %s %s of %s, which is read-only; write to a result or a local array",
					store.Pos, p.Role, p.Name, f.decl.Name)})
			}
		}
	}
}

// origins returns the memory that each pointer can be, and refuses one that could outlive it.
func (l *lowerer) origins(body []ir.Stmt, decl *ast.FuncDecl) map[*ir.Var]map[*ir.Var]bool {
	origins, depths := map[*ir.Var]map[*ir.Var]bool{}, map[*ir.Var]int{}
	var assignments []*ir.Assign
	var scan func(body []ir.Stmt, depth int)
	scan = func(body []ir.Stmt, depth int) {
		for _, s := range body {
			if declare, ok := s.(*ir.Declare); ok {
				depths[declare.Var] = depth
			} else if a, ok := s.(*ir.Assign); ok && a.Var.Kind == ir.Pointer {
				assignments = append(assignments, a)
				if a.Define {
					origins[a.Var], depths[a.Var] = map[*ir.Var]bool{}, depth
				}
			}
			for _, inner := range ir.Bodies(s) {
				scan(*inner, depth+1)
			}
		}
	}
	scan(body, 0)
	for changed := true; changed; {
		changed = false
		for _, a := range assignments {
			from := a.Value.(*ir.Var)
			targets := origins[from]
			if from.Kind != ir.Pointer {
				targets = map[*ir.Var]bool{from: true}
			}
			for target := range targets {
				if depths[target] > depths[a.Var] {
					panic(l.refusal(decl.Pos(), "in %s, the slice %s can outlive the array %s; declare the array as early as the slice", decl.Name, a.Var.Name, target.Name))
				}
				changed = changed || !origins[a.Var][target]
				origins[a.Var][target] = true
			}
		}
	}
	return origins
}
