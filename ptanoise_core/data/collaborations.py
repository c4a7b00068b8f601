"""Which collaborations took a pulsar's TOAs."""

import re

import numpy as np

from .pulsar import Pulsar

_BACKENDS = {
    "EPTA": r"(EFF|JBO|LEAP|NRT|SRT|WSRT)\..+",
    "InPTA": r"(GM_GWB|uGMRT)_.+",
    "MPTA": r"KAT_MKBF",
    "NANOGrav": r".+_(G?ASP|[GPY]UPPI)",
    "PPTA": r"(UWL|PDFB\d?|CASPSR|CPSR2|WBCORR)_.+",
}
"""How each one's releases name their backends."""


def collaborations_of(pulsar: Pulsar) -> tuple[str, ...]:
    """By each TOA's -pta, or else by its backend: PPTA's wide-band TOAs have no -pta.

    In alphabetical order, and with "" if some TOAs tell nothing.
    """
    spellings = {name.lower(): name for name in _BACKENDS}
    stated = pulsar.flags.get("pta", np.full(pulsar.n_toas, ""))
    found = {spellings.get(name.lower(), name) for name in np.unique(stated).tolist() if name}
    for backend in np.unique(pulsar.backends[stated == ""]).tolist():
        found.add(
            next((name for name, each in _BACKENDS.items() if re.fullmatch(each, backend)), "")
        )
    return tuple(sorted(found))
