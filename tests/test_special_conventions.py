"""The special values, dtypes and arguments of `cx.special`, against SciPy."""

import numpy as np
import pytest
import scipy.special

import cxarray as cx
from cxarray import special
from oracle import sample
from special_cases import (
    COMPLEX_BOUNDS,
    FORMULAS,
    INF,
    NAN,
    REAL_BOUNDS,
    REAL_ONLY,
    UNARY,
    assert_identical,
    assert_same,
    check_bound,
    each_formula,
    each_inexact,
    each_real,
    errors,
    true_spherical,
)
from special_cases import precise as precise
from ulp import to_mpmath

SPECIAL_VALUES = {
    "erf": [0.0, -0.0, 1, -1, NAN],
    "erfc": [1, 1, 0.0, 2, NAN],
    "erfcx": [1, 1, 0.0, INF, NAN],
    "gammaln": [INF, INF, INF, -INF, NAN],
    "j0": [1, 1, 0.0, 0.0, NAN],
    "j1": [0.0, -0.0, 0.0, -0.0, NAN],
}


@each_real
@pytest.mark.parametrize("name", SPECIAL_VALUES)
def test_zeros_infinities_and_nan(name, dtype):
    x = np.array([0.0, -0.0, INF, -INF, NAN], dtype)
    assert_identical(getattr(special, name)(x), SPECIAL_VALUES[name])


@each_real
def test_zeros_and_poles_of_gammaln(dtype):
    x = np.array([1, 2, -1, -2, -100, -(2.0**60), np.finfo(dtype).min], dtype)
    assert_identical(special.gammaln(x), [0.0, 0.0, *[INF] * 5])


@pytest.mark.devices("cpu")
@each_real
@pytest.mark.parametrize("name", REAL_BOUNDS)
def test_subnormal_arguments(name, dtype):
    x = np.finfo(dtype).smallest_subnormal * np.array([1, -1, 77, -12345], dtype)
    check_bound(name, x, *REAL_BOUNDS[name])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("name", COMPLEX_BOUNDS)
def test_complex_infinities_and_nan_are_scipys(name, dtype):
    parts = [0, 1, -1, INF, -INF]
    z = [complex(x, y) for x in parts for y in parts]
    z = np.array([*z, complex(NAN, 1), complex(1, NAN), complex(INF, NAN)], dtype)
    assert_same(getattr(special, name)(z), getattr(scipy.special, name)(z))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_erf_keeps_signed_zeros_and_its_axes(dtype):
    zeros = [complex(x, y) for x in (0.0, -0.0) for y in (0.0, -0.0)]
    assert_identical(special.erf(np.array(zeros, dtype)), zeros)
    line = np.linspace(-9, 9, 61)
    assert not special.erf(line.astype(dtype)).imag.any()
    assert not special.erf((1j * line).astype(dtype)).real.any()
    assert (special.erfc((1j * line).astype(dtype)).real == 1).all()


@each_real
def test_special_values_of_spherical_jn(dtype):
    x = np.array([0.0, -0.0, INF, -INF, NAN], dtype)
    want = [[1, 1, 0.0, 0.0, NAN], [0.0, -0.0, 0.0, -0.0, NAN], [0.0] * 4 + [NAN]]
    for n in range(3):
        assert_identical(special.spherical_jn(n, x), want[n])
    assert_identical(special.spherical_jn([[0], [1], [2], [-1]], x), [*want, [NAN] * 5])
    assert_identical(special.spherical_jn(-1, x), [NAN] * 5)


@pytest.mark.parametrize(("dtype", "reach"), [("complex64", 87), ("complex128", 708)])
def test_spherical_jn_is_nan_beyond_its_reach(dtype, reach):
    z = np.array([3 + reach * 1j, 3 - (reach + 1) * 1j], dtype)
    got = special.spherical_jn(1, z)
    assert errors(got[:1], [true_spherical(1, to_mpmath(z[0]))], [0]) <= 7.5
    assert cx.isnan(got[1])


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("name", UNARY)
def test_result_dtypes_are_scipys(name, dtype):
    x = np.zeros((0, 2), dtype)
    if name in REAL_ONLY and x.dtype.kind == "c":
        with pytest.raises(TypeError, match=f"{name}: the argument must be real"):
            getattr(special, name)(x)
    else:
        assert_same(getattr(special, name)(x), getattr(scipy.special, name)(x))


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("name", UNARY)
def test_operands_and_out(name, machinery):
    ours, theirs = getattr(special, name), getattr(scipy.special, name)
    x = sample((6, 50))
    assert_same(ours(cx.asarray(x).T[::-2]), theirs(x.T[::-2]))
    assert_same(ours([1, 2]), theirs([1, 2]))
    assert_same(ours(cx.asarray([1, 2], cx.bfloat16)), theirs([1, 2]))
    assert isinstance(ours(1.5), cx._core.scalar)

    want = theirs(x)
    for out in (cx.zeros((2, 6, 50), want.dtype), np.zeros((2, 6, 50), want.dtype)):
        assert ours(x, out) is out
        assert ours(x, out=(out,)) is out
        assert_same(cx.asarray(out)[1], want)
    own = cx.asarray(x, want.dtype)
    assert_same(ours(own, out=own), want)
    with pytest.raises(TypeError, match=name):
        ours(x, out=cx.zeros(x.shape, int))
    with pytest.raises(ValueError, match="shape"):
        ours(x, out=cx.zeros(3, want.dtype))


@each_inexact
@pytest.mark.parametrize("derivative", [False, True])
def test_arrays_of_orders_of_spherical_jn(dtype, derivative):
    n, z = np.arange(5, dtype=np.uint8)[:, None], 3 * sample(30, dtype)
    want = scipy.special.spherical_jn(n, z, derivative).astype(dtype)
    assert_same(special.spherical_jn(n, z, derivative), want)
    assert_same(special.spherical_jn(cx.asarray(3), z, derivative), want[3])
    assert_same(special.spherical_jn(3.0, z, derivative), want[3])
    assert special.spherical_jn(n[:0], z, derivative).shape == (0, 30)


@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("diff_n", [0, 1, 2])
@pytest.mark.parametrize(
    ("n", "m"), [(3, -1), (2, 3), (np.arange(-1, 5)[:, None, None], np.c_[-3:4])]
)
def test_sph_harm_y_is_scipys(n, m, diff_n):
    theta, phi = np.array([0, 0.4, 2, 3, 4, -1]), np.array([1.0, 0, 2, 6, -1, 9])
    got = special.sph_harm_y(n, m, theta, phi, diff_n=diff_n)
    want = scipy.special.sph_harm_y(n, m, theta, phi, diff_n=diff_n)
    for pair in zip(got, want, strict=True) if diff_n else [(got, want)]:
        assert_same(*pair)


@pytest.mark.devices("cpu")
@each_real
def test_arrays_of_high_degrees_agree_with_single_ones(dtype):
    n, m = [0, 256, 200, 256, 5], [0, 94, -200, 0, 2**63 - 1]
    theta = np.linspace(0, 3, 20, dtype=dtype)
    got = special.sph_harm_y(np.c_[n], np.c_[m], theta, 0.5)
    for row, degree, order in zip(got, n, m, strict=True):
        assert_same(row, np.array(special.sph_harm_y(degree, order, theta, 0.5)))


def test_dtypes_and_scalars_of_sph_harm_y():
    single = np.ones(2, np.float32)
    assert special.sph_harm_y(2, [1, 0], single, 0.5).dtype == np.complex64
    assert special.sph_harm_y(2, 1, single, np.ones(2)).dtype == np.complex128
    assert special.sph_harm_y(2, 1, [], 1).dtype == np.complex128
    assert isinstance(special.sph_harm_y(0, 0, 1, 1), cx._core.scalar)
    assert cx.isnan(special.sph_harm_y([0, 2], 0, NAN, 1)).all()


LOGSUMEXP_CASES = [
    (sample((3, 4, 5)), {}),
    (sample((3, 4, 5), "f4"), {"axis": (0, -1), "keepdims": True}),
    (sample((3, 4), "f4"), {"axis": 0, "b": 2.0}),
    (sample(4, "f4"), {"axis": 1, "b": sample((3, 4), "i8"), "return_sign": True}),
    (sample((3, 4), "c16"), {"axis": 1}),
    (sample((3, 4), "c8"), {"axis": 1, "b": sample(4, "f4"), "return_sign": True}),
    (sample(4), {"b": sample(4, "c16")}),
    (sample(4, "f2"), {}),
    (sample(4, "i1"), {}),
    (1, {"keepdims": True}),
    (np.zeros((0, 3)), {"axis": 0}),
    ([[-INF, -INF], [INF, 1], [NAN, 1], [-INF, 3], [INF, -INF]], {"axis": 1}),
    (
        [[-INF, -INF], [INF, INF], [1, 1]],
        {"axis": 1, "b": [1, -1], "return_sign": True},
    ),
    ([[NAN, 1], [INF, 1], [1e4, 1]], {"axis": 1, "b": [0, 1]}),
    ([1, 2], {"b": [1, -1]}),
    ([1, 2], {"b": 0}),
]


@pytest.mark.parametrize(("a", "keywords"), LOGSUMEXP_CASES)
def test_logsumexp_is_scipys(a, keywords):
    got = special.logsumexp(a, **keywords)
    with np.errstate(all="ignore"):
        want = scipy.special.logsumexp(a, **keywords)
    pairs = zip(got, want, strict=True) if "return_sign" in keywords else [(got, want)]
    for pair in pairs:
        assert_same(*pair, ulps=20)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: special.spherical_jn(1.5, 1), TypeError, "n must be an integer"),
        (lambda: special.spherical_jn(10**9, 1), ValueError, "at most 100000"),
        (lambda: special.spherical_jn(np.uint64([2**63]), 1), ValueError, "at most"),
        (lambda: special.spherical_jn([1, 2], [1, 2, 3]), ValueError, "spherical_jn"),
        (lambda: special.sph_harm_y(1, [0.5], 1, 1), TypeError, "m must be an integer"),
        (lambda: special.sph_harm_y([2501], 0, 1, 1), ValueError, "at most 2500"),
        (lambda: special.sph_harm_y(1, 0, 1j, 1), TypeError, "must be real"),
        (lambda: special.sph_harm_y(1, 0, 1, 1, diff_n=3), ValueError, "diff_n"),
        (lambda: special.logsumexp([1, 2], 1), np.exceptions.AxisError, "logsumexp"),
        (lambda: special.logsumexp([1, 2], b=[1, 2, 3]), ValueError, "logsumexp"),
        (lambda: special.erf(1, out=[0]), TypeError, "erf: out must be an array"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


@each_formula
def test_each_is_one_kernel_and_reads_nothing(name, dtype):
    x = cx.asarray(sample(1000, dtype))
    with cx.profile() as cost:
        y = FORMULAS[name](x)
    assert cost.kernels == 0
    assert len(cx.explain(y)) == 1


@pytest.mark.devices("cpu")
@each_formula
def test_branches_not_taken_raise_nothing(name, dtype):
    x = np.array([0, 1, 1e200], dtype)
    with cx.errstate(all="raise"):
        assert cx.isfinite(FORMULAS[name](x)[1:]).all()


@pytest.mark.devices("gpu")
@pytest.mark.unsampled
def test_results_stay_on_the_device_of_an_argument():
    with cx.options(device="auto"):
        x = cx.asarray(np.ones(300, np.float32), device="gpu")
        results = [special.erf(x), special.logsumexp([1], b=x)]
        results += [special.spherical_jn([1], x), special.sph_harm_y([1], 0, 1.0, x)]
        assert {y.device for y in results} == {"gpu"}
        cx.eval(results)
