"""Wrote release-0.2.0.tar.xz. It needs the code of commit 29f3f26, and runs with no other.

    cd CHECKOUT_OF_29f3f26
    PYTHONPATH=. python THIS_FOLDER/write_release.py OUT.tar.xz

The archive holds a store (`home`), a bundle, the pulsars' files and `readings.json`, which is what
that release gave for them. To keep it small, coefficients that no result reads are zeroed: those of
the warm-up, of the arrays and of the selection's runs.
"""

import sys
import tarfile
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import readings
from models import ESS, FINISHED_ARRAY, MODELS, RANKED, SEED, UNFINISHED_ARRAY

import ptanoise
import ptanoise.api
import ptanoise_core
from ptanoise_core.jobs import array
from ptanoise_core.jobs.coordinator import Coordinator
from ptanoise_core.jobs.protocols import launch_selection, obtain_selection
from ptanoise_core.jobs.store import RunStore
from ptanoise_core.model.demo import Campaign, observe

TRUTH = {
    "white": {"efac": 1, "log10_equad": -6.6, "log10_ecorr": -6.5},
    "gp": [
        {"kind": "powerlaw", "modes": 3, "log10_A": -12, "gamma": 3},
        {"kind": "se", "index": 2, "dt": 60, "log10_sigma": -6.4, "log10_ell": 2},
    ],
}


def simulated(folder, number, one_backend=False, **campaign):
    campaign = {"years": 1.6, "cadence_days": 65, "sub_bands": 3} | campaign
    blank = observe(f"J000{number}+0000", Campaign(**campaign), number)
    backends = ["be" if one_backend else name.rsplit("_", 1)[0] for name in blank.backends]
    pulsar = ptanoise.simulate(replace(blank, backends=np.array(backends)), TRUTH, seed=number)
    ptanoise.save_pulsar(pulsar, folder / f"{pulsar.name}.feather")
    return ptanoise.load_pulsar(folder / f"{pulsar.name}.feather")


def stop_once(coordinator, job, condition):
    while not condition():
        assert not coordinator.wait(job, 0), job.status()
        time.sleep(0.002)
    job.cancel()
    coordinator.wait(job)
    assert job.status().state == "cancelled"


def write_jobs(folder, coordinator):
    store = RunStore(folder / "home")
    places = ((10, 8), (70, -30), (200, 50))
    pulsars = [simulated(folder, n, ecliptic_deg=place) for n, place in enumerate(places)]

    def created(pulsar, label, ess=ESS):
        run = store.create(ptanoise.api.bind(pulsar, MODELS[label])[0], SEED, ess)
        coordinator.launch(run)
        return run

    runs = [created(pulsars[0], label) for label in MODELS if label not in ("Member", "Unfinished")]
    members = [created(pulsar, "Member") for pulsar in pulsars]
    assert all(coordinator.wait(run) and run.status().converged for run in runs + members)
    options = {"hellings_downs": True, "ess": ESS, "seed": SEED, "workers": 1, "progress": False}
    common = ptanoise.common(members, **FINISHED_ARRAY, **options)

    run = created(pulsars[1], "Unfinished", ess=200)
    stop_once(coordinator, run, lambda: run.status().sweeps > 0)
    process = array.Common(**UNFINISHED_ARRAY)
    spectrum = array.create_array(store, members, process, SEED, ESS)
    coordinator.launch(spectrum)
    stop_once(coordinator, spectrum, lambda: spectrum.status().rounds > 0)
    short = simulated(folder, 3, one_backend=True, years=1, cadence_days=45)
    selection = obtain_selection(store, short, "nanograv", True, SEED)
    launch_selection(selection, store, coordinator)

    def is_amid_the_third_question():
        status = selection.status()
        runs = map(store.open, status.pending if status.question == "Chromatic kernel" else [])
        return any(not each.status().converged and each.status().rounds for each in runs)

    stop_once(coordinator, selection, is_amid_the_third_question)
    return {
        "runs": {each.id: readings.of_run(each) for each in runs + members},
        "league": ptanoise.compare([each for each in runs if each.model.label in RANKED]),
        "bundle": members[1].id,
        "array": readings.of_array(common),
        "unfinished": {"run": run.id, "array": spectrum.id, "selection": selection.summary()},
        "identities": {each.id: each.record["identity"] for each in store.sampled()},
        "states": {each.id: each.status().state for each in store.sampled()},
    }


def shrink(path, is_read):
    with np.load(path) as stored:
        arrays = dict(stored)
    if not (is_read and arrays["stage"] == "sampling"):
        arrays["coefficients"] = np.zeros_like(arrays["coefficients"])
    np.savez(path, **arrays)


def main(target):
    with tempfile.TemporaryDirectory() as scratch, Coordinator(1) as coordinator:
        folder, here = Path(scratch), ptanoise_core.__file__
        theirs = coordinator.client.run(lambda: __import__("ptanoise_core").__file__)
        assert all(Path(each).samefile(here) for each in theirs.values())
        found = write_jobs(folder, coordinator)
        (folder / "readings.json").write_text(readings.as_json(found))
        read = {*found["runs"], found["unfinished"]["run"]}
        for path in folder.glob("home/*/*/rounds/*.npz"):
            shrink(path, path.parent.parent.name in read)
        ptanoise.export(found["bundle"], "bundle", folder / "bundle.zip", folder / "home")
        with tarfile.open(target, "x:xz") as archive:
            for path in sorted(folder.rglob("*")):
                assert path.is_dir() or scratch.encode() not in path.read_bytes()
                archive.add(path, path.relative_to(folder), recursive=False)


if __name__ == "__main__":
    main(sys.argv[1])
