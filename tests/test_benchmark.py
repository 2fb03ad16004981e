"""The benchmark counts only right results, and rewrites only its part of the docs."""

from xml.etree import ElementTree

import pytest

import contest
import report
from peers import CXARRAY, NUMPY, Library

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
