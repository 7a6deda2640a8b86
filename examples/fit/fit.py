"""Finds the parameters of a differential equation from data, through a solver in Go: fit.py LIBRARY."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.optimize import minimize

import xlacall

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
lib = xlacall.load(sys.argv[1])

rate, capacity, first = 0.9, 2.5, 0.1
counts = capacity / (1 + (capacity / first - 1) * jnp.exp(-rate * jnp.arange(12)))

# minimize calls jax.value_and_grad.
best = minimize(lambda p: lib.misfit(counts, p[0], p[1]), jnp.array([0.5, 2.0]), method="BFGS").x
print(f"JAX finds the rate {best[0]:.4f} and the capacity {best[1]:.4f}")
np.testing.assert_allclose(best, [rate, capacity], rtol=1e-5)
