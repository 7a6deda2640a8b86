//go:build abi

package abilayout

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/tests/testenv"
)

const (
	wordSize = 8
	// pinnedPJRT is the version of the CPU plugin. Plugins refuse a struct that is shorter than it has.
	pinnedPJRT = 81
)

// pinned is the headers of each package that the Makefile names.
type pinned []*headers

func readPinned(t *testing.T) (all pinned) {
	packages := strings.Fields(os.Getenv("XLACALL_HEADER_PACKAGES"))
	require.NotEmpty(t, packages, "run make test-abi")
	for _, p := range packages {
		all = append(all, readHeaders(t, filepath.Join(testenv.DevCache(t), "headers", strings.Replace(p, "==", "-", 1))))
	}
	return all
}

// readDeclarations reads abi and cshim in a folder such as internal.
func readDeclarations(t *testing.T, dir string) *declarations {
	d := &declarations{constants: map[string]int64{}}
	d.addPackage(readPackage(t, filepath.Join(dir, "abi")))
	d.addShim(readHeaders(t, filepath.Join(dir, "cshim")))
	return d
}

func (h *headers) applies(ours, theirs string) bool {
	limits, limited := versions[[2]string{ours, theirs}]
	minor := h.constants["XLA_FFI_API_MINOR"]
	return !limited || limits[0] <= minor && minor <= limits[1]
}

func (h *headers) find(name string) (record, bool) {
	for _, spelling := range spellings(name) {
		if r, ok := h.structs[spelling]; ok {
			return r, true
		}
	}
	return record{}, false
}

// checker collects the faults of our declarations.
type checker struct {
	*declarations
	pinned      pinned
	faults      []string
	comparisons int
}

func check(d *declarations, all pinned) *checker {
	c := &checker{declarations: d, pinned: all}
	for _, name := range d.unclaimed {
		c.unchecked(name, "names no counterpart")
	}
	for _, claim := range d.claims {
		c.checkStruct(claim)
	}
	for _, e := range d.entries {
		c.checkEntry(e)
	}
	for name, value := range d.constants {
		c.checkConstant(name, value)
	}
	slices.Sort(c.faults)
	return c
}

func (c *checker) faultf(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...))
}

func (c *checker) unchecked(name, why string) {
	if ownDeclarations[name] == "" {
		c.faultf("%s %s: give it one, or a reason in ownDeclarations", name, why)
	}
}

func (c *checker) checkStruct(claim claim) {
	var ends []int64
	for _, h := range c.pinned {
		theirs, ok := h.find(claim.theirs)
		if !ok || !h.applies(claim.ours, claim.theirs) {
			continue
		}
		c.comparisons++
		ends = append(ends, theirs.end())
		for _, difference := range differences(claim.record, theirs) {
			c.faultf("%s and %s of %s: %s", claim.ours, claim.theirs, h.name, difference)
		}
		if h.constants["PJRT_API_MINOR"] == pinnedPJRT && claim.record.end() < theirs.end() && !slices.Contains(partial, claim.ours) {
			c.faultf("%s is shorter than %s of %s", claim.ours, claim.theirs, h.name)
		}
	}
	switch {
	case ends == nil:
		c.unchecked(claim.ours, "has no counterpart "+claim.theirs+" in any header")
	case claim.record.end() < slices.Min(ends) && !slices.Contains(partial, claim.ours):
		c.faultf("%s is shorter than %s of every header", claim.ours, claim.theirs)
	case claim.record.end() > slices.Max(ends) && len(shimStructs[claim.ours]) < 2: // A shared struct is as long as its longest use.
		c.faultf("%s is longer than %s of every header", claim.ours, claim.theirs)
	}
}

// functions lists the types of a table's slots.
func (c *checker) functions(h *headers, table string) (names []string, ok bool) {
	head := cmp.Or(heads[table], "ExtensionHead")
	i := slices.IndexFunc(c.claims, func(claim claim) bool { return claim.ours == head })
	first := c.claims[i].record.size
	if table == "XLA_FFI_Api" {
		first -= wordSize * c.constants["XLACALL_SLOT_COUNT"]
	}
	theirs, ok := h.structs[table]
	for _, l := range theirs.leaves {
		if l.offset >= first {
			names = append(names, l.target)
		}
	}
	return names, ok
}

func slotOf(functions []string, name string) int64 {
	return int64(slices.IndexFunc(functions, func(f string) bool { return slices.Contains(spellings(name), f) }))
}

func (c *checker) checkEntry(e entry) {
	found := false
	for _, h := range c.pinned {
		functions, ok := c.functions(h, e.table)
		slot := slotOf(functions, e.function)
		if !ok || slot < 0 && e.slot >= int64(len(functions)) {
			continue // An older table ends before it, which is checked at run time.
		}
		c.comparisons++
		if found = true; slot != e.slot {
			c.faultf("%s is in slot %d of %s of %s, not %d", e.function, slot, e.table, h.name, e.slot)
		}
	}
	if !found {
		c.unchecked(e.ours, "has no counterpart in any header's "+e.table)
	}
}

func (c *checker) constant(h *headers, name string) (int64, bool) {
	functions, ok := c.functions(h, "XLA_FFI_Api")
	if function, isSlot := strings.CutPrefix(name, "slot "); isSlot {
		return slotOf(functions, function), ok
	} else if name == "slots" {
		return int64(len(functions)), ok
	}
	value, ok := h.constants[name]
	return value, ok
}

func (c *checker) checkConstant(name string, value int64) {
	found := false
	for _, h := range c.pinned {
		if theirs, ok := c.constant(h, constants[name]); ok && h.applies(name, constants[name]) {
			c.comparisons++
			if found = true; theirs != value {
				c.faultf("%s is %d, and %s of %s is %d", name, value, constants[name], h.name, theirs)
			}
		}
	}
	if !found {
		c.unchecked(name, "has no counterpart among the constants")
	}
}

func TestHeadersCoverEveryVersion(t *testing.T) {
	ffi, pjrt := map[int64]bool{}, map[int64]bool{}
	for _, h := range readPinned(t) {
		ffi[h.constants["XLA_FFI_API_MINOR"]], pjrt[h.constants["PJRT_API_MINOR"]] = true, true
	}
	assert.Subset(t, slices.Collect(maps.Keys(ffi)), []int64{1, 2, 3, 4, 5, 6})
	assert.Subset(t, slices.Collect(maps.Keys(pjrt)), []int64{72, pinnedPJRT, 115})
}

func TestDeclarationsMatchTheHeaders(t *testing.T) {
	d := readDeclarations(t, filepath.Join(testenv.Root(t), "internal"))
	c := check(d, readPinned(t))
	for _, fault := range c.faults {
		t.Error(fault)
	}
	t.Logf("%d structs, %d slots and %d constants in %d comparisons", len(d.claims), len(d.entries), len(d.constants), c.comparisons)
}

func TestEnumerationsMatchTheHeaders(t *testing.T) {
	all := readPinned(t)
	agree := func(name string, ours int64) {
		var theirs []int64
		for _, h := range all {
			// XLA separates the words of a name, and spells one of them the British way.
			for candidate, value := range h.constants {
				if strings.EqualFold(strings.NewReplacer("_", "", "CANCELLED", "CANCELED").Replace(candidate), strings.ReplaceAll(name, "_", "")) {
					theirs = append(theirs, value)
				}
			}
		}
		assert.Equal(t, []int64{ours}, slices.Compact(theirs), name)
	}
	ofType := func(dir, typ string) map[string]int64 {
		p := readPackage(t, filepath.Join(testenv.Root(t), dir))
		values := p.constants()
		maps.DeleteFunc(values, func(name string, _ int64) bool { return typeName(p.Scope().Lookup(name).Type()) != typ })
		require.NotEmpty(t, values)
		return values
	}
	for name, value := range ofType("pjrt/dtype", "Type") {
		agree("XLA_FFI_DataType_"+name, value)
		agree("PJRT_Buffer_Type_"+name, int64(abi.BufferTypeOf(dtype.Type(value))))
	}
	for name, value := range ofType("internal/status", "Code") {
		agree("XLA_FFI_Error_Code_"+name, value)
		agree("PJRT_Error_Code_"+name, value)
	}
}

func TestMistakesAreFound(t *testing.T) {
	all := readPinned(t)
	for _, c := range []struct{ name, file, right, wrong, fault string }{
		{"fields swapped", "abi/frame.go", "Rank   int\n\tDims   *int", "Dims *int\nRank int", "FrameBuffer and XLA_FFI_Buffer"},
		{"like fields swapped", "abi/pjrt_executable.go", "NumDevices int\n\tNumArgs    int", "NumArgs int\nNumDevices int", `"num_args"`},
		{"field too wide", "abi/frame.go", "Stage    int32", "Stage int64", `"stage" (8-byte`},
		{"element too wide", "abi/pjrt_client.go", "Assignment     *int32", "Assignment *int", `to "" of 8 bytes`},
		{"last field missing", "abi/pjrt_buffer.go", "\tUserArg  uintptr\n", "", "is shorter than PJRT_Event_OnReady_Args"},
		{"field added", "abi/pjrt_buffer.go", "\tUserArg  uintptr\n", "UserArg, More uintptr\n", "is longer than PJRT_Event_OnReady_Args"},
		{"wrong object", "abi/pjrt_buffer.go", "Func[On[Buffer]]{Core, 58", "Func[On[Event]]{Core, 58", `to "PJRT_Event"`},
		{"wrong slot", "abi/pjrt.go", "Core, 8,", "Core, 7,", "PJRT_Event_Await is in slot 8"},
		{"wrong constant", "abi/frame.go", "AttrScalar     = 3", "AttrScalar = 5", "AttrScalar is 5"},
		{"new Go struct", "abi/frame.go", "// CallFrame is", "type Fresh struct{ X int }\n// CallFrame is", "Fresh names no counterpart"},
		{"new Go constant", "abi/frame.go", "// CallFrame is", "const Fresh = 1\n// CallFrame is", "Fresh has no counterpart"},
		{"C field too narrow", "cshim/ffi_abi.h", "int64_t state_type", "int32_t state_type", "xlacall_metadata and XLA_FFI_Metadata"},
		{"wrong C slot", "cshim/ffi_abi.h", "STATE_GET = 8", "STATE_GET = 9", "XLACALL_SLOT_STATE_GET is 9"},
		{"new C struct", "cshim/ffi_abi.h", "#endif", "typedef struct { int x; } xlacall_fresh;\n#endif", "xlacall_fresh names no counterpart"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			for _, name := range []string{"abi", "cshim"} {
				require.NoError(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(testenv.Root(t), "internal", name))))
			}
			path := filepath.Join(dir, c.file)
			source, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Contains(t, string(source), c.right)
			require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(source), c.right, c.wrong, 1)), 0o600))
			assert.Contains(t, strings.Join(check(readDeclarations(t, dir), all).faults, "\n"), c.fault)
		})
	}
}
