"""Bringing data in: uploads and downloads."""

from pathlib import Path
from typing import Any

import panel as pn
import panel_material_ui as pmui
from panel.viewable import Viewer

from ptanoise_core.data.downloads import RELEASES, fetch
from ptanoise_core.store.library import Added
from ptanoise_core.units import MAX_UPLOAD_BYTES

from ..reporting.descriptions import plural
from .background import Latest
from .fields import flow, menu_button, small_button
from .help import explain
from .uploader import Staging, Uploader
from .workspace import Workspace

_UPLOAD_HINT = (
    "Feather or HDF5 files, par with tim files, PTMCMCSampler chains, la_forge cores or run "
    "bundles; loose or zipped, up to 500 MB unpacked."
)


class DataActions(Viewer):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, library = workspace, workspace.services.catalog.library
        self._adding, self._fetching = Latest(workspace.report), Latest(workspace.report)
        shared = (self._add, workspace.report, MAX_UPLOAD_BYTES, library.staging)
        look: dict[str, Any] = {"hint": _UPLOAD_HINT, "multiple": True}
        files = Uploader(*shared, label="Upload files", css_classes=["upload-files"], **look)
        folder = Uploader(*shared, label="Upload a folder", folder=True, **look)
        titles = {release.title: name for name, release in RELEASES.items()}
        download = menu_button(
            "Download public data",
            titles,
            lambda t: self._fetch(titles[t]),
            "From the collaborations' repositories on GitHub.",
        )
        self._remove = small_button(
            "Remove this upload",
            self._remove_upload,
            "Runs keep their own copy of the data.",
            color="error",
            margin=4,
        )
        ephemeris = pmui.Select(
            label="Ephemeris for par files",
            options={
                workspace.ephemeris or "The par file's": workspace.ephemeris,
                "DE440": "DE440",
            },
            size="small",
            width=190,
            margin=(2, 8),
        )
        explain(ephemeris, "DE440 needs no download. The change is noted with the data.")
        ephemeris.param.watch(lambda event: self._choose_ephemeris(event.new), "value")
        self._view = flow([files, folder, download, ephemeris, self._remove], align_items="center")
        workspace.param.watch(self._show, "source")
        self._show()

    def __panel__(self) -> pn.FlexBox:
        return self._view

    def _choose_ephemeris(self, name: str | None) -> None:
        """A browser can send any value, and an ephemeris may be a path."""
        usual = self.workspace.services.site.corrections.ephemeris
        self.workspace.ephemeris = name if name == "DE440" else usual

    def _upload_on_show(self) -> Path | None:
        source = self.workspace.sources.get(self.workspace.source)
        return source and source.root

    def _show(self, *_: object) -> None:
        self._remove.param.update(visible=bool(self._upload_on_show()), label="Remove this upload")

    def _remove_upload(self) -> None:
        if self._remove.label == "Remove this upload":
            self._remove.label = "Remove all its files for good"
        elif (upload := self._upload_on_show()) is not None:
            self.workspace.services.catalog.library.remove(upload)
            self.workspace.rescan()
            self.workspace.pick(next(k for k, v in self.workspace.sources.items() if v.is_quick))

    def _add(self, staging: Staging) -> None:
        workspace = self.workspace

        def add() -> Added:
            with staging as folder, workspace.busy("Checking the upload"):
                return workspace.services.catalog.library.add(Path(folder))

        def show(added: Added) -> None:
            workspace.rescan()
            counts: dict[str, list] = {
                "pulsar": added.pulsars,
                "chain": added.chains,
                "run": added.runs,
            }
            listed = [plural(len(items), noun) for noun, items in counts.items() if items]
            where = " Chains are under Compare, Overlay." if added.chains else ""
            notice = f"Added {' and '.join(listed)}.{where}"
            workspace.param.update(notice=notice, error="")
            if added.runs:
                workspace.open_run(added.runs[0].id)
            elif added.pulsars:
                workspace.pick_file(added.pulsars[0], notice)

        self._adding.submit(add, show)

    def _fetch(self, name: str) -> None:
        workspace, services, release = self.workspace, self.workspace.services, RELEASES[name]

        def download() -> list[Path]:
            with workspace.busy(f"Downloading {release.title}") as progress:
                return fetch(
                    release,
                    services.catalog.public / name,
                    lambda done, total: progress(done / max(total, 1)),
                    services.site.download_source,
                )

        def show(files: list[Path]) -> None:
            workspace.rescan()
            workspace.pick_file(files[0], f"Downloaded {len(files)} files. {release.credit}")

        self._fetching.submit(download, show)
