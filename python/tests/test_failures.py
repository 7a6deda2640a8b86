"""A handler that fails on one device. Were the others left in a collective, XLA would end this process."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

from xlacall import _compat

TABLE = np.float32([10, 20, 30])
GOOD, BAD = np.int32([0, 1, 2, 1]), np.int32([0, 1, 7, 1])
RUN_ERRORS = jax.errors.JaxRuntimeError, ValueError
CAUSE = "call pick: the table has no element 7"


@pytest.fixture
def mesh():
    return Mesh(jax.devices(), ("x",))


def assert_all_fail(call, cause=CAUSE):
    """Any one shard may be all that the caller reads."""
    for device in range(4):
        with pytest.raises(RUN_ERRORS, match=cause):
            np.asarray(call().addressable_shards[device].data)


def in_own_loop(pick, k):
    return lax.while_loop(lambda s: s[1] < 1, lambda s: (s[0], s[1] + pick(s[0])), (k[0], 0.0 * k[0]))[1][None]


def in_common_loop(pick, k):
    def step(total):
        return total + 0 * lax.psum(total, "x") + pick(k)

    return lax.while_loop(lambda total: lax.pmin(total[0], "x") < 1, step, 0.0 * k)


BODIES = {
    "plain": lambda pick, k: pick(k),
    "jit": lambda pick, k: jax.jit(jax.checkpoint(pick))(k),
    "cond": lambda pick, k: lax.cond(k[0] > 0, lambda: pick(k), lambda: 10.0 + k),
    "scan": lambda pick, k: lax.scan(lambda t, _: (0 * lax.psum(t, "x") + pick(k), None), 0.0 * k, length=3)[0],
    "own_loop": in_own_loop,
    "common_loop": in_common_loop,
    # With the result of a failed call, this would never end.
    "later_loop": lambda pick, k: lax.while_loop(lambda y: y[0] < 1, lambda y: 2 * y, pick(k)),
}


@pytest.mark.parametrize("check_vma", [True, False])
@pytest.mark.parametrize("body", BODIES)
def test_in_shard_map(go, mesh, body, check_vma):
    def total(k):
        return lax.psum(BODIES[body](lambda k: go.pick(k, TABLE), k), "x")

    f = jax.jit(jax.shard_map(total, mesh=mesh, in_specs=P("x"), out_specs=P(), check_vma=check_vma))
    assert f(GOOD) == 80
    assert_all_fail(lambda: f(BAD))
    assert f(GOOD) == 80


def test_collective_that_follows_the_call_elsewhere(go, mesh):
    each = jax.shard_map(lambda k: go.pick(k, TABLE), mesh=mesh, in_specs=P("x"), out_specs=P("x"))
    good, bad = jax.device_put((GOOD, BAD), NamedSharding(mesh, P("x")))
    for pick in each, lambda k: go.pick(k, TABLE):
        for f in (lambda k, pick=pick: pick(k).sum()), jax.jit(lambda k, pick=pick: pick(k).sum() + k.max() - 2):
            assert_all_fail(lambda f=f: f(bad))
            assert f(good) == 80


def test_collective_along_one_axis_of_two(go):
    mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b"))
    f = jax.shard_map(lambda k: lax.psum(go.pick(k, TABLE), "b"), mesh=mesh, in_specs=P(("a", "b")), out_specs=P("a"))
    assert_all_fail(lambda: jax.jit(f)(BAD))
    assert_array_equal(jax.jit(f)(GOOD), [30, 50])


def test_no_effect_sees_the_result_of_a_failed_call(go, mesh, journal):
    def f(k):
        total = lax.psum(go.pick(k, TABLE), "x")
        go.log(total)
        return total

    f = jax.jit(jax.shard_map(f, mesh=mesh, in_specs=P("x"), out_specs=P()))
    with pytest.raises(RUN_ERRORS, match=CAUSE):
        f(BAD).block_until_ready()
    _compat.forget_effects()  # The barrier would raise it again.
    assert f(GOOD).block_until_ready() == 80
    assert [entry for entry in journal() if entry != 1] == [80] * 4


def test_effect_that_fails_on_the_first_device(go, mesh, journal):
    f = jax.jit(lambda x: go.step(x).sum() + x.sum())
    x = jax.device_put(np.float32([1, 2, 3, 4]), NamedSharding(mesh, P("x")))
    with pytest.raises(RUN_ERRORS, match="the step is negative"):
        f(-x).block_until_ready()
    _compat.forget_effects()  # The next ordered call would raise it again.
    assert f(x) == 20
    assert journal() == [1]


@pytest.mark.parametrize(
    ("name", "how", "cause"), [("fail", "panic", "fell off"), ("fail_later", "error", "goes to 11")]
)
def test_call_that_every_device_repeats(lib, mesh, name, how, cause):
    x = jax.device_put(jnp.ones(4), NamedSharding(mesh, P("x")))
    f = jax.jit(lambda x: lib[name](x, how=how) * x.sum())
    assert_all_fail(lambda: f(x), cause)


def test_check_that_fails_on_one_device(go, mesh):
    def tangent(x):
        return lax.psum(jax.jvp(lambda a: go.scaled_root_forward_only(a, x), (x,), (x,))[1], "x")

    f = jax.jit(jax.shard_map(tangent, mesh=mesh, in_specs=P("x"), out_specs=P()))
    assert_all_fail(lambda: f(np.float32([1, 1, 0, 1])), "not differentiated")
    assert f(np.float32([1, 1, 4, 1])) == 11
