"""The event search and the two protocols. benchmarks/selection.py has the long trials."""

import json
import math
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ptanoise
from ptanoise.cli import main
from ptanoise_core.analysis.event_search import Candidate, search_events
from ptanoise_core.evidence.bridge import Evidence
from ptanoise_core.evidence.occam import ln_trials
from ptanoise_core.likelihood.pulsar import Likelihood, Solver
from ptanoise_core.model.modelfile import model_from_dict
from ptanoise_core.model.priors import Uniform
from ptanoise_core.model.simulate import simulate
from ptanoise_core.units import DAY
from ptanoise_core.workflows.protocols import launch_selection, obtain_selection
from ptanoise_core.workflows.protocols.events import set_apart
from ptanoise_core.workflows.protocols.search import ModelSearch, simplest_adequate

from ..support import DM, FIXED_WHITE, RED, bind, blank_pulsar

NOISE = {
    "white": {"efac": 1, "log10_equad": -7, "log10_ecorr": -6.7},
    "gp": [RED | {"log10_A": -13.5, "gamma": 3}, DM | {"log10_sigma": -6.5, "log10_ell": 2.4}],
}
BLANK = blank_pulsar(cadence_days=25)


def search(events, seed=0, count=3):
    bound = bind(simulate(BLANK, model_from_dict(NOISE | {"event": events}), seed), NOISE)
    return search_events(bound, bound.low, count, seed)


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


def test_an_annual_term_is_found():
    found = search([{"kind": "annual", "index": 4, "log10_Amp": -6.3, "phase": 1}])[0]
    assert found.table() == {"kind": "annual", "index": 4, "from_data": ["index"]}
    assert abs(found.height_us) == pytest.approx(0.5, rel=0.25)


def test_false_alarms_come_at_their_stated_rate():
    chances = [search([], seed, 1)[0].false_alarm for seed in range(150)]
    assert stats.kstest(chances, "uniform").pvalue > 0.01


def beside_a_dip(onset, mjd, height=-1.0, index=2.0):
    dip = {"kind": "dip", "t0": [56200, 56400], "log10_tau": 1, "log10_Amp": -6}
    bound = bind(BLANK, NOISE | {"event": [dip]})
    candidate = Candidate("dip", index, height, 5, 0.01, False, mjd, 100, (mjd - 100, mjd + 100))
    return set_apart(bound, bound.values(np.array([onset])), candidate)


@pytest.mark.parametrize(
    ("mjd", "changes", "earlier", "window"),
    [
        (56380, {}, (56200, 56340), (56340, 56480)),
        (56220, {}, (56260, 56400), (56120, 56260)),
        (56600, {}, (56200, 56400), (56500, 56700)),
        (56380, {"height": 1.0}, (56200, 56400), (56280, 56480)),
        (56380, {"index": 4.0}, (56200, 56400), (56280, 56480)),
    ],
)
def test_only_events_that_could_trade_places_are_set_apart(mjd, changes, earlier, window):
    (dip,), candidate = beside_a_dip(56300, mjd, **changes)
    assert (dip.priors["t0"], candidate.window) == (Uniform(*earlier), window)


def test_a_candidate_at_an_events_own_onset_is_passed_over():
    days = np.unique(BLANK.toas / DAY)
    before, after = days[days < 56300][-1], days[days > 56300][0]
    assert after - before > 5
    assert beside_a_dip(before + 1, after - 1) is None
    assert beside_a_dip(before + 1, after + 0.01) is None


def test_the_scan_is_charged_for_what_the_data_chose():
    tenth = {"kind": "dip", "t0": [56000, 56000 + BLANK.span / DAY / 10]}
    tables = [tenth, tenth | {"name": "either", "sign": "free"}, {"kind": "annual"}]
    assert ln_trials(model_from_dict({"event": tables}).events, BLANK) == 0
    chosen = [table | {"from_data": ["t0", "index", "sign"]} for table in tables]
    events = model_from_dict({"event": chosen}).events
    assert [math.exp(ln_trials([each], BLANK)) for each in events] == pytest.approx([60, 30, 3])
    assert ln_trials(events, BLANK) == pytest.approx(math.log(60 * 30 * 3))


@pytest.mark.parametrize(
    ("values", "threshold", "expected"),
    [
        ([0, 1.5], 10, (0, [])),
        ([0, 3], 10, (1, [])),
        ([0, 2.4], 10, (0, [0, 1])),
        ([0, 2.2], 10, (0, [0, 1])),
        ([0, 5, 6], 10, (1, [])),
        ([0, 1, 0.5], 1, (1, [])),
        ([0, 0.1], 1, (0, [0, 1])),
        ([3, 0], 100, (0, [])),
    ],
)
def test_the_simpler_model_stands_unless_it_is_clearly_beaten(values, threshold, expected):
    evidences = [Evidence(value, 0.1) for value in values]
    assert simplest_adequate(evidences, math.log(threshold)) == expected


def test_a_straddled_threshold_samples_longer_and_keeps_the_simpler_model(store, coordinator):
    """One model under two names, the second favoured by a hair, can never be told apart."""
    pulsar = simulate(BLANK, model_from_dict({"white": FIXED_WHITE}))
    selection = store.create_selection(pulsar, "epta", True, 0)
    tables = {"white": FIXED_WHITE | {"efac": [0.5, 2]}}
    options = {label: model_from_dict(tables) for label in ("simple", "complex")}
    chosen = ModelSearch(selection, store, coordinator).choose("?", options, 1.0, ln_penalty=-1e-6)
    assert chosen is options["simple"]
    assert "sampled longer; it still does, so the simpler" in selection.status().decisions[0].note
    assert [run.settings.ess for run in store.runs()] == [400]


def test_the_nanograv_protocol_finds_a_dip_and_resumes_after_a_stop(store, coordinator):
    dip = {"kind": "dip", "t0": 56400, "log10_tau": 1.9, "log10_Amp": -5.2}
    truth = NOISE | {"event": [dip], "solar_wind": {"n_earth": 6.9}}
    truth["gp"] = [DM | {"dt": 15, "log10_sigma": -6.1, "log10_ell": 2.2}]
    blank = blank_pulsar(one_backend=True, years=2.5, cadence_days=30, ecliptic_deg=(10, 60))
    pulsar = simulate(blank, model_from_dict(truth), 1)
    selection = obtain_selection(store, pulsar, "nanograv", True, 1)
    launch_selection(selection, store, coordinator)
    while len(selection.status().decisions) < 2 and not coordinator.wait(selection, 0):
        time.sleep(0.05)
    selection.cancel()
    coordinator.wait(selection)
    stopped, finished = selection.status(), {r.id for r in store.runs() if r.status().converged}
    assert stopped.state == "cancelled"
    assert "running" not in {run.status().state for run in store.runs()}

    selection = obtain_selection(store, pulsar, "nanograv", True, None)
    launch_selection(selection, store, coordinator)
    coordinator.wait(selection)
    status, model = selection.status(), selection.model
    assert status.decisions[:2] == stopped.decisions[:2]
    assert {option.run for option in status.decisions[1].options} <= finished
    assert [(gp.name, gp.kind) for gp in model.gps] == [("red_noise", "powerlaw"), ("dm_gp", "se")]
    assert [(event.kind, event.index, event.sign) for event in model.events] == [("dip", 2, -1)]
    assert not model.fixed
    assert store.open(status.final_run).model == model


def test_the_epta_protocol_on_a_folder_with_a_damaged_file(tmp_path, capsys):
    truth = {
        "white": FIXED_WHITE,
        "gp": [RED | {"index": 2, "modes": 20, "log10_A": -12.6, "gamma": 2}],
    }
    blank = blank_pulsar(one_backend=True, years=2.5, cadence_days=60, sub_bands=8)
    (tmp_path / "data").mkdir()
    (tmp_path / "data/bad.feather").write_text("nothing")
    ptanoise.save_pulsar(simulate(blank, model_from_dict(truth), 1), tmp_path / "data/good.feather")
    words = (
        f"select {tmp_path}/data --protocol EPTA --quick --seed 1 --json --out {tmp_path}/models"
    )
    assert main([*words.split(), "--home", str(tmp_path)]) == 2
    out, err = capsys.readouterr()
    bad, good = json.loads(out)
    assert "damaged" in bad["message"]
    assert Path(good["model_file"]) == tmp_path / "models/good-epta.toml"
    assert ptanoise.load_model(good["model_file"]).names == ["dm_gp"]
    decisions = {each["question"]: each for each in good["decisions"]}
    assert len(decisions["Processes"]["options"]) == 8
    assert decisions["Systems skipped"]["outcome"] == "be"
    assert "Processes: DMv" in err

    runs = [option["run"] for option in decisions["Processes"]["options"]]
    assert main(["compare", *runs, "--savage-dickey", "--json", "--home", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)["inclusion"]["dm_gp"]["probability"] > 0.99
    assert main(["events", good["run"], "--json", "--home", str(tmp_path)]) == 0
    assert json.loads(capsys.readouterr().out)[0]["false_alarm"] > 0.01
