"""release-0.2.0.tar.xz, and what that release gave for the results in it."""

import json
import tarfile
from pathlib import Path

_PATH = Path(__file__).with_name("release-0.2.0.tar.xz")
with tarfile.open(_PATH) as _archive:
    THEN = json.load(_archive.extractfile("readings.json"))
RUNS = {"{model} of {pulsar}".format(**each["summary"]): key for key, each in THEN["runs"].items()}
"""The ids of the converged runs, by names such as "Events of J0000+0000"."""
MEMBERS = list(THEN["array"]["summary"]["pulsars"].values())


def unpack(folder):
    with tarfile.open(_PATH) as archive:
        archive.extractall(folder, filter="data")
