from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.sampling.moves import Block
from ptanoise_core.sampling.onset_search import find_onsets
from ptanoise_core.sampling.period_search import find_modes
from ptanoise_core.sampling.steps.delays import EventStep

from ..support import DM, FIXED_WHITE, bind, blank_pulsar


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["qp", "qp_rf"])
def test_the_period_search_finds_a_needle(kind):
    """A coherent 11-day period fills under a thousandth of the prior."""
    gp = DM | {"kind": kind, "dt": 15}
    truth = {"log10_sigma": -6.3, "log10_ell": 3.3, "log10_gam_p": -0.3, "log10_p": -1.52}
    pulsar = simulate(
        blank_pulsar(cadence_days=17),
        model_from_dict({"white": FIXED_WHITE, "gp": [gp | truth]}),
        0,
    )
    bound = bind(pulsar, {"white": FIXED_WHITE, "gp": [gp]})
    (process,), likelihood = bound.processes, Likelihood(bound)
    block = Block.of(bound, process.slots)
    modes = find_modes(likelihood.at(bound.starting_values({})), process, block)
    best = max(modes, key=lambda mode: mode.ln_mass)
    expected = block.to_unit(bound.values_from(pulsar.truth.parameters)[block.slots])[3]
    assert stats.norm.cdf(best.mean[3]) == pytest.approx(expected, abs=0.005)
    assert best.root[3, 3] < 0.02


@pytest.mark.parametrize(
    "event", [{"kind": "dip"}, {"kind": "cusp", "index": [0, 7], "sign": "free"}]
)
def test_the_onset_search_finds_a_brief_event_anywhere_in_the_span(event):
    brief = {"kind": "dip", "t0": 57777, "log10_tau": 1, "log10_Amp": -5.3}
    blank = blank_pulsar(years=10, cadence_days=10)
    pulsar = simulate(blank, model_from_dict({"white": FIXED_WHITE, "event": [brief]}))
    bound = bind(pulsar, {"white": FIXED_WHITE, "event": [event | {"name": "e"}]})
    block = Block.of(bound, bound.events[0].shape_slots)
    point = Likelihood(bound).at(bound.starting_values({"J0000+0000_e_log10_Amp": -10}))
    best = max(find_onsets(point, bound.events[0], block), key=lambda mode: mode.ln_mass)
    found = point.moved(block.slots, block.from_unit(stats.norm.cdf(best.mean)))
    assert found.values[bound.slot("e_t0")] == pytest.approx(57777, abs=12)
    at_best = replace(EventStep.for_each(bound)[0], steps=0)
    for seed in range(5):
        found = at_best.update(found, np.random.default_rng(seed))
    assert found.ln_l > point.ln_l + 50


@pytest.mark.parametrize("window", [{}, {"t0": {"normal": [56400, 300]}}])
@pytest.mark.parametrize("shape", [{"kind": "gaussian", "log10_sigma": 1.2}, {"kind": "step"}])
def test_the_onset_search_finds_a_gaussian_and_a_step(shape, window):
    truth = {"white": FIXED_WHITE, "event": [shape | {"t0": 56700, "log10_Amp": -5.3}]}
    pulsar = simulate(blank_pulsar(cadence_days=15), model_from_dict(truth))
    bound = bind(pulsar, {"white": FIXED_WHITE, "event": [{"kind": shape["kind"], **window}]})
    block = Block.of(bound, bound.events[0].shape_slots)
    point = Likelihood(bound).at(bound.starting_values({}))
    best = max(find_onsets(point, bound.events[0], block), key=lambda mode: mode.ln_mass)
    assert block.from_unit(stats.norm.cdf(best.mean))[0] == pytest.approx(56700, abs=15)
