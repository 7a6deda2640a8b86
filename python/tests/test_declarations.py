import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import xlacall

MATRIX = np.float32([[1, 2, 3], [4, 5, 6]])


def test_results_like_operands_of_any_type_and_shape(lib, x64):
    names = "bool int4 uint4 int8 uint16 int32 uint64 bfloat16 float16 float64 complex64 complex128"
    names += " float8_e5m2 float8_e4m3fn float8_e4m3b11fnuz float8_e4m3fnuz float8_e5m2fnuz float4_e2m1fn"
    arrays = [MATRIX.astype(jnp.dtype(name)) for name in names.split()] + [np.float32(5), np.zeros((2, 0))]
    for got, want in zip(lib.copy(*arrays), arrays, strict=True):
        assert (got.dtype, got.shape, np.asarray(got).tobytes()) == (want.dtype, want.shape, want.tobytes())


def test_operands_are_converted_as_jax_does(lib):
    assert_array_equal(lib.increment([1.0, 2.0]), [2, 3])
    assert lib.increment(np.float64(1)).dtype == np.float32


def test_result_shape_from_a_rule(lib):
    assert_array_equal(lib.head(MATRIX[1], n=2), [4, 5])
    assert jax.eval_shape(lambda x: lib.head(x, n=1), MATRIX[1]).shape == (1,)


def test_results_given_by_the_caller(lib):
    assert_array_equal(lib.repeat.with_results(MATRIX)(np.float32([7, 8])), [[7, 8, 7], [8, 7, 8]])
    with pytest.raises(xlacall.CallError, match=r"repeat: .*result 0 \(Y\).*with_results"):
        lib.repeat(MATRIX)
    with pytest.raises(xlacall.CallError, match=r"expected f32\[2,3\], like operand 0"):
        lib.increment.with_results(MATRIX.T)(MATRIX)
    with pytest.raises(xlacall.CallError, match="result 0: expected an object with a shape"):
        lib.repeat.with_results((2, 3))(MATRIX)


def test_layouts(lib):
    assert_array_equal(lib.read_columns(MATRIX).ravel(), [1, 4, 2, 5, 3, 6])
    assert_array_equal(jax.jit(lambda x: lib.copy(x.T))(MATRIX).ravel(), [1, 4, 2, 5, 3, 6])
    batch = np.stack([MATRIX, 10 * MATRIX])
    assert_array_equal(jax.vmap(lib.read_columns)(batch).ravel(), batch.swapaxes(1, 2).ravel())
    cube = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    assert_array_equal(lib.write_permuted(cube).transpose(1, 2, 0).ravel(), cube.ravel())


def test_alias_reuses_a_donated_operand_and_spares_any_other(lib):
    x = jnp.array(MATRIX)
    assert_array_equal(lib.add_in_place(1.0, x), MATRIX + 1)
    assert_array_equal(x, MATRIX)
    f = jax.jit(lambda x: lib.add_in_place(1.0, x), donate_argnums=0)
    assert "operand_index = 1" in f.lower(x).as_text()
    assert_array_equal(f(x), MATRIX + 1)


def test_wide_result_needs_x64(lib, request):
    with pytest.raises(xlacall.CallError, match=r"widen: result 0 is float64.*jax_enable_x64"):
        lib.widen(MATRIX)
    request.getfixturevalue("x64")
    assert_array_equal(lib.widen(MATRIX), MATRIX.astype(np.float64), strict=True)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda lib, x: lib.increment(x, x), r"increment: expected 1 operand \(X\), got 2"),
        (lambda lib, x: lib.increment(x.astype(int)), r"increment: operand 0 \(X\): expected f32, got s32\[2,3\]"),
        (lambda lib, x: lib.vector_sum(x), r"vector_sum: operand 0 \(X\): expected rank 1"),
        (lambda lib, x: lib.increment("x"), "increment: operand 0: expected an array"),
        (lambda lib, x: lib.increment(None), "increment: operand 0: expected an array"),
        (lambda lib, x: lib.copy(jax.random.key(0)), "copy: operand 0 is a random key"),
        (lambda lib, x: lib.rms_norm(x, epsilon=0.1), "rms_norm: .*epsilon"),
        (lambda lib, x: lib.rms_norm(x.astype(jnp.int32)), "rms_norm: no overload matches"),
        (lambda lib, x: lib.head(x[0]), 'head: .*"n"'),
        (lambda lib, x: lib.head(x[0], n=9), "head: n exceeds the length"),
        (lambda lib, x: lib.head(x[0], n=-1), "head: panic: n is negative"),
    ],
)
def test_mistake_is_raised_while_tracing(lib, call, message):
    with pytest.raises(xlacall.CallError, match=f"xlacall: call {message}"):
        jax.eval_shape(lambda x: call(lib, x), MATRIX)
