"""The NANOGrav paper's protocol (its section 4.1 and Figure 2), for one pulsar."""

from dataclasses import replace

from ...data.solar import missing_geometry
from ...evidence.occam import ln_trials
from ...model.model import Model
from ...model.modelfile import model_from_dict
from ...model.priors import Fixed
from ...model.processes import CHROMATIC, DM
from ...model.registry import KERNELS
from ...model.variants import with_process, with_sizes, without
from ...model.wind import N_EARTH, TYPICAL_DENSITY, UNKNOWN_WIND, WIND_BIN_DAYS, SolarWind
from .decisions import Decider
from .events import add_events

MOST_PROBABLE, SIGNIFICANT = 1.0, 10.0
TYPICAL_WIND = SolarWind(priors={N_EARTH.key: Fixed(TYPICAL_DENSITY)})
NO_WIND = "none is added"
_DM, _CHROMATIC = DM.name, CHROMATIC.name


def select(search: Decider) -> Model:
    model = model_from_dict(
        {"white": {"equad": "tn"}, "gp": [{"kind": "powerlaw"}, {"kind": "se", "index": 2}]}
    )
    if obstacle := missing_geometry(search.pulsar):
        search.note("Solar wind", "left out", obstacle)
    elif search.pulsar.wind_is_known:
        model = replace(model, solar_wind=TYPICAL_WIND)
    else:
        search.note("Solar wind", NO_WIND, f"{UNKNOWN_WIND}.")
    search.fix_white_noise(with_process(with_process(model, _DM, "qp"), _CHROMATIC, "qp"))
    model = add_events(search, _kernels(search, model), SIGNIFICANT)
    if model.events:
        model = _kernels(search, model)
    model = _radio_dependence(search, model)
    for coarse, fine in ((15, 7), (7, 3)):
        options = {f"dt = {coarse} d": model, f"dt = {fine} d": with_sizes(model, dt=fine)}
        previous, model = model, search.choose("Time step", options, SIGNIFICANT)
        if model is previous:
            break
    if not obstacle:
        model = _fix_solar_wind(search, model)
    return _prune(search, model)


def _kind(model: Model, name: str) -> str | None:
    return gp.kernel.kind if (gp := model.gp(name)) else None


def _options(model: Model, name: str, kinds: tuple[str | None, ...]) -> dict[str, Model]:
    return {KERNELS[k].title if k else "none": with_process(model, name, k) for k in kinds}


def _kernels(search: Decider, model: Model) -> Model:
    def dm_kernel(model: Model) -> Model:
        return search.choose(
            "DM kernel", _options(model, _DM, ("ridge", "se", "qp")), MOST_PROBABLE
        )

    before, model = _kind(model, _CHROMATIC), dm_kernel(model)
    model = search.choose(
        "Chromatic kernel", _options(model, _CHROMATIC, (None, "se", "qp")), MOST_PROBABLE
    )
    return model if _kind(model, _CHROMATIC) == before else dm_kernel(model)


def _radio_dependence(search: Decider, model: Model) -> Model:
    """Asked last, because such a kernel can stand in for a chromatic process or an event."""
    if (kind := _kind(model, _DM)) != "ridge":
        radio = with_process(model, _DM, f"{kind}_rf")
        options = {"none": model, "RF kernel, no chromatic process": without(radio, _CHROMATIC)}
        options |= {"RF kernel": radio} if _kind(model, _CHROMATIC) else {}
        model = search.choose("Radio-frequency dependence of DM", options, MOST_PROBABLE)
    return model


def _fix_solar_wind(search: Decider, model: Model) -> Model:
    """The paper fixes bins from the array. Those of one pulsar are used only if it demands them."""
    labels = (
        ("6.9 cm⁻³", "one density", "six-month bins")
        if search.pulsar.wind_is_known
        else ("no excess", "one excess", "an excess in six-month bins")
    )
    winds = (model.solar_wind, SolarWind(), SolarWind(bin_days=WIND_BIN_DAYS))
    options = {
        label: replace(model, solar_wind=wind) for label, wind in zip(labels, winds, strict=True)
    }
    chosen = search.choose("Solar wind", options, SIGNIFICANT)
    if chosen == model:
        return model
    estimates = search.fit("Solar wind", chosen).status().estimates
    medians = {
        name: round(e.median, 2) for name, e in estimates.items() if name.startswith(N_EARTH.key)
    }
    search.note(
        "Solar wind", "fixed at its medians", ", ".join(map(str, medians.values())) + " cm⁻³"
    )
    return _radio_dependence(search, _kernels(search, chosen.fixing(medians)))


def _prune(search: Decider, model: Model) -> Model:
    for event in model.events:
        options = {"dropped": without(model, event.name), "kept": model}
        penalty = ln_trials([event], search.pulsar)
        model = search.choose(f"Pruning {event.name}", options, SIGNIFICANT, penalty)
    simpler: dict[str, dict[str | None, tuple[str | None, ...]]] = {
        _CHROMATIC: {"se": (None, "se"), "qp": (None, "se", "qp")},
        _DM: {
            "qp": ("se", "qp"),
            "se_rf": ("se", "se_rf"),
            "qp_rf": ("se", "qp", "se_rf", "qp_rf"),
        },
    }
    for name, ladders in simpler.items():
        if kinds := ladders.get(_kind(model, name)):
            model = search.choose(f"Pruning {name}", _options(model, name, kinds), SIGNIFICANT)
    return model
