"""What is taken from the data must be paid for, and a new seed must give new draws."""

import math

import pytest

import ptanoise
from ptanoise.api.workers import run_all
from ptanoise.cli import main
from ptanoise_core.evidence.comparison import EvidenceConditions
from ptanoise_core.model.modelfile import model_from_dict, model_to_toml, parse_model
from ptanoise_core.store.store import RunStore
from ptanoise_core.units import DAY
from ptanoise_core.workflows.array import BEST, choose_run
from ptanoise_core.workflows.product_space import product_space

from ..support import DM, FIXED_WHITE, RED, bind, blank_pulsar

pytestmark = pytest.mark.usefixtures("in_process")

BLANK = blank_pulsar(one_backend=True)
WHITE = FIXED_WHITE | {"efac": [0.5, 2]}
DIP = {"kind": "dip", "log10_tau": [1.5, 2.2], "log10_Amp": [-9, -5]}
WINDOW = [56450, 56450 + BLANK.span / DAY / 20]
BINS = {"bin_days": 400}


def obstacle(one, other):
    footings = (EvidenceConditions.of(bind(BLANK, tables)) for tables in (one, other))
    return EvidenceConditions.obstacle(*footings)


@pytest.mark.parametrize(
    ("free", "fixed", "name"),
    [
        ({"gp": [RED]}, {"fixed": {"red_noise_gamma": 3.1}}, "red_noise_gamma"),
        ({"gp": [DM]}, {"fixed": {"J0000+0000_dm_gp_log10_sigma": -6}}, "dm_gp_log10_sigma"),
        ({"gp": [RED]}, {"gp": [RED | {"log10_A": -13, "gamma": 3}]}, "red_noise_log10_A"),
        ({"solar_wind": BINS}, {"fixed": {"n_earth_8": 6.1}}, "n_earth_8"),
        ({"event": [DIP]}, {"fixed": {"dmexp_t0": 56500}}, "dmexp_t0"),
    ],
)
def test_fitted_values_are_ranked_only_with_their_like(free, fixed, name):
    assert name in obstacle(free, free | fixed)
    assert name in obstacle({}, free | fixed)
    more = free | fixed
    more["gp"] = [*more.get("gp", []), RED | {"name": "chrom_gp", "index": 4}]
    assert obstacle(free | fixed, more) is None


def test_a_hypothesis_is_ranked_and_how_a_value_is_written_does_not_matter():
    assert obstacle({"gp": [RED]}, {"gp": [RED | {"gamma": 13 / 3}]}) is None
    assert obstacle({"solar_wind": BINS}, {"solar_wind": {"n_earth": 6.9}}) is None
    by_name = {"gp": [RED], "fixed": {"red_noise_log10_A": -13, "J0000+0000_red_noise_gamma": 3}}
    assert obstacle(by_name, {"gp": [RED | {"log10_A": -13, "gamma": 3}]}) is None


@pytest.fixture(scope="module")
def runs(coordinator, tmp_path_factory):
    """Without a dip, with one in a window that was known, and with that window from the data."""
    dip = DIP | {"t0": 56480, "log10_tau": 1.9, "log10_Amp": -6.05}
    pulsar = ptanoise.simulate(BLANK, {"white": FIXED_WHITE, "event": [dip]}, seed=1)
    events = [[], [DIP | {"t0": WINDOW}], [DIP | {"t0": WINDOW, "from_data": ["t0"]}]]
    bounds = [bind(pulsar, {"white": WHITE, "event": each}) for each in events]
    store = RunStore(tmp_path_factory.mktemp("home"))
    return run_all(coordinator, store, bounds, 400, 1, False)


@pytest.mark.slow
def test_every_bayes_factor_pays_for_a_window_from_the_data(runs, coordinator):
    _, known, chosen = runs
    result = ptanoise.compare(runs)
    factors = {entry["run"]: entry["bayes_factor"]["log10"] for entry in result["league"]}
    assert factors[known.id] - factors[chosen.id] == pytest.approx(math.log10(20))
    assert ["known beforehand" in note for note in result["notes"]].count(True) == 1
    assert any("lowered by 1.30" in note for note in result["notes"])
    nested = [ptanoise.savage_dickey(run)["J0000+0000_dmexp_log10_Amp"] for run in (known, chosen)]
    assert nested[0]["log10"] - nested[1]["log10"] == pytest.approx(math.log10(20))
    _, switched = product_space([known, chosen], coordinator, sweeps=60)
    assert switched.value == pytest.approx(-math.log(20), abs=4 * switched.error)
    assert choose_run([chosen, known], [], BEST) is known


def test_a_window_given_by_name_is_paid_for_too(tmp_path):
    tables = {"event": [DIP | {"from_data": ["t0"]}], "priors": {"dmexp_t0": WINDOW}}
    run = RunStore(tmp_path).create(bind(BLANK, tables), 1, 400)
    assert run.ln_charge == pytest.approx(math.log(20))


@pytest.mark.slow
def test_a_searched_event_says_what_the_data_chose(runs):
    tables = {"event": [ptanoise.search_events(runs[0])[0].table()]}
    (event,) = parse_model(model_to_toml(model_from_dict(tables))).events
    assert event.from_data == ("t0", "index", "sign")


@pytest.mark.slow
def test_a_part_of_every_model_has_no_probability(runs, capsys):
    words = ["compare", "--home", str(runs[0].home)]
    assert main([*words, runs[1].id, runs[2].id]) == 0
    out = capsys.readouterr().out
    assert ("dmexp is in every model" in out, "P(dmexp)" in out) == (True, False)
    assert main([*words, runs[0].id, runs[1].id]) == 0
    assert "from 0.50 beforehand" in capsys.readouterr().out
