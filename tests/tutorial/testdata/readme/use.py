import jax
import jax.numpy as jnp

import xlacall

jax.config.update("jax_enable_x64", True)
lifetimes = jnp.array([0.5, 1.2, 3.0])

lib = xlacall.load("./lib.so")
slope = jax.grad(lambda shape: lib.likelihood(lifetimes, shape, 2.0))(1.5)

scaled = lifetimes / 2
assert jnp.allclose(slope, jnp.sum(1 / 1.5 + jnp.log(scaled) * (1 - scaled**1.5)), rtol=1e-12)
print("ok")
