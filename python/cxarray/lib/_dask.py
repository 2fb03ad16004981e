"""What Dask is told of cxarray: sizes, tokens, serialisers and a backend."""

import functools
import importlib
import math
import pickle
from typing import Any

import numpy as np

import cxarray as cx

# Dask is optional, so type checkers are not shown it.
_load: Any = importlib.import_module


def _size_of(x: cx.ndarray) -> int:
    """Compute a chunk, and give its size in bytes.

    A worker asks as each task ends. Computing here makes the task do its own work, and
    frees the inputs that a pending chunk would pin unseen.
    """
    cx.eval(x)
    stored = (n for n, step in zip(x.shape, x.strides, strict=True) if step or not n)
    return math.prod(stored) * x.itemsize


def _register_sizeof(sizeof: Any) -> None:
    """Serve the entry point `dask.sizeof`."""
    sizeof.register(cx.ndarray, _size_of)


def _to_numpy(x: cx.ndarray) -> np.ndarray[Any, Any]:
    return np.array(x)


def _from_any(x: object, device: str | None = None) -> cx.ndarray:
    return cx.asarray(x, device=device)


@functools.cache
def _register_chunks() -> None:
    """Tell `dask.array` of the type, and of the functions that it looks up by type."""
    array, lookups = _load("dask.array"), _load("dask.array.dispatch")
    array.register_chunk_type(cx.ndarray)
    _register_sizeof(_load("dask.sizeof").sizeof)
    for lookup, function in [
        (lookups.concatenate_lookup, cx.concatenate),
        (lookups.einsum_lookup, cx.einsum),
        (lookups.empty_lookup, cx.empty),
        (lookups.percentile_lookup, lookups.percentile_lookup.dispatch(np.ndarray)),
        (lookups.take_lookup, cx.take),
        (lookups.tensordot_lookup, cx.tensordot),
        (lookups.to_numpy_dispatch, _to_numpy),
    ]:
        lookup.register(cx.ndarray, function)


def token(x: cx.ndarray) -> object:
    """Identify an array by its kind, device, dtype, shape and elements."""
    _register_chunks()  # This is the first that `from_array` asks of an array.
    elements = np.ascontiguousarray(x).reshape(-1).view(np.uint8)
    digest = _load("dask.base").tokenize(elements)
    return "cxarray", type(x).__name__, x.device, repr(x.dtype), x.shape, digest


def _serialize(x: cx.ndarray) -> tuple[dict[str, Any], list[Any]]:
    buffers: list[pickle.PickleBuffer] = []
    state = pickle.dumps(x, 5, buffer_callback=buffers.append)
    return {}, [state, *(buffer.raw() for buffer in buffers)]


def _deserialize(header: dict[str, Any], frames: list[Any]) -> Any:
    return pickle.loads(frames[0], buffers=frames[1:])


def dask_setup(worker: object = None) -> None:
    """Register cxarray with Dask now, its own serialiser included.

    Only a cluster that leaves Dask's "pickle" serialiser out needs this. Call it in the
    client, and start every worker with `--preload cxarray.lib.dask`: a process that has
    not run it cannot read the arrays of one that has.

    Args:
        worker: What Dask passes to a preload module. It is not used.
    """
    _register_chunks()
    protocol = _load("distributed.protocol")
    protocol.dask_serialize.register(cx.ndarray, _serialize)
    protocol.dask_deserialize.register(cx.ndarray, _deserialize)


def _creator(name: str, prototype: str) -> Any:
    """Wrap one of Dask's own creation functions, which copy a prototype's type."""

    def create(*args: Any, **keywords: Any) -> Any:
        if keywords.get(prototype) is None:
            # Dask would make a NumPy array of a 0-d one.
            keywords[prototype] = cx.empty(0)
        with _load("dask").config.set({"array.backend": "numpy"}):
            return getattr(_load("dask.array"), name)(*args, **keywords)

    return staticmethod(create)


def _make_backend() -> Any:
    """Serve the entry point `dask.array.backends`."""
    _register_chunks()
    convert = _load("dask.utils").Dispatch("to_cxarray")
    convert.register(object, _from_any)

    def to_backend(data: Any, **keywords: Any) -> Any:
        if isinstance(data._meta, cx.ndarray) and not keywords:
            return data
        meta = _from_any(data._meta, **keywords)
        return data.map_blocks(_from_any, meta=meta, **keywords)

    members = {
        "to_backend": staticmethod(to_backend),
        "to_backend_dispatch": staticmethod(lambda: convert),
        "arange": _creator("arange", "like"),
        **{name: _creator(name, "meta") for name in ("empty", "full", "ones", "zeros")},
        # Dask's random arrays are written for NumPy's generators.
        "RandomState": np.random.RandomState,
        "default_bit_generator": np.random.PCG64,
    }
    base = _load("dask.array.backends").ArrayBackendEntrypoint
    return type("CxarrayBackendEntrypoint", (base,), members)()
