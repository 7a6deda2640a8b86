package xlaffitest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/xlacall/xlacall/internal/abi"
	"github.com/xlacall/xlacall/internal/attr"
	"github.com/xlacall/xlacall/internal/execution"
	"github.com/xlacall/xlacall/internal/handler"
	"github.com/xlacall/xlacall/internal/seal"
	"github.com/xlacall/xlacall/pjrt"
	"github.com/xlacall/xlacall/pjrt/dtype"
	"github.com/xlacall/xlacall/xlaffi"
)

// Run calls h once, at a [Site] that it then closes. The operands never change.
//
// The handler's own error comes back as it would from [pjrt.Executable.Run], with no results. If the handler
// succeeds and the harness finds a fault, such as [ErrUnwritten], the results come back with the error.
func Run(ctx context.Context, h *xlaffi.Handler, config Config, operands ...Array) ([]Array, error) {
	if err := h.Err(); err != nil {
		return nil, err
	}
	spec := seal.Open[handler.Spec](h)
	sums := func(p handler.Params) bool {
		return slices.ContainsFunc(p.Results, func(f handler.Field) bool { return f.Sum })
	}
	if config.Results == nil && slices.ContainsFunc(spec.Overloads, sums) {
		use := xlaffi.Use{Attrs: config.Attrs}
		for _, operand := range operands {
			use.Operands = append(use.Operands, operand.Shape())
		}
		// A use that is wrong gives no shapes here, and its error below.
		site, _ := h.CallSite(use)
		config.Results = site.ResultShapes()
	}
	return runOnce(ctx, spec, config, operands)
}

func runOnce(ctx context.Context, spec *handler.Spec, config Config, operands []Array) ([]Array, error) {
	site, err := newSite(ctx, spec, config)
	if err != nil {
		return nil, err
	}
	results, err := site.Run(ctx, operands)
	return results, errors.Join(err, site.Close())
}

// Site is one custom call in one executable: its attributes and shapes are fixed, and its state lasts until
// Close. It is safe for concurrent use.
type Site struct {
	spec   *handler.Spec
	config Config
	attrs  attr.Dict
	site   handler.Site

	running sync.RWMutex // read-locked by each call
	closed  bool

	mu       sync.Mutex
	declared *handler.Declaration
	derived  handler.Derivation
	calls    uint64
	last     *memory // of the latest call that has ended
}

// NewSite runs the instantiate stage, as compiling a program would: it checks the attributes and builds
// the state.
func NewSite(ctx context.Context, h *xlaffi.Handler, config Config) (*Site, error) {
	if err := h.Err(); err != nil {
		return nil, err
	}
	return newSite(ctx, seal.Open[handler.Spec](h), config)
}

func newSite(ctx context.Context, spec *handler.Spec, config Config) (*Site, error) {
	config.Results, config.Options = slices.Clone(config.Results), slices.Clone(config.Options)
	config.Aliases = maps.Clone(config.Aliases)
	s := &Site{spec: spec, config: config}
	record, err := s.newRecord(ctx, nil)
	if err == nil {
		defer record.End()
	}
	switch {
	case err != nil:
	case spec.Native != nil:
		err = pjrt.Errorf(pjrt.Unimplemented, "a native handler needs a plugin")
	case config.Device != nil && !spec.AnyMemory:
		err = pjrt.Errorf(pjrt.FailedPrecondition, "the handler reads host memory; a device needs the option xlaffi.DeviceMemory")
	default:
		s.attrs, err = attr.FromMap(config.Attrs)
	}
	if err != nil {
		return nil, fmt.Errorf("xlaffitest: instantiate %s: %w", spec.Name, err)
	}
	frame := &abi.CallFrame{Stage: abi.StageInstantiate, Attrs: s.attrs.List()}
	if s.site, err = spec.Instantiate(handler.Request{Frame: frame, Host: s.newHost(record), Record: record}); err != nil {
		return nil, err
	}
	return s, nil
}

// newRecord applies the options. Unless it fails, End must follow.
func (s *Site) newRecord(ctx context.Context, opts []pjrt.RunOption) (*execution.Record, error) {
	if ctx == nil {
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "the context is nil")
	}
	record := execution.NewRecord(ctx)
	if err := execution.Apply(pjrt.ExecuteContext(slices.Concat(s.config.Options, opts)...), &record.Settings); err != nil {
		record.End()
		return nil, err
	}
	return record, nil
}

// Run makes one call, on the terms of the function [Run]. It waits for an asynchronous handler and for the
// work on a device's stream. The options follow those of the Config.
func (s *Site) Run(ctx context.Context, operands []Array, opts ...pjrt.RunOption) ([]Array, error) {
	if s == nil || s.site == nil {
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "xlaffitest: run: the site is nil, or was not made by NewSite")
	}
	s.running.RLock()
	defer s.running.RUnlock()
	c, err := s.newCall(operands, opts)
	if err == nil {
		c.record, err = s.newRecord(ctx, append([]pjrt.RunOption{formsType.With(c.forms)}, opts...))
	}
	if err != nil {
		return nil, s.during("run", err)
	}
	defer c.record.End()
	return c.run(ctx)
}

func (s *Site) newCall(operands []Array, opts []pjrt.RunOption) (*call, error) {
	if s.closed {
		return nil, pjrt.Errorf(pjrt.FailedPrecondition, "the site is closed")
	}
	shapes := make([]handler.Shape, len(operands))
	for i, operand := range operands {
		if err := operand.check(); err != nil {
			return nil, fmt.Errorf("operand %d: %w", i, err)
		}
		shapes[i] = handler.Shape(operand.Shape())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.declared == nil {
		declared, err := s.declare(shapes)
		if err != nil {
			return nil, err
		}
		s.declared, s.derived = declared, s.spec.Derive(*declared, s.attrs)
	}
	if first := shapesOf(s.declared.Operands); !slices.EqualFunc(first, shapes, sameShape) {
		return nil, pjrt.Errorf(pjrt.InvalidArgument, "a site's shapes are fixed: expected %v as at its first call, got %v", describe(first), describe(shapes))
	}
	s.calls++
	hasToken := slices.ContainsFunc(slices.Concat(s.declared.Operands, s.declared.Results), isToken)
	observable := s.spec.SideEffects || s.spec.Stateful || hasToken || len(s.config.Options)+len(opts) > 0 || s.config.Device != nil
	return &call{site: s, forms: new(handler.Forms), operands: operands, number: s.calls, repeatable: !observable}, nil
}

func (s *Site) declare(operands []handler.Shape) (*handler.Declaration, error) {
	var results []handler.Shape
	if s.config.Results != nil {
		results = make([]handler.Shape, len(s.config.Results))
		for i, shape := range s.config.Results {
			results[i] = handler.Shape(shape)
		}
	}
	declared, err := s.spec.Declare(operands, results, s.attrs)
	if err != nil {
		return nil, err
	}
	for i, result := range declared.Results {
		if err := pjrt.Shape(result.Shape).Validate(); err != nil && !isToken(result) {
			return nil, fmt.Errorf("result %d: %w", i, err)
		}
	}
	if s.config.Aliases != nil {
		err = setAliases(declared, s.config.Aliases)
	}
	if err != nil {
		return nil, err
	}
	return &declared, nil
}

func setAliases(d handler.Declaration, aliases map[int]int) error {
	for i := range d.Results {
		d.Results[i].Alias = -1
	}
	taken := map[int]bool{}
	for _, result := range slices.Sorted(maps.Keys(aliases)) {
		operand, reason := aliases[result], ""
		switch {
		case result < 0 || result >= len(d.Results) || operand < 0 || operand >= len(d.Operands):
			reason = fmt.Sprintf("the call has %d operands and %d results", len(d.Operands), len(d.Results))
		case !sameShape(d.Results[result].Shape, d.Operands[operand].Shape), !slices.Equal(d.Results[result].Layout, d.Operands[operand].Layout):
			reason = "their shapes or layouts differ"
		case taken[operand]:
			reason = "another result does"
		}
		if reason != "" {
			return pjrt.Errorf(pjrt.InvalidArgument, "result %d cannot alias operand %d: %s", result, operand, reason)
		}
		d.Results[result].Alias, taken[operand] = operand, true
	}
	return nil
}

// unwanted reports whether the attributes tell the handler that result i is of no use.
func (s *Site) unwanted(i int) bool {
	value, _ := s.attrs.Get(handler.UnwantedAttr)
	switch mask := reflect.ValueOf(value); {
	case mask.CanInt():
		return uint64(mask.Int())>>i&1 != 0
	case mask.CanUint():
		return mask.Uint()>>i&1 != 0
	}
	return false
}

// retire keeps the poisoned memory of a call, and reports writes to that of the call before.
func (s *Site) retire(m *memory) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	previous := s.last
	s.last = m
	return previous.checkPoison()
}

// Close waits for the calls under way and closes the state. It is idempotent.
func (s *Site) Close() error {
	if s == nil || s.site == nil {
		return nil
	}
	s.running.Lock()
	defer s.running.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	return errors.Join(s.site.Close(), s.during("close", s.retire(nil)))
}

// during passes nil through.
func (s *Site) during(operation string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("xlaffitest: %s %s: %w", operation, s.spec.Name, err)
}

func shapesOf(arrays []handler.Array) []handler.Shape {
	shapes := make([]handler.Shape, len(arrays))
	for i, a := range arrays {
		shapes[i] = a.Shape
	}
	return shapes
}

func sameShape(a, b handler.Shape) bool { return pjrt.Shape(a).Equal(pjrt.Shape(b)) }

func isToken(a handler.Array) bool { return isTokenShape(a.Shape) }

func isTokenShape(s handler.Shape) bool { return s.Type == dtype.Token }

func describe(shapes []handler.Shape) []string {
	texts := make([]string, len(shapes))
	for i, shape := range shapes {
		texts[i] = pjrt.Shape(shape).String()
	}
	return texts
}
