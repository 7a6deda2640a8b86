package catalog

import (
	"cmp"
	"encoding/json"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/status"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

type request struct {
	Target   string     `json:"target"`
	Operands []shape    `json:"operands"`
	Results  []shape    `json:"results"`
	Attrs    dictionary `json:"attrs"`
	Rules    bool       `json:"rules"`
}

type shape struct {
	Type string `json:"type"`
	Dims []int  `json:"dims"`
}

type reply struct {
	Operands []array             `json:"operands,omitzero"`
	Results  []array             `json:"results,omitzero"`
	Batch    []int               `json:"batch,omitzero"`
	Rules    map[string]ruleCall `json:"rules,omitzero"`
	Mistakes []string            `json:"mistakes,omitzero"`
	Code     status.Code         `json:"code,omitzero"`
	Error    string              `json:"error,omitzero"`
}

type array struct {
	shape
	Layout         []int `json:"layout"`
	Alias          *int  `json:"alias,omitzero"`
	Core           *int  `json:"core,omitzero"`
	Differentiable bool  `json:"differentiable,omitzero"`
	Sum            bool  `json:"sum,omitzero"`
}

type ruleCall struct {
	Target   string     `json:"target"`
	Operands []shape    `json:"operands,omitzero"`
	Results  []shape    `json:"results,omitzero"`
	Attrs    dictionary `json:"attrs,omitzero"`
	Batching string     `json:"batching,omitzero"`
	Unwanted bool       `json:"unwanted,omitzero"`
	Error    string     `json:"error,omitzero"`
}

// Declare answers one request. A failure is a reply too.
func (c *Catalog) Declare(text []byte) []byte {
	var r reply
	// A rule's error has the user's methods, and a panic in one must not unwind into the host.
	panicked := execution.Guard(func() (err error) {
		if r, err = c.declare(text); err != nil {
			r = failure(err)
		}
		return nil
	})
	if panicked != nil {
		r = failure(panicked)
	}
	encoded, _ := json.Marshal(r) // Strings, integers and bytes always encode.
	return encoded
}

func failure(err error) reply {
	return reply{Code: status.Of(err), Error: cmp.Or(err.Error(), "an error without a message")}
}

func (c *Catalog) declare(text []byte) (d reply, err error) {
	var r request
	if err := json.Unmarshal(text, &r); err != nil {
		return d, status.Invalidf("malformed request: %w", err)
	}
	spec := c.find(r.Target)
	if spec == nil {
		return d, status.Errorf(status.NotFound, "the library has no handler named %q", r.Target)
	}
	operands, err := shapes("operand", r.Operands)
	if err != nil {
		return d, err
	}
	results, err := shapes("result", r.Results)
	if err != nil {
		return d, err
	}
	values, err := r.Attrs.decode(0)
	if err != nil {
		return d, err
	}
	attrs, err := attr.FromMap(values)
	if err != nil {
		return d, err
	}
	declared, err := spec.Declare(operands, results, attrs)
	if err != nil {
		return d, err
	}
	return r.answer(declared, spec.Derive(declared, attrs)), nil
}

func (r *request) answer(d handler.Declaration, derived handler.Derivation) reply {
	answer := reply{Operands: r.arrays(d, d.Operands), Results: r.arrays(d, d.Results), Batch: d.Batch}
	for _, mistake := range derived.Mistakes {
		answer.Mistakes = append(answer.Mistakes, mistake.Error())
	}
	if r.Rules {
		answer.Rules = map[string]ruleCall{}
		for _, call := range derived.Calls {
			answer.Rules[call.Kind.String()] = encodeRuleCall(call)
		}
	}
	return answer
}

func encodeRuleCall(call handler.RuleCall) ruleCall {
	encoded := ruleCall{Target: call.Spec.Name}
	if call.Err != nil {
		encoded.Error = call.Err.Error()
		return encoded
	}
	for _, s := range call.Operands {
		encoded.Operands = append(encoded.Operands, encodeShape(s))
	}
	for _, s := range call.Results {
		encoded.Results = append(encoded.Results, encodeShape(s))
	}
	encoded.Attrs, encoded.Batching, encoded.Unwanted = encodeDictionary(call.Attrs), call.Batching, call.TakesUnwanted
	return encoded
}

// shapes keeps nil, which asks for the declared results, apart from empty.
func shapes(noun string, given []shape) ([]handler.Shape, error) {
	if given == nil {
		return nil, nil
	}
	parsed := make([]handler.Shape, len(given))
	for i, s := range given {
		element, err := dtype.Parse(s.Type)
		if err != nil {
			return nil, status.Invalidf("%s %d: %w", noun, i, err)
		}
		parsed[i] = handler.Shape{Type: element, Dims: s.Dims}
	}
	return parsed, nil
}

// encodeShape writes the dims of a scalar as a list too, and not as null.
func encodeShape(s handler.Shape) shape { return shape{s.Type.String(), append([]int{}, s.Dims...)} }

func (r *request) arrays(d handler.Declaration, declared []handler.Array) []array {
	list := make([]array, len(declared))
	for i, a := range declared {
		list[i] = array{shape: encodeShape(a.Shape), Layout: append([]int{}, a.Layout...), Differentiable: r.Rules && a.Differentiable, Sum: a.Sum}
		if a.Alias >= 0 {
			list[i].Alias = &a.Alias
		}
		if d.Batch != nil {
			list[i].Core = &a.Core
		}
	}
	return list
}
