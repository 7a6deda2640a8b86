"""Calls a compiled Go kernel from JAX, and differentiates it: call.py LIBRARY."""

import sys

import jax
import numpy as np

import xlacall

lib = xlacall.load(sys.argv[1])
x = jax.random.normal(jax.random.key(0), (8, 1000))
np.testing.assert_allclose(jax.jit(lib.log_sum_exp)(x), jax.nn.logsumexp(x, axis=-1), rtol=1e-6)
np.testing.assert_allclose(jax.grad(lib.log_sum_exp)(x[0]), jax.nn.softmax(x[0]), atol=1e-6)
print("Go and JAX agree")
