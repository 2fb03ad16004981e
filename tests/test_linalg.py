"""The functions of `numpy.linalg`."""

import contextlib
import inspect
import itertools
import math
import pickle

import mpmath
import numpy as np
import pytest

import cxarray as cx
from linalg_cases import (
    DTYPES,
    ULPS,
    adjoint,
    assert_close,
    each_dtype,
    fallbacks_allowed,  # noqa: F401
    hermitian,
    invertible,
    positive,
)
from oracle import assert_matches_numpy, sample

INF = math.inf
# Each has code of its own, up to the first that goes to LAPACK.
SIZES = [1, 2, 3, 4, 7, 12, 13, 40]
SHAPES = [(1, 1), (3, 3), (2, 5, 3), (2, 3, 5), (8, 8), (35, 30), (60, 4), (4, 60)]


def assert_same(name, *arguments, **keywords):
    """Compare one call with NumPy's. A named tuple is compared as a plain one."""

    def program(xp, *own):
        result = getattr(xp.linalg, name)(*own, **keywords)
        if name in ("eig", "eigvals") and xp is np:
            dtype = np.result_type(np.linalg.svdvals(*own), np.complex64)
            if name == "eigvals":
                return result.astype(dtype)
            return tuple(x.astype(dtype) for x in result)
        return tuple(result) if isinstance(result, tuple) else result

    assert_matches_numpy(program, *arguments, ulps=ULPS)


@pytest.mark.devices("cpu")
def test_signatures_are_numpys():
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, repr(p.default)) for p in parameters]

    assert cx.linalg.LinAlgError is np.linalg.LinAlgError
    for name in set(np.linalg.__all__) - {"LinAlgError"}:
        ours, theirs = getattr(cx.linalg, name), getattr(np.linalg, name)
        assert described(ours) == described(theirs), name


@pytest.mark.parametrize("name", ["eig", "eigh", "qr", "slogdet", "svd"])
def test_named_tuples_are_numpys_and_can_be_pickled(name):
    got, want = (getattr(xp.linalg, name)(hermitian((3, 3))) for xp in (cx, np))
    assert (type(got).__name__, got._fields) == (type(want).__name__, want._fields)
    copied = pickle.loads(pickle.dumps(got))
    assert type(copied) is type(got)
    assert [x.tolist() for x in copied] == [x.tolist() for x in got]


@each_dtype
@pytest.mark.parametrize("n", SIZES)
def test_elimination(n, dtype):
    a = invertible((3, n, n), dtype)
    for name in ("inv", "det", "slogdet"):
        assert_same(name, a)
        assert_same(name, a[0])
    for shape in [n, (n, 1), (3, n, 9), (2, 1, n, 4)]:
        assert_same("solve", a, sample(shape, dtype, seed=1))
        assert_same("solve", a[0], sample(shape, dtype, seed=1))


@each_dtype
@pytest.mark.parametrize("n", SIZES)
def test_cholesky_reads_one_triangle(n, dtype):
    a = positive((2, n, n), dtype)
    assert_same("cholesky", np.where(np.tri(n), a, np.nan))
    assert_same("cholesky", np.where(np.tri(n).T, a, np.nan), upper=True)


@pytest.mark.parametrize("n", [3, 20])
def test_single_precision_is_computed_in_double(n):
    a = sample((n, n), "f4")
    a[0] = a[1] + np.float32(1e-5) * a[0]
    for name in ("inv", "det", "svdvals", "pinv"):
        want = getattr(np.linalg, name)(a.astype(float)).astype("f4")
        np.testing.assert_allclose(getattr(cx.linalg, name)(a), want, rtol=1e-6)


@pytest.mark.parametrize("n", [4, 16])
@pytest.mark.parametrize("unit", [1, 1j])
def test_a_determinant_overflows_only_if_its_value_does(n, unit):
    a = np.diag(np.repeat([3e200, 1e-200], n // 2)) * unit
    want = float(mpmath.fprod(abs(a.diagonal()).tolist()))
    assert_close(cx.linalg.det(a), np.asarray(want, a.dtype))
    assert_close(cx.linalg.det(a[::-1, ::-1]), np.asarray(want, a.dtype))
    huge = 1e300 * unit * np.eye(n)
    assert abs(cx.linalg.det(huge)) == INF
    assert_same("slogdet", huge)
    assert_same("slogdet", 1e-300 * unit * np.eye(n))


@each_dtype
@pytest.mark.parametrize("n", [2, 5, 20])
def test_a_singular_matrix_raises_at_the_call_and_is_named(n, dtype):
    a = invertible((2, 3, n, n), dtype)
    a[1, 2, :, -1] = 0
    with pytest.raises(cx.linalg.LinAlgError, match=r"Singular matrix.*\(1, 2\)"):
        cx.linalg.inv(a)
    assert_same("solve", a, sample(n, dtype))
    assert_same("matrix_power", a, -2)
    assert_same("cholesky", -positive((n, n), dtype))
    assert_same("cholesky", np.zeros((n, n), dtype))
    assert_same("det", a)
    assert_same("slogdet", a)
    assert_same("cond", a, 1)


@each_dtype
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_qr(shape, dtype):
    for mode in ("reduced", "complete", "r", "raw", "nonsense"):
        assert_same("qr", sample(shape, dtype), mode)


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("n", [2, 3, 8, 9])
def test_reflections_at_any_scale_and_with_zeros(n, dtype):
    a = hermitian((n, n), dtype)
    faint = np.where(np.eye(n), a, 1e-170 * a)
    for x in (a, 1e200 * a, 1e-200 * a, faint, np.diag(a[0].real), np.tril(a, -1)):
        assert_same("qr", x, "complete")
        assert_same("eigvalsh", x)
    assert_same("qr", np.triu(sample((n, n), dtype)))
    assert_same("qr", 0 * a)
    assert_same("eigh", 0 * a)


@each_dtype
@pytest.mark.parametrize("n", [1, 2, 5, 8, 9, 40])
@pytest.mark.parametrize("triangle", ["L", "u"])
def test_eigh_reads_one_triangle(triangle, n, dtype):
    a = hermitian((2, n, n), dtype)
    given = np.where(np.tri(n) if triangle == "L" else np.tri(n).T, a, np.nan)
    assert_same("eigvalsh", given, triangle)
    values, vectors = map(np.asarray, cx.linalg.eigh(given, triangle))
    assert_close(values, np.linalg.eigvalsh(a))
    assert_close(vectors * values[:, None] @ adjoint(vectors), a)
    assert_close(vectors @ adjoint(vectors), np.stack([np.eye(n, dtype=dtype)] * 2))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_eigenvectors_are_unitary(dtype):
    def program(xp, a):
        # Their phases are arbitrary, so these results do not depend on them.
        w, v = xp.linalg.eigh(a + a.conj().T)
        return w, v.conj().T @ v, (v * w) @ v.conj().T

    assert_matches_numpy(program, sample((6, 6), dtype), ulps=64)


@each_dtype
@pytest.mark.parametrize("n", [1, 2, 5, 30])
def test_eig_is_complex(n, dtype):
    for a in (sample((3, n, n), dtype), hermitian((3, n, n), dtype)):
        values, vectors = map(np.asarray, cx.linalg.eig(a))
        assert values.dtype == vectors.dtype == np.result_type(dtype, "c8")
        assert_close(a @ vectors, vectors * values[:, None])
        assert_close(np.linalg.norm(vectors, axis=1), np.ones_like(values.real))
        for got in (values, np.asarray(cx.linalg.eigvals(a))):
            distances = abs(got[:, None] - np.linalg.eigvals(a)[..., None])
            assert distances.min(-1).max() <= ULPS * n * np.finfo(dtype).eps


@each_dtype
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_svd(shape, dtype):
    a = sample(shape, dtype)
    assert_same("svdvals", a)
    assert_same("svd", a, compute_uv=False)
    for full in (True, False):
        got = list(map(np.asarray, cx.linalg.svd(a, full)))
        assert [x.shape for x in got] == [x.shape for x in np.linalg.svd(a, full)]
        u, s, vh = got
        count = s.shape[-1]
        assert_close(u[..., :count] * s[..., None, :] @ vh[..., :count, :], a)
        for gram in (adjoint(u) @ u, vh @ adjoint(vh)):
            assert_close(
                gram, np.zeros_like(gram) + np.eye(gram.shape[-1], dtype=dtype)
            )


@each_dtype
def test_hermitian_shortcuts(dtype):
    a = hermitian((2, 5, 5), dtype)
    a[1] = np.diag([2, -3, 0, 1, 0])
    assert_same("svd", a, compute_uv=False, hermitian=True)
    assert_same("pinv", a, hermitian=True)
    assert_same("matrix_rank", a, hermitian=True)
    u, s, vh = map(np.asarray, cx.linalg.svd(a, hermitian=True))
    assert_close(s, np.linalg.svdvals(a))
    assert_close(u * s[:, None] @ vh, a)
    assert_close(vh @ adjoint(vh), np.stack([np.eye(5, dtype=dtype)] * 2))


@each_dtype
def test_pinv_and_rank_take_every_kind_of_threshold(dtype):
    a = sample((2, 6, 4), dtype)
    a[..., 3] = a[..., 0] * 2
    a[..., 2] *= 0.125
    for fraction in (1e-4, 0.3, np.array([1e-4, 0.3]), [0.3, 1e-4], None):
        assert_same("pinv", a, rtol=fraction)
        assert_same("matrix_rank", a, rtol=fraction)
        assert_same("matrix_rank", a, fraction)
    assert_same("pinv", a, 1e-4)
    assert_same("pinv", a[..., :3].mT)
    assert_same("pinv", 0 * a)
    assert_same("pinv", a, 0.1, rtol=0.1)
    assert_same("matrix_rank", a, 0.1, rtol=0.1)
    for low in (a[0], a[0, 0], 0 * a[0, 0], 3):
        assert_same("matrix_rank", low)


@each_dtype
@pytest.mark.parametrize("m, n", [(9, 3), (3, 9), (4, 4), (50, 30), (0, 3), (3, 0)])
def test_lstsq(m, n, dtype):
    a = sample((m, n), dtype)
    for shape in [m, (m, 1), (m, 3), (m, 0), m + 1, (1, m, 1)]:
        assert_same("lstsq", a, sample(shape, dtype, seed=1))
    for rcond in (0.5, -1):
        assert_same("lstsq", a, sample(m, seed=1).astype(dtype), rcond)
    assert_same("lstsq", np.hstack([a, 2 * a]), sample(m, dtype, seed=1), 1e-10)
    assert_same("lstsq", a[None], sample(m, dtype))


@pytest.mark.parametrize("dtype", ["i8", "f4", "c16"])
@pytest.mark.parametrize("order", [None, "fro", "nuc", 1, -1, 2, -2, INF, -INF, 3])
def test_matrix_norms_and_condition_numbers(order, dtype):
    a = sample((3, 4, 2), dtype)
    for keepdims in (False, True):
        assert_same("matrix_norm", a, ord=order, keepdims=keepdims)
        assert_same("norm", a, order, (2, 0), keepdims)
        assert_same("norm", a[0], order, None, keepdims)
    assert_same("matrix_norm", a[:, :0], ord=order)
    assert_same("cond", a, order)
    for square in (sample((2, 3, 3), dtype) + 7 * np.eye(3, dtype=dtype), 0 * a[0, :2]):
        assert_same("cond", square, order)


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "c16"])
def test_matrix_power(dtype):
    a = sample((2, 3, 3), dtype) if dtype != "c16" else invertible((2, 3, 3), dtype)
    for exponent in (0, 1, 2, 3, 6, 11, -1, -3, 2.0, np.int8(2)):
        assert_same("matrix_power", a, exponent)


@pytest.mark.devices("cpu")
def test_a_singular_matrix_has_a_condition_number_under_any_errstate():
    with cx.errstate(all="raise"):
        assert cx.linalg.cond([np.diag([1, 0]), np.zeros((2, 2))]).tolist() == [INF] * 2


def test_multi_dot():
    sides = [3, 7, 2, 6, 5, 4]
    chain = [sample(shape, seed=1) for shape in itertools.pairwise(sides)]

    def program(xp, *arrays):
        return xp.linalg.multi_dot(arrays)

    for count, first, last in itertools.product([1, 2, 3, 5], *[[..., 0]] * 2):
        arrays = chain[:count]
        arrays[0] = arrays[0][first]
        arrays[-1] = arrays[-1].T[last].T
        assert_matches_numpy(program, *arrays, ulps=ULPS)
    assert_matches_numpy(program, chain[0], chain[1][0], chain[2])
    assert_matches_numpy(program, chain[0], chain[2], chain[3])
    out = cx.empty((3, 4))
    assert cx.linalg.multi_dot(chain, out=out) is out
    assert_close(out, np.linalg.multi_dot(chain))


@pytest.mark.devices("cpu")
def test_multi_dot_avoids_a_large_product():
    tall = cx.asarray(sample((2000, 10)))
    with cx.profile() as cost:
        cx.eval(cx.linalg.multi_dot([tall, tall.T, tall, tall.T, tall]))
    assert cost.bytes_allocated < 10 * tall.nbytes


def test_tensor_equations():
    a = invertible((12, 12)).reshape(3, 4, 2, 6)
    b = sample((3, 4))
    assert_same("tensorsolve", a, b)
    assert_same("tensorsolve", a.transpose(2, 0, 3, 1), b, axes=(0, 2))
    assert_same("tensorsolve", a, b[0])
    for ind in (2, 1, 0):
        assert_same("tensorinv", a, ind)


def test_array_api_forms():
    a, b = sample((2, 3, 3), "c8"), sample((3, 3), "f4", seed=1)
    for x, y in [(a, b), (a[0, 0], b[0]), (a[..., :2], b[..., :2]), (a, 2.0)]:
        for name in ("matmul", "vecdot", "cross", "outer", "tensordot"):
            assert_same(name, x, y)
    assert_same("cross", a, b, axis=-2)
    assert_same("vecdot", a, b, axis=-2)
    assert_same("tensordot", a, b, axes=1)
    assert_same("matrix_transpose", a)
    assert_same("diagonal", a, offset=-1)
    assert_same("trace", a, offset=1, dtype="c16")


OF_ONE_MATRIX = [
    *("inv", "det", "slogdet", "cholesky", "qr", "eig", "eigvals", "eigh", "eigvalsh"),
    *("svd", "svdvals", "pinv", "cond"),
]


@pytest.mark.parametrize("name", OF_ONE_MATRIX)
def test_other_dtypes_and_bad_shapes(name):
    for dtype in ("?", "u1", "i8", "f2"):
        assert_same(name, np.diag([1, 2, 4]).astype(dtype))
    assert_same(name, [[1, 0], [0, 2]])
    for shape in [(), 3, (2, 1)]:
        assert_same(name, np.ones(shape))


def test_operands_promote_as_in_numpy():
    for left, right in itertools.product([*DTYPES, "i1", "f2", cx.bfloat16], repeat=2):
        a, b = np.diag([1, 2]).astype(left), np.ones(2, right)
        assert_same("solve", a, b)


def test_right_hand_sides_must_fit():
    for shape in [(), 2, (2, 3), (4, 3, 1), (3, 3, 3, 1)]:
        assert_same("solve", invertible((2, 3, 3)), np.ones(shape))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3), (3, 0), (2, 0, 3)])
def test_empty_matrices_and_batches(shape, dtype):
    a = np.ones(shape, dtype)
    for name in OF_ONE_MATRIX:
        assert_same(name, a)
    for mode in ("complete", "r", "raw"):
        assert_same("qr", a, mode)
    assert_same("svd", a, full_matrices=False)
    assert_same("matrix_power", a, -2)
    assert_same("solve", a, np.ones(shape[-1], dtype))
    assert_same("solve", np.eye(3), np.ones((2, 3, 0), dtype))
    assert cx.linalg.matrix_rank(a).tolist() == np.zeros(shape[:-2]).tolist()


@pytest.mark.parametrize("dtype", ["f8", "c8"])
@pytest.mark.parametrize("n", [1, 2, 3, 20])
@pytest.mark.parametrize("bad", [np.nan, INF])
def test_infinities_and_nans_raise_or_spread_quietly(bad, n, dtype, capfd):
    a = positive((2, n, n), dtype)
    a[1, -1, 0] = bad
    b = np.ones(n, dtype)
    for name in ("eig", "eigvals", "eigvalsh", "svdvals", "matrix_rank"):
        assert_same(name, a)
    with pytest.raises(cx.linalg.LinAlgError, match="infs or NaNs"):
        cx.linalg.lstsq(a[1], b)
    assert not cx.isfinite(cx.linalg.lstsq(a[0], a[1, :, 0])[0]).all()
    for name in ("inv", "det", "cholesky", "pinv", "cond", "qr", "eigh", "svd"):
        with contextlib.suppress(cx.linalg.LinAlgError):
            result = getattr(cx.linalg, name)(a)
            result = result[1] if isinstance(result, tuple) else result
            assert cx.isfinite(result[0]).all()
            assert bad == INF or cx.isnan(result[1]).any() or (name, n) == ("eigh", 1)
    assert capfd.readouterr() == ("", "")


def test_nan_is_no_failure_of_elimination():
    for n in (2, 20):
        a = np.full((n, n), np.nan)
        assert cx.isnan(cx.linalg.inv(a)).all()
        assert cx.isnan(cx.linalg.solve(a, a[0])).all()
        assert_same("det", a)
        assert_same("cond", a, 1)


@pytest.mark.parametrize("n", [3, 14])
@pytest.mark.parametrize(
    "view",
    [
        lambda xp, a: a.mT,
        lambda xp, a: a[::-1, ::2, ::-1, ::-1],
        lambda xp, a: a.swapaxes(0, 1).real,
        lambda xp, a: xp.broadcast_to(a[:, :1], a.shape),
        lambda xp, a: xp.roll(2 * a.conj(), 1, -1),
        lambda xp, a: (
            xp.concatenate([xp.zeros(1, "u1"), a.reshape(-1).view("u1")])[1:]
            .view(a.dtype)
            .reshape(a.shape)
        ),
    ],
    ids=["transposed", "reversed", "real", "broadcast", "pending", "unaligned"],
)
def test_any_layout(view, n, machinery):
    def program(xp, a, b):
        a, b = view(xp, a), view(xp, b)
        return xp.linalg.solve(a, b), xp.linalg.det(a), xp.linalg.svdvals(a)

    a, b = invertible((3, 5, n, n), "c16"), sample((3, 5, n, 2), "c16")
    if view(np, b).shape[-2] != n:  # The view transposes it.
        b = b.mT.copy()
    assert_matches_numpy(program, a, b, ulps=ULPS)


def test_sixty_four_axes():
    a = positive((2, 3, 3))
    deep = cx.asarray(a).reshape(2, *[1] * 61, 3, 3)
    for name in ("inv", "det", "cholesky", "eigvalsh", "svdvals", "pinv"):
        want = getattr(np.linalg, name)(a)
        assert_close(getattr(cx.linalg, name)(deep).reshape(want.shape), want)
