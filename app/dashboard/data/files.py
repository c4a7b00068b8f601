"""Bringing data in, and removing the user's own files."""

from functools import partial
from pathlib import Path
from typing import Any

import panel_material_ui as pmui

from ptanoise_core.data.downloads import RELEASES, fetch
from ptanoise_core.store.library import Added
from ptanoise_core.units import MAX_UPLOAD_BYTES

from ...reporting.descriptions import plural
from ...server.catalog import Source
from ..background import Latest
from ..controls import Control, flow, menu_button
from ..help import explain
from ..messages import Question
from ..uploader import Staging, Uploader
from ..workspace import Component, Workspace

_UPLOAD_HINT = (
    "Feather or HDF5 files, par with tim files, PTMCMCSampler or NumPy chains, la_forge cores or "
    "run bundles; loose or zipped, up to 500 MB unpacked."
)


class Files(Component):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._fetching, self._listed = Latest(workspace.report), -1
        self._own: dict[str, Source] = {}
        shared = (
            self._add,
            workspace.report,
            MAX_UPLOAD_BYTES,
            self.services.catalog.library.staging,
        )
        look: dict[str, Any] = {"hint": _UPLOAD_HINT, "multiple": True}
        files = Uploader(*shared, label="Upload files", css_classes=["upload-files"], **look)
        folder = Uploader(*shared, label="Upload a folder", folder=True, **look)
        titles = {release.title: name for name, release in RELEASES.items()}
        download = menu_button(
            "Download public data",
            titles,
            lambda title: self._fetch(titles[title]),
            "From the collaborations' repositories on GitHub.",
        )
        usual = self.services.site.corrections.ephemeris
        self._ephemerides = {Path(usual).name if usual else "The par file's": "", "DE440": "DE440"}
        select = pmui.Select(
            label="Ephemeris for par files", size="small", width=190, margin=(6, 8)
        )
        explain(select, "DE440 needs no download. The change is noted with the data.")
        self._ephemeris = Control(select, self._choose_ephemeris)
        hint = "One of your uploads, cuts or simulations. It asks first."
        self._remove = menu_button("Remove a file", [], self._ask, hint)
        bringing = [] if self.services.is_demo else [files, folder, download, select]
        self.view = flow([*bringing, self._remove], align_items="center")

    def refresh(self) -> None:
        names = {value: name for name, value in self._ephemerides.items()}
        if not self.workspace.is_loading:
            shown = names.get(self.state.ephemeris, "DE440")
            self._ephemeris.show(options=list(self._ephemerides), value=shown)
        if self._listed != self.workspace.actions_done:
            self._listed, self._own = self.workspace.actions_done, self.services.catalog.own_files()
            items = [{"label": label} for label in self._own]
            self._remove.param.update(items=items, visible=bool(items))

    def _choose_ephemeris(self, name: str) -> None:
        """It changes the data of a par file, so one that is on show is read again."""
        data, ephemeris = self.workspace.subject.data, self._ephemerides[name]
        if data and data.source and not data.source.is_quick:
            self.workspace.pick(data.label, ephemeris=ephemeris)
        else:
            self.state.ephemeris = ephemeris

    def _ask(self, label: str) -> None:
        if (source := self._own.get(label)) is not None:
            text = f"{label} is removed for good. Runs keep their own copy of the data."
            remove = partial(self._remove_file, label, source)
            self.workspace.question = Question("Remove this file?", text, "Remove it", remove)

    def _remove_file(self, label: str, source: Source) -> None:
        workspace, notice = self.workspace, f"Removed {label}."

        def remove() -> None:
            assert source.path is not None
            self.services.catalog.library.remove(source.path)
            workspace.data_sets.rescan()

        def show(_: None) -> None:
            if was_shown:
                workspace.pick("", notice)
            else:
                workspace.notice = notice

        was_shown = self.state.pulsar == label
        workspace.in_background(remove, show)

    def _add(self, staging: Staging) -> None:
        workspace = self.workspace

        def add() -> Added:
            with staging as folder, workspace.busy("Checking the upload"):
                return self.services.catalog.library.add(Path(folder))

        def show(added: Added) -> None:
            counts: dict[str, list] = {
                "pulsar": added.pulsars,
                "chain": added.chains,
                "run": added.runs,
            }
            listed = [plural(len(items), noun) for noun, items in counts.items() if items]
            where = " Chains are under Compare, Overlay." if added.chains else ""
            notice = f"Added {' and '.join(listed)}.{where}"
            if added.runs:
                workspace.open_run(added.runs[0].id)
            elif added.pulsars:
                workspace.pick_file(added.pulsars[0], notice)
            workspace.notice = notice

        workspace.in_background(add, show)

    def _fetch(self, name: str) -> None:
        workspace, services, release = self.workspace, self.services, RELEASES[name]

        def download() -> list[Path]:
            with workspace.busy(f"Downloading {release.title}") as progress:
                return fetch(
                    release,
                    services.catalog.public / name,
                    lambda done, total: progress(done / max(total, 1)),
                    services.site.download_source,
                )

        def show(files: list[Path]) -> None:
            workspace.pick_file(
                files[0], f"Downloaded {plural(len(files), 'file')}. {release.credit}"
            )

        self._fetching.submit(download, show)
