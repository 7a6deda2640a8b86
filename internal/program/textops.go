package program

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"
)

// operationNames maps the full name of each operation that matters to its name in an outline.
var operationNames = func() map[string]string {
	names := map[string]string{
		"module": "module", "builtin.module": "module", "func.func": "func", "call": "call", "func.call": "call", "sdy.mesh": "mesh",
		"chlo.top_k": "top_k",
	}
	others := []string{"async_start", "bitcast_convert", "composite", "custom_call", "infeed", "outfeed"}
	for _, name := range slices.Concat(collectives, elementwise, standalone, others) {
		names["stablehlo."+name], names["mhlo."+name] = name, name
	}
	return names
}()

// calleeAttributes are those through which an operation calls functions.
var calleeAttributes = []string{"callee", "called_computation", "called_computations", "decomposition"}

// attributeNames holds each attribute that matters, under its own name.
var attributeNames = func() map[string]string {
	names := map[string]string{}
	for _, name := range slices.Concat(calleeAttributes, peerAttributes, []string{
		replicasAttribute, partitionsAttribute, sideConfigAttribute, "api_version", "backend_config", "call_target_name",
		"channel_handle", "function_type", "has_side_effect", "res_attrs", "sym_name", "sym_visibility",
	}) {
		names[name] = name
	}
	return names
}()

// find returns an attribute of the innermost open operation, which has an offset of 0 if it is absent.
func (s *textScanner) find(op *operation, name string) value {
	for _, a := range s.attributes[op.firstAttribute:] {
		if a.name == name {
			return a.value
		}
	}
	return value{}
}

// at returns the token at the offset of a part, or the end of the text if the part is absent.
func (s *textScanner) at(offset int) lexer {
	if offset == 0 {
		offset = len(s.text)
	}
	return s.from(offset)
}

func (s *textScanner) attribute(op *operation, name string) lexer {
	return s.at(s.find(op, name).offset)
}

func integerAt(l lexer) int {
	n, _ := strconv.ParseInt(string(l.bytes()), 0, 32)
	return int(n)
}

// read records what an operation does, once all of it has been passed.
func (s *textScanner) read(op *operation) {
	switch op.name {
	case "module":
		s.setDevices(integerAt(s.attribute(op, replicasAttribute)), integerAt(s.attribute(op, partitionsAttribute)))
	case "mesh":
		s.program.Shardy = true
	case "func":
		s.function(op)
	case "infeed", "outfeed":
		op.outer.f.feed = op.name
	case "bitcast_convert":
		if colon := s.at(op.types); colon.kind == ':' {
			if from, to := s.functionType(colon.peek()); len(from) == 1 && len(to) == 1 {
				op.outer.bitcast(from[0].Type, to[0].Type, op.line)
			}
		}
	case "custom_call":
		s.customCall(op)
		fallthrough
	case "call", "composite", "async_start":
		s.callees(op)
	}
	if slices.Contains(collectives, op.name) {
		for _, name := range peerAttributes {
			op.outer.f.peers.add(peersAt(s.attribute(op, name)), s.find(op, "channel_handle").offset != 0)
		}
	}
}

func (s *textScanner) function(op *operation) {
	f, signature := op.inner.f, s.at(op.operands)
	if op.generic {
		f.name, f.public = s.attribute(op, "sym_name").name(), isPublic(s.attribute(op, "sym_visibility").name())
		signature = s.attribute(op, "function_type")
	} else {
		visibility := s.at(op.head)
		f.name, f.public = s.at(op.symbol).name(), visibility.kind != wordToken || isPublic(visibility.name())
	}
	// With no name or no parameters it has a syntax error, which XLA describes better.
	f.bodyless = !op.hasBody && f.name != "" && signature.kind == '('
	if p := s.program; f.name == "main" && signature.kind == '(' && (!p.HasSignature || s.nesting < s.mainNesting) {
		s.mainNesting = s.nesting
		s.setSignature(s.functionType(signature))
		i := 0
		for attributes := range s.attribute(op, "res_attrs").items() {
			if i < len(p.Results) {
				p.Results[i].MinorToMajor = s.layoutIn(attributes)
			}
			i++
		}
	}
}

func (s *textScanner) callees(op *operation) {
	if op.name == "call" && op.symbol != 0 {
		s.refer(op.outer, s.at(op.symbol).name(), op.line)
	}
	for _, a := range s.attributes[op.firstAttribute:] {
		if !slices.Contains(calleeAttributes, a.name) {
			continue
		}
		callee := s.at(a.offset)
		if callee.kind == symbolToken {
			s.refer(op.outer, callee.name(), op.line)
		}
		for item := range callee.items() {
			s.refer(op.outer, s.resolve(item).name(), op.line)
		}
	}
}

func (s *textScanner) customCall(op *operation) {
	target := s.at(op.symbol)
	if op.generic {
		target = s.attribute(op, "call_target_name")
	}
	if target.kind == endToken || op.operands == 0 {
		return
	}
	version := originalAPI
	if value := s.attribute(op, "api_version"); value.kind != endToken {
		version = integerAt(value)
		if start := value.end; value.isAlias() { // MHLO spells it out, in brackets.
			value.next()
			if value.skip(); bytes.Contains(s.text[start:value.start], []byte("TYPED_FFI")) {
				version = typedAPI
			}
		}
	}
	sideConfig := s.find(op, sideConfigAttribute)
	call := Call{Target: target.name(), Typed: isTyped(version, sideConfig.offset != 0), Line: op.line}
	effect := s.resolve(s.attribute(op, "has_side_effect"))
	call.SideEffect, call.HasResults = effect.is("true") || integerAt(effect) != 0, s.hasResults(op)
	s.call(op.outer, callSite{
		Call:        call,
		hasOperands: s.at(op.operands).peek().kind != ')',
		holdsIndex:  sideConfig.holdsIndex || s.find(op, "backend_config").holdsIndex,
	})
}

// hasResults reports whether the operation's type ends in anything but "-> ()".
func (s *textScanner) hasResults(op *operation) bool {
	l := s.resolve(s.at(op.types).peek())
	l.skip()
	results := l.peek()
	return l.kind != arrowToken || results.kind != '(' || results.peek().kind != ')'
}

// peersAt returns one more than the highest number in a dense literal.
func peersAt(l lexer) int {
	if !l.is("dense") {
		return 0
	}
	peers := 0
	for negative := false; l.kind != '>' && l.kind != endToken; l.next() {
		if digits, ok := bytes.CutPrefix(l.unquoted(), []byte("0x")); ok && l.kind == stringToken {
			raw, _ := hex.DecodeString(string(digits))
			return peersIn(raw)
		}
		if l.kind == wordToken && !negative {
			if n, err := strconv.ParseInt(l.name(), 10, 32); err == nil {
				peers = max(peers, int(n)+1)
			}
		}
		negative = l.kind == '-'
	}
	return peers
}

// holdsIndex reports whether the text of an attribute has an integer of type index.
func (o *outline) holdsIndex(attribute []byte) bool {
	s := newTextScanner(&outline{stop: o.stop}, attribute)
	return s.value(func() bool { return false }).holdsIndex
}
