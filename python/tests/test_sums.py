"""The gradient of a broadcast operand, from generated rules and from those by hand, with and without the tag "sum"."""

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose, assert_array_equal

import xlacall
from xlacall import _sums

W = np.float32([0.5, -1, 2])
X = np.linspace(-1, 2, 8, dtype=np.float32)
GRID = X.reshape(4, 2)


def plain(w, x):
    return (w * w).sum(-1) * x**3


def assert_close(got, want):
    jax.tree.map(lambda a, b: assert_allclose(a, b, rtol=1e-4, atol=1e-4), got, want)


@pytest.fixture(params=["generated", "whole", "chunks"])
def energy(request, go, generated, monkeypatch):
    if request.param == "chunks":
        monkeypatch.setattr(_sums, "CHUNK_BYTES", 5 * W.nbytes)
        monkeypatch.setattr(_sums, "SMALL_BYTES", 0)
    return generated.energy if request.param == "generated" else go.energy_untagged


def loss(f):
    return lambda w, x: jnp.sin(f(w, x)).sum()


def shared(f):
    return jax.vmap(f, (None, 0))


def through_custom_jvp(f):
    """vmap then reaches the tangents before they are transposed."""
    g = jax.custom_jvp(lambda w, x: f(w, x))
    g.defjvp(lambda values, tangents: jax.jvp(f, values, tangents))
    return g


def in_scan(f):
    return lambda w, x: jax.lax.scan(lambda _, row: (None, jax.checkpoint(f)(w, row)), None, x)[1]


def first_order(f):
    rows = np.stack([W, -W, 2 * W, W + 1])
    return [
        jax.grad(loss(f), (0, 1))(W, GRID),
        jax.grad(loss(f), (0, 1))(rows[:, None], X[:5]),
        jax.grad(loss(f), (0, 1))(W, X[:0]),
        jax.grad(loss(shared(shared(f))), (0, 1))(W, GRID),
        jax.grad(loss(jax.vmap(shared(f), (0, None))), (0, 1))(rows, GRID),
        jax.grad(loss(shared(through_custom_jvp(f))), (0, 1))(W, GRID),
        jax.grad(loss(in_scan(f)), (0, 1))(W, GRID),
        shared(jax.grad(loss(f)))(W, GRID),
        shared(jax.grad(loss(f), 1))(W, GRID),
        jax.vmap(jax.jacfwd(f, 1), (0, None))(rows, X),
        jax.jacrev(shared(f))(W, GRID),
    ]


def second_order(f):
    modes = (jax.jacfwd, jax.jacrev)
    return [
        *(outer(inner(loss(shared(f)), (0, 1)), (0, 1))(W, GRID) for outer in modes for inner in modes),
        jax.grad(loss(shared(jax.grad(f, 1))), (0, 1))(W, X),
        shared(jax.hessian(loss(f), 1))(W, GRID),
    ]


@pytest.mark.parametrize("derivatives", [first_order, second_order])
def test_agrees_with_jax(energy, derivatives):
    assert_close(jax.jit(lambda: derivatives(energy))(), jax.jit(lambda: derivatives(plain))())


def test_eagerly(energy):
    assert_close(jax.hessian(loss(shared(energy)))(W, X), jax.hessian(loss(shared(plain)))(W, X))


def along(f):
    return lambda w, x: jax.jvp(f, (w, x), (w, x))[1]


@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize(
    "gradient",
    [
        lambda f: jax.grad(loss(f), (0, 1)),
        lambda f: jax.grad(loss(shared(f)), (0, 1)),
        lambda f: jax.grad(loss(shared(through_custom_jvp(f)))),
        lambda f: shared(jax.grad(f, 1)),
        lambda f: along(jax.grad(loss(shared(f)))),
        lambda f: shared(along(jax.grad(f, 1))),
        lambda f: jax.grad(loss(jax.grad(loss(shared(f))))),
        lambda f: jax.grad(loss(shared(jax.grad(f, 1)))),
        lambda f: jax.grad(loss(shared(along(f)))),
    ],
)
def test_no_array_of_batch_times_operand(go, generated, tagged, gradient):
    big = jax.ShapeDtypeStruct((100_000,), np.float32)
    f = generated.energy if tagged else go.energy_untagged
    memory = jax.jit(gradient(f)).lower(big, big).compile().memory_analysis()
    assert memory.temp_size_in_bytes < (8e6 if tagged else 32e6)


def test_chunks_give_the_same_sum_on_every_run(go):
    w, x = np.random.default_rng(0).normal(size=(2, 2001)).astype(np.float32)
    gradient = jax.jit(jax.grad(lambda w: go.energy_untagged(w, x).sum()))
    assert "while" in gradient.lower(w).as_text()
    assert_array_equal(gradient(w), gradient(w))
    assert_allclose(gradient(w), 2 * w * (x.astype(float) ** 3).sum(), rtol=1e-4)


def test_rule_learns_which_results_are_unwanted(go, journal):
    for argnums in 0, 1, (0, 1):
        jax.block_until_ready(jax.grad(loss(go.energy_tagged), argnums)(W, X))
    assert journal() == [2, 1]


def test_linear_handler_sums_its_transpose(go):
    index = np.int32([[0, 2], [2, 2]])
    for sample in go.sample, jax.vmap(go.sample, (0, None)):
        assert_array_equal(jax.linear_transpose(lambda w, f=sample: f(index, w), W)(GRID[:2] * 0 + 1)[0], [1, 0, 3])
        assert_array_equal(jax.hessian(lambda w, f=sample: (f(index, w) ** 2).sum())(W), np.diag([2, 0, 6]))


def test_rule_of_a_summed_rule_gets_each_members_saved_results(go):
    def second(f):
        return jax.jit(lambda: [jax.jacrev(jax.grad(loss(g), (0, 1)), (0, 1))(2.0, W) for g in (f, shared(f))])()

    assert_close(second(go.times), second(jnp.multiply))


def test_symbolic_batch(energy):
    types = jax.ShapeDtypeStruct((3,), np.float32), jax.ShapeDtypeStruct(jax.export.symbolic_shape("b"), np.float32)
    allowed = [jax.export.DisabledSafetyCheck.custom_call(name) for name in (energy.name, energy.backward.name)]
    exported = jax.export.export(jax.jit(jax.grad(loss(shared(energy)))), disabled_checks=allowed)(*types)
    assert_close(exported.call(W, X), jax.grad(loss(plain))(W, X))


def test_caller_can_ask_for_a_sum(go):
    assert_close(go.energy_tagged.with_results(GRID[0])(W, GRID), plain(W, GRID).sum(0))
    assert_close(shared(go.energy_tagged.with_results(X[0]))(W, GRID), plain(W, GRID).sum(1))
    with pytest.raises(xlacall.CallError, match=r"batch axes that broadcast to \[4 2\]"):
        go.energy_tagged.with_results(W)(W, GRID)


def on_devices(f):
    return lambda w, x: [
        jax.grad(loss(f), (0, 1))(w, x),
        jax.grad(loss(shared(f)))(w, x),
        shared(jax.grad(loss(f)))(w, x),
        along(jax.grad(loss(f)))(w, x),
        jax.grad(loss(jax.grad(loss(f))))(w, x),
    ]


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_sharded_batch_is_summed_across_devices(energy, kind):
    # The devices are out of order, and one axis of the mesh divides an axis that vmap(grad) does not sum.
    mesh = Mesh(np.array(jax.devices())[[[2, 0], [3, 1]]], ("a", "b"), axis_types=(kind, kind))
    grid = np.linspace(-1, 1, 32, dtype=np.float32).reshape(4, 8)
    w, x = jax.device_put(W, NamedSharding(mesh, P())), jax.device_put(grid, NamedSharding(mesh, P("b", "a")))
    with getattr(jax, "set_mesh", getattr(jax.sharding, "use_mesh", None))(mesh):
        compiled = jax.jit(on_devices(energy)).lower(w, x).compile()
    assert "all-gather" not in compiled.as_text()
    assert_close(compiled(w, x), jax.jit(on_devices(plain))(W, grid))


def test_inside_shard_map(energy):
    def sharded(f):
        return jax.shard_map(f, mesh=Mesh(jax.devices(), ("x",)), in_specs=(P(), P("x")), out_specs=P("x"))

    grid = np.linspace(-1, 1, 32, dtype=np.float32).reshape(8, 4)
    for wrap in (lambda f: f), shared:
        got, want = (jax.jit(jax.hessian(loss(sharded(wrap(f)))))(W, grid) for f in (energy, plain))
        assert_close(got, want)


@pytest.mark.parametrize("energy", ["chunks"], indirect=True)
def test_failure_in_one_chunk_on_one_device_fails_all(energy):
    sharding = NamedSharding(Mesh(jax.devices(), ("x",)), P("x"))
    pull = jax.jit(lambda x, cotangent: jax.vjp(lambda w: energy(w, x), W)[1](cotangent))
    x = np.ones(32, np.float32)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="a beastly operand"):
        jax.block_until_ready(pull(*jax.device_put((x, np.where(np.arange(32) == 9, 666, x)), sharding)))
