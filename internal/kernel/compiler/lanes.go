package compiler

import (
	"go/token"

	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lanes"
	"github.com/xlacall/xlacall/internal/kernel/compiler/vector"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// lanes plans a form whose lanes are members, for each kernel that simple vector loops over the batch do not suit.
// Second derivatives get none, which keeps their build short.
func (u *unit) lanes() error {
	u.wide = map[*ir.Entry]*cwrite.Wide{}
	for i, e := range u.Entries {
		f := &u.functions[i]
		if f.Launch || f.Mode == manifest.ForwardOfForward || f.Mode == manifest.BackwardOfForward || vector.SuitsMembers(e) {
			continue
		}
		plan, err := lanes.For(e)
		if err != nil {
			u.say(e.Pos, "%s: members cannot share vectors: %v", title(f), err)
			continue
		}
		u.wide[e] = &cwrite.Wide{Plan: plan, Summed: map[*ir.Var]bool{}, WritesAll: f.WritesAll}
		for j, p := range f.Params {
			u.wide[e].Summed[e.Args[j].Data] = p.Summed && !p.Packed
		}
	}
	return nil
}

// weighLanes keeps an entry's form with lanes if it may be faster than its loops, of which those reports tell.
func (u *unit) weighLanes(e *ir.Entry, f *manifest.Function, reports []vector.Report) {
	form := u.wide[e]
	if form == nil {
		return
	}
	vectorized := map[token.Position]bool{}
	for _, r := range reports {
		vectorized[r.Pos] = r.Vectorized && r.Reason == ""
	}
	// A form that helps only short rows is not worth a derivative's time to build.
	const short, long = 8, 256
	switch form.Weigh(vectorized); {
	case !form.GainsAt(long) && (f.Mode != "" || !form.GainsAt(short)):
		delete(u.wide, e)
		return
	case !form.GainsAt(long):
		u.say(e.Pos, "%s: %d members share each vector if their loops are short", title(f), form.Width)
	default:
		u.say(e.Pos, "%s: %d members share each vector", title(f), form.Width)
		if !ir.Contains(e.Loop.Body, ir.IsLoop) {
			f.Cost = (f.Cost + form.Width - 1) / form.Width
		}
	}
	f.Lanes, f.Wide = form.Width, true
}
