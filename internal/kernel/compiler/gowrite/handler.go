package gowrite

import (
	"fmt"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/kernel/compiler/check"
	"github.com/xlacall/xlacall/internal/kernel/compiler/derive"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/signature"
)

// handler is a kernel's own, or one of its rules.
type handler struct {
	// suffix follows the kernel's name in that of the target.
	suffix string
	mode   manifest.Mode
	fields []field
	// options are more of them, as Go text.
	options []string
}

// field is one of a handler's params. Its type and its core are those of a parameter of the kernel's.
type field struct {
	*check.Param
	name string
	role manifest.Role
	// path says which parameter of a derivative it gives.
	path        string
	nograd, sum bool
}

// handlers writes a kernel's handler, whose first function has that index, and its rules.
func (w *writer) handlers(k *check.Kernel, pkg string, first int, functions []manifest.Function, derivatives map[int][]derive.Param) {
	own := handler{}
	for _, p := range k.Fields {
		own.fields = append(own.fields, field{Param: p, name: p.Name, role: p.Role, nograd: slices.Contains(k.NoGrad, p.Name)})
	}
	if doc := strings.TrimSpace(k.Func.Doc.Text()); doc != "" {
		own.options = append(own.options, fmt.Sprintf("%s.Doc(%q)", w.xlaffi(), doc))
	}
	all := w.withRules(k, own)
	w.printf("// %s is the custom-call target %q, which is %s for the signature %v.\n", k.GeneratedName(), k.Name, k.Object.Name(), k.Signature)
	for _, h := range all {
		indices := map[int]int{}
		for i, f := range functions {
			if f.Name == k.Object.Name() && f.Mode == h.mode && h.mode == "" {
				indices[i-first] = i
			} else if f.Name == k.Object.Name() && f.Mode == h.mode {
				indices[f.Kernel-first] = i
			}
		}
		w.handler(k, pkg, h, indices, derivatives)
	}
	if k.Grad > 0 {
		w.gradient(k, pkg)
	}
}

func (w *writer) handlerName(k *check.Kernel, suffix string) string {
	if suffix == "" {
		return k.GeneratedName()
	}
	return w.free("xlacallRule_" + k.Object.Name() + suffix)
}

// overload is one form of a handler: an instance, with the type of each field.
type overload struct {
	instance int
	fields   []string
}

func (w *writer) overloads(k *check.Kernel, h handler, indices map[int]int) (overloads []overload) {
	for i, instance := range k.Instances {
		if _, compiled := indices[i]; !compiled {
			continue
		}
		fields := func(float32As string) (fields []string) {
			for _, p := range h.fields {
				switch t := p.NumberIn(instance); {
				case p.role == manifest.Attribute:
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

// handler takes the index of each instance's function.
func (w *writer) handler(k *check.Kernel, pkg string, h handler, indices map[int]int, derivatives map[int][]derive.Param) {
	name, overloads := k.Object.Name()+h.suffix, w.overloads(k, h, indices)
	params, options := w.free("xlacallParams_"+name), w.free("xlacallOptions_"+name)

	// The fields whose types vary in the same way share a type parameter.
	var varying []int
	var fields, typeParams []string
	var cores signature.Signature
	for i, p := range h.fields {
		t := overloads[0].fields[i]
		if slices.ContainsFunc(overloads, func(o overload) bool { return o.fields[i] != t }) {
			alike := func(j int) bool {
				return !slices.ContainsFunc(overloads, func(o overload) bool { return o.fields[i] != o.fields[j] })
			}
			if !slices.ContainsFunc(varying, alike) {
				constraint := "any"
				if p.role != manifest.Attribute {
					constraint = w.dtype() + ".Element"
				}
				varying, typeParams = append(varying, i), append(typeParams, fmt.Sprintf("T%d %s", len(varying), constraint))
			}
			t = fmt.Sprint("T", slices.IndexFunc(varying, alike))
		}
		if fields = append(fields, w.field(k, p, t)); p.role == manifest.Operand {
			cores.Operands = append(cores.Operands, p.Core)
		} else if p.role == manifest.Result {
			cores.Results = append(cores.Results, p.Core)
		}
	}
	if h.suffix == backward || strings.HasSuffix(h.suffix, vjp) {
		fields = append(fields, w.free("xlacallUnwanted")+" int64 `xla:\"xlacall.unwanted,default=0\"`")
	}

	w.printf("var %s = %s.Overload(\n", w.handlerName(k, h.suffix), w.xlaffi())
	for _, o := range overloads {
		var paramsArgs, funcArgs []string
		for _, i := range varying {
			paramsArgs = append(paramsArgs, o.fields[i])
		}
		for _, t := range k.Instances[o.instance] {
			funcArgs = append(funcArgs, t.Name())
		}
		define, index := "Define", strconv.Itoa(indices[o.instance])
		if h.mode != "" {
			define, index = "DefineRule", fmt.Sprintf("%s, %#v", index, h.sources(k, derivatives[indices[o.instance]]))
		}
		w.printf("%s.%s[%s%s](%s, %s, %q, %s%s, %s...),\n",
			w.kernel(), define, params, brackets(paramsArgs), pkg, index, k.Name+h.suffix, w.loopName(k), brackets(funcArgs), options)
	}
	w.printf(")\n\ntype %s%s struct {\n%s\n}\n\n", params, brackets(typeParams), strings.Join(fields, "\n"))

	list := fmt.Sprintf("[]%s.Option{%s}", w.xlaffi(), strings.Join(slices.Insert(h.options, 0, fmt.Sprintf("%s.Signature(%q)", w.xlaffi(), cores)), ", "))
	if k.Options != "" && h.mode == "" {
		list = "append(" + list + ", " + k.Options + "...)"
	}
	w.printf("var %s = %s\n\n", options, list)
}

func (w *writer) field(k *check.Kernel, p field, t string) string {
	switch {
	case p.sum:
		return fmt.Sprintf("%s %s.Result[%s] `xla:\"sum\"`", p.name, w.xlaffi(), t)
	case p.role == manifest.Result:
		return fmt.Sprintf("%s %s.Result[%s]", p.name, w.xlaffi(), t)
	case p.nograd:
		return fmt.Sprintf("%s %s.Arg[%s] `xla:\"nograd\"`", p.name, w.xlaffi(), t)
	case p.role == manifest.Operand:
		return fmt.Sprintf("%s %s.Arg[%s]", p.name, w.xlaffi(), t)
	case p.Slice:
		t = "[]" + t
	}
	tag := p.Name
	if value, ok := k.Defaults[p.Name]; ok {
		tag += ",default=" + value
	}
	if tag = "xla:" + strconv.Quote(tag); strconv.CanBackquote(tag) {
		return fmt.Sprintf("%s %s `%s`", p.name, t, tag)
	}
	return fmt.Sprintf("%s %s %q", p.name, t, tag)
}
