package source

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/signature"
)

// Directive is a function that is marked //xlacall:kernel or //xlacall:launch.
type Directive struct {
	Pos  token.Pos
	File *File
	Func *ast.FuncDecl

	Launch    bool
	Signature signature.Signature
	Fast      bool
	// Independent is the author's promise that no index of a launch touches an element that another writes.
	Independent bool
	// Plain says that the function is not compiled.
	Plain bool
	// Grad is the highest order of the derivatives to generate.
	Grad int
	// Name is that of the custom-call target.
	Name string
	// Options names a variable with more options for the handler.
	Options string
	// NoGrad names the operands that have no derivative.
	NoGrad []string
	// Defaults gives the text of each attribute's default.
	Defaults map[string]string
}

const prefix = "//xlacall:"

var (
	// nearDirective is a line that is meant as a directive. Prose goes on in words, and a directive that is
	// commented out or shown as an example has a second //.
	nearDirective = regexp.MustCompile(`(?im)(\A/[/*]+|\n/*)[ \t*!@]*(go:)?xla[-_]?call?[ \t:.]+(kernel\s*\(|derivative[ \t]+\w+[ \t\r]*$|(launch|kernel)([ \t]+(fast|independent|plain))*[ \t\r]*(\*+/)?$)`)
)

func (p *Program) readDirectives() (directives []*Directive, err error) {
	var errs []error
	for _, file := range p.Root.Files {
		owners := map[*ast.CommentGroup]*ast.FuncDecl{}
		for _, node := range file.Syntax.Decls {
			if f, ok := node.(*ast.FuncDecl); ok {
				owners[f.Doc] = f
			}
		}
		for _, group := range file.Syntax.Comments {
			for _, comment := range group.List {
				d, err := parseDirective(strings.TrimSpace(comment.Text), owners[group])
				if d != nil && len(directives) > 0 && directives[len(directives)-1].Func == d.Func {
					err = fmt.Errorf("%s has a directive already; give the second to a function that calls it", d.Func.Name)
				}
				if err != nil {
					errs = append(errs, p.Errorf(comment.Pos(), "%v", err))
				} else if d != nil {
					d.Pos, d.File = comment.Pos(), file
					directives = append(directives, d)
				}
			}
		}
	}
	return directives, errors.Join(errs...)
}

// parseDirective returns nil for a comment that marks no function.
func parseDirective(comment string, f *ast.FuncDecl) (*Directive, error) {
	switch {
	case comment == prefix+"share":
		return nil, errors.New("delete this line: a kernel can use any package's code with no //xlacall:share")
	case strings.HasPrefix(comment, rulePrefix):
		return nil, checkRuleDirective(comment, f)
	case strings.HasPrefix(comment, prefix):
	case strings.HasPrefix(comment, "/*") && strings.Contains(comment, "\nfunc "): // A kernel is commented out.
		return nil, nil
	case strings.HasPrefix(comment, "/*") && nearDirective.MatchString(comment):
		return nil, errors.New("a directive cannot be in a /* comment */; write it on a line of its own, after //")
	case nearDirective.MatchString(comment):
		return nil, errors.New("a directive has no space after //, and starts with exactly //xlacall:kernel or //xlacall:launch, in lower case")
	default:
		return nil, nil
	}
	rest, isKernel := strings.CutPrefix(comment, prefix+"kernel")
	rest, isLaunch := strings.CutPrefix(rest, prefix+"launch")
	switch {
	case !isKernel && !isLaunch:
		return nil, fmt.Errorf("there is no directive %s; expected //xlacall:kernel, //xlacall:launch or //xlacall:derivative", strings.Fields(comment)[0])
	case f == nil:
		return nil, errors.New("the directive must be directly above a function, with no empty line between them")
	case f.Recv != nil:
		return nil, errors.New("a method cannot have a directive; mark a function that calls it")
	}
	d := &Directive{Func: f, Launch: isLaunch, Name: f.Name.Name, Defaults: map[string]string{}}
	if isKernel {
		text, options := signature.Cut(rest)
		var err error
		if d.Signature, err = signature.Parse(text); err != nil {
			return nil, fmt.Errorf("the signature in %q: %w", comment, err)
		}
		rest = options
	}
	var keys []string
	for option := range strings.FieldsSeq(rest) {
		if err := d.setOption(option); err != nil {
			return nil, err
		}
		key, _, _ := strings.Cut(option, "=")
		if key != "nograd" && slices.Contains(keys, key) {
			return nil, fmt.Errorf("the option %s is given twice", key)
		}
		keys = append(keys, key)
	}
	if d.Plain && d.Grad > 0 {
		return nil, errors.New("the option grad needs compiled code, so it excludes plain; give the derivatives with options=")
	}
	return d, nil
}

func (d *Directive) setOption(option string) error {
	key, value, _ := strings.Cut(option, "=")
	if unquoted, err := strconv.Unquote(value); err == nil {
		value = unquoted
	}
	attribute, isDefault := strings.CutPrefix(key, "default:")
	switch {
	case strings.ContainsAny(value, "\"'`“”‘’"):
		return fmt.Errorf("the option %s has a stray quote; write its value with no quotes and no spaces", option)
	case key == "name" && strings.ContainsAny(value, ",;"):
		return fmt.Errorf("the option %s has a separator in its name; only spaces come between options", option)
	case option == "independent" && d.Launch:
		d.Independent = true
	case option == "fast":
		d.Fast = true
	case option == "plain":
		d.Plain = true
	case d.Launch:
		return fmt.Errorf("a launch has no option %q, only fast, independent and plain", option)
	case option == "grad" || option == "grad=1":
		d.Grad = 1
	case option == "grad=2":
		d.Grad = 2
	case key == "grad":
		return fmt.Errorf("there is no option %s; grad gives first derivatives, and grad=2 second ones too", option)
	case key == "name" && value != "":
		d.Name = value
	case key == "options" && token.IsIdentifier(value):
		d.Options = value
	case key == "nograd" && value != "":
		d.NoGrad = append(d.NoGrad, strings.Split(value, ",")...)
	case isDefault && value != "":
		d.Defaults[attribute] = value
	default:
		return fmt.Errorf("a kernel has no option %q; expected fast, grad, plain, name=TARGET, default:ATTRIBUTE=VALUE, nograd=OPERAND or options=VARIABLE", option)
	}
	return nil
}
