"""The reductions and scans that pass over NaN, and `nan_to_num`."""

import functools
import warnings

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_call_matches, assert_matches_numpy, on_cpu, sample

INF, NAN = np.inf, np.nan
REDUCTIONS = ["nansum", "nanprod", "nanmin", "nanmax", "nanmean", "nanvar", "nanstd"]
ONE_AXIS = ["nanargmin", "nanargmax", "nancumsum", "nancumprod"]


def with_holes(shape, dtype="f8"):
    x = sample(shape, dtype)
    if x.dtype.kind in "fc":
        x.reshape(-1)[1::5] = NAN
    return x


check = functools.partial(assert_call_matches, ulps=8)


@pytest.mark.parametrize("name", REDUCTIONS + ONE_AXIS)
def test_a_slice_of_nan_beside_ordinary_ones(name):
    x = with_holes((4, 30))
    check(name, x, axis=1)
    x[2] = NAN
    check(name, x, axis=1)


@on_cpu
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("name", REDUCTIONS + ONE_AXIS)
def test_dtypes_axes_and_empties(name, dtype, machinery):
    x = with_holes((3, 4), dtype)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        for values in (x, x.T, x[::-1, ::2], x[:0], x[0, 0, ...]):
            for axis in (None, 0, -1)[: 1 + 2 * bool(values.ndim)]:
                check(name, values, axis)
    check(name, x, 2)


@on_cpu
@pytest.mark.parametrize("name", REDUCTIONS)
def test_keywords(name):
    x, mask = with_holes((3, 4, 5), "f4"), sample(5, "?", seed=2)
    check(name, x.tolist(), axis=(0, 2), keepdims=True)
    check(name, x, axis=1, where=mask)
    for keywords in ({"initial": 0.5, "where": mask}, {"dtype": "f4"}):
        check(name, x, axis=2, **keywords)
    if name in ("nanmean", "nanvar", "nanstd"):
        check(name, x, dtype=int)

    def into_out(xp, x):
        out = xp.zeros((3, 5), "f4")
        return getattr(xp, name)(x, 1, out=out) is out, out

    assert_matches_numpy(into_out, x, ulps=8)


@pytest.mark.parametrize("name", ["nanvar", "nanstd"])
def test_too_few_degrees_of_freedom_give_nan(name):
    x = np.array([[1, 2, NAN], [1, 2, 4], [NAN, NAN, 1]])
    for keywords in ({"ddof": 2}, {"ddof": 1.5}, {"correction": 1}):
        check(name, x, 1, **keywords)
    check(name, x, 1, ddof=1, correction=1)
    check(name, x, 1, mean=np.ones((3, 1)))


def test_an_infinite_extreme_is_told_from_nan():
    assert cx.nanargmin([NAN, INF]) == 1
    assert cx.nanargmax([NAN, -INF]) == 1


@pytest.mark.parametrize(
    ("name", "kernels"), [("nansum", 1), ("nanmax", 1), ("nanmean", 2), ("nanstd", 4)]
)
@on_cpu
def test_reductions_are_lazy_and_store_nothing_large(name, kernels):
    x = cx.asarray(with_holes((200, 500)))
    with cx.profile() as cost:
        result = getattr(cx, name)(x * 2, 1)
        assert cost.kernels == 0
        cx.eval(result)
    assert cost.kernels <= kernels
    assert cost.bytes_allocated < x.size


@on_cpu
def test_a_slice_of_nan_is_no_floating_point_error():
    with cx.errstate(all="raise"):
        assert cx.isnan(cx.nanmean([NAN]) + cx.nanstd([NAN]) + cx.nanmedian([NAN]))


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "c8", "c16"])
def test_nan_to_num(dtype):
    x = np.array([1.5, NAN, INF, -INF], dtype)
    if x.dtype.kind == "c":
        x.imag = x.real[::-1]
    np.testing.assert_array_equal(np.array(cx.nan_to_num(x)), np.nan_to_num(x))
    check("nan_to_num", x, nan=7, posinf=np.float64(8), neginf=np.arange(4))
    check("nan_to_num", x, nan=1j)


@on_cpu
def test_nan_to_num_copies_unless_told_not_to():
    def program(xp, x, copy):
        result = xp.nan_to_num(x[::2], copy=copy)
        result[-1] = 5
        return x, result

    for copy in (True, False):
        assert_matches_numpy(program, np.array([NAN, NAN, INF]), copy)
        assert_matches_numpy(program, np.arange(3), copy)
    for scalar in (NAN, 3, np.array(INF), [NAN]):
        check("nan_to_num", scalar)
    host = np.array([NAN, 1])
    cx.nan_to_num(host, copy=False)
    assert host.tolist() == [0, 1]


@on_cpu
def test_narrow_dtypes():
    x = cx.asarray([1, NAN, 3, 8], dtype="bfloat16")
    for name, want in [("nansum", 12), ("nanmean", 4), ("nanmedian", 3), ("nanmax", 8)]:
        result = getattr(cx, name)(x)
        assert (result.dtype, float(result)) == (x.dtype, want)
    assert cx.nan_to_num(x * INF)[0] == cx.finfo(x.dtype).max
