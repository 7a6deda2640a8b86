package program

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// jax.export's serialize() writes a FlatBuffer that holds a portable artifact, and says how to call
// it. The artifact's main takes the position of the platform in a list, if there are several, then a
// token for each ordered effect, then only those arguments that the function uses.

// The fields of JAX's tables that are read, by their numbers in its serialization.fbs.
const (
	exportName           = 1
	exportArguments      = 3
	exportPlatforms      = 9
	exportOrderedEffects = 10
	exportDisabledChecks = 12
	exportModule         = 13
	exportKept           = 15
	exportUniqueValues   = 19
	exportArgumentValues = 22

	valueShape = 1
	valueType  = 2

	checkKind     = 0
	platformCheck = 0
)

// exportTypes gives, for each of JAX's numbers, the element type and the dimensions that it adds to an array.
var exportTypes = []hlo.Shape{
	{Type: dtype.Pred}, {Type: dtype.S8}, {Type: dtype.S16}, {Type: dtype.S32}, {Type: dtype.S64},
	{Type: dtype.U8}, {Type: dtype.U16}, {Type: dtype.U32}, {Type: dtype.U64},
	{Type: dtype.F16}, {Type: dtype.F32}, {Type: dtype.F64}, {Type: dtype.C64}, {Type: dtype.C128}, {Type: dtype.BF16},
	{Type: dtype.S4}, {Type: dtype.U4},
	{Type: dtype.F8E4M3B11FNUZ}, {Type: dtype.F8E4M3FN}, {Type: dtype.F8E4M3FNUZ}, {Type: dtype.F8E5M2}, {Type: dtype.F8E5M2FNUZ},
	{Type: dtype.Pred}, // float0, the tangent of an integer.
	{Type: dtype.F8E4M3}, {Type: dtype.F8E3M4}, {Type: dtype.F8E8M0FNU}, {Type: dtype.F4E2M1FN},
	{Type: dtype.U32, Dims: []int{2}}, {Type: dtype.U32, Dims: []int{4}}, {Type: dtype.U32, Dims: []int{4}}, // Random keys.
}

// export is what a container holds.
type export struct {
	module    []byte
	platforms []string
	// anyPlatform is set if the export turned off JAX's check of the platform.
	anyPlatform bool
	tokens      int
	// arguments are all those of the function, and kept the positions of those that main takes.
	arguments []hlo.Shape
	kept      []int
}

var errDamagedExport = errors.New("this is what jax.export's serialize() returns, but it is damaged or cut short: export the function again")

// isExport reports whether data is a FlatBuffer that holds MLIR bytecode. The container has no
// magic number, but starts with the small offset of its root table.
func isExport(data []byte) bool {
	return len(data) > 8 && binary.LittleEndian.Uint32(data) < 1024 && bytes.Contains(data, []byte(bytecodeMagic))
}

// readExport returns a program that takes the tokens and then all the arguments of the exported function.
func readExport(data []byte, platform string, stop *interrupt) (*Program, error) {
	e, err := openExport(data)
	if err != nil {
		return nil, err
	}
	index := slices.Index(e.platforms, platform)
	if index < 0 && platform != "" && !e.anyPlatform {
		return nil, fmt.Errorf("the program was exported for %s, and the platform is %s: %s",
			strings.Join(e.platforms, " and "), platform, ExportAdvice(platform))
	}
	p := Program{Format: Bytecode, Code: e.module}
	if len(e.platforms) > 1 || len(e.kept) < len(e.arguments) {
		if p.Code, err = e.wrap(max(index, 0)); err != nil {
			return nil, err
		}
	}
	outlined, err := scan(p, nil, stop)
	if err == nil && index >= 0 {
		// XLA removes the branches for the other platforms, so their targets need no handlers.
		outlined.Calls = slices.DeleteFunc(outlined.Calls, func(c Call) bool {
			return PlatformOf(c.Target) != platform && slices.Contains(e.platforms, PlatformOf(c.Target))
		})
	}
	return outlined, err
}

func openExport(data []byte) (e *export, err error) {
	defer func() {
		if recover() != nil { // The library has no verifier, and indexes with whatever offsets it finds.
			e, err = nil, errDamagedExport
		}
	}()
	root := table{flatbuffers.Table{Bytes: slices.Clip(data), Pos: flatbuffers.GetUOffsetT(data)}}
	if root.bytes(exportName) == nil { // It comes last, so it shows whether the file is whole.
		return nil, errDamagedExport
	}
	e = &export{module: root.bytes(exportModule), tokens: len(root.vector(exportOrderedEffects, flatbuffers.SizeUOffsetT))}
	for _, at := range root.vector(exportPlatforms, flatbuffers.SizeUOffsetT) {
		e.platforms = append(e.platforms, string(root.ByteVector(at)))
	}
	e.anyPlatform = slices.ContainsFunc(root.tables(exportDisabledChecks), func(check table) bool { return check.byte(checkKind) == platformCheck })
	for _, at := range root.vector(exportKept, flatbuffers.SizeUint16) {
		e.kept = append(e.kept, int(root.GetUint16(at)))
	}

	values := root.tables(exportArguments)
	if unique := root.tables(exportUniqueValues); len(values) == 0 { // JAX means to write only this form.
		for _, at := range root.vector(exportArgumentValues, flatbuffers.SizeUint32) {
			values = append(values, unique[root.GetUint32(at)])
		}
	}
	for _, value := range values {
		e.arguments = append(e.arguments, shapeOf(value))
	}
	if !bytes.HasPrefix(e.module, []byte(bytecodeMagic)) || len(e.platforms) == 0 || len(e.kept) > 0 && slices.Max(e.kept) >= len(values) {
		return nil, errDamagedExport
	}
	return e, nil
}

// shapeOf reads an abstract value. A symbolic dimension is hlo.Unbounded, and an unknown type dtype.Invalid.
func shapeOf(value table) (shape hlo.Shape) {
	dims := value.vector(valueShape, flatbuffers.SizeUOffsetT)
	for _, at := range dims[:min(len(dims), MaxRank+1)] {
		size, err := strconv.Atoi(string(value.ByteVector(at)))
		if err != nil {
			size = hlo.Unbounded
		}
		shape.Dims = append(shape.Dims, size)
	}
	if n := int(value.byte(valueType)); n < len(exportTypes) {
		shape.Type, shape.Dims = exportTypes[n].Type, append(shape.Dims, exportTypes[n].Dims...)
	}
	return shape
}

// table reads the fields of a FlatBuffers table by number. An absent one is zero.
type table struct{ flatbuffers.Table }

func slotOf(field int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + field) * flatbuffers.SizeVOffsetT)
}

func (t table) offset(field int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOf(field)))
}

func (t table) byte(field int) byte { return t.GetByteSlot(slotOf(field), 0) }

func (t table) bytes(field int) []byte {
	if offset := t.offset(field); offset != 0 {
		return t.ByteVector(t.Pos + offset)
	}
	return nil
}

// vector returns the positions of the elements, which have a size each.
func (t table) vector(field, size int) []flatbuffers.UOffsetT {
	offset := t.offset(field)
	if offset == 0 {
		return nil
	}
	elements := t.Bytes[t.Vector(offset):][:t.VectorLen(offset)*size]
	positions := make([]flatbuffers.UOffsetT, len(elements)/size)
	for i := range positions {
		positions[i] = t.Vector(offset) + flatbuffers.UOffsetT(i*size)
	}
	return positions
}

func (t table) tables(field int) (tables []table) {
	for _, at := range t.vector(field, flatbuffers.SizeUOffsetT) {
		tables = append(tables, table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}})
	}
	return tables
}
