from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ptanoise_core.data.epochs import Epochs
from ptanoise_core.errors import InputError
from ptanoise_core.evidence.comparison import model_identity
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.likelihood.solver import Solver
from ptanoise_core.model.bound import BoundModel
from ptanoise_core.model.modelfile import model_from_dict, model_to_toml, parse_model

from .. import dense
from ..support import DM, RED, bind, with_sub_band_backends
from .test_likelihood import SMEARED, near_the_data

WIDE = with_sub_band_backends(SMEARED)
SOME = {"flags": {"chan": ["0", "[23]"]}, "mjd": [0, 56900]}
BRIEF = [{"name": "all"}, {"name": "band", "by": "B", "select": SOME, "single_toas": True}]
LASTING = [{"name": "season", "epoch_seconds": 100 * 86400, "backend": "*GUPPI*"}]
NOISES = {
    "plain": {},
    "selected": {"white": {"equad": "tn", "select": SOME}},
    "layers": {"ecorr": BRIEF},
    "lasting": {"white": {"by": "chan", "ecorr": False}, "ecorr": BRIEF + LASTING},
}

layers = st.fixed_dictionaries(
    {"epoch_seconds": st.sampled_from([1, 0.3, 10, 86400, 5e6]), "single_toas": st.booleans()},
    optional={
        "by": st.sampled_from(["backend", "B"]),
        "select": st.sampled_from([SOME, {"band": [800, 1500]}, {"backend": "*sbA"}]),
    },
)


@given(
    listed=st.lists(layers, max_size=3),
    white=st.sampled_from([{}, {"ecorr": False}, {"by": "B"}, {"by": "chan", "select": SOME}]),
    gps=st.sampled_from([[], [RED, DM], [DM | {"kind": "se_rf"}, RED | {"band": [0, 1300]}]]),
    seed=st.integers(0, 1000),
)
@example(listed=BRIEF + LASTING, white={}, gps=[RED, DM], seed=0)
def test_any_layers_match_the_dense_likelihood(listed, white, gps, seed):
    ecorrs = [layer | {"name": f"layer{n}"} for n, layer in enumerate(listed)]
    bound = bind(WIDE, {"white": white, "ecorr": ecorrs, "gp": gps})
    values, point = near_the_data(bound, seed)
    expected = dense.ln_likelihood(WIDE, bound.model, point)
    assert Likelihood(bound).at(values).ln_l == pytest.approx(expected, abs=2e-5, rel=2e-8)
    assert parse_model(model_to_toml(bound.model)) == bound.model


def test_a_bin_edge_may_part_the_backends_of_a_visit():
    times = np.unique(WIDE.toas[np.char.endswith(WIDE.backends, "800_GUPPI_sbB")])
    dt = (times[0] - 0.001 - WIDE.toas[WIDE.radio_mhz < 1000].min()) / 86400
    bound = bind(WIDE, {"ecorr": BRIEF, "gp": [DM | {"kind": "se_rf", "dt": dt}]})
    assert len(bound.processes[0].basis.pieces) > 2
    values, point = near_the_data(bound, 0)
    expected = dense.ln_likelihood(WIDE, bound.model, point)
    assert Likelihood(bound).at(values).ln_l == pytest.approx(expected, abs=1e-5)


def test_simultaneous_backends_share_a_visit_and_add_no_columns():
    plain, layered = (bind(WIDE, {"gp": [RED], **NOISES[name]}) for name in ("plain", "layers"))
    assert len(plain.visits) == len(plain.epochs) > len(layered.visits) == len(Epochs.of(SMEARED))
    assert layered.n_columns == plain.n_columns
    assert layered.white.blocks.n_brief == len(layered.white.blocks.term)


@pytest.mark.parametrize("noise", NOISES)
def test_products_match_the_dense_covariance(noise):
    bound = bind(WIDE, {"gp": [RED, DM], **NOISES[noise]})
    values, named = near_the_data(bound, 0)
    solver = Solver(Likelihood(bound).at(values))
    covariance, residuals = dense.covariance_and_residuals(WIDE, bound.model, named)
    free = np.linalg.svd(bound.timing.basis)[0][:, bound.n_timing :]
    inverse = free @ np.linalg.inv(free.T @ covariance @ free * 1e12) @ free.T

    def assert_matches(products, delays):
        np.testing.assert_allclose(products[0], delays.T @ inverse @ delays, rtol=1e-6, atol=1e-6)
        expected = delays.T @ inverse @ residuals * 1e6
        np.testing.assert_allclose(products[1], expected, rtol=1e-6, atol=1e-6)

    shares = bound.white.blocks.shares.toarray()
    chosen, rows = np.r_[4, 0:3, shares.shape[1] - 1], np.arange(3, 60, 2)
    assert_matches(solver.products(shares[:, chosen]), shares[:, chosen])
    assert_matches(solver.offset_products(chosen), shares[:, chosen])
    assert_matches(solver.toa_products(rows), np.eye(WIDE.n_toas)[:, rows])

    profiles = (1400 / WIDE.radio_mhz[:, None]) ** [0, 3]
    scales, group = np.sin(np.arange(len(bound.epochs))), np.arange(len(bound.epochs)) % 7
    delay = profiles[:, 1] * bound.epochs.spread(scales)
    assert_matches(solver.scaled_products(profiles[:, 1])(scales), delay)
    member = bound.epochs.spread(group)[:, None] == np.arange(7)
    delays = np.hstack([member * profile[:, None] for profile in profiles.T])
    assert_matches(solver.group_products(profiles, group), delays)


@pytest.mark.parametrize("noise", NOISES)
def test_white_noise_is_drawn_and_whitened_with_its_dense_covariance(noise):
    bound, rng = bind(WIDE, NOISES[noise]), np.random.default_rng(0)
    values, named = near_the_data(bound, 0)
    covariance = 1e12 * dense.covariance_and_residuals(WIDE, bound.model, named)[0]
    by_toa, by_epoch = bound.white.whiten(values, np.linalg.cholesky(covariance))
    np.testing.assert_allclose(by_toa @ by_toa.T, np.eye(WIDE.n_toas), atol=1e-9)
    np.testing.assert_allclose(by_epoch @ by_epoch.T, np.eye(len(bound.epochs)), atol=1e-9)
    assert bound.white.total_weight(values) == pytest.approx(np.linalg.inv(covariance).sum())

    noise = bound.white.draw(values, rng, 1)[:, 0]
    shared = covariance - np.diag(bound.white.variances(values))
    gain = shared @ np.linalg.inv(covariance)
    parts = np.array([bound.white.shared_part(values, noise, rng) for _ in range(60)])
    has = shared.diagonal() > 1e-9
    scores = (parts - gain @ noise)[:, has] / np.sqrt(np.diag(shared - gain @ shared)[has])
    assert abs(scores.std() - 1) < 0.08
    assert np.abs(scores.mean(axis=0)).max() < 0.6

    values[bound.white.ecorr_slots] = -5.5
    drawn = bound.white.whiten(values, bound.white.draw(values, rng, 3000))
    assert np.abs(np.std(np.vstack(drawn), axis=1) - 1).max() < 0.06


def test_parameters_are_named_by_layer_and_flag():
    bound = bind(WIDE, {"white": {"by": "-B", "equad": "none"}, "ecorr": BRIEF})
    assert [name.removeprefix(f"{WIDE.name}_") for name in bound.free_names] == [
        "20CM_efac",
        "20CM_log10_ecorr",
        "40CM_efac",
        "40CM_log10_ecorr",
        "all_log10_ecorr",
        "band_20CM_log10_ecorr",
        "band_40CM_log10_ecorr",
    ]


def test_identity_follows_the_layers_but_not_their_order():
    swapped = replace(WIDE, flags={**WIDE.flags, "B": WIDE.flags["B"][::-1]})
    identities = [
        model_identity(bind(pulsar, {"ecorr": listed}))
        for pulsar, listed in [
            (WIDE, BRIEF),
            (WIDE, BRIEF[::-1]),
            (WIDE, BRIEF[:1]),
            (WIDE, [BRIEF[0] | {"epoch_seconds": 10}, BRIEF[1]]),
            (swapped, BRIEF),
        ]
    ]
    assert identities[0] == identities[1]
    assert len(set(identities)) == 4


CHAINED = [{"name": f"e{days}", "epoch_seconds": days * 86400} for days in (1, 99, 130, 170)]
PATCHY = replace(WIDE, flags={"B": np.where(WIDE.radio_mhz < 1000, "40CM", "")})
REPEATED = replace(WIDE, flags={"j": WIDE.flags["B"], "j (2)": WIDE.flags["chan"]})


@pytest.mark.parametrize(
    ("pulsar", "tables", "message"),
    [
        (WIDE, {"ecorr": [{"by": "chan"}]}, "no two of its TOAs lie within 1 s.*single_toas"),
        (WIDE, {"ecorr": [{"by": "b"}]}, "has the flag 'b'"),
        (WIDE, {"ecorr": [{"band": [1, 2]}]}, r"\[\[ecorr\]\] basis_ecorr: no TOA"),
        (WIDE, {"ecorr": CHAINED}, "e99, e130, e170 overlap in a chain of .*limit is 100"),
        (PATCHY, {"white": {"by": "B"}}, "TOAs have no flag -B"),
        (REPEATED, {"white": {"by": "j"}}, "only one EFAC"),
        (WIDE, {"priors": {"efac": [1, 2]}}, "'efac' is not a parameter"),
        (
            WIDE,
            {"solar_wind": {}, "priors": {"n_earth": [1, 2], f"{WIDE.name}_n_earth": [1, 3]}},
            "n_earth twice",
        ),
    ],
)
def test_noise_that_does_not_suit_the_data_is_refused(pulsar, tables, message):
    with pytest.raises(InputError, match=message):
        bind(pulsar, tables)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"ecorr": [{}, {}]}, "Two components are named 'basis_ecorr'"),
        ({"ecorr": {"name": "all"}}, "double brackets"),
        ({"ecorr": [{"epoch_second": 2}]}, "epoch_seconds"),
        ({"ecorr": [{"epoch_seconds": 0}]}, "must lie between"),
        ({"ecorr": [{"single_toas": "true"}]}, "without quotes"),
        ({"white": {"by": " "}}, "name of a flag"),
        ({"priors": {"red_noise_gamma": 4}}, r"under \[fixed\]"),
    ],
)
def test_a_faulty_table_is_refused(tables, message):
    with pytest.raises(InputError, match=message):
        model_from_dict(tables)


def test_priors_by_name_may_hold_dots_and_yield_to_fixed_values():
    dotted = replace(WIDE, backends=np.char.replace(WIDE.backends, "_", "."))
    first, second = dotted.backend_names[:2]
    text = (
        f"[priors]\n{first}_efac = {{ normal = [1, 0.25] }}\n{second}_efac = [1, 2]\n"
        f"[fixed]\n{second}_efac = 3"
    )
    model = parse_model(text)
    assert parse_model(model_to_toml(model)) == model
    bound = BoundModel(dotted, model)
    entries = [bound.parameters[term.slot].prior.entry for term in bound.white.efacs[:3]]
    assert entries == [{"normal": [1, 0.25]}, 3, [0.01, 10]]
