import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal

import xlacall

X = np.float32([1, 2, 3])
ROWS = np.arange(1, 13, dtype=np.float32).reshape(4, 3)


@pytest.fixture
def mesh():
    return Mesh(np.array(jax.devices()[:2]), ("rows",))


def test_vmap_gives_a_vector_kernel_vectors(lib):
    assert_array_equal(jax.vmap(lib.vector_sum)(np.float32([[1, 2], [3, 4]])), [3, 7])
    assert_array_equal(jax.vmap(lib.vector_sum, in_axes=1)(np.float32([[1, 2], [3, 4]])), [4, 6])


# The first two count their calls, and the last its operands' elements.
@pytest.mark.parametrize(("method", "counted"), [("sequential", 6), ("broadcast_all", 1), ("expand_dims", 5)])
def test_nested_vmap_follows_the_declared_method(lib, tally, method, counted):
    table = jax.vmap(jax.vmap(lib[f"add_{method}"], (None, 0)), (0, None))
    assert_array_equal(table(np.float32([1, 2]), np.float32([10, 20, 30])), [[11, 21, 31], [12, 22, 32]])
    assert tally() == counted


def test_shard_map_gives_each_device_its_shard(lib, mesh):
    f = jax.jit(jax.shard_map(lib.locate, mesh=mesh, in_specs=P("rows"), out_specs=P("rows")))
    x = jax.device_put(ROWS, NamedSharding(mesh, P("rows")))
    assert_array_equal(f(x), np.repeat([2, 102], 6).reshape(4, 3))
    assert "all-gather" not in f.lower(x).compile().as_text()


def test_without_a_signature_jit_gathers_the_shards(lib, mesh):
    x = jax.device_put(ROWS, NamedSharding(mesh, P("rows")))
    assert_array_equal(jax.jit(lib.increment)(x), ROWS + 1)
    assert "all-gather" in jax.jit(lib.increment).lower(x).compile().as_text()


def test_gradient_on_a_mesh_with_explicit_axes(lib):
    mesh = jax.make_mesh((2,), ("rows",), axis_types=(jax.sharding.AxisType.Explicit,))
    with (getattr(jax, "set_mesh", None) or jax.sharding.use_mesh)(mesh):
        x = jax.device_put(ROWS, NamedSharding(mesh, P("rows")))
        for square in (lib.square, jax.shard_map(lib.square, out_specs=P("rows"))):
            assert_array_equal(jax.jit(jax.grad(lambda x, square=square: square(x).sum()))(x), 2 * ROWS)


def test_shard_map_knows_that_results_differ_between_devices(lib, mesh):
    with pytest.raises(ValueError, match="replicat"):
        jax.shard_map(lib.increment, mesh=mesh, in_specs=P("rows"), out_specs=P())(ROWS)
    total = jax.shard_map(
        lambda x: jax.lax.psum(lib.increment(x), "rows"), mesh=mesh, in_specs=P("rows"), out_specs=P()
    )
    assert_array_equal(total(ROWS), ROWS[:2] + ROWS[2:] + 2)


@pytest.mark.parametrize("check_vma", [True, False])
def test_gradient_of_a_replicated_operand_is_summed_over_devices(lib, mesh, check_vma):
    def shard(x, w):
        return lib.weigh(x, jnp.ones(x.shape, jnp.int32), w, scale=1.0)[1]

    f = jax.shard_map(shard, mesh=mesh, in_specs=(P("rows"), P()), out_specs=P("rows"), check_vma=check_vma)
    dx, dw = jax.jit(jax.grad(lambda x, w: f(x, w).sum(), (0, 1)))(ROWS, ROWS[:2])
    assert_array_equal(dx, np.tile(ROWS[:2], (2, 1)))
    assert_array_equal(dw, ROWS[:2] + ROWS[2:])


@pytest.mark.parametrize("name", ["square", "square_with_effects"])
def test_gradient(lib, name):
    gradient = jax.grad(lambda x: lib[name](x).sum())
    assert_array_equal(gradient(X), [2, 4, 6])
    assert_array_equal(jax.jit(jax.vmap(gradient))(ROWS), 2 * ROWS)
    assert_array_equal(jax.grad(lambda x: jax.vmap(lib[name])(x).sum())(ROWS), 2 * ROWS)


def test_gradient_through_checkpoint_and_scan(lib):
    def fourth_power(x):
        return jax.lax.scan(lambda y, _: (jax.checkpoint(lib.square)(y), None), x, length=2)[0].sum()

    assert_array_equal(jax.grad(fourth_power)(X), 4 * X**3)


def test_second_derivative_uses_the_backward_handlers_own(lib):
    assert jax.grad(jax.grad(lambda x: lib.square(lib.square(x))))(3.0) == 12 * 3**2


def test_gradient_skips_integers_and_passes_attributes(lib):
    n, w = np.int32([1, 2, 3]), np.float32([10, 20, 30])
    dx, dw = jax.grad(lambda x, w: lib.weigh(x, n, w, scale=2.0)[1].sum(), (0, 1))(X, w)
    assert_array_equal(dx, 2 * n * w)
    assert_array_equal(dw, 2 * n * X)


def test_finite_differences_tell_a_right_rule_from_a_wrong_one(lib):
    check_grads(lib.square, (X,), order=1, modes=["rev"], eps=1e-2)
    with pytest.raises(AssertionError):
        check_grads(lib.square_with_wrong_gradient, (X,), order=1, modes=["rev"], eps=1e-2)


def test_missing_or_unfit_backward_handler_is_an_error(lib):
    with pytest.raises(ValueError, match="`increment` cannot be differentiated"):
        jax.grad(lib.increment)(1.0)
    mistake = r"call square_with_unfit_gradient: the backward handler unfit .*expected 1 operand \(X\), got 2"
    for call in lib.square_with_unfit_gradient, jax.grad(lib.square_with_unfit_gradient):
        with pytest.raises(xlacall.CallError, match=mistake):
            call(3.0)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
def test_rms_norm_matches_jax_under_every_transformation_at_once(lib, mesh, x64, dtype, tolerance):
    x, weights = np.random.default_rng(1).normal(size=(2, 4, 5, 37)).astype(dtype)

    def value_and_gradient(norm):
        sharded = jax.shard_map(jax.vmap(norm, 1, 1), mesh=mesh, in_specs=P("rows"), out_specs=P("rows"))
        y, pull_back = jax.vjp(jax.jit(sharded), x)
        return y, *pull_back(weights)

    got = value_and_gradient(lambda x: lib.rms_norm(x, eps=0.01))
    want = value_and_gradient(lambda x: x / jnp.sqrt(jnp.mean(x * x, axis=-1, keepdims=True) + 0.01))
    assert got[1].dtype == dtype
    assert_allclose(got, want, rtol=tolerance, atol=tolerance)
