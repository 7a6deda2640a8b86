package compiler

import (
	"fmt"

	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/hostcheck"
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
		if reason := needsHost(e, f); reason != "" {
			f.Staged = true
			u.say(e.Pos, "%s: on CUDA it is staged, and runs on the CPU, since it %s", title(f), reason)
			continue
		}
		u.say(e.Pos, "%s: on CUDA it runs on the device", title(f))
		if f.Lengths = hostcheck.Entry(e); e.CanFail && f.Lengths == "" {
			u.say(e.Pos, "%s: on CUDA each call waits for the device, since a check depends on more than lengths", title(f))
		}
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
func needsHost(e *ir.Entry, f *manifest.Function) string {
	switch n := e.Needs; {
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
	if size := localBytes(e.Body, map[*ir.Func]int{}); size > mostLocalBytes {
		return fmt.Sprintf("has %d bytes of local arrays, and a GPU's thread may have %d", size, mostLocalBytes)
	}
	return ""
}

// The driver sets a thread's local memory aside for every thread that the GPU can hold: 270,336 on an H100.
const mostLocalBytes = 8 << 10

// localBytes counts the arrays of a function again at each call, since all are inlined. There is no recursion.
func localBytes(body []ir.Stmt, known map[*ir.Func]int) (size int) {
	for s := range ir.Statements(body) {
		switch s := s.(type) {
		case *ir.Declare:
			size += int(s.Var.Extent.(ir.Const).Int()) * s.Var.T.Size()
		case *ir.Call:
			if _, ok := known[s.Func]; !ok {
				known[s.Func] = localBytes(s.Func.Body, known)
			}
			size += known[s.Func]
		}
	}
	return min(size, 1<<40)
}
