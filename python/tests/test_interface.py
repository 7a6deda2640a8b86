"""A handler as a Python object."""

import ast
import copy
import inspect
import pickle
import pydoc
import re
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import xlacall
from xlacall import _compat

X = np.float32([1, 2])


def test_handlers_can_be_copied_and_pickled(lib, fresh_process):
    for value in lib, lib.increment, lib.repeat.with_results(X):
        assert copy.copy(value) is copy.deepcopy(value) is pickle.loads(pickle.dumps(value)) is value
    pickled = pickle.dumps([lib["acme.times"], lib.repeat.with_results(X)])
    script = f"""
        import pickle

        times, repeat = pickle.loads({pickled!r})
        print(times(repeat(3.0), factor=2).tolist())
    """
    assert fresh_process(script).stdout == "[6.0, 6.0]\n"


def test_signature_and_docstring_come_from_go(lib, go):
    def parameters(handler):
        return re.sub(r": [^,=)]+(?=[,)]| =)", "", str(inspect.signature(handler)))

    assert parameters(go.axpy) == "(a, x, /, *objects, shift = 0.1) -> Array"
    assert parameters(lib.weigh) == "(x, n, w, /, *objects, scale) -> tuple[Array, Array]"
    assert parameters(lib.copy) == "(*from_) -> Any"
    assert parameters(lib.show_attrs) == "(*objects, **attrs) -> Array"
    assert parameters(go.polynomial).endswith("-> xlacall.Object")
    for text in "Scales and shifts x.", "(),()->()", "A (f32 or f64 or s8): The factor.", 'It is added "last".':
        assert text in go.axpy.__doc__ and text in pydoc.render_doc(go.axpy)


def test_stubs_declare_each_handler(lib, go):
    for library in lib, go:
        module = ast.parse(xlacall.stubs(library))
        names = [node.target.id for node in module.body if isinstance(node, ast.AnnAssign)]
        assert names == [name for name in library if "." not in name]
    (axpy,) = (node for node in module.body if getattr(node, "name", "") == "_Handler_axpy")
    assert ast.get_docstring(axpy.body[0]) == go.axpy.__doc__


def test_repeated_eager_call_is_not_traced_or_declared_again(lib, monkeypatch):
    times = lib["acme.times"]
    x = times(times(X, factor=2), factor=2)
    monkeypatch.setattr(xlacall.Handler, "_call", None)
    monkeypatch.setattr(xlacall.Handler, "_bind", None)
    assert_array_equal(times(x, factor=2), [8, 16])


def test_eager_call_sees_a_changed_attribute_and_a_wrong_operand(lib):
    factor = np.array(2.0)
    assert_array_equal(lib["acme.times"](X, factor=factor), [2, 4])
    factor[...] = 3
    assert_array_equal(lib["acme.times"](X, factor=factor), [3, 6])
    lib.increment(X)
    with pytest.raises(xlacall.CallError, match="operand 0: expected an array"):
        lib.increment(np.array(["a"]))
    with jax.disable_jit():
        assert_array_equal(lib.increment(X), [2, 3])


def test_private_names_of_jax_are_in_one_module():
    modules = Path(xlacall.__file__).parent.glob("*.py")
    # Asking whether a function is JAX's own uses no name.
    users = [p.name for p in modules if re.search(r'jax\w*\._(?!src\.")[a-z]', p.read_text())]
    assert users == ["_compat.py"]


def test_jax_that_lacks_a_private_name_is_refused_clearly(fresh_process):
    assert _compat.missing_names == []
    fresh_process("""
        import importlib, jax._src.dispatch

        del jax._src.dispatch.runtime_tokens
        importlib.reload(xlacall._compat)
        with pytest.raises(xlacall.LoadError, match=r"lacks jax._src.dispatch.runtime_tokens.*install a JAX from"):
            xlacall.load(SECOND)
    """)


def test_rules_of_jax_change_only_when_a_handler_is_traced(fresh_process):
    script = """
        from jax.extend.core.primitives import cond_p, scan_p
        from jax.interpreters.batching import fancy_primitive_batchers as batchers

        before = batchers[cond_p]
        lib = xlacall.load(SECOND)
        assert lib.lookup(1) == 10
        assert batchers[cond_p] is before and "bind" not in vars(scan_p)
        assert jax.jit(%s)(1) == 10
        assert batchers[cond_p] is not before
    """
    for call in "lib.lookup", 'jax.ffi.ffi_call("lookup", np.int32(0))':
        fresh_process(script % call)
