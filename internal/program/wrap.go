package program

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// wrappedMain is the name that an export's own main gets.
const wrappedMain = "xlacall.exported_main"

var errCannotWrap = errors.New("the export has unused arguments or several platforms, and its module is damaged, " +
	"or too old or too new to be adapted: pass exported.mlir_module() of an export for one platform")

// wrap returns the module with a new main, which takes the tokens and all the arguments. It calls
// the old one with the platform's index as a constant, so that XLA keeps only that platform's code.
func (e *export) wrap(platform int) ([]byte, error) {
	f := vhloFile{openBytecode(e.module)}
	module, ok := f.openModule()
	at := slices.IndexFunc(module.ops, func(op bytecodeOp) bool {
		return op.name == "vhlo.func_v1" && f.text(f.attributesOf(op)["sym_name"]) == "main"
	})
	if !ok || at < 0 || !module.ops[at].hasProperties {
		return nil, errCannotWrap
	}
	main, old := module.ops[at], f.attributesOf(module.ops[at])
	oldParams, results := f.functionType(old["function_type"])
	indexes := min(len(e.platforms)-1, 1)
	if f.broken || len(oldParams) != indexes+e.tokens+len(e.kept) {
		return nil, errCannotWrap
	}

	// sources has the position among the new parameters of each old one after the index.
	sources := sequence(0, e.tokens)
	for _, argument := range e.kept {
		sources = append(sources, uint64(e.tokens+argument))
	}
	params := make([]uint64, e.tokens+len(e.arguments))
	attributes := slices.Repeat([]uint64{f.addAttribute(vhloDictionary, encoded{}.number(0))}, len(params))
	taken, oldAttributes := make([]bool, len(params)), f.array(old["arg_attrs"])
	for i, source := range sources {
		if params[source], taken[source] = oldParams[indexes+i], true; len(oldAttributes) == len(oldParams) {
			attributes[source] = oldAttributes[indexes+i] // Donation, layout and sharding.
		}
	}
	for i, shape := range e.arguments {
		if !taken[e.tokens+i] {
			if params[e.tokens+i], ok = f.addTensorType(shape); !ok {
				return nil, fmt.Errorf("unused argument %d of the export has a type that is not known here: export the function without it", i)
			}
		}
	}

	var body [][]byte
	values := len(params)
	if indexes > 0 {
		index := binary.LittleEndian.AppendUint64(nil, uint64(platform))[:min(f.tensor(oldParams[0]).Type.Size(), 8)]
		value := f.addAttribute(vhloTensor, encoded{}.number(oldParams[0]).blob(index))
		body = append(body, f.operation("constant_v1", main.location, []uint64{value}, oldParams[:1], nil, nil))
		sources = slices.Insert(sources, 0, uint64(values))
		values++
	}
	callee := f.addText(wrappedMain)
	body = append(body,
		f.operation("call_v1", main.location, []uint64{callee}, results, sources, nil),
		f.operation("return_v1", main.location, nil, nil, sequence(values, len(results)), nil))

	signature := f.addAttribute(vhloType, encoded{}.number(f.addType(vhloFunctionType, encoded{}.list(params).list(results))))
	properties := []uint64{f.addAttribute(vhloArray, encoded{}.list(attributes)), signature, old["res_attrs"], old["sym_name"], old["sym_visibility"]}
	module.add(f.operation("func_v1", main.location, properties, nil, nil, encodeRegion(params, values+len(results), body)))
	f.properties[main.properties] = encoded{}.number(old["arg_attrs"], old["function_type"], old["res_attrs"], callee, f.addText("private"))
	return f.encode(module), nil
}

func sequence(first, n int) []uint64 {
	numbers := make([]uint64, n)
	for i := range numbers {
		numbers[i] = uint64(first + i)
	}
	return numbers
}

func (s vhloFile) addEntry(table *[]entry, k kind, fields encoded) uint64 {
	*table = append(*table, entry{uint64(slices.Index(s.dialects, k.dialect)), true, append(encoded{}.number(k.code), fields...)})
	return uint64(len(*table) - 1)
}

func (s vhloFile) addAttribute(k kind, fields encoded) uint64 {
	return s.addEntry(&s.attributes, k, fields)
}

func (s vhloFile) addType(k kind, fields encoded) uint64 { return s.addEntry(&s.types, k, fields) }

func (s vhloFile) addText(text string) uint64 {
	return s.addAttribute(vhloString, encoded{}.number(s.addString(text)))
}

func (s vhloFile) addElementType(t dtype.Type) (uint64, bool) {
	if part, ok := map[dtype.Type]dtype.Type{dtype.C64: dtype.F32, dtype.C128: dtype.F64}[t]; ok {
		element, _ := s.addElementType(part)
		return s.addType(vhloComplexType, encoded{}.number(element)), true
	}
	for code, element := range vhloElements {
		if element == t {
			return s.addType(kind{"vhlo", code}, nil), true
		}
	}
	return 0, false
}

func (s vhloFile) addTensorType(shape hlo.Shape) (uint64, bool) {
	element, ok := s.addElementType(shape.Type)
	fields := encoded{}.number(uint64(len(shape.Dims)))
	for _, size := range shape.Dims {
		fields, ok = fields.flagged(uint64(size), false), ok && size >= 0 // The flag is the sign.
	}
	return s.addType(vhloTensorType, fields.number(element)), ok
}
