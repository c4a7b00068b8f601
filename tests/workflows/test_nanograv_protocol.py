"""The NANOGrav protocol's decisions, on made-up evidences."""

import math
from dataclasses import replace

import numpy as np
import pytest

from ptanoise_core.model.modelfile import model_to_dict
from ptanoise_core.units import DAY
from ptanoise_core.workflows.protocols import nanograv

from ..support import blank_pulsar
from .fake_fits import WHITE_MEDIANS, FakeSearch, dip_at, kinds, parts

PULSAR = blank_pulsar(one_backend=True).with_provenance(wind_is_known=True)
RADIO = "Radio-frequency dependence of DM"
LN_10 = math.log(10)


def features(model):
    """Such as "dm_gp qp", "dt 7" and "wind bins"."""
    wind = model_to_dict(model).get("solar_wind")
    found = {f"{name} {kind}" for name, kind in kinds(model).items()}
    found |= {f"dt {parts(model)['dm_gp']['dt']:g}"}
    if wind is not None and wind.get("n_earth") != 6.9:
        found |= {"wind bins" if "bin_days" in wind else "free wind"}
    return found


def select(ln_b, pulsar=PULSAR, **settings):
    search = FakeSearch.with_factors(pulsar, features, ln_b, **settings)
    return search, nanograv.select(search)


def test_data_that_favour_nothing_get_the_simplest_model():
    search, model = select({})
    assert search.outcomes == [
        ("DM kernel", "Ridge"),
        ("Chromatic kernel", "none"),
        ("Event search", "no further candidate"),
        ("Time step", "dt = 15 d"),
        ("Solar wind", "6.9 cm⁻³"),
    ]
    assert search.labels("DM kernel") == [["Ridge", "SE", "QP"]]
    assert search.labels("Chromatic kernel") == [["none", "SE", "QP"]]
    assert kinds(model) == {"red_noise": "powerlaw", "dm_gp": "ridge"}
    tables = model_to_dict(model)
    assert (tables["white"]["equad"], tables["solar_wind"]) == ("tn", {"n_earth": 6.9})


def test_every_step_in_its_order():
    ln_b = {"dm_gp qp": 10, "chrom_gp se": 10, "dmexp dip": 30, "dt 7": 10, "free wind": 10}
    search, model = select(ln_b, candidates=[dip_at(56300)], medians={"n_earth": 4.126})
    kernels = [("DM kernel", "QP"), ("Chromatic kernel", "SE")]
    assert search.outcomes == [
        *kernels,
        ("DM kernel", "QP"),
        (f"Event candidate: {search.candidates[0]}", "dip"),
        ("Event search", "no further candidate"),
        *kernels,
        (RADIO, "none"),
        ("Time step", "dt = 7 d"),
        ("Time step", "dt = 7 d"),
        ("Solar wind", "one density"),
        ("Solar wind", "fixed at its medians"),
        *kernels,
        (RADIO, "none"),
        ("Pruning dmexp", "kept"),
        ("Pruning chrom_gp", "SE"),
        ("Pruning dm_gp", "QP"),
    ]
    assert features(model) == {"red_noise powerlaw", *ln_b}
    assert model_to_dict(model)["fixed"] == {"n_earth": 4.13}


def test_a_chromatic_process_can_overturn_the_dm_kernel():
    search, model = select({"dm_gp qp": 5, "chrom_gp se": 20, ("dm_gp se", "chrom_gp se"): 9})
    assert search.answers("DM kernel") == ["QP", "SE"]
    assert (kinds(model)["dm_gp"], parts(model)["chrom_gp"]["index"]) == ("se", 4)


@pytest.mark.parametrize(("ln_b", "stays"), [(LN_10 - 0.1, False), (LN_10 + 0.1, True)])
def test_the_most_probable_kernels_stay_only_if_they_are_significant(ln_b, stays):
    search, model = select({"dm_gp se": 10, "dm_gp qp": 10 + ln_b, "chrom_gp qp": ln_b})
    assert search.outcomes[:2] == [("DM kernel", "QP"), ("Chromatic kernel", "QP")]
    assert (kinds(model)["dm_gp"], kinds(model).get("chrom_gp")) == (
        ("qp", "qp") if stays else ("se", None)
    )


@pytest.mark.parametrize(
    ("chromatic_beside_radio", "outcome"),
    [(-6, "RF kernel, no chromatic process"), (0, "RF kernel")],
)
def test_a_radio_kernel_may_replace_the_chromatic_process(chromatic_beside_radio, outcome):
    ln_b = {"dm_gp se": 5, "chrom_gp se": 5, "dm_gp se_rf": 20}
    search, model = select(ln_b | {("dm_gp se_rf", "chrom_gp se"): chromatic_beside_radio})
    assert search.answers(RADIO) == [outcome]
    assert kinds(model)["dm_gp"] == "se_rf"
    assert ("chrom_gp" in kinds(model)) == (outcome == "RF kernel")


def test_a_radio_kernel_is_pruned_to_the_simplest_that_will_do():
    search, model = select({"dm_gp qp": 5, "dm_gp qp_rf": 10, "dm_gp se_rf": 9})
    assert search.labels(RADIO) == [["none", "RF kernel, no chromatic process"]]
    assert len(search.labels("Pruning dm_gp")[0]) == 4
    assert kinds(model)["dm_gp"] == "se_rf"


@pytest.mark.parametrize(
    ("seven", "three", "steps"), [(2, 50, [15]), (2.5, 4.5, [7, 7]), (2.5, 5, [7, 3])]
)
def test_the_time_step_shrinks_while_each_step_is_significant(seven, three, steps):
    search, model = select({"chrom_gp se": 10, "dt 7": seven, "dt 3": three})
    assert search.answers("Time step") == [f"dt = {step} d" for step in steps]
    assert parts(model)["dm_gp"]["dt"] == parts(model)["chrom_gp"]["dt"] == steps[-1]


@pytest.mark.parametrize(("margin", "outcome"), [(0.1, "kept"), (-0.1, "dropped")])
def test_an_event_that_a_later_step_explains_is_pruned_at_its_penalty(margin, outcome):
    needed = math.log(10 * 3 * 2 * PULSAR.span / DAY / 200)
    ln_b = {"dmexp dip": 30, "dt 7": 40, ("dmexp dip", "dt 7"): needed + margin - 30}
    search, model = select(ln_b, candidates=[dip_at(56300)])
    assert search.answers("Pruning dmexp") == [outcome]
    assert ("dmexp" in kinds(model)) == (outcome == "kept")


@pytest.mark.parametrize(
    ("free", "bins", "outcome"),
    [(2, 2, "6.9 cm⁻³"), (3, 5, "one density"), (3, 6, "six-month bins")],
)
def test_the_wind_is_freed_only_if_the_data_demand_it(free, bins, outcome):
    search, _ = select({"free wind": free, "wind bins": bins}, medians={"n_earth": 4})
    assert search.answers("Solar wind")[0] == outcome
    assert len(search.answers("DM kernel")) == (1 if outcome == "6.9 cm⁻³" else 2)


def test_wind_bins_are_fixed_at_their_medians():
    medians = {"n_earth_00": 3.014, "n_earth_01": 8.0}
    search, model = select({"wind bins": 10}, medians=medians)
    tables = model_to_dict(model)
    assert tables["solar_wind"] == {"bin_days": 188.76}
    assert tables["fixed"] == {"n_earth_00": 3.01, "n_earth_01": 8}
    assert "3.01, 8.0 cm⁻³" in [decision.note for decision in search.decisions]


def test_where_the_removed_wind_is_unknown_only_an_excess_is_tried():
    search, model = select({}, PULSAR.with_provenance(wind_is_known=False))
    assert search.outcomes[0] == ("Solar wind", "none is added")
    assert search.labels("Solar wind")[1] == [
        "no excess",
        "one excess",
        "an excess in six-month bins",
    ]
    assert "solar_wind" not in model_to_dict(model)


def test_without_the_suns_position_no_model_has_a_wind():
    search, _ = select({"free wind": 10}, replace(PULSAR, sun=np.full_like(PULSAR.sun, np.nan)))
    assert search.answers("Solar wind") == ["left out"]
    asked = [model for _, models, _ in search.asked for model in models]
    assert not any("solar_wind" in model_to_dict(model) for model in asked)


def test_the_quick_setting_takes_its_white_noise_from_two_qp_kernels():
    search, model = select({"dm_gp se": 5}, quick=True)
    (question, (flexible,), _), *later = search.asked
    assert question == "White noise"
    assert kinds(flexible) == {"red_noise": "powerlaw", "dm_gp": "qp", "chrom_gp": "qp"}
    asked = [model_to_dict(each) for _, models, _ in later for each in models]
    assert all(tables["fixed"] == WHITE_MEDIANS for tables in asked)
    assert "fixed" not in model_to_dict(model)
