import jax
import jax.numpy as jnp

import xlacall

lib = xlacall.load("./unit.so")
x = jnp.array([[3.0, 0.0], [4.0, -2.0]])
print(jax.jit(jax.vmap(lib.unit, in_axes=1))(x))
gradient = jax.grad(lambda x: lib.unit(x)[0])(jnp.array([3.0, 4.0]))
print(f"{gradient[0]:.3f} {gradient[1]:.3f}")
