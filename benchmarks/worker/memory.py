"""Prints how many bytes the ODE's value and gradient add to a process at the peak: memory.py LIBRARY WHO STEPS."""

import ctypes
import re
import sys
from pathlib import Path

import differentiate
import jax
import problems_gradients
from main import load_go


def status(field: str) -> int:
    """Returns a size from the kernel's report on this process."""
    return 1024 * int(re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])


def main() -> None:
    """Measures the first call, since a later one could reuse memory that the first has kept."""
    jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call]
    function = differentiate.function_of(load_go(Path(sys.argv[1])), sys.argv[2], "ode")
    short, long = problems_gradients.ode(2), problems_gradients.ode(int(sys.argv[3]))
    arguments = jax.device_put((long.operands, long.cotangents))
    # Two steps start the threads and bring in the code.
    short.check_gradients(differentiate.with_gradients(function, short)(*arguments))
    compiled = differentiate.with_gradients(function, long).lower(*arguments).compile()
    ctypes.CDLL(None).malloc_trim(0)  # Else the call would fill what the compiler has freed.
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = status("VmRSS")
    results = jax.block_until_ready(compiled(*arguments))  # type: ignore[no-untyped-call]
    growth = status("VmHWM") - before
    long.check_gradients(results)
    print(growth)


if __name__ == "__main__":
    main()
