"""DLPack, by way of NumPy's capsules, which own the memory that they describe.

NumPy has no code for the narrow floats. They cross it as unsigned integers, and their
capsule is relabelled on the other side.
"""

import ctypes
from typing import Any

import numpy as np

from cxarray import _core
from cxarray._conventions import MISSING, as_integers
from cxarray._core import ndarray

# Memory is unified, so the arrays of every device are where the CPU can reach them.
_CPU = (1, 0)
_UNSIGNED = 1
# DLPack's (code, bits) for each dtype of ml_dtypes that it has.
_NARROW_TYPES = {
    "bfloat16": (4, 16),
    "complex32": (5, 32),
    "float8_e3m4": (7, 8),
    "float8_e4m3": (8, 8),
    "float8_e4m3b11fnuz": (9, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e4m3fnuz": (11, 8),
    "float8_e5m2": (12, 8),
    "float8_e5m2fnuz": (13, 8),
    "float8_e8m0fnu": (14, 8),
}
_NARROW_NAMES = {label: name for name, label in _NARROW_TYPES.items()}
_MAJOR_VERSION = 1
_IS_COPIED = 2


class _Tensor(ctypes.Structure):
    """The start of a DLTensor, with which a legacy capsule's payload begins."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
    )


class _VersionedTensor(ctypes.Structure):
    """The start of a DLManagedTensorVersioned."""

    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


def _capsule_function(name: str, result: Any) -> Any:
    prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)
    return prototype((name, ctypes.pythonapi))


_is_named = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_payload = _capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)


def _tensor_in(capsule: object) -> _Tensor | None:
    """View the tensor of a capsule, unless it is used or of an unknown version."""
    if _is_named(capsule, b"dltensor"):
        return _Tensor.from_address(_payload(capsule, b"dltensor"))
    if _is_named(capsule, b"dltensor_versioned"):
        address = _payload(capsule, b"dltensor_versioned")
        managed = _VersionedTensor.from_address(address)
        tensor: _Tensor = managed.tensor
        return tensor if managed.version[0] == _MAJOR_VERSION else None
    return None


def device_of(x: ndarray, /) -> tuple[int, int]:
    """Give DLPack's name for the CPU, which can reach the memory of every device."""
    return _CPU


def _obstacle(host: np.ndarray[Any, Any], to_numpy: bool) -> str | None:
    """Say why a consumer cannot be given this memory as it is."""
    steps = [step for step, n in zip(host.strides, host.shape, strict=True) if n > 1]
    if any(step % host.itemsize for step in steps):
        return "its strides are not whole elements"
    if to_numpy or host.size == 0:
        return None
    if any(step < 0 for step in steps):
        return "it has a negative stride, on which PyTorch would abort"
    if host.ctypes.data % host.itemsize:
        return "its elements are not aligned"
    return None


def export(
    x: ndarray,
    /,
    *,
    stream: object = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = MISSING,
    copy: bool | None = MISSING,
) -> Any:
    """Evaluate, and give a capsule that shares the elements until it is released.

    Only NumPy is trusted with negative strides, unaligned elements and read-only
    arrays. Unless `copy` is False, other consumers get a copy of those.

    Examples:
        >>> import numpy as np
        >>> x = cx.zeros(2)
        >>> np.from_dlpack(x)[0] = 1
        >>> x
        array([1., 0.])
    """
    # A consumer does not name itself, but NumPy alone spells out these defaults.
    options = (dl_device, copy)
    to_numpy = MISSING not in options and None in options
    if stream is not None:
        raise ValueError(f"__dlpack__: there are no streams. Pass None, not {stream}.")
    if dl_device not in (MISSING, None) and tuple(dl_device or ()) != _CPU:
        raise BufferError(
            f"__dlpack__: cannot export to device {dl_device}, only to the CPU, {_CPU}."
        )
    narrow = _NARROW_TYPES.get(x.dtype.name)
    if not narrow and x.dtype.isbuiltin != 1:
        raise BufferError(
            f"__dlpack__: DLPack has no dtype {x.dtype}. Convert with .astype first."
        )

    host = np.asarray(x)
    versioned = max_version is not None and as_integers(max_version) >= (
        _MAJOR_VERSION,
    )
    may_copy = copy in (MISSING, None) or bool(copy)
    obstacle = _obstacle(host, to_numpy)
    # A legacy capsule has no read-only flag, and PyTorch ignores the new one.
    if not host.flags.writeable and not (versioned and (to_numpy or not may_copy)):
        obstacle = "it is read-only"
    if obstacle and not may_copy:
        raise BufferError(
            f"__dlpack__: cannot share this array, since {obstacle}. Pass copy=None."
        )
    copied = obstacle is not None or (copy is not MISSING and bool(copy))

    if copied:
        host = np.array(x)  # Unlike NumPy's own copy, this one answers Ctrl-C.
    if narrow:
        host = host.view(f"u{host.itemsize}")
    if versioned:
        capsule = host.__dlpack__(max_version=max_version)
        if copied:
            address = _payload(capsule, b"dltensor_versioned")
            _VersionedTensor.from_address(address).flags |= _IS_COPIED
    else:
        capsule = host.__dlpack__()
    if narrow and (tensor := _tensor_in(capsule)) is not None:
        tensor.code = narrow[0]
    return capsule


class _Producer:
    """Stands between NumPy and another library's array, to relabel its capsule."""

    def __init__(self, source: Any, copy: bool | None) -> None:
        self._source, self._copy = source, copy
        self.narrow: tuple[str, _Tensor] | None = None

    def __dlpack__(self, *, max_version: object = None, **ignored: object) -> Any:
        options: dict[str, Any] = {"max_version": max_version} if max_version else {}
        if self._source.__dlpack_device__()[0] != _CPU[0]:
            options |= {"dl_device": _CPU, "copy": self._copy}
        elif self._copy is False and max_version:
            options["copy"] = False
        # If this raises TypeError, NumPy asks again for a legacy capsule.
        capsule = self._source.__dlpack__(**options)
        tensor = _tensor_in(capsule)
        if tensor is not None and (tensor.code, tensor.bits) in _NARROW_NAMES:
            self.narrow = _NARROW_NAMES[tensor.code, tensor.bits], tensor
            tensor.code = _UNSIGNED
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU


def to_numpy(source: object, copy: bool | None) -> np.ndarray[Any, Any]:
    """View another library's array, of any dtype that DLPack and cxarray share."""
    producer = _Producer(source, copy)
    host: np.ndarray[Any, Any] = np.from_dlpack(producer)
    if producer.narrow is None:
        return host
    name, tensor = producer.narrow
    tensor.code = _NARROW_TYPES[name][0]  # Its owner may read it when it frees it.
    return host.view(_core.supported_dtype(name, "from_dlpack"))
