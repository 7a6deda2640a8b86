package main

import (
	"math/bits"

	"golang.org/x/exp/constraints"
)

type number interface {
	constraints.Integer | constraints.Float
}

// plain replaces a NaN, whose sign and payload are not specified.
func plain[T constraints.Float](x T) T {
	if x != x {
		return 42
	}
	return x
}

func choose[T any](first bool, x, y T) T {
	if first {
		return x
	}
	return y
}

type pair[T number] struct{ first, second T }

func (p pair[T]) swapped() pair[T] {
	p = pair[T]{p.second, p.first}
	return p
}

func total[T number](x []T) (sum T) {
	for _, v := range x {
		sum += v
	}
	return
}

func bump[T number](x []T, i int) T {
	x[i]++
	return x[i]
}

func wide(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	sum, carry := bits.Add64(hi, lo, x&1)
	difference, borrow := bits.Sub32(uint32(sum), uint32(y), uint32(carry))
	top, _ := bits.Mul32(difference, uint32(x))
	return sum + uint64(top+borrow)
}
