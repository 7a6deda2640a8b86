"""The derivatives that xlacall gen writes. test_sums.py has their second order, and their sums on several devices."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose

import xlacall

RATE = np.array([0.5, 0.8])
X = np.array([0.5, 1.5, 3.0, 7.0])


def plain_decay(rate, x):
    last = x
    for step in range(6):
        last = jnp.where(last > 1, last * rate[step % 2], last)
    return last, jnp.sqrt(x)


def assert_close(got, want, tolerance=1e-12):
    assert jax.tree.map(jnp.result_type, got) == jax.tree.map(jnp.result_type, want)
    jax.tree.map(lambda a, b: assert_allclose(np.complex128(a), np.complex128(b), tolerance, tolerance), got, want)


NESTINGS = {
    "jit": jax.jit,
    "vmap": lambda f: jax.vmap(f, (None, 0)),
    "scan": lambda f: lambda rate, x: jax.lax.map(lambda own: jax.checkpoint(f)(rate, own), x),
    "shard_map": lambda f: jax.shard_map(
        jax.vmap(f, (None, 0)), mesh=Mesh(jax.devices(), ("x",)), in_specs=(P(), P("x")), out_specs=P("x")
    ),
}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_each_transformation_inside_and_around_another(generated, x64, nesting):
    def modes(f):
        def all_of(rate, x):
            results, pull = jax.vjp(f, rate, x)
            return [
                pull(results)[1],
                jax.grad(lambda x: f(rate, x)[0].sum())(x),
                jax.jvp(f, (rate, x), (rate, x))[1],
                jax.linearize(lambda x: f(rate, x), x)[1](x),
            ]

        return all_of

    def derivatives(f):
        nest, rate, x = NESTINGS[nesting], jnp.asarray(RATE), jnp.asarray(X)
        jacobians = [mode(nest(f), (0, 1))(rate, x) for mode in (jax.jacfwd, jax.jacrev)]
        return jacobians, modes(nest(f))(rate, x), nest(modes(f))(rate, x)

    got = jax.jit(lambda: derivatives(lambda *xs: generated.decay(*xs)[:2]))()
    assert_close(got, jax.jit(lambda: derivatives(plain_decay))())


def test_unused_result_with_an_infinite_derivative_gives_no_nan(generated, x64):
    assert jax.grad(lambda x: generated.decay(RATE, x)[0])(0.0) == 1
    assert jax.jvp(lambda rate: generated.decay(rate, 0.0)[1], (RATE,), (RATE,))[1] == 0


def test_complex_operands_follow_jax(generated):
    z, angle = np.complex64([1 + 2j, -3j]), np.float32(0.5)

    def derivatives(f):
        results, pull = jax.vjp(f, z, angle)
        return pull(results), jax.jvp(f, (z, angle), (z, angle))

    assert_close(derivatives(generated.twist), derivatives(lambda z, a: z * z * (1 + 1j * a)), 1e-5)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16])
def test_sum_of_many_halves_is_rounded_once(generated, dtype):
    gradient = jax.grad(lambda w: generated.energy(w, jnp.ones(4096, dtype)).sum())(jnp.ones(2, dtype))
    assert_close(gradient, jnp.full(2, 8192, dtype))


def test_missing_derivative_names_the_option(generated):
    with pytest.raises(xlacall.CallError, match="`double` cannot be differentiated; add the option grad "):
        jax.grad(generated.double)(1.0)
    with pytest.raises(xlacall.CallError, match="the option grad=2"):
        jax.hessian(lambda angle: generated.twist(1j, angle).imag)(1.0)
