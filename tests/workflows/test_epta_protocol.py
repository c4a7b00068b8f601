"""The EPTA protocol's decisions, on made-up evidences."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ptanoise_core.model.modelfile import model_to_dict
from ptanoise_core.workflows.protocols import epta

from ..support import blank_pulsar
from .fake_fits import WHITE_MEDIANS, FakeSearch, dip_at, kinds, parts

# Each receiver has an old backend for 2.4 years, and a new one for 5.6.
PULSAR = blank_pulsar(years=8, cadence_days=24, sub_bands=2)
LOW, HIGH = "Rcvr_800_GUPPI", "Rcvr1_2_GUPPI"
LN_10, LN_100 = math.log(10), math.log(100)


def features(model):
    """Such as "dm_gp", "dm_gp 50 modes", "dm_gp index 2" and "ecorr"."""
    found = {"ecorr"} if model_to_dict(model)["white"]["ecorr"] else set()
    for name, table in parts(model).items():
        found |= {name, f"{name} {table.get('modes')} modes"}
        if not isinstance(table["index"], list):
            found |= {f"{name} index {table['index']:g}"}
    return found


def select(ln_b, pulsar=PULSAR, **settings):
    search = FakeSearch.with_factors(pulsar, features, ln_b, **settings)
    return search, epta.select(search)


def test_data_that_favour_nothing_get_white_noise_alone():
    search, model = select({})
    assert search.outcomes == [
        ("Systems skipped", "Rcvr1_2_GASP, Rcvr_800_GASP"),
        ("ECORR", "none"),
        ("Modes of DMv", "DMv30"),
        ("Modes of RN", "RN10"),
        ("Processes", "none"),
        ("Free index beside red noise alone", "χ = 2.00 (68%: 1.50 to 2.50)"),
        ("Further noise with a free index", "none"),
        ("Event search", "no further candidate"),
        (f"Screening system noise in {HIGH}", "screened out"),
        (f"Screening system noise in {LOW}", "screened out"),
        ("Screening band noise in 0-1000MHz", "screened out"),
        ("Screening band noise in 1000-2000MHz", "screened out"),
    ]
    assert parts(model) == {}
    white = {"equad": "tn", "ecorr": False, "efac": [0.1, 5], "log10_equad": [-9, -5]}
    assert model_to_dict(model)["white"] == white


@pytest.mark.parametrize(("ln_b", "outcome"), [(LN_10 - 0.1, "none"), (LN_10 + 0.1, "added")])
def test_ecorr_is_asked_beside_every_process_and_then_kept(ln_b, outcome):
    search, model = select({"ecorr": ln_b})
    question, (plain, with_ecorr), _ = search.asked[0]
    assert (question, search.answers("ECORR")) == ("ECORR", [outcome])
    assert list(parts(plain)) == ["red_noise", "dm_gp", "chrom_gp", "system_0", "system_1"]
    assert model_to_dict(with_ecorr)["white"]["log10_ecorr"] == [-9, -5]
    assert ("ecorr" in features(model)) == (outcome == "added")


def test_ecorr_is_not_asked_of_single_toas():
    search, model = select({"ecorr": 10}, blank_pulsar(sub_bands=1))
    (decision,) = (each for each in search.decisions if each.question == "ECORR")
    assert (decision.outcome, decision.note) == ("none", "No epoch has two TOAs.")
    assert "ecorr" not in features(model)


def test_the_fewest_modes_that_will_do_are_kept():
    ln_b = {"red_noise": 10, "dm_gp": 10, "chrom_gp": 10, "red_noise 20 modes": 3}
    ln_b |= {"dm_gp 70 modes": 3, "dm_gp 150 modes": 5, "chrom_gp 100 modes": 3}
    search, model = select(ln_b)
    assert search.outcomes[2:6] == [
        ("Modes of DMv", "DMv70"),
        ("Modes of RN", "RN20"),
        ("Processes", "RN_DMv_Sv"),
        ("Modes of Sv", "Sv100"),
    ]
    found = [(table["modes"], table["index"], table["log10_A"]) for table in parts(model).values()]
    assert found == [(20, 0, [-18, -10]), (70, 2, [-18, -10]), (100, 4, [-18, -10])]


@pytest.mark.parametrize(
    ("years", "dm", "red"), [(3, ["DMv30", "DMv50"], 4), (1, ["DMv30"], 2), (0.5, ["DMv30"], 1)]
)
def test_no_more_modes_are_tried_than_there_are_observing_days(years, dm, red):
    search, model = select({"dm_gp": 10, "red_noise": 10}, blank_pulsar(years=years))
    assert search.labels("Modes of DMv") == ([dm] if len(dm) > 1 else [])
    assert search.labels("Modes of RN") == (
        [["RN10", "RN15", "RN20", "RN30"][:red]] if red > 1 else []
    )
    assert parts(model)["dm_gp"]["modes"] == 30


@pytest.mark.parametrize(
    ("ln_b", "outcome"),
    [
        ({"dm_gp": LN_100 - 0.1}, "none"),
        ({"dm_gp": LN_100 + 0.1}, "DMv"),
        ({"dm_gp": 20, "red_noise": LN_100 - 0.1}, "DMv"),
        ({"dm_gp": 20, "red_noise": LN_100 + 0.1}, "RN_DMv"),
        ({"dm_gp": 20, "chrom_gp": 21, ("dm_gp", "chrom_gp"): -20}, "Sv"),
    ],
)
def test_a_process_must_be_decisive_and_of_rivals_the_likelier_stays(ln_b, outcome):
    search, _ = select(ln_b)
    assert search.answers("Processes") == [outcome]
    assert len(search.labels("Processes")[0]) == 8


@pytest.mark.parametrize(("ln_b", "is_added"), [(LN_100 - 0.1, False), (LN_100 + 0.1, True)])
def test_a_free_index_is_reported_beside_red_noise_and_tried_beside_all(ln_b, is_added):
    search, model = select({"dm_gp": 10, "dm_gp 50 modes": 3, "free_chrom": ln_b})
    (alone,) = (models[0] for question, models, _ in search.asked if question == "Free index")
    assert list(parts(alone)) == ["red_noise", "free_chrom"]
    free = parts(alone)["free_chrom"]
    assert (free["index"], free["modes"]) == ([0, 7], 50)
    assert list(parts(model)) == (["dm_gp", "free_chrom"] if is_added else ["dm_gp"])


def test_the_processes_are_asked_again_once_an_event_explains_one():
    ln_b = {"dm_gp": 10, "dmexp": 40, ("dm_gp", "dmexp"): -10}
    search, model = select(ln_b, candidates=[dip_at(56300)])
    assert search.answers("Processes") == ["DMv", "none"]
    assert kinds(model) == {"dmexp": "dip"}
    (event,) = (each for each in search.decisions if each.question.startswith("Event candidate"))
    assert "B > 100." in event.note


@pytest.mark.parametrize(
    ("ln_b", "screening", "addition"),
    [
        (LN_10 - 0.1, "screened out", []),
        (LN_10 + 0.1, "passes", ["none"]),
        (LN_100 - 0.1, "passes", ["none"]),
        (LN_100 + 0.1, "passes", ["added"]),
    ],
)
def test_system_noise_is_screened_and_then_must_be_decisive(ln_b, screening, addition):
    search, model = select({f"system_{LOW}": ln_b})
    assert search.answers(f"Screening system noise in {LOW}") == [screening]
    assert search.answers(f"System noise in {LOW}") == addition
    assert [table["backend"] for table in parts(model).values()] == (
        [LOW] if addition == ["added"] else []
    )


def test_the_strongest_system_comes_first_and_may_explain_the_other():
    low, high = f"system_{LOW}", f"system_{HIGH}"
    search, model = select({high: 10, low: 20, (low, high): -10, f"{low} index 2": 0.1})
    assert [each for each in search.outcomes if each[0].startswith(("Kind", "System noise"))] == [
        (f"Kind of system noise in {LOW}", "DM-like"),
        (f"System noise in {LOW}", "added"),
        (f"Kind of system noise in {HIGH}", "achromatic"),
        (f"System noise in {HIGH}", "none"),
    ]
    assert {name: table["index"] for name, table in parts(model).items()} == {low: 2}


@pytest.mark.parametrize(("shared", "is_added"), [(0, True), (-20, False)])
def test_band_noise_is_achromatic_and_must_add_to_system_noise(shared, is_added):
    system, band = f"system_{LOW}", "band_0-1000MHz"
    _, model = select({system: 10, band: 20, (system, band): shared, f"{band} index 2": 5})
    assert list(parts(model)) == ([system, band] if is_added else [system])
    if is_added:
        assert (parts(model)[band]["band"], parts(model)[band]["index"]) == ([0, 1000], 0)


def test_a_selection_of_all_the_data_is_not_tried():
    one = replace(PULSAR, backends=np.full(PULSAR.n_toas, "be"), radio_mhz=PULSAR.radio_mhz / 2)
    search, _ = select({}, one)
    assert search.answers("Systems skipped") == ["be"]
    assert not [question for question, _ in search.outcomes if question.startswith("Screening")]


def test_the_quick_setting_takes_its_white_noise_from_the_fit_that_settled_ecorr():
    search, model = select({"ecorr": 10}, quick=True)
    (_, (_, with_ecorr), _), white_fit, *later = search.asked
    assert white_fit == ("White noise", [with_ecorr], 100)
    asked = [model_to_dict(each) for _, models, _ in later for each in models]
    assert all(tables["fixed"] == WHITE_MEDIANS for tables in asked)
    assert "fixed" not in model_to_dict(model)
