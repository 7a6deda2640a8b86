import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal

import xlacall

X = np.float32([1, 2, 3])
ROWS = np.arange(1, 13, dtype=np.float32).reshape(4, 3)


def first_order(f):
    def tangent(x):
        return jax.linearize(f, x)[1](x)

    def in_loop(x):
        return jax.lax.scan(lambda total, row: (total + jax.checkpoint(f)(row), None), x, jnp.stack([x, -x]))[0]

    return lambda x: [
        jax.jacfwd(f)(x),
        jax.jacrev(f)(x),
        tangent(x),
        jax.jacfwd(jax.vmap(f, 1))(jnp.stack([x, -x], 1)),
        jax.jacrev(jax.vmap(f, 1))(jnp.stack([x, -x], 1)),
        jax.linear_transpose(jax.vmap(jax.linearize(f, x)[1]), ROWS)(ROWS),
        jax.jacfwd(in_loop)(x),
        jax.jacrev(in_loop)(x),
    ]


def second_order(f):
    modes = (jax.jacfwd, jax.jacrev)
    return lambda x: [outer(inner(lambda x: f(x) ** 2))(x) for outer in modes for inner in modes]


def assert_close(got, want):
    jax.tree.map(lambda a, b: assert_allclose(a, b, rtol=1e-4, atol=1e-5), got, want)


@pytest.mark.parametrize("derivatives", [first_order, second_order])
@pytest.mark.parametrize(("name", "plain"), [("cube", lambda x: x**3), ("running_sum", jnp.cumsum)])
def test_rules_agree_with_jax(go, name, plain, derivatives):
    assert_close(jax.jit(derivatives(go[name]))(X), jax.jit(derivatives(plain))(X))


@pytest.mark.parametrize("name", ["cube", "running_sum"])
def test_rules_work_eagerly(go, name):
    check_grads(go[name], (X,), order=2, eps=1e-2)


def test_rms_norm_has_hessians(lib, x64):
    x = np.random.default_rng(0).normal(size=(2, 5))
    got = jax.jit(second_order(lambda x: lib.rms_norm(x, eps=0.01)))(x)
    want = jax.jit(jax.hessian(lambda x: x * x / (jnp.mean(x * x, -1, keepdims=True) + 0.01)))(x)
    assert_allclose(got, [want] * 4, rtol=1e-9, atol=1e-12)


def test_kepler_to_second_order_in_both_modes(built, x64):
    kepler = xlacall.load(built("kepler.so")).kepler
    mean, e = np.array([0.3, 2.0, -7.0]), np.array([[0.1], [0.8]])
    anomaly = kepler(mean, e)
    assert_allclose(anomaly - e * np.sin(anomaly), [mean, mean], rtol=1e-14)
    check_grads(kepler, (mean, e), order=2, modes=["fwd", "rev"])


def test_partials_of_several_results_with_broadcasting(go):
    def jacobians(f):
        return jax.jit(lambda *args: [mode(f, (0, 1))(*args) for mode in (jax.jacfwd, jax.jacrev)])(X, ROWS[:2, :1])

    assert_close(jacobians(go.pair), jacobians(lambda x, y: (x * y, x * jnp.sqrt(y))))


def test_infinite_partial_does_not_spoil_the_other_operand(go):
    assert jax.jvp(lambda x: go.pair(x, 0.0)[1], (2.0,), (1.0,))[1] == 0


def test_one_rule_mends_the_other_where_a_zero_meets_an_infinite_derivative(go):
    x = np.float32([0, 4])

    def derivatives(scaled_root, twice_and_root):
        return [
            jax.jvp(lambda a: scaled_root(a, x), (3.0,), (1.0,)),
            jax.jacfwd(jax.vmap(scaled_root))(x, x),
            jax.jacfwd(lambda x: scaled_root(3.0, x))(0.0),
            jax.grad(lambda x: twice_and_root(x)[0].sum())(x),
            jax.jacrev(lambda x: jax.vmap(twice_and_root)(x)[0])(x),
        ]

    want = derivatives(lambda a, x: a * jnp.sqrt(x), lambda x: (2 * x, jnp.sqrt(x)))
    for transform in (lambda f: f), jax.jit:
        assert_close(transform(lambda: derivatives(go.scaled_root, go.twice_and_root))(), want)


def test_nan_from_a_zero_is_an_error_if_no_rule_can_mend_it(go):
    def forward(x):
        return jax.jvp(lambda a: go.scaled_root_forward_only(a, x), (3.0,), (1.0,))[1]

    backward = jax.grad(lambda x: go.twice_and_root_backward_only(x)[0].sum())
    for f, rule, want in (forward, "Forward", [1, 2]), (backward, "Backward", [2, 2]):
        for call in f, jax.jit(jax.vmap(f)):
            assert_array_equal(call(np.float32([1, 4])), want)
            assert_array_equal(call(np.float32([-1, np.nan])), [np.nan] * 2)
            with pytest.raises(
                (jax.errors.JaxRuntimeError, ValueError), match=f"{rule} rule gave NaN.*not differentiated"
            ):
                call(np.float32([0, 4])).block_until_ready()


def test_backward_handler_gets_the_saved_results(go):
    assert_allclose(jax.jit(jax.grad(lambda x: jax.vmap(go.exp)(x).sum()))(X), np.exp(X), rtol=1e-6)


def test_linear_handler_transposes_and_its_weights_have_no_derivative(go):
    z = np.complex64([1 + 2j, 3j])

    def derivatives(turn):
        def loss(w, z):
            return jnp.real(turn(w, z) ** 2).sum()

        transposed = jax.linear_transpose(lambda z: jax.vmap(turn, (0, None))(ROWS[:, :1], z), z)
        return jax.grad(loss, (0, 1))(X[:, None], z), transposed(np.ones((4, 2), np.complex64))

    assert_close(derivatives(go.turn), derivatives(lambda w, z: 1j * jax.lax.stop_gradient(w) * z))
    assert_array_equal(jax.linear_transpose(go.running_sum, X)(X)[0], [6, 5, 3])
    with pytest.raises(xlacall.CallError, match="`cube` cannot be transposed"):
        jax.linear_transpose(go.cube, X)(X)


@pytest.mark.parametrize("name", ["cube", "running_sum"])
def test_both_modes_inside_shard_map(go, name):
    f = jax.shard_map(go[name], mesh=Mesh(jax.devices(), ("x",)), in_specs=P("x"), out_specs=P("x"))
    x = ROWS.ravel()
    want = jax.jacrev(lambda x: jax.vmap(go[name])(x.reshape(4, 3)).ravel())(x)
    assert_close(jax.jit(lambda x: [jax.jacfwd(f)(x), jax.jacrev(f)(x)])(x), [want, want])


def test_missing_mode_names_the_option(go):
    assert jax.jvp(go.cube_forward_only, (2.0,), (1.0,)) == (8, 12)
    with pytest.raises(xlacall.CallError, match=r"`cube_forward_only` .* in reverse mode; .*Backward"):
        jax.grad(go.cube_forward_only)(2.0)
    for transform in (lambda f: f), jax.jit:
        with pytest.raises(xlacall.CallError, match=r"`exp` .* in forward mode; .*Forward"):
            transform(jax.jacfwd(go.exp))(2.0)


def test_rule_sees_the_forward_default_and_inherits_the_batching(go, journal):
    gradient = jax.vmap(jax.grad(lambda x: go.scale(x).sum()))(ROWS)
    assert_array_equal(gradient, np.full((4, 3), 3))
    assert journal() == [3]


def test_rule_with_a_fixed_rank_is_still_called_for_each_member(go):
    assert_array_equal(jax.grad(lambda x: jax.vmap(go.scale_rows)(x).sum())(ROWS), np.full((4, 3), 3))


def test_broadcast_all_with_a_fixed_rank_shows_while_tracing(go):
    with pytest.raises(xlacall.CallError, match=r"fixed_rank: .*broadcast_all .*fixes its rank"):
        jax.eval_shape(go.fixed_rank, X)
