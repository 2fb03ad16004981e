"""Linear algebra: all of `numpy.linalg`, and five functions of `scipy.linalg`.

A function of matrices takes them in the last two axes, and any axes before those as a
batch. It computes in double precision and rounds its results.
"""

from numpy.linalg import LinAlgError

from cxarray.linalg._equations import (
    det,
    inv,
    lstsq,
    slogdet,
    solve,
    tensorinv,
    tensorsolve,
)
from cxarray.linalg._exponential import expm
from cxarray.linalg._factors import cholesky, lu_factor, lu_solve, qr, solve_triangular
from cxarray.linalg._norms import cond, matrix_norm, norm, vector_norm
from cxarray.linalg._products import (
    cross,
    diagonal,
    matmul,
    matrix_power,
    matrix_transpose,
    multi_dot,
    outer,
    tensordot,
    trace,
    vecdot,
)
from cxarray.linalg._singular import matrix_rank, pinv, svd, svdvals
from cxarray.linalg._spectra import eig, eigh, eigvals, eigvalsh, schur

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "schur",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]


def __dir__() -> list[str]:
    return __all__
