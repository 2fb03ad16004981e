"""Bad calls raise NumPy's exception at the call, and none of them crashes."""

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from interpreter import run_python

AxisError = np.exceptions.AxisError

# Each runs with `x` of shape (20, 30), and gives what our message has to mention.
BAD_CALLS = [
    ("x + x.T", ValueError, r"add.*\(20, 30\).*\(30, 20\)"),
    ("x @ x", ValueError, "matmul"),
    ("x @ 2", ValueError, "matmul"),
    ("x.__imatmul__(x[0])", ValueError, r"matmul.*\(20,\)"),
    ("x[0].__iadd__(x)", ValueError, r"add.*\(20, 30\).*\(30,\)"),
    ("x[0].__iadd__(x[:1])", ValueError, r"add.*\(1, 30\)"),
    ("x.__imul__(1j)", TypeError, r"multiply.*complex128.*float64.*astype"),
    ("x & x", TypeError, "bitwise_and"),
    ("(x > 0) - (x > 1)", TypeError, "subtract"),
    ("x.astype('int8') + 128", OverflowError, "add.*128.*int8"),
    ("xp.add(x)", TypeError, "add"),
    ("xp.add(x, x, x, x)", TypeError, "add"),
    ("xp.add(x, x, x, out=x)", TypeError, "out"),
    ("xp.add(x, x, axis=0)", TypeError, "axis"),
    ("xp.add(x, x, out=[0])", TypeError, "list"),
    ("xp.add(x, x, out=(x, x))", ValueError, "out"),
    ("xp.modf(x, out=(x, x.astype(int)))", TypeError, "modf.*float64.*int64"),
    ("xp.modf(x, out=x)", TypeError, "tuple"),
    ("xp.add(x, x, out=x, where=x)", TypeError, "where.*float64"),
    ("xp.add(x, x, out=x, where=x.T > 0)", ValueError, r"\(30, 20\)"),
    ("xp.add(x, x, casting='loose')", ValueError, "loose"),
    ("xp.add(x, x, order='Z')", ValueError, "'Z'"),
    ("xp.add(x, x, dtype='nonsense')", TypeError, "nonsense"),
    ("xp.add(x, x, dtype=float, signature='dd->d')", TypeError, "signature"),
    ("xp.add(x, x, signature=('d',))", TypeError, "signature"),
    ("xp.exp.reduce(x)", ValueError, "exp.reduce"),
    ("xp.exp.outer(x, x)", ValueError, "exp.outer"),
    ("xp.matmul.reduce(x)", RuntimeError, "matmul.reduce"),
    ("xp.subtract.reduce(x, None)", ValueError, "subtract.*reorderable"),
    ("x.sum(2)", AxisError, "sum.*2.*2"),
    ("x.sum((0, -2))", ValueError, "duplicate"),
    ("x.sum(1.0)", TypeError, "sum.*float"),
    ("x.sum(0, axis=0)", TypeError, "axis"),
    ("x.sum(0, out=x[:, 0])", ValueError, r"\(30,\).*\(20,\)"),
    ("x.sum(initial=[1, 2])", ValueError, "initial"),
    ("x.sum(where=x.T > 0)", ValueError, r"\(30, 20\)"),
    ("x[:0].max()", ValueError, "max.*initial"),
    ("x.max(where=x > 0)", ValueError, "max.*initial"),
    ("x[20]", IndexError, "20.*axis 0.*20"),
    ("x[0, -31]", IndexError, "-31.*axis 1.*30"),
    ("x[2**70]", IndexError, "int"),
    ("x[0, 0, 0]", IndexError, "too many"),
    ("x[..., ...]", IndexError, "ellipsis"),
    ("x[1.0]", IndexError, "float"),
    ("x['a']", IndexError, "str"),
    ("x[x]", IndexError, "float64"),
    ("x[(None,) * 63]", IndexError, "64"),
    ("x[::0]", ValueError, "zero"),
    ("x[1.0:]", TypeError, "slice"),
    ("x.__setitem__(0, x[:, 0])", ValueError, r"\(20,\).*\(30,\)"),
    ("x.__delitem__(0)", ValueError, "delete"),
    ("x.reshape(7, -1)", ValueError, r"600.*\(7, -1\)"),
    ("x.reshape(-1, -1)", ValueError, "unknown"),
    ("x.reshape(2**62, 2**62, 0)", ValueError, "reshape"),
    ("x.reshape([1] * 64 + [600])", ValueError, "64"),
    ("x.reshape(2.0, 300)", TypeError, "float"),
    ("x[:0].reshape(0, -1)", ValueError, "reshape"),
    ("x.transpose(0)", ValueError, "transpose"),
    ("x.transpose(1, 1)", ValueError, "repeated"),
    ("x.swapaxes(0, 2)", AxisError, "swapaxes"),
    ("x.squeeze(0)", ValueError, "squeeze"),
    ("x[0].mT", ValueError, "mT"),
    ("x.T.view('int8')", ValueError, "contiguous"),
    ("x[:, :3].view(complex)", ValueError, "24 bytes"),
    ("x.astype(int, casting='safe')", TypeError, "float64.*int64.*safe"),
    ("x.item()", ValueError, "size 1"),
    ("x.item(600)", IndexError, "600"),
    ("x.item(0, 0, 0)", ValueError, "indices"),
    ("x.fill([1, 2])", ValueError, "sequence"),
    ("bool(x)", ValueError, "any"),
    ("bool(x[:0])", ValueError, "empty"),
    ("float(x)", TypeError, r"\(20, 30\)"),
    ("hash(x)", TypeError, "unhashable"),
    ("f'{x:.2f}'", TypeError, r"\.2f"),
    ("xp.empty(-1)", ValueError, "negative"),
    ("xp.empty((2**40, 2**40))", ValueError, "too big"),
    ("xp.empty(2**70)", ValueError, "64 bits"),
    ("xp.empty(2**55)", MemoryError, "allocate"),
    ("xp.full(2**55, 1.0)", MemoryError, "allocate"),
    ("xp.broadcast_to(x, (2**60, 20, 30))", ValueError, "too big"),
    ("xp.array([x, x[0]])", ValueError, "inhomogeneous"),
    ("xp.array([x.reshape([1] * 63 + [600])])", ValueError, "64"),
    ("xp.array(x, ndmin=65)", ValueError, "ndmin"),
    ("xp.asarray(x, device='tpu')", ValueError, "tpu"),
    ("xp.concatenate([x, x.T])", ValueError, r"\(20, 30\).*\(30, 20\)"),
    ("xp.concatenate([x, x[0]], 1)", ValueError, r"\(30,\)"),
]


@pytest.mark.parametrize(("code", "error", "message"), BAD_CALLS)
def test_bad_calls_raise_numpys_exception_at_once(code, error, message):
    host = np.arange(600.0).reshape(20, 30)
    with pytest.raises(error):
        eval(code, {"xp": np, "x": host.copy()})
    x = cx.asarray(host) + 0
    with pytest.raises(error, match=message):
        eval(code, {"xp": cx, "x": x})
    np.testing.assert_array_equal(np.array(x), host)


@pytest.mark.parametrize(
    "dtype", [np.longdouble, np.clongdouble, object, "U1", "M8[s]"]
)
def test_unsupported_dtypes_are_never_narrowed(dtype):
    host, x = np.zeros(2, dtype), cx.zeros(2)
    for call in (
        lambda: cx.asarray(host),
        lambda: cx.asarray([host, x]),
        lambda: cx.empty(2, dtype),
        lambda: x.astype(dtype),
        lambda: x + host,
        lambda: x.sum(dtype=dtype),
        lambda: cx.negative(x, out=host),
    ):
        with pytest.raises(TypeError, match="cxarray has no dtype"):
            call()


def test_a_foreign_byte_order_is_refused_where_bytes_may_matter():
    for method in (cx.ones(2).view, cx.ones(2).astype):
        with pytest.raises(TypeError, match="byte order"):
            method(np.dtype(float).newbyteorder())


def test_complex_to_real_warns():
    z, out = cx.asarray([1 + 2j]), cx.zeros(1)
    for call in (
        lambda: z.astype(float),
        lambda: cx.asarray(z, int),
        lambda: out.__setitem__(..., z),
        lambda: cx.add(z, 1, out=out, casting="unsafe"),
    ):
        with pytest.warns(np.exceptions.ComplexWarning):
            call()


def test_lists_that_contain_themselves_raise():
    plain, mixed = [1.0], [cx.ones(1)]
    for cycle in (plain, mixed):
        cycle += [cycle, cycle]
        with pytest.raises(ValueError, match="contains itself"):
            cx.asarray(cycle)


def test_a_result_too_large_to_store_raises_memory_error():
    column = cx.broadcast_to(1.0, (2**27, 1))
    with pytest.raises(MemoryError):
        cx.eval(column * column.T)
    with pytest.raises(ValueError, match="too big"):
        cx.multiply.outer(column * column.T, column)


def test_no_array_can_be_made_without_its_contents():
    scalar = type(cx.ones(1)[0])
    for make in (
        cx.ndarray,
        scalar,
        cx.ufunc,
        lambda: cx.ndarray.__new__(cx.ndarray),
        lambda: object.__new__(scalar),
        lambda: type("Subclass", (cx.ndarray,), {}),
        lambda: type("Subclass", (_core.scalar,), {}),
        lambda: cx.ndarray.sum(np.ones(2)),
        type(iter(cx.ones(1))),
        type(np.asarray(cx.ones(1)).base),
    ):
        with pytest.raises(TypeError):
            make()


@pytest.mark.devices("cpu")
def test_daemon_threads_may_be_computing_at_exit():
    run_python("""
import threading, numpy as np, cxarray as cx
started = threading.Barrier(4)
def work(step):
    step()
    started.wait()
    while True:
        step()
host = np.ones(200_000)
for step in (
    lambda: float(cx.exp(cx.arange(200_000.0) * 1e-6).sum()),
    lambda: cx.asarray(host[::2]) + host[::2],
    lambda: np.array(cx.asarray(host)),
):
    threading.Thread(target=work, args=(step,), daemon=True).start()
started.wait()
""")
