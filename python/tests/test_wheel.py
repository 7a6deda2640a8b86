"""The command "xlacall wheel"."""

import re
import subprocess
import sys


def test_colleague_installs_the_wheels_and_imports_the_handlers(run, built, root, tmp_path):
    built_wheels = run(built("xlacall"), "wheel", "./examples/kepler", "--version", "1.2", "-o", tmp_path, cwd=root)
    kepler, support = built_wheels.stdout.split()
    glibc = max(int(minor) for minor in re.findall(rb"GLIBC_2\.(\d+)", built("kepler.so").read_bytes()))
    assert re.fullmatch(rf".*/kepler-1\.2-py3-none-manylinux_2_{max(glibc, 17)}_(x86_64|aarch64)\.whl", kepler)

    site = tmp_path / "site"
    run(sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "-t", site, kepler, support)
    script = f"""
import os, pickle, sys
os.environ["PATH"], sys.path[:0] = "", [{str(site)!r}]
import importlib.metadata, jax, xlacall
from kepler import kepler
jax.config.update("jax_enable_x64", True)
assert xlacall.__file__.startswith(sys.path[0]) and pickle.loads(pickle.dumps(kepler)) is kepler
assert importlib.metadata.requires("kepler") == ["xlacall~=" + importlib.metadata.version("xlacall")]
print(jax.grad(kepler)(0.0, 0.5))
"""
    assert run(sys.executable, "-c", script).stdout == "2.0\n"
    assert "kepler: _Handler_kepler" in (site / "kepler/__init__.pyi").read_text()


def test_mistake_in_a_definition_stops_the_build(built, root, tmp_path):
    command = [built("xlacall"), "wheel", "./python/tests/libraries/broken", "-o", tmp_path]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert done.returncode == 1 and "two handlers are named twin" in done.stderr
    assert list(tmp_path.iterdir()) == []
