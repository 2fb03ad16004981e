"""Calls, whether they succeed or raise, keep no memory and no reference."""

import gc
import pickle
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy import special

import cxarray as cx
from cxarray import _core

# Each runs with an array `x`, a scalar `t`, a NumPy array `host` and a float `number`.
CALLS = [
    "x * number + host - t, divmod(x, number), x @ x, x == None, number in x",
    "x[3], x[1:], x[None], x[...], next(iter(x)), x.real, x.T.base, x.flags.writeable",
    "x[3] = number; x[4] = t; x[:] = host; x[:2] = t, number; x += number",
    "cx.add(x, host, out=x, where=host > 0, dtype=float); cx.negative(x, out=host)",
    "x.sum(initial=number), cx.add.reduce(host), cx.add.outer(x[:2], host)",
    "np.exp(x), host + x, special.erf(x), special.erf(t), t < Fraction(1, 2)",
    "special.erf(x, out=x); np.add.at(x, [0], t)",
    "np.asarray(x), np.array(x), cx.asarray(host), cx.asarray(host, copy=False)[1:]",
    "cx.array([x, host]), cx.array([t, number]), cx.array([number], 'float16')",
    "float(t), hash(t), f'{t:.1f}', round(t), x[:9].tolist(), x.item(1), x.shape",
    "pickle.loads(pickle.dumps([x, t])), x.tobytes(), x.astype('f4'), x.reshape(2, -1)",
]
BAD_CALLS = [
    "x + host[1:]",
    "x[number]",
    "x[0] = host",
    "x & host",
    "cx.add(x, 1j, out=host)",
    "cx.array([x, t, host])",
    "cx.asarray(host, 'f4', copy=False)",
    "special.erf(host[1:], out=x)",
    "x.sum(3)",
]
REPEATS = 200


@pytest.mark.parametrize("size", [16, 40_000])
@pytest.mark.parametrize("call", CALLS + BAD_CALLS)
@cx.options(fallback="allow")
def test_repeating_a_call_keeps_nothing(call, size):
    host = np.ones(size)
    x = cx.asarray(host)
    names = {"x": x, "t": x[0], "host": host, "number": float(size)}
    watched = [*names.values(), x.dtype, cx.ndarray, type(x[0])]
    names |= {"cx": cx, "np": np, "pickle": pickle, "special": special}
    names["Fraction"] = Fraction
    code = compile(call, "<call>", "exec")

    def repeat():
        for _ in range(REPEATS):
            try:
                exec(code, names)
            except (TypeError, ValueError, IndexError):
                if call not in BAD_CALLS:
                    raise
            else:
                assert call not in BAD_CALLS
        cx.eval(x)
        gc.collect()
        sys._clear_type_cache()  # It keeps the names that were looked up.
        references = sum(map(sys.getrefcount, watched))
        live_bytes = _core.pool_usage()["live_bytes"]
        return np.array([references, sys.getallocatedblocks(), live_bytes])

    before = repeat()
    references, blocks, live_bytes = repeat() - before
    assert references <= 0 and live_bytes <= 0
    assert blocks < REPEATS / 2  # Caches in Python and NumPy may still be filling.
