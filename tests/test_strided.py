"""Each way in which the CPU moves elements that are not contiguous."""

import ctypes
import itertools
import mmap

import numpy as np
import pytest

import cxarray as cx
from oracle import tuned

# One dtype of each size and number of planes.
pytestmark = pytest.mark.parametrize(
    "dtype", ["uint8", "int16", "float32", "float64", "complex64", "complex128"]
)
# Around the lanes of each instruction set.
LENGTHS = [2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 67]
STEPS = [-3, -2, -1, 2, 3, 4, 5]


@pytest.fixture(autouse=True)
def kernels_only(instruction_set):
    with tuned(tiny_elements=0):
        yield


def random_bits(shape, dtype):
    """Draw any bits, so that a move must keep signalling NaNs and subnormals."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(size).bytes(size), dtype).reshape(shape)


def assert_loads(view, x):
    got = view(cx, cx.asarray(x)).copy("C")
    assert np.asarray(got).tobytes() == view(np, x).tobytes(), (x.shape, got.shape)


def assert_stores(view, x):
    """Check the bytes between the elements too."""
    got, want = cx.array(x), x.copy()
    target = view(np, want)
    values = random_bits(target.size + 1, target.dtype)[1:].reshape(target.shape)
    view(cx, got)[...] = cx.asarray(values)
    target[...] = values
    assert np.asarray(got).tobytes() == want.tobytes(), (x.shape, target.shape)


def test_steps_along_a_vector(dtype):
    for step, length in itertools.product(STEPS, [*LENGTHS, 2500]):
        x = random_bits(length * abs(step) + 1, dtype)
        for check in (assert_loads, assert_stores):
            check(lambda xp, x, step=step: x[1:][::step], x)


def test_transposes(dtype):
    shapes = [*itertools.product(LENGTHS, repeat=2), (70, 600), (1100, 40), (2, 1500)]
    for shape in shapes:
        assert_loads(lambda xp, x: x.T, random_bits(shape, dtype))
    for shape, down, across in itertools.product([(37, 70), (3, 99)], [1, -2], STEPS):
        view = lambda xp, x, down=down, across=across: x[::down, ::across].T  # noqa: E731
        assert_loads(view, random_bits(shape, dtype))


def test_short_rows(dtype):
    for rows, columns in itertools.product([2, 9, 150], LENGTHS):
        x = random_bits((rows, columns + 1), dtype)
        assert_loads(lambda xp, x: x[:, 1:], x)
        assert_stores(lambda xp, x: x[:, 1:], x)
        assert_loads(lambda xp, x: xp.roll(x, 2, 1), x)
        assert_loads(lambda xp, x: xp.broadcast_to(x[1], x.shape), x)
        assert_loads(lambda xp, x: xp.broadcast_to(x[:, :1], x.shape), x)
        assert_loads(lambda xp, x: xp.broadcast_to(x[:, :1].copy(), x[:, 1:].shape), x)


@pytest.mark.parametrize("shape", [(5, 18, 35), (3, 4, 2, 33), (9, 17, 3, 2)])
def test_every_order_of_axes(dtype, shape):
    x = random_bits(shape, dtype)
    for order in itertools.permutations(range(x.ndim)):
        assert_loads(lambda xp, x, order=order: x.transpose(order), x)


@pytest.mark.parametrize(
    "shape", [(2,) * 13, (3,) * 7, (2, 3, 2, 5, 2, 3, 20), (2,) * 4]
)
def test_many_short_axes(dtype, shape):
    x, rng = random_bits(shape, dtype), np.random.default_rng(0)
    axes = tuple(range(x.ndim))
    assert_loads(lambda xp, x: x.T, x)
    assert_loads(lambda xp, x: xp.roll(x, 1, axes), x)
    assert_loads(lambda xp, x: xp.roll(x, 1, axes[::2]).swapaxes(0, -2), x)
    assert_loads(
        lambda xp, x: xp.broadcast_to(xp.flip(x, axes[::2])[..., :1], shape), x
    )
    for _ in range(6):
        order = rng.permutation(x.ndim).tolist()
        index = tuple(slice(None, None, int(s)) for s in rng.choice([1, -1], x.ndim))
        assert_loads(lambda xp, x, order=order: x.transpose(order), x)
        assert_stores(lambda xp, x, index=index: x[index], x)


def test_operands_that_are_each_fastest_along_another_axis(dtype):
    x = np.arange(37**3).reshape(37, 37, 37).astype(dtype)

    def program(x):
        y = x + x.T + x.transpose(2, 0, 1).transpose(2, 0, 1)
        y += x.transpose(0, 2, 1)
        return y

    np.testing.assert_array_equal(np.asarray(program(cx.asarray(x))), program(x))


@pytest.mark.parametrize("columns", [130, 333, 512])
def test_rows_that_are_read_where_they_lie(dtype, columns):
    x = (np.arange(9 * columns) % 11).reshape(9, columns).astype(dtype)

    def program(x):
        y = x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] * x[2:, :1]
        y[:, 1:] += y[:, :-1] * x[0, 3:]
        return y

    np.testing.assert_array_equal(np.asarray(program(cx.asarray(x))), program(x))


def test_loads_stay_between_the_first_element_and_the_last(dtype):
    page = mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, 3 * page), np.uint8)
    x = pages[page:-page].view(dtype)
    x[:] = random_bits(x.size, dtype)
    for guard in (0, 2 * page):
        address = ctypes.c_void_p(pages.ctypes.data + guard)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    shared = cx.asarray(x, copy=False)

    def views(x):
        for step, length in itertools.product([2, 3, 4, 5], [4, 8, 16, 17, 32, 33]):
            yield x[-1 - (length - 1) * step :: step]
            yield x[-step * length :].reshape(length, step).T
            yield x[-step * length :].reshape(step, length).T
            yield x[length::-1]

    for got, want in zip(views(shared), views(x), strict=True):
        assert np.asarray(got.copy("C")).tobytes() == want.tobytes()
