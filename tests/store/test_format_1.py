import shutil
from pathlib import Path

import pytest

import ptanoise
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.store.store import RunStore

from ..support import finish

pytestmark = pytest.mark.usefixtures("in_process")


def test_a_store_of_format_1_opens_whole(tmp_path, coordinator):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format-1.zip", tmp_path)
    (stored,) = ptanoise.runs(tmp_path)
    assert stored.summary()["ln_evidence"]["value"] == pytest.approx(-248.0863, abs=1e-4)
    assert stored.pulsar.fingerprint == stored.record["data"]
    assert RunStore(tmp_path).find([stored.bound])[0].id == stored.id
    best = Likelihood(stored.bound).at(stored.best_values()).ln_l
    assert best == pytest.approx(stored.draws()[1].max(), abs=1e-6)
    assert ptanoise.reconstruct(stored).dm.bands.shape[0] == 5
    assert finish(coordinator, stored, ess=400).converged
