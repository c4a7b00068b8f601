"""All that a page shows. The address is its serialisation, and widgets derive from it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import param

from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_dictionary import DM_CONVENTIONS
from ptanoise_core.model.array import MAX_COMMON_MODES, Common
from ptanoise_core.model.model import Model
from ptanoise_core.store.records import DEFAULT_ESS
from ptanoise_core.units import REFERENCE_MHZ
from ptanoise_core.workflows.array import BEST
from ptanoise_core.workflows.leakage import STANDARD

from ..examples import EXAMPLES

WELCOME, ARRAY, RUNS = "Welcome", "Array", "Runs"
PULSAR_TABS = [
    "Reconstruction",
    "Spectra",
    "Posteriors",
    "Model checks",
    "Compare",
    "Leakage",
    "Data",
]
SUB_VIEWS = {"Spectra": "spectra", "Posteriors": "posteriors", "Compare": "compare", ARRAY: "array"}
"""By tab, the parameter that says which of its views is on show."""
WHOLE_NUMBERS = ("ess", "seed", "radio_mhz", "common_modes")
"""The settings that are typed as such."""
UNCUT: dict[str, Any] = {
    "cut_mjd": "",
    "cut_band": "",
    "cut_select": "",
    "cut_backends": [],
    "cut_boxes": [],
}


def _one_of(*options: Any, label: str = "", doc: str = "") -> Any:
    return param.Selector(objects=list(options), label=label, doc=doc)


def _texts(label: str, doc: str) -> Any:
    return param.List(item_type=str, label=label, doc=doc)


class Named(param.Dict):
    """A dictionary of texts, numbers or tables, by name."""

    __slots__ = ("of",)

    def __init__(self, of: Any, **options: Any) -> None:
        self.of = of
        super().__init__(**options)

    def _validate(self, value: Any) -> None:
        super()._validate(value)
        if value and not all(isinstance(each, self.of) for each in value.values()):
            raise ValueError(f"{self.name} holds a value of another type.")


class PageState(param.Parameterized):
    """It holds only valid values. What is typed waits in `typed` until it has proved valid.

    A parameter's label and doc are those of its control.
    """

    tab = _one_of(*PULSAR_TABS, WELCOME, ARRAY, RUNS)
    theme = _one_of("default", "dark")
    example = _one_of("", *EXAMPLES, doc="The guided example that is being followed.")
    step = param.Integer(0, bounds=(0, min(len(each.steps) for each in EXAMPLES.values()) - 1))

    pulsar = param.String(doc="The label under which the data are looked for.")
    data = param.String(doc="Their full fingerprint, which is what identifies them.")
    ephemeris = _one_of("", "DE440")
    run = param.String(doc="The id of the run on show. Without one there is a preview.")
    share = param.String(doc="The secret of another user's link.")
    preset = param.String(doc="The name of the preset that the model still is.")
    model = param.ClassSelector(class_=Model)
    shelved = Named(dict, default={}, doc="By card, the settings that its toggles have put aside.")
    typed = Named(str, default={}, doc="By field, entries that are not or not yet valid.")
    noise = param.Dict(doc="A noise dictionary that fixes parameters.")
    dm_amplitude = _one_of(
        "", *DM_CONVENTIONS, label="Its DM amplitude", doc="The two are a factor of 43 apart."
    )
    unfolded = _texts("", "The cards whose settings are open.")
    layer = param.String(label="Layer", doc="The ECORR layer whose settings are shown.")
    hand_values = Named(int | float, doc="Values by name; None unless they are set by hand.")
    hand_component = param.String(label="Component", doc="Whose parameters the sliders move.")
    ess = param.Integer(
        DEFAULT_ESS,
        bounds=(20, 10**6),
        label="ESS target",
        doc="A run ends once every parameter has this many effective samples.",
    )
    seed = param.Integer(
        None, bounds=(0, 2**53), label="Seed", doc="Fixes every draw. Empty: random, and recorded."
    )

    all_toas = param.Boolean(label="All TOAs", doc="Instead of their averages over each epoch.")
    click_adds = param.String(label="A click adds", doc="Then click a plot at the event's time.")

    spectra = _one_of(
        "Processes", "QP kernel", doc="The model's spectra, or a QP kernel to play with."
    )
    radio_mhz = param.Integer(
        round(REFERENCE_MHZ),
        bounds=(10, 10**5),
        label="Radio frequency (MHz)",
        doc="Chromatic spectra are scaled to it.",
    )
    kernel = Named(int | float, default={}, doc="The QP kernel's sliders that have been moved.")

    posteriors = _one_of("Marginals", "Corner", "Traces", "Table", doc="How to show the posterior.")
    whole_prior = param.Boolean(label="Whole prior", doc="Widens each plot to its prior.")
    parameters = _texts("Parameters", "Up to ten parameters to plot.")
    level = _one_of("Epochs", "TOAs", doc="Which residuals to plot.")

    compare = _one_of(
        "League",
        "Overlay",
        "Averages",
        "Checks",
        "Automatic selection",
        doc="Ways to compare the models of this pulsar.",
    )
    grid = Named(list, default={}, doc="By axis, the ticked choices.")
    chosen_run = param.String(doc="The id of the run that is selected in a table.")
    overlaid = _texts("Runs and chains", "Up to four, each in its own colour.")
    examined = param.String(label="Run", doc="The run whose draws are examined.")
    narrowed = param.String(label="Parameter", doc="The parameter whose prior is narrowed.")
    narrower = param.String(
        label="Narrower prior", doc="A range inside the run's own prior, such as 1 to 3."
    )
    protocol = _one_of("NANOGrav", "EPTA", doc="Whose paper's procedure to follow.")
    quick = param.Boolean(
        True, label="Quick", doc="Fixes the white noise from one flexible fit during the search."
    )
    baseline = param.String(label="Baseline", doc="The run that this one is compared with.")

    cut_mjd = param.String(label="Keep MJD", doc="A range, such as 55000 to 58000.")
    cut_band = param.String(label="Keep MHz", doc="A range, such as 700 to 2000.")
    cut_select = param.String(label="Keep selection", doc='Such as flags = { B = "20CM" }.')
    cut_backends = _texts("Drop backends", "Their TOAs are left out.")
    cut_boxes = param.List(item_type=(int, float), doc="Four edges to a box: MJD, then µs.")

    array = _one_of(
        "Overview",
        "Solar wind",
        "Common process",
        "Hellings-Downs",
        doc="What to do with the array's runs.",
    )
    group = param.String(label="Pulsars", doc="A folder of data sets, or whatever has been run.")
    rule = param.String(
        BEST, label="Chosen runs", doc="Which run stands for each pulsar: by a rule, or its model."
    )
    baseline_rule = param.String(
        STANDARD, label="Baseline runs", doc="A second set of runs, shown beside the chosen one."
    )
    picks = Named(str, default={}, doc="By pulsar, a run's id or LEFT_OUT in place of the rule.")
    member = param.String(doc="The pulsar that is selected in the array's table.")
    wind_bin = param.String(label="Bin", doc="The bin whose posteriors are shown.")
    common = _one_of("Free γ", "γ = 13/3", "Free spectrum", doc="The common process's spectrum.")
    common_modes = param.Integer(
        Common.modes,
        bounds=(1, MAX_COMMON_MODES),
        label="Frequencies",
        doc="On the span of the whole array.",
    )
    array_run = param.String(doc="A stored common run that is shown in place of the chosen runs'.")

    search = param.String(label="Search", doc="Words in a run's name, model, pulsar or id.")
    only_pulsar = param.String(label="Pulsar", doc="Lists the runs of one pulsar.")
    only_state = param.String(label="State", doc="Lists the runs in one state.")
    export = param.String(label="Export", doc="Results are exported only from converged runs.")

    is_amending = False

    @contextmanager
    def amending(self) -> Iterator[None]:
        """Changes within complete the user's last one, and are no step of their own for Back."""
        was_amending, self.is_amending = self.is_amending, True
        try:
            yield
        finally:
            self.is_amending = was_amending

    def go_to(self, path: str, **changes: Any) -> None:
        """To a tab, or to one of its views, as in Compare/Overlay."""
        self.param.update(**place(path), **changes)

    def enter(self, field: str, text: str) -> None:
        """Take what was typed. An entry of the model is judged later, with the data at hand."""
        typed = {key: each for key, each in self.typed.items() if key != field}
        if field in WHOLE_NUMBERS and not self._fault(field, text):
            self.param.update(typed=typed, **{field: int(text) if text.strip() else None})
        else:
            self.typed = typed | {field: text}

    def faults(self) -> dict[str, str]:
        """What is wrong with the whole numbers that were typed."""
        typed = (field for field in WHOLE_NUMBERS if field in self.typed)
        return {f: fault for f in typed if (fault := self._fault(f, self.typed[f]))}

    def require_valid(self, *fields: str) -> None:
        """An action must not go ahead on the last valid value of a field that shows another."""
        for field, fault in self.faults().items():
            if field in fields:
                raise InputError(f"{self.param[field].label}: {fault}")

    def _fault(self, field: str, text: str) -> str:
        parameter = self.param[field]
        low, high = parameter.bounds
        if re.fullmatch(r"\s*[0-9]{1,16}\s*", text) and low <= int(text) <= high:
            return ""
        is_unset = parameter.allow_None and not text.strip()
        return "" if is_unset else f"Give a whole number from {low} to {high}."


def place(path: str) -> dict[str, str]:
    tab, _, view = path.partition("/")
    return {"tab": tab, SUB_VIEWS[tab]: view} if view and tab in SUB_VIEWS else {"tab": path}
