"""NumPy's functions on cxarray arrays, fallbacks, pickles and the array's namespace."""

import collections
import copy
import pickle
from typing import NamedTuple

import numpy as np
import pytest
from numpy.lib import recfunctions
from numpy.testing.overrides import get_overridable_numpy_array_functions
from scipy import special

import cxarray as cx
from cxarray._conventions import on_common_device
from on_gpu import HAS_GPU
from oracle import assert_matches_numpy, sample

allow_fallback = cx.options(fallback="allow")


def test_the_namespace_serves_each_version():
    x = cx.ones(2)
    for version in (None, *(f"{year}.12" for year in range(2021, 2026))):
        assert x.__array_namespace__(api_version=version) is cx
    assert x.sum().__array_namespace__() is cx
    with pytest.raises(ValueError, match=r"'2026\.12'.*2025\.12"):
        x.__array_namespace__(api_version="2026.12")


@pytest.mark.parametrize(
    "source",
    [
        "np.concatenate([host, x])",
        "np.where(host > 0, x, np.float32(2))",
        "np.sum(x, axis=0, keepdims=np._NoValue)",
        "np.fft.fftshift(np.fft.fft(x))",
        "np.linalg.norm(x, axis=1)",
        "np.emath.sqrt(x * x + 0j)",
        "np.lib.stride_tricks.sliding_window_view(x, 2, 1) * 2",
        "np.ones((60, 40), like=x) * np.asarray(host, like=x)",
        "np.add.reduceat(x, [0, 7])",
    ],
)
def test_numpy_functions_run_as_ours(source):
    host = sample((60, 40), seed=1)

    def program(xp, x):
        result = eval(source, {"np": np, "x": x, "host": host})
        assert xp is np or cx.explain(result)
        return result

    assert_matches_numpy(program, sample((60, 40)), ulps=16)


@pytest.mark.devices("cpu")
@pytest.mark.filterwarnings("ignore")
@allow_fallback
def test_no_function_of_ours_calls_itself_through_numpy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = 0
    for function in get_overridable_numpy_array_functions():
        if not hasattr(function, "_implementation"):
            continue
        for count in (1, 2, 3):
            for shape in ((), (3,), (2, 2)):
                operands = [cx.ones(shape, int)[()] for _ in range(count)]
                if function.__name__.startswith("save"):
                    operands[0] = "file"
                try:
                    function(*operands)
                    ran += 1
                except Exception as error:
                    assert not isinstance(error, RecursionError), function
    assert ran > 500


def test_like_gives_its_device(device):
    x = cx.ones(2, device=device)
    for xp in (cx, np):
        made = xp.array([1], like=x), xp.asarray([1], like=x), xp.arange(2, like=x)
        assert [each.device for each in made] == [device] * 3
    assert cx.asarray([1], like=x, device="auto").device == "auto"
    assert cx.asarray(x, like=np.ones(1)) is cx.asarray(x, like=cx.ones(1)) is x
    with pytest.raises(TypeError, match="like must be"):
        cx.array([1], like=[1])


def test_numpy_functions_write_to_either_kind_of_array():
    def program(xp, x):
        host, same = np.zeros((3, 3)), x
        np.copyto(host, x)
        np.fill_diagonal(host, x[0, 1])
        np.put(host, [1], x[2, 2])
        np.putmask(x, host > 0, 7)
        assert np.cumsum(x[0], out=host[2]).base is host
        assert np.clip(host, -1, 1, out=x) is same
        return x, host.tolist()

    assert_matches_numpy(program, sample((3, 3)))


class Pair(NamedTuple):
    first: object
    rest: object


def foreign(implementation):
    """Make a function of another package that dispatches as NumPy's do."""

    def function(x, *args, **keywords):
        if not isinstance(x, cx.ndarray):
            return implementation(x, *args, **keywords)
        return x.__array_function__(function, {type(x)}, (x, *args), keywords)

    function._implementation = implementation
    return function


@allow_fallback
def test_what_we_lack_runs_in_numpy_and_comes_back(device, machinery):
    @foreign
    def mix(x, others, out):
        assert {type(x), type(others[0]), type(out)} == {np.ndarray}
        x[0] = others[1]
        out[...] = x + others[0]
        return Pair(out, [x[1:], (x.sum(), x * 2), "text", 3])

    def program(xp, x):
        before, out = x + 1, xp.zeros_like(x)
        result = mix(x, [x * 2, x[5]], out=out)
        assert result.first is out
        result.rest[0][0] = 9  # It is a view, so this reaches x.
        return result, x, before

    assert_matches_numpy(program, sample(500))
    x = cx.ones(2, device=device)
    assert mix(x, [x, 1], out=x.copy()).rest[1][1].device == device
    with pytest.raises(ValueError, match="read-only"):
        mix(cx.broadcast_to(1.0, 2), [x, 1], out=x)


@allow_fallback
def test_data_that_we_cannot_hold_stays_in_numpy():
    x = cx.asarray([1.0, -1.0])
    masked = np.ma.array([1.0, 2.0], mask=[True, False])
    assert np.where(x > 0, "up", "down").tolist() == ["up", "down"]
    assert np.zeros_like(x, dtype=object).dtype == object
    assert np.clip(masked, x, 5).mask.tolist() == [True, False]
    assert recfunctions.unstructured_to_structured(x[None]).tolist() == [(1, -1)]
    joined = np.concatenate(collections.deque([x, np.array(["a"])]))
    assert joined.tolist() == ["1.0", "-1.0", "a"]


def test_another_library_may_claim_a_function():
    class Other:
        def __array_function__(self, func, types, args, kwargs):
            return func.__name__

    assert np.concatenate([cx.ones(2), Other()]) == "concatenate"


FALLBACKS = {
    "dawsn": special.dawsn,
    "xlogy": lambda x: special.xlogy.outer(x, x),
    "numpy.where": lambda x: np.where(x, "a", "b"),
    "unstructured_to_structured": recfunctions.unstructured_to_structured,
}


@pytest.mark.parametrize("name", FALLBACKS)
def test_a_fallback_is_counted_or_refused(name):
    x = cx.asarray([[1.0, 2.0]])
    with pytest.raises(RuntimeError, match=f'{name}: .*fallback="allow"'):
        FALLBACKS[name](x)
    with allow_fallback, cx.profile() as cost:
        FALLBACKS[name](x)
    assert cost.fallbacks == 1 and f"{name} (in NumPy" in repr(cost)


@pytest.mark.parametrize("name", ["erf", "erfc", "gammaln", "j0", "j1", "wofz"])
def test_scipy_ufuncs_that_we_have_run_as_ours(name):
    theirs = getattr(special, name)
    x = cx.asarray(sample(500, complex if name == "wofz" else float))
    assert cx.explain(theirs(x))
    np.testing.assert_array_equal(theirs(x), getattr(cx.special, name)(x))
    with allow_fallback:
        for dtype in ("?", "i1", "f2", "f4", "c8"):
            host = sample(4, dtype) if name == "wofz" else abs(sample(4, dtype))
            assert_matches_numpy(lambda xp, x: theirs(x), host, ulps=64)


READS = {
    "dlpack": np.from_dlpack,
    "dlpack copy": lambda x: x.__dlpack__(copy=True),
    "dlpack scalar": lambda x: np.from_dlpack(x.sum()),
    "pickle": pickle.dumps,
    "pickle 5": lambda x: pickle.dumps(x, 5, buffer_callback=[].append),
    **FALLBACKS,
}


@pytest.mark.parametrize("name", READS)
@allow_fallback
def test_a_traced_value_cannot_leave(name):
    def loss(x):
        with pytest.raises(TypeError, match="stop_gradient"):
            READS[name](x * 2)
        READS[name](cx.stop_gradient(x))
        return np.sum(special.erf(cx.from_dlpack(copy.deepcopy(x))))

    gradient = cx.grad(loss)(cx.zeros((1, 2)))
    np.testing.assert_allclose(gradient, [[2 / np.sqrt(np.pi)] * 2], rtol=1e-13)


def test_a_pickle_of_a_later_version_is_refused():
    rebuild, (*state, version) = cx.ones(2).__reduce__()
    assert rebuild(*state, version).tolist() == [1, 1]
    with pytest.raises(ValueError, match=f"version {version + 1} .*Upgrade"):
        rebuild(None, None, None, version + 1, "more")


@pytest.mark.parametrize("name", ["float32", "bfloat16", "complex32", "float8_e5m2"])
def test_pickles_with_buffers_out_of_band(name):
    x = cx.arange(600.0).reshape(20, 30).astype(getattr(cx, name))
    for source in (x.copy(), x.T.copy("F"), x[::-2], x[1, 1]):
        want, buffers = source.tobytes(), []
        state = pickle.dumps(source, 5, buffer_callback=buffers.append)
        if name == "float32" and source.size == x.size:
            assert len(state) < source.nbytes / 4
            source[0] = 1  # The buffer is a snapshot.
        got = pickle.loads(state, buffers=buffers)
        assert (type(got), got.dtype, got.tobytes()) == (type(source), x.dtype, want)
        assert got.flags.fnc == source.flags.fnc
        assert got.flags.writeable == source.flags.writeable


@pytest.mark.parametrize(
    "view", ["x", "x.T", "x[:, ::2]", "x[:, :3]", "x * 2", "x[:0]"]
)
def test_setting_the_shape(view):
    def program(xp, x, shape):
        y = eval(view)
        same, earlier, before = y, y[...], y + 1
        try:
            y.shape = shape
        except AttributeError as error:
            assert "Incompatible shape" in str(error)
        y[:1] = -1
        return x, same, earlier, before

    for shape in (-1, (2, -1), [2, 2, -1], (5, 5), (-1, -1), (), 1.5):
        assert_matches_numpy(program, sample((40, 12)), shape)


def test_a_scalar_keeps_its_shape():
    with pytest.raises(AttributeError, match="scalar"):
        cx.ones(2).sum().shape = (1,)


def test_setflags():
    def program(xp, raw, start, options):
        x = raw[start : start + 8].view("i4")
        x.setflags(**options)
        return x.flags.writeable

    for options in ({"align": True}, {"uic": True}, {"write": 0, "align": 0, "uic": 0}):
        for start in (0, 1):
            assert_matches_numpy(program, np.zeros(9, "u1"), start, options)


@pytest.mark.devices("cpu")
def test_the_common_device_reaches_into_containers():
    @on_common_device
    def make(arrays, out=None):
        return Pair(cx.ones(2), [cx.ones(2).sum(), (cx.ones(2),), out])

    out = cx.ones(2)
    first, (scalar, (inner,), same) = make([1, (cx.ones(2, device="cpu"),)], out=out)
    assert first.device == scalar.device == inner.device == "cpu"
    assert same is out and out.device == "auto" and first.base is None
    endless = []
    endless += [endless, endless]
    assert make(endless).first.device == "auto"
    if HAS_GPU:
        with pytest.raises(ValueError, match="to_device"):
            make([first, first.to_device("gpu")])
