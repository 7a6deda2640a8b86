"""Tracing a function, and lowering it to StableHLO text that an older XLA reads.

jax.export takes no version, drops unused arguments and refuses most custom calls, so this takes its steps one by one.
"""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import jax
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from xlacall import _compat, _constants
from xlacall._errors import ExportError

CPU_PLUGIN_STABLEHLO = "1.13.3"

_PLATFORMS = ("cpu", "cuda")
_SEVERAL_DEVICES = re.compile(r"mhlo\.num_(?:partitions|replicas) = (?!1 )(\d+)")
_SYMBOLIC = re.compile(r"tensor<[\dx]*\?|@shape_assertion")
_TARGET = re.compile(r'stablehlo\.custom_call @(?:"([^"]*)"|([\w.$]+))')
_TOO_NEW = re.compile(r"failed to legalize operation '(?:vhlo\.)?([\w.]+?)(?:_v\d+)?'")


@dataclasses.dataclass(frozen=True)
class Host:
    """What will compile the program: a platform, and the newest version of StableHLO that its plugin reads."""

    platform: str
    stablehlo: str

    def __post_init__(self) -> None:
        if self.platform not in _PLATFORMS:
            raise ExportError(f"xlacall: export: expected the platform 'cpu' or 'cuda', got {self.platform!r}")
        if not re.fullmatch(r"\d+\.\d+\.\d+", self.stablehlo):
            raise ExportError(f"xlacall: export: expected a StableHLO version such as 1.13.3, got {self.stablehlo!r}")


@dataclasses.dataclass(frozen=True)
class Lowered:
    """A program for one device."""

    text: str
    results: Sequence[Any]
    """The shape and type of each result."""
    donated: frozenset[int]
    """The positions of the arguments that the program may overwrite."""
    callbacks: Sequence[Any]
    """What JAX would call for each index of a host callback."""

    @property
    def targets(self) -> set[str]:
        return {quoted or bare for quoted, bare in _TARGET.findall(self.text)}


@contextlib.contextmanager
def on_cpu() -> Iterator[None]:
    """Keeps an export off the accelerator, if JAX has one."""
    with jax.default_device(jax.local_devices(backend="cpu")[0]):
        yield


def lower(
    main: Callable[..., list[Any]], args: Sequence[Any], host: Host, *, donated: Collection[int], shared: int = 0
) -> Lowered:
    """Lowers a function of arrays. It also donates what ``main`` does, but never the first ``shared`` arguments."""
    with on_cpu():
        traced = jax.jit(main, keep_unused=True).trace(*args)
        _constants.check(main, traced.jaxpr)
        donated = frozenset(i for i in (*donated, *_donated_inside(traced)) if i >= shared)
        if donated:
            traced = jax.jit(main, keep_unused=True, donate_argnums=sorted(donated)).trace(*args)
        text, callbacks = _text(traced, host)
        return Lowered(text, traced.out_info, frozenset(donated), callbacks)


def _donated_inside(traced: Any) -> list[int]:
    """Returns the arguments that go to a jitted function that donates them, which JAX ignores inside another jit."""
    jaxpr = getattr(traced.jaxpr, "jaxpr", traced.jaxpr)
    given = {
        id(operand)
        for call in jaxpr.eqns
        for operand, donates in zip(call.invars, call.params.get("donated_invars", ()), strict=False)
        if donates
    }
    return [i for i, argument in enumerate(jaxpr.invars) if id(argument) in given]


def _text(traced: Any, host: Host) -> tuple[str, Sequence[Any]]:
    dialect: Any = stablehlo
    downgrade = _compat.release(host.stablehlo) < _compat.release(dialect.get_current_version())
    # For an export, JAX avoids the newest operations where it can.
    parameters = _compat.export_lowering_parameters(for_export=downgrade)
    lowered = traced.lower(lowering_platforms=(host.platform,), _private_parameters=parameters)
    text: str = lowered.as_text()
    if devices := _SEVERAL_DEVICES.search(text):
        raise ExportError(
            f"xlacall: export: the program needs {devices[1]} devices; export outside any mesh, "
            "and fetch the arrays that the function closes over with jax.device_get"
        )
    if _SYMBOLIC.search(text):
        text = _refine(lowered.compiler_ir())
    callbacks = lowered._lowering.compile_args["host_callbacks"]
    return _downgrade(text, host.stablehlo) if downgrade else text, callbacks


def _refine(module: Any) -> str:
    """Gives fixed shapes to the code of a jax.export artifact that was made with symbolic ones."""
    try:
        refined = _compat.mlir_interpreter().refine_polymorphic_shapes(module)
    except ValueError as error:
        cause = error.__cause__ or error
        raise ExportError(f"xlacall: export: the symbolic shapes do not fit these arguments: {cause!s:.500}") from None
    return str(refined.operation.get_asm(enable_debug_info=False))


def _downgrade(text: str, version: str) -> str:
    """Takes the program through that version's bytecode, which spells out newer operations or fails on them."""
    mlir = _compat.mlir_tools()
    # Sharding annotations stay as they are, in the versions that offer the choice.
    mixed = [True] if "use_mixed_serialization" in str(mlir.serialize_portable_artifact.__doc__) else []
    try:
        artifact = mlir.serialize_portable_artifact(text, version, *mixed)
    except jax.errors.JaxRuntimeError as error:
        operation = _TOO_NEW.search(str(error))
        cause = f"it lacks this JAX's form of the operation {operation[1]}" if operation else f"{error!s:.500}"
        raise ExportError(
            f"xlacall: export: the program cannot be written in StableHLO {version}: {cause}; "
            "avoid it, or pass the version of a newer plugin as stablehlo"
        ) from None
    with _compat.mlir_interpreter().make_ir_context():
        module = mlir.deserialize_portable_artifact(artifact)
        if isinstance(module, str):
            module = ir.Module.parse(module)
        return str(module.operation.get_asm(enable_debug_info=False))
