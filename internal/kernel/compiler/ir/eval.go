package ir

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/xlacall/xlacall/xlaffi/kernel"
)

// The functions here compute operations, for folding and for the interpreter. A float32 is computed as a float64,
// which has so many more digits that rounding twice changes nothing.

type evaluator = func(t Type, args []Const) Const

// InMemory returns the bits that c has when it is stored.
func (c Const) InMemory() uint64 {
	if c.T == F32 {
		return uint64(math.Float32bits(float32(c.Float())))
	}
	return c.Bits << (64 - c.T.Bits()) >> (64 - c.T.Bits())
}

// FromMemory returns the value whose stored form is the low bits of word.
func FromMemory(t Type, word uint64) Const {
	switch t {
	case F32:
		return Float(t, float64(math.Float32frombits(uint32(word))))
	case Bool:
		return Truth(uint8(word) != 0)
	}
	return Int(t, int64(word))
}

func arithmetic(integer func(x, y int64) int64, float func(x, y float64) float64) evaluator {
	return func(t Type, a []Const) Const {
		if t.IsFloat() {
			return Float(t, float(a[0].Float(), a[1].Float()))
		}
		return Int(t, integer(a[0].Int(), a[1].Int()))
	}
}

func onFloat(f func(float64) float64) evaluator {
	return func(t Type, a []Const) Const { return Float(t, f(a[0].Float())) }
}

func counting(f func(uint64) int) evaluator {
	return func(t Type, a []Const) Const { return Int(t, int64(min(f(a[0].Bits), t.Bits()))) }
}

func quotient(t Type, a []Const) Const {
	switch {
	case t.IsFloat():
		return Float(t, a[0].Float()/a[1].Float())
	case a[1].Bits == 0:
		return Zero(t)
	case t.IsSigned():
		return Int(t, a[0].Int()/a[1].Int())
	}
	return Const{t, a[0].Bits / a[1].Bits}
}

func remainder(t Type, a []Const) Const { return Int(t, a[0].Int()-quotient(t, a).Int()*a[1].Int()) }

func shiftLeft(t Type, a []Const) Const { return Int(t, a[0].Int()<<a[1].Bits) }

func shiftRight(t Type, a []Const) Const {
	if t.IsSigned() {
		return Int(t, a[0].Int()>>a[1].Bits)
	}
	return Const{t, a[0].Bits >> a[1].Bits}
}

func order(x, y Const) int {
	switch {
	case x.T.IsFloat():
		return cmp.Compare(x.Float(), y.Float())
	case x.T.IsSigned():
		return cmp.Compare(x.Int(), y.Int())
	}
	return cmp.Compare(x.Bits, y.Bits)
}

func comparing(holds func(order int) bool, ofNaN bool) evaluator {
	return func(_ Type, a []Const) Const {
		if a[0].T.IsFloat() && (math.IsNaN(a[0].Float()) || math.IsNaN(a[1].Float())) {
			return Truth(ofNaN)
		}
		return Truth(holds(order(a[0], a[1])))
	}
}

// extreme gives the maximum for the sign 1, and the minimum for -1.
func extreme(sign int) evaluator {
	return func(t Type, a []Const) Const {
		switch s := float64(sign); {
		case t.IsFloat():
			return Float(t, s*max(s*a[0].Float(), s*a[1].Float()))
		case order(a[0], a[1]) == sign:
			return a[0]
		}
		return a[1]
	}
}

func negation(t Type, a []Const) Const {
	if t.IsFloat() {
		return Const{t, a[0].Bits ^ 1<<63}
	}
	return Int(t, -a[0].Int())
}

func complement(t Type, a []Const) Const {
	if t == Bool {
		return Truth(a[0] == False)
	}
	return Int(t, ^a[0].Int())
}

func selection(_ Type, a []Const) Const {
	if a[0] == True {
		return a[1]
	}
	return a[2]
}

func fused(t Type, a []Const) Const {
	if t == F32 {
		return Float(t, float64(kernel.FMA(float32(a[0].Float()), float32(a[1].Float()), float32(a[2].Float()))))
	}
	return Float(t, math.FMA(a[0].Float(), a[1].Float(), a[2].Float()))
}

func highProduct(t Type, a []Const) Const {
	high, _ := bits.Mul64(a[0].Bits, a[1].Bits)
	return Const{t, high}
}

// conversion gives what amd64 gives for a float that is out of range, whichever processor runs the generator.
func conversion(t Type, a []Const) Const {
	x := a[0]
	truncated := func(v float64, bits int) int64 {
		if math.Abs(v) < math.Ldexp(1, bits-1) {
			return int64(v)
		}
		return -1 << (bits - 1)
	}
	switch {
	case t.IsFloat() && x.T.IsFloat():
		return Float(t, x.Float())
	case t == F32 && x.T == U64:
		return Float(t, float64(float32(x.Bits)))
	case t == F32:
		return Float(t, float64(float32(x.Int())))
	case t == F64 && x.T == U64:
		return Float(t, float64(x.Bits))
	case t == F64:
		return Float(t, float64(x.Int()))
	case !x.T.IsFloat():
		return Int(t, x.Int())
	case t == U64 && !(x.Float() < 1<<63):
		return Int(t, truncated(Float(x.T, x.Float()-(1<<63)).Float(), 64)|math.MinInt64)
	case t == I64 || t == U64 || t == U32:
		return Int(t, truncated(x.Float(), 64))
	}
	return Int(t, truncated(x.Float(), 32))
}

func fitting(t Type, a []Const) Const {
	start, stride, limit := a[0].Bits, a[1].Int(), a[2].Bits
	switch {
	case start >= limit:
		return Zero(t)
	case stride > 0:
		return Const{t, min((limit-1-start)/uint64(stride), 1<<40) + 1}
	}
	return Const{t, min(start/uint64(-stride), 1<<40) + 1}
}
