package gowrite

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// plainFunctions describes the instances of a function that is not compiled.
func plainFunctions(k *check.Kernel) (functions []manifest.Function) {
	for _, instance := range k.Instances {
		f := manifest.Function{Name: k.Object.Name(), Plain: true, Launch: k.Launch, Independent: k.Independent}
		for _, p := range k.Params {
			f.Params = append(f.Params, k.Describe(p, instance))
		}
		functions = append(functions, f)
	}
	return functions
}

// typeText spells a type, and imports what that needs.
func (w *writer) typeText(t types.Type) string {
	return types.TypeString(t, func(p *types.Package) string {
		if p.Path() == w.root.PkgPath {
			return ""
		}
		return w.use(p.Path())
	})
}

func (w *writer) loopName(k *check.Kernel) string { return w.free("xlacallGo_" + k.Object.Name()) }

// typeParamsOf returns the declarations of a kernel's type parameters, and their names.
func (w *writer) typeParamsOf(k *check.Kernel) (params, names []string) {
	for param := range k.Object.Signature().TypeParams().TypeParams() {
		names = append(names, param.Obj().Name())
		params = append(params, param.Obj().Name()+" "+w.typeText(param.Constraint()))
	}
	return params, names
}

// loop writes the Go form of an entry.
func (w *writer) loop(k *check.Kernel) {
	s := k.Object.Signature()
	typeParams, typeArgs := w.typeParamsOf(k)
	members, i, err := w.free("m"), w.free("i"), w.free("err")
	var names, accessors, args, results []string
	if k.Launch {
		args = []string{i}
	}
	for n, p := range k.Params {
		name := w.free(fmt.Sprint("a", n))
		accessor, value := "Values["+w.typeText(p.Element), "*"+name+".At("+i+")"
		if p.Slice {
			accessor, value = "Slices["+w.typeText(p.Element), value[1:]
		}
		names, accessors = append(names, name), append(accessors, fmt.Sprintf("%s.%s](%s, %d)", w.kernel(), accessor, members, n))
		if p.Returned {
			results = append(results, value)
		} else {
			args = append(args, value)
		}
	}
	if s.Variadic() {
		args[len(args)-1] += "..."
	}
	call, goesOn := k.Object.Name()+brackets(typeArgs)+"("+strings.Join(args, ", ")+")", i+" < "+members+".End"
	if k.ReturnsError {
		results, goesOn = append(results, err), goesOn+" && "+err+" == nil"
	}
	if len(results) > 0 {
		call = strings.Join(results, ", ") + " = " + call
	}
	w.printf("func %s%s(%s *%s.Members) (%s error) {\n", w.loopName(k), brackets(typeParams), members, w.kernel(), err)
	if len(names) > 0 {
		w.printf("%s := %s\n", strings.Join(names, ", "), strings.Join(accessors, ", "))
	}
	w.printf("for %s := %s.At; %s; %[1]s++ {\n%[2]s.At = %[1]s\n%[4]s\n}\nreturn %s\n}\n\n", i, members, goesOn, call, err)
}

// packageFor returns the variable that gives a function's instances the package, with the variables that they read.
func (w *writer) packageFor(k *check.Kernel, m manifest.Package) string {
	var read []int
	for _, f := range m.Functions {
		if f.Name == k.Object.Name() {
			read = append(read, f.Variables...)
		}
	}
	if len(read) == 0 {
		return w.free("xlacallKernels")
	}
	slices.Sort(read)
	var addresses []string
	for _, i := range slices.Compact(read) {
		name := m.Variables[i].Name
		if m.Variables[i].Package != "" {
			name = w.use(m.Variables[i].Package) + "." + name
		}
		addresses = append(addresses, fmt.Sprintf("%d: &%s", i, name))
	}
	name := w.free("xlacallReads_" + k.Object.Name())
	w.printf("var %s = %s.Reading(map[int]any{%s})\n\n", name, w.free("xlacallKernels"), strings.Join(addresses, ", "))
	return name
}
