package xlaffi

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/xlacall/xlacall/pjrt/dtype"
)

// plan is what Define learns from a params struct.
type plan struct {
	operands, results bufferList
	attrs             *dictPlan
}

// bufferList is the operand fields, or the result fields, in order.
type bufferList struct {
	noun   string
	fields []*bufferField
	rest   *bufferField
}

// bufferField is a field that takes an operand or result, or all remaining ones.
type bufferField struct {
	role
	bufferTag
	name, doc string
	offset    uintptr
	// model is the index of the operand that "like" or "alias" names, or -1. For the remaining results it
	// is that of the first remaining operand.
	model int
}

// field returns the field that takes buffer i, and the operand that the buffer must be like, or -1.
func (l *bufferList) field(i int) (f *bufferField, model int) {
	if i < len(l.fields) {
		return l.fields[i], l.fields[i].model
	}
	if l.rest.model < 0 {
		return l.rest, -1
	}
	return l.rest, l.rest.model + i - len(l.fields)
}

// label names buffer i in a message.
func (l *bufferList) label(i int) string {
	if i < len(l.fields) {
		return fmt.Sprintf("%s %d (%s)", l.noun, i, l.fields[i].name)
	}
	return fmt.Sprintf("%s %d (%s[%d])", l.noun, i, l.rest.name, i-len(l.fields))
}

func planParams(t reflect.Type) (*plan, error) {
	p := &plan{operands: bufferList{noun: "operand"}, results: bufferList{noun: "result"}, attrs: &dictPlan{typ: t}}
	err := walkFields(t, 0, func(f reflect.StructField) error {
		r, rest, ok := roleOf(f.Type)
		if !ok {
			return p.attrs.add(f)
		}
		return p.addBuffer(f, r, rest)
	})
	if err != nil {
		return nil, err
	}
	for _, list := range []*bufferList{&p.operands, &p.results} {
		for _, f := range list.all() {
			if err := p.resolveModel(f, f == list.rest); err != nil {
				return nil, fmt.Errorf("field %s: %w", f.name, err)
			}
		}
	}
	return p, nil
}

func (l *bufferList) all() []*bufferField {
	if l.rest == nil {
		return l.fields
	}
	return append(slices.Clip(l.fields), l.rest)
}

// walkFields visits a struct's fields with their offsets from base. An embedded struct without a tag
// contributes its own fields.
func walkFields(t reflect.Type, base uintptr, visit func(reflect.StructField) error) error {
	if t.Kind() != reflect.Struct || isOurs(t) {
		return fmt.Errorf("expected a struct of your own, got %v", t)
	}
	for f := range t.Fields() {
		f.Offset += base
		tag, tagged := f.Tag.Lookup("xla")
		switch {
		case f.Name == "_" || tag == "-":
		case f.Anonymous && !tagged && f.Type.Kind() == reflect.Struct && !isOurs(f.Type):
			if err := walkFields(f.Type, f.Offset, visit); err != nil {
				return err
			}
		default:
			if err := visit(f); err != nil {
				return fmt.Errorf("field %s: %w", f.Name, err)
			}
		}
	}
	return nil
}

// isOurs tells the field types from a user's struct that embeds one, and so has its methods too.
func isOurs(t reflect.Type) bool {
	if t == reflect.TypeFor[Attrs]() || t == reflect.TypeFor[AnyBuffer]() {
		return true
	}
	return t.PkgPath() == reflect.TypeFor[AnyArg]().PkgPath() && t.Implements(reflect.TypeFor[hasRole]())
}

func roleOf(t reflect.Type) (r role, rest, ok bool) {
	if t == reflect.TypeFor[[]AnyArg]() || t == reflect.TypeFor[[]AnyResult]() {
		t, rest = t.Elem(), true
	}
	field, ok := reflect.Zero(t).Interface().(hasRole)
	if !ok || !isOurs(t) {
		return role{}, false, false
	}
	return field.role(), rest, true
}

func (p *plan) addBuffer(f reflect.StructField, r role, rest bool) error {
	tag, err := parseBufferTag(f.Tag.Get("xla"))
	if err != nil {
		return err
	}
	list := &p.operands
	if r.result {
		list = &p.results
	}
	switch {
	case list.rest != nil:
		return fmt.Errorf("it follows %s, which takes all remaining %ss", list.rest.name, list.noun)
	case r.element == dtype.Token && f.Tag.Get("xla") != "":
		return errors.New("a token takes no tag")
	case r.element.IsSubByte() && !r.packed:
		return fmt.Errorf("elements of %v are packed; use PackedArg or PackedResult", r.element)
	case tag.noGrad && r.result:
		return errors.New("nograd belongs on an operand")
	case tag.alias != "" && !r.result:
		return errors.New("alias belongs on the result")
	case tag.sum && !r.result:
		return errors.New("sum belongs on a result")
	case tag.sum && tag.alias != "":
		return errors.New("a sum starts at zero, so it can have no alias")
	case tag.sum && (r.packed || r.element == dtype.Pred):
		return fmt.Errorf("elements of %v cannot be summed", r.element)
	}
	field := &bufferField{role: r, bufferTag: tag, name: f.Name, doc: f.Tag.Get("doc"), offset: f.Offset, model: -1}
	if rest {
		list.rest = field
	} else {
		list.fields = append(list.fields, field)
	}
	return nil
}

func (p *plan) resolveModel(f *bufferField, rest bool) error {
	name := f.like + f.alias
	if name == "" {
		return nil
	}
	operands := p.operands.all()
	i := slices.IndexFunc(operands, func(o *bufferField) bool { return o.name == name && o != f })
	switch {
	case i < 0:
		return fmt.Errorf("no other operand field is named %s", name)
	case rest != (operands[i] == p.operands.rest):
		return fmt.Errorf("only one of it and %s is a slice", name)
	case operands[i].element == dtype.Token:
		return fmt.Errorf("%s is a token", name)
	}
	f.model = i
	if f.alias != "" {
		return p.checkAlias(f, operands[i])
	}
	return nil
}

func (p *plan) checkAlias(result, operand *bufferField) error {
	if result.element != dtype.Invalid && operand.element != dtype.Invalid && result.element != operand.element {
		return fmt.Errorf("it is %v, and its alias %s is %v", result.element, operand.name, operand.element)
	}
	rank := max(result.rank, operand.rank)
	if !result.exactRank && !operand.exactRank {
		rank = max(rank, 2)
	}
	if !slices.Equal(result.layout.forRank(rank), operand.layout.forRank(rank)) {
		return fmt.Errorf("its layout differs from that of its alias %s", operand.name)
	}
	for _, other := range p.results.all() {
		if other != result && other.alias == result.alias {
			return fmt.Errorf("%s has the alias %s too", other.name, operand.name)
		}
	}
	return nil
}
