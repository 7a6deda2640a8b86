"""Made-up values on which a function shows whether padding, or another row, changes its results."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.extend import core
from numpy.typing import NDArray

from xlacall import _dryrun
from xlacall._leaves import Leaf

# A maximum hides a wrong fill value below its operands, and a minimum one above them. A logarithm needs the first.
RANGES = ((0.1, 0.9), (2.0, 5.0), (-5.0, -2.0))

_COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
_INDEXERS = {"gather": 1, "dynamic_slice": 1, "dynamic_update_slice": 2, "scatter": 1, "scatter-add": 1}
_MOVERS = {"broadcast_in_dim", "convert_element_type", "copy", "reshape", "slice", "squeeze", "transpose"}


def selectors(jaxpr: Any, sources: Sequence[frozenset[int]]) -> tuple[set[int], list[frozenset[int]]]:
    """Finds the arguments that act as masks, lengths or indices, which not every number is valid for.

    ``sources`` has the positions that each argument of the jaxpr comes from. This returns those of them that are
    compared, used as an index or subtracted from a constant, and the sources of the jaxpr's results.
    """
    body, found = _dryrun.opened(jaxpr), set[int]()
    # A branch lacks the first operand of its call, and a loop's body the first few.
    known = dict(zip(reversed(body.invars), reversed(sources), strict=False))

    def read(variables: Sequence[Any]) -> list[frozenset[int]]:
        return [frozenset() if isinstance(v, core.Literal) else known.get(v, frozenset()) for v in variables]

    for eqn in body.eqns:
        name, operands = eqn.primitive.name, read(eqn.invars)
        merged = frozenset[int]().union(*operands)
        # A test for NaN compares a value with itself.
        compares = name in _COMPARISONS and eqn.invars[0] is not eqn.invars[1]
        if compares or (name == "sub" and isinstance(eqn.invars[0], core.Literal)):
            found |= merged
        elif name in _INDEXERS:
            found.update(*operands[_INDEXERS[name] :][: 1 if "scatter" in name else None])
        for v in eqn.outvars:
            dtype = getattr(v.aval, "dtype", None)
            if name == "convert_element_type" and dtype == np.bool_:
                found |= merged
            elif name in _MOVERS or (dtype is not None and jnp.issubdtype(dtype, jnp.integer)):
                known[v] = merged
        for inner in _dryrun.inner_jaxprs(eqn):
            inside, results = selectors(inner, operands)
            found |= inside
            if len(results) == len(eqn.outvars):
                known.update(zip(eqn.outvars, results, strict=True))
    return found, read(body.outvars)


def inputs(leaves: Sequence[Leaf], sizes: Mapping[str, int], selecting: Collection[int], trial: int) -> list[Any]:
    """Returns inputs in the trial's range. Those at the positions ``selecting`` get a value that any such use takes."""
    random, arrays = np.random.default_rng(trial), []
    for i, leaf in enumerate(leaves):
        shape, (low, high) = leaf.struct(sizes).shape, RANGES[trial]
        if i in selecting or leaf.dtype == np.bool_ or "mask" in leaf.name.lower():
            values: Any = np.full(shape, 0 if leaf.fill is not None and fill(leaf) == 1 else 1)
        elif jnp.issubdtype(leaf.dtype, jnp.inexact):
            values = random.uniform(low, high, shape)
        else:
            values = np.ceil(random.uniform(low, high, shape))
            values = abs(values) if jnp.issubdtype(leaf.dtype, jnp.unsignedinteger) else values
        arrays.append(np.asarray(values).astype(leaf.dtype))
    return arrays


def jitter(arrays: Sequence[Any]) -> Iterator[list[Any]]:
    """Yields a few copies of the inputs with other last digits, if any has digits to spare and is no mask or index."""
    random = np.random.default_rng(0)
    free = [a.dtype in (np.float32, np.float64) and not np.isin(a, (0, 1)).all() for a in arrays]
    for _ in range(4 if any(free) else 0):
        yield [
            np.asarray(a * (1 + random.uniform(-1e-6, 1e-6, a.shape)), a.dtype) if moves else a
            for a, moves in zip(arrays, free, strict=True)
        ]


def fill(leaf: Leaf) -> Any:
    """Returns the leaf's fill value, or zero."""
    return np.frombuffer(leaf.fill or bytes(leaf.dtype.itemsize), leaf.dtype)[0]


def state(leaves: Sequence[Leaf], sizes: Mapping[str, int], trial: int) -> list[NDArray[Any]]:
    """Returns the first value of the state. After trial 0, floats that start as zeros, which hide a factor, do not."""
    random, arrays = np.random.default_rng(trial), []
    for leaf in leaves:
        array = np.full(leaf.struct(sizes).shape, fill(leaf)) if leaf.value is None else leaf.array()
        if trial and jnp.issubdtype(leaf.dtype, jnp.inexact) and not array.any():
            array = np.asarray(random.uniform(*RANGES[0], array.shape)).astype(leaf.dtype)
        arrays.append(array)
    return arrays


def weights(leaves: Sequence[Leaf]) -> list[Any]:
    """Returns the weights on the device. Those that have no values get some, which all of one shape and type share."""
    made: dict[Any, Any] = {}
    for leaf in leaves:
        if leaf.value is None and (leaf.shape, leaf.dtype) not in made:
            made[leaf.shape, leaf.dtype] = jnp.asarray(_weight(leaf.struct({}).shape, leaf.dtype))
    return [made[leaf.shape, leaf.dtype] if leaf.value is None else jnp.asarray(leaf.array()) for leaf in leaves]


def _weight(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    random, count = np.random.default_rng(0), min(math.prod(shape), 100_003)
    if not jnp.issubdtype(dtype, jnp.inexact):
        values: Any = np.arange(1, count + 1) % 2
    elif len(shape) < 2:
        values = random.uniform(0.5, 1.5, count)  # It may be a variance.
    else:
        values = random.normal(size=count) / math.sqrt(max(*shape, 1))
    return np.resize(values.astype(dtype), shape)
