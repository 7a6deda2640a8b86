package program

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// functionType reads "(params) -> results".
func (s *textScanner) functionType(l lexer) (params, results []hlo.Shape) {
	l = s.resolve(l)
	params = s.shapes(l, 0)
	if l.skip(); l.kind != arrowToken {
		return params, nil
	}
	if l.next(); l.kind != '(' {
		return params, []hlo.Shape{s.shape(l, 0)}
	}
	results = s.shapes(l, 0)
	i := 0
	for item := range l.items() {
		if item.next(); item.kind == '<' {
			item.skip()
		}
		results[i].MinorToMajor = s.layoutIn(item)
		i++
	}
	return params, results
}

// layoutIn returns the order of dimensions that the attributes of a result ask for, or nil.
func (s *textScanner) layoutIn(attributes lexer) []int {
	if attributes = s.resolve(attributes); attributes.kind != '{' {
		return nil
	}
	for key := range attributes.items() {
		if key.name() == layoutAttribute {
			key.next()
			return orderOf(s.resolve(key.peek()).name())
		}
	}
	return nil
}

// shapes reads the types, named or not, within a bracket.
func (s *textScanner) shapes(l lexer, depth int) []hlo.Shape {
	var shapes []hlo.Shape
	for item := range l.items() {
		if colon := item.peek(); colon.kind == ':' {
			item = colon.peek()
		}
		shapes = append(shapes, s.shape(item, depth))
	}
	return shapes
}

// shape reads a type. One that PJRT cannot pass, such as a tuple in a tuple, is dtype.Invalid.
func (s *textScanner) shape(l lexer, depth int) hlo.Shape {
	switch l = s.resolve(l); string(l.bytes()) {
	case "tensor":
		return s.tensor(l.peek())
	case "!stablehlo.token", "!mhlo.token":
		return hlo.Shape{Type: dtype.Token}
	case "tuple":
		if depth == 0 {
			return hlo.Shape{Type: hlo.Tuple, Elements: s.shapes(l.peek(), depth+1)}
		}
	}
	return hlo.Shape{}
}

// readDims appends the dimensions of "<2x?xf32>" to dims, and returns the offset of the element type.
// It goes by bytes, since "2x?xf32" is one token and "2 x ? x f32" is five.
func (s *textScanner) readDims(bracket lexer, dims []int) (_ []int, element int) {
	if bracket.kind != '<' {
		return dims, len(s.text)
	}
	i := bracket.end
	// current passes spaces, and returns the byte after them.
	current := func() byte {
		for ; i < len(s.text); i++ {
			if c := s.text[i]; c > ' ' {
				return c
			}
		}
		return 0
	}
	for element = i; len(dims) <= 64*MaxRank; element = i {
		size := 0
		if c := current(); c == '?' || c == '*' {
			size = hlo.Unbounded
			i++
		}
		for ; size >= 0 && i < len(s.text) && s.text[i] >= '0' && s.text[i] <= '9'; i++ {
			size = min(size, math.MaxInt/10-1)*10 + int(s.text[i]-'0')
		}
		if current() != 'x' {
			break
		}
		dims = append(dims, size)
		i++
	}
	return dims, element
}

// tensor reads "<2x?xf32, encoding>".
func (s *textScanner) tensor(bracket lexer) hlo.Shape {
	dims, offset := s.readDims(bracket, nil)
	l := s.from(offset)
	element := s.resolve(l)
	name := element.name()
	if element.next(); name == "complex" {
		name += "<" + s.resolve(element.peek()).name() + ">"
	}
	shape := hlo.Shape{Dims: dims}
	shape.Type, _ = dtype.Parse(name)

	if l.next(); l.kind == '<' {
		l.skip()
	}
	if l.kind != ',' {
		return withBounds(shape, nil)
	}
	return withBounds(shape, boundsIn(s.resolve(l.peek())))
}

// boundsIn reads "#stablehlo.bounds<4, ?>" or "#stablehlo.type_extensions<bounds = [4, ?]>".
func boundsIn(l lexer) (bounds []int) {
	if name := l.name(); !strings.HasSuffix(name, ".bounds") && !strings.HasSuffix(name, ".type_extensions") {
		return nil
	}
	for ; l.kind != '>' && l.kind != endToken; l.next() {
		if bound, err := strconv.Atoi(l.name()); err == nil {
			bounds = append(bounds, bound)
		} else if l.is("?") {
			bounds = append(bounds, hlo.Unbounded)
		}
	}
	return bounds
}

// withBounds marks the open dimensions of shape as dynamic, and gives them their bounds.
func withBounds(shape hlo.Shape, bounds []int) hlo.Shape {
	if !slices.Contains(shape.Dims, hlo.Unbounded) {
		return shape
	}
	shape.Dynamic = make([]bool, len(shape.Dims))
	for i, size := range shape.Dims {
		if shape.Dynamic[i] = size == hlo.Unbounded; shape.Dynamic[i] && i < len(bounds) {
			shape.Dims[i] = max(bounds[i], hlo.Unbounded)
		}
	}
	return shape
}
