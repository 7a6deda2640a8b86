// Package gowrite writes the Go file that ties compiled code to handlers and launches.
package gowrite

import (
	"encoding/json"
	"fmt"
	"go/format"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/fresh"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

type writer struct {
	root    *source.Package
	text    strings.Builder
	imports map[string]string // by path
}

// File returns the generated Go. symbol is the C function that gives the entries.
func File(root *source.Package, kernels []*check.Kernel, m manifest.Package, symbol string) ([]byte, error) {
	w := &writer{root: root, imports: map[string]string{}}
	var handlers []string
	first := 0
	for _, k := range kernels {
		if k.Launch {
			w.launch(k, m.Functions[first])
		} else {
			w.handler(k, first)
			handlers = append(handlers, k.GeneratedName())
		}
		first += len(k.Instances)
	}
	if len(kernels) > 0 {
		w.printf("// kernelHandlers returns the handlers of all the package's kernels.\nfunc kernelHandlers() []*%s.Handler {\n", w.xlaffi())
		w.printf("return []*%s.Handler{%s}\n}\n\n", w.xlaffi(), strings.Join(handlers, ", "))
	}
	if err := w.describe(m, symbol); err != nil {
		return nil, err
	}

	head := cwrite.Header + "\npackage " + root.Name + "\n\n"
	if len(kernels) > 0 {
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

// free returns name, or a longer one if the package declares that.
func (w *writer) free(name string) string {
	for w.root.Declares(name) {
		name += "_"
	}
	return name
}

// use imports a package, and returns its name in the file.
func (w *writer) use(path string) string {
	name := path[strings.LastIndex(path, "/")+1:]
	w.imports[path] = strconv.Quote(path)
	if w.free(name) != name {
		w.imports[path] = w.free(name) + " " + w.imports[path]
	}
	return w.free(name)
}

func (w *writer) xlaffi() string { return w.use("github.com/xlacall/xlacall/xlaffi") }
func (w *writer) dtype() string  { return w.use("github.com/xlacall/xlacall/pjrt/dtype") }
func (w *writer) kernel() string { return w.use(source.RunTimePath) }

func (w *writer) describe(m manifest.Package, symbol string) error {
	w.printf("//go:embed %q\nvar %s %s.FS\n\n", manifest.CUDAFile, w.free("xlacallFiles"), w.use("embed"))
	w.printf("// %s gets its methods from the other generated files, which notice stale code.\ntype %[1]s struct{}\n\n", fresh.Receiver(w.root))
	encoded, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// A line for each item keeps the changes between versions small. These texts cannot be inside a JSON string.
	lines := strings.NewReplacer(`{"file"`, "\n\t\t"+`{"file"`, `{"package"`, "\n\t\t"+`{"package"`, `{"name"`, "\n\t\t"+`{"name"`,
		`"sources":`, "\n\t"+`"sources":`, `"functions":`, "\n\t"+`"functions":`, `"sites":`, "\n\t"+`"sites":`, "`", `\u0060`)
	w.printf("var %s = %s.NewPackage(%s, %s{}, C.%s(), `%s`)\n",
		w.free("xlacallKernels"), w.kernel(), w.free("xlacallFiles"), fresh.Receiver(w.root), symbol, lines.Replace(string(encoded)))
	return nil
}

// basicOf returns the built-in type under a parameter's or its elements', for one instance.
func basicOf(p *check.Param, instance []*types.Basic) *types.Basic {
	if param, ok := types.Unalias(p.Element).(*types.TypeParam); ok {
		return instance[param.Index()]
	}
	return types.Typ[p.Element.Underlying().(*types.Basic).Kind()]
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

// overload is one handler of a kernel: an instance, with the type of each field.
type overload struct {
	instance int
	fields   []string
}

func (w *writer) overloads(k *check.Kernel) (overloads []overload) {
	for i, instance := range k.Instances {
		fields := func(float32As string) (fields []string) {
			for _, p := range k.Fields {
				switch t := basicOf(p, instance); {
				case p.Role == manifest.Attribute:
					fields = append(fields, t.Name())
				case t.Kind() == types.Float32:
					fields = append(fields, float32As)
				default:
					fields = append(fields, elementOf(t))
				}
			}
			return fields
		}
		overloads = append(overloads, overload{i, fields("float32")})
		if slices.Contains(fields("float32")[:len(k.Signature.Operands)], "float32") {
			overloads = append(overloads, overload{i, fields(w.dtype() + ".BFloat16")}, overload{i, fields(w.dtype() + ".Float16")})
		}
	}
	return overloads
}

func (w *writer) handler(k *check.Kernel, first int) {
	name, overloads := k.Object.Name(), w.overloads(k)
	params, options := w.free("xlacallParams_"+name), w.free("xlacallOptions_"+name)

	// The fields whose types vary in the same way share a type parameter.
	var varying []int
	var fields, typeParams []string
	for i, p := range k.Fields {
		t := overloads[0].fields[i]
		if slices.ContainsFunc(overloads, func(o overload) bool { return o.fields[i] != t }) {
			alike := func(j int) bool {
				return !slices.ContainsFunc(overloads, func(o overload) bool { return o.fields[i] != o.fields[j] })
			}
			if !slices.ContainsFunc(varying, alike) {
				constraint := "any"
				if p.Role != manifest.Attribute {
					constraint = w.dtype() + ".Element"
				}
				varying, typeParams = append(varying, i), append(typeParams, fmt.Sprintf("T%d %s", len(varying), constraint))
			}
			t = fmt.Sprint("T", slices.IndexFunc(varying, alike))
		}
		fields = append(fields, w.field(k, p, t))
	}

	w.printf("// %s is the custom-call target %q, which is %s compiled for the signature %v.\n", k.GeneratedName(), k.Name, name, k.Signature)
	w.printf("var %s = %s.Overload(\n", k.GeneratedName(), w.xlaffi())
	for _, o := range overloads {
		var paramsArgs, funcArgs []string
		for _, i := range varying {
			paramsArgs = append(paramsArgs, o.fields[i])
		}
		for _, t := range k.Instances[o.instance] {
			funcArgs = append(funcArgs, t.Name())
		}
		w.printf("%s.Define[%s%s](%s, %d, %q, %s%s, %s...),\n",
			w.kernel(), params, brackets(paramsArgs), w.free("xlacallKernels"), first+o.instance, k.Name, name, brackets(funcArgs), options)
	}
	w.printf(")\n\ntype %s%s struct {\n%s\n}\n\n", params, brackets(typeParams), strings.Join(fields, "\n"))

	list := fmt.Sprintf("[]%s.Option{\n%[1]s.Signature(%q),\n", w.xlaffi(), k.Signature)
	if doc := strings.TrimSpace(k.Func.Doc.Text()); doc != "" {
		list += fmt.Sprintf("%s.Doc(%q),\n", w.xlaffi(), doc)
	}
	if list += "}"; k.Options != "" {
		list = "append(" + list + ", " + k.Options + "...)"
	}
	w.printf("var %s = %s\n\n", options, list)
}

func brackets(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func (w *writer) field(k *check.Kernel, p *check.Param, t string) string {
	switch {
	case p.Role == manifest.Result:
		return fmt.Sprintf("%s %s.Result[%s]", p.Name, w.xlaffi(), t)
	case p.Role == manifest.Operand && slices.Contains(k.NoGrad, p.Name):
		return fmt.Sprintf("%s %s.Arg[%s] `xla:\"nograd\"`", p.Name, w.xlaffi(), t)
	case p.Role == manifest.Operand:
		return fmt.Sprintf("%s %s.Arg[%s]", p.Name, w.xlaffi(), t)
	case p.Slice:
		t = "[]" + t
	}
	tag := p.Name
	if value, ok := k.Defaults[p.Name]; ok {
		tag += ",default=" + value
	}
	if tag = "xla:" + strconv.Quote(tag); strconv.CanBackquote(tag) {
		return fmt.Sprintf("%s %s `%s`", p.Name, t, tag)
	}
	return fmt.Sprintf("%s %s %q", p.Name, t, tag)
}

// launch writes a function with a type parameter for each slice, so that it takes buffers and Go slices alike.
func (w *writer) launch(k *check.Kernel, described manifest.Function) {
	taken := []string{w.xlaffi(), w.free("xlacallKernels"), k.Object.Name(), "error", "int"}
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
		typeArgs = append(typeArgs, name(param.Obj().Name()))
		typeParams = append(typeParams, typeArgs[param.Index()]+" "+strings.Join(allowed, " | "))
	}
	for i, p := range k.Params {
		t, element := basicOf(p, k.Instances[0]).Name(), elementOf(basicOf(p, k.Instances[0]))
		if param, ok := types.Unalias(p.Element).(*types.TypeParam); ok {
			t, element = typeArgs[param.Index()], typeArgs[param.Index()]
		}
		if p.Slice {
			constraint := fmt.Sprintf("%s.Result[%s] | []%s", w.xlaffi(), element, t)
			if described.Params[i].Role == manifest.Operand {
				constraint = fmt.Sprintf("%s.Arg[%s] | %s", w.xlaffi(), element, constraint)
			}
			t = name(fmt.Sprint("S", i))
			typeParams = append(typeParams, t+" "+constraint)
		}
		params = append(params, names[i]+" "+t)
	}
	call, count := name("c"), name("n")
	w.printf("// %s calls the compiled form of %s for each index from 0 to below %s.\n", k.GeneratedName(), k.Object.Name(), count)
	w.printf("func %s%s(%s %s.Call, %s int, %s) error {\n", k.GeneratedName(), brackets(typeParams), call, w.xlaffi(), count, strings.Join(params, ", "))
	w.printf("return %s.Launch(%s, %q, %s%s, %s, %s)\n}\n\n",
		w.free("xlacallKernels"), call, k.Object.Name(), k.Object.Name(), brackets(typeArgs), count, strings.Join(names, ", "))
}
