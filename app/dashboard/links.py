"""The address bar holds the pulsar, the model or run, and the tab, so that a link reopens them."""

import base64
import json
import zlib
from collections.abc import Mapping
from urllib.parse import urlencode

from ptanoise_core.errors import InputError, parse_json
from ptanoise_core.model.model import Model
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict

from .workspace import Workspace

_MAX_MODEL_BYTES = 200_000


def pack(model: Model) -> str:
    packed = zlib.compress(json.dumps(model_to_dict(model), separators=(",", ":")).encode(), 9)
    return base64.urlsafe_b64encode(packed).decode().rstrip("=")


def unpack(text: str) -> Model:
    try:
        packed = base64.urlsafe_b64decode(text + "==")
        content = zlib.decompressobj().decompress(packed, _MAX_MODEL_BYTES)
        return model_from_dict(parse_json(content, "It"))
    except (ValueError, zlib.error, RecursionError) as error:
        raise InputError(f"The model in this link is damaged or cut short. {error}") from error


def query(workspace: Workspace, tab: str) -> str:
    parts = {"pulsar": workspace.source}
    if workspace.run is not None:
        parts["run"] = workspace.run.id
        if workspace.run.is_read_only and workspace.services.borrowed:
            parts["share"] = workspace.services.borrowed[0]
    elif workspace.bound is not None:
        parts["model"] = pack(workspace.bound.model)
    return f"?{urlencode(parts | {'tab': tab})}"


def follow(workspace: Workspace, asked: Mapping[str, str]) -> None:
    """Open what a link names, as far as it can be, and say what could not."""
    label, faults, services = asked.get("pulsar", ""), [], workspace.services
    if "share" in asked:
        try:
            asked = {**asked, "run": services.site.shares.folder_of(asked["share"]).name}
            services.borrowed.append(asked["share"])
        except InputError as error:
            faults.append(str(error))
    if label in workspace.sources and (workspace.sources[label].is_quick or "run" not in asked):
        workspace.pick(label)
    elif label and "run" not in asked:
        faults.append(f"This server offers no pulsar '{label}'.")
    if "run" in asked:
        workspace.open_run(asked["run"])
    faults.append(workspace.error)
    if workspace.pulsar is None:
        workspace.open_first_readable()
    elif "model" in asked and "run" not in asked:
        try:
            workspace.set_model(unpack(asked["model"]))
        except InputError as error:
            workspace.report(error)
    workspace.error = " ".join(dict.fromkeys([*faults, workspace.error])).strip()
