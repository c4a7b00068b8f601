"""What a run's leakage means, in plain sentences, each with the next model to try."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ptanoise_core.analysis.leftovers import SIGNIFICANT_GAIN
from ptanoise_core.model.bases import MAX_MODES, FourierBasis, NodeBasis
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.ecorr import ECORR
from ptanoise_core.model.kernels import SquaredExponential
from ptanoise_core.model.model import Model
from ptanoise_core.model.processes import CHROMATIC, DM, WIND_PROCESS
from ptanoise_core.model.spectra import FreeSpectrum, PowerLaw
from ptanoise_core.model.variants import unused_name, with_process, with_sizes, without
from ptanoise_core.model.wind import SolarWind
from ptanoise_core.workflows.leakage import LADDER_DAYS, Leakage, Shift

_STRONG_TRADE = -0.7
_PROFILES = {
    "dm": ("scales as ν⁻², like DM", DM, "a DM process"),
    "scattering": ("scales as ν⁻⁴, like scattering", CHROMATIC, "scattering"),
    "sun": ("grows towards the Sun", WIND_PROCESS, "a solar-wind process"),
}


@dataclass(frozen=True)
class Finding:
    """An alert says that the model leaks noise. `action` names the `next` model."""

    text: str
    is_alert: bool = False
    action: str = ""
    next: Model | None = None


def findings(leakage: Leakage) -> list[Finding]:
    """There are none until the runs have converged."""
    if not leakage.is_converged:
        return []
    found = [*_leftover(leakage), *_ecorr(leakage), *_red_noise(leakage), *_trade(leakage)]
    quiet = Finding(
        "No sign of leakage: what the model leaves to the white noise depends on neither radio "
        f"frequency nor the Sun{', and no ECORR has risen' if leakage.shifts else ''}.",
        False,
        *_finer(leakage.run.model),
    )
    return found if any(each.is_alert for each in found) else [quiet, *found]


def _finer(model: Model) -> tuple[str, Model | None]:
    coarsest = max(model.time_steps, default=0)
    dt = next((dt for dt in LADDER_DAYS if dt < coarsest), None)
    return (f"Run with dt = {dt:g}", with_sizes(model, dt=dt)) if dt else ("", None)


def _leftover(leakage: Leakage) -> Iterator[Finding]:
    if not leakage.leftovers or (best := leakage.leftovers[0]).gain < SIGNIFICANT_GAIN:
        return
    text = f"The model leaves noise that {_PROFILES[best.profile][0]}. "
    text += f"Allowing for it raises ln L by {best.gain:.0f}"
    if best.ecorr_left is not None and best.ecorr_left < 0.9:
        text += f", and takes {1 - best.ecorr_left:.0%} of the variance that ECORR now absorbs"
    yield Finding(f"{text}.", True, *remedy(leakage.run.bound, best.profile))


def remedy(bound: BoundModel, profile: str) -> tuple[str, Model | None]:
    """The model to try next, and its name, if noise with that `Leftover.profile` is left."""
    model, (_, usual, title) = bound.model, _PROFILES[profile]
    # An annual term, or one value to a conjunction, cannot be made finer.
    refinable = [gp for gp in model.gps if isinstance(gp.basis, FourierBasis | NodeBasis)]
    present = next((gp for gp in refinable if gp.role == usual.profile.role), None)
    if usual is WIND_PROCESS and model.solar_wind is None:
        return "Run with a solar wind", replace(model, label="", solar_wind=SolarWind())
    counts = {
        process.name: process.spec.basis.count(bound.pulsar, process.selected)
        for process in bound.processes
        if isinstance(process.spec.basis, FourierBasis)
    }
    if present is None:
        is_fourier = not model.time_steps and any(gp.role == "dm" for gp in refinable)
        kind = PowerLaw.kind if is_fourier else SquaredExponential.kind
        modes = max([FourierBasis.modes or 0, *counts.values()])
        name, index = unused_name(usual.name, model.names), usual.profile.entry
        return f"Run with {title}", with_process(model, name, kind, index=index, modes=modes)
    if not isinstance(basis := present.basis, FourierBasis):
        return _finer(model)
    if basis.frequencies or 2 * counts[present.name] >= MAX_MODES:
        return "", None
    if basis.cadence:
        size, text = {"cadence": basis.cadence / 2}, f"a cadence of {basis.cadence / 2:g} days"
    else:
        size, text = {"modes": 2 * counts[present.name]}, f"{2 * counts[present.name]} modes"
    finer = with_process(model, present.name, present.kernel.kind, **size)
    return f"Run {present.name} with {text}", finer


def _listed(shifts: list[Shift]) -> str:
    return ", ".join(
        f"{each.after.parameter.owner} ({each.change or f'{each.sigmas:+.1f}σ'})".replace(
            "(-", "(−"
        )
        for each in shifts
    )


def _ecorr(leakage: Leakage) -> Iterator[Finding]:
    ecorrs = [s for s in leakage.shifts.values() if s.after.parameter.quantity == ECORR]
    # The paper counts 1σ, which so many backends would often pass by chance.
    risen = [
        s for s in ecorrs if _moved(s) > 2 or (s.change == "appears" and s.chance_of_rise > 0.9)
    ]
    fallen = [
        s for s in ecorrs if _moved(s) < -2 or (s.change == "vanishes" and s.chance_of_rise < 0.1)
    ]
    if risen:
        text = f"ECORR rises against the baseline for {_listed(risen)}: "
        text += "it takes up changes that are too fast or too sharp for this model."
        yield Finding(text, True, *_finer(leakage.run.model))
    if fallen:
        text = f"ECORR falls for {_listed(fallen)}: this model explains what it absorbed."
        yield Finding(text, False, *_finer(leakage.run.model))


def _moved(shift: Shift) -> float:
    return shift.sigmas or 0.0


def _red_noise(leakage: Leakage) -> Iterator[Finding]:
    if leakage.red_shifts is None:
        return
    (amplitude, gamma), model = leakage.red_shifts, leakage.run.model
    name = amplitude.after.parameter.owner
    spectrum = ("Run its free spectrum", with_process(model, name, FreeSpectrum.kind))
    if amplitude.change == "vanishes":
        text = "Red noise is significant in the baseline, but has a Bayes factor under 10 here."
        yield Finding(text, False, "Run without red noise", without(model, name))
    elif amplitude.change == "appears":
        text = "Red noise appears, which the baseline absorbed or this model mistakes."
        yield Finding(text, False, *spectrum)
    elif amplitude.sigmas is not None and max(abs(_moved(amplitude)), abs(_moved(gamma))) > 1:
        (a, b), (c, d) = ([r.interval[1] for r in (s.before, s.after)] for s in (amplitude, gamma))
        text = f"The red noise moves: log₁₀ A from {a:.2f} to {b:.2f}, γ from {c:.1f} to {d:.1f}."
        yield Finding(text.replace("-", "−"), False, *spectrum)


def _trade(leakage: Leakage) -> Iterator[Finding]:
    model = leakage.run.model
    if leakage.trades and (trade := leakage.trades[0]).delays < _STRONG_TRADE:
        text = f"The data tell the sum of {trade.one} and {trade.other} better than either"
        text += f" (correlation −{-trade.delays:.2f})."
        if trade.other in model.names:
            yield Finding(text, False, f"Run without {trade.other}", without(model, trade.other))
        else:
            yield Finding(text, False, *_finer(model))
