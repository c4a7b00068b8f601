"""A button that uploads files to disk, with its size limit enforced on the server.

Panel's own inputs check the size only in the browser, and gather any amount in memory.
"""

import base64
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import param
from panel.custom import JSComponent

from ptanoise_core.errors import InputError
from ptanoise_core.store.archives import MAX_MEMBERS, inside

from .help import explain
from .theme import ASSETS, STYLE

SMALL_FILE_BYTES = 2_000_000
Staging = tempfile.TemporaryDirectory


class Uploader(JSComponent):
    label = param.String()
    accept = param.String()
    multiple = param.Boolean()
    folder = param.Boolean()

    _esm = (ASSETS / "uploader.js").read_text(encoding="utf-8")
    _stylesheets = [STYLE]  # noqa: RUF012

    def __init__(
        self,
        receive: Callable[[Staging], object],
        report: Callable[[Exception], None],
        limit: int = SMALL_FILE_BYTES,
        stage: Callable[[], Staging] = Staging,
        hint: str = "",
        **options: Any,
    ) -> None:
        """`receive` gets the folder of the files, which is removed once it is let go of."""
        super().__init__(margin=4, **options)
        explain(self, hint)
        self._receive, self._report, self._limit, self._stage = receive, report, limit, stage
        self._staging: Staging | None = None
        self._size, self._parts = 0, 0

    def _handle_msg(self, message: Any) -> None:
        accepted = False
        try:
            self._step(message)
            accepted = True
        except (InputError, OSError) as error:
            self._report(error)
        except KeyError, TypeError, ValueError:
            self._report(InputError("The upload was garbled. Try again."))
        if not accepted and self._staging is not None:
            self._staging.cleanup()
            self._staging = None
        self._send_msg({"accepted": accepted})

    def _step(self, message: dict[str, Any]) -> None:
        if message["step"] == "begin":
            self._check(int(message["size"]))
            self._staging, self._size, self._parts = self._stage(), 0, 0
        elif self._staging is None:
            raise InputError("The upload was interrupted. Try again.")
        elif message["step"] == "part":
            data = base64.b64decode(message["data"])
            self._size, self._parts = self._size + len(data), self._parts + 1
            self._check(self._size)
            path = inside(Path(self._staging.name), message["name"])
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab" if message["start"] else "xb") as file:
                file.write(data)
        else:
            staging, self._staging, self._parts = self._staging, None, 0
            self._receive(staging)

    def _check(self, size: int) -> None:
        if size > self._limit or self._parts > MAX_MEMBERS:
            self._parts = 0
            raise InputError(
                f"The upload is too large: the limit is {self._limit / 1e6:,.0f} MB in up to "
                f"{MAX_MEMBERS:,} files."
            )


def upload_button(
    label: str,
    accept: str,
    read: Callable[[bytes, str], None],
    report: Callable[[Exception], None],
    hint: str,
) -> Uploader:
    """For one small file, whose content and name go to `read`."""

    def receive(staging: Staging) -> None:
        with staging as folder:
            for path in Path(folder).iterdir():
                read(path.read_bytes(), path.name)

    marker = f"load-{accept.partition(',')[0][1:]}"
    return Uploader(receive, report, label=label, accept=accept, hint=hint, css_classes=[marker])
