"""Buttons that make a file in the background, and download it.

Panel's own holds up the page while the file is made, and ignores a second click on the same file.
"""

import base64
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import param
from panel.custom import JSComponent

from .background import Latest
from .help import explain
from .theme import ASSETS, STYLE

Report = Callable[[Exception], None]
Maker = Callable[[], tuple[str, bytes | str]]
"""Gives a file's name and content."""


class Downloader(JSComponent):
    labels = param.List()

    _esm = (ASSETS / "downloader.js").read_text(encoding="utf-8")
    _stylesheets = [STYLE]  # noqa: RUF012

    def __init__(
        self, makers: Mapping[str, Maker], report: Report, hint: str, **options: Any
    ) -> None:
        super().__init__(labels=list(makers), margin=4, align="center", **options)
        explain(self, hint)
        self._makers, self._report, self._making = makers, report, Latest(self._fail)

    def _handle_msg(self, message: Any) -> None:
        def make() -> dict[str, str]:
            name, content = self._makers[message["label"]]()
            content = content.encode() if isinstance(content, str) else content
            name = re.sub(r"[^\w.+-]", "_", name)[-100:]
            return {"name": name, "data": base64.b64encode(content).decode()}

        self._making.submit(make, self._send_msg)

    def _fail(self, error: Exception) -> None:
        self._send_msg({})
        self._report(error)


def figure_downloader(stem: str, render: Callable[[str], bytes], report: Report) -> Downloader:
    """`render` makes the file with a given suffix."""

    def make(suffix: str) -> tuple[str, bytes]:
        return f"{stem}.{suffix}", render(suffix)

    makers: dict[str, Maker] = {kind.upper(): partial(make, kind) for kind in ("png", "svg", "pdf")}
    hint = "Download this figure as it is zoomed, black on white and two columns wide."
    return Downloader(makers, report, hint, css_classes=["quiet", f"figure-{stem}"])
