package kernels

import (
	"fmt"
	"math"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// dual is a value with its slope. size bounds the terms of the slope, and so its rounding.
type dual struct {
	ir.Const
	slope, size float64
}

// duals runs the IR on dual numbers. It shares no derivative with the compiler, and so is the reference for those.
type duals struct {
	// An address has the number of an object in its high half. Each scalar is at its first byte.
	objects   [][]dual
	tables    map[*ir.Var]uint64
	allocated uint64
	line      ir.Line
	// kinks counts the places where the derivative is a matter of convention, or out of range.
	kinks int
}

type faultPanic struct{}

func (m *duals) allocate(bytes int) uint64 {
	m.objects, m.allocated = append(m.objects, make([]dual, bytes+1)), m.allocated+uint64(bytes)
	return uint64(len(m.objects)) << 32
}

func (m *duals) at(address uint64) []dual { return m.objects[address>>32-1][uint32(address):] }

// run reports whether the entry ends with no fault.
func (m *duals) run(e *ir.Entry, values map[*ir.Var]dual) (finished bool) {
	defer func() {
		if r := recover(); r != nil && r != (faultPanic{}) {
			panic(fmt.Sprintf("%s, at %v: %v", e.Name, m.line, r))
		}
	}()
	values[e.Lo], values[e.Hi] = dual{Const: ir.Index(0)}, dual{Const: ir.Index(1)}
	dualFrame{m, values}.run(e.Body)
	return true
}

type dualFrame struct {
	*duals
	values map[*ir.Var]dual
}

func address(bits uint64) dual { return dual{Const: ir.Const{T: ir.Addr, Bits: bits}} }

func (f dualFrame) run(body []ir.Stmt) (left *ir.Label) {
	for i := 0; i < len(body) && left == nil; i++ {
		f.line = *body[i].Line()
		left = f.step(body[i])
	}
	return left
}

func (f dualFrame) step(s ir.Stmt) (left *ir.Label) {
	switch s := s.(type) {
	case *ir.Assign:
		f.values[s.Var] = f.eval(s.Value)
	case *ir.Declare:
		f.values[s.Var] = address(f.allocate(int(f.eval(s.Var.Extent).Int()) * s.Var.T.Size()))
	case *ir.Mark:
		f.values[s.Var] = address(f.allocated << 14) // So a short loop already has several segments.
	case *ir.Store:
		value := f.eval(s.Value)
		if old := f.eval(&ir.Load{Base: s.Base, Index: s.Index}); s.Atomic != "" {
			f.values[s.Old], value = old, f.operate(s.Atomic, value.T, []dual{old, value})
		}
		f.at(f.locate(s.Base, s.Index))[0] = value
	case *ir.Move:
		if size := int(f.eval(s.Count).Int()) * s.To.T.Size(); size > 0 && s.From == nil {
			clear(f.at(f.locate(s.To, s.ToIndex))[:size])
		} else if size > 0 {
			copy(f.at(f.locate(s.To, s.ToIndex))[:size], f.at(f.locate(s.From, s.FromIndex)))
		}
	case *ir.Check:
		if f.eval(s.Index).Bits >= f.eval(s.Limit).Bits {
			panic(faultPanic{})
		}
	case *ir.Call:
		for i, result := range f.call(s.Func, f.evalAll(s.Args)) {
			f.values[s.Results[i]] = result
		}
	case *ir.Exit:
		return s.Label
	case *ir.If:
		if f.eval(s.Cond).Const == ir.True {
			return f.run(s.Then)
		}
		return f.run(s.Else)
	case *ir.Block:
		if left = f.run(s.Body); left == s.Label {
			return nil
		}
	case *ir.Loop:
		for left == nil {
			left = f.run(s.Body)
		}
	case *ir.For:
		for i, hi := f.eval(s.Lo).Int(), f.eval(s.Hi).Int(); i < hi && left == nil; i++ {
			f.values[s.Var] = dual{Const: ir.Int(s.Var.T, i)}
			left = f.run(s.Body)
		}
	}
	return left
}

// slopes has the derivative of each result of the functions of package kernel that the grammar uses.
var slopes = map[string]func(x float64) []float64{
	"Exp":    func(x float64) []float64 { return []float64{math.Exp(x)} },
	"Log":    func(x float64) []float64 { return []float64{1 / x} },
	"Tanh":   func(x float64) []float64 { return []float64{1 / (math.Cosh(x) * math.Cosh(x))} },
	"Sincos": func(x float64) []float64 { return []float64{math.Cos(x), -math.Sin(x)} },
}

func (f dualFrame) call(fn *ir.Func, args []dual) []dual {
	inner := dualFrame{f.duals, map[*ir.Var]dual{}}
	name, _, _ := strings.Cut(fn.Name, "[")
	for i, param := range fn.Params {
		if inner.values[param] = args[i]; slopes[name] != nil {
			inner.values[param] = dual{Const: args[i].Const}
		}
	}
	inner.run(fn.Body)
	results := inner.evalAll(fn.Results)
	if slopes[name] != nil {
		for i, slope := range slopes[name](args[0].Float()) {
			f.chain(&results[i], args[0], slope)
			results[i].size += args[0].size // The rules go through rounded results.
		}
	}
	return results
}

func (m *duals) chain(y *dual, x dual, factor float64) {
	if x.size != 0 {
		y.slope, y.size = y.slope+x.slope*factor, y.size+x.size*math.Abs(factor)
		if tame := func(v float64) bool { return v == 0 || 1e-15 < math.Abs(v) && math.Abs(v) < 1e15 }; !tame(factor) || !tame(y.size) || !tame(y.Float()) {
			m.kinks++
		}
	}
}

func (f dualFrame) locate(base *ir.Var, index ir.Expr) uint64 {
	if base.Kind == ir.Memory {
		return f.eval(index).Bits
	}
	return f.eval(base).Bits + f.eval(index).Bits*uint64(base.T.Size())
}

func (f dualFrame) evalAll(exprs []ir.Expr) []dual {
	values := make([]dual, len(exprs))
	for i, e := range exprs {
		values[i] = f.eval(e)
	}
	return values
}

func (f dualFrame) table(v *ir.Var) uint64 {
	if f.tables[v] == 0 {
		f.tables[v] = f.allocate(len(v.Values) * 8)
		for i, e := range v.Values {
			value := f.eval(e)
			f.at(f.tables[v])[i*value.T.Size()] = value
			for b := 1; v.T == ir.Raw && b < 8; b++ { // A word holds scalars of any size.
				f.at(f.tables[v])[8*i+b] = dual{Const: ir.Const{T: ir.U64, Bits: value.Bits >> (8 * b)}}
			}
		}
	}
	return f.tables[v]
}

func (f dualFrame) eval(e ir.Expr) dual {
	switch e := e.(type) {
	case ir.Const:
		return dual{Const: e}
	case *ir.Var:
		if e.Kind == ir.Table {
			return address(f.table(e))
		}
		return f.values[e]
	case *ir.Load:
		value := f.at(f.locate(e.Base, e.Index))[0]
		if value.T != e.Type() {
			value.Const = ir.FromMemory(e.Type(), value.Bits)
		}
		return value
	}
	switch op := e.(*ir.Op); op.Code {
	case ir.Address:
		return address(f.locate(op.Args[0].(*ir.Var), op.Args[1]))
	case ir.Element:
		return address(f.eval(op.Args[0]).Bits + f.eval(op.Args[1]).Bits*f.eval(op.Args[2]).Bits)
	case ir.Total:
		sums, total := op.Args[0].(*ir.Var), dual{Const: ir.Zero(op.T)}
		for i := range sums.Extent.(ir.Const).Int() {
			total = f.operate(ir.Add, op.T, []dual{total, f.eval(&ir.Load{Base: sums, Index: ir.Int(ir.I64, i)})})
		}
		return total
	default:
		return f.operate(op.Code, op.T, f.evalAll(op.Args))
	}
}

func (m *duals) operate(code ir.Code, t ir.Type, args []dual) dual {
	var constants [3]ir.Const
	for i, arg := range args {
		constants[i] = arg.Const
	}
	y := dual{Const: code.Info().Eval(t, constants[:len(args)])}
	if !t.IsFloat() {
		return y
	}
	a, b := constants[0].Float(), constants[1].Float()
	sign := func(negative bool) float64 { return map[bool]float64{false: 1, true: -1}[negative] }
	var factors []float64
	switch code {
	case ir.Select:
		return args[map[ir.Const]int{ir.True: 1, ir.False: 2}[constants[0]]]
	case ir.Add, ir.Convert:
		factors = []float64{1, 1}
	case ir.Sub:
		factors = []float64{1, -1}
	case ir.Neg:
		factors = []float64{-1}
	case ir.Mul, ir.Scale, ir.FMA, ir.MulAdd:
		factors = []float64{b, a, 1}
	case ir.Div:
		factors = []float64{1 / b, -a / (b * b)}
	case ir.Sqrt:
		factors = []float64{0.5 / math.Sqrt(a)}
	case ir.Abs:
		factors = []float64{sign(a < 0)}
	case ir.Copysign:
		factors = []float64{sign(a < 0) * sign(math.Signbit(b))}
	case ir.Min, ir.Max:
		if factors = []float64{0.5, 0.5}; a != b && y.Float() == a {
			factors = []float64{1, 0}
		} else if a != b {
			factors = []float64{0, 1}
		}
	}
	for i := range min(len(factors), len(args)) {
		m.chain(&y, args[i], factors[i])
	}
	return y
}
