"""Deterministic events. Methods take `values`, the vector of all of a model's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from ..data.pulsar import Pulsar
from ..data.selection import ALL_TOAS, SELECTION_KEYS, Selection
from ..errors import InputError
from ..toml_tables import TomlTable
from ..units import DAY, MICROSECOND, Floats, Ints
from .parameters import (
    LOG_AMPLITUDE,
    ParameterList,
    Quantity,
    prior_entries,
    quantity,
    read_priors,
)
from .priors import FreePrior, Prior, Uniform
from .profiles import DISPERSIVE, Chromatic
from .registry import WAVEFORMS
from .waveforms import ONSET, Waveform

HEIGHT = quantity(
    "log10_Amp", "log₁₀ A/s", "Peak delay at 1400 MHz", (-10, -2), (-20, 1), -6.5, **LOG_AMPLITUDE
)
SIGN = quantity(
    "sign_param", "sign", "The delay takes its sign", (-1, 1), (-1, 1), -0.5, is_cyclic=True
)


@dataclass(frozen=True)
class Event:
    """A waveform × a chromatic profile × a selection of TOAs: one [[event]].

    `from_data` names those of t0, index and sign that were chosen by looking at the same data.
    """

    name: str
    waveform: Waveform
    profile: Chromatic = DISPERSIVE
    selection: Selection = ALL_TOAS
    sign: Literal[-1, 1, "free"] = -1
    priors: Mapping[str, Prior] = field(default_factory=dict)
    from_data: tuple[str, ...] = ()

    @staticmethod
    def keys(waveform: type[Waveform]) -> tuple[str, ...]:
        """Those that the table of an event with this waveform may have."""
        settings = (*(["sign"] if waveform.is_signed else []), *waveform.settings())
        priors = (quantity.key for quantity in (HEIGHT, *waveform.quantities))
        keys = ("name", "kind", "index", "from_data", *SELECTION_KEYS, *settings, *priors)
        return (*keys, ONSET.key) if waveform.onset and ONSET.key not in keys else keys

    @classmethod
    def read(cls, table: TomlTable) -> Event:
        waveform = WAVEFORMS.read(table)
        table.allow(*cls.keys(waveform))
        time_key = waveform.time_key()
        chosen = table.subset("from_data", dict.fromkeys((ONSET.key, time_key, "index", "sign")))
        return cls(
            name=table.name(waveform.default_name),
            waveform=waveform.read(table),
            profile=Chromatic.of_table(table, 2.0),
            selection=Selection.of_table(table),
            sign=table.choice("sign", (-1, 1, "free")) if waveform.is_signed else 1,
            priors=_read_priors(table, waveform),
            from_data=tuple(dict.fromkeys(ONSET.key if k == time_key else k for k in chosen)),
        )

    def table(self) -> dict[str, Any]:
        table = {"name": self.name, "kind": self.waveform.kind, "index": self.profile.entry}
        if self.waveform.is_signed:
            table["sign"] = self.sign
        if self.from_data:
            table["from_data"] = list(self.from_data)
        return table | self.waveform.table() | self.selection.table() | prior_entries(self.priors)

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return (HEIGHT, *self.waveform.quantities)

    @property
    def has_free_sign(self) -> bool:
        return self.sign == "free"

    @property
    def window(self) -> Uniform | None:
        """The MJDs between which its table lets the peak lie, if it gives such a range."""
        window = self.priors.get(self.waveform.time_key())
        return window.usual if isinstance(window, FreePrior) else None

    def within(self, window: Uniform) -> Event:
        """With its peak between other MJDs."""
        return replace(self, priors={**self.priors, self.waveform.time_key(): window})


def _read_priors(table: TomlTable, waveform: type[Waveform]) -> dict[str, Prior]:
    """`t0` serves every kind for its time, whatever the parameter is called."""
    quantities, onset = (HEIGHT, *waveform.quantities), waveform.onset
    priors = read_priors(table, quantities)
    if onset and ONSET.key in table and ONSET not in quantities:
        if onset.key in table:
            raise InputError(f"{table.where}'t0' and '{onset.key}' are the same. Give one.")
        priors[onset.key] = onset.read(table, ONSET.key)
    return {each.key: priors[each.key] for each in quantities if each.key in priors}


class EventDelay:
    """An event on one pulsar's TOAs, in µs and exact at each: `height(values) * shape(values)`."""

    def __init__(self, spec: Event, pulsar: Pulsar, parameters: ParameterList) -> None:
        self.name, self.spec, self._toas = spec.name, spec, pulsar.toas
        self.selected = spec.selection.required_mask(pulsar, where := f"[[event]] {spec.name}")
        mjd = pulsar.toas[self.selected] / DAY
        time_key = spec.waveform.time_key()
        priors = {time_key: Uniform(mjd.min(), mjd.max()), **spec.priors}
        if spec.waveform.is_causal and (spec.window or priors[time_key]).low > mjd.max():
            raise InputError(
                f"{where}: {time_key} lies after the last TOA, at MJD {mjd.max():.0f}, so the "
                f"{spec.waveform.kind} would touch no data."
            )

        def slots_of(*quantities: Quantity) -> Ints:
            return np.array([parameters.add(spec.name, q, priors) for q in quantities], np.intp)

        self.height_slots = slots_of(HEIGHT, SIGN) if spec.has_free_sign else slots_of(HEIGHT)
        self._waveform_slots = slots_of(*spec.waveform.quantities)
        self.profile = spec.profile.bind(pulsar, spec.name, parameters)
        self.profile.restrict(self.selected)
        self.shape_slots: Ints = np.append(self._waveform_slots, self.profile.slots)
        self.slots: Ints = np.append(self.height_slots, self.shape_slots)

    def height(self, values: Floats) -> float:
        log10_seconds, *sign = values[self.height_slots]
        return float(
            (np.sign(sign[0]) if sign else self.spec.sign) * 10**log10_seconds / MICROSECOND
        )

    def waveform_at(self, values: Floats, times: Floats) -> Floats:
        return self.spec.waveform.shape(times, values[self._waveform_slots])

    def shape(self, values: Floats) -> Floats:
        return self.waveform_at(values, self._toas) * self.profile(values)

    def delay(self, values: Floats) -> Floats:
        return self.height(values) * self.shape(values)
