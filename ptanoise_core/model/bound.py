"""A model bound to a pulsar."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..data.epochs import Epochs
from ..data.names import with_ascii_minus
from ..data.pulsar import Pulsar
from ..data.timing import prepare_timing
from ..errors import InputError, suggest
from ..toml_tables import is_number
from ..units import Floats
from .chromatic_terms import ChromaticTerms, FreeIndexTerms
from .events import EventDelay
from .model import Model
from .parameters import ParameterList, ParameterSpace
from .priors import Fixed
from .processes import PulsarProcess
from .white import WhiteNoise
from .wind import SolarWindDelay


class BoundModel(ParameterSpace):
    """The bases, waveforms and named parameters of `model` on the TOAs of `pulsar`.

    Coefficients, in µs, are those of the timing basis and then of each process.
    """

    def __init__(self, pulsar: Pulsar, model: Model) -> None:
        self.pulsar, self.model = pulsar, model
        models_wind = model.solar_wind is not None and pulsar.applied_wind is not None
        terms = ChromaticTerms.of(model.gps)
        self.timing = prepare_timing(pulsar, model.dmx, model.dm_terms, models_wind, terms)
        self.epochs = epochs = Epochs.of(pulsar)
        # Stored draws have their parameters in this order.
        parameters = ParameterList(pulsar.name)
        self.white = WhiteNoise(model.white, model.ecorrs, pulsar, epochs, parameters)
        self.visits = visits = self.white.blocks.visits
        n_free_terms = sum(each.count for each in terms if each.profile is None)
        self.n_timing = self.n_columns = int(self.timing.basis.shape[1]) + n_free_terms
        self.processes: list[PulsarProcess] = []
        for gp in model.gps:
            self.processes.append(PulsarProcess(gp, pulsar, visits, parameters, self.n_columns))
            self.n_columns = self.processes[-1].columns.stop
        self.free_terms = FreeIndexTerms(pulsar, self.timing.basis, self.processes)
        self.events = [EventDelay(event, pulsar, parameters) for event in model.events]
        self.delays: list[EventDelay | SolarWindDelay] = [*self.events]
        self.solar_wind = None
        if model.solar_wind is not None:
            self.solar_wind = SolarWindDelay(model.solar_wind, pulsar, parameters)
            self.delays.append(self.solar_wind)

        self.parameters = parameters
        self._slots = {parameter.name: slot for slot, parameter in enumerate(parameters)}
        if len(self._slots) < len(parameters):
            raise InputError("Two parameters share a name; rename one of the components.")
        placed = self._placed(model.priors, "[priors]")
        if repeated := model.priors.keys() - {name for name, _ in placed.values()}:
            raise InputError(f"[priors] gives {min(repeated)} twice; remove one of its spellings.")
        for slot, (name, prior) in placed.items():
            admitted = parameters[slot].quantity.admitted(prior, f"[priors] {name}")
            parameters[slot] = replace(parameters[slot], prior=admitted)
        for slot, value in self._by_slot(model.fixed, "[fixed]").items():
            parameters[slot] = replace(parameters[slot], prior=Fixed(value))
        super().__init__(parameters)

    def slot(self, name: str) -> int | None:
        """Where a parameter is. Its name may come with or without the pulsar's."""
        name, prefix = with_ascii_minus(name.strip()), f"{self.pulsar.name}_"
        spellings = (name, prefix + name, name.removeprefix(prefix))
        return next((self._slots[each] for each in spellings if each in self._slots), None)

    def values_from(self, point: Mapping[str, float]) -> Floats:
        """The vector for a dictionary that names every free parameter."""
        values = np.where(self.is_free, np.nan, self.low)
        for slot, value in self._by_slot(point, "The point's").items():
            if not self.is_free[slot] and value != values[slot]:
                raise InputError(
                    f"The point gives {self.parameters[slot].name} = {value:g}, but the model "
                    f"fixes it at {values[slot]:g}."
                )
            values[slot] = value
        if missing := [self.parameters[slot].name for slot in np.flatnonzero(np.isnan(values))]:
            more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
            raise InputError(f"The point gives no value for {', '.join(missing[:5])}{more}.")
        return values

    def starting_values(self, known: Mapping[str, float]) -> Floats:
        """Plausible values inside the prior, which use whatever is `known` by name."""
        (low, high), starts = self.usual, np.array([p.quantity.start for p in self.parameters])
        starts = np.where((starts >= low) & (starts <= high), starts, self.medians)
        pairs = zip(self.parameters, starts, strict=True)
        values = np.array([known.get(parameter.name, start) for parameter, start in pairs], float)
        return np.where((values >= self.low) & (values <= self.high), values, self.medians)

    def timing_basis(self, values: Floats) -> Floats:
        """With any chromatic terms whose index is free."""
        return self.free_terms.basis(values)

    def deterministic(self, values: Floats) -> Floats:
        """The delay of all events and the solar wind in µs."""
        return sum((part.delay(values) for part in self.delays), np.zeros(self.pulsar.n_toas))

    def stochastic(self, values: Floats, coefficients: Floats) -> Floats:
        """The delay of the timing model and all processes in µs."""
        timing = self.timing_basis(values) @ coefficients[: self.n_timing]
        return sum((process.delay(values, coefficients) for process in self.processes), timing)

    def draw_coefficients(self, values: Floats, rng: np.random.Generator, *count: int) -> Floats:
        """From the processes' priors, with the timing model's at zero. Draws follow on axis 1."""
        coefficients = np.zeros((self.n_columns, *count))
        for process in self.processes:
            root = np.linalg.cholesky(process.covariance(values))
            coefficients[process.columns] = root @ rng.standard_normal((len(root), *count))
        return coefficients

    def draw_noise(self, values: Floats, rng: np.random.Generator, count: int) -> Floats:
        """The processes and the white noise in µs, drawn from the model, one draw to a column."""
        processes = self.stochastic(values, self.draw_coefficients(values, rng, count))
        return processes + self.white.draw(values, rng, count)

    def _placed[Entry](
        self, named: Mapping[str, Entry], where: str
    ) -> dict[int, tuple[str, Entry]]:
        """By slot, each entry with the name that it was given under."""
        found = {}
        for name, entry in named.items():
            if (slot := self.slot(name)) is None:
                # The pulsar's name, which all share, would make any two names look alike.
                prefix = f"{self.pulsar.name}_"
                hint = suggest(
                    name.removeprefix(prefix), (n.removeprefix(prefix) for n in self._slots)
                )
                raise InputError(f"{where} '{name}' is not a parameter of this model. {hint}")
            found[slot] = (name, entry)
        return found

    def _by_slot(self, named: Mapping[str, float], where: str) -> dict[int, float]:
        found = {}
        for slot, (name, value) in self._placed(named, where).items():
            if not is_number(value):
                raise InputError(f"{where} {name} = {value!r} is not a number.")
            self.parameters[slot].quantity.check(Fixed(value), f"{where} {name}")
            found[slot] = float(value)
        return found


def leniently_bound(pulsar: Pulsar, model: Model) -> tuple[BoundModel, list[str]]:
    """Passes over the values and priors of parameters that the model lacks, and lists those."""
    plain = BoundModel(pulsar, replace(model, fixed={}, priors={}))
    absent = [name for name in {**model.fixed, **model.priors} if plain.slot(name) is None]
    fixed = {name: value for name, value in model.fixed.items() if name not in absent}
    priors = {name: prior for name, prior in model.priors.items() if name not in absent}
    if not fixed and not priors:
        return plain, absent
    return BoundModel(pulsar, replace(model, fixed=fixed, priors=priors)), absent
