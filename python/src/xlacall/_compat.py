"""All use of JAX's private names, and all that differs between its versions."""

import contextlib
import dataclasses
import functools
import importlib
import re
import types
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import jaxlib.version
import numpy as np
from jax.sharding import NamedSharding, PartitionSpec
from jaxlib import xla_client
from jaxlib.mlir import ir

# Older ones have a shorter function table under the same FFI version, with its slots in two orders.
OLDEST_JAXLIB = "0.6.2"
NEWEST_TESTED_JAX = "0.12.2"

# A name that some version lacks is used only through _jax, so that missing_names covers them all. Each comes from the
# first module here that has it.
_PUBLIC_NAMES = {
    "jax.export": "is_symbolic_dim",
    "jax.extend.core": "Effect Jaxpr Literal gensym jaxprs_in_params",
    "jax.extend.core.primitives": "cond_p scan_p while_p",
    "jax.extend.sharding": "GSPMDSharding",
    "jax.extend.source_info_util": "current_name_stack user_context",
    "jax.core": "Effect ShapedArray Tracer abstract_token eval_context gensym jaxprs_in_params trace_ctx",
    "jax.experimental.hijax": "control_flow_allowed_effects",
    "jax.ffi": "abstract_token build_ffi_lowering_function",
    "jax.interpreters.ad": "Zero instantiate_zeros is_undefined_primal primitive_jvps primitive_transposes",
    "jax.interpreters.batching": "batch_jaxpr_axes fancy_primitive_batchers zero_if_mapped",
    "jax.interpreters.mlir": "LoweringParameters SPMDAxisContext ShardingContext TokenSet ir_attribute lower_fun "
    "lowerable_effects make_ir_context register_lowering",
    "jax.interpreters.partial_eval": "custom_partial_eval_rules partial_eval_jaxpr_custom_rules",
    "jax.interpreters.xla": "apply_primitive",
    "jax.sharding": "reshard use_abstract_mesh",
}
_NOT_ALWAYS_PUBLIC_NAMES = {
    "jax._src.core": "abstract_token trace_ctx",
    "jax._src.effects": "control_flow_allowed_effects",
    "jax._src.ffi": "build_ffi_lowering_function",
    "jax._src.interpreters.batching": "batch_jaxpr_axes zero_if_mapped",
    "jax._src.interpreters.mlir": "ir_attribute",
    "jax._src.mesh": "use_abstract_mesh",
    "jax._src.pjit": "reshard",
    "jax._src.sharding_impls": "GSPMDSharding",
}
_PRIVATE_NAMES = {
    "jax._src.core": "NamedAxisEffect",
    "jax._src.dispatch": "RuntimeTokenSet runtime_tokens",
    "jax._src.effects": "custom_derivatives_allowed_effects ordered_effects partial_eval_kept_effects "
    "remat_allowed_effects shardable_ordered_effects",
    "jax._src.ffi": "ffi_call_p",
    "jax._src.interpreters.mlir": "_lowerings refine_polymorphic_shapes",
    "jax._src.shard_map": "shard_map_p",
    "jax._src.xla_bridge": "backends_are_initialized",
    "jaxlib.xla_client": "HloSharding OpSharding",
}


def _resolve() -> tuple[Any, list[str]]:
    found: dict[str, Any] = {}
    missing: dict[str, str] = {}
    for table in _PUBLIC_NAMES, _NOT_ALWAYS_PUBLIC_NAMES, _PRIVATE_NAMES:
        for module, names in table.items():
            for name in set(names.split()) - set(found):
                try:
                    # A deprecated name is not among a module's variables.
                    found[name] = vars(importlib.import_module(module))[name]
                except (ImportError, KeyError):
                    missing[name] = f"{module}.{name}"
    return types.SimpleNamespace(**found), sorted(path for name, path in missing.items() if name not in found)


# The package imports on any JAX. It is load that reports what is missing.
_jax, missing_names = _resolve()


def jaxlib_is_supported() -> bool:
    return release(jaxlib.version.__version__) >= release(OLDEST_JAXLIB)


def release(version: str) -> list[int]:
    """Returns a version in a form that compares."""
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def describe_host() -> str:
    """Names jaxlib's version, and that of its FFI if it ships the header."""
    name = f"jaxlib {jaxlib.version.__version__}"
    header = Path(jaxlib.version.__file__).parent / "include/xla/ffi/api/c_api.h"
    if not header.is_file():
        return name
    return f"{name} (XLA FFI {'.'.join(re.findall(r'#define XLA_FFI_API_M..OR +([0-9]+)', header.read_text()))})"


def register_on_cpu(name: str, stages: Mapping[str, int]) -> None:
    """Registers at once, and without starting a backend.

    The public function queues until the backend starts, where a failure would break JAX itself, far from its cause.
    Starting the backend here would rule out a later jax.distributed.initialize.
    """
    register = getattr(getattr(xla_client, "_xla", None), "register_custom_call_target", None)
    if register is None:
        jax.ffi.register_ffi_target(name, _capsules(stages), platform="cpu")
    else:
        register(name, _capsules(stages), "Host", 1)


def register_on_gpus(name: str, stages: Mapping[str, int]) -> None:
    """JAX keeps the registration until such a plugin is there, if ever."""
    for platform in ("CUDA", "ROCM"):
        jax.ffi.register_ffi_target(name, _capsules(stages), platform=platform)


def _capsules(stages: Mapping[str, int]) -> dict[str, object]:
    jax_ffi: Any = jax.ffi
    return {stage: jax_ffi.pycapsule(address) for stage, address in stages.items()}


def export_lowering_parameters(*, for_export: bool) -> Any:
    """Returns the parameters that lower a program for Go.

    They keep large closed-over arrays as constants, where newer versions would make them hidden parameters.
    """
    parameters: dict[str, Any] = {"for_export": for_export, "override_lowering_rules": _FOR_GO}
    if hasattr(_jax.LoweringParameters(), "hoist_constants_as_args"):
        parameters["hoist_constants_as_args"] = False
    return _jax.LoweringParameters(**parameters)


# This overrides nothing. It marks the lowering, in a field that JAX's caches compare.
_FOR_GO = (("xlacall.export", None),)


def lowers_for_go(ctx: Any) -> bool:
    return bool(ctx.module_context.lowering_parameters.override_lowering_rules == _FOR_GO)


def lowers_for_export(ctx: Any) -> bool:
    """Reports whether the program is to leave this process, through xlacall.export or jax.export."""
    return lowers_for_go(ctx) or bool(ctx.module_context.lowering_parameters.for_export)


def lowers_for_cpu(ctx: Any) -> bool:
    return tuple(ctx.module_context.platforms) == ("cpu",)


def mlir_tools() -> Any:
    """Returns jaxlib's functions on whole modules, some of which older versions of jax.extend.mlir lack."""
    return importlib.import_module("jaxlib._jax").mlir


def mlir_interpreter() -> Any:
    """Returns what has make_ir_context and refine_polymorphic_shapes."""
    return _jax


def eager_test() -> Callable[[], bool]:
    """Returns a function that reports whether no transformation is under way in this thread."""
    is_top_level: Callable[[], bool] = _jax.trace_ctx.is_top_level
    return is_top_level


def outside_traces() -> Any:
    """Returns a context in which calls run at once."""
    return _jax.eval_context()


def is_tracer(value: object) -> bool:
    return isinstance(value, _jax.Tracer)


def untraced(value: Any) -> Any:
    """Returns the NumPy value that a caller gave to vmap or to a derivative outside jit, or else the value itself."""
    inner = value
    while is_tracer(inner):
        inner = getattr(inner, "val", getattr(inner, "primal", None))
    return inner if isinstance(inner, np.ndarray | np.generic) else value


def is_symbolic(size: object) -> bool:
    return bool(_jax.is_symbolic_dim(size))


def is_array_type(aval: object) -> bool:
    """Tells the type of an array from those of tokens and mutable arrays."""
    return isinstance(aval, _jax.ShapedArray)


def token_type() -> Any:
    return _jax.abstract_token


def is_token(value: object) -> bool:
    try:
        return jax.typeof(value) is token_type()
    except TypeError:
        return False


def array_type(shape: Sequence[int], dtype: Any, like: Any = None, spec: Sequence[Any] = ()) -> Any:
    """Returns an array's abstract value. It has the mesh of like, and differs between the same devices."""
    mesh = jax.sharding.get_abstract_mesh() if like is None else like.sharding.mesh
    sharding = NamedSharding(mesh, PartitionSpec(*spec))  # type: ignore[no-untyped-call,unused-ignore]
    if like is None:
        return _jax.ShapedArray(tuple(shape), dtype, sharding=sharding)
    return like.update(shape=tuple(shape), dtype=dtype, weak_type=False, sharding=sharding)


def varying_axes(value: Any) -> frozenset[Any]:
    """Returns the axes of the enclosing shard_map along which the value differs between devices."""
    return _varying(jax.typeof(value))


def _varying(aval: Any) -> frozenset[Any]:
    if hasattr(aval, "manual_axis_type"):
        return frozenset(aval.manual_axis_type.varying)
    return frozenset(getattr(aval, "vma", ()))


def mark_varying(value: Any, axes: frozenset[Any]) -> Any:
    missing = tuple(sorted(axes - varying_axes(value), key=str))
    if not missing or is_token(value):
        return value
    lax: Any = jax.lax
    return lax.pcast(value, missing, to="varying") if hasattr(lax, "pcast") else lax.pvary(value, missing)


def shard_like(value: Any, aval: Any) -> Any:
    """On a mesh with explicit axes the sharding is part of the type, and a derivative must have its primal's."""
    if tuple(jax.typeof(value).sharding.spec) == tuple(aval.sharding.spec):
        return value
    return _jax.reshard(value, aval.sharding)


def define_rules(
    primitive: Any,
    *,
    abstract: Callable[..., Any],
    lower: Callable[..., Any],
    run: Callable[..., Any] | None = None,
    batch: Callable[..., Any] | None = None,
    jvp: Callable[..., Any] | None = None,
    transpose: Callable[..., Any] | None = None,
) -> None:
    """Completes a primitive with several results. Without run, an eager use compiles it."""
    primitive.multiple_results = True
    primitive.def_effectful_abstract_eval(abstract)
    primitive.def_impl(run or functools.partial(_jax.apply_primitive, primitive))
    _jax.register_lowering(primitive, lower)
    for table, rule in (
        (_jax.fancy_primitive_batchers, batch and functools.partial(_batch_if_mapped, primitive, batch)),
        (_jax.primitive_jvps, jvp),
        (_jax.primitive_transposes, transpose),
    ):
        if rule is not None:
            table[primitive] = rule


def _batch_if_mapped(
    primitive: Any, batch: Callable[..., Any], _axis: Any, values: Sequence[Any], dims: Sequence[Any], **params: Any
) -> Any:
    if any(dim is not None for dim in dims):
        return batch(values, dims, **params)
    results = primitive.bind(*values, **params)
    return results, [None] * len(results)


def zero_tangent(value: Any) -> Any:
    return _jax.Zero(jax.typeof(value).to_tangent_aval())


def is_zero(tangent: object) -> bool:
    return isinstance(tangent, _jax.Zero)


def instantiate(tangent: Any) -> Any:
    return _jax.instantiate_zeros(tangent)


def zeros(aval: Any) -> Any:
    """Returns a value of any type, with its sharding."""
    lax: Any = jax.lax
    if aval is token_type():
        return lax.create_token()
    # JAX takes the zero of a random key to be its tangent.
    is_key = jnp.issubdtype(aval.dtype, jax.dtypes.prng_key)
    value = shard_like(jnp.zeros(aval.shape, aval.dtype), aval) if is_key else instantiate(_jax.Zero(aval))
    return mark_varying(value, _varying(aval))


def select(condition: Any, value: Any, other: Any) -> Any:
    """Is jnp.where for a condition along the leading axes, and for values of any type."""
    if is_token(value) or jax.typeof(value).dtype == jax.dtypes.float0:
        return value
    return jnp.where(jnp.expand_dims(condition, range(jnp.ndim(condition), jnp.ndim(value))), value, other)


def is_undefined(operand: object) -> bool:
    """Reports whether a transpose rule is asked for this operand's cotangent."""
    return bool(_jax.is_undefined_primal(operand))


@functools.cache
def effect(*, ordered: bool) -> Any:
    """Returns the effect of all ordered handlers, or that of all others with side effects."""
    name = "GoOrdered" if ordered else "Go"
    kind = type(f"{name}Effect", (_jax.Effect,), {"__repr__": lambda _: name})
    permissions = [
        _jax.lowerable_effects,
        _jax.control_flow_allowed_effects,
        _jax.custom_derivatives_allowed_effects,
        _jax.remat_allowed_effects,
        _jax.partial_eval_kept_effects,
    ]
    if ordered:
        permissions += [_jax.ordered_effects, _jax.shardable_ordered_effects]
    for permission in permissions:
        permission.add_type(kind)
    return kind()


def handler_effects() -> set[Any]:
    return {effect(ordered=False), effect(ordered=True)}


def acts(effects: Iterable[Any]) -> bool:
    """Reports whether there is a real effect. JAX also counts the use of an axis's name as one."""
    return not all(isinstance(effect, _jax.NamedAxisEffect) for effect in effects)


def uses_axis(effects: Iterable[Any], axis: Any) -> bool:
    """Reports whether a program with these effects names the axis of a vmap."""
    return any(isinstance(effect, _jax.NamedAxisEffect) and effect.name == axis.name for effect in effects)


def collective_axes(equations: Iterable[Any]) -> set[Any]:
    """Returns the named axes along which these equations wait for others. It does not look inside them."""
    return {
        effect.name
        for equation in equations
        if equation.primitive.name != "axis_index" and not any(True for _ in inner_jaxprs(equation))
        for effect in equation.effects
        if isinstance(effect, _jax.NamedAxisEffect)
    }


def primitive(name: str) -> Any:
    if name == "jit":
        return next(p for p in _jax.custom_partial_eval_rules if p.name in ("jit", "pjit"))
    return getattr(_jax, f"{name}_p")


def wrap_rule(kind: str, name: str, rule: Callable[..., Any]) -> None:
    """Replaces a rule of one of JAX's primitives. As with the next two, the new one gets the old one first."""
    rules = {
        "batch": _jax.fancy_primitive_batchers,
        "jvp": _jax.primitive_jvps,
        "split": _jax.custom_partial_eval_rules,
        "split_checkpoint": _jax.partial_eval_jaxpr_custom_rules,
    }[kind]
    rules[primitive(name)] = functools.partial(rule, rules[primitive(name)])


def wrap_lowering(name: str, rule: Callable[..., Any]) -> None:
    old = _jax._lowerings[primitive(name)]
    new = functools.partial(rule, getattr(old, "rule", old))
    _jax._lowerings[primitive(name)] = dataclasses.replace(old, rule=new) if hasattr(old, "rule") else new


def wrap_bind(name: str, bind: Callable[..., Any]) -> None:
    primitive(name).bind = functools.partial(bind, primitive(name).bind)


def map_jaxprs(change: Callable[[Any], Any], params: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the parameters of an equation with each program among them changed."""

    def changed(value: Any) -> Any:
        if isinstance(value, _jax.Jaxpr):
            return change(value)
        if isinstance(getattr(value, "jaxpr", None), _jax.Jaxpr):
            return value.map_jaxpr(change)
        return tuple(map(changed, value)) if type(value) is tuple else value

    return {name: changed(value) for name, value in params.items()}


def inner_jaxprs(equation: Any) -> Iterable[Any]:
    jaxprs: Iterable[Any] = _jax.jaxprs_in_params(equation.params)
    return jaxprs


def is_literal(atom: object) -> bool:
    return isinstance(atom, _jax.Literal)


@contextlib.contextmanager
def context_of(equation: Any) -> Iterator[None]:
    """Restores the settings and the place in the source with which the equation was traced."""
    names = _jax.current_name_stack() + equation.source_info.name_stack
    with _jax.user_context(equation.source_info.traceback, name_stack=names), equation.ctx.manager:
        yield


def bind(equation: Any, operands: Sequence[Any]) -> list[Any]:
    found = equation.primitive.get_bind_params(equation.params)
    functions, params = found if isinstance(found, tuple) else ((), found)
    results = equation.primitive.bind(*functions, *operands, **params)
    return list(results) if equation.primitive.multiple_results else [results]


def as_one_equation(jaxpr: Any, primitive: Any, /, **params: Any) -> Any:
    """Returns a program of the same type, which gives all its arguments to the primitive."""
    results = [_jax.gensym()(result.aval) for result in jaxpr.outvars]
    equation = jaxpr.eqns[0].replace(
        invars=list(jaxpr.invars), outvars=results, primitive=primitive, params=params, effects=jaxpr.effects
    )
    return jaxpr.replace(eqns=[equation], outvars=results)


def shard_map_axes(params: Mapping[str, Any]) -> tuple[Any, ...]:
    """Returns the axes along which a shard_map has several devices."""
    manual = params.get("newly_manual_axes", params.get("manual_axes", ()))
    return tuple(name for name, size in params["mesh"].shape.items() if name in manual and size > 1)


def split_scan(values: Sequence[Any], params: Mapping[str, Any]) -> tuple[list[Any], list[Any], list[Any]]:
    """Returns the constants, the initial carry and the inputs among the operands of a scan."""
    if "ft_in" in params:
        constants, carry, inputs = params["ft_in"].update(list(values)).unpack()
        return list(constants), list(carry), list(inputs)
    first, end = params["num_consts"], params["num_consts"] + params["num_carry"]
    return list(values[:first]), list(values[first:end]), list(values[end:])


def scan(step: Callable[..., Any], initial: Any, inputs: Any, params: Mapping[str, Any]) -> Any:
    """Makes a scan with the settings of another."""
    return jax.lax.scan(step, initial, inputs, params["length"], params["reverse"], params["unroll"])


def batched(jaxpr: Any, axis: Any, mapped: Sequence[bool]) -> Any:
    """Returns the program with the axis of a vmap in front of these arguments, and of all results."""
    return _batch_jaxpr(jaxpr, axis, mapped, [True] * len(jaxpr.out_avals))[0]


def _batch_jaxpr(jaxpr: Any, axis: Any, mapped: Sequence[bool], forced: Sequence[bool]) -> Any:
    """Returns the program, and which of its results are mapped: those that are forced to be, or have to be."""
    results = [0 if force else _jax.zero_if_mapped for force in forced]
    return _jax.batch_jaxpr_axes(jaxpr, axis, [0 if is_mapped else None for is_mapped in mapped], results)


def condition_is_batched(
    axis: Any, batched: list[bool], *, cond_nconsts: int, body_nconsts: int, cond_jaxpr: Any, body_jaxpr: Any, **_: Any
) -> bool:
    end = cond_nconsts + body_nconsts
    before, carry = None, batched[end:]
    while carry != before:
        before, carry = carry, list(_batch_jaxpr(body_jaxpr, axis, batched[cond_nconsts:end] + carry, carry)[1])
    return any(_batch_jaxpr(cond_jaxpr, axis, batched[:cond_nconsts] + carry, [False])[1])


def recover_from_ordered_failures() -> None:
    """Has an ordered handler's failure raised by the next ordered call only, as the newest JAX does by itself.

    Each program waits for the token of the one before. In older versions, a failed token would fail all later ones.
    """
    original = _jax.RuntimeTokenSet.get_token_input

    def get_token_input(tokens: Any, wanted: Any, *args: Any, **kwargs: Any) -> Any:
        if wanted is effect(ordered=True) and wanted in tokens.current_tokens:
            try:
                tokens.current_tokens[wanted].block_until_ready()
            except jax.errors.JaxRuntimeError:
                del tokens.current_tokens[wanted]
                raise
        return original(tokens, wanted, *args, **kwargs)

    _jax.RuntimeTokenSet.get_token_input = get_token_input


def effect_tokens() -> list[Any]:
    """Returns what becomes ready when the programs with effects that this thread has started have ended."""
    return [*_jax.runtime_tokens.current_tokens.values(), *_jax.runtime_tokens.output_runtime_tokens.values()]


def forget_effects() -> None:
    """Drops this thread's tokens. That of a failed program would fail each later one with ordered effects."""
    _jax.runtime_tokens.clear()


def live_arrays() -> list[Any]:
    """Returns the arrays of the process, without starting a backend."""
    return jax.live_arrays() if _jax.backends_are_initialized() else []  # type: ignore[no-untyped-call,unused-ignore]


def lower_function(function: Callable[..., Any], ctx: Any, operands: Sequence[Any]) -> Any:
    return _jax.lower_fun(function, multiple_results=True)(ctx, *operands)


def custom_call(ctx: Any, name: str, operands: Sequence[Any], attrs: Mapping[str, object], **options: Any) -> Any:
    """Writes the operation, for the types in ctx. The options are those of jax.ffi.ffi_lowering."""
    config = {key: _jax.ir_attribute(value) for key, value in attrs.items()}
    return _jax.build_ffi_lowering_function(name, backend_config=config, **options)(ctx, *operands)


def order_token(ctx: Any) -> Any:
    return ctx.tokens_in.get(effect(ordered=True))


def set_order_token(ctx: Any, token: Any) -> None:
    ctx.set_tokens_out(ctx.tokens_in.update_tokens(_jax.TokenSet({effect(ordered=True): token})))


def keep_with_executable(ctx: Any, value: object) -> None:
    ctx.module_context.add_keepalive(value)


def kept_with_executable(ctx: Any) -> list[object]:
    return list(ctx.module_context.keepalives)


def automatic_devices(ctx: Any) -> int:
    """Returns the number of devices among which XLA divides this operation. Inside shard_map that is 1."""
    axes = ctx.module_context.axis_context
    return int(axes.num_devices) if isinstance(axes, _jax.ShardingContext) else 1


def automatic_mesh(ctx: Any, *, any_partitioner: bool = False) -> tuple[Any, tuple[Any, ...]] | None:
    """Returns a mesh and those of its axes along which Shardy would repeat this operation, if there are any."""
    axes = ctx.module_context.axis_context
    if not any_partitioner and not _uses_shardy():
        return None
    if isinstance(axes, _jax.SPMDAxisContext):
        names = _axes_left_by_shard_map(axes)
        return (jax.sharding.get_abstract_mesh(), names) if names else None
    if automatic_devices(ctx) == 1:
        return None
    if not (current := jax.sharding.get_abstract_mesh()).empty:
        return current, current.axis_names
    return abstract_mesh((automatic_devices(ctx),), ("xlacall",)), ("xlacall",)


def abstract_mesh(sizes: tuple[int, ...], names: tuple[str, ...]) -> Any:
    mesh: Any = jax.sharding.AbstractMesh
    return mesh(sizes, names)


def aborts_on_custom_calls(ctx: Any) -> bool:
    """GSPMD, the partitioner before Shardy, ends the process on one in a shard_map that leaves it an axis."""
    axes = ctx.module_context.axis_context
    if _uses_shardy() or not isinstance(axes, _jax.SPMDAxisContext):
        return False
    return bool(_axes_left_by_shard_map(axes))


def _axes_left_by_shard_map(axes: Any) -> tuple[Any, ...]:
    # In older versions, the context has only the axes of the innermost one.
    manual = {*axes.manual_axes, *jax.sharding.get_abstract_mesh().manual_axes}
    return tuple(name for name, size in axes.mesh.shape.items() if name not in manual and (size > 1 or _uses_shardy()))


def _uses_shardy() -> bool:
    return bool(getattr(jax.config, "jax_use_shardy_partitioner", True))


def use_abstract_mesh(mesh: Any) -> Any:
    return _jax.use_abstract_mesh(mesh)


def place_effect(ctx: Any, operation: Any) -> None:
    """Tells GSPMD to run it on one device, or inside shard_map on each."""
    axes = ctx.module_context.axis_context
    manual = isinstance(axes, _jax.SPMDAxisContext) and bool(axes.manual_axes)
    if not _uses_shardy() and (manual or automatic_devices(ctx) > 1):
        mlir: Any = ir
        operation.attributes["mhlo.sharding"] = mlir.StringAttr.get("{manual}" if manual else "{maximal device=0}")


def with_devices(ctx: Any) -> tuple[Any, tuple[Any, ...]]:
    """Returns a context in which custom_partitioning lowers, and its devices, of which only the number matters.

    Asking JAX for the real ones would rule out programs with an abstract mesh, or with two meshes.
    """
    devices = tuple(ctx.module_context.get_backend().devices()[: automatic_devices(ctx)])
    axes = dataclasses.replace(ctx.module_context.axis_context, device_assignment=devices, abstract_mesh=None)
    return ctx.replace(module_context=ctx.module_context.replace(axis_context=axes)), devices


def tiles(sharding: Any, rank: int) -> Any:
    """Returns the devices' numbers with an axis for each of the array's, and a last one for the copies of a tile."""
    hlo = sharding._to_xla_hlo_sharding(rank)
    if not hlo.is_tiled():
        return np.arange(len(sharding._device_assignment)).reshape(*[1] * rank, -1)
    return np.reshape(hlo.tile_assignment_devices(), (*hlo.tile_assignment_dimensions()[:rank], -1))


def tiled(devices: Sequence[Any], numbers: Any) -> Any:
    """Is the inverse of tiles."""
    if numbers.shape[-1] == numbers.size:
        return _jax.GSPMDSharding(devices, _jax.HloSharding.replicate())
    proto = _jax.OpSharding()
    proto.type = _jax.OpSharding.Type.OTHER
    proto.replicate_on_last_tile_dim = numbers.shape[-1] > 1
    proto.tile_assignment_dimensions = list(numbers.shape if numbers.shape[-1] > 1 else numbers.shape[:-1])
    proto.tile_assignment_devices = numbers.ravel().tolist()
    return _jax.GSPMDSharding(devices, proto)
