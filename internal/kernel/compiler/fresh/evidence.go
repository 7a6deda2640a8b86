package fresh

import (
	"fmt"
	"go/build/constraint"
	"go/format"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/xlacall/xlacall/internal/kernel/compiler/cwrite"
	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
)

// evidence is the file that one package gets for one package of kernels.
type evidence struct {
	*packages.Package
	files     []string
	builtins  []string
	constants []variable
	absences  []absence
	imports   []string
}

func (e *evidence) add(u *uses, file *source.File, absences []absence) {
	e.files = append(e.files, strconv.Quote(file.Name))
	e.builtins = slices.Sorted(maps.Keys(u.builtins[file.Package]))
	if mayBeLeftOut(u.Program, file) {
		return // To name its declarations could break the build.
	}
	for _, v := range u.constants {
		if v.file == file {
			e.constants = append(e.constants, v)
		}
	}
	for _, a := range absences {
		if decl, ok := u.DeclOf(a.Obj()); ok && decl.File == file {
			e.absences = append(e.absences, a)
		}
	}
}

// text uses no predeclared name, since it takes some for its imports. It imports nothing of xlacall, which
// the module of another package need not require.
func (e *evidence) text(l *layout) ([]byte, error) {
	prefix, exported := "xlacall"+l.id, "XlacallSources"+l.id
	condition := and(not(&constraint.TagExpr{Tag: manifest.NoSourceTag}), l.selected)
	name := filepath.Base(l.path(e.Package))
	// The edges of a function keep their true place, since go tool cover opens the file that they name.
	stale, resume := fmt.Sprintf("//line %s is stale; run xlacall gen in %s:1\n", name, l.root.PkgPath), "//line "+name+":"
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n//go:build %v\n\npackage %s\n\n", cwrite.Header, condition, e.Name)
	fmt.Fprintf(&b, "// This file lets the kernels of %s notice a change to this package.\n", l.root.PkgPath)
	fmt.Fprintf(&b, "// Delete it if they are gone. Some changes break it, and Go's message then starts with the next line.\n\n")
	b.WriteString(stale + "\n")

	fmt.Fprintf(&b, "import %sEmbed \"embed\"\n", prefix)
	if e.Package == l.root.Package {
		b.WriteString("import _ \"github.com/xlacall/xlacall/xlaffi/kernel/generated\" // Explains a build without cgo.\n")
	}
	var imported string
	for i, path := range slices.Sorted(slices.Values(e.imports)) {
		fmt.Fprintf(&b, "import %sPackage%d %q\n", prefix, i, path)
		imported += fmt.Sprintf("%sPackage%d.%s(),\n", prefix, i, exported)
	}
	if len(e.builtins) > 0 {
		fmt.Fprintf(&b, "\n// The package cannot hide a built-in name that the kernels use while an import has it.\n")
		fmt.Fprintf(&b, "import (\n%s \"embed\"\n)\n\nvar _ func(%s.FS)\n", strings.Join(e.builtins, " \"embed\"\n"), strings.Join(e.builtins, ".FS, "))
	}
	if len(e.files) > 0 {
		fmt.Fprintf(&b, "\n//go:embed %s", strings.Join(e.files, " "))
	}
	fmt.Fprintf(&b, "\nvar %sFiles %[1]sEmbed.FS\n\n", prefix)
	constants, methods := e.constantProbes(&b, prefix), e.methodProbes(&b, prefix)

	b.WriteString(resume + "1\n\n")
	if e.Package == l.root.Package {
		fmt.Fprintf(&b, "// Evidence is for the run time.\nfunc (%s) Evidence() interface{} {\n", Receiver(l.root))
	} else {
		fmt.Fprintf(&b, "// %s is for the generated code of %s only.\nfunc %[1]s() interface{} {\n", exported, l.root.PkgPath)
	}
	fmt.Fprintf(&b, "return struct {\nPackage, Files interface{}\nConstants, Methods [][3]interface{}\nImported []interface{}\n}{\n")
	fmt.Fprintf(&b, "Package: %q,\nFiles: %sFiles,\n", e.PkgPath, prefix)
	for _, list := range [][2]string{{"Constants: [][3]", constants}, {"Methods: [][3]", methods}, {"Imported: []", imported}} {
		if list[1] != "" {
			fmt.Fprintf(&b, "%sinterface{}{\n%s%s%s1\n},\n", list[0], stale, list[1], resume)
		}
	}
	text, err := format.Source([]byte(b.String() + "}\n}\n"))
	lines := strings.Split(string(text), "\n")
	for i, line := range lines {
		if line == resume+"1" {
			lines[i] = fmt.Sprint(resume, i+2)
		}
	}
	return []byte(strings.Join(lines, "\n")), err
}

// constantProbes returns the rows with which the run time watches the variables that were compiled as constants.
func (e *evidence) constantProbes(b *strings.Builder, prefix string) (rows string) {
	slices.SortFunc(e.constants, func(a, b variable) int { return strings.Compare(a.Name(), b.Name()) })
	for _, v := range e.constants {
		expected := "struct{}{}"
		switch {
		case v.digest != "":
			expected = strconv.Quote(v.digest)
		case !v.setByInit:
			fmt.Fprintf(b, "var %sFirst_%s = %[2]s\n\n", prefix, v.Name())
			expected = "&" + prefix + "First_" + v.Name()
		}
		rows += fmt.Sprintf("{%q, &%[1]s, %s},\n", v.Name(), expected)
	}
	return rows
}

// methodProbes embeds each type beside another that has the absent method. If the type gains it, the name is
// ambiguous, and the struct loses the method. It returns the rows for the run time. A generic type has no value
// to offer, so Go's compiler checks that one.
func (e *evidence) methodProbes(b *strings.Builder, prefix string) (rows string) {
	var declared []string
	for _, a := range e.absences {
		name, rival := a.Obj().Name(), prefix+"Rival_"+a.method
		if name == a.method { // As a field, the type would hide the method.
			name = prefix + "Alias_" + name
			if a.TypeParams() != nil {
				continue
			}
			fmt.Fprintf(b, "type %s = %s\n\n", name, a.Obj().Name())
		}
		if !slices.Contains(declared, rival) {
			declared = append(declared, rival)
			fmt.Fprintf(b, "type %s interface{ %s() }\n\n", rival, a.method)
		}
		if a.TypeParams() == nil {
			rows += fmt.Sprintf("{%q, []%s{}, struct{ *%s; %[2]s }{}},\n", a.Obj().Name()+"."+a.method, rival, name)
			continue
		}
		var params []string
		for i := range a.TypeParams().Len() {
			params = append(params, fmt.Sprintf("%sT%d", prefix, i))
		}
		fmt.Fprintf(b, "func (*%s[%s]) _() { _ = struct{ *%[1]s[%[2]s]; %[3]s }{}.%[4]s }\n\n", name, strings.Join(params, ", "), rival, a.method)
	}
	return rows
}
