"""ptanoise: fast, interactive noise analysis for pulsar timing arrays.

The names of `ptanoise.api` are available here. They load on first use, so that the command line
starts quickly.
"""

from importlib import import_module
from typing import Any

__all__ = [
    "InputError",
    "check_with_enterprise",
    "export_script",
    "info",
    "load_model",
    "load_pulsar",
    "loglike",
    "open_run",
    "reconstruct",
    "resume",
    "run",
    "runs",
    "save_pulsar",
    "simulate",
    "to_enterprise",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".api", __name__), name)
