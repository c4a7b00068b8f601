"""The compiled inner loops of the likelihood."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from ..units import Floats, Ints

# Reordering sums lets them vectorise; infinities and NaNs keep their meaning.
compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


class Sparse(NamedTuple):
    """A matrix in compressed rows, as compiled loops take it."""

    indptr: Ints
    indices: Ints
    data: Floats

    @classmethod
    def of(cls, matrix: csr_array) -> Sparse:
        return cls(matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp), matrix.data)

    def array(self, columns: int) -> csr_array:
        return csr_array(self[::-1], shape=(len(self.indptr) - 1, columns))

    def rows(self, chosen: Ints) -> Sparse:
        sizes = np.diff(self.indptr)[chosen]
        indptr = np.append(0, np.cumsum(sizes))
        entries = np.arange(indptr[-1]) + (self.indptr[chosen] - indptr[:-1]).repeat(sizes)
        return Sparse(indptr, self.indices[entries], self.data[entries])


@compiled
def grouped_sums(group: Ints, count: int, factors: Floats, columns: Floats) -> Floats:
    """`sums[p, g, k]` is the sum of `factors[p]` × column k over the rows of group g."""
    sums = np.zeros((len(factors), count, columns.shape[1]))
    for p in range(len(factors)):
        for row in range(len(group)):
            factor, place = factors[p, row], np.uint64(group[row])
            if factor != 0:
                for k in range(columns.shape[1]):
                    sums[p, place, k] += factor * columns[row, k]
    return sums


@compiled
def add_by_visit(out: Floats, visit: Ints, factors: Floats, by_cell: Floats) -> None:
    """Adds each cell's factor × `by_cell[cell, p]` to `out[p, visit[cell], 0]`."""
    for p in range(len(out)):
        for cell in range(len(visit)):
            out[p, visit[cell], 0] += factors[cell] * by_cell[cell, p]


@compiled
def add_sparse_dense(out: Floats, sparse: Sparse, weights: Floats, dense: Floats) -> None:
    """out += sparseᵀ diag(weights) dense"""
    indptr, indices, data = sparse
    for row in range(len(weights)):
        for entry in range(indptr[row], indptr[row + 1]):
            factor, i = weights[row] * data[entry], indices[entry]
            for k in range(dense.shape[1]):
                out[i, k] += factor * dense[row, k]


@compiled
def add_sparse_sparse(out: Floats, left: Sparse, weights: Floats, right: Sparse) -> None:
    """out += leftᵀ diag(weights) right"""
    for row in range(len(weights)):
        for i in range(left.indptr[row], left.indptr[row + 1]):
            for j in range(right.indptr[row], right.indptr[row + 1]):
                out[left.indices[i], right.indices[j]] += (
                    left.data[i] * weights[row] * right.data[j]
                )


@compiled
def mixed_rows(mixing: Sparse, dense: Floats) -> Floats:
    """mixing @ dense. Successive entries in one column, as of a visit's cells, cost only one."""
    out = np.zeros((len(mixing.indptr) - 1, dense.shape[1]))
    for row in range(len(out)):
        factor, end = 0.0, mixing.indptr[row + 1]
        for entry in range(mixing.indptr[row], end):
            factor, source = factor + mixing.data[entry], mixing.indices[entry]
            if factor != 0 and (entry + 1 == end or mixing.indices[entry + 1] != source):
                for k in range(dense.shape[1]):
                    out[row, k] += factor * dense[source, k]
                factor = 0.0
    return out


@compiled
def mixed_sparse_rows(mixing: Sparse, sparse: Sparse, columns: int) -> Floats:
    """mixing @ sparse, as a dense matrix."""
    out = np.zeros((len(mixing.indptr) - 1, columns))
    for row in range(len(out)):
        for entry in range(mixing.indptr[row], mixing.indptr[row + 1]):
            source = mixing.indices[entry]
            for k in range(sparse.indptr[source], sparse.indptr[source + 1]):
                out[row, sparse.indices[k]] += mixing.data[entry] * sparse.data[k]
    return out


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
