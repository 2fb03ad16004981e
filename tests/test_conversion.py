"""Conversion from Python and NumPy, and the rules for sharing NumPy's memory."""

import array
import copy
import pickle
import weakref

import numpy as np
import pytest

import cxarray as cx
from comparisons import assert_equal
from cxarray import _pickling, _pieces
from interpreter import run_python
from on_gpu import HAS_GPU
from oracle import DTYPES, assert_matches_numpy, sample, unaligned


def field(x):
    records = np.zeros(x.shape, [("pad", "uint8"), ("value", x.dtype)])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "dense": lambda x: x,
    "fortran": np.asfortranarray,
    "permuted": lambda x: x.transpose(1, 2, 0),
    "strided": lambda x: x[::-1, 1::2],
    "broadcast": lambda x: np.broadcast_to(x[0], x.shape),
    "windows": lambda x: np.lib.stride_tricks.sliding_window_view(x, 2, axis=0),
    "empty": lambda x: x[:, :0],
    "0-d": lambda x: x[0, 0, 0, ...],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
    "unaligned": unaligned,
    "field": field,
}
SIZES = pytest.mark.parametrize("size", [1, 5, 100_000])


def assert_same(got, want):
    want = want.astype(want.dtype.newbyteorder("="))
    assert_equal(got, want)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_numpy_arrays_convert_at_any_layout(layout, device):
    for dtype in DTYPES:
        host = LAYOUTS[layout](sample((3, 4, 5), dtype))
        x = cx.asarray(host)
        assert_same(x, host)
        assert x.size == 0 or x.strides == host.copy("K").strides
        assert_same(cx.asarray(host, complex), host.astype(complex))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_large_numpy_operands_are_read_at_any_layout(layout, device):
    host = LAYOUTS[layout](sample((30, 40, 60), "complex64"))
    assert_same(cx.add(host, 1), np.asarray(host + 1))
    assert_same(cx.asarray(host), host)


def test_strided_numpy_arrays_convert(machinery):
    z = sample((5, 8), np.complex64)
    for view in (z.T, z[::-2, 1::3], z.imag, np.broadcast_to(z[2], (4, 8))):
        np.testing.assert_array_equal(np.array(cx.asarray(view) * 1), view, strict=True)


@pytest.mark.parametrize(
    "source",
    [
        *(True, 3, 2**63, 1.5, 1j, np.float16(2), np.bool_(True), np.ulonglong(3)),
        *(
            [],
            [[], []],
            [1, 2.5],
            [[1, 2], (3, 4j)],
            range(3),
            [np.int8(1), np.int8(2)],
        ),
        *([np.ones(2, "float32")] * 2, array.array("h", [1, 2]), [1, [2]]),
    ],
    ids=repr,
)
@pytest.mark.parametrize("dtype", [None, bool, "int8", "float16", complex])
def test_python_objects_convert_as_in_numpy(source, dtype):
    assert_matches_numpy(lambda xp: xp.array(source, dtype))
    assert_matches_numpy(
        lambda xp: xp.array(source, dtype, order="F", ndmin=3), order=True
    )


def test_an_explicit_dtype_converts_what_we_cannot_hold():
    for source in (np.longdouble([1.5]), np.array([1.5], object), ["1.5"]):
        assert cx.asarray(source, float).tolist() == [1.5]
    assert cx.asarray(2**70, float).item() == 2.0**70


def test_asarray_copies_only_where_it_must(device):
    def program(xp, x):
        same = [
            xp.asarray(x) is x,
            xp.asarray(x, x.dtype, "C", copy=False) is x,
            xp.array(x, copy=None) is x,
        ]
        copies = [xp.array(x), xp.asarray(x, copy=True), xp.asarray(x, order="F")]
        wider = xp.array(x, copy=None, ndmin=3)
        x[0] = 0
        return same, copies, wider

    assert_matches_numpy(program, sample((2, 3)), order=True)


def test_lists_of_arrays_are_stacked_lazily(device):
    host = sample(5000, "float32")
    x = cx.asarray(host)
    with cx.profile() as cost:
        stacked = cx.asarray([[x + 1, x * 2], (host, -x)])
    assert cost.kernels == 0
    assert_same(stacked, np.array([[host + 1, host * 2], [host, -host]]))


@pytest.mark.parametrize("dtype", [None, "int16", "complex64"])
def test_lists_that_mix_arrays_and_numbers(dtype, device, machinery):
    def program(xp, x):
        nested = [x[0], 2], (3, x[1, ...]), x[:2], [4, 5]
        singles = xp.array([x[0], x[1]], dtype), xp.array([x[0], True], dtype)
        return xp.array(nested, dtype), singles, xp.array([x.reshape(2, 2).T], dtype)

    assert_matches_numpy(program, sample(4, "float32"), order=True)


@pytest.mark.devices("cpu")
def test_a_list_of_computed_scalars_runs_no_kernel():
    x = cx.asarray([1.5, 2.5, 3.5], device="cpu")
    with cx.profile() as cost:
        vector = cx.array([x[2], x[1, ...], 7])
    x[...] = 0
    assert (vector.tolist(), vector.device, cost.kernels) == ([3.5, 2.5, 7], "cpu", 0)


@SIZES
def test_asarray_takes_a_snapshot(size):
    host = np.ones(size)
    with cx.profile() as cost:
        x = cx.asarray(host)
    assert cost.bytes_copied == host.nbytes
    host[:] = 2
    x += 10
    assert (x == 11).all() and (host == 2).all()


@SIZES
def test_a_numpy_operand_is_read_as_it_is_at_the_call(size, device, machinery):
    host, x = np.ones(size), cx.zeros(size)
    results = [
        x + host,
        cx.positive(host),
        cx.asarray([host, x])[0],
        cx.full(size, host),
    ]
    results += [cx.concatenate([host]), cx.where(True, host, x), cx.roll(host, 0)]
    results += [cx.add.reduce(host[None]), cx.maximum.reduce(host, ())]
    x[...] = host
    host[:] = 2
    for result in [*results, x]:
        assert (result == 1).all()
        result += 5
    assert (host == 2).all()


@pytest.mark.devices("cpu")  # The GPU works on a copy of NumPy's memory.
def test_a_large_operand_is_neither_copied_nor_kept(device):
    host = np.ones(100_000)
    reference = weakref.ref(host)
    with cx.profile() as cost:
        doubled = cx.multiply(host, 2)
    del host
    assert (cost.bytes_copied, reference()) == (0, None)
    assert (doubled == 2).all()


@SIZES
def test_copy_false_shares_both_ways(size, device, machinery):
    host = np.zeros(2 * size)
    x = cx.asarray(host[::-2], copy=False)
    host += 1
    before = x * 10
    x += 1
    assert (host[1::2] == 2).all() and (host[::2] == 1).all()
    host[:] = 7
    assert (before == 10).all() and (x == 7).all()


def test_overlapping_shares_read_before_they_write(device, machinery):
    host = np.arange(100_000.0)
    want = host.copy()
    want[1:] += want[:-1]
    want[:] = want[::-1]
    tail = cx.asarray(host[1:], copy=False)
    tail += cx.asarray(host[:-1], copy=False)
    cx.asarray(host, copy=False)[...] = host[::-1]
    np.testing.assert_array_equal(host, want)


def test_a_share_keeps_its_source_alive_and_no_longer():
    host = np.arange(4.0)
    view, reference = cx.asarray(host, copy=False)[1:], weakref.ref(host)
    del host
    assert view.tolist() == [1, 2, 3]
    del view
    assert reference() is None


@pytest.mark.parametrize("layout", ["broadcast", "windows"])
def test_a_share_of_read_only_memory_is_read_only(layout):
    host = LAYOUTS[layout](sample((3, 4)))
    x = cx.asarray(host, copy=False)
    assert_same(x + 0, host)
    with pytest.raises(ValueError, match="read-only"):
        x[0] = 1


@pytest.mark.parametrize("size", [4, 200])
@pytest.mark.parametrize("layout", ["unaligned", "field"])
def test_unaligned_memory_is_shared(layout, size, device, machinery):
    def program(xp, dtype):
        host = LAYOUTS[layout](sample((size, 16), "int8").astype(dtype))
        x = xp.asarray(host, copy=False)
        results = [x + x, x.max(0), x.T.copy(), x.astype(complex), x[1, 2], x.tolist()]
        x *= x[0]
        x[1:] = x[:-1]
        x[2, 3] = 1
        return results, host.tolist()

    for dtype in DTYPES:
        assert_matches_numpy(program, dtype)


def test_copy_false_raises_where_it_cannot_share():
    host, x = sample((2, 3)), cx.zeros((2, 3))
    for source, keywords in [
        *((source, {}) for source in ([1], 1.0, x[0, 0])),
        (LAYOUTS["swapped"](host), {}),
        *((source, {"dtype": "float32"}) for source in (host, x)),
        *((source, {"order": "F"}) for source in (host, x)),
    ]:
        with pytest.raises(ValueError, match="avoid copy"):
            cx.asarray(source, copy=False, **keywords)


def test_memory_maps(tmp_path, device):
    mapped = np.memmap(tmp_path / "data", "float32", "w+", shape=(300,))
    mapped[:] = 1
    doubled, copy = cx.multiply(mapped, 2), cx.asarray(mapped)
    cx.asarray(mapped, copy=False)[:] = 5
    mapped.flush()
    assert (doubled == 2).all() and (copy == 1).all()
    assert cx.add.reduce(np.memmap(tmp_path / "data", "float32", "r")) == 1500


@SIZES
def test_numpy_asarray_shares_until_numpy_lets_go(size, device, machinery):
    x = cx.zeros(size) + 1
    earlier, twin = x * 2, x.copy()
    host = np.asarray(x)
    host += 1
    during = x * 2
    x += 1
    assert (host == 3).all()
    host[:] = 0
    assert (x == 0).all()
    assert (earlier == 2).all() and (twin == 1).all() and (during == 4).all()


def test_sharing_ends_with_the_last_numpy_view(device):
    x = cx.asarray(sample(10_000))
    view = np.asarray(x)[::2]
    assert len(cx.explain(x + 1)) == 0
    del view
    assert len(cx.explain(x + 1)) == 1


def test_numpy_array_copies_and_leaves_nothing_shared(device):
    x = cx.asarray(np.ones((100, 100)).T)
    copies = [np.array(x), np.asarray(x, "float32"), np.asarray(x, copy=True)]
    assert len(cx.explain(x + 1)) == 1
    for host in copies:
        assert host.flags.f_contiguous
        host[:] = 0
    assert (x == 1).all()
    with pytest.raises(ValueError, match="avoid copy"):
        np.asarray(x, "float32", copy=False)


def test_a_numpy_view_outlives_the_array():
    host = np.asarray((cx.arange(1000.0) * 2)[::-3])
    cx.eval([cx.ones(1000) for _ in range(8)])
    np.testing.assert_array_equal(host, (np.arange(1000.0) * 2)[::-3])


def test_zero_dimensional_and_empty_arrays_reach_numpy():
    cell = cx.array(1.0)
    np.asarray(cell)[...] = 4
    assert float(cell) == 4
    assert np.asarray(cx.zeros((0, 3))[:, ::-1]).shape == (0, 3)


DUPLICATORS = {
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "pickle 0": lambda x: pickle.loads(pickle.dumps(x, 0)),
    "pickle 5": lambda x: pickle.loads(pickle.dumps(x, 5)),
}


@pytest.mark.parametrize("name", DUPLICATORS)
def test_copies_and_pickles_keep_the_elements_and_share_nothing(name, device):
    def program(xp, x):
        sources = [x, x.T, x[::-2, 1:], x * x, x[:0], x[1, 1], x[1, 1, ...]]
        twins = [DUPLICATORS[name](source) for source in sources]
        x[...] = 1
        twins[0][0] = 0
        return twins, x

    for dtype in DTYPES:
        assert_matches_numpy(
            program, sample((30, 20), "int8").astype(dtype), order=True
        )
    assert DUPLICATORS[name](cx.ones(3, device=device)).device == device


def test_a_pickle_loads_where_its_device_is_absent():
    data = pickle.dumps(cx.asarray([1.5], device="cpu")).replace(b"cpu", b"gpu")
    x = pickle.loads(data)
    assert (x.tolist(), x.device) == ([1.5], "gpu" if HAS_GPU else "auto")


def test_raw_bytes(device):
    def program(xp, x):
        orders = [x.T.tobytes(order) for order in "CFA"]
        return orders, x[::-1].tobytes(), x[0, 1].tobytes(), bytes(x[1]), bytes(x[0, 2])

    assert_matches_numpy(program, np.arange(6).reshape(2, 3))


# An array of this shape is just large enough to be copied in pieces.
LARGE = (3, 700, 501)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("layout", ["fortran", "permuted", "broadcast", "field"])
def test_large_arrays_are_copied_in_pieces_at_any_layout(layout, monkeypatch):
    monkeypatch.setattr(_pieces, "_COPIED_ELEMENTS", 100_000)
    monkeypatch.setattr(_pickling, "_PICKLED_BYTES", 200_000)
    host = LAYOUTS[layout](sample(LARGE, "int16"))
    assert np.array_equal(np.asarray(cx.asarray(host[::-1])), host[::-1])
    x = cx.asarray(host, copy=False)
    for dtype in (None, "float32"):
        got, want = np.array(x, dtype), np.array(host, dtype)
        assert got.strides == want.strides and np.array_equal(got, want)
    assert all(x.tobytes(order) == host.tobytes(order) for order in "CFAK")
    assert bytes(x) == host.tobytes()
    for protocol in (4, 5):
        got = pickle.loads(pickle.dumps(x, protocol))
        assert got.flags.fnc == host.flags.fnc
        assert_same(got, host)


@pytest.mark.devices("cpu")
@pytest.mark.parametrize(
    "source",
    [
        *("[[1] * n, (2,) * n]", "[True] * n + [2, 0.5]", "[0.5] + [1] * n"),
        *("[1] * n + [2**63]", "[[1j, 2]] * n", "range(n + 1)", "[range(n), [2] * n]"),
        *("[np.ones((2, n), 'f4').T] * 2", "[np.ones(n), [1] * n]", "[1] * n + [[1]]"),
        *("[[1] * n, [1] * (n + 1)]", "[[1] * n, 1]", "[np.ones(n), np.ones(1)]"),
        "[np.float16(1)] * n + [np.int8(1), np.uint8(1)]",
    ],
)
def test_long_lists_convert_as_in_numpy(source, monkeypatch):
    monkeypatch.setattr(_pieces, "_PARSED_ELEMENTS", 4)
    items = eval(source, {"np": np, "n": 12})
    for dtype in (None, "complex64"):
        assert_matches_numpy(
            lambda xp, dtype=dtype: xp.asarray(
                (_pieces.parse if xp is cx else np.asarray)(items, dtype)
            )
        )


@pytest.mark.devices("cpu")
@pytest.mark.parametrize("size", [1000, 2**20 + 1000])
def test_a_numpy_destination_may_overlap_its_mask(size):
    def program(xp):
        out = sample(size, bool)
        return xp.equal(np.zeros(size), 1, out=out, where=out[::-1])

    np.testing.assert_array_equal(program(cx), program(np))


@pytest.mark.devices("cpu")
def test_memory_may_pass_to_numpy_and_back_any_number_of_times():
    run_python(
        "import threading, numpy as np, cxarray as cx",
        "def run():",
        "    x = cx.ones(2)",
        "    for _ in range(20_000):",
        "        x = cx.asarray(np.asarray(x), copy=False)",
        "    del x",
        "    assert cx._core.pool_usage()['live_bytes'] == 0",
        "threading.stack_size(2**19)",
        "threading.Thread(target=run).start()",
    )


@pytest.mark.devices("cpu")
def test_an_array_is_no_dtype_but_a_scalar_is():
    x = cx.ones(2, "float32")
    for call in (
        *(x.astype, x.view, lambda dtype: x.sum(dtype=dtype)),
        *(lambda dtype: cx.zeros(2, dtype), lambda dtype: cx.add(x, x, dtype=dtype)),
        lambda dtype: cx.fromiter([1], dtype),
        lambda dtype: cx.random.default_rng(0).random(2, dtype),
    ):
        assert call(x[0]).dtype == x.dtype
        for other in (x, x[0, ...]):
            with pytest.raises(TypeError, match="dtype from an array"):
                call(other)
