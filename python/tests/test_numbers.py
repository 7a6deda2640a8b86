"""No number loses more than its last digits on the way to a handler."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import xlacall

BIG = 5000000123
RUN_ERRORS = jax.errors.JaxRuntimeError, ValueError


def test_python_scalars_pick_the_widest_overload_that_jax_has(go, request):
    assert go.power(10.0, 2).dtype == np.float32
    request.getfixturevalue("x64")
    for power in go.power, go.power, jax.jit(go.power):
        for base in 10.0, 10, jnp.asarray(10.0):
            assert float(power(base, 40)) == pytest.approx(1e40, rel=1e-12)
        assert power(np.float32(10), 2).dtype == np.float32


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("n", [BIG, -BIG, 2**31, 2**70])
def test_integer_that_does_not_fit_is_refused(go, request, wide, n):
    assert go.successor(1) == 2
    if wide:
        request.getfixturevalue("x64")
    assert go.successor(2**31 - 2) == 2**31 - 1
    for call in lambda: go.successor(n), jax.jit(lambda: go.successor(n)):
        with pytest.raises(xlacall.CallError, match=f"operand 0: {n} does not fit s32"):
            call()


@pytest.mark.parametrize("n", [np.int64([1, BIG]), np.int64(BIG), [1, BIG], [np.int64([BIG])], np.uint64([BIG])])
def test_numpy_operand_that_jax_would_wrap_is_refused(go, n):
    assert go.successor(np.int64([1])) == go.successor(np.int64(1)) == 2
    for call in lambda: go.successor(n), jax.jit(lambda: go.successor(n)):
        with pytest.raises(xlacall.CallError, match=f"operand 0: {BIG} does not fit [su]32; .*jax_enable_x64"):
            call()


def test_numpy_operand_of_vmap_is_checked_too(go):
    mapped = jax.vmap(jax.vmap(go.successor))
    assert mapped(np.int64([[1]])) == 2
    with pytest.raises(xlacall.CallError, match=f"{BIG} does not fit s32"):
        mapped(np.int64([[BIG]]))


@pytest.mark.parametrize("x", [1e300, -1e39, 10**39, 1e-50, np.float64(1e300), np.array([0, 1e300])])
def test_float_that_does_not_fit_is_refused(go, x):
    assert go.power(1.0, 1) == go.power(np.ones(1), 1) == 1
    with pytest.raises(xlacall.CallError, match=r"operand 0: .* does not fit f32"):
        go.power(x, 1)


def test_floats_are_rounded_and_keep_their_special_values(go):
    x = np.array([0.1, 1e-300, np.inf, np.nan])
    assert_array_equal(go.power(x, 1), np.float32([0.1, 0, np.inf, np.nan]))
    assert (go.power(float("inf"), 1), go.power(BIG, 1)) == (np.inf, np.float32(BIG))


def test_weak_value_is_checked_while_the_program_runs(go, x64):
    successor, scale = jax.jit(go.successor), jax.jit(go.scale)
    assert (successor(1), scale(2.0), jax.grad(scale)(2.0)) == (2, 6, 3)
    for call in lambda: successor(BIG), lambda: jax.vmap(go.successor)(jnp.full(2, BIG)):
        with pytest.raises(RUN_ERRORS, match="operand 0: its int64 value does not fit s32"):
            call().block_until_ready()
    with pytest.raises(RUN_ERRORS, match="operand 0: its float64 value does not fit f32"):
        scale(1e300).block_until_ready()


def test_exported_program_keeps_the_check(go, x64, run, built, tmp_path):
    def count(n):
        return go.successor(jax.lax.fori_loop(0, n, lambda _, x: 2 * x, 1))

    xlacall.export(count, tmp_path, np.int32(3))
    run(built("primitive"), tmp_path)
    np.save(tmp_path / "in0.npy", np.int32(40))
    done = subprocess.run([built("primitive"), tmp_path], capture_output=True, text=True)
    assert done.returncode == 1 and "its int64 value does not fit s32" in done.stderr


@pytest.mark.parametrize(
    ("attrs", "cause"), [({"float": 1e-50}, "too small for float32"), ({"scales": [-1, 2**63]}, "no one integer type")]
)
def test_attribute_that_would_change_is_refused(lib, attrs, cause):
    with pytest.raises(xlacall.CallError, match=cause):
        lib.show_typed_attrs(**attrs)
