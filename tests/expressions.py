"""Tables of one-line programs, each run on cxarray and on NumPy."""

import ast
import itertools

import ml_dtypes
import numpy as np

from oracle import DTYPES, assert_matches_numpy, sample

ALL_DTYPES = [*DTYPES, np.dtype(ml_dtypes.bfloat16)]

# The names that an expression may use. Each is a fresh array of the namespace.
ARRAYS = {
    "s": sample((), seed=1),
    "v": sample(6, seed=2),
    "m": sample((3, 4), seed=3),
    "t": sample((2, 3, 4), "int32", seed=4),
    "z": sample((4, 4), "complex64", seed=5),
    "i": np.array([2, 0, 3, 3, 1]),
    "e": np.zeros((0, 3), "float32"),
}


def assert_expression_matches(source, ulps=0, order=False, may_raise=False, **arrays):
    """Compare statements, separated by semicolons, by the value of the last one.

    If that is a tuple, an error in one item would hide the others, so NumPy must not
    raise unless `may_raise` allows it.
    """
    *statements, last = map(str.strip, source.split(";"))
    may_raise = may_raise or not isinstance(
        ast.parse(last, mode="eval").body, ast.Tuple
    )
    arrays = ARRAYS | arrays

    def program(xp, *inputs):
        names = {"xp": xp, "np": np, **dict(zip(arrays, inputs, strict=True))}
        try:
            exec("\n".join(statements), names)
            return eval(last, names)
        except Exception as error:
            assert may_raise or xp is not np, f"NumPy raised {error!r}"
            raise

    assert_matches_numpy(program, *arrays.values(), ulps=ulps, order=order)


def assert_matches_for_each(source, ulps=0, order=False, **choices):
    """Compare an expression for every combination of values of some names."""
    for values in itertools.product(*choices.values()):
        bound = dict(zip(choices, values, strict=True))
        try:
            assert_expression_matches(source, ulps, order, may_raise=True, **bound)
        except BaseException as error:
            error.add_note(f"with {bound}")
            raise


def lines(table):
    """List the expressions in a text."""
    return [line for line in map(str.strip, table.splitlines()) if line]
