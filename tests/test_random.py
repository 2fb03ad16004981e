"""`cx.random`: its bits, distributions, arguments, state and costs."""

import copy
import inspect
import itertools
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import cxarray as cx
from cxarray import _core
from cxarray.random import _draw, _rejection, default_rng
from cxarray.random._threefry import threefry
from on_gpu import needs_gpu
from oracle import assert_matches_numpy

on_cpu = pytest.mark.devices("cpu")

# The seeds are fixed, so a test that passes does so every time.
SIGNIFICANCE = 1e-4
LARGE = 3000  # Too many to be cut from a block.
GOLDEN = 0x9E3779B97F4A7C15

# The "threefry2x32 20" lines of tests/kat_vectors in Random123, by D. E. Shaw Research:
# the counter, the key and the result.
KNOWN_ANSWERS = [
    "00000000 00000000 00000000 00000000 6b200159 99ba4efe",
    "ffffffff ffffffff ffffffff ffffffff 1cb996fc bb002be7",
    "243f6a88 85a308d3 13198a2e 03707344 c4923a9c 483df7a0",
]


@pytest.fixture
def count(device):
    """Give the size of a sample. The simulator is slow."""
    return 100_000 if device == "cpu" else LARGE


def generator_at(key, position):
    rng = default_rng(0)
    state = {"key": key, "position": position}
    rng.bit_generator.state = rng.bit_generator.state | {"state": state}
    return rng


def words(rng, size):
    return rng.integers(0, 2**64, size, np.uint64).tolist()


def assert_follows(sample, distribution):
    assert stats.kstest(np.array(sample), distribution.cdf).pvalue > SIGNIFICANCE


def assert_counts_follow(sample, distribution):
    """Run a chi-square test on bins between quantiles, the far ones included."""
    sample = np.array(sample)
    tail = 20 / sample.size
    edges = np.unique(distribution.ppf(np.linspace(tail, 1 - tail, 40)))
    edges = edges[distribution.sf(edges) > tail / 4]
    seen = np.bincount(np.searchsorted(edges, sample), minlength=edges.size + 1)
    expected = np.diff(distribution.cdf(edges), prepend=0, append=1) * sample.size
    assert stats.chisquare(seen, expected).pvalue > SIGNIFICANCE


def assert_equally_likely(outcomes, possible):
    seen = Counter(map(tuple, outcomes))
    assert seen.keys() == set(possible)
    assert stats.chisquare(list(seen.values())).pvalue > SIGNIFICANCE


# Bits.


@pytest.mark.unsampled
def test_the_hash_gives_the_published_answers():
    for line in KNOWN_ANSWERS:
        halves = [int(half, 16) for half in line.split()]
        counter, key, want = (halves[i] | halves[i + 1] << 32 for i in (0, 2, 4))
        assert threefry(cx.asarray([counter], np.uint64), key).tolist() == [want]
        assert words(generator_at(key, counter), 1) == [want]
        assert words(generator_at(key, (counter - 5) % 2**64), LARGE)[5] == want


PINNED = {
    "random(2)": [0.5966117841758215, 0.2897176067842492],
    "random(2, 'f4')": [0.596611738204956, 0.28971755504608154],
    "standard_normal(2)": [1.011999802198237, -0.07032311753442186],
    "standard_normal(2, 'f4')": [-0.21540892124176025, 0.3264690935611725],
    "complex_normal(size=1)": [(0.7063797287008766 + 0.13234928694459222j)],
    "exponential(size=2)": [0.516488654874266, 1.2388486001328365],
    "integers(1000, size=5)": [596, 289, 26, 122, 551],
    "permutation(6)": [2, 3, 1, 5, 4, 0],
    "choice(3, 6, p=[0.2, 0.3, 0.5])": [2, 1, 0, 0, 2, 1],
    "choice(10**6, 3, replace=False)": [596611, 289717, 26839],
    "gamma([0.5, 3])": [2.4288504616443043, 4.870431581148493],
    "poisson([3, 3, 500, 500])": [2, 4, 485, 478],
    "binomial([9, 9, 900, 900], 0.3)": [2, 3, 261, 256],
}


@on_cpu
@pytest.mark.parametrize("call", PINNED)
def test_the_stream_has_not_changed(call):
    """A release promises these values. The other tests say that they are right."""
    got = eval(f"rng.{call}", {"rng": default_rng(42)})
    rtol = 1e-6 if got.dtype == np.float32 else 1e-13
    np.testing.assert_allclose(np.array(got), PINNED[call], rtol=rtol)


def test_uniforms_are_the_top_bits_of_the_words():
    raw = words(default_rng(1), LARGE)
    assert default_rng(1).random(LARGE).tolist() == [(w >> 11) / 2**53 for w in raw]
    assert default_rng(1).uniform(size=9).tolist() == [
        (w >> 11) / 2**53 for w in raw[:9]
    ]
    singles = default_rng(1).random(LARGE, np.float32)
    assert singles.tolist() == [(w >> 40) / 2**24 for w in raw]
    assert default_rng(1).bytes(13) == np.array(raw, "<u8").tobytes()[:13]


def test_extreme_words_give_finite_values():
    variates = cx.random._variates
    extremes = cx.asarray([0, 2**64 - 1], np.uint64)
    assert variates.UNIFORM.make(extremes).tolist() == [0, 1 - 2**-53]
    assert variates.OPEN_UNIFORM.make(extremes).tolist() == [2**-53, 1 - 2**-53]
    for variate in (*variates.NORMALS.values(), *variates.EXPONENTIALS.values()):
        assert np.isfinite(np.array(variate.make(*[extremes] * variate.words))).all()
    assert (np.array(variates.EXPONENTIAL.make(extremes)) > 0).all()


@needs_gpu
@on_cpu
@pytest.mark.parametrize(
    ("call", "tolerance"),
    [
        ("random(3000)", 0),
        ("integers(-5, 2**62 + 1, 3000)", 0),
        ("standard_normal(3000)", 1e-12),
        ("standard_normal(3000, 'f4')", 1e-5),
        ("choice(3, 3000, p=[0.1, 0.2, 0.7])", 0),
    ],
)
def test_the_devices_agree(call, tolerance):
    def run(device):
        with cx.options(device=device), cx.profile() as cost:
            values = np.array(eval(f"rng.{call}", {"rng": default_rng(2)}))
        assert (cost.cpu_kernels == 0) == (device == "gpu")
        return values

    if tolerance:
        np.testing.assert_allclose(run("gpu"), run("cpu"), rtol=0, atol=tolerance)
    else:
        np.testing.assert_array_equal(run("gpu"), run("cpu"))


SAMPLERS = {
    "random": lambda rng, n: rng.random(n),
    "normal": lambda rng, n: rng.normal(size=n),
    "integers": lambda rng, n: rng.integers(-3, 1000, n),
    "gamma": lambda rng, n: rng.gamma(0.7, size=n),
    "small poisson": lambda rng, n: rng.poisson(2.5, n),
    "poisson": lambda rng, n: rng.poisson(25, n),
}


@on_cpu
@pytest.mark.parametrize("name", SAMPLERS)
def test_values_do_not_depend_on_how_draws_are_cut(name, machinery):
    sample, sizes = SAMPLERS[name], [1, 0, 7, 1000, 1000, 1500, 1000, 1000]
    rng = default_rng(3)
    pieces = [np.array(sample(rng, size)) for size in sizes]
    whole = sample(default_rng(3), (2, sum(sizes) // 2))
    np.testing.assert_array_equal(np.concatenate(pieces), np.array(whole).ravel())


@on_cpu
def test_a_draw_made_in_pieces_has_the_same_values(monkeypatch):
    means = np.linspace(0, 40, 50)

    def draws():
        rng, size = default_rng(4), (70, 50)
        return [
            *(sample(rng, size) for sample in SAMPLERS.values()),
            rng.poisson(means, size),
            rng.beta(means + 0.5, 2, size),
            rng.integers(np.arange(50), 60, size),
        ]

    whole = draws()
    monkeypatch.setattr(_draw, "_MOST_PENDING_WORDS", 3000)
    monkeypatch.setattr(_draw, "_WORDS_IN_A_PIECE", 2900)
    for got, want in zip(draws(), whole, strict=True):
        np.testing.assert_array_equal(np.array(got), np.array(want), strict=True)


@on_cpu
def test_lanes_neighbours_and_children_are_uncorrelated():
    first, second = default_rng(5).spawn(2)
    sources = [default_rng(5), default_rng(6), first, second]
    sources += [generator_at(0, 0), generator_at(GOLDEN, 0), generator_at(0, 1)]
    matrix = np.corrcoef([np.array(rng.random(40_000)) for rng in sources])
    assert abs(matrix - np.eye(len(sources))).max() < 4.5 / 200


# Distributions.

CONTINUOUS = [
    ("random", (), stats.uniform()),
    ("uniform", (-2, 5), stats.uniform(-2, 7)),
    ("standard_normal", (), stats.norm()),
    ("normal", (3, 0.5), stats.norm(3, 0.5)),
    ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
    ("standard_exponential", (), stats.expon()),
    ("exponential", (3,), stats.expon(scale=3)),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("rayleigh", (2,), stats.rayleigh(scale=2)),
    ("standard_cauchy", (), stats.cauchy()),
    ("weibull", (1.7,), stats.weibull_min(1.7)),
    ("pareto", (2.5,), stats.lomax(2.5)),
    ("power", (2.5,), stats.powerlaw(2.5)),
    ("standard_gamma", (0.05,), stats.gamma(0.05)),
    ("standard_gamma", (1,), stats.gamma(1)),
    ("standard_gamma", (1e18,), stats.norm(1e18, 1e9)),
    ("gamma", (4.5, 2), stats.gamma(4.5, scale=2)),
    ("chisquare", (3,), stats.chi2(3)),
    ("standard_t", (2.5,), stats.t(2.5)),
    ("f", (3, 8), stats.f(3, 8)),
    ("beta", (0.3, 4), stats.beta(0.3, 4)),
]
DISCRETE = [
    *[("poisson", (lam,), stats.poisson(lam)) for lam in (0.1, 3, 9.99, 10, 16.5, 1e4)],
    *[
        ("binomial", pair, stats.binom(*pair))
        for pair in [
            (1, 0.3),
            (19, 0.5),
            (20, 0.5),
            (40, 0.9),
            (500, 0.7),
            (10**9, 3e-9),
        ]
    ],
    ("negative_binomial", (4, 0.2), stats.nbinom(4, 0.2)),
    ("geometric", (0.1,), stats.geom(0.1)),
    ("integers", (-3, 4), stats.randint(-3, 4)),
]


def each(cases):
    ids = [f"{name}{parameters}" for name, parameters, _ in cases]
    return pytest.mark.parametrize(("name", "parameters", "law"), cases, ids=ids)


@each(CONTINUOUS)
def test_continuous_distribution(name, parameters, law, count):
    assert_follows(getattr(default_rng(7), name)(*parameters, size=count), law)


@each(DISCRETE)
def test_discrete_distribution(name, parameters, law, count):
    assert_counts_follow(getattr(default_rng(8), name)(*parameters, size=count), law)


def test_single_precision_distributions(count):
    rng = default_rng(9)
    assert_follows(rng.standard_normal(count, np.float32), stats.norm())
    assert_follows(rng.standard_exponential(count, np.float32), stats.expon())


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_complex_normals_are_circular_with_the_total_variance(dtype, count):
    z = np.array(default_rng(10).complex_normal(1 - 2j, 3, count, dtype))
    assert z.dtype == dtype
    z = (z - (1 - 2j)) / 3
    assert_follows(abs(z) ** 2, stats.expon())
    assert_follows(np.angle(z), stats.uniform(-np.pi, 2 * np.pi))
    assert_follows(z.imag, stats.norm(0, 0.5**0.5))


def test_arrays_of_parameters_mix_the_methods(count):
    rng, size = default_rng(11), (count // 3, 4)
    counts = np.array(rng.poisson(cx.asarray([0, 0.5, 9.5, 70]), size))
    assert not counts[:, 0].any()
    for column, lam in zip(counts.T[1:], [0.5, 9.5, 70], strict=True):
        assert_counts_follow(column, stats.poisson(lam))
    trials, chances = [7, 6, 30, 300], [1, 0.4, 0.8, 0.6]
    counts = np.array(rng.binomial(trials, chances, size))
    assert (counts[:, 0] == 7).all()
    for i in (1, 2, 3):
        assert_counts_follow(counts[:, i], stats.binom(trials[i], chances[i]))


@pytest.mark.parametrize("mean", [1e10, 4e18])
def test_huge_counts_are_normal_and_have_all_their_digits(mean, count):
    rng = default_rng(12)
    for counts, variance in (
        (rng.poisson(mean, count), mean),
        (rng.binomial(int(2 * mean), 0.5, count), mean / 2),
    ):
        counts = np.array(counts)
        assert_follows((counts - int(mean)) / variance**0.5, stats.norm())
        assert_equally_likely((counts % 4)[:, None], [(k,) for k in range(4)])


@on_cpu
def test_degenerate_parameters():
    rng = default_rng(13)
    for size in (5, LARGE):
        for zeros in (
            rng.poisson(0, size),
            rng.poisson(1e-300, size),
            rng.binomial(0, 0.3, size),
            rng.binomial(9, 0, size),
            rng.binomial(2**63 - 1, 1, size) - (2**63 - 1),
            rng.gamma(0, size=size),
            rng.weibull(0, size),
            rng.geometric(1e-300, size) - (2**63 - 1),
        ):
            assert not zeros.any()
        assert cx.isnan(rng.gamma(np.nan, size=size)).all()
        assert cx.isinf(rng.gamma(np.inf, size=size)).all()
    ends = np.array(rng.beta(1e-30, 3e-30, LARGE))
    assert set(ends) == {0, 1}
    assert stats.binomtest(int(ends.sum()), LARGE, 0.25).pvalue > SIGNIFICANCE


@on_cpu
def test_the_least_uniform_gives_no_outlying_count():
    means, least = np.array([1e-3, 0.7, 3, 9.99]), 2.0**-53
    lam = cx.asarray(means)
    got = _rejection._invert(cx.full(4, least), -lam, lambda k: lam / k)
    assert (stats.poisson.sf(np.array(got) - 1, means) > least / 2**20).all()


@on_cpu
def test_the_hats_cover_the_distributions():
    """Where one did not, that count would be too rare, by too little for a sample."""
    uniform = cx.linspace(1e-6, 1 - 1e-6, 2001)
    means = np.r_[np.linspace(10, 40, 150), np.geomspace(40, 1e12, 20)][:, None]
    assert _rejection.poisson_candidate(uniform, cx.asarray(means))[1].max() < 0
    for chance in (0.5, 0.3, 0.01, 1e-6):
        trials = cx.asarray(np.ceil(means / chance), np.int64)
        _, ratio = _rejection.binomial_candidate(uniform, trials, cx.asarray(chance))
        assert ratio.max() < 0


@pytest.mark.parametrize("mean", [10, 40, 5000, 10**6, 10**18])
def test_poisson_probabilities_do_not_cancel(mean):
    excess = np.round(np.linspace(-3.1, 6, 30) * mean**0.5).astype(np.int64)
    got = _rejection.log_poisson(
        cx.asarray(mean + excess), cx.asarray(float(mean)), cx.asarray(excess, float)
    )
    with mp.workdps(50):
        counts = (mean + excess).tolist()
        want = [float(k * mp.log(mean) - mean - mp.loggamma(k + 1)) for k in counts]
    np.testing.assert_allclose(np.array(got), want, rtol=0, atol=1e-9)


def test_dirichlet(count):
    x = np.array(default_rng(14).dirichlet([0.5, 0, 3, 2], count // 2))
    np.testing.assert_allclose(x.sum(axis=1), 1)
    assert not x[:, 1].any()
    assert_follows(x[:, 0], stats.beta(0.5, 5))


@on_cpu
@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(method):
    mean, cov = [1, -2, 0], np.array([[2, 1, 0.5], [1, 3, -1], [0.5, -1, 1]])
    x = np.array(default_rng(15).multivariate_normal(mean, cov, 50_000, method=method))
    white = np.linalg.solve(np.linalg.cholesky(cov), (x - mean).T)
    assert_follows((white**2).sum(axis=0), stats.chi2(3))
    np.testing.assert_allclose(np.cov(x.T), cov, atol=0.06)


@on_cpu
@pytest.mark.parametrize("method", ["svd", "eigh"])
def test_singular_and_indefinite_covariances(method):
    rng = default_rng(16)
    x = np.array(rng.multivariate_normal([0, 0], np.ones((2, 2)), 5, method=method))
    np.testing.assert_allclose(x[:, 0], x[:, 1], atol=1e-7)
    with pytest.warns(RuntimeWarning, match="semidefinite") as caught:
        rng.multivariate_normal([0, 0], [[1, 2], [2, 1]], method=method)
    assert caught[0].filename == __file__


# Integers.


def exact_integers(key, position, lows, highs):
    """Scale fractions of 128 bits with Python's integers."""
    first = words(generator_at(key, position), len(lows))
    second = words(generator_at(key + GOLDEN, position), len(lows))
    return [
        low + ((a << 64 | b) * (high - low) >> 128)
        for a, b, low, high in zip(first, second, lows, highs, strict=True)
    ]


@pytest.mark.parametrize("dtype", ["?", "i1", "u1", "i2", "u4", "i8", "u8"])
def test_integers_are_exact_for_every_range(dtype):
    least, most = (0, 1) if dtype == "?" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    widths = [1, 2, 6, 255, 2**32 - 1, 2**32 + 1, 3 * 2**62, most - least + 1]
    ranges = [(most + 1 - w, most + 1) for w in widths if w <= most - least + 1]
    for low, high in ranges:
        got = generator_at(1, 2).integers(low, high, 300, dtype)
        assert got.dtype == dtype
        assert got.tolist() == exact_integers(1, 2, [low] * 300, [high] * 300)
    lows, highs = map(list, zip(*ranges * 40, strict=True))
    want = exact_integers(1, 2, lows, highs)
    assert generator_at(1, 2).integers(lows, highs, dtype=dtype).tolist() == want
    first, last = cx.asarray(lows, dtype), cx.full(len(lows), most, dtype)
    assert generator_at(1, 2).integers(first, last, None, dtype, True).tolist() == want


@on_cpu
def test_the_second_word_carries_into_a_small_range():
    first = cx.asarray([2**64 // 3] * 2, np.uint64)
    second = cx.asarray([2**64 // 3, 2**64 // 3 + 1], np.uint64)
    for three in (3, cx.asarray(3, np.uint64)):
        assert cx.random._integers._scaled(first, second, three).tolist() == [0, 1]


# Choosing and permuting.


def test_choice_follows_p_and_never_takes_a_zero(count):
    p = [0, 0.5, 0, 0.2, 0.3, 0]
    seen = np.bincount(np.array(default_rng(17).choice(6, count, p=p)), minlength=6)
    assert not seen[[0, 2, 5]].any()
    expected = np.array([0.5, 0.2, 0.3]) * count
    assert stats.chisquare(seen[[1, 3, 4]], expected).pvalue > SIGNIFICANCE


@on_cpu
def test_orders_are_equally_likely():
    rng, orders = default_rng(18), list(itertools.permutations(range(3)))

    def shuffled(x):
        rng.shuffle(x)
        return np.array(x).tolist()

    for draw in (
        lambda: rng.permutation(3).tolist(),
        lambda: shuffled([0, 1, 2]),
        lambda: shuffled(np.arange(3)),
        lambda: shuffled(cx.arange(3)),
    ):
        assert_equally_likely([draw() for _ in range(300)], orders)
    pairs = [rng.choice(3, 2, replace=False).tolist() for _ in range(300)]
    assert_equally_likely(pairs, itertools.permutations(range(3), 2))
    rows = rng.permuted(np.tile(np.arange(3), (600, 1)), axis=1)
    assert_equally_likely(rows.tolist(), orders)


@on_cpu
def test_weighted_choice_without_replacement_is_successive():
    rng, p = default_rng(19), [0.6, 0.3, 0.1, 0]
    seen = Counter(tuple(rng.choice(4, 2, False, p).tolist()) for _ in range(1000))
    expected = [1000 * p[i] * p[j] / (1 - p[i]) for i, j in seen]
    assert stats.chisquare(list(seen.values()), expected).pvalue > SIGNIFICANCE


@pytest.mark.parametrize("population", [20_000, 10**15])
def test_a_sparse_choice_is_distinct_and_stores_no_population(population):
    chosen = np.array(default_rng(20).choice(population, 1200, replace=False))
    assert len(set(chosen)) == 1200
    assert_follows(chosen, stats.uniform(0, population))


def test_rearranging_keeps_the_items():
    rng, table = default_rng(21), np.arange(60).reshape(3, 20)
    x = cx.asarray(table)
    rng.shuffle(x[:, ::-1], axis=1)
    for got in (x, rng.permutation(table, 1), rng.choice(table, 20, False, axis=1)):
        got = np.array(got)
        assert (got != table).any()
        np.testing.assert_array_equal(got[:, got[0].argsort()], table)
    assert rng.permuted(x, axis=1, out=x) is x
    np.testing.assert_array_equal(np.sort(np.array(x)), table)
    assert sorted(rng.permuted(table).ravel().tolist()) == list(range(60))


@on_cpu
def test_strings_and_objects_are_rearranged_by_numpy():
    rng, names = default_rng(22), ["up", "down", "strange"]
    assert rng.choice(names) in names
    assert rng.choice([None, None]) is None
    for got in (rng.permutation(names), rng.permuted(names, axis=0)):
        assert sorted(got) == sorted(names)


@on_cpu
def test_arguments_that_are_not_arrays_are_refused():
    rng = default_rng(22)
    with pytest.raises(NotImplementedError, match="only an array has an axis"):
        rng.shuffle([1, 2], axis=1)
    with pytest.raises(TypeError, match="out must be an array"):
        rng.random(out=[1.0])
    with pytest.raises(ValueError, match="p must have shape"):
        rng.choice(1, p=1)


# Arguments.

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


# State.


@on_cpu
def test_seeds():
    def first(seed):
        return default_rng(seed).random()

    seeds = [0, 1, 2**64, 2**300, [1, 2], [2, 1], None, None, np.random.PCG64(1)]
    seeds += [np.random.default_rng(2), np.random.RandomState(1)]
    assert len(set(map(first, seeds))) == len(seeds)
    for same in (np.random.SeedSequence(5), np.uint8(5), [5], cx.asarray([5])):
        assert first(same) == first(5)
    rng = default_rng()
    assert default_rng(rng) is rng
    for bad, error in ((-1, ValueError), (1.5, TypeError), ([1, -1], ValueError)):
        with pytest.raises(error, match="A seed must be"):
            default_rng(bad)


@on_cpu
def test_copies_continue_the_stream_and_the_children():
    rng = default_rng(29)
    rng.normal(size=3), rng.spawn(2)
    assert copy.copy(rng).bit_generator is rng.bit_generator  # As in NumPy.
    assert len(pickle.dumps(rng)) < 1000
    clones = [rng, copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    (values,) = {(each.normal(), each.spawn(1)[0].random()) for each in clones}
    assert values[1] == default_rng(29).spawn(3)[2].random()


@on_cpu
def test_a_foreign_or_later_state_is_refused():
    rng = cx.random.RandomState(30)
    state = rng.get_state()
    for bad, error in (
        (state | {"version": 2}, ValueError),
        (state | {"state": {"key": -1, "position": 0}}, ValueError),
        (np.random.default_rng(0).bit_generator.state, ValueError),
        (np.random.RandomState(0).get_state(), TypeError),
    ):
        with pytest.raises(error):
            rng.set_state(bad)
    assert rng.get_state() == state


@on_cpu
def test_threads_share_out_the_stream():
    rng, before = default_rng(31), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            parts = list(pool.map(lambda _: rng.random(50).tolist(), range(400)))
    finally:
        sys.setswitchinterval(before)
    assert sorted(parts) == sorted(default_rng(31).random((400, 50)).tolist())


FORKS = """
import os, sys
import cxarray as cx

def in_child():
    reader, writer = os.pipe()
    if os.fork() == 0:
        os.write(writer, cx.random.bytes(8))
        os._exit(0)
    os.close(writer)
    os.wait()
    return os.read(reader, 8)

assert "numpy.random" not in sys.modules
assert in_child() != in_child()
cx.random.rand()
assert in_child() == in_child() == cx.random.bytes(8)
"""


@on_cpu
def test_forked_children_repeat_the_parent_only_once_it_has_drawn():
    subprocess.run([sys.executable, "-c", FORKS], check=True, timeout=60)


# Costs.


@pytest.mark.parametrize("name", ["random", "normal", "integers"])
def test_a_reduced_draw_stores_nothing(name, count):
    with cx.profile() as cost:
        total = SAMPLERS[name](default_rng(32), 10 * count).sum()
        cx.eval(total)
    assert cost.bytes_allocated < count


@on_cpu
def test_a_draw_beyond_the_budget_stores_only_itself():
    size = 5_000_000
    with cx.profile() as cost:
        mean = float(default_rng(33).normal(size=size).mean())
    assert abs(mean) < 5 / size**0.5
    assert cost.bytes_allocated < 1.1 * 8 * size


@pytest.mark.devices("cpu", "gpu")
@pytest.mark.parametrize("size", [700, LARGE])
def test_a_loop_of_draws_compiles_and_plans_nothing(size):
    def loop(seed):
        rng = default_rng(seed)
        for step in range(8):
            cx.eval(rng.normal(step + 0.5, 2.0, size).sum())

    loop(0)
    plans = _core.cached_plans()
    with cx.profile() as cost:
        loop(1)
    assert (cost.compiles, _core.cached_plans()) == (0, plans)


@on_cpu
def test_small_draws_share_a_kernel():
    rng = default_rng(34)
    with cx.profile() as cost:
        for _ in range(1000):
            rng.random()
    assert cost.kernels == 1
