package catalog

import (
	"encoding/binary"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/status"
)

type dictionary map[string]attribute

// attribute carries its value as bytes, because JSON has no NaN, no exact 64-bit integer and no string
// that is not Unicode.
type attribute struct {
	Type    string     `json:"type"`
	Array   bool       `json:"array"`
	Data    []byte     `json:"data,omitzero"`
	Entries dictionary `json:"entries,omitzero"`
}

var numberDecoders = map[string]func(attribute) (any, error){
	"pred": numbers[bool],
	"s8":   numbers[int8], "s16": numbers[int16], "s32": numbers[int32], "s64": numbers[int64],
	"u8": numbers[uint8], "u16": numbers[uint16], "u32": numbers[uint32], "u64": numbers[uint64],
	"f32": numbers[float32], "f64": numbers[float64],
}

// decode returns the values in the form that attr.FromMap takes.
func (d dictionary) decode(depth int) (map[string]any, error) {
	if depth > attr.MaxDepth {
		return nil, status.Invalidf("dictionaries are nested more than %d deep", attr.MaxDepth)
	}
	values := make(map[string]any, len(d))
	for _, name := range slices.Sorted(maps.Keys(d)) {
		var err error
		if values[name], err = d[name].decode(depth); err != nil {
			return nil, fmt.Errorf("attribute %q: %w", name, err)
		}
	}
	return values, nil
}

func (a attribute) decode(depth int) (any, error) {
	switch decoder := numberDecoders[a.Type]; {
	case a.Type == "string":
		return string(a.Data), nil
	case a.Type == "dictionary":
		return a.Entries.decode(depth + 1)
	case decoder == nil:
		return nil, status.Invalidf("XLA has no attributes of type %q", a.Type)
	case a.Type == "pred" && a.Array:
		return nil, status.Invalidf("XLA has no attributes that are arrays of bools")
	default:
		return decoder(a)
	}
}

func numbers[T any](a attribute) (any, error) {
	size := binary.Size(*new(T))
	values := make([]T, len(a.Data)/size)
	if len(a.Data)%size != 0 || !a.Array && len(values) != 1 {
		return nil, status.Invalidf("a value of type %s has %d bytes, and the data has %d", a.Type, size, len(a.Data))
	}
	if _, err := binary.Decode(a.Data, binary.LittleEndian, values); err != nil {
		return nil, err
	}
	if a.Array {
		return values, nil
	}
	return values[0], nil
}

func encodeDictionary(d attr.Dict) dictionary {
	encoded := make(dictionary, len(d))
	for _, e := range d {
		encoded[e.Name] = encodeAttribute(e.Value)
	}
	return encoded
}

func encodeAttribute(value any) attribute {
	switch v := value.(type) {
	case string:
		return attribute{Type: "string", Data: append([]byte{}, v...)}
	case attr.Dict:
		return attribute{Type: "dictionary", Entries: encodeDictionary(v)}
	}
	t := reflect.TypeOf(value)
	isArray := t.Kind() == reflect.Slice
	if isArray {
		t = t.Elem()
	}
	data, _ := binary.Append([]byte{}, binary.LittleEndian, value) // Any other attribute has a fixed size.
	return attribute{Type: attr.ElementOf(t).String(), Array: isArray, Data: data}
}
