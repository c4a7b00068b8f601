import io
import pickle

import h5py
import pytest

import ptanoise
from ptanoise_core.errors import InputError
from ptanoise_core.store.archives import zipped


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
