"""Sliders for any hyperparameter, and simulation from their values."""

import secrets
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewer

from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.data.pulsar import Pulsar
from ptanoise_core.model.parameters import Parameter
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.simulate import simulate

from .background import Latest
from .downloader import Downloader
from .fields import flow, slider, small_button, switch
from .help import explain
from .workspace import Workspace


class HandSet(Viewer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._simulating = Latest(workspace.report)
        self.switch = switch("Hand-set", "Gives every free parameter a slider.")
        self.switch.param.watch(self._switched, "value")
        self._owner: pmui.Select | None = None
        self._sliders = flow([])
        self._view = pn.Row(visible=False, sizing_mode="stretch_width", margin=(0, 4))
        workspace.param.watch(self._follow_mode, "hand_values")
        workspace.param.watch(self._list_owners, "bound")

    def __panel__(self) -> pn.Row:
        return self._view

    def _switched(self, event: Any) -> None:
        workspace = self.workspace
        if event.new != (workspace.hand_values is not None):
            workspace.hand_values = dict(workspace.known) if event.new else None

    def _follow_mode(self, event: Any) -> None:
        self._view.visible = self.switch.value = event.new is not None
        if event.new is None or event.old is not None:
            return
        if self._owner is None:
            self._owner = pmui.Select(label="Component", size="small", width=190, margin=6)
            explain(self._owner, "Whose parameters the sliders move.")
            self._owner.param.watch(self._show_sliders, "value")
            hint = "Makes a new pulsar on these TOAs from the model at these values."
            simulation = small_button(
                "Simulate", self._simulate, hint, variant="outlined", margin=4
            )
            download = Downloader(
                {"Save pulsar": self._download}, self.workspace.report, "As a feather file."
            )
            self._view.objects = [
                pn.Column(self._owner, pn.Row(simulation, download)),
                self._sliders,
            ]
        self._list_owners()

    def _list_owners(self, *_: object) -> None:
        bound = self.workspace.bound
        if self._owner is None or bound is None or not self._view.visible:
            return
        free = dict.fromkeys(parameter.owner for parameter in bound.free_parameters)
        owners = sorted(free, key=lambda owner: bound.model.role_of(owner) == "white")
        value = self._owner.value if self._owner.value in owners else next(iter(owners), None)
        self._owner.param.update(options=owners, value=value)
        self._show_sliders()

    def _current(self) -> dict[str, float]:
        bound = self.workspace.bound
        values = bound.starting_values(self.workspace.hand_values or {})
        return dict(zip(bound.free_names, values[bound.is_free].tolist(), strict=True))

    def _show_sliders(self, *_: object) -> None:
        assert self._owner is not None
        current, parameters = self._current(), self.workspace.bound.free_parameters
        chosen = [parameter for parameter in parameters if parameter.owner == self._owner.value]
        self._sliders.objects = [self._slider(each, current[each.name]) for each in chosen]

    def _slider(self, parameter: Parameter, value: float) -> pmui.FloatSlider:
        assert isinstance(parameter.prior, Uniform)
        control = slider(parameter.symbol, parameter.prior, value, parameter.quantity.meaning)

        def moved(event: Any) -> None:
            if self.workspace.hand_values is not None:
                self.workspace.hand_values = {
                    **self.workspace.hand_values,
                    parameter.name: event.new,
                }

        control.param.watch(moved, "value")
        return control

    def _simulate(self) -> None:
        workspace, bound = self.workspace, self.workspace.bound
        if bound is None:
            return
        seed = secrets.randbelow(10**6) if workspace.seed is None else workspace.seed
        values = self._current()

        def show(pulsar: Pulsar) -> None:
            workspace.pick(workspace.add_pulsar(pulsar, f"{pulsar.name} (simulated, seed {seed})"))

        self._simulating.submit(lambda: simulate(bound.pulsar, bound.model, seed, values), show)

    def _download(self) -> tuple[str, bytes]:
        return "pulsar.feather", encode_feather(self.workspace.pulsar)
