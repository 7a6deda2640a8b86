import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose


def test_two_processes_sum_the_gradient_of_a_broadcast_operand(run, built):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        coordinator = f"127.0.0.1:{probe.getsockname()[1]}"
    worker = Path(__file__).with_name("distributed_worker.py")
    with ThreadPoolExecutor(2) as pool:
        done = list(pool.map(lambda i: run(sys.executable, worker, built("generated.so"), coordinator, 2, i), range(2)))

    weights, cubes = np.float32([1, 2, 3]), (np.arange(12) ** 3).sum()
    for process in done:
        # Gloo prints lines of its own.
        (report,) = (json.loads(line) for line in process.stdout.splitlines() if line.startswith("{"))
        assert report["devices"] == 2
        assert_allclose(report["loss"], weights @ weights * cubes, rtol=1e-6)
        assert_allclose(report["gradients"], [2 * weights * cubes] * 2, rtol=1e-6)
