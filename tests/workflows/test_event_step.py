"""The protocols' step that adds events, on made-up candidates and evidences."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ptanoise_core.analysis.event_search import Candidate
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.units import DAY
from ptanoise_core.workflows.protocols.decisions import EventScan
from ptanoise_core.workflows.protocols.events import add_events, set_apart

from ..support import blank_pulsar
from .fake_fits import FakeSearch, dip_at, kinds, parts

PULSAR = blank_pulsar(cadence_days=25)
PLAIN = model_from_dict({})


def added(candidates, **ln_b):
    """Each event raises ln Z by the value for its kind."""
    search = FakeSearch(
        PULSAR,
        lambda model: sum(ln_b.get(kind, 0) for kind in kinds(model).values()),
        candidates=candidates,
    )
    return search, add_events(search, PLAIN, 10)


def test_a_candidate_becomes_an_event_that_says_what_the_data_chose():
    search, model = added([dip_at(56300, index=4.0, height_us=2.0)], dip=30, cusp=31)
    (event,) = parts(model).values()
    expected = {"kind": "dip", "index": 4, "sign": 1, "t0": [56200, 56400]}
    assert {key: event[key] for key in expected} == expected
    assert list(event["from_data"]) == ["t0", "index", "sign"]
    question = f"Event candidate: {search.candidates[0]}"
    assert search.outcomes == [(question, "dip"), ("Event search", "no further candidate")]
    assert search.labels(question) == [["no event", "dip", "cusp"]]


def test_a_cusp_must_beat_the_dip_by_the_threshold():
    assert list(kinds(added([dip_at(56300)], dip=30, cusp=33)[1]).values()) == ["cusp"]


def test_an_annual_candidate_has_one_form():
    search, model = added([Candidate("annual", 4.0, 1.0, 6, 0.001, False)], annual=30)
    assert [option.label for option in search.decisions[0].options] == ["no event", "annual"]
    assert list(kinds(model).values()) == ["annual"]
    assert "lowered by 0.48" in search.decisions[0].note


@pytest.mark.parametrize(("margin", "count"), [(0.05, 2), (-0.05, 0)])
def test_each_event_pays_once_for_its_window_index_and_sign(margin, count):
    trials = PULSAR.span / DAY / 200 * 3 * 2
    _, model = added([dip_at(56300), dip_at(56700)], dip=math.log(10 * trials) + margin)
    assert len(model.events) == count


def test_the_first_rejection_ends_the_search():
    search, model = added([dip_at(56300), Candidate("annual", 2.0, 1, 6, 0.01, False)], annual=30)
    assert model is PLAIN
    assert [outcome for _, outcome in search.outcomes] == ["no event"]


@pytest.mark.parametrize(("false_alarm", "count"), [(0.3, 1), (0.31, 0)])
def test_a_candidate_that_noise_explains_is_not_tried(false_alarm, count):
    search, model = added([dip_at(56300, false_alarm)], dip=30)
    assert len(model.events) == count
    assert search.decisions[-1].note == ("" if count else f"The loudest: {search.candidates[0]}.")


def test_no_more_than_four_events_are_added():
    search, model = added([dip_at(56100 + 150 * n, half_window=50) for n in range(6)], dip=30)
    assert [table["t0"][0] for table in parts(model).values()] == [56050, 56200, 56350, 56500]
    assert [outcome for _, outcome in search.outcomes] == ["dip"] * 4


def test_like_events_end_with_windows_that_do_not_overlap():
    _, model = added([dip_at(56300), dip_at(56380)], dip=30)
    assert [table["t0"] for table in parts(model).values()] == [[56200, 56340], [56340, 56480]]


def test_a_candidate_that_repeats_an_event_gives_way_to_the_next():
    search, model = added([dip_at(56300), dip_at(56300.1), dip_at(56700)], dip=30)
    assert "MJD 56700" in search.decisions[1].question
    assert [table["t0"] for table in parts(model).values()] == [[56200, 56400], [56600, 56800]]


def beside_a_dip(onset, candidate):
    model = model_from_dict({"event": [{"name": "dip", "kind": "dip", "t0": [56200, 56400]}]})
    return set_apart(PULSAR, EventScan([], model.events, {"dip": onset}), candidate)


@pytest.mark.parametrize(
    ("mjd", "changes", "earlier", "window"),
    [
        (56380, {}, [56200, 56340], (56340, 56480)),
        (56220, {}, [56260, 56400], (56120, 56260)),
        (56600, {}, [56200, 56400], (56500, 56700)),
        (56380, {"height_us": 1.0}, [56200, 56400], (56280, 56480)),
        (56380, {"index": 4.0}, [56200, 56400], (56280, 56480)),
    ],
)
def test_only_events_that_could_trade_places_are_set_apart(mjd, changes, earlier, window):
    events, candidate = beside_a_dip(56300, dip_at(mjd, **changes))
    assert parts(replace(PLAIN, events=events))["dip"]["t0"] == earlier
    assert candidate.window == window


def test_a_candidate_that_no_observation_parts_from_an_event_is_passed_over():
    days = np.unique(PULSAR.toas / DAY)
    before, after = days[days < 56300][-1], days[days > 56300][0]
    assert after - before > 5
    assert beside_a_dip(before + 1, dip_at(after - 1)) is None
    assert beside_a_dip(before + 1, dip_at(after + 0.01)) is None
