"""Whether each pulsar has the common process, with its intrinsic red noise integrated out."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from ..evidence.bridge import Evidence
from ..evidence.odds import BayesFactor
from ..likelihood.array import ArrayLikelihood
from ..likelihood.conditional import integrated
from ..model.array import ArrayModel
from ..sampling.mixture import Mixture
from ..sampling.moves import Block
from ..units import Floats

_NULL_DRAWS, _BATCHES, _BATCH_DRAWS = 4000, 8, 20
_MIN_WEIGHT = 30
"""Importance sampling with fewer effective draws cannot tell its own error."""


@dataclass(frozen=True, eq=False)
class PowerLawGrid:
    """Points of a common power law's uniform prior, dense where its posterior lies."""

    amplitudes: Floats
    gammas: Floats
    ln_weights: Floats

    @classmethod
    def of(cls, model: ArrayModel, values: Floats) -> PowerLawGrid:
        axes = []
        for slot, coarse, fine in zip(model.common.slots, (71, 15), (90, 18), strict=True):
            low, high, draws = model.low[slot], model.high[slot], values[:, slot]
            near = np.linspace(draws.min() - draws.std(), draws.max() + draws.std(), fine).clip(
                low, high
            )
            wide = np.linspace(low, high, coarse)
            points = np.union1d(near, wide[(wide <= near[0]) | (wide >= near[-1])])
            widths = np.diff(np.r_[low, (points[1:] + points[:-1]) / 2, high])
            axes.append((points, np.log(widths / (high - low)) if high > low else np.zeros(1)))
        (amplitudes, down), (gammas, across) = axes
        return cls(amplitudes, gammas, down[:, None] + across)


@dataclass(frozen=True, eq=False)
class PulsarEvidence:
    """One pulsar's evidence without the common process, and on a grid of it.

    `table` is (batch, amplitude, γ) and `baseline` is by batch; batches are independent estimates.
    """

    null: Evidence | None
    table: Floats | None
    baseline: Floats


def pulsar_evidence(
    likelihood: ArrayLikelihood, pulsar: int, guides: list[Floats], grid: PowerLawGrid | None
) -> PulsarEvidence:
    """`guides` are sets of the array's values that cover this pulsar's red noise."""
    red, constant = likelihood.bound.reds[pulsar], likelihood.bound.pulsars[pulsar].constant
    alone, rng = likelihood.without_common(pulsar)[None], np.random.default_rng(pulsar)
    rows, ln_weights = _importance_draws(likelihood.bound, pulsar, guides, rng)
    variances = (red.entries(row[red.slots]) if red else np.zeros(0) for row in rows)
    ln_ls = constant + ln_weights + [integrated(alone, each) for each in variances]
    effective = 1 / np.sum(softmax(ln_ls) ** 2)
    error = math.sqrt(max(1 / effective - 1 / len(rows), 0))
    null = Evidence(float(logsumexp(ln_ls)) - math.log(len(rows)), error)
    is_reliable = len(rows) == 1 or effective > _MIN_WEIGHT
    used = np.arange(_BATCHES * _BATCH_DRAWS).reshape(_BATCHES, -1) if len(rows) > 1 else [[0]]
    baseline = np.array([logsumexp(ln_ls[batch]) for batch in used])
    if grid is None or not is_reliable:
        return PulsarEvidence(null if is_reliable else None, None, baseline)
    table = [
        logsumexp([ln_weights[n] + _on_grid(likelihood, pulsar, rows[n], grid) for n in batch], 0)
        for batch in used
    ]
    return PulsarEvidence(null, np.array(table), baseline)


def _importance_draws(
    model: ArrayModel, pulsar: int, guides: list[Floats], rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Rows of values, and ln(prior / proposal). The guides take turns in each batch."""
    red = model.reds[pulsar]
    if red is None or not len((block := Block.of(model, red.slots)).slots):
        return model.low[None], np.zeros(1)
    mixtures = [Mixture.fit(block.to_unit(guide[:, block.slots]), 4) for guide in guides]
    units = np.stack([each.draw(_NULL_DRAWS // len(guides), rng) for each in mixtures], axis=1)
    units = units.reshape(-1, len(block.slots))
    rows = np.tile(model.low, (len(units), 1))
    rows[:, block.slots] = block.from_unit(units)
    ln_priors = np.array([block.ln_prior(unit) for unit in units])
    ln_proposals = logsumexp([mixture.ln_density(units) for mixture in mixtures], axis=0)
    return rows, math.log(len(guides)) + ln_priors - ln_proposals


def _on_grid(
    likelihood: ArrayLikelihood, pulsar: int, values: Floats, grid: PowerLawGrid
) -> Floats:
    """For each γ, one eigendecomposition gives ln L at every amplitude."""
    try:
        matrix, share = likelihood.on_common(pulsar, values)
    except np.linalg.LinAlgError:
        return np.full(grid.ln_weights.shape, -np.inf)
    common, reference = likelihood.bound.common, grid.amplitudes.mean()
    roots = np.sqrt([common.entries(np.array([reference, gamma])) for gamma in grid.gammas])
    spectra, axes = np.linalg.eigh(roots[:, :, None] * matrix[:-1, :-1] * roots[:, None])
    power = np.einsum("gij,gi->gj", axes, roots * matrix[:-1, -1]) ** 2
    scales = 100.0 ** (grid.amplitudes - reference)[:, None, None]
    growth = 1 + scales * np.maximum(spectra, 0)
    return share + (np.sum(scales * power / growth - np.log(growth), axis=2) - matrix[-1, -1]) / 2


def dropout_factors(
    pulsars: list[PulsarEvidence], grid: PowerLawGrid
) -> tuple[BayesFactor, list[BayesFactor]]:
    """The common process against none; and in all pulsars against in all but one, for each."""

    def factors(left_out: int | None) -> Floats:
        ratios = []
        for each in pulsars:
            assert each.table is not None
            kept = [n for n in range(len(each.table)) if n != left_out or len(each.table) == 1]
            ratios.append(logsumexp(each.table[kept], axis=0) - logsumexp(each.baseline[kept]))
        total = np.sum(ratios, axis=0) + grid.ln_weights
        whole = logsumexp(total)
        return np.array([whole, *(whole - logsumexp(total - ratio) for ratio in ratios)])

    jackknife = np.std([factors(batch) for batch in range(_BATCHES)], axis=0)
    found = zip(factors(None), jackknife * math.sqrt(_BATCHES - 1), strict=True)
    whole, *each = (BayesFactor(float(value), float(error)) for value, error in found)
    return whole, each
