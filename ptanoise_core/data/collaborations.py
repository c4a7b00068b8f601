"""Which collaborations took a pulsar's TOAs."""

import re

import numpy as np

from .pulsar import Pulsar

_BACKENDS = {
    "EPTA": r"(EFF|JBO|LEAP|NRT|SRT|WSRT)\..+",
    "InPTA": r"(GM_GWB|uGMRT)_.+",
    "MPTA": r"KAT_MKBF",
    "PPTA": r"(UWL|PDFB\d?|CASPSR|CPSR2|WBCORR)_.+",
}
"""How releases name their backends. NANOGrav's TOAs have -pta, and others use its backends too."""
_SPELLINGS = {name.lower(): name for name in (*_BACKENDS, "NANOGrav")}


def collaborations_of(pulsar: Pulsar) -> tuple[str, ...]:
    """By each TOA's -pta, or else by its backend: PPTA's wide-band TOAs have no -pta.

    In alphabetical order, and with "" if some TOAs tell nothing.
    """
    stated = pulsar.flags.get("pta")
    found = {_SPELLINGS.get(name.lower(), name) for name in pulsar.provenance.collaborations}
    if stated is not None or not found:
        backends = pulsar.backends if stated is None else pulsar.backends[stated == ""]
        found.update(map(_user_of, np.unique(backends).tolist()))
    return tuple(sorted(found))


def _user_of(backend: str) -> str:
    return next((name for name, pattern in _BACKENDS.items() if re.fullmatch(pattern, backend)), "")
