"""Outcomes as Markdown tables and an SVG chart, and their place in the docs."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from contest import Outcome
from gradients import COST_TARGET
from peers import CXARRAY, NUMPY, VALUE_ALONE

PAGE = Path(__file__).resolve().parent.parent / "docs" / "performance.md"
BEGIN = "<!-- benchmarks/run.py --write replaces from here -->"
END = "<!-- to here -->"

COLOURS = {"complex64": "#0072b2", "complex128": "#e69f00"}
# The chart, in pixels.
WIDTH, LEFT, RIGHT, TOP, ROW, BAR = 760, 150, 50, 56, 26, 9


def _figure(value: float | None) -> str:
    """Give three significant digits, or every digit of a larger number."""
    if value is None:
        return ""
    return f"{value:.0f}" if value >= 99.95 else f"{value:#.3g}"


class Table:
    """A Markdown table that lines up even when it is printed a row at a time."""

    def __init__(self, title: str, libraries: Sequence[str], has_share: bool) -> None:
        self.libraries = [*libraries, CXARRAY.name]
        self.has_share = has_share
        self.headings = [f"{title:<18}", f"{'dtype':<10}"]
        self.headings += [f"{name:>6}" for name in self.libraries]
        self.headings += ["Speed-up", "      Target"]
        self.has_cost = VALUE_ALONE.name in libraries
        self.has_numpy = NUMPY.name in libraries
        self.headings += ["  Cost", "  At most"] * self.has_cost
        self.headings += ["      Share"] * has_share
        self.headings += ["Peak MB"] + ["NumPy's"] * self.has_numpy

    def head(self) -> str:
        rules = ["-" * len(heading) for heading in self.headings]
        rules[2:] = [rule[1:] + ":" for rule in rules[2:]]
        return f"{self._line(self.headings)}\n{self._line(rules)}"

    def row(self, outcome: Outcome) -> str:
        cells = [outcome.case, outcome.dtype]
        for name in self.libraries:
            if name in outcome.seconds:
                cells.append(_figure(outcome.seconds[name] * 1e3))
            else:
                cells.append("failed" if name in outcome.failures else "")
        gain = outcome.speed_up
        cells.append(f"{_figure(gain)}x" if gain else "")
        is_met = gain is not None and gain >= outcome.target
        cells.append(f"{outcome.target:g}x {'met' if is_met else 'missed'}")
        if self.has_cost:
            cost = outcome.gradient_cost
            cells.append(f"{_figure(cost)}x" if cost else "")
            is_met = cost is not None and cost <= COST_TARGET
            cells.append(f"{COST_TARGET}x {'met' if is_met else 'missed'}")
        if self.has_share:
            share = outcome.share
            cells.append(f"{share[0]:.0%} {share[1]}" if share else "")
        for library in [CXARRAY] + [NUMPY] * self.has_numpy:
            peak = outcome.peak_bytes.get(library.name)
            cells.append("" if peak is None else f"{peak / 1e6:.0f}")
        return self._line(cells)

    def _line(self, cells: Sequence[str]) -> str:
        padded = (
            (cell.ljust if i < 2 else cell.rjust)(len(heading))
            for i, (cell, heading) in enumerate(zip(cells, self.headings, strict=True))
        )
        return f"| {' | '.join(padded)} |"


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" {attributes}>{text}</text>'


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} fill="{colour}"/>'


def chart(groups: Mapping[str, Sequence[Outcome]]) -> str:
    """Draw each speed-up as a bar from 1x on a log scale, with a tick at its target."""
    ratios = [1.0]
    for outcomes in groups.values():
        ratios += [x for o in outcomes for x in (o.speed_up, o.target) if x]
    low, high = math.floor(math.log2(min(ratios))), math.ceil(math.log2(max(ratios)))

    def place(ratio: float) -> float:
        fraction = (math.log2(ratio) - low) / max(high - low, 1)
        return LEFT + (WIDTH - LEFT - RIGHT) * fraction

    shapes = []
    for i, (label, colour) in enumerate([*COLOURS.items(), ("target", "black")]):
        x: float = LEFT + 120 * i
        shapes += [_box(x, 12, 2 if label == "target" else BAR, BAR, colour)]
        shapes += [_text(x + 15, 21, label)]
    y = TOP
    for title, outcomes in groups.items():
        shapes.append(_text(8, y + 16, title, 'font-weight="bold"'))
        for case in dict.fromkeys(outcome.case for outcome in outcomes):
            y += ROW
            shapes.append(_text(LEFT - 8, y + BAR + 4, case, 'text-anchor="end"'))
            for i, outcome in enumerate(o for o in outcomes if o.case == case):
                top, gain = y + i * (BAR + 1), outcome.speed_up or 1
                left, right = sorted((place(1), place(gain)))
                target = place(outcome.target)
                shapes.append(
                    _box(left, top, right - left, BAR, COLOURS[outcome.dtype])
                )
                shapes.append(_box(target - 1, top - 1, 2, BAR + 2, "black"))
                label = _figure(outcome.speed_up)
                x = max(right, target) + 5
                shapes.append(_text(x, top + BAR - 1, label, 'font-size="10"'))
        y += ROW

    grid = [_box(0, 0, WIDTH, y + BAR, "white")]
    for power in range(low, high + 1):
        x = place(2.0**power)
        grid.append(_box(x - 0.5, TOP - 4, 1, y - TOP, "#ddd" if power else "#666"))
        grid.append(_text(x, TOP - 10, f"{2.0**power:g}x", 'text-anchor="middle"'))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + BAR}" '
        'font-family="sans-serif" font-size="12">'
    )
    return "\n".join([opening, *grid, *shapes, "</svg>\n"])


def around_figures(page: Path) -> tuple[str, str]:
    """Give the text of a page before and after its marked part."""
    before, _, rest = page.read_text("utf-8").partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"{page} needs the lines {BEGIN} and {END}.")
    return before, after


def write(page: Path, text: str, groups: Mapping[str, Sequence[Outcome]]) -> None:
    """Replace the marked part of a page, and the chart beside it."""
    before, after = around_figures(page)
    picture = page.with_suffix(".svg")
    picture.write_text(chart(groups), "utf-8")
    link = f"![The speed-up of each case, beside its target]({picture.name})"
    page.write_text(f"{before}{BEGIN}\n\n{link}\n\n{text}\n\n{END}{after}", "utf-8")
