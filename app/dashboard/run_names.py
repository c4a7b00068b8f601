"""Runs as the options of a list."""

from collections.abc import Iterable, Mapping

from ptanoise_core.store.run import Run


def labelled(runs: Iterable[Run], names: Mapping[str, str]) -> dict[str, str]:
    """Their ids, by a label that no two share."""
    return {f"{names[run.id]} ({run.id})": run.id for run in runs}
