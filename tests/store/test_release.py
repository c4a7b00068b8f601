"""What release 0.2.0 stored opens whole, and what it left unfinished goes on.

tests/stored/write_release.py wrote the archive, with that release's code.
"""

import json
import re
from types import SimpleNamespace

import numpy as np
import pytest

import ptanoise
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.protocols import launch_selection, obtain_selection

from ..in_process import without_dask
from ..stored import readings
from ..stored.archive import MEMBERS, RUNS, THEN, unpack
from ..stored.models import ESS, FINISHED_ARRAY, MODELS, SEED, UNFINISHED_ARRAY
from ..support import bind, until

NUMBER = re.compile(r"(-?\d+\.\d*(?:e[-+]?\d+)?)")


@pytest.fixture
def old(tmp_path):
    unpack(tmp_path)
    with without_dask():
        yield SimpleNamespace(
            folder=tmp_path,
            store=RunStore(tmp_path / "home"),
            pulsar=lambda name: ptanoise.load_pulsar(tmp_path / f"{name}.feather"),
        )


def assert_as_then(now, then, where=""):
    """Dictionaries may have gained keys. Numbers, those in text too, may differ by round-off."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in now, f"{where}/{key}"
            assert_as_then(now[key], value, f"{where}/{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for number, pair in enumerate(zip(now, then, strict=True)):
            assert_as_then(*pair, f"{where}/{number}")
    elif isinstance(then, str):
        ours, theirs = NUMBER.split(now), NUMBER.split(then)
        assert ours[::2] == theirs[::2], where
        assert_as_then(*([float(n) for n in parts[1::2]] for parts in (ours, theirs)), where)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-6, abs=1e-9), where
    else:
        assert now == then, where


def par_values(text):
    lines = (line.rsplit(maxsplit=1) for line in text.splitlines() if not line.startswith("#"))
    return {key: float(value) for key, value in lines if key != "TDSWKERNEL"}


def assert_run_as_then(now, then):
    """A par file has gained lines and digits, and its NE_SW the timing packages' constant."""
    for kind in ("par", "par-tempo2"):
        ours, theirs = (par_values(each["exports"][kind]) for each in (now, then))
        if "NE_SW" in theirs:
            theirs["NE_SW"] *= 4148.808 * 2.41e-4
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, rel=6e-6)
        now["exports"][kind] = then["exports"][kind]
    assert_as_then(now, then)


def plain(found):
    return json.loads(readings.as_json(found))


def assert_goes_on_from(job, earlier):
    rounds = job.rounds()
    assert len(rounds) > len(earlier) > 0
    for now, then in zip(rounds, earlier, strict=False):
        np.testing.assert_array_equal(now.draws, then.draws)
        np.testing.assert_array_equal(now.ln_l, then.ln_l)


def test_every_job_is_listed_as_it_was_left(old):
    assert {job.id: job.status().state for job in old.store.sampled()} == THEN["states"]
    (selection,) = old.store.selections()
    assert_as_then(plain(selection.summary()), THEN["unfinished"]["selection"])


@pytest.mark.parametrize("name", RUNS)
def test_a_run_has_the_same_likelihood_results_and_exports(old, name):
    run, then = old.store.open(RUNS[name]), THEN["runs"][RUNS[name]]
    now = plain(readings.of_run(run))
    assert now["ln_l"] == pytest.approx(then["ln_l"], rel=0, abs=1e-6)
    assert now["ln_l"] == pytest.approx(run.draws()[1][:, -1], rel=0, abs=1e-6)
    assert_run_as_then(now, then)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_is_found_again_from_its_model_and_its_pulsars_file(old, name):
    label, pulsar = name.split(" of ")
    bound = bind(old.pulsar(pulsar), MODELS[label])
    assert old.store.find([bound], SEED)[0].id == RUNS[name]
    assert old.store.create(bound).record["identity"] == THEN["identities"][RUNS[name]]


def test_the_league_is_the_same_and_a_new_run_may_join_it(old):
    ids = [entry["run"] for entry in THEN["league"]["league"]]
    assert_as_then(plain(ptanoise.compare(ids, home=old.store.home)), THEN["league"])
    new = old.store.create(bind(old.pulsar("J0000+0000"), MODELS["Events"] | {"event": []}))
    assert len(ptanoise.compare([*ids, new], home=old.store.home)["league"]) == 3


def test_a_bundle_opens_in_another_store(old):
    (run,) = ptanoise.add_files([old.folder / "bundle.zip"], old.folder / "other").runs
    assert_run_as_then(plain(readings.of_run(run)), THEN["runs"][THEN["bundle"]])


def common(old, settings, **options):
    options |= {"ess": ESS, "seed": SEED, "home": old.store.home, "progress": False}
    return ptanoise.common(MEMBERS, **settings, **options)


@pytest.mark.parametrize("is_kept", [True, False])
def test_a_finished_array_gives_the_same_whether_or_not_its_correlations_were_kept(old, is_kept):
    (path,) = old.store.home.glob("arrays/*/correlations-*.npz")
    if not is_kept:
        path.unlink()
    result = common(old, FINISHED_ARRAY, hellings_downs=True)
    assert_as_then(plain(readings.of_array(result)), THEN["array"])


def test_an_unfinished_array_goes_on(old):
    earlier = old.store.open_sampled(THEN["unfinished"]["array"]).rounds()
    run = common(old, UNFINISHED_ARRAY).run
    assert (run.id, run.status().state) == (THEN["unfinished"]["array"], "converged")
    assert_goes_on_from(run, earlier)


def test_an_unfinished_run_goes_on_with_the_draws_that_it_had(old):
    run = old.store.open(THEN["unfinished"]["run"])
    earlier, (draws, _) = run.rounds(), run.draws()
    resumed = ptanoise.resume(run.id, home=old.store.home, progress=False)
    assert resumed.status().converged
    assert_goes_on_from(resumed, earlier)
    np.testing.assert_array_equal(resumed.draws()[0][:, : draws.shape[1]], draws)


@pytest.mark.slow
def test_an_unfinished_selection_goes_on_with_the_runs_that_it_had(old):
    then = THEN["unfinished"]["selection"]
    pulsar, count = old.pulsar(then["pulsar"]), len(then["decisions"])
    earlier = {run.id: (run.status().converged, run.rounds()) for run in old.store.runs_on(pulsar)}
    selection = obtain_selection(old.store, pulsar, "nanograv", True, SEED)
    assert selection.id == then["selection"]
    with Coordinator() as coordinator:
        launch_selection(selection, old.store, coordinator)
        until(
            lambda: len(selection.status().decisions) > count or coordinator.wait(selection, 0.1),
            600,
        )
    *repeated, new = plain(selection.summary())["decisions"][: count + 1]
    assert_as_then(repeated, then["decisions"])
    assert new["question"] == "Chromatic kernel"
    used = {option["run"] for option in new["options"]}
    unfinished = {
        run_id for run_id, (converged, rounds) in earlier.items() if rounds and not converged
    }
    assert set() < unfinished <= used <= set(earlier)
    for run_id in unfinished:
        assert_goes_on_from(old.store.open(run_id), earlier[run_id][1])
