"""Takes samples of all-MiniLM-L6-v2 under JAX: embedding.py MODEL_FOLDER.

Each line of input gives the token IDs of one text and a count. Each line of output is a sample, with the embedding.
"""

import json
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "examples/embed"))
import minilm


def read_weights(folder: Path) -> dict[str, jax.Array]:
    """Returns the float32 tensors of the file that Go loads."""
    data = (folder / json.loads((folder / "xlacall.json").read_text())["weights_file"]).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    body = np.frombuffer(data, np.uint8, offset=start)
    return {
        name: jnp.array(body[slice(*tensor["data_offsets"])].view(np.float32).reshape(tensor["shape"]))
        for name, tensor in json.loads(data[8:start]).items()
        if tensor["dtype"] == "F32"
    }


def main() -> None:
    """Answers requests until the input ends."""
    weights, embed = read_weights(Path(sys.argv[1])), jax.jit(minilm.embed)
    for line in sys.stdin:
        request = json.loads(line)
        ids = np.array([request["ids"]], np.int32)
        mask = np.ones_like(ids)
        embedding = np.asarray(embed(weights, ids, mask)["embedding"])
        start = time.perf_counter_ns()
        for _ in range(request["n"]):
            embedding = np.asarray(embed(weights, ids, mask)["embedding"])
        sample = {"Elapsed": time.perf_counter_ns() - start, "Operations": request["n"]}
        print(json.dumps({**sample, "Embedding": embedding[0].tolist()}), flush=True)


if __name__ == "__main__":
    main()
