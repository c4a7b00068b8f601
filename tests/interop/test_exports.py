import csv
import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import ptanoise
from ptanoise.api import inputs
from ptanoise.cli import main
from ptanoise.cli.parser import EXPORT_KINDS
from ptanoise_core.data.timing import dmx_columns, has_dmx
from ptanoise_core.errors import InputError
from ptanoise_core.interop.chains import read_chain
from ptanoise_core.interop.export import to_pta
from ptanoise_core.interop.noise_dictionary import match_noise, parse_noise
from ptanoise_core.likelihood.pulsar import Likelihood
from ptanoise_core.store.archives import zipped
from ptanoise_core.store.store import RunStore
from ptanoise_core.workflows.exports import EXPORTS

from ..support import RED, bind, finish, small_pulsar

pytestmark = pytest.mark.usefixtures("in_process")

FOURIER = [RED, RED | {"name": "dm_gp", "index": 2}, RED | {"name": "chrom_gp", "index": 4}]
MODEL = {"white": {"equad": "tn"}, "gp": FOURIER, "event": [{"kind": "annual", "phase": 1}]}


@pytest.fixture(scope="module")
def run(tmp_path_factory, coordinator):
    pulsar = small_pulsar(one_backend=True)
    pulsar = replace(pulsar, provenance=replace(pulsar.provenance, backend_flag="f"))
    created = RunStore(tmp_path_factory.mktemp("home")).create(bind(pulsar, MODEL), 1, 200)
    assert finish(coordinator, created).converged
    return created


@pytest.mark.slow
def test_every_converted_file_loads(data):
    files = [*data.rglob("*.feather"), *data.rglob("*.hdf5")]
    assert len(files) == 47
    assert all(ptanoise.load_pulsar(path).n_toas > 300 for path in files)
    pulsar = ptanoise.load_pulsar(data / "ng15/J1455-3330.hdf5")
    assert dmx_columns(pulsar).sum() == len(pulsar.dmx) > 100
    fixed = inputs.bind(pulsar, {"dmx": "keep"}, data / "ng15/15yr_wn_dict.json")[0]
    point = Likelihood(fixed).at(fixed.values(np.zeros(0)))
    chi_squared = point.last_column[-1] - point.solved @ point.solved
    assert chi_squared / (pulsar.n_toas - fixed.n_timing) == pytest.approx(1, abs=0.05)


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
    assert "the noise lines alone" in caveats[0]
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


def test_the_command_takes_a_par_file_for_data_that_have_none(run, tmp_path, capsys):
    timing = "PSR J0000+0000\nF0 100 1\nPEPOCH 55000\nDM 10\n"
    (tmp_path / "own.par").write_text(f"{timing}ECORR -f old 1\n")
    (tmp_path / "other.par").write_text(timing.replace("J0000", "J1111"))

    def export(name, par):
        words = ["export", run.id, "--as=par", f"--out={tmp_path / name}"]
        return main([*words, f"--home={run.folder.parents[1]}", f"--par={tmp_path / par}"])

    assert export("whole.par", "own.par") == 0
    text = (tmp_path / "whole.par").read_text()
    assert text.startswith(timing)
    assert "-f old" not in text
    assert export("wrong.par", "other.par") != 0
    assert "that of J1111+0000" in capsys.readouterr().err
    assert not (tmp_path / "wrong.par").exists()
    loaded = ptanoise.load_model(tmp_path / "whole.par")
    assert inputs.bind(run.pulsar, loaded, tmp_path / "whole.par")[0].free_names == []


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
