import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

import ptanoise
from ptanoise.api import inputs
from ptanoise_core.data.formats.feather import encode_feather
from ptanoise_core.data.formats.paths import nine_year_pars, tim_of
from ptanoise_core.data.partim import pair
from ptanoise_core.data.partim.pair import ParTim
from ptanoise_core.data.partim.par import Par
from ptanoise_core.data.partim.tim import read_tim
from ptanoise_core.data.solar import solar_wind_delay
from ptanoise_core.errors import InputError
from ptanoise_core.jobs.conversion import Corrections, Reader
from ptanoise_core.likelihood.pulsar import Likelihood

from ..support import bind

PAR = "PSRJ J1832-0836\nF0 367.7 1\nEPHVER 5\nJUMP -j A 1e-6 1\nT2EFAC -f L 1.1\n"
TOA = "a.ar 1400 56000.5 1.5 pks"
TIM = f"FORMAT 1\n{TOA} -f L -j A -j B\n{TOA.replace('56000', '56100')} -f L -j B\n"


def write(folder, **texts):
    for name, text in texts.items():
        (folder / name.replace("_", ".")).write_bytes(text.encode())
    return [folder / name.replace("_", ".") for name in texts]


@pytest.fixture
def reader(data, store, coordinator):
    return Reader(
        store,
        lambda: coordinator.workers_for(store.home),
        Corrections(data / "clock", "DE440", True),
    )


@pytest.fixture
def ppta(data, tmp_path):
    shutil.copytree(data / "partim/ppta_dr3", tmp_path / "ppta", copy_function=shutil.copyfile)
    return tmp_path / "ppta/J1832-0836.par"


@pytest.mark.slow
def test_ppta_is_tcb_and_keeps_repeated_flags(reader, ppta):
    pulsar = reader.read(ppta)
    # tempo2 2025.02.1 gives 1.257 µs, and 1.496 µs if the first of two -j flags is lost.
    assert ptanoise.info(pulsar)["wrms_us"] == pytest.approx(1.257, abs=0.02)
    notes = " ".join(pulsar.provenance.notes)
    assert all(each in notes for each in ("Read 385 TOAs", "TCB", "DE440 was used in place of"))
    cached = replace(reader, workers=None).read(ppta)
    assert (cached.fingerprint, cached.provenance) == (pulsar.fingerprint, pulsar.provenance)

    ppta.write_text(ppta.read_text().replace("NE_SW          0.000", "NE_SW 8 1"))
    windy = reader.read(ppta)
    assert windy.applied_wind == pytest.approx(8 * solar_wind_delay(windy), rel=2e-3)
    with_wind = [Likelihood(bind(each, {"solar_wind": {}})) for each in (pulsar, windy)]
    ln_l = [each.at(each.bound.starting_values({})).ln_l for each in with_wind]
    assert ln_l[0] == pytest.approx(ln_l[1], abs=0.01)
    assert bind(windy, {}).n_timing == bind(pulsar, {}).n_timing + 1


def test_the_cache_keeps_flags_and_serves_no_conversion_without_them(reader, ppta, monkeypatch):
    """Reading 2 was the last to drop them."""
    with monkeypatch.context() as earlier:
        earlier.setattr(pair, "READING", 2)
        pulsar = reader.read(ppta)
    (cached,) = (reader.store.home / "converted").iterdir()
    cached.write_bytes(encode_feather(replace(pulsar, flags={}, planets={}, velocities={})))
    for each in (reader, replace(reader, workers=None)):
        again = each.read(ppta)
        assert (list(again.flags), len(again.planets)) == (list(pulsar.flags), 8)
        assert "B" in again.flags


@pytest.mark.slow
def test_inpta_gives_its_stated_rms(reader, data):
    pulsar = reader.read(data / "partim/inpta_dr2/J0751+1807.DMX.par")
    assert ptanoise.info(pulsar)["wrms_us"] == pytest.approx(23.7, abs=0.05)
    efacs = np.array([pulsar.noise[f"J0751+1807_{name}_efac"] for name in pulsar.backends])
    scaled = replace(pulsar, errors=pulsar.errors * efacs)
    assert ptanoise.info(scaled)["wrms_us"] == pytest.approx(19.96, abs=0.05)
    assert (pulsar.n_toas, len(pulsar.dmx), len(pulsar.backend_names)) == (1518, 134, 7)


@pytest.mark.slow
def test_par_and_feather_give_the_same_posterior(reader, data):
    converted = reader.read(data / "partim/ng12p5/J1741+1351_NANOGrav_12yv3.gls.par")
    released = ptanoise.load_pulsar(data / "ng12p5/J1741+1351_dmx.feather")
    assert "skipped 1,854 commented out" in converted.provenance.notes[0]
    by_frequency = [
        np.lexsort((p.radio_mhz, p.toas // 600, p.backends)) for p in (converted, released)
    ]
    residuals = [
        p.residuals[rows] for p, rows in zip((converted, released), by_frequency, strict=True)
    ]
    difference = np.subtract(*residuals)[np.argsort(by_frequency[1])]
    # DE440 in place of DE436 alone accounts for 12 ns.
    assert ptanoise.info(replace(released, residuals=difference))["wrms_us"] < 0.015

    model = {"gp": [{"kind": "se", "index": 2}], "solar_wind": {"n_earth": 6.9}}
    grid = np.stack(np.meshgrid(np.linspace(-7.1, -6.2, 16), np.linspace(1, 2.6, 16)), -1).reshape(
        -1, 2
    )
    moments = []
    for pulsar in (converted, released):
        bound = inputs.bind(pulsar, model, converted.noise)[0]
        likelihood = Likelihood(bound)
        weights = softmax([likelihood.at(values).ln_l for values in bound.values(grid)])
        moments.append((mean := weights @ grid, np.sqrt(weights @ (grid - mean) ** 2)))
    assert np.abs(np.subtract(*moments) / moments[1][1]).max() < 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("EPHVER         5", "", "lost phase connection"),
        ("367.76711541722", "367.76711542222", "lost phase connection"),
        ("DM_SERIES TAYLOR", "MYSTERY 3 1", "fits MYSTERY"),
        ("TT(BIPM2020)", "TT(BIPM2021)", "lacks tai2tt_bipm2021.clk"),
        ("PEPOCH         57246", "PEPOCH soon", "PINT cannot read the par file"),
    ],
)
def test_a_wrong_timing_model_is_refused(reader, ppta, old, new, message):
    ppta.write_text(ppta.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        reader.read(ppta)
    assert not list((reader.store.home / "converted").iterdir())


def test_missing_corrections_are_never_passed_over(reader, ppta):
    for change, message in (({"ephemeris": None}, "DE436 could not"), ({"clock": None}, "--clock")):
        with pytest.raises(InputError, match=message):
            replace(reader, corrections=replace(reader.corrections, **change)).read(ppta)


def test_the_nine_year_release_is_found(enterprise):
    pars = nine_year_pars()
    assert len(pars) == 38
    assert all(tim_of(par).name[:10] == par.name[:10] for par in pars)


@given(st.sampled_from(["\n", "\r\n", "\n\n"]), st.booleans(), st.booleans(), st.booleans())
def test_files_as_people_save_them(tmp_path_factory, ending, has_mark, is_lower, has_minus):
    def saved(text):
        text = text.replace("FORMAT", "format").replace("PSRJ J", "psrj j") if is_lower else text
        text = text.replace("EPHVER", "ephver").replace("JUMP", "Jump") if is_lower else text
        text = text.replace("\n", ending).replace("-", "−" if has_minus else "-")
        return f"\ufeff{text}" if has_mark else text

    folder = tmp_path_factory.mktemp("saved")
    clean = ParTim(*write(folder, a_par=PAR, a_tim=TIM))
    messy = ParTim(*write(folder, b_par=saved(PAR), b_tim=saved(TIM)))
    assert (messy.par.name, messy.noise) == ("J1832-0836", {"J1832-0836_L_efac": 1.1})
    assert messy.tim_texts(9) == clean.tim_texts(9)
    assert messy.tim_texts(9)[0].count("-s0 1") == 1
    assert "UNITS TCB" in messy.model.text


def test_commands_end_with_their_own_file(tmp_path):
    inner = f"TIME -1\nEFAC 2\nJUMP\n{TOA} -to 0.25\nJUMP\nEND\n{TOA}\n"
    outer = f"INCLUDE in.tim\n{TOA} -padd -0.1 -end\nSKIP\n{TOA}\nNOSKIP\nC{TOA}\n"
    tim = read_tim(write(tmp_path, out_tim=outer, in_tim=inner)[0], from_tempo2=True)
    found = [(toa.offset, toa.error, toa.jump, toa.phase) for toa in tim.toas]
    assert found == [(-0.75, 3.0, 1, 0.0), (0.0, 1.5, 0, -0.1)]
    assert dict(tim.skipped) == {"after END": 1, "after SKIP": 1, "commented out": 1}
    assert len(read_tim(tmp_path / "out.tim", from_tempo2=False).toas) == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TOA.replace("1.5", "0.0"), "line 1: The uncertainty is 0.0"),
        (TOA.replace("1.5", "nan"), "not a finite number"),
        (TOA.replace("1400", "inf"), "not a finite number"),
        (TOA.replace("1400", "0"), "infinite"),
        (f"{TOA} -pp_dm 3.1 -pp_dme 0.1", "wideband"),
        (f"{TOA}\na.ar 1400 560", "line 2: .* nor a whole TOA"),
        (f"{TOA} -f L -be X\n{TOA} -f L", "cut off"),
        ("INCLUDE a.tim", "included twice"),
        ("INCLUDE none.tim", "no such file"),
        ("INCLUDE ../a.tim", "leads out of the upload"),
        ("FORMAT 1\n", "holds no TOAs"),
    ],
)
def test_bad_toas_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_tim(write(tmp_path, a_tim=text)[0], False, tmp_path)


def test_too_many_toas_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("ptanoise_core.data.pulsar.MAX_TOAS", 1)
    with pytest.raises(InputError, match="the limit is 1"):
        read_tim(write(tmp_path, a_tim=TIM)[0], False)


def test_noise_keywords():
    lines = "ECORR -f L 0.1\nTNEQ -f L -6.5\nT2EQUAD -f S 1\nRNAMP 0.17173D-01\nRNIDX -4.9\n"
    noise = Par(lines).noise()
    # NANOGrav's formula: RNAMP = A × 1 yr in µs / (2π√3).
    assert noise.pop("red_noise_log10_A") == pytest.approx(-14.2275, abs=1e-4)
    white = {"L_log10_ecorr": -7, "L_log10_tnequad": -6.5, "S_log10_t2equad": -6}
    assert noise == white | {"red_noise_gamma": 4.9}
