package xlaffi

import (
	"fmt"
	"math"
	"reflect"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/status"
)

// assign sets dst to an attribute's value. Numbers convert within range, because JAX sends every Python
// number at 64 bits, but a float never becomes an integer.
func assign(dst reflect.Value, nested *dictPlan, value any) error {
	src := reflect.ValueOf(value)
	d, isDict := value.(attr.Dict)
	switch {
	case isDict && nested != nil:
		if err := checkKnown(d, nested); err != nil {
			return err
		}
		return nested.fill(dst.Addr().UnsafePointer(), d, false)
	case isDict || !classOf(dst.Type()).accepts(classOf(src.Type())) && !isEmptyArrayFor(dst, src):
		return status.Invalidf("expected %s, got %s", classOf(dst.Type()), attr.Describe(value))
	case dst.Kind() != reflect.Slice:
		if dst.Kind() == reflect.Float32 && src.CanFloat() && src.Float() != 0 && float32(src.Float()) == 0 {
			return status.Invalidf("%v is too small for float32, and would become 0", src)
		}
		return assignScalar(dst, src)
	}
	dst.Set(reflect.MakeSlice(dst.Type(), src.Len(), src.Len()))
	if dst.Type().Elem() == src.Type().Elem() {
		reflect.Copy(dst, src)
		return nil
	}
	for i := range src.Len() {
		if err := assignScalar(dst.Index(i), src.Index(i)); err != nil {
			return fmt.Errorf("element %d: %w", i, err)
		}
	}
	return nil
}

// isEmptyArrayFor lets an empty array suit any slice: NumPy makes one of floats unless told otherwise.
func isEmptyArrayFor(dst, src reflect.Value) bool {
	return dst.Kind() == reflect.Slice && src.Kind() == reflect.Slice && src.Len() == 0
}

func assignScalar(dst, src reflect.Value) error {
	if !fits(dst, src) {
		return status.Invalidf("%v is out of range for %v", src, dst.Kind())
	}
	dst.Set(src.Convert(dst.Type()))
	return nil
}

func fits(dst, src reflect.Value) bool {
	switch {
	case dst.CanFloat() && src.CanFloat():
		return math.IsInf(src.Float(), 0) || !math.IsInf(src.Convert(dst.Type()).Float(), 0)
	case dst.CanInt() && src.CanInt():
		return !dst.OverflowInt(src.Int())
	case dst.CanInt():
		return src.Uint() <= math.MaxInt64 && !dst.OverflowInt(int64(src.Uint()))
	case dst.CanUint() && src.CanInt():
		return src.Int() >= 0 && !dst.OverflowUint(uint64(src.Int()))
	case dst.CanUint():
		return !dst.OverflowUint(src.Uint())
	}
	return true
}

// attrClass is a set of Go types whose values convert to one another.
type attrClass int

const (
	boolAttr attrClass = iota
	intAttr
	floatAttr
	stringAttr
	intsAttr
	floatsAttr
	dictAttr
)

// attrClasses has each class's name in a handler's description, and in a message.
var attrClasses = [...]struct{ name, phrase string }{
	boolAttr:   {"bool", "a bool"},
	intAttr:    {"int", "an integer"},
	floatAttr:  {"float", "a float"},
	stringAttr: {"string", "a string"},
	intsAttr:   {"ints", "an array of integers"},
	floatsAttr: {"floats", "an array of floats"},
	dictAttr:   {"dictionary", "a dictionary"},
}

func classOf(t reflect.Type) attrClass {
	switch {
	case t.Kind() == reflect.Struct:
		return dictAttr
	case t.Kind() == reflect.String:
		return stringAttr
	case t.Kind() == reflect.Bool:
		return boolAttr
	case t.Kind() == reflect.Slice && attr.ElementOf(t.Elem()).IsFloat():
		return floatsAttr
	case t.Kind() == reflect.Slice:
		return intsAttr
	case attr.ElementOf(t).IsFloat():
		return floatAttr
	}
	return intAttr
}

func (c attrClass) accepts(given attrClass) bool {
	return c == given || c == floatAttr && given == intAttr || c == floatsAttr && given == intsAttr
}

func (c attrClass) String() string { return attrClasses[c].phrase }
