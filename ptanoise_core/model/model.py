"""A noise model as plain values, independent of any pulsar."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ..data.pulsar import Pulsar
from ..data.timing import DmxChoice
from .bases import NodeBasis
from .ecorr import EcorrLayer
from .events import Event
from .parameters import Quantity
from .priors import Prior
from .processes import GP, RED_NOISE, USUAL_PROCESSES
from .profiles import Role
from .registry import KERNELS, WAVEFORMS
from .white import White
from .wind import N_EARTH, UNKNOWN_WIND, SolarWind, SolarWindDelay

_MOST_DESCRIBED = 4
"""A title with more processes gives only the names of all but the usual ones."""


@dataclass(frozen=True)
class Model:
    """A noise model. Build one with `read_model`, `parse_model` or `model_from_dict`."""

    label: str = ""
    dmx: DmxChoice = "replace"
    dm_terms: int = 3
    white: White = field(default_factory=White)
    gps: tuple[GP, ...] = ()
    events: tuple[Event, ...] = ()
    solar_wind: SolarWind | None = None
    fixed: Mapping[str, float] = field(default_factory=dict)
    ecorrs: tuple[EcorrLayer, ...] = ()
    priors: Mapping[str, Prior] = field(default_factory=dict)
    """Of single parameters, by name. A value in `fixed` takes their place."""

    def fixing(self, values: Mapping[str, float]) -> Model:
        return replace(self, fixed={**self.fixed, **values})

    @property
    def components(self) -> list[GP | Event]:
        return [*self.gps, *self.events]

    @property
    def names(self) -> list[str]:
        return [component.name for component in self.components]

    def gp(self, name: str) -> GP | None:
        return next((gp for gp in self.gps if gp.name == name), None)

    @property
    def red_noise(self) -> GP | None:
        """The achromatic process on all TOAs. Of several, the one with the usual name."""
        found = [gp for gp in self.gps if gp.role == "achromatic"]
        return next((gp for gp in found if len(found) == 1 or gp.name == RED_NOISE.name), None)

    def red_power_law(self, pulsar_name: str) -> list[str]:
        """The names of the red noise's log10 A and γ; none unless it is a power law."""
        if (red := self.red_noise) is None or not red.kernel.is_power_law:
            return []
        return [f"{pulsar_name}_{red.name}_{quantity.key}" for quantity in red.quantities]

    @property
    def time_steps(self) -> set[float]:
        """The dt, in days, of each time-domain process."""
        return {gp.basis.dt for gp in self.gps if isinstance(gp.basis, NodeBasis)}

    @property
    def plug_ins(self) -> dict[str, str]:
        """By name, the versions of the packages from which it takes kernels or waveforms."""
        kernels, waveforms = [gp.kernel for gp in self.gps], [e.waveform for e in self.events]
        return KERNELS.versions(kernels) | WAVEFORMS.versions(waveforms)

    def role_of(self, owner: str) -> Role:
        """The role of a component by name; anything else is a backend's white noise."""
        roles: dict[str, Role] = {SolarWindDelay.name: "solar"}
        roles |= {gp.name: gp.role for gp in self.gps}
        roles |= {event.name: "event" for event in self.events}
        return roles.get(owner, "white")

    @property
    def fixed_density(self) -> float | None:
        """The wind's, in cm⁻³, if its table fixes it and no prior by name frees it."""
        is_freed = any(name.endswith(N_EARTH.key) for name in self.priors)
        return self.solar_wind.fixed_density if self.solar_wind and not is_freed else None

    @property
    def title(self) -> str:
        """The label, or else a summary of the components."""
        is_brief = len(self.gps) > _MOST_DESCRIBED
        parts = [
            gp.name if is_brief and gp.name not in USUAL_PROCESSES else gp.title for gp in self.gps
        ]
        parts += [event.name for event in self.events]
        if (wind := self.solar_wind) is not None:
            is_fixed = self.fixed_density is not None or N_EARTH.key in self.fixed
            parts.append(
                "wind bins" if wind.is_binned else "fixed wind" if is_fixed else "free wind"
            )
        if self.dmx != "replace":
            parts.append("DMX")
        return self.label or " + ".join(parts) or "White noise only"


def wind_notes(pulsar: Pulsar, model: Model) -> list[str]:
    """What a density means on data from which an unknown wind was already removed."""
    if pulsar.wind_is_known or model.solar_wind is None:
        return []
    note = f"{UNKNOWN_WIND}, so n_earth is an excess over that wind, not a density."
    if (added := model.fixed_density or 0) > 0:
        note += f" This model adds {added:g} cm⁻³ to it, which may count the wind twice."
    return [note]


def stating_density_prior(model: Model, usual: Quantity) -> Model:
    """A wind without a prior gets that of `usual`, written out."""
    return replace(model, solar_wind=model.solar_wind and model.solar_wind.stating_prior(usual))
