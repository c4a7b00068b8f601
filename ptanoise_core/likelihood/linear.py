"""Cholesky algebra on symmetric matrices of which the upper triangle is valid.

LAPACK reads such a C-ordered matrix without a copy, as Fortran-ordered and lower.
A factor R is upper triangular with RᵀR the matrix. Entries below its diagonal are arbitrary.
"""

import numpy as np
from scipy.linalg import blas, lapack

from ..units import Floats


def factorise(matrix: Floats) -> Floats:
    """Overwrites `matrix`. Raises LinAlgError unless it is numerically positive definite."""
    factor, info = lapack.dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)
    if info:
        raise np.linalg.LinAlgError("The matrix is not numerically positive definite.")
    return factor.T


def invert(factor: Floats) -> Floats:
    """(RᵀR)⁻¹. Overwrites `factor`."""
    return lapack.dpotri(factor.T, lower=1, overwrite_c=1)[0].T


def half_ln_det(factor: Floats) -> float:
    return float(np.log(factor.diagonal()).sum())


def solve_lower(factor: Floats, right: Floats) -> Floats:
    """R⁻ᵀ right"""
    return _solve(factor, right, 0)


def solve_upper(factor: Floats, right: Floats) -> Floats:
    """R⁻¹ right"""
    return _solve(factor, right, 1)


def _solve(factor: Floats, right: Floats, transposed: int) -> Floats:
    if right.size == len(right):
        return blas.dtrsv(factor.T, right.ravel(), lower=1, trans=transposed).reshape(right.shape)
    return blas.dtrsm(1.0, factor.T, right, lower=1, trans_a=transposed)


def tridiagonal_form(matrix: Floats, vector: Floats) -> tuple[Floats, Floats]:
    """The diagonal and its neighbours of [[0, vᵀ], [v, M]], in a basis that keeps the first axis.

    It serves where eigenvalues would, at a quarter of their cost.
    """
    bordered = np.zeros((len(vector) + 1, len(vector) + 1))
    bordered[0, 1:], bordered[1:, 1:] = vector, matrix
    return lapack.dsytrd(bordered.T, lower=1, lwork=32 * len(bordered), overwrite_a=1)[1:3]


def diagonal_view(matrix: Floats) -> Floats:
    return np.einsum("ii->i", matrix)
