package ir

import (
	"cmp"
	"math"
)

// New returns an operation whose type follows from its arguments, simplified if that is possible.
func New(code Code, args ...Expr) Expr {
	t := args[0].Type()
	switch code {
	case Eq, Ne, Lt, Le, Gt, Ge:
		t = Bool
	case Select:
		t = args[1].Type()
	}
	return Fold(&Op{Code: code, T: t, Args: args})
}

// Exactly is [New] for integers that are known not to overflow.
func Exactly(code Code, args ...Expr) Expr {
	return Fold(&Op{Code: code, T: args[0].Type(), Args: args, Exact: true})
}

// To converts e as Go does on amd64.
func To(t Type, e Expr) Expr { return Fold(&Op{Code: Convert, T: t, Args: []Expr{e}}) }

// Narrow converts a value that is known to be in the range of t.
func Narrow(t Type, e Expr) Expr { return Fold(&Op{Code: Convert, T: t, Args: []Expr{e}, Exact: true}) }

// Reinterpret gives the bits of e another type of the same size.
func Reinterpret(t Type, e Expr) Expr { return Fold(&Op{Code: Bitcast, T: t, Args: []Expr{e}}) }

// Fold returns op, or something simpler with the same value. It leaves float arithmetic to the C compiler.
func Fold(op *Op) Expr {
	var simpler Expr
	switch {
	case op.Code == Apply:
	case op.Code == Convert:
		simpler = foldConversion(op)
	case op.Code == Select:
		simpler = foldSelect(op.Args[0], op.Args[1], op.Args[2])
	case len(op.Args) == 1:
		simpler = foldUnary(op)
	case len(op.Args) == 2 && !op.Args[0].Type().IsFloat():
		simpler = foldBinary(op.Code, op.Args[0], op.Args[1])
	}
	if simpler == nil {
		return op
	}
	return simpler
}

func foldConversion(op *Op) Expr {
	x := op.Args[0]
	from := x.Type()
	if from == op.T {
		return x
	}
	if inner := As(x, Convert); inner != nil && op.T.IsInteger() && from.IsInteger() {
		origin := inner.Args[0].Type()
		if origin.IsInteger() && (inner.Exact || from.Bits() >= op.T.Bits()) {
			return To(op.T, inner.Args[0])
		}
	}
	if root := As(x, "sqrt"); root != nil && op.T == F32 {
		// A float64 has so many more digits that rounding a root twice is the same as rounding it once.
		if widening := As(root.Args[0], Convert); widening != nil && widening.Args[0].Type() == F32 {
			return New("sqrt", widening.Args[0])
		}
	}
	if widening := As(x, Convert); widening != nil && op.T == F32 && from == F64 && widening.Args[0].Type() == F32 {
		return widening.Args[0]
	}
	switch c, ok := x.(Const); {
	case ok && op.T.IsInteger() && !from.IsFloat():
		return Int(op.T, c.Int())
	case ok && op.T.IsFloat() && from.IsFloat():
		return Float(op.T, c.Float())
	case ok && op.T.IsFloat() && c.Bits < 1<<53:
		return Float(op.T, float64(c.Bits))
	}
	return nil
}

func foldSelect(cond, yes, no Expr) Expr {
	switch {
	case cond == True || yes == no:
		return yes
	case cond == False:
		return no
	case As(cond, Not) != nil:
		return New(Select, As(cond, Not).Args[0], no, yes)
	case yes == True:
		return New(Or, cond, no)
	case no == False:
		return New(And, cond, yes)
	case yes.Type() == Bool:
		return New(Or, New(And, cond, yes), New(And, New(Not, cond), no))
	}
	return nil
}

func foldUnary(op *Op) Expr {
	c, constant := op.Args[0].(Const)
	switch {
	case op.Code == Bitcast && op.T == op.Args[0].Type():
		return op.Args[0]
	case op.Code == Not && As(op.Args[0], Not) != nil:
		return As(op.Args[0], Not).Args[0]
	case !constant:
	case op.Code == Not && c.T == Bool:
		return Truth(c == False)
	case op.Code == Not:
		return Int(c.T, ^c.Int())
	case op.Code == Neg && c.T.IsFloat():
		return Const{c.T, c.Bits ^ 1<<63}
	case op.Code == Neg:
		return Int(c.T, -c.Int())
	case op.Code == Bitcast && op.T == F64 && !math.IsNaN(c.Float()):
		return Const{F64, c.Bits}
	}
	return nil
}

func foldBinary(code Code, x, y Expr) Expr {
	a, constantX := x.(Const)
	b, constantY := y.(Const)
	t := x.Type()
	switch {
	case constantX && constantY:
		return evaluate(code, a, b)
	case x == y && (code == And || code == Or || code == Min || code == Max):
		return x
	case x == y && code == Sub:
		return Zero(t)
	case constantX && (code == Add || code == Mul || code == And || code == Or):
		return foldBinary(code, y, x)
	case !constantY:
	case b.Bits == 0 && (code == Mul || code == And), b == True && code == Or:
		return b
	case b.Bits == 0 && (code == Add || code == Sub || code == Or || code == Xor || code == Shl || code == Shr),
		b.Bits == 1 && (code == Mul || code == Div), b == True && code == And:
		return x
	}
	return nil
}

func evaluate(code Code, a, b Const) Expr {
	order := cmp.Compare(a.Bits, b.Bits)
	if a.T.IsSigned() {
		order = cmp.Compare(a.Int(), b.Int())
	}
	if truth, ok := map[Code]bool{Eq: order == 0, Ne: order != 0, Lt: order < 0, Le: order <= 0, Gt: order > 0, Ge: order >= 0}[code]; ok {
		return Truth(truth)
	}
	x, y := a.Int(), b.Int()
	switch {
	case code == Add:
		x += y
	case code == Sub:
		x -= y
	case code == Mul:
		x *= y
	case code == And:
		x &= y
	case code == Or:
		x |= y
	case code == Xor:
		x ^= y
	case code == Shl:
		x <<= b.Bits
	case code == Shr && a.T.IsSigned():
		x >>= b.Bits
	case code == Shr:
		x = int64(a.Bits >> b.Bits)
	case code == Div && x >= 0 && y > 0:
		x /= y
	case code == Rem && x >= 0 && y > 0:
		x %= y
	case code == Min && order > 0, code == Max && order < 0:
		x = y
	case code != Min && code != Max:
		return nil
	}
	return Int(a.T, x)
}

// Ceiling returns the most that the integer e can be when it is extended to 64 bits and read as unsigned.
func Ceiling(e Expr) uint64 {
	most := uint64(math.MaxUint64)
	if !e.Type().IsSigned() {
		most >>= 64 - e.Type().Bits()
	}
	switch e := e.(type) {
	case Const:
		return e.Bits
	case *Var:
		if c, ok := e.Below.(Const); ok && c.Int() > 0 {
			return c.Bits - 1
		}
	case *Op:
		if len(e.Args) == 0 || !e.Args[0].Type().IsInteger() {
			break
		}
		c, constant := e.Args[len(e.Args)-1].(Const)
		switch first := Ceiling(e.Args[0]); {
		case e.Code == Convert && first < 1<<(e.T.Bits()-1):
			return first
		case e.Code == And:
			return min(first, Ceiling(e.Args[1]))
		case e.Code == Shr && constant && (!e.T.IsSigned() || first <= math.MaxInt64):
			return first >> c.Bits
		case e.Code == Rem && constant && c.Int() > 0 && (!e.T.IsSigned() || first <= math.MaxInt64):
			return c.Bits - 1
		}
	}
	return most
}

// Within reports whether a [Check] of index against limit is sure to pass.
func Within(index, limit Expr) bool {
	if v, ok := index.(*Var); ok && v.Below == limit {
		return true
	}
	c, ok := limit.(Const)
	return ok && Ceiling(index) < c.Bits
}

// Identity returns the value that leaves any other unchanged in an operation.
func Identity(code Code, t Type) Const {
	switch {
	case t.IsFloat():
		return Float(t, map[Code]float64{Add: math.Copysign(0, -1), Mul: 1, Min: math.Inf(1), Max: math.Inf(-1)}[code])
	case code == Mul, code == And && t == Bool:
		return Const{t, 1}
	case code == And, code == Min && !t.IsSigned():
		return Int(t, -1)
	case code == Min:
		return Int(t, 1<<(t.Bits()-1)-1)
	case code == Max && t.IsSigned():
		return Int(t, 1<<(t.Bits()-1))
	}
	return Zero(t)
}
