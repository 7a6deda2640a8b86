import errno
import json
import os
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback
from numpy.testing import assert_allclose, assert_array_equal

import xlacall
from xlacall import Entry, Spec

RANDOM = np.random.default_rng(0)
WEIGHTS = {"table": RANDOM.normal(size=(1001, 5)), "layers": [{"scale": jnp.full(5, 1.5, jnp.bfloat16)}]}
TOKENS = Spec(("batch", "length"), jnp.int32, fill=0)
ROWS = Spec(("batch", 5), jnp.float32, fill=0)


def embed(weights, ids, mask):
    vectors = jnp.asarray(weights["table"])[ids] * weights["layers"][0]["scale"] * mask[..., None]
    return {"tokens": vectors, "sum": vectors.sum(1)}


def export_embed(directory, weights=WEIGHTS, **sizes):
    entries = {"embed": Entry(embed, {"ids": TOKENS, "mask": TOKENS})}
    xlacall.export_model(directory, entries, weights=weights, sizes=sizes or {"batch": [1, 4], "length": [5]})
    return manifest(directory)


def manifest(directory):
    return json.loads((directory / "xlacall.json").read_text())


def tensors(path):
    """Returns where each tensor of a safetensors file starts, and its bytes."""
    data = path.read_bytes()
    base = 8 + int.from_bytes(data[:8], "little")
    spans = {name: t["data_offsets"] for name, t in json.loads(data[8:base]).items() if name != "__metadata__"}
    return {name: (base + start, data[base + start : base + end]) for name, (start, end) in spans.items()}


@pytest.fixture
def call_in_go(run, built, tmp_path_factory):
    def call(directory, *options, **inputs):
        scratch = tmp_path_factory.mktemp("call")
        np.savez(scratch / "inputs.npz", **inputs)
        run(built("xlacall"), "run", directory, *options, scratch / "inputs.npz", "-o", scratch)
        return [np.load(path) for path in sorted(scratch.glob("out*.npy"))]

    return call


def test_any_size_up_to_the_limit_gives_jaxs_results(call_in_go, tmp_path):
    (entry,) = export_embed(tmp_path)["entries"]
    # The only length is also the width, so the shapes of one export do not show which axis to trim.
    assert [result["shape"] for result in entry["results"]] == [["batch", 5], ["batch", "length", 5]]
    for shape in [(1, 5), (3, 2)]:
        ids, mask = RANDOM.integers(1001, size=shape, dtype=np.int32), np.ones(shape, np.int32)
        for got, want in zip(
            call_in_go(tmp_path, mask=mask, ids=ids), jax.tree.leaves(embed(WEIGHTS, ids, mask)), strict=True
        ):
            assert got.shape == want.shape
            assert_allclose(got, want, rtol=1e-5, atol=1e-6)


def test_weights_are_written_once_and_aligned(call_in_go, tmp_path):
    weights = {**WEIGHTS, "odd": np.arange(20001, dtype=np.int8), "flag": True, "none": np.zeros((0, 3), np.float32)}
    described = export_embed(tmp_path, weights)
    (path,) = tmp_path.glob("*.safetensors")
    stored = tensors(path)
    assert [w["name"] for w in described["weights"]] == ["flag", "layers.0.scale", "none", "odd", "table"]
    assert stored["table"][1] == WEIGHTS["table"].astype(np.float32).tobytes()
    assert stored["odd"][1] == weights["odd"].tobytes()
    assert stored["table"][0] % 64 == stored["odd"][0] % 64 == 0
    assert max(path.stat().st_size for path in tmp_path.glob("*.mlir")) < 8000

    bare, one = tmp_path / "bare", np.ones((1, 1), np.int32)
    assert "weights_file" not in export_embed(bare, jax.eval_shape(lambda: weights))
    assert_array_equal(
        call_in_go(bare, "--weights", path, ids=one, mask=one)[0], call_in_go(tmp_path, ids=one, mask=one)[0]
    )


def test_state_with_a_random_key_is_donated_and_starts_from_its_values(call_in_go, tmp_path):
    def step(state, x):
        key, rest = jax.random.split(state["key"])
        noisy = x + jax.random.uniform(key, (5,)) + state["count"]
        return noisy, {"key": rest, "count": state["count"] + 1, "last": noisy + state["last"]}

    state = {"key": jax.random.key(7), "count": 0, "last": Spec(("batch", 5), jnp.float32)}
    entries = {"step": Entry(step, {"x": ROWS}, stateful=True)}
    xlacall.export_model(tmp_path, entries, state=state, sizes={"batch": [2, 4]})
    assert list(tensors(tmp_path / manifest(tmp_path)["state_file"])) == ["key"]
    assert all(path.read_text().count("tf.aliasing_output") == 3 for path in tmp_path.glob("*.mlir"))
    x = np.ones((3, 5), np.float32)
    assert_allclose(call_in_go(tmp_path, x=x)[0], step({**state, "last": 0}, x)[0], rtol=1e-6)


def test_tied_weights_are_stored_once(call_in_go, tmp_path):
    table, small = RANDOM.normal(size=(64, 64)), np.float32([2])
    almost = np.concatenate([table[:-1], table[:1]])
    weights = {"a": table, "b": jnp.asarray(table), "c": almost, "d": small, "e": small, "f": small.copy()}
    entry = Entry(lambda w, x: [w[name] * x for name in "abcdef"], {"x": 1.0})
    xlacall.export_model(tmp_path, {"main": entry}, weights=weights)
    assert manifest(tmp_path)["version"] == 2
    assert sorted(tensors(tmp_path / manifest(tmp_path)["weights_file"])) == ["a", "c", "d", "f"]
    for got, want in zip(call_in_go(tmp_path, x=np.float32(1)), weights.values(), strict=True):
        assert_array_equal(got, np.float32(want))


@pytest.mark.parametrize("dtype", [jnp.float8_e4m3fnuz, jnp.float8_e5m2fnuz, jnp.bfloat16])
def test_weights_of_small_floats(call_in_go, tmp_path, dtype):
    entry = Entry(lambda w, x: w.astype(jnp.float32) * x, {"x": 1.0})
    xlacall.export_model(tmp_path, {"main": entry}, weights=np.array([1.5, -2], dtype))
    assert_array_equal(call_in_go(tmp_path, x=np.float32(2))[0], [3, -4])


def test_a_callback_has_one_index_in_the_whole_model(tmp_path):
    def host(function, x):
        return jax.pure_callback(function, x, x)

    def varying(x):
        if len(x) > 1:
            x = host(np.negative, x)
        io_callback(lambda x: None, None, x, ordered=True)
        return host(np.square, x)

    entries = {
        "abs": Entry(lambda x: host(np.abs, x), {"x": 1.0}),
        "none": Entry(double, {"x": 1.0}),
        "varying": Entry(varying, {"x": Spec(["n"], jnp.float32)}),
    }
    xlacall.export_model(tmp_path, entries, sizes={"n": [1, 2]})
    described = manifest(tmp_path)["entries"]
    assert [entry["callbacks"] for entry in described] == [[0], [], [1, 2, 3]]
    texts = [(tmp_path / program["file"]).read_text() for entry in described for program in entry["programs"]]
    assert [re.findall(r"\bindex = (\d+)", text) for text in texts] == [["0"], [], ["1", "2"], ["3", "1", "2"]]


def test_a_file_that_was_changed_since_its_export_stays(tmp_path):
    path = tmp_path / export_embed(tmp_path, batch=[1], length=[1])["weights_file"]
    path.write_text("fine-tuned")
    with pytest.raises(xlacall.ExportError, match="would overwrite"):
        export_embed(tmp_path, batch=[1], length=[1])
    xlacall.export(jnp.negative, tmp_path, 1.0)
    assert path.read_text() == "fine-tuned"


def test_weights_are_never_donated(tmp_path):
    add = jax.jit(lambda weights, x: (weights + 1, x + 1), donate_argnums=(0, 1))
    xlacall.export_model(tmp_path, {"add": Entry(add, {"x": np.ones(3)})}, weights=np.ones(3))
    assert manifest(tmp_path)["entries"][0]["inputs"][0]["donated"]
    assert next(tmp_path.glob("*.mlir")).read_text().count("tf.aliasing_output") == 1


def test_a_model_replaces_earlier_exports_and_nothing_else(tmp_path):
    (tmp_path / "tokenizer.json").write_text("mine")
    xlacall.export(jnp.negative, tmp_path, 1.0)
    export_embed(tmp_path, jax.tree.map(jnp.negative, WEIGHTS))
    described = export_embed(tmp_path, batch=[2], length=[3])
    listed = {described["weights_file"], described["entries"][0]["programs"][0]["file"]}
    assert set(os.listdir(tmp_path)) == {"tokenizer.json", "xlacall.json", *listed}
    xlacall.export(jnp.negative, tmp_path, 1.0)
    assert set(os.listdir(tmp_path)) == {"tokenizer.json", "xlacall.json", "program.mlir", "in0.npy", "out0.npy"}


def test_an_export_that_stops_at_any_step_leaves_the_earlier_model_whole(tmp_path, monkeypatch):
    export_embed(tmp_path, batch=[1], length=[2, 3])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    replace = type(tmp_path).replace
    for last in range(100):
        steps = iter(range(last, -1, -1))

        def failing(path, target, steps=steps):
            if next(steps) == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return replace(path, target)

        monkeypatch.setattr(type(tmp_path), "replace", failing)
        try:
            export_embed(tmp_path, jax.tree.map(jnp.negative, WEIGHTS), batch=[1], length=[2, 4])
            break
        except xlacall.ExportError:
            assert {path: path.read_bytes() for path in before} == before
    assert last == 7  # Three files are named, then moved, and then the manifest is.


def double(x):
    return 2 * x


def only_two(x):
    return x.reshape(10)


BATCH = {"sizes": {"batch": [2]}}
STATE = {"state": {"n": 0}, **BATCH}


@pytest.mark.parametrize(
    ("entry", "options", "message"),
    [
        (double, {}, "expected an xlacall.Entry, got function"),
        (Entry(double, {"x": ROWS}), {}, "has the axis 'batch', and sizes has only"),
        (Entry(double, {"x": ROWS}), {"sizes": {"batch": [2], "lenght": [1]}}, "'lenght', which no entry point has"),
        (Entry(double, {"x": ROWS}), {"sizes": {"batch": 2}}, "expected a list of sizes"),
        (
            Entry(double, {"x": Spec([2], jnp.int32, fill=0.5)}),
            {},
            "input 'x' has the fill value 0.5, which does not fit",
        ),
        (Entry(double, {"x": Spec([2], jnp.float16, fill=-1e9)}), {}, "which does not fit float16"),
        (Entry(double, {"x": Spec([2], np.int64, fill=5000000123)}), {}, "which does not fit int32"),
        (Entry(double, {"x": 1}), {"weights": {"id": np.int64([5000000123])}}, "'id' has the value 5000000123"),
        (Entry(double, {"x": 1}), {"state": {"id": np.int64(5000000123)}}, "'id' has the value 5000000123"),
        (Entry(lambda s: (s, {"n": np.int64(2**40)}), {}, stateful=True), {"state": {"n": 0}}, "does not fit int32"),
        (Entry(lambda w, x: w * x, {"x": 1}), {}, "called with no weights .* missing a required argument: 'w'"),
        (Entry(double, {"y": 1}), {}, r"the keywords \['y'\], which its function does not take"),
        (Entry(double, {"x": 1}), {"weights": {"__metadata__": 1}}, "a name that its file reserves"),
        (Entry(double, {"x": Spec([None], jnp.int32)}), {}, "give each axis a size"),
        (Entry(double, {"x": Spec("batch", jnp.int32)}), BATCH, "give each axis a size"),
        (Entry(lambda x: x.reshape(-1), {"x": ROWS}), BATCH, "dimension 0 of result 'out0' depends on the axis"),
        (Entry(only_two, {"x": ROWS}), BATCH, "traces only with batch=2"),
        (Entry(double, {"x": 1}), {"weights": {"a": {"b": "relu"}}}, "weight 'a.b' is no array"),
        (Entry(double, {"x": 1}), {"weights": {"a": {"b": 1}, "a.b": 2}}, "2 weights have the name 'a.b'"),
        (Entry(double, {"x": 1}), {"weights": {"a": 1, "b": Spec([], jnp.int32)}}, "weight 'b' has no values"),
        (Entry(double, {"x": 1}), {"weights": {"a": jnp.int4(1)}}, "int4, which safetensors lacks"),
        (Entry(double, {"x": ROWS}), STATE, "no entry point has stateful=True"),
        (Entry(lambda s, x: x, {"x": ROWS}, stateful=True), STATE, r"must return the pair \(results, state\)"),
        (Entry(lambda s, x: (x, {"m": 0}), {"x": ROWS}, stateful=True), STATE, r"the leaves \['m'\], and was given"),
        (Entry(lambda s, x: (x, {"n": x}), {"x": ROWS}, stateful=True), STATE, r"'n' as float32\[2, 5\], and was"),
    ],
)
def test_mistake_is_named_and_writes_nothing(tmp_path, entry, options, message):
    with pytest.raises(xlacall.ExportError, match=message):
        xlacall.export_model(tmp_path, {"main": entry}, **options)
    assert not os.listdir(tmp_path)
