"""Arrays print as NumPy's do, and only what shows is computed."""

import numpy as np
import pytest

import cxarray as cx
from oracle import DTYPES, sample

pytestmark = pytest.mark.usefixtures("device", "machinery")


def assert_prints_as_numpy(x, view=lambda x: x):
    ours = view(cx.asarray(x))
    assert repr(ours) == repr(view(x))
    assert str(ours) == f"{ours}" == str(view(x))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype):
    for shape in [(), 0, (2, 0), 5, (2, 3, 2), 1001, (40, 30)]:
        x = sample(shape, dtype)
        assert repr(cx.asarray(x)) == repr(x)
        assert str(cx.asarray(x)) == str(x)


@pytest.mark.parametrize(
    "shape", [(1, 2000), (2000, 1), (6, 7, 8, 9), (3, 500), (10, 1, 10, 11), (2,) * 10]
)
def test_summaries_of_views(shape):
    x = sample(shape, "i2")
    assert_prints_as_numpy(x)
    assert_prints_as_numpy(x, lambda x: (x * 1.5).T[::-1])


@pytest.mark.parametrize(
    "options",
    [
        {"precision": 2, "suppress": True},
        {"threshold": 5},
        {"threshold": 5, "edgeitems": 1},
        {"threshold": 5, "edgeitems": 0},
        {"threshold": 5, "edgeitems": 20},
        {"threshold": 10**9},
        {"threshold": 5, "legacy": "1.25"},
        {"threshold": 5, "formatter": {"float": "[{:.1f}],".format}},
    ],
)
def test_numpys_print_options_apply(options):
    with np.printoptions(**options):
        for shape in (12, (9, 30)):
            assert_prints_as_numpy(sample(shape, "f4"))


def test_the_shape_wraps_where_numpys_does():
    for width in range(20, 75):
        with np.printoptions(linewidth=width):
            assert_prints_as_numpy(np.zeros(10_000, "i1"))
            assert_prints_as_numpy(np.zeros((100, 100), "i8"))


def test_only_the_elements_shown_decide_the_format():
    x = np.arange(2000.0)
    x[[3, -4, 1000]] = 1e-30, np.nan, 1e30
    assert_prints_as_numpy(x)


def test_a_huge_array_prints_without_being_computed():
    n = 10**6
    with cx.profile() as cost:
        x = cx.arange(n)
        text = str(x[:, None] * x + 1)
    assert text.endswith(f" {(n - 1) ** 2 + 1}]]")
    assert cost.bytes_allocated < 10 * x.nbytes
    with cx.profile() as cost:
        assert str(cx.sqrt(cx.linspace(0, 4, 10**8))).endswith(" 2.00000000e+00]")
    assert cost.bytes_allocated < 10**6
    assert "..., 1., 1., 1.]" in repr(cx.broadcast_to(1.0, 10**12))


def test_a_scalar_prints_as_a_plain_number():
    for value in (
        np.True_,
        np.int8(-3),
        np.float32(0.1),
        np.float64(1e20),
        np.cdouble(1j),
    ):
        scalar = cx.asarray([value])[0]
        assert repr(scalar) == str(scalar) == str(value)
    assert f"{cx.asarray([1234.5]).sum():.2e}" == "1.23e+03"


def test_printing_leaves_an_array_lazy():
    x = cx.asarray(sample(500))
    repr(x), str(x)
    assert cx.explain(x + 1)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"max_line_width": 30, "precision": 2, "suppress_small": True},
        {"separator": ", ", "prefix": "x = ", "suffix": ";", "sign": "+"},
        {"threshold": 5, "edgeitems": 1, "floatmode": "fixed"},
        {"threshold": 10_000, "formatter": {"float": "{:.1f}".format}},
    ],
    ids=lambda keywords: next(iter(keywords), "default"),
)
def test_formatting_functions(keywords):
    names = ["array2string"]
    if "precision" in keywords or not keywords:
        names += ["array_repr", "array_str"]
    for shape in [(), 0, 12, (40, 30)]:
        x = sample(shape, "f4")
        for name in names:
            want = getattr(np, name)(x, **keywords)
            assert getattr(cx, name)(cx.asarray(x), **keywords) == want


def test_print_options_are_shared_with_numpy():
    with cx.printoptions(precision=2):
        cx.set_printoptions(sign="+")
        assert str(cx.asarray([1 / 3])) == str(np.array([1 / 3])) == "[+0.33]"
    assert cx.get_printoptions()["sign"] == "-"


def test_lazy_scalars_format_with_their_own_precision():
    tenth, number = cx.asarray([0.1], "f4")[0], cx.asarray([-200])[0]
    assert cx.format_float_positional(tenth) == "0.1"
    assert cx.format_float_scientific(tenth, exp_digits=1) == "1.e-1"
    assert cx.binary_repr(number, 12) == np.binary_repr(-200, 12)
    assert cx.base_repr(number, 7) == np.base_repr(-200, 7)
