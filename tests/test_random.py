"""`cx.random`: its bits, state and costs."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cxarray as cx
from cxarray import _core
from cxarray.random import _draw, default_rng
from cxarray.random._threefry import threefry
from interpreter import run_python
from on_gpu import needs_gpu
from oracle import on_cpu
from random_cases import GOLDEN, LARGE, SAMPLERS, generator_at, words
from random_cases import count as count

# The "threefry2x32 20" lines of tests/kat_vectors in Random123, by D. E. Shaw Research:
# the counter, the key and the result.
KNOWN_ANSWERS = [
    "00000000 00000000 00000000 00000000 6b200159 99ba4efe",
    "ffffffff ffffffff ffffffff ffffffff 1cb996fc bb002be7",
    "243f6a88 85a308d3 13198a2e 03707344 c4923a9c 483df7a0",
]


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
    run_python(FORKS)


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
