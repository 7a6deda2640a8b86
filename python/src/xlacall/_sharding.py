"""Calls in a program for several devices: one with a signature is divided, and one with effects is made once."""

import hashlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import custom_partitioning as partitioning
from jax.sharding import Mesh, PartitionSpec
from jaxlib.mlir import ir

from xlacall import _attrs, _compat, _sums
from xlacall._callsite import TOKEN, Array, CallSite

# For each axis of an array, the axis of the batch that it runs along, or None.
_Axes = list[int | None]
# It takes a call site, the operands and the handles.
_Call = Callable[..., list[Any]]

AXIS = "xlacall"
"""The name of all devices in the code for one shard."""


def applies(ctx: Any, site: CallSite) -> bool:
    """An effect must happen once, and an exported program cannot call back into Python to be divided."""
    return (
        _compat.automatic_devices(ctx) > 1
        and not site.target.side_effects
        and not _compat.lowers_for_export(ctx)
        and math.prod(site.batch or ()) > 1
        and bool(site.results)
        and all(array.shape.type != TOKEN for array in site.operands + site.results)
    )


def lower(ctx: Any, values: Sequence[Any], site: CallSite, call: _Call, on_shard: _Call) -> Any:
    """Lowers the call so that XLA asks how to divide it."""
    ctx, devices = _compat.with_devices(ctx)
    batch = site.batch or ()
    handles: list[_Axes] = [[None]] * (len(values) - len(site.operands))
    operand_axes = [_axes(operand, batch) for operand in site.operands] + handles
    result_axes = [_axes(result, batch) for result in site.results]

    def shardings(grid: Any, arrays: Sequence[_Axes]) -> tuple[Any, ...]:
        return tuple(_compat.tiled(devices, _project(grid, axes)) for axes in arrays)

    def choose(arrays: Sequence[Any], axes: Sequence[_Axes]) -> Any:
        grids = (
            _grid(_compat.tiles(x.sharding, x.ndim), a, batch) for x, a in zip(arrays, axes, strict=True) if x.sharding
        )
        return min(
            grids, key=lambda grid: grid.shape[-1], default=np.arange(len(devices)).reshape(*[1] * len(batch), -1)
        )

    def infer(_: Any, operands: Sequence[Any], results: Any) -> tuple[Any, ...]:
        return shardings(choose(operands, operand_axes), result_axes)

    def partition(_: Any, operands: Sequence[Any], results: Sequence[Any]) -> tuple[Any, ...]:
        grid = choose([*results, *operands], result_axes + operand_axes)
        shard = site.reshaped(
            [_shard_dims(operand, batch, grid) for operand in site.operands],
            [_shard_dims(result, batch, grid) for result in site.results],
        )

        def run(*xs: Any) -> tuple[Any, ...]:
            parts = on_shard(shard, *xs)
            return tuple(
                part if i in site.ignored else _sum_over(grid, site.summed_axes(site.results[i]), part)
                for i, part in enumerate(parts)
            )

        return Mesh(np.array(devices), (AXIS,)), run, shardings(grid, result_axes), shardings(grid, operand_axes)

    library: Any = partitioning
    mappings = [
        library.ArrayMapping(*(f"own{i}_{own}" if axis is None else f"batch{axis}" for own, axis in enumerate(axes)))
        for i, axes in enumerate(operand_axes + result_axes)
    ]
    divided = library.custom_partitioning(lambda *xs: tuple(call(site, *xs)))
    divided.def_partition(
        partition,
        infer_sharding_from_operands=infer,
        decode_shardings=False,
        sharding_rule=library.SdyShardingRule(tuple(mappings[: len(values)]), tuple(mappings[len(values) :])),
    )
    results = _compat.lower_function(divided, ctx, values)
    # The operation refers to the call only by an address, so JAX's cache on disk could take it for another call.
    identity = site.target.library.registered_names[site.target.name], _attrs.describe(dict(site.attrs)), site.results
    mlir: Any = ir
    digest = mlir.StringAttr.get(hashlib.sha256(repr((identity, site.operands)).encode()).hexdigest())
    results[0].owner.attributes["mhlo.frontend_attributes"] = mlir.DictAttr.get({"xlacall": digest})
    return results


def _sum_over(grid: Any, axes: Sequence[int], part: Any) -> Any:
    """Adds up the parts of the devices whose shards differ only along these axes of the batch."""
    count = math.prod(grid.shape[axis] for axis in axes)
    if count == 1:
        return part
    groups = np.moveaxis(grid, axes, range(-len(axes), 0)).reshape(-1, count)
    lax: Any = jax.lax
    # The caller's mesh would give the sum a sharding.
    with _compat.use_abstract_mesh(_compat.abstract_mesh((), ())):
        return lax.psum(_sums.widen(part), AXIS, axis_index_groups=groups.tolist()).astype(part.dtype)


def _axes(array: Array, batch: Sequence[int]) -> _Axes:
    """Core axes stay whole, and so do those along which the array is broadcast."""
    first = len(batch) - array.leading
    return [
        first + own if own < array.leading and size == batch[first + own] else None
        for own, size in enumerate(array.shape.dims)
    ]


def _shard_dims(array: Array, batch: Sequence[int], grid: Any) -> list[int]:
    axes = _axes(array, batch)
    return [
        size if axis is None else size // grid.shape[axis] for size, axis in zip(array.shape.dims, axes, strict=True)
    ]


def _grid(tiles: Any, axes: _Axes, batch: Sequence[int]) -> Any:
    """Returns the tiles of the batch that follow from an array's.

    An axis that does not divide evenly stays whole: XLA would pad it, and the handler would be given made-up elements.
    """
    own = {axis: own for own, axis in enumerate(axes) if axis is not None and batch[axis] % tiles.shape[own] == 0}
    return _project(tiles, [own.get(axis) for axis in range(len(batch))])


def _project(tiles: Any, axes: _Axes) -> Any:
    """Keeps these axes of the tiles. The devices along all others hold copies."""
    kept = [axis for axis in axes if axis is not None]
    return np.moveaxis(tiles, kept, range(len(kept))).reshape(*(1 if a is None else tiles.shape[a] for a in axes), -1)


def on_first_device(
    call: Callable[..., list[Any]], site: CallSite, mesh: Any, names: tuple[Any, ...]
) -> Callable[..., Any]:
    """Returns a function that makes the call on one device, and gives every device its results.

    Shardy honours an operation's own placement only for JAX's Python callbacks, so the devices decide for themselves.
    """
    avals = [result.shape.aval() for result in site.all_results]
    is_array = [result.shape.type != TOKEN for result in site.all_results]

    def skip(*_: Any) -> list[Any]:
        lax: Any = jax.lax
        return [
            jnp.zeros(a.shape, a.dtype) if array else lax.create_token()
            for a, array in zip(avals, is_array, strict=True)
        ]

    def is_first() -> Any:
        if set(names) == set(mesh.axis_names):
            return jax.lax.axis_index(names) == 0
        # Before JAX 0.10, axis_index does not compile in a nested shard_map.
        scatter: Any = jax.lax.psum_scatter
        return scatter(jnp.arange(math.prod(mesh.shape[name] for name in names)), names) == 0

    def each(*values: Any) -> list[Any]:
        results = jax.lax.cond(is_first(), call, skip, *values)
        gather: Any = jax.lax.all_gather
        return [gather(y, names)[0] if array else y for y, array in zip(results, is_array, strict=True)]

    return on_every_device(each, mesh, names)


def on_every_device(each: Callable[..., list[Any]], mesh: Any, names: tuple[Any, ...]) -> Callable[..., Any]:
    """Returns the function inside a shard_map that divides nothing."""

    def everywhere(*values: Any) -> Any:
        whole: Any = PartitionSpec
        with _compat.use_abstract_mesh(mesh):
            return jax.shard_map(
                each, mesh=mesh, in_specs=whole(), out_specs=whole(), axis_names=set(names), check_vma=False
            )(*values)

    return everywhere
