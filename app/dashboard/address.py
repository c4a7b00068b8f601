"""The page's state as the query of its address, in both directions."""

import base64
import json
import zlib
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl, urlencode

import param
from panel.custom import JSComponent

from ptanoise_core.errors import InputError, parse_json
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict

from .background import send_separately
from .state import SUB_VIEWS, PageState, place
from .theme import ASSETS

_MAX_PACKED_BYTES = 400_000
_FIELDS = [name for name in PageState.param if name != "name"]


def pack(value: Any) -> str:
    plain = model_to_dict(value) if isinstance(value, Model) else value
    packed = zlib.compress(json.dumps(plain, separators=(",", ":")).encode(), 9)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def unpack(text: str) -> Any:
    packed = base64.urlsafe_b64decode(text + "==")
    return parse_json(zlib.decompressobj().decompress(packed, _MAX_PACKED_BYTES), "It")


def query_of(state: PageState) -> str:
    """It names what differs from the defaults, and always the tab."""
    values = {n: value for n in _FIELDS if (value := getattr(state, n)) != state.param[n].default}
    view = values.pop(SUB_VIEWS.get(state.tab, ""), None)
    values["tab"] = f"{state.tab}/{view}" if view else state.tab
    texts = {name: _text(values[name]) for name in _FIELDS if name in values}
    return urlencode(texts, safe="/()")


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value) if isinstance(value, int) else pack(value)


def values_of(query: str) -> tuple[dict[str, Any], str]:
    """Every parameter's value, and what the query gives that cannot be used."""
    given = dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True))
    checked, damaged = PageState(), []
    for name, text in (given | place(given.get("tab", checked.tab))).items():
        try:
            if name in _FIELDS:
                setattr(checked, name, _value(name, text))
        except InputError as error:
            damaged.append(f"The {name} in this link cannot be used. {error}")
        except ValueError, TypeError, zlib.error, RecursionError:
            damaged.append(f"The {name} in this link is damaged or cut short.")
    return {name: getattr(checked, name) for name in _FIELDS}, " ".join(damaged)


def _value(name: str, text: str) -> Any:
    default = PageState.param[name].default
    if isinstance(default, str):
        return text
    if isinstance(PageState.param[name], param.Integer | param.Boolean):
        return json.loads(text)
    try:
        plain = unpack(text)
    except InputError as error:
        raise ValueError from error
    return model_from_dict(plain) if name == "model" else plain


class Address(JSComponent):
    """Keeps the address bar and the state equal: each of the user's changes is a step for Back.

    Panel's Location would leave them apart whenever Back crosses a change on its way to the
    browser. Here the server answers every move through the history with the address it is at.
    """

    entry = param.Dict(doc="The query, and counts of steps taken, moves answered and moves loaded.")

    _esm = (ASSETS / "address.js").read_text(encoding="utf-8")

    def __init__(self, state: PageState, restore: Any, is_loading: Callable[[], bool]) -> None:
        entry = {"query": query_of(state), "steps": 0, "answers": 0, "loaded": 0}
        super().__init__(entry=entry, margin=0)
        self._state, self._restore, self._is_loading = state, restore, is_loading
        self._is_step = self._is_due = False
        self._answers = 0
        state.param.watch(self._schedule, _FIELDS)

    def refresh(self) -> None:
        """The browser marks the page as busy from a move until it hears that this has loaded."""
        if self.entry["loaded"] < self._answers and not self._is_loading():
            self._schedule_write()

    def _handle_msg(self, message: Any) -> None:
        self._is_step, self._answers = False, self._answers + 1
        self._restore(str(message))
        self._schedule_write()

    def _schedule(self, *_: object) -> None:
        self._is_step |= not self._state.is_amending
        self._schedule_write()

    def _schedule_write(self) -> None:
        """Later, so that all that one click changes makes one step."""
        if not self._is_due:
            self._is_due = True
            send_separately(self._write)

    def _write(self) -> None:
        steps, self._is_step, self._is_due = self.entry["steps"] + self._is_step, False, False
        loaded = self.entry["loaded"] if self._is_loading() else self._answers
        counts = {"steps": steps, "answers": self._answers, "loaded": loaded}
        self.entry = {"query": query_of(self._state), **counts}
