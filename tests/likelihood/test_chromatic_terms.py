from dataclasses import replace

import numpy as np
import pytest

from ptanoise_core.errors import InputError
from ptanoise_core.evidence.comparison import EvidenceConditions
from ptanoise_core.likelihood.pulsar import Likelihood

from .. import dense
from ..support import DM, RED, bind
from .test_likelihood import SMEARED, near_the_data

CHROMATIC = RED | {"name": "chrom_gp", "chromatic_terms": 3}


def with_columns(index, count=3, selected=True):
    years = (SMEARED.toas - SMEARED.toas[0]) / dense.YEAR
    columns = [years**k * (1400 / SMEARED.radio_mhz) ** index * selected for k in range(count)]
    return replace(SMEARED, design=np.column_stack([SMEARED.design, *columns]), design_names=())


@pytest.mark.parametrize("index", [4, [1, 7]])
@pytest.mark.parametrize(("count", "selection"), [(3, {}), (1, {"band": [800, 1500]})])
def test_the_terms_are_further_timing_columns(index, count, selection):
    gp = CHROMATIC | {"index": index, "chromatic_terms": count, **selection}
    bound = bind(SMEARED, {"gp": [DM, gp]})
    state = Likelihood(bound).at(bound.starting_values({}))
    for seed in range(2):
        values, point = near_the_data(bound, seed)
        process, state = bound.processes[1], state.moved(np.arange(len(values)), values)
        widened = with_columns(process.profile.index(values), count, process.selected)
        assert state.ln_l == pytest.approx(
            dense.ln_likelihood(widened, bound.model, point), abs=1e-5
        )


@pytest.mark.parametrize(("index", "powers", "added"), [(2, 3, 0), (2, 1, 2), (0, 3, 0), (4, 3, 3)])
def test_terms_that_the_timing_model_has_in_the_telescopes_time_are_not_added(index, powers, added):
    years = (SMEARED.toas - SMEARED.toas[0]) / dense.YEAR
    at_telescope = years + 500 * np.sin(2 * np.pi * years) / dense.YEAR
    dm = np.vander(at_telescope, powers) * SMEARED.radio_mhz[:, None] ** -2
    design = np.hstack([np.vander(at_telescope, 3), dm])
    pulsar = replace(SMEARED, design=design, design_names=(), dmx=())
    bound = bind(pulsar, {"gp": [CHROMATIC | {"index": index}]})
    assert bound.n_timing == design.shape[1] + added


def test_a_free_index_passes_smoothly_through_that_of_the_dm_terms():
    bound = bind(SMEARED, {"gp": [CHROMATIC | {"index": [0, 7]}]})
    state = Likelihood(bound).at(bound.starting_values({}))
    below, at, above = (state.moved(bound.free_terms.slots, [x]).ln_l for x in (1.999, 2, 2.001))
    assert at == pytest.approx((below + above) / 2, abs=abs(above - below) / 10 + 1e-4)


def test_the_timing_coefficients_are_those_beside_the_plain_terms():
    bound = bind(SMEARED, {"gp": [CHROMATIC | {"index": [0, 7]}]})
    values = bound.starting_values({})
    plain = with_columns(4).design[:, -3:]
    own = np.arange(bound.n_timing - 3.0)
    coefficients = bound.timing_basis(values).T @ (bound.timing.basis @ own + plain @ [1, 2, 3])
    found = bound.free_terms.timing_coefficients(values, coefficients)
    np.testing.assert_allclose(found, own, atol=1e-6)


def test_only_models_with_the_same_terms_are_compared():
    def conditions(**table):
        return EvidenceConditions.of(bind(SMEARED, {"gp": [CHROMATIC | {"index": 4} | table]}))

    assert conditions().obstacle(conditions(name="other", modes=3)) is None
    for table in ({"chromatic_terms": 0}, {"chromatic_terms": 2}, {"index": [0, 7]}, {"index": 5}):
        assert "other timing columns" in conditions().obstacle(conditions(**table))


def test_terms_that_no_index_could_tell_apart_are_refused():
    one_frequency = replace(SMEARED, radio_mhz=np.full(SMEARED.n_toas, 1400.0))
    with pytest.raises(InputError, match="too few radio frequencies"):
        bind(one_frequency, {"gp": [CHROMATIC | {"index": [0, 7]}]})
