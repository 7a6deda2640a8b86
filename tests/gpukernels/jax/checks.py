"""Checks compiled kernels and package cuda under JAX's CUDA backend, on a GPU or above the mock driver.

Usage: checks.py LIBRARY [unittest's arguments]

LIBRARY is the folder library, built with -buildmode=c-shared.
"""

import sys
import unittest

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_allclose, assert_array_equal

import xlacall

lib = xlacall.load(sys.argv.pop(1))
X = np.random.default_rng(0).normal(size=(2, 3, 19)).astype(np.float32)
K = np.arange(-20, 20, dtype=np.int32)
TABLE = np.float32([10, 20, 30])


class Checks(unittest.TestCase):
    def assert_as_on_cpu(self, function, *args, rtol=0.0):
        on_gpu, on_cpu = (jax.jit(function)(*jax.device_put(args, jax.devices(kind)[0])) for kind in ("gpu", "cpu"))
        for got, want in zip(jax.tree.leaves(on_gpu), jax.tree.leaves(on_cpu), strict=True):
            self.assertEqual((got.device.platform, got.dtype, got.shape), ("gpu", want.dtype, want.shape))
            assert_allclose(np.float64(got), np.float64(want), rtol=rtol, atol=rtol)

    def test_every_kernel_gives_the_cpus_result(self):
        self.assert_as_on_cpu(lib.gelu, X, rtol=1e-6)
        self.assert_as_on_cpu(lib.potential, X[0].T, X[1].T, rtol=1e-6)
        self.assert_as_on_cpu(lib.transcendental, X, X[0, 0])
        self.assert_as_on_cpu(lib.divide, K, np.int32(-7))
        self.assert_as_on_cpu(lib.lookup, K % 3, TABLE)
        self.assert_as_on_cpu(lambda x: lib.polynomial(x, coefficients=TABLE), X)
        self.assert_as_on_cpu(lib.commonest, np.uint8(K * K).reshape(2, 20))
        self.assert_as_on_cpu(lib.softmax, X.reshape(1, -1), rtol=1e-6)
        self.assert_as_on_cpu(lib.digest, np.tile(K, 2))
        self.assert_as_on_cpu(lib.dot, np.tile(K, 2), np.tile(K, 3))
        self.assert_as_on_cpu(lib.prefixSums, K)
        self.assert_as_on_cpu(lib.scatter, K % 3, np.float32(K), TABLE)
        self.assert_as_on_cpu(lib.summarize, K, np.zeros(6, np.int32))
        self.assert_as_on_cpu(lib.number, np.zeros(70, np.int32))
        with jax.enable_x64(True):
            self.assert_as_on_cpu(lib.rounding, 5 * X, X[0])
            self.assert_as_on_cpu(lib.mirror, np.tile(K % 3, 2), np.float64(TABLE))
            self.assert_as_on_cpu(lib.integers, np.uint64(K * K) * np.uint64(0x12345678_9ABCDEF1), np.int8(K))

    # With the line information that the mock needs, XLA cannot compile its own reductions. So these two have none.
    def test_ordinary_go_beside_xlas_operations(self):
        def mixed(x, k):
            smooth = lib.smooth(jnp.tanh(x))
            force = lib.spring(smooth[..., :3], x[0, 0, :3]) * 2
            median = lib.median(jnp.float32(smooth) * 2)
            return force, lib.root(x[0, 0]) + lib.density(x[1, 1]), median + 1, lib.hash(k * k) >> 7

        with jax.enable_x64(True):
            self.assert_as_on_cpu(mixed, np.float64(X), np.uint64(K * K), rtol=1e-6)
            self.assert_as_on_cpu(lambda x: lib.escape(jax.lax.complex(x[0], x[1]) / 2), np.float64(X))

    def test_derivatives_beside_xlas_operations(self):
        def layer(x, sharpness):
            return lib.softplus(x * x - 1, sharpness) * x

        def forward(function):
            return lambda *args: jax.jvp(function, args, args)[1]

        def backward(function):
            def pull(*args):
                y, vjp = jax.vjp(function, *args)
                return vjp(y)

            return pull

        for function in (forward(layer), backward(layer), forward(forward(layer)), forward(backward(layer))):
            self.assert_as_on_cpu(function, X[0], np.float32(1.5), rtol=1e-4)
        with jax.enable_x64(True):
            for function in (forward(lib.spring), backward(lib.spring)):
                self.assert_as_on_cpu(function, np.float64(X[0, :, :3]), np.float64(TABLE), rtol=1e-12)

    def test_each_float_type_with_broadcasting(self):
        for dtype in (jnp.float32, jnp.bfloat16, jnp.float16):
            x = X.astype(dtype)
            self.assert_as_on_cpu(lambda x, y: lib.arithmetic(x, y, shift=0.1), x, x[0, :, :1])
            self.assert_as_on_cpu(lib.normalize, x, np.abs(x[0, 0]))

    def test_vmap(self):
        self.assert_as_on_cpu(jax.vmap(lib.normalize, in_axes=(1, None), out_axes=1), X, np.abs(X[0, 0]))

    def test_a_chain_that_xla_may_replay(self):
        @jax.jit
        def chain(x):
            for _ in range(4):
                x = lib.gelu(x) + 1
            return x

        want = chain(jax.device_put(X, jax.devices("cpu")[0]))
        for _ in range(4):
            assert_allclose(chain(X), want, rtol=1e-5)

    def test_faults_are_errors_and_the_gpu_goes_on(self):
        with self.assertRaisesRegex(Exception, r"(?s)lookup.*kernels\.go.*out of range"):
            lib.lookup(np.int32([0, 1 << 30]), TABLE).block_until_ready()
        with self.assertRaisesRegex(Exception, r"(?s)scatter.*out of range"):
            lib.scatter(np.int32([-1]), TABLE[:1], TABLE).block_until_ready()
        assert_array_equal(lib.lookup(np.int32([2, 0]), TABLE), [30, 10])

    def test_each_device_runs_its_shard(self):
        if jax.device_count() < 2:
            self.skipTest("this needs two GPUs")
        split = NamedSharding(Mesh(jax.devices()[:2], ("i",)), PartitionSpec("i"))
        y = jax.jit(lib.gelu)(jax.device_put(X, split))
        self.assertTrue(y.sharding.is_equivalent_to(split, X.ndim))
        assert_array_equal(y, lib.gelu(X))

    def test_cuda_c(self):
        assert_array_equal(jax.jit(lambda x: lib.negate(x + x))(X), -2 * X)


if __name__ == "__main__":
    unittest.main()
