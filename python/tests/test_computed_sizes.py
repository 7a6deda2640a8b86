"""Signatures with arithmetic."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_array_equal

import xlacall

ROWS = np.arange(40, dtype=np.float32).reshape(8, 5) ** 2
WINDOW = np.float32([1, 10])


def test_sizes_follow_from_operands_and_attributes(go):
    assert_array_equal(go.gaps(ROWS), np.diff(ROWS))
    assert_array_equal(jax.jit(lambda x: go.gaps(x, lag=3))(ROWS), ROWS[:, 3:] - ROWS[:, :2])
    assert_array_equal(go.correlate(ROWS[1], WINDOW), np.correlate(ROWS[1], WINDOW)[::2])
    assert go.correlate(ROWS[:, :1], WINDOW).shape == (8, 0)
    with pytest.raises(xlacall.CallError, match=r"call gaps: .*n-lag with n = 5, lag = 6: .* cannot be negative"):
        go.gaps(ROWS, lag=6)


def test_vmap_and_gradient(go, journal):
    assert_array_equal(jax.vmap(go.gaps, 1, 1)(ROWS), np.diff(ROWS, axis=0))
    assert journal() == [40]
    got, want = (jax.vmap(jax.grad(lambda x, f=f: jnp.sum(f(x) ** 2)))(ROWS) for f in (go.gaps, jnp.diff))
    assert_array_equal(got, want)


def test_each_device_works_on_its_shard(go, journal):
    x = jax.device_put(ROWS, NamedSharding(Mesh(np.array(jax.devices()), ("rows",)), PartitionSpec("rows")))
    assert_array_equal(jax.jit(go.gaps)(x).block_until_ready(), np.diff(ROWS))
    assert journal() == [10] * 4
