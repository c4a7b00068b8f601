"""The matched-filter search for events, and what a model pays for having used it."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from ptanoise_core.analysis.event_search import search_events
from ptanoise_core.evidence.occam import ln_trials
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.likelihood.solver import Solver
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.simulate import simulate
from ptanoise_core.units import DAY
from ptanoise_core.workflows.protocols.search import ModelSearch

from ..support import DM, RED, bind, blank_pulsar

NOISE = {
    "white": {"efac": 1, "log10_equad": -7, "log10_ecorr": -6.7},
    "gp": [RED | {"log10_A": -13.5, "gamma": 3}, DM | {"log10_sigma": -6.5, "log10_ell": 2.4}],
}
BLANK = blank_pulsar(cadence_days=25)


def search(events, seed=0, count=3, refine=True):
    bound = bind(simulate(BLANK, model_from_dict(NOISE | {"event": events}), seed), NOISE)
    return search_events(bound, bound.low, count, seed, refine=refine)


def test_group_products_match_those_of_explicit_templates():
    bound = bind(simulate(BLANK, model_from_dict(NOISE)), NOISE)
    solver, group = Solver(Likelihood(bound).at(bound.low)), np.arange(len(bound.epochs)) % 7
    profiles = (1400 / BLANK.radio_mhz[:, None]) ** [1, 4]
    members = bound.epochs.spread(group)[:, None] == np.arange(7)
    explicit = solver.products(np.hstack([members * profile[:, None] for profile in profiles.T]))
    for fast, slow in zip(solver.group_products(profiles, group), explicit, strict=True):
        np.testing.assert_allclose(fast, slow, atol=1e-7 * np.abs(slow).max())


def test_events_are_found_with_their_kind_time_index_and_sign():
    dip = {"kind": "dip", "t0": 56300, "log10_tau": 1.5, "log10_Amp": -5.1}
    cusp = {"kind": "cusp", "t0": 56800, "index": 4, "sign": 1, "log10_Amp": -5.8}
    cusp |= {"log10_tau_pre": 1.5, "log10_tau_post": 1.5}
    *loud, quiet = search([dip, cusp])
    first, second = sorted(loud, key=lambda each: each.mjd)
    assert [(c.index, c.table()["sign"], c.is_bound) for c in (first, second)] == [
        (2, -1, True),
        (4, 1, True),
    ]
    assert (first.kind, second.kind) == ("dip", "cusp")
    assert first.window[0] < 56300 < first.window[1]
    assert second.window[0] < 56800 < second.window[1]
    assert quiet.snr < 0.3 * min(first.snr, second.snr)


@pytest.mark.parametrize(
    "shape",
    [
        {"kind": "dip", "log10_tau": 1.8},
        {"kind": "cusp", "log10_tau_pre": 1.7, "log10_tau_post": 1.8},
        {"kind": "gaussian", "log10_sigma": 1.75},
        {"kind": "step"},
    ],
)
def test_each_kind_is_told_from_the_others_between_the_templates(shape):
    (found,) = search([shape | {"t0": 56543, "log10_Amp": -5, "sign": 1}], count=1)
    assert (found.kind, found.index) == (shape["kind"], 2)
    assert found.height_us == pytest.approx(10, rel=0.2)
    (event,) = model_from_dict({"event": [found.table()]}).events
    assert event.window.low < 56543 < event.window.high


def test_the_protocols_look_only_for_the_papers_kinds():
    step = {"kind": "step", "t0": 56543, "log10_Amp": -5}
    bound = bind(simulate(BLANK, model_from_dict(NOISE | {"event": [step]})), NOISE)
    fit = SimpleNamespace(bound=bound, best_values=lambda: bound.low)
    found = ModelSearch.scan_for_events(None, fit, 4).candidates
    assert {each.kind for each in found} <= {"dip", "cusp", "annual"}


def test_an_annual_term_is_found():
    found = search([{"kind": "annual", "index": 4, "log10_Amp": -6.3, "phase": 1}])[0]
    assert found.table() == {"kind": "annual", "index": 4, "from_data": ["index"]}
    assert abs(found.height_us) == pytest.approx(0.5, rel=0.25)


@pytest.mark.slow
def test_false_alarms_come_at_their_stated_rate():
    chances = [search([], seed, 1, refine=False)[0].false_alarm for seed in range(150)]
    assert stats.kstest(chances, "uniform").pvalue > 0.01


def test_the_scan_is_charged_for_what_the_data_chose():
    tenth = {"kind": "dip", "t0": [56000, 56000 + BLANK.span / DAY / 10]}
    tables = [tenth, tenth | {"name": "either", "sign": "free"}, {"kind": "annual"}]
    assert ln_trials(model_from_dict({"event": tables}).events, BLANK) == 0
    chosen = [table | {"from_data": ["t0", "index", "sign"]} for table in tables]
    events = model_from_dict({"event": chosen}).events
    assert [math.exp(ln_trials([each], BLANK)) for each in events] == pytest.approx([60, 30, 3])
    assert ln_trials(events, BLANK) == pytest.approx(math.log(60 * 30 * 3))
