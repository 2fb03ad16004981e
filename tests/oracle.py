"""Compare a program on cxarray with the same program on NumPy."""

import contextlib
import signal
import warnings

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core

DTYPES = list(map(np.dtype, ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]))
DTYPES += map(np.dtype, ["f2", "f4", "f8", "c8", "c16"])

on_cpu = pytest.mark.devices("cpu")
needs_memory = pytest.mark.skipif(
    _core.physical_memory() < 12 << 30,
    reason="its arrays need more memory",
)


@contextlib.contextmanager
def tuned(**thresholds):
    """Change some of the core's thresholds meanwhile."""
    before = _core.get_tuning()
    _core.set_tuning(**thresholds)
    try:
        yield
    finally:
        _core.set_tuning(**{name: before[name] for name in thresholds})


class Interrupt(Exception):
    pass


@contextlib.contextmanager
def signalled(handler):
    """Run a signal handler every millisecond meanwhile."""
    before = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


@contextlib.contextmanager
def interrupts():
    """Give a function that repeats a call, under a timer, until it gets through."""
    armed = False

    def handler(*_):
        nonlocal armed
        if armed:
            armed = False
            raise Interrupt

    def persist(function):
        nonlocal armed
        for count in range(100_000):
            try:
                armed = True
                function()
                armed = False
                return count
            except Interrupt:
                pass
        raise AssertionError("The work made no progress.")

    with signalled(handler):
        yield persist


def interrupt(function):
    """Stop a long call once, soon after it starts."""

    def handler(*_):
        raise Interrupt

    before = signal.signal(signal.SIGALRM, handler)
    try:
        with pytest.raises(Interrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.001)
            function()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def is_double_single(dtype):
    """Tell whether the default device computes a dtype in double-single."""
    options = _core.get_thread_options() or _core.get_default_options()
    return options["device"] == "gpu" and np.dtype(dtype) in (float, complex)


def epsilon(dtype):
    """Give the relative error of one operation on the default device."""
    return 2.0**-44 if is_double_single(dtype) else float(np.finfo(dtype).eps)


def sample(shape, dtype="float64", seed=0):
    """Draw a NumPy array of modest values, of both signs where the dtype has them."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "biu":
        low, high = {"b": (0, 2), "i": (-5, 6), "u": (0, 11)}[dtype.kind]
        return np.asarray(rng.integers(low, high, shape), dtype)
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    if is_double_single(dtype):
        values = np.round(values * 2**16) / 2**16  # Their sums and products are exact.
    return np.asarray(values, dtype)


def unaligned(x):
    """Copy a NumPy array to an odd address."""
    raw = np.zeros(x.nbytes + 1, "uint8")[1:].view(x.dtype).reshape(x.shape)
    raw[...] = x
    return raw


def assert_matches_numpy(program, *inputs, ulps=0, order=False):
    """Assert that `program(xp, *inputs)` does on cxarray what it does on NumPy.

    Each NumPy array among `inputs` is copied into the namespace first. The results may
    nest in tuples and lists, and must agree in kind (array, scalar or Python object),
    dtype, shape and values. If NumPy raises, cxarray must raise the same type.

    Args:
        program: Takes a namespace, then the inputs.
        *inputs: Its arguments.
        ulps: The error allowed, in ulp of a result's largest finite element. A result
            in double-single is allowed at least one `epsilon`.
        order: Whether results must also agree on being C or Fortran contiguous.
    """

    def run(xp):
        own = [xp.array(x) if isinstance(x, np.ndarray) else x for x in inputs]
        return program(xp, *own)

    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            want = run(np)
    except (TypeError, ValueError, IndexError, ArithmeticError) as error:
        public = (t for t in type(error).__mro__ if "._" not in f".{t.__module__}")
        with pytest.raises(next(public)):
            run(cx)
    else:
        _compare(run(cx), want, ulps, order)


def assert_call_matches(name, *inputs, ulps=0, **keywords):
    """Compare one call of the function that has a name in both namespaces."""

    def program(xp, *own):
        return getattr(xp, name)(*own, **keywords)

    assert_matches_numpy(program, *inputs, ulps=ulps)


def assert_each_element_matches(name, x, ulps=8):
    """Compare one at a time, so that a huge result cannot excuse a tiny one."""
    got = np.array(getattr(cx, name)(x))
    with np.errstate(all="ignore"):
        want = getattr(np, name)(x)
    rtol = ulps * epsilon(want.dtype)
    np.testing.assert_allclose(got, want, rtol=rtol, strict=True)


def _compare(got, want, ulps, order):
    if isinstance(want, tuple | list):
        assert type(got) is type(want)
        for got_item, want_item in zip(got, want, strict=True):
            _compare(got_item, want_item, ulps, order)
        return
    if not isinstance(want, np.ndarray | np.generic):
        assert type(got) is type(want)
        assert got == want
        return

    assert isinstance(got, cx.ndarray), f"got a {type(got).__name__}"
    is_scalar = type(got) is not cx.ndarray
    assert is_scalar == isinstance(want, np.generic), f"NumPy gives {type(want)}"
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if order:
        assert got.flags.c_contiguous == want.flags.c_contiguous
        assert got.flags.f_contiguous == want.flags.f_contiguous

    got, want = np.array(got), np.array(want)
    if (ulps and want.dtype.kind in "fc") or is_double_single(want.dtype):
        scale = float(np.abs(want[np.isfinite(want)]).max(initial=0))
        allowed = max(ulps, 1) * epsilon(want.dtype) * scale
        np.testing.assert_allclose(got, want, rtol=0, atol=allowed)
    else:
        np.testing.assert_array_equal(got, want)
