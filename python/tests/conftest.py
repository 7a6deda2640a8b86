"""Fixtures of the Python tests. "make test-jax" builds the Go programs that they use."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import xlacall

ROOT = Path(__file__).resolve().parents[2]

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", 4)

# Seconds. This only ends a test that hangs, so it is far more than a slow machine needs.
PATIENCE = 1800


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def built():
    def path(name):
        file = ROOT / "build" / "tests" / name
        assert file.exists(), f"{file} is missing: run make jax-test-programs"
        return file

    return path


@pytest.fixture(scope="session")
def lib(built):
    return xlacall.load(built("kernels.so"))


@pytest.fixture(scope="session")
def go(built):
    """The library of signatures, derivative rules, ordered effects and objects."""
    return xlacall.load(built("primitive.so"))


@pytest.fixture(scope="session")
def generated(built):
    """The library of compiled kernels with the option grad."""
    return xlacall.load(built("generated.so"))


@pytest.fixture
def journal(go):
    """Returns what that library's handlers have noted since the last call, or since the test began."""

    def take():
        jax.effects_barrier()
        count, entries = go.take_journal()
        return np.asarray(entries)[: int(count)].tolist()

    take()
    return take


@pytest.fixture(scope="session")
def eventually():
    """Waits for what another thread brings about."""

    def eventually(condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return eventually


@pytest.fixture(scope="session")
def run():
    """Runs a command, and returns what it printed."""

    def run(*command, **options):
        done = subprocess.run(
            list(map(str, command)),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            env={**os.environ, "JAX_PLATFORMS": "cpu", "no_grpc_proxy": "127.0.0.1"},
            **options,
        )
        assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    return run


@pytest.fixture
def fresh_process(run, built, tmp_path):
    """Runs a script in a new interpreter, where KERNELS, SECOND and PRIMITIVE are the paths of those libraries."""

    def fresh_process(script, *options):
        path = tmp_path / "script.py"
        prelude = "import jax, jax.numpy as jnp, numpy as np, pytest, xlacall\n"
        prelude += f"KERNELS, SECOND = {str(built('kernels.so'))!r}, {str(built('second.so'))!r}\n"
        prelude += f"PRIMITIVE = {str(built('primitive.so'))!r}\n"
        path.write_text(prelude + textwrap.dedent(script))
        return run(sys.executable, *options, path)

    return fresh_process


@pytest.fixture
def tally(lib):
    """Returns how much the library's tally has grown since the test began."""

    def read():
        jax.effects_barrier()
        return int(lib.counters()[2])

    start = read()
    return lambda: read() - start


@pytest.fixture
def x64():
    jax.config.update("jax_enable_x64", True)
    yield
    jax.config.update("jax_enable_x64", False)
