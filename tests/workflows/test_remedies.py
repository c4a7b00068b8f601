"""The models that the leakage workflow derives from a given one."""

import pytest

from ptanoise.reporting.findings import remedy
from ptanoise_core.workflows.leakage import standard_model

from ..support import DM, RED, bind, small_pulsar

PULSAR = small_pulsar(years=2)
FOURIER_DM = {"kind": "powerlaw", "index": 2}


def test_the_baseline_keeps_layers_and_named_priors_with_all_white_noise_free():
    layers = [{"name": "a", "log10_ecorr": -7}, {"name": "b", "log10_ecorr": [-9, -6]}]
    priors = {"Rcvr1_2_GASP_efac": {"normal": [1, 0.2]}, "dm_gp_log10_ell": [1, 2]}
    bound = bind(PULSAR, {"ecorr": layers, "gp": [RED, DM], "priors": priors})
    standard = standard_model(bound)
    assert standard.is_free.all()
    assert [layer.name for layer in standard.model.ecorrs] == ["a", "b"]
    assert standard.model.ecorrs[1] == bound.model.ecorrs[1]
    assert list(standard.model.priors) == ["Rcvr1_2_GASP_efac"]


@pytest.mark.parametrize(
    ("gp", "profile", "title"),
    [
        (FOURIER_DM | {"modes": 7}, "dm", "DM (Power law, 14 modes)"),
        (FOURIER_DM | {"cadence": 60, "spacing": "log"}, "dm", "log modes to 30 d"),
        (
            FOURIER_DM | {"cadence": 10, "span": 700},
            "scattering",
            "Chromatic (Power law, 70 modes)",
        ),
        ({"kind": "annual", "index": 2}, "dm", "annual_gp (Annual) + DM (SE)"),
    ],
)
def test_a_remedy_adds_frequencies_in_the_way_that_the_model_gives_them(gp, profile, title):
    assert title in remedy(bind(PULSAR, {"gp": [gp]}), profile)[1].title


def test_listed_frequencies_are_left_alone():
    bound = bind(PULSAR, {"gp": [FOURIER_DM | {"frequencies": [1e-8, 3e-8]}]})
    assert remedy(bound, "dm") == ("", None)
