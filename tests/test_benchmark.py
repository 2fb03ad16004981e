"""The benchmark counts only right results, and rewrites only its part of the docs."""

from xml.etree import ElementTree

import pytest

import contest
import report
from gradients import GRADIENTS
from peers import CXARRAY, NUMPY, VALUE_ALONE, Library

pytestmark = pytest.mark.devices("cpu")


def test_a_peer_that_is_wrong_or_raises_gets_no_time(monkeypatch):
    monkeypatch.setattr(contest, "SETTLE_SECONDS", 0)
    peers = [
        NUMPY,
        Library("wrong", "", lambda case, inputs: [lambda: inputs[0]]),
        Library("broken", "", lambda case, inputs: [lambda: 1 / 0]),
        Library("lacking", "", lambda case, inputs: []),
    ]
    outcome = contest.kernel_contest("tiny_ops", "complex64", 2, peers)
    assert outcome.seconds.keys() == outcome.peak_bytes.keys() == {"NumPy", "cxarray"}
    assert outcome.failures.keys() == {"wrong", "broken"}


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("case", GRADIENTS)
def test_gradients_are_checked_against_those_by_hand(case, dtype, monkeypatch):
    def halved(case, problem):
        loss, *gradients = CXARRAY.gradient_ways(case, problem)[0]()
        return [lambda: [loss, *(g / 2 for g in gradients)]]

    def conjugated(case, problem):
        results = CXARRAY.gradient_ways(case, problem)[0]()
        return [lambda: [x.conj() for x in results]]

    monkeypatch.setattr(contest, "SETTLE_SECONDS", 0)
    monkeypatch.setitem(GRADIENTS, case, GRADIENTS[case]._replace(size=64))
    peers = [
        NUMPY,
        CXARRAY._replace(name="halved", gradient_ways=halved),
        CXARRAY._replace(name="conjugated", gradient_ways=conjugated, conjugates=True),
    ]
    outcome = contest.gradient_contest(case, dtype, 2, peers)
    assert outcome.seconds.keys() == {"conjugated", VALUE_ALONE.name, CXARRAY.name}
    assert outcome.failures.keys() == {"halved"}


def test_the_value_alone_is_no_peer():
    seconds = {"JAX": 0.015, VALUE_ALONE.name: 0.002, CXARRAY.name: 0.01}
    outcome = contest.Outcome("phase_mask", "complex64", 1, seconds)
    table = report.Table("Gradient", ["JAX", VALUE_ALONE.name], has_share=False)
    cells = [cell.strip() for cell in table.row(outcome).split("|")]
    assert cells[6:10] == ["1.50x", "1x met", "5.00x", "4x missed"]


def test_writing_replaces_the_marked_part(tmp_path):
    page = tmp_path / "performance.md"
    page.write_text(report.PAGE.read_text("utf-8"), "utf-8")
    seconds = {"NumPy": 0.008, "JAX": 0.003, CXARRAY.name: 0.002}
    outcome = contest.Outcome("gather", "complex64", 2, seconds)
    row = report.Table("Kernel", ["NumPy", "JAX"], has_share=True).row(outcome)
    assert "1.50x" in row
    assert "2x missed" in row

    for text in ("earlier figures", row):
        report.write(page, text, {"Kernels": [outcome]})
    assert report.around_figures(page) == report.around_figures(report.PAGE)
    assert row in page.read_text("utf-8")
    assert "earlier figures" not in page.read_text("utf-8")
    labels = [
        shape.text for shape in ElementTree.parse(page.with_suffix(".svg")).iter()
    ]
    assert {"gather", "1.50"} <= set(labels)
