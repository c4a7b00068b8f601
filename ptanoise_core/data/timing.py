"""The timing model as the likelihood sees it: DMX kept or replaced, columns orthonormal."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal, Protocol

import numpy as np
from scipy.linalg import orth, qr, solve_triangular

from ..errors import InputError
from ..units import DAY, DISPERSION, YEAR, Floats, Mask
from .epochs import group_times
from .flags import WIND_COLUMNS
from .pulsar import Pulsar, check_size

DmxChoice = Literal["replace", "keep"] | float
"""Replace DMX by a polynomial, keep it, or build new windows this many days wide."""

_REDUNDANT = 1e-10


class NoDmxValuesError(InputError):
    """DMX was fitted, but the file does not say what was removed."""


@dataclass(frozen=True, eq=False)
class Timing:
    """Residuals and the timing columns that are marginalised with them.

    Attributes:
        residuals: in seconds, with the DMX delays added back unless DMX is kept.
        columns: the independent timing columns.
        basis: their orthonormal form. Gram-Schmidt order makes them the same on every machine, so
            stored coefficients stay valid.
        dm_part: takes coefficients of `basis` to those of the part that DM columns contribute.
        dm_removed: the DMX values still missing from the residuals, in pc cm⁻³ per TOA.
        description: which columns these are. Runs that differ in it cannot be ranked together.
    """

    residuals: Floats
    columns: Floats
    basis: Floats
    dm_part: Floats
    dm_removed: Floats
    description: str

    @cached_property
    def offset(self) -> Floats:
        """The coefficients of `basis` in the residuals, in seconds."""
        return self.basis.T @ self.residuals

    def post_fit(self, errors: Floats) -> Floats:
        """Residuals after a weighted least-squares fit of the timing model alone."""
        whitened = qr(self.basis / errors[:, None], mode="economic")[0]
        scaled = self.residuals / errors
        return (scaled - whitened @ (whitened.T @ scaled)) * errors


class FurtherColumns(Hashable, Protocol):
    """Timing columns that a noise model adds. As text, it describes them."""

    def columns(self, pulsar: Pulsar) -> Floats: ...


@lru_cache(maxsize=8)
def prepare_timing(
    pulsar: Pulsar,
    dmx: DmxChoice = "replace",
    dm_terms: int = 3,
    restores_wind: bool = False,
    further: tuple[FurtherColumns, ...] = (),
) -> Timing:
    """The residuals and timing columns for a noise model.

    Args:
        dmx: "keep" the file's windows, "replace" them, or the width of new ones in days.
        dm_terms: how many of DM2, DM1 and DM replace them.
        restores_wind: adds the par file's solar wind back, for a model that has one.
    """
    if restores_wind and pulsar.applied_wind is not None:
        restored_pulsar = _with_wind_restored(pulsar)
        timing = prepare_timing(restored_pulsar, dmx, dm_terms, further=further)
        if restored_pulsar.design_names == pulsar.design_names:
            return timing
        return replace(timing, description=f"{timing.description}, less the solar wind's columns")
    unit_dm = DISPERSION / pulsar.radio_mhz**2
    years = (pulsar.site_toas - (pulsar.site_toas.min() + pulsar.site_toas.max()) / 2) / YEAR
    polynomial = unit_dm[:, None] * np.vander(years, 3, increasing=True)
    is_dmx = dmx_columns(pulsar)
    is_polynomial, on_polynomial = _lying_in(polynomial, pulsar.design)
    others = pulsar.design[:, ~is_dmx & ~is_polynomial]
    removed, added = released_dmx(pulsar), "".join(f", with {each}" for each in further)

    def completed(residuals: Floats, dm_columns: Floats, lacking: Floats, text: str) -> Timing:
        rest = others
        for each in further:
            rest = np.hstack(
                [rest, _not_among(each.columns(pulsar), np.hstack([dm_columns, rest]))]
            )
        return _orthonormalise(residuals, dm_columns, rest, lacking, text + added)

    if dmx == "keep" or (dmx == "replace" and not has_dmx(pulsar)):
        dm_columns = pulsar.design[:, is_dmx | is_polynomial]
        description = "DMX kept" if has_dmx(pulsar) else "the file's own timing model"
        return completed(pulsar.residuals, dm_columns, removed, description)

    _require_dmx_values(pulsar, is_dmx)
    if dmx == "replace":
        # The file's own DM terms are snapped onto ours, so that they cancel exactly.
        dm_columns = np.hstack([polynomial[:, 3 - dm_terms :], on_polynomial])
        description = f"DMX replaced by {dm_terms} DM terms"
    else:
        window = group_times(pulsar.site_toas, float(dmx) * DAY)
        check_size(pulsar.n_toas, int(window.max()) + 1 + others.shape[1])
        dm_columns = unit_dm[:, None] * (window[:, None] == np.arange(window.max() + 1))
        description = f"new DMX windows of {dmx:g} days"
    restored = pulsar.residuals + removed * unit_dm
    return completed(restored, dm_columns, np.zeros(pulsar.n_toas), description)


def _with_wind_restored(pulsar: Pulsar) -> Pulsar:
    """Without the par file's solar wind, so that a fitted density is not a mere excess over it."""
    assert pulsar.applied_wind is not None
    kept = [i for i, name in enumerate(pulsar.design_names) if not name.startswith(WIND_COLUMNS)]
    return replace(
        pulsar,
        residuals=pulsar.residuals + pulsar.applied_wind,
        applied_wind=None,
        design=pulsar.design[:, kept] if pulsar.design_names else pulsar.design,
        design_names=tuple(pulsar.design_names[i] for i in kept),
    )


def weighted_rms(pulsar: Pulsar) -> float:
    """In seconds, with raw errors and the file's own timing model projected out."""
    residuals = prepare_timing(pulsar, "keep").post_fit(pulsar.errors)
    return float(np.sqrt(np.average(residuals**2, weights=pulsar.errors**-2)))


def has_dmx(pulsar: Pulsar) -> bool:
    return bool(pulsar.dmx) or bool(dmx_columns(pulsar).any())


def released_dmx(pulsar: Pulsar) -> Floats:
    """The DMX value at each TOA in pc cm⁻³; zero outside the windows."""
    values = np.zeros(pulsar.n_toas)
    for window in pulsar.dmx:
        values[pulsar.in_window(window)] += window.value
    return values


def dmx_columns(pulsar: Pulsar) -> Mask:
    """Without names, a DMX column is K/ν² for all TOAs of a stretch of time, and zero elsewhere."""
    if pulsar.design_names:
        return np.array([name.startswith("DMX_") for name in pulsar.design_names])
    as_dm = np.abs(pulsar.design) * (pulsar.radio_mhz**2 / DISPERSION)[:, None]
    found = np.zeros(pulsar.design.shape[1], dtype=bool)
    for index, column in enumerate(as_dm.T):
        inside = column != 0
        if 0 < inside.sum() < len(inside) and np.allclose(column[inside], 1, atol=1e-3):
            times, outside = pulsar.site_toas[inside], pulsar.site_toas[~inside]
            found[index] = not ((outside > times.min()) & (outside < times.max())).any()
    return found


def _require_dmx_values(pulsar: Pulsar, is_dmx: Mask) -> None:
    fitted = pulsar.design[:, is_dmx].any(axis=1)
    covered = np.zeros(pulsar.n_toas, dtype=bool)
    for window in pulsar.dmx:
        covered |= pulsar.in_window(window)
    if (fitted & ~covered).any():
        share = f" for {(fitted & ~covered).sum()} of its TOAs" if pulsar.dmx else ""
        raise NoDmxValuesError(
            f"The file of {pulsar.name} has DMX columns but holds no DMX values{share}, so the DM "
            'signal that DMX removed cannot be restored. Keep DMX instead (dmx = "keep").'
        )


def _lying_in(space: Floats, columns: Floats) -> tuple[Mask, Floats]:
    """Which columns lie in the span of `space`, and their projections onto it."""
    frame = qr(space, mode="economic")[0]
    weights = frame.T @ columns
    squared = np.einsum("ij,ij->j", columns, columns)
    inside = (squared > 0) & (np.sum(weights**2, axis=0) > (1 - 1e-8) * squared)
    return inside, frame @ weights[:, inside]


def _not_among(new: Floats, columns: Floats) -> Floats:
    """Without those that `columns` have already, such as DM1, if in the telescope's time.

    The slight difference between two versions of one column would be fitted as a column itself.
    """
    if not new.size or not (same := _lying_in(new, columns)[1]).size:
        return new
    kept: list[int] = []
    for number in range(new.shape[1]):
        known = np.hstack([same, new[:, kept]])
        frame = orth(known / np.linalg.norm(known, axis=0), rcond=1e-4)
        if not _lying_in(frame, new[:, [number]])[0][0]:
            kept.append(number)
    return new[:, kept]


def _orthonormalise(
    residuals: Floats, dm_columns: Floats, others: Floats, dm_removed: Floats, description: str
) -> Timing:
    columns = np.hstack([dm_columns, others])
    norms = np.linalg.norm(columns, axis=0)
    kept = np.flatnonzero(norms > 0)
    basis, triangle = qr(columns[:, kept] / norms[kept], mode="economic")
    while len(redundant := np.flatnonzero(np.abs(np.diag(triangle)) < _REDUNDANT)):
        # Columns after a redundant one are judged afresh: it lent them a spurious direction.
        kept = np.delete(kept, redundant[0])
        rotation, triangle = qr(np.delete(triangle, redundant[0], axis=1), mode="economic")
        basis = basis @ rotation
    if len(kept) >= len(residuals):
        raise InputError(
            f"The timing model has {len(kept)} independent columns for {len(residuals)} TOAs, "
            "which leaves nothing for a noise model to fit."
        )
    signs = np.sign(np.diag(triangle))
    triangle *= signs[:, None]
    is_dm = kept < dm_columns.shape[1]
    dm_part = triangle[:, is_dm] @ solve_triangular(triangle, np.eye(len(kept)))[is_dm]
    return Timing(
        residuals,
        columns[:, kept],
        np.ascontiguousarray(basis * signs),
        dm_part,
        dm_removed,
        description,
    )
