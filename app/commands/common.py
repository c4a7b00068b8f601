"""Reading the options that subcommands share, and printing."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ptanoise_core.data.pulsar import Pulsar

from .. import api
from ..wording import printable


def show(options: Namespace, result: Any, text: str) -> None:
    print(json.dumps(result, indent=2) if options.json else printable(text), flush=True)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def pulsar_of(options: Namespace, source: Path | str | None = None) -> Pulsar:
    keys = ("tim", "clock", "ephem", "offline", "home", "workers")
    given = {key: getattr(options, key, None) for key in keys}
    pulsar = api.load_pulsar(source or options.pulsar, **given)  # type: ignore[arg-type]
    for note in pulsar.provenance.notes if options.command != "info" else ():
        print(printable(note), file=sys.stderr)
    return pulsar


def noise_of(options: Namespace) -> dict[str, Any] | None:
    return options.fix and api.load_noise(options.fix, options.dm_amplitude)
