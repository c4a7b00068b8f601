"""Loading pulsars, models and noise dictionaries, and laying a model onto a pulsar."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from ptanoise_core.data.cuts import Coverage
from ptanoise_core.data.formats.paths import CONVERTED_SUFFIXES, is_par, read_converted
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.data.solar import missing_geometry
from ptanoise_core.data.timing import dmx_columns, weighted_rms
from ptanoise_core.errors import InputError, naming, read_text, suggest
from ptanoise_core.interop.noise_dictionary import (
    DM_AMPLITUDE,
    Match,
    apply_noise,
    match_noise,
    read_noise,
)
from ptanoise_core.interop.par_model import UnfittedPar, model_of_par, unfitted_par
from ptanoise_core.jobs.conversion import Corrections, Reader
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import STORIES, demo_pulsar
from ptanoise_core.model.model import Model, wind_notes
from ptanoise_core.model.modelfile import model_from_dict, read_model
from ptanoise_core.store.store import RunStore
from ptanoise_core.units import MICROSECOND, YEAR

from ..presets import (
    Preset,
    UnfittedPreset,
    fitted_preset,
    named_preset,
    preset_name,
    preset_names,
    unfitted,
)
from ..reporting.descriptions import describe_match, printable
from .workers import WorkersLike, cluster, progress_bar

Location = Path | str
PulsarLike = Pulsar | Location
ModelLike = Model | Mapping[str, Any] | Location
NoiseLike = Mapping[str, Any] | Location


def load_pulsar(
    source: PulsarLike,
    *,
    tim: Location | None = None,
    clock: Location | None = None,
    ephem: str | None = None,
    offline: bool = False,
    home: Location | None = None,
    workers: WorkersLike = None,
    progress: bool = True,
) -> Pulsar:
    """The pulsar in a file, or a demo pulsar. All options are for par files, which PINT reads.

    Args:
        source: Anything that a `pulsar` may be.
        tim: The TOAs; by default the tim file beside the par file.
        clock: A folder of clock files; by default they are downloaded.
        ephem: An ephemeris, such as "DE440"; by default the par file's.
        offline: Fail rather than download anything.
    """
    if isinstance(source, Pulsar):
        return source
    path = Path(source).expanduser()
    if not path.exists():
        if str(source).lower() in STORIES:
            return demo_pulsar(str(source).lower())
        raise InputError(f"There is no file {source}. The demo pulsars are {', '.join(STORIES)}.")
    if not is_par(path) and (tim is None or path.suffix.lower() in CONVERTED_SUFFIXES):
        return read_converted(path)
    corrections = Corrections(Path(clock).expanduser() if clock else None, ephem, offline)
    with ExitStack() as stack:
        bar = cache(lambda: stack.enter_context(progress_bar(progress, "Barycentring with PINT")))
        store = RunStore(home)
        reader = Reader(
            store,
            lambda: stack.enter_context(cluster(workers)).workers_for(store.home),
            corrections,
        )
        tim = Path(tim).expanduser() if tim else None
        return reader.read(path, tim, progress=lambda share: bar().update(share - bar().n))


def load_model(source: ModelLike, pulsar: PulsarLike | None = None) -> Model:
    """The model in a model file, a par file's noise lines, a dictionary or a preset.

    Args:
        source: Anything that a `model` may be. A file wins over a preset of the same name.
        pulsar: What a preset or a par file is fitted to; by default the pulsar that it is later
            used with. Other models never change.
    """
    if isinstance(source, Mapping):
        return model_from_dict(source)
    if isinstance(source, UnfittedPreset) and pulsar is not None:
        return _announced(loaded := load_pulsar(pulsar), fitted_preset(loaded, source))
    if isinstance(source, UnfittedPar) and pulsar is not None:
        return _par_model(source.par_text, load_pulsar(pulsar))
    if isinstance(source, Model):
        return source
    path = Path(source).expanduser()
    if is_par(path):
        text = read_text(path)
        data = None if pulsar is None else load_pulsar(pulsar)
        with naming(path):
            return _par_model(text, data) if data else unfitted_par(text)
    if not path.is_file() and (name := preset_name(str(source))):
        if pulsar is None:
            return unfitted(name)
        return _announced(loaded := load_pulsar(pulsar), named_preset(loaded, name))
    if not path.exists() and path.name == str(source) and not path.suffix:
        hint = suggest(str(source), preset_names())
        raise InputError(f"There is no model file or preset '{source}'. {hint}")
    return read_model(path)


def _par_model(text: str, pulsar: Pulsar) -> Model:
    model, notes = model_of_par(text, pulsar)
    tell(f"{pulsar.name}: {note}" for note in notes)
    return model


def _announced(pulsar: Pulsar, preset: Preset) -> Model:
    if preset.note:
        tell([f"{pulsar.name}: {preset.note}"])
    return preset.model


def tell(lines: Iterable[str]) -> None:
    """What was changed or left out goes to standard error, like progress."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def bind(
    pulsar: PulsarLike, model: ModelLike, fix: NoiseLike | None = None
) -> tuple[BoundModel, dict[str, Any] | None]:
    """Lay a model onto a pulsar. Also tells, and returns, what was used of the dictionary `fix`."""
    pulsar = load_pulsar(pulsar)
    bound = BoundModel(pulsar, load_model(model, pulsar))
    tell(f"{pulsar.name}: {note}" for note in wind_notes(pulsar, bound.model))
    if fix is None:
        return bound, None
    bound, match = apply_noise(bound, load_noise(fix))
    tell(describe_match(asdict(match)))
    return bound, asdict(match)


def match_fixed(bound: BoundModel, fix: NoiseLike) -> Match:
    match = match_noise(bound, load_noise(fix))
    tell(describe_match(asdict(match)))
    return match


def load_noise(source: NoiseLike, dm_amplitude: str | None = None) -> dict[str, Any]:
    """A noise dictionary, for use as `fix`.

    Args:
        source: A dictionary, or a file: JSON, a list of names and values, par or feather.
        dm_amplitude: The convention of its DM amplitude, "enterprise" or "temponest".
    """
    noise = dict(source) if isinstance(source, Mapping) else read_noise(Path(source).expanduser())
    return noise | ({DM_AMPLITUDE: dm_amplitude} if dm_amplitude else {})


def info(pulsar: PulsarLike) -> dict[str, Any]:
    """What `ptanoise info --json` prints. Units are in the keys, such as "wrms_us"."""
    pulsar = load_pulsar(pulsar)
    return {
        "name": pulsar.name,
        "n_toas": pulsar.n_toas,
        "backends": list(pulsar.backend_names),
        "wrms_us": weighted_rms(pulsar) / MICROSECOND,
        "span_years": pulsar.span / YEAR,
        "radio_mhz": [float(pulsar.radio_mhz.min()), float(pulsar.radio_mhz.max())],
        "timing_columns": pulsar.design.shape[1],
        "dmx_columns": int(dmx_columns(pulsar).sum()),
        "dmx_values": len(pulsar.dmx),
        "sun_positions": missing_geometry(pulsar) is None,
        "removed_wind_is_known": pulsar.wind_is_known,
        "simulated": pulsar.truth is not None,
        "cadence_days": Coverage.of(pulsar).cadence_days,
        "notes": list(pulsar.provenance.notes),
    }
