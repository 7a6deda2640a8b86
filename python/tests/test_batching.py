"""What an export tells Go about joining calls and about the names of callbacks."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback

import xlacall
from xlacall import Entry, Spec

ROWS, IDS = Spec(("batch", 3), jnp.float32, fill=0), Spec(("batch",), jnp.int32, fill=0)
TABLE = np.arange(12, dtype=np.float32).reshape(4, 3)


def export(directory, fn, inputs):
    entry = Entry(fn, inputs, batch="batch")
    xlacall.export_model(directory, {"main": entry}, sizes={"batch": [1, 4]})
    return json.loads((directory / "xlacall.json").read_text())["entries"][0]


def in_go(x):
    return jax.ffi.ffi_call("only_in_go", x, has_side_effect=True)(x)


def tell(x, *operands):
    io_callback(xlacall.named("told"), None, *operands)
    return x


def test_independent_rows_may_be_joined(tmp_path):
    def main(x, ids, scale):
        y = jax.nn.softmax(in_go(x * scale)) + jnp.asarray(TABLE)[ids]
        return {"rows": tell(y, y, scale), "columns": y.T}

    entry = export(tmp_path, main, {"x": ROWS, "ids": IDS, "scale": 1.0})
    assert (entry["batch"], entry["callback_names"]) == ("batch", ["told"])


@pytest.mark.parametrize(
    ("fn", "spec", "message"),
    [
        (lambda x: x - x.mean(0), ROWS, "changes a row of result 'out0'"),
        (lambda x: x / len(x), ROWS, "changes a row of result"),
        (lambda x: x + jnp.arange(len(x))[:, None], ROWS, "changes a row of result"),
        (lambda x: x + 0 * x.max(0) * x.sum(), ROWS, "to nan"),
        (lambda x: jnp.asarray(TABLE)[x] - jnp.asarray(TABLE)[x].mean(0), IDS, "changes a row of result"),
        (lambda x: in_go(x - x.mean(0)), ROWS, "operand 0 of only_in_go"),
        (lambda x: in_go(x) - in_go(x).mean(0), ROWS, "changes a row of result"),
        (lambda x: tell(x, x.sum()), ROWS, "operand 0 of io_callback"),
        (lambda x: tell(x, x.T), ROWS, r"io_callback has the operand \[3, 4\]"),
        (lambda x: tell(x, TABLE), ROWS, r"io_callback has the operand \[4, 3\]"),
        (lambda x: jax.lax.map(lambda row: tell(row, row[0]), x), ROWS, "or how often"),
        (lambda x: x.sum(0), ROWS, r"each result needs that axis once, and 'out0' has the shape \[3\]"),
        (lambda x: x, Spec(("batch",), jnp.float32), "input 'x' needs a fill value"),
        (lambda x: x[0], Spec(("batch", "batch"), jnp.float32, fill=0), "has that axis twice"),
        (lambda x: x, Spec((3,), jnp.float32), r"the axes of its inputs are \[\]"),
    ],
)
def test_anything_else_is_refused(tmp_path, fn, spec, message):
    with pytest.raises(xlacall.ExportError, match=message):
        export(tmp_path, fn, {"x": spec})
    assert not list(tmp_path.iterdir())


def test_a_stateful_entry_point_is_refused(tmp_path):
    entry = Entry(lambda state, x: (x, state), {"x": ROWS}, stateful=True, batch="batch")
    with pytest.raises(xlacall.ExportError, match="is stateful"):
        xlacall.export_model(tmp_path, {"main": entry}, state=0.0, sizes={"batch": [1, 4]})


def test_a_callback_with_a_name_has_no_index(tmp_path):
    seen = []

    def main(x):
        jax.debug.callback(xlacall.named("debug", seen.append), x)
        io_callback(lambda x: None, None, x)
        io_callback(xlacall.named("io", seen.append), None, x, ordered=True)
        return jax.pure_callback(xlacall.named("pure", np.negative), x, x)

    program = xlacall.export(main, tmp_path, 2.0)
    jax.effects_barrier()
    assert (seen, np.load(program.outputs[0])) == ([2, 2], -2)
    (entry,) = json.loads((tmp_path / "xlacall.json").read_text())["entries"]
    assert (entry["callbacks"], entry["callback_names"]) == ([0], ["debug", "io", "pure"])
    assert program.path.read_text().count("index = ") == 1


def test_the_name_of_a_plain_call_is_listed(tmp_path):
    def main(x):
        jax.ffi.ffi_call("xlacall_callback", (), has_side_effect=True)(x, filename="no", name='"né"\\')
        return x

    assert export(tmp_path, main, {"x": ROWS})["callback_names"] == ['"né"\\']


def test_a_name_needs_a_function_only_under_jax():
    with pytest.raises(xlacall.CallError, match="'token' has no Python function"):
        xlacall.named("token")(1)
    with pytest.raises(xlacall.ExportError, match="cannot name a callback"):
        xlacall.named('a"b')
