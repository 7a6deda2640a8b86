package lower

import (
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

// entry makes the loop over members or indices, with a call of the kernel's function as its body.
func (l *lowerer) entry(instance *Instance, copied map[*check.Param]bool) {
	k, c, r := instance.Kernel, callee{Func: instance.Kernel.Object}, called
	name := k.Object.Name()
	for _, t := range instance.TypeArgs {
		c.typeArgs, name = append(c.typeArgs, t), name+"_"+l.shapeOfConcrete(t).numberName()
	}
	params, results := l.shapesOfCallee(c)
	if k.ReturnsError {
		r, results = asKernel, results[:len(results)-1]
	}
	e := &ir.Entry{Name: name, Pos: l.Position(k.Func.Pos()), Fast: k.Fast, Inexact: k.Fast, Lo: &ir.Var{Name: "lo", T: ir.I64}, Hi: &ir.Var{Name: "hi", T: ir.I64}}
	e.Loop = &ir.For{Var: &ir.Var{Name: "member", T: ir.I64}, Lo: e.Lo, Hi: e.Hi, Pos: e.Pos, Bounded: true}
	instance.Entry, e.Operands = e, len(k.Signature.Operands)
	f := l.newFrame(&ir.Func{Pos: e.Pos, Fast: k.Fast}, &scope{substitution: l.substitute(k.Object.Signature(), c.typeArgs), pkg: l.Root})

	var args []value
	var returned []place
	if k.Launch {
		e.Loop.Var.Name, args = k.Object.Signature().Params().At(0).Name(), []value{{e.Loop.Var}}
	}
	shapes, lengths := slices.Concat(params[len(args):], results), map[string]ir.Expr{}
	for i, p := range k.Params {
		switch at := f.argument(instance, p, shapes[i], lengths); {
		case p.Returned:
			returned = append(returned, at)
		case copied[p]:
			shared := at.read()
			own := f.allocate(p.Name, at.element(), shared[sliceLen])
			f.move(at.element(), own, shared[sliceData], shared[sliceLen], k.Pos)
			args = append(args, value{own, shared[sliceLen], shared[sliceCap]})
		default:
			args = append(args, at.read())
		}
	}
	for i, p := range k.Params {
		if len(p.Core) > 1 {
			e.Args[i].Size = sizeOf(p.Core, lengths)
		}
	}
	for i, result := range f.emitCall(l.function(c, k.Fast, r), params, args, results, nil) {
		f.write(returned[i], result, k.Pos)
	}
	e.Loop.Body, f.body = f.body, nil
	f.emit(e.Loop)
	e.Body = f.body
}

// numberName returns the name that the manifest has for a type of number.
func (s *shape) numberName() string {
	if s.kind == complexNumber {
		return "c" + strconv.Itoa(8*s.size)
	}
	return s.unit.String()
}

// argument adds a parameter to the entry and the manifest, and returns its place for one member. Arrays with
// the same core get the same length, which spares most of their checks.
func (f *frame) argument(instance *Instance, p *check.Param, s *shape, lengths map[string]ir.Expr) place {
	k, e, number := instance.Kernel, instance.Entry, f.shapeOf(p.Number)
	arg := ir.Arg{Len: &ir.Var{Name: "len(" + p.Name + ")", T: ir.I64}}
	described := manifest.Param{
		Name: p.Name, Role: p.Role, Type: number.numberName(), Width: p.Width, Slice: p.Slice, Field: max(slices.Index(k.Fields, p), 0), Rank: len(p.Core),
	}
	defer func() { e.Args, instance.Params = append(e.Args, arg), append(instance.Params, described) }()

	if p.Role == manifest.Dimension {
		described.Field = slices.IndexFunc(k.Fields, func(operand *check.Param) bool { return slices.Contains(operand.Core, p.Name) })
		core := k.Fields[described.Field].Core
		described.Rank = len(core) - slices.Index(core, p.Name)
	}
	if !p.Slice && (p.Role == manifest.Dimension || p.Role == manifest.Attribute) {
		arg.Len.Name, arg.Len.T = p.Name, number.unit
		arg.Dimension = slices.Contains(slices.Concat(slices.Concat(k.Signature.Operands, k.Signature.Results)...), p.Name)
		axis := signature.Core{p.Name}.String()
		if lengths[axis] == nil {
			lengths[axis] = arg.Len
		}
		return s.holding(value{lengths[axis]})
	}
	// The run time counts numbers, and the buffer has their parts.
	parts := func(numbers ir.Expr) ir.Expr { return ir.Exactly(ir.Mul, numbers, ir.Index(number.scalars)) }
	arg.Data = &ir.Var{Name: p.Name, T: number.unit, Kind: ir.Buffer, Extent: parts(arg.Len), Distinct: !k.Launch}
	var length, start ir.Expr = arg.Len, ir.Index(0)
	if !k.Launch && p.Role != manifest.Attribute {
		if size, fixed := fixedSize(p.Core); fixed {
			length, described.Packed = ir.Index(size), size <= maxPacked
		} else if lengths[p.Core.String()] != nil {
			length = lengths[p.Core.String()]
		} else {
			lengths[p.Core.String()] = length
		}
		step := length
		if !described.Packed && p.Role == manifest.Operand {
			arg.Step = &ir.Var{Name: p.Name + "_step", T: ir.I64}
			step, e.Loop.Steps = arg.Step, append(e.Loop.Steps, arg.Step)
		}
		if arg.Data.Extent = parts(e.Hi); step != ir.Index(1) {
			arg.Data.Extent = parts(ir.Exactly(ir.Add, ir.Exactly(ir.Mul, ir.Exactly(ir.Sub, e.Hi, ir.Index(1)), step), length))
		}
		if arg.Parts, arg.Count, start = number.scalars, parts(length), parts(ir.Exactly(ir.Mul, e.Loop.Var, step)); p.Role == manifest.Result {
			arg.Written = parts(length)
		}
	}
	if !p.Slice {
		return place{shape: s, address: ir.AddressOf(arg.Data, start)}
	}
	count := ir.New(ir.Div, length, ir.Index(max(p.Width, 1)))
	return s.holding(value{ir.AddressOf(arg.Data, start), count, count})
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
