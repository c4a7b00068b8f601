"""The dashboard's command."""

import logging
from argparse import Namespace

from ptanoise_core.data.downloads import GITHUB
from ptanoise_core.data.formats.paths import require_pulsar_files
from ptanoise_core.jobs.conversion import Corrections
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.store import RunStore

from ..server.access import Access
from ..server.serve import serve
from ..server.site import Site
from .common import show


def serve_command(options: Namespace) -> None:
    access = Access(options.address, options.public_url, options.users, options.oauth, options.demo)
    corrections = Corrections(options.clock, options.ephem, options.offline or options.demo)
    corrections.clock_files()
    for folder in options.data:
        require_pulsar_files(folder)
    _log_to_standard_error()
    with Coordinator(options.workers, is_server=True) as coordinator:
        store, source = RunStore(options.home), options.source or GITHUB
        serve(
            Site(options.data, store, coordinator, access.mode, corrections, source),
            access,
            options.port,
            open_browser=not options.no_browser and access.mode == "token",
            announce=lambda url: show(options, {"url": url}, f"ptanoise is running at {url}"),
        )


def _log_to_standard_error() -> None:
    handler, logger = logging.StreamHandler(), logging.getLogger("ptanoise")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    # Bokeh catches what the handler of a click raises, and tells only its own log.
    logging.getLogger("bokeh.server.protocol_handler").addHandler(handler)
    # It would log the addresses of failed requests, tokens and all.
    logging.getLogger("tornado.access").disabled = True
