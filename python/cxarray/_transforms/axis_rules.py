"""The rules of scans, recurrences, sorts and FFTs."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._conventions import along, normalize_axes, normalize_axis
from cxarray._core import asarray, ndarray
from cxarray._manipulation import flip
from cxarray._selection import take_along_axis
from cxarray._transforms import traces
from cxarray._transforms.primitive import Arrays, Primitive
from cxarray._transforms.traces import Changes, or_zeros


def _shifted(x: ndarray, axis: int, shift: int) -> ndarray:
    """Rotate along an axis, without expanding what is only broadcast."""
    repeats = [stride == 0 for stride in x.strides]
    compact = x[(*(slice(0, 1) if repeat else slice(None) for repeat in repeats), ...)]
    shifts = [shift * (i == axis) for i in range(x.ndim)]
    return _core.broadcast_to(_core.roll(compact, shifts), x.shape)


def _is_first(x: ndarray, axis: int) -> ndarray:
    return along(_core.iota(x.shape[axis], device=x.device) == 0, axis, x.ndim)


class _Recurrence(Primitive):
    def __init__(self, axis: int) -> None:
        self._axis = axis

    def compute(self, *x: ndarray) -> Arrays:
        return [_core.recurrence(x[0], x[1], self._axis)]

    def needs(self, wanted: Sequence[bool], results: int) -> Sequence[bool]:
        return True, False, wanted[0]

    def _times_previous(self, factor: ndarray, h: ndarray) -> ndarray:
        product = factor * _shifted(h, self._axis, 1)
        return _core.where(_is_first(h, self._axis), 0, product)

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        da, db = dx
        if da is not None:
            term = self._times_previous(da, y[0])
            db = term if db is None else db + term
        return self(x[0], or_zeros(db, x[1]))

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        # It runs on conjugates, which leaves a broadcast `a` as it is.
        following = flip(_shifted(x[0], self._axis, -1), self._axis)
        g = flip(or_zeros(dy[0], y[0]).conj(), self._axis)
        total = flip(self(following, g)[0], self._axis)
        da = self._times_previous(total, y[0]).conj() if wanted[0] else None
        return da, total.conj() if wanted[1] else None

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        return _Recurrence(self._axis + 1)(*x)


def recurrence(a: ndarray, b: ndarray, axis: int) -> ndarray:
    return _Recurrence(normalize_axis(axis, b.ndim, "linear_recurrence"))(a, b)[0]


class _Scan(Primitive):
    """Its operands are the elements, and perhaps keys."""

    def __init__(self, op: str, axis: int) -> None:
        self._op, self._axis = op, axis

    def compute(self, *x: ndarray) -> Arrays:
        return [_core.scan(self._op, x[0], self._axis, *x[1:])]

    def needs(self, wanted: Sequence[bool], results: int) -> Sequence[bool]:
        nonlinear = self._op != "add"
        return nonlinear, *[True] * (len(wanted) - 1), nonlinear

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        v = or_zeros(dx[0], x[0])
        if self._op == "add":
            return self(v, *x[1:])
        starts = _is_first(v, self._axis)
        if len(x) > 1:
            starts = starts | (x[1] != _shifted(x[1], self._axis, 1))
        # Where a run starts, any operands will do whose slopes are finite.
        operands = [
            _core.where(starts, 1, each)
            for each in (_shifted(y[0], self._axis, 1), x[0])
        ]

        def slope(*tangents: ndarray | None) -> ndarray:
            (found,) = traces.push_forward(
                lambda *pair: [_core.apply_row(self._op, *pair)], operands, tangents
            )
            return or_zeros(found, v)

        carried = _core.where(starts, 0, slope(_core.full((), 1, v.dtype), None))
        added = _core.where(starts, v, slope(None, v))
        return _Recurrence(self._axis)(carried, added)

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        if self._op != "add":
            return super().pull_back(x, y, dy, wanted)
        backwards = [flip(each, self._axis) for each in (or_zeros(dy[0], y[0]), *x[1:])]
        return [flip(self(*backwards)[0], self._axis), *[None] * (len(x) - 1)]

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        return _Scan(self._op, self._axis + 1)(*x)


def scan(op: str, x: ArrayLike, axis: int, keys: ArrayLike | None = None) -> ndarray:
    operands = [asarray(each) for each in (x, keys) if each is not None]
    return _Scan(op, normalize_axis(axis, operands[0].ndim, "scan"))(*operands)[0]


class _Argsort(Primitive):
    def __init__(self, axis: int) -> None:
        self._axis = axis

    def compute(self, *x: ndarray) -> Arrays:
        return [_core.argsort(x[0], self._axis)]

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        return _Argsort(self._axis + 1)(*x)


def argsort(x: ArrayLike, axis: int, *_partition: object) -> ndarray:
    x = asarray(x)
    return _Argsort(normalize_axis(axis, x.ndim, "sort"))(x)[0]


def sort(x: ArrayLike, axis: int, *_partition: object) -> ndarray:
    return take_along_axis(x, argsort(x, axis), axis)


class Argreduce(Primitive):
    """The method `argmin` or `argmax`, along an axis that it keeps."""

    def __init__(self, name: str, axis: int) -> None:
        self._name, self._axis = name, axis

    def compute(self, *x: ndarray) -> Arrays:
        return [getattr(x[0], self._name)(self._axis, keepdims=True)]

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        return Argreduce(self._name, self._axis + 1)(*x)


class _Fft(Primitive):
    def __init__(
        self, axes: Sequence[int], form: Any, inverse: bool, divisor: Any, odd: bool
    ) -> None:
        self._axes, self._form, self._inverse = axes, form, inverse
        self._divisor, self._odd = divisor, odd

    def compute(self, *x: ndarray) -> Arrays:
        settings = self._form, self._inverse, self._divisor, self._odd
        return [_core.fft(x[0], self._axes, *settings)]

    def needs(self, wanted: Sequence[bool], results: int) -> Sequence[bool]:
        return False, False

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        return self(or_zeros(dx[0], x[0]))

    def _adjoint(self, form: str, g: ndarray, odd: bool = False) -> ndarray:
        return _Fft(self._axes, form, not self._inverse, self._divisor, odd)(g)[0]

    def _is_paired(self, real: ndarray) -> ndarray:
        """Tell which terms of a half spectrum stand for their conjugates too."""
        (axis,) = self._axes
        k = _core.iota(real.shape[axis] // 2 + 1, device=real.device)
        return along((k > 0) & (2 * k < real.shape[axis]), axis, real.ndim)

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        g = or_zeros(dy[0], y[0])
        if self._form == "from_real":
            halved = _core.where(self._is_paired(x[0]), g * 0.5, g)
            return [
                self._adjoint("to_real", halved, x[0].shape[self._axes[0]] % 2 == 1)
            ]
        if self._form == "to_real":
            spectrum = self._adjoint("from_real", g)
            return [_core.where(self._is_paired(g), spectrum + spectrum, spectrum)]
        return [self._adjoint("complex", g)]

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        if len(x[0]) == 0:  # The kernels take no empty array.
            (one,) = self(_core.full(x[0].shape[1:], 0, x[0].dtype, device=x[0].device))
            return [one[None][:0]]
        axes = [axis + 1 for axis in self._axes]
        return _Fft(axes, self._form, self._inverse, self._divisor, self._odd)(*x)


def fft(
    x: ndarray,
    axes: Sequence[int],
    form: str,
    inverse: bool,
    divisor: str,
    odd: bool = False,
) -> ndarray:
    return _Fft(normalize_axes(axes, x.ndim, "fft"), form, inverse, divisor, odd)(x)[0]
