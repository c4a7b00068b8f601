"""A par file with its TOAs: what is sent to PINT, and the pulsar made of what comes back."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, naming, read_text
from ..units import MICROSECOND, Floats
from . import flags as flagging
from .barycentre import Batch, Plan
from .par import Par
from .pulsar import Provenance, Pulsar
from .tim import read_tim
from .timing import weighted_rms

_FAR_TURNS = 0.35
_MAX_FAR_SHARE = 0.005
_MAX_RMS_TURNS = 0.1


class ParTim:
    def __init__(self, par: Path, tim: Path, root: Path | None = None) -> None:
        text = read_text(par)
        with naming(par):
            self.par = Par(text)
            self.model, self.noise = self.par.timing_model(), self.par.noise()
        self.tim = read_tim(tim, self.par.is_from_tempo2, root)
        self.sites = sorted({toa.site for toa in self.tim.toas})

    @cached_property
    def digest(self) -> str:
        tim = self.tim
        content = (self.par.lines, tim.toas, tim.summary(), tim.notes)
        return hashlib.sha256(repr(content).encode()).hexdigest()

    def tim_texts(self, size: int) -> list[str]:
        """Clean tim files of `size` TOAs each, with only the flags that the model needs."""
        toas = self.tim.toas
        flags = [f" -to {toa.offset!r}" * bool(toa.offset) for toa in toas]
        for number, selector in enumerate(self.model.selectors):
            rows = [row for row, toa in enumerate(toas) if selector.selects(toa)]
            for row in rows or [r for r, t in enumerate(toas) if selector.selects_in_any_case(t)]:
                flags[row] += f" -s{number} 1"
        lines = [
            f"toa {toa.radio_mhz!r} {toa.mjd} {toa.error!r} {toa.site}{own}\n"
            for toa, own in zip(toas, flags, strict=True)
        ]
        return ["".join(["FORMAT 1\n", *lines[i : i + size]]) for i in range(0, len(lines), size)]

    def pulsar(self, plan: Plan, batches: Sequence[Batch]) -> Pulsar:
        toas = self.tim.toas
        columns: dict[str, Any] = {
            key: np.concatenate([batch.columns[key] for batch in batches])
            for key in batches[0].columns
        }
        jumps = np.array([toa.jump for toa in toas])[:, None] == np.arange(1, self.tim.jumps + 1)
        columns["design"] = np.hstack([columns["design"], jumps])
        names = (*batches[0].design_names, *(f"TIM_JUMP{n + 1}" for n in range(self.tim.jumps)))
        flags = {key: np.array([toa.flag(key) for toa in toas]) for key in flagging.USED_FLAGS}
        backends, backend_notes = flagging.backends_of(flags, [toa.site for toa in toas])
        notes = [self.tim.summary(), *self.model.notes, *plan.notes, *self.tim.notes]
        notes += backend_notes
        if columns["applied_wind"].any():
            notes.append("The par file's solar wind is added back for models that have their own.")
        else:
            columns["applied_wind"] = None
        if (stated := self.par.number("NTOA")) and stated != len(toas):
            notes.append(f"The par file was fitted to {stated:,.0f} TOAs, not these {len(toas):,}.")
        errors = np.array([toa.error for toa in toas]) * MICROSECOND
        pulsar = Pulsar(
            name=self.par.name,
            residuals=self._turns(batches, errors * plan.spin_hz) / plan.spin_hz,
            errors=errors,
            backends=backends,
            design_names=names,
            dmx=plan.dmx,
            noise=self.noise,
            **columns,
        )
        notes.append(self._check_fit(pulsar, plan.spin_hz))
        flag = flagging.backend_flag(flags, backends)
        return replace(
            pulsar, provenance=Provenance((*notes,), flagging.collaborations(flags), flag)
        )

    def _turns(self, batches: Sequence[Batch], errors: Floats) -> Floats:
        """In turns, from pulse numbers if every TOA has one, or else from the nearest pulse."""
        toas = self.tim.toas
        phases = np.concatenate([batch.phases for batch in batches]) + [toa.phase for toa in toas]
        numbers = [toa.flag("pn") for toa in toas]
        if all(n.lstrip("-").replace(".", "", 1).isdecimal() for n in numbers):
            slips = np.concatenate([batch.pulses for batch in batches]) - np.array(numbers, float)
            turns = phases + (slips - slips[0])
            return turns - np.median(turns)
        centre = np.angle(np.sum(np.exp(2j * np.pi * phases))) / (2 * np.pi)
        turns = (phases - centre + 0.5) % 1 - 0.5
        is_far = np.abs(turns) - 3 * errors > _FAR_TURNS
        if is_far.mean() > _MAX_FAR_SHARE:
            raise _lost(f"{is_far.sum():,} TOAs lie more than {_FAR_TURNS} turns from the rest")
        return turns

    def _check_fit(self, pulsar: Pulsar, spin_hz: float) -> str:
        rms = weighted_rms(pulsar)
        if rms * spin_hz > _MAX_RMS_TURNS:
            raise _lost(f"after a fit they still scatter by {rms * spin_hz:.2f} turns")
        stated = self.par.number("TRES")
        beside = f"; the par file's TRES is {stated:g} µs" if stated else ""
        return f"The weighted rms with raw errors is {rms / MICROSECOND:.3f} µs{beside}."


def _lost(evidence: str) -> InputError:
    return InputError(
        f"The residuals have lost phase connection: {evidence}. Check that the par file is whole, "
        "belongs to these TOAs and states the right UNITS."
    )
