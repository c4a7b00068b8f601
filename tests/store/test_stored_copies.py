"""Data sets that differ only in flags or planets share a fingerprint, but no stored copy."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from ptanoise_core.data.formats.feather import decode_feather, encode_feather
from ptanoise_core.errors import InputError
from ptanoise_core.store.bundle import bundle
from ptanoise_core.store.library import Library
from ptanoise_core.store.store import RunStore

from ..data.files import as_written_without_flags
from ..support import SMALL, bind, small_pulsar

PLAIN = small_pulsar(one_backend=True).with_provenance(backend_flag="group")
HALVES = np.where(np.arange(PLAIN.n_toas) % 2, "odd", "even")
FULL = replace(
    PLAIN,
    flags={"group": PLAIN.backends, "half": HALVES},
    planets={"mars": 2 * PLAIN.earth},
    velocities={"sun": PLAIN.sun},
)
OTHERS = {
    "flag": replace(FULL, flags={**FULL.flags, "half": np.roll(HALVES, 1)}),
    "name": replace(FULL, flags={"group": PLAIN.backends, "Half": HALVES}),
    "planet": replace(FULL, planets={"mars": 3 * PLAIN.earth}),
    "body": replace(FULL, planets={"venus": 2 * PLAIN.earth}),
    "velocity": replace(FULL, velocities={"sun": -PLAIN.sun}),
    "none": PLAIN,
}


def new_run(store, pulsar=FULL):
    return store.create(bind(pulsar, SMALL))


def old_run(store):
    """As stored when no flags were kept: its record names no copy."""
    run = new_run(store, PLAIN)
    assert "copy" not in run.record
    run.pulsar_path.write_bytes(as_written_without_flags(PLAIN))
    return store.open(run.id)


def imported(store, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    return Library(store).add_copies([tmp_path / name])


@pytest.mark.parametrize("change", OTHERS)
def test_each_data_set_has_its_copy(store, change):
    pulsars = (FULL, OTHERS[change])
    runs = [new_run(store, pulsar) for pulsar in pulsars]
    assert {run.record["data"] for run in runs} == {PLAIN.fingerprint}
    assert runs[0].pulsar_path != runs[1].pulsar_path
    for run, pulsar in zip(runs, pulsars, strict=True):
        assert decode_feather(run.problem().feather).full_fingerprint == pulsar.full_fingerprint


def test_jobs_on_other_flags_are_not_taken_up(store):
    run, selection = new_run(store), store.create_selection(FULL, "any", True, 1)
    found = store.find([bind(pulsar, SMALL) for pulsar in (FULL, OTHERS["flag"], PLAIN)])
    assert [each and each.id for each in found] == [run.id, None, None]
    assert [each.id for each in store.selections_of(FULL)] == [selection.id]
    assert store.selections_of(OTHERS["flag"]) == []


def test_a_file_finds_the_jobs_that_were_stored_without_its_flags(store):
    run, selection = old_run(store), store.create_selection(PLAIN, "any", True, 1)
    assert store.find([bind(FULL, SMALL)])[0].id == run.id
    assert [each.id for each in store.selections_of(FULL)] == [selection.id]
    assert list(run.pulsar.flags) == list(selection.pulsar.flags) == ["group"]


@pytest.mark.parametrize("change", OTHERS)
def test_changed_flags_and_planets_are_damage(store, change):
    run = new_run(store)
    run.pulsar_path.write_bytes(encode_feather(OTHERS[change]))
    assert store.open(run.id).status().state == "damaged"
    store.mend(OTHERS[change])
    assert store.open(run.id).status().state == "damaged"


@pytest.mark.parametrize("remedy", ["file", "bundle", "new run"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_bytes(b"ARROW1")])
def test_both_kinds_of_copy_are_mended(store, tmp_path, harm, remedy):
    old, new = old_run(store), new_run(store)
    expected, content = [old.pulsar.full_fingerprint, FULL.full_fingerprint], bundle(new)
    for run in (old, new):
        harm(run.pulsar_path)
        assert store.open(run.id).status().state == "damaged"
    if remedy == "file":
        imported(store, tmp_path, "a.feather", encode_feather(FULL))
    elif remedy == "bundle":
        imported(store, tmp_path, "a.zip", content)
    else:
        new_run(store)
    assert [store.open(run.id).pulsar.full_fingerprint for run in (old, new)] == expected


@pytest.mark.parametrize("make", [old_run, new_run])
def test_a_bundle_of_either_kind_imports_whole(store, tmp_path, make):
    run = make(RunStore(tmp_path / "other"))
    for _ in ("as a new run", "to mend that run"):
        (copy,) = imported(store, tmp_path, "a.zip", bundle(run)).runs
        assert (copy.id, copy.record) == (run.id, run.record)
        assert copy.pulsar.full_fingerprint == run.pulsar.full_fingerprint
        assert list((store.home / "pulsars").iterdir()) == [copy.pulsar_path]
        copy.pulsar_path.unlink()


@pytest.mark.parametrize("copy", [OTHERS["flag"].full_fingerprint, "../elsewhere"])
def test_a_bundle_that_names_another_copy_is_refused(store, tmp_path, copy):
    run = new_run(RunStore(tmp_path / "other"))
    (tmp_path / "a.zip").write_bytes(bundle(run))
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        archive.extractall(tmp_path / "unpacked")
    (tmp_path / "unpacked/run/run.json").write_text(json.dumps(run.record | {"copy": copy}))
    with pytest.raises(InputError, match="not the one"):
        Library(store).add_copies([tmp_path / "unpacked"])
    assert store.runs() == []
