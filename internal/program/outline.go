package program

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/pjrt/dtype"
)

// What text and bytecode have in common.
const (
	replicasAttribute   = "mhlo.num_replicas"
	partitionsAttribute = "mhlo.num_partitions"
	layoutAttribute     = "mhlo.layout_mode"
	// JAX puts a typed call's attributes here, and leaves api_version at its default.
	sideConfigAttribute = "mhlo.backend_config"

	originalAPI = 1
	typedAPI    = 4
)

var (
	collectives = []string{
		"all_gather", "all_reduce", "all_to_all", "collective_broadcast", "collective_permute", "reduce_scatter",
	}
	// peerAttributes list the devices of a collective.
	peerAttributes = []string{"replica_groups", "source_target_pairs"}
	// elementwise are the operations whose regions XLA compiles into the body of a loop over elements.
	elementwise = []string{
		"all_reduce", "map", "reduce", "reduce_scatter", "reduce_window", "scatter", "select_and_scatter", "sort",
	}
	// standalone are operations that, like the call of a handler, XLA cannot compile into such a body.
	standalone = []string{"sort", "top_k", "while"}
)

func isTyped(apiVersion int, hasSideConfig bool) bool {
	return apiVersion == typedAPI || apiVersion == originalAPI && hasSideConfig
}

func isPublic(visibility string) bool { return visibility != "private" && visibility != "nested" }

// peersIn returns one more than the highest of the little-endian 64-bit numbers in raw.
func peersIn(raw []byte) int {
	peers := 0
	for ; len(raw) >= 8; raw = raw[8:] {
		peers = max(peers, int(min(int64(binary.LittleEndian.Uint64(raw)), math.MaxInt32))+1)
	}
	return peers
}

// orderOf returns the order of dimensions in a layout mode such as "{0,1}", or nil for one such as "auto".
func orderOf(mode string) (minorToMajor []int) {
	list, _, _ := strings.Cut(strings.Trim(mode, "{ }"), ":")
	for field := range strings.SplitSeq(list, ",") {
		if d, err := strconv.Atoi(strings.TrimSpace(field)); err == nil {
			minorToMajor = append(minorToMajor, d)
		}
	}
	return minorToMajor
}

// interrupt lets a loop over bytes or tokens ask at every step whether its context has ended.
type interrupt struct {
	ctx   context.Context
	steps uint16
	err   error
}

func (i *interrupt) due() bool {
	if i.steps++; i.steps == 0 {
		i.err = i.ctx.Err()
	}
	return i.err != nil
}

// errUnreadable ends a scan that cannot follow the program. XLA's parser then has the better message.
var errUnreadable = errors.New("the program cannot be followed")

// outline gathers what the scanner of any format finds.
type outline struct {
	program   *Program
	stop      *interrupt
	functions []*function
	// uses has the position of each callee among a function's references, and of each target among its
	// calls. Each is recorded once, so that memory does not grow with the number of operations.
	uses map[use]int
	err  error
}

type use struct {
	by                                      *function
	name                                    string
	isTarget, typed, sideEffect, hasResults bool
}

// function is what a scanner finds in one function.
type function struct {
	symbol
	line             int
	public, bodyless bool
	// entered and measured are set by measure, which completes the fields at the end.
	entered, measured bool
	// depth is that of its deepest region.
	depth      int
	references []reference
	calls      []Call
	feed       string
	peers      Peers
	// fault is the first reason to refuse the program, should it reach this function.
	fault error

	// These describe the function with every callee inlined. standalone names its first operation of that kind.
	fullDepth, inlineCost int
	standalone            string
}

// symbol names a function. module tells apart the modules of one file.
type symbol struct {
	name   string
	module int
}

// reference sums up one function's calls of another.
type reference struct {
	callee       string
	count, depth int
	// elementwise is the operation of that kind whose region has such a call, at line.
	elementwise string
	line        int
}

// place is where an operation stands: in a function of a module, and within so many of its regions.
type place struct {
	f             *function
	module, depth int
	// elementwise is the innermost operation of that kind around it, or "".
	elementwise string
}

// callSite is one custom call.
type callSite struct {
	Call
	hasOperands, holdsIndex bool
}

func (o *outline) fail(err error) { o.err = cmp.Or(o.err, err) }

func (o *outline) stopped() bool { return o.err != nil || o.stop.due() }

// enter returns the place of what is in the regions of an operation. For "func" it starts a function.
func (o *outline) enter(operation string, line int, outer place) place {
	if operation == "func" {
		f := &function{symbol: symbol{module: outer.module}, line: line}
		o.functions = append(o.functions, f)
		return place{f: f, module: outer.module}
	}
	if operation != "" && slices.Contains(standalone, operation) {
		outer.noteStandalone("a "+operation, line)
	}
	if outer.depth++; operation != "" && slices.Contains(elementwise, operation) {
		outer.elementwise = operation
	}
	return outer
}

func (o *outline) setDevices(replicas, partitions int) {
	o.program.Replicas, o.program.Partitions = cmp.Or(replicas, o.program.Replicas), cmp.Or(partitions, o.program.Partitions)
}

// setSignature flattens a single tuple result, as PJRT does.
func (o *outline) setSignature(params, results []hlo.Shape) {
	if len(results) == 1 {
		results = results[0].Flatten()
	}
	o.program.HasSignature, o.program.Params, o.program.Results = true, params, results
}

func (o *outline) refer(at place, callee string, line int) {
	key := use{by: at.f, name: callee}
	i, seen := o.uses[key]
	if !seen {
		i = len(at.f.references)
		o.uses[key], at.f.references = i, append(at.f.references, reference{callee: callee})
	}
	r := &at.f.references[i]
	if r.count, r.depth = r.count+1, max(r.depth, at.depth); r.elementwise == "" {
		r.elementwise, r.line = at.elementwise, line
	}
}

func (o *outline) call(at place, c callSite) {
	f, key := at.f, use{at.f, c.Target, true, c.Typed, c.SideEffect, c.HasResults}
	if _, seen := o.uses[key]; !seen {
		o.uses[key], f.calls = len(f.calls), append(f.calls, c.Call)
	}
	if needsName := f.standalone == "" || at.elementwise != ""; needsName && (!Builtin(c.Target) || c.Target == "TopK" || c.Target == "mhlo.topk") {
		at.noteStandalone(fmt.Sprintf("custom call %q", c.Target), c.Line)
	}
	switch {
	case f.fault != nil:
	case !c.hasOperands && slices.Contains(needOperands, c.Target):
		f.fault = errorAt(c.Line, "custom call %q has no operands: XLA has a target of that name, and crashes without them", c.Target)
	case c.holdsIndex:
		f.fault = errorAt(c.Line, "custom call %q has an attribute of type index, which crashes XLA's compiler: make it i64", c.Target)
	}
}

func (at place) noteStandalone(what string, line int) {
	if at.f.standalone = cmp.Or(at.f.standalone, what); at.elementwise != "" && at.f.fault == nil {
		at.f.fault = errElementwise(line, what, at.elementwise)
	}
}

func errElementwise(line int, what, operation string) error {
	return errorAt(line, "the region of a stablehlo.%s runs %s, which crashes XLA's compiler: such a region can only do arithmetic, "+
		"so do that work on whole arrays outside it, or write the %[1]s as a stablehlo.while loop", operation, what)
}

func (at place) bitcast(from, to dtype.Type, line int) {
	other := from
	if from == dtype.Pred {
		other = to
	}
	if (from == dtype.Pred) != (to == dtype.Pred) && other.Bits() > 1 && at.f.fault == nil {
		at.f.fault = errorAt(line, "a bitcast_convert between i1 and %s crashes XLA's compiler, which keeps each i1 in a byte: "+
			"pack or unpack the bits with convert, shift_left or shift_right_logical", other.MLIR())
	}
}

// follow walks the call graph from the public functions, which are those that XLA keeps, and
// gathers what they reach.
func (o *outline) follow() error {
	p, bySymbol := o.program, make(map[symbol]*function, len(o.functions))
	for _, f := range o.functions {
		if f.bodyless {
			return errorAt(f.line, "function @%s has no body, which crashes XLA's compiler: "+
				"define or remove it; outside code is called with stablehlo.custom_call", f.name)
		}
		if bySymbol[f.symbol] == nil {
			bySymbol[f.symbol] = f
		}
	}
	var main *function
	for _, f := range o.functions {
		if f.name == "main" && (main == nil || f.public) {
			main = f
		}
		if f.public {
			if err := f.measure(bySymbol, 0); err != nil {
				return err
			}
		}
	}
	if main != nil && !main.public {
		return errorAt(main.line, "function @main is private, so XLA would drop it: make it public")
	}
	for _, f := range o.functions {
		if !f.measured {
			continue
		}
		if f.fault != nil {
			return f.fault
		}
		p.Calls = append(p.Calls, f.calls...)
		p.Peers = Peers{max(p.Peers.Replicas, f.peers.Replicas), max(p.Peers.Devices, f.peers.Devices)}
		p.Feed = cmp.Or(p.Feed, f.feed)
	}
	return checkResults(p.Results)
}

// measure finds how deep and how large f is with its callees, when it is called at depth base.
func (f *function) measure(bySymbol map[symbol]*function, base int) error {
	if f.entered && !f.measured {
		return errorAt(f.line, "function @%s calls itself, directly or through others, which crashes XLA's compiler: "+
			"write the recursion as a stablehlo.while loop", f.name)
	}
	if !f.entered && base <= MaxDepth {
		f.entered, f.fullDepth = true, f.depth
		for _, r := range f.references {
			callee := bySymbol[symbol{r.callee, f.module}]
			if callee == nil {
				continue
			}
			if err := callee.measure(bySymbol, base+r.depth+1); err != nil {
				return err
			}
			if r.elementwise != "" && callee.standalone != "" {
				return errElementwise(r.line, callee.standalone, r.elementwise)
			}
			f.fullDepth, f.standalone = max(f.fullDepth, r.depth+1+callee.fullDepth), cmp.Or(f.standalone, callee.standalone)
			if f.inlineCost += r.count * (1 + callee.inlineCost); f.inlineCost > MaxInlinedCalls {
				return errorAt(f.line, "function @%s makes more than %d calls once they are inlined, "+
					"which XLA's compiler would not finish: use a stablehlo.while loop", f.name, MaxInlinedCalls)
			}
		}
		f.measured = true
	}
	if base+f.fullDepth > MaxDepth {
		return errorAt(f.line, "calls and regions nest more than %d deep at function @%s, "+
			"which would overflow the stack of XLA's compiler", MaxDepth, f.name)
	}
	return nil
}

func checkResults(results []hlo.Shape) error {
	for i, result := range results {
		if result.Dynamic != nil && !slices.IsSortedFunc(result.MinorToMajor, func(a, b int) int { return b - a }) {
			return fmt.Errorf("result %d has a dynamic dimension and a layout that is not row-major, which crashes XLA's compiler: "+
				"remove its %s", i, layoutAttribute)
		}
	}
	return nil
}
