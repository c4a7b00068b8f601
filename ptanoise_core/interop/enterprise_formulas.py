"""Bases, kernels and waveforms that enterprise 3.5.0 and enterprise_extensions 3.0.3 lack."""

from typing import Any

import numpy as np
from enterprise import constants
from enterprise.signals import parameter, utils


def band_basis(toas: Any, freqs: Any, dt: float, edges: list[float]) -> Any:
    """The time x frequency basis. That of enterprise_extensions 3.0.3 fails on NumPy 2.5."""
    band, blocks = np.digitize(freqs, edges), []
    for number in np.unique(band[(band > 0) & (band < len(edges))]):
        bins = utils.create_quantization_matrix(toas[band == number], dt=dt, nmin=1)[0]
        blocks.append(np.zeros((len(toas), bins.shape[1])))
        blocks[-1][band == number] = bins
    columns = np.hstack(blocks)
    counts = columns.sum(axis=0)
    return columns, {"avetoas": toas @ columns / counts, "avefreqs": freqs @ columns / counts}


def conjunction_basis(toas: Any, elongations: Any) -> Any:
    """Triangles two years wide, at whole years from the TOA that is nearest to the Sun."""
    years = (toas - toas[np.argmin(elongations)]) / constants.yr
    peaks = np.arange(np.floor(years.min()) + 1, np.ceil(years.max()))
    return np.clip(1 - np.abs(years[:, None] - peaks), 0, None), peaks


def sw_dm_wn_prior(labels: Any, log10_sigma_ne: float) -> Any:
    return np.full(len(labels), 100.0**log10_sigma_ne)


def matern_kernel(nodes: Any, log10_sigma: float, log10_ell: float, nu: float) -> Any:
    """With (sigma / 500)^2 on the diagonal, like the kernels of enterprise_extensions."""
    x = np.sqrt(2 * nu) * np.abs(nodes[:, None] - nodes) / (10**log10_ell * constants.day)
    polynomial = 1 if nu == 0.5 else 1 + x if nu == 1.5 else 1 + x + x**2 / 3
    return 100**log10_sigma * (polynomial * np.exp(-x) + np.eye(len(nodes)) / 500**2)


@parameter.function
def chrom_gaussian(
    toas: Any,
    freqs: Any,
    *,
    log10_Amp: float = -7,
    epoch: float = 54000,
    log10_sigma: float = 2,
    sign_param: float = -1,
    idx: float = 2,
) -> Any:
    bump = np.exp(-0.5 * ((toas / constants.day - epoch) / 10**log10_sigma) ** 2)
    return np.sign(sign_param) * 10**log10_Amp * bump * (1400 / freqs) ** idx


@parameter.function
def chrom_step(
    toas: Any,
    freqs: Any,
    *,
    log10_Amp: float = -7,
    t0: float = 54000,
    sign_param: float = -1,
    idx: float = 2,
) -> Any:
    is_after = toas >= t0 * constants.day
    return np.sign(sign_param) * 10**log10_Amp * is_after * (1400 / freqs) ** idx
