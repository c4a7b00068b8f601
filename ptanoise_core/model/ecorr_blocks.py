"""How ECORR ties TOAs together.

Each epoch of each ECORR has one random *offset*, which its TOAs share. A *block* is a set of
offsets that shared TOAs connect, and the white noise is independent between blocks. A *cell* holds
the TOAs of one backend's epoch that have the same EFAC and the same offsets.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from ..data.epochs import Epochs, Visits, extremes
from ..data.pulsar import Pulsar
from ..errors import InputError
from ..units import Floats, Ints
from .ecorr import Ecorr

MAX_RANK = 100


class Pattern(NamedTuple):
    """Block b has the offsets from `offset_bounds[b]` on, and the `cells` from `cell_bounds[b]` on.

    Cell c shares the offsets `members` from `member_bounds[c]` on.
    """

    offset_bounds: Ints
    cell_bounds: Ints
    cells: Ints
    member_bounds: Ints
    members: Ints


class EcorrBlocks:
    """`efac_of_toa` numbers the sets of TOAs that have one EFAC.

    Attributes:
        visits: the backends' epochs, joined where they share an offset.
        n_brief: this many offsets, which come first, lie in blocks that lie within one visit.
        term: the number among `terms` of each offset's ECORR.
        shares: is 1 where a TOA (a row) has an offset (a column).
    """

    def __init__(
        self, pulsar: Pulsar, epochs: Epochs, terms: Sequence[Ecorr], efac_of_toa: Ints
    ) -> None:
        rows, offsets, term = _shared(terms)
        linked = _connected(epochs.of_toa[rows], offsets, (len(epochs), len(term)))
        self.visits = Visits.of(pulsar, epochs, linked[: len(epochs)])

        block = _connected(offsets, rows, (len(term), pulsar.n_toas))[: len(term)]
        is_long = np.not_equal(*extremes(block[offsets], self.visits.of_toa[rows]))
        order = np.lexsort((block, is_long[block]))
        self.n_brief, self.term = int((~is_long[block]).sum()), term[order]
        self.block = np.cumsum(np.diff(block[order], prepend=-1) != 0) - 1
        entries = (np.ones(len(rows)), (rows, np.argsort(order)[offsets]))
        self.shares = csr_array(entries, shape=(pulsar.n_toas, len(term)))
        self.shares.sort_indices()
        self._check_ranks(terms)

        self.cell_of_toa, first_rows = _cells(self.shares, epochs.of_toa, efac_of_toa)
        self.epoch_of_cell = epochs.of_toa[first_rows]
        self.pattern = self._pattern(self.shares[first_rows])

    def _check_ranks(self, terms: Sequence[Ecorr]) -> None:
        if (ranks := np.bincount(self.block)).max(initial=0) > MAX_RANK:
            involved = np.unique(self.term[self.block == ranks.argmax()])
            names = dict.fromkeys(terms[n].layer.name or "[white]" for n in involved)
            raise InputError(
                f"The ECORR epochs of {', '.join(names)} overlap in a chain of {ranks.max():,}; "
                f"the limit is {MAX_RANK}. Shorten epoch_seconds, or model noise that lasts so "
                "long as a [[gp]]."
            )

    def _pattern(self, of_cells: csr_array) -> Pattern:
        bounds, members = of_cells.indptr.astype(np.intp), of_cells.indices.astype(np.intp)
        cells = np.flatnonzero(np.diff(bounds))
        block, numbers = self.block[members[bounds[cells]]], np.arange(self.n_blocks + 1)
        order = np.argsort(block, kind="stable")
        edges = (self.block.searchsorted(numbers), block[order].searchsorted(numbers))
        return Pattern(*edges, cells[order], bounds, members)

    @property
    def n_blocks(self) -> int:
        return int(self.block.max(initial=-1)) + 1

    @cached_property
    def first_rows(self) -> Ints:
        """A TOA of each offset."""
        by_offset = self.shares.tocsc()
        return by_offset.indices[by_offset.indptr[:-1]]

    def overlapping_terms(self) -> list[Ints]:
        """The numbers of the terms, in the sets that blocks connect."""
        count = int(self.term.max(initial=-1)) + 1
        labels = _connected(self.term, self.block, (count, self.n_blocks))[:count]
        return [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def modes(self, weights: Floats, variances: Floats) -> tuple[csr_array, Floats]:
        """Orthogonal columns E, and their squared lengths, with W^½ N W^½ = 1 + E Eᵀ.

        W holds the TOAs' `weights`, and the offsets have these `variances`.
        """
        columns = csr_array(self.shares * np.sqrt(weights)[:, None] * np.sqrt(variances))
        overlaps, bounds = columns.T @ columns, self.pattern.offset_bounds
        lengths, rotation = overlaps.diagonal(), csr_array(overlaps.shape)
        for rank in np.unique(ranks := np.diff(bounds)):
            offsets = bounds[:-1][ranks == rank, None] + np.arange(rank)
            places = offsets.repeat(rank), np.tile(offsets, rank).ravel()
            lengths[offsets], axes = np.linalg.eigh(overlaps[places].reshape(-1, rank, rank))
            rotation += csr_array((axes.ravel(), places), shape=overlaps.shape)
        return columns @ rotation, np.maximum(lengths, 0)


def _shared(terms: Sequence[Ecorr]) -> tuple[Ints, Ints, Ints]:
    """Every pair of a TOA and an offset that it has, and the term of each offset."""
    counts = np.array([term.n_epochs for term in terms], dtype=np.intp)
    rows, offsets = [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
    for term, first in zip(terms, np.cumsum(counts) - counts, strict=True):
        rows.append(term.rows[term.epoch >= 0])
        offsets.append(term.epoch[term.epoch >= 0] + first)
    return np.concatenate(rows), np.concatenate(offsets), np.arange(len(terms)).repeat(counts)


def _connected(left: Ints, right: Ints, sizes: tuple[int, int]) -> Ints:
    """Numbers the sets that these pairs connect, in order: for all on the left, then the right."""
    links = coo_array((np.ones(len(left)), (left, right + sizes[0])), shape=(sum(sizes),) * 2)
    return connected_components(links, directed=False)[1].astype(np.intp)


def _cells(shares: csr_array, epoch: Ints, efac: Ints) -> tuple[Ints, Ints]:
    """Each TOA's cell, in the order of the epochs, and a TOA of each cell."""
    depths = np.diff(shares.indptr)
    keys = np.full((depths.max() + 2, len(epoch)), -1)
    rows = np.arange(len(epoch)).repeat(depths)
    keys[np.arange(len(rows)) - shares.indptr[rows], rows] = shares.indices
    keys[-2:] = efac, epoch
    order = np.lexsort(keys)
    opens = np.append(True, np.diff(keys[:, order]).any(axis=0))
    cell = np.empty(len(order), np.intp)
    cell[order] = np.cumsum(opens) - 1
    return cell, order[opens]
