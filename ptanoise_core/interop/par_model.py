"""The noise model that a par file describes. Its parameters are sampled; `par_noise` has values."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.epochs import EPOCH_SECONDS
from ..data.partim.keywords import EVENTS
from ..data.partim.par import Par
from ..data.partim.translation import handling_in
from ..data.pulsar import Pulsar
from ..data.selection import Selection
from ..errors import InputError
from ..model.bases import MAX_MODES
from ..model.bound import BoundModel
from ..model.model import Model
from ..model.modelfile import model_from_dict
from ..model.priors import Uniform
from ..model.registry import WAVEFORMS
from ..model.white import EQUAD
from ..model.wind import N_439, N_EARTH, UNKNOWN_WIND
from ..units import DAY, Mask
from .noise_dictionary import DM_AMPLITUDE, match_noise
from .par_events import read_transients
from .par_noise import Component, ParNoise, WhiteLine
from .par_selectors import FREQ, Selector, SiteToas, enclosing
from .par_wind import WIND_SCALE

_EVENT_WINDOW_DAYS, _MOST_LOW_MODES = 100, 10


@dataclass(frozen=True)
class UnfittedPar(Model):
    """The outline of a par file's model, until it meets the TOAs that its lines select."""

    par_text: str = ""


def unfitted_par(text: str) -> UnfittedPar:
    noise = _read(text)
    white = {"equad": _equad_form(noise.white), "ecorr": bool(noise.ecorrs)}
    return UnfittedPar(**vars(model_from_dict(_tables(noise) | {"white": white})), par_text=text)


def model_of_par(text: str, pulsar: Pulsar) -> tuple[Model, list[str]]:
    """The model, and notes of what was assumed or left out."""
    fitting = _Fitting(_read(text), pulsar)
    return fitting.model(), fitting.noise.notes


def has_noise_lines(noise: ParNoise) -> bool:
    return any((noise.white, noise.ecorrs, noise.gps, noise.events, noise.wind, noise.faults))


def _read(text: str) -> ParNoise:
    noise = ParNoise(par := Par(text))
    for key, _ in par.lines:
        # It could be a noise line that is mistyped.
        handling_in(par, key)
    if noise.faults:
        more = f" {len(noise.faults) - 3} more lines are at fault." * (len(noise.faults) > 3)
        raise InputError(" ".join(list(dict.fromkeys(noise.faults))[:3]) + more)
    if not has_noise_lines(noise):
        raise InputError("The par file has no noise lines. Name a model file or a preset.")
    return noise


def _tables(noise: ParNoise) -> dict[str, Any]:
    """Those that need no pulsar."""
    par, settings = noise.par, dict(noise.settings)
    keeps_dmx = par.among("DMX_#") if par.is_whole else "TNDMAMP" not in par.last
    tables = {"label": "Par file's noise lines"}
    tables |= {key: settings.pop(key) for key in ("dmx", "dm_terms") if key in settings}
    tables.setdefault("dmx", "keep" if keeps_dmx else "replace")
    parts = {"gp": [dict(gp.table) for gp in noise.gps], "event": [*map(_event, noise.events)]}
    if noise.wind:
        steep = {N_439.key: N_439.default.entry} if N_439.key in noise.wind else {}
        return tables | parts | {"solar_wind": settings | steep}
    return tables | parts


def _event(event: Component) -> dict[str, Any]:
    """Its time stays near the file's, which tells it from other events of its kind."""
    if (onset := WAVEFORMS[event.table["kind"]].onset) is None or onset.key in event.table:
        return event.table
    mjd = round(event.values[onset.key])
    window = [mjd - _EVENT_WINDOW_DAYS, mjd + _EVENT_WINDOW_DAYS]
    return event.table | {onset.key: window, "from_data": ["t0"]}


def _equad_form(lines: list[WhiteLine]) -> str:
    keys = {line.key for line in lines}
    return "tn" if "log10_tnequad" in keys else "t2" if "log10_t2equad" in keys else "none"


def _check_one_value(what: str, lines: list[WhiteLine]) -> None:
    """Only an export shares a parameter among lines, which then select other TOAs."""
    if len({(line.key, line.value) for line in lines}) > 1 or len(set(lines)) < len(lines):
        raise InputError(f"{lines[0].owner} has more than one {what}. Keep one.")


class _Fitting:
    def __init__(self, noise: ParNoise, pulsar: Pulsar) -> None:
        self.noise, self.par, self.pulsar = noise, noise.par, pulsar
        self.toas = SiteToas(pulsar, noise.dialect)
        self.own = Par(pulsar.provenance.par.text) if pulsar.provenance.par else None
        self.fixed: dict[str, float] = {}
        self._idle: list[str] = []

    def model(self) -> Model:
        noise, pulsar = self.noise, self.pulsar
        if self.par.name and not self.par.is_of(pulsar.name):
            raise InputError(f"This is the par file of {self.par.name}, not of {pulsar.name}.")
        self._carry_events()
        noise.gps = [gp for gp in noise.gps if not gp.selectors or self._has_toas(gp)]
        tables = _tables(noise) | self._wind() | {"white": self._white()}
        tables |= {"gp": [*map(self._process, noise.gps)], "ecorr": self._layers(tables["white"])}
        if self._idle:
            noise.notes.append(f"Left out, as they act on no TOA: {', '.join(self._idle)}.")
        return self._covering(model_from_dict(tables | {"fixed": self.fixed}))

    def _mask(self, selectors: tuple[Selector, ...]) -> Mask:
        flag = selectors[0].flag
        if flag and not self.pulsar.flags and not self.toas.columns(flag):
            raise InputError(f"These data hold no flags, which '{selectors[0]}' needs.")
        return np.any([self.toas.mask(selector) for selector in selectors], axis=0)

    def _has_toas(self, part: Component) -> bool:
        if not (found := bool(self._mask(part.selectors).any())):
            self._idle.append(part.name)
        return found

    def _select(self, selectors: tuple[Selector, ...]) -> dict[str, Any]:
        """Our conditions for the TOAs of these selectors."""
        mask, first, pulsar = self._mask(selectors), selectors[0], self.pulsar
        if mask.all():
            return {}
        options: list[dict[str, Any]]
        if first.flag:
            values = [each.value for each in selectors if self.toas.mask(each).any()]
            flag = self.toas.spelt(first.flag)
            options = [{"flags": {flag: values}} if flag in pulsar.flags else {"backend": values}]
        else:
            key = "band" if first.kind == FREQ else "mjd"
            ours = pulsar.radio_mhz if first.kind == FREQ else pulsar.toas / DAY
            ranges = (first.limits, enclosing(ours, ours, mask, first.limits[1] + 1e3))
            options = [{key: list(limits)} for limits in ranges if limits]
        for conditions in options:
            if (Selection.given(conditions).mask(pulsar) == mask).all():
                return {"select": conditions}
        why = "some repeat the flag" if first.flag else "ours are barycentric"
        raise InputError(f"No selection has just the TOAs of {first}, since {why}.")

    def _white(self) -> dict[str, Any]:
        given = self.noise.white
        lines = [line for line in given if self._mask((line.selector,)).any()]
        self._idle += dict.fromkeys(str(line.selector) for line in given if line not in lines)
        if given and not lines:
            raise InputError(f"No white-noise line selects a TOA of {self.pulsar.name}.")
        if not lines:
            return {"equad": "none", "ecorr": False, "efac": 1}
        form, masks = _equad_form(lines), {}
        for owner in dict.fromkeys(line.owner for line in lines):
            own = [line for line in lines if line.owner == owner]
            efacs = [line for line in own if line.key == "efac"]
            equads = [line for line in own if line not in efacs]
            _check_one_value("EFAC", efacs)
            _check_one_value("EQUAD", equads)
            masks[owner] = self._mask(tuple(line.selector for line in own))
            if not efacs:
                self.fixed[f"{owner}_efac"] = 1
            if not equads and form != "none":
                self.fixed[f"{owner}_log10_{form}equad"] = EQUAD.limits.low
        if twice := {str(line.selector) for line in lines if self.toas.counts_twice(line.selector)}:
            listed = ", ".join(sorted(twice))
            self.noise.notes.append(
                f"Unlike in tempo2, {listed} count once where a TOA repeats them."
            )
        return {"equad": form, "ecorr": False} | self._split(masks, lines)

    def _split(self, masks: dict[str, Mask], lines: list[WhiteLine]) -> dict[str, Any]:
        """`by` and `select`, such that each of the `masks` has its own EFAC."""
        backends, owners = self.pulsar.backends, list(masks)
        if all((mask == (backends == owner)).all() for owner, mask in masks.items()):
            is_partial = len(owners) < len(self.pulsar.backend_names)
            return {"select": {"backend": owners}} if is_partial else {}
        for by in dict.fromkeys(line.by for line in lines):
            selectors = tuple(Selector(f"-{by}", owner) for owner in owners)
            if all((self.toas.mask(each) == masks[each.value]).all() for each in selectors):
                return {"by": self.toas.spelt(by)} | self._select(selectors)
        kinds = {line.selector.kind: str(line.selector) for line in lines}
        raise InputError(
            "EFAC and EQUAD are split by backend or by one flag, which cannot give the TOAs of "
            f"{' and '.join(kinds.values())}."
        )

    def _layers(self, white: dict[str, Any]) -> list[dict[str, Any]]:
        """If the lines are just those of `white`'s own ECORR, that is turned on instead."""
        layers = [layer for layer in self.noise.ecorrs if self._has_epochs(layer)]
        if layers and self.noise.dialect == "tempo2" and not self.noise.settings:
            self.noise.notes.append(
                "ECORR has PINT's and enterprise's epochs. tempo2's also count single TOAs."
            )
        if layers and self.noise.white:
            plain = {"dmx": "keep", "white": white | {"ecorr": True}}
            terms = BoundModel(self.pulsar, model_from_dict(plain)).white.ecorrs
            rows = {(term.owner, *term.rows.tolist()) for term in terms}
            lines = {(each.name, *np.flatnonzero(self._mask(each.selectors)).tolist()): each
                     for each in layers if each.table.keys() == {"name"}}  # fmt: skip
            if rows and rows <= lines.keys():
                white["ecorr"] = True
                layers = [each for each in layers if each not in map(lines.get, rows)]
        return [layer.table | self._select(layer.selectors) for layer in layers]

    def _has_epochs(self, layer: Component) -> bool:
        times = np.sort(self.pulsar.toas[self._mask(layer.selectors)])
        is_single = layer.table.get("single_toas") and len(times)
        if not (found := bool(is_single or (np.diff(times) < EPOCH_SECONDS).any())):
            self._idle.append(f"ECORR {layer.selectors[0]}")
        return found

    def _process(self, gp: Component) -> dict[str, Any]:
        table, whole = dict(gp.table), self.pulsar.span / DAY
        if "modes" not in table:
            return table
        span = table.pop("span", whole) * gp.span_factor
        if gp.selectors:
            table |= self._select(gp.selectors)
        low = table.get("low_modes", 0)
        if low and (gp.low_factor != 2 or low > _MOST_LOW_MODES):
            del table["low_modes"]
            if (modes := table.pop("modes")) + low > MAX_MODES:
                raise InputError(f"{gp.name} has more than {MAX_MODES:,} frequencies.")
            multiples = [*gp.low_factor ** np.arange(-low, 0.0), *range(1, modes + 1)]
            return table | {"frequencies": (np.array(multiples) / (span * DAY)).tolist()}
        is_usual = math.isclose(span, whole, rel_tol=1e-8) and "select" not in table
        return table if is_usual else table | {"span": span}

    def _carry_events(self) -> None:
        """Those of the timing model, at their values, unless the residuals may be without them."""
        noise = self.noise
        if not (events := read_transients(self.par, self.par)):
            return
        if self.own.among(EVENTS) if self.own else self.par.is_whole:
            noise.notes.append("Its timing model's events are taken to be out of the residuals.")
            return
        for event in events:
            noise.add_event(event, dict(event.values))
        noise.notes.append("Its timing model's events are not in these data's, and stay fixed.")

    def _wind(self) -> dict[str, Any]:
        """Likewise the timing model's wind, if the noise lines have none."""
        par, pulsar, notes = self.par, self.pulsar, self.noise.notes
        if self.noise.wind and not pulsar.wind_is_known:
            raise InputError(f"{UNKNOWN_WIND}, so the par file's wind cannot take its place.")
        if self.noise.wind or (density := par.number("NE_SW")) is None:
            return {}
        # tempo2's default wind is in no line.
        stated = self.own.number("NE_SW") if self.own else None
        removed = 0 if pulsar.applied_wind is None else stated
        if removed is not None and math.isclose(density, removed, rel_tol=1e-6):
            return {}
        if not pulsar.wind_is_known or any(map(par.number, par.among("NE_SW# SWM SWXDM_#"))):
            notes.append("Its timing model's wind is taken to be out of the residuals.")
            return {}
        notes.append(f"Its NE_SW of {density:g} is not these data's, and stays fixed.")
        return {"solar_wind": {N_EARTH.key: density / WIND_SCALE}}

    def _covering(self, model: Model) -> Model:
        """Default priors are widened to hold the file's values, but for faint amplitudes."""
        bound, entries, priors = BoundModel(self.pulsar, model), self.noise.entries(), {}
        if DM_AMPLITUDE not in entries:
            entries = {name: value for name, value in entries.items() if "TNDMAmp" not in name}
        for name, value in match_noise(bound, entries).used.items():
            parameter = bound.parameters[bound.slot(name) or 0]
            prior, limits = parameter.prior, parameter.quantity.limits
            is_below = value < prior.low and not parameter.quantity.is_amplitude
            if prior.is_free and (is_below or value > prior.high):
                low = value // 1 - 1 if is_below else prior.low
                high = prior.high if is_below else value // 1 + 2
                short = name.removeprefix(f"{self.pulsar.name}_")
                priors[short] = Uniform(max(low, limits.low), min(high, limits.high))
        if priors:
            listed = ", ".join(f"{name} = {prior}" for name, prior in priors.items())
            self.noise.notes.append(f"Priors were widened to hold its values: {listed}.")
        return replace(model, priors=priors)
