"""ptanoise: fast, interactive noise analysis for pulsar timing arrays.

The functions load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import Any

_NAMES = {
    ".api.inputs": "info load_model load_noise load_pulsar",
    ".api.runs": "loglike open_run reconstruct resume run runs simulate",
    ".api.evidence": "compare narrow_prior run_grid savage_dickey search_events select Grid",
    ".api.diagnostics": "check_residuals leakage spectra write_report",
    ".api.arrays": "common export_array fix_wind run_array solar_wind",
    ".api.files": "add_files compare_chain cut export fetch reconstruct_chain save_pulsar",
    ".api.enterprise": "check_with_enterprise export_script to_enterprise",
    "ptanoise_core.errors": "InputError",
    "ptanoise_core.jobs.options": "Cluster",
}
_MODULES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
