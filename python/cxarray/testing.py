"""The assertions of `numpy.testing`, for cxarray's arrays as well as NumPy's.

Arrays may lie in lists, tuples and dicts. They are evaluated, and compared by NumPy.

Examples:
    >>> cx.testing.assert_allclose(cx.sin(cx.asarray([cx.pi])), [0], atol=1e-12)
    >>> cx.testing.assert_equal({"x": cx.arange(2)}, {"x": [0, 1]})
"""

import functools as _functools
import typing as _typing

import numpy.testing as _numpy
from numpy.testing import (
    assert_,
    assert_no_warnings,
    assert_raises,
    assert_raises_regex,
    assert_string_equal,
    assert_warns,
)

from cxarray import _core, _trees
from cxarray._conventions import as_constant as _as_constant
from cxarray._dtypes import machine_dtype as _machine_dtype
from cxarray._promotion import rules_of as _rules_of

__all__ = [
    "assert_",
    "assert_allclose",
    "assert_almost_equal",
    "assert_approx_equal",
    "assert_array_almost_equal",
    "assert_array_almost_equal_nulp",
    "assert_array_equal",
    "assert_array_less",
    "assert_array_max_ulp",
    "assert_equal",
    "assert_no_warnings",
    "assert_raises",
    "assert_raises_regex",
    "assert_string_equal",
    "assert_warns",
]

_Assertion = _typing.TypeVar("_Assertion", bound=_typing.Callable[..., object])


def _for_numpy(leaf: object) -> object:
    if not isinstance(leaf, _core.ndarray):
        return leaf
    # NumPy sees only the bits of a registered dtype. One that has its own arithmetic
    # keeps them, since converting would hide a difference in the last digits.
    rules = _rules_of(leaf.dtype)
    if rules is not None and not rules.only_own_ops:
        leaf = leaf.astype(_machine_dtype(leaf.dtype))
    host = _core.host_view(_as_constant(leaf))
    return host[()] if isinstance(leaf, _core.scalar) else host


def _on_host(assertion: _Assertion) -> _Assertion:
    @_functools.wraps(assertion, assigned=("__name__", "__qualname__"))
    def check(*args: object, **keywords: object) -> object:
        __tracebackhide__ = True  # pytest then points at the caller.
        leaves, structure = _trees.flatten((args, keywords))
        args, keywords = structure.unflatten(map(_for_numpy, leaves))
        return assertion(*args, **keywords)

    check.__doc__ = f"Evaluate any cxarrays, and call `numpy.testing.{check.__name__}`."
    return _typing.cast("_Assertion", check)


assert_allclose = _on_host(_numpy.assert_allclose)
assert_almost_equal = _on_host(_numpy.assert_almost_equal)
assert_approx_equal = _on_host(_numpy.assert_approx_equal)
assert_array_almost_equal = _on_host(_numpy.assert_array_almost_equal)
assert_array_almost_equal_nulp = _on_host(_numpy.assert_array_almost_equal_nulp)
assert_array_equal = _on_host(_numpy.assert_array_equal)
assert_array_less = _on_host(_numpy.assert_array_less)
assert_array_max_ulp = _on_host(_numpy.assert_array_max_ulp)
assert_equal = _on_host(_numpy.assert_equal)
