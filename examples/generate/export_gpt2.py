"""Downloads distilgpt2 and exports it, with JAX's own greedy text for the Go test: export_gpt2.py DIRECTORY."""

# mypy: disable-error-code="import-not-found"

import json
import sys
from pathlib import Path
from typing import Any

import gpt2
import jax
import jax.numpy as jnp
import numpy as np
from huggingface_hub import hf_hub_download
from jax.experimental import io_callback
from safetensors.numpy import load_file
from tokenizers import Tokenizer

import xlacall
from xlacall import Entry, Spec

State = dict[str, Any]

CONTEXT = 256
PROMPTS = [
    "The best way to learn a language is",
    "In 1969, after a journey of four days, the crew of Apollo 11 stepped out of their café and into",
]


def sample(logits: jax.Array) -> jax.Array:
    """Has Go choose a token for each row."""
    tokens = jnp.zeros(len(logits), jnp.int32)
    return jnp.asarray(jax.ffi.ffi_call("sample", tokens, has_side_effect=True)(logits))


def score_next(weights: gpt2.Weights, text: jax.Array, length: jax.Array | int) -> jax.Array:
    """Scores each token as the one that follows the start of the text. It keeps no cache."""
    empty = jnp.zeros((gpt2.HEADS, len(text), gpt2.HEAD_SIZE))
    vectors, _ = gpt2.forward(weights, [{"keys": empty, "values": empty}] * gpt2.LAYERS, text, 0)
    return gpt2.logits(weights, vectors[length - 1])


def suggest(weights: gpt2.Weights, texts: jax.Array) -> dict[str, jax.Array]:
    """Chooses the next token of each text. The texts are padded with -1."""
    logits = jax.vmap(score_next, (None, 0, 0))(weights, jnp.maximum(texts, 0), (texts >= 0).sum(1))
    return {"token": sample(logits)}


def prefill(weights: gpt2.Weights, state: State, prompt: jax.Array) -> tuple[None, State]:
    """Reads a prompt, which is padded with -1. The padding's place in the cache is overwritten before it is read."""
    _, cache = gpt2.forward(weights, state["cache"], jnp.maximum(prompt, 0), 0)
    last = (prompt >= 0).sum() - 1
    return None, {"cache": cache, "position": last, "token": prompt[last]}


def decode(weights: gpt2.Weights, state: State, steps: jax.Array) -> tuple[dict[str, jax.Array], State]:
    """Adds that many tokens, or fewer if the text ends or fills the cache. Go chooses each one, and is told of each."""

    def step(state: State) -> State:
        vectors, cache = gpt2.forward(weights, state["cache"], state["token"][None], state["position"])
        token = sample(gpt2.logits(weights, vectors[0])[None])[0]
        io_callback(xlacall.named("token"), None, token, ordered=True)
        return {"cache": cache, "position": state["position"] + 1, "token": token}

    end = jnp.minimum(state["position"] + steps, CONTEXT)
    state = jax.lax.while_loop(lambda s: (s["position"] < end) & (s["token"] != gpt2.END_OF_TEXT), step, state)
    return {"ended": (state["token"] == gpt2.END_OF_TEXT) | (state["position"] == CONTEXT)}, state


@jax.jit
def greedy_token(weights: gpt2.Weights, text: jax.Array, length: int) -> jax.Array:
    """Reads the whole text again, so that it owes nothing to the cache or the loop that Go runs."""
    return score_next(weights, text, length).argmax()


def greedy(weights: gpt2.Weights, tokenizer: Any, prompt: str, count: int = 12) -> dict[str, Any]:
    tokens = list(tokenizer.encode(prompt).ids)
    for _ in range(count):
        tokens = [*tokens, int(greedy_token(weights, np.pad(tokens, (0, 40 - len(tokens))), len(tokens)))]
    return {"prompt": prompt, "tokens": tokens[-count:], "text": tokenizer.decode(tokens[-count:])}


def main(directory: Path) -> None:
    published = load_file(hf_hub_download(gpt2.NAME, "model.safetensors"))
    # The tensors named attn.bias are only causal masks.
    weights = {name: jnp.asarray(value) for name, value in published.items() if not name.endswith(".attn.bias")}
    slots, number = Spec((gpt2.HEADS, CONTEXT, gpt2.HEAD_SIZE), jnp.float32), Spec((), jnp.int32)
    xlacall.export_model(
        directory,
        {
            "prefill": Entry(prefill, {"prompt": Spec(("length",), jnp.int32, fill=-1)}, stateful=True),
            "decode": Entry(decode, {"steps": number}, stateful=True),
            "suggest": Entry(suggest, {"texts": Spec(("batch", "window"), jnp.int32, fill=-1)}, batch="batch"),
        },
        weights=weights,
        state={"cache": [{"keys": slots, "values": slots}] * gpt2.LAYERS, "position": number, "token": number},
        sizes={"length": [16, 128], "batch": [1, 8], "window": [16]},
    )
    tokenizer = Tokenizer.from_file(hf_hub_download(gpt2.NAME, "tokenizer.json")).compile()
    (directory / "greedy.json").write_text(json.dumps([greedy(weights, tokenizer, prompt) for prompt in PROMPTS]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
