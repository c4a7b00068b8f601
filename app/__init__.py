"""ptanoise: fast, interactive noise analysis for pulsar timing arrays.

Bad input raises `InputError`. These arguments mean the same in every function that has them.

Args:
    pulsar: A loaded pulsar, a feather, HDF5 or par file, or a demo's name such as "demo-qp".
    model: A loaded model, a model file, its tables as a dictionary, or a preset's name.
    fix: A noise dictionary or its path. The parameters that it names are held at its values.
    run: A run, or its id in the store.
    runs: Runs, or their ids.
    ess: The bulk effective sample size that every parameter must reach.
    seed: Fixes every draw. If None, it is chosen at random and recorded.
    max_sweeps: Each chain's budget after warm-up; by default 10 × `ess`, and at least 2000.
    path: The file or folder to create. What exists is never replaced.
    home: The folder of the run store; by default in the user's data folder.
    workers: A number of local Dask workers (by default one a core, up to 8), or a `Cluster`.
    progress: Whether to show progress on standard error.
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


def __dir__() -> list[str]:
    return [*globals(), *__all__]


def __getattr__(name: str) -> Any:
    """The functions load on first use, so that the command line starts quickly."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
