"""The derivatives of the routines, each under the routine's own name.

Most give tangents, and the cotangents come from transposing that. They invert lazily
and then multiply, so that the transposition runs nothing on its zero tangents.
"""

from collections.abc import Callable, Sequence
from typing import Any

from cxarray import _core
from cxarray._core import ndarray, where
from cxarray._dtypes import kind_of
from cxarray._matrices import eye, tril, triu
from cxarray._transforms import traces
from cxarray._transforms.primitive import Arrays, Primitive, align
from cxarray._transforms.traces import Changes, or_zeros
from cxarray.linalg import _routines


def _h(a: ndarray) -> ndarray:
    return a.conj().mT


def _diagonal(a: ndarray) -> ndarray:
    return a.diagonal(0, -2, -1)


def _is_diagonal(a: ndarray) -> ndarray:
    return eye(a.shape[-2], a.shape[-1], dtype=bool, device=a.device)


def _inverse(a: ndarray) -> ndarray:
    return _routines.solve_or_nan(a, _is_diagonal(a).astype(a.dtype))


def _hermitian(a: ndarray) -> ndarray:
    """Give the matrix for which the lower triangle stands."""
    below = tril(a, -1)
    return where(_is_diagonal(a), a.real, below + _h(below))


class _Quotient(Primitive):
    """A division in which 0 / 0 is 0. Both operands have one shape and dtype.

    Equal eigenvalues then do no harm unless their own vectors matter.
    """

    def compute(self, *x: ndarray) -> Arrays:
        return [_core.asarray(x[0] / where(x[0] == 0, 1, x[1]))]

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        top = or_zeros(dx[0], x[0])
        return self(top if dx[1] is None else top - y[0] * dx[1], x[1])

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        g, bottom = or_zeros(dy[0], y[0]), x[1].conj()
        return [
            self(g, bottom)[0] if wanted[0] else None,
            self(-g * y[0].conj(), bottom)[0] if wanted[1] else None,
        ]


def _over(top: ndarray, bottom: ndarray) -> ndarray:
    return _Quotient()(top, _core.broadcast_to(bottom.astype(top.dtype), top.shape))[0]


def _over_gaps(a: ndarray, values: ndarray) -> ndarray:
    """Divide `a[i, j]` by `values[j] - values[i]`, and zero the diagonal."""
    on = _is_diagonal(a)
    gaps = where(on, 1, values[..., None, :] - values[..., None])
    return _over(where(on, 0, a), gaps)


def _completed(q: ndarray, dq: ndarray) -> ndarray:
    """Add the columns that only complete a basis, which turn no more than they must."""
    k = dq.shape[-1]
    if q.shape[-1] == k:
        return dq
    return _core.concatenate([dq, -q[..., :k] @ (_h(dq) @ q[..., k:])], -1)


class Routine(Primitive):
    """A routine and its settings. This base has no derivative."""

    def __init__(self, function: Callable[..., Any], settings: dict[str, Any]) -> None:
        self._function, self._settings = function, settings
        self.is_single = False

    def compute(self, *x: ndarray) -> Arrays:
        results = self._function(*x, **self._settings)
        self.is_single = isinstance(results, ndarray)
        return [results] if self.is_single else list(results)

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        # Pivots and masks are vectors, and the rest are matrices.
        own = [2 if kind_of(each.dtype) in "fc" else 1 for each in x]
        batch = max(each.ndim - 1 - ndim for each, ndim in zip(x, own, strict=True))
        return self(*(align(each, batch + n) for each, n in zip(x, own, strict=True)))

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        return self._tangents(
            x, y, [or_zeros(*pair) for pair in zip(dx, x, strict=True)]
        )

    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        raise TypeError(
            f"{self._function.__name__} has no derivative. Use cx.stop_gradient on its "
            "operands, or a factorisation that has one, such as eig or qr."
        )


class _Solve(Routine):
    def needs(self, wanted: Sequence[bool], results: int) -> Sequence[bool]:
        return True, False, wanted[0]

    def _read_part(self, a: ndarray) -> ndarray:
        return a

    def _adjoint(self) -> Routine:
        return self

    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        return self(x[0], dx[1] - self._read_part(dx[0]) @ y[0])

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        (g,) = self._adjoint()(_h(x[0]), or_zeros(dy[0], y[0]))
        da = self._read_part(-g @ _h(y[0])) if wanted[0] else None
        return [_summed(da, x[0]), _summed(g, x[1])]


def _summed(g: ndarray | None, x: ndarray) -> ndarray | None:
    """Add up a cotangent along the batch axes over which `x` was broadcast."""
    if g is None or g.shape == x.shape:
        return g
    shape = (1,) * (g.ndim - x.ndim) + x.shape
    axes = tuple(axis for axis, extent in enumerate(shape) if extent == 1)
    return g.sum(axes, keepdims=True).reshape(x.shape)


class _SolveTriangular(_Solve):
    def _read_part(self, a: ndarray) -> ndarray:
        skipped = int(self._settings["unit_diagonal"])
        return tril(a, -skipped) if self._settings["lower"] else triu(a, skipped)

    def _adjoint(self) -> Routine:
        flipped = {**self._settings, "lower": not self._settings["lower"]}
        return _SolveTriangular(self._function, flipped)


class _Inv(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        return [-y[0] @ dx[0] @ y[0]]


def _adjugate(a: ndarray, determinant: ndarray) -> ndarray:
    if not _core.whole_batch(determinant == 0).any():
        return determinant[..., None, None] * _inverse(a)
    u, values, vh = _routines.svd(a, complete=False)
    others = where(_is_diagonal(a), 1, values[..., None, :]).prod(-1)
    phase = _routines.det(u) * _routines.det(vh)
    return (_h(vh) * (phase[..., None] * others)[..., None, :]) @ _h(u)


class _Det(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        return [(_adjugate(x[0], y[0]).mT * dx[0]).sum((-2, -1))]


class _Slogdet(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        change = (_inverse(x[0]).mT * dx[0]).sum((-2, -1))
        is_real = kind_of(change.dtype) == "f"
        return [None if is_real else 1j * change.imag * y[0], change.real]


class _Cholesky(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        inverse = _inverse(y[0])
        inner = inverse @ _hermitian(dx[0]) @ _h(inverse)
        return [y[0] @ where(_is_diagonal(inner), inner / 2, tril(inner))]


def _triangles(factors: ndarray) -> tuple[ndarray, ndarray]:
    return where(_is_diagonal(factors), 1, tril(factors)), triu(factors)


class _LuFactor(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        if x[0].shape[-2] != x[0].shape[-1]:
            raise TypeError(
                f"lu_factor has no derivative for the shape {x[0].shape}, which is not "
                "square. Use qr."
            )
        lower, upper = _triangles(y[0])
        solved = _routines.lu_solve(y[0], y[1], dx[0], transposed=False)
        inner = upper @ solved @ _inverse(upper)
        return [lower @ tril(inner, -1) + triu(inner) @ upper, None]


class _LuSolve(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        factors, swaps, b = x
        lower, upper = _triangles(factors)
        product = tril(dx[0], -1) @ upper + lower @ triu(dx[0])
        inverse = _inverse(upper) @ _inverse(lower)
        if self._settings["transposed"]:
            return self(factors, swaps, dx[2] - product.mT @ (inverse.mT @ b))
        return [self(factors, swaps, dx[2])[0] - inverse @ (product @ y[0])]

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        other = _LuSolve(
            self._function, {"transposed": not self._settings["transposed"]}
        )
        db = other(x[0], x[1], or_zeros(dy[0], y[0]).conj())[0].conj()
        factors = (
            super().pull_back(x, y, dy, [True, False, False])[0] if wanted[0] else None
        )
        return [factors, None, _summed(db, x[2])]


class _Qr(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        k = min(x[0].shape[-2:])
        q, r = y[0][..., :k], y[1][..., :k, :]
        moved = dx[0][..., :k] @ _inverse(r[..., :k])
        inner = _h(q) @ moved
        # The diagonal of R stays real.
        below = where(_is_diagonal(inner), inner / 2, tril(inner))
        turn = below - _h(below)
        dr = triu(_h(q) @ dx[0] - turn @ r)
        dr = _core.concatenate([dr, traces.zeros_like(y[1][..., k:, :])], -2)
        return [_completed(y[0], moved + q @ (turn - inner)), dr]


class _Eigh(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        values, vectors = y
        inner = _h(vectors) @ _hermitian(dx[0]) @ vectors
        return [_diagonal(inner).real, vectors @ _over_gaps(inner, values)]


class _Eig(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        values, vectors = y
        inner = _inverse(vectors) @ dx[0] @ vectors
        moved = vectors @ _over_gaps(inner, values)
        # Each vector keeps its length, and its largest element stays real.
        stretch = (vectors.conj() * moved).real.sum(-2, keepdims=True)
        sizes = where(vectors.imag == 0, abs(vectors), 0)
        rows = _core.iota(vectors.shape[-2], device=vectors.device)[:, None]
        is_largest = rows == sizes.argmax(-2, keepdims=True)
        ratios = moved.imag / where(is_largest, vectors.real, 1)
        turn = where(is_largest, ratios, 0).sum(-2, keepdims=True)
        return [_diagonal(inner), moved - vectors * (stretch + 1j * turn)]


class _Svd(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        values, k = y[1], y[1].shape[-1]
        u, v, da = y[0][..., :k], _h(y[2][..., :k, :]), dx[0]
        inner = _h(u) @ da @ v
        together = _over_gaps((inner + _h(inner)) / 2, values)
        apart = _over((inner - _h(inner)) / 2, values[..., None, :] + values[..., None])
        du, dv = u @ (together + apart), v @ (together - apart)
        if u.shape[-2] > k:
            du = du + _over(da @ v - u @ inner, values[..., None, :])
        if v.shape[-2] > k:
            dv = dv + _over(_h(da) @ u - v @ _h(inner), values[..., None, :])
        return [
            _completed(y[0], du),
            _diagonal(inner).real,
            _h(_completed(_h(y[2]), dv)),
        ]


def _pseudo_inverse(svd: Arrays, kept: ndarray, da: ndarray) -> tuple[ndarray, ndarray]:
    """Give the inverse on the `kept` singular values, and its tangent."""
    u, values, vh = svd
    scales = where(kept, 1 / where(kept, values, 1), 0)
    (s, t), (f, g), (left, right) = (
        (each[..., None], each[..., None, :]) for each in (values, scales, kept)
    )
    # Divided differences of the scales, in forms that equal values do not upset.
    across = left != right
    even = where(across, (f - g) / where(across, s - t, 1), -f * g)
    odd = (f + g) / where(left | right, s + t, 1)
    turned = da @ _h(vh)
    inner = _h(u) @ turned
    within = (even * (inner + _h(inner)) + odd * (inner - _h(inner))) / 2
    change = u @ within @ vh
    if u.shape[-2] > u.shape[-1]:
        change = change + ((turned - u @ inner) * (g * g)) @ vh
    if vh.shape[-1] > vh.shape[-2]:
        change = change + (u * (g * g)) @ (_h(u) @ da - inner @ vh)
    return (_h(vh) * g) @ _h(u), _h(change)


class _PseudoInverse(Routine):
    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        a, da = x[0], dx[0]
        if self._settings["hermitian"]:
            a, da = _hermitian(a), _hermitian(da)
        return [_pseudo_inverse(_routines.svd(a, complete=False), x[2], da)[1]]


class _Lstsq(Routine):
    """It takes the rank to stay as it is."""

    def _tangents(self, x: Arrays, y: Arrays, dx: Arrays) -> Changes:
        (a, b), (da, db), solution = x, dx, y[0]
        u, values, vh = _routines.svd(a, complete=False)
        kept = _core.iota(values.shape[-1], device=a.device) < y[2][..., None]
        pseudo, moved = _pseudo_inverse((u, values, vh), kept, da)
        residual, change = b - a @ solution, db - da @ solution
        return [
            pseudo @ db + moved @ b,
            2 * (residual.conj() * change).real.sum(-2),
            None,
            _diagonal(_h(u) @ da @ _h(vh)).real,
        ]


_RULES: dict[str, type[Routine]] = {
    "solve": _Solve,
    "solve_or_nan": _Solve,
    "solve_triangular": _SolveTriangular,
    "inv": _Inv,
    "det": _Det,
    "slogdet": _Slogdet,
    "cholesky": _Cholesky,
    "lu_factor": _LuFactor,
    "lu_solve": _LuSolve,
    "qr": _Qr,
    "eigh": _Eigh,
    "eig": _Eig,
    "svd": _Svd,
    "pseudo_inverse": _PseudoInverse,
    "lstsq": _Lstsq,
}


def call(function: Callable[..., Any], arrays: Arrays, settings: dict[str, Any]) -> Any:
    """Run a routine of which some operand is traced."""
    name = function.__name__
    # The derivatives of values need the vectors.
    if traces.is_differentiating():
        if name == "svdvals":
            return _routines.svd(*arrays, complete=False)[1]
        if name == "qr_triangle":
            return _routines.qr(*arrays, complete=False)[1]
        if not settings.get("vectors", True):
            return tuple(_RULES[name](function, {"vectors": True})(*arrays)[:1])
    routine = _RULES.get(name, Routine)(function, settings)
    results = routine(*arrays)
    return results[0] if routine.is_single else tuple(results)
