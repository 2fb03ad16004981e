"""Python's operators, and how they meet NumPy's and other libraries' arrays."""

import operator
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from scipy import special

import cxarray as cx
from interpreter import python_calls
from oracle import DTYPES, assert_matches_numpy, sample

ARITHMETIC = [
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"),
    *("lshift", "rshift", "and", "or", "xor"),
]
COMPARISONS = ["lt", "le", "eq", "ne", "gt", "ge"]
KINDS = ["bool", "uint8", "int32", "float32", "complex128"]


def function(name):
    return divmod if name == "divmod" else getattr(operator, f"__{name}__")


def nonzero(shape, dtype, seed=0):
    x = sample(shape, dtype, seed)
    return np.where(x == 0, np.ones_like(x), x)


@pytest.mark.parametrize("name", [*ARITHMETIC, *COMPARISONS, "divmod"])
def test_binary_and_reflected_operators(name, device, machinery):
    def program(xp, a, b):
        return function(name)(a, b)

    for dtype in KINDS:
        a = nonzero((3, 3), dtype)
        for b in (nonzero(3, "int8"), nonzero(3, "float32"), 3, 1.5, True, [1, 2, 3]):
            assert_matches_numpy(program, a, b, ulps=16)
            assert_matches_numpy(program, b, a, ulps=16)


@pytest.mark.parametrize("name", ARITHMETIC)
def test_in_place_operators_write_through_views(name, device, machinery):
    def program(xp, a, b):
        view = a[::-1]
        return function(f"i{name}")(view, b) is view, a

    for dtype in KINDS:
        for b in (nonzero((3, 3), dtype, 1), nonzero(3, "float64"), 2, 0.5):
            assert_matches_numpy(program, nonzero((3, 3), dtype), b, ulps=16)


@pytest.mark.parametrize("name", ["neg", "pos", "abs", "invert"])
def test_unary_operators(name, device):
    for dtype in DTYPES:
        assert_matches_numpy(lambda xp, x: function(name)(x), sample(5, dtype), ulps=2)


@pytest.mark.parametrize("exponent", [2, 2.0, -1, -1.0, 0.5, 1, 0, np.float32(0.5)])
def test_powers_with_a_shortcut_keep_numpys_dtype(exponent, device):
    for dtype in DTYPES:
        assert_matches_numpy(lambda xp, x: x**exponent, nonzero(6, dtype), ulps=8)


def test_the_power_one_half_is_a_square_root():
    root = np.array(cx.asarray([-np.inf, -0.0]) ** 0.5)
    assert np.isnan(root[0]) and np.signbit(root[1])


def test_membership_and_equality_with_other_things():
    def program(xp, x):
        found = [value in x for value in (3, 7, 2.0, None, "3", [0, 9])]
        return found, operator.eq(x, None), x != "a", operator.eq(x[0, 0], None)

    assert_matches_numpy(program, np.arange(6).reshape(3, 2))


def test_numpy_operands_give_cxarrays(device):
    host = sample(5)
    x = cx.asarray(host)
    for got, want in [
        (host + x, host + host),
        (x - host, host - host),
        (np.float64(2) * x, 2 * host),
        (host < x, host < host),
        (np.negative(x), -host),
        (np.maximum.reduce(x), host.max()),
        (np.max(x), host.max()),
        (np.multiply.outer(host, x), np.outer(host, host)),
        (np.matmul(np.eye(5), x), host),
        (np.eye(5) @ x, host),
        (np.vecdot(np.eye(5), x), host),
        (np.divmod(x, 1)[1], host % 1),
    ]:
        assert isinstance(got, cx.ndarray)
        np.testing.assert_array_equal(np.array(got), want, strict=True)


def test_numpy_scalars_are_not_weak():
    x = cx.ones(2, "float32")
    assert (x * np.float64(2)).dtype == (np.float64(2) * x).dtype == np.float64
    assert (x * np.longlong(2)).dtype == np.float64
    assert (x * np.float16(2)).dtype == np.float32


@pytest.mark.parametrize("size", [8, 100_000])
def test_a_numpy_destination_is_written_at_once(size, device):
    host, x = np.arange(size, dtype=float), cx.ones(size)
    same = host
    host += x
    assert host is same
    np.testing.assert_array_equal(host, np.arange(size) + 1.0)
    assert cx.add(host[:-1], x[1:], out=host[1:], where=host[1:] > 2).base is host
    np.testing.assert_array_equal(host, np.arange(size) + 1.0)
    swapped = np.zeros(size, ">f4")
    cx.negative(x, out=swapped)
    assert (swapped == -1).all()


@cx.options(fallback="allow")
def test_ufuncs_and_methods_that_we_lack_run_in_numpy(device, machinery):
    def program(xp, x, i):
        before, host = x * 2, np.zeros(3)
        results = [
            *(special.dawsn(x), special.jv(0, x[1]), special.sici(x + 1)),
            *(special.xlogy.outer(x[:3], i + 1), special.erf.at(x, (i,))),
            special.erf(x, out=x) is x,
            special.erf(x[:3], out=host[::-1]).base is host,
            special.jv.at(host, [0, 0], x[2]),
            np.frompyfunc(abs, 1, 1)(x).tolist(),
            np.frompyfunc(abs, 1, 1)(x, out=x, where=x < -0.5, casting="unsafe") is x,
        ]
        return results, x, before, host.tolist()

    assert_matches_numpy(program, sample(500), np.array([0, 0, 7]))
    assert special.dawsn(cx.ones(2, device=device)).device == device


def test_numpy_writes_to_no_read_only_array_or_scalar():
    with pytest.raises(ValueError, match="read-only"):
        special.erf.at(cx.broadcast_to(1.0, 3), [0])
    with pytest.raises(TypeError, match="scalar cannot be changed"):
        special.erf(1.0, out=cx.ones(1)[0])


@cx.options(fallback="allow")
def test_a_foreign_ufunc_refuses_only_what_is_being_differentiated():
    constant = cx.zeros(2)

    def loss(x):
        assert special.erfinv(constant).tolist() == [0, 0]
        with pytest.raises(TypeError, match="stop_gradient"):
            special.erfinv(x / 2)
        return x.sum()

    cx.grad(loss)(cx.ones(2))
    with cx.errstate(all="raise"):
        assert special.dawsn(constant).tolist() == [0, 0]


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons_with_what_no_array_can_hold(name, device):
    def program(xp, x, other):
        return function(name)(x, other), function(name)(other, x)

    x = np.array([0.25, 0.5, 1.0])
    for other in (Fraction(1, 2), Decimal(1), object(), [None, 1, 1]):
        assert_matches_numpy(program, x, other)
        assert_matches_numpy(lambda xp, x, other: program(xp, x[1], other), x, other)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@cx.options(fallback="allow")
def test_a_numpy_matrix_multiplies_as_a_matrix():
    def program(xp, x):
        matrix = np.matrix([[1, 2], [3, 4]])
        return (matrix * x).tolist(), (x * matrix).tolist()

    assert_matches_numpy(program, sample((2, 2), int))


def test_a_type_that_refuses_ufuncs_gets_the_reflected_call():
    class Refuses:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "reflected"

        def __gt__(self, other):
            return "greater"

    x = cx.ones(2)
    assert x + Refuses() == "reflected"
    assert (x < Refuses()) == "greater"
    with pytest.raises(TypeError):
        x += Refuses()
    with pytest.raises(TypeError):
        cx.add(x, Refuses())


def test_a_type_that_handles_ufuncs_is_asked():
    class Handles:
        def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
            return ufunc, method

    x = cx.ones(2)
    assert x * Handles() == Handles() * x == (np.multiply, "__call__")
    assert (
        cx.exp(x, out=(Handles(),)) == np.exp(x, out=Handles()) == (np.exp, "__call__")
    )
    assert cx.add.reduce(Handles()) == (np.add, "reduce")


def test_a_type_with_priority_gets_the_reflected_call():
    masked = np.ma.array([1.0, 2.0], mask=[False, True])
    assert (cx.ones(2) + masked).mask.tolist() == [False, True]


def test_an_unknown_type_gets_the_reflected_call():
    assert cx.asarray([3])[0] + Fraction(1, 2) == 3.5
    with pytest.raises(TypeError, match="unsupported operand"):
        cx.ones(2) + object()


def test_common_operations_run_no_python_frame():
    a = cx.ones(1000)

    def operations():
        return a * a, 2.0 * a, a[3], a[1:], a.sum(), cx.exp(a), a @ a

    operations()  # The first use of a loop asks NumPy.
    assert python_calls(operations) == ["operations"]
