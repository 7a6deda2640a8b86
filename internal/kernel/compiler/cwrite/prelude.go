package cwrite

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/ir"
)

var (
	//go:embed types.h
	typesText string
	//go:embed common.h
	commonHelpers string
	//go:embed cpu.h
	cpuHelpers string
	//go:embed lanes.h
	laneHelpers string
	//go:embed cuda.h
	cudaHelpers string
	// How the CPU's compiler must treat the file.
	//go:embed options.h
	options string
	// It includes the functions once for each instruction set.
	//go:embed targets.h
	targets string
	// It follows the entries in their table.
	//go:embed probe.h
	probe string

	// helperName matches a helper where it is called or defined.
	helperName = regexp.MustCompile(`\b(xk_|XK_)[\w$]+\(`)
)

// helpers returns the definitions that code needs from the texts, each after those that it uses.
func helpers(code string, texts ...string) string {
	definitions := map[string]string{}
	for _, text := range texts {
		for _, paragraph := range strings.Split(strings.TrimSpace(text), "\n\n")[1:] {
			for t := ir.I8; t <= ir.F64; t++ {
				instance := instantiate(paragraph, t)
				definitions[helperName.FindString(instance)] = instance
			}
		}
	}
	var used strings.Builder
	var use func(code string)
	use = func(code string) {
		for _, name := range helperName.FindAllString(code, -1) {
			if definition, ok := definitions[name]; ok {
				delete(definitions, name)
				use(definition)
				used.WriteString(definition + "\n")
			}
		}
	}
	use(code)
	return used.String()
}

func instantiate(paragraph string, t ir.Type) string {
	class, suffix := "$I", ""
	if t.IsFloat() {
		class = "$R"
	}
	if t == ir.F32 {
		suffix = "f"
	}
	return strings.NewReplacer(class, t.String(), "$T", t.String(), "$U", max(t.Unsigned(), ir.U32).String(),
		"$N", strconv.Itoa(t.Bits()), "$S", strconv.FormatBool(t.IsSigned()), "$F", suffix).Replace(paragraph)
}
