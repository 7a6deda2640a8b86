// Package wire writes and reads the protocol buffer wire format, with no schema.
//
// PJRT passes a few small messages as bytes. Handling them by field number keeps protobuf's
// reflection, and XLA's generated code, out of every program that imports pjrt.
package wire

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed is wrapped by every error that the reader itself reports.
var ErrMalformed = errors.New("malformed protocol buffer")

// Message is an encoded message. Its methods append one field, even a zero one, and return the
// longer message, as append does. The zero Message is empty.
type Message []byte

func (m Message) tag(number int, t protowire.Type) Message {
	return protowire.AppendTag(m, protowire.Number(number), t)
}

// Int appends a field of any varint type but the zigzag ones.
func (m Message) Int(number int, v int64) Message {
	return protowire.AppendVarint(m.tag(number, protowire.VarintType), uint64(v))
}

// Bool appends a bool field.
func (m Message) Bool(number int, v bool) Message {
	return m.Int(number, int64(protowire.EncodeBool(v)))
}

// Double appends a double field.
func (m Message) Double(number int, v float64) Message {
	return protowire.AppendFixed64(m.tag(number, protowire.Fixed64Type), math.Float64bits(v))
}

// Bytes appends a bytes field, or a nested message.
func (m Message) Bytes(number int, v []byte) Message {
	return protowire.AppendBytes(m.tag(number, protowire.BytesType), v)
}

// Text appends a string field.
func (m Message) Text(number int, v string) Message {
	return m.Bytes(number, []byte(v))
}

// Ints appends a packed repeated varint field.
func (m Message) Ints(number int, vs []int64) Message {
	var packed []byte
	for _, v := range vs {
		packed = protowire.AppendVarint(packed, uint64(v))
	}
	return m.Bytes(number, packed)
}

// Field is one occurrence of a field. An accessor that does not fit Type gives a zero value.
type Field struct {
	Number int
	Type   protowire.Type

	scalar uint64
	data   []byte
}

// Int returns the value of an integer or enum field.
func (f Field) Int() int64 { return int64(f.scalar) }

// Bool returns the value of a bool field.
func (f Field) Bool() bool { return f.scalar != 0 }

// Double returns the value of a double field.
func (f Field) Double() float64 {
	if f.Type != protowire.Fixed64Type {
		return 0
	}
	return math.Float64frombits(f.scalar)
}

// Bytes returns a bytes field or a nested message. It shares memory with the message being read.
func (f Field) Bytes() []byte { return f.data }

// Text returns a copy of a string field.
func (f Field) Text() string { return string(f.data) }

// AppendInts appends the values of a repeated varint field, packed or not, to dst.
func (f Field) AppendInts(dst []int64) ([]int64, error) {
	switch f.Type {
	case protowire.VarintType:
		return append(dst, f.Int()), nil
	case protowire.BytesType:
		for rest := f.data; len(rest) > 0; {
			v, n := protowire.ConsumeVarint(rest)
			if n < 0 {
				return dst, fmt.Errorf("%w: field %d has a bad packed integer", ErrMalformed, f.Number)
			}
			dst, rest = append(dst, int64(v)), rest[n:]
		}
		return dst, nil
	default:
		return dst, fmt.Errorf("%w: field %d does not hold varints", ErrMalformed, f.Number)
	}
}

// Read calls visit for each field of message, in order, and stops at the first error.
func Read(message []byte, visit func(Field) error) error {
	for len(message) > 0 {
		field, rest, err := next(message)
		if err != nil {
			return err
		}
		if err := visit(field); err != nil {
			return err
		}
		message = rest
	}
	return nil
}

// Check reports why message is not a sequence of fields.
func Check(message []byte) error { return Read(message, func(Field) error { return nil }) }

// TrimZeros returns the message at the start of a buffer that held only zeros before. No field starts with a zero.
func TrimZeros(buffer []byte) []byte {
	rest := buffer
	for len(rest) > 0 && rest[0] != 0 {
		var err error
		if _, rest, err = next(rest); err != nil {
			return buffer // Its reader reports what is wrong.
		}
	}
	return buffer[:len(buffer)-len(rest)]
}

func next(b []byte) (Field, []byte, error) {
	number, kind, n := protowire.ConsumeTag(b)
	if n < 0 || !number.IsValid() {
		return Field{}, nil, fmt.Errorf("%w: bad field number", ErrMalformed)
	}
	f, b := Field{Number: int(number), Type: kind}, b[n:]
	switch kind {
	case protowire.VarintType:
		f.scalar, n = protowire.ConsumeVarint(b)
	case protowire.Fixed64Type:
		f.scalar, n = protowire.ConsumeFixed64(b)
	case protowire.Fixed32Type:
		var v uint32
		v, n = protowire.ConsumeFixed32(b)
		f.scalar = uint64(v)
	case protowire.BytesType:
		f.data, n = protowire.ConsumeBytes(b)
		f.data = slices.Clip(f.data)
	default: // XLA's messages have no groups.
		return Field{}, nil, fmt.Errorf("%w: field %d has wire type %d", ErrMalformed, f.Number, kind)
	}
	if n < 0 {
		return Field{}, nil, fmt.Errorf("%w: field %d is cut short", ErrMalformed, f.Number)
	}
	return f, b[n:], nil
}
