package compiler

import (
	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/team"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// writeCUDA writes each entry that can run on a GPU, and its form for a team of threads if it has one.
func (u *unit) writeCUDA() error {
	var entries []*ir.Entry
	var names []*string
	for i, e := range u.Entries {
		f := &u.functions[i]
		if reason := needsHost(e.Needs, f); reason != "" {
			f.Staged = true
			u.say(e.Pos, "%s: on CUDA it is staged, and runs on the CPU, since it %s", title(f), reason)
			continue
		}
		u.say(e.Pos, "%s: on CUDA it runs on the device", title(f))
		entries, names = append(entries, e), append(names, &f.Entry)
		if form := team.Entry(e); form != nil && !f.Launch {
			entries, names = append(entries, form), append(names, &f.TeamEntry)
		}
		if form := team.Grid(e); form != nil && !f.Launch {
			entries, names = append(entries, form), append(names, &f.GridEntry)
			u.say(e.Pos, "%s: on CUDA many blocks share a member if the members are few and large", title(f))
		}
	}
	text, written := cwrite.CUDA(entries, &u.numbering)
	for i, name := range written {
		*names[i] = name
	}
	u.cuda = text
	return nil
}

// needsHost says what a GPU's thread cannot give the code, if anything.
func needsHost(n ir.Needs, f *manifest.Function) string {
	switch {
	case sums(f):
		return "adds up gradients"
	case n.Allocates:
		return "allocates memory"
	case n.Recurses:
		return "is recursive"
	case len(n.Variables) > 0:
		return "reads the package variable " + n.Variables[0].Name
	case n.Links:
		return "reads a table of pointers"
	}
	return ""
}
