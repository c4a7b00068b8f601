"""The sidebar's last part: fixed parameters, the ESS target and the seed."""

import re
from typing import Any

import panel as pn
import panel_material_ui as pmui
import tomli_w
from panel.viewable import Viewer

from ptanoise_core.errors import InputError
from ptanoise_core.interop.noise_dictionary import DM_AMPLITUDE, parse_noise
from ptanoise_core.model.modelfile import parse_model

from ..reporting.markup import span
from .fields import flow, small_button
from .help import explain
from .theme import html_pane
from .uploader import upload_button
from .workspace import Workspace


class RunSettings(Viewer):
    """Folded away, and built when first opened, to keep the first screen quick."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._body = pn.Column(visible=False, sizing_mode="stretch_width")
        self._used = html_pane(margin=(0, 6))
        opener = small_button(
            "Fixed parameters, ESS and seed",
            self._fold,
            "Shows or hides these settings.",
            icon="tune",
            margin=4,
        )
        self._view = pn.Column(opener, self._used, self._body, sizing_mode="stretch_width")
        workspace.param.watch(self._show, ["tables", "fixed", "pulsar"])
        self._show()

    def __panel__(self) -> pn.Column:
        return self._view

    def _fold(self) -> None:
        if not self._body.objects:
            self._body.objects = self._inputs()
            self._show()
        self._body.visible = not self._body.visible

    def _inputs(self) -> list[Any]:
        workspace, box = self.workspace, {"size": "small", "width": 160, "margin": (8, 4)}
        ess = pmui.IntInput(label="ESS target", value=workspace.ess, start=20, step=100, **box)
        ess.param.watch(
            lambda event: workspace.param.update(ess=event.new or workspace.ess), "value"
        )
        seed = pmui.TextInput(label="Seed", **box)
        seed.param.watch(self._set_seed, "value")
        self._text = pmui.TextAreaInput(
            label="Fixed, one name = value to a line",
            rows=3,
            sizing_mode="stretch_width",
            margin=(8, 4),
        )
        self._text.param.watch(self._set_fixed, "value")
        style = {"size": "small", "variant": "outlined", "margin": 4}
        hint = "Fix what a JSON file, a list or a par file's keywords name."
        upload = upload_button(
            "Noise dictionary", ".json,.txt,.par", self._load_noise, workspace.report, hint
        )
        self._released = small_button(
            "Released white noise",
            self._use_released,
            "Fixes the white noise that came with the data.",
            **style,
        )
        self._whole = small_button(
            "All released values",
            self._use_all_released,
            "Fixes all that came with the data.",
            **style,
        )
        units = {"Ask if unclear": None, "enterprise's": "enterprise", "TempoNest's": "temponest"}
        self._units = pmui.Select(label="Its DM amplitude", options=units, **box)
        self._units.param.watch(self._set_units, "value")
        explain(ess, "A run ends once every parameter has this many effective samples.")
        explain(seed, "Fixes every draw. Empty: random, and recorded.")
        explain(self._text, "Such as n_earth_8 = 6.1. The pulsar's name may be left out.")
        explain(self._units, "The two conventions are a factor of 43 apart.")
        clear = small_button(
            "Free them", lambda: workspace.set_noise(None), "Drops the noise dictionary.", margin=4
        )
        controls: list[object] = [self._released, self._whole, self._units, clear]
        if not workspace.services.is_demo:
            controls.insert(0, upload)
        return [flow([ess, seed]), self._text, flow(controls, align_items="center")]

    def _set_seed(self, event: Any) -> None:
        text = event.new.strip()
        if not re.fullmatch(r"[0-9]{0,15}", text):
            self.workspace.error = f"The seed '{text}' is not a whole number of up to 15 digits."
        else:
            self.workspace.param.update(seed=int(text) if text else None, error="")

    def _set_fixed(self, event: Any) -> None:
        # Pulsar names hold a +, which TOML allows only in quotes.
        quoted = re.sub(r'(?m)^\s*([^"\s=#]+)\s*=', r'"\1" =', event.new.replace("−", "-"))
        try:
            fixed = dict(parse_model(f"[fixed]\n{quoted}").fixed)
        except InputError as error:
            self.workspace.report(error)
            return
        if fixed != self.workspace.tables.get("fixed", {}):
            self.workspace.edit(lambda tables: tables.update(fixed=fixed))

    def _load_noise(self, content: bytes, name: str) -> None:
        self._use(parse_noise(content, name))

    def _use(self, noise: dict[str, Any]) -> None:
        self.workspace.set_noise(
            noise | {DM_AMPLITUDE: self._units.value or noise.get(DM_AMPLITUDE)}
        )

    def _set_units(self, event: Any) -> None:
        self.workspace.dm_amplitude = event.new
        if self.workspace.noise is not None:
            self.workspace.set_noise(self.workspace.noise | {DM_AMPLITUDE: event.new})

    def _use_all_released(self) -> None:
        self._use(dict(self.workspace.pulsar.noise))

    def _use_released(self) -> None:
        self.workspace.set_noise(self._released_white())

    def _released_white(self) -> dict[str, float]:
        noise = self.workspace.pulsar.noise
        return {name: noise[name] for name in noise if name.endswith(("efac", "equad", "ecorr"))}

    def _show(self, *_: object) -> None:
        match, listed = self.workspace.fixed, self.workspace.tables.get("fixed", {})
        parts = [f"{len(listed)} parameters are fixed by name."] if listed else []
        if match:
            parts.append(f"The noise dictionary fixes {len(match['used'])} parameters.")
            parts += [f"Not used: {', '.join(match['unused'][:8])}."] if match["unused"] else []
            equads = [note for note in match["notes"] if "its EFAC" in note]
            parts += [note for note in match["notes"] if note not in equads]
            parts += [f"{len(equads)} EQUADs were converted with their EFACs."] if equads else []
        self._used.object = span(" ".join(parts), "muted")
        if self._body.objects:
            self._text.value = tomli_w.dumps(listed)
            self._released.disabled = not self._released_white()
            self._whole.disabled = not self.workspace.pulsar.noise
