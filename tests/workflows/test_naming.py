from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ptanoise_core.data.cuts import Cut
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.naming import distinct_names

from ..support import DM, RED, bind, small_pulsar

PULSAR = replace(small_pulsar(years=1), truth=None)
MODELS = st.fixed_dictionaries(
    {
        "label": st.sampled_from(["", "Mine"]),
        "white": st.sampled_from([{}, {"ecorr": False}, {"equad": "tn"}, {"efac": [0.5, 2]}]),
        "gp": st.lists(
            st.sampled_from([DM, DM | {"index": 4}, DM | {"band": [1, 999]}]), max_size=1
        ),
        "fixed": st.sampled_from([{}, {"Rcvr1_2_GASP_efac": 1}, {"Rcvr1_2_GASP_efac": 1.1}]),
    }
)


def names(store, *bounds):
    runs = [store.create(bound) for bound in bounds]
    found = distinct_names(runs)
    return [found[run.id] for run in runs]


def test_namesakes_say_what_sets_them_apart(store):
    usual = {"gp": [DM]}
    changes = [{}, {}, {"white": {"ecorr": False}}, {"gp": [DM | {"index": 4}]}]
    changes += [{"gp": [DM | {"log10_ell": [1, 2]}]}, {"gp": [RED]}]
    assert names(store, *(bind(PULSAR, usual | change) for change in changes)) == [
        "DM (SE, dt 45)",
        "DM (SE, dt 45)",
        "DM (SE, dt 45) [no ECORR]",
        "DM (SE, dt 45) [dm_gp index 4]",
        "DM (SE, dt 45) [dm_gp log10_ell 1 to 2]",
        "Red noise (Power law, 5 modes)",
    ]


def test_layers_flags_terms_and_named_priors_set_runs_apart(store):
    pulsar = replace(PULSAR, flags={"half": np.where(PULSAR.radio_mhz < 1000, "low", "high")})
    layer = {"name": "night", "epoch_seconds": 3600, "log10_ecorr": [-9, -5]}
    changes = {
        "": {},
        " [with night]": {"ecorr": [layer]},
        " [with night; night by half]": {"ecorr": [layer | {"by": "half"}]},
        " [white noise by half]": {"white": {"by": "half"}},
        " [dm_gp chromatic_terms 2]": {"gp": [DM | {"chromatic_terms": 2}]},
        " [log10_ecorr linexp, −9 to −5]": {"white": {"log10_ecorr": {"linexp": [-9, -5]}}},
        " [prior dm_gp_log10_ell normal, 2 ± 0.5]": {
            "priors": {f"{pulsar.name}_dm_gp_log10_ell": {"normal": [2, 0.5]}}
        },
    }
    bounds = (bind(pulsar, {"gp": [DM]} | change) for change in changes.values())
    assert names(store, *bounds) == [f"DM (SE, dt 45){remark}" for remark in changes]


def test_runs_on_a_cut_name_their_data(store):
    pulsars = [PULSAR, Cut(band=(1000, 2000)).apply(PULSAR)]
    assert names(store, *(bind(pulsar, {}) for pulsar in pulsars)) == [
        f"White noise only [data {pulsar.fingerprint[:6]}]" for pulsar in pulsars
    ]


@given(st.lists(MODELS, min_size=2, max_size=4))
def test_runs_of_different_models_never_share_a_name(tmp_path_factory, models):
    store = RunStore(tmp_path_factory.mktemp("names"))
    runs = [store.create(bind(PULSAR, tables)) for tables in models]
    found = distinct_names(runs)
    assert len({(found[run.id], run.record["identity"]) for run in runs}) == len({*found.values()})
