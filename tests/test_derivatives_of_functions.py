"""Differentiate and map the composed functions, each written as an expression.

The inputs of an expression are the names of `SHAPES` that it uses. In capitals, such a
name is the constant point at which the derivatives are taken.
"""

import re

import numpy as np
import pytest

import cxarray as cx
from derivatives import (
    assert_close,
    assert_derivatives,
    assert_maps,
    assert_second_derivatives,
    leaves,
)
from oracle import on_cpu, sample

SHAPES = {"s": (), "t": (), "u": (3,), "v": (5,), "w": (5,)}
SHAPES |= {"a": (3, 4), "b": (3, 4), "m": (3, 3)}
GRID = np.array([-2.0, -1.0, 0.0, 1.5, 2.5])
MASK = np.array([[1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 0, 0]], bool)


def holed(a):
    """Put in NaNs by a sum, which unlike `where` passes on a NaN in a cotangent."""
    return a + np.where(MASK, np.nan, 0)


def changed(x, change):
    x = x.copy()
    change(x)
    return x


def cases(text, dtypes=("float64", "complex128")):
    expressions = [each.strip() for each in re.split("[;\n]", text.strip())]
    return [(each, dtype) for each in expressions for dtype in dtypes]


ANY = """
    append(a, b, 0); append(v, s); array([s, t, 2.0]); array([v, w], ndmin=3)
    asarray([[s, 1], [2, t]]); array(a, order='F'); asanyarray(a); asarray_chkfinite(a)
    ascontiguousarray(a.T); asfortranarray(a); require(a, requirements='F')
    astype(a, complex); atleast_1d(s); atleast_2d(v); atleast_3d(a); copy(a)
    array_split(v, 2); split(a, [1], 1); hsplit(a, 2); vsplit(a, 3); dsplit(a[None], 2)
    block([[a, b], [b, a]]); block([s, v]); column_stack([v, w])
    concat([a, b], axis=None); concatenate([v, u]); dstack([a, b]); hstack([s, v])
    vstack([v, w]); stack([v, w], 1); unstack(a); r_[s, v, 1.0]; c_[v, w]
    broadcast_arrays(u[:, None], v); broadcast_to(v, (2, 5)); expand_dims(v, 0)
    squeeze(v[None]); flip(a); fliplr(a); flipud(a); moveaxis(a, 0, 1)
    permute_dims(a, (1, 0)); rollaxis(a, 1); rot90(a); swapaxes(a, 0, 1); transpose(a)
    matrix_transpose(a); ravel(a, 'F'); a.flatten('F'); reshape(a.T, 12)
    resize(v, (2, 4)); roll(a, 5); roll(a, (1, 2), (0, 1)); tile(v, (2, 2))
    repeat(a, 2, 1); repeat(u, [2, 0, 3]); meshgrid(u, v); a.flat[[1, 7]]; a.T.flat[2:9]
    delete(a, 1, 1); delete(v, [0, 3]); insert(v, 2, s); insert(v, [0, 3, 3], u)
    diag(v, 1); diag(a); diagflat(u); diagonal(a, 1); trace(a); tril(a); triu(a, 1)
    vander(u); vander(u, 4, True); full((2, 3), s); full_like(a, s); zeros_like(a) + a
    ones_like(a) * a; take(a, [5, 1, 1]); take(v, [7, -9], mode='wrap')
    take(v, [7, -9], mode='clip'); take_along_axis(a, argsort(b.real, 1), 1)
    compress([1, 0, 1], a, 0); extract(MASK, a); choose([0, 1, 1, 0, 1], [v, w])
    choose(v.real > 0, [v, w]); where(MASK, a, s)
    select([a.real > 0, b.real > 0], [a, b], s)
    changed(a, lambda x: put(x, [1, 5, 1], u)); changed(a, lambda x: place(x, MASK, u))
    changed(a, lambda x: putmask(x, MASK, b)); changed(a, lambda x: x.fill(s))
    changed(a, lambda x: putmask(x, b.real > 0, v))
    changed(a, lambda x: copyto(x, b, where=MASK))
    changed(m, lambda x: fill_diagonal(x, u))
    changed(a, lambda x: put_along_axis(x, argmax(b.real, 1)[:, None], s, 1))
    changed(a, lambda x: x.sort(0)); changed(v, lambda x: x.partition(2))
    changed(a, lambda x: x.flat.__setitem__(slice(1, 4), u))
    changed(a, lambda x: x.__setitem__(b.real > 0, s))
    lib.stride_tricks.sliding_window_view(v, 3)
    lib.stride_tricks.as_strided(v, (3, 2), (v.itemsize, v.itemsize)); a.view()
    a.view(float); a.to_device(a.device); a.getfield(float); pad(a, 2)
    pad(v, 2, constant_values=s); pad(v, 2, constant_values=(s, t)); pad(a, 5, 'edge')
    pad(a, 5, 'wrap'); pad(a, 5, 'reflect'); pad(a, 5, 'symmetric')
    pad(v, 7, 'reflect', reflect_type='odd'); pad(v, 7, 'symmetric', reflect_type='odd')
    pad(a, 2, 'mean'); pad(a, 2, 'median', stat_length=3); pad(a, 1, 'maximum')
    pad(a, 1, 'minimum'); pad(a, 2, 'linear_ramp')
    pad(v, 2, 'linear_ramp', end_values=s); sum(a, 1, initial=s); sum(a, where=MASK)
    prod(a, 0); prod(a, where=MASK, initial=s); mean(a, 0); mean(a, where=MASK)
    var(a, 1, ddof=1); std(a, 0); std(a, where=MASK); var(a, 1, mean=u[:, None])
    max(a, 0); min(a); max(a, 1, where=MASK, initial=s); ptp(a, 1); average(a, 1)
    average(v, weights=w, returned=True); average(a, 0, u); cumsum(a); cumprod(a, 1)
    cumulative_sum(v, include_initial=True); cumulative_prod(v, include_initial=True)
    cumprod(v * [1, 0, 1, 0, 1]); subtract.accumulate(v); divide.accumulate(v)
    maximum.accumulate(v); add.reduceat(v, [0, 3, 1]); multiply.reduceat(v, [0, 2])
    multiply.outer(u, v); associative_scan(multiply, v); linear_recurrence(v, w)
    linear_recurrence(s, a, axis=1); nansum(holed(a), 1); nanprod(holed(a), 1)
    nanmean(holed(a), 1); nanvar(holed(a), 1); nanstd(holed(a)); nanmax(holed(a), 1)
    nanmin(holed(a), 0); nancumsum(holed(a)); nancumprod(holed(a), 1)
    nanmedian(holed(a), 1); nan_to_num(holed(a)); nan_to_num(holed(a), nan=s.real)
    sort(a, 0); sort(a, None); sort_complex(v); partition(v, 2)[2]; median(a, 1)
    median(v); cov(a); cov(v, w); cov(v, aweights=abs(w)); cov(a, fweights=[1, 2, 3, 1])
    corrcoef(a); diff(a, 2); diff(v, prepend=s, append=t); ediff1d(v, s, u); gradient(a)
    gradient(v, s); gradient(v, GRID + w.real / 8, edge_order=2); trapezoid(v, w)
    trapezoid(a, dx=s); convolve(v, u); convolve(u, v, 'same'); correlate(v, u)
    correlate(u, v, 'full'); dot(a, b.T); dot(s, v); vdot(a, b); inner(a, b)
    outer(u, v); kron(u, a); cross(u, m); tensordot(a, b); vecdot(a, b); matvec(m, u)
    vecmat(u, a); a.dot(b[0]); einsum('ii->i', m); einsum('ii', m)
    einsum('ij,kj,k', a, b, u); einsum('ij->', a)
    einsum('...i,...i', a, b, optimize=True); linspace(s, t, 4)
    linspace(v, w, 3, False, True); linspace(s, s, 3); logspace(s, t, 3)
    logspace(0, 1, 3, base=s + 3); geomspace(s + 3, t + 5, 4)
    geomspace(s - 3, t - 5, 4); polyval(u, v); polyadd(u, v); polysub(u, v)
    polyder(v, 2); polyint(u, 2, [s, t]); poly1d([1, 2, 3])(v)
    interp([-3, -2, -0.5, 0, 2, 2.5, 3], GRID, v); interp(w.real, GRID, v)
    interp([-3, 0.2, 3], GRID, v, s, t); interp(w.real, GRID, v, period=5); angle(a)
    angle(a, True); real(a); imag(a); a.conj(); sinc(v); sinc(u * [0, 1, 1])
    sinc(s - S); round(a, 1); around(a); clip(a, -0.5, s); a.clip(max=b)
    apply_along_axis(lambda x: x * x.sum(), 0, a); apply_over_axes(sum, a, [0, 1])
    fromfunction(lambda i: i * s, (3,)); bincount([0, 3, 3, 1, 0], v.real)
    histogram(GRID, 3, weights=v)[0]; fft.fft(v, 8); fft.ifft(v, 3); fft.fft2(a)
    fft.ifft2(a); fft.fftn(a, (2, 5), (0, 1)); fft.ifftn(a); fft.hfft(v)
    fft.irfft(v, 7); fft.irfft2(a); fft.irfftn(a); fft.fftshift(a); fft.ifftshift(v)
    linalg.norm(a); linalg.norm(v, 1); linalg.norm(v, 3); linalg.norm(v, inf)
    linalg.norm(v, -2); linalg.norm(v, 0); linalg.norm(a, 2); linalg.norm(a, 'nuc')
    linalg.norm(a, 1); linalg.norm(a, -inf); linalg.norm(a, axis=1)
    linalg.vector_norm(a); linalg.matrix_norm(a); linalg.cond(m); linalg.cond(m, 1)
    linalg.cond(m, 'fro'); linalg.pinv(a); linalg.pinv(m + m.conj().T, hermitian=True)
    linalg.matrix_power(m, 3); linalg.matrix_power(m, -2); linalg.matrix_power(m, 0)
    linalg.multi_dot([u, a, b.T, m]); linalg.tensorinv(m, 1); linalg.tensorsolve(m, u)
    linalg.cross(u, m); linalg.outer(u, v); linalg.trace(m); linalg.diagonal(a)
    linalg.vecdot(a, b); linalg.expm(m); linalg.expm(m - M); linalg.expm(4 * m)
    linalg.svd(m + m.conj().T, hermitian=True).S; linalg.eigvalsh(m, 'U')
    linalg.svdvals(a); linalg.lstsq(a.T, b[0])[0]
    linalg.cholesky(a @ a.conj().T, upper=True); emath.sqrt(v); emath.log(v)
    emath.log2(v); emath.log10(v); emath.logn(s + 3, v); emath.power(v, w)
    emath.arccos(2 * v); emath.arcsin(2 * v); emath.arctanh(2 * v); polymul(u, v)
    polydiv(v, u); poly(u); poly(m); sort(roots(u)); poly1d(u)(v)
    (poly1d(u) * poly1d(v)).deriv().coeffs; real_if_close(v + 0j)
    vectorize(lambda x: x.sum(), signature='(n)->()')(a); fromiter(v, v.dtype)
    sort(linalg.eigvals(m)); v * isin(v, w); v * searchsorted(GRID, w.real)
    v * digitize(w.real, GRID + v.real / 8); v[lexsort([v.real, w.real])]
    v * nanargmax(holed(a)); v * linalg.matrix_rank(a); v * count_nonzero(v)
    v[argpartition(v, 2)[2]]; var(holed(a), where=~MASK)
    nansum(nanstd(holed(a), 0, ddof=2)); u * isclose(u, u, s.real); sinc(v / 4)
    interp([-inf, 0.5, inf], GRID, v); interp(w.real, GRID, v, period=6 + s.real / 8)
    poly1d(u - U)(v); polymul(u, v * GRID); polydiv(v * GRID, u); linalg.pinv(a.T)
    linalg.pinv(a, 0.5); linalg.pinv(m, hermitian=True); linalg.lstsq(a, u, 0.5)[0]
    choose(v.real.argmax(), w); a[unravel_index(b.real.argmax(), a.shape)]
"""
REAL = """
    quantile(a, 0.3); quantile(a, [0, 0.5, 1], 1); percentile(v, 40, method='nearest')
    quantile(v, 0.3, method='hazen'); quantile(v, 0.3, method='midpoint')
    quantile(v, 0.3, method='closest_observation'); nanquantile(holed(a), 0.3, 1)
    nanpercentile(holed(a), [20, 70]); interp(v, GRID + w / 8, GRID**2)
    interp(v + 9, GRID + w / 8, w); interp(v, [0.0, 0.0, 1, 1, 2], w)
    interp(v, [0.0], [s]); unwrap(4 * v); unwrap(v, period=1 + s); i0(v); i0(v - V)
    i0(20 + v) / 1e8; log(i0(9 * v)); kaiser(5, 3 + s); kaiser(5, s - S); fix(v)
    modf(v); frexp(v)[0]; divmod(v, w); logaddexp.reduce(a); logaddexp.accumulate(v)
    hypot.reduce(a); hypot.accumulate(v); fft.rfft(v, 8); fft.rfft2(a); fft.rfftn(a)
    fft.ihfft(v); fft.fftfreq(4, s + 2); fft.rfftfreq(4, s + 2)
    histogram(GRID, 3, weights=abs(v), density=True)[0]
    histogram2d(GRID, GRID, 2, weights=v)[0]
    histogramdd(GRID[:, None], 2, weights=v)[0]; polyfit(v, w, 2)
    polyfit(GRID, w, 1, w=abs(v), cov=True); mgrid[s:t:3j]
    histogram(v, GRID, weights=w)[0]
"""
# Their shapes depend on the values, or they read those.
UNMAPPED = """
    piecewise(v, [v.real > 0], [lambda x: x * x, 2.0]); trim_zeros(v * [0, 1, 1, 0, 0])
    a[b.real > 0]; quantile(v, 0.6 + s / 8); percentile(v, 60 + u)
    quantile(v, 0.4, method='inverted_cdf', weights=abs(w)); unique(v); unique_values(v)
    unique_counts(v).values; union1d(v, w); setdiff1d(v, w); setxor1d(v, w)
    intersect1d(v, v)
"""
# At a zero that makes a kink, or at equal singular values.
FIRST_ORDER = """
    linalg.norm(v * GRID, 3); linalg.norm(v - V) ** 2; linalg.norm(v - V)
    linalg.norm(v - V, 3); linalg.norm(a * MASK, axis=1); std(v - V); std(a * MASK, 1)
    linalg.pinv(eye(3) + m - M); linalg.pinv(eye(3, 4) + a - A)
"""
# They compute on the host.
REFUSED = """
    arange(s, s + 3.5); histogram(v, 3)[1]; histogram(v, GRID + w / 8, density=True)[0]
    vectorize(lambda x: x * x)(v); v.byteswap(); frombuffer(v)
"""
ON_EVERY_DEVICE = """
    sinc(v * GRID); linalg.norm(a * MASK, axis=1); nanquantile(holed(a), 0.3, 1)
"""


def prepared(expression, dtype):
    """Give an expression's function, and its inputs."""
    used = re.findall(r"\b\w\b", expression)
    inputs = {
        name: sample(shape, dtype, seed=i)
        for i, (name, shape) in enumerate(SHAPES.items())
        if name in used
    }
    names = [*cx.__all__, "emath", "fft", "lib", "linalg"]
    scope = {name: getattr(cx, name) for name in names}
    scope |= {"GRID": GRID, "MASK": MASK, "holed": holed, "changed": changed}
    scope |= {name.upper(): x for name, x in inputs.items()}
    return eval(f"lambda {', '.join(inputs)}: {expression}", scope), [*inputs.values()]


def batches_near(inputs):
    return [x + sample((2, *x.shape), x.dtype, seed=60) / 64 for x in inputs]


@on_cpu
@pytest.mark.parametrize(("expression", "dtype"), cases(ANY) + cases(REAL, ["float64"]))
def test_every_transform(expression, dtype):
    function, inputs = prepared(expression, dtype)
    assert_derivatives(function, *inputs)
    assert_second_derivatives(function, *inputs, tolerance=1e-5)
    assert_maps(function, *batches_near(inputs))


@on_cpu
@pytest.mark.parametrize(("expression", "dtype"), cases(UNMAPPED, ["float64"]))
def test_derivatives_where_vmap_refuses(expression, dtype):
    function, inputs = prepared(expression, dtype)
    assert_derivatives(function, *inputs)
    with pytest.raises(TypeError, match="vmap"):
        cx.vmap(function)(*batches_near(inputs))


@on_cpu
@pytest.mark.parametrize(("expression", "dtype"), cases(FIRST_ORDER))
def test_a_singular_point_has_the_mean_of_its_slopes(expression, dtype):
    function, inputs = prepared(expression, dtype)
    assert_derivatives(function, *inputs)
    assert_maps(function, *batches_near(inputs))


@on_cpu
@pytest.mark.parametrize(("expression", "dtype"), cases(REFUSED, ["float64"]))
def test_a_function_that_would_drop_the_gradient_raises(expression, dtype):
    function, inputs = prepared(expression, dtype)
    with pytest.raises(TypeError, match="stop_gradient"):
        cx.vjp(function, *inputs)


@pytest.mark.parametrize(("expression", "dtype"), cases(ON_EVERY_DEVICE, ["float32"]))
def test_mapped_gradients_in_single_precision(expression, dtype):
    function, (x,) = prepared(expression, dtype)
    gradient = cx.grad(lambda x: function(x).sum())
    got = leaves(cx.vmap(gradient)(np.stack([x, -x])))
    want = np.stack([leaves(gradient(each.astype(float)))[0] for each in (x, -x)])
    assert_close(got, [want.astype(dtype)], 1e-5)


@on_cpu
def test_the_slope_of_sinc_keeps_its_digits_near_zero():
    x = 10.0 ** -np.arange(9, 20)
    slopes = np.array(cx.vmap(cx.grad(cx.sinc))(x))
    np.testing.assert_allclose(slopes, -(np.pi**2) * x / 3, rtol=1e-15)


@on_cpu
def test_a_root_at_zero_has_a_derivative():
    slope = cx.grad(lambda c: cx.roots(cx.stack([1, -2, c])).min())(0.0)
    assert float(slope) == pytest.approx(0.5)


@on_cpu
@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda x: cx.average(x, weights=x), ZeroDivisionError),
        (lambda x: cx.geomspace(x[0], 1), ValueError),
        (lambda x: cx.nanargmax(x / x), ValueError),
        (lambda x: cx.choose(x.astype(int) - 1, [x]), ValueError),
        (cx.errstate(divide="raise")(cx.reciprocal), FloatingPointError),
    ],
)
def test_a_check_sees_the_whole_batch(function, error):
    assert_maps(function, np.ones((2, 3)))
    with pytest.raises(error):
        cx.vmap(function)(np.array([[1.0, 1, 1], [0, 0, 0]]))
