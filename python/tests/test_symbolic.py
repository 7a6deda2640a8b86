"""The symbolic shapes of jax.export."""

import jax
import jax.export
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import xlacall

ROWS = np.arange(12, dtype=np.float32).reshape(4, 3)


def exported(library, f, shape):
    checks = [jax.export.DisabledSafetyCheck.custom_call(name) for name in library]
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), np.float32)
    return jax.export.export(jax.jit(f), disabled_checks=checks)(rows).call


@pytest.mark.parametrize(
    ("f", "shape"),
    [
        (lambda go: jax.vmap(go.cube), "b, 3"),
        (lambda go: go.cube, "b, n"),
        (lambda go: lambda x: go.dot(x[:, None], x), "b, n"),
        (lambda go: jax.vmap(go.running_sum), "b, n"),
        (lambda go: jax.vmap(go.scale), "b, 3"),
        (lambda go: jax.vmap(lambda x: go.accumulate(ROWS[1], x)), "b, 3"),
        (lambda go: jax.grad(lambda x: jax.vmap(go.dot, (0, None))(x, x[0]).sum()), "b, 3"),
        (lambda go: jax.vmap(lambda x: jax.lax.cond(x[0] > 1, go.cube, jax.lax.neg, x)), "b, 3"),
    ],
    ids=["vmap", "direct", "broadcast", "sequential", "broadcast_all", "alias", "grad", "cond"],
)
def test_one_program_serves_every_size(go, f, shape):
    call = exported(go, f(go), shape)
    for x in ROWS, ROWS[1:2]:
        assert_array_equal(call(x), f(go)(x))


def test_shape_rule_needs_numbers_or_the_results(lib):
    assert_array_equal(exported(lib, jax.vmap(lambda x: lib.head(x, n=2)), "b, 3")(ROWS), ROWS[:, :2])
    with pytest.raises(xlacall.CallError, match=r"head: operand 0 has the symbolic shape .*with_results"):
        exported(lib, lambda x: lib.head(x, n=2), "n")
    assert_array_equal(exported(lib, lambda x: lib.head.with_results(x[:2])(x, n=2), "n + 2")(ROWS[1]), [3, 4])


def test_mistake_names_the_symbol(go):
    with pytest.raises(xlacall.CallError, match=r"call dot: .*symbolic: \d+ stands for n"):
        exported(go, lambda x: go.dot(x, ROWS[0]), "n")
