"""What `cx.random` draws follows each distribution."""

import itertools
from collections import Counter

import mpmath as mp
import numpy as np
import pytest
from scipy import stats

import cxarray as cx
from cxarray.random import _rejection, default_rng
from oracle import on_cpu
from random_cases import GOLDEN, LARGE, generator_at, words
from random_cases import count as count

# The seeds are fixed, so a test that passes does so every time.
SIGNIFICANCE = 1e-4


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
