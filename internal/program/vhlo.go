package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A portable artifact is MLIR bytecode in the VHLO dialect. VHLO never changes the code of an
// attribute or a type, or the properties of an operation: a change makes a new operation. So
// this scanner is right about the operations that it names, and passes over all others.

type vhloScanner struct {
	vhloFile
	*outline
	// indexed remembers which attributes hold an index, since many calls can share one.
	indexed map[uint64]bool
}

// region holds the types of the values that a region has defined so far. It has the numbers from
// first up to end, and those before are of the regions around it.
type region struct {
	outer      *region
	first, end uint64
	types      []uint64
}

func (r *region) typeOf(value uint64) (uint64, bool) {
	for r != nil && value < r.first {
		r = r.outer
	}
	if r == nil || value-r.first >= uint64(len(r.types)) {
		return 0, false
	}
	return r.types[value-r.first], true
}

func (o *outline) scanBytecode() {
	p, file := o.program, openBytecode(o.program.Code)
	version := make([]int, 3)
	if _, err := fmt.Sscanf(file.producer, "StableHLO_v%d.%d.%d", &version[0], &version[1], &version[2]); err == nil {
		p.Version = version
	}
	p.Shardy = slices.Contains(file.opNames, "sdy.mesh")
	s := &vhloScanner{vhloFile{file}, o, map[uint64]bool{}}
	for i := range s.types {
		o.fail(checkDims(s.tensor(uint64(i)).Dims))
	}
	s.block(&s.ir, place{f: new(function)}, new(region), 0)
	if s.broken { // Damaged, or too new to follow.
		o.err = errUnreadable
	}
}

// block scans a block that is within so many regions of the file.
func (s *vhloScanner) block(c *cursor, at place, values *region, nesting int) {
	if nesting > MaxNesting {
		s.fail(errors.New("regions nest too deep, which would overflow the stack of XLA's compiler"))
	}
	at.f.depth = max(at.f.depth, at.depth)
	ops, arguments := s.blockHeader(c)
	values.types = append(values.types, arguments...)
	for ; ops > 0 && !s.stopped() && !s.broken; ops-- {
		op := s.readOp(c)
		values.types = append(values.types, op.results...)
		name := outlineName(op.name)
		inner := s.enter(name, 0, at)
		if name == "func" {
			s.function(op, inner.f)
		} else {
			s.note(op, name, at, values)
		}
		for i := 0; i < op.regions && !s.stopped(); i++ {
			blocks, count := op.body.regionHeader()
			own := &region{end: count}
			if !op.isolated {
				own = &region{outer: values, first: values.end, end: values.end + count}
			}
			for ; blocks > 0 && !s.stopped(); blocks-- {
				inner.f.bodyless = false
				s.block(op.body, inner, own, nesting+1)
			}
		}
	}
}

// outlineName returns an operation's name with no dialect and no version. It is empty for another
// dialect's operation, and for a version whose properties would be needed and are not known.
func outlineName(operation string) string {
	versioned, ok := strings.CutPrefix(operation, "vhlo.")
	name := versioned[:max(strings.LastIndex(versioned, "_v"), 0)]
	switch name {
	case "func", "call", "composite", "custom_call":
		ok = vhloProperties[operation] != nil
	}
	if !ok {
		return ""
	}
	return name
}

func (s *vhloScanner) function(op bytecodeOp, f *function) {
	attributes := s.attributesOf(op)
	f.name, f.public, f.bodyless = s.text(attributes["sym_name"]), isPublic(s.text(attributes["sym_visibility"])), true
	if f.name != "main" || s.program.HasSignature {
		return
	}
	params, results := s.functionType(attributes["function_type"])
	shapes := s.shapes(results, 0)
	for i, dictionary := range s.array(attributes["res_attrs"]) {
		if mode, ok := s.dictionary(dictionary)[layoutAttribute]; ok && i < len(shapes) {
			shapes[i].MinorToMajor = orderOf(s.text(mode))
		}
	}
	s.setSignature(s.shapes(params, 0), shapes)
}

// note records what op does. name is its name in an outline.
func (s *vhloScanner) note(op bytecodeOp, name string, at place, values *region) {
	switch name {
	case "call":
		s.refer(at, s.text(s.attributesOf(op)["callee"]), 0)
	case "composite":
		s.refer(at, s.text(s.attributesOf(op)["decomposition"]), 0)
	case "infeed", "outfeed":
		at.f.feed = name
	case "custom_call":
		s.customCall(op, at)
	case "bitcast_convert":
		if len(op.operands) == 1 && len(op.results) == 1 {
			if operand, ok := values.typeOf(op.operands[0]); ok {
				at.bitcast(s.tensor(operand).Type, s.tensor(op.results[0]).Type, 0)
			}
		}
	case "":
		if op.name == "builtin.module" {
			attributes := s.attributesOf(op)
			s.setDevices(s.integerIn(attributes, replicasAttribute), s.integerIn(attributes, partitionsAttribute))
		}
	}
	if slices.Contains(collectives, name) {
		s.collective(op, name, at.f)
	}
}

// collective relies on what all versions of these operations share: the channel is the first
// property after all_gather's dimension, and the one tensor lists the devices.
func (s *vhloScanner) collective(op bytecodeOp, name string, f *function) {
	attributes, properties := s.attributesOf(op), s.propertiesOf(op)
	channel := s.integerIn(attributes, "channel_id")
	if name == "all_gather" && len(properties) > 0 {
		properties = properties[1:]
	}
	if len(properties) > 0 {
		channel = s.integer(properties[0])
	}
	for _, name := range peerAttributes { // Old bytecode has no properties.
		if attribute, ok := attributes[name]; ok {
			properties = append(properties, attribute)
		}
	}
	for _, attribute := range properties {
		if k, tensor := s.open(s.attributes, attribute); k == vhloTensor {
			tensor.number() // Its type.
			f.peers.add(peersIn(tensor.take(tensor.number()).data), channel != 0)
		}
	}
}

func (s *vhloScanner) customCall(op bytecodeOp, at place) {
	attributes := s.attributesOf(op)
	site := callSite{Call: Call{Target: s.text(attributes["call_target_name"])}, hasOperands: len(op.operands) > 0}
	sideConfig, hasSideConfig := attributes[sideConfigAttribute]
	if k, c := s.open(s.attributes, attributes["api_version"]); k == vhloAPIVersion {
		site.Typed = isTyped(int(c.number()), hasSideConfig)
	}
	if k, c := s.open(s.attributes, attributes["has_side_effect"]); k == vhloBoolean {
		site.SideEffect = c.number() != 0
	}
	site.HasResults = len(op.results) > 0
	site.holdsIndex = s.holdsIndex(attributes["backend_config"], 0) || hasSideConfig && s.holdsIndex(sideConfig, 0)
	s.call(at, site)
	for _, callee := range s.array(attributes["called_computations"]) {
		s.refer(at, s.text(callee), 0)
	}
}

func (s *vhloScanner) holdsIndex(attribute uint64, depth int) bool {
	if holds, known := s.indexed[attribute]; known || depth > MaxNesting {
		return holds
	}
	s.indexed[attribute] = false
	switch k, c := s.open(s.attributes, attribute); k {
	case vhloInteger:
		k, _ = s.open(s.types, c.number())
		s.indexed[attribute] = k == vhloIndexType
	case vhloDictionary:
		for range c.count() {
			c.number() // The name.
			if s.holdsIndex(c.number(), depth+1) {
				s.indexed[attribute] = true
			}
		}
	}
	return s.indexed[attribute]
}
