import csv
import io
import json
import pickle
import shutil
import zipfile
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ptanoise
from ptanoise.api import inputs
from ptanoise.cli import main
from ptanoise.cli.parser import EXPORT_KINDS
from ptanoise_core.data.downloads import RELEASES, fetch
from ptanoise_core.data.timing import dmx_columns, has_dmx
from ptanoise_core.errors import InputError
from ptanoise_core.interop.chains import read_chain
from ptanoise_core.interop.export import to_pta
from ptanoise_core.interop.noise_dictionary import match_noise, parse_noise
from ptanoise_core.interop.tables import Table
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.store.archives import zipped
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.exports import EXPORTS

from ..mocks import mirror
from ..support import RED, bind, finish, small_pulsar

FOURIER = [RED, RED | {"name": "dm_gp", "index": 2}, RED | {"name": "chrom_gp", "index": 4}]
MODEL = {"white": {"equad": "tn"}, "gp": FOURIER, "event": [{"kind": "annual", "phase": 1}]}


@pytest.fixture(scope="module")
def run(tmp_path_factory, coordinator):
    pulsar = small_pulsar(one_backend=True)
    pulsar = replace(pulsar, provenance=replace(pulsar.provenance, backend_flag="f"))
    created = RunStore(tmp_path_factory.mktemp("home")).create(bind(pulsar, MODEL), 1, 200)
    assert finish(coordinator, created).converged
    return created


def test_every_converted_file_loads(data):
    files = [*data.rglob("*.feather"), *data.rglob("*.hdf5")]
    assert len(files) == 47
    assert all(ptanoise.load_pulsar(path).n_toas > 300 for path in files)
    pulsar = ptanoise.load_pulsar(data / "ng15/J1455-3330.hdf5")
    assert dmx_columns(pulsar).sum() == len(pulsar.dmx) > 100
    fixed = inputs.bind(pulsar, {"dmx": "keep"}, data / "ng15/15yr_wn_dict.json")[0]
    point = Likelihood(fixed).at(fixed.values(np.zeros(0)))
    assert point.factor[-1, -1] ** 2 / (pulsar.n_toas - fixed.n_timing) == pytest.approx(
        1, abs=0.05
    )


def test_epta_amplitudes_are_temponests(data):
    pulsar = ptanoise.load_pulsar(data / "epta_dr2/J1600-3053.feather")
    model = {"gp": [{"kind": "powerlaw", "modes": 11}, {"kind": "powerlaw", "index": 2}]}
    bound, name = bind(pulsar, model), "J1600-3053_dm_gp_log10_A"
    match = match_noise(bound, pulsar.noise)
    assert match.used[name] == pytest.approx(pulsar.noise[name] - 1.6375, abs=1e-4)
    assert match.used["J1600-3053_red_noise_gamma"] == pulsar.noise["J1600-3053_rn_gamma"]
    assert "dm_gp was fitted with 99 modes; the model has 30." in match.notes
    with pytest.raises(InputError, match="--dm-amplitude"):
        match_noise(bound, {**pulsar.noise, name: -12})
    stated = match_noise(bound, {**pulsar.noise, name: -12, "dm_amplitude": "enterprise"})
    assert stated.used[name] == -12


@pytest.mark.parametrize("form", ["tn", "t2"])
def test_epta_equads_are_temponests_whatever_their_name(data, form):
    pulsar = ptanoise.load_pulsar(data / "epta_dr2/J0030+0451.feather")
    bound = bind(pulsar, {"white": {"equad": form, "ecorr": False}, "gp": [RED | {"modes": 10}]})
    white = {name: value for name, value in pulsar.noise.items() if name.endswith(("ac", "ad"))}
    as_named = {name: value + 1e-9 for name, value in white.items()}

    def ln_l(noise):
        used = match_noise(bound, pulsar.noise).used | match_noise(bound, noise).used
        return Likelihood(bound).at(bound.values_from(used)).ln_l

    assert ln_l(white) == ln_l(pulsar.noise) > ln_l(as_named) + 70
    renamed = {name.replace("t2equad", "tnequad"): value for name, value in white.items()}
    assert ln_l(white) == ln_l(renamed)
    with pytest.raises(InputError, match="either EQUAD convention"):
        match_noise(bound, {**pulsar.noise, **as_named})


def test_medians_between_modes_are_never_exported(run, tmp_path, monkeypatch):
    draws, ln_l = run.draws()
    efac = run.bound.free_names.index(f"{run.pulsar.name}_be_efac")
    ptanoise.export(run, "noise", tmp_path / "medians.json")
    medians = json.loads((tmp_path / "medians.json").read_text())
    assert medians[run.bound.free_names[efac]] == np.median(draws[..., efac])

    between = draws.copy()
    between[..., efac] *= 2
    monkeypatch.setattr(run, "converged_draws", lambda: between)
    with pytest.raises(InputError, match="between its modes"):
        ptanoise.export(run, "noise", tmp_path / "between.json")
    ptanoise.export(run, "feather", tmp_path / "p.feather")
    noise = ptanoise.load_pulsar(tmp_path / "p.feather").noise
    assert Likelihood(run.bound).at(run.bound.values_from(noise)).ln_l == pytest.approx(ln_l.max())


def test_aliases_and_partial_dictionaries():
    bound = bind(replace(small_pulsar(one_backend=True), name="J1857+0943"), {"gp": [RED]})
    listed = b"\xef\xbb\xbfefac-be 2\r\n\r\nequad-be -7\r\nRN-Amplitude \xe2\x88\x9213\r\n"
    used = match_noise(bound, parse_noise(listed, "noise.txt")).used
    assert list(used.values()) == pytest.approx([2, -7 - np.log10(2), -13])
    other = match_noise(bound, {"b1855+09_BE_EFAC": 2, "J1909-3744_be_efac": 3})
    assert other.used == {"J1857+0943_be_efac": 2}


def test_the_command_line_offers_every_export():
    assert EXPORT_KINDS.split() == list(EXPORTS)


def test_enterprise_opens_the_dictionary_and_the_data(run, tmp_path, enterprise):
    from enterprise.pulsar import Pulsar

    ptanoise.export(run, "best-noise", tmp_path / "best.json")
    best = json.loads((tmp_path / "best.json").read_text())
    assert to_pta(run.bound).get_lnlikelihood(best) == pytest.approx(run.draws()[1].max(), abs=1e-3)
    ptanoise.export(run, "feather", tmp_path / "p.feather")
    opened = Pulsar(str(tmp_path / "p.feather"))
    assert opened.noisedict.keys() == best.keys()
    assert np.sort(opened.residuals) == pytest.approx(np.sort(run.pulsar.residuals))


def test_the_exported_feather_has_its_dmx_replaced(data, store, tmp_path):
    bound = inputs.bind(data / "ng12p5/J1741+1351_dmx.feather", {"gp": [RED]})[0]
    ptanoise.export(store.create(bound), "feather", tmp_path / "p.feather")
    exported = ptanoise.load_pulsar(tmp_path / "p.feather")
    assert not has_dmx(exported)
    values = bound.starting_values({})
    ln_l = [Likelihood(each).at(values).ln_l for each in (bound, bind(exported, {"gp": [RED]}))]
    assert ln_l[0] == pytest.approx(ln_l[1], abs=1e-5)


def test_la_forge_and_arviz_open_the_chains_and_we_open_theirs(run, tmp_path):
    import arviz
    from la_forge.core import Core

    name = run.bound.free_names[0]
    ptanoise.export(run, "netcdf", tmp_path / "chains.nc")
    posterior = arviz.from_netcdf(tmp_path / "chains.nc").posterior
    assert np.array_equal(posterior[name], run.chains()[name])
    ptanoise.export(run, "ptmcmc", tmp_path / "chain")
    core = Core(chaindir=str(tmp_path / "chain"), burn=0)
    assert np.array_equal(core.get_param(name), run.chains()[name].ravel())
    core.set_burn(7)
    core.save(tmp_path / "saved.core")
    assert np.array_equal(read_chain(tmp_path / "saved.core").draws[name], core.get_param(name))

    with (tmp_path / "chain/chain_1.txt").open("a") as file:
        file.write("1.0\t2")
    compared = ptanoise.compare_chain(tmp_path / "chain", run)
    assert max(each["js"] for each in compared["parameters"].values()) < 0.005
    theirs = ptanoise.reconstruct_chain(tmp_path / "saved.core", run.pulsar, run.model).dm.bands
    ours = ptanoise.reconstruct(run).dm.bands
    assert np.all(np.abs(theirs[2] - ours[2]) < 0.25 * (ours[3] - ours[1]))


def test_pint_builds_the_same_covariance_from_the_par_lines(run, tmp_path):
    from pint.models import get_model
    from pint.models.noise_model import powerlaw

    caveats = ptanoise.export(run, "par", tmp_path / "noise.par")
    assert any("No keyword for: dm_s1yr" in line for line in caveats)
    timing = "PSR X\nF0 100\nPEPOCH 55000\nRAJ 1:0:0\nDECJ 1:0:0\nDM 10\n"
    model = get_model(io.StringIO(timing + (tmp_path / "noise.par").read_text()))
    values = run.bound.values(np.median(run.draws()[0], axis=(0, 1)))
    raw = run.bound.white.raw_variances
    variances = model.EFAC1.value**2 * (raw + model.EQUAD1.value**2)
    assert variances == pytest.approx(run.bound.white.variances(values), rel=1e-4)
    assert model.ECORR1.value**2 == pytest.approx(
        run.bound.white.ecorr_variances(values).max(), rel=1e-4
    )
    for process, part in zip(run.bound.processes, ("Red", "DM", "Chrom"), strict=True):
        amplitude, gamma, modes, *_ = model.components[f"PL{part}Noise"].get_plc_vals()
        theirs = powerlaw(process.basis.frequencies, amplitude, gamma) / process.basis.span
        assert theirs * 1e12 == pytest.approx(np.diag(process.covariance(values))[::2], rel=1e-3)
        assert (modes, model.TNCHROMIDX.value) == (5, 4)

    ptanoise.export(run, "par-tempo2", tmp_path / "tempo2.par")
    with pytest.raises(InputError, match="PINT and tempo2 read it differently"):
        inputs.bind(run.pulsar, MODEL, tmp_path / "tempo2.par")
    for name, units in (("noise.par", "enterprise"), ("tempo2.par", "temponest")):
        back = inputs.bind(run.pulsar, MODEL, ptanoise.load_noise(tmp_path / name, units))[0]
        assert back.low[~back.is_free] == pytest.approx(values[~back.is_free], rel=1e-4)


def test_a_bundle_opens_whole_elsewhere(run, tmp_path, capsys):
    home = run.folder.parents[1]
    for kind, name in (("bundle", "b.zip"), ("csv", "r.csv")):
        assert (
            main(["export", run.id, f"--as={kind}", f"--out={tmp_path / name}", f"--home={home}"])
            == 0
        )
    for _ in range(2):
        (adopted,) = ptanoise.add_files([tmp_path / "b.zip"], tmp_path / "other").runs
    assert [each.summary() for each in ptanoise.runs(tmp_path / "other")] == [run.summary()]
    rows = [r for r in csv.reader((tmp_path / "r.csv").open()) if r[0] == "DM"]
    assert [float(row[6]) for row in rows] == list(ptanoise.reconstruct(adopted).dm.bands[2])

    with zipfile.ZipFile(tmp_path / "b.zip") as whole:
        files = {name: whole.read(name) for name in whole.namelist()}
    del files["run/rounds/000002.npz"]
    (tmp_path / "short.zip").write_bytes(zipped(files))
    with pytest.raises(InputError, match="lacks some of its run's draws"):
        ptanoise.add_files([tmp_path / "short.zip"], tmp_path / "third")
    assert not ptanoise.runs(tmp_path / "third")


def test_an_unconverged_run_gives_no_dictionary(run, store, tmp_path):
    with pytest.raises(InputError, match="not converged"):
        ptanoise.export(store.create(run.bound), "noise", tmp_path / "noise.json")


def test_a_store_of_format_1_opens_whole(tmp_path, coordinator):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format-1.zip", tmp_path)
    (stored,) = ptanoise.runs(tmp_path)
    assert stored.summary()["ln_evidence"]["value"] == pytest.approx(-248.0863, abs=1e-4)
    assert stored.pulsar.fingerprint == stored.record["data"]
    assert RunStore(tmp_path).find([stored.bound])[0].id == stored.id
    best = Likelihood(stored.bound).at(stored.best_values()).ln_l
    assert best == pytest.approx(stored.draws()[1].max(), abs=1e-6)
    assert ptanoise.reconstruct(stored).dm.bands.shape[0] == 5
    assert finish(coordinator, stored, ess=400).converged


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


@given(st.floats(0, 0.4), st.floats(500, 1500))
def test_a_cut_keeps_just_what_it_says(share, top):
    pulsar = small_pulsar()
    start = (pulsar.toas.min() + share * pulsar.span) / 86400
    kept = (pulsar.toas / 86400 >= start) & (pulsar.radio_mhz >= top)
    if not kept.all():
        subset = ptanoise.cut(pulsar, [start, 99999], [top, 9999])
        assert np.array_equal(subset.residuals, pulsar.residuals[kept])
        assert np.array_equal(subset.truth.signals[0].delay, pulsar.truth.signals[0].delay[kept])


def test_text_in_tables_stays_text():
    table = Table(["a_b", "x"], [["=1+1", -1.5], [r"\input{x} 5%", "−2.5"]])
    assert list(csv.reader(io.StringIO(table.csv())))[1:] == [
        ["'=1+1", "-1.5"],
        [table.rows[1][0], "-2.5"],
    ]
    assert r"\textbackslash{}input\{x\} 5\% & $-$2.5" in table.latex()
