"""Damaged stores, failed writes and interrupted commands."""

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import psutil
import pyarrow
import pytest
import yaml

import ptanoise
from ptanoise.cli import main
from ptanoise.cli.parser import EXPORT_KINDS
from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.errors import InputError
from ptanoise_core.store.store import RunStore

from ..support import SMALL, bind, command, finish, small_pulsar, until

BOUND = bind(small_pulsar(one_backend=True), SMALL)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.fixture(scope="module")
def whole(coordinator, tmp_path_factory):
    run = RunStore(tmp_path_factory.mktemp("home")).create(BOUND, 5, 50)
    assert finish(coordinator, run).converged
    return run


@pytest.fixture
def run(whole, tmp_path):
    shutil.copytree(whole.home, tmp_path / "home")
    return ptanoise.open_run(whole.id, tmp_path / "home")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("harm", "number"), [(Path.unlink, -2), (Path.unlink, -1), (truncate, 1), (flip_a_bit, -1)]
)
def test_a_bad_round_is_listed_refused_and_redone(whole, run, coordinator, tmp_path, harm, number):
    harm(path := sorted(run.folder.glob("rounds/*.npz"))[number])
    assert (run.status().state, run.status().estimates) == ("damaged", {})
    for kind in EXPORT_KINDS.split():
        with pytest.raises(InputError, match=path.name):
            ptanoise.export(run, kind, tmp_path / "out")
    for use in (run.chains, run.summary, lambda: ptanoise.compare([run, whole])):
        with pytest.raises(InputError, match=path.name):
            use()
    assert not (tmp_path / "out").exists()
    assert RunStore(run.home).find([BOUND]) == [None]
    status = finish(coordinator, run)
    assert (status.estimates, status.evidence) == (
        whole.status().estimates,
        whole.status().evidence,
    )


def test_lists_read_no_rounds_until_one_is_found_spoilt(run, tmp_path):
    """As by a failing disk, which leaves the file's size and date."""
    before = (path := run.folder / "rounds/000001.npz").stat()
    flip_a_bit(path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run.status().converged
    with pytest.raises(InputError, match=path.name):
        ptanoise.export(run, "bundle", tmp_path / "out")
    assert run.status().state == "damaged"


def test_a_lost_status_is_worked_out_again(whole, run, coordinator):
    truncate(run.folder / "status.json")
    assert "status.json" in run.status().message
    assert finish(coordinator, run).estimates == whole.status().estimates


@pytest.mark.parametrize("file", ["run.json", "settings.json", "model.toml"])
def test_what_cannot_be_redone_is_named_and_loses_nothing(run, coordinator, capsys, file):
    (run.folder / file).write_bytes(b"{ \x00")
    rounds = sorted(run.folder.glob("rounds/*"))
    assert main(["runs", "--home", str(run.home)]) == 0
    assert "damaged" in capsys.readouterr().out
    with pytest.raises(InputError, match=file):
        coordinator.launch(run)
    assert sorted(run.folder.glob("rounds/*")) == rounds


def test_an_edited_model_file_is_noticed(run):
    path = run.folder / "model.toml"
    path.write_text(path.read_text().replace("dt = 45", "dt = 40"))
    assert "model.toml has changed" in run.status().message


def other_residuals(path):
    path.write_bytes(encode_feather(replace(BOUND.pulsar, residuals=2 * BOUND.pulsar.residuals)))


@pytest.mark.parametrize("harm", [Path.unlink, truncate, other_residuals])
@pytest.mark.parametrize("remedy", ["bundle", "file", "new run", "same run"])
def test_a_bad_pulsar_is_written_again(whole, run, coordinator, tmp_path, harm, remedy):
    harm(run.pulsar_path)
    assert run.status().state == "damaged"
    with pytest.raises(InputError, match="stored copy of J0000"):
        coordinator.launch(run)
    store = RunStore(run.home)
    if remedy == "bundle":
        ptanoise.export(whole, "bundle", tmp_path / "run.zip")
        assert ptanoise.add_files([tmp_path / "run.zip"], run.home).runs[0].id == run.id
    elif remedy == "file":
        ptanoise.add_files([whole.pulsar_path], run.home)
    elif remedy == "new run":
        store.create(BOUND)
    else:
        assert coordinator.ensure(store, [BOUND], 50, 5)[0].id == run.id
    assert run.status() == whole.status()


@pytest.mark.parametrize("kind", ["bundle", "ptmcmc"])
def test_a_failed_export_leaves_nothing(whole, tmp_path, kind):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    words = ("export", whole.id, "--as", kind, "--out", tmp_path / "out", "--home", whole.home)
    failed = command(*words, preexec_fn=small_files)
    assert (failed.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "Cannot write" in failed.stderr
    assert main(list(map(str, words))) == 0


@pytest.mark.slow
@pytest.mark.parametrize("moment", ["workers start", "sampling"])
def test_ctrl_c_prints_no_traceback(tmp_path, moment):
    words = f"-m ptanoise run demo-qp --model dm-se --ess 100000 --workers 2 --home {tmp_path}"
    options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    # A shell's background job, which these tests may be, passes on its deafness to Ctrl-C.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([sys.executable, *words.split()], **options) as process:
        children = psutil.Process(process.pid).children
        try:
            if moment == "sampling":
                until(lambda: any(tmp_path.glob("runs/*/rounds/*.npz")))
            else:
                until(lambda: sum(child.cpu_times().user > 0.3 for child in children()) >= 2)
            started = children()
            os.killpg(process.pid, signal.SIGINT)
            errors = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in errors) == (130, False), errors
    assert ptanoise.runs(tmp_path)[0].status().state == "interrupted"
    until(lambda: not any(map(is_alive, started)))


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    "place", ["pyarrow.feather.read_table", "ptanoise.api.inputs.weighted_rms"]
)
def test_running_out_of_memory_is_one_line(whole, monkeypatch, capsys, place):
    def exhausted(*arguments, **options):
        raise pyarrow.ArrowMemoryError("malloc failed")

    monkeypatch.setattr(place, exhausted)
    assert main(["info", str(whole.pulsar_path)]) == 1
    assert capsys.readouterr().err.startswith("ptanoise: Out of memory")


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_an_hdf5_file_that_is_open_elsewhere_loads(data, tmp_path, mode):
    path = shutil.copyfile(data / "ng15/J1455-3330.hdf5", tmp_path / "a.hdf5")
    with h5py.File(path, mode) as notebooks:
        assert ptanoise.load_pulsar(path).n_toas == len(notebooks["Residuals"])


def test_the_malloc_settings_reach_the_workers(coordinator):
    """Dask lower-cases what follows DASK_ in a variable's name, and glibc then ignores it."""
    root, names = Path(__file__).parents[2], ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_")
    composed = yaml.safe_load((root / "compose.yaml").read_text())["services"]["worker"]
    (pid, *_) = coordinator.client.run(os.getpid).values()
    for name in names:
        value = psutil.Process(pid).environ()[name]
        assert composed["environment"][name] == value
        assert f'"export {name}={value}"' in (root / "docs/serving.md").read_text()
