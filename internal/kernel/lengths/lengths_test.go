package lengths

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func holds(text string, count int, args ...int) bool {
	return Parse(text).Holds(count, func(i int) int { return args[i] })
}

func TestAProofHoldsUpToTheLastElement(t *testing.T) {
	const strided = "const 0,count,loop 0 1,arg 0,mul 2 3,arg 1,check 4 5" // x[i*stride]
	assert.True(t, holds(strided, 10, 3, 28))
	assert.False(t, holds(strided, 10, 3, 27))
	assert.False(t, holds(strided, 10, -1, 28))
	assert.False(t, holds(strided, 5, 1<<62, math.MaxInt), "the product wraps")

	const triangle = "const 0,arg 0,loop 0 1,loop 0 2,sub 2 3,check 4 1" // x[i-j] for j < i < len(x)
	assert.True(t, holds(triangle, 1, 1000))
}

func TestATextThatIsNotUnderstoodProvesNothing(t *testing.T) {
	for _, text := range []string{"", "pow 0 0", "const", "const x", "const 1,add 0 1", "arg -1"} {
		assert.False(t, holds(text, 1), text)
	}
}

// passes runs the steps for every value of their loops.
func passes(steps []step, values []*big.Int) bool {
	if len(steps) == 0 {
		return true
	}
	s, v := steps[0], new(big.Int)
	if s.op == Const {
		return passes(steps[1:], append(values, big.NewInt(int64(s.numbers[0]))))
	}
	a, b, c := values[s.numbers[0]], values[s.numbers[1]], values[s.numbers[2]]
	pick := func(first bool, x, y *big.Int) *big.Int { return map[bool]*big.Int{true: x, false: y}[first] }
	switch less := a.Cmp(b) < 0; s.op {
	case Loop:
		for i := a.Int64(); i < b.Int64(); i++ {
			if !passes(steps[1:], append(values, big.NewInt(i))) {
				return false
			}
		}
		return true
	case Div, Rem:
		if b.Sign() == 0 {
			return false
		}
		quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
		v = pick(s.op == Div, quotient, remainder)
	case Add:
		v.Add(a, b)
	case Sub:
		v.Sub(a, b)
	case Mul:
		v.Mul(a, b)
	case Min, Max:
		v = pick(less == (s.op == Min), a, b)
	case Less:
		v = pick(less, big.NewInt(1), v)
	case Select:
		v = pick(a.Sign() != 0, b, c)
	default:
		if v = a; a.Sign() < 0 || !less {
			return false
		}
	}
	return passes(steps[1:], append(values, v))
}

func TestWhatIsProvedIsTrue(t *testing.T) {
	random, proved := rand.New(rand.NewPCG(1, 2)), 0
	ops := []Op{Loop, Add, Sub, Mul, Div, Rem, Min, Max, Less, Select}
	for range 20000 {
		var b Builder
		b.Step(Loop, b.Step(Const, random.IntN(4)-1), b.Step(Const, 3+random.IntN(5)))
		for range 1 + random.IntN(4) {
			op := ops[random.IntN(len(ops))]
			b.Step(op, []int{random.IntN(b.Len()), random.IntN(b.Len()), random.IntN(b.Len())}[:arities[op]]...)
		}
		b.Step(Check, b.Len()-1, random.IntN(b.Len()))
		if p := Parse(b.String()); p.Holds(1, nil) {
			proved++
			require.True(t, passes(p.steps, nil), b.String())
		}
	}
	assert.Greater(t, proved, 1000)
}
