"""Writes programs in their binary formats, with JAX and the flatbuffers package.

With no arguments it prints encoded.txt: each program here as a portable artifact, a few in
other forms too, and the exports below. With a StableHLO version and paths, it prints the
artifacts of those programs in the same form. With "exports", it prints only the exports.
"""

import base64
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax._src import core, effects
from jax._src.interpreters import mlir
from jaxlib import _jax
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

VERSION = "1.15.0"
OLDEST_VERSION = "0.9.0"
HERE = Path(__file__).parent


def show(name: str, data: bytes | bytearray) -> None:
    print(name, base64.b64encode(data).decode())


def artifact(path: Path, version: str) -> bytes:
    if version == "current":
        version = stablehlo.get_current_version()
    with mlir.make_ir_context():
        module = ir.Module.parse(path.read_text())
        return bytes(stablehlo.serialize_portable_artifact(module, version, True))


def show_export(
    name: str,
    function: Callable[..., Any],
    *args: Any,
    platforms: Sequence[str] = ("cpu",),
    donate: Sequence[int] = (),
    checks: Sequence[jax.export.DisabledSafetyCheck] = (),
) -> None:
    jitted = jax.jit(function, donate_argnums=donate)
    exported = jax.export.export(jitted, platforms=platforms, disabled_checks=checks)(*args)
    show(name + ".export", exported.serialize())


class Ordered(effects.Effect):
    """An effect that an export can hold, which is one that equals every other of its class."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ordered)

    def __hash__(self) -> int:
        return 0


def ordered_identity() -> Callable[[jax.Array], jax.Array]:
    effects.ordered_effects.add_type(Ordered)
    effects.lowerable_effects.add_type(Ordered)
    primitive = core.Primitive("ordered_identity")
    primitive.def_effectful_abstract_eval(lambda x: (x, {Ordered()}))

    def lower(context: mlir.LoweringRuleContext, x: ir.Value) -> list[ir.Value]:
        context.set_tokens_out(context.tokens_in)
        return [x]

    mlir.register_lowering(primitive, lower)
    return primitive.bind


def show_exports() -> None:
    jax.config.update("jax_traceback_in_locations_limit", 0)
    pair = jax.ShapeDtypeStruct((2,), jnp.float32)
    unused = {
        "complex": jax.ShapeDtypeStruct((3, 200), jnp.complex64),
        "key": jax.eval_shape(lambda: jax.random.key(0)),
    }
    both = ("cuda", "cpu")

    def by_platform(x: jax.Array) -> jax.Array:
        branches = {"cpu": lambda x: x * 2, "cuda": lambda x: x * 3}
        return jnp.asarray(jax.lax.platform_dependent(x, **branches))

    def cholesky(x: jax.Array) -> jax.Array:
        return jnp.linalg.cholesky(jnp.diag(x)).diagonal()

    ordered = ordered_identity()
    (batch,) = jax.export.symbolic_shape("batch")
    any_platform = [jax.export.DisabledSafetyCheck.platform()]
    show_export("double", lambda x: x + x, pair)
    show_export("unused", lambda _, x, y, z: x - z, unused, pair, pair, pair, donate=[3])
    show_export("platforms", by_platform, pair, platforms=both)
    show_export("cholesky", cholesky, pair, platforms=both)
    show_export("effect", lambda _, x: by_platform(ordered(x)), pair, pair, platforms=both)
    show_export("tpu", lambda x: x + x, pair, platforms=["tpu"])
    show_export("unchecked", lambda x: x + x, pair, platforms=["tpu"], checks=any_platform)
    show_export("symbolic", lambda x: x + x, jax.ShapeDtypeStruct((batch,), jnp.float32))


def main(args: list[str]) -> None:
    if args == ["exports"]:
        show_exports()
    elif args:
        for path in map(Path, args[1:]):
            show(path.stem + ".mlirbc", artifact(path, args[0]))
    else:
        for path in sorted(HERE.glob("*.mlir")):
            show(path.stem + ".mlirbc", artifact(path, VERSION))
        for stem in ("bitcast", "effects", "recursive", "symbolic"):
            show(stem + ".old.mlirbc", artifact(HERE / f"{stem}.mlir", OLDEST_VERSION))
        for stem in ("add", "effects", "elementwise", "index"):
            text = (HERE / f"{stem}.mlir").read_text()
            computation = _jax.mlir.mlir_module_to_xla_computation(text)
            show(stem + ".pb", computation.as_serialized_hlo_module_proto())
        show_exports()


if __name__ == "__main__":
    main(sys.argv[1:])
