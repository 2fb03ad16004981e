"""Questions about kinds of numbers, and `emath`, whose dtypes depend on the answers."""

import itertools

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, assert_matches_numpy, on_cpu, sample

INF, NAN = np.inf, np.nan
ELEMENTWISE = ["iscomplex", "isreal", "isneginf", "isposinf", "fix", "real_if_close"]
OF_THE_TYPE = [
    "iscomplexobj",
    "isrealobj",
    "isscalar",
    "common_type",
    "min_scalar_type",
]
EMATH = ["sqrt", "log", "log2", "log10", "arccos", "arcsin", "arctanh"]


@pytest.mark.parametrize("name", ELEMENTWISE)
def test_special_values(name):
    x = np.array([-INF, -2.5, 0, 1.5, INF, NAN])
    for values in (x, x + 1e-15j):
        assert_matches_numpy(lambda xp, x: getattr(xp, name)(x), values)


@on_cpu
@pytest.mark.parametrize("name", ELEMENTWISE + OF_THE_TYPE)
def test_every_dtype(name):
    for dtype in DTYPES:
        x = sample((2, 3), dtype)
        assert_matches_numpy(lambda xp, x: getattr(xp, name)(x.T), x)
        if name != "real_if_close":
            assert_matches_numpy(lambda xp, x: getattr(xp, name)(x[0, 1]), x)


@on_cpu
@pytest.mark.parametrize(
    "program",
    [
        lambda xp: [xp.isscalar(x) for x in (1, "a", [1], None, xp.array(1))],
        lambda xp: [xp.iscomplexobj(x) for x in (1j, [[1], [2j]], [], "a", None)],
        lambda xp: xp.isposinf([INF, 1], xp.zeros(2)),
        lambda xp: xp.fix([1.5, -1.5], xp.zeros(2)),
        lambda xp: (xp.real_if_close([1 + 1e-3j], 0.01), xp.real_if_close([1e-13j])),
        lambda xp: [
            xp.array_equiv([1, 1], x) for x in (1, [[1], [1]], [1, 2], [1] * 3)
        ],
        lambda xp: xp.array_equiv([1], [[1], [1, 2]]),
        lambda xp: xp.array_equiv(xp.zeros((2**59, 0), int), 1j),
        lambda xp: xp.common_type(xp.ones(1, "f2"), xp.ones(1, "c8")),
        lambda xp: (xp.min_scalar_type(-200), xp.min_scalar_type(1e10)),
        lambda xp: (xp.mintypecode("fF"), xp.mintypecode([xp.ones(1, "f4"), "i"])),
    ],
)
def test_other_arguments(program):
    assert_matches_numpy(program)


@pytest.mark.parametrize("name", ["array_equal", "array_equiv"])
def test_data_that_no_array_of_ours_holds_is_compared_too(name):
    ours, theirs = getattr(cx, name), getattr(np, name)
    others = [["a"], ["b"], [None], [2**70], *(np.ones(1, t) for t in "gGO")]
    with cx.options(fallback="allow"):
        for a, b in itertools.product(others, repeat=2):
            assert ours(a, b) is theirs(a, b)
        for b in others:
            want = theirs([1.0], b)
            assert ours(cx.asarray([1.0]), b) is theirs(b, cx.asarray([1.0])) is want


def test_asking_about_a_type_evaluates_nothing():
    x = cx.exp(cx.zeros(10_000, complex))
    with cx.profile() as cost:
        assert cx.iscomplexobj([x, x])
        assert cx.isscalar(x.sum())
        assert cx.common_type(x) is cx.min_scalar_type(x).type
        assert cx.mintypecode([x]) == "D"
    assert cost.kernels == 0


@pytest.mark.parametrize("name", EMATH)
def test_emath_turns_complex_only_outside_the_domain(name):
    for x in ([0.25, 1, NAN], [-2.0, 0.5, 3]):
        assert_matches_numpy(lambda xp, x: getattr(xp.emath, name)(x), x, ulps=8)


@on_cpu
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_emath_of_every_dtype(dtype):
    x = sample(9, dtype)
    for name in EMATH:
        assert_matches_numpy(lambda xp, x, f: getattr(xp.emath, f)(x), x, name, ulps=8)
    for p in (2, -1, 0.5):
        assert_matches_numpy(
            lambda xp, x, p: xp.emath.power(x[x != 0], p), x, p, ulps=8
        )
    assert_matches_numpy(lambda xp, x: xp.emath.logn(xp.int8(-2), x[x != 0]), x, ulps=8)
    assert_matches_numpy(lambda xp, x: xp.emath.sqrt(x[0]), x, ulps=8)


def test_emath_has_numpys_names():
    assert dir(cx.emath) == sorted(np.emath.__all__)
