package hlo

import (
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/wire"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Tuple is the element type that XLA gives to a tuple.
const Tuple dtype.Type = 13

// Unbounded stands for the size of a dynamic dimension that has no bound.
const Unbounded = -1

// maxTupleDepth bounds the reader's recursion.
const maxTupleDepth = 1000

// Shape is the type of a value: an array, a token or a tuple.
type Shape struct {
	Type dtype.Type
	// Dims holds the bound of a dynamic dimension, or Unbounded.
	Dims []int
	// Dynamic has one entry for each dimension, or is nil if all are static.
	Dynamic []bool
	// MinorToMajor is nil where no layout is stated.
	MinorToMajor []int
	Tiles        [][]int
	ElementBits  int
	MemorySpace  int
	Elements     []Shape
}

func readShape(message []byte, depth int) (Shape, error) {
	if depth > maxTupleDepth {
		return Shape{}, fmt.Errorf("tuples nest more than %d deep", maxTupleDepth)
	}
	var s Shape
	var dynamic []int
	err := wire.Read(message, func(f wire.Field) (err error) {
		switch f.Number {
		case 2:
			s.Type = dtype.Type(f.Int())
		case 3:
			s.Dims, err = appendInts(s.Dims, f)
		case 4:
			var element Shape
			element, err = readShape(f.Bytes(), depth+1)
			s.Elements = append(s.Elements, element)
		case 5:
			err = s.readLayout(f.Bytes())
		case 6:
			dynamic, err = appendInts(dynamic, f)
		}
		return err
	})
	for i, size := range s.Dims {
		s.Dims[i] = max(size, Unbounded)
		if i < len(dynamic) && dynamic[i] != 0 {
			if s.Dynamic == nil {
				s.Dynamic = make([]bool, len(s.Dims))
			}
			s.Dynamic[i] = true
		}
	}
	return s, err
}

func (s *Shape) readLayout(message []byte) error {
	return wire.Read(message, func(f wire.Field) (err error) {
		switch f.Number {
		case 1:
			s.MinorToMajor, err = appendInts(s.MinorToMajor, f)
		case 6:
			var tile []int
			tile, err = intsIn(f.Bytes(), 1)
			for i, size := range tile {
				tile[i] = max(size, -1) // XLA marks a merged dimension with the least int64.
			}
			s.Tiles = append(s.Tiles, tile)
		case 7:
			s.ElementBits = int(f.Int())
		case 8:
			s.MemorySpace = int(f.Int())
		}
		return err
	})
}

// IsDynamic reports whether s, or any element of it, has a dynamic dimension.
func (s Shape) IsDynamic() bool {
	return s.Dynamic != nil || slices.ContainsFunc(s.Elements, Shape.IsDynamic)
}

// Flatten returns the values that PJRT passes for s: the elements of a tuple, or else s itself.
func (s Shape) Flatten() []Shape {
	if s.Type == Tuple {
		return s.Elements
	}
	return []Shape{s}
}

func appendInts(dst []int, f wire.Field) ([]int, error) {
	values, err := f.AppendInts(nil)
	for _, v := range values {
		dst = append(dst, int(v))
	}
	return dst, err
}

// intsIn returns the values of the integer fields of message that have the given numbers.
func intsIn(message []byte, numbers ...int) (values []int, err error) {
	err = wire.Read(message, func(f wire.Field) (err error) {
		for _, number := range numbers {
			if f.Number == number {
				values, err = appendInts(values, f)
			}
		}
		return err
	})
	return values, err
}
