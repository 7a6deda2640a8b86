package xlaffi

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/host/foreign"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Use is what differs between the call sites of a handler.
type Use struct {
	Operands []pjrt.Shape
	// Attrs holds bools, numbers, strings, slices of numbers and maps like this one.
	Attrs map[string]any
	// Results may be nil if the handler declares them. One with the tag "sum" then has the whole batch, unless
	// the handler comes from [Handler.Backward].
	Results []pjrt.Shape
	// Partitions, if above 1, splits the first batch axis of a handler with a [Signature] evenly over that many
	// devices, each of which calls the handler on its own shard. The shapes above are still those of the whole
	// arrays. A program that contains the operation needs [pjrt.Partitions] and [pjrt.Shardy], which
	// [CallSite.Program] implies.
	Partitions int
}

// CallSite is a checked use of a handler, ready to be written as StableHLO.
type CallSite struct {
	spec              *handler.Spec
	attrs             attr.Dict
	operands, results []handler.Array
	shards            *shards // nil unless the batch is split
}

// CallSite checks a use as a real call would be checked, and completes it from the handler's declaration:
// result shapes, layouts, aliases and side effects.
func (h *Handler) CallSite(use Use) (*CallSite, error) {
	spec := h.spec()
	if spec.Err != nil {
		return nil, spec.Err
	}
	site, err := newCallSite(spec, use)
	if err == nil && use.Results == nil && h.primal != nil {
		use.Results = gradientShapes(h.primal, site)
		site, err = newCallSite(spec, use)
	}
	if err != nil {
		return nil, fmt.Errorf("xlaffi: call site of %s: %w", spec.Name, err)
	}
	return site, nil
}

func newCallSite(spec *handler.Spec, use Use) (*CallSite, error) {
	attrs, err := attr.FromMap(use.Attrs)
	if err != nil {
		return nil, err
	}
	declared, err := spec.Declare(internalShapes(use.Operands), internalShapes(use.Results), attrs)
	if err != nil {
		return nil, err
	}
	shards, err := splitBatch(declared, use.Partitions)
	return &CallSite{spec, attrs, declared.Operands, declared.Results, shards}, err
}

// isNil holds for what a failed Handler.CallSite returns, and for the zero value.
func (s *CallSite) isNil() bool { return s == nil || s.spec == nil }

// ResultShapes returns the shapes of the results.
func (s *CallSite) ResultShapes() []pjrt.Shape {
	if s.isNil() {
		return nil
	}
	shapes := make([]pjrt.Shape, len(s.results))
	for i, r := range s.results {
		shapes[i] = pjrt.NewShape(r.Shape.Type, r.Shape.Dims...)
	}
	return shapes
}

var valueName = regexp.MustCompile(`^%([0-9]+|[A-Za-z_$.-][A-Za-z0-9_$.-]*)(#[0-9]+)?$`)

// Op returns the operation on the named values, such as "%x", for use in a larger program. Put the name
// of the results before it, as in "%y = " or "%y:2 = ", unless there are none.
//
// In a program with several partitions, a call with side effects runs once, on the first. That needs XLA's GSPMD
// partitioner, since Shardy accepts such a call only in a manual computation, where each device makes it. An
// [Ordered] handler needs [CallSite.OrderedOp] instead.
func (s *CallSite) Op(operands ...string) (string, error) {
	if err := s.checkNames(operands); err != nil {
		return "", err
	}
	if s.spec.Ordered {
		return "", s.invalidf("the handler is ordered, and only a token keeps that order; use OrderedOp")
	}
	return s.op(operands), nil
}

// OrderedOp is [CallSite.Op] for a call that must follow the operation that gave the named token, such as
// stablehlo.create_token or another OrderedOp. It has one more result after the handler's own: the token for the
// next call. The handler sees neither token.
func (s *CallSite) OrderedOp(token string, operands ...string) (string, error) {
	if err := s.checkNames(operands, token); err != nil {
		return "", err
	}
	if s.spec.Native != nil || s.shards != nil {
		return "", s.invalidf("neither a native handler nor a call on several partitions can be ordered")
	}
	tokenArray := handler.Array{Shape: handler.Shape{Type: dtype.Token}, Alias: -1}
	ordered := CallSite{
		spec:     s.spec,
		attrs:    append(slices.Clone(s.attrs), attr.Entry{Name: foreign.TokenAttr, Value: true}).Sort(),
		operands: append(slices.Clone(s.operands), tokenArray),
		results:  append(slices.Clone(s.results), tokenArray),
	}
	return ordered.op(append(slices.Clone(operands), token)), nil
}

func (s *CallSite) checkNames(operands []string, others ...string) error {
	if s.isNil() {
		return status.Invalidf("xlaffi: write a call site: it is nil, or was not made by Handler.CallSite")
	}
	if len(operands) != len(s.operands) {
		return s.invalidf("expected the names of %d operands, got %d", len(s.operands), len(operands))
	}
	for _, name := range slices.Concat(operands, others) {
		if !valueName.MatchString(name) {
			return s.invalidf("%q is no name of an MLIR value, such as %%x", name)
		}
	}
	return nil
}

func (s *CallSite) invalidf(format string, args ...any) error {
	return status.Invalidf("xlaffi: call site of %s: %s", s.spec.Name, fmt.Sprintf(format, args...))
}

// Program returns a whole program that makes the one call. With [Use.Partitions], its arguments and results are
// shards, for [pjrt.Executable.RunSharded], but every device gets the whole of an operand that is broadcast along
// the first batch axis, and of a result that is summed along it.
func (s *CallSite) Program() []byte {
	if s.isNil() {
		return nil
	}
	typeInMain := tensorType
	if s.shards != nil {
		typeInMain = s.shards.annotatedType
	} else if s.spec.SideEffects {
		typeInMain = replicatedType
	}
	names := numbered("%arg", s.operands)
	parameters := each(s.operands, func(i int, a handler.Array) string { return names[i] + ": " + typeInMain(i, a) })
	main := fmt.Sprintf("func.func @main(%s) -> (%s) {\n  %s\n}\n",
		strings.Join(parameters, ", "), joined(s.results, typeInMain), returning("return", "%out", s.op(names), numbered("%out#", s.results), s.results))
	if s.shards != nil {
		main = s.shards.module(main)
	}
	return []byte(main)
}

// returning gives the results of an operation a name, and ends the block with those values.
func returning(terminator, name, op string, values []string, results []handler.Array) string {
	if len(results) == 0 {
		return op + "\n  " + terminator
	}
	return fmt.Sprintf("%s:%d = %s\n  %s %s : %s",
		name, len(results), op, terminator, strings.Join(values, ", "), joined(results, tensorType))
}

func (s *CallSite) op(operands []string) string {
	switch {
	case s.shards != nil:
		return s.shardedOp(operands)
	case s.spec.SideEffects:
		return s.customCall(operands, onFirstPartition)
	}
	return s.customCall(operands)
}

func (s *CallSite) customCall(operands []string, more ...string) string {
	attributes := []string{"api_version = 4 : i32"}
	if len(s.attrs) > 0 {
		attributes = append(attributes, "backend_config = "+s.attrs.String())
	}
	if s.spec.SideEffects {
		attributes = append(attributes, "has_side_effect = true")
	}
	attributes = append(append(attributes, more...),
		"operand_layouts = ["+joined(s.operands, layoutAttribute)+"]",
		"result_layouts = ["+joined(s.results, layoutAttribute)+"]")
	if aliases := s.aliases(); len(aliases) > 0 {
		attributes = append(attributes, "output_operand_aliases = ["+strings.Join(aliases, ", ")+"]")
	}
	return fmt.Sprintf("stablehlo.custom_call @%s(%s) {%s} : %s",
		attr.Identifier(s.spec.Name), strings.Join(operands, ", "), strings.Join(attributes, ", "), s.functionType())
}

func (s *CallSite) functionType() string {
	return "(" + joined(s.operands, tensorType) + ") -> (" + joined(s.results, tensorType) + ")"
}

func (s *CallSite) aliases() []string {
	var aliases []string
	for i, r := range s.results {
		if r.Alias < 0 {
			continue
		}
		index := "" // A single result is no tuple.
		if len(s.results) > 1 {
			index = strconv.Itoa(i)
		}
		aliases = append(aliases, fmt.Sprintf(
			"#stablehlo.output_operand_alias<output_tuple_indices = [%s], operand_index = %d, operand_tuple_indices = []>", index, r.Alias))
	}
	return aliases
}

func each(arrays []handler.Array, write func(int, handler.Array) string) []string {
	texts := make([]string, len(arrays))
	for i, a := range arrays {
		texts[i] = write(i, a)
	}
	return texts
}

func joined(arrays []handler.Array, write func(int, handler.Array) string) string {
	return strings.Join(each(arrays, write), ", ")
}

func numbered(prefix string, arrays []handler.Array) []string {
	return each(arrays, func(i int, _ handler.Array) string { return prefix + strconv.Itoa(i) })
}

func tensorType(_ int, a handler.Array) string { return pjrt.Shape(a.Shape).MLIR() }

func layoutAttribute(_ int, a handler.Array) string {
	axes := ""
	if len(a.Layout) > 0 {
		axes = strings.ReplaceAll(fmt.Sprint(a.Layout), " ", ", ")
	}
	return fmt.Sprintf("dense<%s> : tensor<%dxindex>", axes, len(a.Layout))
}

// internalShapes keeps nil apart from empty.
func internalShapes(shapes []pjrt.Shape) []handler.Shape {
	if shapes == nil {
		return nil
	}
	internal := make([]handler.Shape, len(shapes))
	for i, s := range shapes {
		internal[i] = handler.Shape(s)
	}
	return internal
}
