"""The square root of a covariance matrix."""

import warnings

from cxarray._core import ndarray
from cxarray._ufuncs import sqrt
from cxarray.linalg import cholesky, eigh, svd
from cxarray.random._request import anywhere

_USERS_FRAME = 4


def covariance_root(cov: ndarray, check_valid: str, tol: float, method: str) -> ndarray:
    """Give `root` such that `root.T @ root` is `cov`."""
    for name, value, allowed in (
        ("method", method, ("svd", "eigh", "cholesky")),
        ("check_valid", check_valid, ("warn", "raise", "ignore")),
    ):
        if value not in allowed:
            raise ValueError(
                f"multivariate_normal: {name} must be one of {allowed}, not {value!r}."
            )
    if method == "cholesky":
        return cholesky(cov).T
    if method == "svd":
        _, values, rows = svd(cov)
    else:
        values, columns = eigh(cov)
        rows = columns.T
    # The symmetric root does not depend on the signs that the vectors happen to have.
    root: ndarray = (rows.T * sqrt(abs(values))) @ rows
    if check_valid != "ignore":
        allowed_error = tol * (1 + abs(cov).max(initial=0))
        if anywhere(~(abs(root @ root - cov) <= allowed_error)):
            message = "multivariate_normal: cov is not symmetric positive-semidefinite."
            if check_valid == "raise":
                raise ValueError(message)
            warnings.warn(message, RuntimeWarning, stacklevel=_USERS_FRAME)
    return root
