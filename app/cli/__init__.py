"""The command line's entry point and exit codes."""

import io
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from ptanoise_core.errors import InputError

from ..reporting.descriptions import printable
from .parser import build_parser

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 2, 3, 130


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    options = build_parser().parse_args(arguments)
    # A batch system's SIGTERM then stops the workers as cleanly as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Imported late, so that --help is instant.
        module = import_module(f".{options.module}", __package__)
        import_module(".common", __package__).gather_cluster(options)
        return getattr(module, f"{options.command.replace('-', '_')}_command")(options) or 0
    except (InputError, OSError) as error:
        print(f"ptanoise: {printable(str(error))}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, InputError) else 1
    except MemoryError:
        print("ptanoise: Out of memory. Use a smaller basis or fewer TOAs.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("\nInterrupted. `ptanoise runs` lists what can be resumed.", file=sys.stderr)
        return INTERRUPTED
