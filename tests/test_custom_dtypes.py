"""Dtypes that a user registers."""

import itertools
import pickle
import runpy
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mpmath
import numpy as np
import pytest

import cxarray as cx
from oracle import on_cpu

serial = itertools.count()
EXAMPLE = Path(__file__).parent.parent / "examples" / "double_double.py"
double_double = runpy.run_path(str(EXAMPLE))["double_double"]


def register(dtype=None, **changes):
    """Register a new fixed-point dtype, which counts in sixteenths."""
    arguments = {
        "storage": cx.int16,
        "compute": cx.float32,
        "decode": lambda bits: bits.astype(cx.float32) / 16,
        "encode": lambda x: cx.rint(x * 16).astype(cx.int16),
    }
    dtype = [(f"fixed{next(serial)}", "i2")] if dtype is None else dtype
    return cx.register_dtype(dtype, **arguments | changes)


fixed = register()


def rounded(x):
    return np.rint(x * 16) / 16


def exactly(x):
    return [mpmath.mpf(hi) + lo for hi, lo in np.asarray(x).ravel().tolist()]


@pytest.mark.unsampled
def test_a_formula_fuses_and_rounds_at_each_step():
    a = rounded(np.linspace(-9, 9, 300))
    x = cx.asarray(a, fixed)
    cx.eval(x)
    with cx.profile() as cost:
        y = (x * x + 0.3) * x
        cx.eval(y)
    assert (cost.kernels, y.dtype) == (1, fixed)
    assert y.tolist() == rounded((rounded(a * a) + rounded(0.3)) * a).tolist()


def test_conversions_mean_the_numbers_and_numpy_gets_the_bits():
    x = cx.array([[1, 2.5], [-3, 0.1]], fixed)
    numbers = [[1, 2.5], [-3, 0.125]]
    bits = np.asarray(x)
    assert bits.dtype == fixed
    assert bits.view("i2").tolist() == [[16, 40], [-48, 2]]
    for same in cx.asarray(bits), pickle.loads(pickle.dumps(x)), cx.array(list(x)):
        assert (same.dtype, same.tolist()) == (fixed, numbers)
    assert np.asarray(x, float).tolist() == x.astype(cx.float16).tolist() == numbers
    assert cx.asarray(bits[0, 1], float).item() == 2.5
    assert cx.asarray([(16,), (8,)], fixed).tolist() == [1, 0.5]
    assert repr(x[0]) == f"array([1. , 2.5], dtype={fixed})"
    assert f"{x[0, 1]} {x[0]}" == "2.5 [1.  2.5]"
    assert cx.arange(1, 2, 0.25, dtype=fixed).tolist() == [1, 1.25, 1.5, 1.75]
    x[1] = [7, 8]
    x[0, 0] += 1
    assert cx.concatenate([x[0], x[1]]).tolist() == [2, 2.5, 7, 8]


def test_float64_is_rounded_once_although_encode_takes_float32():
    assert cx.asarray([2.5 / 16 + 1e-12, 2.5 / 16]).astype(fixed).tolist() == [
        3 / 16,
        2 / 16,
    ]


def test_reductions_and_products_run_in_the_compute_dtype():
    x = cx.asarray([1500, 1500, -1500, -1499], fixed)
    for got, want in [(x.sum(), 1), (cx.mean(x), 0.25)]:
        assert (got.dtype, got.item()) == (fixed, want)
    assert (x @ cx.ones(4, fixed)).item() == 1
    assert x.sum(dtype=float).dtype == float
    assert x.all()


@on_cpu
def test_it_promotes_only_with_itself_bool_and_python_numbers():
    x = cx.asarray([1, 2], fixed)
    for other in x, 2, 2.5, True, x > 1:
        assert (other * x).dtype == cx.where(x > 1, x, other).dtype == fixed
        assert cx.result_type(other, x) == fixed
    mixers = cx.add, cx.less, cx.result_type, lambda *pair: cx.where(True, *pair)
    for other in 1j, np.float32(1), cx.ones(2, cx.int8), cx.ones(2, register()):
        for mix in mixers:
            with pytest.raises(TypeError, match="does not promote"):
                mix(x, other)
    with pytest.raises(TypeError, match="does not promote"):
        cx.concatenate([cx.ones(2), x])
    assert cx.add(x, cx.ones(2), dtype=float).dtype == float
    assert cx.add(x, cx.ones(2), dtype=fixed).dtype == fixed
    assert cx.ldexp(x, cx.asarray([1, 2])).tolist() == [2, 8]
    assert cx.can_cast(float, fixed, "same_kind")
    assert not cx.can_cast(float, fixed)
    with pytest.raises(TypeError, match="cannot store"):
        cx.add(x, x, out=cx.zeros(2, int))


@on_cpu
def test_a_void_dtype_is_told_from_others_of_its_scalar_type():
    assert cx.ones(1, register("V2")).tobytes() == b"\x10\0"
    for other in "V4", [("unknown", "i2")]:
        with pytest.raises(TypeError, match="has no dtype"):
            cx.asarray(np.zeros(2, other))


def test_overrides_replace_some_ops_and_their_reductions():
    saturating = register(
        overrides={
            "add": lambda a, b: (a.astype(cx.int32) + b).clip(-99, 99).astype(cx.int16)
        }
    )
    x = cx.asarray([4, 5, 6], saturating)
    assert (x + x).tolist() == [99 / 16] * 3
    assert x.sum().item() == 99 / 16
    assert x.cumsum().tolist() == [4, 99 / 16, 99 / 16]
    assert (x * 2).tolist() == [8, 10, 12]
    with pytest.raises(TypeError, match=r"nextafter.*overrides"):
        cx.nextafter(x, x)


def test_integers_with_their_own_ops_never_widen():
    modular = register(
        compute=cx.int16,
        decode=lambda bits: bits,
        encode=lambda x: x % 7,
        ops={"add": lambda a, b: (a + b) % 7, "mod": lambda a, b: a},
    )
    x = cx.asarray([[5], [6], [10]], modular)
    assert (x.sum().dtype, x.sum().item()) == (modular, 0)
    assert (x % cx.ones(2, modular)).tolist() == [[5, 5], [6, 6], [3, 3]]
    for refused in cx.sqrt, cx.prod, lambda x: x / x, lambda x: x + 0.5:
        with pytest.raises(TypeError):
            refused(x)
    with pytest.raises(ValueError, match=r"add.*broadcast"):
        x[:2] + x


def test_a_complex_dtype():
    swapped = cx.register_dtype(
        [(f"imag{next(serial)}", "f4"), ("real", "f4")],
        storage=(cx.float32, cx.float32),
        compute=cx.complex64,
        decode=lambda pair: pair[1] + 1j * pair[0],
        encode=lambda z: (z.imag, z.real),
    )
    z = cx.asarray([4 - 3j], swapped) * 1j
    assert z.view(cx.float32).tolist() == [4, 3]
    assert [z.real.item(), z.imag.item(), abs(z).item()] == [3, 4, 5]
    with pytest.raises(TypeError, match="cannot be set alone"):
        z.real = 1


def assign_to_part(bits):
    x = bits.astype(cx.float32)
    x[0] = 1
    return x


@on_cpu
@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"decode": lambda bits: 1 / 0}, ZeroDivisionError, "division"),
        ({"decode": lambda bits: bits / 16}, TypeError, "must give float32.*float64"),
        ({"decode": lambda bits: 1.0}, TypeError, "must give a cxarray array"),
        ({"decode": lambda bits: bits.__iadd__(1)}, ValueError, "read-only"),
        ({"decode": assign_to_part}, TypeError, "each element"),
        ({"decode": lambda bits: cx.ones(9, "f4")[bits]}, TypeError, "each element"),
        ({"encode": lambda x: x.astype("i2")[1:]}, TypeError, "each element"),
        ({"encode": lambda x: x.astype("i2")[::-1]}, TypeError, "each element"),
        ({"encode": lambda x: (x - x.max()).astype("i2")}, TypeError, "each element"),
        (
            {"encode": lambda x: cx.arange(x.size, dtype="i2")},
            TypeError,
            "each element",
        ),
        (
            {"encode": lambda x: cx.asarray(np.asarray(x), "i2")},
            TypeError,
            "each element",
        ),
        ({"encode": None}, TypeError, "must be callable"),
        ({"ops": {"less": lambda a, b: a}}, TypeError, "less of .* must give bool"),
        ({"ops": {"matmul": cx.add}}, ValueError, "elementwise ufunc"),
        ({"ops": {}, "overrides": {}}, TypeError, "not both"),
        ({"storage": cx.int32}, ValueError, "4 plain bytes"),
        ({"storage": (cx.int8, cx.int8)}, TypeError, "pair"),
        ({"compute": cx.float16}, TypeError, "compute must be"),
        ({"dtype": "int16"}, ValueError, "already"),
        ({"dtype": fixed}, ValueError, "already"),
        ({"dtype": object, "storage": cx.int64}, ValueError, "holds objects"),
    ],
)
def test_a_mistake_raises_at_registration_and_leaves_nothing(changes, error, message):
    dtype = [(f"mistaken{next(serial)}", "i2")]
    with pytest.raises(error, match=message):
        register(**{"dtype": dtype} | changes)
    assert (cx.ones(2, register(dtype)) / 2).tolist() == [0.5, 0.5]


@on_cpu
def test_a_function_cannot_use_the_dtype_that_it_defines():
    dtype = [("circular", "i2")]
    with pytest.raises(TypeError, match="has no dtype"):
        register(dtype, encode=lambda x: x.astype(dtype).view(cx.int16))
    with pytest.raises(ValueError, match="already"):
        register(dtype, decode=lambda bits: bits.view(register(dtype)).astype("f4"))


@on_cpu
def test_the_functions_are_recorded_and_then_let_go():
    scale = cx.asarray([16, 0], cx.float32)

    def decode(bits):
        with cx.errstate(all="ignore"):
            return bits.astype(cx.float32) / scale[0, ...]

    with cx.errstate(all="raise"):
        dtype = register(decode=decode)
        with pytest.raises(FloatingPointError):
            1 / cx.zeros(1)
    alive = weakref.ref(decode)
    del decode
    scale[0] = 1
    assert alive() is None
    assert cx.ones(1, dtype).item() == 1


@on_cpu
def test_errstate_judges_the_operation_and_not_its_steps():
    x = cx.asarray([np.inf, 0], double_double)
    with cx.errstate(all="raise"):
        assert (x + 1).tolist() == [np.inf, 1]
        with pytest.raises(
            FloatingPointError, match="invalid value encountered in sub"
        ):
            x - x


@on_cpu
def test_threads_register_and_compute_at_once():
    def work(n):
        return cx.full(1000, n / 16, register()).sum().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [n * 62.5 for n in range(12)]


@on_cpu
def test_double_double_has_31_digits(machinery):
    k = cx.arange(1, 202, dtype=double_double)
    x, y = 1 / k, cx.sqrt(k + 1)
    with mpmath.workdps(60):
        a, b = np.array(exactly(x)), np.array(exactly(y))
        table = a.reshape(3, 67)
        cases = [
            (x, [1 / mpmath.mpf(n) for n in range(1, 202)]),
            (y, [mpmath.sqrt(n) for n in range(2, 203)]),
            (x + y, a + b),
            (x - y, a - b),
            (x * y, a * b),
            (x / y, a / b),
            (y**2, b * b),
            (x.sum(), [a.sum()]),
            (x.reshape(3, 67).sum(axis=0), table.sum(axis=0)),
            (x.reshape(3, 67).max(axis=1), table.max(axis=1)),
            (x[:7].prod(), [a[:7].prod()]),
            (cx.mean(x), [a.sum() / 201]),
            (cx.var(x), [((a - a.sum() / 201) ** 2).sum() / 201]),
            (cx.where(k > 9, x, y)[[0, 50]], [b[0], a[50]]),
        ]
        for got, want in cases:
            assert got.dtype == double_double
            assert max(abs(np.array(exactly(got)) / want - 1)) < 1e-31


def test_double_double_runs_on_every_device():
    x = cx.asarray([1, 2, 3], double_double)
    np.testing.assert_allclose(np.asarray(x * x + 0.1, float), [1.1, 4.1, 9.1], 1e-13)


@on_cpu
def test_double_double_compares_all_its_digits():
    x = cx.asarray([(1, 0), (1, 1e-25), (1, -1e-25)], double_double)
    assert (x > 1).tolist() == [False, True, False]
    assert (cx.argmax(x), cx.argmin(x)) == (1, 2)
    assert np.asarray(x.clip(1, 2))["lo"].tolist() == [0, 1e-25, 0]


@on_cpu
@pytest.mark.parametrize(
    "operation",
    [cx.exp, cx.sort, cx.cumsum, cx.fmax.reduce, lambda x: x @ x, lambda x: x**3],
)
def test_an_op_that_is_not_supplied_raises(operation):
    with pytest.raises(TypeError, match=r"own arithmetic.*astype\(cx.float64\)"):
        operation(cx.ones(3, double_double))
