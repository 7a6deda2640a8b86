// Package manifest is what generated code tells the run time about itself. It is stored as JSON in
// generated files that users commit, so fields may be added, and none may change its meaning.
package manifest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
)

// Format is the version of the manifest and of the C interface.
const Format = 2

// CUDAFile is the generated file that holds the kernels for NVRTC.
const CUDAFile = "kernels_gen.cu"

// Package describes the compiled code of one Go package.
type Package struct {
	Format int    `json:"format"`
	Path   string `json:"path"`
	Origin
	// Functions are in the order of the table of entries.
	Functions []Function `json:"functions"`
	Sites     []Site     `json:"sites"`
	// Variables are in the order of xk_thread's.
	Variables []Variable `json:"variables,omitempty"`
}

// Variable is a package variable that compiled code reads where the Go program has it. It holds only numbers,
// and arrays, structs, slices, strings and pointers of such values.
//
// Its xk_arg has the variable's address, unless it is a slice. Then it has the slice's data, its length, and as
// the step its capacity.
type Variable struct {
	// Package is empty for the package's own variables. Those of others are exported.
	Package string `json:"package,omitempty"`
	Name    string `json:"name"`
}

// Digest identifies the text of a file, whichever line endings it was checked out with.
func Digest(text []byte) string {
	sum := sha256.Sum256(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")))
	return hex.EncodeToString(sum[:8])
}

// Function is one Go function with one choice of types.
type Function struct {
	Name string `json:"name"`
	// Entry is the name of the C function.
	Entry string `json:"entry"`
	// TeamEntry, if it is set, names a form of the entry in which a block of a GPU's threads computes one member.
	TeamEntry string `json:"teamEntry,omitempty"`
	// GridEntry, if it is set, names a form in which many blocks do. Its lo and hi are the block's number and their count.
	GridEntry string `json:"gridEntry,omitempty"`
	Launch    bool   `json:"launch,omitempty"`
	// Mode, if it is set, says that it is a derivative of the function with the index Kernel.
	Mode   Mode `json:"mode,omitempty"`
	Kernel int  `json:"kernel,omitempty"`
	// Params are the Go parameters, without a launch's index, and then the returned values.
	Params  []Param `json:"params"`
	CanFail bool    `json:"canFail,omitempty"`
	// Lengths, if it is set, has all the checks in the form of package lengths, for a GPU's host to make.
	Lengths string `json:"lengths,omitempty"`
	// Inexact says that the Go function may round differently.
	Inexact bool `json:"inexact,omitempty"`
	// WritesAll says that a kernel sets each element of its results before it reads it.
	WritesAll bool `json:"writesAll,omitempty"`
	// Independent says that a launch's indices may run at once, if its slices do not overlap.
	Independent bool `json:"independent,omitempty"`
	// Unordered says that the results depend on the order in which the indices run.
	Unordered bool `json:"unordered,omitempty"`
	// Allocates says that the entry needs an arena, Recurses that it needs the stack's limit, and Polls that it
	// stops if it is canceled.
	Allocates bool `json:"allocates,omitempty"`
	Recurses  bool `json:"recurses,omitempty"`
	Polls     bool `json:"polls,omitempty"`
	// Spreads says that a member has loops that the cores can share.
	Spreads bool `json:"spreads,omitempty"`
	// Variables has the indices of the package variables that it reads.
	Variables []int `json:"variables,omitempty"`
	// Staged says that it has no entry for CUDA.
	Staged bool `json:"staged,omitempty"`
	// Plain says that it is not compiled at all. Such functions follow the others, and have no place in the table.
	Plain bool `json:"plain,omitempty"`
	// Cost estimates the operations for one member, and LoopCost those for each element that its loops visit.
	Cost     int `json:"cost"`
	LoopCost int `json:"loopCost,omitempty"`
	// Lanes is how many members the entry computes together.
	Lanes int `json:"lanes,omitempty"`
	// Wide says that it may do so however long their work is.
	Wide bool `json:"wide,omitempty"`
}

// Mode is a kind of derivative. Its first parameters are in the places of the kernel's, and have their shapes.
type Mode string

// The modes.
const (
	Forward           Mode = "forward"
	Backward          Mode = "backward"
	ForwardOfForward  Mode = "forward2"
	BackwardOfForward Mode = "backward2"
)

// Role says where the value of a parameter comes from.
type Role string

// The roles. A launch has only operands, results, which are the slices that it writes, and attributes.
const (
	Operand   Role = "operand"
	Result    Role = "result"
	Attribute Role = "attribute"
	Dimension Role = "dimension"
	// Length is the number of elements in a result that has no derivative.
	Length Role = "length"
)

// Param is a parameter or a returned value.
type Param struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Type is that of the numbers in the value, as C names it. Complex ones are c64 and c128, which C reads as
	// pairs of floats. The length and the step of an xk_arg count these numbers.
	Type string `json:"type"`
	// Width, unless it is 0, says that the value or each element of the slice is an array or a struct of so
	// many numbers.
	Width int  `json:"width,omitempty"`
	Slice bool `json:"slice,omitempty"`
	// Field is the index in the handler's params struct. For a dimension it is an operand's that has it.
	Field int `json:"field,omitempty"`
	// Rank is the number of core axes. For a dimension it is the axis, with 1 for the last.
	Rank int `json:"rank,omitempty"`
	// Packed says that the entry expects the members one after another, never shared.
	Packed bool `json:"packed,omitempty"`
	// Summed says that members may share a result. The entry adds to it, unless it is Packed.
	Summed bool `json:"summed,omitempty"`
	// Core has the axes of a derivative's array.
	Core []string `json:"core,omitempty"`
	// Division, unless it is 0, says that each index of a launch keeps to elements of its own. They are the same
	// elements in all slices of that division.
	Division int `json:"division,omitempty"`
}

// Fault is a way for a check to fail.
type Fault string

// The faults.
const (
	Index      Fault = "index"
	SliceEnd   Fault = "slice end"
	SliceOrder Fault = "slice order"
	Divide     Fault = "divide"
	Shift      Fault = "shift"
	// InGo says that only the Go function can tell what happens: it panics, returns an error, or looks into one.
	InGo Fault = "in Go"
	// Memory says that the arena has no room for index elements, and Depth that the stack has none for a call.
	Memory Fault = "memory"
	Depth  Fault = "depth"
)

// Site is a check in the Go source.
type Site struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Fault Fault  `json:"fault"`
	Code  string `json:"code"`
}

// Size returns the bytes of one of the parameter's numbers.
func (p *Param) Size() int {
	bits, err := strconv.Atoi(p.Type[1:])
	if err != nil {
		return 1 // It is a bool.
	}
	return bits / 8
}
