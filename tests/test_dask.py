"""cxarray arrays as the chunks of Dask, in threads and on a cluster."""

import importlib.metadata
import os
import tomllib
from pathlib import Path

import numpy as np
import pytest

import cxarray as cx
from clients import needs
from interpreter import run_python
from oracle import assert_matches_numpy, sample

ROOT = Path(__file__).resolve().parent.parent

pytestmark = needs("dask", "distributed")


@pytest.fixture
def entry_points(tmp_path, monkeypatch):
    """Let new processes see the entry points, which a development build lacks."""
    if importlib.metadata.entry_points(group="dask.sizeof", name="cxarray"):
        return
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    folder = tmp_path / "cxarray-0.dist-info"
    folder.mkdir()
    (folder / "METADATA").write_text("Name: cxarray\nVersion: 0\n")
    groups = project["entry-points"].items()
    lines = [f"[{group}]\ncxarray = {points['cxarray']}\n" for group, points in groups]
    (folder / "entry_points.txt").write_text("".join(lines))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


@pytest.mark.parametrize(
    "source",
    [
        "(abs(da.fft.fft(d, axis=1)) ** 2).sum(axis=1) + (d @ d.T.conj()).real.mean()",
        "da.concatenate([d, d[::-1]]).rechunk((3, 5))[[5, 0, 9]]",
        "da.einsum('ij,kj->ik', d, d) + da.tensordot(d, d, 1)",
        "(d + x) * x[0, 0] - x * d",
        "d.real.std(axis=0) + d.imag.cumsum(axis=0).max(axis=1)",
        "d.map_overlap(lambda b: np.roll(b, 1, 0), depth=1, boundary='periodic')",
        "da.where(d.real > 0, d, da.zeros_like(d))[d.imag[:, 0] > 0]",
        "da.percentile(d.real.ravel(), [25, 50])",
    ],
)
def test_dask_arrays_of_our_chunks(source):
    import dask.array as da

    def program(xp, x):
        d = da.from_array(x, chunks=(2, 8), asarray=False)
        result = eval(source, {"da": da, "np": np, "d": d, "x": x})
        return result.compute(scheduler="threads")

    assert_matches_numpy(program, sample((8, 8), complex), ulps=16)


@pytest.mark.devices("cpu")
def test_tokens_follow_the_contents():
    from dask.base import tokenize

    x = cx.arange(4.0).reshape(2, 2)
    assert tokenize(x) == tokenize(x + 0) == tokenize(cx.asfortranarray(x))
    others = [x, x.T, x.ravel(), x.view("i8"), x.to_device("cpu"), x[:0], x[0, 0]]
    others += [x[0, 0, ...], -x[0, 0], x.astype(cx.bfloat16)]
    others += [cx.zeros(2, cx.float8_e4m3fn), cx.zeros(2, cx.float8_e5m2)]
    tokens = set(map(tokenize, others))
    x[1, 1] = 9
    assert len(tokens | {tokenize(x)}) == len(others) + 1


@pytest.mark.devices("cpu")
def test_the_entry_points_and_the_serialisers(entry_points):
    run_python(
        """
import dask, dask.array as da, dask.sizeof, numpy as np, cxarray as cx
from distributed.protocol import deserialize, serialize

pending = cx.exp(cx.zeros(100_000))
assert dask.sizeof.sizeof(pending) == pending.nbytes and not cx.explain(pending)
assert dask.sizeof.sizeof(cx.broadcast_to(1.0, (100, 100))) == 8

def make():
    yield from (da.ones((4, 3), chunks=2), da.zeros(4, dtype="c8", chunks=2))
    yield from (da.full(4, 1j, chunks=2), da.arange(1, 9, 2, chunks=2))
    yield da.empty((4, 0), chunks=2)
    yield da.from_array(np.arange(4.0), chunks=2).to_backend()

with dask.config.set({"array.backend": "cxarray"}):
    ours = list(make())
for got, want in zip(ours, make(), strict=True):
    assert type(got._meta) is type(got.blocks[0].compute()) is cx.ndarray
    back = got.to_backend("numpy").compute()
    assert type(back) is np.ndarray
    np.testing.assert_array_equal(back, want.compute(), strict=True)
assert ours[0].to_backend("cxarray", device="cpu").compute().device == "cpu"

def round_trip(family):
    x = cx.arange(6e4, device="cpu").reshape(3, -1)
    for sent in (x, x.T, x[::-1, ::2], x[1, 1], x[:0], x.astype(cx.bfloat16)):
        header, frames = serialize(sent, context={"pickle-protocol": 5})
        assert header["serializer"] == family
        got = deserialize(header, frames)
        assert (type(got), got.dtype, got.device) == (type(sent), sent.dtype, "cpu")
        assert cx.array_equal(got, sent)
    header, frames = serialize(x.T, context={"pickle-protocol": 5})
    assert np.shares_memory(frames[-1], np.frombuffer(serialize(x)[1][-1]))

round_trip("pickle")
import cxarray.lib.dask
cxarray.lib.dask.dask_setup()
round_trip("dask")
"""
    )


# It runs in every process of the cluster, and stops any use of another interface.
LOOPBACK_ONLY = """
import os, sys

def check(event, arguments):
    if event in ("socket.bind", "socket.connect") and type(arguments[1]) is tuple:
        if arguments[1][0] not in ("127.0.0.1", "::1"):
            print(event, arguments[1], file=sys.stderr)
            raise RuntimeError("not the loopback interface")

sys.addaudithook(check)
"""


@pytest.mark.devices("cpu")
def test_the_example_survives_the_loss_of_a_worker(entry_points, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    for folder in (tmp_path, ROOT / "examples"):
        monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.setenv("DASK_LOGGING__DISTRIBUTED", "critical")
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    run_python(
        """
import os, signal, time
import cxarray as cx, numpy as np, structure_factor_dask as example
from distributed import Client, wait

def held(name, dask_worker):
    data = dask_worker.data
    return os.getpid(), [type(data[key]) for key in list(data) if key[0] == name]

q, atoms = example.crystal()
with example.local_cluster() as cluster, Client(cluster) as client:
    parts = example.amplitudes(q, atoms).persist()
    wait(parts)
    workers = client.run(held, parts.name)
    chunks = [kind for _, kinds in workers.values() for kind in kinds]
    assert chunks == [cx.ndarray] * 16
    assert set(client.nbytes(summary=False).values()) >= {500 * 16}

    victim = max(workers, key=lambda address: len(workers[address][1]))
    assert [victim] in map(list, client.who_has(parts).values())  # The only copy.
    os.kill(workers[victim][0], signal.SIGKILL)
    while victim in client.nthreads():
        time.sleep(0.05)
    result = example.structure_factor(parts).compute()
    client.wait_for_workers(2)

assert type(result) is cx.ndarray
np.testing.assert_allclose(result, example.laue(q), rtol=0, atol=1e-13 * len(atoms))
"""
    )
