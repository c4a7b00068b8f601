"""The dashboard's command."""

from argparse import Namespace

from ptanoise_core.jobs.conversion import Corrections
from ptanoise_core.jobs.fetch import GITHUB

from ..dashboard import server
from .common import show


def serve(options: Namespace) -> None:
    server.serve(
        options.data,
        home=options.home,
        port=options.port,
        workers=options.workers,
        corrections=Corrections(options.clock, options.ephem, options.offline),
        download_source=options.source or GITHUB,
        open_browser=not options.no_browser,
        announce=lambda url: show(options, {"url": url}, f"ptanoise is running at {url}"),
    )
