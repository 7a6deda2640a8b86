"""One process of a sharded program: distributed_worker.py LIBRARY COORDINATOR PROCESSES INDEX."""

import json
import sys

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

import xlacall

library, coordinator, processes, index = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])

lib = xlacall.load(library)
jax.config.update("jax_cpu_collectives_implementation", "gloo")
jax.distributed.initialize(
    coordinator, processes, index, coordinator_bind_address=coordinator, cluster_detection_method="deactivate"
)
mesh = Mesh(np.array(jax.devices()), ("rows",))


@jax.shard_map(mesh=mesh, in_specs=(P("rows"), P()), out_specs=P())
def loss(rows, weights):
    return jax.lax.psum(lib.energy(weights, rows).sum(), "rows")


mine = np.arange(6 * index, 6 * index + 6, dtype=np.float32).reshape(2, 3)
rows = jax.make_array_from_process_local_data(NamedSharding(mesh, P("rows")), mine)
value, gradient = jax.jit(jax.value_and_grad(loss, argnums=1))(rows, np.float32([1, 2, 3]))
# Without shard_map, XLA divides the batch and adds up the gradient by itself.
automatic = jax.jit(jax.grad(lambda weights, rows: lib.energy(weights, rows).sum()))(np.float32([1, 2, 3]), rows)

print(json.dumps({"devices": mesh.size, "loss": value.item(), "gradients": [gradient.tolist(), automatic.tolist()]}))
jax.distributed.shutdown()
