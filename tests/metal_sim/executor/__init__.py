"""Check MSL and run it on NumPy arrays, with no stand-in for Metal in between.

    kernels = compile(source)
    kernels["scale"].dispatch([x, out], threadgroups=4, threads=64)

executor.h is the C++ interface, and README.md says how it works.
"""

import ctypes
import functools
import json
import os
import sys
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metal_sim import build

ACCESSES = ("constant", "read", "write")


class CompileError(Exception):
    """The checker refused a source, or the executor could not build it."""


class KernelFault(Exception):
    """A kernel did something that has no defined result on a GPU."""


class Parameter(NamedTuple):
    """A kernel's parameter with a `[[buffer(slot)]]` attribute."""

    name: str
    slot: int
    access: str
    is_reference: bool
    element_size: int
    alignment: int


class Offset(NamedTuple):
    """A binding of all of `array`, whose pointer starts `bytes` into it."""

    array: np.ndarray
    bytes: int


class _Binding(ctypes.Structure):
    _fields_ = (
        ("pointer", ctypes.c_void_p),
        ("size", ctypes.c_size_t),
        ("offset", ctypes.c_size_t),
    )


@functools.cache
def _native() -> ctypes.CDLL:
    library = ctypes.CDLL(str(build.library()))
    text, pointer = ctypes.c_char_p, ctypes.c_void_p
    for name, result, arguments in [
        ("compile", pointer, [text] * 4),
        ("release", None, [pointer]),
        ("error", text, [pointer]),
        ("describe", text, [pointer]),
        ("dispatch", text, [pointer, text, pointer, ctypes.c_size_t, pointer, pointer]),
    ]:
        function = getattr(library, f"metal_executor_{name}")
        function.restype, function.argtypes = result, arguments
    return library


class _Compilation:
    def __init__(self, source: str, cache: Path) -> None:
        paths = map(os.fsencode, (sys.executable, build.ROOT, cache))
        self.handle = _native().metal_executor_compile(*paths, source.encode())
        weakref.finalize(self, _native().metal_executor_release, self.handle)


def _bind(buffer: np.ndarray | Offset | None) -> _Binding:
    if buffer is None:
        return _Binding()
    array, offset = buffer if isinstance(buffer, Offset) else (buffer, 0)
    if not array.flags.c_contiguous:
        raise ValueError("a buffer must be a contiguous array")
    return _Binding(array.ctypes.data, array.nbytes, offset)


def _size(extents: int | Sequence[int]) -> ctypes.Array:
    given = extents if isinstance(extents, Sequence) else [extents]
    return (ctypes.c_uint32 * 3)(*[*given, 1, 1][:3])


@dataclass(frozen=True)
class Kernel:
    """A kernel function. It is cooperative if its threads can wait for each other."""

    name: str
    is_cooperative: bool
    parameters: list[Parameter]
    _compilation: _Compilation

    def dispatch(
        self,
        buffers: Sequence[np.ndarray | Offset | None],
        *,
        threadgroups: int | Sequence[int] = 1,
        threads: int | Sequence[int] = 1,
    ) -> None:
        """Run a grid with `buffers[i]` in slot `i`, or raise KernelFault."""
        bindings = (_Binding * len(buffers))(*map(_bind, buffers))
        fault = _native().metal_executor_dispatch(
            self._compilation.handle,
            self.name.encode(),
            bindings,
            len(bindings),
            _size(threadgroups),
            _size(threads),
        )
        if fault:
            raise KernelFault(fault.decode())


def compile(source: str, *, cache: Path | None = None) -> dict[str, Kernel]:
    """Return the kernels of a source by their host names, or raise CompileError."""
    compilation = _Compilation(source, cache or build.cache_folder())
    error = _native().metal_executor_error(compilation.handle)
    if error is not None:
        raise CompileError(error.decode(errors="replace"))
    kernels = {}
    description = json.loads(_native().metal_executor_describe(compilation.handle))
    for kernel, is_cooperative, buffers in description:
        parameters = [
            Parameter(name, slot, ACCESSES[access], bool(is_reference), *layout)
            for name, slot, access, is_reference, *layout in buffers
        ]
        kernels[kernel] = Kernel(kernel, bool(is_cooperative), parameters, compilation)
    return kernels
