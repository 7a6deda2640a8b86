import copy
import re
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import jaxlib
import numpy as np
import pytest

import xlacall


@pytest.mark.parametrize("started", [False, True], ids=["before_backend", "after_backend"])
def test_every_kind_of_handler_runs_and_nothing_is_printed(fresh_process, started):
    done = fresh_process(f"""
        from jax._src.xla_bridge import backends_are_initialized

        if {started}:
            jax.devices()
        lib = xlacall.load(KERNELS)
        assert backends_are_initialized() == {started}
        x = np.float32([1, 2])
        results = jax.jit(lambda x: [lib.increment(x), lib.increment_later(x), lib.add_offset(x, value=1.0)])(x)
        print([y.tolist() for y in results])
    """)
    assert (done.stdout, done.stderr) == (f"{[[2.0, 3.0]] * 3}\n", "")


def test_contract(root, run, tmp_path):
    contract = root.parent / "shared" / "contract" / "jaxlib"
    if not (root.parent / "shared").exists():
        pytest.skip(f"shared folder is absent: this test reads {contract}")
    run("go", "build", "-buildmode=c-shared", "-o", tmp_path / "scale.so", contract / "main.go", cwd=root)
    assert run(sys.executable, contract / "use.py", "scale.so", cwd=tmp_path).stdout == "[3.0, 6.0, 9.0, 12.0]\n"


def test_library_lists_its_handlers(lib):
    assert list(lib) == sorted(lib) == dir(lib)
    assert len(lib) == len(list(lib))
    assert "rms_norm_backward" in list(lib) and "rms_norm" in lib and "absent" not in lib
    assert lib["acme.times"].name == "acme.times"
    assert lib.rms_norm.backward is lib.rms_norm_backward
    assert lib.increment.backward is None
    assert (lib.count.side_effects, lib.increment.side_effects) == (True, False)
    assert (lib.add_expand_dims.batching, lib.increment.batching) == ("expand_dims", "sequential")
    assert copy.copy(lib) is lib


def test_misspelt_name_lists_the_known_ones(lib):
    with pytest.raises(AttributeError, match=r"no handler incremnt; it has .*increment"):
        lib.incremnt  # noqa: B018
    with pytest.raises(KeyError, match=r"no handler times; it has acme\.times"):
        lib["times"]
    with pytest.raises(jax.errors.JaxRuntimeError, match="incremnt"):
        jax.ffi.ffi_call("incremnt", jnp.ones(2))(jnp.ones(2))


def test_loading_again_gives_the_same_library(lib, built, tmp_path):
    link = tmp_path / "a lien accentué.so"
    link.symlink_to(built("kernels.so"))
    assert xlacall.load(link) is lib
    assert xlacall.load(str(built("kernels.so"))) is lib


def test_every_mistake_in_a_definition_is_reported(built):
    for _ in range(2):
        with pytest.raises(xlacall.LoadError) as caught:
            xlacall.load(built("broken.so"))
        for part in ("broken.so", "define with_map: field Table", "two handlers are named twin", "handler is nil"):
            assert part in str(caught.value)


def test_files_that_are_no_library(built, tmp_path):
    (tmp_path / "text.so").write_text("not a library, though long enough to be read as the header of one\n" * 2)
    (tmp_path / "cut.so").write_bytes(built("second.so").read_bytes()[:100_000])
    for path, cause in [
        (tmp_path / "absent.so", "No such file"),
        (tmp_path, "Is a directory"),
        (tmp_path / "text.so", "go build -buildmode=c-shared"),
        (tmp_path / "cut.so", "cut short"),
        (built("xlacall"), "go build -buildmode=c-shared"),
        (next(Path(jaxlib.__path__[0]).glob("cpu_feature_guard*.so")), "export.Handlers"),
    ]:
        with pytest.raises(xlacall.LoadError, match=cause) as caught:
            xlacall.load(path)
        assert str(path) in str(caught.value)


def test_names_of_another_library_are_refused(fresh_process, tmp_path):
    fresh_process(f"""
        import os, shutil

        os.chdir({str(tmp_path)!r})
        open("first.so", "w").close()
        with pytest.raises(xlacall.LoadError):
            xlacall.load("first.so")
        shutil.copy(SECOND, "first.so")
        lib = xlacall.load("first.so")

        shutil.copy(SECOND, "copy.so")
        with pytest.raises(xlacall.LoadError, match="taken: lookup by .*first.so"):
            xlacall.load("copy.so")
        assert lib.lookup(1) == 10
    """)


def test_name_of_a_foreign_handler_fails_at_load_and_not_when_the_backend_starts(fresh_process):
    fresh_process("""
        from xlacall import _abi, _compat

        _compat.register_on_cpu("lookup", _abi.SharedLibrary(_abi.open_library(KERNELS)).targets["increment"].host)
        with pytest.raises(xlacall.LoadError, match="refuses the handler lookup.*Duplicate"):
            xlacall.load(SECOND)
        assert jnp.add(1, 2) == 3
    """)


def test_every_handler_is_offered_to_gpus(lib):
    from jaxlib import xla_client

    for platform in ("CUDA", "ROCM"):
        queued = {name: sorted(stages) for name, stages, *_ in xla_client._custom_callback[platform] if name in lib}
        assert sorted(queued) == list(lib)
        assert queued["increment_anywhere"] == ["execute", "initialize", "instantiate", "prepare"]
    np.testing.assert_array_equal(lib.increment_anywhere(jnp.ones(2)), [2, 2])


def test_host_that_leaves_out_the_instantiate_stage_gets_advice(lib, built):
    target = lib._shared.targets["increment"]
    jax.ffi.register_ffi_target("execute_only", jax.ffi.pycapsule(target.host["execute"]))
    with pytest.raises(jax.errors.JaxRuntimeError, match="register every stage"):
        jax.ffi.ffi_call("execute_only", jnp.ones(2))(jnp.ones(2)).block_until_ready()


def test_rebuilt_library_loads_beside_the_old_one(fresh_process, built, tmp_path):
    fresh_process(f"""
        import os, shutil, jax.export

        os.chdir({str(tmp_path)!r})

        def build(source):
            os.replace(shutil.copy(source, "new.so"), "lib.so")
            return xlacall.load("lib.so")

        old = build(SECOND)
        before = jax.jit(old.lookup)
        plain = jax.ffi.ffi_call("lookup", np.int32(0))
        assert before(1) == plain(1) == 10
        assert build(SECOND) is old

        new = build({str(built("second-rebuilt.so"))!r})
        assert xlacall.load("lib.so") is new
        assert plain(1) == jax.jit(plain)(1) == 20
        jax.clear_caches()
        assert (new.lookup(1), before(1), jax.jit(lambda k: old.lookup(k) + new.lookup(k))(1)) == (20, 10, 30)

        after = jax.jit(new.lookup)
        assert after(1) == 20
        program = xlacall.export(after, "exported", np.int32(1))
        assert (program.targets, np.load(program.outputs[0])) == (("lookup",), 20)

        with pytest.raises(xlacall.CallError, match="rebuilt, and a program from jax.export would run its first build"):
            jax.export.export(after)(np.int32(1))
    """)


@pytest.mark.parametrize("refused", ["_open_beside", "_open_in_memory"])
def test_library_survives_what_happens_to_its_file(fresh_process, built, tmp_path, refused):
    (tmp_path / "work").mkdir()
    fresh_process(f"""
        import os, shutil
        from unittest import mock

        os.chdir({str(tmp_path / "work")!r})
        mock.patch.object(xlacall._copies, {refused!r}, side_effect=PermissionError).start()
        old = xlacall.load(shutil.copyfile(SECOND, "lib.so"))
        open("lib.so", "w").close()
        assert old.lookup(1) == 10
        new = xlacall.load(shutil.copyfile({str(built("second-rebuilt.so"))!r}, "lib.so"))
        assert xlacall.load(shutil.copyfile(SECOND, "lib.so")) is old
        os.remove("lib.so")
        assert (old.lookup(1), new.lookup(1), os.listdir()) == (10, 20, [])
    """)


def test_library_finds_a_dependency_beside_it(fresh_process, run, root, tmp_path):
    folder = tmp_path / "package"
    (folder / "libs").mkdir(parents=True)
    run("cc", "-shared", "-o", folder / "libs/libanswer.so", "-xc", "-", input="int answer(void) { return 42; }")
    link = f"-ldflags=-extldflags '-L{folder}/libs -Wl,--no-as-needed,-rpath,$ORIGIN/libs -lanswer'"
    run(
        "go", "build", "-buildmode=c-shared", link, "-o", folder / "lib.so", "./python/tests/libraries/second", cwd=root
    )
    start = f"""
        import os, tempfile
        from unittest import mock

        os.chdir({str(folder)!r})
    """
    fresh_process(f"""{start}
        with mock.patch.object(tempfile, "NamedTemporaryFile", side_effect=PermissionError):
            assert xlacall.load("lib.so").lookup(1) == 10
            with open("lib.so", "ab") as file:
                file.write(b"more")
            with pytest.raises(xlacall.LoadError, match="overwritten in place"):
                xlacall.load("lib.so")
    """)
    fresh_process(f"""{start}
        lib = xlacall.load("lib.so")
        open("lib.so", "w").close()
        assert (lib.lookup(1), xlacall.cdll(lib).answer(), sorted(os.listdir())) == (10, 42, ["lib.so", "libs"])
    """)


@pytest.mark.parametrize("version", [1, 99])
def test_library_of_another_release_is_refused(built, monkeypatch, version):
    monkeypatch.setattr(xlacall._abi, "_VERSION", version)
    with pytest.raises(xlacall.LoadError, match=rf"another release of xlacall .*rebuild it with release 0\.{version} "):
        xlacall.load(built("second.so"))


def test_each_release_has_its_own_interface(root):
    release = re.search(r'^version = "0\.(\d+)\.', (root / "python/pyproject.toml").read_text(), re.MULTILINE)
    assert int(release[1]) == xlacall._abi._VERSION
