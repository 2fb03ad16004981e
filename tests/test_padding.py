"""pad, in every mode."""

import numpy as np
import pytest

import cxarray as cx
from expressions import (
    ALL_DTYPES,
    assert_expression_matches,
    assert_matches_for_each,
    lines,
)
from oracle import DTYPES, sample

MODES = {
    "constant": {"mode": "constant", "constant_values": (1, 2)},
    "ramp": {"mode": "linear_ramp", "end_values": (3, 9)},
    "odd reflect": {"mode": "reflect", "reflect_type": "odd"},
    "odd symmetric": {"mode": "symmetric", "reflect_type": "odd"},
    **{name: {"mode": name} for name in ("edge", "wrap", "reflect", "symmetric")},
    **{name: {"mode": name} for name in ("maximum", "median")},
    **{name: {"mode": name, "stat_length": (2, 9)} for name in ("minimum", "mean")},
}
CALL = "xp.pad(x, widths, **options)"


@pytest.mark.parametrize("mode", MODES)
def test_shapes_and_widths(mode):
    shapes = [(), (1,), (2,), (5,), (0,), (3, 4), (2, 0), (1, 3, 2)]
    arrays = [sample(shape) for shape in shapes] + [sample((3, 4)).T]
    assert_matches_for_each(
        CALL,
        ulps=4,
        order=True,
        x=arrays,
        widths=[0, 1, (3, 0), (4, 17), [(2, 1), (0, 0)]],
        options=[MODES[mode]],
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("mode", MODES)
def test_dtypes(mode, dtype):
    x = sample((5, 4), dtype)
    assert_expression_matches(CALL, 4, x=x, widths=(2, 8), options=MODES[mode])


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect", "maximum"])
def test_a_narrow_dtype(mode):
    x = sample(3).astype(ALL_DTYPES[-1])
    assert_expression_matches(CALL, x=x, widths=4, options=MODES[mode])


CASES = lines("""
    xp.pad(t[::-1, :, ::2], [[1], [2], [0]]), xp.pad(m, [[1, 2]]), xp.pad(m, [1])
    xp.pad(m, i[:2]), xp.pad(m, [[1], [2]]), xp.pad(t, {-1: 2, 0: (1, 0)})
    xp.pad([1], 1),
    xp.pad(m, 1, constant_values=[(1, 2), (3, 4)]), xp.pad(t, 1, constant_values=2.7)
    xp.pad(m, 1, constant_values=(m.min(), v[0])),
    xp.pad(m, 1, constant_values=m[:2, :2]),
    xp.pad(v, 1, constant_values=np.nan), xp.pad(z, 1, constant_values=1j)
    xp.pad(m, 2, "linear_ramp", end_values=[(1, 2), (3, 4)]),
    xp.pad(v, 3, "linear_ramp"),
    xp.pad(m, 2, "linear_ramp", end_values=v[0]),
    xp.pad(t, 2, "linear_ramp", end_values=.5),
    xp.pad(m, 1, "median", stat_length=[(1, 2), (3, 2.2)]), xp.pad(v, 1, "mean")
    xp.pad([1, np.nan, 2], 1, "median"), xp.pad([1, np.nan], 1, "maximum")
    p = xp.pad(m, (1, 2), "empty"); p.shape, p[1:-2, 1:-2], xp.pad(e, 1, "empty").shape
    p = xp.pad(v, 0); p[0] = 7; p, v
    xp.pad(v, -1)
    xp.pad(v, 1.0)
    xp.pad(v, (1, 2, 3))
    xp.pad(m, [(1, 2)] * 3)
    xp.pad(m, {2: 1})
    xp.pad(v, 1, "sideways")
    xp.pad(v, 1, "edge", constant_values=1)
    xp.pad(v, 1, "maximum", stat_length=0)
    xp.pad(v, 1, "mean", stat_length=-1)
    xp.pad(t.astype("i1"), 1, constant_values=300)
    xp.pad(t, 1, constant_values=np.nan)
""")


@pytest.mark.parametrize("source", CASES)
def test_expression(source):
    assert_expression_matches(source, ulps=4)


def test_a_function_fills_each_line():
    def fill(line, widths, axis, options):
        line[: widths[0]] += line.sum() + axis
        line[len(line) - widths[1] :] = options["last"]

    assert_expression_matches("xp.pad(t, (1, 2), fill, last=9)", fill=fill)


def test_an_unknown_reflect_type_is_refused():
    with pytest.raises(ValueError, match="'even' or 'odd'"):
        cx.pad([1, 2], 1, "reflect", reflect_type="Odd")


@pytest.mark.parametrize("mode", ["constant", "edge", "wrap", "reflect"])
def test_a_pending_array_is_computed_straight_into_the_result(mode):
    x = cx.asarray(sample((40, 40, 40), "float32"))
    with cx.profile() as cost:
        padded = cx.pad(2 * x, 1, mode)
        cx.eval(padded)
    assert cost.bytes_allocated < 1.2 * padded.nbytes
    np.testing.assert_array_equal(np.array(padded), np.pad(2 * np.array(x), 1, mode))
