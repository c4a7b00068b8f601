"""An array of pulsars that share a red process."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import InputError
from .bases import FourierBasis
from .columns import Frequencies, FrequencySet
from .parameters import ParameterList, ParameterSpace
from .priors import Fixed, Prior, Uniform
from .processes import GP, Process
from .spectra import RHO, SLOPE, FreeSpectrum, PowerLaw, Spectrum

COMMON = "crn"
COMMON_AMPLITUDE = Uniform(-18, -11)
MAX_COMMON_MODES = 200


@dataclass(frozen=True)
class RedProcess:
    """An achromatic Fourier process on `span` seconds, with a prior for each of its parameters.

    It lists its `frequencies`, in Hz, only if they are not k / span.
    """

    name: str
    kernel: Spectrum
    modes: int
    span: float
    priors: tuple[Prior, ...]
    frequencies: tuple[float, ...] = ()

    def bind(self, parameters: ParameterList) -> Process:
        gp = GP(self.name, FourierBasis(self.modes), self.kernel)
        listed = FrequencySet(np.array(self.frequencies))
        basis = listed if self.frequencies else Frequencies(self.modes, self.span)
        process = Process(gp, basis, parameters)
        for slot, prior in zip(process.slots, self.priors, strict=True):
            # A stored normal prior comes without its bounds.
            limits = parameters[slot].quantity.limits
            parameters[slot] = replace(parameters[slot], prior=prior.within(limits))
        return process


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
            SLOPE.check(Fixed(self.gamma), "gamma")
            if self.free_spectrum:
                raise InputError("A free spectrum has no γ to fix.")

    @property
    def title(self) -> str:
        slope = "free γ" if self.gamma is None else f"γ = {self.gamma:.3g}"
        shape = "free spectrum" if self.free_spectrum else f"power law, {slope}"
        return f"Common {shape}, {self.modes} modes"

    def process(self, span: float) -> RedProcess:
        """On the array's `span` in seconds."""
        if self.free_spectrum:
            return RedProcess(COMMON, FreeSpectrum(), self.modes, span, (RHO.default,) * self.modes)
        gamma = SLOPE.default if self.gamma is None else Fixed(float(self.gamma))
        return RedProcess(COMMON, PowerLaw(), self.modes, span, (COMMON_AMPLITUDE, gamma))


@dataclass(frozen=True)
class ArrayPulsar:
    """One pulsar of an array, with all but its red noise fixed at the best draw of its `run`.

    `constant` is the share of its ln L that no red process changes, and `direction` an equatorial
    unit vector.
    """

    name: str
    run: str
    constant: float
    red: RedProcess | None
    direction: tuple[float, ...] | None


class ArrayModel(ParameterSpace):
    """The `common` process that `shared` describes, and each pulsar's intrinsic one or None."""

    def __init__(self, common: RedProcess, pulsars: Sequence[ArrayPulsar]) -> None:
        parameters = ParameterList()
        self.shared, self.pulsars, self.common = common, pulsars, common.bind(parameters)
        self.reds = [each.red.bind(parameters) if each.red else None for each in pulsars]
        self.processes = [*filter(None, self.reds), self.common]
        self.pulsar_names = [each.name for each in pulsars]
        self.directions = np.array([each.direction or [np.nan] * 3 for each in pulsars])
        super().__init__(parameters)
