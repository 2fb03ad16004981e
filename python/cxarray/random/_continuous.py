"""The continuous distributions, which `Generator` and `RandomState` share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cxarray._conventions import Out, is_weak, on_common_device
from cxarray._core import asarray, ndarray, where
from cxarray._ufuncs import copysign, exp, expm1, log, maximum, minimum, sqrt, tan
from cxarray.random._covariance import covariance_root
from cxarray.random._draw import Draw
from cxarray.random._rejection import gamma, gamma_factors
from cxarray.random._request import (
    NON_NEGATIVE,
    POSITIVE,
    Request,
    Size,
    anywhere,
    as_given,
    is_known,
    widened,
)
from cxarray.random._stream import Stream
from cxarray.random._variates import (
    COMPLEX_NORMALS,
    EXPONENTIAL,
    EXPONENTIALS,
    NORMAL,
    NORMALS,
    OPEN_UNIFORM,
    UNIFORM,
    UNIFORMS,
    Variate,
)

_LOWEST = -1e308


class Continuous:
    """Parameters broadcast with each other, and to `size` if there is one."""

    _stream: Stream
    _allows_reversed_bounds = False

    def _draw(self, request: Request) -> Draw:
        return self._stream._reserve(request.shape)

    def _next(self, request: Request, variate: Variate) -> ndarray:
        return self._stream._reserve(request.shape).next(variate)

    def _standard(
        self,
        caller: str,
        variates: dict[str, Variate],
        size: Size,
        dtype: DTypeLike,
        out: Out,
    ) -> Any:
        request = Request(caller, size, out)
        variate = variates[request.dtype(dtype, variates, out)]
        return request.result(self._next(request, variate), out)

    @on_common_device
    def random(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Out = None
    ) -> Any:
        """Draw from [0, 1): multiples of 2**-53, or for float32 of 2**-24.

        Examples:
            >>> cx.random.default_rng(0).random((2, 3), cx.float32).dtype
            dtype('float32')
        """
        return self._standard("random", UNIFORMS, size, dtype, out)

    @on_common_device
    def standard_normal(
        self, size: Size = None, dtype: DTypeLike = np.float64, out: Out = None
    ) -> Any:
        """Draw normals of mean 0 and variance 1, in total for a complex dtype.

        Examples:
            >>> cx.random.default_rng(0).standard_normal(3, complex).dtype
            dtype('complex128')
        """
        return self._standard("standard_normal", NORMALS, size, dtype, out)

    @on_common_device
    def standard_exponential(
        self,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        method: str = "zig",
        out: Out = None,
    ) -> Any:
        """Draw exponentials of mean 1. Every `method` is inversion.

        Examples:
            >>> cx.random.default_rng(0).standard_exponential(100).min() > 0
            True
        """
        return self._standard("standard_exponential", EXPONENTIALS, size, dtype, out)

    @on_common_device
    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Size = None
    ) -> Any:
        """Draw from `low` up to `high`, which only rounding can reach.

        Examples:
            >>> cx.random.default_rng(0).uniform([0, 10], [1, 11]) // 1
            array([ 0., 10.])
        """
        request = Request("uniform", size)
        start, stop = request.real(low, "low"), request.real(high, "high")
        if is_weak(low) and is_weak(high) and (low, high) == (0, 1):
            # On the GPU, even a product with 1 would round.
            return request.result(self._next(request, UNIFORM))
        width = stop - start
        low, high = as_given(low), as_given(high)
        if is_known(low) and is_known(high):
            known_width = widened(high) - widened(low)
            if anywhere((abs(known_width) == np.inf) | (known_width != known_width)):
                raise OverflowError("uniform: high - low must be finite.")
            if not self._allows_reversed_bounds:
                request.require(known_width, "high - low", NON_NEGATIVE)
        elif not self._allows_reversed_bounds:
            width = where(width < 0, np.nan, width)
        return request.result(start + width * self._next(request, UNIFORM))

    @on_common_device
    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None
    ) -> Any:
        """Draw normals of mean `loc` and standard deviation `scale`.

        Examples:
            >>> cx.random.default_rng(0).normal([0, 5, 10], 0.1).shape
            (3,)
        """
        request = Request("normal", size)
        loc = request.real(loc, "loc")
        scale = request.real(scale, "scale", NON_NEGATIVE)
        return request.result(loc + scale * self._next(request, NORMAL))

    @on_common_device
    def complex_normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Size = None,
        dtype: DTypeLike = np.complex128,
    ) -> Any:
        """Draw circular complex normals: the mean of `abs(z - loc)**2` is `scale**2`.

        Each part has half of that variance. NumPy has no such method.

        Examples:
            >>> round(float(cx.random.default_rng(0).complex_normal(size=10_000).var()))
            1
        """
        request = Request("complex_normal", size)
        name = request.dtype(dtype, COMPLEX_NORMALS)
        centre = asarray(loc, name)
        request.include(as_given(loc), "loc")
        scale = request.real(scale, "scale", NON_NEGATIVE).astype(centre.real.dtype)
        values = self._next(request, COMPLEX_NORMALS[name])
        return request.result(centre + scale * values)

    @on_common_device
    def lognormal(
        self, mean: ArrayLike = 0.0, sigma: ArrayLike = 1.0, size: Size = None
    ) -> Any:
        """Draw the exponential of a normal with this `mean` and deviation `sigma`.

        Examples:
            >>> cx.random.default_rng(0).lognormal(size=3).shape
            (3,)
        """
        request = Request("lognormal", size)
        mean = request.real(mean, "mean")
        sigma = request.real(sigma, "sigma", NON_NEGATIVE)
        return request.result(exp(mean + sigma * self._next(request, NORMAL)))

    @on_common_device
    def exponential(self, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Draw exponentials of mean `scale`.

        Examples:
            >>> cx.random.default_rng(0).exponential(2.0, 3).shape
            (3,)
        """
        request = Request("exponential", size)
        scale = request.real(scale, "scale", NON_NEGATIVE)
        return request.result(scale * self._next(request, EXPONENTIAL))

    @on_common_device
    def laplace(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None
    ) -> Any:
        """Draw with a density proportional to `exp(-abs(x - loc) / scale)`.

        Examples:
            >>> cx.random.default_rng(0).laplace(size=3).shape
            (3,)
        """
        request = Request("laplace", size)
        loc = request.real(loc, "loc")
        scale = request.real(scale, "scale", NON_NEGATIVE)
        uniform = self._next(request, OPEN_UNIFORM)
        distance = log(2 * minimum(uniform, 1 - uniform))
        return request.result(loc + scale * copysign(distance, uniform - 0.5))

    @on_common_device
    def logistic(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None
    ) -> Any:
        """Draw from the distribution function `1 / (1 + exp((loc - x) / scale))`.

        Examples:
            >>> cx.random.default_rng(0).logistic(size=3).shape
            (3,)
        """
        request = Request("logistic", size)
        loc = request.real(loc, "loc")
        scale = request.real(scale, "scale", NON_NEGATIVE)
        uniform = self._next(request, OPEN_UNIFORM)
        return request.result(loc + scale * log(uniform / (1 - uniform)))

    @on_common_device
    def gumbel(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Size = None
    ) -> Any:
        """Draw from the distribution function `exp(-exp((loc - x) / scale))`.

        Examples:
            >>> cx.random.default_rng(0).gumbel(size=3).shape
            (3,)
        """
        request = Request("gumbel", size)
        loc = request.real(loc, "loc")
        scale = request.real(scale, "scale", NON_NEGATIVE)
        return request.result(loc - scale * log(self._next(request, EXPONENTIAL)))

    @on_common_device
    def rayleigh(self, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Draw the length of a vector of two normals of deviation `scale`.

        Examples:
            >>> cx.random.default_rng(0).rayleigh(size=3).shape
            (3,)
        """
        request = Request("rayleigh", size)
        scale = request.real(scale, "scale", NON_NEGATIVE)
        return request.result(scale * sqrt(2 * self._next(request, EXPONENTIAL)))

    @on_common_device
    def standard_cauchy(self, size: Size = None) -> Any:
        """Draw with the density `1 / (pi * (1 + x**2))`.

        Examples:
            >>> cx.random.default_rng(0).standard_cauchy(3).shape
            (3,)
        """
        request = Request("standard_cauchy", size)
        return request.result(tan(np.pi * (self._next(request, OPEN_UNIFORM) - 0.5)))

    @on_common_device
    def weibull(self, a: ArrayLike, size: Size = None) -> Any:
        """Draw from the distribution function `1 - exp(-x**a)`.

        Examples:
            >>> cx.random.default_rng(0).weibull(1.5, 3).shape
            (3,)
        """
        request = Request("weibull", size)
        a = request.real(a, "a", NON_NEGATIVE)
        values = self._next(request, EXPONENTIAL) ** (1 / where(a == 0, 1.0, a))
        return request.result(where(a == 0, 0.0, values))

    @on_common_device
    def pareto(self, a: ArrayLike, size: Size = None) -> Any:
        """Draw from the distribution function `1 - (1 + x)**-a`, which is Lomax's.

        Examples:
            >>> cx.random.default_rng(0).pareto(2.5, 3).shape
            (3,)
        """
        request = Request("pareto", size)
        a = request.real(a, "a", POSITIVE)
        return request.result(expm1(self._next(request, EXPONENTIAL) / a))

    @on_common_device
    def power(self, a: ArrayLike, size: Size = None) -> Any:
        """Draw from the distribution function `x**a`, between 0 and 1.

        Examples:
            >>> cx.random.default_rng(0).power(2.5, 3).shape
            (3,)
        """
        request = Request("power", size)
        a = request.real(a, "a", POSITIVE)
        return request.result(exp(-self._next(request, EXPONENTIAL) / a))

    @on_common_device
    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Size = None,
        dtype: DTypeLike = np.float64,
        out: Out = None,
    ) -> Any:
        """Draw as `gamma` does with a scale of 1. float32 is rounded from float64.

        Examples:
            >>> cx.random.default_rng(0).standard_gamma(2.5, 3).shape
            (3,)
        """
        request = Request("standard_gamma", size, out)
        name = request.dtype(dtype, ("float64", "float32"), out)
        shape = request.real(shape, "shape", NON_NEGATIVE)
        return request.result(gamma(self._draw(request), shape).astype(name), out)

    @on_common_device
    def gamma(self, shape: ArrayLike, scale: ArrayLike = 1.0, size: Size = None) -> Any:
        """Draw with a density proportional to `x**(shape - 1) * exp(-x / scale)`.

        Examples:
            >>> cx.random.default_rng(0).gamma(2.5, size=3).shape
            (3,)
        """
        request = Request("gamma", size)
        shape = request.real(shape, "shape", NON_NEGATIVE)
        scale = request.real(scale, "scale", NON_NEGATIVE)
        return request.result(scale * gamma(self._draw(request), shape))

    @on_common_device
    def chisquare(self, df: ArrayLike, size: Size = None) -> Any:
        """Draw the sum of the squares of `df` normals.

        Examples:
            >>> cx.random.default_rng(0).chisquare(4, 3).shape
            (3,)
        """
        request = Request("chisquare", size)
        df = request.real(df, "df", POSITIVE)
        return request.result(2 * gamma(self._draw(request), df / 2))

    @on_common_device
    def standard_t(self, df: ArrayLike, size: Size = None) -> Any:
        """Draw from Student's distribution with `df` degrees of freedom.

        Examples:
            >>> cx.random.default_rng(0).standard_t(4, 3).shape
            (3,)
        """
        request = Request("standard_t", size)
        df = request.real(df, "df", POSITIVE)
        spread = sqrt(df / (2 * gamma(self._draw(request), df / 2)))
        return request.result(spread * self._next(request, NORMAL))

    @on_common_device
    def f(self, dfnum: ArrayLike, dfden: ArrayLike, size: Size = None) -> Any:
        """Draw the ratio of two chi-squares, each over its degrees of freedom.

        Examples:
            >>> cx.random.default_rng(0).f(4, 7, 3).shape
            (3,)
        """
        request = Request("f", size)
        dfnum = request.real(dfnum, "dfnum", POSITIVE)
        dfden = request.real(dfden, "dfden", POSITIVE)
        above = gamma(self._draw(request), dfnum / 2) / dfnum
        below = gamma(self._draw(request), dfden / 2) / dfden
        return request.result(above / below)

    @on_common_device
    def beta(self, a: ArrayLike, b: ArrayLike, size: Size = None) -> Any:
        """Draw with a density proportional to `x**(a - 1) * (1 - x)**(b - 1)`.

        Examples:
            >>> cx.random.default_rng(0).beta(2, 5, 3).shape
            (3,)
        """
        request = Request("beta", size)
        a = request.real(a, "a", POSITIVE)
        b = request.real(b, "b", POSITIVE)
        first, first_exponent = gamma_factors(self._draw(request), a)
        second, second_exponent = gamma_factors(self._draw(request), b)
        largest = maximum(first_exponent, second_exponent)
        first = first * exp(first_exponent - largest)
        second = second * exp(second_exponent - largest)
        return request.result(first / (first + second))

    @on_common_device
    def dirichlet(self, alpha: ArrayLike, size: Size = None) -> Any:
        """Draw vectors that sum to 1, along a last axis as long as `alpha`.

        Examples:
            >>> cx.random.default_rng(0).dirichlet([1, 2, 3], 5).shape
            (5, 3)
        """
        alpha = Request("dirichlet", None).real(alpha, "alpha", NON_NEGATIVE)
        if alpha.ndim != 1:
            raise ValueError(f"dirichlet: alpha must be a vector, not {alpha.shape}.")
        draw = self._stream._reserve(Request("dirichlet", size).shape + alpha.shape)
        factors, exponents = gamma_factors(draw, alpha)
        exponents = where(alpha == 0, _LOWEST, exponents)
        weights = factors * exp(exponents - exponents.max(-1, None, True, _LOWEST))
        total = weights.sum(-1, keepdims=True)
        return weights / where(total == 0, 1.0, total)

    @on_common_device
    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Size = None,
        check_valid: str = "warn",
        tol: float = 1e-8,
        *,
        method: str = "svd",
    ) -> Any:
        """Draw normal vectors, along a last axis as long as `mean`.

        Args:
            mean: A vector.
            cov: The covariance, which is factorised at the call.
            size: The shape of the batch.
            check_valid: Whether to "warn", "raise" or "ignore" if `cov` is not
                positive semidefinite.
            tol: The tolerance of that check.
            method: "svd", "eigh", or "cholesky" for a positive definite `cov`.

        Examples:
            >>> cx.random.default_rng(0).multivariate_normal([0, 1], cx.eye(2), 5).shape
            (5, 2)
        """
        caller = "multivariate_normal"
        mean = Request(caller, None).real(mean, "mean")
        cov = Request(caller, None).real(cov, "cov")
        if mean.ndim != 1 or cov.shape != mean.shape * 2:
            raise ValueError(
                f"{caller}: mean must be a vector, and cov a square matrix of its "
                f"length, but their shapes are {mean.shape} and {cov.shape}."
            )
        root = covariance_root(cov, check_valid, tol, method)
        draw = self._stream._reserve(Request(caller, size).shape + mean.shape)
        return mean + draw.next(NORMAL) @ root
