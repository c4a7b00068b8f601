"""Normal and linear-exponential priors: their densities, their files and their refusals."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

from ptanoise_core.analysis.marginals import marginal
from ptanoise_core.analysis.model_checks import pressed_priors
from ptanoise_core.errors import InputError
from ptanoise_core.evidence.occam import fitted_values, ln_trials, occam_notes, with_named_priors
from ptanoise_core.model.modelfile import model_from_dict, model_to_toml, parse_model
from ptanoise_core.model.priors import LinearExp, Normal, Uniform
from ptanoise_core.sampling.moves import Block
from ptanoise_core.units import DAY

from ..shaped_priors import linexp, normal, reference
from ..support import FIXED_WHITE, RED, bind, blank_pulsar

BLANK = blank_pulsar(one_backend=True)
TABLES = {
    "white": {"efac": normal(0.3, 0.25), "equad": "none", "log10_ecorr": linexp(-8, -6.5)},
    "gp": [RED | {"gamma": 3, "index": normal(4, 0.5)}],
    "event": [{"kind": "dip", "t0": normal(56500, 20), "log10_tau": linexp(0, 2.5)}],
    "solar_wind": {"n_earth": normal(7, 1e4)},
    "priors": {"red_noise_gamma": normal(4.33, 0.01)},
}
BOUND = bind(BLANK, TABLES)


def test_they_round_trip_through_a_model_file():
    text = model_to_toml(BOUND.model)
    assert "efac = { normal = [0.3, 0.25] }" in text
    assert parse_model(text) == BOUND.model


@pytest.mark.parametrize("parameter", BOUND.free_parameters, ids=lambda each: each.name)
def test_densities_masses_and_quantiles_agree_with_scipy(parameter):
    prior, shares = parameter.prior, np.array([1e-4, 0.3, 0.5, 0.99])
    points = prior.quantile(shares)
    assert prior.ln_density(points) == pytest.approx(reference(parameter)(points), abs=1e-9)
    assert prior.cdf(points) == pytest.approx(shares)
    mass = integrate.fixed_quad(lambda x: np.exp(reference(parameter)(x)), *points[1::2], n=30)[0]
    assert (mass, math.exp(prior.ln_mass(*points[1::2]))) == pytest.approx((0.69, 0.69))
    assert prior.ln_density(prior.high + 1) == -np.inf


def test_a_mass_far_out_keeps_its_digits():
    prior = Normal(0, 1, -100, 100)
    assert prior.ln_mass(30, 100) == pytest.approx(stats.norm.logsf(30))
    assert prior.ln_mass(-100, -30) == pytest.approx(stats.norm.logsf(30))


def test_the_joint_density_is_enterprises(enterprise):
    from enterprise.signals import parameter

    values, total = BOUND.draw_prior(np.random.default_rng(0)), 0
    for each, value in zip(BOUND.free_parameters, values[BOUND.is_free], strict=True):
        kind, arguments = each.prior.enterprise_class
        theirs = getattr(parameter, kind)(**arguments)("name")
        assert repr(theirs) == f"name:{each.prior.in_enterprise}"
        total += theirs.get_logpdf(value)
    assert BOUND.ln_prior(values) == pytest.approx(total)


def test_draws_follow_the_priors():
    rng = np.random.default_rng(0)
    draws = np.array([BOUND.draw_prior(rng) for _ in range(1000)])[:, BOUND.is_free]
    for parameter, column in zip(BOUND.free_parameters, draws.T, strict=True):
        assert stats.kstest(column, parameter.prior.cdf).pvalue > 1e-3, parameter.name


@pytest.mark.parametrize("slot", BOUND.shaped)
def test_the_unit_coordinate_carries_the_prior(slot):
    block, prior = Block.of(BOUND, [slot]), BOUND.shaped[slot]
    units = (np.arange(1000)[:, None] + 0.5) / 1000
    values = block.from_unit(units)
    assert block.to_unit(values) == pytest.approx(units)
    below = np.exp([block.ln_prior(unit) for unit in units]).cumsum() / 1000
    assert below == pytest.approx(prior.cdf(block.from_unit(units + 0.0005))[:, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (linexp(0.1, 1), "EFAC is not one"),
        (normal(1, 0), "must be positive"),
        (normal(1, -0.25), "must be positive"),
        (normal(1, math.inf), "not finite"),
        (normal(-1, 0.25), "the mean of EFAC must lie between"),
        ({"gaussian": [1, 0.25]}, r"\{ normal = \[mean, sd\] \}"),
        (normal(1, 0.25) | linexp(0, 1), "expected a number"),
        ({"normal": [1, 0.25, 3]}, "expected a number"),
    ],
)
def test_a_prior_that_makes_no_sense_is_refused(entry, message):
    for tables in ({"white": {"efac": entry}}, {"priors": {"be_efac": entry}}):
        with pytest.raises(InputError, match=f"efac = .*{message}"):
            bind(BLANK, tables)


def test_linexp_needs_a_range_within_the_limits():
    for ends, message in {(-5, -8): "empty prior", (-8, 3): "impossible"}.items():
        with pytest.raises(InputError, match=message):
            model_from_dict({"white": {"log10_ecorr": linexp(*ends)}})


def test_a_marginal_has_the_priors_curve():
    found = marginal(np.linspace(-3, -2, 50), LinearExp(-3, -2), Uniform(-3, -2))
    assert found.prior_density == pytest.approx(math.log(10) * 10**found.prior_points / 0.009)


def test_a_posterior_presses_on_a_prior_only_where_the_data_push_it():
    white = {"efac": normal(1, 0.25), "equad": "none", "log10_ecorr": linexp(-8, -6)}
    bound, rng = bind(BLANK, {"white": white}), np.random.default_rng(0)
    unmoved = np.array([[bound.draw_prior(rng) for _ in range(1000)]])
    assert pressed_priors(bound, unmoved) == []
    pushed = np.dstack([rng.normal(3, 0.1, 1000), -6 - rng.exponential(0.03, 1000)])
    assert [each[1:] for each in pressed_priors(bound, pushed)] == [("upper", 1.75), ("upper", -6)]


def test_occam_terms_see_priors_by_name():
    def charge(priors, **event):
        model = model_from_dict({"event": [{"kind": "dip", **event}], "priors": priors})
        return math.exp(ln_trials(with_named_priors(model, BLANK.name).events, BLANK))

    days = BLANK.span / DAY
    assert charge({"dmexp_t0": [56500, 56510]}, from_data=["t0"]) == pytest.approx(days / 10)
    by_sd = charge({f"{BLANK.name}_dmexp_t0": normal(56500, 10)}, from_data=["t0"])
    assert by_sd == pytest.approx(days / 10 / math.sqrt(2 * math.pi))
    assert charge({}, from_data=["sign"], sign="free") == 1
    assert charge({"dmexp_sign_param": [0, 1]}, from_data=["sign"], sign="free") == 2

    frozen = {"white": FIXED_WHITE, "gp": [RED | {"log10_A": -13, "gamma": 3}]}
    freed = model_from_dict(frozen | {"priors": {"red_noise_log10_A": linexp(-18, -11)}})
    assert len(fitted_values(model_from_dict(frozen), BLANK.name)) == 2
    assert (fitted_values(freed, BLANK.name), occam_notes(freed, BLANK)) == ((), [])
