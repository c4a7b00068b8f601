"""What the page does by itself, in the browser."""

import time

from panel.custom import JSComponent

from .theme import ASSETS

_BEAT_SECONDS = 2.0


class Connection(JSComponent):
    """Covers the page when the server falls silent, and reloads it once the server is back.

    The address holds the state, so a reload loses nothing. A tunnel can drop without closing the
    socket, hence the heartbeat.
    """

    _esm = (ASSETS / "connection.js").read_text(encoding="utf-8")
    _last_beat = 0.0

    def beat(self) -> None:
        if time.monotonic() > self._last_beat + _BEAT_SECONDS:
            self._last_beat = time.monotonic()
            self._send_msg("beat")


class SingleClicks(JSComponent):
    """Drops the second click of a double click, which would hit whatever the first put there."""

    _esm = (ASSETS / "single_clicks.js").read_text(encoding="utf-8")
