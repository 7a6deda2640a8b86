"""Writes the models that the Go tests read. They are kept as written, and so also show that version 1 still loads.

The folder named released came from the export function of the first release: export(fit, "released", x, y).
The one named batches came from export_batches(subtract, "batches", x, y, sizes=[1, 2], batched=[0, 1]), and lacks the
samples. That function is gone.
"""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import io_callback

import xlacall
from xlacall import Entry, Spec

HERE = Path(__file__).parent


def fit(x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
    return x - y, x.sum()


def subtract(x: jax.Array, y: jax.Array) -> dict[str, jax.Array]:
    return {"difference": x - y}


def softmax(scores: jax.Array) -> dict[str, jax.Array]:
    return {"probabilities": jax.nn.softmax(scores)}


def add(total: jax.Array, amounts: jax.Array) -> tuple[dict[str, jax.Array], jax.Array]:
    total += amounts.sum()
    return {"total": total}, total


def scale(weights: Any, x: jax.Array, mask: jax.Array) -> dict[str, jax.Array]:
    scaled = x[..., None] * weights["layer"]["scale"] + weights["bias"].astype(jnp.float32)
    return {"scaled": scaled, "product": mask.prod(1), "size": jnp.array(x.shape)}


def flatten(weights: Any, x: jax.Array) -> Any:
    return x.reshape(-1) * weights["layer"]["scale"][0]


def report(weights: Any, x: jax.Array) -> jax.Array:
    io_callback(print, None, x, ordered=True)
    return x + 1


def probe(x: jax.Array) -> Any:
    return jax.ffi.ffi_call("model_probe", x, has_side_effect=True, input_output_aliases={0: 0})(x)


def look(weights: Any) -> Any:
    return jax.ffi.ffi_call("model_look", jnp.zeros(()), has_side_effect=True)(weights["layer"]["scale"])


def store(weights: Any, state: Any, x: jax.Array) -> tuple[Any, Any]:
    cache = probe(state["cache"].at[:, state["next"]].set(x))
    return {"sum": cache.sum(1)}, {"cache": cache, "next": state["next"] + 1}


def shift(x: jax.Array, factor: jax.Array) -> dict[str, jax.Array]:
    """Go adds to each row, a callback sees the rows, and a handler that knows nothing of rows looks at them all."""
    shifted = jax.ffi.ffi_call("model_shift", x, has_side_effect=True)(probe(x * factor))
    first = io_callback(xlacall.named("first"), shifted[:, 0], shifted[:, :1], factor, ordered=True)
    late = jax.ffi.ffi_call("model_late", first, has_side_effect=True)(first)
    return {"columns": shifted.T, "first": late}


xlacall.export(subtract, HERE / "subtract", *[Spec([2], jnp.float32)] * 2)
xlacall.export_model(
    HERE / "small",
    {
        "softmax": Entry(softmax, {"scores": Spec(["length"], jnp.float32, fill=-jnp.inf)}),
        "add": Entry(add, {"amounts": Spec(["length"], jnp.float32, fill=0)}, stateful=True, sizes={"length": [4]}),
    },
    state=Spec([], jnp.float32),
    sizes={"length": [4, 16]},
)
grid = ["batch", "length"]
xlacall.export_model(
    HERE / "weighted",
    {
        "scale": Entry(
            scale, {"x": Spec(grid, jnp.float32, fill=0), "mask": Spec(grid, jnp.int32, fill=1)}, check_padding=False
        ),
        "flatten": Entry(flatten, {"x": Spec(["batch", 2], jnp.float32)}),
        "report": Entry(report, {"x": Spec([], jnp.float32)}),
        "look": Entry(look, {}),
        "store": Entry(store, {"x": Spec(["batch"], jnp.float32, fill=0)}, stateful=True, check_padding=False),
    },
    weights={"layer": {"scale": Spec([2], jnp.float32)}, "bias": Spec([2], jnp.bfloat16)},
    state={"cache": Spec(["batch", 4096], jnp.float32), "next": Spec([], jnp.int32, fill=1)},
    sizes={"batch": [1, 4], "length": [2, 8]},
)
xlacall.export_model(
    HERE / "joined",
    {
        "shift": Entry(
            shift,
            {"x": Spec(grid, jnp.float32, fill=0), "factor": Spec([], jnp.float32)},
            batch="batch",
            check_padding=False,
        )
    },
    sizes={"batch": [1, 4], "length": [2, 8]},
)
