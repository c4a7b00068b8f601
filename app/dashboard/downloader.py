"""Buttons that make a file in the background, and download it.

Panel's own holds up the page while the file is made, and ignores a second click on the same file.
"""

import base64
import re
from collections.abc import Callable, Mapping
from typing import Any

import param
from panel.custom import JSComponent

from .background import Latest
from .theme import ASSETS, STYLE

Maker = Callable[[], tuple[str, bytes | str]]
"""Gives a file's name and content."""


class Downloader(JSComponent):
    labels = param.List()
    hint = param.String()

    _esm = (ASSETS / "downloader.js").read_text(encoding="utf-8")
    _stylesheets = [STYLE]  # noqa: RUF012

    def __init__(
        self, makers: Mapping[str, Maker], report: Callable[[Exception], None], hint: str
    ) -> None:
        super().__init__(labels=list(makers), hint=hint, margin=4, align="center")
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
