"""Downloads all-MiniLM-L6-v2, and exports it for up to 8 texts of up to 256 tokens: export_minilm.py DIRECTORY."""

# mypy: disable-error-code="import-not-found"

import sys

import jax.numpy as jnp
import minilm
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

import xlacall

tokens = xlacall.Spec(("batch", "length"), jnp.int32, fill=0)
xlacall.export_model(
    sys.argv[1],
    {"embed": xlacall.Entry(minilm.embed, {"ids": tokens, "mask": tokens}, batch="batch")},
    weights=load_file(hf_hub_download(minilm.NAME, "model.safetensors")),
    sizes={"batch": [1, 8], "length": [16, 128, 256]},
)
