"""How one question is settled, on made-up evidences."""

import math

import pytest

from ptanoise_core.evidence.bridge import Evidence
from ptanoise_core.model.modelfile import model_from_dict, model_to_dict
from ptanoise_core.workflows.protocols.decisions import simplest_adequate

from ..support import blank_pulsar
from .fake_fits import WHITE_MEDIANS, FakeSearch

PULSAR = blank_pulsar(one_backend=True)
OPTIONS = {label: model_from_dict({"label": label}) for label in ("simple", "middle", "complex")}
LN_10 = math.log(10)


def searching(*ln_zs, **settings):
    table = dict(zip(OPTIONS, ln_zs, strict=True))
    return FakeSearch(PULSAR, lambda model: table[model.title], **settings)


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


def test_a_decision_lists_each_option_against_the_chosen_one():
    search = searching(0, 2 * LN_10, 2.5 * LN_10, error=0.1)
    assert search.choose("Which?", OPTIONS, 10) is OPTIONS["middle"]
    (decision,) = search.decisions
    assert (decision.question, decision.outcome) == ("Which?", "middle")
    assert decision.note == "A more complex option needs B > 10."
    assert [option.run for option in decision.options] == ["run-1-0", "run-1-1", "run-1-2"]
    assert [option.log10_b for option in decision.options] == pytest.approx([-2, 0, 0.5])
    error = math.hypot(0.1, 0.1) / LN_10
    assert [option.error for option in decision.options] == pytest.approx([error, 0, error])


def test_a_single_option_needs_no_run():
    search = searching(0, 0, 0)
    assert search.choose("Which?", {"only": OPTIONS["middle"]}, 10) is OPTIONS["middle"]
    assert search.asked == search.decisions == []


@pytest.mark.parametrize(
    ("margin", "outcome", "ending"),
    [
        (0.2, "complex", "sampled longer."),
        (-0.2, "simple", "sampled longer."),
        (0.1, "simple", "sampled longer; it still does, so the simpler model is kept."),
        (-0.1, "simple", "sampled longer; it still does, so the simpler model is kept."),
    ],
)
def test_only_the_two_models_that_straddle_are_sampled_longer(margin, outcome, ending):
    """Two standard errors of ln B are 0.28 at first, and 0.14 at four times the ESS."""
    search = searching(0, -5, LN_10 + margin, error=0.1)
    assert search.choose("Which?", OPTIONS, 10) is OPTIONS[outcome]
    assert [([model.title for model in models], ess) for _, models, ess in search.asked] == [
        (["simple", "middle", "complex"], 200),
        (["simple", "complex"], 800),
    ]
    (decision,) = search.decisions
    assert decision.note.endswith(f"B > 10. The error straddled that, so it {ending}")
    assert [option.run for option in decision.options] == ["run-2-0", "run-1-1", "run-2-1"]


@pytest.mark.parametrize(("penalty", "outcome"), [(0.9, "middle"), (1.1, "simple")])
def test_all_but_the_first_option_pay_the_penalty(penalty, outcome):
    search = searching(0, LN_10, 0.5 * LN_10)
    assert search.choose("Which?", OPTIONS, 1, penalty * LN_10) is OPTIONS[outcome]
    (decision,) = search.decisions
    simple, middle, complex_ = (option.log10_b for option in decision.options)
    assert (middle - simple, complex_ - middle) == pytest.approx((1 - penalty, -0.5))
    assert decision.note == (
        f"The most probable wins. log10 B is lowered by {penalty:.2f} for the scan."
    )


def test_factors_are_against_the_base_and_decide_nothing():
    search = searching(1, 4, -1, error=0.3)
    factors = search.factors("Which?", OPTIONS["simple"], [OPTIONS["middle"], OPTIONS["complex"]])
    assert [factor.value for factor in factors] == [3, -2]
    assert factors[0].error == pytest.approx(math.hypot(0.3, 0.3))
    assert search.decisions == []


def test_the_quick_setting_fixes_the_white_noise_of_the_search_alone():
    search = searching(0, 5, 0, quick=True)
    search.fix_white_noise(OPTIONS["complex"])
    assert search.choose("Which?", OPTIONS, 10) is OPTIONS["middle"]
    (_, flexible, first_ess), (_, compared, second_ess) = search.asked
    assert (flexible, first_ess, second_ess) == ([OPTIONS["complex"]], 100, 100)
    assert [model_to_dict(model)["fixed"] for model in compared] == [WHITE_MEDIANS] * 3
    assert search.outcomes[0] == ("White noise", "fixed during the search")
    assert search.decisions[0].note == "From run run-1-0: complex."


def test_otherwise_the_white_noise_stays_free():
    search = searching(0, 5, 0)
    search.fix_white_noise(OPTIONS["complex"])
    search.choose("Which?", OPTIONS, 10)
    assert search.asked == [("Which?", list(OPTIONS.values()), 200)]
