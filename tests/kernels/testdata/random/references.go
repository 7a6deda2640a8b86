package main

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
)

var (
	squares = [...]float32{0, 1, 4, 9}
	stairs  = [][]int16{{1}, {2, 3}, {4, 5, 6}, {7, 8, 9, 10}}
)

func listOf[T any](x ...T) []T { return x }

func exchange[T any](a, b *T) { *a, *b = *b, *a }

func keep[T any](to *[]T, x T) {
	own := [4]T{1: x, 3: (*to)[1]}
	*to = own[:]
}

func sorted[T number](x []T) []T {
	y := slices.Clone(x)
	slices.SortStableFunc(y, func(a, b T) int { return cmp.Compare(b, a) })
	return y
}

func grid[T any](rows, columns int) (all [][]T) {
	for range rows {
		all = append(all, make([]T, columns))
	}
	return all
}

func counting[T number](n int, from T) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := 0; i < n && yield(from+T(i)); i++ {
		}
	}
}

func fibonacci(n int) int {
	if n < 2 {
		return n
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

var errZero = errors.New("zero")

func positive[T number](x T) (T, error) {
	switch {
	case x == 0:
		return 1, errZero
	case x < 0:
		return 2, fmt.Errorf("%v is negative", x)
	}
	return x, nil
}

func orElse[T number](x T, err error) T {
	if err != nil {
		return x + 5
	}
	return x
}

// node has fields of several sizes, with gaps between them.
type node[T number] struct {
	tag   uint8
	value T
	items []T
	next  *node[T]
}

func ring[T number](n int, x T) *node[T] {
	first := &node[T]{value: x, items: make([]T, 4)}
	first.next = first
	for range n - 1 {
		first.next = first.next.pushed(x + 1)
	}
	return first
}

func (n *node[T]) pushed(x T) *node[T] { return &node[T]{n.tag + 1, x, n.items, n} }

func (n *node[T]) sum(depth int) T {
	if depth == 0 {
		return n.items[1]
	}
	return n.value + T(n.tag) + n.next.sum(depth-1)
}

// block is too large to be split into variables.
type block[T number] struct {
	cells [40]T
	last  *T
}

func newBlock[T number](x T) (b block[T]) {
	b.cells[2], b.last = x, &x
	return b
}

func (b block[T]) reversed() block[T] {
	slices.Reverse(b.cells[:])
	return b
}

type stepper[T number] interface{ step(x T, fuel int) T }

type (
	offset[T number]   struct{ by T }
	stepFunc[T number] func(T, int) T
	wrapped[T number]  struct {
		tag int16
		stepper[T]
	}
)

func (o offset[T]) step(x T, _ int) T      { return x + o.by }
func (f stepFunc[T]) step(x T, fuel int) T { return f(x, fuel) }

func (n *node[T]) step(x T, _ int) T {
	n.value, x = x, n.value
	return x
}

func (b *block[T]) step(x T, _ int) T {
	b.cells[1] += x
	return *b.last
}

func kindOf[T number](s stepper[T]) T {
	switch s := s.(type) {
	case offset[T]:
		return s.by
	case *node[T], *block[T]:
		return 2
	case wrapped[T]:
		return T(s.tag)
	}
	return 4
}

func stepTwice[T number, S stepper[T]](s S, x T, fuel int) T { return s.step(s.step(x, fuel), fuel) }

func halve[T number](x T, _ int) T { return x / 2 }

func counter[T number](count T) func(T, int) T {
	return func(x T, _ int) T {
		count += x
		return count
	}
}

func then[T number](f, g func(T, int) T) func(T, int) T {
	return func(x T, fuel int) T {
		if fuel <= 0 {
			return x
		}
		return g(f(x, fuel-1), fuel-1)
	}
}
