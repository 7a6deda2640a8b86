package compiler

import (
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
	"github.com/xlacall/xlacall/internal/kernel/compiler/lower"
	"github.com/xlacall/xlacall/internal/kernel/compiler/team"
)

// writeCUDA returns the text for NVRTC. For each instance it also names the entry, and the entry for a team of
// threads if it has one.
func writeCUDA(program *ir.Program, instances []*lower.Instance) (text string, entries, teamEntries []string) {
	withTeams := *program
	withTeams.Entries = slices.Clone(program.Entries)
	var owners []int
	for i, instance := range instances {
		if form := team.Entry(instance.Entry); form != nil && !instance.Kernel.Launch {
			withTeams.Entries, owners = append(withTeams.Entries, form), append(owners, i)
		}
	}
	text, names := cwrite.CUDA(&withTeams)
	teamEntries = make([]string, len(instances))
	for i, owner := range owners {
		teamEntries[owner] = names[len(instances)+i]
	}
	return text, names[:len(instances)], teamEntries
}
