package source

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// rulePrefix starts the directive by which a function names the rule for its derivative.
const rulePrefix = prefix + "derivative"

// families has the packages whose rules are in package support, with the start of those rules' names.
var families = map[string]string{"math": "", KernelPath: "", supportPath: "", "math/cmplx": "Complex"}

func checkRuleDirective(comment string, f *ast.FuncDecl) error {
	switch {
	case f == nil || f.Recv != nil:
		return errors.New("the directive must be directly above a function that is not a method, with no empty line between them")
	case !token.IsIdentifier(strings.TrimSpace(strings.TrimPrefix(comment, rulePrefix))):
		return fmt.Errorf("expected %s and the name of one function of this package", rulePrefix)
	}
	return nil
}

// ruleName returns the package and the name of the rule that a function has, if it has one.
func (p *Program) ruleName(pkg *Package, name string) (*Package, string) {
	if family, known := families[pkg.PkgPath]; known {
		support, rule := p.packages[supportPath], family+name+"Tangent"
		if !p.parse(support) || !support.Declares(rule) {
			return nil, ""
		}
		return support, rule
	}
	for _, decl := range pkg.byName[name] {
		if f, ok := decl.Node.(*ast.FuncDecl); ok && f.Doc != nil {
			for _, comment := range f.Doc.List {
				if rule, ok := strings.CutPrefix(comment.Text, rulePrefix); ok {
					return pkg, strings.TrimSpace(rule)
				}
			}
		}
	}
	return nil, ""
}

func (p *Program) reachRule(pkg *Package, name string) {
	if slices.ContainsFunc(p.Directives, func(d *Directive) bool { return d.Grad > 0 }) {
		p.reachName(p.ruleName(pkg, name))
	}
}

// RuleOf returns the function that gives f's derivative, or nil. known says that it is one of the generator's own.
func (p *Program) RuleOf(f *types.Func) (rule *types.Func, known bool, err error) {
	if f.Signature().Recv() != nil {
		return nil, false, nil
	}
	pkg, name := p.ruleName(p.packages[f.Pkg().Path()], f.Name())
	if pkg == nil {
		return nil, false, nil
	}
	rule, ok := pkg.Types.Scope().Lookup(name).(*types.Func)
	if !ok {
		return nil, false, fmt.Errorf("its derivative is said to be %q, which is not a function of its package", name)
	}
	return rule, pkg.Own(), nil
}
