"""Every preset on every pulsar: does it bind, and is ln L finite? Which one does the file open on?

python -m benchmarks.presets [PART OF A FILE'S PATH]
"""

import sys
import tempfile

import numpy as np

import ptanoise
from ptanoise.presets import named_preset, presets_by_name, shipped
from ptanoise_core.data.formats.paths import pulsar_files
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.demo import STORIES

from .cases import data_folder


def faults(pulsar, presets):
    """At the preview's starting point. Another pulsar's model in a paper is tried too."""
    others = {name: named_preset(pulsar, name) for name in shipped() if name not in presets}
    for name, preset in (presets | others).items():
        try:
            bound = BoundModel(pulsar, preset.model)
            if not np.isfinite(ln_l := Likelihood(bound).at(bound.starting_values({})).ln_l):
                yield f"{name}: ln L = {ln_l}"
        except (ValueError, np.linalg.LinAlgError) as error:
            yield f"{name}: {error}"


def main(part=""):
    data, failed = data_folder(), False
    files = [str(path) for path in pulsar_files(data) if path.parent.name != "wideband"]
    with tempfile.TemporaryDirectory() as home:
        options = {"clock": data / "clock", "ephem": "DE440", "offline": True, "home": home}
        for source in (each for each in (*STORIES, *files) if part in each):
            pulsar = ptanoise.load_pulsar(source, **options, workers=1, progress=False)
            found = list(faults(pulsar, presets := presets_by_name(pulsar)))
            name, failed = source.removeprefix(f"{data}/"), failed or bool(found)
            print(f"{name} opens on {next(iter(presets))}", *found, sep="\n  ", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
