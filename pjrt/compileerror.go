package pjrt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/xlacall/xlacall/internal/program"
	"github.com/xlacall/xlacall/internal/program/hlo"
	"github.com/xlacall/xlacall/internal/status"
)

// MissingTargetsError lists all the custom-call targets of a program that have no handler. Find it with
// [errors.As] in an error of [Client.Compile] or [Client.Deserialize], whose code is then NotFound.
type MissingTargetsError struct {
	// Targets are in the order of their first calls.
	Targets []MissingTarget
	// Registered are the sorted names of the handlers that were registered through this module.
	Registered []string
}

// MissingTarget is a target that has no handler.
type MissingTarget struct {
	Name string
	// Line is that of its first call, or 0 if the program is not text.
	Line int
	// Provider is the import path of a package that has a handler for it, if one is known.
	Provider string
	// Near are registered names that it could be a misspelling of, closest first.
	Near []string
}

// maxListedNames keeps a message readable when a large package of handlers is registered.
const maxListedNames = 100

func (e *MissingTargetsError) Error() string {
	e = orZero(e)
	var b strings.Builder
	fmt.Fprintf(&b, "no handler is registered for %s:", status.Count(len(e.Targets), "target"))
	for _, t := range e.Targets {
		fmt.Fprintf(&b, "\n  %q%s", t.Name, lineOf(t.Line))
		var advice []string
		if t.Provider != "" {
			advice = append(advice, "register the handlers of "+t.Provider)
		}
		if len(t.Near) > 0 {
			advice = append(advice, `did you mean "`+strings.Join(t.Near, `" or "`)+`"?`)
		}
		if advice != nil {
			b.WriteString(": " + strings.Join(advice, ", or "))
		}
	}
	switch n := len(e.Registered); {
	case n == 0:
		b.WriteString("\nnone is registered yet: call xlaffi.Register first")
	case n <= maxListedNames:
		b.WriteString("\nregistered: " + strings.Join(e.Registered, ", "))
	default:
		fmt.Fprintf(&b, "\nregistered: %s, and %d more", strings.Join(e.Registered[:maxListedNames], ", "), n-maxListedNames)
	}
	return b.String()
}

// prober compiles a program and discards the result.
type prober func(*compilation) error

// noHandler matches what XLA says of the first target that it does not find.
var noHandler = regexp.MustCompile(`No (FFI handler registered for|registered implementation for (?:\w+ )?custom call to) ((?s:.*)) (?:on a platform|for) `)

// explainTargets replaces XLA's report of one missing target with a list of all. Other errors pass through.
func explainTargets(err error, calls []program.Call, p *Plugin, platform string, probe prober) error {
	match := noHandler.FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	if !slices.ContainsFunc(calls, func(c program.Call) bool { return c.Target == match[2] }) {
		calls = append(slices.Clip(calls), program.Call{Target: match[2], Typed: strings.Contains(match[0], "FFI")})
	}
	return cmp.Or(findMissingTargets(calls, p, platform, probe), err)
}

// checkOffloaded looks for missing handlers before XLA does, since a GPU plugin aborts on one whose call
// is offloaded to the host.
func (job *compilation) checkOffloaded(p *Plugin, probe prober) error {
	if job.platform == cpuPlatform || !bytes.Contains(job.source.Code, []byte("_xla_compute_type")) {
		return nil
	}
	return findMissingTargets(job.source.Calls, p, job.platform, probe)
}

// findMissingTargets returns nil if every call has its handler.
//
// XLA and other libraries in the process register targets too, and PJRT cannot list them. So each name
// that is not ours is tried in a program of its own.
func findMissingTargets(calls []program.Call, p *Plugin, platform string, probe prober) error {
	missing := &MissingTargetsError{Registered: p.registry.Names()}
	has := func(target string, typed bool) bool {
		if slices.Contains(missing.Registered, target) {
			return typed
		}
		err := probe(&compilation{
			compileConfig: compileConfig{buildOptions: buildOptions{replicas: 1, partitions: 1}},
			source:        &program.Program{Code: program.Probe(target, typed)},
		})
		return err == nil || !noHandler.MatchString(err.Error())
	}

	var untyped []string
	var foreign *program.Call
	seen, listed := map[program.Call]bool{}, map[string]bool{}
	for _, call := range calls {
		name, kind := call.Target, program.Call{Target: call.Target, Typed: call.Typed}
		isForeign := program.PlatformOf(name) != "" && program.PlatformOf(name) != platform
		if seen[kind] || program.Builtin(name) && !isForeign {
			continue
		}
		if seen[kind] = true; has(name, call.Typed) {
			continue
		}
		if isForeign {
			foreign = cmp.Or(foreign, &call)
		} else if !call.Typed {
			untyped = append(untyped, fmt.Sprintf("%q%s", name, lineOf(call.Line)))
		}
		if !listed[name] && (call.Typed || !has(name, true)) {
			listed[name] = true
			target := MissingTarget{Name: name, Line: call.Line}
			if !isForeign {
				target.Provider, target.Near = program.Provider(name), program.Near(name, missing.Registered)
			}
			missing.Targets = append(missing.Targets, target)
		}
	}

	var errs []error
	if missing.Targets != nil {
		errs = append(errs, Errorf(NotFound, "%w", missing))
	}
	if foreign != nil {
		errs = append(errs, Errorf(InvalidArgument, "the program was exported for %s, as its call of %q shows, and the platform is %s: %s",
			program.PlatformOf(foreign.Target), foreign.Target, platform, program.ExportAdvice(platform)))
	}
	if untyped != nil {
		errs = append(errs, Errorf(InvalidArgument, "XLA looks for a handler only if the custom call asks for the XLA FFI: for each call of %s, %s",
			strings.Join(untyped, ", "), apiVersionAdvice))
	}
	return errors.Join(errs...)
}

func lineOf(line int) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf(" (line %d)", line)
}

// compilerError is an error of XLA's own, as opposed to a handler's, from compiling or loading.
type compilerError struct{ error }

func (e *compilerError) Unwrap() error { return e.error }

// maxCompilerMessage cuts XLA's messages, which can quote the whole program.
const maxCompilerMessage = 2000

var (
	// XLA ends every parse error, even one for a typing mistake, by blaming the version.
	versionGuess = regexp.MustCompile(`(?m)^.*Failed to parse using StableHLO.*$`)
	position     = regexp.MustCompile(`(?m)^-:(\d+):(\d+): (?:error: )?`)
	unknownOp    = regexp.MustCompile(`custom op '.*' is unknown|unregistered operation|unknown attribute`)
	dynamicCall  = regexp.MustCompile(`CustomCall (".*") is not supported to have a dynamic dimension`)
)

const apiVersionAdvice = "add api_version = 4 : i32 to its attributes"

// explain turns a failure of XLA's compiler into an error that says what to do.
func (job *compilation) explain(err error, p *Plugin, probe prober) error {
	if _, ok := errors.AsType[*compilerError](err); !ok {
		return err
	}
	source, code, message := job.source, CodeOf(err), tidy(err.Error())
	oldest, newest := p.stableHLORange()
	unreadable := code == Unknown // MLIR's parser and verifier have no codes.
	switch {
	case source.Symbolic():
		return Errorf(InvalidArgument, "the program has symbolic shapes, and XLA compiles only fixed ones: "+
			"export it once for each size that you need\nXLA: %s", message)
	case strings.Contains(message, "PadToStatic"): // XLA's own call, which reads the size of a dynamic value.
		if i := slices.IndexFunc(source.Params, hlo.Shape.IsDynamic); i >= 0 || !source.HasSignature {
			return errDynamicParam(i)
		}
		return errDynamicCall("a custom call")
	case dynamicCall.MatchString(message):
		return errDynamicCall("custom call " + dynamicCall.FindStringSubmatch(message)[1])
	case strings.Contains(message, "Side-effect HLO must have sharding") && strings.Contains(message, "xla_ffi_partitioned_python"):
		return Errorf(Unimplemented, "the plugin cannot partition a callback with partitioned=True: "+
			"call it inside shard_map, where each device has its own shard, or drop that argument\nXLA: %s", message)
	case unreadable && source.Version != nil && newest != nil && slices.Compare(source.Version, newest) > 0:
		return Errorf(InvalidArgument, "the program is bytecode of StableHLO %s, and the plugin reads up to %s: pass it as text "+
			"(in JAX, exported.mlir_module()), serialize it for %[2]s, or use a newer plugin\nXLA: %s",
			dotted(source.Version), dotted(newest), message)
	case unreadable && source.Version != nil && slices.Compare(source.Version, oldest) < 0:
		return Errorf(InvalidArgument, "the program is bytecode of StableHLO %s, and the plugin reads %s or later: export it again\nXLA: %s",
			dotted(source.Version), dotted(oldest), message)
	case unreadable && strings.Contains(message, "backend_config for api_version"):
		return Errorf(InvalidArgument, "a custom call has a dictionary as its backend_config, which needs the XLA FFI: %s\nXLA: %s",
			apiVersionAdvice, message)
	case unreadable && newest != nil && unknownOp.MatchString(message):
		return Errorf(InvalidArgument, "%s\nif that is not a misspelling, it may be newer than the plugin's StableHLO %s: "+
			"export the program for that version, or use a newer plugin", message, dotted(newest))
	case unreadable:
		return Errorf(InvalidArgument, "%s", message)
	}
	return explainTargets(Errorf(code, "%s", message), source.Calls, p, job.platform, probe)
}

// errDynamicParam takes the parameter's position, or -1 if that is not known.
func errDynamicParam(position int) error {
	param := "a parameter"
	if position >= 0 {
		param = fmt.Sprint("parameter ", position)
	}
	return Errorf(Unimplemented, "%s has a bounded dynamic dimension, which the plugin cannot pass: give it the bound as a fixed size, "+
		"pass the true size as another parameter, and apply that with stablehlo.set_dimension_size", param)
}

func tidy(message string) string {
	if shorter := strings.TrimSpace(versionGuess.ReplaceAllString(message, "")); shorter != "" {
		message = shorter
	}
	message = position.ReplaceAllString(message, "line $1, column $2: ")
	if len(message) > maxCompilerMessage {
		message = strings.ToValidUTF8(message[:maxCompilerMessage], "") + " ..."
	}
	return message
}

func (p *Plugin) stableHLORange() (oldest, newest []int) {
	attributes := p.Attributes()
	version := func(name string) []int {
		if v, _ := attributes[name].([]int64); len(v) == 3 {
			return []int{int(v[0]), int(v[1]), int(v[2])}
		}
		return nil
	}
	return version("stablehlo_minimum_version"), version("stablehlo_current_version")
}

func dotted(version []int) string { return strings.ReplaceAll(joinInts(version), ",", ".") }
