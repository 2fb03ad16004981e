"""Integer orders, which may be Python integers or arrays, and functions of them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cxarray import _core
from cxarray._core import asarray, ndarray
from cxarray._dtypes import kind_of
from cxarray._transforms import traces
from cxarray._transforms.primitive import Arrays, Primitive, align
from cxarray._transforms.traces import Changes
from cxarray.special._formulas import quietly

Order: TypeAlias = int | ndarray
# Takes a floating array, and then the orders.
Formula: TypeAlias = Callable[..., ndarray]

# An order is clipped to this, so that no arithmetic on it wraps round.
_BEYOND_REACH = 2**60


def as_order(value: ArrayLike, caller: str, name: str) -> Order:
    """Read an order. One number becomes a Python integer, and all else int64."""
    if isinstance(value, int | np.integer):
        return operator.index(value)
    orders = asarray(value)
    if kind_of(orders.dtype) not in "biu" and orders.size:
        raise TypeError(
            f"{caller}: {name} must be an integer, not {orders.dtype}. Convert it with "
            "int() or .astype(int)."
        )
    if orders.ndim == 0 and not _core.is_traced(orders):
        return int(orders)
    if orders.itemsize == 8 and orders.size:
        least = 0 if kind_of(orders.dtype) == "u" else -_BEYOND_REACH
        orders = _core.clip(orders, least, _BEYOND_REACH)
    return orders.astype(np.int64)


def whole_numbers(value: ArrayLike) -> ArrayLike:
    """Convert floats to integers if all of them are whole. It reads them."""
    orders = value if isinstance(value, int) else asarray(value)
    if isinstance(orders, int) or kind_of(orders.dtype) != "f":
        return orders
    integers = orders.astype(np.int64)
    return integers if (integers == orders).all() else orders


def highest(order: Order) -> int:
    """Give the greatest order, or zero if that is more. It reads an array."""
    return max(order, 0) if isinstance(order, int) else int(order.max(initial=0))


def check_order(order: int, limit: int, caller: str) -> None:
    """Refuse an order that is too high."""
    if order > limit:
        raise ValueError(
            f"{caller}: n can be at most {limit}, but got {order}. Use an asymptotic "
            "form for higher orders."
        )


def as_factor(value: Order | bool, like: ndarray) -> Any:
    """Convert an integer so that arithmetic with it keeps the dtype of `like`."""
    return value.astype(like.dtype) if isinstance(value, ndarray) else float(value)


def choose(condition: ndarray | bool, x: Any, y: Any) -> Any:
    """Choose as `where` does, but at once if the condition is a Python bool."""
    if isinstance(condition, bool):
        return x if condition else y
    return _core.where(condition, x, y)


def common_shape(caller: str, *operands: Order) -> tuple[int, ...]:
    """Give the shape that the operands broadcast to."""
    shapes = [getattr(x, "shape", ()) for x in operands]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ValueError(
            f"{caller}: operands could not be broadcast together with shapes "
            f"{', '.join(map(str, shapes))}."
        ) from None


class _OfOrders(Primitive):
    """An elementwise function of a floating array and orders that broadcast to it.

    The orders that are arrays are operands too, so that `vmap` can map over them
    although the formula reads the highest.
    """

    def __init__(self, function: Formula, slope: Formula, orders: Sequence[Order]):
        self._function, self._slope = function, quietly()(slope)
        self._fixed = [n if isinstance(n, int) else None for n in orders]

    def _arguments(self, x: Arrays) -> list[Order]:
        arrays = iter(x[1:])
        return [x[0], *(next(arrays) if n is None else n for n in self._fixed)]

    def compute(self, *x: ndarray) -> Arrays:
        return [self._function(*self._arguments(x))]

    def push_forward(self, x: Arrays, y: Arrays, dx: Changes) -> Changes:
        return [self._slope(*self._arguments(x)) * traces.or_zeros(dx[0], x[0])]

    def pull_back(
        self, x: Arrays, y: Arrays, dy: Changes, wanted: Sequence[bool]
    ) -> Changes:
        slope = self._slope(*self._arguments(x)).conj()
        return [slope * traces.or_zeros(dy[0], y[0]), *[None] * (len(x) - 1)]

    def map_over(self, x: Arrays, mapped: Sequence[bool]) -> Arrays:
        return self(*(align(each, x[0].ndim - 1) for each in x))


def of_orders(function: Formula, slope: Formula, x: ndarray, *orders: Order) -> ndarray:
    """Give `function(x, *orders)`, whose derivative is `slope(x, *orders)`."""
    arrays = [n for n in orders if isinstance(n, ndarray)]
    if not any(map(_core.is_traced, [x, *arrays])):
        return function(x, *orders)
    shape = np.broadcast_shapes(x.shape, *(n.shape for n in arrays))
    return _OfOrders(function, slope, orders)(_core.broadcast_to(x, shape), *arrays)[0]
