"""`cx.errstate`: which exceptions are found, and what is done about them."""

import io
import itertools
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core

pytestmark = pytest.mark.uses_the_cpu

INF, NAN = np.inf, np.nan
UFUNCS = sorted(name for name in _core.ufuncs if name != "matmul")


def exceptions(xp, program, *inputs):
    """Give the first word of each exception that a program meets."""
    met = set()
    arrays = [xp.array(x) for x in inputs]
    with xp.errstate(all="call", call=lambda words, flags: met.add(words.split()[0])):
        program(xp, *arrays)
    return met


def ufunc_exceptions(name, dtype, values):
    """Give what cxarray and NumPy meet for each combination of the values."""

    def program(xp, *operands):
        getattr(xp, name)(*operands)

    for point in itertools.product(values, repeat=_core.ufuncs[name].nin):
        operands = [np.array([value], dtype) for value in point]
        try:
            want = exceptions(np, program, *operands)
        except (TypeError, ValueError):
            continue
        yield point, exceptions(cx, program, *operands), want


def test_nothing_is_reported_by_default(device):
    with warnings.catch_warnings(), np.errstate(all="raise"):
        warnings.simplefilter("error")
        x = cx.asarray([0.0, -1.0, 1e300])
        cx.eval(1 / x, cx.sqrt(x), x * x, cx.arange(3) // 0)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_real_ufuncs_meet_what_numpys_do(dtype):
    largest = np.finfo(dtype).max
    values = [0, 1, -1, 2.5, -3.5, largest, -largest]
    # NumPy's loops also report exceptions of their own intermediate results.
    incidental = {"underflow"}
    for name in UFUNCS:
        for point, got, want in ufunc_exceptions(name, dtype, values):
            if not name.startswith("logaddexp"):
                assert got - incidental == want - incidental, (name, point)
            assert got <= want, (name, point)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_infinite_and_nan_operands_raise_no_false_alarm(dtype):
    for name in UFUNCS:
        for point, got, want in ufunc_exceptions(name, dtype, [0, 2, INF, -INF, NAN]):
            assert got <= want, (name, point)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64"])
@pytest.mark.parametrize("name", ["floor_divide", "remainder", "fmod", "divmod", "add"])
def test_integer_division_meets_what_numpys_does(name, dtype):
    limits = np.iinfo(dtype)
    values = [0, 3, limits.min, limits.max, -1 if limits.min else 1]
    for point, got, want in ufunc_exceptions(name, dtype, values):
        assert got == want, point


@pytest.mark.parametrize(
    ("program", "values", "met"),
    [
        (lambda xp, x: x - x, [1, INF], "invalid"),
        (lambda xp, x: x * 0, [INF], "invalid"),
        (lambda xp, x: x + 1, [NAN, INF], ""),
        (lambda xp, x: x / 0, [0.0, 1, NAN], "divide invalid"),
        (lambda xp, x: x**-1, [0.0], "divide"),
        (lambda xp, x: x**400, [10.0], "overflow"),
        (lambda xp, x: xp.log(x), [0j], "divide"),
        (lambda xp, x: 1 / x, [0j], "divide invalid"),
        (lambda xp, x: xp.sqrt(x), [-1 + 0j], ""),
        (lambda xp, x: xp.exp(x), [800 + 1j], "overflow"),
        (lambda xp, x: xp.exp(x), [-800.0], "underflow"),
        (lambda xp, x: xp.exp(x), [-INF], ""),
        (lambda xp, x: x * 1e-300, [1e-300], "underflow"),
        (lambda xp, x: x * 1e-300, [1e-300j], "underflow"),
        (lambda xp, x: x / 3, [1e-320], "underflow"),
        (lambda xp, x: x * 0.5, [2.0**-1070, 0], ""),
        (lambda xp, x: x - x[::-1], [3e-308, 2.9e-308], ""),
        (lambda xp, x: xp.ldexp(x, -1074), [1.5], "underflow"),
        (lambda xp, x: xp.ldexp(x, -1074), [2.0], ""),
        (lambda xp, x: x.astype("f4"), [1e300, INF], "overflow"),
        (lambda xp, x: x.astype("c8"), [1e300j], "overflow"),
        (lambda xp, x: x.astype("f2"), [70_000], "overflow"),
        (lambda xp, x: x.astype("f4"), [1e-300], "underflow"),
        (lambda xp, x: x.astype("f4"), [0.1, 0, 2.0**-140, NAN], ""),
        (lambda xp, x: x.astype("i8"), [NAN], "invalid"),
        (lambda xp, x: x.astype("i4"), [3e9], "invalid"),
        (lambda xp, x: x.astype("u1"), [255.9, 0], ""),
        (lambda xp, x: x.astype("u8"), [1.5e19], ""),
        (lambda xp, x: x.astype(bool), [NAN], ""),
        (lambda xp, x: x.sum(), [1e308, 1e308], "overflow"),
        (lambda xp, x: x.sum(1), [[INF, -INF], [NAN, 1]], "invalid"),
        (lambda xp, x: x.sum(0), [[INF, -INF], [NAN, 1]], ""),
        (lambda xp, x: x.sum(where=x > 0), [INF, -INF], ""),
        (lambda xp, x: x.prod(), [1e-200, 1e-200], "underflow"),
        (lambda xp, x: x.prod(), [1e-200, 0], ""),
        (lambda xp, x: xp.divide.reduce(x), [1.0, 0], "divide"),
        (lambda xp, x: xp.floor_divide.reduce(x), [1, 0], "divide"),
        (lambda xp, x: xp.floor_divide.reduce(x), [0, 1], ""),
        (lambda xp, x: (x.max(), x.argmin(), x.clip(0, 1)), [NAN, INF], ""),
        (lambda xp, x: x.var(), [1, INF], "invalid"),
        (lambda xp, x: x @ x, [1e200, 1], "overflow"),
        (lambda xp, x: x @ x, [1e-200, 0], "underflow"),
        (lambda xp, x: x @ x, [[INF, 0], [0, 1]], "invalid"),
        (lambda xp, x: x @ x, [[NAN, 0], [0, 1]], ""),
        (lambda xp, x: x @ x.T, [[1.0, 1], [1, -1]], ""),
        (lambda xp, x: xp.isclose(x, x), [INF, 0], ""),
        (lambda xp, x: xp.linspace(x, 1, 5), [0.0, 1], ""),
        (lambda xp, x: xp.log(x[:0]) // x[:0], [0], ""),
    ],
)
def test_programs_meet_what_they_do_in_numpy(program, values, met, machinery):
    assert exceptions(np, program, values) == set(met.split())
    assert exceptions(cx, program, values) == set(met.split())


@pytest.mark.parametrize("size", [1, 7, 300, 5001])
def test_only_real_elements_are_judged(size, machinery):
    x = cx.ones(2 * size)
    x[1::2] = 0
    with cx.errstate(all="raise"):
        cx.log(x[::2])
        x[-2] = -1
        with pytest.raises(FloatingPointError, match=r"invalid value .* in log"):
            cx.log(x[::2])


def test_masked_elements_are_not_judged(machinery):
    def program(xp, x):
        xp.divide(1, x, out=xp.zeros(3), where=x != 0)
        xp.arctanh(x, out=xp.zeros(3), where=x < 1)
        xp.floor_divide(1, x.astype(int), out=xp.zeros(3, int), where=x != 0)

    assert exceptions(cx, program, [0.0, 1, 2]) == set()


def test_a_python_number_can_overflow_the_dtype_that_it_adopts():
    for dtype in ("float16", "float32"):
        met = exceptions(cx, lambda xp, x: x * 1e300, np.ones(2, dtype))
        assert met == {"overflow"}


def test_a_warning_names_the_op_and_the_callers_line():
    with cx.errstate(all="warn"), pytest.warns(RuntimeWarning) as caught:
        quotient = cx.asarray([1.0, 0.0]) / 0
        cx.mean([1e308, 1e308])
    assert [str(warning.message) for warning in caught] == [
        "divide by zero encountered in divide",
        "invalid value encountered in divide",
        "overflow encountered in reduce (add)",
    ]
    assert {warning.filename for warning in caught} == {__file__}
    np.testing.assert_array_equal(np.array(quotient), [INF, NAN])


def test_print_log_and_call_say_what_numpys_do(capfd):
    def transcript(xp):
        log, calls, x = io.StringIO(), [], xp.asarray([1.0, 0.0])
        with xp.errstate(divide="print", invalid="log", call=log):
            x / 0
        with xp.errstate(all="call", call=lambda *args: calls.append(args)):
            x / 0
        with xp.errstate(all="log"), pytest.raises(NameError):
            x / 0
        return capfd.readouterr().err, log.getvalue(), calls

    assert transcript(cx) == transcript(np)


def test_a_handler_may_compute_and_open_blocks():
    results = []

    def handler(words, flags):
        with cx.errstate(all="ignore"):
            results.append(float(cx.log(0.0)))

    with cx.errstate(divide="call", call=handler):
        cx.log(0.0)
        cx.log(0.0)
    assert results == [-INF, -INF]


@pytest.mark.parametrize("size", [4, 1000])
def test_a_raise_leaves_the_target_as_it_was(size, machinery):
    a, narrow = cx.arange(float(size)), cx.zeros(size, cx.float32)
    shared = np.ones(size)
    with cx.errstate(all="raise"):
        with pytest.raises(FloatingPointError):
            a /= 0
        with pytest.raises(FloatingPointError):
            a[::2] /= a[::2]
        with pytest.raises(FloatingPointError):
            narrow[1:] = a[1:] * 1e300
        with pytest.raises(FloatingPointError):
            cx.log(a, out=shared)
        a[1:] += 1
    assert a.tolist() == [0, *range(2, size + 1)]
    assert not narrow.any()
    assert shared.min() == 1


def test_blocks_nest_and_inherit():
    zero = cx.zeros(2)
    with cx.errstate(all="raise", divide="ignore"):
        1 / zero
        with cx.errstate(invalid="ignore"):
            zero / zero
            with pytest.raises(FloatingPointError, match="overflow"):
                cx.exp(zero + 800)
        with cx.errstate(all="ignore"):
            cx.exp(zero + 800)
        with pytest.raises(FloatingPointError, match="invalid"):
            zero / zero
    zero / zero


def test_operations_run_at_once_only_while_something_is_watched(device):
    x = cx.ones(10_000)
    cx.eval(x)
    with cx.errstate(all="ignore"):
        assert cx.explain(x + 1)
    with cx.errstate(over="warn"), cx.profile() as cost:
        assert not cx.explain(x + 2)
    assert cost.gpu_kernels == 0
    assert cx.explain(x + 3)


def test_what_was_recorded_before_a_block_is_not_judged_in_it():
    pending = cx.log(cx.zeros(10_000))
    with cx.errstate(all="raise"):
        assert pending.sum() == -INF


def test_it_decorates_recursive_functions():
    @cx.errstate(divide="raise")
    def countdown(n):
        return countdown(n - 1) if 1 / cx.asarray(n) else None

    for _ in range(2):
        with pytest.raises(FloatingPointError):
            countdown(3)
        assert cx.log(0.0) == -INF


def test_each_thread_has_its_own_state():
    strict = cx.errstate(divide="raise")
    with ThreadPoolExecutor(1) as pool:
        with strict:
            assert pool.submit(cx.log, 0.0).result() == -INF
        with pytest.raises(FloatingPointError):
            pool.submit(strict(lambda: cx.log(0.0))).result()


def test_blocks_may_close_out_of_order():
    def generator():
        with cx.errstate(invalid="raise"):
            yield

    suspended = generator()
    with cx.errstate(divide="raise"):
        next(suspended)
    cx.log(0.0)
    suspended.close()
    cx.log(-1.0)
    assert _core.get_thread_options() is None


def test_bad_arguments_raise():
    with pytest.raises(ValueError, match="'explode' for over"):
        cx.errstate(over="explode")
    with pytest.raises(TypeError):
        cx.errstate(overflow="raise")
    with pytest.raises(TypeError, match="callable"):
        cx.errstate(call=3)


def test_seterr_lasts_until_it_is_undone():
    old = cx.seterr(divide="raise")
    try:
        with pytest.raises(FloatingPointError):
            cx.log(0.0)
        with cx.errstate(divide="ignore"):
            cx.log(0.0)
        assert cx.geterr() == {**old, "divide": "raise"}
    finally:
        cx.seterr(**old)
    assert set(cx.geterr().values()) == {"ignore"}
    assert _core.get_thread_options() is None


def test_settings_made_in_a_block_end_with_it():
    def transcript(xp):
        calls = []
        with xp.errstate(all="ignore"):
            with xp.errstate():
                calls += [xp.seterr("call", under="ignore"), xp.geterr()]
                calls.append(xp.seterrcall(lambda *args: calls.append(args)))
                xp.log(xp.zeros(1))
            calls += [xp.geterr(), xp.geterrcall()]
        return calls

    assert transcript(cx) == transcript(np)


def test_a_thread_may_end_with_its_modes_set():
    def work():
        cx.seterr(all="raise")
        return cx.log(0.0)

    with ThreadPoolExecutor(1) as pool, pytest.raises(FloatingPointError):
        pool.submit(work).result()
    assert cx.log(0.0) == -INF


def test_seterr_refuses_bad_arguments_and_changes_nothing():
    with pytest.raises(ValueError, match="seterr: invalid error mode 'explode'"):
        cx.seterr(divide="raise", over="explode")
    with pytest.raises(TypeError, match="callable"):
        cx.seterrcall(3)
    assert cx.geterr()["divide"] == "ignore"


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "divide", "maximum"])
def test_ufunc_at_meets_what_its_steps_do(name, dtype):
    def at_once(xp, x, updates):
        getattr(xp, name).at(x, [1, 0, 1], updates)

    def in_steps(xp, x, updates):
        for place, update in zip([1, 0, 1], updates, strict=True):
            x[place] = getattr(xp, name)(x[place], update)

    largest = np.finfo(dtype).max
    for first, *pair in itertools.product(
        [0, largest, INF], [0, largest, -INF], [2, INF]
    ):
        inputs = np.array([1, first], dtype), np.array([pair[0], 1, pair[1]], dtype)
        got, want = (exceptions(cx, each, *inputs) for each in (at_once, in_steps))
        # A run of sums is judged as a whole, so an infinity in it excuses an overflow.
        assert got <= want and bool(got) == bool(want), inputs


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("cx.add.at(x, [0, 0], [INF, -INF])", "invalid value encountered in add.at"),
        ("cx.log.at(x, [1, 1, 1])", "invalid value encountered in log.at"),
        ("cx.subtract.at(x.reshape(1, 3), [0, 0], 1e308)", "overflow .* subtract.at"),
        ("cx.floor_divide.at(x.view(int), [2, 2], [1, 0])", "divide by zero"),
        ("cx.add.at(x.view('f4'), [0, 1], 1e300)", "overflow encountered in add.at"),
        ("cx.fft.fft(cx.full(64, INF))", "invalid value encountered in fft"),
        ("cx.linear_recurrence(x - x, x * INF)", "invalid value .* recurrence"),
    ],
)
def test_the_first_nan_is_named_and_nothing_is_written(statement, message, machinery):
    x = cx.asarray([1.0, 2.0, 3.0])
    with cx.errstate(all="raise"), pytest.raises(FloatingPointError, match=message):
        exec(statement)
    assert x.tolist() == [1, 2, 3]


def test_a_watched_ufunc_at_writes_once_and_costs_no_kernel_for_each_repeat():
    x = cx.asarray([NAN, 0.0])
    with cx.errstate(all="raise"), cx.profile() as cost:
        cx.add.at(x, cx.arange(5000) % 2, 1.0)
    assert x[1] == 2500 and cost.kernels < 100
