package optimize

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// dropDoomedRefusals leaves to Go what cannot be compiled on the way to a panic or an error, such as a log line.
// It must come before any folding: what was refused has no effects here, so a later panic can look certain.
func dropDoomedRefusals(p *ir.Program) {
	refusing, doomed := map[*ir.Func]bool{}, map[*ir.Func]bool{}
	refuses := func(s ir.Stmt) bool {
		call, isCall := s.(*ir.Call)
		refusal, isRefusal := s.(*ir.Refusal)
		return isCall && refusing[call.Func] || isRefusal && *refusal.Cause != ""
	}
	fails := func(s ir.Stmt) bool {
		call, isCall := s.(*ir.Call)
		return isCall && doomed[call.Func] || ir.Fails(s) && s.(*ir.Check).Site.Fault == manifest.InGo
	}
	var trim func(body []ir.Stmt) []ir.Stmt
	trim = func(body []ir.Stmt) []ir.Stmt {
		for _, s := range body {
			for _, inner := range ir.Bodies(s) {
				*inner = trim(*inner)
			}
		}
		end := slices.IndexFunc(body, fails)
		first := end
		for i := end; i >= 0 && !ir.Contains[*ir.Exit](body[i:i+1], nil); i-- {
			if ir.Contains(body[i:i+1], refuses) {
				first = i
			}
		}
		if first == end {
			return body
		}
		line := body[end].Line()
		failure := ir.Fail(&manifest.Site{File: line.File, Line: line.Number, Fault: manifest.InGo, Code: "a panic or an error"})
		if ir.Fails(body[end]) {
			failure = body[end]
		}
		return append(body[:first], failure)
	}
	for _, f := range p.Funcs { // Those that it calls come first.
		f.Body = trim(f.Body)
		refusing[f], doomed[f] = ir.Contains(f.Body, refuses), slices.ContainsFunc(f.Body, fails)
	}
}
