"""Models that differ from a given one in one respect, and grids of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

from ..errors import InputError
from ..toml_tables import TomlTable
from .bound import BoundModel, leniently_bound
from .model import Model
from .modelfile import model_from_dict, model_to_dict
from .processes import GP, RED_NOISE, USUAL_PROCESSES
from .registry import KERNELS

MAX_GRID = 100


def unused_name(stem: str, taken: Collection[str]) -> str:
    numbered = (f"{stem}_{number}" for number in range(2, len(taken) + 2))
    return next(name for name in (stem, *numbered) if name not in taken)


def without(model: Model, name: str) -> Model:
    gps = tuple(gp for gp in model.gps if gp.name != name)
    return replace(
        model, label="", gps=gps, events=tuple(e for e in model.events if e.name != name)
    )


def with_process(model: Model, name: str, kind: str | None, **settings: Any) -> Model:
    """With None the process is left out. Otherwise it keeps the settings that still apply."""
    if kind is None:
        return without(model, name)
    tables, names = model_to_dict(replace(model, label="")), [gp.name for gp in model.gps]
    position = names.index(name) if name in names else len(names)
    usual = {"index": USUAL_PROCESSES.get(name, RED_NOISE).profile.entry}
    kernel = KERNELS.read(TomlTable({"kind": kind}, f"[[gp]] {name}: "))
    table = kernel.basis.changed(tables["gp"].pop(position) if name in names else usual, settings)
    kept = {key: value for key, value in table.items() if key in GP.keys(kernel)}
    tables["gp"].insert(position, kept | {"name": name, "kind": kind})
    return model_from_dict(tables)


def with_event(model: Model, name: str, table: Mapping[str, Any]) -> Model:
    tables = model_to_dict(replace(model, label=""))
    tables["event"].append({**table, "name": name})
    return model_from_dict(tables)


def with_sizes(model: Model, **sizes: float) -> Model:
    """`dt` for every time-domain process, `modes` for every Fourier one."""
    for gp in model.gps:
        model = with_process(model, gp.name, gp.kernel.kind, **sizes)
    return model


@dataclass(frozen=True)
class Grid:
    """Each axis that is not empty multiplies the models. A kernel of None leaves a process out."""

    kernels: Mapping[str, Sequence[str | None]]
    dts: Sequence[float] = ()
    modes: Mapping[str, Sequence[int]] | None = None
    optional_events: Sequence[str] = ()

    def bind(self, base: BoundModel) -> list[BoundModel]:
        """On the pulsar of `base`. Each model keeps the fixed values that it has use for."""
        return [leniently_bound(base.pulsar, model)[0] for model in self.models(base.model)]

    def models(self, base: Model) -> list[Model]:
        kernels = {name: kinds for name, kinds in self.kernels.items() if kinds}
        modes = {name: counts for name, counts in (self.modes or {}).items() if counts}
        axes: list[Sequence[Any]] = [*kernels.values(), *modes.values(), self.dts or [None]]
        axes += [(True, False)] * len(self.optional_events)
        if (size := prod(map(len, axes))) > MAX_GRID:
            raise InputError(f"This grid has {size} models; the limit is {MAX_GRID}.")
        found: list[Model] = []
        for choices in map(iter, product(*axes)):
            model = replace(base, label="")
            for name in kernels:
                model = with_process(model, name, next(choices))
            for name in modes:
                count, kinds = next(choices), {gp.name: gp.kernel.kind for gp in model.gps}
                model = with_process(model, name, kinds.get(name), modes=count)
            model = model if (dt := next(choices)) is None else with_sizes(model, dt=dt)
            for name in self.optional_events:
                model = model if next(choices) else without(model, name)
            if model not in found:
                found.append(model)
        return found
