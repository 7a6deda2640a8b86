"""Takes samples of editing, building and running kernels: builds.py BUILD_FOLDER. It talks as main.py does.

Each sample has new constants, so that no cache holds its kernels. Everything else is cached, as it is for a user.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

BUILD = Path(sys.argv[1]).resolve()
X = np.linspace(-2, 2, 8)

GO_MAIN = """package main

import "github.com/xlacall/xlacall/xlaffi/export"

func init() { export.Handlers(kernelHandlers()...) }

func main() {}
"""
GO_KERNEL = """
//xlacall:kernel (n)->(n) {options}
func kernel{index}(x, y []float64) {{
    for i, v := range x {{
{stages}
        y[i] = v
    }}
}}
"""
GO_STAGE = "v += 0.1 * math.Sin(v+{})\nif v > 1 {{ v = 2 - v }}"
GO_PRELUDE = """
import xlacall
library = xlacall.load("library.so")
functions = [library[f"kernel{{i}}"] for i in range({count})]
"""

WARP_PRELUDE = """
import warp as wp
wp.config.log_level, wp.config.kernel_cache_dir = wp.LOG_WARNING, "cache"

@wp.kernel(enable_backward={grad})
def kernel(x: wp.array(dtype=wp.float64), y: wp.array(dtype=wp.float64)):
    i = wp.tid()
    v = x[i]
{stages}
    y[i] = v

call = wp.jax_kernel(kernel, enable_backward={grad})
functions = [lambda x: call(x)[0]]
"""
WARP_STAGE = """    v += wp.float64(0.1) * wp.sin(v + wp.float64({}))
    if v > wp.float64(1.0):
        v = wp.float64(2.0) - v"""

SCRIPT = """
import json
import jax
jax.config.update("jax_enable_x64", True)
{prelude}
if {grad}:
    functions = [jax.grad(lambda x, f=f: f(x).sum()) for f in functions]
print(json.dumps([jax.jit(f)(jax.numpy.array({x})).tolist() for f in functions]))
"""


def expected(constants: list[float], grad: bool) -> Any:
    """Returns what the stages make of X, or its derivative."""
    v, slope = X, np.ones_like(X)
    for c in constants:
        v, slope = v + 0.1 * np.sin(v + c), slope * (1 + 0.1 * np.cos(v + c))
        v, slope = np.where(v > 1, 2 - v, v), np.where(v > 1, -slope, slope)
    return slope if grad else v


def measure(who: str, grad: bool, count: int, stages: int) -> tuple[int, int]:
    """Returns the nanoseconds until the library is built, and until a new process has printed the results."""
    kernels = [[random.uniform(1, 7) for _ in range(stages)] for _ in range(count)]
    # The folder is in the benchmarks' module, and ./... skips a name that starts with an underscore.
    with tempfile.TemporaryDirectory(prefix="_edit", dir=BUILD) as name:
        folder, commands = Path(name), []
        if who == "go":
            source = 'package main\n\nimport "math"\n'
            for i, constants in enumerate(kernels):
                body = "\n".join(map(GO_STAGE.format, constants))
                source += GO_KERNEL.format(options="grad" if grad else "", index=i, stages=body)
            (folder / "main.go").write_text(GO_MAIN)
            (folder / "kernels.go").write_text(source)
            commands = [[str(BUILD / "xlacall"), "gen"], ["go", "build", "-buildmode=c-shared", "-o", "library.so"]]
            prelude = GO_PRELUDE.format(count=count)
        else:
            prelude = WARP_PRELUDE.format(grad=grad, stages="\n".join(map(WARP_STAGE.format, kernels[0])))
        (folder / "run.py").write_text(SCRIPT.format(prelude=prelude, grad=grad, x=X.tolist()))
        start = time.perf_counter_ns()
        for command in commands:
            subprocess.run(command, cwd=folder, stdout=sys.stderr, check=True)
        built = time.perf_counter_ns()
        output = subprocess.check_output(
            [sys.executable, "run.py"], cwd=folder, env=os.environ | {"JAX_PLATFORMS": "cpu"}
        )
        end = time.perf_counter_ns()
    np.testing.assert_allclose(json.loads(output), [expected(c, grad) for c in kernels], rtol=1e-8, atol=1e-10)
    return built - start, end - start


def main() -> None:
    """Answers requests until the input ends."""
    for line in sys.stdin:
        request = json.loads(line)
        first, second = request["args"]
        if request["function"] == "edit":
            _, elapsed = measure(first, second, count=1, stages=3)
        else:
            elapsed, _ = measure("go", False, count=first, stages=second)
        print(json.dumps({"Elapsed": elapsed, "Operations": 1}) + "\n", end="", flush=True)


if __name__ == "__main__":
    main()
