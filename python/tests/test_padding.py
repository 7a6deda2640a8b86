import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback

import xlacall
from xlacall import Entry, Spec

SIZES = {"n": [4, 8]}
TABLE = np.random.default_rng(0).normal(size=(20, 6)).astype(np.float32)


def vector(fill=0, dtype=jnp.float32):
    return Spec(["n"], dtype, fill=fill)


def in_go(x, **options):
    return jax.ffi.ffi_call("only_in_go", jax.ShapeDtypeStruct(x.shape, x.dtype), **options)(x)


def attend(x, bias):
    return jax.nn.softmax(x @ x.T + bias) @ x


def halve_until_small(x):
    return jax.lax.while_loop(lambda x: x > 0.01, lambda x: x / 2, x)


def running_total(x, reverse):
    return jax.lax.scan(lambda t, v: (jax.pure_callback(np.add, t, t, v),) * 2, jnp.float32(1), x, reverse=reverse)[1]


@pytest.mark.parametrize(
    ("fn", "x"),
    [
        (lambda x: x.mean(), vector()),
        (lambda x: x.mean() + 100, vector()),
        (lambda x: x.mean() * 1e-9, vector()),
        (lambda x: x.mean(), vector(0, jnp.bfloat16)),
        (lambda x: x.max(), vector()),
        (lambda x: x.max(), vector(0, jnp.int32)),
        (lambda x: x.min(), vector(1)),
        (lambda x: x.argmin(), vector()),
        (lambda x: x.prod(), vector()),
        (lambda x: jnp.nanmax(x), vector()),
        (lambda x: x.sum(), vector(1, jnp.uint8)),
        (lambda x: x.all(), vector(False, bool)),
        (lambda x: x[-1], vector()),
        (lambda x: x[::-1], vector()),
        (lambda x: x[:4], vector()),
        (lambda x: jnp.sort(x), vector()),
        (lambda x: jax.nn.softmax(x), vector()),
        (lambda x: x / len(x), vector()),
        (lambda x: x * len(x) if len(x) > 4 else x, vector()),
        (lambda x: jnp.asarray(TABLE)[x].sum(0), vector(0, jnp.int32)),
        (lambda x: jax.pure_callback(lambda x: x - x.mean(), x, x), vector()),
        (lambda x: running_total(x, reverse=True), vector(1)),
        (lambda x: in_go(x.mean()), vector()),
        (lambda x: jax.debug.print("{}", x.mean()), vector()),
    ],
)
def test_padding_that_changes_a_result_is_refused(tmp_path, fn, x):
    with pytest.raises(xlacall.ExportError, match=r"'main': .* padding the axis 'n' from 3 to [48] changes"):
        xlacall.export_model(tmp_path, {"main": Entry(fn, {"x": x})}, sizes=SIZES)
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize(
    ("fn", "inputs"),
    [
        (lambda x: (x.sum(), jnp.log(x), jnp.cumsum(x)), {"x": vector()}),
        (lambda x: (x.max(), jax.nn.softmax(x)), {"x": vector(-np.inf)}),
        (lambda x: jnp.nanmean(x), {"x": vector(np.nan)}),
        (lambda x: jnp.convolve(x, jnp.ones(3), "same"), {"x": vector(0, jnp.bfloat16)}),
        (lambda x, valid: jnp.where(valid, x, -jnp.inf).max(), {"x": vector(), "valid": vector(False, bool)}),
        (lambda x, w: (x * w).sum() / w.sum(), {"x": vector(), "w": vector()}),
        (lambda x, m: attend(x[:, None], (1 - m) * -1e9), {"x": vector(), "m": vector()}),
        (lambda ids: attend(jnp.asarray(TABLE)[ids], jnp.where(ids > 0, 0, -1e9)), {"ids": vector(0, jnp.int32)}),
        (lambda x, n: (x[n - 1], x.mean(where=jnp.arange(len(x)) < n)), {"x": vector(), "n": 0}),
        (lambda x: jax.vmap(halve_until_small)(x), {"x": vector()}),
        (lambda x: running_total(x, reverse=False), {"x": vector(1)}),
        (lambda x: jax.lax.cond(x[0] > 0, in_go, jnp.sin, x.sum()), {"x": vector()}),
        (lambda x: jax.lax.while_loop(lambda t: in_go(t) > 0, jnp.sin, x.sum()), {"x": vector()}),
        (lambda x, key: x * jax.random.uniform(key), {"x": vector(), "key": jax.random.key(0)}),
        (lambda x: jax.grad(lambda x: jax.checkpoint(jax.nn.relu)(x).sum())(x) * in_go(x[0]), {"x": vector()}),
        (lambda x, w: ((x - (x * w).sum() / w.sum()) * w * 1000).sum(), {"x": vector(), "w": vector()}),
        (lambda x: x.mean(), {"x": vector(None)}),
    ],
)
def test_padding_that_changes_nothing_is_accepted(tmp_path, fn, inputs):
    xlacall.export_model(tmp_path, {"main": Entry(fn, inputs)}, sizes=SIZES)
    assert len(list(tmp_path.glob("*.mlir"))) == 2


@pytest.mark.parametrize("size", [2, 8])
def test_a_single_size_and_weights_without_values_are_checked(tmp_path, size):
    entry = Entry(lambda w, x: (x @ w).mean(0), {"x": Spec(["n", 3], jnp.float32, fill=0)})
    with pytest.raises(xlacall.ExportError, match=f"to {size} changes result 'out0'"):
        xlacall.export_model(tmp_path, {"main": entry}, weights=Spec([3, 2], jnp.float32), sizes={"n": [size]})


def test_a_loaded_handler_is_run(lib, tmp_path):
    def export(shape):
        entry = Entry(lambda x: lib.rms_norm(x), {"x": Spec(shape, jnp.float32, fill=0)})
        xlacall.export_model(tmp_path, {"main": entry}, sizes=SIZES)

    export(["n", 5])
    with pytest.raises(xlacall.ExportError, match="changes result 'out0'"):
        export([5, "n"])


def test_a_handler_with_an_object_is_run(go, tmp_path):
    square = go.polynomial(np.float32([1, 0, 0]))

    def export(reduce):
        entry = Entry(lambda x: reduce(go.evaluate(square, x)), {"x": vector()})
        xlacall.export_model(tmp_path, {"main": entry}, sizes=SIZES)

    export(jnp.positive)
    with pytest.raises(xlacall.ExportError, match="changes result 'out0'"):
        export(jnp.mean)


def test_side_effects_are_not_run(tmp_path):
    calls = []

    def noisy(x):
        jax.debug.callback(calls.append, x)
        jax.lax.map(lambda v: io_callback(calls.append, None, v, ordered=True), x)
        return x * io_callback(lambda total: calls.append(total) or total, x[0], x.sum())

    xlacall.export_model(tmp_path, {"main": Entry(noisy, {"x": vector()})}, sizes=SIZES)
    jax.effects_barrier()
    assert calls == []


@pytest.mark.parametrize("effect", [False, True])
def test_what_cannot_be_checked_needs_the_users_word(tmp_path, effect):
    def fn(x):
        return in_go(x, has_side_effect=effect)

    with pytest.raises(xlacall.ExportError, match=r"cannot be checked: the padding reaches only_in_go.*check_padding"):
        xlacall.export_model(tmp_path, {"main": Entry(fn, {"x": vector()})}, sizes=SIZES)
    xlacall.export_model(tmp_path, {"main": Entry(fn, {"x": vector()}, check_padding=False)}, sizes=SIZES)
    assert (tmp_path / "xlacall.json").exists()


@pytest.mark.parametrize(
    "update",
    [
        lambda state, x: state + x.mean(),
        lambda state, x: state * x.mean(),
        lambda state, x: state + len(x),
        lambda state, x: state.at[x.astype(int)].add(1),
    ],
)
def test_padding_that_changes_the_state_is_refused(tmp_path, update):
    entry = Entry(lambda state, x: (x, update(state, x)), {"x": vector()}, stateful=True)
    with pytest.raises(xlacall.ExportError, match="changes the state 'state'"):
        xlacall.export_model(tmp_path, {"main": entry}, state=np.zeros(4, np.float32), sizes=SIZES)


def test_padding_may_fill_a_cache_where_no_later_call_reads(tmp_path):
    def prefill(state, ids):
        return None, {"cache": state["cache"].at[: len(ids)].set(jnp.cos(ids)), "used": (ids >= 0).sum()}

    def export(past_the_end):
        def read(state):
            return in_go(state["cache"].sum(where=jnp.arange(16) < state["used"] + past_the_end)), state

        entries = {
            "prefill": Entry(prefill, {"ids": vector(-1, jnp.int32)}, stateful=True),
            "read": Entry(read, {}, stateful=True),
        }
        xlacall.export_model(tmp_path, entries, state={"cache": np.zeros(16), "used": 0}, sizes=SIZES)

    export(0)
    with pytest.raises(xlacall.ExportError, match=r"the state 'cache'.* later call of 'read', operand 0 of only_in_go"):
        export(1)
