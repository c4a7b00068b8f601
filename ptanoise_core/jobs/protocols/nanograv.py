"""The NANOGrav paper's protocol (its section 4.1 and Figure 2), for one pulsar."""

from dataclasses import replace

from ...data.solar import missing_geometry
from ...model.kernels import KERNELS
from ...model.modelfile import model_from_dict
from ...model.spec import WIND_BIN_DAYS, Model, SolarWind
from ...model.variants import with_process, with_sizes, without
from ..referee import Referee
from .events import add_events, ln_trials

MOST_PROBABLE, SIGNIFICANT = 1.0, 10.0
TYPICAL_WIND = SolarWind(priors={"n_earth": 6.9})
_DM, _CHROMATIC = "dm_gp", "chrom_gp"


def select(referee: Referee) -> Model:
    model = model_from_dict(
        {"white": {"equad": "tn"}, "gp": [{"kind": "powerlaw"}, {"kind": "se", "index": 2}]}
    )
    if reason := missing_geometry(referee.pulsar):
        referee.note("Solar wind", "left out", reason)
    else:
        model = replace(model, solar_wind=TYPICAL_WIND)
    referee.fix_white_noise(with_process(with_process(model, _DM, "qp"), _CHROMATIC, "qp"))
    model = add_events(referee, _kernels(referee, model), SIGNIFICANT)
    if model.events:
        model = _kernels(referee, model)
    model = _radio_dependence(referee, model)
    for coarse, fine in ((15, 7), (7, 3)):
        options = {f"dt = {coarse} d": model, f"dt = {fine} d": with_sizes(model, dt=fine)}
        previous, model = model, referee.choose("Time step", options, SIGNIFICANT)
        if model is previous:
            break
    if model.solar_wind is not None:
        model = _fix_solar_wind(referee, model)
    return _prune(referee, model)


def _kind(model: Model, name: str) -> str | None:
    return next((gp.kind for gp in model.gps if gp.name == name), None)


def _options(model: Model, name: str, kinds: tuple[str | None, ...]) -> dict[str, Model]:
    return {KERNELS[k].title if k else "none": with_process(model, name, k) for k in kinds}


def _kernels(referee: Referee, model: Model) -> Model:
    def dm_kernel(model: Model) -> Model:
        return referee.choose(
            "DM kernel", _options(model, _DM, ("ridge", "se", "qp")), MOST_PROBABLE
        )

    before, model = _kind(model, _CHROMATIC), dm_kernel(model)
    model = referee.choose(
        "Chromatic kernel", _options(model, _CHROMATIC, (None, "se", "qp")), MOST_PROBABLE
    )
    return model if _kind(model, _CHROMATIC) == before else dm_kernel(model)


def _radio_dependence(referee: Referee, model: Model) -> Model:
    """Asked last, because such a kernel can stand in for a chromatic process or an event."""
    if (kind := _kind(model, _DM)) != "ridge":
        radio = with_process(model, _DM, f"{kind}_rf")
        options = {"none": model, "RF kernel, no chromatic process": without(radio, _CHROMATIC)}
        options |= {"RF kernel": radio} if _kind(model, _CHROMATIC) else {}
        model = referee.choose("Radio-frequency dependence of DM", options, MOST_PROBABLE)
    return model


def _fix_solar_wind(referee: Referee, model: Model) -> Model:
    """The paper fixes bins from the array. One pulsar's own are used only if it demands them."""
    options = {
        "6.9 cm⁻³": model,
        "one density": replace(model, solar_wind=SolarWind()),
        "six-month bins": replace(model, solar_wind=SolarWind(bin_days=WIND_BIN_DAYS)),
    }
    chosen = referee.choose("Solar wind", options, SIGNIFICANT)
    if chosen is model:
        return model
    estimates = referee.fit("Solar wind", chosen).status().estimates
    medians = {
        name: round(e.median, 2) for name, e in estimates.items() if name.startswith("n_earth")
    }
    referee.note(
        "Solar wind", "fixed at its medians", ", ".join(map(str, medians.values())) + " cm⁻³"
    )
    return _radio_dependence(referee, _kernels(referee, chosen.fixing(medians)))


def _prune(referee: Referee, model: Model) -> Model:
    for event in model.events:
        options = {"dropped": without(model, event.name), "kept": model}
        penalty = ln_trials([event], referee.pulsar)
        model = referee.choose(f"Pruning {event.name}", options, SIGNIFICANT, penalty)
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
            model = referee.choose(f"Pruning {name}", _options(model, name, kinds), SIGNIFICANT)
    return model
