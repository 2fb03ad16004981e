"""`python -m cxarray check`."""

import subprocess
import sys

import numpy as np
import pytest

import cxarray as cx
from cxarray import _check

pytestmark = pytest.mark.own_device


def test_every_family_passes_on_every_device(tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "cxarray", "check"],
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    rows = [line.split() for line in done.stdout.splitlines()]
    devices = list(cx.devices()[1:])
    assert devices in rows
    assert sum(row.count("ok") for row in rows) == len(devices) * len(_check._FAMILIES)


def test_wrong_answers_and_errors_are_reported(monkeypatch, capsys):
    families = {
        "right": lambda xp, x: (x[::2].copy(),),
        "wrong": lambda xp, x: (x + (xp is cx),),
        "not a number": lambda xp, x: (x * (np.nan if xp is cx else 1.0),),
        "raises": lambda xp, x: (x[1000],),
    }
    monkeypatch.setattr(_check, "_FAMILIES", families)
    assert not _check.check()
    report = capsys.readouterr().out
    assert "wrong, int32, on cpu: off by 1 " in report
    assert "not a number, int32, on cpu: off by nan" in report
    assert "raises, int32, on cpu: IndexError" in report
    assert "right," not in report
