// Package gowrite writes the Go file that ties compiled code to handlers and launches.
package gowrite

import (
	"encoding/json"
	"fmt"
	"go/format"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/derive"
	"github.com/xlacall/xlacall/internal/kernel/compiler/fresh"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

type writer struct {
	root    *source.Package
	text    strings.Builder
	imports map[string]string // by path
	names   map[string]string // of the imports, by path
	// typeParams are the names of all the kernels' type parameters, which the file repeats.
	typeParams []string
}

// File returns the generated Go. m has the functions that are compiled, and symbol is the C function that gives
// their entries.
func File(root *source.Package, kernels []*check.Kernel, m manifest.Package, derivatives map[int][]derive.Param, symbol string) ([]byte, error) {
	w := &writer{root: root, imports: map[string]string{}, names: map[string]string{}}
	for _, k := range kernels {
		for param := range k.Object.Signature().TypeParams().TypeParams() {
			w.typeParams = append(w.typeParams, param.Obj().Name())
		}
	}
	var handlers []string
	for _, k := range kernels {
		if k.Plain {
			m.Functions = slices.Concat(m.Functions, plainFunctions(k))
		}
		first := slices.IndexFunc(m.Functions, func(f manifest.Function) bool { return f.Name == k.Object.Name() })
		pkg := w.packageFor(k, m)
		if k.Launch {
			w.launch(k, pkg, m.Functions[first])
		} else {
			w.handlers(k, pkg, first, m.Functions, derivatives)
			handlers = append(handlers, k.GeneratedName())
		}
		w.loop(k)
	}
	if len(kernels) > 0 {
		w.printf("// kernelHandlers returns the handlers of all the package's kernels.\nfunc kernelHandlers() []*%s.Handler {\n", w.xlaffi())
		w.printf("return []*%s.Handler{%s}\n}\n\n", w.xlaffi(), strings.Join(handlers, ", "))
	}
	if err := w.describe(m, symbol); err != nil {
		return nil, err
	}

	head := cwrite.Header + "\npackage " + root.Name + "\n\n"
	if hasC(m) {
		head += "// #cgo LDFLAGS: -lm\n// void *" + symbol + "(void);\nimport \"C\"\n\n"
	}
	head += "import (\n" + w.imports["embed"] + "\n\n"
	delete(w.imports, "embed")
	for _, spec := range w.imports {
		head += spec + "\n" // Formatting sorts them.
	}
	return format.Source([]byte(head + ")\n\n" + w.text.String()))
}

func (w *writer) printf(format string, args ...any) { fmt.Fprintf(&w.text, format, args...) }

// hasC reports whether any function is compiled.
func hasC(m manifest.Package) bool { return len(m.Functions) > 0 && !m.Functions[0].Plain }

// free returns name, or a longer one if the package declares that.
func (w *writer) free(name string) string {
	for w.root.Declares(name) || slices.Contains(w.typeParams, name) {
		name += "_"
	}
	return name
}

var (
	notInName = regexp.MustCompile(`\W`)
	// reserved matches what the file's own variables and type parameters may be called, and the package of cgo.
	reserved = regexp.MustCompile(`^((m|i|err|C|[aTS]\d+)_*|\d.*)$`)
)

// use imports a package, and returns its name in the file. A user's package need not be named after its folder.
func (w *writer) use(path string) string {
	if w.names[path] != "" {
		return w.names[path]
	}
	folder := path[strings.LastIndex(path, "/")+1:]
	name := notInName.ReplaceAllString(folder, "_")
	if reserved.MatchString(name) || token.IsKeyword(name) || types.Universe.Lookup(name) != nil {
		name = "pkg" + name
	}
	for name = w.free(name); slices.Contains(slices.Collect(maps.Values(w.names)), name); {
		name = w.free(name + "_")
	}
	w.names[path], w.imports[path] = name, strconv.Quote(path)
	if known := path == "embed" || strings.HasPrefix(path, "github.com/xlacall/xlacall/"); !known || name != folder {
		w.imports[path] = name + " " + w.imports[path]
	}
	return name
}

func (w *writer) xlaffi() string { return w.use("github.com/xlacall/xlacall/xlaffi") }
func (w *writer) dtype() string  { return w.use("github.com/xlacall/xlacall/pjrt/dtype") }
func (w *writer) kernel() string { return w.use(source.RunTimePath) }

func (w *writer) describe(m manifest.Package, symbol string) error {
	entries := "nil"
	if hasC(m) {
		entries = "C." + symbol + "()"
		w.printf("//go:embed %q\n", manifest.CUDAFile)
	}
	w.printf("var %s %s.FS\n\n", w.free("xlacallFiles"), w.use("embed"))
	w.printf("// %s gets its methods from the other generated files, which notice stale code.\ntype %[1]s struct{}\n\n", fresh.Receiver(w.root))
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// A line for each item keeps the changes between versions small. These texts cannot be inside a JSON string.
	lines := strings.NewReplacer(`{"file"`, "\n\t\t"+`{"file"`, `{"package"`, "\n\t\t"+`{"package"`, `{"name"`, "\n\t\t"+`{"name"`,
		`"sources":`, "\n\t"+`"sources":`, `"functions":`, "\n\t"+`"functions":`, `"sites":`, "\n\t"+`"sites":`, "`", `\u0060`)
	w.printf("var %s = %s.NewPackage(%s, %s{}, %s, `%s`)\n",
		w.free("xlacallKernels"), w.kernel(), w.free("xlacallFiles"), fresh.Receiver(w.root), entries, lines.Replace(string(encoded)))
	return nil
}

// elementOf returns the element type of the XLA array that holds values of t.
func elementOf(t *types.Basic) string {
	switch t.Kind() {
	case types.Int:
		return "int64"
	case types.Uint, types.Uintptr:
		return "uint64"
	}
	return t.Name()
}

func brackets(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// launch writes a function with a type parameter for each slice, so that it takes buffers and Go slices alike.
func (w *writer) launch(k *check.Kernel, pkg string, described manifest.Function) {
	taken := slices.Concat([]string{w.xlaffi(), pkg, w.loopName(k)}, w.typeParams)
	name := func(wanted string) string {
		for slices.Contains(taken, wanted) || types.Universe.Lookup(wanted) != nil {
			wanted += "_"
		}
		taken = append(taken, wanted)
		return wanted
	}
	var typeParams, typeArgs, names, params []string
	for _, p := range k.Params {
		names = append(names, name(p.Name))
	}
	for param := range k.Object.Signature().TypeParams().TypeParams() {
		var allowed []string
		for _, instance := range k.Instances {
			if t := elementOf(instance[param.Index()]); !slices.Contains(allowed, t) && t == instance[param.Index()].Name() {
				allowed = append(allowed, t)
			}
		}
		typeArgs = append(typeArgs, param.Obj().Name())
		typeParams = append(typeParams, typeArgs[param.Index()]+" "+strings.Join(allowed, " | "))
	}
	for i, p := range k.Params {
		t, element := p.NumberIn(k.Instances[0]).Name(), elementOf(p.NumberIn(k.Instances[0]))
		if param, ok := types.Unalias(p.Number).(*types.TypeParam); ok {
			t, element = typeArgs[param.Index()], typeArgs[param.Index()]
		}
		if p.Width > 0 {
			t = w.typeText(p.Element)
		}
		if p.Slice {
			constraint := fmt.Sprintf("%s.Result[%s] | []%s", w.xlaffi(), element, t)
			if described.Params[i].Role == manifest.Operand {
				constraint = fmt.Sprintf("%s.Arg[%s] | %s", w.xlaffi(), element, constraint)
			}
			t = name(w.free(fmt.Sprint("S", i)))
			typeParams = append(typeParams, t+" "+constraint)
		}
		params = append(params, names[i]+" "+t)
	}
	call, count := name("c"), name("n")
	w.printf("// %s calls %s for each index from 0 to below %s.\n", k.GeneratedName(), k.Object.Name(), count)
	w.printf("func %s%s(%s %s.Call, %s int, %s) error {\n", k.GeneratedName(), brackets(typeParams), call, w.xlaffi(), count, strings.Join(params, ", "))
	w.printf("return %s.Launch(%s, %q, %s%s, %s, %s)\n}\n\n",
		pkg, call, k.Object.Name(), w.loopName(k), brackets(typeArgs), count, strings.Join(names, ", "))
}
