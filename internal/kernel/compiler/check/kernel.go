package check

import (
	"fmt"
	"go/types"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/xlacall/xlacall/internal/kernel/compiler/source"
	"github.com/xlacall/xlacall/internal/kernel/manifest"
	"github.com/xlacall/xlacall/internal/signature"
)

// maxInstances bounds the generated code of one generic function.
const maxInstances = 64

// Kernel is a function whose parameters suit its directive.
type Kernel struct {
	*source.Directive
	Object *types.Func
	// Params are the parameters, without a launch's index, and then the returned values.
	Params []*Param
	// ReturnsError says that the last result is an error, which is not among Params.
	ReturnsError bool
	// Fields are those of the handler's params struct: operands, results and attributes.
	Fields []*Param
	// Instances are the lists of type arguments to compile. A function that is not generic has one, which is empty.
	Instances [][]*types.Basic
}

// Param is a parameter or a returned value. Each slice of a launch is an operand at this stage.
type Param struct {
	Name string
	Role manifest.Role
	Core signature.Core
	// Element is the type of the value, or of a slice's elements. If it is an array or a struct, it holds Width
	// numbers. Otherwise Width is 0. Number is the type of the numbers, which may be a type parameter.
	Element, Number types.Type
	Width           int
	Slice           bool
	Returned        bool
}

// GeneratedName returns the name of the kernel's handler, or of its function that launches.
func (k *Kernel) GeneratedName() string {
	name := k.Object.Name()
	if !k.Launch {
		return name + "Handler"
	}
	first, size := utf8.DecodeRuneInString(name)
	return "launch" + string(unicode.ToUpper(first)) + name[size:]
}

// GradientName returns the name of the Go function that gives a kernel's value and gradient.
func (k *Kernel) GradientName() string { return k.Object.Name() + "Gradient" }

// Moves reports whether p is an operand or a result that has a derivative in an instance.
func (k *Kernel) Moves(p *Param, instance []*types.Basic) bool {
	inexact := p.NumberIn(instance).Info()&(types.IsFloat|types.IsComplex) != 0
	return inexact && (p.Role == manifest.Result || p.Role == manifest.Operand && !slices.Contains(k.NoGrad, p.Name))
}

func (c *checker) kernel(d *source.Directive) {
	k := &Kernel{Directive: d, Object: c.Info.Defs[d.Func.Name].(*types.Func)}
	match := k.matchSignature
	if d.Launch {
		match = k.matchLaunch
	}
	for _, step := range []func() error{k.readParams, match, k.checkOptions, k.instantiate, k.checkAttributes, func() error { return c.checkNames(k) }} {
		if err := step(); err != nil {
			c.errorf(d.Pos, "%s: %v", d.Func.Name, err)
			return
		}
	}
	c.Kernels = append(c.Kernels, k)
}

func (c *checker) checkNames(k *Kernel) error {
	switch {
	case k.Object.Name() == "_" || k.Object.Name() == "init":
		return fmt.Errorf("a function named %s cannot be called; rename it", k.Object.Name())
	case k.Options != "" && !c.Root.Declares(k.Options):
		return fmt.Errorf("the package has no variable %s; declare it as a []xlaffi.Option", k.Options)
	}
	names := []string{k.GeneratedName(), "kernelHandlers"}
	if k.Grad > 0 {
		names = append(names, k.GradientName())
	}
	for _, name := range names {
		if c.Root.Declares(name) {
			return fmt.Errorf("the generated code declares %s, and so does the package; rename yours", name)
		}
	}
	for _, other := range c.Kernels {
		if other.GeneratedName() == k.GeneratedName() {
			return fmt.Errorf("%s also gives the name %s; rename one of them", other.Func.Name, k.GeneratedName())
		}
		if !k.Launch && !other.Launch && other.Name == k.Name {
			return fmt.Errorf("%s also has the target name %q; give one of them another with name=", other.Func.Name, k.Name)
		}
	}
	return nil
}

func (k *Kernel) readParams() error {
	s := k.Object.Signature()
	variables := slices.AppendSeq(slices.Collect(s.Params().Variables()), s.Results().Variables())
	if n := s.Results().Len(); n > 0 && types.Identical(s.Results().At(n-1).Type(), types.Universe.Lookup("error").Type()) {
		k.ReturnsError, variables = true, variables[:len(variables)-1]
	}
	for i, v := range variables {
		k.Params = append(k.Params, &Param{Name: v.Name(), Returned: i >= s.Params().Len()})
	}
	for i, p := range k.Params {
		if p.Name == "" || p.Name == "_" {
			stem := "arg"
			if p.Returned {
				stem = "result"
			}
			name := stem
			for n := 2; k.param(name) != nil; n++ {
				name = fmt.Sprint(stem, n)
			}
			p.Name = name
		}
		if err := p.readType(variables[i].Type()); err != nil {
			return err
		}
		if p.Returned && p.Slice {
			return fmt.Errorf("it returns a slice; take the result as a parameter, after the operands, and fill it")
		}
	}
	return nil
}

func (k *Kernel) param(name string) *Param {
	for _, p := range k.Params {
		if p.Name == name {
			return p
		}
	}
	return nil
}

func (p *Param) isInt() bool { return !p.Slice && types.Identical(p.Element, types.Typ[types.Int]) }

func (k *Kernel) matchLaunch() error {
	if slices.ContainsFunc(k.Params, func(p *Param) bool { return p.Returned }) {
		return fmt.Errorf("a launched function returns nothing but an error; write the result to a slice")
	}
	if len(k.Params) == 0 || !k.Params[0].isInt() {
		return fmt.Errorf("the first parameter of a launched function is its index, an int")
	}
	k.Params = k.Params[1:]
	for _, p := range k.Params {
		p.Role = manifest.Attribute
		if p.Slice {
			p.Role = manifest.Operand
		}
	}
	return nil
}

func (k *Kernel) matchSignature() error {
	count := k.Object.Signature().Params().Len()
	params, returned := k.Params[:count], k.Params[count:]
	if len(k.Signature.Results) == 0 {
		return fmt.Errorf("the signature %v has no result", k.Signature)
	}
	// Going backwards leaves the first of two results that are alike to a parameter, as the declaration reads.
	cores := slices.Concat(k.Signature.Operands, k.Signature.Results)
	k.Fields = make([]*Param, len(cores))
	for i := len(cores) - 1; i >= len(k.Signature.Operands) && len(returned) > 0; i-- {
		if last := len(returned) - 1; returned[last].fits(cores[i]) {
			k.Fields[i], returned = returned[last], returned[:last]
		}
	}
	if len(returned) > 0 {
		p := returned[len(returned)-1]
		if p.Width > 0 {
			return fmt.Errorf("it returns a %s, so the signature %v needs a result in that place whose axes are fixed and multiply to %d", typeName(p.Element), k.Signature, p.Width)
		}
		return fmt.Errorf("it returns more numbers than the signature %v has results of (), or returns them in another order", k.Signature)
	}
	for i, core := range cores {
		role, number := manifest.Operand, i
		if i >= len(k.Signature.Operands) {
			role, number = manifest.Result, i-len(k.Signature.Operands)
		}
		if k.Fields[i] == nil {
			if err := needs(role, core, params); err != nil {
				return fmt.Errorf("%s %d of the signature %v is %v, %w", role, number, k.Signature, core, err)
			}
			k.Fields[i], params = params[0], params[1:]
		}
		k.Fields[i].Role, k.Fields[i].Core = role, core
	}
	return k.matchAttributes(params)
}

// needs says why the first of params cannot be the array with that core, if so.
func needs(role manifest.Role, core signature.Core, params []*Param) error {
	form := "a slice parameter"
	switch usable := len(params) > 0 && (role == manifest.Operand || params[0].Slice); {
	case usable && params[0].fits(core):
		return nil
	case len(core) == 0 && role == manifest.Result:
		form = "a returned number"
	case usable && params[0].Width > 0 && params[0].Slice:
		return fmt.Errorf("and each element of %s has %d numbers, so the last axes must be fixed and multiply to that", params[0].Name, params[0].Width)
	case usable && params[0].Width > 0:
		return fmt.Errorf("and %s has %d numbers, so the axes must be fixed and multiply to that", params[0].Name, params[0].Width)
	case len(core) == 0:
		form = "a parameter that is a number"
	}
	return fmt.Errorf("so it needs %s; the operands come first, then the results that are slices", form)
}

func (k *Kernel) matchAttributes(params []*Param) error {
	operandAxes, resultAxes := slices.Concat(k.Signature.Operands...), k.Signature.Names()
	for _, p := range params {
		known := slices.Contains(operandAxes, p.Name)
		switch {
		case (known || slices.Contains(resultAxes, p.Name)) && !p.isInt():
			return fmt.Errorf("the parameter %s has the name of a dimension, so it must be an int", p.Name)
		case known:
			p.Role = manifest.Dimension
		case p.Slice && types.Identical(p.Element.Underlying(), types.Typ[types.Bool]):
			return fmt.Errorf("the parameter %s would be an attribute, which cannot be a slice of bools; make it an operand", p.Name)
		default:
			p.Role = manifest.Attribute
			k.Fields = append(k.Fields, p)
		}
	}
	for _, axis := range resultAxes {
		i := slices.IndexFunc(k.Fields, func(p *Param) bool { return p.Name == axis })
		switch {
		case slices.Contains(operandAxes, axis):
		case i < 0:
			k.Fields = append(k.Fields, &Param{Name: axis, Role: manifest.Attribute, Element: types.Typ[types.Int], Number: types.Typ[types.Int]})
		case k.Fields[i].Role != manifest.Attribute:
			return fmt.Errorf("%s names both an array and the attribute that gives a dimension; rename one of them", axis)
		}
	}
	return nil
}

func (k *Kernel) checkAttributes() error {
	instead := "make it an operand"
	if k.Launch {
		instead = "put it in a slice"
	}
	for _, p := range k.Params {
		isComplex := func(instance []*types.Basic) bool { return p.NumberIn(instance).Info()&types.IsComplex != 0 }
		if p.Role == manifest.Attribute && (p.Width > 0 || slices.ContainsFunc(k.Instances, isComplex)) {
			return fmt.Errorf("the parameter %s would be an attribute, which cannot hold complex numbers, arrays or structs; %s, or pass its parts one by one", p.Name, instead)
		}
	}
	return nil
}

func (k *Kernel) checkOptions() error {
	has := func(role manifest.Role, name string) bool {
		return slices.ContainsFunc(k.Fields, func(p *Param) bool { return p.Role == role && p.Name == name })
	}
	for _, name := range k.NoGrad {
		if !has(manifest.Operand, name) {
			return fmt.Errorf("nograd names %q, which is not an operand", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(k.Defaults)) {
		if !has(manifest.Attribute, name) {
			return fmt.Errorf("there is a default for %q, which is not an attribute", name)
		}
	}
	return nil
}

// Each of the last two is left out if the constraint allows the type of its size and sign.
var candidates = []types.BasicKind{
	types.Float32, types.Float64, types.Int8, types.Int16, types.Int32, types.Int64,
	types.Uint8, types.Uint16, types.Uint32, types.Uint64, types.Bool, types.Complex64, types.Complex128, types.Int, types.Uint,
}

func (k *Kernel) instantiate() error {
	k.Instances = [][]*types.Basic{nil}
	for param := range k.Object.Signature().TypeParams().TypeParams() {
		constraint := param.Constraint().Underlying().(*types.Interface)
		// An attribute is never complex. That is an error, unless the constraint is as wide as any.
		realOnly := types.Satisfies(types.Typ[types.String], constraint) &&
			slices.ContainsFunc(k.Params, func(p *Param) bool { return numberType(p.Number) == param && p.Role == manifest.Attribute })
		allows := func(kind types.BasicKind) bool {
			return types.Satisfies(types.Typ[kind], constraint) && (!realOnly || types.Typ[kind].Info()&types.IsComplex == 0)
		}
		var longer [][]*types.Basic
		for _, instance := range k.Instances {
			for _, kind := range candidates {
				if allows(kind) && (kind != types.Int || !allows(types.Int64)) && (kind != types.Uint || !allows(types.Uint64)) {
					longer = append(longer, append(slices.Clone(instance), types.Typ[kind]))
				}
			}
		}
		switch k.Instances = longer; {
		case len(longer) == 0:
			return fmt.Errorf("the constraint of %s allows no built-in number or bool", param)
		case len(longer) > maxInstances:
			return fmt.Errorf("its constraints allow more than %d combinations of types; narrow them", maxInstances)
		case !slices.ContainsFunc(k.Params, func(p *Param) bool { return numberType(p.Number) == param && (k.Launch || p.Role == manifest.Operand) }):
			return fmt.Errorf("no operand has the type %s, so a call could not choose it; use a fixed type", param)
		}
	}
	return nil
}
