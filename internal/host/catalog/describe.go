package catalog

import (
	"encoding/json"

	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

type description struct {
	Doc          string            `json:"doc,omitzero"`
	Signature    string            `json:"signature,omitzero"`
	Batching     string            `json:"batching"`
	Ordered      bool              `json:"ordered,omitzero"`
	Constructs   string            `json:"constructs,omitzero"`
	Rules        map[string]string `json:"rules,omitempty"`
	SavesResults bool              `json:"saves_results,omitzero"`
	SkipsZeros   bool              `json:"skips_zeros,omitzero"`
	NoRule       string            `json:"no_rule,omitzero"`
	Overloads    []overload        `json:"overloads"`
}

type overload struct {
	Operands       []field          `json:"operands"`
	Results        []field          `json:"results"`
	Attrs          []attributeField `json:"attrs"`
	AnyAttrs       bool             `json:"any_attrs,omitzero"`
	ComputesShapes bool             `json:"computes_shapes,omitzero"`
}

type field struct {
	Name     string `json:"name"`
	Type     string `json:"type,omitzero"`
	Variadic bool   `json:"variadic,omitzero"`
	NoGrad   bool   `json:"nograd,omitzero"`
	Doc      string `json:"doc,omitzero"`
}

type attributeField struct {
	Name    string     `json:"name"`
	Type    string     `json:"type"`
	Default *attribute `json:"default,omitzero"`
	Doc     string     `json:"doc,omitzero"`
}

// Describe returns what holds for every call of a handler, as JSON.
func Describe(spec *handler.Spec) []byte {
	d := description{
		Doc: spec.Doc, Signature: spec.Signature, Batching: spec.Batching, Ordered: spec.Ordered, Constructs: spec.Constructs,
		Rules: map[string]string{}, SavesResults: spec.SavesResults, SkipsZeros: spec.SkipsZeros, NoRule: spec.NoRule, Overloads: []overload{},
	}
	for kind, rule := range spec.Rules {
		if rule != nil {
			d.Rules[handler.RuleKind(kind).String()] = rule.Name
		}
	}
	for _, p := range spec.Overloads {
		d.Overloads = append(d.Overloads, overload{fields(p.Operands), fields(p.Results), attributeFields(p.Attrs), p.Attrs.Open, p.ComputesShapes})
	}
	encoded, _ := json.Marshal(d) // Strings, bools and bytes always encode.
	return encoded
}

func fields(described handler.Fields) []field {
	list := make([]field, len(described))
	for i, f := range described {
		list[i] = field{Name: f.Name, Variadic: f.Variadic, NoGrad: f.NoGrad, Doc: f.Doc}
		if f.Type != dtype.Invalid {
			list[i].Type = f.Type.String()
		}
	}
	return list
}

func attributeFields(described handler.Attributes) []attributeField {
	list := make([]attributeField, len(described.Fields))
	for i, f := range described.Fields {
		list[i] = attributeField{Name: f.Name, Type: f.Class, Doc: f.Doc}
		if f.Default != nil {
			list[i].Default = new(encodeAttribute(f.Default))
		}
	}
	return list
}
