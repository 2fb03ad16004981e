"""`cx.random` reads its arguments as NumPy does."""

import inspect

import numpy as np
import pytest

import cxarray as cx
from cxarray.random import default_rng
from on_gpu import needs_gpu
from oracle import assert_matches_numpy, on_cpu
from random_cases import LARGE, SAMPLERS

CALLS = """
random(); random(()); random(0); random((2, 0)); random([2, 3]); random(np.int8(2))
random(-1); random(2.0); random(2, 'f4'); random(None, 'f4'); random(2, 'f2')
random(2, int); random(2, '>f8'); random(out=xp.empty((2, 3)))
random(3, out=xp.empty(2)); random(out=xp.empty(2, 'f4'))
standard_normal(); standard_normal(2, 'f4'); standard_exponential(2, 'f4', 'inv')
standard_gamma([1, 2], None, 'f4'); standard_gamma(2, out=xp.empty(3))
normal(); normal(size=()); normal([1, 2]); normal(np.float32(1), np.ones(2, 'f2'))
normal([[1], [2]], [1, 2, 3]); normal([1, 2], size=(3, 2)); normal([1, 2], size=3)
normal([[1], [2]], size=2); normal([1, 2], [1, 2, 3]); normal(0, -1); normal(1j)
normal(0, [1, -1]); normal(0, np.nan); normal([]); normal(True, 10**30); normal(None)
uniform(); uniform(1, 0); uniform(0, np.inf); uniform(np.nan); uniform(-1e308, 1e308)
uniform(np.float16(-6e4), np.float16(6e4)); poisson(np.float16('inf'))
uniform([0, 1], 2); uniform([0, 3], 2); uniform(np.uint8(3), np.uint8(2))
exponential(-1); rayleigh(-1); lognormal(0, -1); weibull(-1); pareto(0); power(0)
gamma(2); gamma(-1); gamma([1, 2], [[1], [2]]); gamma(1, size=0); gamma(2, size=())
beta(1, 0); beta(1, [1, 2]); chisquare(0); standard_t([1, 2]); f(1, 2)
dirichlet([1, 2]); dirichlet([1, 2], (2, 3)); dirichlet([-1, 2]); dirichlet([[1]])
dirichlet([]); dirichlet([0, 0])
poisson(); poisson(50); poisson(3, ()); poisson([[1, 50]]); poisson(-1); poisson([])
poisson(np.nan); poisson(1e19); poisson(9.2e18); poisson(50, 0); poisson([1], (2, 2))
binomial(5, 0.5); binomial(5.0, 0.5); binomial([5, 90], 0.5); binomial(-1, 0.5)
binomial(5, 1.5); binomial(5, np.nan); binomial(np.ones(2), 0.5); binomial(5, [0, 1])
negative_binomial(2, 0.5); negative_binomial(0, 0.5); negative_binomial(2, 0)
negative_binomial(2**62, 0.1); geometric(0.5); geometric(0); geometric([0.5, 1])
integers(5); integers(5, size=()); integers(5, dtype=int); integers(2, dtype=bool)
integers(0); integers(0, endpoint=True); integers(3, 2, endpoint=True); integers(1e3)
integers(0, size=0); integers(257, dtype='u1'); integers(256, dtype='u1')
integers(256, dtype='u1', endpoint=True); integers(-1, 1, dtype='u8')
integers(2**63); integers(2**63 + 1); integers(5, dtype=float); integers(3, dtype=bool)
integers([1, 2], [[5], [6]]); integers([1, 5], 5); integers([1, 300], dtype='i1')
integers([0], [2**64], dtype='u8'); integers(0, [0, 2**64], dtype='u8')
integers(np.int8([-5]), np.uint64([5])); integers([1.5, 2], 9); integers([1, 2], size=3)
integers(np.uint8(3), 1000); integers(np.uint8([3]), 1000)
integers(-1000, np.uint8([3]))
choice(5); choice(5, ()); choice(5, (2, 3)); choice(0); choice(0, 0); choice(2.5)
choice([]); choice([], 0); choice([1.5, 2]); choice([1.5, 2], ()); choice(range(4), 2)
choice(np.eye(3)); choice(np.eye(3), (4, 5), axis=1); choice(np.eye(3), axis=2)
choice(3, 4, False); choice(6, (2, 3), False); choice(3, None, False)
choice(np.int8(3))
choice(2, p=[0.5, 0.5]); choice(2, p=[0.5, 0.6]); choice(2, p=[1.5, -0.5])
choice(2, p=[np.nan, 1]); choice(3, p=[0.5, 0.5]); choice(2, 2, False, [1, 0])
choice(3, 2, p=np.full(3, 1 / 3, 'f4')); choice(3, 2, p=np.full(3, 1 / 3, 'f2'))
choice(1, 2, p=[1]); choice(-1); choice(10**6, None, False)
permutation(0); permutation(3); permutation([1.5, 2]); permutation(2.5)
permutation(np.eye(2), 2); permutation([]); permuted(np.eye(2), axis=2); permuted([])
permuted(np.eye(2), out=xp.empty(3)); permuted(np.eye(2), out=xp.empty((2, 2), int))
shuffle([]); shuffle(xp.ones(0)); shuffle(xp.array(1)); shuffle(5)
shuffle(xp.broadcast_to(1, 3)); shuffle(xp.ones(2), 1); bytes(0); bytes(9)
multivariate_normal([0, 0], np.eye(2)); multivariate_normal([0], np.eye(2))
multivariate_normal([0, 0], np.eye(2), (3, 1))
multivariate_normal([0], [[1]], method='')
multivariate_normal([0], [[-1]], check_valid='raise')
"""
LEGACY_CALLS = """
rand(); rand(2, 3); randn(); randn(2); randint(5); randint(1, 5, 3); randint(0)
randint(5, dtype='i2'); random(); random_sample((2,)); ranf(2); sample(); uniform(1, 0)
poisson(2); choice(3); permutation(3); normal(size=2); bytes(3)
"""


def calls(text):
    return text.strip().replace("\n", "; ").split("; ")


def described(result):
    """Keep a result's kind, dtype and shape, but not its values."""
    if not hasattr(result, "dtype"):
        return type(result).__name__, len(result) if type(result) is bytes else None
    return type(result) in (np.ndarray, cx.ndarray), str(result.dtype), result.shape


@on_cpu
@pytest.mark.parametrize("call", calls(CALLS))
def test_arguments_are_read_as_numpy_reads_them(call):
    def program(xp):
        names = {"rng": xp.random.default_rng(0), "xp": xp, "np": np}
        return described(eval(f"rng.{call}", names))

    assert_matches_numpy(program)


@on_cpu
@pytest.mark.parametrize("call", calls(LEGACY_CALLS))
def test_legacy_functions_give_numpys_types(call):
    assert_matches_numpy(lambda xp: described(eval(f"xp.random.{call}")))


@on_cpu
def test_the_names_and_signatures_are_numpys():
    def signature(function):
        parameters = inspect.signature(function).parameters.values()
        return [(each.name, each.kind, each.default) for each in parameters]

    ours, theirs = default_rng(0), np.random.default_rng(0)
    for name in set(dir(ours)) - {"bit_generator", "complex_normal"}:
        if not name.startswith("_"):
            assert signature(getattr(ours, name)) == signature(getattr(theirs, name))
    assert set(dir(cx.random)) - set(dir(np.random)) == {"complex_normal"}
    for owner, name in ((ours, "zipf"), (cx.random, "zipf"), (cx.random, "PCG64")):
        with pytest.raises(AttributeError, match=r"numpy\.random.*cx\.asarray"):
            getattr(owner, name)


@on_cpu
def test_results_own_their_values():
    rng = default_rng(23)
    state = rng.bit_generator.state
    for size in ((), 4, LARGE):
        first = rng.random(size)
        first[...] = 7
        np.asarray(rng.random(size))[...] = 7
    rng._stream._position = state["state"]["position"]  # Keeps the block.
    assert rng.random(10).max() < 1
    out = np.empty(5)
    assert default_rng(23).random(out=out) is out
    assert out.tolist() == default_rng(23).random(5).tolist()


@on_cpu
def test_computed_parameters_are_checked_at_the_call():
    rng, bad = default_rng(24), cx.asarray([1, -2])
    with pytest.raises(ValueError, match="normal: scale must be non-negative, not -2"):
        rng.normal(0, bad)
    with pytest.raises(ValueError, match="low >= high"):
        rng.integers(bad)
    assert isinstance(rng.normal(cx.asarray(1.0)), cx.ndarray)


def test_pending_parameters_stay_pending_and_bad_ones_show():
    rng, pending = default_rng(25), cx.arange(LARGE) - 1
    with cx.profile() as cost:
        normals = rng.normal(pending, pending)
    assert cost.kernels == 0
    assert np.flatnonzero(np.isnan(np.array(normals))).tolist() == [0]
    pending = cx.arange(LARGE) - 1
    with cx.profile() as cost:
        bad = rng.integers(pending)
    assert cost.kernels == 0
    with pytest.raises(IndexError, match="low >= high"):
        bad.tolist()
    assert (rng.integers(pending + 2) <= pending + 1).all()
    with pytest.raises(IndexError, match="p must sum to 1"):
        rng.choice(LARGE, 5, p=cx.arange(LARGE) / 7).tolist()
    with pytest.raises(ValueError, match="lam must be"):
        rng.poisson(cx.arange(LARGE) - 1)


@on_cpu
@pytest.mark.parametrize("size", [None, 5, LARGE])
def test_no_inner_step_trips_errstate(size):
    def draws():
        rng = default_rng(26)
        return [
            *(sample(rng, size) for sample in SAMPLERS.values()),
            rng.integers(-(2**63), 2**62, size),
            rng.binomial(50, 0.5, size),
            rng.geometric(1, size),
            rng.choice(2, 1, False, [0, 1]),
        ]

    with cx.errstate(all="raise"):
        watched = draws()
    for got, want in zip(watched, draws(), strict=True):
        np.testing.assert_array_equal(np.array(got), np.array(want))


@needs_gpu
@on_cpu
def test_a_result_takes_its_parameters_device():
    rng = default_rng(27)
    with cx.options(device="auto"), cx.profile() as cost:
        x = rng.exponential(cx.ones(LARGE, device="gpu"))
        cx.eval(x)
    assert (x.device, cost.cpu_kernels) == ("gpu", 0)


@pytest.mark.parametrize("size", [5, LARGE])
def test_gradients_flow_through_location_and_scale(size):
    def total(loc, scale):
        return default_rng(28).normal(loc, scale, size).sum()

    by_loc, by_scale = cx.grad(total, (0, 1))(cx.asarray(1.0), cx.asarray(2.0))
    assert by_loc == size
    assert float(by_scale) == pytest.approx(float(total(0, 1)), abs=1e-9)
