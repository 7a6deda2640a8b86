import errno
import functools
import json
import os

import jax
import jax.export
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.lax.lax import AccuracyMode
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose, assert_array_equal

import xlacall

X = np.random.default_rng(0).normal(size=(4, 5)).astype(np.float32)
BIG = np.int64([1, 5000000123])


@pytest.fixture
def check_in_go(run, built):
    """Runs a program with the xlacall command, and compares its results with the exported ones."""

    def check(program):
        results = program.path.parent / "go"
        run(built("xlacall"), "run", program.path, *program.inputs, "-o", results)
        assert sorted(results.iterdir()) == sorted(results / path.name for path in program.outputs)
        for path in program.outputs:
            got, want = np.load(results / path.name), np.load(path)
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            assert_allclose(got, want, rtol=1e-4, atol=1e-5)

    return check


def names(directory):
    return sorted(path.name for path in directory.iterdir())


def described(program, key):
    (entry,) = json.loads((program.path.parent / "xlacall.json").read_text())["entries"]
    return [array[key] for array in entry["inputs"]], [array.get(key) for array in entry["results"]]


def test_pytrees_unused_arguments_and_custom_calls(lib, check_in_go, tmp_path):
    def model(params, unused, x):
        value, gradient = jax.value_and_grad(lambda x: (lib.rms_norm(x * params["scale"]) * params["w"]).sum())(x)
        return {"value": value, "gradient": gradient}

    program = xlacall.export(
        model, tmp_path / "a modèle", {"w": X[0], "scale": 2.0}, np.arange(3), X.astype(np.float64)
    )
    assert program.targets == ("rms_norm", "rms_norm_backward")
    assert [path.name for path in program.inputs] == ["in0.npy", "in1.npy", "in2.npy", "in3.npy"]
    assert [(np.load(path).dtype, np.load(path).shape) for path in program.inputs] == [
        (np.float32, ()),
        (np.float32, (5,)),
        (np.int32, (3,)),
        (np.float32, (4, 5)),
    ]
    assert_allclose(np.load(program.outputs[0]), model({"w": X[0], "scale": 2.0}, None, X)["gradient"], atol=1e-5)
    assert described(program, "name") == (["params.scale", "params.w", "unused", "x"], ["gradient", "value"])
    assert ".py" not in program.path.read_text()
    check_in_go(program)


def test_operations_that_a_newer_jax_writes_in_newer_ways(check_in_go, tmp_path):
    def model(x, key):
        noise = jax.random.normal(jax.random.wrap_key_data(key), x.shape)
        looped = jax.lax.scan(lambda total, row: (total + jnp.exp(row), total.max()), x[0], x)
        special = jax.scipy.special.erf(x), jax.nn.gelu(x), jnp.arcsinh(x), jnp.tan(x), jax.lax.top_k(x, 2)
        special += jnp.exp2(x), jnp.log2(x * x), jax.scipy.special.gammaln(x), jnp.sinh(x)
        noise += jax.random.randint(jax.random.wrap_key_data(key), x.shape, 0, 100)
        return noise, looped, special, x @ x.T, jnp.sort(x), jnp.cumsum(x), x.at[x.argmax(0)].add(1)

    check_in_go(xlacall.export(model, tmp_path, X, jax.random.key_data(jax.random.key(0))))


def test_names_that_are_missing_or_ambiguous_become_numbers(tmp_path):
    program = xlacall.export(lambda a, *rest: (a["b.c"], {"out0": rest[1]}), tmp_path, {"b.c": 1, "b": {"c": 2}}, 3, 4)
    assert described(program, "name") == (["a.b.c", "in1", "rest.0", "rest.1"], ["out0", "1.out0"])


def update(row, cache):
    return cache["keys"].at[0].set(row)


@pytest.mark.parametrize(
    ("fn", "options", "donated"),
    [
        (update, {}, False),
        (update, {"donate_argnums": 1}, True),
        (jax.jit(update, donate_argnames="cache"), {}, True),
        (functools.partial(jax.jit(update, donate_argnums=1)), {}, True),
    ],
)
def test_donation_is_kept(check_in_go, tmp_path, fn, options, donated):
    cache = {"keys": jnp.array(X)}
    program = xlacall.export(fn, tmp_path, X[1], cache, **options)
    assert described(program, "donated")[0] == [False, donated]
    assert ("tf.aliasing_output = 0" in program.path.read_text()) == donated
    assert_array_equal(np.load(program.inputs[1]), cache["keys"])
    check_in_go(program)


def test_shapes_alone_export_without_a_run(tmp_path):
    xlacall.export(jnp.abs, tmp_path, X)
    shape = jax.ShapeDtypeStruct((4, 5), np.float32)
    program = xlacall.export(jax.ffi.ffi_call("only_in_go", shape), tmp_path, shape, X)
    assert (program.inputs, program.outputs, program.targets) == ((), (), ("only_in_go",))
    assert names(tmp_path) == ["program.mlir", "xlacall.json"]


def test_artifact_with_symbolic_shapes(check_in_go, tmp_path):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2*b, 5"), np.float32)
    artifact = jax.export.export(jax.jit(lambda x: jnp.tanh(x).reshape(-1) / x.shape[0]))(shape)
    check_in_go(xlacall.export(artifact.call, tmp_path, X))
    with pytest.raises((xlacall.ExportError, ValueError), match="remainder"):
        xlacall.export(artifact.call, tmp_path, X[:3])


@pytest.mark.parametrize("impl", ["threefry2x32", "rbg"])
def test_typed_random_keys_travel_as_their_data(check_in_go, tmp_path, impl):
    def dropout(rngs, x):
        key, rest = jax.random.split(rngs["dropout"])
        return x * jax.random.bernoulli(key, 0.5, x.shape), rest

    key = jax.random.key(3, impl=impl)
    program = xlacall.export(dropout, tmp_path, {"dropout": key}, X)
    assert_array_equal(np.load(program.inputs[0]), jax.random.key_data(key))
    assert_array_equal(np.load(program.outputs[0]), dropout({"dropout": key}, X)[0])
    check_in_go(program)
    text = program.path.read_text()
    assert xlacall.export(dropout, tmp_path, jax.eval_shape(lambda: {"dropout": key}), X).path.read_text() == text


def test_types_that_numpy_lacks_come_back_from_the_command(run, built, tmp_path):
    types = [jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.int4]
    x = np.float32([-2, 0, 3])
    xlacall.export(lambda x: [x.astype(t) for t in types], tmp_path, x)
    run(built("xlacall"), "run", tmp_path, "-o", tmp_path / "go")
    for i, t in enumerate(types):
        assert_array_equal(np.load(tmp_path / "go" / f"out{i}.npy").view(t).astype(np.float32), x)


def test_export_for_cuda(run, built, tmp_path):
    def which(x):
        return jax.lax.platform_dependent(x, cpu=jnp.sin, cuda=jnp.cos)

    program = xlacall.export(which, tmp_path, X, platform="cuda")
    assert "cosine" in program.path.read_text() and "stablehlo.sine" not in program.path.read_text()
    with pytest.raises(AssertionError, match='exported for "cuda", and the client is for "cpu"'):
        run(built("xlacall"), "run", tmp_path)


def test_default_version_is_the_plugins(run, built):
    assert f"to {xlacall.export.__kwdefaults__['stablehlo']}" in run(built("xlacall"), "info").stdout


def test_operation_that_the_version_lacks_is_named(tmp_path):
    def exact_exp(x):
        return jax.lax.exp(x, accuracy=AccuracyMode.HIGHEST)

    with pytest.raises(xlacall.ExportError, match=r"in StableHLO 1\.8\.0: .* the operation exponential;"):
        xlacall.export(exact_exp, tmp_path, X, stablehlo="1.8.0")
    assert "HIGHEST" in xlacall.export(exact_exp, tmp_path, X, stablehlo="99.0.0").path.read_text()


def test_host_callback_is_kept(tmp_path):
    program = xlacall.export(lambda x: jax.pure_callback(np.sin, x, x), tmp_path, X)
    assert program.targets == ("xla_ffi_python_cpu_callback",)


def test_linear_algebra(check_in_go, tmp_path):
    def solve(a, b):
        return jax.scipy.linalg.cho_solve(jax.scipy.linalg.cho_factor(a @ a.T + jnp.eye(4)), b)

    program = xlacall.export(solve, tmp_path, X, X[:, 0])
    assert "lapack_spotrf_ffi" in program.targets
    check_in_go(program)


def test_program_is_for_one_device(check_in_go, tmp_path):
    mesh = Mesh(np.array(jax.devices()[:2]), ("rows",))
    with pytest.raises(xlacall.ExportError, match=r"needs 2 devices.*jax\.device_get"):
        xlacall.export(jax.shard_map(jnp.negative, mesh=mesh, in_specs=P("rows"), out_specs=P("rows")), tmp_path, X)
    sharded = jax.device_put(X, NamedSharding(mesh, P("rows")))
    check_in_go(xlacall.export(lambda x: x * jax.device_get(sharded), tmp_path, sharded))


def test_large_closed_over_arrays_are_constants(check_in_go, tmp_path):
    weights = jnp.array(np.random.default_rng(1).normal(size=(5, 3000)), np.float32)
    layer = jax.jit(lambda x: x @ weights)
    layer(X)
    check_in_go(xlacall.export(lambda x: (layer(x), jax.lax.map(layer, x), weights), tmp_path, X))


def test_export_replaces_an_earlier_one_and_nothing_else(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    xlacall.export(lambda a, b: (a, b), tmp_path, X, X)
    xlacall.export(jnp.negative, tmp_path, X)
    assert names(tmp_path) == ["in0.npy", "notes.txt", "out0.npy", "program.mlir", "xlacall.json"]
    assert_array_equal(np.load(tmp_path / "out0.npy"), -X)


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_numbers_that_fit_are_kept(tmp_path):
    floats, integers = np.array([np.inf, np.nan, 0.1, 3e38]), np.int64([-(2**31), 2**31 - 1])
    program = xlacall.export(lambda a, b: (a, b, b - integers), tmp_path, floats, integers)
    assert_array_equal(np.load(program.outputs[2]), [0, 0])
    assert_array_equal(np.load(program.outputs[0]), floats.astype(np.float32))
    assert_array_equal(np.load(program.outputs[1]), integers)


def test_a_large_number_that_is_not_in_the_program_is_no_error(tmp_path):
    program = xlacall.export(lambda x: x + BIG % 10, tmp_path, 1)
    assert_array_equal(np.load(program.outputs[0]), [2, 4])


def test_x64_exports_all_the_bits(x64, tmp_path):
    big = BIG.copy()
    program = xlacall.export(lambda x: x + big, tmp_path, 5000000000)
    assert_array_equal(np.load(program.outputs[0]), [5000000001, 10000000123])


def test_files_that_no_export_wrote_stay(tmp_path):
    xlacall.export(lambda a, b: (a, b), tmp_path, X, X)
    for name in ["in1.npy", "in2024.npy", "out3.npy"]:
        np.save(tmp_path / name, np.arange(3))
    xlacall.export(jnp.negative, tmp_path, jax.ShapeDtypeStruct((3,), np.float32))
    assert names(tmp_path) == ["in1.npy", "in2024.npy", "out3.npy", "program.mlir", "xlacall.json"]


@pytest.mark.parametrize("name", ["in0.npy", "out0.npy", "program.mlir"])
@pytest.mark.parametrize("exported_before", [False, True])
def test_a_file_that_no_export_wrote_is_not_overwritten(tmp_path, name, exported_before):
    if exported_before:
        xlacall.export(jnp.negative, tmp_path, X)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(xlacall.ExportError, match=f"would overwrite .*{name}"):
        xlacall.export(jnp.negative, tmp_path, X)
    assert contents(tmp_path) == before


def test_an_export_whose_manifest_records_no_files_is_replaced(tmp_path):
    xlacall.export(lambda a, b: (a, b), tmp_path, X, X)
    path = tmp_path / "xlacall.json"
    path.write_text(json.dumps({key: value for key, value in json.loads(path.read_text()).items() if key != "written"}))
    np.save(tmp_path / "in7.npy", X)
    os.utime(tmp_path / "out1.npy", (0, path.stat().st_mtime + 60))
    xlacall.export(jnp.negative, tmp_path, X[0])
    assert names(tmp_path) == ["in0.npy", "in7.npy", "out0.npy", "out1.npy", "program.mlir", "xlacall.json"]
    assert_array_equal(np.load(tmp_path / "out0.npy"), -X[0])


def test_an_export_that_stopped_halfway_is_replaced(tmp_path, monkeypatch):
    xlacall.export(lambda a, b: (a, b), tmp_path, X, X)
    replace = type(tmp_path).replace

    def failing(path, target):
        if path.name == "out0.npy":
            raise OSError(errno.EIO, "Input/output error")
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(xlacall.ExportError, match="Input/output"):
        patch.setattr(type(tmp_path), "replace", failing)
        xlacall.export(jnp.abs, tmp_path, X[0])
    assert "entries" not in json.loads((tmp_path / "xlacall.json").read_text())
    xlacall.export(jnp.negative, tmp_path, X[1])
    assert names(tmp_path) == ["in0.npy", "out0.npy", "program.mlir", "xlacall.json"]


def test_full_disk_leaves_the_earlier_export(tmp_path, monkeypatch):
    xlacall.export(jnp.negative, tmp_path, X)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "save", full)
    with pytest.raises(xlacall.ExportError, match="No space left"):
        xlacall.export(jnp.abs, tmp_path, X[0])
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("export", "message"),
    [
        (lambda d: xlacall.export(lambda config: 0, d, {"a": [X, "mode"]}), "argument 'config.a.1' is no array"),
        (lambda d: xlacall.export(lambda x: 0, d, np.array(["text"])), "argument 'x' is no array"),
        (lambda d: xlacall.export(lambda x: {"label": "cat"}, d, X), "result 'label' is no array"),
        (lambda d: xlacall.export(lambda x: x, d, xlacall.Spec(["n"], np.float32)), "'x' has a named axis"),
        (lambda d: xlacall.export(jnp.abs, d, X, platform="gpu"), "expected the platform 'cpu' or 'cuda'"),
        (lambda d: xlacall.export(jnp.abs, d, X, donate_argnums=[1]), "there are 1 arguments"),
        (lambda d: xlacall.export(jnp.abs, d, X, stablehlo="latest"), "expected a StableHLO version"),
        (lambda d: xlacall.export(jnp.abs, d, np.int64([1, 5000000123])), "5000000123, which does not fit int32"),
        (lambda d: xlacall.export(jnp.abs, d, np.int64(5000000123)), "5000000123, which does not fit int32"),
        (lambda d: xlacall.export(jnp.abs, d, 5000000123), "5000000123, which does not fit int32"),
        (lambda d: xlacall.export(jnp.abs, d, 2**70), "does not fit int64"),
        (lambda d: xlacall.export(jnp.abs, d, np.uint64([2**32])), "does not fit uint32"),
        (lambda d: xlacall.export(jnp.abs, d, 1e300), "does not fit float32"),
        (lambda d: xlacall.export(jnp.abs, d, np.array([1e300j])), "does not fit complex64"),
        (lambda d: xlacall.export(lambda: np.int64([5000000123]), d), "result 'out0' has the value 5000000123"),
        (lambda d: xlacall.export(lambda x: x + BIG, d, 1), "closes over the value 5000000123"),
        (lambda d: xlacall.export(jax.jit(lambda i: jnp.asarray(BIG)[i]), d, 1), "closes over the value 5000000123"),
        (lambda d: xlacall.export(lambda x: x + BIG[1], d, 1), "closes over the value 5000000123"),
    ],
)
def test_mistake_is_named_and_writes_nothing(tmp_path, export, message):
    with pytest.raises(xlacall.ExportError, match=message):
        export(tmp_path)
    assert names(tmp_path) == []
