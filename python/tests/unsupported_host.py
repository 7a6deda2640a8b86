"""Runs on a jaxlib that is too old: make test-jax-unsupported."""

import jax
import jaxlib
import pytest

import xlacall


def test_load_names_both_versions_and_leaves_jax_usable(built):
    with pytest.raises(xlacall.LoadError) as caught:
        xlacall.load(built("kernels.so"))
    assert f"jaxlib {jaxlib.__version__} (XLA FFI 0.1) is too old" in str(caught.value)
    assert "needs jaxlib 0.6.2 or later (XLA FFI 0.1 to 0.6)" in str(caught.value)
    assert jax.jit(lambda x: x + 1)(1) == 2
