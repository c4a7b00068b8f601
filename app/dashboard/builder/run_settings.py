"""The sidebar's last part: values and priors by name, the ESS target and the seed."""

from functools import partial
from typing import Any

import panel as pn
import panel_material_ui as pmui
import param

from ptanoise_core.interop.noise_dictionary import parse_noise

from ...reporting.descriptions import plural
from ...reporting.markup import box, span
from ..controls import Choice, Entry, flow, small_button, whole_number
from ..entries import PRIORS, format_fixed, format_priors
from ..help import explain
from ..subject import FIXED, NOISE
from ..theme import html_pane
from ..uploader import upload_button
from ..workspace import Component, Workspace
from .card import fold

_CONVENTIONS = {"Ask if unclear": "", "enterprise's": "enterprise", "TempoNest's": "temponest"}


class RunSettings(Component):
    """Folded away, and built when first opened, to keep the first screen quick."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._body = pn.Column(visible=False, sizing_mode="stretch_width")
        self._used = html_pane(margin=(0, 6), css_classes=["fixed-summary"])
        opener = small_button(
            "Fixed parameters, ESS and seed",
            partial(fold, self.state, FIXED),
            "Shows or hides these settings, and the priors of single parameters.",
            icon="tune",
            margin=4,
        )
        self.view.objects = [opener, self._used, self._body]
        self._show()

    def _inputs(self) -> list[Any]:
        workspace, state = self.workspace, self.state
        label, hint = "Fixed, one name = value to a line", "Such as n_earth_8 = 6.1, or efac = 1."
        text = pmui.TextAreaInput(label=label, rows=3, sizing_mode="stretch_width", margin=(8, 4))
        explain(text, f"{hint} The pulsar's name may be left out.")
        fixed = Entry(
            workspace, FIXED, text, lambda: format_fixed(state.model.fixed if state.model else {})
        )
        label, hint = (
            "Priors, one name = prior to a line",
            "Such as red_noise_gamma = normal 4 ± 1.",
        )
        text = pmui.TextAreaInput(label=label, rows=3, sizing_mode="stretch_width", margin=(8, 4))
        explain(text, f"{hint} It outranks the card's field, and a fixed value outranks it.")
        priors = Entry(
            workspace,
            PRIORS,
            text,
            lambda: format_priors(state.model.priors if state.model else {}),
        )
        hint = "Fix what a JSON file, a list or a par file's keywords name."
        upload = upload_button(
            "Noise dictionary", ".json,.txt,.par", self._load_noise, workspace.report, hint
        )
        style = {"variant": "outlined", "margin": 4}
        self._released = small_button(
            "Released white noise",
            lambda: workspace.use_noise(self._released_white()),
            "Fixes the white noise that came with the data.",
            **style,
        )
        self._whole = small_button(
            "All released values",
            lambda: workspace.use_noise(workspace.pulsar.noise),
            "Fixes all that came with the data.",
            **style,
        )
        units = Choice(state, "dm_amplitude", width=160, margin=(8, 4))
        units.offer(_CONVENTIONS)
        clear = small_button("Free them", self._free, "Drops the noise dictionary.", margin=4)
        controls: list[Any] = [self._released, self._whole, units.widget, clear]
        controls = controls if self.services.is_demo else [upload, *controls]
        numbers = [whole_number(workspace, name) for name in ("ess", "seed")]
        return [flow(numbers), priors, fixed, flow(controls, align_items="center")]

    def _load_noise(self, content: bytes, name: str) -> None:
        self.workspace.use_noise(parse_noise(content, name))

    def _free(self) -> None:
        if self.state.noise is not None:
            self.state.param.update(noise=None, run="")

    def _released_white(self) -> dict[str, float]:
        noise = self.workspace.pulsar.noise
        return {name: noise[name] for name in noise if name.endswith(("efac", "equad", "ecorr"))}

    @param.depends("workspace.subject", "state.unfolded", watch=True)
    def _show(self) -> None:
        workspace, model, faults = self.workspace, self.state.model, self.workspace.faults()
        if workspace.subject.data is None or model is None:
            return
        parts = [f"{plural(len(model.fixed), 'parameter')} fixed by name."] if model.fixed else []
        parts += [f"{plural(len(model.priors), 'prior')} given by name."] if model.priors else []
        if match := workspace.subject.match:
            parts.append(f"The noise dictionary fixes {plural(len(match.used), 'parameter')}.")
            parts += [f"Not used: {', '.join(match.unused[:8])}."] if match.unused else []
            equads = [note for note in match.notes if "its EFAC" in note]
            parts += [n for n in match.notes if n not in equads and "other pulsars" not in n]
            parts += [f"{len(equads)} EQUADs were converted with their EFACs."] if equads else []
        fault = box(workspace.worded(faults.get(NOISE, "")), "message bad")
        self._used.object = fault + span(" ".join(parts), "muted")
        is_open = FIXED in self.state.unfolded or bool(
            faults.keys() & {FIXED, PRIORS, NOISE, "ess", "seed"}
        )
        if is_open and not self._body.objects:
            self._body.objects = self._inputs()
        self._body.visible = is_open
        if is_open:
            self._released.disabled = not self._released_white()
            self._whole.disabled = not workspace.pulsar.noise
