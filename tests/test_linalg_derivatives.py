"""The derivatives of linear algebra, and `vmap` over it."""

import numpy as np
import pytest

import cxarray as cx
from derivatives import assert_close, assert_derivatives, assert_transforms, leaves
from linalg_cases import fallbacks_allowed  # noqa: F401
from oracle import sample

la = cx.linalg
real_and_complex = pytest.mark.parametrize("dtype", ["float64", "complex128"])


def h(a):
    return a.conj().mT


def projectors(vectors):
    """Give what does not depend on the phase of each column."""
    return vectors[..., :, None, :] * vectors.conj()[..., None, :, :]


def eigh(a):
    values, vectors = la.eigh(a)
    return values, projectors(vectors)


def eig(a):
    values, vectors = la.eig(a + np.diag([0, 4, 8]))
    order = values.real.argsort()
    return cx.take_along_axis(values, order, -1), cx.take_along_axis(
        projectors(vectors), order[..., None, None, :], -1
    )


def lu_solve(a, trans):
    return la.lu_solve(la.lu_factor(a), a.mT[..., :2] ** 2, trans)


SQUARE = {
    "inv": la.inv,
    "det": la.det,
    "slogdet": la.slogdet,
    "solve": lambda a: la.solve(a, a.mT[..., :2] ** 2),
    "solve a vector": lambda a: la.solve(a, a.reshape(-1)[:3] ** 2),
    "solve by one matrix": lambda a: la.solve(a.reshape(-1, 3, 3)[0], a**2),
    "cholesky": lambda a: la.cholesky(a @ h(a) + cx.eye(3)),
    "cholesky of a triangle": lambda a: la.cholesky(a + 6 * cx.eye(3), upper=True),
    "eigh": eigh,
    "eigvalsh": lambda a: la.eigvalsh(a, "U"),
    "eig": eig,
    "eigvals": lambda a: (la.eigvals(a) ** 3).sum(-1),
    "expm": la.expm,
    "expm of a small matrix": lambda a: la.expm(a / 64),
    "matrix_power": lambda a: la.matrix_power(a, -2),
    "triangular": lambda a: la.solve_triangular(a, a.mT**2, lower=True),
    "unit triangular": lambda a: la.solve_triangular(a, a, "C", unit_diagonal=True),
    "lu_factor": lambda a: la.lu_factor(a)[0],
    "lu_solve": lambda a: lu_solve(a, 0),
    "lu_solve transposed": lambda a: lu_solve(a, 2),
    "cond": la.cond,
}


@real_and_complex
@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("name", SQUARE)
def test_square_matrices(name, batch, dtype):
    a = sample((*batch, 3, 3), dtype, seed=3) / 2 + np.diag([1.0, -2.0, 3.0])
    assert_transforms(SQUARE[name], a)


def svd(a, full_matrices):
    u, values, vh = la.svd(a, full_matrices)
    k = len(values)
    spare = u[:, k:] @ h(u[:, k:]), h(vh[k:]) @ vh[k:]
    return values, u[:, None, :k] * vh[:k].T, *spare


def complete_qr(a):
    q, r = la.qr(a, "complete")
    k = min(a.shape)
    return q[:, :k], r, q[:, k:] @ h(q[:, k:])


def lstsq(a):
    solution, _, _, values = la.lstsq(a, a[:, :2] ** 2)
    return solution, values


RECTANGULAR = {
    "qr": la.qr,
    "complete qr": complete_qr,
    "r alone": lambda a: la.qr(a, "r"),
    "svd": lambda a: svd(a, False),
    "full svd": lambda a: svd(a, True),
    "svdvals": la.svdvals,
    "pinv": la.pinv,
    "norms": lambda a: [la.norm(a, order) for order in (None, 2, "nuc", 1)],
}


@real_and_complex
@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 4)])
@pytest.mark.parametrize("name", RECTANGULAR)
def test_rectangular_matrices(name, shape, dtype):
    assert_transforms(RECTANGULAR[name], sample(shape, dtype, seed=5))


@real_and_complex
@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 4)])
def test_least_squares(shape, dtype):
    a = sample(shape, dtype, seed=5)
    assert_derivatives(lambda a: la.lstsq(a, a[:, :2] ** 2)[1], a)
    assert_derivatives(lstsq, a)


def test_eigenvectors_of_a_general_matrix_keep_their_phase():
    assert_derivatives(la.eig, sample((3, 3), "complex128", seed=3))


def test_a_singular_matrix_has_its_cofactors_as_gradient():
    got = cx.grad(la.det)(cx.asarray([[1.0, 2.0], [2.0, 4.0]]))
    assert_close(leaves(got), [np.array([[4.0, -2.0], [-2.0, 1.0]])], 1e-12)


def test_equal_eigenvalues_matter_only_if_their_vectors_do():
    def ground_state(t):
        return la.eigh(np.diag([0.0, 1.0, 1.0]) + t * np.ones((3, 3)))[1][1, 0] ** 2

    def excited_state(t):
        return la.eigh(np.diag([0.0, 1.0, 1.0]) + t * np.ones((3, 3)))[1][:, 1].sum()

    assert cx.grad(ground_state)(0.0) == 0
    assert not cx.isfinite(cx.grad(excited_state)(0.0))
    assert (
        cx.grad(lambda a: la.eigvalsh(a).sum())(cx.eye(2)).tolist()
        == np.eye(2).tolist()
    )


def test_a_singular_matrix_in_a_mapped_batch_raises():
    with pytest.raises(np.linalg.LinAlgError):
        cx.vmap(la.inv)(cx.stack([cx.eye(2), cx.zeros((2, 2))]))


@pytest.mark.parametrize("gradient", [cx.grad, cx.jacfwd])
def test_a_factorisation_with_no_derivative_says_so(gradient):
    with pytest.raises(TypeError, match="schur has no derivative"):
        gradient(lambda a: la.schur(a)[0].sum())(sample((2, 2)))


@pytest.mark.devices("cpu")
def test_equal_eigenvalues_signal_no_exception():
    with cx.errstate(invalid="raise"):
        slope = cx.grad(lambda a: la.eigvalsh(a).sum())(cx.eye(2))
    assert_close(leaves(slope), [np.eye(2)], 1e-12)
