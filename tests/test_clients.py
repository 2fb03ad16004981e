"""Other packages, given cxarray arrays, give cxarray arrays with NumPy's values."""

import io
import pickle

import numpy as np
import pytest

import cxarray as cx
from clients import needs
from interpreter import run_python
from oracle import assert_matches_numpy, sample


@pytest.fixture
def pyplot():
    import matplotlib

    matplotlib.use("Agg")
    import matplotlib.pyplot

    yield matplotlib.pyplot
    matplotlib.pyplot.close("all")


def test_importing_cxarray_imports_no_client():
    run_python(
        "import sys, cxarray.lib.autoray, cxarray.lib.dask",
        "clients = {'autoray', 'dask', 'distributed', 'einops', 'scipy', 'torch'}",
        "assert not clients & sys.modules.keys()",
    )


@needs("diffractsim")
@pytest.mark.devices("cpu")
def test_diffractsim(pyplot, monkeypatch):
    import diffractsim as ds
    from diffractsim.util import backend_functions

    def program(xp):
        # Its `set_backend` knows only its own three.
        monkeypatch.setattr(backend_functions, "backend", xp)
        monkeypatch.setattr(backend_functions, "backend_name", xp.__name__)
        field = ds.MonochromaticField(633 * ds.nm, 6 * ds.mm, 6 * ds.mm, 256, 256)
        field.add(ds.CircularAperture(0.5 * ds.mm))
        field.propagate(0.25e-6 / 633e-9 / 3)  # Fresnel number 3: a bright centre.
        centre = float(field.get_intensity()[128, 128]) / (0.1 * ds.W / ds.m**2)
        assert abs(centre - 4) < 0.2
        field.plot_colors(field.get_colors())
        return field.E

    monkeypatch.setattr(pyplot, "show", lambda: None)
    assert_matches_numpy(program, ulps=64)


@pytest.mark.devices("cpu")
def test_scipy_with_its_array_api_support():
    run_python(
        "import os; os.environ['SCIPY_ARRAY_API'] = '1'  # Read at SciPy's import.",
        "import cxarray as cx, numpy as np",
        "from scipy import fft, integrate, signal, special",
        "def program(xp):",
        "    x = xp.linspace(0.0, 1.0, 65)",
        "    z = xp.exp(2j * xp.pi * xp.astype(x, xp.complex128))",
        "    assert abs(float(integrate.simpson(x**2, x=x)) - 1 / 3) < 1e-14",
        "    yield fft.ifft(fft.fft(z))",
        "    yield from (special.erf(x), special.logsumexp(x[None, :], axis=1))",
        "    yield signal.fftconvolve(z, z)",
        "for got, want in zip(program(cx), program(np), strict=True):",
        "    assert isinstance(got, cx.ndarray) and got.dtype == want.dtype",
        "    np.testing.assert_allclose(got, want, 0, 1e-14 * abs(want).max())",
    )


@needs("array_api_extra")
def test_array_api_extra():
    import array_api_extra as xpx

    def program(xp):
        a = xpx.kron(xp.eye(2, dtype=xp.complex128), xp.asarray([[0, -1j], [1j, 0]]))
        a = xpx.at(a)[0, 0].add(1)
        assert bool(xp.all(xpx.isclose(a, xp.conj(a.mT))))
        weights = xp.astype(xpx.sinc(xp.arange(6.0) / 8), a.dtype)
        return xpx.pad(a, 1) @ xpx.create_diagonal(weights)

    assert_matches_numpy(program, ulps=8)


@needs("opt_einsum")
def test_opt_einsum():
    from opt_einsum import contract

    def program(xp, a):
        inner = contract("ij,jk,kl,l->li", a, a, a, a[0, :])
        return inner, contract("ij,jk,kl->li", a, a, inner)

    assert_matches_numpy(program, np.arange(16.0).reshape(4, 4) * (1 + 1j), ulps=8)


@needs("xarray")
def test_xarray():
    import xarray

    def program(xp, field):
        data = xarray.DataArray(field, dims=("z", "x"), coords={"z": [0.1, 0.2, 0.3]})
        power = (abs(data) ** 2).sum("x").sel(z=[0.1, 0.3])
        assert np.allclose(power.values, 4) and data._repr_html_()
        return (np.exp(data) * power).mean("z").data

    assert_matches_numpy(program, np.exp(1j * np.arange(12.0).reshape(3, 4)), ulps=8)


@needs("matplotlib")
@pytest.mark.devices("cpu")
def test_matplotlib_draws_the_same_pixels(pyplot):
    def draw(xp):
        x = xp.linspace(-1.0, 1.0, 33)
        z = x[:, None] * x[None, :]
        figure, axes = pyplot.subplots()
        axes.plot(x, x**2)
        axes.scatter(x, x, c=x)
        axes.hist(x)
        axes.errorbar(x, x, yerr=x**2)
        axes.imshow(z, vmax=xp.max(z))
        axes.pcolormesh(x, x, z)
        axes.contour(x, x, z)
        figure.canvas.draw()
        return z, bytes(figure.canvas.buffer_rgba())

    assert_matches_numpy(draw)


@needs("h5py")
def test_h5py_numpy_files_and_pickle():
    import h5py

    def program(xp, z):
        saved = io.BytesIO()
        np.save(saved, z * 2)
        with h5py.File(io.BytesIO(), "w") as file:
            file["z"] = z * 2
            read = xp.asarray(file["z"])
        return saved.getvalue(), read, pickle.loads(pickle.dumps(z))

    assert_matches_numpy(program, np.arange(4) * 1j)


@needs("einops")
def test_einops_through_the_array_api():
    from einops.array_api import asnumpy, pack, rearrange, reduce, repeat, unpack

    def program(xp, x):
        packed, shapes = pack([x, x[:, 0]], "a *")
        return [
            rearrange(x, "a (b c) d -> c (a d) b", b=2),
            rearrange([x, -x], "n a b c -> a (n b) c"),
            *(reduce(x, "a b c -> c a", how) for how in ("sum", "mean", "max")),
            repeat(x, "a b c -> a b n c", n=2),
            *(packed, *unpack(packed, shapes, "a *")),
            asnumpy(x[::-1]).tolist(),
        ]

    assert_matches_numpy(program, sample((2, 6, 3)), ulps=4)


@needs("autoray")
def test_autoray():
    import autoray
    from autoray import do

    from cxarray.lib.autoray import register

    def program(xp, x):
        assert autoray.infer_backend(x) == autoray.infer_backend(x.sum()) == xp.__name__
        u, s, vh = do("linalg.svd", x)
        return [
            *(u.shape, vh.shape, s, do("einsum", "ij,j,jk->ik", u, s, vh)),
            do("tensordot", x, do("conj", x), axes=(0, 0)),
            do("eye", 3, like=x),
            do("complex", do("imag", x), do("real", x)),
            autoray.astype(x, "complex64"),
            autoray.to_numpy(x).tolist(),
        ]

    register()
    with cx.options(fallback="allow"):  # For LAPACK.
        assert_matches_numpy(program, sample((5, 3), complex), ulps=64)
