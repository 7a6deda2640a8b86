package xlaffi

import (
	"reflect"
	"slices"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/handler"
)

// describeParams tells hosts what the variant takes.
func (v *variant) describeParams() handler.Params {
	return handler.Params{
		Operands: v.operands.describe(), Results: v.results.describe(), Attrs: describeAttrs(v.attrs, v.stateAttrs),
		ComputesShapes: v.rule != nil,
	}
}

func (l *bufferList) describe() (fields handler.Fields) {
	for _, f := range l.all() {
		fields = append(fields, handler.Field{
			Name: f.name, Doc: f.doc, Type: f.element, Variadic: f == l.rest, NoGrad: f.noGrad, FixedRank: f.exactRank, Sum: f.sum,
		})
	}
	return fields
}

// describeAttrs takes plans that read one dictionary. A plan may be nil.
func describeAttrs(plans ...*dictPlan) (described handler.Attributes) {
	for _, p := range plans {
		if p == nil {
			continue
		}
		described.Open = described.Open || len(p.all) > 0
		for _, f := range p.fields {
			if slices.ContainsFunc(described.Fields, func(a handler.Attribute) bool { return a.Name == f.name }) {
				continue
			}
			a := handler.Attribute{Name: f.name, Doc: f.doc, Class: attrClasses[classOf(f.typ)].name, Nested: describeAttrs(f.nested)}
			if f.optional {
				a.Default = f.valueIfAbsent()
			}
			described.Fields = append(described.Fields, a)
		}
	}
	return described
}

// valueIfAbsent returns what dictPlan.fill leaves in the field, in the form of an attribute.
func (f *attrField) valueIfAbsent() any {
	if f.hasDefault {
		return f.defaultValue
	}
	if f.nested == nil {
		d, _ := attr.FromMap(map[string]any{f.name: reflect.Zero(f.typ).Interface()}) // planValue has checked the type.
		return d[0].Value
	}
	var entries attr.Dict
	for _, nested := range f.nested.fields {
		entries = append(entries, attr.Entry{Name: nested.name, Value: nested.valueIfAbsent()})
	}
	return entries.Sort()
}
