"""NANOGrav's 15-year dictionaries hold the red noise's −γ. Any other negative γ is real."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from ..data.pulsar import Pulsar
from ..errors import InputError

RED_GAMMA = "red_noise_gamma"
RED_GAMMA_SIGN = "red_noise_gamma_sign"
"""The entry with which a dictionary says what its negative red_noise_gamma is: 1 γ, or -1 −γ."""

_NANOGRAV_WHITE = re.compile(r".+_(G?ASP|[GPY]UPPI)_(efac|log10_t2equad|log10_ecorr)")


def stating_sign[Value](noise: Mapping[str, Value]) -> dict[str, Value | int]:
    """For a dictionary of true γ, so that it is not taken for NANOGrav's."""
    is_negative = any(
        name.endswith(RED_GAMMA) and isinstance(value, float) and value < 0
        for name, value in noise.items()
    )
    return {**noise, RED_GAMMA_SIGN: 1} if is_negative else {**noise}


def is_negated(
    pulsar: Pulsar, name: str, noise: Mapping[str, Any], short_names: Collection[str]
) -> bool:
    """Whether the negative red-noise slope `noise[name]` is −γ.

    `short_names` are those of the pulsar's entries, without the pulsar's.
    """
    if RED_GAMMA_SIGN in noise:
        if noise[RED_GAMMA_SIGN] not in (1, -1):
            raise InputError(f"{RED_GAMMA_SIGN} = {noise[RED_GAMMA_SIGN]!r}: give 1 or -1.")
        return bool(noise[RED_GAMMA_SIGN] == -1)
    white = set(short_names) - {RED_GAMMA, "red_noise_log10_A"}
    slopes = [v for n, v in noise.items() if n.endswith(RED_GAMMA) and isinstance(v, int | float)]
    if white and all(map(_NANOGRAV_WHITE.fullmatch, white)) and max(slopes, default=0) < 0:
        return True
    if pulsar.truth is not None or pulsar.provenance.collaborations != ("NANOGrav",):
        return False
    if pulsar.noise.get(f"{pulsar.name}_{RED_GAMMA}") == noise[name]:
        return RED_GAMMA_SIGN not in pulsar.noise
    raise InputError(
        f"{name} = {noise[name]:g} could be a negative γ, or −γ as in NANOGrav's 15-year "
        f'dictionary. Write γ itself; if it is negative, add the entry "{RED_GAMMA_SIGN}": 1.'
    )
