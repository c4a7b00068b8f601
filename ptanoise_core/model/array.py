"""An array of pulsars that share a red process."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import InputError
from ..units import MICROSECOND, Floats, Ints
from .bases import Frequencies
from .kernels import AMPLITUDE, KERNELS, RHO, SLOPE, Spectrum
from .parameters import Parameter
from .priors import Prior, Uniform
from .space import ParameterSpace

COMMON = "crn"
COMMON_AMPLITUDE = Uniform(-18, -11)
MAX_COMMON_MODES = 200


@dataclass(frozen=True)
class Common:
    """A power law, with γ free unless `gamma` fixes it, or a free spectrum."""

    modes: int = 30
    gamma: float | None = None
    free_spectrum: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.modes, int) or not 1 <= self.modes <= MAX_COMMON_MODES:
            raise InputError(f"modes = {self.modes}: give a number from 1 to {MAX_COMMON_MODES}.")
        if self.gamma is not None:
            SLOPE.check(self.gamma, "gamma")
            if self.free_spectrum:
                raise InputError("A free spectrum has no γ to fix.")

    @property
    def title(self) -> str:
        slope = "free γ" if self.gamma is None else f"γ = {self.gamma:.3g}"
        shape = "free spectrum" if self.free_spectrum else f"power law, {slope}"
        return f"Common {shape}, {self.modes} modes"

    def process(self, span: float) -> dict[str, Any]:
        """In the form of `Term.of`."""
        gamma = SLOPE.default if self.gamma is None else float(self.gamma)
        priors = [RHO.default] * self.modes if self.free_spectrum else [COMMON_AMPLITUDE, gamma]
        kind = "free_spectrum" if self.free_spectrum else "powerlaw"
        return describe_term(COMMON, kind, Frequencies(self.modes, span), priors)


def describe_term(
    name: str, kind: str, basis: Frequencies, priors: Sequence[Prior]
) -> dict[str, Any]:
    limits = [[p.low, p.high] if isinstance(p, Uniform) else p for p in priors]
    size = {"modes": len(basis.frequencies), "span": basis.span}
    return {"name": name, "kind": kind, "priors": limits, **size}


@dataclass(frozen=True, eq=False)
class Term:
    """An achromatic Fourier process, and its `slots` among the array's parameters."""

    kernel: Spectrum
    basis: Frequencies
    slots: Ints

    @classmethod
    def of(cls, described: Mapping[str, Any], parameters: list[Parameter]) -> Term:
        """Appends its own to `parameters`."""
        name, kernel, first = described["name"], KERNELS[described["kind"]], len(parameters)
        assert isinstance(kernel, Spectrum)
        for number, limits in enumerate(described["priors"]):
            prior = Uniform(*limits) if isinstance(limits, list) else float(limits)
            quantity = kernel.quantities[number % len(kernel.quantities)]
            parameter = Parameter(f"{name}_{quantity.key}", name, quantity, prior)
            if quantity is RHO:
                parameter = replace(parameter, name=f"{parameter.name}_{number}", element=number)
            parameters.append(parameter)
        basis = Frequencies(described["modes"], described["span"])
        return cls(kernel, basis, np.arange(first, len(parameters)))

    @property
    def size(self) -> int:
        return 2 * len(self.basis.frequencies)

    @property
    def is_power_law(self) -> bool:
        return self.kernel.quantities == (AMPLITUDE, SLOPE)

    def variances(self, own_values: Floats) -> Floats:
        """Of each column, in µs²."""
        return self.kernel.entries(self.basis, own_values, 1) / MICROSECOND**2


class ArrayModel(ParameterSpace):
    """The common process, and each pulsar's own red noise or None."""

    def __init__(self, common: Mapping[str, Any], members: Sequence[Mapping[str, Any]]) -> None:
        parameters: list[Parameter] = []
        self.common = Term.of(common, parameters)
        self.reds = [each["red"] and Term.of(each["red"], parameters) for each in members]
        self.pulsar_names: list[str] = [each["pulsar"] for each in members]
        self.directions = np.array([each["direction"] or [np.nan] * 3 for each in members])
        super().__init__(parameters)
