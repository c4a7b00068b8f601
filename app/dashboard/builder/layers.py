"""One card for all ECORR layers, since a model may have more than a dozen."""

from typing import Any

import panel_material_ui as pmui

from ptanoise_core.model.ecorr import EcorrLayer
from ptanoise_core.model.parameters import Parameter
from ptanoise_core.model.profiles import Role

from ..controls import Choice, Control, small_button
from ..editing import LAYERS, Draft, Tables, layers_of
from ..help import explain
from ..workspace import Workspace
from .card import Card
from .fields import FIELD, WIDE, Fields


class LayersCard(Card):
    """A toggle for each layer, and the fields of the one that `state.layer` names."""

    hint = "Click a layer to switch it off or on. Layers add, and may overlap."
    buttons = pmui.CheckButtonGroup

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, LAYERS, "ECORR layers", {})
        self._fields: dict[str, Fields] = {}
        self._chosen = Choice(self.state, "layer", width=240, margin=FIELD["margin"])
        hint = "Takes this layer out of the model and off this card."
        self._remove = small_button("Remove", self._remove_chosen, hint, margin=(12, 4))
        name = explain(pmui.TextInput(label="Name", **WIDE), "Its parameters' names begin with it.")
        self._name = Control(name, self._rename)

    def table(self) -> Tables | None:
        """Those of all layers, by name."""
        return layers_of(self.model, self.state.shelved) or None

    def toggle(self, draft: Draft, value: Any) -> None:
        draft.switch_layers(value)

    def switched(self, table: Tables | None) -> Any:
        return [layer.name for layer in self.model.ecorrs]

    def options(self, table: Tables | None) -> dict[str, Any]:
        return _labelled(list(table or ()))

    def describe(self, table: Tables) -> tuple[Role, str]:
        return "white", f"{len(self.model.ecorrs)} of {len(table)} on"

    def has_fault(self) -> bool:
        return self._faulty() is not None

    def owns(self, parameter: Parameter) -> bool:
        terms = bound.white.ecorrs if (bound := self.workspace.bound) else []
        return any(t.owner == parameter.owner and t.layer.name == self._chosen.value for t in terms)

    def fields(self, table: Tables) -> list[Any]:
        # A refused entry must stay in sight, as nothing runs until it is corrected.
        self._chosen.offer([faulty] if (faulty := self._faulty()) else list(table))
        name, head = self._chosen.value, [self._chosen.widget, self._remove]
        if (layer := next((each for each in self.model.ecorrs if each.name == name), None)) is None:
            return head
        self._name.show(value=name)
        return [*head, self._name.widget, *_fields(self._fields_of(name), layer)]

    def _fields_of(self, name: str) -> Fields:
        if name not in self._fields:
            self._fields[name] = Fields(self.workspace, f"{LAYERS}/{name}")
        return self._fields[name]

    def _faulty(self) -> str | None:
        names = (layer.name for layer in self.model.ecorrs)
        return next((name for name in names if self._fields_of(name).has_fault()), None)

    def _rename(self, text: str) -> None:
        workspace, old, new = self.workspace, self._chosen.value, text.strip()
        workspace.edit(lambda draft: draft.rename_layer(old, new, workspace.bound))
        if old not in self.switched(None):
            with self.state.amending():
                self.state.layer = new
        self.refresh()

    def _remove_chosen(self) -> None:
        name = self._chosen.value
        if name in self.switched(None):
            self.workspace.edit(lambda draft: draft.remove_layer(name))
        else:
            # The model stays as it is, and so does its run.
            (draft := Draft(self.model, self.state.shelved)).remove_layer(name)
            self.state.shelved = draft.shelved


def _fields(fields: Fields, layer: EcorrLayer) -> list[Any]:
    splits = {"Nothing": None} | fields.splits(layer.selection, layer.by)
    split_hint = "Each of its values has its own ECORR and its own epochs."
    singles = {"Left out": False, "Counted": True}
    return [
        *fields.priors(layer.quantities),
        fields.choice("by", "Split by", split_hint, splits),
        *fields.settings(EcorrLayer),
        fields.choice("single_toas", "Single TOAs", "Whether an epoch of one TOA counts.", singles),
        *fields.selection(layer.table()),
    ]


def _labelled(names: list[str]) -> dict[str, str]:
    """The names, without the usual beginning as long as that tells them apart."""
    short = {name.removeprefix(f"{EcorrLayer.name}_") or name: name for name in names}
    return short if len(short) == len(names) else {name: name for name in names}
