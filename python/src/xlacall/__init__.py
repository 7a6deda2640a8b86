"""Call XLA custom calls written in Go from JAX, and export JAX programs for Go.

Build a Go package that calls ``export.Handlers`` with ``-buildmode=c-shared``, then::

    lib = xlacall.load("kernels.so")
    y = lib.rms_norm(x, eps=1e-5)                # also under jit, vmap, shard_map and grad
    xlacall.export(predict, "build/model", x)    # for package pjrt, or "xlacall run"
"""

from xlacall._callbacks import named
from xlacall._errors import CallError, Error, ExportError, LoadError
from xlacall._export import Program, export
from xlacall._handler import Handler
from xlacall._leaves import Spec
from xlacall._library import Library, cdll, load, stubs
from xlacall._model import Entry, export_model
from xlacall._objects import Object

__all__ = [
    "CallError",
    "Entry",
    "Error",
    "ExportError",
    "Handler",
    "Library",
    "LoadError",
    "Object",
    "Program",
    "Spec",
    "cdll",
    "export",
    "export_model",
    "load",
    "named",
    "stubs",
]
