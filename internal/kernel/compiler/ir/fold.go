package ir

import "math"

// New returns an operation whose type follows from its arguments, simplified if that is possible.
func New(code Code, args ...Expr) Expr {
	return Fold(&Op{Code: code, T: code.Info().result(args), Args: args})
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

// Fold returns op, or something simpler with the same value.
func Fold(op *Op) Expr {
	info := op.Code.Info()
	if c, ok := foldConstants(op, info); ok {
		return c
	}
	if info.simplify != nil {
		if simpler := info.simplify(op); simpler != nil {
			return simpler
		}
	}
	return op
}

func foldConstants(op *Op, info *Info) (Const, bool) {
	var args [3]Const
	if info.Eval == nil || op.Code == MulAdd { // Whether that one is fused depends on the processor.
		return Const{}, false
	}
	for i, arg := range op.Args {
		c, ok := arg.(Const)
		if !ok {
			return Const{}, false
		}
		args[i] = c
	}
	c := info.Eval(op.T, args[:len(op.Args)])
	return c, op.Code != Bitcast || c.T != F32 || c.Finite() // A float64 does not keep each NaN of a float32.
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
	if root := As(x, Sqrt); root != nil && op.T == F32 {
		// A float64 has so many more digits that rounding a root twice is the same as rounding it once.
		if widening := As(root.Args[0], Convert); widening != nil && widening.Args[0].Type() == F32 {
			return New(Sqrt, widening.Args[0])
		}
	}
	if widening := As(x, Convert); widening != nil && op.T == F32 && from == F64 && widening.Args[0].Type() == F32 {
		return widening.Args[0]
	}
	return nil
}

func foldSelect(op *Op) Expr {
	switch cond, yes, no := op.Args[0], op.Args[1], op.Args[2]; {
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

func foldBitcast(op *Op) Expr {
	if op.T == op.Args[0].Type() {
		return op.Args[0]
	}
	return nil
}

func foldNot(op *Op) Expr {
	if inner := As(op.Args[0], Not); inner != nil {
		return inner.Args[0]
	}
	return nil
}

// foldBinary does little with floats, for which x+0 and x*0 are no identities.
func foldBinary(op *Op) Expr {
	code, x, y := op.Code, op.Args[0], op.Args[1]
	if _, constant := x.(Const); constant && (code == Add || code == Mul || code == And || code == Or) {
		x, y = y, x
	}
	switch b, constant := y.(Const); {
	case x.Type().IsFloat():
		if code == Add && y == NoChange(op.T) {
			return x
		}
	case x == y && (code == And || code == Or || code == Min || code == Max):
		return x
	case x == y && code == Sub:
		return Zero(op.T)
	case !constant:
	case b.Bits == 0 && (code == Mul || code == And), b == True && code == Or:
		return b
	case b.Bits == 0 && (code == Add || code == Sub || code == Or || code == Xor || code == Shl || code == Shr),
		b.Bits == 1 && (code == Mul || code == Div), b == True && code == And:
		return x
	}
	return nil
}

// Ceiling returns the most that the integer e can be when it is extended to 64 bits and read as unsigned.
func Ceiling(e Expr) uint64 {
	const depth = 6 // Expressions may share their parts, and then have a great many paths.
	return ceiling(e, depth)
}

func ceiling(e Expr, depth int) uint64 {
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
		if depth == 0 || len(e.Args) == 0 || !e.Args[0].Type().IsInteger() {
			break
		}
		c, constant := e.Args[len(e.Args)-1].(Const)
		switch first := ceiling(e.Args[0], depth-1); {
		case e.Code == Convert && first < 1<<(e.T.Bits()-1):
			return first
		case e.Code == And:
			return min(first, ceiling(e.Args[1], depth-1))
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
