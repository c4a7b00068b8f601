"""The compiled inner loops of the likelihood."""

import numpy as np
from numba import njit

from ..units import Floats, Ints

# Reordering sums lets them vectorise; infinities and NaNs keep their meaning.
compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


@compiled
def epoch_sums(bounds: Ints, weights: Floats, profiles: Floats, columns: Floats) -> Floats:
    """`sums[p, e, k]` is the sum over epoch e of weight × profile p × column k."""
    sums = np.zeros((len(profiles), len(bounds) - 1, columns.shape[1]))
    for p in range(len(profiles)):
        for epoch in range(len(bounds) - 1):
            total = sums[p, epoch]
            for toa in range(bounds[epoch], bounds[epoch + 1]):
                factor = weights[toa] * profiles[p, toa]
                if factor != 0:
                    for k in range(len(total)):
                        total[k] += factor * columns[toa, k]
    return sums


@compiled
def add_sparse_dense(out: Floats, sparse: tuple, weights: Floats, dense: Floats) -> None:
    """out += sparseᵀ diag(weights) dense, with `sparse` as CSR (indptr, indices, data)."""
    indptr, indices, data = sparse
    for row in range(len(weights)):
        for entry in range(indptr[row], indptr[row + 1]):
            factor, i = weights[row] * data[entry], indices[entry]
            for k in range(dense.shape[1]):
                out[i, k] += factor * dense[row, k]


@compiled
def add_sparse_sparse(out: Floats, left: tuple, weights: Floats, right: tuple) -> None:
    """out += leftᵀ diag(weights) right, both as CSR (indptr, indices, data)."""
    for row in range(len(weights)):
        for i in range(left[0][row], left[0][row + 1]):
            for j in range(right[0][row], right[0][row + 1]):
                out[left[1][i], right[1][j]] += left[2][i] * weights[row] * right[2][j]


@compiled
def fill_harmonic_products(out: Floats, sums: Floats) -> None:
    """Weighted sums of products of harmonics 1, 2, …, from `sums` of the harmonics 0, 1, 2, …"""
    for i in range(out.shape[0] // 2):
        for j in range(out.shape[1] // 2):
            apart, total = 2 * abs(i - j), 2 * (i + j + 2)
            sine_apart = sums[apart] if i >= j else -sums[apart]
            out[2 * i, 2 * j] = (sums[apart + 1] - sums[total + 1]) / 2
            out[2 * i, 2 * j + 1] = (sums[total] + sine_apart) / 2
            out[2 * i + 1, 2 * j] = (sums[total] - sine_apart) / 2
            out[2 * i + 1, 2 * j + 1] = (sums[apart + 1] + sums[total + 1]) / 2


@compiled
def add_gathered(out: Floats, base: Floats, entries: Floats, lookup: Ints) -> None:
    """out = base + entries[lookup], in the upper triangle."""
    for i in range(len(out)):
        for j in range(i, len(out)):
            out[i, j] = base[i, j] + entries[np.uint64(lookup[i, j])]


@compiled
def sum_of_logs(values: Floats) -> float:
    """Σ ln values, for values between 1e-35 and 1e35, with one logarithm per eight."""
    total, stride = 0.0, len(values) // 8
    for i in range(stride):
        product = 1.0
        for k in range(8):
            product *= values[i + k * stride]
        total += np.log(product)
    for i in range(8 * stride, len(values)):
        total += np.log(values[i])
    return total


@compiled
def variance_ln_l(log10_rms: float, spectrum: Floats, power: Floats, before: float) -> float:
    """The change in ln L as the variance of some columns, in µs², leaves `before`.

    Along their eigenvectors, `spectrum` is UᵀC⁻¹U and `power` is the square of UᵀC⁻¹r.
    """
    change = 100.0 ** (log10_rms + 6) - before
    growth = 1 + change * spectrum
    if growth.min() <= 0:
        return -np.inf
    return (change * (power / growth).sum() - sum_of_logs(growth)) / 2
