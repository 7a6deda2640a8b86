package ir

import "math"

// Rule gives a function's derivative in the place of its code.
type Rule struct {
	// Func takes the function's parameters, its results, and the tangent of each parameter that moves. It gives the
	// tangent of each result that moves, and is linear in the tangents.
	Func            *Func
	Params, Results []Value
	// Known says that it is a rule of the standard library's, or of package kernel's. The function is then pure.
	Known bool
	// Linear is the number of leading parameters in which such a function is linear.
	Linear int
}

// Value is a parameter or a result in Go, which has several scalars.
type Value struct {
	Scalars int
	// Moves says that it holds floats.
	Moves bool
	// Units, unless it is 0, says that it is a slice, each of whose elements has so many of Unit.
	Units int
	Unit  Type
}

// Layout says where the scalars of a Go value lie in its memory.
type Layout struct {
	Size int
	// T is the type of a scalar, and otherwise Raw.
	T     Type
	Parts []Part
}

// Part is Count values in a row.
type Part struct {
	*Layout
	Offset, Count int
}

// NoChange is the tangent of what does not move. Adding it changes no float, so that the sum can be folded.
func NoChange(t Type) Const { return Float(t, math.Copysign(0, -1)) }

// A derivative returns what the tangent t of argument i adds to that of an operation's result y. Each is a
// multiplication by a number, so it also returns what the result's cotangent adds to that of the argument.
// At an edge, each does as JAX does.
type derivative = func(args []Expr, y Expr, i int, t Expr) Expr

var derivatives = map[Code]derivative{
	Add: func(_ []Expr, _ Expr, _ int, t Expr) Expr { return t },
	Sub: func(_ []Expr, _ Expr, i int, t Expr) Expr { return []Expr{t, New(Neg, t)}[i] },
	Neg: func(_ []Expr, _ Expr, _ int, t Expr) Expr { return New(Neg, t) },
	Mul: ofProduct, Scale: ofProduct, MulAdd: ofProduct, FMA: ofProduct,
	Div: func(args []Expr, y Expr, i int, t Expr) Expr {
		t = New(Scale, t, New(Div, Float(y.Type(), 1), args[1]))
		return []Expr{t, New(Scale, t, New(Neg, y))}[i]
	},
	Sqrt: func(_ []Expr, y Expr, _ int, t Expr) Expr { return New(Scale, t, New(Div, Float(y.Type(), 0.5), y)) },
	Rsqrt: func(_ []Expr, y Expr, _ int, t Expr) Expr {
		return New(Scale, t, New(Mul, New(Mul, Float(F32, -0.5), y), New(Mul, y, y)))
	},
	Abs: func(args []Expr, y Expr, _ int, t Expr) Expr {
		return New(Select, New(Ge, args[0], Zero(y.Type())), t, New(Neg, t))
	},
	Copysign: func(args []Expr, y Expr, i int, t Expr) Expr {
		if i == 1 {
			return NoChange(y.Type())
		}
		return New(Mul, New(Select, New(Ge, args[0], Zero(y.Type())), t, New(Neg, t)), New(Copysign, Float(y.Type(), 1), args[1]))
	},
	Min: ofExtreme(Lt), Max: ofExtreme(Gt),
	Select: func(args []Expr, y Expr, i int, t Expr) Expr {
		if i == 1 {
			return New(Select, args[0], t, NoChange(y.Type()))
		}
		return New(Select, args[0], NoChange(y.Type()), t)
	},
	Convert: func(args []Expr, y Expr, _ int, t Expr) Expr {
		if t.Type() == y.Type() {
			return To(args[0].Type(), t)
		}
		return To(y.Type(), t)
	},
}

func ofProduct(args []Expr, _ Expr, i int, t Expr) Expr {
	if i == 2 {
		return t
	}
	return New(Scale, t, args[1-i])
}

// ofExtreme gives each of two equal arguments a half.
func ofExtreme(wins Code) derivative {
	return func(args []Expr, y Expr, i int, t Expr) Expr {
		tie := New(Select, New(Eq, args[0], args[1]), New(Mul, t, Float(y.Type(), 0.5)), NoChange(y.Type()))
		return New(Select, New(wins, args[i], args[1-i]), t, tie)
	}
}

func scaled(t Type, a []Const) Const {
	if a[0].Float() == 0 {
		return Zero(t)
	}
	return Float(t, a[0].Float()*a[1].Float())
}

func foldScale(op *Op) Expr {
	t, factor := op.Args[0], op.Args[1]
	switch c, constant := t.(Const); {
	case constant && c.Float() == 0:
		return NoChange(op.T)
	case constant:
		return New(Mul, t, factor)
	}
	switch c, constant := factor.(Const); {
	case constant && c.Float() == 1:
		return t
	case constant && c.Finite():
		return New(Mul, t, factor)
	}
	return nil
}
