import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

import xlacall

# XLA runs a program in sequence if it has few operations or only small arrays.
BLOCKS = [np.full(4096, i, np.float32) for i in range(4)]
STEPS = np.float32([1, 2, 3, 4, 5])

either_log = pytest.mark.parametrize("name", ["log", "log_in_order"])


def three_steps(go, first, second, third):
    """The results are unused, and nothing but their order ties the calls."""
    go.step(first)
    go.step(second)
    go.step(third)


@pytest.mark.parametrize(
    ("program", "times"),
    [
        (lambda f: f(), 1),
        (lambda f: jax.lax.scan(lambda *_: (None, f()), None, length=2), 2),
        (lambda f: jax.lax.while_loop(lambda i: i < 2, lambda i: (f(), i + 1)[1], 0), 2),
        (lambda f: [jax.lax.cond(taken, f, lambda: None) for taken in (True, False)], 1),
    ],
    ids=["jit", "scan", "while_loop", "cond"],
)
def test_ordered_handler_runs_in_program_order(go, journal, program, times):
    compiled = jax.jit(lambda *blocks: program(lambda: three_steps(go, *blocks)))
    for _ in range(3):
        compiled(*BLOCKS[1:])
    assert journal() == [1, 2, 3] * times * 3


def test_order_holds_across_handlers_and_eager_calls(go, journal):
    three_steps(go, *BLOCKS[1:])
    jax.jit(lambda x: (go.step(x), go.log_in_order(7.0)))(BLOCKS[0])
    jax.vmap(go.log_in_order)(STEPS)
    assert journal() == [1, 2, 3, 0, 7, 1, 2, 3, 4, 5]


def test_ordered_call_works_after_one_that_failed(go, journal):
    for step in go.step, jax.jit(go.step):
        step(BLOCKS[1])
        with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="the step is negative"):
            step(-BLOCKS[1]).block_until_ready()
        step(BLOCKS[2])
        assert journal() == [1, 2]


def test_failure_in_the_background_is_raised_once_by_the_next_ordered_call(go, journal):
    step = jax.jit(lambda matrix: go.step(matrix @ matrix @ matrix))
    matrix = np.eye(64, dtype=np.float32)
    step(matrix)
    with pytest.raises(jax.errors.JaxRuntimeError, match="the step is negative"):
        step(-matrix)
        step(matrix)
    step(matrix)
    assert journal() == [1, 1]


@either_log
def test_effect_in_a_sharded_program_runs_once(go, journal, name):
    x = jax.device_put(np.arange(8, dtype=np.float32), NamedSharding(Mesh(jax.devices(), ("x",)), P("x")))
    assert_array_equal(jax.jit(lambda x: (go[name](x), x + 1)[1])(x), np.arange(1, 9))
    assert journal() == [28]


def test_sharded_program_gets_the_results_of_an_effect(lib, go, journal):
    x = jax.device_put(np.arange(8, dtype=np.float32), NamedSharding(Mesh(jax.devices(), ("x",)), P("x")))
    y, _ = jax.jit(lambda x: (lib.square_with_effects(go.step(x)) + x, lib.counters()))(x)
    assert_array_equal(y, np.arange(8) * np.arange(1, 9))
    assert journal() == [0]


def test_effect_runs_once_on_a_mesh_with_explicit_axes(go, journal):
    mesh = jax.make_mesh((4,), ("x",), axis_types=(jax.sharding.AxisType.Explicit,))
    with (getattr(jax, "set_mesh", None) or jax.sharding.use_mesh)(mesh):
        x = jax.device_put(np.arange(8, dtype=np.float32), NamedSharding(mesh, P("x")))
        assert_array_equal(jax.jit(lambda x: go.step(x) + x)(x), np.arange(0, 16, 2))
        assert journal() == [0]


@pytest.mark.skipif(not jax.config.jax_use_shardy_partitioner, reason="the older partitioner lacks this")
def test_effect_in_shard_map_over_some_axes_runs_once_for_each_shard(go, journal):
    mesh = Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b"))
    f = jax.shard_map(lambda x: (go.log(x), x)[1], mesh=mesh, in_specs=P("a"), out_specs=P("a"), axis_names={"a"})
    jax.jit(f)(np.arange(8, dtype=np.float32)).block_until_ready()
    assert sorted(journal()) == [6, 22]


@either_log
def test_effect_in_shard_map_runs_on_each_device(go, journal, name):
    f = jax.shard_map(
        lambda x: (go[name](x), x)[1], mesh=Mesh(jax.devices(), ("x",)), in_specs=P("x"), out_specs=P("x")
    )
    jax.jit(f)(np.arange(8, dtype=np.float32)).block_until_ready()
    assert sorted(journal()) == [1, 5, 9, 13]


@either_log
@pytest.mark.parametrize("wrap", [lambda f: f, jax.checkpoint], ids=["plain", "checkpoint"])
def test_logging_under_grad(go, journal, name, wrap):
    def step(total, x):
        go[name](total)
        return total * x, None

    assert jax.grad(lambda w: wrap(step)(w, 2.0)[0])(1.0) == 2
    assert journal() == [1]
    gradient = jax.grad(lambda w: jax.lax.scan(wrap(step), w, STEPS)[0])
    for f in gradient, jax.jit(gradient):
        assert f(1.0) == 120
        assert journal() == [1, 1, 2, 6, 24]


def test_logging_in_a_nested_jit_under_grad(go, journal):
    def step(total, x):
        jax.jit(go.log)(total)
        return total * x, None

    jax.grad(lambda w: jax.lax.scan(step, w, STEPS)[0])(1.0)
    assert journal() == [1, 1, 2, 6, 24]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda f: f,
        jax.jit,
        jax.checkpoint,
        lambda f: lambda *xs: jax.lax.cond(np.True_, f, f, *xs),
        lambda f: lambda total, x: (jax.lax.scan(f, total, x[None])[0], None),
    ],
    ids=["plain", "jit", "checkpoint", "cond", "scan"],
)
def test_effect_that_is_the_same_in_each_step_happens_in_each(lib, go, journal, tally, wrap):
    def loss(w):
        def step(total, x):
            go.log_in_order(7.0)
            go.log_in_order(x)
            lib.count()
            return total * x * go.step(np.float32(1)), go.log_in_order(w)

        return jax.lax.scan(wrap(step), w, STEPS[:3])[0]

    gradient = jax.grad(loss)
    derivatives = gradient, jax.jit(gradient), jax.grad(jax.checkpoint(loss)), jax.grad(lambda w: gradient(w) * w)
    for count, f in enumerate((*derivatives, lambda w: jax.linearize(loss, w)[1](1.0)), 1):
        assert f(9.0) == 6
        assert journal() == [7, 1, 1, 9, 7, 2, 1, 9, 7, 3, 1, 9]
        assert tally() == 3 * count


def test_unrolled_loop_with_two_effects_compiles(lib, go, journal):
    def step(total, _):
        go.log_in_order(7.0)
        return total * lib.square_with_effects(2.0), None

    assert jax.jit(lambda w: jax.lax.scan(step, w, length=2, unroll=2)[0])(1.0) == 16
    assert journal() == [7, 7]


@either_log
def test_effect_in_a_while_loop_is_not_repeated_for_a_derivative(go, journal, name):
    def loop(w):
        return jax.lax.while_loop(lambda x: x < 5, lambda x: (jax.jit(go[name])(x), x * w)[1], w)

    for f, want in (
        (lambda w: jax.jvp(loop, (w,), (1.0,))[1], 12),
        (lambda w: jax.linearize(loop, w)[1](1.0), 12),
        (jax.grad(lambda w: w * jax.lax.stop_gradient(loop(w))), 8),
        (jax.grad(jax.checkpoint(lambda w: w * loop(jax.lax.stop_gradient(w)))), 8),
    ):
        for call in f, jax.jit(f):
            assert call(2.0) == want
            assert journal() == [2, 4]


def test_while_loop_that_would_repeat_an_effect_for_its_result_is_refused(lib):
    def loop(w):
        return jax.lax.while_loop(lambda x: x < 5, lib.square_with_effects, w)

    with pytest.raises(xlacall.CallError, match="would run a while_loop twice"):
        jax.linearize(loop, 2.0)


def test_effect_does_not_make_grad_save_a_constant_for_each_step(go):
    def program(log):
        def loss(w):
            def step(x, _):
                log(7.0)
                return jnp.tanh(x @ jnp.exp(w)), None

            return jax.lax.scan(step, w[0], length=11)[0].sum()

        return str(jax.make_jaxpr(jax.grad(loss))(np.eye(5, dtype=np.float32)))

    # From 0.12.2 on, JAX saves it even without the effect.
    logged, quiet = program(go.log), program(lambda _: None)
    assert "f32[11,5]" in logged and ("f32[11,5,5]" in logged) == ("f32[11,5,5]" in quiet)


def test_exported_program_keeps_its_order_in_go(go, run, built, journal, tmp_path):
    def program(*blocks):
        three_steps(go, *blocks)
        return jax.lax.fori_loop(0, 2, lambda _, x: go.step(x), blocks[0])

    xlacall.export(program, tmp_path, *BLOCKS[1:])
    assert journal() == [1, 2, 3, 1, 1]
    assert run(built("primitive"), tmp_path).stdout == "[1 2 3 1 1]\n"
