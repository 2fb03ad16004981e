"""The functions of `cx.linalg` that come from SciPy."""

import inspect
import itertools

import mpmath
import numpy as np
import pytest
import scipy.linalg

import cxarray as cx
from linalg_cases import (
    adjoint,
    assert_close,
    each_dtype,
    fallbacks_allowed,  # noqa: F401
    hermitian,
    invertible,
)
from oracle import epsilon, sample

NAMES = ["expm", "lu_factor", "lu_solve", "schur", "solve_triangular"]


def each_matrix(function, a, *arguments, **keywords):
    """Stack what a function gives for each matrix, since older SciPy has no batches."""
    results = [function(x, *arguments, **keywords) for x in a]
    if isinstance(results[0], tuple):
        return [np.stack(part) for part in zip(*results, strict=True)]
    return np.stack(results)


def true_expm(a):
    with mpmath.workdps(60):
        exact = np.array(mpmath.expm(mpmath.matrix(a.tolist())).tolist(), complex)
    return (exact if a.dtype.kind == "c" else exact.real).astype(a.dtype)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", NAMES)
def test_signatures_are_scipys(name):
    ours, theirs = (
        inspect.signature(getattr(module, name)).parameters.values()
        for module in (cx.linalg, scipy.linalg)
    )
    assert [(p.name, p.default) for p in ours] == [(p.name, p.default) for p in theirs]


@pytest.mark.parametrize("dtype", ["?", "i1", "i4", "f2", "f4", "c8"])
def test_dtypes_are_scipys(dtype):
    a = np.eye(2, dtype=dtype)
    for call in [
        lambda module: module.expm(a),
        lambda module: module.schur(a)[0],
        lambda module: module.lu_factor(a)[0],
        lambda module: module.lu_solve((a, [0, 1]), np.ones(2, "f4")),
        lambda module: module.solve_triangular(a, a),
    ]:
        assert_close(call(cx.linalg), call(scipy.linalg))


@each_dtype
@pytest.mark.parametrize("shape", [(1, 1), (4, 4), (3, 5), (5, 3), (30, 30)], ids=str)
def test_lu_factor(shape, dtype):
    a = sample((2, *shape), dtype)
    got, want = cx.linalg.lu_factor(a), each_matrix(scipy.linalg.lu_factor, a)
    assert_close(got[0], want[0])
    np.testing.assert_array_equal(np.array(got[1]), want[1], strict=True)


def test_a_singular_matrix_warns_at_the_callers_line():
    with pytest.warns(RuntimeWarning, match="number 2 is exactly zero") as caught:
        factors = cx.linalg.lu_factor(np.ones((2, 2)))
    assert caught[0].filename == __file__
    assert factors[0].tolist() == [[1, 1], [1, 0]]
    assert not cx.isfinite(cx.linalg.lu_solve(factors, [1, 2])).any()


@each_dtype
@pytest.mark.parametrize("trans", [0, 1, 2])
def test_lu_solve(trans, dtype):
    a = invertible((2, 6, 6), dtype)
    factors = cx.linalg.lu_factor(a)
    meant = [a, a.mT, adjoint(a)][trans]
    for shape in [6, (6, 3), (3, 1, 6, 2)]:
        b = sample(shape, dtype, seed=1)
        assert_close(cx.linalg.lu_solve(factors, b, trans), np.linalg.solve(meant, b))
    lu, piv = scipy.linalg.lu_factor(a[0])
    got = cx.linalg.lu_solve((lu, piv.astype("u8")), b, trans)
    assert_close(got, np.linalg.solve(meant[0], b))


@pytest.mark.parametrize("piv", [[0, 2], [-1, 1], [0, 2**32 + 1], [0], [0.0, 1.0], 0])
def test_bad_pivots(piv):
    with pytest.raises(ValueError, match="piv"):
        cx.linalg.lu_solve((np.eye(2), piv), [1, 2])


@each_dtype
@pytest.mark.parametrize("trans", [0, "T", "C", 2])
def test_solve_triangular(trans, dtype):
    a = sample((2, 5, 5), dtype) / 4 + 2 * np.eye(5, dtype=dtype)
    for lower, unit, shape in itertools.product([0, 1], [0, 1], [5, (5, 3)]):
        arguments = sample(shape, dtype, seed=1), trans, lower, unit
        want = each_matrix(scipy.linalg.solve_triangular, a, *arguments)
        assert_close(cx.linalg.solve_triangular(a, *arguments), want)


def test_only_a_zero_that_is_used_makes_a_triangle_singular():
    a = np.array([[1, 2], [np.nan, 0]])
    with pytest.raises(cx.linalg.LinAlgError, match="singular"):
        cx.linalg.solve_triangular(a, [1, 1], check_finite=False)
    x = cx.linalg.solve_triangular(a, [1, 1], unit_diagonal=True, check_finite=False)
    assert x.tolist() == [-1, 1]


def assert_is_schur_form(t, z, a, is_real):
    t, z = np.array(t), np.array(z)
    assert_close(z @ t @ adjoint(z), a.astype(t.dtype))
    assert_close(z @ adjoint(z), np.zeros_like(z) + np.eye(a.shape[-1], dtype=z.dtype))
    assert not np.tril(t, -2 if is_real else -1).any()


@each_dtype
@pytest.mark.parametrize("output", ["real", "complex"])
@pytest.mark.parametrize("n", [1, 2, 6, 25])
def test_schur(n, output, dtype):
    a = sample((2, n, n), dtype)
    t, z = cx.linalg.schur(a, output)
    assert t.dtype == z.dtype == scipy.linalg.schur(a[0], output)[0].dtype
    assert_is_schur_form(t, z, a, t.dtype.kind == "f")


@pytest.mark.parametrize("dtype, output", [("f8", "r"), ("f4", "c"), ("c16", "r")])
@pytest.mark.parametrize(
    "sort",
    ["lhp", "rhp", "iuc", "ouc", lambda x: x.real > 1, lambda x, y=0: y > 1],
    ids=["lhp", "rhp", "iuc", "ouc", "one argument", "two arguments"],
)
def test_sorted_schur(sort, dtype, output):
    a = sample((3, 7, 7), dtype)
    t, z, counts = cx.linalg.schur(a, output, sort=sort)
    want, _, want_counts = each_matrix(scipy.linalg.schur, a, output, sort=sort)
    assert_is_schur_form(t, z, a, t.dtype.kind == "f")
    assert (t.dtype, counts.tolist()) == (want.dtype, want_counts.tolist())
    for i, count in enumerate(want_counts):
        got_sum, want_sum = (
            np.trace(np.array(x[i, :count, :count])) for x in (t, want)
        )
        assert abs(got_sum - want_sum) < 500 * epsilon(dtype)
    assert type(cx.linalg.schur(a[0], output, sort=sort)[2]) is int


@each_dtype
def test_each_matrix_of_a_batch_has_an_accurate_exponential(dtype):
    scales = np.array([0, 1e-20, 1e-3, 0.4, 1, 6])[:, None, None]
    a = (sample((6, 4, 4), dtype) * scales).astype(dtype)
    a[-1] -= adjoint(a[-1])
    alone = np.array(cx.linalg.expm(a[:3]))
    got = np.array(cx.linalg.expm(a))
    for matrix, result in zip(a, got, strict=True):
        assert_close(result, true_expm(matrix), ulps=1 if dtype in ("f4", "c8") else 30)
    np.testing.assert_array_equal(got[:3], alone)
    np.testing.assert_allclose(got[1, 0, 1], a[1, 0, 1], rtol=4 * epsilon(dtype))


@pytest.mark.parametrize(
    "a",
    [
        [[1, 1e8], [0, -1]],
        [[1, 1e60], [0, -1]],
        [[-49, 24], [-64, 31]],
        [[0, 1e20, 0], [0, 0, 1e20], [0, 0, 0]],
        [[-1e10, 0, 0], [1e10, -1e-3, 0], [0, 1e-3, -40]],
        [[-300, 1], [2, -310]],
        [[500, 0], [0, -500]],
    ],
    ids=["skewed", "very skewed", "hump", "nilpotent", "stiff", "decayed", "spread"],
)
def test_hard_exponentials_are_accurate_in_every_element(a):
    a = np.array(a, float)
    got = np.array(cx.linalg.expm(a))
    np.testing.assert_allclose(got, true_expm(a), rtol=1000 * epsilon(float))


def test_a_dense_matrix_far_from_normal_is_as_accurate_as_in_scipy():
    turns = np.linalg.qr(sample((8, 4, 4))).Q
    a = turns @ np.triu(30 * sample((8, 4, 4), seed=1), 1) @ turns.mT
    want = each_matrix(true_expm, a)
    ours, theirs = (
        np.median(abs(got - want).max((1, 2)) / abs(want).max((1, 2)))
        for got in (np.array(cx.linalg.expm(a)), each_matrix(scipy.linalg.expm, a))
    )
    assert ours / epsilon(float) < 5 * theirs / np.finfo(float).eps


def test_a_large_exponential_is_unitary_and_scipys():
    a = 1j * hermitian((40, 40), "c16")
    got = np.array(cx.linalg.expm(a))
    assert_close(got, scipy.linalg.expm(a))
    assert_close(got @ adjoint(got), np.eye(40, dtype=complex))


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_infinities_and_nans(bad, capfd):
    a = invertible((2, 3, 3))
    a[1, 0, 1] = bad
    got = cx.linalg.expm(a)
    assert_close(got[0], scipy.linalg.expm(a[0]))
    assert cx.isnan(got[1]).all()
    np.testing.assert_array_equal(cx.linalg.expm(bad), scipy.linalg.expm(bad))
    for call in [
        lambda **check: cx.linalg.lu_factor(a, **check)[0],
        lambda **check: cx.linalg.lu_solve((np.eye(3), [0, 1, 2]), a, **check),
        lambda **check: cx.linalg.solve_triangular(a, a[0], **check),
    ]:
        with pytest.raises(ValueError, match="infs or NaNs"):
            call()
        assert not cx.isfinite(call(check_finite=False)).all()
    with pytest.raises(cx.linalg.LinAlgError, match="infs or NaNs"):
        cx.linalg.schur(a, check_finite=False)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("shape", [(0, 0), (2, 0, 0), (0, 3, 3)], ids=str)
def test_empty_matrices_and_batches(shape):
    a = np.ones(shape, "f4")
    lu, piv = cx.linalg.lu_factor(a)
    assert (piv.dtype, piv.shape) == (np.int32, shape[:-1])
    t, z, count = cx.linalg.schur(a, sort="lhp")
    assert np.array(count).tolist() == np.zeros(shape[:-2]).tolist()
    solutions = cx.linalg.lu_solve((lu, piv), a), cx.linalg.solve_triangular(a, a)
    for result in (lu, t, z, *solutions, cx.linalg.expm(a)):
        assert (result.dtype, result.shape) == (a.dtype, shape)


def test_bad_arguments():
    square, wide = np.eye(2), np.ones((2, 3))
    for call in [
        lambda: cx.linalg.expm(wide),
        lambda: cx.linalg.expm(wide[0]),
        lambda: cx.linalg.schur(wide),
        lambda: cx.linalg.schur(square, "upper"),
        lambda: cx.linalg.schur(square, sort="all"),
        lambda: cx.linalg.lu_factor(wide[0]),
        lambda: cx.linalg.lu_solve((wide, [0, 1]), [1, 1]),
        lambda: cx.linalg.lu_solve((square, [0, 1]), [1, 1, 1]),
        lambda: cx.linalg.solve_triangular(wide, [1, 1]),
        lambda: cx.linalg.solve_triangular(square, wide.T),
        lambda: cx.linalg.solve_triangular(square, wide, trans=3),
    ]:
        with pytest.raises(ValueError, match=r"^(expm|schur|lu_\w+|solve_\w+): "):
            call()
