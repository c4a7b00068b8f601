"""A par file with its TOAs: what is sent to PINT, and the pulsar made of what comes back."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, naming, read_text
from ...units import MICROSECOND, Floats
from ..flags import BACKEND_FLAGS, backend_flag, backends_of, collaborations, repeat_name
from ..pulsar import BODIES, ParSource, Provenance, Pulsar, state_fields
from ..timing import weighted_rms
from .barycentre import Batch, Plan
from .par import Par, exact, number
from .tim import Toa, read_tim
from .translation import translate
from .turns import (
    MAX_RMS_TURNS,
    added_turns,
    from_nearest_pulses,
    from_pulse_numbers,
    lost,
    pulse_numbers,
    wrapped,
)

READING = 6
"""Raise this whenever the same files come to be read in another way: it expires the cache."""
_EDGE_DAYS = Decimal("1e-11")


class ParTim:
    def __init__(self, par: Path, tim: Path, root: Path | None = None) -> None:
        text = read_text(par)
        with naming(par):
            self.par = Par(text)
            self.model, self.noise = translate(self.par), self.par.noise()
        self.tim = read_tim(tim, self.par.is_from_tempo2, root)
        self.notes: list[str] = []
        with naming(par):
            self._keep_fitted_span()
            self.added_turns = added_turns(self.par, self.tim)
            self.selected = self._select()
        with naming(tim):
            self.pulse_numbers = pulse_numbers(self.par, self.tim.toas)
            self.added_seconds = np.array([toa.total("radd") for toa in self.tim.toas], float)
            self.flagged_dm = self._flagged_dm()
        self.sites = sorted({toa.site for toa in self.tim.toas})

    @cached_property
    def digest(self) -> str:
        tim = self.tim
        content = (READING, self.par.text, tim.toas, tim.turns, tim.summary())
        return hashlib.sha256(repr((content, tim.notes)).encode()).hexdigest()

    def _keep_fitted_span(self) -> None:
        """START and FINISH only record the last fit, unless they have the fit flag."""
        for key, side, sign in (("START", "before", 1), ("FINISH", "after", -1)):
            if not self.par.is_fitted(key):
                continue
            if self.par.last[key][1] == "2":
                raise InputError(f"{key} with the flag 2 is barycentric. Use the flag 1 instead.")
            edge = exact(key, self.par.word(key))
            kept = [sign * (toa.site_mjd - edge) >= -_EDGE_DAYS for toa in self.tim.toas]
            self.tim.keep(kept, f"{side} {key}")

    def _select(self) -> list[list[int]]:
        """The rows of each jump."""
        selected = []
        for jump in self.model.jumps:
            rows = jump.rows(self.tim.toas)
            if not rows and (alike := jump.rows_in_any_case(self.tim.toas)):
                rows = [] if jump.from_tempo2 else alike
                outcome = "was applied to them" if rows else "selects none, as in tempo2"
                self.notes.append(f"{jump} differs from some TOAs only in case, and {outcome}.")
            selected.append(rows)
        return selected

    def _flagged_dm(self) -> list[float]:
        """What -dm and -dmo add to the par file's DM."""
        toas = self.tim.toas
        keys = {key for toa in toas for key, _ in toa.flags if key in ("dm", "dmo")}
        unheeded = keys if "DMMODEL" in self.par.last else set()
        unheeded |= set() if self.par.is_from_tempo2 else keys & {"dm"}
        why = "beside DMMODEL" if "DMMODEL" in self.par.last else "in files that are not tempo2's"
        self.notes += [f"The flag -{key} has no effect {why}." for key in sorted(unheeded)]
        keys = keys - unheeded
        if "dm" in keys and self.par.among("DMX_#"):
            raise InputError("The flag -dm overrides DMX in tempo2. Remove one or the other.")
        self.notes += [f"The DM delays of the flag -{key} were removed." for key in sorted(keys)]
        return [_dm_offset(toa, keys, self.par.number("DM") or 0) for toa in toas]

    def tim_texts(self, size: int) -> list[str]:
        """Clean tim files of `size` TOAs each, with only the flags that the model needs."""
        toas = self.tim.toas
        offsets = [toa.offset for toa in toas]
        flags = [f" -dmo {dm!r}" if dm else "" for dm in self.flagged_dm]
        for index, (jump, rows) in enumerate(zip(self.model.jumps, self.selected, strict=True)):
            for row in rows:
                flags[row] += f" -s{index} 1"
                offsets[row] += jump.site_offset
        lines = [
            f"toa {toa.radio_mhz!r} {toa.mjd} {toa.error!r} {toa.site}"
            f"{f' -to {offset!r}' if offset else ''}{labels}\n"
            for toa, offset, labels in zip(toas, offsets, flags, strict=True)
        ]
        return ["".join(["FORMAT 1\n", *lines[i : i + size]]) for i in range(0, len(lines), size)]

    def pulsar(self, plan: Plan, batches: Sequence[Batch]) -> Pulsar:
        toas = self.tim.toas
        columns, names = self._columns(batches)
        flags = self.tim.flags()
        # These few are recognised in any case.
        naming_flags = {
            key: np.array([toa.flag(key) for toa in toas])
            for key in (*BACKEND_FLAGS, "fe", "be", "pta")
        }
        backends, backend_notes = backends_of(naming_flags, [toa.site for toa in toas])
        notes = [self.tim.summary(), *self.model.notes, *plan.notes, *self.tim.notes]
        notes += [*self.notes, *self._phase_notes(), *backend_notes, *_repeat_notes(flags)]
        if columns["applied_wind"].any():
            notes.append("The par file's solar wind is added back for models that have their own.")
        else:
            columns["applied_wind"] = None
        if (stated := self.par.number("NTOA")) and stated != len(toas):
            notes.append(f"The par file was fitted to {stated:,.0f} TOAs, not these {len(toas):,}.")
        errors = np.array([toa.error for toa in toas]) * MICROSECOND

        def with_residuals(turns: Floats) -> Pulsar:
            return Pulsar(
                name=self.par.name,
                residuals=turns / plan.spin_hz,
                errors=errors,
                backends=backends,
                flags=flags,
                design_names=names,
                dmx=plan.dmx,
                noise=self.noise,
                **columns,
            )

        turns = self._turns(batches, errors * plan.spin_hz, plan.spin_hz)
        pulsar = with_residuals(turns + self.added_turns)
        plain = with_residuals(turns) if self.added_turns.any() else pulsar
        notes += self._check_fit(pulsar, plain, plan.spin_hz)
        takers, flag = collaborations(naming_flags), backend_flag(naming_flags, backends)
        source = ParSource(self.par.text, len(toas), Path(plan.ephemeris).name, self.tim.doubled())
        provenance = Provenance((*notes,), takers, flag, wind_is_known=True, par=source)
        return replace(pulsar, provenance=provenance)

    def _columns(self, batches: Sequence[Batch]) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The batches joined, and the names of the design matrix's columns."""
        names, keys = batches[0].design_names, batches[0].columns.keys() - {"design"}
        columns = {key: np.concatenate([batch.columns[key] for batch in batches]) for key in keys}
        columns |= state_fields({body: columns.pop(body) for body in BODIES})
        # PINT's order of columns depends on the hash seed of the process.
        design = np.vstack(
            [b.columns["design"][:, [b.design_names.index(n) for n in names]] for b in batches]
        )
        pairs = sorted({toa.jump for toa in self.tim.toas} - {0})
        jumps = np.array([toa.jump for toa in self.tim.toas])[:, None] == np.array(pairs)
        columns["design"] = np.hstack([design, jumps])
        return columns, (*names, *(f"TIM_JUMP{pair}" for pair in pairs))

    def _turns(self, batches: Sequence[Batch], errors: Floats, spin_hz: float) -> Floats:
        """The residuals in turns, before those of PHASE lines."""
        phases = np.concatenate([batch.phases for batch in batches])
        phases += [toa.phase for toa in self.tim.toas] + self.added_seconds * spin_hz
        if np.isfinite(self.pulse_numbers).any():
            pulses = np.concatenate([batch.pulses for batch in batches])
            return from_pulse_numbers(phases, pulses - self.pulse_numbers)
        if self.added_turns.any():
            # PHASE mends the wraps that tempo2 shows, and it counts those from the first TOA.
            return wrapped(phases, phases[0])
        return from_nearest_pulses(phases, errors)

    def _phase_notes(self) -> list[str]:
        is_counted = np.isfinite(self.pulse_numbers).any()
        has_numbers = any(toa.flag("pn") for toa in self.tim.toas)
        is_unheeded = not is_counted and (has_numbers or self.par.number("TRACK"))
        moved, turned = np.count_nonzero(self.added_seconds), np.count_nonzero(self.added_turns)
        notes = {
            f"The flag -radd moved {moved:,} residuals.": moved,
            f"PHASE added whole turns to {turned:,} residuals.": turned,
            "Pulses were counted by the flag -pn.": is_counted,
            "Each TOA was given its nearest pulse, without TRACK or -pn.": is_unheeded,
        }
        return [note for note, holds in notes.items() if holds]

    def _check_fit(self, pulsar: Pulsar, plain: Pulsar, spin_hz: float) -> list[str]:
        """`plain` lacks the turns of PHASE lines, which may either mend a wrap or make one."""
        rms = weighted_rms(pulsar)
        stated = self.par.number("TRES")
        beside = f"; the par file's TRES is {stated:g} µs" if stated else ""
        notes = [f"The weighted rms with raw errors is {rms / MICROSECOND:.3f} µs{beside}."]
        if rms * spin_hz <= MAX_RMS_TURNS:
            return notes
        if weighted_rms(plain) * spin_hz > MAX_RMS_TURNS:
            raise lost(f"after a fit they still scatter by {rms * spin_hz:.2f} turns")
        return [*notes, "PHASE breaks a phase connection that holds without it. Is it meant?"]


def _repeat_notes(flags: Collection[str]) -> list[str]:
    repeated = [name for name in flags if repeat_name(name, 2) in flags]
    if not repeated:
        return []
    listed, example = ", ".join(f"-{name}" for name in repeated), repeat_name(repeated[0], 2)
    return [
        f"Some TOAs have several values of {listed}. The last keeps the flag's name, and the "
        f"others go by names such as '{example}'."
    ]


def _dm_offset(toa: Toa, heeded: set[str], dm: float) -> float:
    offset = 0.0
    for key, word in toa.flags:
        if key in heeded:
            offset = number(f"-{key}", word) + (offset if key == "dmo" else -dm)
    return offset
