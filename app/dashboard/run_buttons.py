"""Cancelling a run, and going on with it."""

import math

import panel as pn

from ptanoise_core.store.records import Status
from ptanoise_core.store.sampled import Sampled

from .controls import small_button
from .workspace import Component, Workspace

_GO_ON = {"converged": "Double the ESS", "unconverged": "Extend"}


def doubled_ess(run: Sampled) -> int:
    """A run often ends well past its target, so twice that might need no further draw."""
    return 2 * math.ceil(max(run.settings.ess, run.status().min_ess or 0))


class RunButtons(Component):
    """Each acts on the run as it was shown, so a click that comes late does nothing."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._run: Sampled | None = None
        self._state = ""
        look = {"variant": "outlined", "margin": 4, "visible": False}
        self._cancel = small_button("Cancel", self._stop, "Its draws are kept.", **look)
        self._resume = small_button("Resume", self._go_on, "Goes on from its last draw.", **look)
        self.view = pn.Row(self._cancel, self._resume, margin=0)

    def follow(self, run: Sampled | None, status: Status | None) -> None:
        self._run = None if run is None or run.is_read_only else run
        self._state = status.state if self._run and status else ""
        self._cancel.visible = self._state == "running"
        self._resume.param.update(
            label=_GO_ON.get(self._state, "Resume"), visible=self._state not in ("", "running")
        )

    def _stop(self) -> None:
        if self._run is not None:
            self.workspace.in_background(self._run.cancel)

    def _go_on(self) -> None:
        run, shown = self._run, self._state

        def resume() -> None:
            with self.services.site.launching(self.services.store):
                if run and run.status().state == shown != "running":
                    ess = doubled_ess(run) if shown == "converged" else None
                    self.services.coordinator.launch(run, ess)

        self.workspace.in_background(resume)
