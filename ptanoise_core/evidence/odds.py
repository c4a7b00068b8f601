"""Bayes factors, some of which are only bounds."""

import math
from dataclasses import dataclass
from typing import Literal

from scipy.special import betaincinv

from ..sampling.diagnostics import mean_ess
from ..units import Floats, Mask
from .bridge import Evidence

MIN_VISITS = 10
"""With fewer effective draws in a region, its probability is given as a 95% upper limit."""


@dataclass(frozen=True)
class BayesFactor:
    """ln B is `value` ± `error`, or where `relation` is not "=", only bounded by `value`."""

    value: float
    error: float = 0.0
    relation: Literal["=", ">", "<"] = "="

    @classmethod
    def between(cls, one: Evidence, other: Evidence) -> BayesFactor:
        return cls(one.value - other.value, math.hypot(one.error, other.error))

    def shifted(self, ln_factor: float, error: float = 0.0) -> BayesFactor:
        total = math.hypot(self.error, error) if self.relation == "=" else 0.0
        return BayesFactor(self.value + ln_factor, total, self.relation)

    def inverse(self) -> BayesFactor:
        relation: Literal["=", ">", "<"] = ">" if self.relation == "<" else "<"
        return BayesFactor(-self.value, self.error, "=" if self.relation == "=" else relation)

    def __str__(self) -> str:
        """As log10 B."""
        value, error = self.value / math.log(10), self.error / math.log(10)
        text = (
            f"{value:.2f} ± {error:.2f}" if self.relation == "=" else f"{self.relation} {value:.2f}"
        )
        return text.replace("-", "−")


def ln_share(inside: Mask, mixing: Floats | None = None) -> BayesFactor:
    """The log of the share of (chain, draw) that is `inside`, or an upper limit on it.

    Where too few draws are inside to tell their own autocorrelation, `mixing` stands in for it.
    """
    share, size = float(inside.mean()), mean_ess(inside.astype(float))
    if share * size >= MIN_VISITS:
        return BayesFactor(math.log(share), math.sqrt((1 - share) / (share * size)))
    size = size if mixing is None else min(size, mean_ess(mixing))
    return BayesFactor(
        math.log(betaincinv(share * size + 1, max((1 - share) * size, 1e-9), 0.95)), 0, "<"
    )
