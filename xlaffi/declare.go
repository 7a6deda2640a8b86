package xlaffi

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// declare implements handler.Spec.Declare, with the checks that a real call site gets.
func declare(variants []*variant, givenOperands, givenResults []handler.Shape, attrs attr.Dict) (handler.Declaration, error) {
	operands, results := publicShapes(givenOperands), publicShapes(givenResults)
	i, err := choose(variants, operands, results)
	if err != nil {
		return handler.Declaration{}, err
	}
	v := variants[i]
	decoded, err := v.decode(attrs)
	if err == nil {
		results, err = v.settle(decoded.params, operands, results)
	}
	if err != nil {
		return handler.Declaration{}, err
	}
	d := handler.Declaration{Operands: v.operands.arrays(operands), Results: v.results.arrays(results), Overload: i, WritesAll: v.writesAll}
	if s := v.signature; s != nil {
		d.Batch, _ = s.broadcast(operands)
		for i, c := range s.Operands {
			d.Operands[i].Core = len(c)
		}
		for i, c := range s.Results {
			d.Results[i].Core = len(c)
		}
	}
	return d, nil
}

// declareNative can only repeat what the caller says.
func declareNative(operands, results []handler.Shape, _ attr.Dict) (handler.Declaration, error) {
	if results == nil {
		return handler.Declaration{}, status.Errorf(status.FailedPrecondition, "a native handler does not declare its results; give them")
	}
	list := bufferList{rest: &bufferField{model: -1}}
	return handler.Declaration{Operands: list.arrays(publicShapes(operands)), Results: list.arrays(publicShapes(results))}, nil
}

// settle checks the shapes of a call site whose element types match, and returns its results. If they
// are nil, it takes them from the declaration.
func (v *variant) settle(params unsafe.Pointer, operands, results []pjrt.Shape) ([]pjrt.Shape, error) {
	if err := v.checkShapes(&v.operands, operands, operands); err != nil {
		return nil, err
	}
	declared, err := v.declaredResults(params, operands, results)
	if err != nil {
		return nil, err
	}
	if results != nil && !slices.EqualFunc(results, declared, pjrt.Shape.Equal) {
		return nil, status.Invalidf("expected the results %v, got %v", declared, results)
	}
	return declared, v.checkShapes(&v.results, declared, operands)
}

// declaredResults takes the given results, which may be nil, where the handler leaves the choice open.
func (v *variant) declaredResults(params unsafe.Pointer, operands, given []pjrt.Shape) ([]pjrt.Shape, error) {
	switch {
	case v.signature != nil:
		return v.batchedResults(params, operands, given)
	case v.rule != nil:
		return v.resultsFromRule(params, operands)
	case given != nil:
		return given, nil
	}
	return v.suitable(v.resultsFromTags(operands))
}

func (v *variant) resultsFromRule(params unsafe.Pointer, operands []pjrt.Shape) ([]pjrt.Shape, error) {
	b, results := newBinding(v, params, operands, nil, nil, false), []pjrt.Shape{}
	err := execution.Guard(func() error {
		declared, err := v.rule(b.params)
		results = append(results, declared...)
		return err
	})
	return v.suitable(results, err)
}

func (v *variant) suitable(results []pjrt.Shape, err error) ([]pjrt.Shape, error) {
	if err != nil {
		return nil, err
	}
	if err := v.results.checkTypes(results); err != nil {
		return nil, fmt.Errorf("the declared results do not suit the params: %w", err)
	}
	return results, nil
}

func (p *plan) resultsFromTags(operands []pjrt.Shape) ([]pjrt.Shape, error) {
	count := len(p.results.fields)
	if rest := p.results.rest; rest != nil {
		if rest.model < 0 {
			return nil, errUndeclared("the remaining results (" + rest.name + ")")
		}
		count += len(operands) - rest.model
	}
	results := make([]pjrt.Shape, count)
	for i := range results {
		switch f, model := p.results.field(i); {
		case model >= 0:
			results[i] = f.shapeLike(operands[model])
		case f.element == dtype.Token, f.element != dtype.Invalid && f.exactRank && f.rank == 0:
			results[i] = pjrt.NewShape(f.element)
		default:
			return nil, errUndeclared(p.results.label(i))
		}
	}
	return results, nil
}

func errUndeclared(what string) error {
	return status.Errorf(status.FailedPrecondition,
		`the handler does not declare the shape of %s; add a "like" tag or the option ResultShapes, or give the results`, what)
}

func (l *bufferList) arrays(shapes []pjrt.Shape) []handler.Array {
	arrays := make([]handler.Array, len(shapes))
	for i, shape := range shapes {
		f, model := l.field(i)
		if f.alias == "" || shape.Type == dtype.Token {
			model = -1
		}
		layout := f.layout.forRank(len(shape.Dims))
		if shape.Type == dtype.Token {
			layout = []int{}
		}
		arrays[i] = handler.Array{Shape: handler.Shape(pjrt.NewShape(shape.Type, shape.Dims...)), Layout: layout, Alias: model, Sum: f.sum}
		arrays[i].Differentiable = !f.noGrad && (shape.Type.IsFloat() || shape.Type.IsComplex())
	}
	return arrays
}

// publicShapes keeps nil apart from empty.
func publicShapes(shapes []handler.Shape) []pjrt.Shape {
	if shapes == nil {
		return nil
	}
	public := make([]pjrt.Shape, len(shapes))
	for i, s := range shapes {
		public[i] = pjrt.Shape(s)
	}
	return public
}
