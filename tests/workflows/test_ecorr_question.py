from dataclasses import replace

import numpy as np
import pytest

import ptanoise
from ptanoise_core.workflows.protocols import epta
from ptanoise_core.workflows.protocols.search import ModelSearch

from ..support import blank_pulsar

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process")]

BLANK = blank_pulsar(one_backend=True)


@pytest.mark.parametrize(("backend", "log10_ecorr"), [("NUPPI", -5.8), ("L-wide_PUPPI", -12)])
def test_the_epta_protocol_asks_the_data_about_ecorr(store, coordinator, backend, log10_ecorr):
    class Stop(Exception):
        pass

    class UntilWhite(ModelSearch):
        def fix_white_noise(self, flexible):
            raise Stop(flexible.white.ecorr)

    blank = replace(BLANK, backends=np.full(BLANK.n_toas, backend))
    truth = {"white": {"efac": 1, "equad": "none", "log10_ecorr": log10_ecorr}}
    selection = store.create_selection(ptanoise.simulate(blank, truth), "epta", True, 1)
    with pytest.raises(Stop, match=str(log10_ecorr > -7)):
        epta.select(UntilWhite(selection, store, coordinator))
