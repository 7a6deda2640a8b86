package xlaffi

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/xlacall/xlacall/internal/signature"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Signature declares that the handler does the same independent work for each member of a batch. The text
// gives the shapes of one member's operands and results, as for NumPy's generalized ufuncs:
//
//	()->()              element-wise
//	(n),(n)->()         a dot product
//	(m,n),(n)->(m)      a matrix times a vector
//	(3),(3)->(3)        a cross product
//	(n)->(k),(k)        two results, whose size is the integer attribute "k"
//	(n),(m)->(n+m-1)    a convolution; sizes can be computed with + - * / and parentheses
//
// Those are the core axes, and they are the last axes of each array. The axes before them are the batch.
// The operands' batch axes broadcast against each other as in NumPy, and every result has the whole batch.
// Nothing is copied, so an operand may have fewer members than the batch: use [Arg.At] or [Batch] to find
// the right one.
//
// Result shapes follow from the signature. An [AnyResult] has the element type of the operand that its
// "like" tag names, or else of the first. If a result's size is neither an operand's nor an attribute, add
// [ResultShapes], whose rule then sees and returns core axes only. Under JAX, vmap becomes one call, and
// each device works on its own shard of the batch.
//
// A result with the tag "sum" is added up over the batch axes that the call site leaves out of it, or gives the size 1.
// It starts at zero, and the handler adds each member's part to [Result.At], which several members may share.
//
// Division rounds down. A call in which a computed size is negative, or divides by zero, is an error.
func Signature(text string) Option {
	return Option{func(o *options) error {
		parsed, err := signature.Parse(text)
		if err != nil {
			return fmt.Errorf("the signature %q: %w", text, err)
		}
		o.signature, o.signatureText = &cores{parsed, parsed.Names()}, parsed.String()
		return nil
	}}
}

// cores applies a signature to shapes.
type cores struct {
	signature.Signature
	names []string
}

// checkFields compares the signature with the params, when the handler is defined.
func (s *cores) checkFields(p *plan) error {
	if err := errors.Join(p.operands.checkCores(s.Operands), p.results.checkCores(s.Results)); err != nil {
		return fmt.Errorf("the signature %v: %w", s, err)
	}
	for _, axis := range s.names {
		if f := p.attrs.field(axis); f != nil && !s.operandsHave(axis) && classOf(f.typ) != intAttr {
			return fmt.Errorf("the signature %v: the attribute %q gives a size, so it must be an integer, not a %v", s, axis, f.typ)
		}
	}
	for _, name := range s.names {
		// A result's own axis is known only after the operands have been checked.
		given := slices.Contains(slices.Concat(s.Results...), name) && !slices.Contains(signature.Names(s.Operands...), name)
		if !given && !s.operandsHave(name) && p.attrs.field(name) == nil {
			return fmt.Errorf("the signature %v computes a size from %s, which must be an axis of an operand or an integer attribute", s, name)
		}
	}
	return nil
}

func (s *cores) operandsHave(axis string) bool {
	return slices.Contains(slices.Concat(s.Operands...), axis)
}

func (l *bufferList) checkCores(list []signature.Core) error {
	if !l.takes(len(list)) {
		return fmt.Errorf("it has %s, and the params have %s", status.Count(len(list), l.noun), l.expectedCount())
	}
	for i, c := range list {
		switch f, _ := l.field(i); {
		case f.element == dtype.Token:
			return fmt.Errorf("%s is a token; to order the calls, use the option Ordered", l.label(i))
		case f.exactRank:
			return fmt.Errorf("the tag of %s fixes its rank, which leaves no room for a batch", l.label(i))
		case f.layout.columnMajor && len(c) < 2:
			return fmt.Errorf("%s is column-major, which needs two core axes", l.label(i))
		}
	}
	return nil
}

// axisSizes holds the size of each named core axis, and what gave it.
type axisSizes map[string]axisSize

type axisSize struct {
	size   int
	source string
}

// bind checks the core axes of an array, and learns those that are new. It skips those that are computed.
func (known axisSizes) bind(c signature.Core, shape pjrt.Shape, label string) error {
	if len(shape.Dims) < len(c) || shape.Type == dtype.Token {
		return status.Invalidf("%s: expected an array that ends in the axes %v, got %v", label, c, shape)
	}
	for i, size := range coreOf(c, shape) {
		switch want, ok := known.get(c[i]); {
		case signature.Computed(c[i]):
		case !ok:
			known[c[i]] = axisSize{size, label}
		case want.size != size && want.source == "":
			return status.Invalidf("%s: expected an array that ends in the axes %v, got %v", label, c, shape)
		case want.size != size:
			return status.Invalidf("%s: expected an array that ends in the axes %v with %s = %d, as in %s, got %v",
				label, c, c[i], want.size, want.source, shape)
		}
	}
	return nil
}

func (known axisSizes) get(axis string) (axisSize, bool) {
	if fixed, err := strconv.Atoi(axis); err == nil {
		return axisSize{size: fixed}, true
	}
	size, ok := known[axis]
	return size, ok
}

// size returns the size of an axis, which may be computed.
func (known axisSizes) size(s *cores, axis string) (int, error) {
	if plain, ok := known.get(axis); ok {
		return plain.size, nil
	}
	var values []string
	for _, name := range signature.Names(signature.Core{axis}) {
		if _, ok := known[name]; !ok {
			return 0, status.Errorf(status.FailedPrecondition,
				"the handler does not declare the size of %s in the signature %v; add an attribute of that name or the option ResultShapes, or give the results", name, s)
		}
		values = append(values, fmt.Sprintf(", %s = %d", name, known[name].size))
	}
	size, err := signature.Evaluate(axis, func(name string) int { return known[name].size })
	if err != nil {
		return 0, status.Invalidf("the signature %v: the size %s%s: %w", s, axis, strings.Replace(strings.Join(values, ""), ",", " with", 1), err)
	}
	return size, nil
}

// checkComputed checks the axes of an array that bind has skipped.
func (known axisSizes) checkComputed(s *cores, c signature.Core, shape pjrt.Shape, label string) error {
	for i, got := range coreOf(c, shape) {
		if !signature.Computed(c[i]) {
			continue
		}
		want, err := known.size(s, c[i])
		if err != nil {
			return err
		}
		if want != got {
			return status.Invalidf("%s: expected an array that ends in the axes %v with %s = %d, got %v", label, c, c[i], want, shape)
		}
	}
	return nil
}

// coreOf returns the sizes of the core axes in a shape that has them.
func coreOf(c signature.Core, shape pjrt.Shape) []int { return shape.Dims[len(shape.Dims)-len(c):] }

// batchOf returns the sizes of the other axes.
func batchOf(c signature.Core, shape pjrt.Shape) []int { return shape.Dims[:len(shape.Dims)-len(c)] }

// broadcast returns the batch of operands that have their core axes, or false if they do not broadcast.
func (s *cores) broadcast(operands []pjrt.Shape) ([]int, bool) {
	batch := []int{}
	for i, shape := range operands {
		own := batchOf(s.Operands[i], shape)
		if missing := len(own) - len(batch); missing > 0 {
			batch = slices.Concat(own[:missing], batch)
		}
		for axis, size := range own {
			switch common := &batch[len(batch)-len(own)+axis]; {
			case *common == 1:
				*common = size
			case size != 1 && size != *common:
				return nil, false
			}
		}
	}
	return batch, true
}

// batchedResults returns the results that the signature demands. Sizes and element types that it leaves
// open come from the given results, which may be nil.
func (v *variant) batchedResults(params unsafe.Pointer, operands, given []pjrt.Shape) ([]pjrt.Shape, error) {
	s := v.signature
	if len(operands) != len(s.Operands) {
		return nil, status.Invalidf("expected %s for the signature %v, got %d %v", status.Count(len(s.Operands), "operand"), s, len(operands), operands)
	}
	sizes, err := v.knownSizes(params, operands)
	if err != nil {
		return nil, err
	}
	batch, ok := s.broadcast(operands)
	if !ok {
		return nil, status.Invalidf("the batch axes of the operands %v do not broadcast; the signature is %v", operands, s)
	}
	if pjrt.NewShape(dtype.Pred, batch...).Len() < 0 {
		return nil, status.Invalidf("the batch %v has too many members", batch)
	}
	asked := given
	if v.rule != nil {
		if given, err = v.resultsFromRule(params, s.oneMember(operands)); err != nil {
			return nil, err
		}
	}
	if given != nil && len(given) != len(s.Results) {
		return nil, status.Invalidf("expected %s for the signature %v, got %d %v", status.Count(len(s.Results), "result"), s, len(given), given)
	}
	for i, shape := range given {
		if err := sizes.bind(s.Results[i], shape, v.results.label(i)); err != nil {
			return nil, err
		}
	}
	results := make([]pjrt.Shape, len(s.Results))
	for i, c := range s.Results {
		if given != nil {
			if err := sizes.checkComputed(s, c, given[i], v.results.label(i)); err != nil {
				return nil, err
			}
		}
		own, err := v.resultBatch(i, batch, asked)
		if err != nil {
			return nil, err
		}
		results[i] = pjrt.NewShape(v.resultType(i, operands, given), own...)
		for _, axis := range c {
			size, err := sizes.size(s, axis)
			if err != nil {
				return nil, err
			}
			results[i].Dims = append(results[i].Dims, size)
		}
		if results[i].Type == dtype.Invalid {
			return nil, errUndeclared(v.results.label(i))
		}
	}
	return results, nil
}

func (v *variant) knownSizes(params unsafe.Pointer, operands []pjrt.Shape) (axisSizes, error) {
	sizes := axisSizes{}
	for i, shape := range operands {
		if err := sizes.bind(v.signature.Operands[i], shape, v.operands.label(i)); err != nil {
			return nil, err
		}
	}
	for _, axis := range v.signature.names {
		f := v.attrs.field(axis)
		if _, known := sizes[axis]; known || f == nil {
			continue
		}
		var size int
		value := reflect.NewAt(f.typ, unsafe.Add(params, f.offset)).Elem()
		if err := assignScalar(reflect.ValueOf(&size).Elem(), value); err != nil || size < 0 {
			return nil, status.Invalidf("attribute %q: expected the size of an axis, got %v", axis, value)
		}
		sizes[axis] = axisSize{size, "the attribute"}
	}
	for i, shape := range operands {
		if err := sizes.checkComputed(v.signature, v.signature.Operands[i], shape, v.operands.label(i)); err != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func (s *cores) oneMember(operands []pjrt.Shape) []pjrt.Shape {
	member := make([]pjrt.Shape, len(operands))
	for i, shape := range operands {
		member[i] = pjrt.NewShape(shape.Type, coreOf(s.Operands[i], shape)...)
	}
	return member
}

func (v *variant) resultType(i int, operands, given []pjrt.Shape) dtype.Type {
	switch f, model := v.results.field(i); {
	case f.element != dtype.Invalid:
		return f.element
	case model >= 0 && model < len(operands):
		return operands[model].Type
	case given != nil:
		return given[i].Type
	case len(operands) > 0:
		return operands[0].Type
	}
	return dtype.Invalid
}
