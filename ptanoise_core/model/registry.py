"""The kernels and waveforms that a model file can name: ours, and those of installed packages.

Entry points reach every process alike, so a Dask worker reads a model as its sender did.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType

from ..errors import InputError, suggest
from ..toml_tables import TomlTable
from . import kernels, spectra, waveforms
from .parts import Kind

logger = logging.getLogger("ptanoise")


class Registry[Chosen: Kind](Mapping[str, type[Chosen]]):
    """The classes by kind. Iterating leaves out plug-ins that do not load."""

    def __init__(self, base: type[Chosen], group: str, *modules: ModuleType) -> None:
        self._base, self._group = base, group
        classes = (each for module in modules for each in vars(module).values())
        self._built_in = {each.kind: each for each in classes if self._is_kind(each)}

    def _is_kind(self, found: object) -> bool:
        return isinstance(found, type) and issubclass(found, self._base) and "kind" in vars(found)

    @cached_property
    def _offered(self) -> dict[str, list[EntryPoint]]:
        offered: dict[str, list[EntryPoint]] = {}
        for entry in entry_points(group=self._group):
            if entry.name in self._built_in:
                logger.warning("%s is not used: '%s' is built in.", entry.value, entry.name)
            else:
                offered.setdefault(entry.name, []).append(entry)
        return dict(sorted(offered.items()))

    @cached_property
    def _usable(self) -> list[str]:
        usable = list(self._built_in)
        for kind in self._offered:
            try:
                usable.append(self[kind].kind)
            except InputError as error:
                logger.warning("%s", error)
        return usable

    def __getitem__(self, kind: str) -> type[Chosen]:
        if kind in self._built_in:
            return self._built_in[kind]
        entry, *rivals = self._offered[kind]
        plug_in = f"The plug-in {entry.value} for the kind '{kind}'"
        if rivals:
            raise InputError(f"{plug_in} clashes with {rivals[0].value}. Uninstall one of them.")
        try:
            found = entry.load()
        except Exception as error:
            raise InputError(f"{plug_in} does not load: {error!r}.") from error
        if not self._is_kind(found) or found.kind != kind or kind != kind.lower():
            raise InputError(
                f"{plug_in} must be a {self._base.__name__} that sets its own kind, in lower case "
                "and equal to the entry point's name."
            )
        titles = (None, *(each.title for each in self._built_in.values()))
        if vars(found).get("title") in titles or not hasattr(found, "quantities"):
            raise InputError(f"{plug_in} needs a title of its own, and quantities.")
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(self._usable)

    def __len__(self) -> int:
        return len(self._usable)

    def read(self, table: TomlTable) -> type[Chosen]:
        """The class that a table's `kind` names."""
        if "kind" not in table.values:
            near = [key for key in table.values if key.lower() in ("kind", "kernel", "type")]
            found = f" (found '{near[0]}')" if near else ""
            raise InputError(f"{table.where}'kind' is missing{found}. {suggest('', self)}")
        kind = str(table.values["kind"]).strip().lower()
        if kind not in self._built_in and kind not in self._offered:
            raise table.fault("kind", f"not a known value. {suggest(kind, self)}")
        return self[kind]

    def versions(self, parts: Iterable[Chosen]) -> dict[str, str]:
        """By name, those of the packages that the plug-ins among `parts` come from."""
        kinds = (part.kind for part in parts if part.kind not in self._built_in)
        packages = (self._offered[kind][0].dist for kind in kinds)
        return {package.name: package.version for package in packages if package}


KERNELS = Registry(kernels.Kernel, "ptanoise.kernels", kernels, spectra)
WAVEFORMS = Registry(waveforms.Waveform, "ptanoise.waveforms", waveforms)
