import io
import pickle
from shutil import copy, copytree

import h5py
import pytest

import ptanoise
from ptanoise_core.errors import InputError
from ptanoise_core.store.archives import zipped
from ptanoise_core.store.bundle import bundle
from ptanoise_core.store.library import Library
from ptanoise_core.store.store import RunStore

from ..support import bind, small_pulsar


def hdf5_that_points_outside():
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file["Residuals"] = h5py.ExternalLink("elsewhere.hdf5", "/x")
    return content.getvalue()


def hdf5_that_unpacks_to_800_mb():
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.create_dataset("Design matrix", (100_000, 1000), float, compression="gzip")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.zip", zipped({"../x.par": b""}), "leads out of the upload"),
        ("a.zip", zipped({"/x.par": b""}), "leads out of the upload"),
        ("a.zip", zipped({"x.par": b"PSR X\nF0 1", "x.tim": b"INCLUDE ../../../a"}), "leads out"),
        ("a.zip", zipped({"x.par": b"PSR X\nF0 1"}), "no tim file"),
        ("a.zip", zipped({"x.txt": b"x" * 999})[:-9], "damaged"),
        ("a.pkl", pickle.dumps([]), "pickle"),
        ("a.core", pickle.dumps([]), "pickle"),
        ("a.feather", b"ARROW1", "damaged"),
        ("a.hdf5", hdf5_that_points_outside(), "links to data elsewhere"),
        ("a.hdf5", hdf5_that_points_outside()[:600], "damaged"),
        ("a.hdf5", hdf5_that_unpacks_to_800_mb(), "the limit is 500 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_upload_leaves_nothing(tmp_path, store, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        ptanoise.add_files([tmp_path / name], store.home)
    assert not [path for path in store.home.rglob("*") if path.is_file()]


def test_a_zip_is_measured_before_it_is_unpacked(tmp_path, store, monkeypatch):
    monkeypatch.setattr("ptanoise_core.store.archives.MAX_UPLOAD_BYTES", 10**6)
    (tmp_path / "a.zip").write_bytes(zipped({"x.tim": bytes(2 * 10**6)}))
    with pytest.raises(InputError, match="zip: The upload is 2 MB"):
        ptanoise.add_files([tmp_path / "a.zip"], store.home)


def test_one_file_of_an_upload_is_removed_without_the_others(store, data, tmp_path):
    library, (par,) = Library(store), (data / "partim/ppta_dr3").glob("*.par")
    copytree(par.parent, tmp_path / "release")
    copy(par, tmp_path / f"release/{par.stem}.second.par")
    ptanoise.save_pulsar(small_pulsar(), tmp_path / "release/other.feather")
    *pars, other = library.add_copies([tmp_path / "release"]).pulsars
    library.remove(pars[0])
    assert sorted(path.suffix for path in other.parent.iterdir()) == [".feather", ".par", ".tim"]
    library.remove(pars[1])
    assert list(other.parent.iterdir()) == [other]
    library.remove(other)
    assert library.additions() == []


def test_the_same_cut_is_kept_once(store):
    library, pulsars = Library(store), [small_pulsar(0), small_pulsar(1), small_pulsar(0)]
    first, second, again = (library.add_pulsar(pulsar, "cut") for pulsar in pulsars)
    assert first == again != second


def test_a_runs_name_travels_in_its_bundle(store, tmp_path):
    run = store.create(bind(small_pulsar(), {}))
    run.rename("  For the\npaper ")
    (tmp_path / "run.zip").write_bytes(bundle(run))
    (adopted,) = Library(RunStore(tmp_path / "other")).add_copies([tmp_path / "run.zip"]).runs
    assert adopted.title == "For the paper"
    with pytest.raises(InputError, match="up to 100"):
        run.rename("x" * 101)
    run.rename("")
    assert run.title == "White noise only"
