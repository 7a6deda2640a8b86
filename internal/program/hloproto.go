package program

import (
	"math"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/program/hlo"
)

func (o *outline) scanHLO(m *hlo.Module) {
	o.program.HasSignature, o.program.Params, o.program.Results = true, m.Params, m.Results
	o.program.Optimized = m.Scheduled
	for _, c := range m.Computations {
		at := o.enter("func", 0, place{})
		at.f.name, at.f.public = strconv.FormatInt(c.ID, 10), c.ID == m.Entry
		for i := 0; i < len(c.Instructions) && !o.stopped(); i++ {
			o.instruction(at, &c.Instructions[i])
		}
	}
}

func (o *outline) instruction(at place, in *hlo.Instruction) {
	o.fail(checkShape(in.Shape))
	for _, id := range in.Callees {
		// A computation is both a region and a function, and counts once towards the depth.
		inner := o.enter(strings.ReplaceAll(strings.TrimSuffix(in.Opcode, "-start"), "-", "_"), 0, at)
		o.refer(place{f: at.f, elementwise: inner.elementwise}, strconv.Itoa(id), 0)
	}
	for _, peer := range in.Peers {
		at.f.peers.add(min(peer, math.MaxInt32)+1, in.HasChannel)
	}
	switch in.Opcode {
	case "custom-call":
		call := Call{Target: in.Target, Typed: in.Typed, SideEffect: in.SideEffect, HasResults: len(in.Shape.Flatten()) > 0}
		o.call(at, callSite{call, len(in.Operands) > 0, in.Typed && o.holdsIndex(in.Config)})
	case "infeed", "outfeed":
		at.f.feed = in.Opcode
	case "fusion", "bitcast":
		o.program.Optimized = true
	}
}

func checkShape(shape hlo.Shape) error {
	for _, element := range shape.Elements {
		if err := checkShape(element); err != nil {
			return err
		}
	}
	return checkDims(shape.Dims)
}
