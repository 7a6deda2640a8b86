import copy
import gc
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

import xlacall

X = np.float32([1, 2, 3, 4])
SQUARE, DOUBLE = np.float32([1, 0, 0]), np.float32([2, 0])


@pytest.fixture(autouse=True)
def released(go, eventually):
    """Waits until no value is left. Each test must end so."""

    def released():
        jax.clear_caches()
        eventually(lambda: (gc.collect(), go._shared.live_values() == 0)[1])

    yield released
    released()


def test_object_passes_through_every_transformation(go):
    square = go.polynomial(SQUARE)
    assert (square.type_name, square.closed) == ("primitive.Polynomial", False)
    assert_array_equal(go.evaluate(square, X), X**2)
    assert_array_equal(go.evaluate(X, square), X**2)
    assert_array_equal(jax.jit(lambda x: go.evaluate(square, x))(X), X**2)
    assert_array_equal(jax.vmap(go.evaluate, (None, 0))(square, X), X**2)

    def twice(x, poly):
        return jax.lax.scan(lambda c, _: ((c[0], go.evaluate(*c)), None), (poly, x), length=2)[0][1].sum()

    for gradient in jax.grad(twice), jax.jit(jax.grad(twice)), jax.jacfwd(twice):
        assert_array_equal(gradient(X, square), 4 * X**3)
    gradients = jax.grad(lambda p: twice(*p), allow_int=True)((X, square))
    assert_array_equal(gradients[0], 4 * X**3)


def test_another_object_needs_no_compilation(go):
    compiled = jax.jit(go.evaluate).lower(go.polynomial(SQUARE), X).compile()
    assert_array_equal(compiled(go.polynomial(DOUBLE), X), 2 * X)
    traces = []
    f = jax.jit(lambda poly: (traces.append(1), go.evaluate(poly, 3.0))[1])
    assert (f(go.polynomial(SQUARE)), f(go.polynomial(DOUBLE)), traces) == (9, 6, [1])


def test_vmap_over_a_stack_of_objects(go):
    both = jax.tree.map(lambda *leaves: jnp.stack(leaves), go.polynomial(SQUARE), go.polynomial(DOUBLE))
    gc.collect()
    assert_array_equal(jax.vmap(go.evaluate, (0, None))(both, X), [X**2, 2 * X])
    with pytest.raises(xlacall.CallError, match=r"expected one primitive\.Polynomial, got a batch"):
        go.evaluate(both, X)


def test_every_device_reads_the_object(go):
    square, mesh = go.polynomial(SQUARE), Mesh(jax.devices(), ("x",))
    x = jax.device_put(X, NamedSharding(mesh, P("x")))
    assert_array_equal(go.evaluate(square, x), X**2)
    assert_array_equal(jax.shard_map(go.evaluate, mesh=mesh, in_specs=(P(), P("x")), out_specs=P("x"))(square, x), X**2)


def test_dropped_value_is_released_once_while_its_functions_live(go, journal, eventually):
    f = jax.jit(go.evaluate)
    poly = go.polynomial(SQUARE, tag=5)
    jax.block_until_ready([f(poly, X), go.evaluate(poly, X), jax.grad(lambda x, p: f(p, x))(1.0, poly)])
    del poly
    eventually(lambda: (gc.collect(), go._shared.live_values() == 0)[1])
    assert journal() == [5]


@pytest.mark.parametrize("nested", [False, True])
def test_executable_keeps_the_object_that_it_closes_over(go, journal, released, nested):
    def build(poly):
        evaluate = jax.jit(go.evaluate) if nested else go.evaluate
        return jax.jit(lambda x: evaluate(poly, x))

    jitted, compiled = build(go.polynomial(SQUARE, tag=1)), build(go.polynomial(DOUBLE, tag=2)).lower(X).compile()
    assert_array_equal(jitted(X), X**2)
    jax.clear_caches()
    gc.collect()
    assert all(value.finalizer.alive for value in xlacall._objects._values.values())
    assert len(xlacall._objects._values) == 2
    assert_array_equal(compiled(X), 2 * X)
    del jitted, compiled
    released()
    assert sorted(journal()) == [1, 2]


def test_returned_object_owns_the_value(go):
    step = jax.jit(lambda state: {"poly": state["poly"], "x": go.evaluate(state["poly"], state["x"])})
    state = step({"poly": go.polynomial(DOUBLE), "x": X})
    state = step({"poly": go.polynomial(SQUARE), "x": state["x"]})
    gc.collect()
    assert not state["poly"].closed
    assert_array_equal(step(state)["x"], (2 * X) ** 4)


@pytest.mark.parametrize("closed_over", [False, True])
def test_running_program_keeps_the_value(go, built, journal, released, closed_over):
    def program(poly, matrix):
        # With so much work, JAX runs the program in the background.
        return go.evaluate(poly, go.pass_gate(matrix @ matrix))

    def start(poly, matrix):
        return jax.jit(lambda m: program(poly, m))(matrix) if closed_over else jax.jit(program)(poly, matrix)

    result = start(go.polynomial(DOUBLE, tag=3), np.eye(64, dtype=np.float32))
    jax.clear_caches()
    gc.collect()
    alive = go._shared.live_values()
    xlacall.cdll(go).open_gate()
    assert_array_equal(result, 2 * np.eye(64))
    released()
    assert (alive, journal()) == (1, [3])


def test_use_after_close_is_an_error(go, journal):
    f = jax.jit(go.evaluate)
    with go.polynomial(SQUARE, tag=4) as poly:
        closure = jax.jit(lambda x: go.evaluate(poly, x))
        results = f(poly, X), closure(X), go.evaluate(poly, X)
    poly.close()
    assert (journal(), poly.closed, repr(poly)) == ([4], True, "<xlacall.Object primitive.Polynomial (closed)>")
    assert_array_equal(results, [X**2] * 3)
    for call in f, go.evaluate:
        with pytest.raises(xlacall.CallError, match=r"primitive\.Polynomial is closed"):
            call(poly, X)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="closed"):
        closure(X).block_until_ready()


def test_mistakes(go):
    with pytest.raises(jax.errors.JaxRuntimeError, match="polynomial: there are no coefficients"):
        go.polynomial(np.float32([]))
    with pytest.raises(xlacall.CallError, match="needs concrete arrays"):
        jax.jit(go.polynomial)(SQUARE)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=r'no user data "primitive\.Polynomial"'):
        go.evaluate(X).block_until_ready()
    poly = go.polynomial(SQUARE, tag=-1)
    with pytest.raises(xlacall.CallError, match="one object of each type"):
        go.evaluate(poly, poly, X)
    with pytest.raises(TypeError, match="build it in each process"):
        pickle.dumps(poly)
    assert copy.deepcopy(poly) is poly
    with pytest.raises(xlacall.Error, match="the tag is negative"):
        poly.close()


def test_constructor_with_concrete_arrays_runs_while_tracing(go):
    assert jax.jit(lambda x: go.evaluate(go.polynomial(SQUARE), x))(3.0) == 9


def test_export_refuses_two_objects_of_one_type(go, tmp_path):
    square, double = go.polynomial(SQUARE), go.polynomial(DOUBLE)
    program = xlacall.export(lambda x: go.evaluate(square, go.evaluate(square, x)), tmp_path, X)
    assert "xlacall.handles" not in program.path.read_text()
    with pytest.raises(xlacall.ExportError, match=r"two objects of the type primitive\.Polynomial"):
        xlacall.export(lambda x: go.evaluate(square, go.evaluate(double, x)), tmp_path, X)
