package compiler

import (
	"fmt"
	"go/token"
	"path/filepath"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/compiler/vector"
)

// say adds a line to the report, unless another instance of the function has given it.
func (u *unit) say(pos token.Position, format string, args ...any) {
	if line := fmt.Sprintf("%s:%d: ", pos.Filename, pos.Line) + fmt.Sprintf(format, args...); !slices.Contains(u.report, line) {
		u.report = append(u.report, line)
	}
}

func (u *unit) reportLoops(entries [][]vector.Report, funcs []vector.Report) {
	add := func(r vector.Report, loop string) {
		switch {
		case filepath.Dir(r.Pos.Filename) == source.KernelPath || !r.Pos.IsValid():
		case !r.Vectorized:
			u.say(r.Pos, "%s is not vectorized: %s", loop, r.Reason)
		case r.Reason != "":
			u.say(r.Pos, "%s is vectorized in part: %s", loop, r.Reason)
		default:
			u.say(r.Pos, "%s is vectorized", loop)
		}
	}
	for i, reports := range entries {
		f := &u.functions[i]
		for _, r := range reports {
			switch {
			case !r.Members:
				add(r, title(f)+": this loop")
			case f.Launch:
				add(r, title(f)+": the loop over the indices")
			default:
				add(r, title(f)+": the loop over the batch")
			}
		}
	}
	for _, r := range funcs {
		add(r, "in a call from scalar code, this loop")
	}
}
