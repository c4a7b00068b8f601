"""Sliders for any hyperparameter, and simulation from their values."""

import secrets
from functools import partial
from pathlib import Path

import panel as pn
import panel_material_ui as pmui
import param

from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.errors import InputError
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.parameters import Parameter
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.simulate import simulate

from .background import Latest
from .controls import Choice, Control, flow, slider, small_button
from .downloader import Downloader
from .help import explain
from .workspace import Component, Workspace


def _slider_range(parameter: Parameter, value: float) -> Uniform:
    """A fit can lie outside the usual range of a normal prior."""
    usual = parameter.free_prior.usual
    return Uniform(min(usual.low, value), max(usual.high, value))


class HandSet(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._starting, self._simulating = Latest(workspace.report), Latest(workspace.report)
        toggle = pmui.Switch(label="Hand-set", size="small", width=110, margin=(2, 6))
        self.switch = Control(explain(toggle, "Gives every free parameter a slider."), self._switch)
        self._sliders: dict[Parameter, Control] = {}
        self._ranges: dict[Parameter, Uniform] = {}
        self._row = flow([])
        self.view = pn.Row(visible=False, sizing_mode="stretch_width", margin=(0, 4))
        self._show()

    def _switch(self, is_on: bool) -> None:
        """The sliders start at the fit on show."""
        self._starting.cancel()
        if not is_on or (source := self.workspace.fit_source()) is None:
            self.state.hand_values = {} if is_on else None
            return

        def start(values: dict[str, float]) -> None:
            self.state.hand_values = {name: round(value, 3) for name, value in values.items()}

        self._starting.submit(lambda: self.workspace.fits.of(source).free_values(), start)

    def _build(self) -> None:
        self._owner = Choice(self.state, "hand_component", width=190, margin=6)
        hint = "Makes a new pulsar on these TOAs from the model at these values."
        simulation = small_button(
            "Simulate",
            lambda: self.workspace.when_settled(self._simulate),
            hint,
            variant="outlined",
            margin=4,
        )
        download = Downloader(
            {"Save pulsar": self._download}, self.workspace.report, "As a feather file."
        )
        self.view.objects = [pn.Column(self._owner.widget, pn.Row(simulation, download)), self._row]

    @param.depends(
        "workspace.subject",
        "workspace.error",
        "state.hand_values",
        "state.hand_component",
        watch=True,
    )
    def _show(self) -> None:
        bound, is_on = self.workspace.bound, self.state.hand_values is not None
        self.switch.show(value=is_on)
        self.view.visible = is_on and bound is not None
        if not is_on or bound is None:
            return
        if not self.view.objects:
            self._build()
        owners = dict.fromkeys(parameter.owner for parameter in bound.free_parameters)
        self._owner.offer(sorted(owners, key=lambda owner: bound.model.role_of(owner) == "white"))
        chosen = [each for each in bound.free_parameters if each.owner == self._owner.value]
        values = self._values(bound)
        ranges = {each: _slider_range(each, values[each.name]) for each in chosen}
        if ranges != self._ranges:
            self._ranges = ranges
            self._sliders = {each: self._slider(each, limits) for each, limits in ranges.items()}
            self._row.objects = [control.widget for control in self._sliders.values()]
        for parameter, control in self._sliders.items():
            control.show(value=values[parameter.name])

    def _values(self, bound: BoundModel) -> dict[str, float]:
        values = bound.starting_values(self.state.hand_values or {})
        return dict(zip(bound.free_names, values[bound.is_free].tolist(), strict=True))

    def _slider(self, parameter: Parameter, limits: Uniform) -> Control:
        move = partial(self._move, parameter.name)
        return slider(parameter.symbol, limits, parameter.quantity.meaning, move)

    def _move(self, name: str, value: float) -> None:
        if self.state.hand_values is not None:
            self.state.hand_values = {**self.state.hand_values, name: value}

    def _simulate(self) -> None:
        workspace, bound = self.workspace, self.workspace.valid_bound()
        self.state.require_valid("seed")
        seed = secrets.randbelow(10**6) if self.state.seed is None else self.state.seed
        values = self._values(bound)

        def store() -> Path:
            pulsar = simulate(bound.pulsar, bound.model, seed, values)
            return self.services.catalog.library.add_pulsar(pulsar, f"simulated-{seed}")

        if not (self._simulating.is_busy or workspace.is_loading):
            self._simulating.submit(store, workspace.pick_file)

    def _download(self) -> tuple[str, bytes]:
        data = self.workspace.subject.data
        if data is None or not self.workspace.data_sets.is_current(data):
            raise InputError("These data are no longer on offer.")
        return "pulsar.feather", encode_feather(data.pulsar)
