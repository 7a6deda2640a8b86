package generated

import (
	"maps"
	"slices"

	"github.com/xlacall/xlacall/internal/kernel/runner"
)

// Reading is for generated code only. It returns the package for a function that reads these variables, which are
// given by their numbers and addresses. With one list for all functions, a variable's initializer could not use a launch.
func (p *Package) Reading(addresses map[int]any) *Package {
	reading := *p
	reading.variables = make([]runner.Variable, slices.Max(slices.Collect(maps.Keys(addresses)))+1)
	for i, address := range addresses {
		reading.variables[i] = runner.NewVariable(address)
	}
	return &reading
}
