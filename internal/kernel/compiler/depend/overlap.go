package depend

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

// region is the addresses from start to below end, as they can be computed before a loop.
type region struct{ start, end ir.Expr }

// apart returns the condition that two uses share no memory, or nil if that cannot be told before the loop.
func (s *scope) apart(x, y *use) ir.Expr {
	these, those := s.regions(x), s.regions(y)
	if these == nil || those == nil {
		return nil
	}
	var apart ir.Expr = ir.True
	for _, a := range these {
		for _, b := range those {
			apart = ir.New(ir.And, apart, ir.New(ir.Or, ir.New(ir.Le, a.end, b.start), ir.New(ir.Le, b.end, a.start)))
		}
	}
	return apart
}

func (s *scope) regions(u *use) (regions []region) {
	for _, a := range u.accesses {
		r := s.whole(a.buffer)
		if _, called := a.by.(*ir.Call); a.buffer.Kind == ir.Pointer {
			if r = (region{}); !called {
				r = s.around(a)
			}
		}
		if r.start == nil || r.end == nil {
			return nil
		}
		if !slices.ContainsFunc(regions, func(other region) bool { return ir.Same(r.start, other.start) && ir.Same(r.end, other.end) }) {
			regions = append(regions, r)
		}
	}
	return regions
}

func (s *scope) whole(base *ir.Var) region {
	if base.Extent == nil || s.own[base] {
		return region{}
	}
	return region{ir.AddressOf(base, ir.Index(0)), s.outside(ir.AddressOf(base, base.Extent))}
}

// around returns the slice or the base that an access goes through.
func (s *scope) around(a access) region {
	if _, moved := a.by.(*ir.Move); !moved {
		if at := s.outside(a.address); at != nil {
			return region{at, ir.Plus(at, a.t.Size())}
		}
	}
	for e := a.address; ; {
		if v, ok := e.(*ir.Var); ok {
			e = s.definitions[v]
			continue
		}
		op, _ := e.(*ir.Op)
		switch {
		case op == nil:
			return region{}
		case op.Code == ir.Address && s.definitions[op.Args[0].(*ir.Var)] == nil:
			return s.whole(op.Args[0].(*ir.Var))
		case op.Code == ir.Element:
			// A part of a slice may reach to its capacity, which is the length that slicing gives the operation.
			if start, length := s.outside(op.Args[0]), s.outside(op.Args[3]); start != nil && length != nil {
				return region{start, ir.New(ir.Element, start, length, op.Args[2], length)}
			}
		case op.Code != ir.Offset && op.Code != ir.Address:
			return region{}
		}
		e = op.Args[0]
	}
}

// outside returns e as it can be evaluated before the loop, or nil if it may differ between iterations.
func (s *scope) outside(e ir.Expr) ir.Expr {
	const mostParts = 64
	parts := 0
	var expand func(e ir.Expr) ir.Expr
	expand = func(e ir.Expr) ir.Expr {
		if parts++; parts > mostParts {
			return e
		}
		switch e := e.(type) {
		case *ir.Load:
			parts = mostParts + 1
		case *ir.Var:
			if s.definitions[e] != nil && e.Kind == ir.Scalar {
				return expand(s.definitions[e])
			} else if s.own[e] || s.sets[e] > 0 {
				parts = mostParts + 1
			}
		}
		return ir.WithChildren(e, expand)
	}
	if e = expand(e); parts > mostParts {
		return nil
	}
	return e
}
