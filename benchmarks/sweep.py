"""Look for cliffs: time short expressions against NumPy over sizes, layouts and dtypes.

Each figure is NumPy's time over cxarray's, for recording and evaluating the expression.
"""

import argparse
import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import cxarray as cx
from programs.support import Array, noise

# `a` and `b` are vectors, `m` and `w` square matrices, and `u` and `v` have rows of 3.
# `p` and `q` have many axes of length 2, and `i` is a vector of indices.
EXPRESSIONS = {
    "add": "a + b",
    "formula": "a * b + 2 * a - b / 3",
    "exp": "xp.exp(a)",
    "abs": "abs(a)",
    "copy": "a.copy()",
    "strided": "a[::2] + b[1::2]",
    "reversed": "a[::-1] * b",
    "transposed": "m + w.T",
    "transpose": "m.T.copy()",
    "broadcast": "m * w[0] + w[:, :1]",
    "rows of 3": "u * v[:, :1] + v[0]",
    "sums of 3": "(u * v).sum(1)",
    "columns of 3": "u.sum(0)",
    "axes of 2": "p * q.T",
    "flipped axis of 2": "p + xp.flip(q, -2)",
    "stencil": "m[2:, 1:-1] + m[:-2, 1:-1] + m[1:-1, 2:] + m[1:-1, :-2]",
    "rolls": "xp.roll(m, 1, 0) + xp.roll(m, -1, 1) - 2 * m",
    "where": "xp.where(a.real > 0, a, b)",
    "mask": "a[b.real > 0]",
    "gather": "a[i]",
    "sum": "a.sum()",
    "sum of rows": "m.sum(0)",
    "sum of columns": "m.sum(1)",
    "max": "a.real.max()",
    "argmax": "a.real.argmax()",
    "mean and std": "a.std() + a.mean()",
    "read back": "float((a * b).real.sum())",
    "cumsum": "a.cumsum()",
    "concatenate": "xp.concatenate([a, b])",
    "stack": "xp.stack([a, b], axis=-1)",
    "zeros_like": "xp.zeros_like(m) + m",
    "linspace": "xp.linspace(0, 1, len(a))",
    "arange": "xp.arange(len(a)) * a",
    "norm": "xp.linalg.norm(a)",
    "trace": "m.trace()",
    "scalars": "a[3] * b[4] + 1",
    "sort": "xp.sort(a)",
    "fft": "xp.fft.fft(m)",
    "matvec": "m @ w[0]",
    "dot": "xp.vdot(a, b)",
}
DTYPES = ["float32", "float64", "complex64", "complex128"]
ROUNDS = 3
# A round repeats a quick expression for about this long.
ROUND_SECONDS = 0.003


def operands(size: int, dtype: str) -> dict[str, Array]:
    rng = np.random.default_rng(0)
    a, b = (noise(rng, size) for _ in range(2))
    a, b = (
        x.astype(dtype) if "complex" in dtype else x.real.astype(dtype) for x in (a, b)
    )
    side, rows, twos = math.isqrt(size), size // 3, min(size.bit_length() - 1, 20)
    arrays = {"a": a, "b": b, "i": rng.integers(0, size, size)}
    for names, shape in (("mw", (side, side)), ("uv", (rows, 3)), ("pq", (2,) * twos)):
        for name, x in zip(names, (a, b), strict=True):
            arrays[name] = x[: math.prod(shape)].reshape(shape)
    return arrays


def seconds(run: Callable[[], Any]) -> float:
    """Give the least time of one call."""
    run()
    best, calls = math.inf, 1
    for _ in range(ROUNDS + 1):
        began = time.perf_counter()
        for _ in range(calls):
            run()
        best = min(best, (time.perf_counter() - began) / calls)
        calls = math.ceil(ROUND_SECONDS / best)
    return best


def wait_for_idle_threads() -> None:
    """Let those of NumPy's BLAS stop spinning, or they would take a core from us."""
    while True:
        before = time.process_time()
        time.sleep(ROUND_SECONDS)
        if time.process_time() - before < ROUND_SECONDS / 4:
            return


def speed_up(
    expression: str, theirs: dict[str, Array], ours: dict[str, Array]
) -> float:
    in_numpy = eval(f"lambda: {expression}", {"xp": np, **theirs})
    in_cxarray = eval(f"lambda: {expression}", {"xp": cx, **ours})
    own = seconds(lambda: cx.eval(in_cxarray()))
    want = in_numpy()
    np.testing.assert_allclose(
        np.asarray(in_cxarray()), want, 0, 1e-2 * np.max(abs(want))
    )
    ratio = seconds(in_numpy) / own
    wait_for_idle_threads()
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only these expressions")
    parser.add_argument("--powers", type=int, nargs="+", default=[1, 2, 3, 4, 5, 6, 7])
    parser.add_argument("--dtypes", nargs="+", choices=DTYPES, default=DTYPES)
    parser.add_argument("--threads", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(EXPRESSIONS):
        parser.error(
            f"no expression {min(unknown)}; choose from {', '.join(EXPRESSIONS)}"
        )
    cx.set_options(threads=arguments.threads)
    names = arguments.names or list(EXPRESSIONS)
    for dtype in arguments.dtypes:
        rows = dict.fromkeys(names, "")
        for power in arguments.powers:
            theirs = operands(10**power, dtype)
            ours = {name: cx.asarray(x) for name, x in theirs.items()}
            for name in names:
                rows[name] += f"{speed_up(EXPRESSIONS[name], theirs, ours):7.2f}"
        print(
            f"\n{dtype:18}",
            *(f"{f'10^{power}':>7}" for power in arguments.powers),
            sep="",
        )
        print(*(f"{name:18}{row}" for name, row in rows.items()), sep="\n")


if __name__ == "__main__":
    main()
