package handler

import (
	"slices"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// Params describes the params struct of one overload.
type Params struct {
	Operands, Results Fields
	Attrs             Attributes
	// ComputesShapes says that a Go function gives the shapes of the results.
	ComputesShapes bool
}

// Fields lists the fields that take operands, or those that take results.
type Fields []Field

// Variadic reports whether the last field takes all that remain.
func (l Fields) Variadic() bool { return len(l) > 0 && l[len(l)-1].Variadic }

// Field takes one buffer, or if it is variadic all that remain.
type Field struct {
	Name, Doc string
	// Type is dtype.Invalid for any element type.
	Type                             dtype.Type
	Variadic, NoGrad, FixedRank, Sum bool
}

// Attributes describes a dictionary of attributes.
type Attributes struct {
	Fields []Attribute
	// Open says that other names are accepted too.
	Open bool
}

// Attribute describes one attribute.
type Attribute struct {
	Name, Doc string
	// Class is "bool", "int", "float", "string", "ints", "floats" or "dictionary".
	Class string
	// Default is what the handler sees if the attribute is absent, as in an attr.Entry. It is nil for a required one.
	Default any
	// Nested describes a dictionary.
	Nested Attributes
}

// fixedRank returns the name of a field whose rank is fixed, if there is one.
func (p Params) fixedRank() (name string, found bool) {
	for _, f := range slices.Concat(p.Operands, p.Results) {
		if f.FixedRank {
			return f.Name, true
		}
	}
	return "", false
}

func (p Params) anyType() bool {
	return slices.ContainsFunc(slices.Concat(p.Operands, p.Results), func(f Field) bool { return f.Type == dtype.Invalid })
}

// sums reports whether the field that takes buffer i has the tag "sum".
func (l Fields) sums(i int) bool {
	if l.Variadic() {
		i = min(i, len(l)-1)
	}
	return i < len(l) && l[i].Sum
}

func (l Fields) takeCount(shapes []Shape) bool {
	if l.Variadic() {
		return len(shapes) >= len(l)-1
	}
	return len(shapes) == len(l)
}

func (l Fields) takeTypes(shapes []Shape) bool {
	if !l.takeCount(shapes) {
		return false
	}
	for i, f := range l {
		if f.Type != dtype.Invalid && f.Type != shapes[i].Type {
			return false
		}
	}
	return true
}

func (a Attributes) find(name string) (Attribute, bool) {
	if i := slices.IndexFunc(a.Fields, func(f Attribute) bool { return f.Name == name }); i >= 0 {
		return a.Fields[i], true
	}
	return Attribute{}, false
}

// complete returns the attributes as the handler sees them, with a value for each absent one.
func (a Attributes) complete(given attr.Dict) attr.Dict {
	completed := slices.Clone(given)
	for i, e := range completed {
		if nested, ok := e.Value.(attr.Dict); ok {
			f, _ := a.find(e.Name)
			completed[i].Value = f.Nested.complete(nested)
		}
	}
	for _, f := range a.Fields {
		if _, ok := given.Get(f.Name); !ok && f.Default != nil {
			completed = append(completed, attr.Entry{Name: f.Name, Value: f.Default})
		}
	}
	return completed.Sort()
}

// keepKnown drops the attributes that a has no use for, unless they are among the required.
func (a Attributes) keepKnown(d, required attr.Dict) attr.Dict {
	kept := attr.Dict{}
	for _, e := range d {
		f, known := a.find(e.Name)
		value, isRequired := required.Get(e.Name)
		if nested, ok := e.Value.(attr.Dict); ok && known {
			requiredNested, _ := value.(attr.Dict)
			e.Value = f.Nested.keepKnown(nested, requiredNested)
		}
		if known || isRequired || a.Open {
			kept = append(kept, e)
		}
	}
	return kept
}

// within reports whether other has a field for each of a's.
func (a Attributes) within(other Attributes) bool {
	return other.Open || !slices.ContainsFunc(a.Fields, func(f Attribute) bool {
		counterpart, ok := other.find(f.Name)
		return f.Name != UnwantedAttr && (!ok || !f.Nested.within(counterpart.Nested))
	})
}
