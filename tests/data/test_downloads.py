import pytest

import ptanoise
from ptanoise.cli import main
from ptanoise_core.data.downloads import RELEASES, fetch
from ptanoise_core.errors import InputError

from ..mocks import mirror
from ..support import small_pulsar


def test_a_download_leaves_nothing_half_written(tmp_path):
    ptanoise.save_pulsar(small_pulsar(), tmp_path / "a.feather")
    files, seen = (
        dict.fromkeys(("a.feather", "b.feather"), (tmp_path / "a.feather").read_bytes()),
        [],
    )
    with mirror(files, broken="b.feather") as address, pytest.raises(InputError, match="failed"):
        fetch(RELEASES["epta-dr2"], tmp_path / "epta-dr2", source=address)
    assert [path.name for path in (tmp_path / "epta-dr2").iterdir()] == ["a.feather"]
    with mirror(files, broken="a.feather") as address:
        fetch(RELEASES["epta-dr2"], tmp_path / "epta-dr2", lambda *done: seen.append(done), address)
    assert (tmp_path / "epta-dr2/b.feather").read_bytes() == files["b.feather"]
    assert seen[-1] == (2 * len(files["a.feather"]),) * 2
    assert "EPTA" in (tmp_path / "epta-dr2/CREDIT.txt").read_text()
    with mirror({"c.feather": b"<html>", "15yr_wn_dict.json": b"{}"}) as address:
        assert main(["fetch", "ng15", f"--out={tmp_path}", f"--source={address}"]) == 2
    assert not list((tmp_path / "ng15").iterdir())
