"""HoloViews, imported when something is first drawn, and its options, which all threads share."""

import threading
from functools import cache
from importlib import import_module
from typing import Any

_changing_options = threading.RLock()


@cache
def renderer(backend: str) -> Any:
    """Unlike `hv.extension`, this leaves a notebook's own choice of backend as it is."""
    with _changing_options:
        import_module(f"holoviews.plotting.{'mpl' if backend == 'matplotlib' else backend}")
        return import_module("holoviews").Store.renderers[backend]


class _HoloViews:
    """Commands that print only this package's tables need not wait for the import."""

    def __getattr__(self, name: str) -> Any:
        renderer("bokeh")
        return getattr(import_module("holoviews"), name)


hv: Any = _HoloViews()


def styled(element: Any, backend: str = "bokeh", /, **options: Any) -> Any:
    """Figures carry Bokeh's options, from which `paper` derives Matplotlib's."""
    renderer(backend)
    with _changing_options:
        return element.opts(backend=backend, **options)


def options_of(element: Any) -> dict[str, Any]:
    with _changing_options:
        return element.opts.get(backend="bokeh", defaults=False).kwargs
