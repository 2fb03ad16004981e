"""The HTML of arrays, profiles and explanations. It loads at the first display.

Styles are inline, since notebooks strip style sheets from untrusted output. Text takes
its colour from the page, so that it suits any theme.
"""

import base64
import math
from collections.abc import Sequence
from html import escape

from cxarray import _core
from cxarray._colours import Numbers, Picture, Pixels, Scale, paint, png
from cxarray._conventions import as_constant
from cxarray._core import ndarray
from cxarray._evaluation import Kernel, explain
from cxarray._options import options
from cxarray._printing import host_numbers

# Of a thumbnail, along one axis: how many elements it samples, then its screen pixels.
_MOST_SAMPLES, _FEWEST_SAMPLES = 128, 16
_LONGEST_SIDE, _SHORTEST_SIDE, _LARGEST_CELL = 256, 16, 20
# The largest kernel that may run for the sake of a thumbnail alone.
_MOST_ELEMENTS = 1 << 22
# Beside a thumbnail, more values than these start folded.
_MOST_OPEN_VALUES, _MOST_OPEN_LINES = 100, 10
_MOST_ROWS = 100
# What precedes this line of a Metal source is the library, some thousands of lines.
_END_OF_PRELUDE = "// Generated from here on.\n"

_FAINT = "opacity:0.75;font-size:0.9em"
_CODE = (
    "margin:0.3em 0;padding:0;background:none;color:inherit;text-align:left;"
    "font-family:monospace;font-size:13px;line-height:1.3;"
    "white-space:pre;overflow:auto;max-height:30em"
)
_IMAGE = (
    "display:inline-block;margin:0;vertical-align:middle;box-sizing:content-box;"
    "border:1px solid #888;image-rendering:pixelated"
)
_NUMBER_COLUMNS = {"#", "ms", "calls", "elements", "loads", "stores"}


def _element(tag: str, style: str, *children: str) -> str:
    return f'<{tag} style="{style}">{"".join(children)}</{tag}>'


def _note(text: str) -> str:
    return _element("div", _FAINT, escape(text))


def _code(text: str) -> str:
    return _element("pre", _CODE, escape(text))


def _folded(title: str, body: str, is_open: bool = False) -> str:
    summary = _element("summary", "display:list-item;cursor:pointer", escape(title))
    return f"<details{' open' * is_open}>{summary}{body}</details>"


def _image(pixels: Pixels, height: int, width: int, description: str) -> str:
    source = "data:image/png;base64," + base64.b64encode(png(pixels)).decode()
    style = f"{_IMAGE};width:{width}px;height:{height}px"
    return f'<img src="{source}" alt="{description}" style="{style}">'


def _scale_html(scale: Scale) -> str:
    bar = _image(scale.pixels, 10, max(10, scale.pixels.shape[1]), "colour key")
    first, last = (
        _element("span", _FAINT, escape(text)) for text in (scale.first, scale.last)
    )
    return _element("div", "white-space:nowrap", f"{first} {bar} {last}")


def _steps(shape: Sequence[int]) -> list[int]:
    """Space the samples alike on both axes, unless one would be left with too few."""
    step = math.ceil(max(shape) / _MOST_SAMPLES)
    return [max(1, min(step, extent // _FEWEST_SAMPLES)) for extent in shape]


def _sample(x: ndarray, steps: Sequence[int]) -> Numbers | None:
    """Read a grid of elements, unless that would compute a large array in full."""
    # The grid passes through the centre, where a shifted spectrum has its peak.
    rows, columns = (
        slice(extent // 2 % step, None, step)
        for extent, step in zip(x.shape, steps, strict=True)
    )
    grid = x[rows, columns]
    with options(eager=False):
        kernels = explain(grid.copy())
    if any(math.prod(kernel.domain) > _MOST_ELEMENTS for kernel in kernels):
        return None
    values = host_numbers(grid)
    narrow = _core.describe_dtype(values.dtype)
    return values.astype(narrow[0]) if narrow else values


def _picture_html(picture: Picture, steps: Sequence[int]) -> str:
    counts = picture.pixels.shape[:2]
    zoom = min(_LONGEST_SIDE // max(counts), _LARGEST_CELL)
    height, width = (n * max(zoom, math.ceil(_SHORTEST_SIDE / n)) for n in counts)
    key = [_scale_html(scale) for scale in picture.key]
    key += [
        _note(f"1 {axis} in {step:,}")
        for axis, step in zip(("row", "column"), steps, strict=True)
        if step > 1
    ]
    return _element(
        "div",
        "display:flex;flex-wrap:wrap;align-items:flex-start;margin:0.3em 0",
        _element(
            "div",
            "margin-right:1em",
            _image(picture.pixels, height, width, "thumbnail"),
        ),
        _element("div", "line-height:1.5", *key),
    )


def _thumbnail(x: ndarray) -> str:
    """Draw a matrix, or give nothing for any other array."""
    whole = _core.whole_batch(x)
    if x.ndim != 2 or whole.ndim != 2 or x.size == 0:
        return ""
    steps = _steps(x.shape)
    values = _sample(as_constant(whole), steps)
    return "" if values is None else _picture_html(paint(values), steps)


def array_html(x: ndarray) -> str | None:
    """Describe an array and show its values, or give None to leave it to `repr`."""
    if isinstance(x, _core.scalar):
        return None
    try:
        text = str(x)
    except Exception:
        return None  # A notebook also calls `repr`, and has shown this error.
    facts = f"shape {x.shape} · {x.dtype} · device {x.device}"
    heading = _element("div", "", "<b>cxarray</b> ", escape(facts))
    values = _code(text)
    if thumbnail := _thumbnail(x):
        is_short = x.size <= _MOST_OPEN_VALUES and text.count("\n") < _MOST_OPEN_LINES
        values = _folded("values", values, is_short)
    return _element("div", "", heading, thumbnail, values)


def _table(columns: Sequence[str], rows: Sequence[Sequence[str]], total: int) -> str:
    """Lay out rows of HTML, which are the first of a `total`."""
    styles = [
        f"text-align:{'right' if name in _NUMBER_COLUMNS else 'left'};"
        "vertical-align:top;padding:0.3em 0.7em;max-width:60em"
        for name in columns
    ]

    def line(tag: str, cells: Sequence[str]) -> str:
        pairs = zip(styles, cells, strict=True)
        return f"<tr>{''.join(_element(tag, *pair) for pair in pairs)}</tr>"

    body = "".join(line("td", row) for row in rows)
    table = _element(
        "table",
        "margin:0 0 0.3em;table-layout:auto",
        f"<thead>{line('th', columns)}</thead><tbody>{body}</tbody>",
    )
    if total > len(rows):
        table += _note(f"{total - len(rows):,} more kernels. print() lists them all.")
    return table


def profile_html(
    kernels: Sequence[tuple[float, str, int, int, str]], totals: Sequence[str]
) -> str:
    """Tabulate (seconds, device, calls, elements, label), above some lines of text."""
    rows = [
        [f"{seconds * 1e3:.3f}", device, f"{calls:,}", f"{elements:,}", escape(label)]
        for seconds, device, calls, elements, label in kernels[:_MOST_ROWS]
    ]
    table = _table(["ms", "device", "calls", "elements", "kernel"], rows, len(kernels))
    return _element("div", "", table if rows else "", *map(_note, totals))


def _kernel_cell(kernel: Kernel) -> str:
    body = _code(kernel.listing) if kernel.listing else ""
    if kernel.source:
        generated = kernel.source.split(_END_OF_PRELUDE, 1)[-1]
        body += _folded("Metal source, without its library", _code(generated))
    return _folded(kernel.label, body) if body else escape(kernel.label)


def explanation_html(kernels: Sequence[Kernel]) -> str:
    """Tabulate kernels, each with its program folded under its label."""
    rows = [
        [
            *map(str, (number, kernel.device, kernel.domain)),
            *map(str, (kernel.loads, kernel.stores)),
            _kernel_cell(kernel),
        ]
        for number, kernel in enumerate(kernels[:_MOST_ROWS], 1)
    ]
    columns = ["#", "device", "domain", "loads", "stores", "kernel"]
    return _element("div", "", _table(columns, rows, len(kernels)))
