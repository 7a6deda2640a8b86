"""vmap of a cond or while_loop that keeps a handler from some of the members."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose, assert_array_equal

import xlacall

TABLE = np.float32([10, 20, 30])
KEYS = np.int32([[7, 1, 9, 2], [5, 6, 7, 8], [0, 1, 2, 0], [3, 3, 3, 1]])


def guarded(go, k):
    return lax.cond(k < 3, lambda: go.pick(k, TABLE), lambda: jnp.float32(-1))


def switched(go, k):
    return lax.switch(k // 3, [lambda: go.pick(k, TABLE), lambda: jax.jit(go.pick)(k - 3, -TABLE), lambda: 1.0 * k])


def sum_from(go, k):
    return lax.while_loop(lambda s: s[0] < 3, lambda s: (s[0] + 1, s[1] + go.pick(s[0], TABLE)), (k, 0.0))[1]


def nested(go, k):
    return lax.fori_loop(
        k, 5, lambda i, total: total + guarded(go, i) + lax.map(lambda j: sum_from(go, j), i[None])[0], 0.0
    )


every_guard = pytest.mark.parametrize("guard", [guarded, switched, sum_from, nested])


def one_by_one(guard, go):
    return lax.map(lambda k: guard(go, k), KEYS.ravel()).reshape(KEYS.shape)


@every_guard
def test_members_that_skip_a_handler_do_not_reach_it(go, guard):
    want = one_by_one(guard, go)
    mapped = jax.vmap(lambda k: guard(go, k))
    assert_array_equal(mapped(KEYS[0]), want[0])
    assert_array_equal([jax.jit(mapped)(row) for row in KEYS], want)
    assert_array_equal(jax.jit(jax.vmap(mapped, 1, 1))(KEYS), want)
    assert jax.jit(mapped)(KEYS[0, :0]).shape == (0,)


def test_the_batch_is_still_one_call_or_none(go, journal):
    mapped = jax.jit(jax.vmap(lambda k: guarded(go, k)))
    assert_array_equal([mapped(KEYS[0]), mapped(KEYS[1])], [[-1, 20, -1, 30], [-1] * 4])
    assert journal() == [4]


def test_member_that_takes_the_branch_still_fails(go):
    with pytest.raises(jax.errors.JaxRuntimeError, match="the table has no element -4"):
        jax.jit(jax.vmap(lambda k: guarded(go, k)))(np.int32([7, 1, -4])).block_until_ready()


def test_plain_ffi_call_is_guarded_too(go):
    pick = jax.ffi.ffi_call("pick", np.float32(0), vmap_method="broadcast_all")
    mapped = jax.vmap(lambda k: lax.cond(k < 3, lambda: pick(k, TABLE), lambda: -1.0))
    assert_array_equal(mapped(KEYS[0]), [-1, 20, -1, 30])


def test_derivatives_in_either_order(go):
    def f(x):
        return lax.cond(x > 0, lambda: go.scaled_root(2.0, x), lambda: -x)

    x = np.float32([-1, 4, 0, 1])
    for derivative in jax.vmap(jax.grad(f)), jax.grad(lambda x: jax.vmap(f)(x).sum()), jax.vmap(jax.jacfwd(f)):
        assert_allclose(jax.jit(derivative)(x), [-1, 0.5, -1, 1])


def test_operands_of_other_types(go):
    def f(k, key, flag, z):
        return lax.cond(
            k < 3, lambda: (go.pick(k, TABLE), jax.random.fold_in(key, 1), ~flag, 2 * z), lambda: (0.0, key, flag, z)
        )

    args = KEYS[0], jax.random.split(jax.random.key(0), 4), KEYS[0] > 1, KEYS[0] * np.complex64(1j)
    for got, want in zip(jax.jit(jax.vmap(f))(*args), lax.map(lambda xs: f(*xs), args), strict=True):
        assert (got == want).all()


@pytest.mark.parametrize("guard", [guarded, sum_from])
def test_sharded_batch(go, guard):
    want, mapped = one_by_one(guard, go).ravel(), jax.vmap(lambda k: guard(go, k))
    mesh = Mesh(jax.devices(), ("x",))
    assert_array_equal(jax.jit(mapped)(jax.device_put(KEYS.ravel(), NamedSharding(mesh, P("x")))), want)
    each = jax.shard_map(mapped, mesh=mesh, in_specs=P("x"), out_specs=P("x"), check_vma=False)
    assert_array_equal(jax.jit(each)(KEYS.ravel()), want)


def test_batch_whose_sharding_is_in_its_type(go):
    mapped = jax.vmap(lambda k: lax.cond(k < 3, lambda: go.pick(k, TABLE), lambda: -1.0 * k))
    want = np.where(KEYS < 3, TABLE[KEYS % 3], -KEYS).ravel()
    each = jax.shard_map(mapped, mesh=Mesh(jax.devices(), ("x",)), in_specs=P("x"), out_specs=P("x"))
    assert_array_equal(jax.jit(each)(KEYS.ravel()), want)
    mesh = jax.make_mesh((4,), ("x",), axis_types=(AxisType.Explicit,))
    with (getattr(jax, "set_mesh", None) or jax.sharding.use_mesh)(mesh):
        assert_array_equal(jax.jit(mapped)(jax.device_put(KEYS.ravel(), NamedSharding(mesh, P("x")))), want)


@pytest.mark.parametrize("name", ["log", "log_in_order"])
def test_effects_happen_only_for_the_members_that_reach_them(go, journal, name):
    def branch(taken, x):
        lax.cond(taken, jax.jit(go[name]), lambda _: None, x)

    def loop(limit, x):
        # The condition comes to differ between members only through the body.
        lax.while_loop(lambda c: c[0] < 3, lambda c: (go[name](x), (c[0] + c[1], limit))[1], (0, 1))

    jax.vmap(branch)(np.int32([1, 0, 1]), TABLE)
    assert journal() == [10, 30]
    jax.vmap(loop)(np.int32([1, 2]), TABLE[:2])
    assert journal() == [10, 10, 10, 20, 20]
    jax.vmap(branch, (None, 0))(True, TABLE[:2])
    jax.vmap(loop, (None, 0))(2, TABLE[:2])
    assert journal() == [10, 20] * 3


def test_branch_with_a_collective_runs_for_all_members(go):
    def f(handler, x):
        return lax.cond(x > 10, lambda: lax.psum((handler(x), x)[1], "members") + go.cube(x), lambda: x)

    assert_array_equal(jax.vmap(lambda x: f(go.cube, x), axis_name="members")(TABLE), [10, 8060, 27060])
    with pytest.raises(xlacall.CallError, match="vmap of a cond whose condition differs"):
        jax.vmap(lambda x: f(go.log, x), axis_name="members")(TABLE)
