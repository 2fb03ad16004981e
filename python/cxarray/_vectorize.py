"""`vectorize`: a Python loop that broadcasts as a ufunc does."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from cxarray import _core
from cxarray._conventions import MISSING, acyclic, as_text
from cxarray._core import asarray, ndarray
from cxarray._manipulation import broadcast_shapes

_Cores: TypeAlias = list[tuple[str, ...]]

_CORE = r"\((?:\w+(?:,\w+)*)?\)"
_SIDE = rf"{_CORE}(?:,{_CORE})*"


def _parse(signature: str) -> tuple[_Cores, _Cores]:
    """Give the names of the core axes of each input, and of each output."""
    text = "".join(as_text(signature, "vectorize", "signature").split())
    if not re.fullmatch(f"{_SIDE}->{_SIDE}", text):
        raise ValueError(
            f"vectorize: {signature!r} is not a signature such as '(m,n),(n)->(m)'."
        )
    inputs, outputs = (
        [tuple(re.findall(r"\w+", core)) for core in re.findall(_CORE, side)]
        for side in text.split("->")
    )
    return inputs, outputs


def _outer_shape(
    shape: tuple[int, ...], core: tuple[str, ...], lengths: dict[str, int]
) -> tuple[int, ...]:
    """Note the lengths of the core axes, and give the shape before them."""
    split = len(shape) - len(core)
    if split < 0:
        raise ValueError(
            f"vectorize: shape {shape} has too few axes for the core dimensions {core}."
        )
    for name, length in zip(core, shape[split:], strict=True):
        if lengths.setdefault(name, length) != length:
            raise ValueError(
                f"vectorize: inconsistent size for core dimension {name!r}: {length} "
                f"and {lengths[name]}."
            )
    return shape[:split]


def _as_tuple(result: Any, count: int | None = None) -> tuple[Any, ...]:
    results = result if isinstance(result, tuple) else (result,)
    if count not in (None, len(results)):
        raise ValueError(
            f"vectorize: wrong number of outputs from pyfunc: expected {count}, got "
            f"{len(results)}."
        )
    return results


def _require_calls(shape: tuple[int, ...]) -> None:
    if 0 in shape:
        raise ValueError(
            f"vectorize: inputs of shape {shape} make no call from which to learn the "
            "result. Give otypes, and no core dimension that only an output has."
        )


class vectorize:
    """Make a function of numbers take arrays, by calling it for each element.

    It is a Python loop, which evaluates its arguments and fuses nothing. A function
    that is written with cxarray's own operations takes arrays without it.

    Args:
        pyfunc: The function. Without it, the result is a decorator.
        otypes: The dtype of each output, as a list or a string of type codes. By
            default an extra call, with the first elements, decides them.
        doc: A docstring, in place of the function's.
        excluded: The positions and names of arguments to pass on as they are.
        cache: Whether to reuse the result of that extra call.
        signature: Core axes, as in "(m,n),(n)->(m)". The function then takes lazy views
            with those axes, instead of Python numbers.

    Examples:
        >>> cx.vectorize(lambda a, b: a - b if a > b else a + b)([1, 2, 3], 2)
        array([3, 4, 1])
    """

    def __init__(
        self,
        pyfunc: Callable[..., Any] = MISSING,
        otypes: str | Iterable[DTypeLike] | None = None,
        doc: str | None = None,
        excluded: Iterable[int | str] | None = None,
        cache: bool = False,
        signature: str | None = None,
    ) -> None:
        if isinstance(otypes, ndarray) or not isinstance(otypes, Iterable | None):
            raise ValueError(f"vectorize: otypes must list dtypes, not {otypes}.")
        given = () if otypes is None else otypes
        self.otypes = [_core.supported_dtype(t, "vectorize") for t in given] or None
        self.excluded = set(excluded or ())
        self.cache = cache
        self.signature = signature
        self._cores = None if signature is None else _parse(signature)
        self._doc = doc
        self.pyfunc = pyfunc
        if pyfunc is not MISSING:
            self._wrap(pyfunc)

    def _wrap(self, pyfunc: Callable[..., Any]) -> None:
        if not callable(pyfunc):
            raise TypeError(
                f"vectorize: pyfunc must be callable, not {type(pyfunc).__name__}. As "
                "a decorator, it takes only keywords."
            )
        self.pyfunc = pyfunc
        functools.update_wrapper(self, pyfunc, updated=())
        if self._doc is not None:
            self.__doc__ = self._doc

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.pyfunc is MISSING:
            self._wrap(*args, **kwargs)
            return self
        given: dict[int | str, Any] = dict(enumerate(args))
        given.update(kwargs.items())
        looped = [key for key in given if key not in self.excluded]
        if not looped:
            return self.pyfunc(*args, **kwargs)

        def call_with_some(*values: Any) -> Any:
            given.update(zip(looped, values, strict=True))
            positional = [given[i] for i in range(len(args))]
            return self.pyfunc(*positional, **{name: given[name] for name in kwargs})

        function = call_with_some if kwargs or self.excluded else self.pyfunc
        loop = self._over_elements if self._cores is None else self._over_cores
        operands = [given[key] for key in looped]

        def run(*values: Any) -> Any:
            named = {x.device for x in values if isinstance(x, ndarray)} - {"auto"}
            device = named.pop() if named else None
            results = [asarray(x, device=device) for x in loop(function, values)]
            return results[0] if len(results) == 1 else tuple(results)

        return _core.call_on_common_device(run, tuple(operands), {}, "vectorize")

    def _over_elements(
        self, function: Callable[..., Any], operands: Sequence[Any]
    ) -> list[ndarray]:
        # The function needs Python objects, which need not be numbers.
        arrays = [np.array(acyclic(operand)) for operand in operands]
        shape = broadcast_shapes(*(array.shape for array in arrays))
        columns = [np.broadcast_to(array, shape).ravel().tolist() for array in arrays]
        rows, dtypes, known = zip(*columns, strict=True), self.otypes, []
        if not dtypes:
            _require_calls(shape)
            first = function(*(array.flat[0] for array in arrays))
            dtypes = [asarray(value).dtype for value in _as_tuple(first)]
            if self.cache:
                known.append(first)
                next(rows)
        results = [*known, *itertools.starmap(function, rows)]

        outputs = [results]
        if len(dtypes) > 1:
            tuples = [_as_tuple(result, len(dtypes)) for result in results]
            outputs = [[each[i] for each in tuples] for i in range(len(dtypes))]
        vectors = list(map(asarray, outputs, dtypes))
        if any(vector.ndim != 1 for vector in vectors):
            raise ValueError(
                "vectorize: pyfunc must return numbers. For arrays, give a signature "
                "such as '()->(n)'."
            )
        return [vector.reshape(shape) for vector in vectors]

    def _over_cores(
        self, function: Callable[..., Any], operands: Sequence[Any]
    ) -> list[ndarray]:
        assert self._cores is not None
        inputs, outputs = self._cores
        if len(operands) != len(inputs):
            raise TypeError(
                f"vectorize: the signature {self.signature!r} takes {len(inputs)} "
                f"arguments, not {len(operands)}."
            )
        lengths: dict[str, int] = {}
        pairs = list(zip(map(asarray, operands), inputs, strict=True))
        outer = broadcast_shapes(*(_outer_shape(x.shape, c, lengths) for x, c in pairs))

        def shape_of(core: tuple[str, ...]) -> tuple[int, ...]:
            return (*outer, *(lengths[name] for name in core))

        def allocate(dtypes: Sequence[DTypeLike]) -> list[ndarray]:
            dtypes = _as_tuple(tuple(dtypes), len(outputs))
            return list(map(_core.empty, map(shape_of, outputs), dtypes))

        arrays = [_core.broadcast_to(x, shape_of(core)) for x, core in pairs]
        results: list[ndarray] = []
        for index in np.ndindex(outer):
            returned = _as_tuple(function(*(x[index] for x in arrays)), len(outputs))
            if not results:
                first = list(map(asarray, returned))
                for value, core in zip(first, outputs, strict=True):
                    _outer_shape(value.shape, core, lengths)
                results = allocate(self.otypes or [value.dtype for value in first])
            for result, value in zip(results, returned, strict=True):
                result[index] = value
        if not self.otypes or not lengths.keys() >= set().union(*outputs):
            _require_calls(outer)
        return results or allocate(self.otypes or [])
