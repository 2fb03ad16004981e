"""The compiled extension: the array type, the ufuncs and the primitives.

Every `ArrayLike` parameter accepts whatever `asarray` does. A `caller` is the name that
error messages give for the operation. Axes may be negative, and a bad one raises
`numpy.exceptions.AxisError`.
"""

import enum
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from types import EllipsisType, GenericAlias
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    SupportsIndex,
    TypeAlias,
    TypedDict,
    TypeVar,
    final,
    overload,
    type_check_only,
)

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray._flat import flatiter

_Function = TypeVar("_Function", bound=Callable[..., Any])

_Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
_Axes: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
_Index: TypeAlias = SupportsIndex | slice | EllipsisType | ArrayLike | None
_Out: TypeAlias = ndarray | np.ndarray[Any, Any] | None

@final
class _Flags:
    @property
    def c_contiguous(self) -> bool: ...
    @property
    def f_contiguous(self) -> bool: ...
    @property
    def contiguous(self) -> bool: ...
    @property
    def fortran(self) -> bool: ...
    @property
    def forc(self) -> bool: ...
    @property
    def fnc(self) -> bool: ...
    @property
    def owndata(self) -> bool: ...
    @property
    def aligned(self) -> bool: ...
    writeable: bool
    def __getitem__(self, key: str) -> bool: ...
    def __setitem__(self, key: str, value: bool) -> None: ...

class ndarray:
    __array_priority__: ClassVar[float]
    @property
    def shape(self) -> tuple[int, ...]: ...
    @shape.setter
    def shape(self, value: _Shape) -> None: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def flags(self) -> _Flags: ...
    @property
    def base(self) -> Any: ...
    @property
    def device(self) -> str: ...
    @property
    def T(self) -> ndarray: ...
    @property
    def mT(self) -> ndarray: ...
    @property
    def real(self) -> ndarray: ...
    @real.setter
    def real(self, value: ArrayLike) -> None: ...
    @property
    def imag(self) -> ndarray: ...
    @imag.setter
    def imag(self, value: ArrayLike) -> None: ...
    def item(self, *index: SupportsIndex | tuple[SupportsIndex, ...]) -> Any: ...
    def tolist(self) -> Any: ...
    def tobytes(self, order: str | None = "C") -> bytes: ...
    def fill(self, value: ArrayLike, /) -> None: ...
    def setflags(
        self,
        write: bool | None = None,
        align: bool | None = None,
        uic: bool | None = None,
    ) -> None: ...
    def astype(
        self,
        dtype: DTypeLike | None,
        order: str | None = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
        *,
        device: str | None = None,
    ) -> ndarray: ...
    def copy(self, order: str | None = "C") -> ndarray: ...
    def view(self, dtype: DTypeLike | None = ...) -> ndarray: ...
    def reshape(
        self, *shape: _Shape, order: str | None = "C", copy: bool | None = None
    ) -> ndarray: ...
    def ravel(self, order: str | None = "C") -> ndarray: ...
    def flatten(self, order: str | None = "C") -> ndarray: ...
    def transpose(self, *axes: _Shape | None) -> ndarray: ...
    def swapaxes(self, axis1: SupportsIndex, axis2: SupportsIndex) -> ndarray: ...
    def squeeze(self, axis: _Axes = None) -> ndarray: ...
    def conj(self) -> ndarray: ...
    def conjugate(self) -> ndarray: ...
    def to_device(self, device: str, /, *, stream: None = None) -> ndarray: ...

    # For `initial` and `where`, None and `numpy._NoValue` both mean "not given".
    def sum(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: _Out = None,
        keepdims: bool = False,
        initial: ArrayLike | None = ...,
        where: ArrayLike | None = True,
    ) -> ndarray: ...
    def prod(
        self,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: _Out = None,
        keepdims: bool = False,
        initial: ArrayLike | None = ...,
        where: ArrayLike | None = True,
    ) -> ndarray: ...
    def min(
        self,
        axis: _Axes = None,
        out: _Out = None,
        keepdims: bool = False,
        initial: ArrayLike | None = ...,
        where: ArrayLike | None = True,
    ) -> ndarray: ...
    def max(
        self,
        axis: _Axes = None,
        out: _Out = None,
        keepdims: bool = False,
        initial: ArrayLike | None = ...,
        where: ArrayLike | None = True,
    ) -> ndarray: ...
    def any(
        self,
        axis: _Axes = None,
        out: _Out = None,
        keepdims: bool = False,
        *,
        where: ArrayLike | None = True,
    ) -> ndarray: ...
    def all(
        self,
        axis: _Axes = None,
        out: _Out = None,
        keepdims: bool = False,
        *,
        where: ArrayLike | None = True,
    ) -> ndarray: ...

    # The package composes these and attaches them to the type.
    def mean(
        self,
        /,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: _Out = None,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
    ) -> ndarray: ...
    def var(
        self,
        /,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: _Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        mean: ArrayLike | None = None,
        correction: float | None = None,
    ) -> ndarray: ...
    def std(
        self,
        /,
        axis: _Axes = None,
        dtype: DTypeLike | None = None,
        out: _Out = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: ArrayLike = True,
        mean: ArrayLike | None = None,
        correction: float | None = None,
    ) -> ndarray: ...
    def argmin(
        self,
        /,
        axis: SupportsIndex | None = None,
        out: _Out = None,
        *,
        keepdims: bool = False,
    ) -> ndarray: ...
    def argmax(
        self,
        /,
        axis: SupportsIndex | None = None,
        out: _Out = None,
        *,
        keepdims: bool = False,
    ) -> ndarray: ...
    def clip(
        self,
        /,
        min: ArrayLike | None = None,
        max: ArrayLike | None = None,
        out: _Out = None,
        **kwargs: Any,
    ) -> ndarray: ...
    def round(self, /, decimals: SupportsIndex = 0, out: _Out = None) -> ndarray: ...
    def dot(self, /, b: ArrayLike, out: _Out = None) -> ndarray: ...
    def take(
        self,
        /,
        indices: ArrayLike,
        axis: SupportsIndex | None = None,
        out: _Out = None,
        mode: str | None = "raise",
    ) -> ndarray: ...
    def put(
        self, /, indices: ArrayLike, values: ArrayLike, mode: str | None = "raise"
    ) -> None: ...
    def repeat(
        self, /, repeats: ArrayLike, axis: SupportsIndex | None = None
    ) -> ndarray: ...
    def compress(
        self,
        /,
        condition: ArrayLike,
        axis: SupportsIndex | None = None,
        out: _Out = None,
    ) -> ndarray: ...
    def cumsum(
        self,
        /,
        axis: SupportsIndex | None = None,
        dtype: DTypeLike | None = None,
        out: _Out = None,
    ) -> ndarray: ...
    def cumprod(
        self,
        /,
        axis: SupportsIndex | None = None,
        dtype: DTypeLike | None = None,
        out: _Out = None,
    ) -> ndarray: ...
    def sort(
        self,
        /,
        axis: SupportsIndex = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> None: ...
    def argsort(
        self,
        /,
        axis: SupportsIndex | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> ndarray: ...
    def searchsorted(
        self,
        /,
        v: ArrayLike,
        side: Literal["left", "right"] = "left",
        sorter: ArrayLike | None = None,
    ) -> ndarray: ...
    def nonzero(self) -> tuple[ndarray, ...]: ...
    def diagonal(
        self,
        /,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
    ) -> ndarray: ...
    def trace(
        self,
        /,
        offset: SupportsIndex = 0,
        axis1: SupportsIndex = 0,
        axis2: SupportsIndex = 1,
        dtype: DTypeLike | None = None,
        out: _Out = None,
    ) -> ndarray: ...
    def choose(
        self,
        /,
        choices: Sequence[ArrayLike] | ndarray,
        out: _Out = None,
        mode: str = "raise",
    ) -> ndarray: ...
    def partition(
        self,
        kth: ArrayLike,
        /,
        axis: SupportsIndex = -1,
        kind: str = "introselect",
        order: None = None,
    ) -> None: ...
    def argpartition(
        self,
        /,
        kth: ArrayLike,
        axis: SupportsIndex | None = -1,
        kind: str = "introselect",
        order: None = None,
    ) -> ndarray: ...
    def resize(self, *new_shape: _Shape, refcheck: bool = True) -> None: ...
    def byteswap(self, inplace: bool = False) -> ndarray: ...
    def getfield(self, dtype: DTypeLike, offset: SupportsIndex = 0) -> ndarray: ...
    def setfield(
        self, val: ArrayLike, /, dtype: DTypeLike, offset: SupportsIndex = 0
    ) -> None: ...
    def tofile(self, fid: Any, /, sep: str = "", format: str = "%s") -> None: ...
    def dump(self, file: Any) -> None: ...
    def dumps(self) -> bytes: ...
    @property
    def data(self) -> memoryview: ...
    @property
    def flat(self) -> flatiter: ...
    @flat.setter
    def flat(self, value: ArrayLike) -> None: ...
    def __class_getitem__(cls, item: Any, /) -> GenericAlias: ...
    def __array__(
        self, dtype: DTypeLike | None = None, /, *, copy: bool | None = None
    ) -> np.ndarray[Any, Any]: ...
    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any
    ) -> Any: ...
    def __array_function__(
        self,
        /,
        func: Callable[..., Any],
        types: Collection[type],
        args: tuple[Any, ...],
        kwargs: Mapping[str, Any],
    ) -> Any: ...
    def __array_namespace__(self, /, *, api_version: str | None = None) -> Any: ...
    def __dlpack__(
        self,
        /,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = ...,
        copy: bool | None = ...,
    ) -> Any: ...
    def __dlpack_device__(self, /) -> tuple[int, int]: ...
    def __dask_tokenize__(self, /) -> object: ...
    def __copy__(self, /) -> Self: ...
    def __deepcopy__(self, memo: object = None, /) -> Self: ...
    def __getitem__(self, key: _Index | tuple[_Index, ...], /) -> ndarray: ...
    def __setitem__(
        self, key: _Index | tuple[_Index, ...], value: ArrayLike, /
    ) -> None: ...
    def __iter__(self) -> Iterator[ndarray]: ...
    def __reversed__(self) -> Iterator[ndarray]: ...
    def __len__(self) -> int: ...
    def __contains__(self, value: object, /) -> bool: ...
    def __bool__(self) -> bool: ...
    def __bytes__(self) -> bytes: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...
    def __complex__(self) -> complex: ...
    def __index__(self) -> int: ...
    def __format__(self, spec: str, /) -> str: ...
    def _repr_html_(self) -> str | None: ...
    # Only real scalars have these, but what `x.sum()` gives is typed as an ndarray.
    def __round__(self, ndigits: SupportsIndex | None = None, /) -> Any: ...
    def __trunc__(self) -> int: ...
    def __floor__(self) -> int: ...
    def __ceil__(self) -> int: ...
    def is_integer(self) -> bool: ...
    def as_integer_ratio(self) -> tuple[int, int]: ...
    def __neg__(self) -> ndarray: ...
    def __pos__(self) -> ndarray: ...
    def __abs__(self) -> ndarray: ...
    def __invert__(self) -> ndarray: ...
    def __eq__(self, other: object, /) -> ndarray: ...  # type: ignore[override]
    def __ne__(self, other: object, /) -> ndarray: ...  # type: ignore[override]
    def __lt__(self, other: ArrayLike, /) -> ndarray: ...
    def __le__(self, other: ArrayLike, /) -> ndarray: ...
    def __gt__(self, other: ArrayLike, /) -> ndarray: ...
    def __ge__(self, other: ArrayLike, /) -> ndarray: ...
    def __add__(self, other: ArrayLike, /) -> ndarray: ...
    def __radd__(self, other: ArrayLike, /) -> ndarray: ...
    def __iadd__(self, other: ArrayLike, /) -> Self: ...
    def __sub__(self, other: ArrayLike, /) -> ndarray: ...
    def __rsub__(self, other: ArrayLike, /) -> ndarray: ...
    def __isub__(self, other: ArrayLike, /) -> Self: ...
    def __mul__(self, other: ArrayLike, /) -> ndarray: ...
    def __rmul__(self, other: ArrayLike, /) -> ndarray: ...
    def __imul__(self, other: ArrayLike, /) -> Self: ...
    def __truediv__(self, other: ArrayLike, /) -> ndarray: ...
    def __rtruediv__(self, other: ArrayLike, /) -> ndarray: ...
    def __itruediv__(self, other: ArrayLike, /) -> Self: ...
    def __floordiv__(self, other: ArrayLike, /) -> ndarray: ...
    def __rfloordiv__(self, other: ArrayLike, /) -> ndarray: ...
    def __ifloordiv__(self, other: ArrayLike, /) -> Self: ...
    def __mod__(self, other: ArrayLike, /) -> ndarray: ...
    def __rmod__(self, other: ArrayLike, /) -> ndarray: ...
    def __imod__(self, other: ArrayLike, /) -> Self: ...
    def __pow__(self, other: ArrayLike, /) -> ndarray: ...
    def __rpow__(self, other: ArrayLike, /) -> ndarray: ...
    def __ipow__(self, other: ArrayLike, /) -> Self: ...
    def __matmul__(self, other: ArrayLike, /) -> ndarray: ...
    def __rmatmul__(self, other: ArrayLike, /) -> ndarray: ...
    def __imatmul__(self, other: ArrayLike, /) -> Self: ...
    def __lshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __rlshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __ilshift__(self, other: ArrayLike, /) -> Self: ...
    def __rshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __rrshift__(self, other: ArrayLike, /) -> ndarray: ...
    def __irshift__(self, other: ArrayLike, /) -> Self: ...
    def __and__(self, other: ArrayLike, /) -> ndarray: ...
    def __rand__(self, other: ArrayLike, /) -> ndarray: ...
    def __iand__(self, other: ArrayLike, /) -> Self: ...
    def __or__(self, other: ArrayLike, /) -> ndarray: ...
    def __ror__(self, other: ArrayLike, /) -> ndarray: ...
    def __ior__(self, other: ArrayLike, /) -> Self: ...
    def __xor__(self, other: ArrayLike, /) -> ndarray: ...
    def __rxor__(self, other: ArrayLike, /) -> ndarray: ...
    def __ixor__(self, other: ArrayLike, /) -> Self: ...
    def __divmod__(self, other: ArrayLike, /) -> tuple[ndarray, ndarray]: ...
    def __rdivmod__(self, other: ArrayLike, /) -> tuple[ndarray, ndarray]: ...

# What NumPy would return as a scalar: 0-d, lazy, immutable and aliasing nothing. Every
# instance is of one of the four subclasses, which are registered with `numbers`.
class scalar(ndarray):
    def __hash__(self) -> int: ...

@final
class bool_scalar(scalar): ...

@final
class integer_scalar(scalar):
    @property
    def numerator(self) -> int: ...
    @property
    def denominator(self) -> int: ...

@final
class real_scalar(scalar): ...

@final
class complex_scalar(scalar): ...

@final
class ufunc:
    @property
    def __name__(self) -> str: ...
    @property
    def nin(self) -> int: ...
    @property
    def nout(self) -> int: ...
    @property
    def nargs(self) -> int: ...
    @property
    def identity(self) -> Any: ...
    @property
    def signature(self) -> str | None: ...
    @property
    def types(self) -> list[str]: ...
    @property
    def ntypes(self) -> int: ...
    # The result is an ndarray, a tuple of them, or whatever was given as `out`.
    def __call__(
        self,
        /,
        *operands: ArrayLike | None,
        out: _Out | tuple[_Out, ...] | EllipsisType = None,
        where: ArrayLike = True,
        casting: str = "same_kind",
        order: str | None = "K",
        dtype: DTypeLike | None = None,
        subok: bool = True,
        signature: str | tuple[DTypeLike | None, ...] = ...,
    ) -> Any: ...
    def reduce(
        self,
        array: ArrayLike,
        axis: _Axes = 0,
        dtype: DTypeLike | None = None,
        out: _Out | tuple[_Out] | EllipsisType = None,
        keepdims: bool = False,
        initial: ArrayLike | None = ...,
        where: ArrayLike | None = True,
    ) -> Any: ...
    def outer(self, a: ArrayLike, b: ArrayLike, /, **kwargs: Any) -> Any: ...
    def accumulate(
        self,
        array: ArrayLike,
        axis: _Axes = 0,
        dtype: DTypeLike | None = None,
        out: _Out | tuple[_Out] | EllipsisType = None,
    ) -> Any: ...
    def reduceat(
        self,
        array: ArrayLike,
        /,
        indices: ArrayLike,
        axis: SupportsIndex = 0,
        dtype: DTypeLike | None = None,
        out: _Out | tuple[_Out] | EllipsisType = None,
    ) -> Any: ...
    def at(
        self,
        a: ndarray | np.ndarray[Any, Any],
        indices: _Index | tuple[_Index, ...],
        b: ArrayLike | None = ...,
        /,
    ) -> None: ...

# By name: the table's ufunc rows, divmod, modf, frexp and matmul.
ufuncs: dict[str, ufunc]
matmul: ufunc
# What `__array_ufunc__` calls for those of NumPy's ufuncs that the package composes.
composed_ufuncs: dict[np.ufunc, Callable[..., Any]]
# NumPy's three-operand clip ufunc: clip(x, low, high, out=..., ...).
clip: ufunc

# Conversion and creation.

def asarray(
    a: object,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
    like: object = None,
) -> ndarray: ...
def array(
    object: object,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: str | None = None,
    like: object = None,
) -> ndarray: ...
def unpickle(
    elements: ArrayLike, device: str, scalar: bool, version: int = 1
) -> ndarray:
    """Rebuild a pickled array. A device that is absent here becomes "auto"."""

def host_view(x: ndarray, /) -> np.ndarray[Any, Any]:
    """Evaluate, and give the elements as they are now, as a read-only NumPy array.

    Unlike `np.asarray`, this neither shares the array nor copies bytes that another
    array also holds.
    """

def empty(
    shape: _Shape,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    device: str | None = None,
) -> ndarray: ...
def full(
    shape: _Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = "C",
    device: str | None = None,
    caller: str = "full",
) -> ndarray:
    """Broadcast `fill_value` lazily. The default dtype is the value's own."""

def like(
    caller: str,
    model: ArrayLike,
    dtype: DTypeLike | None,
    order: str | None,
    shape: _Shape | None,
    device: str | None,
    fill_value: ArrayLike = ...,
) -> ndarray:
    """Do as `full`, or without a value as `empty`, taking each None from `model`."""

def iota(count: SupportsIndex, device: str | None = None) -> ndarray:
    """Give the int64 values from 0 up to `count`. Fused, they take no memory."""

def supported_dtype(dtype: DTypeLike | None, caller: str = "dtype") -> np.dtype[Any]:
    """Give the native dtype object, or raise TypeError if no array can have it."""

def normalize_axis(axis: SupportsIndex, ndim: int, caller: str) -> int:
    """Count an axis from the front, or raise AxisError."""

def normalize_axes(axes: _Shape | None, ndim: int, caller: str) -> tuple[int, ...]:
    """Count distinct axes from the front. None stands for all of them."""

# Primitives.

def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> ndarray:
    """Choose as `numpy.where` does, with its promotion."""

def apply_row(name: str, /, *operands: ArrayLike) -> ndarray:
    """Apply any row of the op table. Nothing promotes: the dtypes must be a loop."""

class Combiner: ...

def gather(
    table: ArrayLike,
    indices: Sequence[ArrayLike],
    axes: Sequence[int],
    caller: str,
    checked: bool = True,
) -> ndarray:
    """Give `table[indices[0][p], ..., indices[-1][p], p]` for each position `p`.

    The indices and the table's remaining axes broadcast together. `axes` are the
    numbers that an error gives the indexed axes. An index that is out of range raises
    IndexError, at the call if it is known and else at a read, or if not `checked` picks
    some element.
    """

def scatter(
    table: ndarray,
    indices: Sequence[ArrayLike],
    axes: Sequence[int],
    values: ArrayLike,
    caller: str,
    combiner: Combiner | None = None,
    checked: bool = True,
) -> None:
    """Assign to the elements that `gather` would read, or combine values into them."""

def combiner(
    function: Callable[[ndarray, ndarray], ndarray],
    element: DTypeLike,
    update: DTypeLike,
    reorderable: bool,
) -> Combiner | None:
    """Trace a function, or give None unless it is elementwise and gives `element`."""

def scan(op: str, x: ArrayLike, axis: int, keys: ArrayLike | None = None) -> ndarray:
    """Accumulate a row of the op table, starting afresh wherever the key changes."""

def sort(
    x: ArrayLike, axis: int, rank: int | None = None, with_next: bool = False
) -> ndarray:
    """With a `rank`, it need only partition about that place, and perhaps the next."""

def argsort(
    x: ArrayLike, axis: int, rank: int | None = None, with_next: bool = False
) -> ndarray: ...
def search_at_once(table: ndarray, values: ndarray, right: bool) -> ndarray | None:
    """Do `searchsorted` if both are at hand with one dtype, and the values are few."""

def recurrence(a: ndarray, b: ndarray, axis: int) -> ndarray:
    """Give `h = a * h + b` along an axis. The two have one shape and inexact dtype."""

def fft(
    x: ndarray,
    axes: Sequence[int],
    form: Literal["complex", "from_real", "to_real"],
    inverse: bool,
    divisor: Literal["one", "root_of_n", "n"],
    odd: bool = False,
) -> ndarray:
    """Transform axes that are longer than 1, as cxarray/ops/settings.h describes."""

def linalg(
    routine: str, operands: Sequence[ndarray], options: int = 0
) -> list[ndarray]:
    """Give the results of a routine of cxarray/ops/routines.h, lazily."""

def interpolate(x: ndarray, xp: ndarray, fp: ndarray) -> ndarray | None:
    """Give `interp` of float64 at once, or None unless that is cheap and unobserved."""

def is_at_hand(x: ndarray) -> bool: ...
def index_bounds(x: ndarray) -> tuple[int, int] | None:
    """Give the least and the greatest of some integers, if they are at hand."""

# These do the common cases with no composing, and decline the rest.
def try_take(a: object, index: object, axis: object) -> ndarray | None: ...
def try_compress(a: object, index: object, axis: object) -> ndarray | None: ...
@overload
def try_nonzero(a: object, flat: Literal[True]) -> ndarray | None: ...
@overload
def try_nonzero(a: object, flat: Literal[False]) -> tuple[ndarray, ...] | None: ...
def try_count_nonzero(a: object) -> ndarray | None: ...
def try_add_at(a: object, indices: object, b: object) -> bool: ...
def effective_device(*arrays: object) -> str: ...
def concatenate(
    arrays: Sequence[ArrayLike],
    axis: SupportsIndex = 0,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
    caller: str = "concatenate",
) -> ndarray:
    """Join along an existing axis, with NumPy's promotion and checks."""

def roll(x: ArrayLike, shifts: Sequence[SupportsIndex], /) -> ndarray:
    """Rotate every axis. `shifts` has one integer for each."""

def broadcast_to(x: ArrayLike, shape: _Shape, /) -> ndarray:
    """Give a read-only view."""

def strided_view(
    x: ndarray,
    shape: Sequence[int],
    strides: Sequence[int],
    offset: int = 0,
    *,
    writeable: bool = True,
) -> ndarray:
    """Alias `x` with strides in bytes, starting `offset` bytes from its first element.

    Raises ValueError if the window leaves the bytes that `x` spans, or if its elements
    are not aligned with those of `x`. A window that may overlap itself is read-only.
    """

def to_scalar(x: ndarray, /) -> ndarray:
    """Turn a 0-d array into a lazy scalar. Any other array is returned as it is."""

def store(
    out: _Out,
    result: ndarray,
    /,
    *,
    casting: str = "same_kind",
    where: ArrayLike = True,
    caller: str = "out",
) -> Any:
    """Write `result`, broadcast, to `out` and return `out`, or `result` without one."""

def shares_storage(a: ndarray, b: ndarray, /) -> bool:
    """Tell whether both are views of one array, whether or not their elements meet."""

# Dtypes.

_Traced: TypeAlias = Callable[[tuple[ndarray, ...]], Any]

def define_dtype(
    dtype: DTypeLike,
    storage: DTypeLike,
    compute: DTypeLike,
    decode: _Traced,
    encoders: dict[np.dtype[Any], _Traced],
    ops: dict[str, _Traced],
    only_own_ops: bool,
    part: DTypeLike | None,
    rules: object,
) -> bool:
    """Trace the functions, and add the dtype unless it is there. Tell if it was new.

    `encoders` goes by the dtype that each takes, and `ops` by row. `part` is the dtype
    of a complex element's halves. `rules`, unless None, answer in place of NumPy.
    """

def describe_dtype(dtype: object) -> tuple[np.dtype[Any], Any] | None:
    """Give a dtype's compute dtype and its rules, or None if arrays cannot have it."""

# User kernels.

@final
class MetalProgram:
    """A user's kernel, compiled. Plans are cached under its identity."""

def metal_prelude() -> str:
    """Give the text that the source of a user's kernel starts with."""

def require_metal(caller: str, /, *inputs: ndarray) -> None:
    """Raise unless a user's kernel can run on these arrays now."""

def compile_metal(source: str, entry: str) -> MetalProgram:
    """Compile a kernel function, or raise RuntimeError with the compiler's words."""

def run_metal(
    caller: str,
    program: MetalProgram,
    inputs: Sequence[ndarray],
    shapes: Sequence[_Shape],
    dtypes: Sequence[DTypeLike],
    fills: Sequence[bytes] | None,
    grid: _Shape,
    threadgroup: _Shape | None,
) -> list[ndarray]:
    """Record a launch. `fills` has one element for each output to start from."""

# Evaluation and accounting.

@type_check_only
class _KernelReport(TypedDict):
    device: str
    label: str
    domain: tuple[int, ...]
    listing: str
    source: str
    ops: list[str]
    loads: int
    stores: int

@type_check_only
class _Row(TypedDict):
    name: str
    doc: str
    arity: int
    types: list[str]
    max_ulp: float
    complex_ulp: float
    cancels: bool
    reorderable: bool
    ufunc: bool

@type_check_only
class _Options(TypedDict):
    device: str
    threads: int  # Zero uses every core.
    eager: bool
    deterministic: bool
    forbid_fallback: bool
    cpu_only: bool  # Even for arrays that name the GPU.

def eval(*arrays: object) -> None: ...
def start_computing(*arrays: ndarray) -> None:
    """Like `eval`, but it waits for no GPU and leaves errors to the reads."""

def explain(*arrays: object) -> list[_KernelReport]: ...
def counters() -> dict[str, int]:
    """Give the fields of `cx::Counters` by name."""

def count_fallback(name: str, /) -> None:
    """Count a call that NumPy runs in our place, or raise if that is forbidden."""

def start_kernel_log() -> None:
    """Start timing kernels. Calls nest, and the outermost empties the log."""

def stop_kernel_log() -> None: ...
def kernel_log() -> dict[tuple[str, str], tuple[int, int, float]]:
    """Map (device, label) to (calls, elements, seconds)."""

def pool_usage() -> dict[str, int]:
    """Give live_bytes, peak_bytes and cached_bytes."""

def reset_peak() -> None: ...
def release_pool() -> None: ...
def physical_memory() -> int: ...
def backlog() -> dict[str, int]:
    """Give nodes, work, pinned_nodes and pinned_bytes."""

def cached_plans() -> int: ...
def clear_caches() -> None: ...
def get_default_options() -> _Options: ...
def set_default_options(options: _Options, /) -> None: ...
def get_thread_options() -> _Options | None: ...
def set_thread_options(options: _Options | None, /) -> None: ...
def require_device(device: str, /) -> None:
    """Raise ValueError for an unknown name, and RuntimeError for an absent device."""

def call_on_common_device(
    function: Any, arguments: tuple[Any, ...], keywords: dict[str, Any], name: str, /
) -> Any:
    """Call on the device of the arrays, in lists too, and tag the new ones it gives."""

def with_shortcut(function: _Function, /) -> _Function:
    """Let the plainest calls of the product with that name run no Python."""

def gpu_name() -> str: ...
def get_tuning() -> dict[str, int]: ...
def set_tuning(**values: int) -> None:
    """Change fields of `cx::Tuning`, and clear the caches."""

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def use_instruction_set(name: str, /) -> None:
    """Switch to another build of the CPU loops, and clear the caches."""

def op_table() -> list[_Row]: ...

# Recording.

_Kind: TypeAlias = Literal[
    "input",
    "iota",
    "map",
    "cast",
    "gather",
    "roll",
    "reduce",
    "matmul",
    "scan",
    "sort",
    "argsort",
    "argreduce",
    "recurrence",
    "fft",
    "linalg",
    "custom",
    "join",
    "update",
]

@final
class Recorder:
    """Calls `callback(kind, op, operands, result)` for each operation of its thread.

    `op` names the row of a map, a reduce or a scan, and is None otherwise. The arrays
    are read-only. Writes, copies and `where` go unheard, and so does what the callback
    computes. What it raises propagates from the operation, which then has no effect.
    """

    def __init__(
        self,
        callback: Callable[[_Kind, str | None, tuple[ndarray, ...], ndarray], object],
    ) -> None: ...
    def start(self) -> None: ...
    def stop(self) -> None: ...

class Hearing(enum.Enum):
    all = ...
    nothing = ...
    refuses = ...

@type_check_only
class _Trace:
    """See cxarray/runtime/trace/."""

    hearing: Hearing
    def start(self) -> None: ...
    def stop(self) -> None: ...
    def follows(self, x: ndarray, /) -> bool: ...

@final
class Tape(_Trace):
    def watch(self, argument: ndarray, /) -> ndarray: ...
    def add(
        self,
        operands: Sequence[ndarray],
        results: Sequence[ndarray],
        needs: Sequence[bool],
        pull_back: Callable[..., Sequence[ndarray | None]],
        apply: Callable[[list[ndarray]], Sequence[ndarray]] | None,
        /,
    ) -> list[ndarray]: ...
    def open_region(self) -> None: ...
    def close_region(self) -> None: ...
    def vjp(
        self, results: list[ndarray], cotangents: list[ndarray], last: bool, /
    ) -> list[ndarray | None]: ...

@final
class Tangents(_Trace):
    def watch(self, primal: ndarray, tangent: ndarray, /) -> ndarray: ...
    def adopt(self, primal: ndarray, tangent: ndarray, /) -> ndarray: ...
    def tangent_of(self, x: ndarray, /) -> ndarray | None: ...

@final
class Batch(_Trace):
    def __init__(self, size: int) -> None: ...
    def watch(self, batch: ndarray, /) -> ndarray: ...
    def gathered(self, x: ndarray, /) -> ndarray: ...

def is_traced(*arrays: object) -> bool:
    """Tell whether a trace follows one of the arrays, which may be in lists."""

def whole_batch(x: ndarray, /) -> ndarray:
    """Give `x` a leading axis for each `vmap` that maps it, so that it can be read."""
